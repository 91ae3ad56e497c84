/* The operation `decode`: a code's value, in the type `out`. */
#include "model/internal.h"

/* `decode`, OFP8 5.1, MX 5.3 and 5.4.1; see mx_decode_value. Only out=f16 can be inexact. */
uint64_t mx_compute_decode(uint64_t code, const struct mx_model_context *context)
{
    MX_DECLARE_NUMBER(value);
    mx_decode_value(value, context->input_type, code);
    mx_flush_input(value, context);
    mx_trace_event(context->trace, MX_EVENT_SCALED, 0, value);
    return mx_encode_ieee_value(value, context);
}
