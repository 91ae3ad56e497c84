/* The functions that print the model's trace as text. They compute no results of their own. */
#ifndef MX_EXPLAIN_TRACE_PRINTER_H
#define MX_EXPLAIN_TRACE_PRINTER_H

#include <stdio.h>

#include "decimal/numeral.h"
#include "explain/explanation.h"
#include "explain/table.h"
#include "format/codes.h"

struct mx_trace_printer {
    FILE *out;
    const struct mx_explanation *explanation;
    const struct mx_batch *batch; /* the case, with the model's outputs */
    const struct mx_section *section;
    struct mx_explain_options options;
    struct mx_table *table;
};

/* Consecutive events. */
struct mx_event_span {
    const struct mx_event *first, *end;
};

/* Each returns nullptr if the span has no event of that kind. */
const struct mx_event *mx_find_first_event(struct mx_event_span span, enum mx_event_kind kind);
const struct mx_event *mx_find_last_event(struct mx_event_span span, enum mx_event_kind kind);

struct mx_trace_text {
    char text[400];
};
struct mx_trace_text mx_format_trace_text(const char *format, ...) MX_PRINTF(1);

/* Each returns the code in hexadecimal, and its value in parentheses. */
struct mx_trace_text mx_describe_field(const struct mx_batch *batch, enum mx_port_id port,
                                       size_t lane);
struct mx_trace_text mx_describe_code(const struct mx_type *type, uint64_t code);

/* Prints one labelled line. */
void mx_print_trace_line(const struct mx_trace_printer *printer, const char *label,
                         const char *format, ...) MX_PRINTF(3);

/* Prints a labelled field, if the section has that port. */
void mx_print_trace_field(const struct mx_trace_printer *printer, const char *label,
                          enum mx_port_id port, size_t lane);

/* Prints the arithmetic of an NVFP4 formula, one operation per line. */
void mx_print_operation_trace(const struct mx_trace_printer *printer, const char *label,
                              struct mx_event_span span);

/*
 * For the span's first rounding: its two neighbours, if it is inexact; the reason for its
 * direction; and both as lines.
 */
struct mx_trace_text mx_describe_neighbours(struct mx_event_span span);
struct mx_trace_text mx_describe_rounding_reason(const struct mx_trace_printer *printer,
                                                 struct mx_event_span span);
void mx_print_rounding_trace(const struct mx_trace_printer *printer, struct mx_event_span span);

/*
 * Describes a NaN, overflow, flush or lost sign in a lane's result, or returns an empty text.
 * `span` starts with the lane's exact value.
 */
struct mx_trace_text mx_describe_exceptions(const struct mx_trace_printer *printer,
                                            struct mx_event_span span, size_t lane);

/* Prints the steps from a lane's exact value to its code. */
void mx_print_result_trace(const struct mx_trace_printer *printer, struct mx_event_span span,
                           size_t lane);

/* Each prints a whole span: of a block's scale, a conversion, or a dot product. */
void mx_print_scale_trace(const struct mx_trace_printer *printer, struct mx_event_span span);
void mx_print_conversion_trace(const struct mx_trace_printer *printer, struct mx_event_span span);
void mx_print_dot_trace(const struct mx_trace_printer *printer, struct mx_event_span span);

#endif
