/* Checks the scale and the elements of a quantized NVFP4 block. */
#include "checker/nvfp4.h"

#include <string.h>

#include "model/model.h"
#include "numeric/magnitude.h"

/* Under order=any, a quotient within this many f32 ulps of a boundary may round either way. */
constexpr int TOLERANCE_ULPS = 4;

static struct mx_float decode_tensor_scale(const struct mx_check_context *context)
{
    if (!context->section->keys.tensor_scale)
        return mx_float_make(1, 0);
    return mx_float_decode_absolute(&mx_types[MX_F32],
                                    mx_get_field(context->expected, MX_X_TENSOR, context->row, 0));
}

bool mx_has_valid_tensor_scale(const struct mx_check_context *context)
{
    if (!context->section->keys.tensor_scale)
        return true;
    uint64_t code = mx_get_field(context->expected, MX_X_TENSOR, context->row, 0);
    return code > 0 && code <= mx_types[MX_F32].max_code;
}

/*
 * Any scale but NaN would decode such a block to wrong values. The exception is an all-zero block
 * whose scale is 0 / 0 or 0 x Inf: every answer decodes to zero or NaN.
 */
void mx_check_invalid_tensor_scale(const struct mx_check_context *context,
                                   struct mx_field_comparison field, uint64_t amax)
{
    const struct mx_type *f32 = &mx_types[MX_F32];
    uint64_t tensor = mx_get_field(context->expected, MX_X_TENSOR, context->row, 0);
    bool zeroes_every_value = context->section->keys.tensor_scale == MX_TENSOR_DIVIDES
                                  ? mx_is_inf(f32, tensor)
                                  : mx_is_zero(f32, tensor);
    context->result->can_skip = true;
    if (amax == 0 && zeroes_every_value)
        mx_mark_unconstrained(context, field, MX_CHOICE_NONFINITE_SCALE);
    else if (mx_is_nan(context->section->ports[MX_RESULT_SCALE].type, field.actual))
        mx_record_choice(context, field, MX_CHOICE_NONFINITE_SCALE, false);
    else
        mx_record_mismatch(context, field, MX_RULE_NVFP4_SCALE);
}

/*
 * Prefilter: returns false if x / divisor, with the tensor scale, is more than 2 * TOLERANCE_ULPS
 * f32 ulps from every number with one more significand bit than `type`. Exponents do not affect
 * that, and the margin far exceeds the error of a double in any rounding mode.
 */
static bool may_be_near_boundary(const struct mx_check_context *context, struct mx_float x,
                                 struct mx_float divisor, const struct mx_type *type)
{
    double quotient = (double)(int64_t)x.significand / (double)(int64_t)divisor.significand;
    double tensor = (double)(int64_t)decode_tensor_scale(context).significand;
    if (context->section->keys.tensor_scale)
        quotient = context->section->keys.tensor_scale == MX_TENSOR_DIVIDES ? quotient * tensor
                                                                            : quotient / tensor;
    uint64_t bits;
    memcpy(&bits, &quotient, sizeof bits);
    const int f64_fraction_bits = mx_types[MX_F64].fraction_bits;
    uint64_t margin = (uint64_t)(2 * TOLERANCE_ULPS)
                      << (f64_fraction_bits - mx_types[MX_F32].fraction_bits);
    uint64_t boundary_offset =
        (bits + margin) & mx_make_low_mask(f64_fraction_bits - type->fraction_bits - 1);
    return x.significand != 0 && boundary_offset <= 2 * margin;
}

/* Applies the `least-scale` and `zero-scale` keys to a rounded scale code. */
static uint64_t apply_scale_keys(const struct mx_keys *keys, uint64_t rounded)
{
    uint64_t raised =
        keys->least_scale == MX_ANY ? rounded : MX_MAX(rounded, (uint64_t)keys->least_scale);
    return raised == 0 && keys->zero_scale != MX_ANY ? (uint64_t)keys->zero_scale : raised;
}

void mx_check_float_scale(const struct mx_check_context *context, struct mx_field_comparison field,
                          uint64_t amax)
{
    const struct mx_keys *keys = &context->section->keys;
    const struct mx_port *ports = context->section->ports;
    const struct mx_type *type = ports[MX_RESULT_SCALE].type, *element = ports[MX_RESULT].type;
    const uint64_t min_normal_code = UINT64_C(1) << type->fraction_bits;
    int tolerance_ulps = keys->order == MX_ORDER_ANY ? TOLERANCE_ULPS : 0;
    uint64_t low = field.expected, high = field.expected;
    if (field.expected != field.actual || keys->zero_scale != MX_ANY ||
        (tolerance_ulps &&
         may_be_near_boundary(context, mx_float_decode_absolute(ports[MX_X].type, amax),
                              mx_float_decode_absolute(element, element->max_code), type))) {
        low = mx_model_compute_nvfp4_scale(context->expected, context->row, -tolerance_ulps);
        high = mx_model_compute_nvfp4_scale(context->expected, context->row, tolerance_ulps);
    }
    /* Libraries raise a subnormal scale up to the minimum normal, and replace a zero scale. */
    bool may_be_replaced = low == 0 && keys->least_scale == MX_ANY && keys->zero_scale == MX_ANY;
    bool may_be_raised = low > 0 && low < min_normal_code && keys->least_scale == MX_ANY;
    bool is_raised = (may_be_replaced && field.actual <= type->max_code) ||
                     (may_be_raised && field.actual >= low && field.actual <= min_normal_code);
    if (is_raised)
        mx_record_choice(context, field, MX_CHOICE_LEAST_SCALE, false);
    else if (field.actual != apply_scale_keys(keys, low) &&
             field.actual != apply_scale_keys(keys, high))
        mx_record_mismatch(context, field, MX_RULE_NVFP4_SCALE);
    else if (apply_scale_keys(keys, low) != apply_scale_keys(keys, high))
        mx_record_choice(context, field, MX_CHOICE_NEAR_BOUNDARY, false);
}

bool mx_has_quotient_tolerance(const struct mx_check_context *context, uint64_t scale)
{
    const struct mx_section *section = context->section;
    struct mx_float block_scale =
        mx_float_decode_absolute(section->ports[MX_RESULT_SCALE].type, scale);
    return section->keys.order == MX_ORDER_ANY &&
           !(mx_float_is_power_of_two(block_scale) &&
             mx_float_is_power_of_two(decode_tensor_scale(context)));
}

void mx_check_quotient(const struct mx_check_context *context, struct mx_field_comparison field,
                       uint64_t scale)
{
    const struct mx_port *ports = context->section->ports;
    const struct mx_type *element = ports[MX_RESULT].type;
    uint64_t input = mx_get_field(context->expected, MX_X, context->row, field.lane);
    if (mx_is_stochastic(context->section->keys.round) ||
        may_be_near_boundary(context, mx_float_decode_absolute(ports[MX_X].type, input),
                             mx_float_decode_absolute(ports[MX_RESULT_SCALE].type, scale),
                             element)) {
        uint64_t low = mx_model_compute_element(context->expected, context->row, field.lane, scale,
                                                -TOLERANCE_ULPS);
        uint64_t high = mx_model_compute_element(context->expected, context->row, field.lane, scale,
                                                 TOLERANCE_ULPS);
        bool matches_low =
            field.actual == low || (mx_is_zero(element, low) && mx_is_zero(element, field.actual));
        if (low != high && (matches_low || field.actual == high)) {
            struct mx_field_comparison deviation = field;
            field.expected = matches_low ? low : high;
            deviation.actual = field.expected;
            mx_record_choice(context, deviation, MX_CHOICE_NEAR_BOUNDARY, false);
        }
    }
    mx_check_code(context, field.lane, field.expected, field.actual, scale);
}
