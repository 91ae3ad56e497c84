/* Checks a candidate cause on regions of increasing size, and records it if it passes. */
#include "tensor/check/cause_search.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/text.h"

constexpr int MAX_CONFIRMATION_COUNT = 6;

struct mx_region mx_get_clamped_region(const struct mx_tensor_statistics *statistics, size_t row,
                                       size_t column, size_t row_count, size_t column_count)
{
    row_count = MX_MIN(row_count, statistics->rows_per_matrix);
    column_count = MX_MIN(column_count, statistics->map.column_count - column);
    const size_t end_row = row - row % statistics->rows_per_matrix + statistics->rows_per_matrix;
    return (struct mx_region){.row = MX_MIN(row, end_row - row_count),
                              .row_count = row_count,
                              .column = column,
                              .column_count = column_count};
}

/* A candidate that turns the operands into NaNs or huge numbers passes without being tested. */
static bool has_enough_coverage(const struct mx_tensor_cause_search *search)
{
    const struct mx_tensor_counts *candidate_counts = &search->statistics.counts,
                                  *original_counts = &search->result->statistics.counts;
    return candidate_counts->checked > (search->expects_nans ? 0 : candidate_counts->nonfinite) &&
           candidate_counts->noted <= original_counts->noted;
}

static bool passes_region(struct mx_tensor_cause_search *search, void *candidate,
                          struct mx_region region)
{
    return search->check(search->work, candidate,
                         (struct mx_check_scope){.region = region, .stops_early = true},
                         &search->statistics) &&
           search->statistics.counts.failed == 0;
}

static bool passes_sample(struct mx_tensor_cause_search *search, void *candidate)
{
    return !search->is_explained &&
           (!search->presample_region.row_count ||
            passes_region(search, candidate, search->presample_region)) &&
           passes_region(search, candidate, search->sample_region) && has_enough_coverage(search);
}

static void append_cause(struct mx_tensor_result *result, const char *kind, uint64_t tested_count,
                         uint64_t unexplained_count, const char *text, bool is_ambiguous)
{
    if (result->cause_count == MX_MAX_TENSOR_CAUSES)
        return;
    struct mx_tensor_cause *cause = &result->causes[result->cause_count++];
    *cause = (struct mx_tensor_cause){.kind = kind,
                                      .tested_count = tested_count,
                                      .unexplained_count = unexplained_count,
                                      .is_ambiguous = is_ambiguous};
    snprintf(cause->text, sizeof cause->text, "%s", text);
}

void mx_tensor_result_add_cause(struct mx_tensor_result *result, const char *kind,
                                uint64_t tested_count, uint64_t unexplained_count, const char *text,
                                bool is_ambiguous)
{
    if (unexplained_count == 0)
        result->cause_count = 0;
    append_cause(result, kind, tested_count, unexplained_count, text, is_ambiguous);
}

bool mx_try_cause(struct mx_tensor_cause_search *search, void *candidate, const char *kind,
                  const char *format, ...)
{
    const struct mx_tensor_statistics *original = &search->result->statistics;
    const struct mx_tensor_counts *counts = &search->statistics.counts;
    if (!passes_sample(search, candidate) ||
        search->confirmation_count++ >= MAX_CONFIRMATION_COUNT ||
        !search->check(search->work, candidate,
                       (struct mx_check_scope){.region = search->confirmation_region},
                       &search->statistics) ||
        !has_enough_coverage(search))
        return false;
    const bool is_full_region =
        search->confirmation_region.row_count * search->confirmation_region.column_count ==
        original->map.row_count * original->map.column_count;
    const uint64_t unexplained_count = counts->failed + counts->undecided;
    if (unexplained_count >
        (is_full_region && !search->must_explain_all ? original->counts.failed / 2 : 0))
        return false;
    if (search->lacks_evidence) {
        search->result->has_unproven_fit = true;
        return false;
    }
    struct mx_label text;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text.text, sizeof text.text, format, arguments);
    va_end(arguments);
    mx_tensor_result_add_cause(search->result, kind, counts->checked + counts->undecided,
                               unexplained_count, text.text, false);
    search->is_explained = unexplained_count == 0;
    return true;
}

bool mx_adopt_solution(struct mx_tensor_cause_search *search,
                       const struct mx_fault_solution *solution)
{
    struct mx_tensor_result *result = search->result;
    result->has_unproven_fit |= solution->has_unproven_fit;
    if (solution->fault_count == 0 || (search->must_explain_all && solution->unexplained_count))
        return false;
    for (size_t i = 0; i < result->cause_count; i++) {
        const double share = 1 - (double)result->causes[i].unexplained_count /
                                     (double)result->statistics.counts.failed;
        if (solution->explained_share < 1 && share >= solution->explained_share)
            return false;
    }
    result->cause_count = 0;
    for (size_t i = 0; i < MX_MIN(solution->fault_count, MX_MAX_SOLVED_FAULTS); i++) {
        const struct mx_fault_text *fault = &solution->faults[i];
        struct mx_label text = {};
        MX_APPEND_TEXT(text.text, "%s%s",
                       !solution->has_alternatives ? ""
                       : i == 0 ? "several faults fit, so check a larger shape; one: "
                                : "another that fits: ",
                       fault->text.text);
        append_cause(result, fault->kind, solution->tested_count, solution->unexplained_count,
                     text.text, !solution->has_only_layouts);
        result->causes[i].is_continued =
            i + 1 < solution->fault_count && !solution->has_alternatives;
    }
    search->is_explained = solution->unexplained_count == 0;
    return true;
}

void mx_set_cause_ambiguous(struct mx_tensor_cause_search *search, bool is_ambiguous)
{
    search->result->causes[search->result->cause_count - 1].is_ambiguous = is_ambiguous;
}
