/* Intermediate values and properties of a batch of one row. */
#ifndef MX_EMU_ROW_H
#define MX_EMU_ROW_H

#include "emu/nvfp4.h"
#include "emu/scalar.h"

/* The first lane with the largest magnitude; NaN counts as larger than Inf. */
static inline size_t mx_find_amax_lane(const struct mx_batch *row)
{
    const struct mx_port *port = &row->section->ports[MX_X];
    uint64_t max_magnitude = 0;
    size_t amax_lane = 0;
    for (size_t lane = 0; lane < port->lane_count; lane++) {
        uint64_t magnitude = mx_get_magnitude(port->type, mx_get_field(row, MX_X, 0, lane));
        amax_lane = magnitude > max_magnitude ? lane : amax_lane;
        max_magnitude = MX_MAX(max_magnitude, magnitude);
    }
    return amax_lane;
}

/*
 * The value that encode or quantize rounds in `lane`. `scale` is finite and not 0; for encode, 1.
 * The result is NaN unless the tensor scale is positive and finite.
 */
static inline struct mx_float mx_compute_scaled_input(const struct mx_batch *row, size_t lane,
                                                      struct mx_float scale)
{
    const struct mx_type *type = row->section->ports[MX_RESULT_SCALE].type;
    struct mx_float x = mx_emu_read_input(row, lane);
    if (type && type->fraction_bits) {
        const float tensor_scale = mx_emu_get_tensor_scale(row, 0);
        if (!(tensor_scale > 0) || __builtin_isinf(tensor_scale))
            return mx_float_make_special(MX_FLOAT_NAN, x.is_negative);
        return mx_emu_compute_element_quotient(&row->section->keys, x,
                                               (float)mx_float_to_double(scale), tensor_scale);
    }
    x.exponent -= scale.exponent;
    return x;
}

/* The exponent of `type`'s ulp at `x`, which must not be zero. */
static inline int mx_get_quantum_exponent(struct mx_float x, const struct mx_type *type)
{
    return MX_MAX(mx_float_get_binade(x), mx_get_min_exponent(type)) - type->fraction_bits;
}

static inline bool mx_float_is_tie(struct mx_float x, const struct mx_type *type)
{
    return mx_float_is_regular(x) &&
           mx_float_split(x, mx_get_quantum_exponent(x, type)).fraction == UINT64_C(1) << 63;
}

/* For dot, whether the lane's product is zero; for other operations, whether its input is +0. */
static inline bool mx_is_zero_lane(const struct mx_batch *row, size_t lane)
{
    const struct mx_type *x_type = row->section->ports[MX_X].type,
                         *y_type = row->section->ports[MX_Y].type;
    uint64_t x = mx_get_field(row, MX_X, 0, lane);
    if (!y_type)
        return x == 0;
    uint64_t y = mx_get_field(row, MX_Y, 0, lane);
    return (mx_is_zero(x_type, x) && mx_is_finite(y_type, y)) ||
           (mx_is_zero(y_type, y) && mx_is_finite(x_type, x));
}

static inline size_t mx_count_nonzero_lanes(const struct mx_batch *row)
{
    size_t count = 0;
    for (size_t lane = 0; lane < row->section->ports[MX_X].lane_count; lane++)
        count += !mx_is_zero_lane(row, lane);
    return count;
}

#endif
