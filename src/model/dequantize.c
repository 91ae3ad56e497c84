/* The operation `dequantize`: the value of an element P under the scale X, in the type `out`. */
#include "model/internal.h"

static void compute_exact_product(mpfr_t product, const mpfr_t element, const mpfr_t scale,
                                  const mpfr_t tensor_scale, const struct mx_model_context *context)
{
    mpfr_mul(product, element, scale, MX_EXACT);
    if (context->tensor_scale == MX_TENSOR_DIVIDES)
        mx_divide_round_to_odd(product, product, tensor_scale);
    else
        mpfr_mul(product, product, tensor_scale, MX_EXACT);
}

static bool is_beyond_f32(const mpfr_t value)
{
    MX_DECLARE_NUMBER(max_f32);
    mx_set_max_finite(max_f32, &mx_types[MX_F32]);
    return mpfr_number_p(value) && mpfr_cmpabs(value, max_f32) > 0;
}

bool mx_is_product_beyond_f32(const mpfr_t element, const mpfr_t scale, const mpfr_t tensor_scale,
                              const struct mx_model_context *context)
{
    MX_DECLARE_NUMBER(product);
    compute_exact_product(product, element, scale, tensor_scale, context);
    return is_beyond_f32(product);
}

/*
 * beyond-f32=sat: a value that is beyond Float32, or is Inf because an f32 operation overflowed,
 * becomes the largest value that both Float32 and `out` hold.
 */
static void saturate_beyond_f32(mpfr_t value, const mpfr_t exact_product,
                                const struct mx_model_context *context)
{
    if (!is_beyond_f32(value) && !(mpfr_inf_p(value) && mpfr_number_p(exact_product)))
        return;
    mx_trace_event(context->trace, MX_EVENT_OVERFLOW, 0, value);
    const struct mx_type *type =
        context->result_type->bit_width > 32 ? &mx_types[MX_F32] : context->result_type;
    mx_decode_value(value, type, mx_apply_sign(type, mpfr_signbit(value), type->max_code));
}

uint64_t mx_compute_dequantize(const mpfr_t element, const mpfr_t scale, const mpfr_t tensor_scale,
                               const struct mx_model_context *context)
{
    MX_DECLARE_NUMBER(value);
    mpfr_set(value, element, MX_EXACT);
    mx_flush_input(value, context);
    /* `value` and `nan-scale`, MX 5.1: the value is X P, and so is NaN under a NaN scale. */
    if (mx_has_float_scale(context->format))
        mx_nvfp4_compute_value(value, scale, tensor_scale, context);
    else
        mpfr_mul(value, value, scale, MX_EXACT);
    mx_trace_event(context->trace, MX_EVENT_SCALED, 0, value);
    /* `beyond-f32`, MX 5.1: such a value is implementation-defined. */
    if (context->saturates_beyond_f32) {
        MX_DECLARE_NUMBER(exact_product);
        compute_exact_product(exact_product, element, scale, tensor_scale, context);
        saturate_beyond_f32(value, exact_product, context);
    }
    if (mpfr_nan_p(value)) /* `nan` may keep the element's sign */
        mpfr_copysign(value, value, element, MX_EXACT);
    /* `value`; no clause for a narrow `out`: the value is rounded once. */
    return mx_encode_ieee_value(value, context);
}
