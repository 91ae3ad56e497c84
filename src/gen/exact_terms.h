/*
 * Writes terms whose lowest set bit is at or above a grid. If the grid is within the accumulator's
 * width of the totals, acc=any permits only the exact sum, and an error in any bit is a failure.
 */
#ifndef MX_GEN_EXACT_TERMS_H
#define MX_GEN_EXACT_TERMS_H

#include "gen/dot_crosses.h"
#include "gen/term_builder.h"

/* As a `bit_count`: the term has all its fraction bits, whatever the grid. */
constexpr int MX_ALL_FRACTION_BITS = 128;

/*
 * Gives a field that is a power of two up to `bit_count` random fraction bits, the last of which is
 * set. Returns how many it has: 0 if the port has no type.
 */
int mx_add_fraction_bits(struct mx_case_builder *builder, enum mx_port_id port, size_t lane,
                         int bit_count);

/* The same for a product, with `bit_count` shared between its elements. */
int mx_add_product_bits(struct mx_case_builder *builder, size_t lane, int bit_count);

/* Sets the last fraction bit of one element, so that the product is at most 1.5 times as large. */
void mx_add_leading_product_bit(struct mx_case_builder *builder, size_t lane);

/* Writes a term under the scales that its block has. Does nothing if the elements cannot reach. */
void mx_set_term_on_grid(struct mx_case_builder *builder, size_t lane, int exponent,
                         bool is_negative, int grid_exponent);

void mx_set_addend_on_grid(struct mx_case_builder *builder, int exponent, bool is_negative,
                           int grid_exponent);

/*
 * Writes 2^`exponent` as a lane's elements and its block's scales, with no extreme subproduct. If
 * `is_in_scales`, the elements are 1 where the scales have the range.
 */
void mx_set_scaled_power(struct mx_case_builder *builder, size_t lane, int exponent,
                         bool is_negative, bool is_in_scales);

/* Sets all scales so that 2^`product_exponent` is a term within the result's range, and returns it.
 */
int mx_set_scales_for_product(struct mx_case_builder *builder, int product_exponent);

/* The carry bits of a sum of `term_count` terms, each below 4 times 2 to its exponent. */
static inline int mx_count_carry_bits(size_t term_count)
{
    return mx_get_bit_length(term_count - 1) + 1;
}

/* The finest grid of a sum whose totals are below 2^(`top_exponent` + 1). */
static inline int mx_get_grid_exponent(const struct mx_section *section, int top_exponent)
{
    return top_exponent + 1 - mx_get_observable_width(section);
}

static inline size_t mx_draw_lane_in(struct mx_case_builder *builder, struct mx_lane_range lanes)
{
    return lanes.first + mx_random_draw_below(&builder->random, lanes.end - lanes.first);
}

static inline size_t mx_draw_block_lane(struct mx_case_builder *builder, size_t block)
{
    return mx_draw_lane_in(builder, mx_get_block_lanes(builder->section, block));
}

#endif
