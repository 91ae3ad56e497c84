/* Builds the cases that distinguish accumulators: a few terms at chosen distances and positions. */
#ifndef MX_GEN_TERM_BUILDER_H
#define MX_GEN_TERM_BUILDER_H

#include "gen/terms.h"

/* A term's position is a lane, or this value for the addend. */
constexpr size_t MX_ADDEND_POSITION = SIZE_MAX;

constexpr int MX_MAX_PLACED_TERMS = 8;

/*
 * Arguments that make mx_add_term draw the sign or the fraction pattern itself. The caller cannot
 * draw both, since the order of evaluation of arguments is unspecified.
 */
constexpr int MX_RANDOM_SIGN = 2;
constexpr int MX_RANDOM_PATTERN = MX_FRACTION_PATTERN_COUNT;

/* A term's distance is the number of binades by which it lies below `top_exponent`. */
struct mx_term_builder {
    struct mx_case_builder *builder;
    int top_exponent;
    size_t used_positions[MX_MAX_PLACED_TERMS];
    size_t term_count;
};

/* Returns `min` if `max` is less. */
static inline int mx_draw_between(struct mx_case_builder *builder, int min, int max)
{
    return mx_random_draw_between(&builder->random, min, MX_MAX(min, max));
}

/* The smallest product of normals, of which a group, aligned by its scales, keeps fewest bits. */
int mx_get_min_normal_product(const struct mx_section *section);

/* A named accumulator is checked bit for bit, so it needs more repeats than the interval does. */
uint64_t mx_get_repeat_count(const struct mx_section *section);

/* A distance beyond any window that the keys suggest, limited to what the operands can express. */
int mx_get_max_distance(const struct mx_section *section);

/* For a family that repeats each distance from 1 up: its case count, and a case's distance. */
uint64_t mx_count_distance_cases(const struct mx_section *section);
int mx_get_case_distance(const struct mx_case_builder *builder, uint64_t index);

/*
 * Sets all scales so that the elements of a term at `top_exponent` multiply to
 * 2^`product_exponent`. If the scales lack the range, the result has another `top_exponent`.
 */
struct mx_term_builder mx_start_terms_at(struct mx_case_builder *builder, int top_exponent,
                                         int product_exponent);

/* The same in the safe range, such that the elements can also express the distance `depth`. */
struct mx_term_builder mx_start_safe_terms(struct mx_case_builder *builder, int depth,
                                           bool uses_min_elements);

/* mx_start_safe_terms with a `depth` of 0 or `distance`, and a random `uses_min_elements`. */
struct mx_term_builder mx_start_random_terms(struct mx_case_builder *builder, int distance);

/*
 * Writes a term at `position`, or in the next free lane, and returns where. The first term of a
 * block also sets its scales. `sign` is 1 for negative, and `pattern` an mx_fraction_pattern.
 */
size_t mx_add_term(struct mx_term_builder *terms, size_t position, int distance, int sign,
                   int pattern);

bool mx_is_position_used(const struct mx_term_builder *terms, size_t position);

/* Adds a leading term, a round bit at `distance`, and at random an odd bit and a sticky bit. */
void mx_add_tie_terms(struct mx_term_builder *terms, int distance);

/* A case of those terms, at the distance that `index` selects. */
void mx_build_sum_tie(struct mx_case_builder *builder, uint64_t index);

/* Favours the last lane, whose rounding no later step can mask. */
size_t mx_draw_term_lane(struct mx_case_builder *builder);

/* Such a lane, or the addend. */
size_t mx_draw_position(struct mx_case_builder *builder);

/* Where a second term lies, relative to the first. */
enum mx_neighbour {
    MX_NEIGHBOUR_NEXT_LANE,
    MX_NEIGHBOUR_SAME_PARITY,
    MX_NEIGHBOUR_SAME_BLOCK,
    MX_NEIGHBOUR_NEXT_BLOCK,
    MX_NEIGHBOUR_ANY_LANE,
    MX_NEIGHBOUR_ADDEND, /* the same block, if the section has no addend */
    MX_NEIGHBOUR_COUNT
};

size_t mx_draw_neighbour(struct mx_case_builder *builder, size_t lane, enum mx_neighbour neighbour);
size_t mx_draw_any_neighbour(struct mx_case_builder *builder, size_t lane);

#endif
