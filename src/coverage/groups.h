/* The groups of coverage points and their variants, by name. */
#ifndef MX_COVERAGE_GROUPS_H
#define MX_COVERAGE_GROUPS_H

#include "base/memory.h"
#include "checker/rules.h"

constexpr int MX_MAX_POINT_AXES = 3;

struct mx_point_axis {
    const char *name; /* empty if the labels need none */
    size_t count;
    const char *const *labels; /* NULL if the values are numbers, from `first_value` up */
    int first_value;
    bool is_hex;
};

/*
 * A point is a value on each of the axes that its group crosses. The first axis is usually a
 * *number* (a code, scale, lane or block); a *variant* is an index into the others together.
 */
struct mx_point_group {
    const char *name;
    enum mx_rule rule;
    struct mx_point_axis axes[MX_MAX_POINT_AXES];
};

constexpr int MX_POINT_GROUP_COUNT = 64;

extern const struct mx_point_group mx_point_groups[MX_POINT_GROUP_COUNT];

/* Indices into mx_point_groups. */
enum mx_point_group_id {
    MX_GROUP_CODE_READ,
    MX_GROUP_BOUNDARY,
    MX_GROUP_CODE_WRITTEN,
    MX_GROUP_UNDERFLOW,
    MX_GROUP_OVERFLOW,
    MX_GROUP_SPECIAL_INPUT,
    MX_GROUP_LANE_TIE,
    MX_GROUP_LANE_SUBNORMAL,
    MX_GROUP_LANE_MAXIMUM,
    MX_GROUP_LANE_SPECIAL,
    MX_GROUP_SCALE_WRITTEN,
    MX_GROUP_SCALE_EDGE,
    MX_GROUP_SCALE_CLAMP,
    MX_GROUP_ZERO_BLOCK,
    MX_GROUP_SCALE_READ,
    MX_GROUP_END_SCALE_CODE,
    MX_GROUP_LANE_CLASS,
    MX_GROUP_CLASS_PAIR,
    MX_GROUP_CLASS_COUNT,
    MX_GROUP_ADJACENT_TREE,
    MX_GROUP_BUTTERFLY,
    MX_GROUP_CHAIN,
    MX_GROUP_LANE_STICKY,
    MX_GROUP_LANE_CARRY,
    MX_GROUP_DISTANCE,
    MX_GROUP_LANE_DISTANCE,
    MX_GROUP_SUBNORMAL_INPUT,
    MX_GROUP_SCALE_TIE,
    MX_GROUP_TENSOR_SCALE,
    MX_GROUP_CODE_BY_LANE,
    MX_GROUP_RESULT_BINADE,
    MX_GROUP_LANE_RESULT,
    MX_GROUP_TENSOR_PRODUCT,
    MX_GROUP_NAN_SCALE,
    MX_GROUP_LANE_PRODUCT,
    MX_GROUP_DOT_SPECIAL,
    MX_GROUP_DOT_SUM,
    MX_GROUP_DOT_CLASSES,
    MX_GROUP_DOT_LANE_CLASSES,
    MX_GROUP_DOT_BLOCK_CLASSES,
    MX_GROUP_DOT_SCALE_CLASSES,
    MX_GROUP_DOT_ADDEND_CLASSES,
    MX_GROUP_DOT_TWO_SCALES,
    MX_GROUP_DOT_SCALE_AND_ADDEND,
    MX_GROUP_DOT_LANE_CLASH,
    MX_GROUP_DOT_FLAG_TREE,
    MX_GROUP_DOT_LANE_PAIR,
    MX_GROUP_DOT_PAIR,
    MX_GROUP_DOT_SCALE_PAIR,
    MX_GROUP_DOT_LANE_DISTANCE,
    MX_GROUP_DOT_BLOCK_DISTANCE,
    MX_GROUP_DOT_ADDEND_DISTANCE,
    MX_GROUP_DOT_ZERO_EXPONENT,
    MX_GROUP_DOT_SCALE_INDEX,
    MX_GROUP_DOT_TREE_NODE,
    MX_GROUP_DOT_LEADING_ONE,
    MX_GROUP_DOT_BINADE,
    MX_GROUP_DOT_LANE_CODE,
    MX_GROUP_DOT_LANE_SPECIAL,
    MX_GROUP_DOT_LOCAL_DISTANCE,
    MX_GROUP_DOT_SCALE_DIFFERENCE,
    MX_GROUP_DOT_BORROW,
    MX_GROUP_DOT_ROUNDING,
    MX_GROUP_DOT_ONE_FIELD
};

static_assert(MX_GROUP_DOT_ONE_FIELD + 1 == MX_POINT_GROUP_COUNT);

/* Added to an exponent, to make it a coordinate. */
constexpr int MX_EXPONENT_BIAS = 256;

/* The coordinates of unused axes are 0. */
struct mx_cross_point {
    size_t coordinates[MX_MAX_POINT_AXES];
};

/* Returns SIZE_MAX if a coordinate is beyond its axis. */
static inline size_t mx_get_cross_index(enum mx_point_group_id group, struct mx_cross_point point)
{
    const struct mx_point_axis *axes = mx_point_groups[group].axes;
    size_t index = 0;
    for (size_t axis = 0; axis < MX_MAX_POINT_AXES && axes[axis].count; axis++) {
        if (point.coordinates[axis] >= axes[axis].count)
            return SIZE_MAX;
        index = index * axes[axis].count + point.coordinates[axis];
    }
    return index;
}

static inline size_t mx_count_variants(enum mx_point_group_id group)
{
    size_t count = 1;
    for (size_t axis = 1; axis < MX_MAX_POINT_AXES; axis++)
        count *= MX_MAX(mx_point_groups[group].axes[axis].count, 1);
    return count;
}

/* Returns SIZE_MAX if `number` is beyond the first axis. */
static inline size_t mx_get_variant_index(enum mx_point_group_id group, uint64_t number,
                                          size_t variant)
{
    return number < mx_point_groups[group].axes[0].count
               ? (size_t)number * mx_count_variants(group) + variant
               : SIZE_MAX;
}

/* The rest are the variants of the groups. Reports store the points in this order. */

constexpr int MX_ONLY_VARIANT = 0;

enum mx_sign_variant {
    MX_VARIANT_SIGN_POSITIVE,
    MX_VARIANT_SIGN_NEGATIVE
};

enum mx_operand_variant {
    MX_VARIANT_OPERAND_A,
    MX_VARIANT_OPERAND_B
};

enum mx_boundary_variant {
    MX_VARIANT_TIE_POSITIVE_BELOW,
    MX_VARIANT_TIE_POSITIVE_EXACT,
    MX_VARIANT_TIE_POSITIVE_ABOVE,
    MX_VARIANT_TIE_NEGATIVE_BELOW,
    MX_VARIANT_TIE_NEGATIVE_EXACT,
    MX_VARIANT_TIE_NEGATIVE_ABOVE
};

enum mx_overflow_variant {
    MX_VARIANT_OVERFLOW_POSITIVE_NEAR,
    MX_VARIANT_OVERFLOW_NEGATIVE_NEAR,
    MX_VARIANT_OVERFLOW_POSITIVE_FAR,
    MX_VARIANT_OVERFLOW_NEGATIVE_FAR,
    MX_VARIANT_OVERFLOW_POSITIVE_INF,
    MX_VARIANT_OVERFLOW_NEGATIVE_INF
};

enum mx_nan_variant {
    MX_VARIANT_NAN_POSITIVE_QUIET,
    MX_VARIANT_NAN_NEGATIVE_QUIET,
    MX_VARIANT_NAN_POSITIVE_SIGNALLING,
    MX_VARIANT_NAN_NEGATIVE_SIGNALLING
};

enum mx_parity_variant {
    MX_VARIANT_PARITY_EVEN,
    MX_VARIANT_PARITY_ODD
};

enum mx_tiny_variant {
    MX_VARIANT_TINY_SUBNORMAL,
    MX_VARIANT_TINY_UNDERFLOW
};

enum mx_special_variant {
    MX_VARIANT_SPECIAL_INF,
    MX_VARIANT_SPECIAL_NAN
};

enum mx_edge_variant {
    MX_VARIANT_EDGE_BELOW,
    MX_VARIANT_EDGE_ABOVE
};

enum mx_scale_variant {
    MX_VARIANT_SCALE_MIN,
    MX_VARIANT_SCALE_MAX,
    MX_VARIANT_SCALE_NAN
};

enum mx_class_variant {
    MX_VARIANT_CLASS_POSITIVE,
    MX_VARIANT_CLASS_NEGATIVE,
    MX_VARIANT_CLASS_SUBNORMAL,
    MX_VARIANT_CLASS_INF,
    MX_VARIANT_CLASS_NAN
};

enum mx_block_variant {
    MX_VARIANT_BLOCK_NONZERO,
    MX_VARIANT_BLOCK_ZERO
};

enum mx_dot_variant {
    MX_VARIANT_DOT_NAN,
    MX_VARIANT_DOT_INF,
    MX_VARIANT_DOT_INF_TIMES_ZERO,
    MX_VARIANT_DOT_INF_MINUS_INF
};

enum mx_sum_variant {
    MX_VARIANT_SUM_POSITIVE,
    MX_VARIANT_SUM_NEGATIVE,
    MX_VARIANT_SUM_CANCELLED,
    MX_VARIANT_SUM_ALL_ZEROS
};

#endif
