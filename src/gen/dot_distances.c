/*
 * Dot families for the alignment shifters: every distance between two products, two blocks, and the
 * addend and the sum.
 */
#include "gen/exact_terms.h"

/* A distance at which the small term can change the sum has each of these cases; others have one.
 */
enum distance_variant {
    EXACT_SAME_SIGN,
    EXACT_OPPOSITE_SIGN,
    INEXACT, /* the small term has all its fraction bits, and a random sign */
    DISTANCE_VARIANT_COUNT
};

/* A long case has every variant only at the last distances, which set the result's low bits. */
constexpr int NEAR_DISTANCES_OF_LONG_CASE = 5;

/* A short last block samples the far distances just past those at which a shift amount can wrap. */
static const int wrap_distances[] = {65, 66, 67, 129, 130, 131, 257, 258, 259};

struct distance_case {
    int distance, term_count; /* the small terms lie at consecutive distances from this one */
    enum distance_variant variant;
    bool is_large_negative, is_small_negative;
};

/* Near distances have every variant. Each other block holds a far term, so those share cases. */
struct distance_plan {
    int first_near, near_count, first_far, far_count, far_terms_per_case;
};

static struct distance_plan plan_distances(const struct mx_section *section, enum mx_term_pair pair)
{
    const bool is_long = mx_get_dot_shape(section) == MX_SHAPE_LONG;
    const int count = is_long && pair != MX_PAIR_BLOCKS ? 0 : mx_count_distances(section, pair),
              near_end = MX_MIN(count, mx_get_observable_width(section)),
              near_count = is_long ? MX_MIN(near_end, NEAR_DISTANCES_OF_LONG_CASE) : near_end,
              first_far = is_long ? 0 : near_end,
              block_count = (int)mx_get_dot_block_count(section);
    return (struct distance_plan){
        .first_near = near_end - near_count,
        .near_count = near_count,
        .first_far = first_far,
        .far_count = count - first_far,
        .far_terms_per_case =
            pair == MX_PAIR_ADDEND_BELOW ? 1 : MX_MAX(block_count - (pair == MX_PAIR_BLOCKS), 1)};
}

static uint64_t count_distance_cases(const struct mx_section *section, enum mx_term_pair pair)
{
    const struct distance_plan plan = plan_distances(section, pair);
    const bool has_wraps =
        mx_get_dot_shape(section) == MX_SHAPE_SHORT_LAST_BLOCK && plan.far_count > 0;
    return (uint64_t)plan.near_count * DISTANCE_VARIANT_COUNT +
           (has_wraps ? MX_ARRAY_SIZE(wrap_distances) : 0) +
           mx_ceil_divide((size_t)plan.far_count, (size_t)plan.far_terms_per_case);
}

static struct distance_case get_distance_case(struct mx_case_builder *builder,
                                              enum mx_term_pair pair, uint64_t index)
{
    const struct distance_plan plan = plan_distances(builder->section, pair);
    const int far_offset =
        ((int)index - plan.near_count * DISTANCE_VARIANT_COUNT) * plan.far_terms_per_case;
    struct distance_case result = {.distance =
                                       plan.first_near + (int)(index / DISTANCE_VARIANT_COUNT),
                                   .term_count = 1,
                                   .variant = index % DISTANCE_VARIANT_COUNT,
                                   .is_large_negative = mx_draw_bool(builder)};
    if (far_offset >= 0) {
        result.distance = plan.first_far + far_offset;
        result.term_count = MX_MIN(plan.far_terms_per_case, plan.far_count - far_offset);
        result.variant = INEXACT;
    }
    if (far_offset >= plan.far_count) {
        const size_t wrap_index = (size_t)((far_offset - plan.far_count) / plan.far_terms_per_case);
        result.distance = wrap_distances[wrap_index % MX_ARRAY_SIZE(wrap_distances)];
        result.term_count = 1;
    }
    result.is_small_negative =
        result.variant == INEXACT
            ? mx_draw_bool(builder)
            : result.is_large_negative != (result.variant == EXACT_OPPOSITE_SIGN);
    return result;
}

/* Terms near the leading one carry into the binades above it, which coarsens the grid. */
static int get_case_grid(const struct mx_section *section, struct distance_case distance_case,
                         int top_exponent, size_t term_count)
{
    const int carry_bits = mx_count_carry_bits(term_count);
    if (distance_case.variant == INEXACT)
        return top_exponent - distance_case.distance - MX_ALL_FRACTION_BITS;
    return mx_get_grid_exponent(
        section, top_exponent + (distance_case.distance <= carry_bits + 1 ? carry_bits : 0));
}

/* Draws the large term's exponent, such that the small one is in range, and the sum normal. */
static int draw_top_exponent(struct mx_case_builder *builder, struct mx_exponent_range large_range,
                             struct mx_exponent_range small_range, int distance)
{
    const struct mx_exponent_range range = {.low =
                                                mx_clamp(small_range.low + distance, large_range),
                                            .high =
                                                mx_clamp(small_range.high + distance, large_range)},
                                   results = mx_get_normal_result_range(builder->section);
    const int low = mx_clamp(results.low + mx_get_observable_width(builder->section), range);
    return mx_draw_between(builder, low, mx_clamp(results.high - 2, range));
}

/* Draws the exponent of the largest product, such that another can lie `distance` below it. */
static int draw_leading_product(struct mx_case_builder *builder, int distance)
{
    const struct mx_exponent_range range = mx_get_leading_product_range(builder->section);
    const int min_exponent = MX_MAX(mx_get_element_product_range(builder->section).low + distance,
                                    mx_get_min_normal_product(builder->section));
    return mx_draw_between(builder, mx_clamp(min_exponent, range), range.high);
}

/* An exact case has a small term in every lane, for each lane's own shifter; another has one. */
static uint64_t count_product_distances(const struct mx_section *section)
{
    return mx_has_lane_crosses(section)
               ? DISTANCE_VARIANT_COUNT * (uint64_t)mx_count_distances(section, MX_PAIR_PRODUCTS)
               : 0;
}

static void build_product_distance(struct mx_case_builder *builder, uint64_t index)
{
    const struct mx_section *section = builder->section;
    const size_t lane_count = mx_get_lane_count(section), top_lane = (size_t)(index % lane_count);
    const struct distance_case distance_case = {.distance = (int)(index / DISTANCE_VARIANT_COUNT),
                                                .variant = index % DISTANCE_VARIANT_COUNT};
    const int product_exponent = draw_leading_product(builder, distance_case.distance),
              top_exponent = mx_set_scales_for_product(builder, product_exponent),
              grid = get_case_grid(section, distance_case, top_exponent, lane_count);
    const bool is_negative = mx_draw_bool(builder);
    const size_t single_lane = mx_draw_neighbour(builder, top_lane, MX_NEIGHBOUR_SAME_BLOCK);
    for (size_t lane = 0; lane < lane_count; lane++)
        if (distance_case.variant != INEXACT ||
            lane == (single_lane == top_lane ? (top_lane + 1) % lane_count : single_lane))
            mx_set_term_on_grid(builder, lane, top_exponent - distance_case.distance,
                                distance_case.variant == EXACT_SAME_SIGN ? is_negative
                                                                         : mx_draw_bool(builder),
                                grid);
    mx_set_product(builder, top_lane, product_exponent, is_negative, MX_FRACTION_ZERO);
    mx_add_leading_product_bit(builder, top_lane);
}

/*
 * A unit may align each block to its own largest product. So each block in turn has the largest,
 * with its other lanes at one distance, or at random distances that keep the sum exact.
 */

static int count_random_distance_cases(const struct mx_section *section)
{
    return mx_has_wide_products(section) ? 8 : 0;
}

static uint64_t count_local_distances(const struct mx_section *section)
{
    const size_t block_count = mx_get_dot_block_count(section);
    const int distance_count = mx_count_distances(section, MX_PAIR_PRODUCTS);
    if (!mx_has_lane_crosses(section) || distance_count == 0)
        return 0;
    return block_count * (uint64_t)(count_random_distance_cases(section) +
                                    (block_count > 1 ? distance_count : 0));
}

static void build_local_distance(struct mx_case_builder *builder, uint64_t index)
{
    const struct mx_section *section = builder->section;
    const size_t block_count = mx_get_dot_block_count(section);
    const struct mx_lane_range lanes = mx_get_block_lanes(section, index % block_count);
    const int distance = (int)(index / block_count) - count_random_distance_cases(section),
              max_exact_distance = MX_MIN(mx_count_distances(section, MX_PAIR_PRODUCTS),
                                          mx_get_observable_width(section)) -
                                   1;
    const struct mx_exponent_range distances =
        distance >= 0 ? (struct mx_exponent_range){distance, distance}
                      : (struct mx_exponent_range){max_exact_distance / 3, max_exact_distance};
    const int product_exponent = draw_leading_product(builder, distances.high),
              top_exponent = mx_set_scales_for_product(builder, product_exponent),
              grid = get_case_grid(section, (struct distance_case){.distance = distances.low},
                                   top_exponent, lanes.end - lanes.first);
    for (size_t lane = lanes.first; lane < lanes.end; lane++) {
        const int exponent = top_exponent - mx_draw_between(builder, distances.low, distances.high);
        mx_set_term_on_grid(builder, lane, exponent, mx_draw_bool(builder), grid);
    }
    const size_t top_lane = mx_draw_lane_in(builder, lanes);
    mx_set_product(builder, top_lane, product_exponent, mx_draw_bool(builder), MX_FRACTION_ZERO);
}

static void set_leading_term(struct mx_case_builder *builder, size_t lane, int exponent,
                             bool is_negative, bool is_in_scales)
{
    mx_set_scaled_power(builder, lane, exponent, is_negative, is_in_scales);
    mx_add_leading_product_bit(builder, lane);
}

static void set_small_term(struct mx_case_builder *builder, size_t lane, int exponent,
                           bool is_negative, int grid_exponent, bool is_in_scales)
{
    mx_set_scaled_power(builder, lane, exponent, is_negative, is_in_scales);
    const size_t block = mx_get_block_index(builder->section, lane);
    int bit_count = exponent - grid_exponent;
    bit_count -= mx_add_product_bits(builder, lane, bit_count);
    bit_count -= mx_add_fraction_bits(builder, MX_X_SCALE, block, bit_count);
    mx_add_fraction_bits(builder, MX_Y_SCALE, block, bit_count);
}

static uint64_t count_block_distances(const struct mx_section *section)
{
    return count_distance_cases(section, MX_PAIR_BLOCKS);
}

static void build_block_distance(struct mx_case_builder *builder, uint64_t index)
{
    const struct mx_section *section = builder->section;
    const struct distance_case distance_case = get_distance_case(builder, MX_PAIR_BLOCKS, index);
    const size_t block_count = mx_get_dot_block_count(section),
                 top_block = mx_random_draw_below(&builder->random, block_count),
                 first_offset = mx_random_draw_below(&builder->random, block_count - 1);
    /* These cases sweep the difference of the scales too, which some units align by. */
    const bool is_in_scales = distance_case.variant == INEXACT;
    const int top_exponent = draw_top_exponent(
        builder, mx_get_leading_term_range(section),
        is_in_scales ? mx_get_scale_product_range(section) : mx_get_term_range(section),
        distance_case.distance + distance_case.term_count - 1);
    mx_set_all_scales(builder, 0, false);
    set_leading_term(builder, mx_draw_block_lane(builder, top_block), top_exponent,
                     distance_case.is_large_negative, is_in_scales);
    for (int i = 0; i < distance_case.term_count; i++) {
        const size_t offset = 1 + (first_offset + (size_t)i) % (block_count - 1);
        set_small_term(builder, mx_draw_block_lane(builder, (top_block + offset) % block_count),
                       top_exponent - distance_case.distance - i, distance_case.is_small_negative,
                       get_case_grid(section, distance_case, top_exponent, 2), is_in_scales);
    }
}

static uint64_t count_addends_above(const struct mx_section *section)
{
    return count_distance_cases(section, MX_PAIR_ADDEND_ABOVE);
}

static void build_addend_above(struct mx_case_builder *builder, uint64_t index)
{
    const struct mx_section *section = builder->section;
    const struct distance_case distance_case =
        get_distance_case(builder, MX_PAIR_ADDEND_ABOVE, index);
    struct mx_exponent_range first_terms = mx_get_term_range(section);
    first_terms.low += distance_case.term_count - 1;
    const int top_exponent = draw_top_exponent(builder, mx_get_normal_result_range(section),
                                               first_terms, distance_case.distance),
              grid = get_case_grid(section, distance_case, top_exponent, 2);
    mx_set_all_scales(builder, 0, false);
    mx_set_addend_on_grid(builder, top_exponent, distance_case.is_large_negative,
                          MX_MAX(grid, mx_get_grid_exponent(section, top_exponent)));
    const size_t block_count = mx_get_dot_block_count(section),
                 first_block = mx_random_draw_below(&builder->random, block_count);
    for (int i = 0; i < distance_case.term_count; i++)
        set_small_term(builder,
                       mx_draw_block_lane(builder, (first_block + (size_t)i) % block_count),
                       top_exponent - distance_case.distance - i, distance_case.is_small_negative,
                       grid, false);
}

static uint64_t count_addends_below(const struct mx_section *section)
{
    return count_distance_cases(section, MX_PAIR_ADDEND_BELOW);
}

static void build_addend_below(struct mx_case_builder *builder, uint64_t index)
{
    const struct mx_section *section = builder->section;
    const struct distance_case distance_case =
        get_distance_case(builder, MX_PAIR_ADDEND_BELOW, index);
    const int top_exponent =
        draw_top_exponent(builder, mx_get_leading_term_range(section), mx_get_addend_range(section),
                          distance_case.distance);
    mx_set_all_scales(builder, 0, false);
    set_leading_term(builder, mx_draw_lane(builder), top_exponent, distance_case.is_large_negative,
                     false);
    mx_set_addend_on_grid(builder, top_exponent - distance_case.distance,
                          distance_case.is_small_negative,
                          get_case_grid(section, distance_case, top_exponent, 2));
}

const struct mx_family mx_dot_distance_families[] = {
    {"distance", MX_CROSS, count_product_distances, build_product_distance},
    {"block-lanes", MX_CROSS, count_local_distances, build_local_distance},
    {"scale-gap", MX_CROSS, count_block_distances, build_block_distance},
    {"addend-above", MX_CROSS, count_addends_above, build_addend_above},
    {"addend-below", MX_CROSS, count_addends_below, build_addend_below},
    {.name = nullptr},
};
