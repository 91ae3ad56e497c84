/* The smoke cases and some bulk cases, then blocks that distinguish scale rules or NVFP4 orders. */
#include "identify/probes.h"

#include <stdlib.h>

#include "gen/probes.h"

constexpr size_t MAX_PROBE_LANES = 2048;
constexpr int BULK_VALUES = 8192;
constexpr int THRESHOLD_STEPS = 1000;
constexpr int SHORT_FRACTION_BITS = 6; /* every significand with this many bits is probed */
constexpr int MAX_EXHAUSTIVE_BITS =
    10; /* fraction bits of a type whose significands are all probed */
constexpr int MIN_BINADE = -126;
constexpr int MAX_BINADE = 127;
constexpr int QUOTIENT_ROUNDS = 16;
constexpr int PRODUCT_ROUNDS = 4;
constexpr int RANDOM_STREAM = 0x1de27;

struct probe_source {
    struct mx_source source;
    const struct mx_plan *plan;
    struct mx_stimulus stimulus;
    struct mx_threshold_range thresholds;
    size_t next_section_index;
    struct mx_schedule schedule;
    uint64_t scheduled_count; /* the cases from `schedule`; the targeted cases follow them */
    uint64_t next_case_index;
};

static int get_min_binade(const struct mx_type *in)
{
    return MX_MAX(mx_get_min_exponent(in), MIN_BINADE);
}

/*
 * The maxima come in pairs: at a possible threshold, and one ulp below it. The pairs cover two
 * boundaries in each binade, then the short significands, then even steps through the range.
 */
static uint64_t count_binade_pairs(const struct mx_type *in)
{
    return 2 * (uint64_t)(MX_MIN(mx_get_max_exponent(in), MAX_BINADE) - get_min_binade(in) + 1);
}

static int get_enumerated_bits(const struct mx_type *in)
{
    return in->fraction_bits <= MAX_EXHAUSTIVE_BITS ? in->fraction_bits - 1 : SHORT_FRACTION_BITS;
}

static uint64_t count_maxima(const struct mx_type *in)
{
    uint64_t step_count = in->fraction_bits <= MAX_EXHAUSTIVE_BITS ? 0 : THRESHOLD_STEPS + 1;
    return 2 * (count_binade_pairs(in) + (UINT64_C(1) << get_enumerated_bits(in)) + step_count);
}

/*
 * Where scale=even and scale=rceil step up. Each binade is probed, since a scale computed from a
 * rounded logarithm deviates from both in some.
 */
static uint64_t get_scale_rule_boundary(const struct mx_section *section, uint64_t pair)
{
    const struct mx_type *in = mx_get_port_type(section, MX_X),
                         *element = mx_get_port_type(section, MX_RESULT);
    int binade = get_min_binade(in) + (int)(pair / 2), bits = element->fraction_bits + 1;
    if (pair % 2)
        return mx_truncate_to_code(in, mx_float_make(mx_make_low_mask(bits + 1), binade - bits));
    struct mx_float max_element = mx_float_decode_absolute(element, element->max_code);
    return mx_truncate_to_code(in,
                               mx_float_ldexp(max_element, binade - mx_get_max_exponent(element))) +
           1;
}

static uint64_t make_threshold_code(struct mx_case_builder *builder,
                                    struct mx_threshold_range range, uint64_t pair)
{
    const struct mx_type *in = mx_get_port_type(builder->section, MX_X);
    if (pair < count_binade_pairs(in))
        return get_scale_rule_boundary(builder->section, pair);
    pair -= count_binade_pairs(in);
    int binade = mx_random_draw_between(&builder->random, -8, 8), bits = get_enumerated_bits(in);
    uint64_t one = UINT64_C(1) << bits;
    if (pair < one)
        return mx_truncate_to_code(in, mx_float_make(one + pair, binade - bits));
    uint64_t offset = (pair - one) * (uint64_t)(range.max - range.min) / THRESHOLD_STEPS;
    uint64_t significand = mx_get_threshold_significand(range.min + (int)offset, in->fraction_bits);
    return mx_truncate_to_code(in, mx_float_make(significand, binade - in->fraction_bits));
}

static void make_maximum(struct mx_case_builder *builder, struct mx_threshold_range range,
                         uint64_t index)
{
    const struct mx_type *in = mx_get_port_type(builder->section, MX_X);
    uint64_t magnitude = make_threshold_code(builder, range, index / 2) - index % 2;
    size_t lane = mx_draw_lane(builder);
    mx_set_case_field(builder, MX_X, lane,
                      mx_apply_sign(in, mx_random_draw_bool(&builder->random), magnitude));
}

/* Draws a value of `type` or a midpoint. Every rounding boundary is one or the other. */
static struct mx_float draw_boundary(struct mx_case_builder *builder, const struct mx_type *type)
{
    uint64_t half_steps = 1 + mx_random_draw_below(&builder->random, 2 * type->max_code);
    return half_steps % 2 ? mx_get_midpoint(type, half_steps / 2)
                          : mx_float_decode_absolute(type, half_steps / 2);
}

/* Returns a / b truncated to f32. The significand of `a` must fit in 26 bits. */
static struct mx_float divide_to_f32(struct mx_float a, struct mx_float b)
{
    const struct mx_type *f32 = &mx_types[MX_F32];
    struct mx_float wide_quotient =
        mx_float_make((a.significand << 38) / b.significand, a.exponent - 38 - b.exponent);
    return mx_float_decode_absolute(f32, mx_truncate_to_code(f32, wide_quotient));
}

/* Sets the tensor scale that maps `unscaled` to `value`, within 2 ulps, and returns that factor. */
static struct mx_float set_tensor_scale(struct mx_case_builder *builder, struct mx_float unscaled,
                                        struct mx_float value)
{
    struct mx_float factor = divide_to_f32(value, unscaled);
    bool divides = builder->section->keys.tensor_scale == MX_TENSOR_DIVIDES;
    uint64_t code =
        mx_truncate_to_code(&mx_types[MX_F32], divides ? divide_to_f32(unscaled, value) : factor);
    mx_set_case_field(builder, MX_X_TENSOR, 0,
                      code - 1 + mx_random_draw_below(&builder->random, 4));
    return factor;
}

/* Draws a value with 8 significant bits, which every input type represents. */
static struct mx_float draw_short_value(struct mx_case_builder *builder)
{
    struct mx_float value = mx_float_make(128 + mx_random_draw_below(&builder->random, 128), -7);
    /* f16 subnormals reveal flushing. Those of other types are outside the f32 orders' range. */
    if (builder->section->keys.in == MX_F16 && mx_random_draw_below(&builder->random, 4) == 0)
        value.exponent += mx_get_min_exponent(&mx_types[MX_F16]) - 1;
    return value;
}

/* NVFP4's orders differ only where a quotient is within an ulp or two of a boundary. */
static void make_quotients(struct mx_case_builder *builder, uint64_t index)
{
    const struct mx_section *section = builder->section;
    const struct mx_type *in = mx_get_port_type(section, MX_X),
                         *element = mx_get_port_type(section, MX_RESULT);
    const struct mx_type *scale_type = mx_get_port_type(section, MX_RESULT_SCALE);
    uint64_t code = 1 + index % scale_type->max_code;
    bool targets_scale = index / scale_type->max_code % 2;
    struct mx_float scale = targets_scale ? mx_get_midpoint(scale_type, code)
                                          : mx_float_decode_absolute(scale_type, code);
    struct mx_float amax =
        mx_float_multiply(scale, mx_float_decode_absolute(element, element->max_code));
    struct mx_float target =
        targets_scale ? amax : mx_float_multiply(scale, draw_boundary(builder, element));
    struct mx_float tensor = mx_float_make(1, 0);
    if (section->keys.tensor_scale) {
        struct mx_float value = draw_short_value(builder);
        tensor = set_tensor_scale(builder, target, value);
        target = value;
    }

    uint64_t amax_code =
        mx_truncate_to_code(in, targets_scale ? target : mx_float_multiply(amax, tensor));
    struct mx_float factor = mx_float_multiply(scale, tensor);
    for (size_t lane = 0; lane < mx_get_lane_count(section); lane++) {
        uint64_t magnitude = lane == 0 ? amax_code : mx_truncate_to_code(in, target);
        if (lane > 1) {
            magnitude =
                mx_truncate_to_code(in, mx_float_multiply(factor, draw_boundary(builder, element)));
            magnitude = MX_MAX(magnitude + mx_random_draw_below(&builder->random, 3), 1) - 1;
        }
        mx_set_input(builder, lane, MX_MIN(magnitude, amax_code),
                     mx_random_draw_bool(&builder->random), factor);
    }
}

/* The same for dequantize: the last f32 bit of a product affects a narrower `out` only at a tie. */
static void make_products(struct mx_case_builder *builder, uint64_t index)
{
    const struct mx_section *section = builder->section;
    const struct mx_type *element = mx_get_port_type(section, MX_X);
    const struct mx_type *scale_type = mx_get_port_type(section, MX_X_SCALE);
    int bits = MX_MIN(mx_get_port_type(section, MX_RESULT)->fraction_bits, MAX_EXHAUSTIVE_BITS) + 1;
    uint64_t scale = 1 + index % scale_type->max_code;
    uint64_t code = 1 + mx_random_draw_below(&builder->random, element->max_code);
    struct mx_float tie =
        mx_float_make(UINT64_C(1) << bits | mx_random_draw_bits(&builder->random, bits) | 1, -bits);
    mx_set_case_field(builder, MX_X_SCALE, 0, scale);
    mx_set_case_field(builder, MX_X, mx_draw_lane(builder), code);
    set_tensor_scale(builder,
                     mx_float_multiply(mx_float_decode_absolute(scale_type, scale),
                                       mx_float_decode_absolute(element, code)),
                     tie);
}

static bool is_nvfp4(const struct mx_section *section)
{
    return mx_has_float_scale(&mx_formats[section->keys.format]);
}

static uint64_t count_targeted_cases(const struct mx_section *section)
{
    uint64_t scale_count = mx_formats[MX_NVFP4].scale->max_code;
    if (section->operation == MX_DEQUANTIZE && section->keys.tensor_scale)
        return PRODUCT_ROUNDS * scale_count;
    if (section->operation != MX_QUANTIZE)
        return 0;
    return is_nvfp4(section) ? QUOTIENT_ROUNDS * scale_count
                             : count_maxima(mx_get_port_type(section, MX_X));
}

static void make_targeted_cases(struct probe_source *probes, size_t count)
{
    struct mx_cases *cases = &probes->source.cases;
    const struct mx_section *section = &probes->source.section;
    for (size_t row = 0; row < count; row++) {
        uint64_t index = probes->next_case_index + row - probes->scheduled_count;
        struct mx_case_builder builder = {
            .section = section,
            .batch = &cases->batch,
            .row = row,
            .random = mx_random_create(probes->stimulus.seed, RANDOM_STREAM, index)};
        for (size_t lane = 0; lane < mx_get_lane_count(section); lane++)
            mx_set_case_field(&builder, MX_X, lane, 0);
        if (section->operation == MX_DEQUANTIZE)
            make_products(&builder, index);
        else if (is_nvfp4(section))
            make_quotients(&builder, index);
        else
            make_maximum(&builder, probes->thresholds, index);
    }
}

static enum mx_read_status read_next_section(struct mx_source *source, struct mxref_error *error)
{
    struct probe_source *probes = (struct probe_source *)source;
    if (probes->next_section_index == probes->plan->section_count)
        return MX_READ_END;
    source->section = probes->plan->sections[probes->next_section_index++];
    mx_schedule_init(&probes->schedule, &source->section, &probes->stimulus);
    probes->scheduled_count = probes->schedule.case_count;
    if (source->section.operation != MX_DECODE && source->section.operation != MX_DOT)
        probes->scheduled_count +=
            mx_ceil_divide(BULK_VALUES, MX_MAX(mx_get_lane_count(&source->section), 8));
    probes->next_case_index = 0;
    source->case_count = probes->scheduled_count + count_targeted_cases(&source->section);
    return mx_cases_reset(&source->cases, &source->section, error) ? MX_READ_OK : MX_READ_FAILED;
}

/* A targeted case overwrites a bulk case, and keeps its random words. */
static enum mx_read_status read_next_cases(struct mx_source *source, struct mxref_error *)
{
    struct probe_source *probes = (struct probe_source *)source;
    bool is_targeted = probes->next_case_index >= probes->scheduled_count;
    uint64_t remaining_count =
        (is_targeted ? source->case_count : probes->scheduled_count) - probes->next_case_index;
    size_t count = (size_t)MX_MIN(remaining_count, source->cases.capacity);
    mx_generate_cases(&probes->schedule, probes->next_case_index, count, &source->cases);
    if (is_targeted)
        make_targeted_cases(probes, count);
    probes->next_case_index += count;
    return count > 0 ? MX_READ_OK : MX_READ_END;
}

static struct mx_source *clone_source(const struct mx_source *source, struct mxref_error *error)
{
    const struct probe_source *probes = (const struct probe_source *)source;
    return mx_open_identify_source(probes->plan, probes->stimulus.seed, probes->thresholds, error);
}

static void close_source(struct mx_source *source)
{
    mx_cases_free(&source->cases);
    free(source);
}

bool mx_plan_identify_probes(struct mx_plan *plan, struct mx_selection selection,
                             struct mxref_error *error)
{
    /* A chip may have a different accumulator for each pair of operand types. */
    bool is_dot = selection.operation == MX_DOT;
    struct mx_keys keys = mx_selection_get_keys(&selection, MX_DOT);
    if (is_dot && !mx_key_is_given(&keys, MX_GET_KEY(a)) && !mx_key_is_given(&keys, MX_GET_KEY(b)))
        mx_key_set(&selection.keys, MX_GET_KEY(a), MX_GET_KEY(a)->default_value);
    if (!mx_plan_init(plan, &selection, MX_PLAN_CORE, error))
        return false;
    size_t lane_count = plan->sections[plan->section_count - 1].ports[MX_X].lane_count;
    if (lane_count <= MAX_PROBE_LANES)
        return true;
    mx_plan_free(plan);
    return MX_FAIL(error, "identify takes a %s of at most %zu, not %zu",
                   is_dot ? "length" : "block", MAX_PROBE_LANES, lane_count);
}

struct mx_source *mx_open_identify_source(const struct mx_plan *plan, uint64_t seed,
                                          struct mx_threshold_range thresholds,
                                          struct mxref_error *error)
{
    struct probe_source *probes = mx_allocate(1, sizeof *probes, error);
    if (!probes)
        return nullptr;
    probes->source = (struct mx_source){.next_section = read_next_section,
                                        .next_cases = read_next_cases,
                                        .clone = clone_source,
                                        .close = close_source,
                                        .is_selected = true};
    probes->plan = plan;
    probes->stimulus =
        (struct mx_stimulus){.seed = seed, .uses_probes = plan->sections[0].operation == MX_DOT};
    probes->thresholds = thresholds;
    return &probes->source;
}
