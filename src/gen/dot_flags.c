/* Dot families for the logic that merges the NaN and Inf flags of lanes, blocks and the addend. */
#include "gen/class_terms.h"

/*
 * Each ordered pair of special values, several times over an exact sum: in two lanes of a block, in
 * two blocks, and in a block and the addend.
 */

enum special_value {
    POSITIVE_INF,
    NEGATIVE_INF,
    NAN_VALUE,
    NAN_SCALE
};

enum pair_location {
    IN_ONE_BLOCK,
    IN_TWO_BLOCKS,
    IN_BLOCK_AND_ADDEND,
    PAIR_LOCATION_COUNT
};

constexpr uint64_t SPECIAL_PAIR_REPEAT_COUNT = 6;

static unsigned get_special_values(unsigned class_mask)
{
    return (class_mask >> MX_CLASS_INF & 1 ? 1U << POSITIVE_INF | 1U << NEGATIVE_INF : 0) |
           (class_mask >> MX_CLASS_NAN & 1) << NAN_VALUE;
}

static unsigned get_block_values(const struct mx_section *section)
{
    const bool has_scales =
        mx_get_port_type(section, MX_X_SCALE) || mx_get_port_type(section, MX_Y_SCALE);
    return get_special_values(mx_get_element_classes(section)) | (unsigned)has_scales << NAN_SCALE;
}

/* The values of the second of the pair, as a mask; 0 if the section lacks the location. */
static unsigned get_second_values(const struct mx_section *section, enum pair_location location)
{
    if (location == IN_BLOCK_AND_ADDEND)
        return get_special_values(mx_get_class_mask(mx_get_port_type(section, MX_ADDEND)));
    if (location == IN_TWO_BLOCKS)
        return mx_get_dot_block_count(section) > 1 ? get_block_values(section) : 0;
    return mx_has_lane_crosses(section) && mx_get_block_lanes(section, 0).end > 1
               ? get_special_values(mx_get_element_classes(section))
               : 0;
}

static uint64_t count_location_pairs(const struct mx_section *section, enum pair_location location)
{
    return SPECIAL_PAIR_REPEAT_COUNT * mx_count_set_bits(get_block_values(section)) *
           mx_count_set_bits(get_second_values(section, location));
}

static uint64_t count_special_pairs(const struct mx_section *section)
{
    uint64_t count = 0;
    for (int location = 0; location < PAIR_LOCATION_COUNT; location++)
        count += count_location_pairs(section, location);
    return count;
}

static void set_special_value(struct mx_case_builder *builder, size_t position,
                              enum special_value value)
{
    const struct mx_section *section = builder->section;
    const enum mx_operand_class operand_class = value >= NAN_VALUE ? MX_CLASS_NAN : MX_CLASS_INF;
    const bool draw = mx_draw_bool(builder),
               is_negative = value == NAN_VALUE ? draw : value == NEGATIVE_INF,
               is_scale_a = mx_get_port_type(section, MX_X_SCALE) &&
                            (draw || !mx_get_port_type(section, MX_Y_SCALE));
    if (position == MX_ADDEND_POSITION)
        mx_set_class(builder, MX_ADDEND, 0, operand_class, is_negative);
    else if (value == NAN_SCALE)
        mx_set_class(builder, is_scale_a ? MX_X_SCALE : MX_Y_SCALE,
                     mx_get_block_index(section, position), operand_class, false);
    else
        mx_set_product_class(builder, position, operand_class, is_negative);
}

static void build_special_pair(struct mx_case_builder *builder, uint64_t index)
{
    const struct mx_section *section = builder->section;
    enum pair_location location = IN_ONE_BLOCK;
    for (; index >= count_location_pairs(section, location); location++)
        index -= count_location_pairs(section, location);
    const unsigned first = mx_take_bit(get_block_values(section), &index),
                   second = mx_take_bit(get_second_values(section, location), &index);
    mx_build_exact_sum(builder, index);
    const struct mx_position_pair positions =
        location == IN_ONE_BLOCK ? mx_draw_lanes_of_one_block(builder)
        : location == IN_TWO_BLOCKS
            ? mx_draw_lanes_of_two_blocks(builder)
            : (struct mx_position_pair){mx_draw_lane(builder), MX_ADDEND_POSITION};
    set_special_value(builder, positions.first, first);
    set_special_value(builder, positions.second, second);
}

/* Each of mx_special_products in each lane of a block, and the blocks in turn. */

static unsigned get_special_product_mask(const struct mx_section *section)
{
    unsigned mask = 0;
    for (int i = 0; i < MX_SPECIAL_PRODUCT_COUNT; i++)
        mask |=
            (mx_get_class_mask(mx_get_port_type(section, MX_X)) >> mx_special_products[i][0] &
             mx_get_class_mask(mx_get_port_type(section, MX_Y)) >> mx_special_products[i][1] & 1)
            << i;
    return mask;
}

static uint64_t count_special_products(const struct mx_section *section)
{
    return mx_has_lane_crosses(section) ? mx_count_set_bits(get_special_product_mask(section)) *
                                              mx_get_block_lanes(section, 0).end
                                        : 0;
}

static void build_special_product(struct mx_case_builder *builder, uint64_t index)
{
    const struct mx_section *section = builder->section;
    const enum mx_operand_class *classes =
        mx_special_products[mx_take_bit(get_special_product_mask(section), &index)];
    const size_t block = mx_random_draw_below(&builder->random, mx_get_dot_block_count(section)),
                 lane = mx_get_block_lanes(section, block).first + (size_t)index;
    mx_set_scales_for_product(builder, 0);
    mx_set_class(builder, MX_X, lane, classes[0], mx_draw_bool(builder));
    mx_set_class(builder, MX_Y, lane, classes[1], mx_draw_bool(builder));
}

/*
 * Two special values in adjacent lanes. Each node of any tree or chain that keeps the lanes in
 * order joins one such pair, so each gate that merges the flags has both inputs set.
 */

static const struct flag_pair {
    enum mx_operand_class operand_class;
    bool is_negative[2];
} flag_pairs[] = {{MX_CLASS_NAN, {false, false}},
                  {MX_CLASS_INF, {false, false}},
                  {MX_CLASS_INF, {true, true}},
                  {MX_CLASS_INF, {false, true}}};

static uint64_t count_flag_pairs(const struct mx_section *section)
{
    const unsigned class_mask = mx_get_element_classes(section);
    if (!mx_has_lane_crosses(section) || !(class_mask >> MX_CLASS_NAN & 1))
        return 0;
    /* Several blocks have only the first two pairs, which test the same tree. */
    const uint64_t kind_count = !(class_mask >> MX_CLASS_INF & 1)     ? 1
                                : mx_get_dot_block_count(section) > 1 ? 2
                                                                      : MX_ARRAY_SIZE(flag_pairs);
    return (mx_get_lane_count(section) - 1) * kind_count;
}

static void build_flag_pair(struct mx_case_builder *builder, uint64_t index)
{
    const size_t pair_count = mx_get_lane_count(builder->section) - 1;
    const struct flag_pair *pair = &flag_pairs[index / pair_count];
    mx_set_scales_for_product(builder, 0);
    for (size_t i = 0; i < 2; i++)
        mx_set_product_class(builder, (size_t)(index % pair_count) + i, pair->operand_class,
                             pair->is_negative[i]);
}

constexpr size_t MAX_SPECIAL_BLOCKS = 64;

static uint64_t count_special_blocks(const struct mx_section *section)
{
    return MX_MIN(1 + (mx_get_lane_count(section) - 1) / (size_t)section->keys.block,
                  MAX_SPECIAL_BLOCKS);
}

/* A long case has a NaN or Inf element in each block, whose flag must survive the later ones. */
static uint64_t count_block_specials(const struct mx_section *section)
{
    return mx_get_dot_shape(section) == MX_SHAPE_LONG &&
                   mx_get_element_classes(section) >> MX_CLASS_NAN & 1
               ? count_special_blocks(section)
               : 0;
}

static void build_block_special(struct mx_case_builder *builder, uint64_t index)
{
    const uint64_t count = count_special_blocks(builder->section),
                   lane_count = mx_get_lane_count(builder->section);
    const struct mx_lane_range lanes = {(size_t)(index * lane_count / count),
                                        (size_t)((index + 1) * lane_count / count)};
    const bool is_inf = index % 2 && mx_get_element_classes(builder->section) >> MX_CLASS_INF & 1;
    mx_build_exact_sum(builder, index);
    const size_t lane = mx_draw_lane_in(builder, lanes);
    mx_set_product_class(builder, lane, is_inf ? MX_CLASS_INF : MX_CLASS_NAN,
                         mx_draw_bool(builder));
    /* Half of them multiply a zero. */
    if (index % 4 >= 2) {
        const bool is_a_finite = mx_is_finite(mx_get_port_type(builder->section, MX_X),
                                              mx_get_case_field(builder, MX_X, lane));
        mx_set_case_field(builder, is_a_finite ? MX_X : MX_Y, lane, 0);
    }
}

const struct mx_family mx_dot_flag_families[] = {
    {"special-pairs", MX_CROSS, count_special_pairs, build_special_pair},
    {"lane-clash", MX_CROSS, count_special_products, build_special_product},
    {"flag-tree", MX_CROSS, count_flag_pairs, build_flag_pair},
    {"block-special", MX_CROSS, count_block_specials, build_block_special},
    {.name = nullptr},
};
