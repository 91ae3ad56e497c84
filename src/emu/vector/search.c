/* `scale=search` over the floor scale and its two neighbours, in units of the floor scale. */
#include "emu/vector/encoder.h"

enum search_candidate {
    CANDIDATE_LOWER,
    CANDIDATE_FLOOR,
    CANDIDATE_HIGHER,
    CANDIDATE_COUNT
};

MX_INLINE vf32 round_to_element(const struct vector_encoder *encoder, vf32 magnitude, int candidate)
{
    const int32_t exponent_offset = (candidate - CANDIDATE_FLOOR) * (1 << F32_FRACTION_BITS);
    vi32 clipped = min_i32((vi32)magnitude, broadcast_i32(encoder->max_value + exponent_offset));
    vi32 binade = max_i32(clipped & F32_INF, broadcast_i32(encoder->min_normal + exponent_offset));
    vf32 rounding_offset = (vf32)((vu32)binade + ((uint32_t)encoder->shift << F32_FRACTION_BITS));
    return (vf32)clipped + rounding_offset - rounding_offset;
}

/* Lane i of the result is the sum of vector i. */
MX_INLINE vf32 reduce_sums(vf32 *vectors)
{
    UNROLLED
    for (size_t count = LANE_COUNT / 2; count > 0; count /= 2) {
        UNROLLED
        for (size_t i = 0; i < count; i++)
            vectors[i] = DEINTERLEAVE(vectors[2 * i], vectors[2 * i + 1], 0) +
                         DEINTERLEAVE(vectors[2 * i], vectors[2 * i + 1], 1);
    }
    return vectors[0];
}

/* The margin covers the rounding of a block's sum, and squares that underflow. */
MX_INLINE vi32 is_certainly_less(vf32 left, vf32 right)
{
    return left * (1 + 0x1p-12f) + 0x1p-100f < right;
}

vi32 BUILD_SYMBOL(search_scales)(const struct mx_type *element, const float *values,
                                 size_t block_size, size_t block_count, vi32 amax, vi32 floor_codes,
                                 vi32 *fallback_mask)
{
    const struct vector_encoder encoder = make_nearest_encoder(element);
    const vf32 factors =
        (vf32)shift_left(254 - min_i32(floor_codes, broadcast_i32(254)), F32_FRACTION_BITS);
    vf32 squares[CANDIDATE_COUNT][LANE_COUNT];
    for (size_t i = 0; i < LANE_COUNT; i++) {
        vf32 sums[CANDIDATE_COUNT] = {0};
        for (size_t lane = 0; i < block_count && lane < block_size; lane += LANE_COUNT) {
            vf32 magnitude =
                (vf32)(load_lanes(values + i * block_size + lane, 4) & F32_MAGNITUDE_MASK) *
                factors[i];
            UNROLLED
            for (int candidate = 0; candidate < CANDIDATE_COUNT; candidate++) {
                vf32 error = magnitude - round_to_element(&encoder, magnitude, candidate);
                sums[candidate] += error * error;
            }
        }
        UNROLLED
        for (int candidate = 0; candidate < CANDIDATE_COUNT; candidate++)
            squares[candidate][i] = sums[candidate];
    }
    const vf32 lower_error = reduce_sums(squares[CANDIDATE_LOWER]),
               higher_error = reduce_sums(squares[CANDIDATE_HIGHER]);
    const vf32 max_value = (vf32)broadcast_i32(encoder.max_value),
               scaled_amax = (vf32)amax * factors;
    vf32 best_error = reduce_sums(squares[CANDIDATE_FLOOR]);

    /* The higher scale's elements are among floor's, but for those that floor would clip. */
    const vi32 can_use_higher =
        round_to_element(&encoder, scaled_amax, CANDIDATE_HIGHER) > max_value;
    const vi32 uses_higher = can_use_higher & is_certainly_less(higher_error, best_error);
    vi32 is_decided = ~can_use_higher | uses_higher | is_certainly_less(best_error, higher_error);
    best_error = (vf32)select_i32(uses_higher, (vi32)higher_error, (vi32)best_error);
    const vi32 uses_lower = is_certainly_less(lower_error, best_error);
    is_decided &= uses_lower | is_certainly_less(best_error, lower_error);

    /* Any scale below these three loses by clipping the maximum alone. */
    const vf32 clipping = scaled_amax - max_value / 4;
    is_decided &=
        is_certainly_less((vf32)min_i32((vi32)best_error, (vi32)lower_error), clipping * clipping);
    *fallback_mask |= (amax != 0) & (~is_decided | (floor_codes == 0) | (floor_codes >= 253));
    return floor_codes + select_i32(uses_lower, uses_lower, uses_higher & 1);
}
