/* Families for decode and encode. */
#include "gen/probes.h"

static uint64_t count_codes(const struct mx_section *section)
{
    return UINT64_C(1) << mx_get_input_type(section)->bit_width;
}

static void build_code(struct mx_case_builder *builder, uint64_t index)
{
    const struct mx_type *in = mx_get_input_type(builder->section);
    if (builder->section->operation == MX_DECODE)
        mx_set_case_field(builder, MX_X, 0, index);
    else
        mx_set_input(builder, 0, mx_get_magnitude(in, index), mx_is_negative(in, index),
                     MX_UNIT_FACTOR);
}

static void build_random_bits(struct mx_case_builder *builder, uint64_t)
{
    build_code(builder, mx_random_draw_bits(&builder->random,
                                            mx_get_input_type(builder->section)->bit_width));
}

const struct mx_family mx_decode_families[] = {
    {"code", MX_DIRECTED, count_codes, build_code},
    {"random-bits", MX_BULK, nullptr, build_random_bits},
    {.name = nullptr},
};

static void set_probe(struct mx_case_builder *builder, struct mx_probe probe)
{
    /* A negative input does not exercise the rounding of an unsigned type. */
    bool is_negative = probe.is_negative && !mx_get_result_type(builder->section)->is_unsigned;
    mx_set_input(builder, 0,
                 mx_get_probe_magnitude(mx_get_input_type(builder->section), probe, MX_UNIT_FACTOR),
                 is_negative, MX_UNIT_FACTOR);
}

static uint64_t count_code_probes(const struct mx_section *section)
{
    return mx_get_probe_count(section, MX_PROBE_CODE);
}

static void build_code_probe(struct mx_case_builder *builder, uint64_t index)
{
    set_probe(builder, mx_build_probe(builder, MX_PROBE_CODE, index));
}

static uint64_t count_ties(const struct mx_section *section)
{
    return mx_get_probe_count(section, MX_PROBE_TIE);
}

static void build_tie(struct mx_case_builder *builder, uint64_t index)
{
    set_probe(builder, mx_build_probe(builder, MX_PROBE_TIE, index));
}

/* Stochastic modes differ only for some random words, so each probe is repeated. */
static uint64_t count_sticky_probes(const struct mx_section *section)
{
    return mx_get_probe_count(section, MX_PROBE_STICKY) *
           (mx_is_stochastic(section->keys.round) ? 4 : 1);
}

static void build_sticky_probe(struct mx_case_builder *builder, uint64_t index)
{
    set_probe(builder,
              mx_build_probe(builder, MX_PROBE_STICKY,
                             index % mx_get_probe_count(builder->section, MX_PROBE_STICKY)));
}

/* Extreme inputs can wrap shift amounts and exponents, so every input binade has cases. */
static uint64_t count_binades(const struct mx_section *section)
{
    return 2 * mx_get_binade_count(mx_get_input_type(section));
}

static void build_binade(struct mx_case_builder *builder, uint64_t index)
{
    const struct mx_type *in = mx_get_input_type(builder->section);
    int binade = mx_get_min_binade(in) + (int)(index / 2);
    struct mx_float value =
        index % 2 ? mx_draw_in_binade(builder, in, binade) : mx_float_make(1, binade);
    mx_set_input(builder, 0, mx_truncate_to_code(in, value), (index + index / 2) % 2,
                 MX_UNIT_FACTOR);
}

/* Steps of 1/16 binade from 1.5 * 2^emax to 1.5 * 2^(emax + 2), where codes become NaN or wrap. */
static uint64_t count_overflows(const struct mx_section *)
{
    return 64;
}

static void build_overflow(struct mx_case_builder *builder, uint64_t index)
{
    int emax = mx_get_max_exponent(mx_get_result_type(builder->section));
    uint64_t step = 8 + index / 2;
    struct mx_float value = mx_float_make(16 + step % 16, emax - 4 + (int)(step / 16));
    set_probe(builder, (struct mx_probe){.value = value, .is_negative = index % 2});
}

constexpr int EXTREME_COUNT = 6;

static uint64_t count_extremes(const struct mx_section *)
{
    return UINT64_C(2) * EXTREME_COUNT;
}

static void build_extreme(struct mx_case_builder *builder, uint64_t index)
{
    const struct mx_type *in = mx_get_input_type(builder->section);
    uint64_t min_normal = UINT64_C(1) << in->fraction_bits;
    const uint64_t extremes[EXTREME_COUNT] = {
        0, 1, min_normal - 1, min_normal, in->max_code, in->max_code + 1};
    mx_set_input(builder, 0, extremes[index / 2], index % 2, MX_UNIT_FACTOR);
}

static uint64_t count_nans(const struct mx_section *section)
{
    return 2 * ((uint64_t)mx_get_input_type(section)->fraction_bits + 1);
}

static void build_nan(struct mx_case_builder *builder, uint64_t index)
{
    build_code(builder, mx_get_nth_nan(mx_get_input_type(builder->section), index / 2, index % 2));
}

static void build_in_range(struct mx_case_builder *builder, uint64_t)
{
    const struct mx_type *type = mx_get_result_type(builder->section);
    int binade = mx_random_draw_between(&builder->random, mx_get_min_binade(type) - 2,
                                        mx_get_max_exponent(type) + 1);
    struct mx_float value = mx_draw_in_binade(builder, mx_get_input_type(builder->section), binade);
    set_probe(builder, (struct mx_probe){.value = value, .is_negative = mx_draw_bool(builder)});
}

static void build_edge(struct mx_case_builder *builder, uint64_t)
{
    set_probe(builder, mx_draw_probe(builder, 0, mx_get_result_type(builder->section)->max_code));
}

static uint64_t count_16_bit_inputs(const struct mx_section *section)
{
    return mx_get_input_type(section)->bit_width == 16 ? count_codes(section) : 0;
}

static uint64_t count_f32_inputs(const struct mx_section *section)
{
    return mx_get_input_type(section)->bit_width == 32 ? count_codes(section) : 0;
}

const struct mx_family mx_encode_families[] = {
    {"tie", MX_DIRECTED, count_ties, build_tie},
    {"code", MX_DIRECTED, count_code_probes, build_code_probe},
    {"sticky", MX_DIRECTED, count_sticky_probes, build_sticky_probe},
    {"overflow", MX_DIRECTED, count_overflows, build_overflow},
    {"binade", MX_DIRECTED, count_binades, build_binade},
    {"extreme", MX_DIRECTED, count_extremes, build_extreme},
    {"nan", MX_DIRECTED, count_nans, build_nan},
    {"in-range", MX_BULK, nullptr, build_in_range},
    {"edge", MX_BULK, nullptr, build_edge},
    {"random-bits", MX_BULK, nullptr, build_random_bits},
    {"every-input", MX_SWEEP, count_16_bit_inputs, build_code},
    {"every-input", MX_F32_SWEEP, count_f32_inputs, build_code},
    {.name = nullptr},
};
