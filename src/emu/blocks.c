/* Quantizes and dequantizes blocks, one element at a time. */
#include "emu/blocks.h"

#include <float.h>
#include <math.h>

#include "emu/nvfp4.h"
#include "emu/private.h"

static uint8_t get_pin_or_default(int pin, uint64_t default_code)
{
    return (uint8_t)(mx_is_named_value(pin) ? default_code : (uint64_t)pin);
}

/* The largest magnitude: NaN or Inf if the block has one, unless `nonfinite-scale` ignores them. */
static struct mx_float find_block_amax(const struct mx_batch *batch, size_t row)
{
    const struct mx_section *section = batch->section;
    const struct mx_port *input_port = &section->ports[MX_X];
    uint64_t max_magnitude = 0;
    for (size_t lane = 0; lane < input_port->lane_count; lane++) {
        uint64_t magnitude =
            mx_get_field(batch, MX_X, row, lane) & mx_get_magnitude_mask(input_port->type);
        if (magnitude <= input_port->type->max_code ||
            section->keys.nonfinite_scale != MX_NONFINITE_IGNORED)
            max_magnitude = MX_MAX(max_magnitude, magnitude);
    }
    struct mx_float amax = mx_float_decode(input_port->type, max_magnitude);
    return section->keys.flush & MX_FLUSH_IN ? mx_float_flush_subnormal(amax, input_port->type)
                                             : amax;
}

static uint8_t choose_scale(const struct mx_batch *batch, size_t row, float tensor_scale,
                            struct mx_scale_thresholds thresholds)
{
    const struct mx_keys *keys = &batch->section->keys;
    const struct mx_format *format = &mx_formats[keys->format];
    const struct mx_type *type = format->scale;
    if (!(tensor_scale > 0 && tensor_scale <= FLT_MAX))
        return (uint8_t)mx_get_quiet_nan(type);
    struct mx_float amax = find_block_amax(batch, row);
    if (amax.kind != MX_FLOAT_FINITE)
        return get_pin_or_default(keys->nonfinite_scale, mx_get_quiet_nan(type));
    uint8_t min_code = get_pin_or_default(keys->least_scale, 0);
    if (amax.significand == 0)
        return MX_MAX(get_pin_or_default(keys->zero_scale, 0), min_code);
    if (mx_has_float_scale(format)) {
        uint64_t code = mx_emu_encode_nearest_magnitude(
            mx_emu_compute_scale_quotient(batch->section, amax, tensor_scale), type);
        code = MX_MAX(MX_MIN(code, type->max_code), min_code);
        return code ? (uint8_t)code : get_pin_or_default(keys->zero_scale, 0);
    }
    int code = mx_emu_compute_scale_exponent(batch, row, amax, thresholds) + type->bias;
    if (code > (int)type->max_code)
        return (uint8_t)(keys->huge_scale == MX_HUGE_NAN ? mx_get_quiet_nan(type) : type->max_code);
    return (uint8_t)MX_MAX(code, 0);
}

static void quantize_elements(const struct mx_batch *batch, size_t row, float tensor_scale)
{
    const struct mx_keys *keys = &batch->section->keys;
    const struct mx_format *format = &mx_formats[keys->format];
    size_t block_size = batch->section->ports[MX_X].lane_count;
    uint8_t *codes = batch->ports[MX_RESULT];
    struct mx_float scale = mx_emu_decode_field(batch, MX_RESULT_SCALE, row);
    if (!mx_float_is_regular(scale)) {
        memset(codes + row * block_size,
               scale.significand ? get_pin_or_default(keys->nan_codes, 0) : 0, block_size);
        return;
    }
    float divisor = (float)mx_float_to_double(scale);
    for (size_t i = row * block_size; i < (row + 1) * block_size; i++) {
        struct mx_float x = mx_emu_read_input(batch, i);
        if (mx_has_float_scale(format))
            x = mx_emu_compute_element_quotient(keys, x, divisor, tensor_scale);
        else
            x.exponent -= scale.exponent;
        codes[i] = mx_emu_encode_value(x, format->element, keys, mx_emu_read_random_word(batch, i));
    }
}

void mx_emu_quantize(const struct mx_batch *batch)
{
    const struct mx_scale_thresholds thresholds = mx_emu_get_scale_thresholds(batch->section);
    for (size_t row = 0; row < batch->row_count; row++) {
        float tensor_scale = mx_emu_get_tensor_scale(batch, row);
        mx_set_field(batch, MX_RESULT_SCALE, row, 0,
                     choose_scale(batch, row, tensor_scale, thresholds));
        quantize_elements(batch, row, tensor_scale);
    }
}

uint64_t mx_emu_encode_scaled_value(const struct mx_section *section, double value,
                                    bool nan_is_negative, bool has_finite_factors)
{
    const struct mx_keys *keys = &section->keys;
    const struct mx_type *output_type = section->ports[MX_RESULT].type;
    struct mx_float x = mx_float_from_double(value);
    if (x.kind == MX_FLOAT_NAN)
        return mx_get_nan_code(output_type, keys, nan_is_negative);
    if (keys->beyond_f32 == MX_BEYOND_SAT && has_finite_factors && fabs(value) > FLT_MAX) {
        const struct mx_type *limit_type =
            output_type->bit_width > 32 ? &mx_types[MX_F32] : output_type;
        x = mx_float_decode(limit_type,
                            mx_apply_sign(limit_type, x.is_negative, limit_type->max_code));
    }
    return mx_emu_encode_ieee_value(x, output_type, keys);
}

static uint64_t dequantize_element(const struct mx_section *section, struct mx_float element,
                                   double factor, bool has_finite_scales)
{
    double value = mx_float_to_double(element) * factor;
    if (mx_emu_has_f32_order(&section->keys))
        value = (float)value;
    return mx_emu_encode_scaled_value(section, value, element.is_negative,
                                      has_finite_scales && element.kind == MX_FLOAT_FINITE);
}

void mx_emu_dequantize(const struct mx_batch *batch)
{
    const struct mx_section *section = batch->section;
    const struct mx_port *output_port = &section->ports[MX_RESULT];
    for (size_t row = 0; row < batch->row_count; row++) {
        float scale = (float)mx_float_to_double(mx_emu_decode_field(batch, MX_X_SCALE, row));
        float tensor_scale = mx_emu_get_tensor_scale(batch, row);
        double factor = mx_emu_compute_block_factor(&section->keys, scale, tensor_scale);
        bool has_finite_scales =
            isfinite(tensor_scale) && tensor_scale != 0; /* it may be a divisor */
        for (size_t i = row * output_port->lane_count; i < (row + 1) * output_port->lane_count; i++)
            mx_store_field(batch->ports[MX_RESULT], output_port->field_size, i,
                           dequantize_element(section, mx_emu_read_input(batch, i), factor,
                                              has_finite_scales));
    }
}
