/* The operation `quantize`: a block's scale X, and then each element P from its value V. */
#include "base/memory.h"
#include "model/internal.h"

bool mx_compute_block_amax(mpfr_t amax, const struct mx_value_array *block,
                           const struct mx_model_context *context)
{
    bool is_all_finite = true;
    MX_DECLARE_NUMBER(value);
    mpfr_set_zero(amax, 1);
    for (size_t i = 0; i < block->length; i++) {
        mpfr_set(value, block->values[i], MX_EXACT);
        mx_flush_input(value, context);
        if (!mpfr_number_p(value)) {
            is_all_finite = false;
            mx_trace_event(context->trace, MX_EVENT_NONFINITE, (long)i, value);
        } else if (mpfr_cmpabs(value, amax) > 0) {
            mpfr_abs(amax, value, MX_EXACT);
            mx_trace_event(context->trace, MX_EVENT_AMAX, (long)i, amax);
        }
    }
    return is_all_finite;
}

static uint64_t compute_e8m0_scale(const struct mx_value_array *block, const mpfr_t amax,
                                   const struct mx_model_context *context)
{
    const struct mx_type *type = context->format->scale;
    /* `scale`, MX 6.3. */
    const long exponent = mx_compute_scale_exponent(block, amax, context);
    mx_trace_event(context->trace, MX_EVENT_SCALE_EXPONENT, exponent, nullptr);
    /* `huge-scale`, MX 1.1, 6.3: above the range, the scale is implementation-defined. */
    if (exponent > mx_get_max_exponent(type))
        return context->huge_scale_code;
    /* `scale-clamp`, MX 1.1, 6.3: below it, the scale is 2^-127. In MX 1.0 this is `tiny-scale`. */
    return (uint64_t)(MX_MAX(exponent, mx_get_min_exponent(type)) + type->bias);
}

/* `nvfp4-scale`, from practice: amax / 6t, to nearest even, saturating. */
uint64_t mx_encode_nvfp4_scale(mpfr_t scale, const struct mx_model_context *context)
{
    const struct mx_type *type = context->format->scale;
    MX_DECLARE_NUMBER(max_finite);
    mx_set_max_finite(max_finite, type);
    mx_trace_event(context->trace, MX_EVENT_SCALED, 0, scale);
    mx_round_to_precision(scale, type->fraction_bits, mx_get_min_exponent(type),
                          mx_make_traced_rounding(MX_RNE, context->trace));
    if (!mpfr_lessequal_p(scale, max_finite)) { /* also a NaN from f32 arithmetic */
        mx_trace_event(context->trace, MX_EVENT_OVERFLOW, 0, scale);
        mpfr_set(scale, max_finite, MX_EXACT);
    }
    return mx_encode_magnitude(scale, type);
}

static uint64_t compute_nvfp4_scale(const mpfr_t amax, const mpfr_t tensor_scale,
                                    const struct mx_model_context *context)
{
    MX_DECLARE_NUMBER(scale);
    mpfr_set(scale, amax, MX_EXACT);
    mx_nvfp4_compute_scale(scale, tensor_scale, context);
    const uint64_t rounded_code = mx_encode_nvfp4_scale(scale, context);
    mx_trace_event(context->trace, MX_EVENT_FLOAT_SCALE, (long)rounded_code, scale);
    /*
     * `least-scale`, from practice: a subnormal scale may be raised to min_scale_code. A scale
     * that is still zero is replaced by the code of the key `zero-scale`.
     */
    const uint64_t code = MX_MAX(rounded_code, context->min_scale_code);
    return code != 0 ? code : context->zero_scale_code;
}

uint64_t mx_compute_block_scale(const struct mx_value_array *block, const mpfr_t tensor_scale,
                                const struct mx_model_context *context)
{
    /* No clause: a tensor scale that is not positive and finite gives the NaN scale. */
    if (!mpfr_regular_p(tensor_scale) || mpfr_signbit(tensor_scale)) {
        mx_trace_event(context->trace, MX_EVENT_INVALID_TENSOR_SCALE, 0, tensor_scale);
        return mx_get_quiet_nan(context->format->scale);
    }
    MX_DECLARE_NUMBER(amax);
    /*
     * `nan-block`, MX 1.1, 6.3: NaN or Inf gives the NaN scale, even when saturating. In MX 1.0 and
     * NVFP4 this is the choice `nonfinite-scale`.
     */
    if (!mx_compute_block_amax(amax, block, context) && !context->ignores_nonfinite)
        return context->nonfinite_scale_code;
    /* `zero-block` and `zero-scale`, MX 1.1, 6.3: any scale but NaN. */
    if (mpfr_zero_p(amax))
        return MX_MAX(context->zero_scale_code, context->min_scale_code);
    return mx_has_float_scale(context->format) ? compute_nvfp4_scale(amax, tensor_scale, context)
                                               : compute_e8m0_scale(block, amax, context);
}

void mx_divide_by_scales(mpfr_t value, const mpfr_t scale, const mpfr_t tensor_scale,
                         const struct mx_model_context *context)
{
    const bool is_negative = mpfr_signbit(value);
    mx_flush_input(value, context);
    if (mx_has_float_scale(context->format))
        mx_nvfp4_compute_element(value, scale, tensor_scale, context);
    else
        mpfr_div_2si(value, value, mx_get_binade(scale), MX_EXACT);
    if (mpfr_nan_p(value)) /* `nan` and `nan-to` may keep the input's sign */
        mpfr_setsign(value, value, is_negative, MX_EXACT);
}

uint64_t mx_compute_block_element(mpfr_t value, const mpfr_t scale, const mpfr_t tensor_scale,
                                  uint32_t random_word, const struct mx_model_context *context)
{
    /* `nan-codes`, MX 5.1: any codes under a NaN scale, or under NVFP4's zero scale. */
    if (mpfr_nan_p(scale))
        return context->nan_block_element_code;
    if (mpfr_zero_p(scale)) /* the key `nan-codes` pins only the codes under a NaN scale */
        return 0;
    /* MX 6.3: P is V / X, converted by the rules of encode.c. */
    mx_divide_by_scales(value, scale, tensor_scale, context);
    return mx_encode_scaled_value(value, random_word, context);
}
