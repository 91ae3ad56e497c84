/* The coverage points that a run reaches, for its reports. */
#include "coverage/points.h"

/* The directed cases come first, so coverage stops here instead of slowing a whole sweep. */
constexpr int MAX_COVERED_CASES = 1 << 16;

static size_t count_reachable_points(const struct mx_coverage_points *points)
{
    size_t count = 0;
    for (size_t group = 0; group < MX_POINT_GROUP_COUNT; group++)
        count +=
            points->counts[group] - mx_coverage_points_count(points, group, MX_POINT_UNREACHABLE);
    return count;
}

bool mx_add_coverage(struct mx_section_result *section, const struct mx_checker *checker,
                     const struct mx_cases *cases, struct mxref_error *error)
{
    struct mx_coverage *coverage = &section->coverage;
    if (mx_get_section_outcome(section) == MX_SECTION_SKIPPED ||
        mx_get_case_count(&section->counts) - checker->actual.row_count > MAX_COVERED_CASES ||
        (coverage->is_hit && mx_coverage_count_hits(coverage) == coverage->point_count))
        return true;
    [[gnu::cleanup(mx_coverage_points_free)]] struct mx_coverage_points points = {};
    if (!mx_coverage_points_init(&points, checker->section, error))
        return false;
    if (!coverage->is_hit) {
        const size_t point_count = count_reachable_points(&points);
        coverage->is_hit = mx_allocate(point_count, sizeof *coverage->is_hit, error);
        if (!coverage->is_hit)
            return false;
        coverage->point_count = point_count;
    }
    mx_coverage_points_mark(&points, checker, cases->answer_statuses);
    bool *is_hit = coverage->is_hit;
    for (size_t group = 0; group < MX_POINT_GROUP_COUNT; group++)
        for (size_t i = 0; i < points.counts[group]; i++)
            if (points.states[group][i] != MX_POINT_UNREACHABLE)
                *is_hit++ |= points.states[group][i] == MX_POINT_HIT;
    return true;
}

void mx_count_coverage(struct mx_point_counts groups[MX_POINT_GROUP_COUNT],
                       const struct mx_section *section, const struct mx_coverage *coverage)
{
    struct mx_coverage_points points;
    struct mxref_error ignored_error;
    bool has_same_points = mx_coverage_points_init(&points, section, &ignored_error) &&
                           count_reachable_points(&points) == coverage->point_count;
    const bool *is_hit = coverage->is_hit;
    for (size_t group = 0; has_same_points && group < MX_POINT_GROUP_COUNT; group++) {
        for (size_t remaining = mx_coverage_points_count(&points, group, MX_POINT_MISSED);
             remaining > 0; remaining--) {
            groups[group].point_count++;
            groups[group].hit_count += *is_hit++;
        }
    }
    mx_coverage_points_free(&points);
}
