/* Quantize families for NVFP4: elements under a rounded scale, and the range of tensor scales. */
#include "gen/blocks.h"

/* Clear of the checker's tolerance for an f32 quotient, whatever the two significands. */
constexpr int ULPS_BEYOND_TOLERANCE = 10;

/*
 * An amax that is 3/128 below or above 6 s t, which still rounds to the scale s. The other lanes
 * are just below and just above each tie under s, so any other divisor changes one of them.
 */
static void set_ties_under_scale(struct mx_case_builder *builder, uint64_t scale_code,
                                 bool is_amax_high, struct mx_float tensor_factor)
{
    const struct mx_section *section = builder->section;
    const struct mx_type *in = mx_get_input_type(section), *element = mx_get_result_type(section);
    const struct mx_float scale =
        mx_float_decode_absolute(mx_get_block_scale_type(section), scale_code);
    const int ulps = in->bit_width > 16 ? ULPS_BEYOND_TOLERANCE : 1;
    const size_t lane_count = mx_get_lane_count(section), amax_lane = mx_draw_lane(builder);
    for (size_t i = 1; i < lane_count; i++) {
        const struct mx_float tie =
            mx_get_midpoint(element, (i / 2 + scale_code) % element->max_code);
        const struct mx_probe probe = {.value = mx_float_multiply(tie, scale),
                                       .ulp_offset = i % 2 ? ulps : -ulps};
        mx_set_input(builder, (amax_lane + i) % lane_count,
                     mx_get_probe_magnitude(in, probe, tensor_factor), mx_draw_bool(builder),
                     mx_float_multiply(scale, tensor_factor));
    }
    const struct mx_float offset = mx_float_make(is_amax_high ? 128 + 3 : 128 - 3, -7);
    const struct mx_probe amax = {
        .value = mx_float_multiply(mx_float_multiply(mx_get_max_element(section), offset), scale)};
    mx_set_input(builder, amax_lane, mx_get_probe_magnitude(in, amax, tensor_factor),
                 mx_draw_bool(builder), mx_float_multiply(scale, tensor_factor));
}

static uint64_t count_scale_ties(const struct mx_section *section)
{
    return mx_is_nvfp4_section(section) ? 2 * mx_get_block_scale_type(section)->max_code : 0;
}

static void build_scale_tie(struct mx_case_builder *builder, uint64_t index)
{
    set_ties_under_scale(builder, 1 + index / 2, index % 2, mx_set_input_tensor_scale(builder));
}

/*
 * Tensor scales over the whole range, each with blocks of each magnitude. The range ends where a
 * library's order of f32 operations would overflow or lose precision: t, 6t, st and their
 * reciprocals are normal, except that t itself may be in the first subnormal binade.
 */

constexpr int MAX_FACTOR_BINADE = 123;
constexpr int TENSOR_BINADE_COUNT = 24;

enum block_magnitude {
    LOWEST_SCALE,
    ANY_SCALE,
    HIGHEST_SCALE,
    SATURATED_SCALE, /* the amax is above 2688 t, where the input type holds that */
    BLOCK_MAGNITUDE_COUNT
};

static uint64_t count_tensor_scales(const struct mx_section *section)
{
    return section->keys.tensor_scale ? 2 * TENSOR_BINADE_COUNT * BLOCK_MAGNITUDE_COUNT : 0;
}

/* Writes a tensor scale in the binade `step` of TENSOR_BINADE_COUNT, and returns its factor. */
static struct mx_float set_spread_tensor_scale(struct mx_case_builder *builder, int step,
                                               bool is_power_of_two)
{
    const struct mx_type *in = mx_get_input_type(builder->section), *f32 = &mx_types[MX_F32];
    const bool is_inverse = builder->section->keys.tensor_scale == MX_TENSOR_DIVIDES;
    const int min_binade = MX_MAX(mx_get_min_exponent(f32) + (is_inverse ? 1 : -1),
                                  mx_get_min_exponent(in) - 4),
              max_binade = MX_MIN(is_inverse ? -MX_MIN_INVERSE_SCALE_BINADE : MAX_FACTOR_BINADE,
                                  mx_get_max_exponent(in));
    const int binade = min_binade + step * (max_binade - min_binade) / (TENSOR_BINADE_COUNT - 1),
              field_binade = is_inverse ? -binade : binade;
    const struct mx_float scale = is_power_of_two ? mx_float_make_power_of_two(field_binade)
                                                  : mx_draw_in_binade(builder, f32, field_binade);
    return mx_set_tensor_scale_to(builder, MX_X_TENSOR,
                                  mx_float_decode_absolute(f32, mx_truncate_to_code(f32, scale)));
}

static void build_tensor_scale(struct mx_case_builder *builder, uint64_t index)
{
    const struct mx_section *section = builder->section;
    const struct mx_type *in = mx_get_input_type(section),
                         *scale = mx_get_block_scale_type(section);
    const enum block_magnitude magnitude = index / 2 % BLOCK_MAGNITUDE_COUNT;
    const struct mx_float tensor_factor =
        set_spread_tensor_scale(builder, (int)(index / 2 / BLOCK_MAGNITUDE_COUNT), index % 2);
    const int tensor_binade = mx_float_get_binade(tensor_factor);
    /* The ties, from st / 4, and the amax, below 32 times the binade of st, are normal inputs. */
    const int min_product = MX_MAX(mx_get_min_exponent(in) + 2, -MAX_FACTOR_BINADE),
              max_product = MX_MIN(mx_get_max_exponent(in) - 4, MAX_FACTOR_BINADE);
    const int min_binade = MX_MAX(min_product - tensor_binade, mx_get_min_binade(scale)),
              max_binade = MX_MIN(max_product - tensor_binade, mx_get_max_exponent(scale));
    if (magnitude == SATURATED_SCALE && max_binade == mx_get_max_exponent(scale)) {
        const int binade =
            mx_get_max_exponent(scale) + mx_random_draw_between(&builder->random, 4, 6);
        const struct mx_probe amax = {.value =
                                          mx_draw_in_binade(builder, in, tensor_binade + binade)};
        mx_set_block_from_probe(builder, amax, tensor_factor);
        return;
    }
    const int binade = magnitude == LOWEST_SCALE ? min_binade
                       : magnitude == ANY_SCALE
                           ? mx_random_draw_between(&builder->random, min_binade, max_binade)
                           : max_binade;
    const uint64_t code = mx_truncate_to_code(scale, mx_draw_in_binade(builder, scale, binade));
    set_ties_under_scale(builder, code, mx_draw_bool(builder), tensor_factor);
}

/* A tie in every lane, perturbed by a tensor scale that differs from 1 in one bit. */

constexpr int MIN_PERTURBATION_BIT = 5;
constexpr int PERTURBATION_COUNT = 17;

static uint64_t count_perturbed_ties(const struct mx_section *section)
{
    return section->keys.tensor_scale ? 2 * PERTURBATION_COUNT : 0;
}

static void build_perturbed_tie(struct mx_case_builder *builder, uint64_t index)
{
    const struct mx_section *section = builder->section;
    const struct mx_type *in = mx_get_input_type(section);
    int bit_position = MIN_PERTURBATION_BIT + (int)(index / 2);
    uint64_t tie = mx_truncate_to_code(in, mx_get_midpoint(mx_get_result_type(section), 2));
    struct mx_float tensor_factor = mx_append_sticky_bit(MX_UNIT_FACTOR, bit_position);
    tensor_factor.significand -= section->keys.tensor_scale == MX_TENSOR_DIVIDES ? 0 : 2;
    mx_set_case_field(builder, MX_X_TENSOR, 0,
                      mx_truncate_to_code(&mx_types[MX_F32], tensor_factor));
    for (size_t lane = 0; lane < mx_get_lane_count(section); lane++)
        mx_set_input(builder, lane, tie, mx_draw_bool(builder), MX_UNIT_FACTOR);
    mx_set_input(builder, mx_get_sampled_lane(section, index),
                 mx_truncate_to_code(in, mx_get_max_element(section)), false, MX_UNIT_FACTOR);
}

const struct mx_family mx_quantize_nvfp4_families[] = {
    {"scale-tie", MX_CROSS, count_scale_ties, build_scale_tie},
    {"tensor-scale", MX_CROSS, count_tensor_scales, build_tensor_scale},
    {"nudged-tie", MX_DIRECTED, count_perturbed_ties, build_perturbed_tie},
    {.name = nullptr},
};
