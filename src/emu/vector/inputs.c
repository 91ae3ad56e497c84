/* Converts the inputs of encode and quantize to floats. */
#include "emu/vector/inputs.h"

#include "emu/nvfp4.h"
#include "emu/vector/decoder.h"

MX_INLINE void stage_codes(const struct mx_port *port, enum code_layout layout, size_t field_size,
                           const char *fields, size_t count, bool flushes_subnormals,
                           float *staging)
{
    const struct vector_decoder decoder = make_decoder(port->type);
    FOR_EACH_VECTOR (i, count) {
        vf32 x = decode_lanes(&decoder, layout, load_lanes(fields + i * field_size, field_size));
        store_lanes(staging + i, 4,
                    (vi32)(flushes_subnormals ? flush_below(x, decoder.min_normal) : x));
    }
}

/* Works on 32-bit words: the high one has the sign, the exponent and 20 fraction bits. */
static bool stage_doubles(const char *fields, size_t count, bool rounds_to_nearest, float *staging)
{
    constexpr int HIGH_WORD_INDEX = __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__;
    constexpr int REBIAS = (1023 - 127) << 20;
    constexpr int DISCARDED_BITS = 29;
    vi32 is_out_of_range = broadcast_i32(0);
    FOR_EACH_VECTOR (i, count) {
        vi32 first_words = load_lanes(fields + 8 * i, 4),
             second_words = load_lanes(fields + 8 * i + VECTOR_BYTES, 4);
        vi32 high = DEINTERLEAVE(first_words, second_words, HIGH_WORD_INDEX),
             low = DEINTERLEAVE(first_words, second_words, 1 - HIGH_WORD_INDEX);
        vi32 high_magnitude = high & F32_MAGNITUDE_MASK, is_regular = (high_magnitude | low) != 0;
        is_out_of_range |= is_regular & ((vu32)(high_magnitude - REBIAS - (1 << 20)) >= 253 << 20);
        vi32 bits = (shift_left(high_magnitude - REBIAS, 32 - DISCARDED_BITS) |
                     shift_right(low, DISCARDED_BITS)) &
                    is_regular;
        vi32 discarded = low & ((1 << DISCARDED_BITS) - 1);
        if (rounds_to_nearest)
            bits = (vi32)((vu32)bits - (vu32)(discarded + (bits & 1) > 1 << (DISCARDED_BITS - 1)));
        else
            bits |= min_i32(discarded, broadcast_i32(1));
        store_lanes(staging + i, 4, bits | (high & F32_SIGN_MASK));
    }
    return !pack_mask(is_out_of_range);
}

const float *BUILD_SYMBOL(stage_inputs)(const struct mx_batch *batch, size_t first, size_t count,
                                        float *staging)
{
    const struct mx_keys *keys = &batch->section->keys;
    const struct mx_port *port = &batch->section->ports[MX_X];
    const char *fields = (const char *)batch->ports[MX_X] + first * port->field_size;
    bool flushes_subnormals = keys->flush & MX_FLUSH_IN;
    switch (keys->in) {
    case MX_F64:
        return stage_doubles(fields, count, mx_emu_has_f32_order(keys), staging) ? staging
                                                                                 : nullptr;
    case MX_F16:
        stage_codes(port, LAYOUT_FLOAT_WITH_SPECIALS, 2, fields, count, flushes_subnormals,
                    staging);
        return staging;
    case MX_BF16:
        stage_codes(port, LAYOUT_F32_PREFIX, 2, fields, count, flushes_subnormals, staging);
        return staging;
    default:
        if (!flushes_subnormals)
            return (const float *)fields;
        stage_codes(port, LAYOUT_F32_PREFIX, 4, fields, count, true, staging);
        return staging;
    }
}
