/*
 * Chooses the exponents of a GEMM's rows, lanes and tensor scales. They span the widest range in
 * which no product of a term's factors, and no partial sum, underflows or overflows: see "Special
 * values and range" in docs/conformance.md. A unit exponent is that of a value whose magnitude and
 * multiplier are 1, without the tensor scale.
 */
#include <math.h>

#include "tensor/check/stimulus_gemm_exponents.h"

constexpr struct mx_exponent_bounds F32_EXPONENTS = {-126, 126};
constexpr struct mx_exponent_bounds F16_ACCUMULATOR_UNITS = {-7, -2};
constexpr int F16_MAX_EXPONENT = 15;
constexpr int OVERFLOW_GUARD_BINADES = 4; /* that the checker allows for roundings */

/* With two tensor scales, the lowest rows' results may have a unit this far below f16's. */
constexpr int F16_UNDERFLOW_BINADES = 6;
constexpr struct mx_exponent_bounds F16_TENSOR_SCALES = {-10, -3}; /* of their product */

struct exponent_planner {
    struct mx_gemm_plan *plan;
    struct mx_exponent_bounds factor;   /* of alpha times the tensor scales */
    struct mx_exponent_bounds subsets;  /* of the product of any of those three */
    struct mx_exponent_bounds units[2]; /* of A and B */
    struct mx_exponent_bounds sums; /* of a unit exponent of A plus one of B, in the same lane */
    size_t group_size;              /* a group of lanes has one exponent offset */
    int offset_span;
};

static bool has_f16_values(const struct mx_gemm_plan *plan)
{
    return plan->out == &mx_types[MX_F16] || plan->config->operand_rounding_type == MX_F16;
}

/* Hardware aligns a subnormal as the smallest normal, which only the full width has bits for. */
static int get_min_f16_exponent(const struct mx_gemm_plan *plan)
{
    const struct mx_type *f16 = &mx_types[MX_F16];
    return mx_get_min_exponent(f16) -
           (plan->width == MX_MAX_PLANNED_WIDTH ? f16->fraction_bits : 0);
}

static int get_scale_quantum_exponent(const struct mx_type *scale)
{
    return mx_get_min_exponent(scale) - scale->fraction_bits;
}

/*
 * As in real tensors, the product of two tensor scales is below the range of f16, and a sum
 * overflows f16 before it is scaled. Values that f16 must hold need larger tensor scales.
 */
static int choose_tensor_scale_exponent(const struct mx_gemm_plan *plan, enum mx_role role)
{
    if (!has_f16_values(plan))
        return role == MX_ROLE_A ? -12 : -13;
    if (plan->width < MX_MAX_PLANNED_WIDTH)
        return role == MX_ROLE_A ? -2 : -3;
    const int total = MX_MIN(F16_TENSOR_SCALES.min - MX_MIN(ilogbf(plan->config->alpha), 0),
                             F16_TENSOR_SCALES.max);
    const int a_share = MX_MIN(total / 2 + 1, -1);
    return !mx_plan_has_tensor_scale(plan, !role) ? total
           : role == MX_ROLE_A                    ? a_share
                                                  : total - a_share;
}

/* The period is prime, so that no power-of-two error in a matrix index preserves the scale. */
static int choose_tensor_scale_period(const struct mx_gemm_plan *plan, enum mx_role role)
{
    const enum mx_library library = plan->config->library;
    if (library == MX_LIBRARY_TORCHAO || library == MX_LIBRARY_COMPRESSED_TENSORS)
        return 1;
    const size_t max_period = plan->has_f16_accumulator                        ? 2
                              : has_f16_values(plan) || plan->config->has_bias ? 5
                                                                               : 17;
    return (int)MX_MIN(plan->operands[role].matrix_count, max_period);
}

static void plan_factors(struct exponent_planner *planner)
{
    struct mx_gemm_plan *plan = planner->plan;
    const int alpha_exponent = ilogbf(plan->config->alpha);
    planner->factor = (struct mx_exponent_bounds){alpha_exponent, alpha_exponent};
    planner->subsets =
        (struct mx_exponent_bounds){MX_MIN(alpha_exponent, 0), MX_MAX(alpha_exponent, 0)};
    for (enum mx_role role = MX_ROLE_A; role <= MX_ROLE_B; role++) {
        struct mx_gemm_operand_plan *operand = &plan->operands[role];
        operand->tensor_scale_period = 1;
        if (!mx_plan_has_tensor_scale(plan, role))
            continue;
        operand->tensor_scale_exponent = choose_tensor_scale_exponent(plan, role);
        operand->tensor_scale_period = choose_tensor_scale_period(plan, role);
        const struct mx_exponent_bounds range = mx_get_tensor_scale_range(operand);
        planner->factor.min += range.min;
        planner->factor.max += range.max;
        planner->subsets.min += range.min;
    }
    if (plan->has_inexact_factor) {
        planner->subsets.min -= MX_MAX_PLANNED_WIDTH;
        planner->subsets.max++;
    }
}

static int count_value_bits(const struct mx_gemm_operand_plan *operand)
{
    return MX_MAX(mx_count_bits(operand->max_value), operand->precise_bit_count);
}

/* The binades by which a value, or a scale alone, can exceed the unit. */
static int count_upper_binades(const struct mx_gemm_operand_plan *operand)
{
    return MX_MAX(count_value_bits(operand),
                  operand->format.scale ? MX_MULTIPLIER_BITS - operand->quantum_exponent : 0);
}

/* The binades by which a scale alone can be below the unit. */
static int count_lower_binades(const struct mx_gemm_operand_plan *operand)
{
    return operand->format.scale ? mx_get_max_exponent(operand->format.element) : 0;
}

/* The exponents of a narrow element, which multiplies the other operand whatever its own scale. */
static struct mx_exponent_bounds get_element_range(const struct mx_gemm_operand_plan *operand)
{
    if (mx_is_wide_operand(operand))
        return (struct mx_exponent_bounds){0, 0};
    return (struct mx_exponent_bounds){
        operand->quantum_exponent - (mx_has_float_scale(&operand->format) ? MX_MULTIPLIER_BITS : 0),
        mx_get_max_exponent(operand->format.element) + 1};
}

/* The unit exponents that the operand's own types can represent. */
static struct mx_exponent_bounds get_type_range(const struct mx_gemm_plan *plan,
                                                const struct mx_gemm_operand_plan *operand)
{
    const struct mx_type *element = operand->format.element, *scale = operand->format.scale;
    const int quantum_exponent = operand->quantum_exponent;
    if (scale)
        return (struct mx_exponent_bounds){quantum_exponent + get_scale_quantum_exponent(scale),
                                           quantum_exponent + mx_get_max_exponent(scale) + 1 -
                                               MX_MULTIPLIER_BITS};
    if (!mx_is_wide_operand(operand))
        return (struct mx_exponent_bounds){
            quantum_exponent, mx_get_max_element_exponent(operand, operand->max_value)};
    return (struct mx_exponent_bounds){
        element == &mx_types[MX_F16] ? get_min_f16_exponent(plan) : mx_get_min_exponent(element),
        mx_get_max_exponent(element) + 1 - count_value_bits(operand)};
}

/* The checker bounds a factor's lowest bit by its type's precision, and needs one more binade. */
static int count_guard_binades(const struct mx_gemm_plan *plan)
{
    int count = 1;
    for (size_t i = 0; i < MX_ARRAY_SIZE(plan->operands); i++) {
        const struct mx_format *format = &plan->operands[i].format;
        count +=
            format->element->fraction_bits + (mx_has_float_scale(format) ? MX_MULTIPLIER_BITS : 0);
    }
    return count;
}

/* The exponents that a product of a term's elements and block scales may have. */
static struct mx_exponent_bounds get_product_range(const struct exponent_planner *planner)
{
    return (struct mx_exponent_bounds){
        F32_EXPONENTS.min - planner->subsets.min + count_guard_binades(planner->plan),
        F32_EXPONENTS.max - planner->subsets.max - mx_count_bits(planner->plan->k) -
            OVERFLOW_GUARD_BINADES};
}

/* The least scale or unit exponent whose products with the other factors are normal. */
static int get_min_normal_exponent(const struct exponent_planner *planner, enum mx_role role)
{
    return get_product_range(planner).min - get_element_range(&planner->plan->operands[!role]).min;
}

static void plan_unit_range(struct exponent_planner *planner, enum mx_role role)
{
    struct mx_gemm_plan *plan = planner->plan;
    struct mx_gemm_operand_plan *operand = &plan->operands[role];
    const struct mx_exponent_bounds other = get_element_range(&plan->operands[!role]),
                                    tensor_scales = mx_get_tensor_scale_range(operand);
    const int min_exponent = get_min_normal_exponent(planner, role);
    struct mx_exponent_bounds *range = &planner->units[role];
    *range = get_type_range(plan, operand);
    mx_intersect_range(range, min_exponent,
                       get_product_range(planner).max - count_upper_binades(operand) - other.max);
    if (has_f16_values(plan))
        mx_intersect_range(range, get_min_f16_exponent(plan) - tensor_scales.min,
                           F16_MAX_EXPONENT - count_value_bits(operand));
    if (plan->has_f16_accumulator)
        mx_intersect_range(range, F16_ACCUMULATOR_UNITS.min,
                           MX_MAX(F16_ACCUMULATOR_UNITS.max, range->min));
    /* The rows make up for the tensor scales, so that one bias suits every matrix. */
    if (plan->config->has_bias)
        range->min += mx_get_span(tensor_scales);
    if (operand->format.scale)
        operand->min_scale_exponent =
            MX_MAX(get_scale_quantum_exponent(operand->format.scale), min_exponent);
}

/* An unpaired row's signs are random, so its sums are about sqrt(K) terms. */
static int count_result_bits(const struct mx_gemm_plan *plan)
{
    const uint64_t max_term =
        (uint64_t)plan->operands[MX_ROLE_A].max_value * plan->operands[MX_ROLE_B].max_value;
    const int unpaired_bits = mx_count_bits(max_term) + (mx_count_bits(plan->k) + 1) / 2 + 1;
    const int total_bits = mx_count_bits(plan->k * max_term + 4 * (uint64_t)plan->max_addend_units);
    return MX_MIN(MX_MAX(plan->has_unpaired_rows ? unpaired_bits : 0, MX_MAX_ROUNDING_BITS + 1),
                  MX_MIN(total_bits, plan->width));
}

static void plan_sum_range(struct exponent_planner *planner)
{
    const struct mx_gemm_plan *plan = planner->plan;
    const struct mx_gemm_operand_plan *a = &plan->operands[MX_ROLE_A],
                                      *b = &plan->operands[MX_ROLE_B];
    planner->sums = get_product_range(planner);
    planner->sums.min += count_lower_binades(a) + count_lower_binades(b);
    planner->sums.max -= count_upper_binades(a) + count_upper_binades(b);
    struct mx_exponent_bounds results = F32_EXPONENTS;
    if (plan->out == &mx_types[MX_F16])
        results = (struct mx_exponent_bounds){get_min_f16_exponent(plan), F16_MAX_EXPONENT};
    const bool has_two_tensor_scales = a->tensor_scale_exponent && b->tensor_scale_exponent;
    const int underflow_binades =
        has_two_tensor_scales && !plan->max_addend_units && plan->width == MX_MAX_PLANNED_WIDTH
            ? F16_UNDERFLOW_BINADES
            : 0;
    mx_intersect_range(&planner->sums, results.min - underflow_binades - planner->factor.min,
                       results.max - count_result_bits(plan) - planner->factor.max);
    if (!plan->config->has_c || plan->config->beta == 0)
        return;
    const int beta_exponent = ilogbf(plan->config->beta);
    mx_intersect_range(&planner->sums, results.min + beta_exponent - planner->factor.min,
                       results.max + beta_exponent -
                           mx_count_bits((uint64_t)plan->max_addend_units) - planner->factor.max);
}

/* With a bias, all rows of A have one unit. */
static bool has_one_row_exponent(const struct mx_gemm_plan *plan, enum mx_role role)
{
    return (role == MX_ROLE_A && plan->config->has_bias) ||
           plan->operands[role].row_count <= MX_MIN_EXPONENT_ROW;
}

static int get_max_offset_span(const struct exponent_planner *planner)
{
    return planner->plan->k <= planner->group_size ? 0
                                                   : MX_MIN(mx_get_span(planner->units[MX_ROLE_A]),
                                                            mx_get_span(planner->units[MX_ROLE_B]));
}

/*
 * The lanes take half of the range, or all of a short one if the rows cannot span the rest. Under
 * f16 they take less, which leaves the rows larger sums to overflow with.
 */
static int choose_offset_span(const struct exponent_planner *planner)
{
    const struct mx_gemm_plan *plan = planner->plan;
    const int max_span = get_max_offset_span(planner);
    if (has_f16_values(plan))
        return max_span / 3;
    const bool needs_offsets =
        has_one_row_exponent(plan, MX_ROLE_A) || has_one_row_exponent(plan, MX_ROLE_B);
    return needs_offsets && max_span <= MX_MAX_UNIFORM_SPAN ? max_span : max_span / 2;
}

/*
 * Narrows the ranges of the rows by one binade at a time, until their sums are in range. Returns
 * false if that is impossible.
 */
static bool fit_sum_range(struct exponent_planner *planner)
{
    struct mx_exponent_bounds *a = &planner->units[MX_ROLE_A], *b = &planner->units[MX_ROLE_B];
    while (mx_get_span(*a) >= 0 && mx_get_span(*b) >= 0) {
        const bool is_too_low =
            a->min + b->min +
            planner
                ->offset_span<planner->sums.min,
                              is_too_high = a->max + b->max - planner->offset_span>
                    planner->sums.max;
        struct mx_exponent_bounds *wider = mx_get_span(*a) > mx_get_span(*b) ? a : b;
        if (!is_too_low && !is_too_high)
            return true;
        /* A wider span of offsets lowers the largest sum too, so f16 first drops spare binades. */
        const bool has_spare_binades =
            has_f16_values(planner->plan) && !is_too_high &&
            !mx_has_float_scale(&planner->plan->operands[wider == b].format);
        if (!has_spare_binades &&
            planner->offset_span + MX_MIDDLE_RADIUS < get_max_offset_span(planner))
            planner->offset_span++;
        else if (is_too_low)
            wider->min++;
        else
            wider->max--;
        planner->offset_span = MX_MIN(planner->offset_span, get_max_offset_span(planner));
    }
    return false;
}

static void plan_row_exponents(const struct exponent_planner *planner)
{
    struct mx_gemm_plan *plan = planner->plan;
    struct mx_exponent_bounds *a = &plan->operands[MX_ROLE_A].row_exponents,
                              *b = &plan->operands[MX_ROLE_B].row_exponents;
    *a = planner->units[MX_ROLE_A];
    *b = planner->units[MX_ROLE_B];
    a->max -= planner->offset_span;
    b->min += planner->offset_span;
    for (enum mx_role role = MX_ROLE_A; role <= MX_ROLE_B; role++) {
        struct mx_exponent_bounds *range = &plan->operands[role].row_exponents;
        if (has_one_row_exponent(plan, role) && has_f16_values(plan))
            range->min = range->max;
    }
    if (plan->config->has_bias)
        a->min = a->max = a->min + mx_get_span(*a) / 2;
}

/* Whether a block of the operand can hold 2, 4 and 6 under an E8M0 scale. */
static bool can_hold_even_elements(const struct mx_gemm_operand_plan *operand)
{
    return operand->format.scale == &mx_types[MX_E8M0] &&
           mx_get_max_exponent(operand->format.element) >= 2;
}

/* The binades by which the operand's lowest group can go further, to reach scale 00; or -1. */
static int get_min_scale_margin(const struct exponent_planner *planner, enum mx_role role)
{
    const struct mx_gemm_plan *plan = planner->plan;
    const struct mx_gemm_operand_plan *other = &plan->operands[!role];
    const int min_exponent = get_min_normal_exponent(planner, role);
    const bool is_reachable = can_hold_even_elements(&plan->operands[role]) &&
                              (can_hold_even_elements(other) || mx_is_wide_operand(other)) &&
                              plan->config->alpha == 1 && !plan->has_inexact_factor &&
                              planner->units[role].min == min_exponent;
    return is_reachable ? min_exponent - F32_EXPONENTS.min : -1;
}

/* The group in which `role` has its lowest exponents, and the other operand its highest. */
static struct mx_gemm_lane_plan get_extreme_group(const struct exponent_planner *planner,
                                                  enum mx_role role)
{
    const int margin = get_min_scale_margin(planner, role);
    return (struct mx_gemm_lane_plan){
        .exponent_offset = (int16_t)(role == MX_ROLE_A ? -MX_MAX(margin, 0)
                                                       : planner->offset_span + MX_MAX(margin, 0)),
        .reaches_min_scale = margin >= 0};
}

/* Rounded operands have no scales, and are checked in blocks of the default size. */
static size_t get_group_size(const struct mx_gemm_plan *plan)
{
    size_t size =
        plan->config->operand_rounding_type == MX_NO_TYPE ? 1 : (size_t)mx_formats[0].block_size;
    for (size_t i = 0; i < MX_ARRAY_SIZE(plan->operands); i++)
        /* NOLINTNEXTLINE(clang-analyzer-core.DivideZero): every block size is positive */
        size *= plan->operands[i].block_size / mx_compute_gcd(size, plan->operands[i].block_size);
    return size;
}

bool mx_plan_exponents(struct mx_gemm_plan *plan, struct mxref_error *error)
{
    struct exponent_planner planner = {.plan = plan, .group_size = get_group_size(plan)};
    plan_factors(&planner);
    plan_unit_range(&planner, MX_ROLE_A);
    plan_unit_range(&planner, MX_ROLE_B);
    plan_sum_range(&planner);
    for (enum mx_role role = MX_ROLE_A; role <= MX_ROLE_B; role++)
        planner.units[!role].max -= MX_MAX(get_min_scale_margin(&planner, role), 0);
    planner.offset_span = choose_offset_span(&planner);
    if (!fit_sum_range(&planner))
        return MX_FAIL(error,
                       "with alpha=%.9g and beta=%.9g, no %s and %s operands have a product "
                       "in the range of %s",
                       plan->config->alpha, plan->config->beta, plan->operands[0].format.name,
                       plan->operands[1].format.name, plan->out->name);
    plan_row_exponents(&planner);
    mx_draw_offsets(
        plan, (struct mx_offset_plan){.group_size = planner.group_size,
                                      .span = planner.offset_span,
                                      .extreme_groups = {get_extreme_group(&planner, MX_ROLE_A),
                                                         get_extreme_group(&planner, MX_ROLE_B)}});
    return true;
}
