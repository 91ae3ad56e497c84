/* Predicts, in double, one output of a GEMM kernel that has some faults. */
#ifndef MX_TENSOR_DIAGNOSE_GEMM_MODEL_H
#define MX_TENSOR_DIAGNOSE_GEMM_MODEL_H

#include "tensor/diagnose/least_squares.h"
#include "tensor/diagnose/row_cache.h"
#include "tensor/diagnose/scale_layout.h"

enum mx_gemm_fault_kind {
    MX_GEMM_PACKING,      /* `variant` is the packing */
    MX_GEMM_SCALE_LAYOUT, /* `variant` is the index of a scale layout */

    /* These have a `map`. */
    MX_GEMM_TENSOR_SCALE_INDEX,
    MX_GEMM_BIAS_INDEX,
    MX_GEMM_C_INDEX,
    MX_GEMM_SCALE_INDEX,
    MX_GEMM_OUTPUT_INDEX, /* the output whose value is stored */
    MX_GEMM_BLOCK_INDEX,  /* an operand's elements and scales together */
    MX_GEMM_ELEMENT_INDEX,
    MX_GEMM_ADDED_INDEX, /* the output whose products are added to an output's own */
    MX_GEMM_STORE_INDEX, /* where an output is stored */

    /* `table` has a weight for each class, of which there are `class_count`. */
    MX_GEMM_PART_WEIGHTS, /* for each enum mx_output_part */
    MX_GEMM_MATRIX_WEIGHTS,
    MX_GEMM_LANE_WEIGHTS,  /* k modulo class_count */
    MX_GEMM_BLOCK_WEIGHTS, /* runs of `variant` blocks */
    MX_GEMM_ROW_WEIGHTS,
    MX_GEMM_COLUMN_WEIGHTS,

    /* `table` has the value of each code. */
    MX_GEMM_SCALE_VALUES,
    MX_GEMM_ELEMENT_VALUES,

    MX_GEMM_FACTOR,         /* `variant` is the index of a misuse of alpha or the tensor scales */
    MX_GEMM_OVERFLOW,       /* `variant` is the enum mx_intermediate that has the range of f16 */
    MX_GEMM_EXPONENT_WRAP,  /* `variant` is the bit count of the exponent of two scales' product */
    MX_GEMM_FIXED_SCALES,   /* the scales of `blocks` are table[0] */
    MX_GEMM_ROUNDED_SLICES, /* has a `split` */
    MX_GEMM_FAULT_KIND_COUNT
};

/* Whether a fault of `kind` is in A, in B or in both. */
static inline bool mx_is_operand_fault(enum mx_gemm_fault_kind kind)
{
    constexpr unsigned OPERAND_KINDS =
        1U << MX_GEMM_PACKING | 1U << MX_GEMM_SCALE_LAYOUT | 1U << MX_GEMM_TENSOR_SCALE_INDEX |
        1U << MX_GEMM_SCALE_INDEX | 1U << MX_GEMM_BLOCK_INDEX | 1U << MX_GEMM_ELEMENT_INDEX |
        1U << MX_GEMM_SCALE_VALUES | 1U << MX_GEMM_ELEMENT_VALUES | 1U << MX_GEMM_FIXED_SCALES;
    return OPERAND_KINDS >> kind & 1;
}

enum mx_output_part {
    MX_PART_PRODUCT,
    MX_PART_C,
    MX_PART_BIAS,
    MX_OUTPUT_PART_COUNT
};

enum mx_intermediate {
    MX_INTERMEDIATE_SUM,
    MX_INTERMEDIATE_RESULT,
    MX_INTERMEDIATE_PARTIAL_SUM,
    MX_INTERMEDIATE_BLOCK_SUM,
    MX_INTERMEDIATE_SCALES,
    MX_INTERMEDIATE_OPERAND,
    MX_INTERMEDIATE_COUNT
};

/* The bits of an operand mask. A side is 0 for A and 1 for B. */
constexpr int MX_OPERAND_A = 1;
constexpr int MX_OPERAND_B = 2;
constexpr int MX_BOTH_OPERANDS = MX_OPERAND_A | MX_OPERAND_B;

/* How the tiles of K are divided among the slices of a split-K kernel. */
enum mx_slice_order {
    MX_SLICES_EQUAL,        /* the last slice is short */
    MX_SLICES_LONGER_FIRST, /* the first slices have one more tile */
    MX_SLICES_ROUNDED_DOWN, /* slice i starts at tile floor(i tile_count / slice_count) */
    MX_SLICES_ROUNDED_UP,
    MX_SLICES_INTERLEAVED,
    MX_SLICE_ORDER_COUNT
};

/* The bits of a mask of the sums that are rounded. */
constexpr int MX_ROUNDS_SLICES = 1;
constexpr int MX_ROUNDS_TOTAL = 2; /* after each slice is added */

struct mx_k_split {
    size_t slice_count, blocks_per_tile;
    enum mx_slice_order order;
    int rounding_mask;
    size_t format_index; /* of a rounding, in gemm_split.c */
    bool is_scaled;      /* alpha and the tensor scales are applied before the rounding */
};

struct mx_gemm_fault {
    enum mx_gemm_fault_kind kind;
    int operand_mask; /* MX_OPERAND_A for a fault that is in neither operand */
    int variant;
    struct mx_index_map map;
    struct mx_k_split split;
    struct {
        size_t first, end;
    } blocks, codes; /* `codes` all have one value in `table`; or it is empty */
    struct {
        size_t period, residue;
    } lanes;                /* the k to which a table of elements applies; all if `period` is 0 */
    const char *rule_text;  /* for a `table` that follows a rule */
    size_t parameter_count; /* that were fitted to the outputs */
    size_t class_count;
    double table[MX_MAX_UNKNOWNS];
};

struct mx_gemm_fault_set {
    struct mx_gemm_fault faults[MX_MAX_SOLVED_FAULTS];
    size_t count;
};

/* Returns nullptr if `set` has none. */
const struct mx_gemm_fault *mx_find_gemm_fault(const struct mx_gemm_fault_set *set,
                                               enum mx_gemm_fault_kind kind, int side);

struct mx_model_operand {
    const struct mx_tensor *tensor;
    struct mx_row_cache cache;
    uint8_t *stored_scales; /* nullptr if it has no scales */
    double scale_values[256];

    /* The row that the last prediction used: K elements, and a scale for each block of the model.
     */
    double *values, *scales;
    uint8_t *codes, *scale_codes;
    float tensor_scale;
};

struct mx_gemm_model {
    const struct mx_failed_product *failure;
    const struct mx_product *product;
    size_t block, block_count; /* `block` divides the block of each operand */
    struct mx_model_operand operands[2];
    struct mx_row_cache result, c, bias;
    double *block_sums;  /* of the last prediction, without any scale */
    double *block_terms; /* the same, with the block scales */
    bool is_approximate; /* tolerates the errors of a second fault, in precision */
    double cost;         /* the work so far, roughly in nanoseconds */
};

/* The caller frees `model` in either case. */
[[nodiscard]] bool mx_gemm_model_init(struct mx_gemm_model *model,
                                      const struct mx_failed_product *failure);
void mx_gemm_model_free(struct mx_gemm_model *model);

struct mx_prediction {
    bool is_outside;   /* an index is outside its array, so the other members are not valid */
    bool lacks_addend; /* its index is outside its array, and the output fits a load of zero */
    bool may_overflow; /* a partial sum in f32, so any Inf or NaN fits */
    double value, actual;
    double tolerance; /* of the accumulator; the store's rounding comes on top */
    double parts[MX_OUTPUT_PART_COUNT];
    double factor; /* of each term */
};

struct mx_prediction mx_predict_output(struct mx_gemm_model *model,
                                       const struct mx_gemm_fault_set *set,
                                       struct mx_index_sample position);

/* Whether the store can round a value within the tolerance to the actual output. */
bool mx_is_prediction_met(const struct mx_gemm_model *model,
                          const struct mx_prediction *prediction);

/* The tolerance of an equation for the actual output, with the store's rounding. */
double mx_get_equation_tolerance(const struct mx_gemm_model *model,
                                 const struct mx_prediction *prediction);

/* Returns the stored output at an index of the result's space, or NaN if it cannot be read. */
double mx_get_stored_output(struct mx_gemm_model *model, int64_t index);

/* The space of a fault that has a map. It may point to `layout`, which is set from `set`. */
struct mx_index_space mx_get_fault_space(const struct mx_gemm_model *model,
                                         const struct mx_gemm_fault_set *set,
                                         enum mx_gemm_fault_kind kind, int side,
                                         struct mx_scale_layout *layout);

/* Sums the block terms of the last prediction, times `factor`, with the roundings of `split`. */
double mx_sum_slices(const struct mx_gemm_model *model, const struct mx_k_split *split,
                     double factor);
void mx_append_split(const struct mx_gemm_model *model, const struct mx_k_split *split,
                     struct mx_label *text);

/* Rounds to the precision of `type`, with the subnormals of `range_type` and with no overflow. */
double mx_round_double(double value, const struct mx_type *type, const struct mx_type *range_type,
                       double (*round_to_integer)(double));

/* Wraps the exponent of `value` as a signed integer of `bit_count` bits. */
double mx_wrap_exponent(double value, int bit_count);

constexpr int MX_FACTOR_MISUSE_COUNT = 30;

/* Returns the factor of the products under misuse `index`, or the right one if that is negative. */
double mx_compute_misused_factor(const struct mx_product *product, const float tensor_scales[2],
                                 int index);
void mx_append_factor_misuse(int index, struct mx_label *text);

/* Returns the misuse of B's tensor scale for the same one of A's, and -1 for any other misuse. */
int mx_move_factor_misuse_to_b(int index);

/* Describes fault `index` of `set`. `may_be_b` says that it has the same effect in B as in A. */
struct mx_fault_text mx_format_gemm_fault(const struct mx_gemm_model *model,
                                          const struct mx_gemm_fault_set *set, size_t index,
                                          bool may_be_b);

#endif
