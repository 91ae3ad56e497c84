/* Quantize families for whole blocks: the amax search, special values, bulk and sweeps. */
#include <stdlib.h>

#include "gen/blocks.h"

/* The amax, a NaN and an Inf in each lane. */

static uint64_t count_lanes_and_signs(const struct mx_section *section)
{
    return 2 * mx_get_sampled_lane_count(section);
}

static void build_lane_maximum(struct mx_case_builder *builder, uint64_t index)
{
    const struct mx_chosen_amax amax = mx_fill_block_below_amax(builder);
    mx_set_input(builder, mx_get_sampled_lane(builder->section, index / 2), amax.magnitude,
                 index % 2, amax.factor);
}

static uint64_t count_nans(const struct mx_section *section)
{
    return MX_MAX(mx_get_sampled_lane_count(section),
                  (uint64_t)mx_get_input_type(section)->fraction_bits + 1);
}

static void build_lane_nan(struct mx_case_builder *builder, uint64_t index)
{
    mx_set_typical_block(builder, index);
    mx_set_case_field(
        builder, MX_X, mx_get_sampled_lane(builder->section, index),
        mx_get_nth_nan(mx_get_input_type(builder->section), index, mx_draw_bool(builder)));
}

static void build_lane_inf(struct mx_case_builder *builder, uint64_t index)
{
    const struct mx_type *in = mx_get_input_type(builder->section);
    mx_set_typical_block(builder, index);
    mx_set_case_field(builder, MX_X, mx_get_sampled_lane(builder->section, index),
                      mx_apply_sign(in, (index + index / 2) % 2, in->max_code + 1));
}

/* Blocks of one value, or of zeros and one other, from the ends of the input type. */

constexpr int EXTREME_COUNT = 6;

enum block_pattern {
    ALL_POSITIVE,
    ALL_NEGATIVE,
    RANDOM_SIGNS,
    ONE_LANE, /* the other lanes hold zeros of random signs */
    BLOCK_PATTERN_COUNT
};

static uint64_t count_extremes(const struct mx_section *)
{
    return (uint64_t)BLOCK_PATTERN_COUNT * EXTREME_COUNT;
}

static void build_extreme(struct mx_case_builder *builder, uint64_t index)
{
    const struct mx_type *in = mx_get_input_type(builder->section);
    const uint64_t extremes[EXTREME_COUNT] = {0,
                                              1,
                                              UINT64_C(1) << in->fraction_bits,
                                              in->max_code,
                                              in->max_code + 1,
                                              mx_get_quiet_nan(in)};
    uint64_t magnitude = extremes[index % EXTREME_COUNT];
    enum block_pattern pattern = index / EXTREME_COUNT;
    mx_set_input_tensor_scale(builder);
    for (size_t lane = 0; lane < mx_get_lane_count(builder->section); lane++) {
        bool is_negative =
            pattern == ALL_NEGATIVE || (pattern != ALL_POSITIVE && mx_draw_bool(builder));
        mx_set_input(builder, lane, pattern == ONE_LANE ? 0 : magnitude, is_negative,
                     MX_UNIT_FACTOR);
    }
    if (pattern == ONE_LANE)
        mx_set_input(builder, mx_draw_lane(builder), magnitude, false, MX_UNIT_FACTOR);
}

/* Bulk. */

static void build_any_amax(struct mx_case_builder *builder, uint64_t)
{
    const struct mx_type *in = mx_get_input_type(builder->section);
    int binade = mx_random_draw_between(&builder->random,
                                        MX_MAX(mx_get_min_binade(in), -MX_MAX_DENSE_BINADE),
                                        MX_MIN(mx_get_max_exponent(in), MX_MAX_DENSE_BINADE));
    struct mx_probe probe = {.value = mx_draw_in_binade(builder, in, binade)};
    probe.is_negative = mx_draw_bool(builder);
    /* Short significands, offset by up to one ulp, test powers of two and scale thresholds. */
    if (mx_draw_bool(builder)) {
        probe.value.significand &=
            ~mx_make_low_mask(in->fraction_bits - mx_random_draw_between(&builder->random, 0, 5));
        probe.ulp_offset = mx_random_draw_between(&builder->random, -1, 1);
    }
    mx_set_block_from_probe(builder, probe, mx_set_input_tensor_scale(builder));
}

/* Each lane is a sum of four uniform numbers, which approximates real weights and activations. */
static void build_near_gaussian(struct mx_case_builder *builder, uint64_t)
{
    const struct mx_type *in = mx_get_input_type(builder->section);
    struct mx_float tensor_factor = mx_set_input_tensor_scale(builder);
    uint64_t typical_amax = mx_draw_typical_amax(builder, tensor_factor);
    struct mx_float factor =
        mx_estimate_scale_factor(builder->section, typical_amax, tensor_factor);
    int exponent = mx_float_get_binade(mx_float_decode_absolute(in, typical_amax)) - 40;
    struct mx_lane_chunk chunk;
    for (chunk.first_lane = chunk.lane_count = 0; mx_advance_lane_chunk(builder, &chunk);) {
        for (size_t i = 0; i < chunk.lane_count; i++) {
            uint32_t word = chunk.random_words[i];
            int sum =
                (int)((word & 255) + (word >> 8 & 255) + (word >> 16 & 255) + (word >> 24)) - 510;
            uint64_t significand = (uint64_t)abs(sum) << 32 | (uint32_t)(word * 0x9e3779b1U);
            chunk.inputs[i] = mx_truncate_to_code(in, mx_float_make(significand, exponent)) |
                              (uint64_t)(sum < 0) << (in->bit_width - 1);
        }
    }
    mx_set_threshold_words(builder, factor);
}

static void build_random_bits(struct mx_case_builder *builder, uint64_t)
{
    const struct mx_type *in = mx_get_input_type(builder->section);
    mx_set_input_tensor_scale(builder);
    struct mx_lane_chunk chunk;
    for (chunk.first_lane = chunk.lane_count = 0; mx_advance_lane_chunk(builder, &chunk);)
        for (size_t i = 0; i < chunk.lane_count; i++)
            chunk.inputs[i] = in->bit_width > 32
                                  ? mx_random_draw_bits(&builder->random, in->bit_width)
                                  : chunk.random_words[i] & mx_make_low_mask(in->bit_width);
    mx_set_threshold_words(builder, MX_UNIT_FACTOR);
}

/* Sweeps: each input as a block's amax, and as an element in a run of consecutive codes. */

static uint64_t count_maxima(const struct mx_section *section)
{
    return mx_get_input_type(section)->bit_width == 16 ? UINT64_C(1) << 16 : 0;
}

static void build_every_maximum(struct mx_case_builder *builder, uint64_t index)
{
    const struct mx_type *in = mx_get_input_type(builder->section);
    if (mx_is_finite(in, index)) {
        mx_set_block(builder, mx_get_magnitude(in, index), mx_is_negative(in, index),
                     mx_set_input_tensor_scale(builder));
    } else {
        mx_set_typical_block(builder, index);
        mx_set_case_field(builder, MX_X, mx_draw_lane(builder), index);
    }
}

static uint64_t count_runs(const struct mx_section *section, int bits)
{
    uint64_t codes_per_case = MX_MAX(mx_get_lane_count(section) - 1, 1);
    return mx_get_input_type(section)->bit_width == bits
               ? ((UINT64_C(1) << bits) + codes_per_case - 1) / codes_per_case
               : 0;
}

static uint64_t count_16_bit_runs(const struct mx_section *section)
{
    return count_runs(section, 16);
}

static uint64_t count_f32_runs(const struct mx_section *section)
{
    return count_runs(section, 32);
}

static void build_run(struct mx_case_builder *builder, uint64_t index)
{
    const struct mx_section *section = builder->section;
    const struct mx_type *in = mx_get_input_type(section);
    size_t lane_count = mx_get_lane_count(section), code_count = MX_MAX(lane_count - 1, 1),
           amax_lane = mx_draw_lane(builder);
    uint64_t binade_offset =
        mx_random_draw_below(&builder->random, mx_get_binade_count(mx_get_result_type(section)));
    uint64_t amax = MX_MIN(((index * code_count) & mx_get_magnitude_mask(in)) +
                               (binade_offset << in->fraction_bits),
                           in->max_code);
    struct mx_float factor =
        mx_estimate_scale_factor(section, amax, mx_set_input_tensor_scale(builder));
    mx_set_input(builder, amax_lane, amax, false, factor);
    for (size_t i = 0; i < code_count; i++) {
        uint64_t code = index * code_count + i;
        mx_set_input(builder, (amax_lane + 1 + i) % lane_count, code & mx_get_magnitude_mask(in),
                     mx_is_negative(in, code), factor);
    }
}

const struct mx_family mx_quantize_block_families[] = {
    {"lane-maximum", MX_DIRECTED, count_lanes_and_signs, build_lane_maximum},
    {"lane-nan", MX_DIRECTED, count_nans, build_lane_nan},
    {"lane-inf", MX_DIRECTED, mx_get_sampled_lane_count, build_lane_inf},
    {"extreme", MX_DIRECTED, count_extremes, build_extreme},
    {"bell", MX_BULK, nullptr, build_near_gaussian},
    {"edges", MX_BULK, nullptr, mx_set_typical_block},
    {"any-maximum", MX_BULK, nullptr, build_any_amax},
    {"random-bits", MX_BULK, nullptr, build_random_bits},
    {"every-maximum", MX_SWEEP, count_maxima, build_every_maximum},
    {"every-input", MX_SWEEP, count_16_bit_runs, build_run},
    {"every-input", MX_F32_SWEEP, count_f32_runs, build_run},
    {.name = nullptr},
};
