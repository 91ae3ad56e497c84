/* The operation `encode`, whose conversions also give the results of the other operations. */
#include "model/encode.h"

#include "model/codes.h"
#include "model/rounding.h"
#include "model/trace_event.h"

void mx_flush_input(mpfr_t value, const struct mx_model_context *context)
{
    if (context->flushes_inputs)
        mx_flush_subnormal(value, context->input_type, context->trace);
}

/* Whether a value that is out of range becomes the largest finite value. */
static bool should_saturate(const mpfr_t value, const struct mx_type *type,
                            const struct mx_model_context *context)
{
    /* `overflow`, MX 5.3.2 to 5.3.4: FP6, FP4 and INT8 always clamp. */
    if (context->overflow == MX_SAT || type->specials == MX_NO_SPECIALS)
        return true;
    if (mpfr_inf_p(value) || !mx_is_directed(context->round))
        return false;
    /* `directed-overflow`, no clause. */
    if (context->directed_overflow == MX_DIRECTED_IEEE)
        return mx_is_overflow_finite(context->round, mpfr_signbit(value));
    return context->directed_overflow == MX_DIRECTED_SAT;
}

/* `overflow`, OFP8 5.2.1 Table 3 and MX 5.3. Inf is out of range like any other large value. */
static uint64_t encode_out_of_range(const mpfr_t value, const struct mx_type *type,
                                    const struct mx_model_context *context)
{
    const bool is_negative = mpfr_signbit(value);
    if (should_saturate(value, type, context)) {
        /* `int8-min`, MX 5.3.4: -128 may be left unused. */
        const bool is_int8_min = type->is_integer && is_negative && context->uses_int8_min;
        return mx_apply_sign(type, is_negative, type->max_code + is_int8_min);
    }
    if (type->specials == MX_IEEE_SPECIALS)
        return mx_apply_sign(type, is_negative, type->max_code + 1); /* Inf */
    return mx_encode_nan(type, context->nan, is_negative);
}

/*
 * `rounding`, `tie` and `subnormal`, OFP8 5.2.1 and MX 5.3: rounds `value` once to the precision
 * of `type`, as if its exponent had no upper limit.
 */
static void round_to_unbounded_type(mpfr_t value, const struct mx_type *type, uint32_t random_word,
                                    const struct mx_model_context *context)
{
    struct mx_rounding rounding = {.mode = context->round,
                                   .random_word = random_word,
                                   .random_bits = context->random_bits,
                                   .trace = context->trace};
    /* No clause: E8M0 has no fraction bits, so a tie under `rne` goes to the even exponent code. */
    if (type->fraction_bits == 0 && mpfr_regular_p(value))
        rounding.swaps_parity = (mx_get_binade(value) + type->bias) % 2 == 0;
    mx_round_to_precision(value, type->fraction_bits, mx_get_min_exponent(type), rounding);
}

uint64_t mx_encode_value(mpfr_t value, const struct mx_type *type, uint32_t random_word,
                         const struct mx_model_context *context)
{
    const bool is_negative = mpfr_signbit(value);
    /* `nan` and `which-nan`, OFP8 5.2.1; for a type with no NaN, `nan-to`, MX 5.3. */
    if (mpfr_nan_p(value))
        return mx_encode_nan(type, context->nan, is_negative);
    round_to_unbounded_type(value, type, random_word, context);
    if (context->flushes_results)
        mx_flush_subnormal(value, type, context->trace);
    /* `zero-sign`, no clause. E8M0 has no zero, so zero gives 00, its smallest scale. */
    if (mpfr_zero_p(value)) {
        const bool drops_sign = mx_has_unspecified_zero_sign(type) && context->has_positive_zero;
        return mx_apply_sign(type, is_negative && !drops_sign, 0);
    }
    /* `overflow`, OFP8 5.2.1: it is the rounded value that is compared with the maximum. */
    MX_DECLARE_NUMBER(max_finite);
    mx_set_max_finite(max_finite, type);
    if (mpfr_cmpabs(value, max_finite) > 0) {
        mx_trace_event(context->trace, MX_EVENT_OVERFLOW, 0, value);
        return encode_out_of_range(value, type, context);
    }
    return mx_apply_sign(type, is_negative, mx_encode_magnitude(value, type));
}

uint64_t mx_encode_scaled_value(mpfr_t value, uint32_t random_word,
                                const struct mx_model_context *context)
{
    const struct mx_type *type = context->result_type;
    mx_trace_event(context->trace, MX_EVENT_SCALED, 0, value);
    /* `unsigned-input`, no clause: a negative into E8M0 or UE4M3, or zero into E8M0. */
    if (type->is_unsigned && !mpfr_nan_p(value)) {
        const bool has_no_code = mpfr_zero_p(value) ? type->lacks_zero : mpfr_signbit(value);
        if (has_no_code && context->is_unsigned_input_nan) {
            mx_trace_event(context->trace, MX_EVENT_UNREPRESENTABLE, 0, nullptr);
            return mx_encode_nan(type, context->nan, false);
        }
        mpfr_abs(value, value, MX_EXACT);
    }
    return mx_encode_value(value, type, random_word, context);
}

uint64_t mx_compute_encode(mpfr_t value, uint32_t random_word,
                           const struct mx_model_context *context)
{
    mx_flush_input(value, context);
    return mx_encode_scaled_value(value, random_word, context);
}

uint64_t mx_encode_ieee_value(mpfr_t value, const struct mx_model_context *context)
{
    const struct mx_type *type = context->result_type;
    if (mpfr_nan_p(value))
        return mx_encode_nan(type, context->nan, mpfr_signbit(value));
    mx_round_to_type(value, type, mx_make_traced_rounding(context->store_round, context->trace));
    if (context->flushes_results)
        mx_flush_subnormal(value, type, context->trace);
    return mx_apply_sign(type, mpfr_signbit(value),
                         mpfr_inf_p(value) ? type->max_code + 1 : mx_encode_magnitude(value, type));
}
