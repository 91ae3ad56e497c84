/* Appends events to a trace. */
#include "model/trace_event.h"

#include "base/memory.h"

void mx_trace_append(struct mx_trace *trace, enum mx_event_kind kind, long detail,
                     mpfr_srcptr value)
{
    struct mxref_error ignored_error;
    struct mx_event *events =
        mx_grow_array(trace->events, trace->event_count, sizeof *events, &ignored_error);
    trace->events = events ? events : trace->events;
    struct mx_number *number =
        events && value ? mx_allocate(1, sizeof *number, &ignored_error) : nullptr;
    if (!events || (value && !number)) {
        trace->is_incomplete = true;
        return;
    }
    struct mx_event event = {.kind = kind, .detail = detail, .number = number};
    if (value) {
        mpfr_init2(number->value, MX_MAX(mpfr_min_prec(value), MPFR_PREC_MIN));
        mpfr_set(number->value, value, MX_EXACT);
        event.is_zero = mpfr_zero_p(value);
        event.is_negative = mpfr_signbit(value);
        event.is_finite = mpfr_number_p(value);
        event.is_nan = mpfr_nan_p(value);
    }
    events[trace->event_count++] = event;
}
