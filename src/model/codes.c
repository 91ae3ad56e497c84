/* The encodings: exact conversions between codes and values. */
#include "model/codes.h"

#include "base/memory.h"
#include "format/codes.h"

/*
 * `decode`, OFP8 5.1, MX 5.3 and 5.4.1. With M fraction bits, a normal is
 * 2^(exponent - bias) (1 + fraction / 2^M), and a subnormal 2^(1 - bias) fraction / 2^M.
 * E8M0 has no subnormals, so its 00 is 2^-127. The parameters are in format/types.c.
 * INT8 is two's complement with 6 fraction bits: its 80 has the magnitude 128, and is -2.
 * No clause: bit 7 of a UE4M3 code is ignored, since mx_get_magnitude masks it.
 */
void mx_decode_value(mpfr_t value, const struct mx_type *type, uint64_t code)
{
    const uint64_t implicit_bit = UINT64_C(1) << type->fraction_bits;
    const uint64_t fraction = mx_get_magnitude(type, code) % implicit_bit;
    const long exponent = (long)(mx_get_magnitude(type, code) / implicit_bit);
    if (mx_is_nan(type, code))
        mpfr_set_nan(value);
    else if (mx_is_inf(type, code))
        mpfr_set_inf(value, 1);
    else if (exponent == 0 && !type->lacks_zero)
        mpfr_set_uj_2exp(value, fraction, 1 - type->bias - type->fraction_bits, MX_EXACT);
    else
        mpfr_set_uj_2exp(value, implicit_bit + fraction,
                         exponent - type->bias - type->fraction_bits, MX_EXACT);
    mpfr_setsign(value, value, mx_is_negative(type, code), MX_EXACT);
}

void mx_set_max_finite(mpfr_t value, const struct mx_type *type)
{
    mx_decode_value(value, type, type->max_code);
}

uint64_t mx_encode_magnitude(const mpfr_t value, const struct mx_type *type)
{
    if (mpfr_zero_p(value))
        return 0;
    const long exponent = MX_MAX(mx_get_binade(value), mx_get_min_exponent(type));
    MX_DECLARE_NUMBER(significand);
    mpfr_mul_2si(significand, value, type->fraction_bits - exponent, MX_EXACT);
    mpfr_abs(significand, significand, MX_EXACT);
    /* A subnormal lacks the implicit bit, so the subtraction borrows from its exponent field. */
    const uint64_t implicit_bit = UINT64_C(1) << type->fraction_bits;
    return (uint64_t)(exponent + type->bias) * implicit_bit + mpfr_get_uj(significand, MX_EXACT) -
           implicit_bit;
}
