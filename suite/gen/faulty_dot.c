/*
 * A filter for dot products of block formats, built as hardware is: decoders, multipliers, a
 * maximum tree, alignment shifters, an adder tree, a normaliser and a rounder. Its argument
 * switches on one fault. It shares no code with the product. `--list` prints each fault with a
 * section that has it.
 */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "faulty_dot_faults.h"

constexpr int MAX_LENGTH = 2048;
constexpr int MIN_BLOCK_SIZE = 16;
constexpr int MAX_BLOCKS = MAX_LENGTH / MIN_BLOCK_SIZE;
constexpr int WINDOW = 25; /* bits kept below the largest exponent */
constexpr int NO_EXPONENT = -(1 << 20);

static enum fault fault;

struct type {
    int exponent_bits, fraction_bits, bias;
    enum {
        FINITE,
        ALL_ONES_NAN,
        IEEE,
        INTEGER,
        POWER
    } kind;
};

static const struct type e8m0 = {8, 0, 127, POWER}, ue4m3 = {4, 3, 7, ALL_ONES_NAN},
                         f32 = {8, 23, 127, IEEE};

static const struct format {
    const char *name;
    struct type element;
    const struct type *scale;
} formats[] = {
    {"mxfp8-e4m3", {4, 3, 7, ALL_ONES_NAN}, &e8m0},
    {"mxfp8-e5m2", {5, 2, 15, IEEE}, &e8m0},
    {"mxfp6-e2m3", {2, 3, 1, FINITE}, &e8m0},
    {"mxfp6-e3m2", {3, 2, 3, FINITE}, &e8m0},
    {"mxfp4", {2, 1, 1, FINITE}, &e8m0},
    {"mxint8", {1, 6, 1, INTEGER}, &e8m0},
    {"nvfp4", {2, 1, 1, FINITE}, &ue4m3},
};

struct operand {
    const struct format *format;
    uint32_t scales[MAX_BLOCKS], codes[MAX_LENGTH];
};

struct inputs {
    struct operand a, b;
    uint32_t addend;
    int block_size, length;
    bool has_addend;
};

/* significand x 2^(exponent - point) */
struct number {
    int64_t significand;
    int exponent, point;
    bool is_nan, is_inf, is_subnormal;
};

struct flags {
    bool nan, element_nan, inf[2];
};

static struct number decode_number(const struct type *type, uint32_t code)
{
    const int point = type->fraction_bits;
    if (type->kind == INTEGER)
        return (struct number){.significand = (int)(code ^ 0x80) - 0x80, .point = point};
    const uint32_t max_field = (1U << type->exponent_bits) - 1, field = code >> point & max_field,
                   max_fraction = (1U << point) - 1, fraction = code & max_fraction;
    const bool is_normal = field || type->kind == POWER, is_top = field == max_field;
    const int64_t magnitude = (int64_t)is_normal << point | fraction;
    return (struct number){
        .significand = code >> (point + type->exponent_bits) ? -magnitude : magnitude,
        .exponent = (int)field + !is_normal - type->bias,
        .point = point,
        .is_nan = is_top && (type->kind == IEEE ? fraction != 0
                                                : type->kind != FINITE && fraction == max_fraction),
        .is_inf = is_top && type->kind == IEEE && !fraction,
        .is_subnormal = !is_normal && fraction};
}

static int64_t wrap_signed(int64_t value, int bit_count)
{
    return (int64_t)((uint64_t)value << (64 - bit_count)) >> (64 - bit_count);
}

static struct number multiply_elements(struct number a, struct number b, int lane)
{
    struct number product = {.significand = a.significand * b.significand,
                             .exponent = a.exponent + b.exponent,
                             .point = a.point + b.point};
    const bool has_inf = a.is_inf || b.is_inf, has_subnormal = a.is_subnormal || b.is_subnormal;
    bool is_invalid = has_inf && product.significand == 0;
    is_invalid |= fault == INF_TIMES_SUBNORMAL && lane == 21 && has_inf && has_subnormal;
    is_invalid &= !(fault == INVALID_FLAG_STUCK && lane == 9 && b.is_inf);
    product.is_nan =
        is_invalid || (fault == NAN_FLAGS_XOR ? a.is_nan != b.is_nan : a.is_nan || b.is_nan);
    product.is_nan &= !(fault == ZERO_GATES_NAN && product.significand == 0 && !is_invalid);
    product.is_inf = has_inf && !a.is_nan && !b.is_nan && !product.is_nan;
    if (fault == INF_TIMES_INF_POSITIVE && a.is_inf && b.is_inf)
        product.significand = llabs(product.significand);
    if (fault == TABLE_ENTRY && lane == 19 && a.significand == -13 && b.significand == 11 &&
        a.exponent == 2 && b.exponent == 1)
        product.significand++;
    if (fault == MULTIPLIER_CARRY && lane == 6 && llabs(a.significand) == 15 &&
        llabs(b.significand) == 7)
        product.significand -= 16;
    if (fault == PRODUCT_WIDTH)
        product.significand = wrap_signed(product.significand, 15);
    if (fault == SUBNORMAL_PAIR_FLUSHED && lane == 30 && a.is_subnormal && b.is_subnormal)
        product.significand = 0;
    if (fault == EXPONENT_ADDER_CARRY && lane == 12 && product.exponent == 27)
        product.exponent -= 4;
    return product;
}

static void merge_flags(struct flags *flags, struct number term, int lane)
{
    const bool is_negative = term.significand < 0;
    flags->element_nan = fault == NAN_TREE_XOR && lane == 24 ? flags->element_nan != term.is_nan
                                                             : flags->element_nan || term.is_nan;
    if (term.is_inf)
        flags->inf[is_negative] =
            !(fault == INF_TREE_XOR && lane == 13 && is_negative && flags->inf[1]);
}

static int64_t shift_right(int64_t value, int distance)
{
    return distance < 0 ? value << (-distance > 16 ? 16 : -distance)
                        : value >> (distance > 63 ? 63 : distance);
}

static int64_t add_tree(const int64_t *terms, int first, int count)
{
    if (count == 1)
        return terms[first];
    const int half = (count + 1) / 2;
    const int64_t sum = add_tree(terms, first, half) + add_tree(terms, first + half, count - half);
    if (fault == NODE_OVERFLOW && first == 16 && count == 8)
        return wrap_signed(sum, WINDOW + 5);
    return fault == ROOT_OVERFLOW ? wrap_signed(sum, WINDOW + 7) : sum;
}

static bool is_zero_aligned(struct number product, int lane)
{
    return product.significand == 0 &&
           (fault == ZERO_PRODUCT_ALIGNS || (fault == ONE_ZERO_PRODUCT_ALIGNS && lane == 27));
}

/* The sum of a block's products, without its scales. */
static struct number sum_block(const struct inputs *inputs, int block, struct flags *flags)
{
    const int first = block * inputs->block_size, remaining = inputs->length - first;
    int count = remaining < inputs->block_size ? remaining : inputs->block_size;
    if (fault == TAIL_ROUNDED_DOWN && count > 4)
        count &= ~3;
    struct number products[MAX_LENGTH];
    int64_t aligned[MAX_LENGTH];
    int top = NO_EXPONENT;
    for (int lane = 0; lane < count; lane++) {
        products[lane] = multiply_elements(
            decode_number(&inputs->a.format->element, inputs->a.codes[first + lane]),
            decode_number(&inputs->b.format->element, inputs->b.codes[first + lane]), lane);
        merge_flags(flags, products[lane], lane);
        if ((products[lane].significand || is_zero_aligned(products[lane], lane)) &&
            products[lane].exponent > top)
            top = products[lane].exponent;
    }
    for (int lane = 0; lane < count; lane++) {
        int distance = top - products[lane].exponent;
        if (fault == PRODUCT_SHIFT_WRAPS || (fault == ONE_PRODUCT_SHIFT_WRAPS && lane == 5))
            distance &= 31;
        if (fault == PRODUCT_SHIFT_SATURATES && distance > 20)
            distance = 20;
        if (fault == SHIFTER_STAGE && lane == 22 && distance == 17)
            distance = 16;
        const int64_t significand = products[lane].significand,
                      magnitude = llabs(significand) << (WINDOW - products[lane].point);
        aligned[lane] = shift_right(magnitude, distance) * (significand < 0 ? -1 : 1);
    }
    return (struct number){.significand = count > 0 ? add_tree(aligned, 0, count) : 0,
                           .exponent = top,
                           .point = WINDOW};
}

static int get_scale_index(int block, int block_count, bool is_short)
{
    if (fault == SCALE_INDEX_WRAPS_AT_4 || fault == SCALE_INDEX_WRAPS_AT_32)
        return block % (fault == SCALE_INDEX_WRAPS_AT_4 ? 4 : 32);
    return fault == TAIL_SCALE_STALE && is_short && block == block_count - 1 ? block - 1 : block;
}

/* The top bit of an NVFP4 scale is ignored. */
static struct number decode_scale(const struct operand *operand, int index)
{
    struct number scale = decode_number(operand->format->scale, operand->scales[index]);
    scale.significand = llabs(scale.significand);
    return scale;
}

static struct number scale_block(const struct inputs *inputs, int index, struct number sum,
                                 struct flags *flags)
{
    const struct number a = decode_scale(&inputs->a, index), b = decode_scale(&inputs->b, index);
    int64_t significand = a.significand * b.significand;
    int exponent = a.exponent + b.exponent;
    const bool is_zero_block = sum.exponent == NO_EXPONENT;
    flags->nan |= (fault == NAN_SCALES_XOR ? a.is_nan != b.is_nan : a.is_nan || b.is_nan) &&
                  !(fault == INF_MASKS_NAN_SCALE && (flags->inf[0] || flags->inf[1]));
    if (fault == SCALE_MULTIPLIER && a.significand == 13 && b.significand == 3)
        significand--;
    if (fault == SCALE_SUM_WRAPS)
        exponent = (int)wrap_signed(exponent, 8);
    if (fault == ZERO_BLOCK_ALIGNS && is_zero_block)
        sum.exponent = 0;
    else if (is_zero_block || significand == 0)
        return (struct number){.exponent = NO_EXPONENT, .point = WINDOW};
    return (struct number){.significand = sum.significand * significand,
                           .exponent = sum.exponent + exponent,
                           .point = WINDOW + a.point + b.point};
}

static int64_t align_block(struct number sum, int top)
{
    int distance = top - sum.exponent;
    if (fault == BLOCK_SHIFT_WRAPS_AT_64 || fault == BLOCK_SHIFT_WRAPS_AT_256)
        distance &= fault == BLOCK_SHIFT_WRAPS_AT_64 ? 63 : 255;
    if (fault == BLOCK_SHIFT_IGNORES_BIT_7)
        distance &= ~128;
    if (fault == SIGN_EXTENSION && distance >= 16 && distance < 40 && sum.significand < 0)
        return (int64_t)((uint64_t)sum.significand << 24 >> 24) >> distance;
    return shift_right(sum.significand, distance + sum.point - WINDOW);
}

static int64_t align_addend(struct number addend, int top)
{
    int distance = top - addend.exponent;
    if (fault == ADDEND_SHIFT_WRAPS_AT_128 || fault == ADDEND_SHIFT_WRAPS_AT_64)
        distance &= fault == ADDEND_SHIFT_WRAPS_AT_128 ? 127 : 63;
    if (fault == ADDEND_LAST_BIT)
        addend.significand = addend.significand / 2 * 2;
    if (fault == SUBNORMAL_ADDEND_LEADING_ONE && addend.is_subnormal)
        addend.significand += addend.significand < 0 ? -(1 << 23) : 1 << 23;
    const int64_t aligned =
        shift_right(addend.significand * (1 << (WINDOW - addend.point)), distance);
    return fault == NEGATION_CARRY && aligned < 0 && distance > 0 ? aligned - 4 : aligned;
}

/* Normalises sum x 2^(top - WINDOW), and rounds it to the nearest f32. */
static uint32_t round_sum(int64_t sum, int top)
{
    const uint32_t sign = (uint32_t)(sum < 0) << 31, inf = 0x7f800000;
    const uint64_t magnitude = (uint64_t)llabs(sum);
    if (magnitude == 0)
        return 0;
    int leading_bit = 63 - __builtin_clzll(magnitude);
    if (fault == LEADING_ZERO_COUNT && leading_bit == 5 && sum < 0)
        leading_bit++;
    if (fault == NORMALISER_RANGE && leading_bit < WINDOW - 20)
        return sign;
    int field = leading_bit + top - WINDOW + 127;
    if (fault == OVERFLOW_WRAPS && field > 255)
        field &= 255;
    if (fault == UNDERFLOW_WRAPS && field < -128)
        field &= 255;
    if (field >= (fault == EARLY_OVERFLOW ? 254 : 255))
        return sign | inf;
    if (fault == EARLY_UNDERFLOW && field <= 1)
        return sign;
    const int shift = leading_bit - 23 + (field < 1 ? 1 - field : 0);
    uint64_t kept = shift > 62 ? 0 : shift < 0 ? magnitude << -shift : magnitude >> shift;
    if (shift > 0 && shift <= 62)
        kept += 2 * (magnitude - (kept << shift)) + (kept & 1) > UINT64_C(1) << shift;
    if (fault == ROUNDING_CARRY && kept >> 24)
        kept >>= 1;
    if (fault == LEADING_ZERO_COUNT)
        kept |= field >= 1 ? 1 << 23 : 0;
    return sign | (((uint32_t)(field < 1 ? 0 : field - 1) << 23) + (uint32_t)kept);
}

static uint32_t get_special_result(const struct flags *flags)
{
    const bool has_inf = flags->inf[0] || flags->inf[1];
    if (flags->nan || (flags->inf[0] && flags->inf[1]) ||
        (flags->element_nan && !(fault == INF_WINS && has_inf)))
        return 0x7fc00000;
    return has_inf ? 0x7f800000 | (uint32_t)flags->inf[1] << 31 : 0;
}

static uint32_t compute_dot(const struct inputs *inputs)
{
    const int block_count = (inputs->length + inputs->block_size - 1) / inputs->block_size;
    const struct number addend = decode_number(&f32, inputs->addend);
    struct number sums[MAX_BLOCKS];
    struct flags flags = {};
    int top = addend.significand ? addend.exponent : NO_EXPONENT;
    for (int block = 0; block < block_count; block++) {
        if (fault == FLAGS_CLEARED_AFTER_16_BLOCKS && block == 16)
            flags.element_nan = false;
        const int index = get_scale_index(block, block_count, inputs->length % inputs->block_size);
        sums[block] = scale_block(inputs, index, sum_block(inputs, block, &flags), &flags);
        top = sums[block].exponent > top ? sums[block].exponent : top;
    }
    if (fault == INF_ADDEND_WINS && addend.is_inf)
        return inputs->addend;
    merge_flags(&flags, addend, 0);
    if (get_special_result(&flags))
        return get_special_result(&flags);
    int64_t total = align_addend(addend, top);
    for (int block = 0; block < block_count; block++)
        total += align_block(sums[block], top);
    return round_sum(total, top);
}

/* The faults of registers that keep the previous case's value. */
static void hold_registers(struct inputs *inputs, const struct inputs *previous)
{
    const size_t size = (size_t)inputs->length * sizeof *inputs->a.codes;
    const bool has_same_a = memcmp(inputs->a.codes, previous->a.codes, size) == 0,
               has_same_b = memcmp(inputs->b.codes, previous->b.codes, size) == 0;
    if (fault == SCALE_NOT_RELOADED && has_same_a)
        inputs->a.scales[0] = previous->a.scales[0];
    if (fault == ADDEND_NOT_RELOADED && has_same_a && has_same_b)
        inputs->addend = previous->addend;
    if (fault == UPPER_LANES_NOT_RELOADED &&
        memcmp(inputs->b.codes, previous->b.codes, size / 4 * 3) == 0 && has_same_a &&
        inputs->b.codes[0] && inputs->b.codes[1])
        memcpy(inputs->b.codes, previous->b.codes, size);
}

static const struct format *find_format(const char *name)
{
    for (size_t i = 0; i < sizeof formats / sizeof *formats; i++)
        if (strcmp(name, formats[i].name) == 0)
            return &formats[i];
    return nullptr;
}

static int read_number_key(const char *line, const char *key)
{
    return (int)strtol(strstr(line, key) + strlen(key), nullptr, 10);
}

/* Returns whether the section is supported. */
static bool read_section(struct inputs *inputs, const char *line)
{
    char a[16], b[16];
    if (sscanf(line, "@ dot a=%15s b=%15s", a, b) != 2 || strstr(line, "tensor-scale"))
        return false;
    *inputs = (struct inputs){.a.format = find_format(a),
                              .b.format = find_format(b),
                              .block_size = read_number_key(line, " block="),
                              .length = read_number_key(line, " length="),
                              .has_addend = strstr(line, "addend=yes") != nullptr};
    return inputs->a.format && inputs->b.format && inputs->length > 0 &&
           inputs->length <= MAX_LENGTH && inputs->block_size >= MIN_BLOCK_SIZE &&
           inputs->block_size <= MAX_LENGTH;
}

static uint32_t read_field(char **text)
{
    uint32_t value = 0;
    for (; **text > ' '; ++*text)
        value = 16 * value + (uint32_t)(**text <= '9' ? **text - '0' : **text - 'a' + 10);
    ++*text;
    return value;
}

static void read_operand(struct operand *operand, const struct inputs *inputs, char **text)
{
    for (int lane = 0, block = 0; lane < inputs->length; lane++) {
        if (lane == block * inputs->block_size)
            operand->scales[block++] = read_field(text);
        operand->codes[lane] = read_field(text);
    }
}

static void answer_cases(void)
{
    static struct inputs inputs, previous;
    static char line[8 * MAX_LENGTH];
    bool is_supported = false;
    while (fgets(line, sizeof line, stdin)) {
        char *text = line;
        if (*line == '@') {
            is_supported = read_section(&inputs, line);
        } else if (!is_supported) {
            puts("-");
        } else {
            read_operand(&inputs.a, &inputs, &text);
            read_operand(&inputs.b, &inputs, &text);
            inputs.addend = inputs.has_addend ? read_field(&text) : 0;
            if (fault >= SCALE_NOT_RELOADED) {
                hold_registers(&inputs, &previous);
                previous = inputs;
            }
            printf("%08x\n", compute_dot(&inputs));
        }
    }
}

int main(int argument_count, char **arguments)
{
    const char *argument = argument_count == 2 ? arguments[1] : "";
    const bool lists_faults = strcmp(argument, "--list") == 0;
    for (fault = NO_FAULT; fault < FAULT_COUNT; fault++) {
        if (lists_faults && fault != NO_FAULT)
            printf("%s %s\n", faults[fault].name, faults[fault].keys);
        if (strcmp(argument, faults[fault].name) == 0) {
            answer_cases();
            return 0;
        }
    }
    if (!lists_faults)
        fputs("usage: faulty_dot FAULT | NO_FAULT | --list\n", stderr);
    return lists_faults ? 0 : 2;
}
