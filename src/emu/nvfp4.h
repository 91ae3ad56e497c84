/* NVFP4's quotients: exact, or in a library's order of f32 operations. */
#ifndef MX_EMU_NVFP4_H
#define MX_EMU_NVFP4_H

#include <float.h>

#include "emu/scalar.h"
#include "format/nvfp4.h"

/* Every order is ((x / divisor) / second_divisor) factor, in f32, with some of them 1. */
struct mx_f32_order {
    float divisor, second_divisor, factor;
    const struct mx_type *quotient_type; /* bf16 or f16 if the quotient is rounded to it, or NULL */
};

/* Whether `order` names a library's f32 operations, instead of exact arithmetic. */
MX_INLINE bool mx_emu_has_f32_order(const struct mx_keys *keys)
{
    return keys->order != MX_ORDER_ANY && keys->order != MX_ORDER_EXACT;
}

/* The input's type, if it is narrower than f32. */
MX_INLINE const struct mx_type *mx_emu_get_narrow_input_type(const struct mx_keys *keys)
{
    return mx_types[keys->in].bit_width < 32 ? &mx_types[keys->in] : nullptr;
}

/* Returns 1 if the section has no tensor scale. */
float mx_emu_get_tensor_scale(const struct mx_batch *batch, size_t row);

/* The operations that map a block's amax to its scale. */
struct mx_f32_order mx_emu_get_scale_order(const struct mx_section *section, float tensor_scale);

/* The operations that map an input value to its element. */
MX_INLINE struct mx_f32_order mx_emu_get_element_order(const struct mx_keys *keys, float scale,
                                                       float tensor_scale)
{
    switch (keys->order) {
    case MX_ORDER_TORCHAO:
    case MX_ORDER_TRITON:
        return (struct mx_f32_order){1, 1, (1 / tensor_scale) / scale, nullptr};
    case MX_ORDER_MODELOPT:
        return (struct mx_f32_order){scale * tensor_scale, 1, 1, nullptr};
    case MX_ORDER_NVIDIA:
        return (struct mx_f32_order){1, 1, 1 / (scale * (1 / tensor_scale)), nullptr};
    case MX_ORDER_TE:
        return (struct mx_f32_order){1, 1, MX_MIN(1 / (scale * (1 / tensor_scale)), FLT_MAX),
                                     nullptr};
    case MX_ORDER_CT:
        return (struct mx_f32_order){scale / tensor_scale, 1, 1, nullptr};
    case MX_ORDER_MLX:
        return (struct mx_f32_order){scale, 1, tensor_scale, mx_emu_get_narrow_input_type(keys)};
    default:
        return (struct mx_f32_order){1, 1, tensor_scale / scale, nullptr};
    }
}

/* The scale and the element before encoding, under any `order`. Exact quotients round to odd. */
struct mx_float mx_emu_compute_scale_quotient(const struct mx_section *section,
                                              struct mx_float amax, float tensor_scale);
struct mx_float mx_emu_compute_element_quotient(const struct mx_keys *keys, struct mx_float x,
                                                float scale, float tensor_scale);

/* The factor of a block under an order that dequantizes from the tensor's amax. */
MX_INLINE float mx_emu_compute_amax_factor(int order, float scale, float amax)
{
    return order == MX_ORDER_TE ? scale * amax * (1 / MX_NVFP4_RANGE)
                                : scale * (amax / MX_NVFP4_RANGE);
}

/* The factor of every element in a block. Its product with an element is exact as a double. */
MX_INLINE double mx_emu_compute_block_factor(const struct mx_keys *keys, float scale,
                                             float tensor_scale)
{
    if (keys->order == MX_ORDER_TRITON)
        return (double)scale * tensor_scale;
    if (keys->tensor_scale && mx_is_amax_order(keys->order))
        return mx_emu_compute_amax_factor(keys->order, scale, MX_NVFP4_RANGE / tensor_scale);
    if (keys->order == MX_ORDER_NVIDIA)
        return scale * (1 / tensor_scale);
    return keys->tensor_scale == MX_TENSOR_DIVIDES ? scale / tensor_scale : scale * tensor_scale;
}

#endif
