/* Coverage points: the classes of input that exercise each conformance rule. */
#ifndef MX_COVERAGE_POINTS_H
#define MX_COVERAGE_POINTS_H

#include "coverage/groups.h"
#include "numeric/float.h"
#include "result/result.h"

enum mx_point_state {
    MX_POINT_UNREACHABLE, /* no case of this section can reach it */
    MX_POINT_MISSED,
    MX_POINT_HIT
};

struct mx_coverage_points {
    const struct mx_section *section;
    uint8_t *states[MX_POINT_GROUP_COUNT]; /* allocated as far as the last declared point */
    size_t counts[MX_POINT_GROUP_COUNT];
    struct mxref_error *error; /* during mx_coverage_points_init */
    bool has_failed;
    uint64_t previous_port_hashes[MX_FIRST_OUTPUT]; /* of the last case that was marked */
};

/* Declares the points that `section` can reach. `points` must be freed even on failure. */
[[nodiscard]] bool mx_coverage_points_init(struct mx_coverage_points *points,
                                           const struct mx_section *section,
                                           struct mxref_error *error);
void mx_coverage_points_free(struct mx_coverage_points *points);

/* Marks the points that the checker's cases hit, except skipped cases if there are statuses. */
void mx_coverage_points_mark(struct mx_coverage_points *points, const struct mx_checker *checker,
                             const uint8_t *answer_statuses);

/* Whether an input divided by its block's scale can be `x`. For encode, true. */
bool mx_is_scaled_input_reachable(const struct mx_section *section, struct mx_float x);

/* Each declares the points that the section can reach, or marks those that one case hits. */
void mx_declare_block_points(struct mx_coverage_points *points);
void mx_mark_block_points(const struct mx_coverage_points *points, const struct mx_batch *row);
void mx_declare_element_points(struct mx_coverage_points *points);
void mx_mark_element_points(const struct mx_coverage_points *points, const struct mx_batch *row);
void mx_declare_product_points(struct mx_coverage_points *points);
void mx_mark_product_points(const struct mx_coverage_points *points, const struct mx_batch *row);

size_t mx_coverage_points_count(const struct mx_coverage_points *points, size_t group,
                                enum mx_point_state state);

/* Adds the checker's cases, which `section` has just counted, to its coverage. */
[[nodiscard]] bool mx_add_coverage(struct mx_section_result *section,
                                   const struct mx_checker *checker, const struct mx_cases *cases,
                                   struct mxref_error *error);

struct mx_point_counts {
    size_t point_count, hit_count;
};

/* Adds the points and hits of `coverage` to the counts of each group. */
void mx_count_coverage(struct mx_point_counts groups[MX_POINT_GROUP_COUNT],
                       const struct mx_section *section, const struct mx_coverage *coverage);

struct mx_coverage_point_name {
    char text[96];
};
struct mx_coverage_point_name mx_format_point_name(size_t group, size_t index);

constexpr int MX_MAX_POINT_NUMBERS = 256; /* of codes, scales, lanes or blocks */

/* Makes a point reachable, unless `index` is SIZE_MAX. A failure sets `has_failed`. */
void mx_declare_index(struct mx_coverage_points *points, enum mx_point_group_id group,
                      size_t index);

/* Declares the variants from `first_variant` to `end_variant` - 1. */
void mx_declare_variants(struct mx_coverage_points *points, enum mx_point_group_id group,
                         uint64_t number, size_t first_variant, size_t end_variant);

static inline bool mx_is_point_missed(const struct mx_coverage_points *points,
                                      enum mx_point_group_id group, size_t index)
{
    return index < points->counts[group] && points->states[group][index] == MX_POINT_MISSED;
}

/* Each of these marks a point only if the section can reach it. */
static inline void mx_mark_index(const struct mx_coverage_points *points,
                                 enum mx_point_group_id group, size_t index)
{
    if (mx_is_point_missed(points, group, index))
        points->states[group][index] = MX_POINT_HIT;
}

static inline void mx_mark_cross(const struct mx_coverage_points *points,
                                 enum mx_point_group_id group, size_t first, size_t second,
                                 size_t third)
{
    mx_mark_index(points, group,
                  mx_get_cross_index(group, (struct mx_cross_point){{first, second, third}}));
}

static inline void mx_mark_point(const struct mx_coverage_points *points,
                                 enum mx_point_group_id group, uint64_t number, size_t variant)
{
    mx_mark_index(points, group, mx_get_variant_index(group, number, variant));
}

#endif
