/* The operation `dot`: the addend c plus the sum of the scaled products of a and b. */
#include "model/internal.h"

/*
 * MX 6.1 and 6.2, with nothing rounded: the model's choice of `sum` and `sum-range`, and one result
 * that `dot-interval` allows. `dot-special`, MX 5.1 and 6.1, as IEEE 754: NaN and Inf propagate,
 * and Inf x 0, Inf - Inf and NaN x 0 are NaN.
 */
static void compute_exact_sum(mpfr_t sum, const struct mx_dot_values *inputs,
                              const struct mx_model_context *context)
{
    if (inputs->addend.length > 0)
        mpfr_set(sum, inputs->addend.values[0], MX_EXACT);
    else
        mpfr_set_zero(sum, -1); /* so that products that are all -0 give -0 */
    if (context->flushes_inputs && inputs->addend.type)
        mx_flush_subnormal(sum, inputs->addend.type, context->trace);
    mx_trace_event(context->trace, MX_EVENT_ADDEND, MX_NO_EXPONENT, sum);
    MX_DECLARE_NUMBER(term);
    for (size_t i = 0; i < inputs->a.elements.length; i++) {
        mx_compute_term(term, inputs, i, &context->dot, context->trace);
        mpfr_add(sum, sum, term, MX_EXACT);
    }
}

/* `dot-bits`, pinned by the key `acc`. An absent addend is +0, as in hardware. */
static void compute_accumulator_sum(mpfr_t sum, const struct mx_dot_values *inputs,
                                    const struct mx_model_context *context)
{
    if (inputs->addend.length > 0)
        mpfr_set(sum, inputs->addend.values[0], MX_EXACT);
    else
        mpfr_set_zero(sum, 1);
    mx_accumulate_products(sum, inputs, context);
}

void mx_compute_sum(mpfr_t sum, const struct mx_dot_values *inputs,
                    const struct mx_model_context *context)
{
    if (context->dot.is_exact)
        compute_exact_sum(sum, inputs, context);
    else
        compute_accumulator_sum(sum, inputs, context);
    mx_trace_event(context->trace, MX_EVENT_FINAL_SUM, 0, sum);
}

uint64_t mx_encode_sum(mpfr_t sum, const struct mx_model_context *context)
{
    if (mpfr_nan_p(sum)) /* a sum has no one input whose sign `nan` could keep */
        mpfr_setsign(sum, sum, false, MX_EXACT);
    const uint64_t code = mx_encode_ieee_value(sum, context);
    /* `zero-sign`, no clause. */
    if (mpfr_zero_p(sum) && context->has_positive_zero) {
        mpfr_set_zero(sum, 1);
        return 0;
    }
    return code;
}
