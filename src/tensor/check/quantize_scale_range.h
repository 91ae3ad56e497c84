/*
 * Detects an NVFP4 tensor scale t that does not suit the values. The rules permit any t, but the
 * conforming codes then clip or flush blocks, which the unrounded block scales, amax / 6t, show.
 */
#ifndef MX_TENSOR_CHECK_QUANTIZE_SCALE_RANGE_H
#define MX_TENSOR_CHECK_QUANTIZE_SCALE_RANGE_H

#include "tensor/check/check.h"
#include "tensor/check/positions.h"

constexpr int MX_FLUSHED_BINADE_COUNT = 16; /* spans UE4M3's normal range */

/* Statistics of the blocks that share one tensor scale. Empty if zeroed. */
struct mx_scale_range {
    bool has_invalid_tensor_scale; /* it is not positive and finite, and a block depends on it */
    double max_scale;
    uint64_t nonzero_count, normal_count;
    uint64_t flushed_by_binade[MX_FLUSHED_BINADE_COUNT]; /* downward from 2^-10 */
    struct mx_positions clipped, flushed;
    struct mx_positions maximal; /* the blocks whose amax is 2688 t, the one that t suits */
};

/* Adds row `index` of `region`, given the region's source values and the model's scales. */
void mx_scale_range_add_row(struct mx_scale_range *range, const struct mx_section *section,
                            struct mx_region region, size_t index, const void *values,
                            const struct mx_tile_buffer *expected);
void mx_scale_range_merge(struct mx_scale_range *range, const struct mx_scale_range *part);

/*
 * Adds the counts to `statistics`, and a diagnostic if the blocks from `first_row` give no
 * verdict.
 */
void mx_check_scale_range(const struct mx_scale_range *range, const struct mx_block_check *check,
                          size_t first_row, float tensor_scale,
                          struct mx_tensor_statistics *statistics);

#endif
