/*
 * NVFP4's three formulas, exactly or in a library's order of f32 operations. NVFP4 has no standard,
 * so these follow library practice. In them x is a value, p an element, s the block scale, t a
 * tensor scale that multiplies and g one that divides. Among the values of the key `order`, TE is
 * TransformerEngine and CT is compressed-tensors.
 */
#include "format/nvfp4.h"
#include "model/internal.h"

/* The `detail` of MX_EVENT_OPERATOR_RESULT. */
enum operator_precision {
    UNROUNDED,
    IN_F32,
    IN_INPUT_TYPE
};

/* `symbol` is '*' or '/'. */
static void apply_operator(mpfr_t result, const mpfr_t left, char symbol, const mpfr_t right,
                           enum operator_precision precision, struct mx_trace *trace)
{
    mx_trace_event(trace, MX_EVENT_OPERAND, 0, left);
    mx_trace_event(trace, MX_EVENT_OPERATOR, symbol, right);
    if (symbol == '*')
        mpfr_mul(result, left, right, MX_EXACT);
    else
        mx_divide_round_to_odd(result, left, right);
    if (precision == IN_F32)
        mx_round_to_nearest_even(result, &mx_types[MX_F32]);
    mx_trace_event(trace, MX_EVENT_OPERATOR_RESULT, precision, result);
}

static void round_to_f32(mpfr_t value, struct mx_trace *trace)
{
    mx_trace_event(trace, MX_EVENT_OPERAND, 0, value);
    mx_round_to_nearest_even(value, &mx_types[MX_F32]);
    mx_trace_event(trace, MX_EVENT_OPERATOR_RESULT, IN_F32, value);
}

static void multiply_f32(mpfr_t product, const mpfr_t a, const mpfr_t b, struct mx_trace *trace)
{
    apply_operator(product, a, '*', b, IN_F32, trace);
}

static void divide_f32(mpfr_t quotient, const mpfr_t a, const mpfr_t b, struct mx_trace *trace)
{
    apply_operator(quotient, a, '/', b, IN_F32, trace);
}

static void invert_f32(mpfr_t inverse, const mpfr_t value, struct mx_trace *trace)
{
    MX_DECLARE_NUMBER(one);
    mpfr_set_ui(one, 1, MX_EXACT);
    divide_f32(inverse, one, value, trace);
}

/* PyTorch and MLX divide in f32, and then round the quotient to the type of a 16-bit dividend. */
static void divide_in_input_type(mpfr_t x, const mpfr_t divisor,
                                 const struct mx_model_context *context)
{
    divide_f32(x, x, divisor, context->trace);
    if (context->input_type->bit_width >= 32)
        return;
    mx_trace_event(context->trace, MX_EVENT_OPERAND, 0, x);
    mx_round_to_nearest_even(x, context->input_type);
    mx_trace_event(context->trace, MX_EVENT_OPERATOR_RESULT, IN_INPUT_TYPE, x);
}

/* x / (divisor t), or x g / divisor. */
static void divide_exactly(mpfr_t x, const mpfr_t divisor, const mpfr_t tensor_scale,
                           const struct mx_model_context *context)
{
    if (context->tensor_scale == MX_TENSOR_DIVIDES) {
        apply_operator(x, x, '*', tensor_scale, UNROUNDED, context->trace);
        apply_operator(x, x, '/', divisor, UNROUNDED, context->trace);
    } else {
        MX_DECLARE_NUMBER(product);
        apply_operator(product, divisor, '*', tensor_scale, UNROUNDED, context->trace);
        apply_operator(x, x, '/', product, UNROUNDED, context->trace);
    }
}

/*
 * `nvfp4-scale`: amax / 6t, where 6 is the largest element. The free choice `near-boundary`
 * permits the rounding errors of the f32 orders.
 */
void mx_nvfp4_compute_scale(mpfr_t amax, const mpfr_t tensor_scale,
                            const struct mx_model_context *context)
{
    struct mx_trace *trace = context->trace;
    MX_DECLARE_NUMBER(max_element);
    MX_DECLARE_NUMBER(factor);
    mx_set_max_finite(max_element, context->result_type);
    if (mx_order_rounds_to_f32(context->order))
        round_to_f32(amax, trace);
    switch (context->order) {
    case MX_ORDER_ANY:
    case MX_ORDER_EXACT:
        divide_exactly(amax, max_element, tensor_scale, context);
        break;
    case MX_ORDER_TORCHAO:
    case MX_ORDER_TRITON: /* (amax / 6) / t */
        divide_f32(amax, amax, max_element, trace);
        divide_f32(amax, amax, tensor_scale, trace);
        break;
    case MX_ORDER_MODELOPT: /* amax / (6 t) */
        multiply_f32(factor, max_element, tensor_scale, trace);
        divide_f32(amax, amax, factor, trace);
        break;
    case MX_ORDER_TE: /* amax (g (1 / 6)) */
        invert_f32(factor, max_element, trace);
        multiply_f32(factor, tensor_scale, factor, trace);
        multiply_f32(amax, amax, factor, trace);
        break;
    case MX_ORDER_CT:
    case MX_ORDER_MLX: /* (amax / 6) g, with the quotient in the input's type */
        divide_in_input_type(amax, max_element, context);
        multiply_f32(amax, amax, tensor_scale, trace);
        break;
    case MX_ORDER_NVIDIA:
    case MX_ORDER_MLX_METAL: /* (amax / 6) g */
        divide_f32(amax, amax, max_element, trace);
        multiply_f32(amax, amax, tensor_scale, trace);
        break;
    }
}

/* x / (s t). The free choice `near-boundary` permits the rounding errors of the f32 orders. */
void mx_nvfp4_compute_element(mpfr_t x, const mpfr_t s, const mpfr_t tensor_scale,
                              const struct mx_model_context *context)
{
    struct mx_trace *trace = context->trace;
    MX_DECLARE_NUMBER(factor);
    MX_DECLARE_NUMBER(max_f32);
    if (mx_order_rounds_to_f32(context->order))
        round_to_f32(x, trace);
    switch (context->order) {
    case MX_ORDER_ANY:
    case MX_ORDER_EXACT:
        divide_exactly(x, s, tensor_scale, context);
        break;
    case MX_ORDER_TORCHAO:
    case MX_ORDER_TRITON: /* x ((1 / t) / s) */
        invert_f32(factor, tensor_scale, trace);
        divide_f32(factor, factor, s, trace);
        multiply_f32(x, x, factor, trace);
        break;
    case MX_ORDER_MODELOPT: /* x / (s t) */
        multiply_f32(factor, s, tensor_scale, trace);
        divide_f32(x, x, factor, trace);
        break;
    case MX_ORDER_NVIDIA:
    case MX_ORDER_TE: /* x (1 / (s (1 / g))), where TE keeps the factor finite */
        invert_f32(factor, tensor_scale, trace);
        multiply_f32(factor, s, factor, trace);
        invert_f32(factor, factor, trace);
        mx_set_max_finite(max_f32, &mx_types[MX_F32]);
        if (context->order == MX_ORDER_TE)
            mpfr_min(factor, factor, max_f32, MX_EXACT);
        multiply_f32(x, x, factor, trace);
        break;
    case MX_ORDER_CT: /* x / (s / g) */
        divide_f32(factor, s, tensor_scale, trace);
        divide_f32(x, x, factor, trace);
        break;
    case MX_ORDER_MLX: /* (x / s) g, with the quotient in the input's type */
        divide_in_input_type(x, s, context);
        multiply_f32(x, x, tensor_scale, trace);
        break;
    case MX_ORDER_MLX_METAL: /* x (g / s) */
        divide_f32(factor, tensor_scale, s, trace);
        multiply_f32(x, x, factor, trace);
        break;
    }
}

/*
 * `tensor-amax`: s / g as TransformerEngine or MLX computes it. They store the tensor's amax A,
 * and g = 2688 / A. A case holds only g, so A is taken to be f32(2688 / g).
 */
static void compute_factor_from_amax(mpfr_t factor, const mpfr_t s, const mpfr_t g,
                                     const struct mx_model_context *context)
{
    struct mx_trace *trace = context->trace;
    MX_DECLARE_NUMBER(range);
    MX_DECLARE_NUMBER(amax);
    mpfr_set_d(range, MX_NVFP4_RANGE, MX_EXACT);
    divide_f32(amax, range, g, trace);
    if (context->order == MX_ORDER_TE) { /* (s A) (1 / 2688) */
        multiply_f32(amax, s, amax, trace);
        invert_f32(range, range, trace);
        multiply_f32(factor, amax, range, trace);
    } else { /* s (A / 2688) */
        divide_f32(amax, amax, range, trace);
        multiply_f32(factor, s, amax, trace);
    }
}

/* `product-order`: p times a factor, which under order=any or exact is f32(s t) or f32(s / g). */
void mx_nvfp4_compute_value(mpfr_t p, const mpfr_t s, const mpfr_t tensor_scale,
                            const struct mx_model_context *context)
{
    struct mx_trace *trace = context->trace;
    MX_DECLARE_NUMBER(factor);
    if (context->order == MX_ORDER_TRITON) { /* (p s) t */
        apply_operator(p, p, '*', s, UNROUNDED, trace);
        mpfr_set(factor, tensor_scale, MX_EXACT);
    } else if (context->tensor_scale != MX_TENSOR_NO && mx_is_amax_order(context->order)) {
        compute_factor_from_amax(factor, s, tensor_scale, context);
    } else if (context->order == MX_ORDER_NVIDIA) { /* p (s (1 / g)) */
        invert_f32(factor, tensor_scale, trace);
        multiply_f32(factor, s, factor, trace);
    } else if (context->tensor_scale == MX_TENSOR_DIVIDES) { /* p (s / g) */
        divide_f32(factor, s, tensor_scale, trace);
    } else { /* p (s t) */
        multiply_f32(factor, s, tensor_scale, trace);
    }
    apply_operator(p, p, '*', factor, mx_order_rounds_to_f32(context->order) ? IN_F32 : UNROUNDED,
                   trace);
}
