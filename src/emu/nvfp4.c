/* Computes the scale and element quotients of NVFP4 quantization. */
#include "emu/nvfp4.h"

#include <float.h>
#include <math.h>

static_assert(FLT_EVAL_METHOD == 0, "each f32 operation must round to f32");

float mx_emu_get_tensor_scale(const struct mx_batch *batch, size_t row)
{
    float tensor_scale = 1;
    if (batch->section->ports[MX_X_TENSOR].lane_count)
        memcpy(&tensor_scale, mx_get_row(batch, MX_X_TENSOR, row), sizeof tensor_scale);
    return tensor_scale;
}

static float get_max_element(const struct mx_section *section)
{
    const struct mx_type *element = section->ports[MX_RESULT].type;
    return (float)mx_float_to_double(mx_float_decode(element, element->max_code));
}

struct mx_f32_order mx_emu_get_scale_order(const struct mx_section *section, float tensor_scale)
{
    float max_element = get_max_element(section);
    switch (section->keys.order) {
    case MX_ORDER_TORCHAO:
    case MX_ORDER_TRITON:
        return (struct mx_f32_order){max_element, tensor_scale, 1, nullptr};
    case MX_ORDER_MODELOPT:
        return (struct mx_f32_order){max_element * tensor_scale, 1, 1, nullptr};
    case MX_ORDER_TE:
        return (struct mx_f32_order){1, 1, tensor_scale * (1 / max_element), nullptr};
    case MX_ORDER_CT:
    case MX_ORDER_MLX:
        return (struct mx_f32_order){max_element, 1, tensor_scale,
                                     mx_emu_get_narrow_input_type(&section->keys)};
    default:
        return (struct mx_f32_order){max_element, 1, tensor_scale, nullptr};
    }
}

static struct mx_float apply_f32_order(struct mx_float x, struct mx_f32_order order)
{
    const struct mx_type *type = order.quotient_type;
    float quotient = (float)mx_float_to_double(x) / order.divisor / order.second_divisor;
    if (type && isfinite(quotient)) {
        uint64_t magnitude = mx_emu_encode_nearest_magnitude(mx_float_from_double(quotient), type);
        quotient = (float)mx_float_to_double(mx_float_decode(type, magnitude));
    }
    struct mx_float result = mx_float_from_double(quotient * order.factor);
    result.is_negative = x.is_negative;
    return result;
}

/*
 * x / (divisor * tensor_scale), or x * tensor_scale / divisor under `tensor-scale=inverse`.
 * `divisor` and `tensor_scale` are positive and finite.
 */
static struct mx_float compute_exact_quotient(const struct mx_keys *keys, struct mx_float x,
                                              float divisor, float tensor_scale)
{
    if (!mx_float_is_regular(x))
        return x;
    bool is_inverse = keys->tensor_scale == MX_TENSOR_DIVIDES;
    struct mx_float multiplier = mx_float_from_double(is_inverse ? tensor_scale : 1);
    struct mx_float denominator =
        mx_float_from_double(is_inverse ? divisor : (double)divisor * tensor_scale);
    struct mx_int128 numerator = mx_int128_multiply(x.significand, multiplier.significand);
    int shift = 116 - mx_int128_get_bit_length(numerator); /* for a quotient of 63 or 64 bits */
    bool is_inexact;
    uint64_t quotient = mx_int128_divide(mx_int128_shift_left(numerator, shift),
                                         denominator.significand, &is_inexact);
    return (struct mx_float){.significand = quotient | is_inexact,
                             .exponent =
                                 x.exponent + multiplier.exponent - denominator.exponent - shift,
                             .kind = MX_FLOAT_FINITE,
                             .is_negative = x.is_negative};
}

struct mx_float mx_emu_compute_scale_quotient(const struct mx_section *section,
                                              struct mx_float amax, float tensor_scale)
{
    if (mx_emu_has_f32_order(&section->keys))
        return apply_f32_order(amax, mx_emu_get_scale_order(section, tensor_scale));
    return compute_exact_quotient(&section->keys, amax, get_max_element(section), tensor_scale);
}

struct mx_float mx_emu_compute_element_quotient(const struct mx_keys *keys, struct mx_float x,
                                                float scale, float tensor_scale)
{
    if (mx_emu_has_f32_order(keys))
        return apply_f32_order(x, mx_emu_get_element_order(keys, scale, tensor_scale));
    return compute_exact_quotient(keys, x, scale, tensor_scale);
}
