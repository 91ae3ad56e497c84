/* Estimates block scales in integer arithmetic, and fills blocks of inputs. */
#include "gen/blocks.h"

#include <float.h>
#include <math.h>

#include "format/nvfp4.h"

/* a / b to 28 bits, with no trailing zeros. */
static struct mx_float divide_approximately(struct mx_float a, struct mx_float b)
{
    int shift = __builtin_clzll(a.significand);
    /* NOLINTNEXTLINE(clang-analyzer-core.DivideZero): a scale factor is finite and not zero */
    const uint64_t significand = (a.significand << shift) / b.significand;
    struct mx_float quotient = mx_float_make(significand, a.exponent - shift - b.exponent);
    int excess_bits =
        MX_MAX(36 - __builtin_clzll(quotient.significand), __builtin_ctzll(quotient.significand));
    return mx_float_make(quotient.significand >> excess_bits, quotient.exponent + excess_bits);
}

/* A library that takes the amax computes g = 2688 / amax, which cannot give every f32. */
static struct mx_float recompute_from_amax(struct mx_float inverse_scale)
{
    const float amax =
        MX_NVFP4_RANGE / ldexpf((float)inverse_scale.significand, inverse_scale.exponent);
    int exponent;
    const float fraction = frexpf(MX_NVFP4_RANGE / amax, &exponent);
    return mx_float_make((uint64_t)ldexpf(fraction, FLT_MANT_DIG), exponent - FLT_MANT_DIG);
}

struct mx_float mx_set_tensor_scale_to(struct mx_case_builder *builder, enum mx_port_id port,
                                       struct mx_float scale)
{
    const struct mx_type *f32 = &mx_types[MX_F32];
    if (builder->section->keys.tensor_scale == MX_TENSOR_DIVIDES)
        scale = recompute_from_amax(scale);
    mx_set_case_field(builder, port, 0, mx_truncate_to_code(f32, scale));
    return builder->section->keys.tensor_scale == MX_TENSOR_DIVIDES
               ? divide_approximately(MX_UNIT_FACTOR, scale)
               : divide_approximately(scale, MX_UNIT_FACTOR);
}

struct mx_float mx_set_tensor_scale(struct mx_case_builder *builder, enum mx_port_id port,
                                    bool is_power_of_two)
{
    if (!builder->section->ports[port].lane_count)
        return MX_UNIT_FACTOR;
    int max_binade =
        builder->section->keys.in == MX_F16 || builder->section->keys.out == MX_F16 ? 3 : 16;
    int binade = mx_random_draw_between(&builder->random, -max_binade, max_binade);
    struct mx_float scale = mx_float_make_power_of_two(binade);
    if (!is_power_of_two && mx_random_draw_below(&builder->random, 4))
        scale = mx_draw_in_binade(builder, &mx_types[MX_F32], binade);
    return mx_set_tensor_scale_to(builder, port, scale);
}

static const struct mx_format *get_format(const struct mx_section *section)
{
    return &mx_formats[section->keys.format];
}

uint64_t mx_draw_typical_amax(struct mx_case_builder *builder, struct mx_float tensor_factor)
{
    const struct mx_format *format = get_format(builder->section);
    const struct mx_type *in = mx_get_input_type(builder->section);
    int centre = mx_get_max_exponent(format->element) + mx_float_get_binade(tensor_factor);
    int max_binade = MX_MIN(centre + MX_MIN(mx_get_max_exponent(format->scale) - 1, 40),
                            mx_get_max_exponent(in));
    /* At `min_binade`, the input type still holds the smallest elements. */
    int min_binade = MX_MAX(centre + MX_MAX(mx_get_min_exponent(format->scale) + 1, -40),
                            mx_get_min_exponent(in) + (int)mx_get_binade_count(format->element));
    int binade =
        mx_random_draw_between(&builder->random, MX_MIN(min_binade, max_binade), max_binade);
    return mx_truncate_to_code(in, mx_draw_in_binade(builder, in, binade));
}

struct mx_float mx_estimate_scale_factor(const struct mx_section *section, uint64_t amax_code,
                                         struct mx_float tensor_factor)
{
    const struct mx_format *format = get_format(section);
    const struct mx_type *scale = format->scale;
    struct mx_float amax =
        mx_float_decode_magnitude(mx_get_input_type(section), MX_MAX(amax_code, 1));
    if (!mx_has_float_scale(format)) {
        int exponent = mx_float_get_binade(amax) - mx_get_max_exponent(format->element);
        return mx_float_make(
            1, MX_MIN(MX_MAX(exponent, mx_get_min_exponent(scale)), mx_get_max_exponent(scale)));
    }
    struct mx_float max_element =
        mx_float_decode_absolute(format->element, format->element->max_code);
    struct mx_float quotient =
        divide_approximately(amax, mx_float_multiply(max_element, tensor_factor));
    uint64_t code = mx_truncate_to_code(scale, quotient);
    if (code < scale->max_code) {
        struct mx_float midpoint = mx_get_midpoint(scale, code);
        bool inexact;
        code += mx_float_truncate_to_quanta(quotient, midpoint.exponent, &inexact) >=
                midpoint.significand;
    }
    return divide_approximately(
        mx_float_multiply(mx_float_decode_absolute(scale, MX_MAX(code, 1)), tensor_factor),
        MX_UNIT_FACTOR);
}

struct mx_float mx_get_rule_threshold(const struct mx_section *section, int rule)
{
    const struct mx_type *element = mx_get_result_type(section);
    struct mx_float max_significand =
        mx_float_ldexp(mx_get_max_element(section), -mx_get_max_exponent(element));
    int bits = element->fraction_bits + 1;
    switch (rule) {
    case MX_EVEN:
        return mx_float_make(mx_make_low_mask(bits + 1), -bits);
    case MX_RCEIL:
        return max_significand;
    case MX_ADJUSTED:
        return mx_float_ldexp(mx_get_midpoint(element, element->max_code),
                              -mx_get_max_exponent(element));
    case MX_NEAREST:
        return mx_float_ldexp(mx_float_multiply(MX_SQRT_TWO, max_significand), -1);
    default: { /* MX_THRESHOLD, by long division: a product with 2^52 would overflow */
        uint64_t high = ((uint64_t)section->keys.threshold << 26);
        uint64_t low = (high % MX_THRESHOLD_ONE << 26) / MX_THRESHOLD_ONE;
        return mx_float_make(high / MX_THRESHOLD_ONE << 26 | low, -52);
    }
    }
}

/* A value that is below `value` by less than an ulp of any input type. */
static struct mx_float get_predecessor(struct mx_float value)
{
    const int shift = __builtin_clzll(value.significand) - 2;
    return mx_float_make((value.significand << shift) - 1, value.exponent - shift);
}

struct mx_float mx_get_max_scaled_amax(const struct mx_section *section)
{
    const struct mx_type *element = mx_get_result_type(section);
    const int emax = mx_get_max_exponent(element), rule = section->keys.scale;
    if (mx_is_nvfp4_section(section))
        return mx_get_max_element(section);
    if (rule == MX_FLOOR || rule == MX_SEARCH)
        return get_predecessor(mx_float_make_power_of_two(emax + 1));
    if (rule == MX_CEIL)
        return mx_float_make_power_of_two(emax);
    /* The threshold of `nearest` is where the scale halves. */
    const struct mx_float threshold =
        mx_float_ldexp(mx_get_rule_threshold(section, rule), emax + (rule == MX_NEAREST));
    const bool is_inclusive = rule == MX_RCEIL || rule == MX_NEAREST ||
                              (rule == MX_ADJUSTED && element->max_code % 2 == 0);
    return is_inclusive ? threshold : get_predecessor(threshold);
}

struct mx_exact_scale mx_choose_exact_scale(struct mx_case_builder *builder, bool is_largest)
{
    const struct mx_section *section = builder->section;
    const struct mx_type *in = mx_get_input_type(section);
    const struct mx_float tensor_factor =
        is_largest && section->keys.tensor_scale
            ? mx_set_tensor_scale_to(builder, MX_X_TENSOR, MX_UNIT_FACTOR)
            : mx_set_tensor_scale(builder, MX_X_TENSOR, true);
    const uint64_t amax = is_largest ? in->max_code : mx_draw_typical_amax(builder, tensor_factor);
    const struct mx_float factor = mx_float_make_power_of_two(
        mx_float_get_binade(mx_estimate_scale_factor(section, amax, tensor_factor)));
    return (struct mx_exact_scale){
        .factor = factor,
        .max_magnitude = mx_get_probe_magnitude(
            in, (struct mx_probe){.value = mx_get_max_scaled_amax(section)}, factor)};
}

void mx_set_scaled_probe(struct mx_case_builder *builder, size_t lane, struct mx_probe probe,
                         struct mx_exact_scale scale)
{
    const uint64_t magnitude =
        mx_get_probe_magnitude(mx_get_input_type(builder->section), probe, scale.factor);
    mx_set_input(builder, lane, MX_MIN(magnitude, scale.max_magnitude), probe.is_negative,
                 scale.factor);
}

void mx_set_scaled_amax(struct mx_case_builder *builder, size_t lane, struct mx_exact_scale scale)
{
    const struct mx_probe amax = {.value = mx_get_max_element(builder->section),
                                  .is_negative = mx_draw_bool(builder)};
    mx_set_scaled_probe(builder, lane, amax, scale);
}

void mx_fill_block(struct mx_case_builder *builder, uint64_t max_magnitude, struct mx_float factor)
{
    const struct mx_type *in = mx_get_input_type(builder->section);
    const struct mx_type *element = mx_get_result_type(builder->section);
    uint64_t max_code =
        max_magnitude
            ? mx_truncate_to_code(
                  element,
                  divide_approximately(mx_float_decode_magnitude(in, max_magnitude), factor))
            : 0;
    uint64_t min_code = mx_has_unspecified_zero_sign(element) && max_code > 0;
    mx_set_random_probes(builder, min_code, max_code, factor, max_magnitude);
}

void mx_set_typical_block(struct mx_case_builder *builder, uint64_t)
{
    struct mx_float tensor_factor = mx_set_input_tensor_scale(builder);
    uint64_t amax = mx_draw_typical_amax(builder, tensor_factor);
    mx_set_block(builder, amax, mx_draw_bool(builder), tensor_factor);
}

struct mx_chosen_amax mx_fill_block_below_amax(struct mx_case_builder *builder)
{
    const struct mx_type *in = mx_get_input_type(builder->section);
    struct mx_float tensor_factor = mx_set_input_tensor_scale(builder);
    uint64_t amax = mx_draw_typical_amax(builder, tensor_factor);
    struct mx_float factor = mx_estimate_scale_factor(builder->section, amax, tensor_factor);
    mx_fill_block(builder,
                  mx_truncate_to_code(in, mx_float_ldexp(mx_float_decode_absolute(in, amax), -2)),
                  factor);
    return (struct mx_chosen_amax){.magnitude = amax, .factor = factor};
}

void mx_set_block(struct mx_case_builder *builder, uint64_t amax, bool is_negative,
                  struct mx_float tensor_factor)
{
    struct mx_float factor = mx_estimate_scale_factor(builder->section, amax, tensor_factor);
    /* Only one lane holds `amax`, so an implementation that skips that lane fails. */
    uint64_t second_largest = amax - (amax > 0);
    mx_fill_block(builder, second_largest, factor);
    size_t other_lane = mx_draw_lane(builder);
    if (mx_draw_bool(builder))
        mx_set_input(builder, other_lane, second_largest, !is_negative, factor);
    mx_set_input(builder, mx_draw_lane(builder), amax, is_negative, factor);
}

void mx_set_block_from_probe(struct mx_case_builder *builder, struct mx_probe amax,
                             struct mx_float tensor_factor)
{
    mx_set_block(builder,
                 mx_get_probe_magnitude(mx_get_input_type(builder->section), amax, MX_UNIT_FACTOR),
                 amax.is_negative, tensor_factor);
}

void mx_fill_consecutive_codes(struct mx_case_builder *builder, uint64_t chunk, uint64_t offset)
{
    const size_t lane_count = mx_get_lane_count(builder->section);
    const uint64_t mask = mx_make_low_mask(mx_get_input_type(builder->section)->bit_width);
    for (size_t lane = 0; lane < lane_count; lane++)
        mx_set_case_field(builder, MX_X, lane, (chunk * lane_count + offset + lane) & mask);
}
