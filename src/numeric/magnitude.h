/* Operations on the magnitude of a finite mx_float, for the checker's rules and the stimulus. */
#ifndef MX_NUMERIC_MAGNITUDE_H
#define MX_NUMERIC_MAGNITUDE_H

#include <math.h>

#include "numeric/float.h"

static inline struct mx_float mx_float_decode_absolute(const struct mx_type *type, uint64_t code)
{
    return mx_float_decode_magnitude(type, mx_get_magnitude(type, code));
}

/* The magnitude of a finite double, with no trailing zeros in its significand. */
static inline struct mx_float mx_float_from_double_magnitude(double value)
{
    uint64_t code;
    memcpy(&code, &value, sizeof code);
    const struct mx_float x = mx_float_decode_absolute(&mx_types[MX_F64], code);
    const int zero_count = x.significand ? __builtin_ctzll(x.significand) : 0;
    return mx_float_make(x.significand >> zero_count, x.exponent + zero_count);
}

static inline double mx_float_magnitude_to_double(struct mx_float x)
{
    return ldexp((double)x.significand, x.exponent);
}

static inline struct mx_float mx_float_ldexp(struct mx_float x, int exponent)
{
    return mx_float_make(x.significand, x.exponent + exponent);
}

static inline bool mx_float_is_power_of_two(struct mx_float x)
{
    return x.significand != 0 && (x.significand & (x.significand - 1)) == 0;
}

/* floor(x / 2^exponent), which must fit in 64 bits. */
static inline uint64_t mx_float_truncate_to_quanta(struct mx_float x, int exponent,
                                                   bool *is_inexact)
{
    int shift = exponent - x.exponent;
    *is_inexact = shift > 0 && (x.significand & mx_make_low_mask(shift)) != 0;
    if (x.significand == 0 || shift >= 64)
        return 0;
    return x.significand >> MX_MAX(shift, 0) << MX_MAX(-shift, 0);
}

/* The largest finite magnitude code whose value is at most `x`, or else E8M0's minimum. */
static inline uint64_t mx_float_truncate_to_code(const struct mx_type *type, struct mx_float x,
                                                 bool *is_inexact)
{
    *is_inexact = x.significand != 0;
    if (x.significand == 0 ||
        (type->lacks_zero && mx_float_get_binade(x) < mx_get_min_exponent(type)))
        return 0;
    int binade = MX_MAX(mx_float_get_binade(x), mx_get_min_exponent(type));
    if (binade > mx_get_max_exponent(type))
        return type->max_code;
    uint64_t magnitude = ((uint64_t)(binade + type->bias - 1) << type->fraction_bits) +
                         mx_float_truncate_to_quanta(x, binade - type->fraction_bits, is_inexact);
    *is_inexact = *is_inexact || magnitude > type->max_code;
    return MX_MIN(magnitude, type->max_code);
}

#endif
