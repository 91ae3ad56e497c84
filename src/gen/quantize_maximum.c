/*
 * The search for the amax: each lane crossed with each bit that can decide a comparison. The amax
 * has that bit set. Every other lane has the same higher bits, that bit clear, and lower bits that
 * compare the other way. So every node from the lane to the root, in a tree of any shape, is
 * decided by that bit alone, and a wrong decision lowers the scale.
 */
#include "gen/blocks.h"

/* Lower fraction bits of an f32 are inside the tolerance of an NVFP4 scale. */
constexpr int MAX_NVFP4_FRACTION_BITS = 19;

/* The high fraction bits that can decide the scale. Under floor, only those of subnormals can. */
static int count_fraction_bits(const struct mx_section *section)
{
    const struct mx_type *in = mx_get_input_type(section);
    if (mx_is_nvfp4_section(section))
        return MX_MIN(in->fraction_bits, MAX_NVFP4_FRACTION_BITS);
    if (!mx_has_floor_scale(section))
        return MX_MIN(in->fraction_bits, mx_types[MX_F32].fraction_bits);
    return mx_get_min_binade(in) > mx_get_min_exponent(&mx_types[MX_E8M0]) ? in->fraction_bits : 0;
}

static uint64_t count_comparisons(const struct mx_section *section)
{
    const int bit_count = mx_get_input_type(section)->exponent_bits + count_fraction_bits(section);
    return mx_get_lane_count(section) > 1 ? mx_get_sampled_lane_count(section) * (uint64_t)bit_count
                                          : 0;
}

struct comparison {
    uint64_t amax, min_candidate, max_candidate; /* magnitude codes */
    struct mx_float tensor_factor;
};

static struct comparison make_comparison(uint64_t amax, int bit, struct mx_float tensor_factor)
{
    const uint64_t min_candidate = amax & ~(UINT64_C(1) << bit);
    return (struct comparison){amax, min_candidate, min_candidate | mx_make_low_mask(bit),
                               tensor_factor};
}

static struct comparison draw_exponent_comparison(struct mx_case_builder *builder, int bit)
{
    const struct mx_type *in = mx_get_input_type(builder->section),
                         *scale = mx_get_block_scale_type(builder->section);
    const int emax = mx_get_max_exponent(mx_get_result_type(builder->section));
    for (;;) {
        const struct mx_float tensor_factor = mx_set_input_tensor_scale(builder);
        const int offset = emax + mx_float_get_binade(tensor_factor);
        const int binade = mx_random_draw_between(
            &builder->random,
            MX_MAX(offset + mx_get_min_exponent(scale) + 2, mx_get_min_exponent(in)),
            MX_MIN(offset + mx_get_max_exponent(scale) - 1, mx_get_max_exponent(in)));
        const uint64_t amax = mx_truncate_to_code(in, mx_draw_in_binade(builder, in, binade));
        if (amax >> bit & 1)
            return make_comparison(amax, bit, tensor_factor);
    }
}

/* The amax is above a threshold of the scale, and the other lanes are at most at it. */
static struct comparison draw_threshold_comparison(struct mx_case_builder *builder, int bit)
{
    const struct mx_section *section = builder->section;
    const struct mx_type *in = mx_get_input_type(section),
                         *scale = mx_get_block_scale_type(section);
    const struct mx_float tensor_factor = mx_set_input_tensor_scale(builder);
    const uint64_t typical_amax = mx_draw_typical_amax(builder, tensor_factor);
    struct mx_probe threshold = {.value = mx_get_max_scaled_amax(section)};
    struct mx_float factor = mx_estimate_scale_factor(section, typical_amax, tensor_factor);
    uint64_t margin = 1;
    if (mx_is_nvfp4_section(section)) {
        const uint64_t min_normal = UINT64_C(1) << scale->fraction_bits;
        const uint64_t even_code =
            (min_normal + mx_random_draw_below(&builder->random, scale->max_code - min_normal)) &
            ~UINT64_C(1);
        threshold.value = mx_float_multiply(threshold.value, mx_get_midpoint(scale, even_code));
        factor = tensor_factor;
        margin <<= in->fraction_bits - count_fraction_bits(section);
    } else if (section->keys.scale == MX_NEAREST) {
        factor.exponent--; /* its threshold is in the binade above the largest element */
    }
    const uint64_t last_below = mx_get_probe_magnitude(in, threshold, factor),
                   first_above = last_below + margin;
    const uint64_t amax = first_above >> bit & 1 ? first_above : (first_above >> bit | 1) << bit;
    const uint64_t candidate =
        MX_MIN(make_comparison(amax, bit, tensor_factor).max_candidate, last_below);
    return (struct comparison){MX_MIN(amax, in->max_code), candidate, candidate, tensor_factor};
}

static struct comparison draw_comparison(struct mx_case_builder *builder, int bit)
{
    if (bit >= mx_get_input_type(builder->section)->fraction_bits)
        return draw_exponent_comparison(builder, bit);
    if (!mx_has_floor_scale(builder->section))
        return draw_threshold_comparison(builder, bit);
    return make_comparison(UINT64_C(1) << bit | mx_random_draw_bits(&builder->random, bit), bit,
                           MX_UNIT_FACTOR);
}

/* Replaces the 4 high fraction bits of `magnitude`. */
static uint64_t set_sixteenths(const struct mx_type *in, uint64_t magnitude, uint64_t sixteenths)
{
    const int shift = in->fraction_bits - 4;
    return (magnitude & ~(UINT64_C(15) << shift)) | sixteenths << shift;
}

static void build_comparison(struct mx_case_builder *builder, uint64_t index)
{
    const struct mx_section *section = builder->section;
    const struct mx_type *in = mx_get_input_type(section);
    const int bit = in->bit_width - 2 - (int)(index / mx_get_sampled_lane_count(section));
    struct comparison comparison = draw_comparison(builder, bit);
    /* With a threshold between their significands, adjacent binades could have the same scale. */
    const bool has_close_significands = bit >= in->fraction_bits && !mx_has_floor_scale(section);
    if (has_close_significands)
        comparison.amax = set_sixteenths(in, comparison.amax, 1);
    const struct mx_float factor =
        mx_estimate_scale_factor(section, comparison.amax, comparison.tensor_factor);
    for (size_t lane = 0; lane < mx_get_lane_count(section); lane++) {
        const uint64_t candidate = comparison.min_candidate +
                                   mx_random_draw_bits(&builder->random, 64) %
                                       (comparison.max_candidate - comparison.min_candidate + 1);
        mx_set_input(builder, lane,
                     has_close_significands ? set_sixteenths(in, candidate, 2) : candidate,
                     mx_draw_bool(builder), factor);
    }
    mx_set_input(builder, mx_get_sampled_lane(section, index), comparison.amax,
                 mx_draw_bool(builder), factor);
}

const struct mx_family mx_quantize_maximum_families[] = {
    {"maximum-tree", MX_CROSS, count_comparisons, build_comparison},
    {.name = nullptr},
};
