/* Accumulates and merges the statistics of a tensor check, and derives its verdict. */
#include "tensor/check/result.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static size_t get_cell_size(size_t length)
{
    size_t cell_size = 1;
    while (cell_size * MX_FAILURE_MAP_SIZE < length)
        cell_size *= 2;
    return cell_size;
}

void mx_tensor_statistics_init(struct mx_tensor_statistics *statistics, size_t matrix_count,
                               size_t row_count, size_t column_count)
{
    memset(statistics, 0, sizeof *statistics);
    statistics->rows_per_matrix = row_count;
    statistics->min_factor = -INFINITY;
    statistics->max_factor = INFINITY;
    struct mx_failure_map *map = &statistics->map;
    map->row_count = matrix_count * row_count;
    map->column_count = column_count;
    map->rows_per_cell = get_cell_size(map->row_count);
    map->columns_per_cell = get_cell_size(column_count);
    map->first_row = map->first_column = SIZE_MAX;
}

static int compare_positions(const void *first, const void *second)
{
    const struct mx_tensor_mismatch *a = first, *b = second;
    return a->row != b->row ? (a->row > b->row) - (a->row < b->row)
                            : (a->column > b->column) - (a->column < b->column);
}

static void append_mismatch(struct mx_tensor_statistics *statistics,
                            const struct mx_tensor_mismatch *mismatch)
{
    const size_t count = statistics->mismatch_count,
                 quota = MX_MAX(MX_MAX_TENSOR_MISMATCHES / statistics->map.row_count,
                                MX_MISMATCHES_PER_ROW);
    if (count < MX_MAX_TENSOR_MISMATCHES &&
        (count < quota || statistics->mismatches[count - quota].row != mismatch->row))
        statistics->mismatches[statistics->mismatch_count++] = *mismatch;
}

/* The position breaks ties, so that the result does not depend on the threads. */
static void update_worst_mismatch(struct mx_tensor_statistics *statistics,
                                  const struct mx_tensor_mismatch *mismatch)
{
    const struct mx_tensor_mismatch *worst = &statistics->worst_mismatch;
    if (statistics->mismatch_count == 0 ||
        (mismatch->error_size != worst->error_size ? mismatch->error_size > worst->error_size
         : mismatch->error != worst->error         ? mismatch->error > worst->error
                                                   : compare_positions(mismatch, worst) < 0))
        statistics->worst_mismatch = *mismatch;
}

/* The sample does not depend on the order of the calls. */
static void sample_failure(struct mx_tensor_statistics *statistics, uint64_t position)
{
    uint64_t *positions = statistics->sampled_failures;
    size_t index = statistics->sampled_failure_count;
    statistics->sampled_failure_count += index < MX_MAX_SAMPLED_FAILURES;
    for (; index > 0 && mx_hash_position(positions[index - 1]) > mx_hash_position(position);
         index--)
        if (index < MX_MAX_SAMPLED_FAILURES)
            positions[index] = positions[index - 1];
    if (index < MX_MAX_SAMPLED_FAILURES)
        positions[index] = position;
}

void mx_tensor_statistics_add_failure(struct mx_tensor_statistics *statistics,
                                      const struct mx_tensor_mismatch *mismatch)
{
    struct mx_failure_map *map = &statistics->map;
    const size_t row = mismatch->row, column = mismatch->column;
    update_worst_mismatch(statistics, mismatch);
    append_mismatch(statistics, mismatch);
    sample_failure(statistics, (uint64_t)row * map->column_count + column);
    statistics->counts.failed++;
    statistics->violation_counts[mismatch->rule]++;
    statistics->error_size_counts[mismatch->error_size]++;
    map->cells[row >> __builtin_ctzll(map->rows_per_cell)]
              [column >> __builtin_ctzll(map->columns_per_cell)]++;
    map->first_row = MX_MIN(map->first_row, row);
    map->last_row = MX_MAX(map->last_row, row);
    map->first_column = MX_MIN(map->first_column, column);
    map->last_column = MX_MAX(map->last_column, column);
    map->row_phases[row % statistics->rows_per_matrix % MX_MAX_FAILURE_PERIOD] = true;
    map->column_phases[column % MX_MAX_FAILURE_PERIOD] = true;
}

void mx_tensor_counts_add(struct mx_tensor_counts *total, const struct mx_tensor_counts *part)
{
    total->checked += part->checked;
    total->noted += part->noted;
    total->waived += part->waived;
    total->undecided += part->undecided;
    total->failed += part->failed;
    total->deviations += part->deviations;
    total->nonfinite += part->nonfinite;
    total->exact += part->exact;
    total->unresolved += part->unresolved;
    total->product_dependent += part->product_dependent;
    total->rounded_once += part->rounded_once;
    total->clipped += part->clipped;
    total->flushed += part->flushed;
}

static void merge_mismatches(struct mx_tensor_statistics *statistics,
                             const struct mx_tensor_statistics *part)
{
    struct mx_tensor_mismatch sorted[2 * MX_MAX_TENSOR_MISMATCHES];
    const size_t count = statistics->mismatch_count + part->mismatch_count;
    memcpy(sorted, statistics->mismatches, statistics->mismatch_count * sizeof *sorted);
    memcpy(sorted + statistics->mismatch_count, part->mismatches,
           part->mismatch_count * sizeof *sorted);
    qsort(sorted, count, sizeof *sorted, compare_positions);
    statistics->mismatch_count = 0;
    for (size_t i = 0; i < count; i++)
        append_mismatch(statistics, &sorted[i]);
}

static void merge_maps(struct mx_failure_map *map, const struct mx_failure_map *part)
{
    for (size_t i = 0; i < MX_FAILURE_MAP_SIZE; i++)
        for (size_t j = 0; j < MX_FAILURE_MAP_SIZE; j++)
            map->cells[i][j] += part->cells[i][j];
    map->first_row = MX_MIN(map->first_row, part->first_row);
    map->last_row = MX_MAX(map->last_row, part->last_row);
    map->first_column = MX_MIN(map->first_column, part->first_column);
    map->last_column = MX_MAX(map->last_column, part->last_column);
    for (size_t i = 0; i < MX_MAX_FAILURE_PERIOD; i++) {
        map->row_phases[i] |= part->row_phases[i];
        map->column_phases[i] |= part->column_phases[i];
    }
}

void mx_tensor_statistics_merge(struct mx_tensor_statistics *statistics,
                                const struct mx_tensor_statistics *part)
{
    struct mx_resolution *resolution = &statistics->resolution;
    mx_tensor_counts_add(&statistics->counts, &part->counts);
    statistics->choice_mask |= part->choice_mask;
    resolution->max = MX_MAX(resolution->max, part->resolution.max);
    resolution->tolerance = MX_MAX(resolution->tolerance, part->resolution.tolerance);
    resolution->sum += part->resolution.sum;
    resolution->expected_sum_of_squares += part->resolution.expected_sum_of_squares;
    resolution->count += part->resolution.count;
    resolution->unbounded_count += part->resolution.unbounded_count;
    statistics->min_factor = MX_MAX(statistics->min_factor, part->min_factor);
    statistics->max_factor = MX_MIN(statistics->max_factor, part->max_factor);
    if (part->counts.failed == 0)
        return;
    for (int rule = 0; rule < MX_RULE_COUNT; rule++)
        statistics->violation_counts[rule] += part->violation_counts[rule];
    for (int size = 0; size < MX_ERROR_SIZE_COUNT; size++)
        statistics->error_size_counts[size] += part->error_size_counts[size];
    merge_maps(&statistics->map, &part->map);
    update_worst_mismatch(statistics, &part->worst_mismatch);
    merge_mismatches(statistics, part);
    statistics->nan_count += part->nan_count;
    statistics->zero_count += part->zero_count;
    statistics->too_high_count += part->too_high_count;
    statistics->negative_count += part->negative_count;
    statistics->truncatable_count += part->truncatable_count;
    for (size_t i = 0; i < MX_ARRAY_SIZE(statistics->value_hashes); i++)
        statistics->value_hashes[i] |= part->value_hashes[i];
    statistics->out_of_range_count += part->out_of_range_count;
    statistics->magnitude_sum_of_squares += part->magnitude_sum_of_squares;
    statistics->actual_dot_expected += part->actual_dot_expected;
    statistics->expected_sum_of_squares += part->expected_sum_of_squares;
    statistics->error_sum_of_squares += part->error_sum_of_squares;
    for (size_t i = 0; i < part->sampled_failure_count; i++)
        sample_failure(statistics, part->sampled_failures[i]);
}

enum mx_verdict mx_get_tensor_verdict(const struct mx_checked_tensor *tensor)
{
    return tensor->counts.failed ? MX_FAILED : mx_tensor_statuses[tensor->status].verdict;
}

/* The reason is that of the first tensor with no verdict. */
static void update_verdict(struct mx_tensor_result *result, const struct mx_checked_tensor *tensor)
{
    const enum mx_verdict verdict = mx_get_tensor_verdict(tensor);
    size_t *counts = result->verdict_counts;
    if (counts[MX_NO_VERDICT] == 0)
        mx_error_set(&result->reason, "%s",
                     verdict == MX_NO_VERDICT ? tensor->detail
                     : result->counts.waived
                         ? "nothing was checked: every case that could fail is waived"
                         : "nothing was checked: there are no values");
    counts[verdict]++;
    result->status_counts[tensor->status]++;
    result->verdict = counts[MX_FAILED] ? MX_FAILED
                      : counts[MX_NO_VERDICT] || result->counts.checked == result->counts.nonfinite
                          ? MX_NO_VERDICT
                          : MX_PASSED;
}

static struct mx_checked_tensor *append_tensor(struct mx_checked_tensor **list, size_t *count,
                                               const char *name, const struct mx_shape *shape,
                                               const struct mx_tensor_diagnostic *diagnostic,
                                               struct mxref_error *error)
{
    struct mx_checked_tensor *tensors = mx_grow_array(*list, *count, sizeof *tensors, error);
    if (!tensors)
        return nullptr;
    *list = tensors;
    const char *detail = diagnostic->detail.message;
    struct mx_checked_tensor *tensor = &tensors[(*count)++];
    *tensor = (struct mx_checked_tensor){.name = strdup(name),
                                         .shape = *shape,
                                         .status = diagnostic->status,
                                         .detail = *detail ? strdup(detail) : nullptr};
    if (tensor->name && (tensor->detail || !*detail))
        return tensor;
    mx_error_set(error, "out of memory");
    return nullptr;
}

bool mx_tensor_result_add(struct mx_tensor_result *result, const char *name,
                          const struct mx_shape *shape, const struct mx_section *section,
                          const struct mx_tensor_statistics *statistics, struct mxref_error *error)
{
    const struct mx_tensor_counts *counts = &statistics->counts;
    struct mx_tensor_diagnostic diagnostic = statistics->diagnostic;
    if (counts->checked == counts->nonfinite && !counts->waived &&
        mx_shape_count_elements(shape) > 0)
        mx_set_diagnostic(&diagnostic, MX_STATUS_UNCHECKED, "nothing was checked in '%s': %s",
                          mx_sanitize_name(name).text,
                          counts->nonfinite
                              ? "every output is NaN or Inf; check the operands' layout, and the "
                                "range of `out` and `sum-type`"
                              : "its tensor scale is not positive and finite");
    if (result->tensor_count == 0 || (counts->failed && !result->counts.failed)) {
        result->reported_index = result->tensor_count;
        result->section = *section;
        result->statistics = *statistics;
    }
    struct mx_checked_tensor *tensor =
        append_tensor(&result->tensors, &result->tensor_count, name, shape, &diagnostic, error);
    if (!tensor)
        return false;
    tensor->counts = *counts;
    mx_tensor_counts_add(&result->counts, counts);
    result->choice_mask |= statistics->choice_mask;
    update_verdict(result, tensor);
    return true;
}

bool mx_tensor_result_add_other(struct mx_tensor_result *result, const char *name,
                                const struct mx_shape *shape,
                                const struct mx_tensor_diagnostic *diagnostic,
                                struct mxref_error *error)
{
    const struct mx_checked_tensor *tensor =
        append_tensor(&result->other_tensors, &result->other_count, name, shape, diagnostic, error);
    if (tensor)
        update_verdict(result, tensor);
    return tensor != nullptr;
}

const struct mx_checked_tensor *mx_tensor_result_get_tensor(const struct mx_tensor_result *result,
                                                            size_t index)
{
    if (index < result->tensor_count)
        return &result->tensors[index];
    index -= result->tensor_count;
    return index < result->other_count ? &result->other_tensors[index] : nullptr;
}

void mx_tensor_result_free(struct mx_tensor_result *result)
{
    const struct mx_checked_tensor *tensor;
    for (size_t i = 0; (tensor = mx_tensor_result_get_tensor(result, i)); i++) {
        free(tensor->name);
        free(tensor->detail);
    }
    mx_run_result_free(&result->sample);
    free(result->tensors);
    free(result->other_tensors);
    result->tensors = result->other_tensors = nullptr;
    result->tensor_count = result->other_count = 0;
}
