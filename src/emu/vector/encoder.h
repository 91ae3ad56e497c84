/* Encodes vectors of floats in a narrow type. */
#ifndef MX_EMU_VECTOR_ENCODER_H
#define MX_EMU_VECTOR_ENCODER_H

#include "emu/scalar.h"
#include "emu/vector/vector.h"

/* The default variants round to nearest even and saturate, and no other key affects them. */
enum encoder_variant {
    ENCODER_DEFAULT,
    ENCODER_DEFAULT_INTEGER, /* of 8 bits */
    ENCODER_GENERAL,
    ENCODER_STOCHASTIC
};

MX_INLINE bool is_default_variant(enum encoder_variant variant)
{
    return variant == ENCODER_DEFAULT || variant == ENCODER_DEFAULT_INTEGER;
}

/* A magnitude rounds up when the bits of its fraction are above a threshold. */
struct rounding_thresholds {
    int32_t positive, negative, odd_offset;
};

struct vector_encoder {
    enum encoder_variant variant;
    int shift, sign_shift, fraction_bits, random_bits;
    int32_t min_normal, max_value, overflow_value; /* as floats' bits */
    int32_t max_code, min_unflushed_code, negation_xor, negation_addend, minus_zero, overflow[2];
    bool is_power_of_two;
    bool has_default_limits; /* overflow saturates, and zero needs no special case */
    struct rounding_thresholds thresholds;
};

/* Sets only the members that encode_nearest_magnitude reads. */
MX_INLINE struct vector_encoder make_nearest_encoder(const struct mx_type *type)
{
    int shift = F32_FRACTION_BITS - type->fraction_bits;
    return (struct vector_encoder){
        .shift = shift,
        .sign_shift = 32 - type->bit_width,
        .fraction_bits = type->fraction_bits,
        .min_normal = get_f32_power_bits(mx_get_min_exponent(type)),
        .max_value = ((int32_t)type->max_code << shift) + get_f32_power_bits(-type->bias),
        .overflow_value = get_f32_power_bits(mx_get_max_exponent(type) + 1),
        .max_code = (int32_t)type->max_code};
}

MX_INLINE int32_t get_rounding_threshold(int mode, bool is_odd, bool is_negative)
{
    return mx_is_rounded_away(mode, 1, is_odd, is_negative) ? 0
           : mx_is_rounded_away(mode, UINT64_C(1) << 63, is_odd, is_negative)
               ? get_f32_power_bits(-1) - 1
           : mx_is_rounded_away(mode, UINT64_MAX, is_odd, is_negative) ? get_f32_power_bits(-1)
                                                                       : get_f32_power_bits(0);
}

/* The codes for zeros and for overflow come from the scalar path. */
static inline struct vector_encoder make_encoder(const struct mx_type *type,
                                                 const struct mx_keys *keys)
{
    struct vector_encoder encoder = make_nearest_encoder(type);
    int mode = mx_get_prerounding_mode(keys->round);
    int32_t even_threshold = get_rounding_threshold(mode, false, false);
    encoder.thresholds = (struct rounding_thresholds){
        .positive = even_threshold,
        .negative = get_rounding_threshold(mode, false, !type->is_unsigned),
        .odd_offset = get_rounding_threshold(mode, true, false) - even_threshold};
    encoder.random_bits = keys->random_bits;
    encoder.is_power_of_two = type->lacks_zero;
    encoder.min_unflushed_code =
        keys->flush & MX_FLUSH_OUT && !type->is_integer ? 1 << type->fraction_bits : 1;
    encoder.negation_xor =
        (int32_t)(type->is_integer ? mx_make_low_mask(type->bit_width) : mx_get_sign_bit(type));
    encoder.negation_addend = type->is_integer;
    encoder.minus_zero =
        type->is_unsigned ? 0 : mx_emu_encode_value(mx_float_make_zero(true), type, keys, 0);
    /* Negating an integer 0 carries into bit `bit_width`, which only the store of a byte drops. */
    encoder.has_default_limits = encoder.min_unflushed_code == 1 &&
                                 (type->is_integer ? type->bit_width == 8 : encoder.minus_zero);
    for (int is_negative = 0; is_negative < 2; is_negative++) {
        struct mx_float overflowing = {.significand = 1,
                                       .exponent = 1000,
                                       .kind = MX_FLOAT_FINITE,
                                       .is_negative = is_negative};
        encoder.overflow[is_negative] = mx_emu_encode_value(overflowing, type, keys, 0);
        encoder.has_default_limits &= encoder.overflow[is_negative] ==
                                      (int32_t)mx_apply_sign(type, is_negative, type->max_code);
    }
    bool is_default = keys->round == MX_RNE && encoder.has_default_limits;
    encoder.variant = mx_is_stochastic(keys->round) ? ENCODER_STOCHASTIC
                      : !is_default                 ? ENCODER_GENERAL
                      : type->is_integer            ? ENCODER_DEFAULT_INTEGER
                                                    : ENCODER_DEFAULT;
    return encoder;
}

/*
 * The code is in the low 16 bits. The ulp of `rounding_offset` is the quantum of the binade, and
 * its low bits are the binade's first code, so one addition both rounds and encodes.
 */
MX_INLINE vi32 encode_nearest_magnitude(const struct vector_encoder *encoder, vi32 magnitude_bits,
                                        int32_t max_bits)
{
    magnitude_bits = min_i32(magnitude_bits, broadcast_i32(max_bits));
    vi32 binade = max_i32(magnitude_bits & F32_INF, broadcast_i32(encoder->min_normal));
    int32_t offset =
        (encoder->shift << F32_FRACTION_BITS) - (encoder->min_normal >> encoder->shift);
    vu32 rounding_offset = (vu32)binade + (uint32_t)offset + ((vu32)binade >> encoder->shift);
    return (vi32)((vf32)magnitude_bits + (vf32)rounding_offset);
}

/* Returns the code at or below each magnitude, and sets the fraction of the way to the next. */
MX_INLINE vi32 split_magnitude(const struct vector_encoder *encoder, vi32 magnitude_bits,
                               vf32 *fraction)
{
    magnitude_bits = min_i32(magnitude_bits, broadcast_i32(encoder->overflow_value));
    if (encoder->is_power_of_two) {
        vi32 subnormal_fraction = max_i32(magnitude_bits - (1 << 22), broadcast_i32(0));
        *fraction = convert_to_f32(select_i32(magnitude_bits > F32_FRACTION_MASK,
                                              magnitude_bits & F32_FRACTION_MASK,
                                              shift_left(subnormal_fraction, 1))) *
                    0x1p-23f;
        return magnitude_bits >> F32_FRACTION_BITS;
    }
    vi32 binade = max_i32(magnitude_bits & F32_INF, broadcast_i32(encoder->min_normal));
    vf32 quanta = (vf32)magnitude_bits * (vf32)(get_f32_power_bits(encoder->fraction_bits) -
                                                binade + get_f32_power_bits(0));
    vi32 integer = truncate_to_i32(quanta);
    *fraction = quanta - convert_to_f32(integer);
    return integer + ((binade - encoder->min_normal) >> encoder->shift);
}

MX_INLINE vi32 is_rounded_up(struct rounding_thresholds thresholds, vf32 fraction, vi32 integer,
                             vi32 is_negative)
{
    return (vi32)fraction > select_i32(is_negative, broadcast_i32(thresholds.negative),
                                       broadcast_i32(thresholds.positive)) +
                                (-(integer & 1) & thresholds.odd_offset);
}

/* A magnitude accurate to 20 bits determines the carry of a random word of up to this width. */
constexpr int MAX_SAFE_RANDOM_BITS = 13;

/* `is_near_carry` marks the lanes whose carry depends on bits beyond MAX_SAFE_RANDOM_BITS. */
MX_INLINE vi32 has_stochastic_carry(const struct vector_encoder *encoder, vf32 fraction,
                                    vi32 random_words, vi32 *is_near_carry)
{
    const uint32_t mask = (uint32_t)mx_make_low_mask(encoder->random_bits);
    vf32 scaled = fraction * (vf32)broadcast_i32(get_f32_power_bits(encoder->random_bits));
    vu32 prerounded = __builtin_convertvector(scaled, vu32);
    if (encoder->thresholds.positive < get_f32_power_bits(0))
        prerounded -= (vu32)is_rounded_up(encoder->thresholds,
                                          scaled - __builtin_convertvector(prerounded, vf32),
                                          (vi32)prerounded, broadcast_i32(0));
    vu32 margin = (prerounded + (vu32)random_words + (mask >> MAX_SAFE_RANDOM_BITS) + 1) & mask;
    *is_near_carry = margin <= 2 * (mask >> MAX_SAFE_RANDOM_BITS) + 1;
    return prerounded > (~(vu32)random_words & mask);
}

/* Encodes `magnitude_bits`, which are not NaN, with the signs of `signs`, in the low byte. */
MX_INLINE vi32 encode_lanes(const struct vector_encoder *encoder, enum encoder_variant variant,
                            vi32 magnitude_bits, vi32 signs, vi32 random_words, vi32 *is_near_carry)
{
    vi32 is_negative = signs >> 31;
    if (variant == ENCODER_DEFAULT)
        return encode_nearest_magnitude(encoder, magnitude_bits, encoder->max_value) |
               (is_negative & encoder->negation_xor);
    if (variant == ENCODER_DEFAULT_INTEGER)
        return (encode_nearest_magnitude(encoder, magnitude_bits, encoder->max_value) ^
                is_negative) -
               is_negative;
    vf32 fraction;
    vi32 magnitude = split_magnitude(encoder, magnitude_bits, &fraction);
    magnitude -= variant == ENCODER_STOCHASTIC
                     ? has_stochastic_carry(encoder, fraction, random_words, is_near_carry)
                     : is_rounded_up(encoder->thresholds, fraction, magnitude, is_negative);
    vi32 code = min_i32(magnitude, broadcast_i32(encoder->max_code));
    code =
        (code ^ (is_negative & encoder->negation_xor)) + (is_negative & encoder->negation_addend);
    if (encoder->has_default_limits)
        return code;
    code = select_i32(magnitude < encoder->min_unflushed_code, is_negative & encoder->minus_zero,
                      code);
    return select_i32(magnitude > encoder->max_code,
                      select_i32(is_negative, broadcast_i32(encoder->overflow[1]),
                                 broadcast_i32(encoder->overflow[0])),
                      code);
}

#endif
