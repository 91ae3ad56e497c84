/* Builds dot products term by term. An exponent outside a type's range is clamped. */
#ifndef MX_GEN_TERMS_H
#define MX_GEN_TERMS_H

#include "gen/family.h"

struct mx_exponent_range {
    int low, high;
};

static inline int mx_clamp(int value, struct mx_exponent_range range)
{
    return MX_MIN(MX_MAX(value, range.low), range.high);
}

struct mx_exponent_range mx_add_ranges(struct mx_exponent_range a, struct mx_exponent_range b);

/* The binades of a port's positive values; only 0 if it has no type. */
struct mx_exponent_range mx_get_port_range(const struct mx_section *section, enum mx_port_id port);

/* The exponent ranges of a product of two elements, and of a product of two scales. */
struct mx_exponent_range mx_get_element_product_range(const struct mx_section *section);
struct mx_exponent_range mx_get_scale_product_range(const struct mx_section *section);

/* The exponents at which a sum stays within `out`, and every product of factors within f32. */
struct mx_exponent_range mx_get_safe_range(const struct mx_section *section);

size_t mx_get_dot_block_count(const struct mx_section *section);

/* The first lane of a block, and one past its last. */
struct mx_lane_range {
    size_t first, end;
};
struct mx_lane_range mx_get_block_lanes(const struct mx_section *section, size_t block);
size_t mx_get_block_index(const struct mx_section *section, size_t lane);

/* Sets scales whose product is 2^`exponent`, times random significands if `has_random_fraction`. */
void mx_set_block_scales(struct mx_case_builder *builder, size_t block, int exponent,
                         bool has_random_fraction);
void mx_set_all_scales(struct mx_case_builder *builder, int exponent, bool has_random_fraction);

/* The sum of the binades of a block's scales. */
int mx_get_block_scale_binade(const struct mx_case_builder *builder, size_t block);

/* Draws a scale exponent that keeps a sum of 2^`product_exponent` per lane in the safe range. */
int mx_draw_safe_scale(struct mx_case_builder *builder, int product_exponent);

enum mx_fraction_pattern {
    MX_FRACTION_ZERO,
    MX_FRACTION_RANDOM,
    MX_FRACTION_ALL_ONES,
    MX_FRACTION_PATTERN_COUNT
};

/* Writes a value in `binade`. Does nothing if the section lacks `port`. */
void mx_set_element(struct mx_case_builder *builder, enum mx_port_id port, size_t lane, int binade,
                    bool is_negative, enum mx_fraction_pattern fraction);

/* Writes two elements whose binades add up to `exponent`, normal ones if possible. */
void mx_set_product(struct mx_case_builder *builder, size_t lane, int exponent, bool is_negative,
                    enum mx_fraction_pattern fraction);

/* The same, but `exponent` includes the scales of the lane's block. */
void mx_set_term(struct mx_case_builder *builder, size_t lane, int exponent, bool is_negative,
                 enum mx_fraction_pattern fraction);

/* Writes two elements of magnitude 2: the smallest product that scale 00 leaves a normal f32. */
void mx_set_product_of_twos(struct mx_case_builder *builder, size_t lane);

/* Gives `lane` the negated product of `source_lane`. */
void mx_set_negated_product(struct mx_case_builder *builder, size_t lane, size_t source_lane);

/* Does nothing if the section has no addend. */
void mx_set_addend(struct mx_case_builder *builder, int exponent, bool is_negative,
                   enum mx_fraction_pattern fraction);

/* Randomizes one factor of each lane and leaves the other zero, so that misrouted lanes fail. */
void mx_set_zero_products(struct mx_case_builder *builder);

/* Writes random finite codes whose largest products are near 2^`exponent`. */
void mx_set_random_products(struct mx_case_builder *builder, struct mx_lane_range lanes,
                            int exponent);

/* Draws the exponent of a product of elements, sets all scales to suit it, and returns it. */
int mx_set_scales_for_random_product(struct mx_case_builder *builder, bool has_random_fraction);

/* Writes an addend within 3 binades of a term of block 0 with this `product_exponent`. */
void mx_set_addend_near(struct mx_case_builder *builder, int product_exponent,
                        enum mx_fraction_pattern fraction);

/* A product in every lane, all so close in magnitude that every accumulator gives the exact sum. */
void mx_build_exact_sum(struct mx_case_builder *builder, uint64_t index);

#endif
