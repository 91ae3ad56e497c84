/*
 * A filter for encode, quantize and dot, with the faults that its arguments name. It shares no code
 * with the fault catalogue: types and keys are the example's, and the datapaths are its own.
 */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../../tools/example/section.h"

/* clang-format off */
#define FAULTS(X) \
    X(ties_away) X(ties_away_except_one) X(ties_away_odd_lanes) X(no_sticky) X(small_quantum) \
    X(coarse_quantum) X(scale_plus_37) X(rceil_scale_only) X(rceil_except_top) X(flush) \
    X(unrounded_scale) X(nonfinite_xor) X(hashed_ulp) X(no_scale_fraction) X(factor) \
    X(exponent_wrap) X(block_shift_wrap) X(addend_shift_wrap) X(inf_beats_nan) X(nan_xor) \
    X(zero_block_window) X(zero_product_window) X(scale_index_wrap) X(no_reload) X(hashed_drop)
#define ENUMERATOR(name) name,
#define NAME(name) #name,
enum fault { FAULTS(ENUMERATOR) FAULT_COUNT };
static const char *const fault_names[] = {FAULTS(NAME)};
/* clang-format on */

constexpr size_t MAX_LANES = 2048;
constexpr int NO_EXPONENT = -1000;

struct block_operand {
    uint8_t scales[MAX_LANES], codes[MAX_LANES];
};

struct unit {
    bool has[FAULT_COUNT];
    struct section section;
    bool is_nvfp4;
    char *text;    /* the rest of the case's line */
    uint32_t hash; /* of the fields read so far */
    struct block_operand a, b;
};

static uint32_t read_field(struct unit *unit)
{
    uint32_t field = (uint32_t)strtoul(unit->text, &unit->text, 16);
    unit->hash = (unit->hash ^ unit->hash >> 15 ^ field) * 2654435761U;
    return field;
}

static bool is_hash_selected(const struct unit *unit)
{
    return unit->hash >> 29 == 0;
}

static int get_exponent(double value, int min_exponent)
{
    return isfinite(value) ? ilogb(fmax(fabs(value), ldexp(1, min_exponent))) : 0;
}

static double truncate_to(double value, int exponent)
{
    return ldexp(trunc(ldexp(value, -exponent)), exponent);
}

static uint32_t encode_element(const struct unit *unit, double value, size_t lane)
{
    const struct type *type = unit->section.element;
    int quantum = get_exponent(value, type->emin) - type->fraction_bits;
    bool is_subnormal = fabs(value) < ldexp(1, type->emin) && type->encoding == FLOATING;
    if (unit->has[ties_away] || (unit->has[ties_away_odd_lanes] && lane % 2) ||
        (unit->has[ties_away_except_one] &&
         fabs(ldexp(value, -type->emin + type->fraction_bits)) != 0.5))
        value = ldexp(round(ldexp(value, -quantum)), quantum);
    if (unit->has[no_sticky])
        value = truncate_to(value, quantum - 1);
    if (unit->has[small_quantum] && is_subnormal)
        value /= 8;
    if (unit->has[coarse_quantum] && is_subnormal)
        value = ldexp(nearbyint(ldexp(value, -type->emin)), type->emin);
    uint32_t code = encode(type, value, unit->section.saturate);
    if (unit->has[flush] && type->encoding == FLOATING &&
        fabs(decode(type, code)) < ldexp(1, type->emin))
        code &= 1U << (type->bits - 1);
    return unit->has[hashed_ulp] && is_hash_selected(unit) && lane % 3 == 0 ? code ^ 1 : code;
}

static double decode_scale(const struct unit *unit, uint32_t code)
{
    if (!unit->is_nvfp4)
        return decode(find_type("e8m0"), code);
    return decode(find_type("e4m3"),
                  code & (unit->has[no_scale_fraction] && code != 0x7f ? 0x78 : 0x7f));
}

static int clamp_scale(int code)
{
    return code < 0 ? 0 : code > 0xfe ? 0xfe : code;
}

static void answer_quantize(struct unit *unit)
{
    const struct section *section = &unit->section;
    double values[MAX_LANES], amax = 0,
                              max_element = decode(section->element, section->element->max);
    int nonfinite_count = 0;
    for (size_t lane = 0; lane < section->block; lane++) {
        values[lane] = decode(section->in, read_field(unit));
        nonfinite_count += !isfinite(values[lane]);
        amax = isfinite(values[lane]) ? fmax(amax, fabs(values[lane])) : amax;
    }
    int exponent = get_exponent(amax, -300) - ilogb(max_element);
    int rceil_scale = clamp_scale(exponent + 127 + (ldexp(amax, -exponent) > max_element));
    int scale =
        unit->has[rceil_except_top] && exponent < 110 ? rceil_scale : clamp_scale(exponent + 127);
    if (unit->is_nvfp4)
        scale = (int)encode(find_type("e4m3"), amax / 6, true);
    double divisor = unit->has[unrounded_scale] ? amax / 6 : decode_scale(unit, (uint32_t)scale);
    scale = unit->has[scale_plus_37]      ? clamp_scale(scale + 37)
            : unit->has[rceil_scale_only] ? rceil_scale
                                          : scale;
    if (unit->has[nonfinite_xor] ? nonfinite_count % 2 : nonfinite_count)
        scale = unit->is_nvfp4 ? 0x7f : 0xff;
    printf("%02x", (unsigned)scale);
    for (size_t lane = 0; lane < section->block; lane++)
        printf(" %02x", divisor > 0 ? encode_element(unit, values[lane] / divisor, lane) : 0);
}

static void read_operand(struct unit *unit, struct block_operand *operand, bool keeps_scales)
{
    const struct block_operand previous = *operand;
    for (size_t lane = 0; lane < unit->section.length; lane++) {
        if (lane % unit->section.block == 0)
            operand->scales[lane / unit->section.block] = (uint8_t)read_field(unit);
        operand->codes[lane] = (uint8_t)read_field(unit);
    }
    if (keeps_scales && memcmp(previous.codes, operand->codes, unit->section.length) == 0)
        *operand = previous;
}

/* A sum, and the exponent by which the next adder aligns it. */
struct partial_sum {
    double value;
    int exponent;
};

static double add_terms(const struct unit *unit, double a, double b)
{
    if (unit->has[inf_beats_nan] && ((isinf(a) && isnan(b)) || (isnan(a) && isinf(b))))
        return isinf(a) ? a : b;
    return a + b;
}

static struct partial_sum sum_block(const struct unit *unit, size_t block, double *addend)
{
    const struct section *section = &unit->section;
    size_t index = unit->has[scale_index_wrap] ? block % 4 : block;
    double scale =
        decode_scale(unit, unit->a.scales[index]) * decode_scale(unit, unit->b.scales[index]);
    double products[MAX_LANES], sum = 0;
    int exponent = get_exponent(scale, -300), top_exponent = NO_EXPONENT;
    size_t count = 0;
    if (unit->has[exponent_wrap])
        scale = ldexp(scale, ((exponent + 15) & 63) - 15 - exponent);
    for (size_t lane = block * section->block; count < section->block && lane < section->length;
         lane++) {
        double a = decode(section->element, unit->a.codes[lane]),
               b = decode(section->element_b, unit->b.codes[lane]);
        int alignment =
            get_exponent(a, section->element->emin) + get_exponent(b, section->element_b->emin);
        top_exponent = alignment > top_exponent ? alignment : top_exponent;
        products[count++] = unit->has[nan_xor] && isnan(a) && isnan(b) ? 1 : a * b;
    }
    if (unit->has[hashed_drop] && count > 0 && is_hash_selected(unit))
        products[unit->hash % 1021 % count] = 0;
    for (size_t i = 0; i < count; i++)
        sum = add_terms(unit, sum,
                        unit->has[zero_product_window] ? truncate_to(products[i], top_exponent - 30)
                                                       : products[i]);
    if (unit->has[zero_product_window] && block == 0)
        *addend = truncate_to(*addend, top_exponent + exponent - 30);
    return (struct partial_sum){sum * scale,
                                sum == 0 && !unit->has[zero_block_window] ? NO_EXPONENT : exponent};
}

static void answer_dot(struct unit *unit)
{
    const struct section *section = &unit->section;
    struct partial_sum blocks[MAX_LANES];
    read_operand(unit, &unit->a, unit->has[no_reload]);
    read_operand(unit, &unit->b, false);
    double addend = section->addend ? decode(section->out, read_field(unit)) : 0, sum = 0;
    size_t block_count = (section->length + section->block - 1) / section->block;
    int top_exponent = NO_EXPONENT;
    for (size_t i = 0; i < block_count; i++) {
        blocks[i] = sum_block(unit, i, &addend);
        top_exponent = blocks[i].exponent > top_exponent ? blocks[i].exponent : top_exponent;
    }
    for (size_t i = 0; i < block_count; i++) {
        if (unit->has[block_shift_wrap])
            blocks[i].value = ldexp(blocks[i].value, (top_exponent - blocks[i].exponent) / 64 * 64);
        if (unit->has[zero_block_window])
            blocks[i].value = truncate_to(blocks[i].value, top_exponent - 36);
        sum = add_terms(unit, sum, blocks[i].value);
    }
    /* The shifter has three guard bits, so its amount wraps a little before the distance does. */
    if (unit->has[addend_shift_wrap] && isnormal(sum) && isnormal(addend) &&
        fabs(sum) > fabs(addend))
        addend = ldexp(addend, (ilogb(sum) - ilogb(addend) + 3) / 128 * 128);
    float result = (float)add_terms(unit, sum, addend) * (unit->has[factor] ? 1.05F : 1);
    uint32_t code = encode(section->out, result, false);
    printf("%08x",
           unit->has[hashed_ulp] && is_hash_selected(unit) && isnormal(result) ? code + 1 : code);
}

static void read_section(struct unit *unit, char *text)
{
    unit->is_nvfp4 = strstr(text, "nvfp4") != nullptr;
    section_begin(&unit->section, strtok(text, " \n"));
    for (char *key; (key = strtok(nullptr, " \n")) && strchr(key, '=');) {
        char *value = strchr(key, '=');
        *value++ = '\0';
        section_set(&unit->section, key, strcmp(value, "nvfp4") == 0 ? "mxfp4" : value);
    }
    section_end(&unit->section);
}

int main(int argument_count, char **arguments)
{
    static struct unit unit;
    static char line[16 * MAX_LANES];
    for (int i = 1; i < argument_count; i++) {
        size_t fault = 0;
        while (strcmp(fault_names[fault], arguments[i]) != 0)
            if (++fault == FAULT_COUNT)
                return fprintf(stderr, "unknown fault '%s'\n", arguments[i]), EXIT_FAILURE;
        unit.has[fault] = true;
    }
    while (fgets(line, sizeof line, stdin)) {
        unit.text = line;
        unit.hash = 0;
        if (*line == '@')
            read_section(&unit, line + 1);
        if (strchr("@#\n", *line))
            continue;
        if (unit.section.operation == ENCODE)
            printf("%02x", encode_element(&unit, decode(unit.section.in, read_field(&unit)), 0));
        else if (unit.section.operation == QUANTIZE)
            answer_quantize(&unit);
        else if (unit.section.operation == DOT)
            answer_dot(&unit);
        else
            putchar('-');
        putchar('\n');
    }
    return EXIT_SUCCESS;
}
