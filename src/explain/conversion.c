/*
 * Prints the trace of decode, encode, quantize and dequantize: a lane in full, or a block as a
 * table.
 */
#include <inttypes.h>

#include "explain/trace_printer.h"

enum conversion_column : int {
    COLUMN_LANE,
    COLUMN_INPUT,
    COLUMN_RANDOM,
    COLUMN_SCALED,
    COLUMN_NEIGHBOURS,
    COLUMN_RESULT,
    COLUMN_REASON
};

static const char *const headings[] = {"lane",       "input",  "random", "scaled",
                                       "neighbours", "result", "why",    nullptr};

static struct mx_trace_text describe_encoding(const struct mx_type *type, uint64_t code)
{
    uint64_t implicit_bit = UINT64_C(1) << type->fraction_bits,
             magnitude = mx_get_magnitude(type, code);
    uint64_t exponent = magnitude / implicit_bit, fraction = magnitude % implicit_bit;
    const char *sign = mx_is_negative(type, code) ? "-" : "";
    if (!mx_is_finite(type, code))
        return mx_format_trace_text("%s reserves this code for %s", type->name,
                                    mx_is_inf(type, code) ? "Inf" : "NaN");
    if (type->is_integer)
        return mx_format_trace_text("the integer %s%" PRIu64 ", times 2^-%d", sign, magnitude,
                                    type->fraction_bits);
    if (type->lacks_zero)
        return mx_format_trace_text("2^(%" PRIu64 " - %d)", exponent, type->bias);
    if (exponent == 0)
        return mx_format_trace_text("the exponent field is 0, so there is no leading 1: %s%" PRIu64
                                    "/%" PRIu64 " x 2^(1 - %d)",
                                    sign, fraction, implicit_bit, type->bias);
    return mx_format_trace_text("%s(1 + %" PRIu64 "/%" PRIu64 ") x 2^(%" PRIu64 " - %d)", sign,
                                fraction, implicit_bit, exponent, type->bias);
}

/* A lane of quantize has no scaled value under a NaN or zero scale. */
static const char *describe_unusable_scale(const struct mx_trace_printer *printer)
{
    return mx_is_nan(printer->section->ports[MX_RESULT_SCALE].type,
                     mx_get_field(printer->batch, MX_RESULT_SCALE, 0, 0))
               ? "the scale is NaN"
               : "the scale is zero";
}

static void print_lane_trace(const struct mx_trace_printer *printer, struct mx_event_span span,
                             size_t lane)
{
    const struct mx_section *section = printer->section;
    const struct mx_event *scaled = mx_find_first_event(span, MX_EVENT_SCALED);
    bool has_blocks = mx_operations[section->operation].has_blocks;
    mx_print_trace_field(
        printer, has_blocks ? mx_format_trace_text("lane %zu", lane).text : "input", MX_X, lane);
    mx_print_trace_field(printer, "random", MX_RANDOM, lane);
    if (!mx_operations[section->operation].is_narrowing)
        mx_print_trace_line(printer, "encoding", "%s",
                            describe_encoding(section->ports[MX_X].type,
                                              mx_get_field(printer->batch, MX_X, 0, lane))
                                .text);
    if (!scaled) {
        mx_print_trace_line(printer, "result", "%s: %s",
                            mx_describe_field(printer->batch, MX_RESULT, lane).text,
                            describe_unusable_scale(printer));
        return;
    }
    if (mx_find_first_event((struct mx_event_span){span.first, scaled}, MX_EVENT_FLUSH))
        mx_print_trace_line(printer, "flush", "the input is subnormal: flushed to zero");
    mx_print_operation_trace(printer, "formula", span);
    if (has_blocks)
        mx_print_trace_line(printer, "scaled", "%s", mx_numeral_format(scaled->number).text);
    mx_print_result_trace(printer, (struct mx_event_span){scaled, span.end}, lane);
}

static void add_rounding_cells(const struct mx_trace_printer *printer, struct mx_event_span span,
                               size_t lane)
{
    struct mx_table *table = printer->table;
    const struct mx_event *scaled = mx_find_first_event(span, MX_EVENT_SCALED);
    if (!scaled) {
        mx_table_append_to_cell(table, COLUMN_REASON, "%s", describe_unusable_scale(printer));
        return;
    }
    bool is_flushed =
        mx_find_first_event((struct mx_event_span){span.first, scaled}, MX_EVENT_FLUSH);
    span.first = scaled;
    struct mx_trace_text neighbours = mx_describe_neighbours(span),
                         exception = mx_describe_exceptions(printer, span, lane);
    mx_table_append_to_cell(table, COLUMN_SCALED, "%s", mx_numeral_format(scaled->number).text);
    mx_table_append_to_cell(table, COLUMN_NEIGHBOURS, "%s", neighbours.text);
    if (is_flushed)
        mx_table_append_to_cell(table, COLUMN_REASON, "the input is subnormal: flushed to zero");
    else if (neighbours.text[0] || !exception.text[0])
        mx_table_append_to_cell(table, COLUMN_REASON, "%s",
                                mx_describe_rounding_reason(printer, span).text);
    if (exception.text[0])
        mx_table_append_to_cell(table, COLUMN_REASON, "%s%s",
                                is_flushed || neighbours.text[0] ? "; " : "", exception.text);
}

static bool has_same_inputs(const struct mx_batch *batch, size_t lane, size_t other_lane)
{
    return mx_get_field(batch, MX_X, 0, lane) == mx_get_field(batch, MX_X, 0, other_lane) &&
           (batch->section->ports[MX_RANDOM].lane_count == 0 ||
            mx_get_field(batch, MX_RANDOM, 0, lane) ==
                mx_get_field(batch, MX_RANDOM, 0, other_lane));
}

/* Consecutive lanes with equal inputs share one row. */
static void add_lane_row(const struct mx_trace_printer *printer, struct mx_event_span span,
                         size_t lane)
{
    const struct mx_batch *batch = printer->batch;
    struct mx_table *table = printer->table;
    if ((lane > 0 && has_same_inputs(batch, lane - 1, lane)) || !mx_table_add_row(table, false))
        return;
    size_t last_lane = lane;
    while (last_lane + 1 < printer->section->ports[MX_X].lane_count &&
           has_same_inputs(batch, lane, last_lane + 1))
        last_lane++;
    mx_table_append_to_cell(table, COLUMN_LANE, "%zu%s", lane,
                            last_lane > lane ? mx_format_trace_text("..%zu", last_lane).text : "");
    mx_table_append_to_cell(table, COLUMN_INPUT, "%s", mx_describe_field(batch, MX_X, lane).text);
    if (printer->section->ports[MX_RANDOM].lane_count)
        mx_table_append_to_cell(table, COLUMN_RANDOM, "%s",
                                mx_describe_field(batch, MX_RANDOM, lane).text);
    mx_table_append_to_cell(table, COLUMN_RESULT, "%s",
                            mx_describe_field(batch, MX_RESULT, lane).text);
    add_rounding_cells(printer, span, lane);
}

/* Returns the lane to trace in full: --lane, or else the first mismatch. SIZE_MAX means none. */
static size_t select_traced_lane(const struct mx_trace_printer *printer)
{
    const struct mx_check_result *check_result = &printer->explanation->actual_check;
    if (printer->options.has_lane)
        return printer->options.lane;
    if (check_result->mismatch_count > 0 && check_result->first_mismatch.port == MX_RESULT)
        return check_result->first_mismatch.lane;
    /* NVFP4's formula is too long for a table, so one lane shows it. */
    return mx_has_float_scale(&mx_formats[printer->section->keys.format]) ? 0 : SIZE_MAX;
}

static void print_block_trace(const struct mx_trace_printer *printer, struct mx_event_span span)
{
    size_t traced_lane = select_traced_lane(printer);
    struct mx_event_span traced_span = {0};
    printer->table->headings = headings;
    for (size_t lane = 0; span.first < span.end; lane++) {
        const struct mx_event *next =
            mx_find_first_event((struct mx_event_span){span.first + 1, span.end}, MX_EVENT_LANE);
        struct mx_event_span lane_span = {span.first, next ? next : span.end};
        if (lane == traced_lane)
            traced_span = lane_span;
        if (!printer->options.has_lane)
            add_lane_row(printer, lane_span, lane);
        span.first = lane_span.end;
    }
    mx_table_print(printer->table);
    fputc('\n', printer->out);
    if (traced_span.first) {
        print_lane_trace(printer, traced_span, traced_lane);
        fputc('\n', printer->out);
    }
}

void mx_print_conversion_trace(const struct mx_trace_printer *printer, struct mx_event_span span)
{
    const struct mx_event *first_lane_event = mx_find_first_event(span, MX_EVENT_LANE);
    if (!first_lane_event) {
        print_lane_trace(printer, span, 0);
        return;
    }
    if (printer->section->operation == MX_QUANTIZE) {
        mx_print_scale_trace(printer, (struct mx_event_span){span.first, first_lane_event});
    } else {
        const struct mx_type *type = printer->section->ports[MX_X_SCALE].type;
        mx_print_trace_field(printer, "tensor", MX_X_TENSOR, 0);
        mx_print_trace_line(
            printer, "scale", "%s: %s", mx_describe_field(printer->batch, MX_X_SCALE, 0).text,
            describe_encoding(type, mx_get_field(printer->batch, MX_X_SCALE, 0, 0)).text);
    }
    print_block_trace(printer, (struct mx_event_span){first_lane_event, span.end});
}
