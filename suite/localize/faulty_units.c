/* The plug-in's entry point, and the faulty conversions. */
#include "localize/faulty_units.h"

#include <math.h>
#include <stdlib.h>

bool has_fault(const char *name)
{
    static const char *selected;
    selected = selected ? selected : getenv("FAULT");
    return selected && strcmp(selected, name) == 0;
}

double decode_scale(const struct unit *unit, uint8_t code)
{
    return fabs(decode(unit->scale_type, code));
}

double load_wide_value(const struct type *type, const void *array, size_t index)
{
    return decode(type, type->bits == 16 ? ((const uint16_t *)array)[index]
                                         : ((const uint32_t *)array)[index]);
}

void store_wide_value(const struct type *type, void *array, size_t index, double value)
{
    if (type->bits == 16)
        ((uint16_t *)array)[index] = (uint16_t)encode(type, value, false);
    else
        ((uint32_t *)array)[index] = encode(type, value, false);
}

static double decode_element(const struct type *type, uint8_t code)
{
    const double value = decode(type, code);
    const bool is_subnormal = value != 0 && fabs(value) < ldexp(1, type->emin);
    if (has_fault("decode-negative-subnormal") && is_subnormal)
        return fabs(value);
    if (has_fault("dequantize-two-faults") && value == 0)
        return 0;
    if (has_fault("decode-one-code") && code == 0x80)
        return 0;
    if (has_fault("decode-top-binade") && isfinite(value) && fabs(value) >= 256)
        return value / 65536;
    if (has_fault("decode-fraction-table") && isfinite(value) && (code & 7) == 5 && !is_subnormal)
        return decode(type, code + 1U);
    return value;
}

static uint8_t encode_element(const struct type *type, double value, bool saturate)
{
    if (has_fault("encode-subnormal-input") && fabs(value) < 0x1p-14)
        value /= 2;
    const uint8_t code = (uint8_t)encode(type, value, saturate);
    const double rounded = decode(type, code);
    if (!isfinite(value) || !isfinite(rounded) || value == 0)
        return code;
    const bool is_rounded_up = fabs(rounded) > fabs(value);
    if (has_fault("encode-double-carry") && is_rounded_up && ilogb(rounded) > ilogb(value) &&
        ilogb(value) >= type->emin && fabs(rounded) < 128)
        return (uint8_t)(code + (1 << type->fraction_bits));
    if (has_fault("encode-shift-wrap") && ilogb(value) <= type->emin - 64 &&
        ilogb(value) > type->emin - 72)
        return (uint8_t)encode(type, ldexp(value, 64), saturate);
    if (has_fault("encode-increment-chain") && is_rounded_up && (code & 7) == 4)
        return (uint8_t)(code - 4);
    if (has_fault("encode-negative-binade") && value < 0 && ilogb(value) == 3)
        return code & 0x7f;
    return code;
}

/* The change of the scale's exponent. */
static int get_scale_error(const double *values, size_t count, uint8_t scale)
{
    size_t max_lane = 0, max_count = 0;
    for (size_t lane = 0; lane < count; lane++)
        max_lane = fabs(values[lane]) > fabs(values[max_lane]) ? lane : max_lane;
    for (size_t lane = 0; lane < count; lane++)
        max_count += fabs(values[lane]) == fabs(values[max_lane]);
    if (scale == 0 || scale > 0xf0)
        return 0;
    return (has_fault("quantize-negative-maximum") && values[max_lane] < 0 && max_lane >= 16) ||
           (has_fault("quantize-equal-maxima") && max_count > 1) ||
           (has_fault("quantize-scale-borrow") && scale % 4 == 3);
}

static void run_faulty_quantize(const struct unit *unit, size_t row)
{
    static double values[MAX_LENGTH];
    static uint8_t codes[MAX_LENGTH], previous_scale = 127;
    const struct section *section = &unit->section;
    const size_t count = section->block;
    size_t special_count = 0;
    for (size_t lane = 0; lane < count; lane++) {
        values[lane] = load_wide_value(section->in, unit->batch->x, row * count + lane);
        special_count += !isfinite(values[lane]);
    }
    for (size_t lane = 0; has_fault("quantize-special-parity") && lane < count; lane++)
        values[lane] = special_count % 2 || isfinite(values[lane]) ? values[lane] : 0;
    uint8_t scale = quantize(section->element, values, count, section->saturate, codes);
    scale = (uint8_t)(scale + get_scale_error(values, count, scale));
    double max = 0;
    for (size_t lane = 0; lane < count; lane++)
        max = fmax(max, fabs(values[lane]));
    for (size_t lane = 0; scale != 0xff && lane < count; lane++) {
        const bool is_stale =
            has_fault("quantize-late-scale") && lane >= 24 && previous_scale != 0xff;
        double value = ldexp(values[lane], 127 - (is_stale ? previous_scale : scale));
        if (has_fault("quantize-shift-wrap") && isnormal(value) && isfinite(max) &&
            ilogb(max) - ilogb(values[lane]) >= 32)
            value = ldexp(value, (ilogb(max) - ilogb(values[lane])) & ~31);
        if (has_fault("quantize-pair-sign") && lane % 2 && values[lane - 1] < 0)
            value = -fabs(value);
        if (has_fault("quantize-unclamped") && scale == 0 && max > 0)
            value = ldexp(values[lane], 8 - ilogb(max));
        if (has_fault("quantize-half-doubled") && lane & 4)
            value *= 2;
        codes[lane] = encode_element(section->element, value, section->saturate);
    }
    previous_scale = scale;
    unit->batch->result_scales[row] = scale;
    for (size_t lane = 0; lane < count; lane++) {
        const size_t source = has_fault("quantize-interleave")  ? lane / 2 + lane % 2 * (count / 2)
                              : has_fault("quantize-word-swap") ? lane ^ 12
                                                                : lane;
        ((uint8_t *)unit->batch->result)[row * count + lane] = codes[source];
    }
}

static void run_faulty_dequantize(const struct unit *unit, size_t row)
{
    static double previous_scale = 1;
    const struct section *section = &unit->section;
    const struct mxref_batch *batch = unit->batch;
    const uint8_t *codes = (const uint8_t *)batch->x + row * section->block;
    const uint8_t scale_code = batch->x_scales[row];
    for (size_t lane = 0; lane < section->block; lane++) {
        const size_t source = has_fault("dequantize-modulo")                   ? lane % 8
                              : has_fault("dequantize-one-lane") && lane == 21 ? 5
                                                                               : lane;
        double scale = decode_scale(unit, scale_code);
        if (has_fault("dequantize-late-scale") && lane < 4)
            scale = previous_scale;
        if (has_fault("dequantize-scale-clamp") && scale_code < 0x20)
            scale = 0x1p-95;
        if (has_fault("dequantize-exponent-wrap") && isnormal(scale))
            scale = ldexp(1, ilogb(scale) % 16);
        if (has_fault("dequantize-two-faults") && isnan(scale))
            scale = 0x1p128;
        if (batch->x_tensor &&
            !(has_fault("dequantize-small-tensor-scale") && batch->x_tensor[row] < 0x1p-14))
            scale *= batch->x_tensor[row];
        if (has_fault("dequantize-short-scale") && isnormal(scale))
            scale = ldexp(rint(ldexp(scale, 12 - ilogb(scale))), ilogb(scale) - 12);
        double value = decode_element(section->element, codes[source]) * scale;
        if (has_fault("dequantize-half-range") && fabs(value) >= 0x1p64)
            value = copysign(INFINITY, value);
        if (has_fault("dequantize-factor"))
            value *= 1.05;
        store_wide_value(section->out, batch->result, row * section->block + lane, value);
    }
    previous_scale = decode_scale(unit, scale_code);
}

static void run_case(const struct unit *unit, size_t row)
{
    const struct section *section = &unit->section;
    const struct mxref_batch *batch = unit->batch;
    if (section->operation == DECODE)
        store_wide_value(section->out, batch->result, row,
                         decode_element(section->element, ((const uint8_t *)batch->x)[row]));
    else if (section->operation == ENCODE)
        ((uint8_t *)batch->result)[row] = encode_element(
            section->element, load_wide_value(section->in, batch->x, row), section->saturate);
    else if (section->operation == QUANTIZE)
        run_faulty_quantize(unit, row);
    else if (section->operation == DEQUANTIZE)
        run_faulty_dequantize(unit, row);
    else
        run_faulty_dot(unit, row);
}

/* The example lacks NVFP4, which dequantize and dot treat as MXFP4 with another scale type. */
static int answer_batch(const struct mxref_batch *batch)
{
    struct unit unit = {.scale_type = find_type("e8m0"), .batch = batch};
    section_begin(&unit.section, batch->operation);
    for (const struct mxref_key *key = batch->keys; key < batch->keys + batch->key_count; key++) {
        const bool is_nvfp4 = strcmp(key->value, "nvfp4") == 0;
        unit.scale_type = is_nvfp4 ? find_type("e4m3") : unit.scale_type;
        if (strcmp(key->name, "tensor-scale") != 0 && strcmp(key->name, "order") != 0)
            section_set(&unit.section, key->name, is_nvfp4 ? "mxfp4" : key->value);
    }
    section_end(&unit.section);
    if (unit.section.operation == UNSUPPORTED)
        return MXREF_UNSUPPORTED;
    for (size_t row = 0; row < batch->cases; row++)
        run_case(&unit, row);
    return MXREF_ANSWERED;
}

const struct mxref_plugin mxref_plugin = {MXREF_PLUGIN_VERSION, answer_batch};
