/* Vector encode. Inf, NaN and uncertain stochastic carries fall back to the scalar path. */
#include "emu/vector/inputs.h"

MX_INLINE void encode_values(const struct mx_batch *batch, const struct vector_encoder *source,
                             enum encoder_variant variant, const float *values, size_t first_row,
                             size_t row_count)
{
    const struct vector_encoder encoder = *source;
    const struct mx_section *section = batch->section;
    const struct random_words random = get_random_words(batch);
    const bool has_inexact_fraction =
        section->keys.in == MX_F64 && encoder.random_bits > MAX_SAFE_RANDOM_BITS;
    const bool needs_positive = section->ports[MX_RESULT].type->is_unsigned &&
                                section->keys.unsigned_input == MX_UNSIGNED_NAN;
    const bool checks_every_vector =
        !is_default_variant(variant) &&
        (needs_positive || (variant == ENCODER_STOCHASTIC && has_inexact_fraction));
    uint8_t *codes = (uint8_t *)batch->ports[MX_RESULT] + first_row;
    FOR_EACH_VECTOR (i, row_count) {
        vi32 bits = load_lanes(values + i, 4), magnitude = bits & F32_MAGNITUDE_MASK,
             is_near_carry = broadcast_i32(0);
        store_lanes(codes + i, 1,
                    encode_lanes(&encoder, variant, magnitude, bits,
                                 load_random_words(random, variant, first_row + i),
                                 &is_near_carry));
        if (__builtin_expect(!checks_every_vector && !is_any_above(magnitude, F32_INF - 1), 1))
            continue;
        vi32 fallback_mask = magnitude >= F32_INF;
        if (!is_default_variant(variant) && needs_positive)
            fallback_mask |= bits <= 0;
        if (variant == ENCODER_STOCHASTIC && has_inexact_fraction)
            fallback_mask |= is_near_carry;
        for (unsigned lane_mask = pack_mask(fallback_mask); lane_mask; lane_mask &= lane_mask - 1) {
            size_t lane = i + (size_t)__builtin_ctz(lane_mask);
            codes[lane] = mx_emu_encode_value(mx_emu_read_input(batch, first_row + lane),
                                              section->ports[MX_RESULT].type, &section->keys,
                                              mx_emu_read_random_word(batch, first_row + lane));
        }
    }
}

bool BUILD_SYMBOL(encode)(const struct mx_batch *batch)
{
    if (batch->row_count < LANE_COUNT)
        return false;
    const struct vector_encoder encoder =
        make_encoder(batch->section->ports[MX_RESULT].type, &batch->section->keys);
    alignas(VECTOR_BYTES) float staging[STAGING_CAPACITY / 4];
    for (size_t next_row = 0; next_row < batch->row_count; next_row += MX_ARRAY_SIZE(staging)) {
        size_t first_row = MX_MIN(next_row, batch->row_count - LANE_COUNT);
        size_t row_count = MX_MIN(MX_ARRAY_SIZE(staging), batch->row_count - first_row);
        const float *values = BUILD_SYMBOL(stage_inputs)(batch, first_row, row_count, staging);
        if (!values) {
            struct mx_batch slice = mx_batch_slice(batch, first_row, row_count);
            mx_emu_encode(&slice);
        } else if (encoder.variant == ENCODER_DEFAULT) {
            encode_values(batch, &encoder, ENCODER_DEFAULT, values, first_row, row_count);
        } else if (encoder.variant == ENCODER_DEFAULT_INTEGER) {
            encode_values(batch, &encoder, ENCODER_DEFAULT_INTEGER, values, first_row, row_count);
        } else if (encoder.variant == ENCODER_GENERAL) {
            encode_values(batch, &encoder, ENCODER_GENERAL, values, first_row, row_count);
        } else {
            encode_values(batch, &encoder, ENCODER_STOCHASTIC, values, first_row, row_count);
        }
    }
    return true;
}
