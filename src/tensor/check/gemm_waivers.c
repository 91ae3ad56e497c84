/* Derives the bounds of a waived output from the prefilter's estimate. */
#include "tensor/check/gemm_waivers.h"

#include <math.h>

#include "tensor/diagnose/dot_case.h"

/* Every boundary of a store is a multiple of 2^-4 ulps, even for bf16 by way of f16. */
constexpr int BOUNDARY_BITS = 4;

static bool has_one_store(const struct mx_type *out, const struct mx_output_estimate *estimate)
{
    if (!estimate->is_finite || !estimate->is_in_range)
        return false;
    if (estimate->is_exact && estimate->error_bound == 0)
        return true;
    const double magnitude = fabs(estimate->value),
                 radius = estimate->max_radius + estimate->error_bound;
    if (!(radius < magnitude))
        return false;
    const int shift = out->fraction_bits + BOUNDARY_BITS - ilogb(magnitude);
    return ceil(ldexp(magnitude - radius, shift)) > ldexp(magnitude + radius, shift);
}

bool mx_waive_output(struct mx_waiver_matcher *matcher, const struct mx_tile *tile,
                     const struct mx_output_estimate *estimate, uint64_t actual_code)
{
    const struct mx_output_bounds bounds = {
        .tolerance = fmax(estimate->tolerance / tile->product->alpha, 0),
        .has_one_store = has_one_store(mx_product_get_output_type(tile->product), estimate)};
    struct mx_dot_case dot_case;
    return mx_dot_case_init(&dot_case, &matcher->waivers->section, tile, estimate->i, estimate->j,
                            actual_code) &&
           mx_waive_case(matcher, &dot_case.batch, &bounds);
}
