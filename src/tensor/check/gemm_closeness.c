/* Tests whether an output is close to the exact result. See "Resolution" in docs/tensors.md. */
#include <math.h>

#include "format/section.h"
#include "tensor/check/gemm_prefilter.h"
#include "tensor/check/preimage.h"

static double measure_distance(struct mx_preimage preimage, double value)
{
    return MX_MAX(MX_MAX(preimage.low - value, value - preimage.high), 0);
}

/* Returns the sum of an output's products, with the precision and range of a double. */
static double compute_product_sum(const struct mx_prefilter *prefilter, struct mx_engine engine,
                                  size_t i, size_t j)
{
    struct mx_section f64_section = prefilter->sum_section;
    double sum;
    f64_section.keys.out = MX_F64;
    f64_section.accumulator.type = &mx_types[MX_F64];
    mx_section_init_ports(&f64_section);
    const struct mx_batch dot = mx_tile_get_case(prefilter->tile, &f64_section, i, j, &sum);
    mx_engine_run((struct mx_engine){.kind = engine.kind, .thread_count = 1}, &dot);
    return sum * prefilter->factor;
}

struct mx_closeness mx_measure_closeness(const struct mx_prefilter *prefilter,
                                         struct mx_engine engine,
                                         const struct mx_output_estimate *estimate,
                                         uint64_t actual_code)
{
    const struct mx_product *product = prefilter->tile->product;
    const struct mx_type *out = mx_product_get_output_type(product);
    const double actual = mx_decode_to_double(out, actual_code);
    if (isnan(actual)) {
        const bool is_nan = isnan(estimate->value) &&
                            isnan(compute_product_sum(prefilter, engine, estimate->i, estimate->j) +
                                  estimate->addend_sum);
        return (struct mx_closeness){.is_close = is_nan};
    }
    const struct mx_preimage preimage =
        mx_get_preimage(out, actual_code, product->section.keys.store_round);
    struct mx_closeness closeness = {.depends_on_product =
                                         isfinite(actual) &&
                                         measure_distance(preimage, estimate->addend_sum) > 0};
    const double distance = measure_distance(preimage, estimate->value);
    const double excess = distance - estimate->tolerance;
    closeness.is_exact = distance == 0;
    closeness.is_close =
        estimate->is_finite && (excess <= -estimate->error_bound ||
                                (estimate->is_model_result && actual == estimate->value));
    if (closeness.is_close || (estimate->is_finite && excess > estimate->error_bound))
        return closeness;
    const double product_sum = compute_product_sum(prefilter, engine, estimate->i, estimate->j);
    const double value = product_sum + estimate->addend_sum;
    const double rounding_error = (fabs(product_sum) + fabs(estimate->addend_sum)) * 0x1p-50;
    closeness.is_close =
        isfinite(value) ? measure_distance(preimage, value) <= estimate->tolerance + rounding_error
                        : actual == value;
    return closeness;
}
