/* Frees the events of a trace. */
#include "model/trace.h"

#include <stdlib.h>

#include "model/number.h"

void mx_trace_free(struct mx_trace *trace)
{
    for (size_t i = 0; i < trace->event_count; i++) {
        if (trace->events[i].number)
            mpfr_clear(trace->events[i].number->value);
        free(trace->events[i].number);
    }
    free(trace->events);
    *trace = (struct mx_trace){0};
}
