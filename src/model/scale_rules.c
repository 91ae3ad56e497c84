/* The rules of the key `scale`, which give the exponent of a block's E8M0 scale. */
#include "base/memory.h"
#include "model/internal.h"

/* Holds any sum of squared differences between f64 values and scaled elements exactly. */
constexpr mpfr_prec_t ERROR_PRECISION = 4352;

/* The block's squared error under the scale 2^exponent, and the part of it due to clipping. */
static void compute_squared_error(mpfr_t total_error, mpfr_t clipping_error,
                                  const struct mx_value_array *block, long exponent,
                                  const struct mx_model_context *context)
{
    const struct mx_type *element = context->result_type;
    MPFR_DECL_INIT(error, ERROR_PRECISION);
    MX_DECLARE_NUMBER(max_value);
    MX_DECLARE_NUMBER(value);
    MX_DECLARE_NUMBER(quantized);
    mx_set_max_finite(max_value, element);
    mpfr_mul_2si(max_value, max_value, exponent, MX_EXACT);
    mpfr_set_zero(total_error, 1);
    mpfr_set_zero(clipping_error, 1);
    for (size_t i = 0; i < block->length; i++) {
        mpfr_set(value, block->values[i], MX_EXACT);
        mx_flush_input(value, context);
        if (!mpfr_number_p(value))
            continue;
        mpfr_abs(value, value, MX_EXACT);
        mpfr_min(quantized, value, max_value, MX_EXACT);
        mx_round_to_precision(quantized, element->fraction_bits,
                              mx_get_min_exponent(element) + exponent, mx_make_rounding(MX_RNE));
        mpfr_sub(error, value, quantized, MX_EXACT);
        mpfr_sqr(error, error, MX_EXACT);
        mpfr_add(total_error, total_error, error, MX_EXACT);
        if (mpfr_greater_p(value, max_value))
            mpfr_add(clipping_error, clipping_error, error, MX_EXACT);
    }
    mx_trace_event(context->trace, MX_EVENT_CANDIDATE, exponent, total_error);
}

bool mx_has_equal_squared_error(const struct mx_value_array *block, long exponent,
                                long other_exponent, const struct mx_model_context *context)
{
    MPFR_DECL_INIT(error, ERROR_PRECISION);
    MPFR_DECL_INIT(other_error, ERROR_PRECISION);
    MPFR_DECL_INIT(clipping_error, ERROR_PRECISION);
    compute_squared_error(error, clipping_error, block, exponent, context);
    compute_squared_error(other_error, clipping_error, block, other_exponent, context);
    return mpfr_equal_p(error, other_error);
}

/*
 * scale=search. `equal-error`, no clause: of exponents with equal error the model gives
 * floor_exponent, or else the largest. Nothing is clipped at floor_exponent + 1, so no larger
 * exponent has less error; as the exponent decreases, the clipping error only grows.
 */
static long find_min_error_exponent(const struct mx_value_array *block, long floor_exponent,
                                    const struct mx_model_context *context)
{
    const long min_exponent = mx_get_min_exponent(context->format->scale);
    const long max_exponent = mx_get_max_exponent(context->format->scale);
    if (floor_exponent < min_exponent || floor_exponent > max_exponent)
        return floor_exponent;
    MPFR_DECL_INIT(min_error, ERROR_PRECISION);
    MPFR_DECL_INIT(error, ERROR_PRECISION);
    MPFR_DECL_INIT(clipping_error, ERROR_PRECISION);
    long best_exponent = floor_exponent;
    compute_squared_error(min_error, clipping_error, block, floor_exponent, context);
    for (long exponent = MX_MIN(floor_exponent + 1, max_exponent); exponent >= min_exponent;
         exponent--) {
        compute_squared_error(error, clipping_error, block, exponent, context);
        if (mpfr_less_p(error, min_error)) {
            mpfr_set(min_error, error, MX_EXACT);
            best_exponent = exponent;
        }
        if (exponent <= floor_exponent && mpfr_greaterequal_p(clipping_error, min_error))
            break;
    }
    return best_exponent;
}

/* round(log2(a / b)) for a and b in [1, 2). It is never a tie, since sqrt(2) is irrational. */
static int round_log2_ratio(mpfr_t a, mpfr_t b)
{
    mpfr_sqr(a, a, MX_EXACT);
    mpfr_sqr(b, b, MX_EXACT);
    mpfr_div_2ui(b, b, 1, MX_EXACT);
    if (mpfr_less_p(a, b))
        return -1;
    mpfr_mul_2ui(b, b, 2, MX_EXACT);
    return mpfr_greater_p(a, b);
}

/* A rule's exponent minus that of scale=floor, from the significand of amax in [1, 2). */
static int compute_exponent_adjustment(mpfr_t significand, const struct mx_model_context *context)
{
    const struct mx_type *element = context->result_type;
    const struct mx_rounding to_nearest = mx_make_traced_rounding(MX_RNE, context->trace);
    MX_DECLARE_NUMBER(max_significand); /* of the largest element */
    mx_set_max_finite(max_significand, element);
    mpfr_div_2si(max_significand, max_significand, mx_get_max_exponent(element), MX_EXACT);
    mx_trace_event(context->trace, MX_EVENT_MAX_SIGNIFICAND, 0, max_significand);
    switch (context->scale_rule) {
    case MX_FLOOR:
        return 0;
    case MX_CEIL: /* ceil(log2 amax) - emax */
        return mpfr_cmp_ui(significand, 1) > 0;
    case MX_EVEN: /* amax, rounded to the element's precision, reaches the next binade */
        mx_round_to_precision(significand, element->fraction_bits, 0, to_nearest);
        return mpfr_cmp_ui(significand, 2) == 0;
    case MX_RCEIL: /* ceil(log2(amax / the largest element)) */
        return mpfr_greater_p(significand, max_significand);
    case MX_ADJUSTED: /* MX 1.1, 6.3, Eq. 4, one source: amax rounds past the largest element */
        mx_round_to_precision(significand, element->fraction_bits, 0, to_nearest);
        return mpfr_greater_p(significand, max_significand);
    case MX_NEAREST: /* round(log2(amax / the largest element)) */
        return round_log2_ratio(significand, max_significand);
    case MX_THRESHOLD:
        mpfr_mul_ui(significand, significand, MX_THRESHOLD_ONE, MX_EXACT);
        return mpfr_cmp_si(significand, context->threshold) >= 0;
    case MX_SEARCH: /* depends on the whole block */
        break;
    }
    unreachable();
}

long mx_compute_scale_exponent(const struct mx_value_array *block, const mpfr_t amax,
                               const struct mx_model_context *context)
{
    /* `scale`, MX 6.3: floor(log2 amax) - emax. */
    const long floor_exponent = mx_get_binade(amax) - mx_get_max_exponent(context->result_type);
    MX_DECLARE_NUMBER(significand);
    mpfr_div_2si(significand, amax, mx_get_binade(amax), MX_EXACT);
    mx_trace_event(context->trace, MX_EVENT_SIGNIFICAND, mx_get_binade(amax), significand);
    mx_trace_event(context->trace, MX_EVENT_FLOOR_EXPONENT, floor_exponent, nullptr);
    if (context->scale_rule == MX_SEARCH)
        return find_min_error_exponent(block, floor_exponent, context);
    return floor_exponent + compute_exponent_adjustment(significand, context);
}
