/* Rounding: divide by the quantum, split into integer and fraction, then decide by the mode. */
#include "model/rounding.h"

#include "base/memory.h"
#include "format/codes.h"
#include "model/codes.h"
#include "model/trace_event.h"

/*
 * P3109's stochastic modes, with N = random_bits: whether the random word plus the fraction,
 * rounded to N bits as the mode prescribes, reaches 2^N.
 */
static bool has_stochastic_carry(const mpfr_t fraction, struct mx_rounding rounding)
{
    mpfr_t scaled_fraction;
    mpfr_init2(scaled_fraction, mpfr_get_prec(fraction));
    mpfr_mul_2si(scaled_fraction, fraction, rounding.random_bits, MX_EXACT);
    if (rounding.mode == MX_SRA)
        mpfr_floor(scaled_fraction, scaled_fraction);
    else if (rounding.mode ==
             MX_SRB) /* floor(2f) + 2R + 1 >= 2^(N+1) rounds f to nearest, ties up */
        mpfr_round(scaled_fraction, scaled_fraction);
    else
        mpfr_roundeven(scaled_fraction, scaled_fraction);
    const uint64_t sum = mpfr_get_uj(scaled_fraction, MX_EXACT) + rounding.random_word;
    mx_trace_event(rounding.trace, MX_EVENT_RANDOM_SUM, (long)sum, scaled_fraction);
    mpfr_clear(scaled_fraction);
    return sum >= UINT64_C(1) << rounding.random_bits;
}

/*
 * `rounding` and `tie`, OFP8 5.2.1 and MX 5.3: whether the truncated magnitude is incremented.
 * The discarded `fraction` of a quantum is in (0, 1).
 */
static bool should_increment(const mpfr_t fraction, bool is_odd, bool is_negative,
                             struct mx_rounding rounding)
{
    const int half_comparison = mpfr_cmp_ui_2exp(fraction, 1, -1);
    mx_trace_event(rounding.trace, MX_EVENT_FRACTION, half_comparison, fraction);
    switch (rounding.mode) {
    case MX_RNE:
        return half_comparison > 0 || (half_comparison == 0 && is_odd);
    case MX_RNA:
        return half_comparison >= 0;
    case MX_RNZ:
        return half_comparison > 0;
    case MX_RTZ:
        return false;
    case MX_RUP:
        return !is_negative;
    case MX_RDN:
        return is_negative;
    case MX_RTO:
        return !is_odd;
    case MX_SRA:
    case MX_SRB:
    case MX_SRC:
        return has_stochastic_carry(fraction, rounding);
    }
    unreachable();
}

/* `integer` is changed and restored. */
static bool is_odd_integer(mpfr_t integer)
{
    mpfr_div_2ui(integer, integer, 1, MX_EXACT);
    const bool is_odd = !mpfr_integer_p(integer);
    mpfr_mul_2ui(integer, integer, 1, MX_EXACT);
    return is_odd;
}

/* The ternary value of an inexact result. */
static int get_direction(bool is_away_from_zero, bool is_negative)
{
    return is_away_from_zero == is_negative ? -1 : 1;
}

int mx_round_to_multiple(mpfr_t value, long quantum_exponent, struct mx_rounding rounding)
{
    if (!mpfr_regular_p(value))
        return 0;
    mx_trace_event(rounding.trace, MX_EVENT_UNROUNDED, quantum_exponent, value);
    const bool is_negative = mpfr_signbit(value);
    mpfr_t fraction;
    mpfr_init2(fraction, mpfr_get_prec(value));
    mpfr_abs(value, value, MX_EXACT);
    mpfr_div_2si(value, value, quantum_exponent, MX_EXACT);
    mpfr_frac(fraction, value, MX_EXACT);
    mpfr_floor(value, value);
    const bool is_exact = mpfr_zero_p(fraction);
    const bool is_incremented =
        !is_exact && should_increment(fraction, is_odd_integer(value) != rounding.swaps_parity,
                                      is_negative, rounding);
    mpfr_clear(fraction);
    if (is_incremented) {
        mpfr_add_ui(value, value, 1, MX_EXACT);
        mx_trace_event(rounding.trace, MX_EVENT_INCREMENT, 0, nullptr);
    }
    mpfr_mul_2si(value, value, quantum_exponent, MX_EXACT);
    mpfr_setsign(value, value, is_negative, MX_EXACT);
    mx_trace_event(rounding.trace, MX_EVENT_ROUNDED, rounding.mode, value);
    return is_exact ? 0 : get_direction(is_incremented, is_negative);
}

/* `subnormal`, OFP8 5.2.1 and MX 5.3: below 2^min_exponent the quantum is constant. */
int mx_round_to_precision(mpfr_t value, int fraction_bits, long min_exponent,
                          struct mx_rounding rounding)
{
    if (!mpfr_regular_p(value))
        return 0;
    const long exponent = MX_MAX(mx_get_binade(value), min_exponent);
    return mx_round_to_multiple(value, exponent - fraction_bits, rounding);
}

/* IEEE 754, 7.4 */
bool mx_is_overflow_finite(enum mx_rounding_mode mode, bool is_negative)
{
    return mode == MX_RTZ || mode == MX_RTO || mode == (is_negative ? MX_RUP : MX_RDN);
}

int mx_round_to_type(mpfr_t value, const struct mx_type *type, struct mx_rounding rounding)
{
    const int direction =
        mx_round_to_precision(value, type->fraction_bits, mx_get_min_exponent(type), rounding);
    if (!mpfr_regular_p(value) || mx_get_binade(value) <= mx_get_max_exponent(type))
        return direction;
    mx_trace_event(rounding.trace, MX_EVENT_OVERFLOW, 0, value);
    const bool is_negative = mpfr_signbit(value);
    const bool is_inf = !mx_is_overflow_finite(rounding.mode, is_negative);
    mx_decode_value(value, type, mx_apply_sign(type, is_negative, type->max_code + is_inf));
    return get_direction(is_inf, is_negative);
}

int mx_round_to_nearest_even(mpfr_t value, const struct mx_type *type)
{
    return mx_round_to_type(value, type, mx_make_rounding(MX_RNE));
}

int mx_flush_subnormal(mpfr_t value, const struct mx_type *type, struct mx_trace *trace)
{
    if (type->is_integer || !mpfr_regular_p(value) ||
        mx_get_binade(value) >= mx_get_min_exponent(type))
        return 0;
    mx_trace_event(trace, MX_EVENT_FLUSH, 0, value);
    const int sign = mpfr_sgn(value);
    mpfr_set_zero(value, sign);
    return get_direction(false, sign < 0);
}

void mx_set_sticky_bit(mpfr_t value)
{
    if (mpfr_min_prec(value) == mpfr_get_prec(value))
        return;
    if (mpfr_signbit(value))
        mpfr_nextbelow(value);
    else
        mpfr_nextabove(value);
}

void mx_divide_round_to_odd(mpfr_t quotient, const mpfr_t dividend, const mpfr_t divisor)
{
    if (mpfr_div(quotient, dividend, divisor, MPFR_RNDZ) != 0)
        mx_set_sticky_bit(quotient);
}
