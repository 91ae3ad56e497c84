/* From an exact value to a code: the neighbours, the tie, the flush and the clamp. */
#include <assert.h>

#include "explain/trace_printer.h"

/* Returns the events of the span's first rounding, or an empty span. */
static struct mx_event_span find_first_rounding(struct mx_event_span span)
{
    const struct mx_event *last = mx_find_first_event(span, MX_EVENT_ROUNDED);
    return last ? (struct mx_event_span){mx_find_first_event(span, MX_EVENT_UNROUNDED), last + 1}
                : (struct mx_event_span){span.end, span.end};
}

struct mx_trace_text mx_describe_neighbours(struct mx_event_span span)
{
    span = find_first_rounding(span);
    if (!mx_find_first_event(span, MX_EVENT_FRACTION))
        return (struct mx_trace_text){""};
    return mx_format_trace_text(
        "%s and %s",
        mx_numeral_format_neighbour(span.first->number, span.first->detail, false).text,
        mx_numeral_format_neighbour(span.first->number, span.first->detail, true).text);
}

struct mx_trace_text mx_describe_rounding_reason(const struct mx_trace_printer *printer,
                                                 struct mx_event_span span)
{
    static const char *const reasons[] = {
        [MX_RNE] = "a tie, to even",
        [MX_RNA] = "a tie, away from zero",
        [MX_RNZ] = "a tie, toward zero",
        [MX_RTZ] = "toward zero",
        [MX_RUP] = "toward +inf",
        [MX_RDN] = "toward -inf",
        [MX_RTO] = "to odd",
    };
    span = find_first_rounding(span);
    const struct mx_event *fraction = mx_find_first_event(span, MX_EVENT_FRACTION);
    const struct mx_event *random_sum = mx_find_first_event(span, MX_EVENT_RANDOM_SUM);
    if (!fraction)
        return mx_format_trace_text("exact");
    if (random_sum)
        return mx_format_trace_text("%s + the random word = %ld, %s 2^%d",
                                    mx_numeral_format(random_sum->number).text, random_sum->detail,
                                    mx_find_first_event(span, MX_EVENT_INCREMENT) ? "reaching"
                                                                                  : "below",
                                    printer->section->keys.random_bits);
    const size_t mode = (size_t)span.end[-1].detail;
    assert(mode < MX_ARRAY_SIZE(reasons)); /* a stochastic mode has a random_sum */
    return mx_format_trace_text(
        "%s", mx_is_directed((int)mode) || fraction->detail == 0 ? reasons[mode] : "to nearest");
}

void mx_print_rounding_trace(const struct mx_trace_printer *printer, struct mx_event_span span)
{
    span = find_first_rounding(span);
    const struct mx_event *fraction = mx_find_first_event(span, MX_EVENT_FRACTION);
    if (!fraction)
        return;
    const struct mx_event *rounded = span.end - 1;
    mx_print_trace_line(printer, "neighbours", "%s; it is %s of the way from the first",
                        mx_describe_neighbours(span).text,
                        mx_numeral_format(fraction->number).text);
    mx_print_trace_line(printer, "rounding", "%s: %s (%s)", mx_numeral_format(rounded->number).text,
                        mx_describe_rounding_reason(printer, span).text,
                        mx_format_key_value(MX_GET_KEY(round), (int)rounded->detail).text);
}

static struct mx_trace_text describe_overflow(const struct mx_trace_printer *printer,
                                              struct mx_event_span span,
                                              const struct mx_event *overflow, uint64_t code)
{
    const struct mx_type *type = printer->section->ports[MX_RESULT].type;
    struct mx_numeral value = mx_numeral_format(overflow->number);
    bool is_finite = mx_is_finite(type, code);
    if (printer->section->operation == MX_DEQUANTIZE && is_finite &&
        overflow < find_first_rounding(span).first)
        return mx_format_trace_text("%s is beyond Float32: clamped (beyond-f32=sat)", value.text);
    if (type->is_integer && mx_get_magnitude(type, code) > type->max_code)
        return mx_format_trace_text("%s takes the lowest code, which int8-min=-128 allows",
                                    value.text);
    return mx_format_trace_text("%s is beyond the largest, %s: %s", value.text,
                                mx_numeral_format_code(type, type->max_code).text,
                                is_finite               ? "clamped"
                                : mx_is_inf(type, code) ? "overflows to Inf"
                                                        : "overflows to NaN");
}

struct mx_trace_text mx_describe_exceptions(const struct mx_trace_printer *printer,
                                            struct mx_event_span span, size_t lane)
{
    const struct mx_type *type = printer->section->ports[MX_RESULT].type;
    const struct mx_event *exact = span.first,
                          *overflow = mx_find_first_event(span, MX_EVENT_OVERFLOW);
    if (!type)
        return mx_format_trace_text("%s", overflow ? "the sum is out of range: clamped"
                                          : exact->is_finite
                                              ? ""
                                              : "fixed point has no NaN or Inf: the model gives 0");
    uint64_t code = mx_get_field(printer->batch, MX_RESULT, 0, lane);
    const struct mx_event *flush = mx_find_first_event(span, MX_EVENT_FLUSH);
    const struct mx_event *rounded = mx_find_first_event(span, MX_EVENT_ROUNDED);
    if (exact->is_nan)
        return mx_is_nan(type, code) ? mx_format_trace_text("NaN stays NaN")
                                     : mx_format_trace_text("%s has no NaN", type->name);
    if (mx_find_first_event(span, MX_EVENT_UNREPRESENTABLE))
        return mx_format_trace_text("%s has no such value: NaN (unsigned-input=nan)", type->name);
    if (flush)
        return mx_format_trace_text("%s is subnormal: flushed to zero",
                                    mx_numeral_format(flush->number).text);
    if (overflow)
        return describe_overflow(printer, span, overflow, code);
    if (type->lacks_zero && (rounded ? rounded : exact)->is_zero)
        return mx_format_trace_text("%s has no zero: the smallest value replaces it", type->name);
    if (mx_is_zero(type, code) && exact->is_negative && !mx_is_negative(type, code))
        return mx_format_trace_text("the zero loses its sign");
    return (struct mx_trace_text){""};
}

void mx_print_result_trace(const struct mx_trace_printer *printer, struct mx_event_span span,
                           size_t lane)
{
    const struct mx_type *type = printer->section->ports[MX_RESULT].type;
    if (type && type->is_unsigned && span.first->is_negative && !span.first->is_nan &&
        !mx_find_first_event(span, MX_EVENT_UNREPRESENTABLE))
        mx_print_trace_line(printer, "sign", "%s has none, so the magnitude is converted",
                            type->name);
    mx_print_rounding_trace(printer, span);
    struct mx_trace_text exception = mx_describe_exceptions(printer, span, lane);
    if (exception.text[0])
        mx_print_trace_line(printer, span.first->is_finite ? "range" : "special", "%s",
                            exception.text);
    mx_print_trace_line(
        printer, "result", "%s%s", mx_describe_field(printer->batch, MX_RESULT, lane).text,
        exception.text[0] || mx_find_first_event(span, MX_EVENT_FRACTION) ? ""
                                                                          : ", with no rounding");
}
