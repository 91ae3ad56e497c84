/* Declares the points of the crosses that a section of dot products can reach. */
#include <float.h>

#include "coverage/dot_crosses.h"
#include "coverage/points.h"
#include "gen/dot_crosses.h"

static void declare_point(struct mx_coverage_points *points, enum mx_point_group_id group,
                          size_t first, size_t second, size_t third)
{
    mx_declare_index(points, group,
                     mx_get_cross_index(group, (struct mx_cross_point){{first, second, third}}));
}

/* Declares every point whose coordinates are below the three counts. */
static void declare_box(struct mx_coverage_points *points, enum mx_point_group_id group,
                        size_t first_count, size_t second_count, size_t third_count)
{
    for (size_t first = first_count; first-- > 0;)
        for (size_t second = 0; second < second_count; second++)
            for (size_t third = 0; third < third_count; third++)
                declare_point(points, group, first, second, third);
}

/* Declares every point whose coordinates are bits of the three masks. */
static void declare_masks(struct mx_coverage_points *points, enum mx_point_group_id group,
                          unsigned first_mask, unsigned second_mask, unsigned third_mask)
{
    for (size_t first = 0; first_mask >> first; first++)
        for (size_t second = 0; second_mask >> second; second++)
            for (size_t third = 0; third_mask >> third; third++)
                if (first_mask >> first & second_mask >> second & third_mask >> third & 1)
                    declare_point(points, group, first, second, third);
}

static unsigned get_port_classes(const struct mx_section *section, enum mx_port_id port)
{
    return mx_get_class_mask(mx_get_port_type(section, port));
}

static void declare_classes(struct mx_coverage_points *points, const struct mx_section *section)
{
    const unsigned a = get_port_classes(section, MX_X), b = get_port_classes(section, MX_Y),
                   a_scale = get_port_classes(section, MX_X_SCALE) & ~(1U << MX_CLASS_NORMAL),
                   b_scale = get_port_classes(section, MX_Y_SCALE) & ~(1U << MX_CLASS_NORMAL),
                   addend = get_port_classes(section, MX_ADDEND);
    declare_masks(points, MX_GROUP_DOT_CLASSES, a, b, 1);
    if (mx_get_dot_block_count(section) > 1)
        declare_masks(points, MX_GROUP_DOT_BLOCK_CLASSES, a | b, a | b, 1);
    if (!mx_has_lane_crosses(section))
        return;
    const size_t block_size = mx_get_block_lanes(section, 0).end;
    if (block_size > 1)
        declare_masks(points, MX_GROUP_DOT_LANE_CLASSES, a | b, a | b, 1);
    declare_masks(points, MX_GROUP_DOT_SCALE_CLASSES, a, b, a_scale | b_scale);
    declare_masks(points, MX_GROUP_DOT_ADDEND_CLASSES, a, b, addend);
    declare_masks(points, MX_GROUP_DOT_TWO_SCALES, a_scale, b_scale, 1);
    declare_masks(points, MX_GROUP_DOT_SCALE_AND_ADDEND, a_scale | b_scale, addend, 1);
    for (size_t lane = 0; lane < block_size; lane++)
        for (int i = 0; i < MX_SPECIAL_PRODUCT_COUNT; i++)
            if (a >> mx_special_products[i][0] & b >> mx_special_products[i][1] & 1)
                declare_point(points, MX_GROUP_DOT_LANE_CLASH, lane, mx_special_products[i][0],
                              mx_special_products[i][1]);
    for (size_t lane = 1; lane < mx_get_lane_count(section); lane++)
        for (size_t special = MX_CLASS_INF; special <= MX_CLASS_NAN; special++)
            if ((a | b) >> special & 1)
                declare_point(points, MX_GROUP_DOT_FLAG_TREE, lane, special, 0);
}

/* The codes and the special values of one operand's decoder, in each lane. */
static void declare_decoders(struct mx_coverage_points *points, const struct mx_section *section,
                             bool is_b)
{
    const enum mx_port_id port = is_b ? MX_Y : MX_X;
    const struct mx_type *type = mx_get_port_type(section, port);
    const unsigned classes = mx_get_result_type(section) ? mx_get_class_mask(type) : 0;
    const size_t flag_count =
                     classes >> MX_CLASS_INF & 1 ? MX_LANE_FLAG_COUNT : classes >> MX_CLASS_NAN & 1,
                 max_magnitude = mx_has_lane_codes(section, port) ? (size_t)type->max_code : 0;
    for (size_t lane = 0; lane < mx_get_lane_count(section); lane++) {
        for (size_t flag = 0; flag < flag_count; flag++)
            declare_point(points, MX_GROUP_DOT_LANE_SPECIAL, lane, is_b, flag);
        for (size_t magnitude = 1; magnitude <= max_magnitude; magnitude++)
            declare_point(points, MX_GROUP_DOT_LANE_CODE, lane, is_b, magnitude);
    }
}

static void declare_multipliers(struct mx_coverage_points *points, const struct mx_section *section)
{
    const struct mx_multiplier_cross elements = mx_get_multiplier_cross(section),
                                     scales = mx_get_scale_multiplier_cross(section);
    if (elements.is_in_every_lane)
        declare_box(points, MX_GROUP_DOT_LANE_PAIR, mx_get_lane_count(section), elements.a.count,
                    elements.b.count);
    else
        declare_box(points, MX_GROUP_DOT_PAIR, elements.a.count, elements.b.count, 1);
    declare_box(points, MX_GROUP_DOT_SCALE_PAIR, scales.a.count, scales.b.count, 1);
    for (int is_b = 0; is_b < 2 && mx_has_lane_crosses(section); is_b++)
        declare_decoders(points, section, is_b);
}

static void declare_distances(struct mx_coverage_points *points, const struct mx_section *section)
{
    const enum mx_dot_shape shape = mx_get_dot_shape(section);
    for (int distance = 1; distance < mx_count_distances(section, MX_PAIR_BLOCKS); distance++)
        declare_point(points, MX_GROUP_DOT_BLOCK_DISTANCE, (size_t)distance, 0, 0);
    for (int difference = 1; difference < mx_count_scale_differences(section); difference++)
        declare_point(points, MX_GROUP_DOT_SCALE_DIFFERENCE, (size_t)difference, 0, 0);
    if (shape == MX_SHAPE_WHOLE_BLOCKS && mx_get_block_lanes(section, 0).end > 1)
        declare_box(points, MX_GROUP_DOT_LOCAL_DISTANCE, mx_get_dot_block_count(section),
                    (size_t)mx_count_distances(section, MX_PAIR_PRODUCTS), 1);
    for (size_t block = 1; block < mx_get_dot_block_count(section); block++)
        for (size_t bit = 0; block >> bit; bit++)
            declare_point(points, MX_GROUP_DOT_SCALE_INDEX, block, bit, 0);
    for (enum mx_term_pair pair = MX_PAIR_BLOCKS; pair <= MX_PAIR_ADDEND_BELOW; pair += 2)
        for (int octave = 0; octave < mx_count_zero_octaves(section, pair); octave++)
            declare_point(points, MX_GROUP_DOT_ZERO_EXPONENT, pair != MX_PAIR_BLOCKS,
                          (size_t)octave, 0);
    if (shape == MX_SHAPE_LONG)
        return;
    for (size_t lane = 0; lane < mx_get_lane_count(section) && shape <= MX_SHAPE_WHOLE_BLOCKS;
         lane++)
        for (int distance = 1; distance < mx_count_distances(section, MX_PAIR_PRODUCTS); distance++)
            declare_point(points, MX_GROUP_DOT_LANE_DISTANCE, lane, (size_t)distance, 0);
    for (enum mx_term_pair pair = MX_PAIR_ADDEND_ABOVE; pair <= MX_PAIR_ADDEND_BELOW; pair++)
        for (int distance = 1; distance < mx_count_distances(section, pair); distance++)
            declare_point(points, MX_GROUP_DOT_ADDEND_DISTANCE, pair == MX_PAIR_ADDEND_BELOW,
                          (size_t)distance, 0);
}

static void declare_sums(struct mx_coverage_points *points, const struct mx_section *section)
{
    for (size_t node = 1; node <= mx_count_tree_nodes(section); node++) {
        const struct mx_lane_range lanes = mx_get_node_lanes(section, node);
        for (size_t sign = 0; sign < 2 && lanes.first < lanes.end; sign++)
            declare_point(points, MX_GROUP_DOT_TREE_NODE, node, sign, 0);
    }
    const struct mx_exponent_range binades = mx_get_crossed_binades(section);
    for (int binade = binades.low; binade <= binades.high; binade += mx_get_binade_step(section))
        declare_point(points, MX_GROUP_DOT_BINADE, (size_t)binade + MX_EXPONENT_BIAS, 0, 0);
    if (!mx_has_lane_crosses(section) || mx_get_block_lanes(section, 0).end < 3)
        return;
    declare_box(points, MX_GROUP_DOT_LEADING_ONE, (size_t)mx_count_leading_one_positions(section),
                2, 1);
}

/* The lengths of the runs of ones that a borrow leaves, and the bits that decide a rounding. */
static void declare_low_bits(struct mx_coverage_points *points, const struct mx_section *section)
{
    const int guard_distance = mx_get_result_type(section)->fraction_bits + 1;
    if (!mx_has_lane_crosses(section) || mx_get_block_lanes(section, 0).end < 4)
        return;
    for (int ones = 1; ones < mx_count_leading_one_positions(section); ones++)
        declare_point(points, MX_GROUP_DOT_BORROW, (size_t)ones, 0, 0);
    const int offset_count =
        MX_MIN(mx_count_distances(section, MX_PAIR_PRODUCTS), DBL_MANT_DIG) - guard_distance;
    if (mx_has_rounding_crosses(section) && offset_count > 0)
        declare_box(points, MX_GROUP_DOT_ROUNDING, 4, (size_t)offset_count, 1);
}

void mx_declare_dot_crosses(struct mx_coverage_points *points)
{
    const struct mx_section *section = points->section;
    for (size_t port = 0; port < MX_FIRST_OUTPUT; port++)
        if (section->ports[port].lane_count)
            declare_point(points, MX_GROUP_DOT_ONE_FIELD, port, 0, 0);
    /* An unsigned element has no zero product or sign, and a fixed-point result no exponent. */
    if (mx_get_port_type(section, MX_X)->is_unsigned ||
        mx_get_port_type(section, MX_Y)->is_unsigned)
        return;
    declare_multipliers(points, section);
    if (!mx_get_result_type(section))
        return;
    if (mx_get_dot_shape(section) != MX_SHAPE_LONG)
        declare_classes(points, section);
    declare_distances(points, section);
    declare_sums(points, section);
    declare_low_bits(points, section);
}
