/* The terminal report of a tensor check. The verdict is printed last. */
#include <inttypes.h>
#include <math.h>

#include "checker/mismatch_text.h"
#include "tensor/check/report.h"

constexpr int MAX_LISTED_MISMATCHES = 3;
constexpr int MAX_LISTED_PASSING_TENSORS = 8;
constexpr int MAX_LISTED_PER_STATUS = 40;
constexpr int MAX_MAP_LINE_COUNT = 16;

static bool is_gemm(const struct mx_tensor_result *result)
{
    return mx_operations[result->section.operation].is_reduction;
}

static const char *get_unit_name(const struct mx_tensor_result *result, uint64_t count)
{
    static const char *const names[2][2] = {{"blocks", "block"}, {"outputs", "output"}};
    return names[is_gemm(result)][count == 1];
}

const char *mx_get_tensor_outcome(const struct mx_checked_tensor *tensor)
{
    const enum mx_verdict verdict = mx_get_tensor_verdict(tensor);
    return verdict == MX_FAILED ? "fail"
           : verdict == MX_PASSED && (tensor->counts.checked || tensor->counts.waived ||
                                      tensor->status == MX_STATUS_COPIED)
               ? "pass"
               : "noted";
}

static void print_tensor(FILE *out, const struct mx_tensor_result *result, size_t index)
{
    static const char *const labels[] = {
        [MX_PASSED] = "ok", [MX_FAILED] = "FAIL", [MX_NO_VERDICT] = "noted"};
    const struct mx_checked_tensor *tensor = mx_tensor_result_get_tensor(result, index);
    const struct mx_tensor_counts *counts = &tensor->counts;
    const uint64_t total_count =
        counts->checked + counts->noted + counts->waived + counts->undecided;
    fprintf(out, "%-5s %s%s[%s]: ",
            tensor->status == MX_STATUS_AUXILIARY ? "extra" : labels[mx_get_tensor_verdict(tensor)],
            mx_sanitize_name(tensor->name).text, *tensor->name ? " " : "",
            mx_shape_format(&tensor->shape).text);
    if (counts->failed)
        fprintf(out, "%" PRIu64 " wrong of ", counts->failed);
    if (index < result->tensor_count)
        fprintf(out, "%" PRIu64 " %s", total_count, get_unit_name(result, total_count));
    if (counts->waived)
        fprintf(out, ", %" PRIu64 " waived", counts->waived);
    fputs(index < result->tensor_count && tensor->status ? ", " : "", out);
    fprintf(out, "%s\n", tensor->status ? mx_tensor_statuses[tensor->status].name : "");
    if (tensor->detail)
        fprintf(out, "      %s\n", tensor->detail);
}

static void print_tensors(FILE *out, const struct mx_tensor_result *result, bool is_verbose)
{
    const bool lists_passes =
        is_verbose || result->tensor_count + result->other_count <= MAX_LISTED_PASSING_TENSORS;
    size_t hidden_count = 0, listed_counts[MX_STATUS_COUNT] = {0};
    const struct mx_checked_tensor *tensor;
    for (size_t i = 0; (tensor = mx_tensor_result_get_tensor(result, i)); i++) {
        if (mx_get_tensor_verdict(tensor) == MX_PASSED && !tensor->counts.waived && !lists_passes)
            hidden_count += tensor->status != MX_STATUS_AUXILIARY;
        else if (is_verbose || tensor->counts.failed ||
                 listed_counts[tensor->status]++ < MAX_LISTED_PER_STATUS)
            print_tensor(out, result, i);
    }
    for (int status = 0; status < MX_STATUS_COUNT; status++)
        if (listed_counts[status] > MAX_LISTED_PER_STATUS)
            fprintf(out, "      and %zu more: %s (--verbose lists them)\n",
                    listed_counts[status] - MAX_LISTED_PER_STATUS, mx_tensor_statuses[status].name);
    if (hidden_count)
        fprintf(out, "ok    %zu tensor%s (--verbose lists them)\n", hidden_count,
                hidden_count > 1 ? "s" : "");
}

static void print_mismatch(FILE *out, const struct mx_tensor_result *result,
                           const struct mx_tensor_mismatch *mismatch)
{
    const struct mx_tensor_statistics *statistics = &result->statistics;

    const size_t row = mismatch->row % statistics->rows_per_matrix;
    fputs("      [", out);
    if (statistics->map.row_count > statistics->rows_per_matrix)
        fprintf(out, "%zu,", mismatch->row / statistics->rows_per_matrix);
    fprintf(out, "%zu,%zu]", result->is_transposed ? mismatch->column : row,
            result->is_transposed ? row : mismatch->column);
    if (!is_gemm(result))
        fprintf(out,
                mismatch->comparison.port == MX_RESULT ? " the code of %.9g:"
                                                       : " the scale for amax %.9g:",
                mismatch->input);
    const struct mx_mismatch_view view = {.section = &result->section,
                                          .rule = mismatch->rule,
                                          .field = mismatch->comparison,
                                          .interval = mismatch->interval};
    fprintf(out, " got %s\n", mx_format_mismatch_values(&view).text);
}

/* The worst comes first, and then the others in their order. */
static void print_mismatches(FILE *out, const struct mx_tensor_result *result, size_t max_count)
{
    const struct mx_tensor_statistics *statistics = &result->statistics;
    const struct mx_tensor_mismatch *worst = &statistics->worst_mismatch;
    print_mismatch(out, result, worst);
    for (size_t i = 0, count = 1; i < statistics->mismatch_count && count < max_count; i++) {
        const struct mx_tensor_mismatch *mismatch = &statistics->mismatches[i];
        if (mismatch->row == worst->row && mismatch->column == worst->column)
            continue;
        print_mismatch(out, result, mismatch);
        count++;
    }
}

static void print_error_sizes(FILE *out, const struct mx_tensor_statistics *statistics)
{
    const char *separator = "    Sizes: ";
    for (int size = MX_ERROR_SIZE_COUNT; size-- > 0;) {
        if (!statistics->error_size_counts[size])
            continue;
        fprintf(out, "%s%" PRIu64 " %s", separator, statistics->error_size_counts[size],
                mx_error_sizes[size].description);
        separator = ", ";
    }
    fputc('\n', out);
}

/* Prints nothing if over 90% of the cells have failures, or if every failure is already listed. */
static void print_failure_map(FILE *out, const struct mx_tensor_result *result)
{
    const struct mx_failure_map *map = &result->statistics.map;
    const size_t cell_row_count = mx_ceil_divide(map->row_count, map->rows_per_cell),
                 cell_column_count = mx_ceil_divide(map->column_count, map->columns_per_cell);
    size_t cell_rows_per_line = 1;
    while (cell_rows_per_line * MAX_MAP_LINE_COUNT < cell_row_count)
        cell_rows_per_line *= 2;
    bool has_failure[MAX_MAP_LINE_COUNT][MX_FAILURE_MAP_SIZE] = {};
    size_t marked_count = 0;
    for (size_t cell = 0; cell < cell_row_count * cell_column_count; cell++) {
        bool *is_marked =
            &has_failure[cell / cell_column_count / cell_rows_per_line][cell % cell_column_count];
        marked_count +=
            !*is_marked && map->cells[cell / cell_column_count][cell % cell_column_count];
        *is_marked |= map->cells[cell / cell_column_count][cell % cell_column_count] > 0;
    }
    const size_t line_count = mx_ceil_divide(cell_row_count, cell_rows_per_line);
    if (result->statistics.counts.failed <= MAX_LISTED_MISMATCHES ||
        10 * marked_count > 9 * line_count * cell_column_count ||
        (!is_gemm(result) && map->columns_per_cell < (size_t)result->section.keys.block))
        return;
    fprintf(out, "    Map, in cells of %zu x %zu (# has failures):\n",
            cell_rows_per_line * map->rows_per_cell, map->columns_per_cell);
    for (size_t line = 0; line < line_count; line++) {
        fprintf(out, "    %8zu ", line * cell_rows_per_line * map->rows_per_cell);
        for (size_t column = 0; column < cell_column_count; column++)
            fputc(has_failure[line][column] ? '#' : '.', out);
        fputc('\n', out);
    }
}

static void print_causes(FILE *out, const struct mx_tensor_result *result)
{
    for (const struct mx_tensor_cause *cause = result->causes;
         cause < result->causes + result->cause_count; cause++) {
        if (cause->restates_fault)
            continue;
        fprintf(out, "    Cause: %s.\n", cause->text);
        if (cause->is_continued)
            continue;
        fputs(cause > result->causes && cause[-1].is_continued
                  ? "      Together, that accounts for "
                  : "      That accounts for ",
              out);
        if (cause->unexplained_count)
            fprintf(out, "all but %" PRIu64 " of ", cause->unexplained_count);
        fprintf(out, "the %" PRIu64 " %s that it was tried on.\n", cause->tested_count,
                get_unit_name(result, cause->tested_count));
    }
    if (mx_print_case_diagnosis(out, result) || result->cause_count ||
        result->options.skips_diagnosis)
        return;
    if (result->has_unproven_fit)
        fputs("    No cause is named: the wrong outputs are too few, or too alike, to tell faults "
              "apart. Check a larger shape.\n",
              out);
    else
        fprintf(out,
                "    No known cause fits. Tried: layouts, maps of indices, the tensor scale, a "
                "factor, %s.\n",
                is_gemm(result) ? "a dropped or doubled block, and precision"
                                : "and other scale rules and roundings");
}

void mx_print_tensor_failures(FILE *out, const struct mx_tensor_result *result, bool is_verbose)
{
    const struct mx_tensor_statistics *statistics = &result->statistics;
    if (result->tensor_count + result->other_count > 1)
        fprintf(out, "\nIn %s:\n",
                mx_sanitize_name(result->tensors[result->reported_index].name).text);
    for (int rule = 0; rule < MX_RULE_COUNT; rule++)
        if (statistics->violation_counts[rule])
            fprintf(out, "    %" PRIu64 " x %s\n", statistics->violation_counts[rule],
                    mx_format_violation(rule, &result->section).text);
    print_mismatches(out, result, is_verbose ? SIZE_MAX : MAX_LISTED_MISMATCHES);
    print_error_sizes(out, statistics);
    fputs("    Where:\n", out);
    mx_print_failure_locations(out, result, "      ");
    print_failure_map(out, result);
    print_causes(out, result);
}

/* Rounds up, since the result is reported as a bound. */
static double round_up_to_three_digits(double bound)
{
    const double quantum = pow(10, floor(log10(bound)) - 2);
    return ceil(bound / quantum) * quantum;
}

static void print_resolution(FILE *out, const struct mx_tensor_result *result)
{
    const struct mx_resolution *resolution = &result->statistics.resolution;
    const struct mx_tensor_counts *counts = &result->counts;
    if (!is_gemm(result)) {
        if (counts->clipped || counts->flushed)
            fprintf(out,
                    "Outside the range of the block scales: %" PRIu64 " clipped, %" PRIu64
                    " flushed to zero.\n",
                    counts->clipped, counts->flushed);
        if (counts->checked)
            fputs("Resolution: one wrong code or scale fails.\n", out);
        return;
    }
    if (resolution->count) {
        fprintf(out, "Resolution: %.3g. Any larger error in any output fails",
                round_up_to_three_digits(resolution->max));
        if (resolution->unbounded_count)
            fprintf(out, ", but in %" PRIu64 " that have no such bound",
                    resolution->unbounded_count);
        fprintf(out, "; the mean is %.3g, and the results' rms %.3g.\n",
                resolution->sum / (double)resolution->count,
                sqrt(resolution->expected_sum_of_squares / (double)resolution->count));
    }
    if (counts->nonfinite)
        fprintf(out, "%" PRIu64 " %s must be NaN or Inf.\n", counts->nonfinite,
                get_unit_name(result, counts->nonfinite));
    if (result->preset)
        fprintf(out, "The preset %s reproduces every bit of every output.\n", result->preset);
    else if (result->verdict == MX_PASSED && counts->exact < counts->checked &&
             resolution->tolerance > 0)
        fprintf(out, "Every output is close: none is off by more than %.3g before the store.\n",
                round_up_to_three_digits(resolution->tolerance));
    if (counts->exact && counts->exact == counts->checked)
        fputs("Every output has one right answer, so any error that changes a bit fails.\n", out);
}

void mx_print_tensor_coverage(FILE *out, const struct mx_tensor_result *result)
{
    for (size_t i = 0; result->verdict == MX_NO_VERDICT && i < result->cause_count; i++)
        fprintf(out, "Suspected: %s.\n", result->causes[i].text);
    for (int status = 0; status < MX_STATUS_COUNT; status++)
        if (result->status_counts[status] && mx_tensor_statuses[status].advice)
            fprintf(out, "%s: %s.\n", mx_tensor_statuses[status].name,
                    mx_tensor_statuses[status].advice);
    for (int choice = 0; choice < MX_CHOICE_COUNT; choice++)
        if (result->choice_mask >> choice & 1)
            fprintf(out, "A free choice differs from the model's: %s.\n",
                    mx_choices[choice].description);
    print_resolution(out, result);
    mx_print_tensor_waivers(out, result);
}

void mx_print_tensor_totals(FILE *out, const struct mx_tensor_result *result)
{
    const struct mx_tensor_counts *counts = &result->counts;
    fprintf(out, "%" PRIu64 " %s checked (%" PRIu64 " wrong), %" PRIu64 " noted", counts->checked,
            get_unit_name(result, counts->checked), counts->failed, counts->noted);
    if (counts->undecided)
        fprintf(out, ", %" PRIu64 " left undecided after the verdict was known", counts->undecided);
    const char *separator = "; tensors: ";
    for (int status = 0; status < MX_STATUS_COUNT; status++) {
        if (status == MX_STATUS_CHECKED || !result->status_counts[status] || is_gemm(result))
            continue;
        fprintf(out, "%s%zu %s", separator, result->status_counts[status],
                mx_tensor_statuses[status].name);
        separator = ", ";
    }
    if (result->excluded_count)
        fprintf(out, "%s%zu excluded", separator, result->excluded_count);
    const size_t waiver_count = mx_count_used_tensor_waivers(result);
    if (waiver_count)
        fprintf(out, "; %s %zu waiver%s, for %" PRIu64 " %s",
                result->verdict == MX_PASSED ? "passed with" : "with", waiver_count,
                mx_get_plural_suffix(waiver_count), counts->waived,
                get_unit_name(result, counts->waived));
}

void mx_print_tensor_result(struct mx_terminal terminal, const struct mx_tensor_result *result)
{
    FILE *out = terminal.out;
    if (result->tensor_count)
        fprintf(out, "%s%s%s\n", mx_format_section(&result->section).text,
                *result->settings.text ? " " : "", result->settings.text);
    print_tensors(out, result, terminal.is_verbose);
    if (result->counts.failed)
        mx_print_tensor_failures(out, result, terminal.is_verbose);
    fputc('\n', out);
    mx_print_tensor_coverage(out, result);
    mx_print_coloured(terminal, mx_verdict_labels[result->verdict], result->verdict);
    fputs(": ", out);
    mx_print_tensor_totals(out, result);
    fputc('\n', out);
}
