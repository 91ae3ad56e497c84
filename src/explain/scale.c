/* Prints how a block's scale is derived. */
#include "explain/trace_printer.h"

static uint64_t get_scale_code(const struct mx_trace_printer *printer)
{
    return mx_get_field(printer->batch, MX_RESULT_SCALE, 0, 0);
}

/* Describes the scale rule's comparison. `adjustment` is the exponent minus that of scale=floor. */
static struct mx_trace_text describe_scale_rule(const struct mx_trace_printer *printer,
                                                struct mx_event_span span, long adjustment)
{
    const struct mx_keys *keys = &printer->section->keys;
    struct mx_numeral significand =
        mx_numeral_format(mx_find_first_event(span, MX_EVENT_SIGNIFICAND)->number);
    struct mx_numeral max_significand =
        mx_numeral_format(mx_find_first_event(span, MX_EVENT_MAX_SIGNIFICAND)->number);
    const struct mx_event *rounded = mx_find_first_event(span, MX_EVENT_ROUNDED);
    const char *verb = adjustment ? "is" : "is not";
    const enum mx_scale_rule rule = keys->scale;
    switch (rule) {
    case MX_CEIL:
        return mx_format_trace_text("%s %s above 1", significand.text, verb);
    case MX_EVEN:
        return mx_format_trace_text("at the element's precision %s is %s, which %s 2",
                                    significand.text, mx_numeral_format(rounded->number).text,
                                    adjustment ? "reaches" : "is below");
    case MX_RCEIL:
        return mx_format_trace_text("%s %s above the largest element's significand, %s",
                                    significand.text, verb, max_significand.text);
    case MX_ADJUSTED:
        return mx_format_trace_text(
            "at the element's precision %s is %s, which %s above the largest element's %s",
            significand.text, mx_numeral_format(rounded->number).text, verb, max_significand.text);
    case MX_NEAREST:
        return mx_format_trace_text(
            "%s is %s a factor of sqrt(2) %s the largest element's significand, %s",
            significand.text, adjustment ? "more than" : "within",
            adjustment > 0   ? "above"
            : adjustment < 0 ? "below"
                             : "of",
            max_significand.text);
    case MX_THRESHOLD:
        return mx_format_trace_text(
            "%s %s the threshold, %s", significand.text, adjustment ? "reaches" : "is below",
            mx_format_key_value(MX_GET_KEY(threshold), keys->threshold).text);
    case MX_FLOOR:
    case MX_SEARCH:
        break;
    }
    return (struct mx_trace_text){""};
}

/* The model evaluates `floor_exponent` first, and may evaluate it again; it is printed once. */
static void print_scale_search(const struct mx_trace_printer *printer, struct mx_event_span span,
                               long floor_exponent, long chosen_exponent)
{
    const struct mx_event *first = mx_find_first_event(span, MX_EVENT_CANDIDATE);
    for (const struct mx_event *event = first; event && event < span.end; event++)
        if (event->kind == MX_EVENT_CANDIDATE &&
            (event == first || event->detail != floor_exponent))
            mx_print_trace_line(printer, event == first ? "search" : "",
                                "2^%ld leaves a squared error of %s%s", event->detail,
                                mx_numeral_format(event->number).text,
                                event->detail == chosen_exponent ? ", the minimum" : "");
}

static void print_power_of_two_scale(const struct mx_trace_printer *printer,
                                     struct mx_event_span span)
{
    const struct mx_section *section = printer->section;
    const struct mx_type *element = section->ports[MX_RESULT].type;
    const struct mx_type *type = section->ports[MX_RESULT_SCALE].type;
    const struct mx_event *significand = mx_find_first_event(span, MX_EVENT_SIGNIFICAND);
    long floor_exponent = mx_find_first_event(span, MX_EVENT_FLOOR_EXPONENT)->detail;
    long exponent = mx_find_first_event(span, MX_EVENT_SCALE_EXPONENT)->detail;
    mx_print_trace_line(
        printer, "exponent",
        "the maximum is %s x 2^%ld, and %s's largest exponent is %d: %ld - %d = %ld",
        mx_numeral_format(significand->number).text, significand->detail, element->name,
        mx_get_max_exponent(element), significand->detail, mx_get_max_exponent(element),
        floor_exponent);
    if (section->keys.scale == MX_SEARCH)
        print_scale_search(printer, span, floor_exponent, exponent);
    else if (section->keys.scale != MX_FLOOR)
        mx_print_trace_line(
            printer, mx_format_key_value(MX_GET_KEY(scale), section->keys.scale).text,
            "%s, so it %s %ld", describe_scale_rule(printer, span, exponent - floor_exponent).text,
            exponent == floor_exponent ? "stays" : "becomes", exponent);
    if (exponent < mx_get_min_exponent(type) || exponent > mx_get_max_exponent(type))
        mx_print_trace_line(printer, "range", "2^%ld is outside %s's 2^%d..2^%d: %s", exponent,
                            type->name, mx_get_min_exponent(type), mx_get_max_exponent(type),
                            mx_is_nan(type, get_scale_code(printer)) ? "NaN (huge-scale=nan)"
                                                                     : "clamped");
}

static void print_float_scale(const struct mx_trace_printer *printer, struct mx_event_span span)
{
    const struct mx_type *type = printer->section->ports[MX_RESULT_SCALE].type;
    const struct mx_event *overflow = mx_find_first_event(span, MX_EVENT_OVERFLOW);
    uint64_t rounded = (uint64_t)mx_find_first_event(span, MX_EVENT_FLOAT_SCALE)->detail;
    mx_print_operation_trace(printer, "quotient", span);
    mx_print_rounding_trace(printer, span);
    if (overflow)
        mx_print_trace_line(printer, "range", "%s is beyond the largest, %s: clamped",
                            mx_numeral_format(overflow->number).text,
                            mx_numeral_format_code(type, type->max_code).text);
    if (rounded != get_scale_code(printer))
        mx_print_trace_line(
            printer, "range", "%s is replaced, as %s says", mx_describe_code(type, rounded).text,
            get_scale_code(printer) == (uint64_t)printer->section->keys.least_scale ? "least-scale"
                                                                                    : "zero-scale");
}

void mx_print_scale_trace(const struct mx_trace_printer *printer, struct mx_event_span span)
{
    const struct mx_event *nonfinite = mx_find_first_event(span, MX_EVENT_NONFINITE);
    const struct mx_event *amax = mx_find_last_event(span, MX_EVENT_AMAX);
    bool ignores_nonfinite = printer->section->keys.nonfinite_scale == MX_NONFINITE_IGNORED;
    mx_print_trace_field(printer, "tensor", MX_X_TENSOR, 0);
    if (nonfinite)
        mx_print_trace_line(printer, "special", "lane %ld is %s, which %s", nonfinite->detail,
                            mx_numeral_format(nonfinite->number).text,
                            ignores_nonfinite ? "the maximum ignores (nonfinite-scale=finite)"
                                              : "alone decides the scale");
    if (mx_find_first_event(span, MX_EVENT_INVALID_TENSOR_SCALE)) {
        mx_print_trace_line(printer, "special",
                            "the tensor scale is not positive and finite, so the scale is NaN");
    } else if (!nonfinite || ignores_nonfinite) {
        if (amax)
            mx_print_trace_line(printer, "maximum", "%s, in lane %ld",
                                mx_numeral_format(amax->number).text, amax->detail);
        else
            mx_print_trace_line(
                printer, "maximum", "0%s, so no rule applies",
                mx_find_first_event(span, MX_EVENT_FLUSH) ? " once subnormals are flushed" : "");
    }
    if (mx_find_first_event(span, MX_EVENT_SCALE_EXPONENT))
        print_power_of_two_scale(printer, span);
    else if (mx_find_first_event(span, MX_EVENT_FLOAT_SCALE))
        print_float_scale(printer, span);
    mx_print_trace_field(printer, "scale", MX_RESULT_SCALE, 0);
}
