/* Recording of trace events, for the model's own files. */
#ifndef MX_MODEL_TRACE_EVENT_H
#define MX_MODEL_TRACE_EVENT_H

#include "model/number.h"
#include "model/trace.h"

/* `value` may be nullptr. If allocation fails, this sets trace->is_incomplete. */
void mx_trace_append(struct mx_trace *trace, enum mx_event_kind kind, long detail,
                     mpfr_srcptr value);

/* Records an event for `mxref explain`, unless `trace` is nullptr. No result depends on it. */
static inline void mx_trace_event(struct mx_trace *trace, enum mx_event_kind kind, long detail,
                                  mpfr_srcptr value)
{
    if (trace)
        mx_trace_append(trace, kind, detail, value);
}

#endif
