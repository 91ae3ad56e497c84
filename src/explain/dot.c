/* Prints the trace of a dot product as a table, with a row for each term and each sum. */
#include "base/memory.h"
#include "explain/trace_printer.h"

enum dot_column : int {
    COLUMN_LABEL,
    COLUMN_A,
    COLUMN_B,
    COLUMN_SCALES,
    COLUMN_VALUE,
    COLUMN_EXPONENT,
    COLUMN_UNITS,
    COLUMN_RESULT,
    COLUMN_REASON
};

static const char *const headings[] = {"",         "a",     "b",       "scales", "value",
                                       "exponent", "units", "becomes", "why",    nullptr};

/* A stage is the events of one step, one addition of a tree, or the final addition. */
struct dot_table {
    const struct mx_trace_printer *printer;
    const struct mx_keys *keys;
    struct mx_table *table;
    bool has_window, has_sum;
    bool has_row; /* the current value has the table's last row */
    size_t step_count, window_count;
    const struct mx_event *stage_start;                  /* the first event of the current stage */
    const struct mx_event *first_product, *last_product; /* of the current term */
};

static bool is_stage_start(const struct mx_event *event)
{
    return event->kind == MX_EVENT_STEP || event->kind == MX_EVENT_LEFT_SUBTREE ||
           event->kind == MX_EVENT_FINAL_ADD;
}

/* A zero term has a row only if its exponent takes part in the alignment. */
static bool is_term_listed(const struct dot_table *dot, const struct mx_event *term)
{
    return !term->is_zero || (dot->has_window && term->detail != MX_NO_EXPONENT);
}

/* Returns false for a stage that passes a value on unchanged. */
static bool is_stage_listed(struct mx_event_span span)
{
    bool has_left_operand = span.first->kind != MX_EVENT_STEP && !span.first->is_zero;
    for (const struct mx_event *event = span.first; event < span.end; event++) {
        enum mx_event_kind kind = event->kind;
        if (kind == MX_EVENT_FRACTION || kind == MX_EVENT_FLUSH || kind == MX_EVENT_OVERFLOW ||
            kind == MX_EVENT_ADDEND_DROPPED || (kind == MX_EVENT_PRODUCT && !event->is_zero) ||
            (kind == MX_EVENT_TERM && !event->is_zero) ||
            (has_left_operand && (kind == MX_EVENT_RIGHT_SUBTREE || kind == MX_EVENT_ADDEND) &&
             !event->is_zero))
            return true;
    }
    return false;
}

static bool add_row(struct dot_table *dot, const char *label, const struct mx_event *event)
{
    dot->has_row = mx_table_add_row(dot->table, false);
    if (!dot->has_row)
        return false;
    mx_table_append_to_cell(dot->table, COLUMN_LABEL, "%s", label);
    if (event)
        mx_table_append_to_cell(dot->table, COLUMN_VALUE, "%s",
                                mx_numeral_format(event->number).text);
    return true;
}

/* Under acc=any the unit is the interval's grid. */
static void add_alignment_cells(const struct dot_table *dot, const struct mx_event *event)
{
    const struct mx_explanation *explanation = dot->printer->explanation;
    if (dot->has_window && event->detail != MX_NO_EXPONENT && event->is_finite)
        mx_table_append_to_cell(dot->table, COLUMN_EXPONENT, "%ld", event->detail);
    if (explanation->has_interval && !explanation->interval.is_unbounded)
        mx_table_append_to_cell(
            dot->table, COLUMN_UNITS, "%s",
            mx_numeral_format_in_quanta(event->number, explanation->interval.grid_exponent).text);
}

static bool add_lane_row(struct dot_table *dot, const struct mx_event *product,
                         const struct mx_event *value)
{
    size_t lane = (size_t)product->detail;
    if (!add_row(dot, mx_format_trace_text("lane %zu", lane).text, value))
        return false;
    mx_table_append_to_cell(dot->table, COLUMN_A, "%s",
                            mx_numeral_format_field(dot->printer->batch, MX_X, 0, lane).text);
    mx_table_append_to_cell(dot->table, COLUMN_B, "%s",
                            mx_numeral_format_field(dot->printer->batch, MX_Y, 0, lane).text);
    return true;
}

static void add_product(struct dot_table *dot, const struct mx_event *product)
{
    if (!dot->first_product)
        dot->first_product = product;
    dot->last_product = product;
    if (dot->keys->group > 1 && !product->is_zero)
        add_lane_row(dot, product, product);
}

static void add_term(struct dot_table *dot, const struct mx_event *term)
{
    const struct mx_event *first = dot->first_product, *scales = term - 1;
    const struct mx_port *ports = dot->printer->section->ports;
    dot->first_product = nullptr;
    dot->has_row = false;
    if (!first || !is_term_listed(dot, term))
        return;
    if (dot->keys->group == 1 ? !add_lane_row(dot, first, term)
                              : !add_row(dot,
                                         mx_format_trace_text("group %ld..%ld", first->detail,
                                                              dot->last_product->detail)
                                             .text,
                                         term))
        return;
    if (ports[MX_X_SCALE].lane_count || ports[MX_Y_SCALE].lane_count || dot->keys->down_scale)
        mx_table_append_to_cell(dot->table, COLUMN_SCALES, "%s",
                                mx_numeral_format(scales->number).text);
    add_alignment_cells(dot, term);
}

/* With no window, the addend of a later step repeats the sum in the previous row. */
static void add_addend(struct dot_table *dot, const struct mx_event *addend)
{
    bool is_new_value =
        dot->has_window || !dot->has_sum || dot->stage_start->kind == MX_EVENT_FINAL_ADD;
    dot->has_row = false;
    if (is_new_value && is_term_listed(dot, addend) && add_row(dot, "addend", addend))
        add_alignment_cells(dot, addend);
}

static void add_window(struct dot_table *dot, long top_exponent)
{
    const struct mx_keys *keys = dot->keys;
    const char *lane_text = keys->join != MX_JOIN_CDNA3 ? ""
                            : dot->window_count++ % 2   ? ", odd lanes"
                                                        : ", even lanes";
    if (dot->has_window && top_exponent != MX_NO_EXPONENT && mx_table_add_row(dot->table, true))
        mx_table_append_to_cell(
            dot->table, COLUMN_LABEL,
            "step %zu%s: the top exponent is %ld%s, so a window of %d bits has the unit 2^%ld",
            dot->step_count, lane_text, top_exponent,
            top_exponent == keys->window_floor ? " (window-floor)" : "", keys->window,
            top_exponent - keys->window);
}

static void add_rounding_cells(const struct dot_table *dot, struct mx_event_span span)
{
    const struct mx_event *rounded = mx_find_first_event(span, MX_EVENT_ROUNDED);
    span.end = rounded + 1;
    bool is_inexact = mx_find_first_event(span, MX_EVENT_FRACTION);
    if (is_inexact || span.first[-1].kind == MX_EVENT_TERM ||
        span.first[-1].kind == MX_EVENT_ADDEND)
        mx_table_append_to_cell(
            dot->table, COLUMN_UNITS, "%s",
            mx_numeral_format_in_quanta(span.first->number, span.first->detail).text);
    if (!is_inexact)
        return;
    mx_table_append_to_cell(dot->table, COLUMN_RESULT, "%s",
                            mx_numeral_format(rounded->number).text);
    mx_table_append_to_cell(dot->table, COLUMN_REASON, "%s, in units of 2^%ld",
                            mx_describe_rounding_reason(dot->printer, span).text,
                            span.first->detail);
}

/*
 * Adds a row for a value that is flushed, dropped or overflows. Only an addend that is flushed on
 * input has a label.
 */
static void add_exception_row(struct dot_table *dot, const struct mx_event *event,
                              const char *result, const char *reason)
{
    enum mx_event_kind next_kind = event[1].kind;
    bool is_addend = event->kind == MX_EVENT_FLUSH &&
                     (next_kind == MX_EVENT_WINDOW || next_kind == MX_EVENT_EVEN_ODD_SUM ||
                      next_kind == MX_EVENT_ADDEND);
    if (!add_row(dot, is_addend ? "addend" : "", event))
        return;
    mx_table_append_to_cell(dot->table, COLUMN_RESULT, "%s", result);
    mx_table_append_to_cell(dot->table, COLUMN_REASON, "%s", reason);
}

static void add_sum(struct dot_table *dot, const struct mx_event *sum)
{
    const struct mx_event *stage_start = dot->stage_start;
    dot->has_sum = true;
    if (stage_start->kind == MX_EVENT_LEFT_SUBTREE)
        add_row(dot,
                mx_format_trace_text("sum %ld..%ld", stage_start->detail,
                                     MX_MIN(stage_start[1].detail, dot->keys->length) - 1)
                    .text,
                sum);
    else
        add_row(dot, "sum", sum);
}

/* Handles the first event of `span`. */
static void add_event(struct dot_table *dot, struct mx_event_span span)
{
    const struct mx_event *event = span.first;
    switch (event->kind) {
    case MX_EVENT_WINDOW:
        add_window(dot, event->detail);
        break;
    case MX_EVENT_ADDEND:
        add_addend(dot, event);
        break;
    case MX_EVENT_PRODUCT:
        add_product(dot, event);
        break;
    case MX_EVENT_TERM:
        add_term(dot, event);
        break;
    case MX_EVENT_UNROUNDED:
        if (dot->has_row)
            add_rounding_cells(dot, span);
        break;
    case MX_EVENT_SUM:
        add_sum(dot, event);
        break;
    case MX_EVENT_FINAL_ADD:
        if (dot->has_window && mx_table_add_row(dot->table, true))
            mx_table_append_to_cell(dot->table, COLUMN_LABEL,
                                    "the addend joins, in an ordinary addition");
        add_row(dot, "products", event);
        break;
    case MX_EVENT_EVEN_SUM:
        if (mx_table_add_row(dot->table, true))
            mx_table_append_to_cell(
                dot->table, COLUMN_LABEL,
                "step %zu, the adder: each value is aligned to the largest so far",
                dot->step_count);
        add_row(dot, "even lanes", event);
        break;
    case MX_EVENT_ODD_SUM:
        add_row(dot, "odd lanes", event);
        break;
    case MX_EVENT_EVEN_ODD_SUM:
        add_row(dot, "products", event);
        break;
    case MX_EVENT_ADDER_SUM:
        add_row(dot, "adder", event);
        break;
    case MX_EVENT_ADDEND_DROPPED:
        if (!event->is_zero)
            add_exception_row(dot, event, "0", "too far below the window: dropped");
        break;
    case MX_EVENT_FLUSH:
        add_exception_row(dot, event, event->is_negative ? "-0" : "0", "subnormal: flushed");
        break;
    case MX_EVENT_OVERFLOW_RESULT:
        add_exception_row(dot, event - 1, mx_numeral_format(event->number).text, "out of range");
        break;
    default:
        break;
    }
}

static void add_stages(struct dot_table *dot, struct mx_event_span span)
{
    while (span.first < span.end) {
        struct mx_event_span stage = {span.first, span.first + 1};
        while (stage.end < span.end && !is_stage_start(stage.end))
            stage.end++;
        span.first = stage.end;
        dot->stage_start = stage.first;
        dot->step_count += stage.first->kind == MX_EVENT_STEP;
        if (is_stage_start(stage.first) && !is_stage_listed(stage))
            continue;
        for (; stage.first < stage.end; stage.first++)
            add_event(dot, stage);
    }
}

static void print_interval(const struct mx_trace_printer *printer)
{
    const struct mx_interval *interval = &printer->explanation->interval;
    const struct mx_type *out = printer->section->ports[MX_RESULT].type;
    if (!printer->explanation->has_interval || interval->is_unbounded)
        return;
    mx_print_trace_line(printer, "alignment",
                        "with width=%d, an accumulator's unit is at most 2^%d",
                        printer->section->keys.width, interval->grid_exponent);
    if (mx_interval_has_multiple_values(interval, out))
        mx_print_trace_line(printer, "interval", "any sum from %s to %s passes",
                            mx_describe_code(out, interval->low).text,
                            mx_describe_code(out, interval->high).text);
    else
        mx_print_trace_line(printer, "interval",
                            "no rounding to that unit changes the result, so no other %ssum passes",
                            interval->permits_nan ? "finite " : "");
    if (interval->can_exceed_range)
        mx_print_trace_line(printer, "range",
                            "a product or a partial sum can leave the accumulator's range%s%s%s",
                            interval->permits_nan ? ", so NaN passes too" : "",
                            interval->permits_inf[0] ? ", and +Inf" : "",
                            interval->permits_inf[1] ? ", and -Inf" : "");
}

void mx_print_dot_trace(const struct mx_trace_printer *printer, struct mx_event_span span)
{
    const struct mx_keys *keys = &printer->section->keys;
    const struct mx_event *sum = mx_find_last_event(span, MX_EVENT_FINAL_SUM);
    struct dot_table dot = {.printer = printer,
                            .keys = keys,
                            .table = printer->table,
                            .has_window = mx_has_hardware_accumulator(keys) &&
                                          keys->window != MX_WINDOW_EXACT};
    size_t nonzero_product_count = 0;
    for (const struct mx_event *event = span.first; event < sum; event++)
        nonzero_product_count += event->kind == MX_EVENT_PRODUCT && !event->is_zero;
    mx_print_trace_line(printer, "accumulator", "%s: %s", mx_presets[keys->acc].name,
                        mx_presets[keys->acc].device);
    mx_print_trace_line(printer, "products", "%zu of %d %s not zero", nonzero_product_count,
                        keys->length, nonzero_product_count == 1 ? "is" : "are");
    mx_print_trace_field(printer, "tensor a", MX_X_TENSOR, 0);
    mx_print_trace_field(printer, "tensor b", MX_Y_TENSOR, 0);
    mx_print_trace_field(printer, "addend", MX_ADDEND, 0);
    printer->table->headings = headings;
    add_stages(&dot, (struct mx_event_span){span.first, sum});
    mx_table_print(printer->table);
    fputc('\n', printer->out);
    mx_print_trace_line(printer, mx_has_hardware_accumulator(keys) ? "sum" : "exact sum", "%s",
                        mx_numeral_format(sum->number).text);
    mx_print_result_trace(printer, (struct mx_event_span){sum, span.end}, 0);
    mx_print_trace_field(printer, "NaN flag", MX_RESULT_FLAG, 0);
    print_interval(printer);
}
