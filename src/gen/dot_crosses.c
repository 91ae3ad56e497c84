/* The extent of each cross of a dot product's inputs, in a given section. */
#include "gen/dot_crosses.h"

#include "checker/interval.h"

/* With more pairs than this, which is all those of two FP6 codes, a lane has a share of them. */
constexpr uint32_t MAX_PAIRS_PER_LANE = 4096;

constexpr size_t MAX_TREE_NODES = 31;
constexpr size_t MAX_TREE_NODES_OF_LONG_CASE = 7;
constexpr int MAX_ZERO_OCTAVES = 8;
constexpr int FAR_DISTANCES_OF_SHORT_BLOCK = 16;

const enum mx_operand_class mx_special_products[MX_SPECIAL_PRODUCT_COUNT][2] = {
    {MX_CLASS_NAN, MX_CLASS_NAN}, {MX_CLASS_NAN, MX_CLASS_ZERO}, {MX_CLASS_ZERO, MX_CLASS_NAN},
    {MX_CLASS_INF, MX_CLASS_INF}, {MX_CLASS_INF, MX_CLASS_NAN},
};

enum mx_dot_shape mx_get_dot_shape(const struct mx_section *section)
{
    if (mx_get_lane_count(section) > MX_MAX_SAMPLED_LANES)
        return MX_SHAPE_LONG;
    if (mx_get_dot_block_count(section) == 1)
        return MX_SHAPE_ONE_BLOCK;
    return section->keys.length % section->keys.block ? MX_SHAPE_SHORT_LAST_BLOCK
                                                      : MX_SHAPE_WHOLE_BLOCKS;
}

int mx_get_observable_width(const struct mx_section *section)
{
    const struct mx_type *out = mx_get_result_type(section);
    if (!out)
        return MX_MIN(MX_GET_FIXED_BITS(section->keys.out) - 1, 64);
    return MX_MIN(section->keys.acc == MX_ACC_ANY ? section->keys.width : INT_MAX,
                  out->fraction_bits + 1);
}

static struct mx_exponent_range intersect_ranges(struct mx_exponent_range a,
                                                 struct mx_exponent_range b)
{
    return (struct mx_exponent_range){.low = MX_MAX(a.low, b.low), .high = MX_MIN(a.high, b.high)};
}

struct mx_exponent_range mx_get_term_range(const struct mx_section *section)
{
    return mx_add_ranges(mx_get_element_product_range(section),
                         mx_get_scale_product_range(section));
}

static struct mx_exponent_range get_normal_range(const struct mx_type *type)
{
    return (struct mx_exponent_range){.low = mx_get_min_exponent(type),
                                      .high = mx_get_max_exponent(type)};
}

struct mx_exponent_range mx_get_normal_result_range(const struct mx_section *section)
{
    const struct mx_type *out = mx_get_result_type(section);
    return out ? intersect_ranges(get_normal_range(out), get_normal_range(&mx_types[MX_F32]))
               : mx_get_safe_range(section);
}

struct mx_exponent_range mx_get_leading_term_range(const struct mx_section *section)
{
    return intersect_ranges(mx_get_term_range(section), mx_get_normal_result_range(section));
}

struct mx_exponent_range mx_get_addend_range(const struct mx_section *section)
{
    const struct mx_type *out = mx_get_result_type(section);
    struct mx_exponent_range range = mx_get_normal_result_range(section);
    range.low -= out ? MX_MIN(out->fraction_bits, mx_types[MX_F32].fraction_bits) : 0;
    return range;
}

struct mx_exponent_range mx_get_leading_product_range(const struct mx_section *section)
{
    const struct mx_exponent_range terms = mx_get_leading_term_range(section),
                                   scales = mx_get_scale_product_range(section);
    return intersect_ranges(mx_get_element_product_range(section),
                            (struct mx_exponent_range){.low = terms.low - scales.high,
                                                       .high = terms.high - scales.low});
}

bool mx_has_wide_products(const struct mx_section *section)
{
    const struct mx_exponent_range range = mx_get_leading_product_range(section);
    return range.high - range.low > mx_get_observable_width(section);
}

static int get_max_distance(const struct mx_section *section, enum mx_term_pair pair)
{
    const int max_leading_exponent = mx_get_leading_term_range(section).high,
              min_term_exponent = mx_get_term_range(section).low;
    if (pair == MX_PAIR_PRODUCTS)
        return mx_get_leading_product_range(section).high -
               mx_get_element_product_range(section).low;
    if (pair == MX_PAIR_BLOCKS)
        return max_leading_exponent - min_term_exponent;
    return pair == MX_PAIR_ADDEND_ABOVE ? mx_get_addend_range(section).high - min_term_exponent
                                        : max_leading_exponent - mx_get_addend_range(section).low;
}

static bool has_pair(const struct mx_section *section, enum mx_term_pair pair)
{
    const struct mx_exponent_range leading_range = mx_get_leading_term_range(section);
    return leading_range.low <= leading_range.high &&
           (pair == MX_PAIR_PRODUCTS ? mx_get_lane_count(section) > 1
            : pair == MX_PAIR_BLOCKS ? mx_get_dot_block_count(section) > 1
                                     : section->keys.addend);
}

int mx_count_distances(const struct mx_section *section, enum mx_term_pair pair)
{
    if (!has_pair(section, pair))
        return 0;
    const int count = get_max_distance(section, pair) + 1;
    return mx_get_dot_shape(section) == MX_SHAPE_SHORT_LAST_BLOCK
               ? MX_MIN(count, mx_get_observable_width(section) + FAR_DISTANCES_OF_SHORT_BLOCK)
               : count;
}

int mx_count_scale_differences(const struct mx_section *section)
{
    const struct mx_exponent_range scales = mx_get_scale_product_range(section);
    const int max_exponent = mx_get_leading_term_range(section).high;
    return scales.high >= max_exponent
               ? MX_MIN(mx_count_distances(section, MX_PAIR_BLOCKS), max_exponent - scales.low + 1)
               : 0;
}

int mx_count_any_distances(const struct mx_section *section)
{
    return MX_MAX(MX_MAX(mx_count_distances(section, MX_PAIR_PRODUCTS),
                         mx_count_distances(section, MX_PAIR_BLOCKS)),
                  mx_count_distances(section, MX_PAIR_ADDEND_BELOW));
}

int mx_count_leading_one_positions(const struct mx_section *section)
{
    const int count = MX_MIN(mx_count_any_distances(section), mx_get_observable_width(section));
    return mx_has_hardware_accumulator(&section->keys) && mx_get_result_type(section)
               ? MX_MIN(count, MX_MAX(mx_get_accumulator_width(section), 0))
               : count;
}

int mx_count_zero_octaves(const struct mx_section *section, enum mx_term_pair pair)
{
    /* The zero has its exponent from its scales, and stays in range with the sum below it. */
    const int high = MX_MIN(mx_get_scale_product_range(section).high,
                            mx_get_normal_result_range(section).high),
              low = pair == MX_PAIR_BLOCKS ? mx_get_leading_term_range(section).low
                                           : mx_get_normal_result_range(section).low;
    return has_pair(section, pair) && high > low
               ? MX_MIN(mx_get_bit_length((uint64_t)(high - low)), MAX_ZERO_OCTAVES)
               : 0;
}

struct mx_exponent_range mx_get_crossed_binades(const struct mx_section *section)
{
    return intersect_ranges(mx_get_term_range(section), mx_get_addend_range(section));
}

int mx_get_binade_step(const struct mx_section *section)
{
    static const int steps[] = {[MX_SHAPE_ONE_BLOCK] = 1,
                                [MX_SHAPE_WHOLE_BLOCKS] = 11,
                                [MX_SHAPE_SHORT_LAST_BLOCK] = 23,
                                [MX_SHAPE_LONG] = 92};
    /* The distances from an addend already put results in most binades. */
    return steps[mx_get_dot_shape(section)] + (section->keys.addend ? 2 : 0);
}

bool mx_has_rounding_crosses(const struct mx_section *section)
{
    const struct mx_type *out = mx_get_result_type(section);
    return out && mx_get_dot_shape(section) != MX_SHAPE_LONG &&
           (section->keys.acc != MX_ACC_ANY || mx_has_store(out, section->keys.width));
}

static struct mx_multiplier_axis get_multiplier_axis(const struct mx_type *type)
{
    if (!type || type->bit_width > 8 || type->lacks_zero)
        return (struct mx_multiplier_axis){.count = 0};
    if (type->bit_width == 8 && !type->is_integer)
        return (struct mx_multiplier_axis){MX_VALUES_SIGNIFICANDS, 2U << type->fraction_bits};
    if (!type->is_integer)
        return (struct mx_multiplier_axis){MX_VALUES_CODES, 1U << type->bit_width};
    return (struct mx_multiplier_axis){MX_VALUES_MAGNITUDES, (uint32_t)type->max_code + 2};
}

struct mx_multiplier_cross mx_get_multiplier_cross(const struct mx_section *section)
{
    struct mx_multiplier_cross cross = {.a = get_multiplier_axis(mx_get_port_type(section, MX_X)),
                                        .b = get_multiplier_axis(mx_get_port_type(section, MX_Y))};
    cross.is_in_every_lane =
        mx_has_lane_crosses(section) && cross.a.count * cross.b.count <= MAX_PAIRS_PER_LANE;
    return cross;
}

bool mx_has_lane_codes(const struct mx_section *section, enum mx_port_id port)
{
    return mx_has_lane_crosses(section) &&
           get_multiplier_axis(mx_get_port_type(section, port)).values == MX_VALUES_SIGNIFICANDS;
}

struct mx_multiplier_cross mx_get_scale_multiplier_cross(const struct mx_section *section)
{
    return (struct mx_multiplier_cross){
        .a = get_multiplier_axis(mx_get_port_type(section, MX_X_SCALE)),
        .b = get_multiplier_axis(mx_get_port_type(section, MX_Y_SCALE)),
        .is_in_every_lane = mx_has_lane_crosses(section)};
}

static size_t count_tree_leaves(const struct mx_section *section)
{
    return (size_t)1 << mx_get_bit_length(mx_get_lane_count(section) - 1);
}

size_t mx_count_tree_nodes(const struct mx_section *section)
{
    return MX_MIN(MX_MAX(count_tree_leaves(section) - 1, 1),
                  mx_get_dot_shape(section) >= MX_SHAPE_SHORT_LAST_BLOCK
                      ? MAX_TREE_NODES_OF_LONG_CASE
                      : MAX_TREE_NODES);
}

struct mx_lane_range mx_get_node_lanes(const struct mx_section *section, size_t node)
{
    const int level = mx_get_bit_length(node) - 1;
    const size_t size = count_tree_leaves(section) >> level,
                 first_lane = (node - ((size_t)1 << level)) * size,
                 lane_count = mx_get_lane_count(section);
    return (struct mx_lane_range){.first = MX_MIN(first_lane, lane_count),
                                  .end = MX_MIN(first_lane + size, lane_count)};
}
