/* Chooses the lane pairs, and the largest values, for which a GEMM's sums stay exact. */
#include "tensor/check/stimulus_gemm_plan.h"

#include <math.h>
#include <stdlib.h>

#include "base/random.h"
#include "checker/interval.h"

constexpr size_t MIN_PRECISE_LENGTH = 16;
constexpr int MAX_PRECISE_BIT_COUNT = 12; /* more than f16 and tf32 have */

/* Returns the significant bits of a wide element that no declared conversion rounds. */
static int get_wide_precision(const struct mx_gemm_plan *plan, const struct mx_type *type)
{
    const int rounding_type = plan->config->operand_rounding_type;
    const int fraction_bits =
        rounding_type == MX_NO_TYPE ? type->fraction_bits : mx_types[rounding_type].fraction_bits;
    return MX_MIN(MX_MIN(type->fraction_bits, fraction_bits) + 1, MAX_PRECISE_BIT_COUNT);
}

/* A narrow element spans its subnormals and three binades. */
static uint32_t get_magnitude_limit(const struct mx_gemm_plan *plan,
                                    const struct mx_gemm_operand_plan *operand)
{
    const struct mx_type *type = operand->format.element;
    if (mx_is_wide_operand(operand))
        return (uint32_t)mx_make_low_mask(get_wide_precision(plan, type));
    return mx_decode_quanta(
        operand, (uint32_t)MX_MIN(type->max_code, mx_make_low_mask(type->fraction_bits + 2)));
}

static void tabulate_codes(struct mx_gemm_operand_plan *operand)
{
    for (int is_negative = 0; is_negative < 2; is_negative++)
        for (int shift = 0; shift < MX_NARROW_EXPONENT_COUNT; shift++)
            for (uint32_t magnitude = 0; magnitude <= operand->magnitude_limit; magnitude++)
                operand->codes[is_negative][shift][magnitude] =
                    (uint8_t)mx_encode_element(operand->format.element, is_negative, magnitude,
                                               operand->quantum_exponent + shift);
}

/* The maximums start at 1; maximize_values raises them. */
static bool init_operand(struct mx_gemm_plan *plan, enum mx_role role, struct mxref_error *error)
{
    struct mx_tensor tensor = {};
    if (!mx_tensor_init_layout(&tensor, &plan->config->layouts[role], error))
        return false;
    const struct mx_format format = tensor.format;
    struct mx_gemm_operand_plan *operand = &plan->operands[role];
    *operand = (struct mx_gemm_operand_plan){
        .format = format,
        .matrix_count = tensor.matrix_count,
        .row_count = tensor.row_count,
        .block_size =
            (size_t)mx_get_or_default(plan->config->layouts[role].block, format.block_size),
        .quantum_exponent = mx_get_min_exponent(format.element) - format.element->fraction_bits,
        .multiplier_limit = format.scale ? (uint32_t)mx_make_low_mask(MX_MULTIPLIER_BITS) : 1,
        .max_value = 1,
        .max_multiplier = 1};
    operand->magnitude_limit = get_magnitude_limit(plan, operand);
    if (!mx_is_wide_operand(operand))
        tabulate_codes(operand);
    plan->k = tensor.row_length;
    return true;
}

/* An operand with no scales changes its exponent where the other does. */
static void share_block_size(struct mx_gemm_plan *plan)
{
    for (enum mx_role role = MX_ROLE_A; role <= MX_ROLE_B; role++)
        if (!plan->operands[role].format.scale)
            plan->operands[role].block_size = plan->operands[!role].block_size;
}

/* The two lanes of a precise pair must be in one block. */
static void add_precise_pairs(struct mx_gemm_plan *plan)
{
    plan->first_paired_lane = MX_FIRST_PRECISE_LANE;
    for (enum mx_role role = MX_ROLE_A; role <= MX_ROLE_B; role++) {
        struct mx_gemm_operand_plan *operand = &plan->operands[role];
        if (mx_is_wide_operand(operand) && plan->width == MX_MAX_PLANNED_WIDTH &&
            plan->k >= MIN_PRECISE_LENGTH && operand->block_size % 2 == 0) {
            operand->precise_bit_count = get_wide_precision(plan, operand->format.element);
            plan->first_paired_lane += 2;
        }
    }
}

/* Hardware aligns a subnormal element or scale as the smallest normal one. */
static double get_max_aligned_value(const struct mx_gemm_operand_plan *operand)
{
    const struct mx_format *format = &operand->format;
    const int element_bits = mx_is_wide_operand(operand) ? 0 : format->element->fraction_bits;
    return ldexp(MX_MAX(operand->max_value, operand->max_multiplier << element_bits),
                 format->scale ? format->scale->fraction_bits : 0);
}

/* The invariant of the plan: the terms of one sign, and each aligned term, are below 2^width. */
static bool is_within_width(const struct mx_gemm_plan *plan)
{
    const struct mx_gemm_operand_plan *a = &plan->operands[MX_ROLE_A],
                                      *b = &plan->operands[MX_ROLE_B];
    const size_t term_count = plan->k - (plan->has_unpaired_rows ? 0 : plan->pair_count);
    /* The significands of alpha and beta make each of the two addends up to twice as large. */
    double max_sum = (double)term_count * a->max_value * b->max_value + plan->rounding_units +
                     plan->max_addend_units * (plan->has_inexact_factor ? 4 : 2);
    for (enum mx_role role = MX_ROLE_A; role <= MX_ROLE_B; role++)
        if (plan->operands[role].precise_bit_count)
            max_sum += ldexp(MX_MAX(plan->max_unpaired_value, plan->operands[!role].max_multiplier),
                             plan->operands[role].precise_bit_count);
    return MX_MAX(max_sum, get_max_aligned_value(a) * get_max_aligned_value(b)) <
           ldexp(1, plan->width);
}

/* The largest result to round has six bits more than `out`, and a typical one three or four. */
static void reserve_rounding_units(struct mx_gemm_plan *plan)
{
    if (!plan->pair_count || !mx_has_store(plan->out, plan->width))
        return;
    plan->rounding_units = ldexp(
        1, MX_MIN(MX_MIN(plan->out->fraction_bits + 6, MX_MAX_ROUNDING_BITS), plan->width - 1));
    while (!is_within_width(plan))
        plan->rounding_units = floor(plan->rounding_units / 2);
}

/* Sets `*maximum`, a member of `plan`, to `value` if the width allows. Returns true on a change. */
static bool raise_maximum(struct mx_gemm_plan *plan, uint32_t *maximum, uint32_t value)
{
    const uint32_t previous = *maximum;
    *maximum = value;
    if (!is_within_width(plan))
        *maximum = previous;
    return *maximum != previous;
}

static bool raise_operand_maximums(struct mx_gemm_plan *plan, struct mx_gemm_operand_plan *operand)
{
    const uint32_t next_value = MX_MIN(operand->max_value + (operand->max_value + 7) / 8,
                                       operand->magnitude_limit * operand->multiplier_limit);
    const bool has_changed = raise_maximum(plan, &operand->max_value, next_value);
    const uint32_t next_multiplier =
        MX_MIN(MX_MIN(operand->max_multiplier + 1, operand->multiplier_limit), operand->max_value);
    return raise_maximum(plan, &operand->max_multiplier, next_multiplier) || has_changed;
}

/* Two blocks have a value in common if their magnitudes reach each other's multipliers. */
static uint32_t get_max_paired_multiplier(const struct mx_gemm_operand_plan *operand)
{
    uint32_t multiplier =
        MX_MIN(operand->max_multiplier, mx_has_float_scale(&operand->format) ? 3 : 2);
    while (multiplier * multiplier > operand->max_value)
        multiplier--;
    return multiplier;
}

/* Raises the maximums of A and B in turn, so that they share the width. */
static void maximize_values(struct mx_gemm_plan *plan)
{
    bool has_changed;
    do {
        has_changed = raise_operand_maximums(plan, &plan->operands[MX_ROLE_A]);
        has_changed |= raise_operand_maximums(plan, &plan->operands[MX_ROLE_B]);
    } while (has_changed);
    for (size_t i = 0; i < MX_ARRAY_SIZE(plan->operands); i++)
        plan->operands[i].max_paired_multiplier = get_max_paired_multiplier(&plan->operands[i]);
}

static size_t choose_pair_stride(size_t pair_count)
{
    size_t stride = pair_count * 5 / 8;
    while (pair_count > 1 && mx_compute_gcd(stride, pair_count) != 1)
        stride++;
    return stride;
}

static void plan_pairs(struct mx_gemm_plan *plan)
{
    const double units_per_term = ldexp(1, plan->width) / (double)plan->k;
    const size_t unpaired_count = plan->first_paired_lane + MX_LAST_UNPAIRED_LANE_COUNT;
    if ((plan->out->bit_width > 16 && units_per_term > 16) || plan->k <= unpaired_count)
        return;
    plan->pair_count = mx_ceil_divide(plan->k - unpaired_count, 2);
    plan->pair_stride = choose_pair_stride(plan->pair_count);
    plan->has_unpaired_rows = units_per_term >= 256;
}

static size_t count_rounding_pairs(const struct mx_gemm_plan *plan)
{
    double max_term = 1;
    for (size_t i = 0; i < MX_ARRAY_SIZE(plan->operands); i++) {
        const struct mx_gemm_operand_plan *operand = &plan->operands[i];
        max_term *= MX_MIN(MX_MIN(operand->max_value, plan->max_rounding_value),
                           operand->magnitude_limit * operand->max_paired_multiplier);
    }
    return MX_MIN(plan->pair_count, (size_t)(plan->rounding_units / max_term));
}

/*
 * An inexact factor widens the interval in proportion to the number of terms. Sparse rows then keep
 * only the lanes at each end, so that an error in the factor's low bits is outside the interval.
 */
static void draw_lanes(struct mx_gemm_plan *plan)
{
    struct mx_random random = mx_random_create(plan->config->seed, MX_LANE_STREAM, 0);
    for (size_t lane = 0; lane < plan->k; lane++) {
        const bool is_inner =
            lane >= plan->first_paired_lane && lane + MX_LAST_UNPAIRED_LANE_COUNT < plan->k;
        plan->lanes[lane].is_negated = mx_random_draw_bool(&random);
        plan->lanes[lane].is_sparse =
            (mx_random_draw_below(&random, 4) == 0 || plan->has_inexact_factor) && is_inner;
    }
}

static bool is_inexact_factor(float factor)
{
    return factor != 0 && !mx_float_is_power_of_two(mx_float_from_double_magnitude(factor));
}

/*
 * Tensor scales are powers of two, so that the result is unique, unless the shape asks for others.
 * They are also inexact if a factor is, and no 16-bit type may hold the dequantized values.
 */
static void plan_inexact_factors(struct mx_gemm_plan *plan)
{
    const struct mx_stimulus_config *config = plan->config;
    plan->has_inexact_factor = is_inexact_factor(config->alpha) || is_inexact_factor(config->beta);
    plan->has_inexact_tensor_scales =
        (mx_plan_has_tensor_scale(plan, MX_ROLE_A) || mx_plan_has_tensor_scale(plan, MX_ROLE_B)) &&
        config->operand_rounding_type == MX_NO_TYPE &&
        (config->has_inexact_tensor_scales ||
         (plan->has_inexact_factor && plan->out->bit_width > 16));
    plan->has_inexact_factor |= plan->has_inexact_tensor_scales;
}

/* An addend has more bits than f16 where `out` and the width allow. */
static int get_max_addend_units(const struct mx_gemm_plan *plan)
{
    if (!plan->config->has_c && !plan->config->has_bias)
        return 0;
    return plan->out->bit_width > 16 && plan->width == MX_MAX_PLANNED_WIDTH
               ? 1 << MAX_PRECISE_BIT_COUNT
               : 32;
}

static bool validate_operand(const char *name, int operand, struct mxref_error *error)
{
    const struct mx_format format = mx_get_operand_format(operand);
    return !format.element->is_unsigned ||
           MX_FAIL(error, "%s=%s is unsigned: gen needs signed operands", name, format.name);
}

static bool validate_config(const struct mx_stimulus_config *config,
                            const struct mx_section *section, size_t k, struct mxref_error *error)
{
    if (!section->ports[MX_RESULT].type)
        return MX_FAIL(error, "out=%s is fixed point: gen needs a floating-point out",
                       mx_format_key_value(MX_GET_KEY(out), section->keys.out).text);
    if (k > MX_MAX_LENGTH)
        return MX_FAIL(error, "K=%zu is too large: gen needs K of at most %d", k, MX_MAX_LENGTH);
    if (section->keys.down_scale)
        return MX_FAIL(error, "down-scale=%d is not supported: gen needs down-scale=0",
                       section->keys.down_scale);
    if (config->alpha == 0)
        return MX_FAIL(error, "alpha=0 hides the product: gen needs another alpha");
    return validate_operand("a", config->keys.a, error) &&
           validate_operand("b", config->keys.b, error);
}

/* Sets the members that describe the result and the accumulator. */
static bool init_result(struct mx_gemm_plan *plan, struct mxref_error *error)
{
    const struct mx_stimulus_config *config = plan->config;
    struct mx_keys keys = config->keys;
    struct mx_section section;
    mx_key_unset(&keys, MX_GET_KEY(tensor_scale));
    if (!mx_dot_section_init(&section, &keys, plan->k, error) ||
        !validate_config(config, &section, plan->k, error))
        return false;
    const int width = mx_has_hardware_accumulator(&section.keys)
                          ? mx_get_accumulator_width(&section)
                          : section.keys.width;
    plan->out = section.ports[MX_RESULT].type;
    plan->width = MX_MIN(width, MX_MAX_PLANNED_WIDTH);
    plan->has_f16_accumulator = mx_get_accumulator_range(&section, width).max_exponent <
                                mx_get_max_exponent(&mx_types[MX_F32]);
    plan_inexact_factors(plan);
    plan->max_addend_units = get_max_addend_units(plan);
    plan->max_unpaired_value = plan->out == &mx_types[MX_BF16] ? 6 : 19;
    plan->max_rounding_value = 4 * plan->max_unpaired_value;
    return true;
}

bool mx_gemm_plan_init(struct mx_gemm_plan *plan, const struct mx_stimulus_config *config,
                       struct mxref_error *error)
{
    *plan = (struct mx_gemm_plan){.config = config};
    if (!init_operand(plan, MX_ROLE_A, error) || !init_operand(plan, MX_ROLE_B, error) ||
        !init_result(plan, error))
        return false;
    share_block_size(plan);
    add_precise_pairs(plan);
    plan_pairs(plan);
    if (!is_within_width(plan))
        return MX_FAIL(error,
                       "no sum of K=%zu non-zero terms is exact in %d bits: shorten K, or declare "
                       "a larger --width",
                       plan->k, plan->width);

    reserve_rounding_units(plan);
    maximize_values(plan);
    plan->rounding_pair_count = count_rounding_pairs(plan);
    plan->lanes = mx_allocate(plan->k, sizeof *plan->lanes, error);
    if (!plan->lanes)
        return false;
    draw_lanes(plan);
    return mx_plan_exponents(plan, error);
}

void mx_gemm_plan_free(struct mx_gemm_plan *plan)
{
    free(plan->lanes);
}
