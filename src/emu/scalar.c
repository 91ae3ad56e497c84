/* Rounds one value to a code, under any keys. */
#include "emu/scalar.h"

/* The magnitude code at or below a regular value, and the fraction of the way to the next one. */
MX_INLINE struct mx_float_parts split_at_code(struct mx_float x, const struct mx_type *type)
{
    int binade = mx_float_get_binade(x);
    if (binade > mx_get_max_exponent(type))
        return (struct mx_float_parts){type->max_code + 1, 0};
    if (type->lacks_zero && binade < mx_get_min_exponent(type))
        return (struct mx_float_parts){0, 0};
    binade = MX_MAX(binade, mx_get_min_exponent(type));
    struct mx_float_parts parts = mx_float_split(x, binade - type->fraction_bits);
    parts.integer += (uint64_t)(binade + type->bias - 1) << type->fraction_bits;
    return parts;
}

/* P3109: the magnitude rounds up if `fraction`, rounded to `random-bits`, plus the word carries. */
static bool has_stochastic_carry(const struct mx_keys *keys, uint64_t fraction,
                                 uint32_t random_word)
{
    int random_bits = keys->random_bits;
    uint64_t prerounded = fraction >> (64 - random_bits);
    prerounded += mx_is_rounded_away(mx_get_prerounding_mode(keys->round), fraction << random_bits,
                                     prerounded & 1, false);
    return (prerounded + (random_word & mx_make_low_mask(random_bits))) >> random_bits;
}

static uint64_t encode_overflow(struct mx_float x, const struct mx_type *type,
                                const struct mx_keys *keys)
{
    bool is_saturated = keys->overflow == MX_SAT || type->specials == MX_NO_SPECIALS;
    if (x.kind == MX_FLOAT_FINITE && mx_is_directed(keys->round))
        is_saturated |= keys->directed_overflow == MX_DIRECTED_SAT ||
                        (keys->directed_overflow != MX_DIRECTED_OVF &&
                         mx_is_overflow_saturating(keys->round, x.is_negative));
    if (!is_saturated && type->specials != MX_IEEE_SPECIALS)
        return mx_get_nan_code(type, keys, x.is_negative);
    bool uses_minus_two = type->is_integer && x.is_negative && keys->int8_min == MX_INT8_FULL;
    return mx_apply_sign(type, x.is_negative, type->max_code + (!is_saturated || uses_minus_two));
}

uint8_t mx_emu_encode_value(struct mx_float x, const struct mx_type *type,
                            const struct mx_keys *keys, uint32_t random_word)
{
    if (x.kind == MX_FLOAT_NAN)
        return (uint8_t)mx_get_nan_code(type, keys, x.is_negative);
    if (type->is_unsigned) {
        if (keys->unsigned_input == MX_UNSIGNED_NAN &&
            (x.significand ? x.is_negative : type->lacks_zero))
            return (uint8_t)mx_get_nan_code(type, keys, false);
        x.is_negative = false;
    }
    uint64_t magnitude = 0;
    if (mx_float_is_regular(x)) {
        struct mx_float_parts parts = split_at_code(x, type);
        magnitude = parts.integer + (mx_is_stochastic(keys->round)
                                         ? has_stochastic_carry(keys, parts.fraction, random_word)
                                         : mx_is_rounded_away(keys->round, parts.fraction,
                                                              parts.integer & 1, x.is_negative));
    }
    if (x.kind == MX_FLOAT_INF || magnitude > type->max_code)
        return (uint8_t)encode_overflow(x, type, keys);
    if (keys->flush & MX_FLUSH_OUT && mx_is_subnormal(type, magnitude))
        magnitude = 0;
    if (keys->zero_sign == MX_ZERO_POSITIVE && magnitude == 0 && mx_has_unspecified_zero_sign(type))
        return 0;
    return (uint8_t)mx_apply_sign(type, x.is_negative, magnitude);
}

MX_INLINE uint64_t round_magnitude(struct mx_float x, const struct mx_type *type, int mode)
{
    if (!mx_float_is_regular(x))
        return x.significand ? type->max_code + 1 : 0;
    struct mx_float_parts parts = split_at_code(x, type);
    return MX_MIN(parts.integer +
                      mx_is_rounded_away(mode, parts.fraction, parts.integer & 1, x.is_negative),
                  type->max_code + !mx_is_overflow_saturating(mode, x.is_negative));
}

uint64_t mx_emu_encode_nearest_magnitude(struct mx_float x, const struct mx_type *type)
{
    return round_magnitude(x, type, MX_RNE);
}

uint64_t mx_emu_encode_ieee_value(struct mx_float x, const struct mx_type *type,
                                  const struct mx_keys *keys)
{
    if (x.kind == MX_FLOAT_NAN)
        return mx_get_nan_code(type, keys, x.is_negative);
    uint64_t magnitude = round_magnitude(x, type, keys->store_round);
    if (keys->flush & MX_FLUSH_OUT && mx_is_subnormal(type, magnitude))
        magnitude = 0;
    return magnitude | (x.is_negative ? mx_get_sign_bit(type) : 0);
}

void mx_emu_decode(const struct mx_batch *batch)
{
    const struct mx_port *output_port = &batch->section->ports[MX_RESULT];
    for (size_t i = 0; i < batch->row_count; i++)
        mx_store_field(batch->ports[MX_RESULT], output_port->field_size, i,
                       mx_emu_encode_ieee_value(mx_emu_read_input(batch, i), output_port->type,
                                                &batch->section->keys));
}

void mx_emu_encode(const struct mx_batch *batch)
{
    const struct mx_section *section = batch->section;
    uint8_t *codes = batch->ports[MX_RESULT];
    for (size_t i = 0; i < batch->row_count; i++)
        codes[i] = mx_emu_encode_value(mx_emu_read_input(batch, i), section->ports[MX_RESULT].type,
                                       &section->keys, mx_emu_read_random_word(batch, i));
}
