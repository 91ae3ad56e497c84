/* The record of `tensor error` as JSON and HTML. It is a measurement, so it has no tests. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "tensor/check/report.h"

static json_t *build_tensor_json(const struct mx_quantization_error_record *record,
                                 const struct mx_tensor_quantization_error *tensor)
{
    json_t *methods = json_array();
    for (size_t i = 0; i < record->method_count; i++) {
        const struct mx_quantization_metrics metrics = mx_get_quantization_metrics(tensor, i);
        methods = mx_append_json_item(
            methods,
            json_pack("{ss ss so so so so so}", "format", record->methods[i].format, "scale",
                      record->methods[i].scale, "bits", mx_make_json_number(metrics.bits_per_value),
                      "error", mx_make_json_number(metrics.relative_error), "sqnr",
                      mx_make_json_number(metrics.sqnr), "clamped",
                      mx_make_json_number(metrics.clamped_fraction), "flushed",
                      mx_make_json_number(metrics.flushed_fraction)));
    }
    return json_pack(
        "{so ss sI sI so}", "name", mx_make_json_text(tensor->name ? tensor->name : ""), "shape",
        mx_shape_format(&tensor->shape).text, "values", (json_int_t)tensor->value_count,
        "nonfinite", (json_int_t)tensor->nonfinite_count, "losses", methods);
}

static json_t *build_json(const void *data)
{
    const struct mx_quantization_error_record *record = data;
    json_t *tensors = json_array();
    for (size_t i = 0; i < record->tensor_count; i++)
        tensors = mx_append_json_item(tensors, build_tensor_json(record, &record->tensors[i]));
    return json_pack("{so so}", "total", build_tensor_json(record, &record->total), "tensors",
                     tensors);
}

static void print_summary(FILE *out, const void *data)
{
    const struct mx_quantization_error_record *record = data;
    fprintf(out, "%zu tensor%s, %" PRIu64 " values", record->tensor_count,
            mx_get_plural_suffix(record->tensor_count), record->total.value_count);
}

/* Writes a cell with `error` in percent, and a bar that is full at `max_error`. */
static void write_error_cell(FILE *out, double error, double max_error)
{
    fprintf(out,
            "<td><svg width=\"60\" height=\"10\"><rect class=\"bar\" width=\"%d\" "
            "height=\"10\"/></svg> %.2f</td>",
            error < max_error ? (int)(60 * error / max_error) : 60 * (error > 0), 100 * error);
}

static void write_totals(FILE *out, const struct mx_quantization_error_record *record)
{
    double max_error = 0;
    for (size_t i = 0; i < record->method_count; i++)
        max_error = fmax(max_error, mx_get_quantization_metrics(&record->total, i).relative_error);
    fputs("<h2>In total</h2>\n<table>\n<tr><th>Format</th><th>Scale</th><th>Error, "
          "%</th><th>Bits</th><th>SQNR, dB</th>"
          "<th>Clamped, %</th><th>Flushed, %</th></tr>\n",
          out);
    for (size_t i = 0; i < record->method_count; i++) {
        const struct mx_quantization_metrics metrics =
            mx_get_quantization_metrics(&record->total, i);
        fprintf(out, "<tr><td>%s</td><td>%s</td>", record->methods[i].format,
                record->methods[i].scale);
        write_error_cell(out, metrics.relative_error, max_error);
        fprintf(out,
                "<td class=\"n\">%.3f</td><td class=\"n\">%.2f</td><td class=\"n\">%.3f</td><td "
                "class=\"n\">%.3f</td></tr>\n",
                metrics.bits_per_value, metrics.sqnr, 100 * metrics.clamped_fraction,
                100 * metrics.flushed_fraction);
    }
    fputs("</table>\n", out);
}

/* Each format has one column, for its first scale rule. */
static bool has_column(const struct mx_quantization_error_record *record, size_t method)
{
    return method == 0 ||
           strcmp(record->methods[method].format, record->methods[method - 1].format) != 0;
}

static void write_tensors(const struct mx_markup *markup,
                          const struct mx_quantization_error_record *record)
{
    double max_errors[MX_MAX_QUANTIZATION_METHODS] = {0};
    fputs("<h2>Error by tensor</h2>\n<p>In percent. Each column's bars have their own scale.</p>\n"
          "<table id=\"by-tensor\">\n<tr><th>Tensor</th>",
          markup->out);
    for (size_t method = 0; method < record->method_count; method++) {
        if (has_column(record, method))
            fprintf(markup->out, "<th>%s<br>%s</th>", record->methods[method].format,
                    record->methods[method].scale);
        for (size_t i = 0; i < record->tensor_count; i++)
            max_errors[method] =
                fmax(max_errors[method],
                     mx_get_quantization_metrics(&record->tensors[i], method).relative_error);
    }
    for (size_t i = 0; i < record->tensor_count; i++) {
        mx_write_tagged_text(markup, "</tr>\n<tr><td><code>", record->tensors[i].name,
                             "</code></td>");
        for (size_t method = 0; method < record->method_count; method++)
            if (has_column(record, method))
                write_error_cell(
                    markup->out,
                    mx_get_quantization_metrics(&record->tensors[i], method).relative_error,
                    max_errors[method]);
    }
    fputs("</tr>\n</table>\n", markup->out);
}

static void write_html(const struct mx_markup *markup, const void *record)
{
    write_tensors(markup, record);
    write_totals(markup->out, record);
}

const struct mx_record_kind mx_quantization_error_records = {.name = "tensor-error",
                                                             .build_json = build_json,
                                                             .print_summary = print_summary,
                                                             .write_html = write_html,
                                                             .title = "Quantization error"};
