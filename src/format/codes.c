/* The codes that a NaN converts to. */
#include "format/codes.h"

#include "format/keys.h"

uint64_t mx_get_quiet_nan(const struct mx_type *type)
{
    if (type->specials == MX_MINUS_ZERO_IS_NAN)
        return mx_get_sign_bit(type);
    if (type->specials == MX_IEEE_SPECIALS)
        return (type->max_code + 1) | UINT64_C(1) << (type->fraction_bits - 1);
    return mx_get_magnitude_mask(type);
}

static uint64_t get_nan_substitute(const struct mx_type *type, int nan_to, bool is_negative)
{
    switch (nan_to) {
    case MX_NAN_TO_MAX:
        return type->max_code;
    case MX_NAN_TO_SIGNED_MAX:
        return mx_apply_sign(type, is_negative, type->max_code);
    case MX_NAN_TO_SIGNED_ZERO:
        return mx_apply_sign(type, is_negative, 0);
    case MX_NAN_TO_FLIPPED_ZERO:
        return mx_apply_sign(type, !is_negative, 0);
    default:
        return mx_is_named_value(nan_to) ? 0 : (uint32_t)nan_to;
    }
}

uint64_t mx_encode_nan(const struct mx_type *type, struct mx_nan_choice choice, bool is_negative)
{
    if (type->specials == MX_NO_SPECIALS)
        return get_nan_substitute(type, choice.nan_to, is_negative);
    if (!mx_is_named_value(choice.nan))
        return (uint32_t)choice.nan;
    if (type->specials == MX_MINUS_ZERO_IS_NAN)
        return mx_get_quiet_nan(type);
    bool is_all_ones = choice.nan == MX_NAN_ONES || choice.nan == MX_NAN_SIGNED_ONES;
    bool keeps_sign = choice.nan == MX_NAN_SIGNED_QUIET || choice.nan == MX_NAN_SIGNED_ONES;
    return mx_apply_sign(type, is_negative && keeps_sign,
                         is_all_ones ? mx_get_magnitude_mask(type) : mx_get_quiet_nan(type));
}

uint64_t mx_get_nan_code(const struct mx_type *type, const struct mx_keys *keys, bool is_negative)
{
    const struct mx_nan_choice choice = {.nan = keys->nan, .nan_to = keys->nan_to};
    return mx_encode_nan(type, choice, is_negative);
}
