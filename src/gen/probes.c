/* Builds probes around the rounding boundaries of the result type, and writes them as inputs. */
#include "gen/probes.h"

/* A code or a midpoint is probed below, at and above, with each sign. */
constexpr int PROBES_PER_POINT = 6;

struct mx_float mx_get_midpoint(const struct mx_type *type, uint64_t magnitude)
{
    struct mx_float lower = mx_float_decode_magnitude(type, magnitude);
    return mx_float_make(2 * lower.significand + 1, lower.exponent - 1);
}

/* The number of input fraction bits below the round bit of a normal result. */
static int count_sticky_bits(const struct mx_section *section)
{
    int bits =
        mx_get_input_type(section)->fraction_bits - mx_get_result_type(section)->fraction_bits;
    return MX_MAX(bits - 1, 1);
}

uint64_t mx_get_probe_count(const struct mx_section *section, enum mx_probe_kind kind)
{
    const struct mx_type *type = mx_get_result_type(section);
    /* INT8 has one more code below zero, and so one more boundary. */
    uint64_t midpoint_count = type->max_code + 1 + type->is_integer;
    if (kind != MX_PROBE_STICKY)
        return PROBES_PER_POINT * (midpoint_count + (kind == MX_PROBE_CODE));
    /* Each binade further into the subnormals discards one more bit. */
    uint64_t bits = (uint64_t)count_sticky_bits(section),
             subnormal_binade_count = (uint64_t)type->fraction_bits + 1;
    return 2 * ((mx_get_binade_count(type) + 1) * bits +
                subnormal_binade_count * (subnormal_binade_count + 1) / 2);
}

static struct mx_probe build_sticky_probe(struct mx_case_builder *builder, uint64_t index)
{
    const struct mx_type *type = mx_get_result_type(builder->section);
    bool is_past_midpoint = index % 2;
    int binade = mx_get_min_binade(type) - 1, bit = (int)(index / 2);
    for (;; binade++) {
        int bits =
            count_sticky_bits(builder->section) + MX_MAX(mx_get_min_exponent(type) - binade, 0);
        if (bit < bits)
            break;
        bit -= bits;
    }
    /* Prefer an even code: from an odd one, a tie rounds up with or without the sticky bit. */
    uint64_t code = mx_truncate_to_code(type, mx_draw_in_binade(builder, type, binade));
    if (is_past_midpoint && type->fraction_bits > 0 && code > 1)
        code &= ~UINT64_C(1);
    struct mx_float base = mx_get_midpoint(type, code);
    base.significand -= !is_past_midpoint;
    /* The sticky bit must fit in the input's fraction, below the bits of `base`. */
    int free_bit_count = mx_get_input_type(builder->section)->fraction_bits -
                         mx_float_get_binade(mx_float_make(base.significand | 1, 0));
    return (struct mx_probe){.value =
                                 mx_append_sticky_bit(base, 1 + bit % MX_MAX(free_bit_count, 1)),
                             .is_negative = mx_draw_bool(builder)};
}

struct mx_probe mx_build_probe(struct mx_case_builder *builder, enum mx_probe_kind kind,
                               uint64_t index)
{
    const struct mx_type *type = mx_get_result_type(builder->section);
    if (kind == MX_PROBE_STICKY)
        return build_sticky_probe(builder, index);
    uint64_t code = index / PROBES_PER_POINT;
    return (struct mx_probe){.value = kind == MX_PROBE_TIE ? mx_get_midpoint(type, code)
                                                           : mx_float_decode_magnitude(type, code),
                             .ulp_offset = (int)(index % 3) - 1,
                             .is_negative = index / 3 % 2};
}

/* Decodes a random word. The variants are a table, as a mispredicted branch would dominate here. */
static inline struct mx_probe decode_probe(uint32_t word, const struct mx_type *type,
                                           uint64_t min_code, uint64_t max_code,
                                           int sticky_bit_count)
{
    static const struct {
        int8_t ulps[3], has_sticky_bit, has_random_bits, is_from_code, distant_ulps;
    } variants[8] = {
        {.ulps = {0, 0, 0}},
        {.ulps = {0, 0, 0}},
        {.ulps = {1, 1, 1}},
        {.ulps = {-1, -1, -1}},
        {.has_sticky_bit = 1},                   /* past the midpoint by one bit */
        {.ulps = {-1, 0, 1}, .is_from_code = 1}, /* at or beside the code */
        {.distant_ulps = 10}, /* near the midpoint, but outside NVFP4's tolerance */
        {.has_random_bits = 1, .is_from_code = 1}, /* anywhere between two codes */
    };
    const uint32_t variant = word >> 1 & 7, random_bits = word >> 4 & 0xfff;
    const struct mx_float midpoint =
        mx_get_midpoint(type, min_code + (((word >> 16) * (max_code - min_code + 1)) >> 16));
    const int shift = variants[variant].has_sticky_bit *
                          (1 + (int)(random_bits * (uint32_t)sticky_bit_count >> 12)) +
                      variants[variant].has_random_bits * 11;
    const uint32_t low_bits = (uint32_t)(variants[variant].has_sticky_bit +
                                         variants[variant].has_random_bits * (int)random_bits);
    return (struct mx_probe){
        .value = mx_float_make(
            (midpoint.significand - (uint64_t)variants[variant].is_from_code) << shift | low_bits,
            midpoint.exponent - shift),
        .ulp_offset = variants[variant].ulps[random_bits % 3] +
                      variants[variant].distant_ulps * (2 * (int)(random_bits & 1) - 1),
        .is_negative = word & 1};
}

struct mx_probe mx_draw_probe(struct mx_case_builder *builder, uint64_t min_code, uint64_t max_code)
{
    return decode_probe(mx_random_draw_word(&builder->random), mx_get_result_type(builder->section),
                        min_code, max_code, count_sticky_bits(builder->section));
}

static inline uint64_t compute_probe_magnitude(const struct mx_type *in, struct mx_probe probe,
                                               struct mx_float factor)
{
    if (factor.significand > 1 && probe.value.significand >> 32) {
        int excess_bits = 32 - __builtin_clzll(probe.value.significand);
        probe.value = mx_float_make(probe.value.significand >> excess_bits,
                                    probe.value.exponent + excess_bits);
    }
    int64_t magnitude =
        (int64_t)mx_truncate_to_code(in, mx_float_multiply(probe.value, factor)) + probe.ulp_offset;
    return MX_MIN((uint64_t)MX_MAX(magnitude, 0), in->max_code);
}

uint64_t mx_get_probe_magnitude(const struct mx_type *in, struct mx_probe probe,
                                struct mx_float factor)
{
    return compute_probe_magnitude(in, probe, factor);
}

/* Draws the minimum word that rounds the input up, or 1 or 2 less; 0; all ones; or any word. */
static uint64_t draw_threshold_word(struct mx_case_builder *builder, uint64_t magnitude,
                                    struct mx_float factor)
{
    const struct mx_type *type = mx_get_result_type(builder->section);
    int bits = builder->section->keys.random_bits;
    uint32_t choice = mx_random_draw_below(&builder->random, 8);
    struct mx_float value =
        mx_float_decode_magnitude(mx_get_input_type(builder->section), magnitude);
    if (choice == 7 || value.significand == 0 || factor.significand == 0)
        return mx_random_draw_bits(&builder->random, bits);
    if (choice == 6)
        return mx_draw_bool(builder) ? mx_make_low_mask(bits) : 0;
    value.exponent -= mx_float_get_binade(factor);
    int quantum =
        MX_MAX(mx_float_get_binade(value), mx_get_min_exponent(type)) - type->fraction_bits;
    bool inexact;
    uint64_t fraction =
        mx_float_truncate_to_quanta(value, quantum - bits, &inexact) & mx_make_low_mask(bits);
    static const uint64_t decrements[6] = {0, 0, 1, 1, 1, 2};
    return (0 - fraction - decrements[choice]) & mx_make_low_mask(bits);
}

void mx_set_input(struct mx_case_builder *builder, size_t lane, uint64_t magnitude,
                  bool is_negative, struct mx_float factor)
{
    mx_set_case_field(builder, MX_X, lane,
                      magnitude |
                          (is_negative ? mx_get_sign_bit(mx_get_input_type(builder->section)) : 0));
    if (builder->section->ports[MX_RANDOM].lane_count)
        mx_set_case_field(builder, MX_RANDOM, lane,
                          draw_threshold_word(builder, magnitude, factor));
}

void mx_set_threshold_words(struct mx_case_builder *builder, struct mx_float factor)
{
    const uint64_t mask = mx_get_magnitude_mask(mx_get_input_type(builder->section));
    for (size_t lane = 0; lane < builder->section->ports[MX_RANDOM].lane_count; lane++)
        mx_set_case_field(
            builder, MX_RANDOM, lane,
            draw_threshold_word(builder, mx_get_case_field(builder, MX_X, lane) & mask, factor));
}

void mx_set_random_probes(struct mx_case_builder *builder, uint64_t min_code, uint64_t max_code,
                          struct mx_float factor, uint64_t max_magnitude)
{
    const struct mx_type in = *mx_get_input_type(builder->section),
                         type = *mx_get_result_type(builder->section);
    const int sticky_bit_count = count_sticky_bits(builder->section);
    struct mx_lane_chunk chunk;
    for (chunk.first_lane = chunk.lane_count = 0; mx_advance_lane_chunk(builder, &chunk);) {
        for (size_t i = 0; i < chunk.lane_count; i++) {
            const struct mx_probe probe =
                decode_probe(chunk.random_words[i], &type, min_code, max_code, sticky_bit_count);
            const uint64_t magnitude = compute_probe_magnitude(&in, probe, factor);
            chunk.inputs[i] = MX_MIN(magnitude, max_magnitude) | (uint64_t)probe.is_negative
                                                                     << (in.bit_width - 1);
        }
    }
    mx_set_threshold_words(builder, factor);
}

bool mx_advance_lane_chunk(struct mx_case_builder *builder, struct mx_lane_chunk *chunk)
{
    const size_t size = builder->section->ports[MX_X].field_size;
    void *inputs =
        (char *)mx_get_row(builder->batch, MX_X, builder->row) + chunk->first_lane * size;
    for (size_t i = 0, count = chunk->lane_count; i < count; i++)
        mx_store_field(inputs, size, i, chunk->inputs[i]);
    chunk->first_lane += chunk->lane_count;
    chunk->lane_count = MX_MIN(mx_get_lane_count(builder->section) - chunk->first_lane,
                               MX_ARRAY_SIZE(chunk->random_words));
    mx_random_draw_words(&builder->random, chunk->random_words, chunk->lane_count);
    return chunk->lane_count > 0;
}
