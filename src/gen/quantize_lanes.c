/* Quantize families that cross a list of probes with the lanes, for a fault in one lane's rounder.
 */
#include "gen/blocks.h"

/* The probes are in units of the block's scale, which is a power of two. */
struct lane_cross {
    uint64_t probe_count;
    struct mx_probe (*build_probe)(struct mx_case_builder *builder, uint64_t index, size_t lane);
    bool has_max_scale; /* which leaves the most input binades below the amax */
};

/* The amax takes the lanes in turn, and each lane goes through the probes in the other cases. */
static uint64_t count_cross_cases(const struct mx_section *section, uint64_t probe_count)
{
    const size_t lane_count = mx_get_lane_count(section);
    return lane_count > 1 ? probe_count + mx_ceil_divide((size_t)probe_count, lane_count - 1) : 0;
}

static void build_cross_case(struct mx_case_builder *builder, uint64_t index,
                             struct lane_cross cross)
{
    const size_t lane_count = mx_get_lane_count(builder->section),
                 amax_lane = (size_t)(index % lane_count);
    const struct mx_exact_scale scale = mx_choose_exact_scale(builder, cross.has_max_scale);
    mx_set_scaled_amax(builder, amax_lane, scale);
    for (size_t lane = 0; lane < lane_count; lane++) {
        if (lane == amax_lane)
            continue;
        /* The lanes start evenly spread over the list, so that one case samples all of it. */
        const uint64_t position =
            index - index / lane_count - (lane < amax_lane) + lane * cross.probe_count / lane_count;
        mx_set_scaled_probe(builder, lane,
                            cross.build_probe(builder, position % cross.probe_count, lane), scale);
    }
}

/*
 * Each sticky bit alone, by the result's last bit and the round bit, and by `depth`: the binades
 * below the least normal element. A depth above 1 has only the first pattern that it permits.
 */

struct sticky_class {
    int depth;
    bool is_odd, has_round_bit;
    int bit_count;
};

constexpr int PATTERN_COUNT = 4;

static int count_sticky_classes(const struct mx_section *section)
{
    return PATTERN_COUNT * (mx_get_result_type(section)->fraction_bits + 2);
}

static struct sticky_class get_sticky_class(const struct mx_section *section, int index)
{
    const int fraction_bits = mx_get_result_type(section)->fraction_bits;
    struct sticky_class class = {
        .depth = index / PATTERN_COUNT, .is_odd = index & 1, .has_round_bit = index & 2};
    /* At the depth `fraction_bits`, the last bit is the leading one. */
    const bool must_be_odd = class.depth == fraction_bits;
    if (class.depth > 1 ? class.has_round_bit && class.is_odd == must_be_odd
                        : class.is_odd || !must_be_odd)
        class.bit_count =
            mx_get_input_type(section)->fraction_bits - fraction_bits - 1 + class.depth;
    return class;
}

static struct mx_probe build_sticky_probe(struct mx_case_builder *builder, uint64_t index, size_t)
{
    const struct mx_section *section = builder->section;
    const struct mx_type *element = mx_get_result_type(section);
    struct sticky_class class = {};
    for (int i = 0; index >= (uint64_t)class.bit_count; i++) {
        index -= (uint64_t)class.bit_count;
        class = get_sticky_class(section, i);
    }
    /* Under other rules than floor, a value in the top binade could change the scale. */
    const int emin = mx_get_min_exponent(element),
              max_binade =
                  MX_MAX(mx_get_max_exponent(element) - !mx_has_floor_scale(section), emin);
    const int binade = class.depth ? emin - class.depth
                                   : mx_random_draw_between(&builder->random, emin, max_binade);
    uint64_t code = mx_truncate_to_code(element, mx_draw_in_binade(builder, element, binade));
    code = (code & ~UINT64_C(1)) | class.is_odd;
    struct mx_float value = mx_get_midpoint(element, code < element->max_code ? code : code - 2);
    value.significand -= !class.has_round_bit;
    return (struct mx_probe){.value = mx_append_sticky_bit(value, 1 + (int)index),
                             .is_negative = mx_draw_bool(builder)};
}

static uint64_t count_sticky_probes(const struct mx_section *section)
{
    uint64_t count = 0;
    for (int i = 0; i < count_sticky_classes(section); i++)
        count += (uint64_t)get_sticky_class(section, i).bit_count;
    return count;
}

static uint64_t count_sticky_cases(const struct mx_section *section)
{
    return count_cross_cases(section, count_sticky_probes(section));
}

static void build_sticky_case(struct mx_case_builder *builder, uint64_t index)
{
    build_cross_case(
        builder, index,
        (struct lane_cross){count_sticky_probes(builder->section), build_sticky_probe, false});
}

/*
 * The tie above each code, which gives every carry, and then values that saturate. FP6 and FP4 are
 * often rounded by a table of thresholds, so they also have the neighbours, and FP4 each sign.
 */

constexpr int NEIGHBOUR_COUNT = 3;
constexpr int SATURATION_COUNT = 4;

static uint64_t count_probes_per_tie(const struct mx_type *element)
{
    return element->bit_width <= 4   ? 2 * NEIGHBOUR_COUNT
           : element->bit_width <= 6 ? NEIGHBOUR_COUNT
                                     : 1;
}

static uint64_t count_boundary_probes(const struct mx_section *section)
{
    const struct mx_type *element = mx_get_result_type(section);
    return (element->max_code + 1) * count_probes_per_tie(element) + SATURATION_COUNT;
}

static struct mx_probe build_boundary_probe(struct mx_case_builder *builder, uint64_t index, size_t)
{
    static const int ulp_offsets[NEIGHBOUR_COUNT] = {0, 1, -1};
    const struct mx_type *element = mx_get_result_type(builder->section);
    if (index < SATURATION_COUNT)
        return (struct mx_probe){.value = index / 2 ? mx_get_max_scaled_amax(builder->section)
                                                    : mx_get_midpoint(element, element->max_code),
                                 .ulp_offset = 1,
                                 .is_negative = index % 2};
    const uint64_t probes_per_tie = count_probes_per_tie(element),
                   variant = (index - SATURATION_COUNT) % probes_per_tie;
    return (struct mx_probe){
        .value = mx_get_midpoint(element, (index - SATURATION_COUNT) / probes_per_tie),
        .ulp_offset = ulp_offsets[variant % NEIGHBOUR_COUNT],
        .is_negative = probes_per_tie > NEIGHBOUR_COUNT ? variant % 2 : mx_draw_bool(builder)};
}

static uint64_t count_boundary_cases(const struct mx_section *section)
{
    return count_cross_cases(section, count_boundary_probes(section));
}

static void build_boundary_case(struct mx_case_builder *builder, uint64_t index)
{
    build_cross_case(
        builder, index,
        (struct lane_cross){count_boundary_probes(builder->section), build_boundary_probe, false});
}

/*
 * Every distance in binades below the amax. Beyond the first ones, a lane has every third: a shift
 * amount that wraps gives a nonzero element over at least three consecutive distances.
 */

constexpr uint64_t DENSE_DISTANCE_COUNT = 40;
constexpr uint64_t DISTANCE_STRIDE = 3;

static uint64_t count_distance_probes(const struct mx_section *section)
{
    const struct mx_type *in = mx_get_input_type(section);
    const int max_binade =
        MX_MIN(mx_get_max_exponent(in), mx_get_max_exponent(mx_get_result_type(section)) +
                                            mx_get_max_exponent(mx_get_block_scale_type(section)));
    const uint64_t max_distance = (uint64_t)(max_binade - mx_get_min_binade(in)),
                   dense_count = MX_MIN(max_distance, DENSE_DISTANCE_COUNT);
    return dense_count + mx_ceil_divide((size_t)(max_distance - dense_count), DISTANCE_STRIDE);
}

static struct mx_probe build_distance_probe(struct mx_case_builder *builder, uint64_t index,
                                            size_t lane)
{
    if (index >= DENSE_DISTANCE_COUNT)
        index += (index - DENSE_DISTANCE_COUNT) * (DISTANCE_STRIDE - 1) + lane % DISTANCE_STRIDE;
    const int binade = mx_get_max_exponent(mx_get_result_type(builder->section)) - 1 - (int)index;
    const struct mx_float value =
        mx_draw_in_binade(builder, mx_get_input_type(builder->section), binade);
    return (struct mx_probe){.value = value, .is_negative = mx_draw_bool(builder)};
}

static uint64_t count_distance_cases(const struct mx_section *section)
{
    return count_cross_cases(section, count_distance_probes(section));
}

static void build_distance_case(struct mx_case_builder *builder, uint64_t index)
{
    build_cross_case(
        builder, index,
        (struct lane_cross){count_distance_probes(builder->section), build_distance_probe, true});
}

/*
 * Subnormal inputs with each leading bit in every lane: alone, beside the least normal input
 * whose scale is not the minimum, and 2^k + 1 binades below the scale, where a wrong bit k of the
 * exponent gives a nonzero element.
 */

static const int subnormal_wrap_distances[] = {33, 65, 129, 257};

constexpr uint64_t NEAR_SUBNORMAL_VARIANT_COUNT = 2;

static uint64_t count_subnormal_variants(const struct mx_section *section)
{
    uint64_t count = NEAR_SUBNORMAL_VARIANT_COUNT;
    for (size_t i = 0; i < MX_ARRAY_SIZE(subnormal_wrap_distances); i++)
        count +=
            (uint64_t)subnormal_wrap_distances[i] < mx_get_binade_count(mx_get_input_type(section));
    return count;
}

static uint64_t count_subnormal_inputs(const struct mx_section *section)
{
    return mx_is_nvfp4_section(section) ? 0
                                        : count_subnormal_variants(section) *
                                              (uint64_t)mx_get_input_type(section)->fraction_bits;
}

static uint64_t get_subnormal_amax(const struct mx_section *section, int leading_bit,
                                   uint64_t variant)
{
    const struct mx_type *in = mx_get_input_type(section);
    const int leading_binade = mx_get_min_binade(in) + leading_bit,
              element_binade = mx_get_max_exponent(mx_get_result_type(section)),
              min_scale = mx_get_min_binade(mx_get_block_scale_type(section));
    int binade = leading_binade;
    if (variant == 1)
        binade = MX_MAX(mx_get_min_exponent(in), min_scale + 1 + element_binade);
    if (variant >= NEAR_SUBNORMAL_VARIANT_COUNT)
        binade += subnormal_wrap_distances[variant - NEAR_SUBNORMAL_VARIANT_COUNT] + element_binade;
    return mx_truncate_to_code(in, mx_float_make(1, MX_MIN(binade, mx_get_max_exponent(in))));
}

/* Half the fractions give an odd code, which a wrong exponent changes. Of the rest, some are ties.
 */
static uint64_t draw_subnormal_fraction(struct mx_case_builder *builder, int leading_bit)
{
    const int element_bits =
        MX_MIN(mx_get_result_type(builder->section)->fraction_bits, leading_bit);
    const bool is_odd = mx_draw_bool(builder) && element_bits > 0;
    const int bit_count =
        is_odd ? element_bits : mx_random_draw_between(&builder->random, 0, leading_bit);
    return (mx_random_draw_bits(&builder->random, bit_count) | is_odd) << (leading_bit - bit_count);
}

static void build_subnormal_input(struct mx_case_builder *builder, uint64_t index)
{
    const struct mx_section *section = builder->section;
    const uint64_t variant = index % count_subnormal_variants(section);
    const int leading_bit = mx_get_input_type(section)->fraction_bits - 1 -
                            (int)(index / count_subnormal_variants(section));
    const uint64_t amax = get_subnormal_amax(section, leading_bit, variant);
    const struct mx_float factor = mx_estimate_scale_factor(section, amax, MX_UNIT_FACTOR);
    for (size_t lane = 0; lane < mx_get_lane_count(section); lane++) {
        const uint64_t fraction = draw_subnormal_fraction(builder, leading_bit);
        mx_set_input(builder, lane, UINT64_C(1) << leading_bit | fraction, mx_draw_bool(builder),
                     factor);
    }
    if (variant > 0)
        mx_set_input(builder, mx_draw_lane(builder), amax, false, factor);
}

const struct mx_family mx_quantize_all_lane_families[] = {
    {"every-lane", MX_DIRECTED, count_sticky_cases, build_sticky_case},
    {"lane-boundary", MX_DIRECTED, count_boundary_cases, build_boundary_case},
    {"far-below", MX_DIRECTED, count_distance_cases, build_distance_case},
    {"subnormal-input", MX_DIRECTED, count_subnormal_inputs, build_subnormal_input},
    {.name = nullptr},
};
