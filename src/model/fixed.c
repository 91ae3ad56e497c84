/* The fixed-point `out` of a dot product. No clause defines it. */
#include "model/fixed.h"

#include "model/rounding.h"
#include "model/trace_event.h"

void mx_decode_fixed(mpfr_t value, mpz_t code, int out)
{
    const mp_bitcnt_t bit_width = (mp_bitcnt_t)MX_GET_FIXED_BITS(out);
    if (mpz_tstbit(code, bit_width - 1))
        mpz_cdiv_r_2exp(code, code, bit_width);
    mpfr_set_z_2exp(value, code, -MX_GET_FIXED_FRACTION(out), MX_EXACT);
}

enum mx_fixed_status mx_round_to_fixed(mpfr_t value, int out, struct mx_trace *trace)
{
    if (!mpfr_number_p(value)) {
        mpfr_set_zero(value, 1);
        return MX_FIXED_NONFINITE;
    }
    const long quantum_exponent = -MX_GET_FIXED_FRACTION(out);
    MX_DECLARE_SUM(min_value);
    MX_DECLARE_SUM(max_value);
    mpfr_set_si_2exp(min_value, -1, MX_GET_FIXED_BITS(out) - 1 + quantum_exponent, MX_EXACT);
    mpfr_set_si_2exp(max_value, -1, quantum_exponent, MX_EXACT);
    mpfr_sub(max_value, max_value, min_value, MX_EXACT);
    if (mpfr_less_p(value, min_value) || mpfr_greater_p(value, max_value)) {
        mx_trace_event(trace, MX_EVENT_OVERFLOW, 0, value);
        mpfr_set(value, mpfr_signbit(value) ? min_value : max_value, MX_EXACT);
        return MX_FIXED_OVERFLOW;
    }
    const int direction =
        mx_round_to_multiple(value, quantum_exponent, mx_make_traced_rounding(MX_RNE, trace));
    return direction == 0 ? MX_FIXED_EXACT : MX_FIXED_INEXACT;
}

void mx_encode_fixed(mpz_t code, const mpfr_t value, int out)
{
    MX_DECLARE_SUM(integer);
    mpfr_mul_2si(integer, value, MX_GET_FIXED_FRACTION(out), MX_EXACT);
    mpfr_get_z(code, integer, MX_EXACT);
    mpz_fdiv_r_2exp(code, code, (mp_bitcnt_t)MX_GET_FIXED_BITS(out));
}
