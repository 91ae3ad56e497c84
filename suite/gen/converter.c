/*
 * A quantizer and dequantizer in hardware style, as a filter, with faults that its argument
 * selects. It shares no code with the library. `converter --list` prints each fault and its
 * sections.
 */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "gen/converter_faults.h"

constexpr int MAX_LANES = 32;
constexpr uint32_t F32_INF = 0x7f800000;
constexpr uint32_t F32_SIGN = 0x80000000;

static enum fault fault;

struct type {
    const char *name;
    int exponent_bits, fraction_bits;
    uint32_t max_code;
};

static const struct type types[] = {{"mxfp8-e4m3", 4, 3, 0x7e}, {"mxfp8-e5m2", 5, 2, 0x7b},
                                    {"mxfp4", 2, 1, 7},         {"nvfp4", 2, 1, 7},
                                    {"f32", 8, 23, 0x7f7fffff}, {"bf16", 8, 7, 0x7f7f},
                                    {"f16", 5, 10, 0x7bff}};
static const struct type *const e4m3 = &types[0], *const e5m2 = &types[1], *const nvfp4 = &types[3],
                                *const f32 = &types[4], *const bf16 = &types[5];

struct section {
    const struct type *element, *wide;
    bool is_quantize, has_tensor_scale;
};

static int get_lane_count(const struct section *section)
{
    return MAX_LANES >> (section->element == nvfp4 ? 1 : 0);
}

static int get_bias(const struct type *type)
{
    return (1 << (type->exponent_bits - 1)) - 1;
}

static uint32_t get_sign_bit(const struct type *type)
{
    return 1U << (type->exponent_bits + type->fraction_bits);
}

static double decode(const struct type *type, uint32_t code)
{
    const uint32_t magnitude = code & (get_sign_bit(type) - 1), one = 1U << type->fraction_bits;
    const int exponent = (int)(magnitude / one);
    double value = ldexp(magnitude % one + (exponent ? one : 0),
                         exponent + !exponent - get_bias(type) - type->fraction_bits);
    if (magnitude > type->max_code)
        value = type != e4m3 && magnitude == type->max_code + 1 ? INFINITY : NAN;
    return code & get_sign_bit(type) ? -value : value;
}

/* To nearest even. A magnitude that overflows gives `overflow_code`. */
static uint32_t encode(const struct type *type, double value, uint32_t overflow_code)
{
    if (isnan(value))
        return get_sign_bit(type) - 1;
    const double magnitude = fmin(fabs(value), 0x1p200);
    const int binade = ilogb(fmax(magnitude, ldexp(1, 1 - get_bias(type))));
    const double code = ldexp(binade + get_bias(type) - 1, type->fraction_bits) +
                        rint(ldexp(magnitude, type->fraction_bits - binade));
    return (code > type->max_code ? overflow_code : (uint32_t)code) |
           (signbit(value) ? get_sign_bit(type) : 0);
}

static double round_to(const struct type *type, double value)
{
    return decode(type, encode(type, value, type->max_code + 1));
}

/* Node `node` of the maximum tree, on f32 magnitudes. The root is node 1. */
static uint32_t select_maximum(int node, uint32_t a, uint32_t b)
{
    if (fault == NODE_IGNORES_EXPONENT_BIT && node == 27)
        return (a & ~(1U << 29)) >= (b & ~(1U << 29)) ? a : b;
    if (fault == NODE_FRACTION_OVERRIDES_EXPONENT && node == 21 && a >> 24 == b >> 24)
        return a << 9 > b << 9 ? a : b;
    if (fault == NODE_DROPS_EQUAL_INPUTS && node == 23 && a == b)
        return 0;
    if (fault == NODE_COMPARES_HIGH_HALVES && node == 13)
        return a >> 16 >= b >> 16 ? a : b;
    if (fault == NODE_IGNORES_FRACTION_BIT && node == 10)
        return (a & ~(1U << 9)) > (b & ~(1U << 9)) ? a : b;
    if (fault == NODE_EQUATES_SUBNORMALS && node == 25 && a < 0x38800000 && b < 0x38800000 &&
        a > b && b)
        return b;
    return a > b ? a : b;
}

static uint32_t find_amax(const uint32_t *inputs, int lane_count)
{
    uint32_t nodes[2 * MAX_LANES] = {};
    for (int lane = 0; lane < lane_count; lane++)
        nodes[lane_count + lane] = inputs[lane] & ~F32_SIGN;
    for (int node = lane_count - 1; node > 0; node--)
        nodes[node] = select_maximum(node, nodes[node + node], nodes[node + node + 1]);
    return nodes[1];
}

static bool has_nonfinite_input(const uint32_t *inputs, int lane_count)
{
    uint32_t nans = 0, infs = 0, negative_infs = 0;
    for (int lane = 0; lane < lane_count; lane++) {
        nans |= (uint32_t)((inputs[lane] & ~F32_SIGN) > F32_INF) << lane;
        infs |= (uint32_t)((inputs[lane] & ~F32_SIGN) == F32_INF) << lane;
        negative_infs |= (uint32_t)(inputs[lane] == (F32_SIGN | F32_INF)) << lane;
    }
    const uint32_t flags = nans | infs, node_lanes = 1U << 6 | 1U << 14;
    switch (fault) {
    case TWO_NONFINITES_CANCEL:
        return flags && __builtin_popcount(flags) != 2;
    case NAN_XOR_INF:
        return !nans != !infs;
    case OPPOSITE_INFS_CANCEL:
        return nans || !negative_infs != !(infs & ~negative_infs);
    case BUTTERFLY_NODE_XORS_NANS:
        return flags && !(nans == node_lanes && !infs);
    case NONFINITE_COUNT_WRAPS_AT_16:
        return flags == UINT32_MAX || __builtin_popcount(flags) % 16;
    default:
        return flags;
    }
}

/* Shifts the significand of an f32 by its distance from the element's quantum, and rounds. */
static uint32_t round_lane(const struct type *type, uint32_t input, int scale_exponent, int lane)
{
    const uint32_t sign = input & F32_SIGN ? get_sign_bit(type) : 0,
                   one = 1U << type->fraction_bits;
    uint64_t significand = (input & 0x7fffff) | (input & F32_INF ? 0x800000 : 0);
    int exponent = (int)(input >> 23 & 255) + !(input & F32_INF) - 127 - scale_exponent;
    if (significand == 0)
        return sign;
    const int zero_count = __builtin_clzll(significand) - 40;
    significand <<= zero_count;
    exponent -=
        zero_count - (fault == LANE_MISCOUNTS_LEADING_ZEROS && lane == 19 && zero_count == 9);
    const int biased = exponent + get_bias(type), depth = biased < 1 ? 1 - biased : 0;
    int shift = 23 - type->fraction_bits + depth;
    if (fault == LANE_SHIFT_IGNORES_BIT_6 && lane == 11)
        shift &= shift & 63 ? ~64 : ~0;
    shift = shift < 40 ? shift : 40;
    const uint32_t code =
        (depth ? 0 : (uint32_t)(biased - 1) * one) + (uint32_t)(significand >> shift);
    const bool round_bit = significand >> (shift - 1) & 1;
    uint64_t sticky_bits = significand & ((UINT64_C(1) << (shift - 1)) - 1);
    if (fault == LANE_LOSES_SUBNORMAL_STICKY_BIT && lane == 22 && depth == 2)
        sticky_bits &= ~UINT64_C(0x400);
    bool is_rounded_up = round_bit && (sticky_bits || code % 2);
    if (fault == LANE_STICKY_BIT_IS_ROUND_BIT && lane == 5 && depth == 1 && code % 2 &&
        sticky_bits == 0x20)
        is_rounded_up = true;
    if (fault == LANE_LOSES_TIE_CARRY && lane == 29 && code == 12 * one - 1 && !sticky_bits)
        is_rounded_up = false;
    if (fault == LANE_THRESHOLD_IS_INCLUSIVE && lane == 14 && sign && code == 4 && round_bit)
        is_rounded_up = true;
    if (fault == LANE_CARRIES_INTO_INF && lane == 17 && sign && code == type->max_code &&
        round_bit && !sticky_bits)
        return sign | (code + 1);
    return sign | (code + is_rounded_up < type->max_code ? code + is_rounded_up : type->max_code);
}

static void quantize_mx(const struct section *section, const uint32_t *inputs)
{
    const struct type *type = section->element;
    const uint32_t amax = find_amax(inputs, get_lane_count(section));
    const int emax = (int)(type->max_code >> type->fraction_bits) - get_bias(type);
    const int exponent = (int)(amax >> 23) - 127 - emax,
              clamped = exponent < -127 ? -127 : exponent;
    const bool is_nan = has_nonfinite_input(inputs, get_lane_count(section));
    printf("%x", is_nan ? 255 : clamped + 127);
    for (int lane = 0; lane < get_lane_count(section); lane++)
        printf(" %x", is_nan ? 0 : round_lane(type, inputs[lane], clamped, lane));
}

/* The faults of a tensor scale, which quantize and dequantize share. */
static double load_tensor_scale(uint32_t code)
{
    const double scale = decode(f32, code);
    switch (fault) {
    case TENSOR_SCALE_HAS_EPSILON:
        return fmax(scale, 1e-12);
    case TENSOR_SCALE_IS_CLAMPED:
        return fmin(scale, 1e20);
    case TENSOR_SCALE_IS_FLUSHED:
        return code & F32_INF ? scale : 0;
    case TENSOR_EXPONENT_HAS_7_BITS:
        return fabs(log2(scale)) > 64 ? ldexp(scale, scale > 1 ? -128 : 128) : scale;
    default:
        return scale;
    }
}

static void quantize_nvfp4(const struct section *section, const uint32_t *inputs,
                           double tensor_scale)
{
    const double unrounded =
        decode(f32, find_amax(inputs, get_lane_count(section))) / (6 * tensor_scale);
    const uint32_t scale = isfinite(unrounded) ? encode(e4m3, unrounded, e4m3->max_code) : 0x7f;
    printf("%x", scale);
    for (int lane = 0; lane < get_lane_count(section); lane++) {
        double divisor = decode(e4m3, scale) * tensor_scale;
        if (fault == DIVIDES_BY_UNROUNDED_SCALE ||
            (fault == SUBNORMAL_SCALE_IS_UNROUNDED && scale < 8))
            divisor = unrounded * tensor_scale;
        if (fault == RECIPROCAL_TABLE_ENTRY_IS_SHORT && scale == 0x53)
            divisor = tensor_scale / round_to(bf16, 1 / decode(e4m3, scale));
        if (fault == DIVISOR_HAS_EPSILON)
            divisor += 1e-20;
        const double quotient = decode(f32, inputs[lane]) / divisor;
        printf(" %x", isnan(quotient) ? 0 : encode(nvfp4, quotient, nvfp4->max_code));
    }
}

static double compute_mx_value(const struct type *type, uint32_t scale, uint32_t code, int lane)
{
    const double element = decode(type, code),
                 value = scale == 255 ? NAN : ldexp(element, (int)scale - 127);
    if (fault == LANE_DENORMALIZER_DROPS_BIT && lane == 9 && fabs(value) >= 0x1p-131 &&
        fabs(value) < 0x1p-130)
        return decode(type, code & ~1U) * 0x1p-127 * (1 << scale);
    if (fault == LANE_INF_UNDER_LOW_SCALE_IS_FINITE && lane == 20 && type == e5m2 &&
        isinf(element) && scale < 17)
        return copysign(ldexp(65536, (int)scale - 127), element);
    if (fault == LANE_TOP_BINADE_OVERFLOWS_EARLY && lane == 3 && fabs(value) >= 0x1p127 &&
        code % 8 == 7)
        return value * 2;
    return value;
}

static double compute_nvfp4_value(uint32_t scale, uint32_t code, double tensor_scale, int lane)
{
    double product = decode(nvfp4, code) * decode(e4m3, scale & 0x7f);
    if (fault == LANE_PRODUCT_TABLE_ENTRY_IS_WRONG && lane == 6 && code == 13 &&
        (scale & 0x7f) == 5)
        product *= 1.0625;
    product *= tensor_scale;
    if (fault == RESULT_IS_FLUSHED && fabs(product) < 0x1p-126)
        return product * 0;
    return product;
}

static void dequantize(const struct section *section, const uint32_t *fields, double tensor_scale)
{
    const struct type *type = section->element;
    const uint32_t scale = fields[0], *codes = fields + 1;
    bool is_all_negative_zero = true;
    for (int lane = 0; lane < get_lane_count(section); lane++)
        is_all_negative_zero = is_all_negative_zero && codes[lane] == get_sign_bit(type);
    for (int lane = 0; lane < get_lane_count(section); lane++) {
        double value = type == nvfp4 ? compute_nvfp4_value(scale, codes[lane], tensor_scale, lane)
                                     : compute_mx_value(type, scale, codes[lane], lane);
        if (fault == ZERO_BLOCK_SHORTCUT_LOSES_SIGN && is_all_negative_zero)
            value = fabs(value);
        printf("%x ", encode(section->wide, value, section->wide->max_code + 1));
    }
}

/* Faults that hold a register while the other inputs of a case repeat. */
static void apply_history(const struct section *section, uint32_t *fields, int tensor_index)
{
    static uint32_t previous[MAX_LANES + 2];
    const size_t size = (size_t)get_lane_count(section) * sizeof *fields;
    const int held_index =
        fault == SCALE_IS_HELD_WHILE_CODES_REPEAT && memcmp(fields + 1, previous + 1, size) == 0 ? 0
        : fault == TENSOR_SCALE_IS_HELD_WHILE_INPUTS_REPEAT && memcmp(fields, previous, size) == 0
            ? tensor_index
            : -1;
    if (held_index >= 0)
        fields[held_index] = previous[held_index];
    memcpy(previous, fields, sizeof previous);
}

static void answer_case(const struct section *section, char *text)
{
    uint32_t fields[MAX_LANES + 2] = {};
    const int tensor_index = get_lane_count(section) + !section->is_quantize;
    for (int i = 0; i < tensor_index + section->has_tensor_scale; i++)
        fields[i] = (uint32_t)strtoul(text, &text, 16);
    apply_history(section, fields, tensor_index);
    const double tensor_scale =
        section->has_tensor_scale ? load_tensor_scale(fields[tensor_index]) : 1;
    for (int lane = 0;
         lane < get_lane_count(section) && section->is_quantize && section->wide != f32; lane++)
        fields[lane] = encode(f32, decode(section->wide, fields[lane]), F32_INF);
    if (!section->is_quantize)
        dequantize(section, fields, tensor_scale);
    else if (section->element == nvfp4)
        quantize_nvfp4(section, fields, tensor_scale);
    else
        quantize_mx(section, fields);
}

static const struct type *find_type(const char *header, const char *key)
{
    for (size_t i = 0; i < sizeof types / sizeof *types; i++) {
        char setting[32];
        snprintf(setting, sizeof setting, " %s=%s", key, types[i].name);
        if (strstr(header, setting))
            return &types[i];
    }
    return nullptr;
}

static struct section parse_section(const char *header)
{
    struct section section = {.element = find_type(header, "format"),
                              .is_quantize = strstr(header, " quantize "),
                              .has_tensor_scale = strstr(header, " tensor-scale=yes")};
    section.wide = find_type(header, section.is_quantize ? "in" : "out");
    return section;
}

int main(int argc, char **argv)
{
    const char *argument = argc > 1 ? argv[1] : "";
    const bool is_listing = strcmp(argument, "--list") == 0;
    for (enum fault id = NO_FAULT + 1; id < FAULT_COUNT; id++) {
        if (is_listing)
            printf("%s %s\n", faults[id].name, faults[id].selection);
        if (strcmp(argument, faults[id].name) == 0)
            fault = id;
    }
    if (*argument && fault == NO_FAULT)
        return is_listing ? EXIT_SUCCESS : EXIT_FAILURE;
    struct section section = {};
    for (char line[1024]; fgets(line, sizeof line, stdin);) {
        if (*line == '@')
            section = parse_section(line);
        if (*line == '@' || *line == '#' || *line == '\n')
            continue;
        if (section.element && section.wide)
            answer_case(&section, line);
        else
            putchar('-');
        putchar('\n');
    }
    return EXIT_SUCCESS;
}
