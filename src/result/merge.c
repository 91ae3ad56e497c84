/* The rules that merge the results of a run's shards. */
#include "result/merge.h"

#include <stdlib.h>
#include <string.h>

static bool merge_cause(struct mx_section_result *merged, struct mx_cause *cause,
                        struct mxref_error *error)
{
    for (size_t i = 0; i < merged->cause_count; i++) {
        if (mx_is_same_cause(&merged->causes[i], cause)) {
            mx_cause_merge(&merged->causes[i], cause);
            return true;
        }
    }
    struct mx_cause *causes =
        mx_grow_array(merged->causes, merged->cause_count, sizeof *causes, error);
    if (!causes)
        return false;
    merged->causes = causes;
    causes[merged->cause_count++] = *cause;
    *cause = (struct mx_cause){};
    return true;
}

static void merge_plot_data(struct mx_section_result *merged, struct mx_section_result *shard)
{
    if (!merged->plot_data) {
        merged->plot_data = shard->plot_data;
        shard->plot_data = nullptr;
    }
    for (size_t lane = 0; shard->plot_data && lane < MX_PLOT_LANE_COUNT; lane++)
        merged->plot_data->lane_mismatch_counts[lane] +=
            shard->plot_data->lane_mismatch_counts[lane];
    for (size_t i = 0; shard->plot_data && i < shard->plot_data->point_count; i++)
        mx_plot_data_add_point(merged->plot_data, shard->plot_data->points[i]);
}

static bool merge_coverage(struct mx_coverage *merged, struct mx_coverage *shard,
                           struct mxref_error *error)
{
    if (!merged->is_hit) {
        *merged = *shard;
        *shard = (struct mx_coverage){0};
    }
    if (shard->is_hit && shard->point_count != merged->point_count)
        return MX_FAIL(error, "coverage has %zu points, but the other shards have %zu",
                       shard->point_count, merged->point_count);
    for (size_t i = 0; shard->is_hit && i < shard->point_count; i++)
        merged->is_hit[i] |= shard->is_hit[i];
    return true;
}

static void merge_waived_faults(struct mx_waived_faults *merged,
                                const struct mx_waived_faults *shard)
{
    merged->case_count += shard->case_count;
    merged->fault_count = MX_MAX(merged->fault_count, shard->fault_count);
    for (size_t i = 0; i < shard->fault_count; i++) {
        merged->faults[i].waiver_index = shard->faults[i].waiver_index;
        merged->faults[i].case_count += shard->faults[i].case_count;
        merged->faults[i].is_contradicted |= shard->faults[i].is_contradicted;
    }
}

/* The keys under which all or most answers pass. */
static struct mx_keys get_best_keys(const struct mx_section_result *section)
{
    return section->passing_keys.given ? section->passing_keys : section->nearest_keys;
}

/* Keys are kept only if every shard with checked or waived cases reports the same ones. */
static void merge_keys(struct mx_section_result *merged, const struct mx_section_result *shard)
{
    if (shard->counts.checked + shard->counts.waived == 0)
        return;
    struct mx_keys keys = get_best_keys(shard);
    const struct mx_keys merged_keys = get_best_keys(merged);
    if (merged->counts.checked + merged->counts.waived > 0 &&
        strcmp(mx_format_keys(&merged_keys, false).text, mx_format_keys(&keys, false).text) != 0)
        keys = (struct mx_keys){};
    merged->nearest_keys_failure_count += shard->nearest_keys_failure_count;
    merged->passing_keys = merged->nearest_keys_failure_count ? (struct mx_keys){} : keys;
    merged->nearest_keys = merged->nearest_keys_failure_count ? keys : (struct mx_keys){};
}

bool mx_section_result_merge(struct mx_section_result *merged, struct mx_section_result *shard,
                             struct mxref_error *error)
{
    merge_keys(merged, shard);
    if (!merged->counts.skipped_required)
        merged->first_required_skip = shard->first_required_skip;
    mx_counts_add(&merged->counts, &shard->counts);
    merged->omitted_directed_count =
        MX_MAX(merged->omitted_directed_count, shard->omitted_directed_count);
    merged->passing_width = MX_MIN(merged->passing_width, shard->passing_width);
    merged->diagnosed_count += shard->diagnosed_count;
    merged->diagnosed_failure_count += shard->diagnosed_failure_count;
    merged->is_sampled = merged->counts.failed && merged->diagnosed_count < merged->counts.checked;
    merge_waived_faults(&merged->waived, &shard->waived);
    merge_plot_data(merged, shard);
    for (size_t i = 0; i < shard->cause_count; i++)
        if (!merge_cause(merged, &shard->causes[i], error))
            return false;
    mx_sort_causes(merged);
    return merge_coverage(&merged->coverage, &shard->coverage, error);
}

void mx_choice_summary_merge(struct mx_choice_summary *merged,
                             const struct mx_choice_summary *shard)
{
    merged->case_count += shard->case_count;
    merged->deviation_count += shard->deviation_count;
    for (size_t i = 0; i < shard->example_count; i++)
        mx_choice_summary_add_example(merged, shard->examples[i]);
}
