/* Dot families for the adder tree, the normaliser, the rounder and the indexing of scales. */
#include "gen/exact_terms.h"

/* The largest product in every lane under one node of the tree, with each sign. */
static uint64_t count_tree_sums(const struct mx_section *section)
{
    uint64_t count = 0;
    for (size_t node = 1; node <= mx_count_tree_nodes(section); node++)
        count += mx_get_node_lanes(section, node).first < mx_get_lane_count(section);
    /* The root also has the other two pairs of the elements' signs. */
    return 2 * count + 2;
}

static struct mx_lane_range find_node_lanes(const struct mx_section *section, uint64_t rank)
{
    for (size_t node = 1;; node++) {
        const struct mx_lane_range lanes = mx_get_node_lanes(section, node);
        if (lanes.first < lanes.end && rank-- == 0)
            return lanes;
    }
}

static void build_tree_sum(struct mx_case_builder *builder, uint64_t index)
{
    const struct mx_section *section = builder->section;
    const struct mx_type *a = mx_get_port_type(section, MX_X), *b = mx_get_port_type(section, MX_Y);
    const struct mx_lane_range lanes = find_node_lanes(section, MX_MAX(index / 2, 1) - 1);
    const bool is_negative = index % 2, is_a_negative = index / 2 != 0,
               is_b_negative = is_a_negative != is_negative;
    const int max_exponent = mx_get_element_product_range(section).high,
              top_exponent = mx_set_scales_for_product(builder, max_exponent + 2) - 2,
              grid = mx_get_grid_exponent(
                  section, top_exponent + mx_count_carry_bits(lanes.end - lanes.first));
    /* A small term of the other sign makes the node's sign bits propagate a carry. */
    mx_set_term_on_grid(
        builder, lanes.end % mx_get_lane_count(section),
        MX_MAX(grid, top_exponent - mx_count_distances(section, MX_PAIR_PRODUCTS) + 1),
        !is_negative, grid);
    for (size_t lane = lanes.first; lane < lanes.end; lane++) {
        mx_set_case_field(
            builder, MX_X, lane,
            mx_apply_sign(a, is_a_negative, a->max_code + (a->is_integer && is_a_negative)));
        mx_set_case_field(
            builder, MX_Y, lane,
            mx_apply_sign(b, is_b_negative, b->max_code + (b->is_integer && is_b_negative)));
    }
}

/* Starts a sum in which a term at `distance` is normal, and within the elements' reach if possible.
 */
static struct mx_term_builder start_terms(struct mx_case_builder *builder, int distance)
{
    const struct mx_section *section = builder->section;
    const struct mx_exponent_range products = mx_get_leading_product_range(section),
                                   scales = mx_get_scale_product_range(section),
                                   leading_terms = mx_get_leading_term_range(section);
    const int max_top = mx_clamp(mx_get_safe_range(section).high, leading_terms),
              min_top = MX_MAX(leading_terms.low, mx_get_safe_range(section).low) + distance,
              top = mx_draw_between(builder, mx_clamp(min_top, leading_terms), max_top),
              min_product = MX_MAX(mx_get_element_product_range(section).low + distance,
                                   mx_get_min_normal_product(section)),
              product = mx_draw_between(builder, mx_clamp(min_product, products), products.high);
    return mx_start_terms_at(
        builder, top,
        mx_clamp(product, (struct mx_exponent_range){top - scales.high, top - scales.low}));
}

/* A position at `distance` from a term in `lane`: any, if the elements reach that far. */
static size_t draw_reaching_position(struct mx_case_builder *builder, size_t lane, int distance)
{
    const struct mx_section *section = builder->section;
    if (distance < mx_count_distances(section, MX_PAIR_PRODUCTS))
        return mx_draw_any_neighbour(builder, lane);
    const bool uses_addend =
        section->keys.addend && (mx_get_dot_block_count(section) == 1 || mx_draw_bool(builder));
    return mx_draw_neighbour(builder, lane,
                             uses_addend ? MX_NEIGHBOUR_ADDEND : MX_NEIGHBOUR_NEXT_BLOCK);
}

/* Two products cancel, and leave the leading one of the sum at each position, with each sign. */
static uint64_t count_leading_ones(const struct mx_section *section)
{
    return mx_get_dot_shape(section) != MX_SHAPE_SHORT_LAST_BLOCK &&
                   mx_get_block_lanes(section, 0).end > 2
               ? 2 * (uint64_t)mx_count_leading_one_positions(section)
               : 0;
}

/* Writes the second of two terms that cancel, and returns a position for a third at `distance`. */
static size_t add_cancelling_term(struct mx_term_builder *terms, size_t lane, int distance)
{
    struct mx_case_builder *builder = terms->builder;
    const size_t block_count = mx_get_dot_block_count(builder->section),
                 block_size = mx_get_block_lanes(builder->section, 0).end;
    const bool is_near = distance < mx_count_distances(builder->section, MX_PAIR_PRODUCTS),
               uses_two_blocks = block_count >= (is_near ? 2 : 3) && mx_draw_bool(builder);
    const size_t second_lane =
        uses_two_blocks
            ? mx_draw_block_lane(builder, 1)
            : (lane + 1 + mx_random_draw_below(&builder->random, block_size - 1)) % block_size;
    mx_add_term(terms, second_lane, 0, true, MX_FRACTION_ZERO);
    return uses_two_blocks && !is_near ? mx_draw_block_lane(builder, 2)
                                       : draw_reaching_position(builder, lane, distance);
}

static void build_leading_one(struct mx_case_builder *builder, uint64_t index)
{
    const int distance = (int)(index / 2);
    struct mx_term_builder terms = start_terms(builder, distance);
    const size_t lane =
        mx_add_term(&terms, mx_draw_block_lane(builder, 0), 0, false, MX_FRACTION_ZERO);
    const size_t position = mx_add_term(&terms, add_cancelling_term(&terms, lane, distance),
                                        distance, (int)(index % 2), MX_FRACTION_ZERO);
    const int bit_count = mx_get_observable_width(builder->section) - 1 - MX_MAX(distance, 1);
    /* The bits of one element keep the product in its binade. */
    if (position == MX_ADDEND_POSITION)
        mx_add_fraction_bits(builder, MX_ADDEND, 0, bit_count);
    else
        mx_add_fraction_bits(builder, mx_draw_bool(builder) ? MX_X : MX_Y, position, bit_count);
}

/* The addend cancels a product down to each of its own bits. */
static uint64_t count_addend_cancellations(const struct mx_section *section)
{
    return mx_get_port_type(section, MX_ADDEND) && mx_get_dot_shape(section) != MX_SHAPE_LONG
               ? 2 * (uint64_t)(mx_get_observable_width(section) - 1)
               : 0;
}

static void build_addend_cancellation(struct mx_case_builder *builder, uint64_t index)
{
    const struct mx_type *type = mx_get_port_type(builder->section, MX_ADDEND);
    const int bit = (int)(index / 2),
              unused_bits = type->fraction_bits + 1 - mx_get_observable_width(builder->section);
    const bool is_negative = mx_draw_bool(builder);
    struct mx_term_builder terms = start_terms(builder, 0);
    mx_add_term(&terms, mx_draw_lane(builder), 0, !is_negative, MX_FRACTION_ZERO);
    const uint64_t power = mx_truncate_to_code(type, mx_float_make(1, terms.top_exponent)),
                   residue = (UINT64_C(1) << bit | mx_random_draw_bits(&builder->random, bit))
                             << unused_bits;
    /* Below the power of two, an ulp of the addend is half a unit of the grid. */
    const uint64_t magnitude = index % 2 ? power + residue : power - MX_MIN(2 * residue, power);
    mx_set_case_field(builder, MX_ADDEND, 0,
                      mx_apply_sign(type, is_negative, MX_MIN(magnitude, type->max_code)));
}

/*
 * A borrow through each number of bits, and a carry back through them. Past the width, the run of
 * ones rounds up into the next binade.
 */
constexpr int CARRY_CHAIN_EXCESS = 4;

static uint64_t count_carry_chains(const struct mx_section *section)
{
    return mx_get_dot_shape(section) == MX_SHAPE_SHORT_LAST_BLOCK
               ? 0
               : 2 * (uint64_t)MX_MIN(mx_count_any_distances(section),
                                      mx_get_observable_width(section) + CARRY_CHAIN_EXCESS);
}

static void build_carry_chain(struct mx_case_builder *builder, uint64_t index)
{
    const int distance = (int)(index / 2);
    const bool is_negative = mx_draw_bool(builder), carries_back = index % 2;
    struct mx_term_builder terms = start_terms(builder, distance);
    const size_t lane =
        mx_add_term(&terms, mx_draw_lane(builder), 0, is_negative, MX_FRACTION_ZERO);
    mx_add_term(&terms, draw_reaching_position(builder, lane, distance), distance, !is_negative,
                MX_FRACTION_ZERO);
    if (carries_back)
        mx_add_term(&terms, draw_reaching_position(builder, lane, distance), distance, is_negative,
                    MX_FRACTION_ZERO);
}

/* A result in each binade, from scales with each sum and a random difference. */

constexpr int MAX_SPREAD_SCALE_BINADE = 110;

static uint64_t count_binades(const struct mx_section *section)
{
    const struct mx_exponent_range range = mx_get_crossed_binades(section);
    return range.low > range.high
               ? 0
               : (uint64_t)((range.high - range.low) / mx_get_binade_step(section) + 1);
}

static void spread_scales(struct mx_case_builder *builder, size_t block, int exponent)
{
    const struct mx_exponent_range limit = {-MAX_SPREAD_SCALE_BINADE, MAX_SPREAD_SCALE_BINADE};
    const struct mx_type *a = mx_get_port_type(builder->section, MX_X_SCALE);
    if (!a || !a->lacks_zero || a != mx_get_port_type(builder->section, MX_Y_SCALE) ||
        builder->section->keys.down_scale)
        return;
    const int binade = mx_draw_between(builder, mx_clamp(exponent - limit.high, limit),
                                       mx_clamp(exponent - limit.low, limit));
    mx_set_element(builder, MX_X_SCALE, block, binade, false, MX_FRACTION_ZERO);
    mx_set_element(builder, MX_Y_SCALE, block, exponent - binade, false, MX_FRACTION_ZERO);
}

static void build_binade(struct mx_case_builder *builder, uint64_t index)
{
    const struct mx_section *section = builder->section;
    const int binade =
                  mx_get_crossed_binades(section).low + (int)index * mx_get_binade_step(section),
              scale = mx_clamp(binade, mx_get_scale_product_range(section));
    const size_t lane = mx_draw_lane(builder), block = mx_get_block_index(section, lane);
    const bool is_negative = mx_draw_bool(builder);
    mx_set_all_scales(builder, 0, false);
    mx_set_block_scales(builder, block, scale, false);
    spread_scales(builder, block, scale);
    mx_set_product(builder, lane, binade - scale, is_negative, MX_FRACTION_ZERO);
    if (binade == scale && !mx_get_port_type(section, MX_X)->is_unsigned) {
        mx_set_element(builder, MX_X, lane, 0, is_negative, MX_FRACTION_ZERO);
        mx_set_element(builder, MX_Y, lane, 0, false, MX_FRACTION_ZERO);
    }
    const int bit_count =
        MX_MIN(mx_get_observable_width(section) - 1, binade - mx_get_addend_range(section).low);
    mx_add_fraction_bits(builder, mx_draw_bool(builder) ? MX_X : MX_Y, lane, bit_count);
}

/* Where the rounding is specified: both parities and guard bits, with each sticky bit or none. */

constexpr int STICKY_POSITION_COUNT = 32;

static uint64_t count_rounding_patterns(const struct mx_section *section)
{
    return mx_has_rounding_crosses(section) ? 8 * STICKY_POSITION_COUNT : 0;
}

static void build_rounding_pattern(struct mx_case_builder *builder, uint64_t index)
{
    const bool is_negative = index & 1;
    const int last_bit = mx_get_result_type(builder->section)->fraction_bits,
              sticky_offset = (int)(index / 8);
    const int distances[] = {index & 2 ? last_bit : 0, index & 4 ? last_bit + 1 : 0,
                             sticky_offset ? last_bit + 1 + sticky_offset : 0};
    struct mx_term_builder terms = start_terms(builder, last_bit + 1 + sticky_offset);
    const size_t lane =
        mx_add_term(&terms, mx_draw_lane(builder), 0, is_negative, MX_FRACTION_ZERO);
    for (size_t i = 0; i < MX_ARRAY_SIZE(distances); i++)
        if (distances[i])
            mx_add_term(&terms, draw_reaching_position(builder, lane, distances[i]), distances[i],
                        is_negative, MX_FRACTION_ZERO);
}

/*
 * One operand's scale is doubled in the blocks that have one bit of their index set. Any two blocks
 * differ in some bit, so a scale that is read from another block changes an exact sum.
 */
static uint64_t count_scale_indices(const struct mx_section *section)
{
    return 4 * (uint64_t)mx_get_bit_length(mx_get_dot_block_count(section) - 1);
}

static void build_scale_index(struct mx_case_builder *builder, uint64_t index)
{
    const struct mx_section *section = builder->section;
    const bool is_inverted = index / 2 % 2;
    mx_set_all_scales(builder, 0, false);
    for (size_t block = 0; block < mx_get_dot_block_count(section); block++) {
        const int binade = (block >> index / 4 & 1) != is_inverted;
        mx_set_element(builder, MX_X_SCALE, block, index % 2 ? binade : 0, false, MX_FRACTION_ZERO);
        mx_set_element(builder, MX_Y_SCALE, block, index % 2 ? 0 : binade, false, MX_FRACTION_ZERO);
        const size_t lane = mx_draw_block_lane(builder, block);
        mx_set_product(builder, lane, mx_draw_between(builder, -2, 0), false, MX_FRACTION_RANDOM);
    }
}

const struct mx_family mx_dot_sum_families[] = {
    {"largest-sum", MX_CROSS, count_tree_sums, build_tree_sum},
    {"survivor", MX_DIRECTED, count_leading_ones, build_leading_one},
    {"addend-cancel", MX_CROSS, count_addend_cancellations, build_addend_cancellation},
    {"carry-chain", MX_DIRECTED, count_carry_chains, build_carry_chain},
    {"binade", MX_CROSS, count_binades, build_binade},
    {"guard-sticky", MX_CROSS, count_rounding_patterns, build_rounding_pattern},
    {"scale-index", MX_CROSS, count_scale_indices, build_scale_index},
    {.name = nullptr},
};
