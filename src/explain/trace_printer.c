/* Event search, text formatting and line output for the trace printers. */
#include "explain/trace_printer.h"

#include <inttypes.h>
#include <stdarg.h>
#include <string.h>

#include "cases/writer.h"

const struct mx_event *mx_find_first_event(struct mx_event_span span, enum mx_event_kind kind)
{
    for (; span.first < span.end; span.first++)
        if (span.first->kind == kind)
            return span.first;
    return nullptr;
}

const struct mx_event *mx_find_last_event(struct mx_event_span span, enum mx_event_kind kind)
{
    while (span.first < span.end)
        if ((--span.end)->kind == kind)
            return span.end;
    return nullptr;
}

struct mx_trace_text mx_format_trace_text(const char *format, ...)
{
    struct mx_trace_text text;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text.text, sizeof text.text, format, arguments);
    va_end(arguments);
    return text;
}

struct mx_trace_text mx_describe_field(const struct mx_batch *batch, enum mx_port_id port,
                                       size_t lane)
{
    return mx_format_trace_text("%s (%s)", mx_format_field_hex(batch, port, 0, lane).text,
                                mx_numeral_format_field(batch, port, 0, lane).text);
}

struct mx_trace_text mx_describe_code(const struct mx_type *type, uint64_t code)
{
    return mx_format_trace_text("%0*" PRIx64 " (%s)", (type->bit_width + 7) / 8 * 2, code,
                                mx_numeral_format_code(type, code).text);
}

void mx_print_trace_line(const struct mx_trace_printer *printer, const char *label,
                         const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fprintf(printer->out, "%-11s ", label);
    vfprintf(printer->out, format, arguments);
    fputc('\n', printer->out);
    va_end(arguments);
}

void mx_print_trace_field(const struct mx_trace_printer *printer, const char *label,
                          enum mx_port_id port, size_t lane)
{
    if (printer->section->ports[port].lane_count > 0)
        mx_print_trace_line(printer, label, "%s",
                            mx_describe_field(printer->batch, port, lane).text);
}

void mx_print_operation_trace(const struct mx_trace_printer *printer, const char *label,
                              struct mx_event_span span)
{
    for (const struct mx_event *left; (left = mx_find_first_event(span, MX_EVENT_OPERAND));) {
        const struct mx_event *right = left[1].kind == MX_EVENT_OPERATOR ? left + 1 : nullptr;
        const struct mx_event *result = (right ? right : left) + 1;
        struct mx_numeral operand_text = mx_numeral_format(left->number),
                          result_text = mx_numeral_format(result->number);
        span.first = result;
        /* Skips an identity, such as a product with an absent tensor scale. */
        if (strcmp(operand_text.text, result_text.text) == 0 &&
            (!right || strcmp(mx_numeral_format(right->number).text, "1") == 0))
            continue;
        if (right)
            mx_print_trace_line(printer, label, "%s %c %s = %s%s", operand_text.text,
                                right->detail == '*' ? 'x' : '/',
                                mx_numeral_format(right->number).text, result_text.text,
                                result->detail ? ", in f32" : "");
        else
            mx_print_trace_line(
                printer, label, "%s is %s in %s", operand_text.text, result_text.text,
                result->detail == 1 ? "f32" : printer->section->ports[MX_X].type->name);
        label = "";
    }
}
