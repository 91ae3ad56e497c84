/* Classification of codes, and the codes that the keys choose for NaN. */
#ifndef MX_FORMAT_CODES_H
#define MX_FORMAT_CODES_H

#include "format/types.h"

static inline bool mx_is_negative(const struct mx_type *type, uint64_t code)
{
    return (code & mx_get_sign_bit(type)) != 0;
}

/* Magnitudes are ordered as their values are. INT8's -2 has the one after max_code. */
static inline uint64_t mx_get_magnitude(const struct mx_type *type, uint64_t code)
{
    if (type->is_integer && mx_is_negative(type, code))
        return 2 * mx_get_sign_bit(type) - code;
    return code & mx_get_magnitude_mask(type);
}

/* A type with one zero, or with no sign, drops the sign. */
static inline uint64_t mx_apply_sign(const struct mx_type *type, bool is_negative,
                                     uint64_t magnitude)
{
    if (!is_negative || (magnitude == 0 && type->specials == MX_MINUS_ZERO_IS_NAN))
        return magnitude;
    return type->is_integer ? -magnitude & mx_make_low_mask(type->bit_width)
                            : magnitude | mx_get_sign_bit(type);
}

static inline bool mx_is_inf(const struct mx_type *type, uint64_t code)
{
    return type->specials == MX_IEEE_SPECIALS &&
           (code & mx_get_magnitude_mask(type)) == type->max_code + 1;
}

static inline bool mx_is_finite(const struct mx_type *type, uint64_t code)
{
    if (type->specials == MX_MINUS_ZERO_IS_NAN)
        return code != mx_get_sign_bit(type);
    return (code & mx_get_magnitude_mask(type)) <= type->max_code;
}

static inline bool mx_is_nan(const struct mx_type *type, uint64_t code)
{
    return !mx_is_finite(type, code) && !mx_is_inf(type, code);
}

static inline bool mx_is_zero(const struct mx_type *type, uint64_t code)
{
    return !type->lacks_zero && mx_get_magnitude(type, code) == 0 && mx_is_finite(type, code);
}

static inline bool mx_is_subnormal(const struct mx_type *type, uint64_t code)
{
    uint64_t magnitude = mx_get_magnitude(type, code);
    return !type->is_integer && magnitude != 0 && magnitude >> type->fraction_bits == 0;
}

/* The values of the keys `nan` and `nan-to`. */
struct mx_nan_choice {
    int nan, nan_to;
};

/* The result for a NaN of this sign: the choice of `nan` or, in a type with no NaN, of `nan-to`. */
uint64_t mx_encode_nan(const struct mx_type *type, struct mx_nan_choice choice, bool is_negative);

/* The same, with the choice that `keys` holds. */
struct mx_keys;
uint64_t mx_get_nan_code(const struct mx_type *type, const struct mx_keys *keys, bool is_negative);

/* The positive quiet NaN of a type that has a NaN. */
uint64_t mx_get_quiet_nan(const struct mx_type *type);

#endif
