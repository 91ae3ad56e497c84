/* The result of `tensor check` as JSON, JUnit and HTML. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "tensor/check/report.h"

constexpr size_t MAP_PIXELS = 448;
constexpr size_t MAX_CELL_PIXELS = 28;

static json_t *build_counts_json(const struct mx_tensor_counts *counts)
{
    return json_pack("{sI sI sI sI sI sI sI sI sI sI sI}", "checked", (json_int_t)counts->checked,
                     "failed", (json_int_t)counts->failed, "noted", (json_int_t)counts->noted,
                     "undecided", (json_int_t)counts->undecided, "departures",
                     (json_int_t)counts->deviations, "special", (json_int_t)counts->nonfinite,
                     "exact", (json_int_t)counts->exact, "unresolved",
                     (json_int_t)counts->unresolved, "clipped", (json_int_t)counts->clipped,
                     "flushed", (json_int_t)counts->flushed, "waived", (json_int_t)counts->waived);
}

static json_t *build_map_json(const struct mx_tensor_result *result)
{
    const struct mx_failure_map *map = &result->statistics.map;
    if (!result->counts.failed)
        return json_null();
    json_t *rows = json_array();
    for (size_t i = 0; i < mx_ceil_divide(map->row_count, map->rows_per_cell); i++) {
        json_t *row = json_array();
        for (size_t j = 0; j < mx_ceil_divide(map->column_count, map->columns_per_cell); j++)
            row = mx_append_json_item(row, json_integer((json_int_t)map->cells[i][j]));
        rows = mx_append_json_item(rows, row);
    }
    return json_pack("{sI sI sb so}", "cell_rows", (json_int_t)map->rows_per_cell, "cell_columns",
                     (json_int_t)map->columns_per_cell, "transposed", result->is_transposed,
                     "failures", rows);
}

json_t *mx_build_position_json(const struct mx_tensor_result *result, size_t row, size_t column)
{
    const size_t matrix_row = row % result->statistics.rows_per_matrix;
    return json_pack("{sI sI sI}", "matrix", (json_int_t)(row / result->statistics.rows_per_matrix),
                     "row", (json_int_t)(result->is_transposed ? column : matrix_row), "column",
                     (json_int_t)(result->is_transposed ? matrix_row : column));
}

static json_t *build_mismatch_json(const struct mx_tensor_result *result,
                                   const struct mx_tensor_mismatch *mismatch)
{
    json_t *object = mx_build_position_json(result, mismatch->row, mismatch->column);
    json_t *fields = json_pack("{ss ss so so}", "rule", mx_rules[mismatch->rule].name, "field",
                               mismatch->comparison.port == MX_RESULT ? "result" : "scale", "got",
                               mx_make_json_hex(mismatch->comparison.actual), "expected",
                               mx_make_json_hex(mismatch->comparison.expected));
    if (json_object_update_new(object, fields) == 0)
        return object;
    json_decref(object);
    return nullptr;
}

static json_t *build_error_sizes_json(const struct mx_tensor_statistics *statistics)
{
    json_t *counts = json_object();
    for (int size = 0; size < MX_ERROR_SIZE_COUNT; size++) {
        if (json_object_set_new(counts, mx_error_sizes[size].name,
                                json_integer((json_int_t)statistics->error_size_counts[size]))) {
            json_decref(counts);
            return nullptr;
        }
    }
    return counts;
}

static json_t *build_tensor_list(const struct mx_checked_tensor *tensors, size_t count,
                                 bool has_counts)
{
    json_t *list = json_array(), *counts = nullptr;
    for (size_t i = 0; list && i < count; i++) {
        const struct mx_checked_tensor *tensor = &tensors[i];
        /* A model's many experts have equal counts, and share one object to save memory. */
        if (has_counts)
            counts = i && memcmp(&tensor->counts, &tensor[-1].counts, sizeof tensor->counts) == 0
                         ? json_incref(counts)
                         : build_counts_json(&tensor->counts);
        list = mx_append_json_item(
            list, json_pack("{so ss ss ss so* so*}", "name", mx_make_json_text(tensor->name),
                            "shape", mx_shape_format(&tensor->shape).text, "outcome",
                            mx_get_tensor_outcome(tensor), "status",
                            mx_tensor_statuses[tensor->status].name, "detail",
                            tensor->detail ? mx_make_json_text(tensor->detail) : nullptr, "counts",
                            counts));
    }
    return list;
}

static json_t *build_json(const void *record)
{
    const struct mx_tensor_result *result = record;
    const struct mx_resolution *resolution = &result->statistics.resolution;
    json_t *mismatches = json_array(), *causes = json_array();
    for (size_t i = 0; i < result->statistics.mismatch_count; i++)
        mismatches = mx_append_json_item(
            mismatches, build_mismatch_json(result, &result->statistics.mismatches[i]));
    for (size_t i = 0; i < result->cause_count; i++) {
        const struct mx_tensor_cause *cause = &result->causes[i];
        causes =
            mx_append_json_item(causes, json_pack("{ss so sI sI}", "kind", cause->kind, "statement",
                                                  mx_make_json_text(cause->text), "tested",
                                                  (json_int_t)cause->tested_count, "unexplained",
                                                  (json_int_t)cause->unexplained_count));
    }
    return json_pack(
        "{so so so sI sI sI so ss* so so so so so so so}", "counts",
        build_counts_json(&result->counts), "tensors",
        build_tensor_list(result->tensors, result->tensor_count, true), "other_tensors",
        build_tensor_list(result->other_tensors, result->other_count, false), "excluded_tensors",
        (json_int_t)result->excluded_count, "skipped_tensors",
        (json_int_t)result->unquantized_count, "shown", (json_int_t)result->reported_index,
        "resolution", mx_make_json_number(resolution->count ? resolution->max : NAN), "preset",
        result->preset, "causes", causes, "mistakes", mismatches, "worst",
        result->counts.failed ? build_mismatch_json(result, &result->statistics.worst_mismatch)
                              : json_null(),
        "error_sizes", build_error_sizes_json(&result->statistics), "map", build_map_json(result),
        "sections", mx_build_case_diagnosis_json(result), "waivers",
        mx_build_tensor_waivers_json(result));
}

/* True of an auxiliary or an empty tensor. */
static bool is_skipped(const struct mx_checked_tensor *tensor)
{
    return tensor->status == MX_STATUS_AUXILIARY ||
           (tensor->status == MX_STATUS_CHECKED &&
            tensor->counts.checked + tensor->counts.waived == 0);
}

static struct mx_test_counts count_tests(const void *record)
{
    const struct mx_tensor_result *result = record;
    struct mx_test_counts counts = {.failure_count = result->verdict_counts[MX_FAILED],
                                    .error_count = result->verdict_counts[MX_NO_VERDICT]};
    for (const struct mx_checked_tensor *tensor;
         (tensor = mx_tensor_result_get_tensor(result, counts.test_count)); counts.test_count++)
        counts.skipped_count += is_skipped(tensor);
    return counts;
}

static void write_junit(const struct mx_markup *markup, const void *record)
{
    const struct mx_tensor_result *result = record;
    const struct mx_checked_tensor *tensor;
    for (size_t i = 0; (tensor = mx_tensor_result_get_tensor(result, i)); i++) {
        mx_write_tagged_text(markup, "<testcase classname=\"mxref.tensor\" name=\"",
                             *tensor->name ? tensor->name : "result", "\">");
        if (tensor->counts.failed) {
            fprintf(markup->out, "<failure message=\"%" PRIu64 " wrong of %" PRIu64 "\">",
                    tensor->counts.failed, tensor->counts.checked);
            if (tensor->detail)
                mx_write_tagged_text(markup, "", tensor->detail, "\n");
            if (i == result->reported_index)
                mx_print_tensor_failures(markup->text, result, true);
            fputs("</failure>", markup->out);
        } else if (tensor->detail) {
            mx_write_tagged_text(markup,
                                 mx_get_tensor_verdict(tensor) == MX_FAILED ? "<failure message=\""
                                                                            : "<error message=\"",
                                 tensor->detail, "\"/>");
        }
        fputs(is_skipped(tensor) ? "<skipped/></testcase>\n" : "</testcase>\n", markup->out);
    }
}

static void write_map_svg(FILE *out, const struct mx_tensor_result *result)
{
    const struct mx_failure_map *map = &result->statistics.map;
    size_t cell_row_count = mx_ceil_divide(map->row_count, map->rows_per_cell),
           cell_column_count = mx_ceil_divide(map->column_count, map->columns_per_cell);
    size_t height = MX_MIN(MAP_PIXELS / cell_row_count, MAX_CELL_PIXELS),
           width = MX_MIN(MAP_PIXELS / cell_column_count, MAX_CELL_PIXELS);
    uint64_t max_failure_count = 1;
    for (size_t index = 0; index < cell_row_count * cell_column_count; index++)
        max_failure_count = MX_MAX(
            max_failure_count, map->cells[index / cell_column_count][index % cell_column_count]);
    fprintf(out,
            "<figure><svg role=\"img\" aria-label=\"Error map\" width=\"%zu\" height=\"%zu\">"
            "<rect class=\"ground\" width=\"100%%\" height=\"100%%\"/>",
            cell_column_count * width, cell_row_count * height);
    for (size_t index = 0; index < cell_row_count * cell_column_count; index++) {
        size_t i = index / cell_column_count, j = index % cell_column_count;
        if (map->cells[i][j])
            fprintf(out,
                    "<rect class=\"wrong\" x=\"%zu\" y=\"%zu\" width=\"%zu\" height=\"%zu\" "
                    "opacity=\"%d%%\">"
                    "<title>from [%zu,%zu]: %" PRIu64 " wrong</title></rect>",
                    j * width, i * height, width, height,
                    35 + (int)(65 * map->cells[i][j] / max_failure_count), i * map->rows_per_cell,
                    j * map->columns_per_cell, map->cells[i][j]);
    }
    fprintf(out,
            "</svg><figcaption>Where the failures are in the %zu x %zu %s, in cells of %zu x %zu. "
            "Darker has more.</figcaption></figure>\n",
            map->row_count, map->column_count, result->is_transposed ? "transpose" : "result",
            map->rows_per_cell, map->columns_per_cell);
}

static void write_html(const struct mx_markup *markup, const void *record)
{
    const struct mx_tensor_result *result = record;
    if (result->counts.failed) {
        fputs("<h2>Causes</h2>\n<pre>", markup->out);
        mx_print_tensor_failures(markup->text, result, true);
        fputs("</pre>\n", markup->out);
        write_map_svg(markup->out, result);
    }
    fputs("<h2>What this check could show</h2>\n<pre>", markup->out);
    mx_print_tensor_coverage(markup->text, result);
    fputs("</pre>\n<h2>Tensors</h2>\n<table>\n<tr><th>Tensor</th><th>Shape</th>"
          "<th>Outcome</th><th>Checked</th><th>Wrong</th><th>Status</th></tr>\n",
          markup->out);
    const struct mx_checked_tensor *tensor;
    for (size_t i = 0; (tensor = mx_tensor_result_get_tensor(result, i)); i++) {
        const char *outcome = mx_get_tensor_outcome(tensor);
        mx_write_tagged_text(markup, "<tr><td><code>", tensor->name, "</code></td>");
        fprintf(markup->out,
                "<td>%s</td><td class=\"%s\">%s</td><td class=\"n\">%" PRIu64
                "</td><td class=\"n\">%" PRIu64 "</td><td>%s",
                mx_shape_format(&tensor->shape).text, outcome, outcome, tensor->counts.checked,
                tensor->counts.failed, mx_tensor_statuses[tensor->status].name);
        if (tensor->detail)
            mx_write_tagged_text(markup, ": ", tensor->detail, "");
        fputs("</td></tr>\n", markup->out);
    }
    fputs("</table>\n", markup->out);
}

static void print_summary(FILE *out, const void *record)
{
    mx_print_tensor_totals(out, record);
}

const struct mx_record_kind mx_tensor_result_records = {.name = "tensor-check",
                                                        .build_json = build_json,
                                                        .count_tests = count_tests,
                                                        .write_junit = write_junit,
                                                        .print_summary = print_summary,
                                                        .write_html = write_html};
