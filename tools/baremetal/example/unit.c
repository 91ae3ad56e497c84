/* The unit under test: an MX quantizer in integers. Yours would drive an accelerator from here. */
#include "mxref_runner.h"

enum {
    LANE_COUNT = 32
};

static const struct format {
    const char *key;
    int fraction_bits, emin, emax;
    uint32_t max_code, sign; /* INT8 has no sign bit: it is two's complement */
} formats[] = {
    {"format=mxfp8-e4m3", 3, -6, 8, 0x7e, 0x80}, {"format=mxfp8-e5m2", 2, -14, 15, 0x7b, 0x80},
    {"format=mxfp6-e2m3", 3, 0, 2, 0x1f, 0x20},  {"format=mxfp6-e3m2", 2, -2, 4, 0x1f, 0x20},
    {"format=mxfp4", 1, 0, 2, 0x07, 0x08},       {"format=mxint8", 6, 0, 0, 0x7f, 0},
};

static const struct format *format;
static int widening_shift; /* the shift that makes an input a Float32 */

bool mxref_begin_section(const char *keys)
{
    widening_shift = mxref_keys_have(keys, "in=bf16") ? 16 : 0;
    if (!mxref_keys_have(keys, "quantize block=32 round=rne overflow=sat scale=floor") ||
        !(widening_shift || mxref_keys_have(keys, "in=f32")))
        return false;
    for (format = formats; format < formats + sizeof formats / sizeof *formats; format++)
        if (mxref_keys_have(keys, format->key))
            return true;
    return false;
}

static int get_exponent_field(uint32_t value)
{
    return (int)(value >> 23 & 0xff);
}

static uint32_t encode_magnitude(uint32_t value, int scale)
{
    uint32_t significand = value & 0x7fffff;
    int exponent = get_exponent_field(value) - scale;
    if (get_exponent_field(value) > 0)
        significand |= 0x800000;
    else
        exponent++;
    for (; significand < 0x800000 && exponent > format->emin; exponent--)
        significand <<= 1;
    int shift = 23 - format->fraction_bits;
    if (exponent < format->emin) {
        shift += format->emin - exponent;
        exponent = format->emin;
    }
    if (shift > 24)
        return 0;
    uint32_t odd = significand >> shift & 1;
    uint32_t code = ((uint32_t)(exponent - format->emin) << format->fraction_bits) +
                    ((significand + (UINT32_C(1) << (shift - 1)) - 1 + odd) >> shift);
    return code < format->max_code ? code : format->max_code;
}

bool mxref_answer_case(const uint32_t *inputs, uint32_t *outputs)
{
    int max_exponent = 0;
    for (int lane = 0; lane < LANE_COUNT; lane++)
        if (get_exponent_field(inputs[lane] << widening_shift) > max_exponent)
            max_exponent = get_exponent_field(inputs[lane] << widening_shift);
    int scale = max_exponent > format->emax ? max_exponent - format->emax : 0;
    outputs[0] = max_exponent == 0xff ? 0xff : (uint32_t)scale;
    for (int lane = 0; lane < LANE_COUNT; lane++) {
        uint32_t value = inputs[lane] << widening_shift, code = encode_magnitude(value, scale);
        if (value >> 31)
            code = format->sign ? code | format->sign : -code & 0xff;
        outputs[1 + lane] = max_exponent == 0xff ? 0 : code;
    }
    return true;
}
