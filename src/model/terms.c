/* The terms of a dot product, and the exponents by which hardware aligns them. */
#include "base/memory.h"
#include "model/internal.h"

long mx_get_alignment_exponent(const mpfr_t value, long min_exponent)
{
    return mpfr_regular_p(value) ? MX_MAX(mx_get_binade(value), min_exponent) : min_exponent;
}

static long get_element_exponent(const struct mx_value_array *elements, size_t index,
                                 const struct mx_dot_parameters *parameters)
{
    long min_exponent = mx_get_min_exponent(elements->type);
    if (parameters->widens_elements)
        min_exponent = MX_MIN(min_exponent, mx_get_min_exponent(&mx_types[MX_F16]));
    return mx_get_alignment_exponent(elements->values[index], min_exponent);
}

/* Multiplies the scales that apply to the elements at `index`. Returns their exponents' sum. */
static long multiply_scales(mpfr_t product, const struct mx_dot_values *inputs, size_t index,
                            const struct mx_dot_parameters *parameters)
{
    const struct mx_value_array *const factors[] = {
        &inputs->a.scales, &inputs->b.scales, &inputs->a.tensor_scale, &inputs->b.tensor_scale};
    MX_DECLARE_NUMBER(scale);
    long exponent = -parameters->down_scale;
    mpfr_set_ui_2exp(product, 1, exponent, MX_EXACT);
    for (size_t i = 0; i < MX_ARRAY_SIZE(factors); i++) {
        const struct mx_value_array *scales = factors[i];
        if (scales->length == 0)
            continue;
        const size_t block_index = scales->length > 1 ? index / parameters->block_size : 0;
        mpfr_set(scale, scales->values[block_index], MX_EXACT);
        exponent += mx_get_alignment_exponent(scale, mx_get_min_exponent(scales->type));
        if (parameters->rounds_scales)
            mx_round_to_nearest_even(scale, parameters->shape.type);
        mpfr_mul(product, product, scale, MX_EXACT);
    }
    if (parameters->rounds_scales)
        mx_round_to_nearest_even(product, parameters->shape.type);
    return exponent;
}

/* MX 6.1: X_A X_B times the sum of P_A P_B, here over one group. */
long mx_compute_term(mpfr_t term, const struct mx_dot_values *inputs, size_t first_index,
                     const struct mx_dot_parameters *parameters, struct mx_trace *trace)
{
    const struct mx_value_array *a = &inputs->a.elements, *b = &inputs->b.elements;
    const size_t end_index = MX_MIN(first_index + parameters->group_size, a->length);
    MX_DECLARE_NUMBER(product);
    MX_DECLARE_NUMBER(scale_product);
    long exponent = multiply_scales(scale_product, inputs, first_index, parameters);
    if (parameters->group_size == 1) /* a group aligns by its scales alone */
        exponent += get_element_exponent(a, first_index, parameters) +
                    get_element_exponent(b, first_index, parameters);
    bool has_only_zero_products = true;
    mpfr_set_zero(term, -1); /* -0 is the identity of addition */
    for (size_t i = first_index; i < end_index; i++) {
        mpfr_mul(product, a->values[i], b->values[i], MX_EXACT);
        mx_trace_event(trace, MX_EVENT_PRODUCT, (long)i, product);
        has_only_zero_products = has_only_zero_products && mpfr_zero_p(product);
        mpfr_add(term, term, product, MX_EXACT);
    }
    mpfr_mul(term, term, scale_product, MX_EXACT);
    /* A group whose products cancel keeps its exponent. */
    if ((has_only_zero_products || mpfr_zero_p(scale_product)) && !parameters->aligns_zeros)
        exponent = MX_NO_EXPONENT;
    mx_trace_event(trace, MX_EVENT_SCALES, 0, scale_product);
    mx_trace_event(trace, MX_EVENT_TERM, exponent, term);
    return exponent;
}
