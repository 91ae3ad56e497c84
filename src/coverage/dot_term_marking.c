/* Marks the codes, the exponents and the sum of a dot product whose inputs are finite. */
#include <math.h>

#include "coverage/dot_crosses.h"
#include "coverage/points.h"
#include "gen/dot_crosses.h"

/* The exponent of a zero. A sum of a few of them is still below MIN_EXPONENT. */
constexpr int NO_EXPONENT = -(1 << 20);
constexpr int MIN_EXPONENT = NO_EXPONENT / 2;

/* A missing port counts as 1. */
static int get_binade(const struct mx_batch *row, enum mx_port_id port, size_t lane)
{
    const struct mx_type *type = row->section->ports[port].type;
    if (!type)
        return 0;
    const struct mx_float value = mx_float_decode_absolute(type, mx_get_field(row, port, 0, lane));
    return value.significand ? mx_float_get_binade(value) : NO_EXPONENT;
}

/* With the tensor scales, so that it can be compared with the addend's and the result's. */
static int get_scale_exponent(const struct mx_batch *row, size_t block)
{
    return get_binade(row, MX_X_SCALE, block) + get_binade(row, MX_Y_SCALE, block) +
           get_binade(row, MX_X_TENSOR, 0) + get_binade(row, MX_Y_TENSOR, 0) -
           row->section->keys.down_scale;
}

static int get_product_exponent(const struct mx_batch *row, size_t lane)
{
    return get_binade(row, MX_X, lane) + get_binade(row, MX_Y, lane);
}

static int get_block_exponent(const struct mx_batch *row, size_t block)
{
    const struct mx_lane_range lanes = mx_get_block_lanes(row->section, block);
    int exponent = NO_EXPONENT;
    for (size_t lane = lanes.first; lane < lanes.end; lane++)
        exponent = MX_MAX(exponent, get_product_exponent(row, lane));
    return exponent + get_scale_exponent(row, block);
}

static size_t get_axis_value(const struct mx_batch *row, enum mx_port_id port, size_t lane,
                             struct mx_multiplier_axis axis)
{
    const struct mx_type *type = row->section->ports[port].type;
    const uint64_t code = mx_get_field(row, port, 0, lane);
    if (axis.values == MX_VALUES_SIGNIFICANDS)
        return (size_t)mx_float_decode_absolute(type, code).significand;
    return (size_t)(axis.values == MX_VALUES_CODES ? code : mx_get_magnitude(type, code));
}

struct term_marker {
    const struct mx_coverage_points *points;
    const struct mx_batch *row;
    struct mx_multiplier_cross elements, scales;
    int top_exponent, top_scale; /* of the largest product, and of its scales */
    int addend_exponent;
};

static void mark_lane_codes(const struct term_marker *marker, size_t lane)
{
    for (size_t is_b = 0; is_b < 2; is_b++)
        mx_mark_cross(marker->points, MX_GROUP_DOT_LANE_CODE, lane, is_b,
                      get_axis_value(marker->row, is_b ? MX_Y : MX_X, lane,
                                     (struct mx_multiplier_axis){.values = MX_VALUES_MAGNITUDES}));
}

/* A product whose leading bit lies below the observable width says nothing of its multiplier. */
static void mark_lanes(const struct term_marker *marker, size_t block, int block_exponent)
{
    const struct mx_batch *row = marker->row;
    const struct mx_lane_range lanes = mx_get_block_lanes(row->section, block);
    const int scale = get_scale_exponent(row, block),
              min_exponent = MX_MAX(marker->top_exponent, marker->addend_exponent) -
                             MX_MAX(mx_get_observable_width(row->section), 24);
    for (size_t lane = lanes.first; lane < lanes.end && scale > MIN_EXPONENT; lane++) {
        const int exponent = scale + get_product_exponent(row, lane);
        if (exponent > MIN_EXPONENT)
            mx_mark_cross(marker->points, MX_GROUP_DOT_LANE_DISTANCE, lane,
                          (size_t)(marker->top_exponent - exponent), 0);
        if (exponent > MIN_EXPONENT && block_exponent == marker->top_exponent)
            mx_mark_cross(marker->points, MX_GROUP_DOT_LOCAL_DISTANCE, block,
                          (size_t)(block_exponent - exponent), 0);
        if (exponent >= min_exponent)
            mark_lane_codes(marker, lane);
        if (!marker->elements.a.count || !marker->elements.b.count ||
            (exponent > MIN_EXPONENT && exponent < min_exponent))
            continue;
        const size_t a = get_axis_value(row, MX_X, lane, marker->elements.a),
                     b = get_axis_value(row, MX_Y, lane, marker->elements.b);
        mx_mark_cross(marker->points, MX_GROUP_DOT_LANE_PAIR, lane, a, b);
        mx_mark_cross(marker->points, MX_GROUP_DOT_PAIR, a, b, 0);
    }
}

static bool has_same_scales(const struct mx_batch *row, size_t block, size_t other_block)
{
    return get_scale_exponent(row, block) == get_scale_exponent(row, other_block);
}

/* `distance` is from the sum up to the exponent of a zero's scales. */
static void mark_zero_exponent(const struct term_marker *marker, bool is_over_addend, int distance)
{
    if (distance > 0 && distance < -MIN_EXPONENT)
        mx_mark_cross(marker->points, MX_GROUP_DOT_ZERO_EXPONENT, is_over_addend,
                      (size_t)mx_get_bit_length((uint64_t)distance) - 1, 0);
}

static bool has_zero_product(const struct term_marker *marker, size_t block)
{
    const struct mx_lane_range lanes = mx_get_block_lanes(marker->row->section, block);
    for (size_t lane = lanes.first; lane < lanes.end; lane++)
        if (get_product_exponent(marker->row, lane) < MIN_EXPONENT)
            return true;
    return false;
}

static void mark_block(const struct term_marker *marker, size_t block)
{
    const struct mx_batch *row = marker->row;
    const int exponent = get_block_exponent(row, block), scale = get_scale_exponent(row, block);
    mark_lanes(marker, block, exponent);
    if (marker->scales.a.count && marker->scales.b.count &&
        (exponent > MIN_EXPONENT || scale < MIN_EXPONENT))
        mx_mark_cross(marker->points, MX_GROUP_DOT_SCALE_PAIR,
                      get_axis_value(row, MX_X_SCALE, block, marker->scales.a),
                      get_axis_value(row, MX_Y_SCALE, block, marker->scales.b), 0);
    if (marker->addend_exponent >= marker->top_exponent && has_zero_product(marker, block))
        mark_zero_exponent(marker, true, scale - marker->addend_exponent);
    if (exponent < MIN_EXPONENT) {
        if (marker->top_exponent >= marker->addend_exponent)
            mark_zero_exponent(marker, false, scale - marker->top_exponent);
        return;
    }
    mx_mark_cross(marker->points, MX_GROUP_DOT_BLOCK_DISTANCE,
                  (size_t)(marker->top_exponent - exponent), 0, 0);
    if (marker->addend_exponent >= marker->top_exponent)
        mx_mark_cross(marker->points, MX_GROUP_DOT_ADDEND_DISTANCE, false,
                      (size_t)(marker->addend_exponent - exponent), 0);
    mx_mark_cross(marker->points, MX_GROUP_DOT_SCALE_DIFFERENCE,
                  (size_t)(marker->top_scale - scale), 0, 0);
    for (size_t bit = 0; block >> bit; bit++)
        if (!has_same_scales(row, block, block - ((size_t)1 << bit)))
            mx_mark_cross(marker->points, MX_GROUP_DOT_SCALE_INDEX, block, bit, 0);
}

/* Returns 0 or 1 for the sign of a product of two largest elements, and otherwise -1. */
static int get_largest_product_sign(const struct mx_batch *row, size_t lane)
{
    const struct mx_type *a = row->section->ports[MX_X].type, *b = row->section->ports[MX_Y].type;
    const uint64_t x = mx_get_field(row, MX_X, 0, lane), y = mx_get_field(row, MX_Y, 0, lane);
    if (mx_classify_code(a, x) != MX_CLASS_LARGEST || mx_classify_code(b, y) != MX_CLASS_LARGEST)
        return -1;
    return mx_is_negative(a, x) != mx_is_negative(b, y);
}

static void mark_tree_nodes(const struct mx_coverage_points *points, const struct mx_batch *row)
{
    for (size_t node = 1; node <= mx_count_tree_nodes(row->section); node++) {
        struct mx_lane_range lanes = mx_get_node_lanes(row->section, node);
        const int sign = lanes.first < lanes.end ? get_largest_product_sign(row, lanes.first) : -1;
        while (sign >= 0 && lanes.first < lanes.end &&
               get_largest_product_sign(row, lanes.first) == sign)
            lanes.first++;
        if (sign >= 0 && lanes.first == lanes.end)
            mx_mark_cross(points, MX_GROUP_DOT_TREE_NODE, node, (size_t)sign, 0);
    }
}

/* A missing port counts as 1. */
static double get_value(const struct mx_batch *row, enum mx_port_id port, size_t lane)
{
    const struct mx_type *type = row->section->ports[port].type;
    return type ? mx_float_to_double(mx_float_decode(type, mx_get_field(row, port, 0, lane))) : 1;
}

/* Exact for the sums that have points, whose bits span no more than a double's. */
static double compute_sum(const struct mx_batch *row)
{
    double sum = 0;
    for (size_t lane = 0; lane < mx_get_lane_count(row->section); lane++) {
        const size_t block = mx_get_block_index(row->section, lane);
        sum += get_value(row, MX_X, lane) * get_value(row, MX_Y, lane) *
               get_value(row, MX_X_SCALE, block) * get_value(row, MX_Y_SCALE, block);
    }
    sum = ldexp(sum, -row->section->keys.down_scale) * get_value(row, MX_X_TENSOR, 0) *
          get_value(row, MX_Y_TENSOR, 0);
    return row->section->ports[MX_ADDEND].type ? sum + get_value(row, MX_ADDEND, 0) : sum;
}

/* Marks a sum with at most one bit below its guard bit. An offset of 0 means none. */
static void mark_rounding(const struct term_marker *marker, const struct mx_type *out)
{
    const double sum = fabs(compute_sum(marker->row));
    if (!isnormal(sum))
        return;
    double high_bits;
    const int guard_exponent =
        MX_MAX(ilogb(sum), mx_get_min_exponent(out)) - out->fraction_bits - 1;
    const double sticky = modf(ldexp(sum, -guard_exponent), &high_bits);
    if (sticky == 0 || sticky == ldexp(1, ilogb(sticky)))
        mx_mark_cross(marker->points, MX_GROUP_DOT_ROUNDING, (size_t)((uint64_t)high_bits % 4),
                      sticky == 0 ? 0 : (size_t)-ilogb(sticky), 0);
}

/* The result is the model's. */
static void mark_result(const struct term_marker *marker)
{
    const struct mx_type *out = marker->row->section->ports[MX_RESULT].type;
    const struct mx_float result = mx_float_decode(out, mx_get_field(marker->row, MX_RESULT, 0, 0));
    if (!mx_float_is_regular(result))
        return;
    const int binade = mx_float_get_binade(result);
    mx_mark_cross(marker->points, MX_GROUP_DOT_BINADE, (size_t)binade + MX_EXPONENT_BIAS, 0, 0);
    mx_mark_cross(marker->points, MX_GROUP_DOT_LEADING_ONE,
                  (size_t)(MX_MAX(marker->top_exponent, marker->addend_exponent) - binade),
                  result.is_negative, 0);
    const uint64_t odd_significand = result.significand >> __builtin_ctzll(result.significand);
    if ((odd_significand & (odd_significand + 1)) == 0 && binade < marker->top_exponent)
        mx_mark_cross(marker->points, MX_GROUP_DOT_BORROW,
                      (size_t)mx_get_bit_length(odd_significand), 0, 0);
    if (marker->points->counts[MX_GROUP_DOT_ROUNDING])
        mark_rounding(marker, out);
}

void mx_mark_dot_terms(const struct mx_coverage_points *points, const struct mx_batch *row)
{
    const struct mx_section *section = row->section;
    struct term_marker marker = {.points = points,
                                 .row = row,
                                 .elements = mx_get_multiplier_cross(section),
                                 .scales = mx_get_scale_multiplier_cross(section),
                                 .top_exponent = NO_EXPONENT,
                                 .addend_exponent = section->ports[MX_ADDEND].type
                                                        ? get_binade(row, MX_ADDEND, 0)
                                                        : NO_EXPONENT};
    for (size_t block = 0; block < mx_get_dot_block_count(section); block++) {
        const int exponent = get_block_exponent(row, block);
        if (exponent > marker.top_exponent) {
            marker.top_exponent = exponent;
            marker.top_scale = get_scale_exponent(row, block);
        }
    }
    if (marker.top_exponent < MIN_EXPONENT)
        marker.top_exponent = NO_EXPONENT;
    for (size_t block = 0; block < mx_get_dot_block_count(section); block++)
        mark_block(&marker, block);
    if (marker.addend_exponent > MIN_EXPONENT && marker.addend_exponent < marker.top_exponent)
        mx_mark_cross(points, MX_GROUP_DOT_ADDEND_DISTANCE, true,
                      (size_t)(marker.top_exponent - marker.addend_exponent), 0);
    mark_tree_nodes(points, row);
    if (section->ports[MX_RESULT].type)
        mark_result(&marker);
}
