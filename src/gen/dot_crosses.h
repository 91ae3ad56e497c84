/*
 * The axes along which the inputs of a dot product are crossed. The families enumerate them, and
 * src/coverage declares its points from them. A term's exponent is the sum of its factors' binades.
 */
#ifndef MX_GEN_DOT_CROSSES_H
#define MX_GEN_DOT_CROSSES_H

#include "gen/classes.h"
#include "gen/terms.h"

/* The classes of a and b whose flags a lane can combine wrongly; `lane-inf` has Inf x 0. */
constexpr int MX_SPECIAL_PRODUCT_COUNT = 5;
extern const enum mx_operand_class mx_special_products[MX_SPECIAL_PRODUCT_COUNT][2];

/* The shapes, in order of decreasing number of crosses. */
enum mx_dot_shape {
    MX_SHAPE_ONE_BLOCK,
    MX_SHAPE_WHOLE_BLOCKS,
    MX_SHAPE_SHORT_LAST_BLOCK, /* omits the large crosses of codes and exponents */
    MX_SHAPE_LONG              /* has only the crosses that depend on the length */
};
enum mx_dot_shape mx_get_dot_shape(const struct mx_section *section);

static inline bool mx_has_lane_crosses(const struct mx_section *section)
{
    return mx_get_dot_shape(section) <= MX_SHAPE_WHOLE_BLOCKS;
}

/* The bits of an exact sum that both the accumulator and the result keep. */
int mx_get_observable_width(const struct mx_section *section);

/* The exponents that a product with its scales can have. */
struct mx_exponent_range mx_get_term_range(const struct mx_section *section);

/* The binades of the normal results that the accumulator's range also holds. */
struct mx_exponent_range mx_get_normal_result_range(const struct mx_section *section);

/* The exponents of the terms that have such a result. It is empty if `low` exceeds `high`. */
struct mx_exponent_range mx_get_leading_term_range(const struct mx_section *section);

/* The binades of the addend, subnormal ones included. */
struct mx_exponent_range mx_get_addend_range(const struct mx_section *section);

/* The exponents of a product of elements that some scales make a leading term. */
struct mx_exponent_range mx_get_leading_product_range(const struct mx_section *section);

/* Whether those exponents span more than the observable width, so that a unit must align them. */
bool mx_has_wide_products(const struct mx_section *section);

enum mx_term_pair {
    MX_PAIR_PRODUCTS,
    MX_PAIR_BLOCKS,
    MX_PAIR_ADDEND_ABOVE,
    MX_PAIR_ADDEND_BELOW
};

/* The distances from 0 to this count - 1 are crossed; 0 if the section lacks such a pair. */
int mx_count_distances(const struct mx_section *section, enum mx_term_pair pair);

/* The same for the exponents of two blocks' scales, if those reach the top of the range alone. */
int mx_count_scale_differences(const struct mx_section *section);

/* The same for any term below a product. */
int mx_count_any_distances(const struct mx_section *section);

/* The distances from two products that cancel down to the leading one of the sum. */
int mx_count_leading_one_positions(const struct mx_section *section);

/* A zero with a large exponent lies 2^k to 2^(k+1) - 1 binades above the sum, for k below this. */
int mx_count_zero_octaves(const struct mx_section *section, enum mx_term_pair pair);

/* The results from binade `low` to `high` are crossed, in steps of mx_get_binade_step. */
struct mx_exponent_range mx_get_crossed_binades(const struct mx_section *section);
int mx_get_binade_step(const struct mx_section *section);

/* Whether the rounding of the result is specified, and its patterns are crossed. */
bool mx_has_rounding_crosses(const struct mx_section *section);

/* The values of one operand of a multiplier. */
struct mx_multiplier_axis {
    enum mx_multiplier_values {
        MX_VALUES_CODES,
        MX_VALUES_MAGNITUDES,
        MX_VALUES_SIGNIFICANDS /* with the leading bit, so that subnormals are among them */
    } values;
    uint32_t count; /* 0 if the type is too wide */
};

struct mx_multiplier_cross {
    struct mx_multiplier_axis a, b;
    bool is_in_every_lane; /* otherwise each pair is in some lane */
};
struct mx_multiplier_cross mx_get_multiplier_cross(const struct mx_section *section);

/* Whether `port` has an 8-bit float type, each magnitude of which is in every lane. */
bool mx_has_lane_codes(const struct mx_section *section, enum mx_port_id port);

/* The significands of both scales if they have fractions, as NVFP4's do; else counts of 0. */
struct mx_multiplier_cross mx_get_scale_multiplier_cross(const struct mx_section *section);

/* The nodes of a binary tree over the lanes are numbered from 1 at the root, level by level. */
size_t mx_count_tree_nodes(const struct mx_section *section);
struct mx_lane_range mx_get_node_lanes(const struct mx_section *section, size_t node);

#endif
