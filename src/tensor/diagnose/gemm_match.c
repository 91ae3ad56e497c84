/* Compares a prediction of the GEMM model with the actual output. */
#include <float.h>
#include <math.h>

#include "emu/scalar.h"
#include "tensor/diagnose/gemm_model.h"

static double apply_store(const struct mx_product *product, double value)
{
    const struct mx_type *out = mx_product_get_output_type(product);
    return mx_decode_to_double(
        out, mx_emu_encode_ieee_value(mx_float_from_double(value), out, &product->section.keys));
}

bool mx_is_prediction_met(const struct mx_gemm_model *model, const struct mx_prediction *prediction)
{
    if (prediction->is_outside || !isfinite(prediction->value))
        return !prediction->is_outside && !isfinite(prediction->actual);
    if (!isfinite(prediction->actual) && prediction->may_overflow)
        return true;
    return apply_store(model->product, prediction->value - prediction->tolerance) <=
               prediction->actual &&
           apply_store(model->product, prediction->value + prediction->tolerance) >=
               prediction->actual;
}

double mx_get_equation_tolerance(const struct mx_gemm_model *model,
                                 const struct mx_prediction *prediction)
{
    const struct mx_type *out = mx_product_get_output_type(model->product);
    const double magnitude = fmax(fabs(prediction->actual), ldexp(1, mx_get_min_exponent(out)));
    const double error = fabs(prediction->actual - prediction->value);
    /* The faulty terms may be far larger than the right ones. */
    const int error_exponent =
        model->is_approximate ? -7 : 4 - MX_MIN(model->failure->width, FLT_MANT_DIG);
    return prediction->tolerance + ldexp(magnitude, -1 - out->fraction_bits) +
           ldexp(error, error_exponent);
}
