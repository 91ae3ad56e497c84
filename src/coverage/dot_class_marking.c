/*
 * Marks the classes of a dot product's operands. A combination counts only if the case has no Inf
 * or NaN outside it, which would mask it.
 */
#include "coverage/dot_crosses.h"
#include "coverage/points.h"
#include "gen/dot_crosses.h"

/* A missing port counts as normal. */
static enum mx_operand_class classify_field(const struct mx_batch *row, enum mx_port_id port,
                                            size_t lane)
{
    const struct mx_type *type = row->section->ports[port].type;
    return type ? mx_classify_code(type, mx_get_field(row, port, 0, lane)) : MX_CLASS_NORMAL;
}

/* 1 for Inf and NaN, and otherwise 0. */
static size_t count_special(enum mx_operand_class operand_class)
{
    return operand_class >= MX_CLASS_INF;
}

static size_t count_special_fields(const struct mx_batch *row)
{
    size_t count = 0;
    for (int port = 0; port < MX_FIRST_OUTPUT; port++)
        for (size_t lane = 0; lane < row->section->ports[port].lane_count; lane++)
            count += count_special(classify_field(row, port, lane));
    return count;
}

/* The class of whichever element decides the most about the product. */
static enum mx_operand_class classify_product(enum mx_operand_class a, enum mx_operand_class b)
{
    const enum mx_operand_class lower = a < b ? a : b, higher = a < b ? b : a;
    if (count_special(higher))
        return lower == MX_CLASS_ZERO ? MX_CLASS_NAN : higher;
    return lower == MX_CLASS_NORMAL ? higher : lower;
}

struct class_marker {
    const struct mx_coverage_points *points;
    const struct mx_batch *row;
    size_t special_count;
    enum mx_operand_class addend;
    unsigned earlier_block_classes; /* a mask of the products' classes */
};

static bool is_unmasked(const struct class_marker *marker, enum mx_operand_class first,
                        enum mx_operand_class second, enum mx_operand_class third)
{
    return count_special(first) + count_special(second) + count_special(third) ==
           marker->special_count;
}

static void mark_pair(const struct class_marker *marker, enum mx_point_group_id group,
                      enum mx_operand_class first, enum mx_operand_class second)
{
    if (is_unmasked(marker, first, second, MX_CLASS_NORMAL))
        mx_mark_cross(marker->points, group, first, second, 0);
}

static void mark_triple(const struct class_marker *marker, enum mx_point_group_id group,
                        enum mx_operand_class a, enum mx_operand_class b,
                        enum mx_operand_class third)
{
    if (is_unmasked(marker, a, b, third))
        mx_mark_cross(marker->points, group, a, b, third);
}

static void mark_with_earlier(const struct class_marker *marker, enum mx_point_group_id group,
                              unsigned earlier_classes, enum mx_operand_class later)
{
    for (unsigned earlier = 0; earlier < MX_CLASS_COUNT; earlier++)
        if (earlier_classes >> earlier & 1)
            mark_pair(marker, group, earlier, later);
}

/* Marks the only Inf or NaN of a case. */
static void mark_lane_flag(const struct class_marker *marker, size_t lane, enum mx_operand_class a,
                           enum mx_operand_class b)
{
    const struct mx_batch *row = marker->row;
    const bool is_negative =
        mx_is_negative(row->section->ports[MX_X].type, mx_get_field(row, MX_X, 0, lane)) !=
        mx_is_negative(row->section->ports[MX_Y].type, mx_get_field(row, MX_Y, 0, lane));
    const enum mx_lane_flag flag = a == MX_CLASS_NAN || b == MX_CLASS_NAN ? MX_FLAG_NAN
                                   : a == MX_CLASS_ZERO || b == MX_CLASS_ZERO
                                       ? MX_FLAG_INF_TIMES_ZERO
                                   : is_negative ? MX_FLAG_NEGATIVE_INF
                                                 : MX_FLAG_POSITIVE_INF;
    mx_mark_cross(marker->points, MX_GROUP_DOT_LANE_SPECIAL, lane, count_special(b), flag);
}

static void mark_special_lane(const struct class_marker *marker, size_t lane, size_t lane_in_block,
                              enum mx_operand_class a, enum mx_operand_class b)
{
    if (is_unmasked(marker, a, b, MX_CLASS_NORMAL))
        mx_mark_cross(marker->points, MX_GROUP_DOT_LANE_CLASH, lane_in_block, a, b);
    if (marker->special_count == 1)
        mark_lane_flag(marker, lane, a, b);
    const enum mx_operand_class product = classify_product(a, b);
    if (lane > 0 && marker->special_count == 2 &&
        product == classify_product(classify_field(marker->row, MX_X, lane - 1),
                                    classify_field(marker->row, MX_Y, lane - 1)))
        mx_mark_cross(marker->points, MX_GROUP_DOT_FLAG_TREE, lane, product, 0);
}

static void mark_block(struct class_marker *marker, size_t block)
{
    const struct mx_lane_range lanes = mx_get_block_lanes(marker->row->section, block);
    const enum mx_operand_class scales[] = {classify_field(marker->row, MX_X_SCALE, block),
                                            classify_field(marker->row, MX_Y_SCALE, block)};
    bool has_pair[MX_CLASS_COUNT][MX_CLASS_COUNT] = {};
    unsigned earlier_classes[MX_CLASS_COUNT] = {}, block_classes = 0;
    for (size_t lane = lanes.first; lane < lanes.end; lane++) {
        const enum mx_operand_class a = classify_field(marker->row, MX_X, lane),
                                    b = classify_field(marker->row, MX_Y, lane),
                                    product = classify_product(a, b);
        has_pair[a][b] = true;
        earlier_classes[product] |= block_classes;
        block_classes |= 1U << product;
        if (count_special(product))
            mark_special_lane(marker, lane, lane - lanes.first, a, b);
    }
    for (unsigned a = 0; a < MX_CLASS_COUNT; a++) {
        mark_with_earlier(marker, MX_GROUP_DOT_LANE_CLASSES, earlier_classes[a], a);
        if (block_classes >> a & 1)
            mark_with_earlier(marker, MX_GROUP_DOT_BLOCK_CLASSES, marker->earlier_block_classes, a);
        for (unsigned b = 0; b < MX_CLASS_COUNT; b++) {
            if (!has_pair[a][b])
                continue;
            mark_pair(marker, MX_GROUP_DOT_CLASSES, a, b);
            mark_triple(marker, MX_GROUP_DOT_ADDEND_CLASSES, a, b, marker->addend);
            mark_triple(marker, MX_GROUP_DOT_SCALE_CLASSES, a, b, scales[0]);
            mark_triple(marker, MX_GROUP_DOT_SCALE_CLASSES, a, b, scales[1]);
        }
    }
    mark_pair(marker, MX_GROUP_DOT_TWO_SCALES, scales[0], scales[1]);
    mark_pair(marker, MX_GROUP_DOT_SCALE_AND_ADDEND, scales[0], marker->addend);
    mark_pair(marker, MX_GROUP_DOT_SCALE_AND_ADDEND, scales[1], marker->addend);
    marker->earlier_block_classes |= block_classes;
}

bool mx_mark_dot_classes(const struct mx_coverage_points *points, const struct mx_batch *row)
{
    struct class_marker marker = {.points = points,
                                  .row = row,
                                  .special_count = count_special_fields(row),
                                  .addend = classify_field(row, MX_ADDEND, 0)};
    for (size_t block = 0; block < mx_get_dot_block_count(row->section); block++)
        mark_block(&marker, block);
    return marker.special_count == 0;
}

/* FNV-1a, in 64 bits. */
static uint64_t hash_port(const struct mx_batch *row, enum mx_port_id port)
{
    uint64_t hash = UINT64_C(14695981039346656037);
    for (size_t i = 0; i < mx_get_row_size(&row->section->ports[port]); i++)
        hash = (hash ^ ((const uint8_t *)row->ports[port])[i]) * UINT64_C(1099511628211);
    return hash;
}

void mx_mark_changed_port(struct mx_coverage_points *points, const struct mx_batch *row)
{
    size_t changed_count = 0, changed_port = 0;
    for (size_t port = 0; port < MX_FIRST_OUTPUT; port++) {
        const uint64_t hash = hash_port(row, port);
        if (hash != points->previous_port_hashes[port]) {
            changed_count++;
            changed_port = port;
        }
        points->previous_port_hashes[port] = hash;
    }
    if (changed_count == 1)
        mx_mark_cross(points, MX_GROUP_DOT_ONE_FIELD, changed_port, 0, 0);
}
