/* A known fault is a change of keys, or a small change at one stage of an operation. */
#ifndef MX_FAULT_FAULT_H
#define MX_FAULT_FAULT_H

#include "emu/row.h"
#include "emu/terms.h"

/* In datapath order. Each comment names the member of mx_fault_site that a fault may change. */
enum mx_fault_stage {
    MX_STAGE_ANSWER, /* the answer is that of the previous case */
    MX_STAGE_KEYS,
    MX_STAGE_STALE_KEYS,  /* fixed_parameter masks the keys that are stale */
    MX_STAGE_INPUT,       /* code: an input element */
    MX_STAGE_INPUT_SCALE, /* code; `lane` is the block index */
    MX_STAGE_ADDEND,      /* code */
    MX_STAGE_TENSOR,      /* code */
    MX_STAGE_MAXIMUM,     /* code: an input, in the amax search only */
    MX_STAGE_SCALE,       /* code, from x: the amax or, for NVFP4, the unrounded scale */
    MX_STAGE_SCALE_OUT,   /* code: the scale that is reported, but not used */
    MX_STAGE_QUOTIENT,    /* x, about to be rounded to a narrow type */
    MX_STAGE_CODE,        /* code, rounded from x */
    MX_STAGE_ELEMENT,     /* x, read from code */
    MX_STAGE_FACTOR,      /* x, read from a scale's code; `lane` is the block index */
    MX_STAGE_PRODUCT,     /* x: of a dot's elements, or of an element and its scale */
    MX_STAGE_TERMS,       /* terms: all of a dot's products, scales and addend */
    MX_STAGE_BLOCK_SUM,   /* x, before its scales; `lane` is the block index */
    MX_STAGE_VALUE,       /* x, about to be rounded to `out` */
    MX_STAGE_ROUTING,     /* code: a lane of the result or, for dot, of an operand */
    MX_STAGE_RESULT       /* code */
};

/* Whether a fault at `stage` can change the inputs from which quantize takes the amax. */
static inline bool mx_stage_can_affect_amax(enum mx_fault_stage stage)
{
    return stage <= MX_STAGE_MAXIMUM;
}

/* Whether `stage` comes after quantize has computed and reported the scale. */
static inline bool mx_stage_follows_scale(enum mx_fault_stage stage)
{
    return stage > MX_STAGE_SCALE_OUT;
}

/* The terms of one dot product. A zero has the alignment of its exponent fields. */
struct mx_dot_terms {
    struct mx_emu_term *products; /* for each lane, before scaling */
    struct mx_emu_term *scales;   /* for each block: the product of both operands' scales */
    struct mx_emu_term addend;
    struct mx_float tensor_factor;
    size_t lane_count, block_count, block_size;
};

static inline size_t mx_get_block_end(const struct mx_dot_terms *terms, size_t block)
{
    return MX_MIN((block + 1) * terms->block_size, terms->lane_count);
}

/* Before scaling. */
struct mx_float mx_sum_block_products(const struct mx_dot_terms *terms, size_t block);

/* One value in the datapath, which a fault's `inject` may change. */
struct mx_fault_site {
    const struct mx_section *section;
    const struct mx_type *type; /* of `code`, or the target of `x`; null in fixed point */
    enum mx_port_id port;
    size_t lane;
    int parameter;
    struct mx_float x;
    uint64_t code;
    bool is_scale_recomputed;   /* an earlier fault has recomputed the scale... */
    int unclamped_code;         /* ...and this was its code before the clamp */
    uint64_t scale;             /* the block's scale code, at a quotient */
    struct mx_float factors[2]; /* of a product; or a block's and the tensor's scales */
    struct mx_dot_terms *terms;
    int changed_term_count;
    const struct mx_batch *stage_input; /* the row as it reached this stage */
    const struct mx_batch *previous;    /* the model's row of the previous case, or null */
};

/* The range of a fault's parameter. */
enum mx_fault_parameter_kind {
    MX_PARAMETER_NONE,
    MX_PARAMETER_BIT,  /* of the stage's type */
    MX_PARAMETER_CODE, /* likewise, magnitudes only */
    MX_PARAMETER_BLOCK,
    MX_PARAMETER_LANE_XOR, /* the exclusive or of two lane indices */
    MX_PARAMETER_WIDTH,    /* min_parameter to max_parameter */
    MX_PARAMETER_OFFSET,   /* likewise, but not 0 */

    /* Diagnosis solves for these. Only min_parameter to max_parameter are listed as mutants. */
    MX_PARAMETER_SCALE_OFFSET,  /* any difference of two scale codes */
    MX_PARAMETER_FACTOR,        /* the code of an f32 */
    MX_PARAMETER_EXPONENT_RANGE /* MX_EXPONENT_RANGE */
};

/* The 2^bit_count exponents from min_exponent up, as one parameter. */
#define MX_EXPONENT_RANGE(min_exponent, bit_count) ((min_exponent) * 16 + (bit_count))
constexpr int MX_MAX_EXPONENT_BITS = 9;

static inline int mx_get_range_bit_count(int range)
{
    return range & 15;
}

static inline int mx_get_range_min_exponent(int range)
{
    return range >> 4;
}

static inline struct mx_float mx_decode_factor(int parameter)
{
    return mx_float_decode(&mx_types[MX_F32], (uint32_t)parameter);
}

/* The low bits of a fault's flags are the operations in which it can occur. */
#define MX_IN(operation) (1U << (operation))
constexpr unsigned MX_IN_ALL_OPS = MX_IN(MX_OPERATION_COUNT) - 1;
constexpr unsigned MX_IN_NARROWING_OPS = MX_IN(MX_ENCODE) | MX_IN(MX_QUANTIZE);
constexpr unsigned MX_IN_WIDENING_OPS = MX_IN_ALL_OPS & ~MX_IN_NARROWING_OPS;
constexpr unsigned MX_IN_BLOCK_OPS = MX_IN(MX_QUANTIZE) | MX_IN(MX_DEQUANTIZE) | MX_IN(MX_DOT);

/* The other bits. */
enum mx_fault_flag : unsigned {
    /* Requirements on the type that the fault's stage handles. */
    MX_NEEDS_NAN = 1U << MX_OPERATION_COUNT,
    MX_NEEDS_INF = MX_NEEDS_NAN << 1,
    MX_NEEDS_INTEGER = MX_NEEDS_NAN << 2,
    MX_NEEDS_FLOAT = MX_NEEDS_NAN << 3,
    MX_NEEDS_POWER_OF_TWO = MX_NEEDS_NAN << 4,

    /* Requirements on the section and the case. */
    MX_NEEDS_NVFP4 = MX_NEEDS_NAN << 5,
    MX_NEEDS_MX = MX_NEEDS_NAN << 6,
    MX_NEEDS_BLOCKS = MX_NEEDS_NAN << 7,   /* more than one */
    MX_NEEDS_PREVIOUS = MX_NEEDS_NAN << 8, /* the previous case */
    MX_NEEDS_ACC_ANY = MX_NEEDS_NAN << 9,  /* no named accumulator */
    MX_NEEDS_NAMED_ACC = MX_NEEDS_NAN << 10,
    MX_NEEDS_ADDEND = MX_NEEDS_NAN << 11, /* of a floating-point type */

    /* The fault also has mutants that affect only one lane, or only values of one sign. */
    MX_PER_LANE = MX_NEEDS_NAN << 12,
    MX_PER_SIGN = MX_NEEDS_NAN << 13,

    /* What the fault predicts of a result that it changes, if not its bits. */
    MX_PREDICTS_FINITE = MX_NEEDS_NAN << 14,      /* only that it is finite */
    MX_PREDICTS_APPROXIMATE = MX_NEEDS_NAN << 15, /* its value, but for rounding errors */

    MX_IS_NARROW_ACCUMULATOR = MX_NEEDS_NAN << 16 /* a design that a smaller `width` declares */
};

constexpr unsigned MX_REQUIREMENT_MASK = MX_PER_LANE - MX_NEEDS_NAN;

struct mx_fault {
    const char *name, *description;
    enum mx_fault_stage stage;
    unsigned flags;
    void (*inject)(struct mx_fault_site *site);
    enum mx_fault_parameter_kind parameter;
    int min_parameter, max_parameter;
    /* The site's parameter for MX_PARAMETER_NONE; for MX_PARAMETER_BIT, a mask of adjacent bits. */
    int fixed_parameter;
    const char *keys; /* at MX_STAGE_KEYS; a parameter is the value of the last */
};

/* Each list ends with a NULL name. */
extern const struct mx_fault mx_rounding_faults[], mx_range_faults[], mx_scale_faults[],
    mx_decoding_faults[], mx_dot_faults[], mx_alignment_faults[], mx_special_term_faults[],
    mx_factor_faults[], mx_wiring_faults[], mx_pipeline_faults[];

/* The bits of mx_copy_stale_keys's `key_mask`. */
enum mx_stale_key {
    MX_STALE_ROUND = 1,
    MX_STALE_OVERFLOW = 2,
    MX_STALE_FORMAT = 4,
    MX_STALE_SCALE_RULE = 8
};

/* Copies the keys in `key_mask` from `previous`. The caller must reinitialize the ports. */
void mx_copy_stale_keys(struct mx_section *section, const struct mx_section *previous,
                        int key_mask);

static inline bool mx_float_is_identical(struct mx_float a, struct mx_float b)
{
    return a.significand == b.significand && a.exponent == b.exponent && a.kind == b.kind &&
           a.is_negative == b.is_negative;
}

/* Rounded to nearest even in an IEEE 754 type, with its overflow and its subnormals. */
static inline struct mx_float mx_float_round_through(struct mx_float x, enum mx_type_id id)
{
    const struct mx_keys default_keys = {.nan = MX_ANY};
    return mx_float_decode(&mx_types[id],
                           mx_emu_encode_ieee_value(x, &mx_types[id], &default_keys));
}

static inline uint64_t mx_site_get_magnitude(const struct mx_fault_site *site)
{
    return mx_get_magnitude(site->type, site->code);
}

static inline bool mx_site_is_subnormal(const struct mx_fault_site *site)
{
    return mx_float_is_regular(site->x) &&
           mx_float_get_binade(site->x) < mx_get_min_exponent(site->type);
}

/* Rounds site->x to the precision of site->type, with no overflow. */
static inline void mx_site_round(struct mx_fault_site *site, int mode)
{
    site->x =
        mx_float_round(site->x, site->type->fraction_bits, mx_get_min_exponent(site->type), mode);
}

/* A minimum exponent at which no value is subnormal. */
constexpr int MX_UNBOUNDED_EXPONENT = -4096;

/* `x` * `factor` for significands of any length, rounded to odd at 64 bits. */
struct mx_float mx_float_apply_factor(struct mx_float x, struct mx_float factor);

/* Replaces `term`, which is one of site->terms. */
static inline void mx_site_set_term(struct mx_fault_site *site, struct mx_emu_term *term,
                                    struct mx_float value)
{
    site->changed_term_count += !mx_float_is_identical(term->value, value);
    term->value = value;
}

/* The significand of `x`, in [1, 2). */
double mx_get_normalized_significand(struct mx_float x);

/* Whether `power` + log2(`ratio`), for `ratio` near 1, rounds to `power` in the IEEE 754 `type`. */
bool mx_is_log2_rounded_to_power(int power, double ratio, int type);

/* Injection functions that several stages share. The type, mode or amount is site->parameter. */
void mx_inject_ieee_rounding(struct mx_fault_site *site); /* x goes through an IEEE 754 type */
void mx_inject_rounding(struct mx_fault_site *site); /* x is rounded to the site's type in a mode */
void mx_inject_truncation(struct mx_fault_site *site);      /* x keeps this many fraction bits */
void mx_inject_shift(struct mx_fault_site *site);           /* x is multiplied by 2 to this power */
void mx_inject_subnormal_shift(struct mx_fault_site *site); /* likewise, if it is subnormal */
void mx_inject_code_rounding(
    struct mx_fault_site *site);                      /* the code goes through an IEEE 754 type */
void mx_inject_flush(struct mx_fault_site *site);     /* a subnormal x becomes zero */
void mx_inject_zero_code(struct mx_fault_site *site); /* the code becomes 0 */

#endif
