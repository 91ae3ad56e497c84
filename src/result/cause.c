/* Allocates, compares and fills in causes and their plot data. */
#include "result/cause.h"

#include <stdlib.h>
#include <string.h>

bool mx_cause_init(struct mx_cause *cause, const struct mx_section *section,
                   struct mxref_error *error)
{
    struct mx_failure *failure = &cause->failure;
    failure->actual = (struct mx_batch){.section = section, .row_count = 1};
    failure->actual_memory = mx_batch_allocate(&failure->actual, MX_ALL_PORTS, 1, error);
    failure->expected = failure->actual;
    failure->expected_memory = mx_batch_allocate(&failure->expected, MX_OUTPUTS, 1, error);
    return failure->actual_memory && failure->expected_memory;
}

void mx_cause_free(struct mx_cause *cause)
{
    free(cause->failure.actual_memory);
    free(cause->failure.expected_memory);
    free(cause->repro_command);
}

void mx_cause_merge(struct mx_cause *merged, struct mx_cause *cause)
{
    if (mx_cause_get_max_error_size(cause) > mx_cause_get_max_error_size(merged)) {
        const struct mx_cause milder = *merged;
        *merged = *cause;
        *cause = milder;
    }
    if (strcmp(merged->statement, cause->statement) != 0)
        *merged->statement = '\0';
    mx_localization_merge(&merged->description, &cause->description);
    merged->rule_mask |= mx_cause_get_rule_mask(cause);
    merged->case_count += cause->case_count;
    merged->contradiction_count += cause->contradiction_count;
    merged->misprediction_count += cause->misprediction_count;
    for (int size = 0; size < MX_ERROR_SIZE_COUNT; size++)
        merged->error_size_counts[size] += cause->error_size_counts[size];
}

int mx_cause_get_max_error_size(const struct mx_cause *cause)
{
    int size = MX_ERROR_SIZE_COUNT - 1;
    while (size >= 0 && cause->error_size_counts[size] == 0)
        size--;
    return size;
}

bool mx_is_same_cause(const struct mx_cause *a, const struct mx_cause *b)
{
    const bool describes_same_output = a->description.case_count && b->description.case_count &&
                                       a->failure.mismatch.port == b->failure.mismatch.port;
    return strcmp(a->fault, b->fault) == 0 &&
           (*a->fault || a->failure.rule == b->failure.rule || describes_same_output);
}

void mx_failure_set(struct mx_failure *failure, const struct mx_checker *checker,
                    const struct mx_check_result *check_result)
{
    const struct mx_batch actual = mx_batch_slice(&checker->actual, 0, 1);
    const struct mx_batch expected = mx_batch_slice(&checker->expected, 0, 1);
    mx_batch_copy(&failure->actual, 0, &actual, MX_ALL_PORTS);
    mx_batch_copy(&failure->expected, 0, &expected, MX_OUTPUTS);
    failure->rule = check_result->rule;
    failure->mismatch = check_result->first_mismatch;
    if (check_result->rule == MX_RULE_DOT_INTERVAL)
        failure->interval = mx_checker_compute_interval(checker, 0);
}

void mx_plot_data_add_point(struct mx_plot_data *plot_data, struct mx_mismatch_point point)
{
    if (plot_data->point_count == MX_MAX_PLOT_POINTS)
        return;
    for (size_t i = 0; i < plot_data->point_count; i++)
        if (plot_data->points[i].input == point.input)
            return;
    plot_data->points[plot_data->point_count++] = point;
}
