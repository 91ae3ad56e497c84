/* Draws the exponents of a GEMM's lanes and rows from their planned ranges. */
#include "base/random.h"
#include "tensor/check/stimulus_gemm_exponents.h"

constexpr int NARROW_RADIUS = 1;

static int draw_middle_exponent(struct mx_random *random, struct mx_exponent_bounds range)
{
    const int middle = range.min + mx_get_span(range) / 2;
    if (mx_get_span(range) > MX_MAX_UNIFORM_SPAN)
        mx_intersect_range(&range, middle - MX_MIDDLE_RADIUS, middle + MX_MIDDLE_RADIUS);
    return mx_random_draw_between(random, range.min, range.max);
}

/*
 * Two groups are at the ends of the range, and one in four is anywhere in it, on alternate sides.
 * The rest are near its middle, so a misplaced scale rarely overflows, and the median stays there.
 */
void mx_draw_offsets(struct mx_gemm_plan *plan, struct mx_offset_plan offsets)
{
    const size_t group_count = mx_ceil_divide(plan->k, offsets.group_size);
    const int span = offsets.span;
    const size_t first_extreme = group_count > 2;
    struct mx_random random = mx_random_create(plan->config->seed, MX_OFFSET_STREAM, 0);
    bool is_upper_half = false;
    for (size_t i = 0; group_count > 1 && i < group_count; i++) {
        struct mx_gemm_lane_plan group = {.exponent_offset = (int16_t)draw_middle_exponent(
                                              &random, (struct mx_exponent_bounds){0, span})};
        if (plan->config->has_narrow_scales) {
            group.exponent_offset =
                (int16_t)mx_random_draw_between(&random, MX_MAX(span / 2 - NARROW_RADIUS, 0),
                                                MX_MIN(span / 2 + NARROW_RADIUS, span));
        } else if (i - first_extreme <= MX_ROLE_B) {
            group = offsets.extreme_groups[i - first_extreme];
        } else if (i > 0 && i + 2 < group_count && mx_random_draw_below(&random, 4) == 0) {
            const int distance = mx_random_draw_between(&random, 0, span / 2);
            is_upper_half = !is_upper_half;
            group.exponent_offset = (int16_t)(is_upper_half ? span - distance : distance);
        }
        const size_t end_lane = MX_MIN((i + 1) * offsets.group_size, plan->k);
        for (size_t lane = i * offsets.group_size; lane < end_lane; lane++) {
            plan->lanes[lane].exponent_offset = group.exponent_offset;
            plan->lanes[lane].reaches_min_scale = group.reaches_min_scale;
        }
    }
}

int mx_get_tensor_scale_exponent(const struct mx_gemm_operand_plan *operand, size_t matrix_index)
{
    return operand->tensor_scale_exponent -
           (int)(matrix_index % (size_t)operand->tensor_scale_period);
}

/* One row in four is anywhere in the range. */
static int draw_row_exponent(struct mx_random random, struct mx_exponent_bounds range, size_t row)
{
    if (row == MX_MAX_EXPONENT_ROW || row == MX_MIN_EXPONENT_ROW)
        return row == MX_MAX_EXPONENT_ROW ? range.max : range.min;
    return row > 0 && mx_random_draw_below(&random, 4) == 0
               ? mx_random_draw_between(&random, range.min, range.max)
               : draw_middle_exponent(&random, range);
}

int mx_get_row_exponent(const struct mx_gemm_plan *plan, enum mx_role role, size_t matrix_index,
                        size_t row)
{
    const struct mx_gemm_operand_plan *operand = &plan->operands[role];
    const bool has_bias = plan->config->has_bias;
    const size_t index =
        has_bias ? row : matrix_index % operand->matrix_count * operand->row_count + row;
    const int exponent = draw_row_exponent(
        mx_random_create(plan->config->seed, MX_ROW_EXPONENT_STREAM + role, index),
        operand->row_exponents, index);
    return has_bias ? exponent + mx_get_tensor_scale_range(operand).min -
                          mx_get_tensor_scale_exponent(operand, matrix_index)
                    : exponent;
}
