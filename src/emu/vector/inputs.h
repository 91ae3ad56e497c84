/* The values and random words of an encode or quantize batch. */
#ifndef MX_EMU_VECTOR_INPUTS_H
#define MX_EMU_VECTOR_INPUTS_H

#include "emu/vector/encoder.h"

constexpr int STAGING_CAPACITY = 4096;

/*
 * Returns `count` inputs (LANE_COUNT to STAGING_CAPACITY) as floats, in the batch itself or in
 * `staging`. An f64 rounds to odd, or to nearest under an NVFP4 `order`. Returns NULL if an f64 is
 * outside the normal range of f32.
 */
const float *BUILD_SYMBOL(stage_inputs)(const struct mx_batch *batch, size_t first, size_t count,
                                        float *staging);

struct random_words {
    const char *words;
    size_t field_size;
};

MX_INLINE struct random_words get_random_words(const struct mx_batch *batch)
{
    return (struct random_words){batch->ports[MX_RANDOM],
                                 batch->section->ports[MX_RANDOM].field_size};
}

MX_INLINE vi32 load_random_words(struct random_words random, enum encoder_variant variant,
                                 size_t index)
{
    return variant == ENCODER_STOCHASTIC
               ? load_lanes(random.words + index * random.field_size, random.field_size)
               : broadcast_i32(0);
}

#endif
