/* A family builds cases of one kind, in integer arithmetic so that all hosts agree. */
#ifndef MX_GEN_FAMILY_H
#define MX_GEN_FAMILY_H

#include "base/random.h"
#include "format/batch.h"
#include "numeric/magnitude.h"

/*
 * A case under construction, whose inputs start as zeros. Draw at most one random number among a
 * call's arguments or an operator's operands: their order of evaluation is unspecified.
 */
struct mx_case_builder {
    const struct mx_section *section;
    const struct mx_batch *batch;
    size_t row;
    struct mx_random random;
    const struct mx_family *base_family; /* the operation's first bulk family */
};

/* The cases of a run have consecutive indices in their section, and start from one PRNG state. */
constexpr uint64_t MX_RUN_LENGTH = 3;

enum mx_family_stage {
    MX_DIRECTED,      /* a long dot product has only a sample of its cases */
    MX_CROSS,         /* directed, and never sampled; not among the probes of `identify` */
    MX_DIRECTED_RUNS, /* directed, with a whole number of runs */
    MX_BULK,          /* unbounded: its families alternate until the case count is reached */
    MX_SWEEP,         /* only at the exhaustive level */
    MX_F32_SWEEP      /* every f32 input, only if `sweeps_f32` is set */
};

struct mx_family {
    const char *name; /* seeds the PRNG */
    enum mx_family_stage stage;
    uint64_t (*count_cases)(const struct mx_section *section);
    void (*build_case)(struct mx_case_builder *builder, uint64_t index);
};

/* Each list ends with a null name. schedule.c gives their order. */
extern const struct mx_family mx_one_field_families[];
extern const struct mx_family mx_decode_families[];
extern const struct mx_family mx_encode_families[];
extern const struct mx_family mx_quantize_packed_families[];
extern const struct mx_family mx_quantize_scale_families[];
extern const struct mx_family mx_quantize_block_families[];
extern const struct mx_family mx_quantize_all_lane_families[];
extern const struct mx_family mx_quantize_class_families[];
extern const struct mx_family mx_quantize_maximum_families[];
extern const struct mx_family mx_quantize_nvfp4_families[];
extern const struct mx_family mx_dequantize_families[];
extern const struct mx_family mx_dequantize_range_families[];
extern const struct mx_family mx_dot_operand_families[];
extern const struct mx_family mx_dot_class_families[];
extern const struct mx_family mx_dot_flag_families[];
extern const struct mx_family mx_dot_addend_families[];
extern const struct mx_family mx_dot_rounding_families[];
extern const struct mx_family mx_dot_multiplier_families[];
extern const struct mx_family mx_dot_distance_families[];
extern const struct mx_family mx_dot_zero_families[];
extern const struct mx_family mx_dot_sum_families[];
extern const struct mx_family mx_dot_special_families[];
extern const struct mx_family mx_dot_random_code_families[];
extern const struct mx_family mx_dot_alignment_families[];
extern const struct mx_family mx_dot_sum_range_families[];
extern const struct mx_family mx_dot_random_term_families[];
extern const struct mx_family mx_dot_product_range_families[];

/* A stride near `count` / golden ratio, whose multiples visit every residue of `count`. */
uint64_t mx_find_coprime_stride(uint64_t count);

static inline const struct mx_type *mx_get_port_type(const struct mx_section *section,
                                                     enum mx_port_id port)
{
    return section->ports[port].type;
}

static inline const struct mx_type *mx_get_input_type(const struct mx_section *section)
{
    return mx_get_port_type(section, MX_X);
}

static inline const struct mx_type *mx_get_result_type(const struct mx_section *section)
{
    return mx_get_port_type(section, MX_RESULT);
}

static inline size_t mx_get_lane_count(const struct mx_section *section)
{
    return section->ports[MX_X].lane_count;
}

static inline void mx_set_case_field(const struct mx_case_builder *builder, enum mx_port_id port,
                                     size_t lane, uint64_t bits)
{
    mx_set_field(builder->batch, port, builder->row, lane, bits);
}

static inline uint64_t mx_get_case_field(const struct mx_case_builder *builder,
                                         enum mx_port_id port, size_t lane)
{
    return mx_get_field(builder->batch, port, builder->row, lane);
}

/* One case per lane takes quadratic time, so longer cases have their lanes sampled. */
constexpr int MX_MAX_SAMPLED_LANES = 256;

static inline uint64_t mx_get_sampled_lane_count(const struct mx_section *section)
{
    return MX_MIN(mx_get_lane_count(section), MX_MAX_SAMPLED_LANES);
}

/* Cycles through the lanes; above MX_MAX_SAMPLED_LANES, through an even sample with both ends. */
static inline size_t mx_get_sampled_lane(const struct mx_section *section, uint64_t index)
{
    uint64_t sample_count = mx_get_sampled_lane_count(section);
    return sample_count < 2 ? 0
                            : (size_t)(index % sample_count * (mx_get_lane_count(section) - 1) /
                                       (sample_count - 1));
}

static inline bool mx_draw_bool(struct mx_case_builder *builder)
{
    return mx_random_draw_bool(&builder->random);
}

static inline size_t mx_draw_lane(struct mx_case_builder *builder)
{
    return mx_random_draw_below(&builder->random, mx_get_lane_count(builder->section));
}

/* The binade of the smallest positive value. */
static inline int mx_get_min_binade(const struct mx_type *type)
{
    return mx_get_min_exponent(type) - type->fraction_bits;
}

static inline uint64_t mx_get_binade_count(const struct mx_type *type)
{
    return (uint64_t)(mx_get_max_exponent(type) - mx_get_min_binade(type)) + 1;
}

static inline uint64_t mx_truncate_to_code(const struct mx_type *type, struct mx_float value)
{
    bool inexact;
    return mx_float_truncate_to_code(type, value, &inexact);
}

/* A value in `binade`, with as many random fraction bits as `type` has. */
static inline struct mx_float mx_draw_in_binade(struct mx_case_builder *builder,
                                                const struct mx_type *type, int binade)
{
    int bits = type->fraction_bits;
    return mx_float_make(UINT64_C(1) << bits | mx_random_draw_bits(&builder->random, bits),
                         binade - bits);
}

/* A uniformly distributed finite code. */
static inline uint64_t mx_draw_finite_code(struct mx_case_builder *builder,
                                           const struct mx_type *type)
{
    uint64_t code;
    do
        code = mx_random_draw_bits(&builder->random, type->bit_width);
    while (!mx_is_finite(type, code));
    return code;
}

/* Cycles through the NaNs of `type`: for IEEE 754, each payload bit alone, then all of them. */
static inline uint64_t mx_get_nth_nan(const struct mx_type *type, uint64_t index, bool is_negative)
{
    if (type->specials != MX_IEEE_SPECIALS)
        return mx_apply_sign(type, is_negative, mx_get_quiet_nan(type));
    int bit = (int)(index % (uint64_t)(type->fraction_bits + 1));
    uint64_t payload = bit < type->fraction_bits ? UINT64_C(1) << bit : mx_make_low_mask(bit);
    return mx_apply_sign(type, is_negative, (type->max_code + 1) | payload);
}

#endif
