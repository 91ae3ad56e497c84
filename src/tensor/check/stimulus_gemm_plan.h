/*
 * The plan of GEMM operands whose product has one conforming result.
 *
 * The terms of an output are integer multiples of one unit, and the positive and the negative terms
 * each total less than 2^width units, so no accumulator of that width rounds. A value is
 *
 *     sign * magnitude * multiplier * 2^(row exponent +- exponent_offset)
 *
 * `magnitude` is the element's and `multiplier` is its block's; both are small integers. A adds a
 * lane's exponent_offset and B subtracts it, and a block shifts its elements up and its scale down,
 * so that all exponents occur while the terms of one output stay close together. Signs mostly
 * agree, and even rows favour the largest values, so the partial sums outgrow 16 bits.
 *
 * If such a sum would not fit the result or the width, most lanes form pairs whose terms cancel:
 *
 *     | 2 unpaired | precise pairs | pair_count first lanes | their partners | 2 or 3 unpaired |
 *
 * The unpaired lanes then make the result. A precise pair holds x and x - 1 in a wide operand,
 * where x needs every fraction bit, and y and -y in the other. Some rows differ: see `row_kind`.
 */
#ifndef MX_TENSOR_CHECK_STIMULUS_GEMM_PLAN_H
#define MX_TENSOR_CHECK_STIMULUS_GEMM_PLAN_H

#include "numeric/magnitude.h"
#include "tensor/check/stimulus.h"

constexpr size_t MX_FIRST_PRECISE_LANE = 2;
constexpr size_t MX_LAST_UNPAIRED_LANE_COUNT = 3; /* at most */
constexpr int MX_MAX_PLANNED_WIDTH = 24;
constexpr int MX_MULTIPLIER_BITS = 4;
constexpr int MX_NARROW_EXPONENT_COUNT = 33;
constexpr int MX_NARROW_MAGNITUDE_COUNT = 128;
constexpr int MX_MAX_ROUNDING_BITS = 15; /* of the units that the rounding pairs add */

/* Of the PRNG. Each role's values have the stream of its number. */
enum {
    MX_LANE_STREAM = MX_ROLE_COUNT,
    MX_OFFSET_STREAM,
    MX_ROW_EXPONENT_STREAM /* A's; B's follows */
};

struct mx_exponent_bounds {
    int min, max;
};

struct mx_gemm_operand_plan {
    struct mx_format format;
    size_t matrix_count, row_count, block_size;
    int quantum_exponent; /* of the element type's smallest positive value */
    /* Of a narrow element, by sign, exponent above the quantum's and magnitude. */
    uint8_t codes[2][MX_NARROW_EXPONENT_COUNT][MX_NARROW_MAGNITUDE_COUNT];

    uint32_t magnitude_limit, multiplier_limit; /* the largest that the types allow */
    uint32_t max_value, max_multiplier; /* the largest magnitude * multiplier and multiplier */
    uint32_t max_paired_multiplier;     /* in a row whose terms cancel */
    int precise_bit_count;              /* of x in its precise pair; 0 if it has none */

    /* mx_plan_exponents sets the rest. */
    struct mx_exponent_bounds row_exponents;
    int min_scale_exponent;
    int tensor_scale_exponent; /* in the first matrix; 0 if there is no tensor scale */
    int tensor_scale_period;   /* the exponent falls by 1 in each matrix, modulo this */
};

struct mx_gemm_lane_plan {
    int16_t exponent_offset;
    bool is_negated;        /* in both operands, so the term keeps its sign */
    bool is_sparse;         /* zero in a sparse row */
    bool reaches_min_scale; /* its elements are multiples of 2, so scale 00 cannot underflow */
};

struct mx_gemm_plan {
    const struct mx_stimulus_config *config;
    size_t k;
    const struct mx_type *out;
    int width;
    bool has_f16_accumulator;
    bool has_inexact_factor; /* alpha, beta or a tensor scale is no power of two */
    bool has_inexact_tensor_scales;
    struct mx_gemm_operand_plan operands[2]; /* indexed by MX_ROLE_A and MX_ROLE_B */
    struct mx_gemm_lane_plan *lanes;         /* k entries */
    int max_addend_units;                    /* 0 if there is neither C nor a bias */

    size_t first_paired_lane;
    size_t pair_count;  /* 0 if no terms cancel */
    size_t pair_stride; /* of the partners' permutation; coprime to pair_count */
    size_t rounding_pair_count;
    double rounding_units; /* the part of 2^width that is reserved for those pairs */
    bool has_unpaired_rows;

    /* Bounds on magnitude * multiplier, which keep the result within the precision of `out`. */
    uint32_t max_unpaired_value, max_rounding_value;
};

/* The plan depends on `config` alone, so A, B, C and the bias can be written separately. */
[[nodiscard]] bool mx_gemm_plan_init(struct mx_gemm_plan *plan,
                                     const struct mx_stimulus_config *config,
                                     struct mxref_error *error);
void mx_gemm_plan_free(struct mx_gemm_plan *plan);

/* The last step of mx_gemm_plan_init: chooses the exponents of rows, lanes and tensor scales. */
[[nodiscard]] bool mx_plan_exponents(struct mx_gemm_plan *plan, struct mxref_error *error);

/* `row` is an index within the matrix. An operand with one matrix is broadcast. */
int mx_get_row_exponent(const struct mx_gemm_plan *plan, enum mx_role role, size_t matrix_index,
                        size_t row);
int mx_get_tensor_scale_exponent(const struct mx_gemm_operand_plan *operand, size_t matrix_index);

struct mx_operand_block {
    uint32_t multiplier, max_magnitude, max_code;
    int element_exponent; /* of an element whose magnitude is 1 */
};

/* `blocks` is scratch. It and `scales` have an entry for each block. */
struct mx_operand_row_buffers {
    void *elements;
    uint8_t *scales;
    struct mx_operand_block *blocks;
};

/* Draws row `index` of A or B, counted through all matrices. Rows can be drawn in any order. */
void mx_draw_operand_row(const struct mx_gemm_plan *plan, enum mx_role role, size_t index,
                         struct mx_operand_row_buffers buffers);

static inline bool mx_plan_has_tensor_scale(const struct mx_gemm_plan *plan, enum mx_role role)
{
    return mx_has_float_scale(&plan->operands[role].format) &&
           plan->config->layouts[role].tensor_scale != MX_TENSOR_NO &&
           plan->config->library != MX_LIBRARY_MLX;
}

static inline bool mx_is_wide_operand(const struct mx_gemm_operand_plan *operand)
{
    return operand->format.element->bit_width > 8;
}

/* Returns the magnitude of a non-negative element code, in quanta. */
static inline uint32_t mx_decode_quanta(const struct mx_gemm_operand_plan *operand, uint32_t code)
{
    const struct mx_float value = mx_float_decode_magnitude(operand->format.element, code);
    return (uint32_t)value.significand << (value.exponent - operand->quantum_exponent);
}

static inline uint64_t mx_encode_element(const struct mx_type *type, bool is_negative,
                                         uint32_t magnitude, int exponent)
{
    bool is_inexact;
    return mx_apply_sign(
        type, is_negative,
        mx_float_truncate_to_code(type, mx_float_make(magnitude, exponent), &is_inexact));
}

/* Returns the largest element code that is at most `magnitude` quanta. */
static inline uint32_t mx_encode_quanta(const struct mx_gemm_operand_plan *operand,
                                        uint32_t magnitude)
{
    return (uint32_t)mx_encode_element(operand->format.element, false, magnitude,
                                       operand->quantum_exponent);
}

static inline int mx_count_bits(uint64_t value)
{
    return value ? mx_float_get_binade(mx_float_make(value, 0)) + 1 : 0;
}

/*
 * Returns the exponent that moves a narrow element of `max_magnitude` into the type's top binade.
 * Magnitudes keep at least three bits there, and the type's precision, so every code can occur.
 */
static inline int mx_get_max_element_exponent(const struct mx_gemm_operand_plan *operand,
                                              uint32_t max_magnitude)
{
    const struct mx_type *type = operand->format.element;
    return mx_get_max_exponent(type) + 1 -
           MX_MIN(mx_count_bits(max_magnitude), MX_MAX(type->fraction_bits + 1, 3));
}

#endif
