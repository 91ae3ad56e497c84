/* Folds an alpha that is a power of two into the output and the addend. */
#include "tensor/diagnose/dot_case.h"

#include <math.h>

bool mx_get_dot_section(const struct mx_product *product, struct mx_section *section)
{
    if (!product->has_epilogue) {
        *section = product->section;
        return true;
    }
    struct mx_product folded = *product;
    struct mxref_error ignored_error;
    int exponent;
    folded.alpha = folded.beta = 1;
    if (frexpf(product->alpha, &exponent) != 0.5F || !mx_product_prepare(&folded, &ignored_error))
        return false;
    *section = folded.section;
    return !folded.has_epilogue;
}

/* Stores `value` / alpha in `field`, and returns whether that is exact. */
static bool store_quotient(const struct mx_product *product, double value, void *field)
{
    const struct mx_type *out = mx_product_get_output_type(product);
    const uint64_t code = mx_encode_from_double(out, value / product->alpha);
    mx_store_field(field, mx_get_type_size(out), 0, code);
    return isnan(value) || mx_decode_to_double(out, code) * product->alpha == value;
}

/* An output that underflows or overflows, before or after the division, is rounded otherwise. */
static bool is_normal_output(const struct mx_tile *tile, size_t i, size_t j)
{
    const struct mx_type *out = mx_product_get_output_type(tile->product);
    const struct mx_engine engine = {.kind = MX_ENGINE_EMU, .thread_count = 1};
    const double magnitude =
        fabs(mx_decode_to_double(out, mx_tile_compute_result(engine, tile, i, j)));
    const double quotient = magnitude / tile->product->alpha;
    return fmin(magnitude, quotient) > ldexp(1, mx_get_min_exponent(out)) &&
           fmax(magnitude, quotient) < mx_decode_to_double(out, out->max_code);
}

bool mx_dot_case_init(struct mx_dot_case *dot_case, const struct mx_section *section,
                      const struct mx_tile *tile, size_t i, size_t j, uint64_t code)
{
    const struct mx_product *product = tile->product;
    const struct mx_type *out = mx_product_get_output_type(product);
    dot_case->batch = mx_tile_get_case(tile, section, i, j, &dot_case->result);
    mx_store_field(&dot_case->result, mx_get_type_size(out), 0, code);
    if (!product->has_epilogue)
        return true;
    double addends[2];
    mx_tile_get_addends(tile, i, j, addends);
    dot_case->batch.ports[MX_ADDEND] = &dot_case->addend;
    return store_quotient(product, mx_decode_to_double(out, code), &dot_case->result) &&
           store_quotient(product, addends[0] + addends[1], &dot_case->addend) &&
           is_normal_output(tile, i, j);
}
