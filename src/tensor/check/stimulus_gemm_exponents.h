/* What the choice of a GEMM's exponent ranges shares with the draws from them. */
#ifndef MX_TENSOR_CHECK_STIMULUS_GEMM_EXPONENTS_H
#define MX_TENSOR_CHECK_STIMULUS_GEMM_EXPONENTS_H

#include "tensor/check/stimulus_gemm_plan.h"

/* In a range wider than this, most draws are near its middle. */
constexpr int MX_MAX_UNIFORM_SPAN = 16;
constexpr int MX_MIDDLE_RADIUS = 3;

/* Row 0 is in the middle of the range, and these two are at its ends. */
constexpr size_t MX_MAX_EXPONENT_ROW = 1;
constexpr size_t MX_MIN_EXPONENT_ROW = 2;

static inline int mx_get_span(struct mx_exponent_bounds range)
{
    return range.max - range.min;
}

static inline void mx_intersect_range(struct mx_exponent_bounds *range, int min, int max)
{
    *range = (struct mx_exponent_bounds){MX_MAX(range->min, min), MX_MIN(range->max, max)};
}

static inline struct mx_exponent_bounds
mx_get_tensor_scale_range(const struct mx_gemm_operand_plan *operand)
{
    return (struct mx_exponent_bounds){operand->tensor_scale_exponent + 1 -
                                           operand->tensor_scale_period,
                                       operand->tensor_scale_exponent};
}

struct mx_offset_plan {
    size_t group_size; /* the lanes that share an offset */
    int span;
    struct mx_gemm_lane_plan extreme_groups[2]; /* where A, and B, has its lowest exponents */
};

/* Sets `exponent_offset` and `reaches_min_scale` in each of plan->lanes. */
void mx_draw_offsets(struct mx_gemm_plan *plan, struct mx_offset_plan offsets);

#endif
