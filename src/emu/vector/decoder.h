/* Decodes vectors of any type but f64 to floats, which is exact. */
#ifndef MX_EMU_VECTOR_DECODER_H
#define MX_EMU_VECTOR_DECODER_H

#include "emu/vector/vector.h"

enum code_layout {
    LAYOUT_FINITE_FLOAT,
    LAYOUT_FLOAT_WITH_SPECIALS,
    LAYOUT_F32_PREFIX, /* f32 and bf16 */
    LAYOUT_INTEGER,
    LAYOUT_POWER_OF_TWO
};

struct vector_decoder {
    enum code_layout layout;
    int32_t magnitude_mask, sign_mask, rebias, min_normal;
    int shift, sign_shift;
    int32_t special_mask, first_special, last_special, inf; /* masked codes */
    float integer_unit;
};

MX_INLINE struct vector_decoder make_decoder(const struct mx_type *type)
{
    bool has_one_zero = type->specials == MX_MINUS_ZERO_IS_NAN;
    int32_t mask = (int32_t)mx_get_magnitude_mask(type),
            first_special = (int32_t)type->max_code + 1;
    return (struct vector_decoder){
        .layout = type->is_integer                   ? LAYOUT_INTEGER
                  : type->lacks_zero                 ? LAYOUT_POWER_OF_TWO
                  : type->exponent_bits == 8         ? LAYOUT_F32_PREFIX
                  : type->specials == MX_NO_SPECIALS ? LAYOUT_FINITE_FLOAT
                                                     : LAYOUT_FLOAT_WITH_SPECIALS,
        .magnitude_mask = mask,
        .sign_mask = type->is_unsigned ? 0 : F32_SIGN_MASK,
        .rebias = get_f32_power_bits(-type->bias),
        .min_normal = get_f32_power_bits(mx_get_min_exponent(type)),
        .shift = F32_FRACTION_BITS - type->fraction_bits,
        .sign_shift = 32 - type->bit_width,
        .special_mask = has_one_zero ? mask | first_special : mask,
        .first_special = first_special,
        .last_special = has_one_zero ? first_special : mask,
        .inf = type->specials == MX_IEEE_SPECIALS ? first_special : -1,
        .integer_unit = (float)mx_make_power_of_two(type->bit_width - 32 - type->fraction_bits)};
}

/* Bits above the code are ignored, and a NaN keeps its sign. `layout` may be a constant. */
MX_INLINE vf32 decode_lanes(const struct vector_decoder *decoder, enum code_layout layout,
                            vi32 codes)
{
    vi32 left_aligned = shift_left(codes, decoder->sign_shift);
    if (layout == LAYOUT_F32_PREFIX)
        return (vf32)left_aligned;
    if (layout == LAYOUT_INTEGER)
        return convert_to_f32(left_aligned) * decoder->integer_unit;
    vi32 bits = shift_left(codes & decoder->magnitude_mask, decoder->shift);
    if (layout == LAYOUT_POWER_OF_TWO) /* code 0 is an f32 subnormal */
        return (vf32)select_i32(bits == F32_INF, broadcast_i32(F32_NAN),
                                max_i32(bits, broadcast_i32(1 << 22)));
    /* Read as a normal number, a subnormal is halfway from its value to `min_normal`. */
    vf32 normal = (vf32)(bits + decoder->rebias);
    bits =
        min_i32((vi32)normal, (vi32)(normal + normal - (vf32)broadcast_i32(decoder->min_normal)));
    if (layout == LAYOUT_FLOAT_WITH_SPECIALS) {
        vi32 masked = codes & decoder->special_mask;
        vi32 rotated = masked - (decoder->last_special + 1); /* the specials now come last */
        int32_t last_finite = decoder->first_special - decoder->last_special - 2;
        if (__builtin_expect(is_any_above(rotated, last_finite), 0))
            bits = select_i32(
                (vu32)rotated > (uint32_t)last_finite,
                select_i32(masked == decoder->inf, broadcast_i32(F32_INF), broadcast_i32(F32_NAN)),
                bits);
    }
    return (vf32)(bits | (left_aligned & decoder->sign_mask));
}

/* Returns false only if none of the one-byte `codes` is Inf or NaN. */
MX_INLINE bool may_have_specials(const struct vector_decoder *decoder, const uint8_t *codes,
                                 size_t count)
{
    if (count < VECTOR_BYTES)
        return true;
    const uint8_t first = (uint8_t)decoder->first_special,
                  special_span = (uint8_t)(decoder->last_special - first);
    vi32 is_special = broadcast_i32(0);
    for (size_t i = 0; i < count; i += VECTOR_BYTES) {
        vu8 bytes = (vu8)load_lanes(codes + MX_MIN(i, count - VECTOR_BYTES), 4);
        is_special |= (vi32)((bytes & (uint8_t)decoder->special_mask) - first <= special_span);
    }
    return is_any_above(is_special, 0);
}

/* Flushes to zero the magnitudes whose f32 bits are below `min_bits`. */
MX_INLINE vf32 flush_below(vf32 x, int32_t min_bits)
{
    return (vf32)((vi32)x & ((((vi32)x & F32_MAGNITUDE_MASK) >= min_bits) | F32_SIGN_MASK));
}

#endif
