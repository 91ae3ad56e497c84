/* Floating-point numbers with a 64-bit integer significand: decoding, products and rounding. */
#ifndef MX_NUMERIC_FLOAT_H
#define MX_NUMERIC_FLOAT_H

#include <string.h>

#include "base/memory.h"
#include "format/codes.h"
#include "format/keys.h"
#include "numeric/int128.h"

enum mx_float_kind {
    MX_FLOAT_FINITE,
    MX_FLOAT_INF,
    MX_FLOAT_NAN
};

/* significand x 2^exponent. Inf and NaN have a significand other than 0. */
struct mx_float {
    uint64_t significand;
    int exponent;
    uint8_t kind;
    bool is_negative;
};

/* A finite value that is not negative. */
MX_INLINE struct mx_float mx_float_make(uint64_t significand, int exponent)
{
    return (struct mx_float){.significand = significand, .exponent = exponent};
}

MX_INLINE struct mx_float mx_float_make_zero(bool is_negative)
{
    return (struct mx_float){
        .significand = 0, .exponent = 0, .kind = MX_FLOAT_FINITE, .is_negative = is_negative};
}

MX_INLINE struct mx_float mx_float_make_power_of_two(int exponent)
{
    return (struct mx_float){
        .significand = 1, .exponent = exponent, .kind = MX_FLOAT_FINITE, .is_negative = false};
}

MX_INLINE struct mx_float mx_float_make_special(enum mx_float_kind kind, bool is_negative)
{
    return (struct mx_float){
        .significand = 1, .exponent = 0, .kind = kind, .is_negative = is_negative};
}

MX_INLINE bool mx_float_is_regular(struct mx_float x)
{
    return x.kind == MX_FLOAT_FINITE && x.significand != 0;
}

MX_INLINE int mx_float_get_binade(struct mx_float x)
{
    return x.exponent + mx_get_bit_length(x.significand) - 1;
}

/* The result's exponent is that of the code's ulp, so a subnormal is not normalised. */
MX_INLINE struct mx_float mx_float_decode_magnitude(const struct mx_type *type, uint64_t magnitude)
{
    int exponent_field = (int)(magnitude >> type->fraction_bits);
    bool is_normal = exponent_field > 0 || type->lacks_zero;
    return mx_float_make((magnitude & mx_make_low_mask(type->fraction_bits)) |
                             (uint64_t)is_normal << type->fraction_bits,
                         exponent_field + !is_normal - type->bias - type->fraction_bits);
}

MX_INLINE struct mx_float mx_float_decode(const struct mx_type *type, uint64_t code)
{
    bool is_negative = mx_is_negative(type, code);
    if (__builtin_expect(!mx_is_finite(type, code), 0))
        return mx_float_make_special(mx_is_inf(type, code) ? MX_FLOAT_INF : MX_FLOAT_NAN,
                                     is_negative);
    struct mx_float x = mx_float_decode_magnitude(type, mx_get_magnitude(type, code));
    x.is_negative = is_negative;
    return x;
}

MX_INLINE struct mx_float mx_float_from_double(double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return mx_float_decode(&mx_types[MX_F64], bits);
}

/* 2^exponent, for `exponent` from -1022 to 1023. */
MX_INLINE double mx_make_power_of_two(int exponent)
{
    uint64_t bits = (uint64_t)(exponent + 1023) << 52;
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* `x` must be exactly representable as a double. */
MX_INLINE double mx_float_to_double(struct mx_float x)
{
    double magnitude = x.kind == MX_FLOAT_INF ? __builtin_inf() : __builtin_nan("");
    if (x.kind == MX_FLOAT_FINITE)
        magnitude = (double)(int64_t)x.significand * mx_make_power_of_two(x.exponent / 2) *
                    mx_make_power_of_two(x.exponent - x.exponent / 2);
    return x.is_negative ? -magnitude : magnitude;
}

/* The significands' product must fit in 64 bits. */
MX_INLINE struct mx_float mx_float_multiply(struct mx_float a, struct mx_float b)
{
    struct mx_float product = {.significand = a.significand * b.significand,
                               .exponent = a.exponent + b.exponent,
                               .kind = MX_FLOAT_FINITE,
                               .is_negative = a.is_negative != b.is_negative};
    if (__builtin_expect(a.kind | b.kind, 0))
        return mx_float_make_special(product.significand ? MX_MAX(a.kind, b.kind) : MX_FLOAT_NAN,
                                     product.is_negative);
    return product;
}

/*
 * Rounds `magnitude` to odd at 64 bits, which avoids double rounding in a later, coarser rounding.
 */
MX_INLINE struct mx_float mx_float_from_int128(struct mx_int128 magnitude, int exponent,
                                               bool is_negative)
{
    if (magnitude.high == 0)
        return (struct mx_float){.significand = magnitude.low,
                                 .exponent = exponent,
                                 .kind = MX_FLOAT_FINITE,
                                 .is_negative = is_negative};
    int excess_bits = mx_get_bit_length(magnitude.high);
    struct mx_int128 aligned = mx_int128_shift_left(magnitude, 64 - excess_bits);
    return (struct mx_float){.significand = aligned.high | (aligned.low != 0),
                             .exponent = exponent + excess_bits,
                             .kind = MX_FLOAT_FINITE,
                             .is_negative = is_negative};
}

/* A magnitude in quanta. The fraction is in units of 2^-64, rounded to odd. */
struct mx_float_parts {
    uint64_t integer, fraction;
};

/* Splits |x| / 2^quantum_exponent. The integer part must fit in 64 bits. */
MX_INLINE struct mx_float_parts mx_float_split(struct mx_float x, int quantum_exponent)
{
    int shift = quantum_exponent - x.exponent;
    if (shift <= 0)
        return (struct mx_float_parts){x.significand << -shift, 0};
    if (shift < 64)
        return (struct mx_float_parts){x.significand >> shift, x.significand << (64 - shift)};
    if (shift >= 128)
        return (struct mx_float_parts){0, x.significand != 0};
    uint64_t fraction = x.significand >> (shift - 64);
    return (struct mx_float_parts){0, fraction | (fraction << (shift - 64) != x.significand)};
}

/*
 * Whether a magnitude rounds up under a deterministic `mode`. `fraction` is in units of 2^-64, and
 * `is_odd` is the parity of the integer part.
 */
MX_INLINE bool mx_is_rounded_away(int mode, uint64_t fraction, bool is_odd, bool is_negative)
{
    const uint64_t half = UINT64_C(1) << 63;
    switch (mode) {
    case MX_RNE:
        return fraction > half - is_odd;
    case MX_RNA:
        return fraction >= half;
    case MX_RNZ:
        return fraction > half;
    case MX_RUP:
        return (fraction != 0) & !is_negative;
    case MX_RDN:
        return (fraction != 0) & is_negative;
    case MX_RTO:
        return (fraction != 0) & !is_odd;
    default:
        return false;
    }
}

/* Whether an IEEE 754 overflow under `mode` gives the largest finite value instead of Inf. */
MX_INLINE bool mx_is_overflow_saturating(int mode, bool is_negative)
{
    return !mx_is_rounded_away(mode, UINT64_MAX, true, is_negative);
}

/* Rounds to a multiple of 2^quantum_exponent. */
MX_INLINE struct mx_float mx_float_round_to_quantum(struct mx_float x, int quantum_exponent,
                                                    int mode)
{
    if (x.kind != MX_FLOAT_FINITE || x.exponent >= quantum_exponent)
        return x;
    struct mx_float_parts parts = mx_float_split(x, quantum_exponent);
    x.significand =
        parts.integer + mx_is_rounded_away(mode, parts.fraction, parts.integer & 1, x.is_negative);
    x.exponent = quantum_exponent;
    return x;
}

/* Rounds to `fraction_bits`, with gradual underflow below 2^min_exponent and no overflow. */
MX_INLINE struct mx_float mx_float_round(struct mx_float x, int fraction_bits, int min_exponent,
                                         int mode)
{
    if (x.significand == 0)
        return x;
    return mx_float_round_to_quantum(
        x, MX_MAX(mx_float_get_binade(x), min_exponent) - fraction_bits, mode);
}

MX_INLINE struct mx_float mx_float_flush_subnormal(struct mx_float x, const struct mx_type *type)
{
    bool is_subnormal =
        mx_float_is_regular(x) && mx_float_get_binade(x) < mx_get_min_exponent(type);
    return is_subnormal && !type->is_integer ? mx_float_make_zero(x.is_negative) : x;
}

#endif
