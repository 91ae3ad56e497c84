/* Families for dequantize. */
#include "gen/blocks.h"

static uint64_t get_code_count(const struct mx_type *type)
{
    return UINT64_C(1) << type->bit_width;
}

static uint64_t count_blocks(const struct mx_section *section, uint64_t code_count)
{
    return mx_ceil_divide((size_t)code_count, mx_get_lane_count(section));
}

static void set_scale(struct mx_case_builder *builder, uint64_t code)
{
    mx_set_case_field(builder, MX_X_SCALE, 0, code);
    mx_set_tensor_scale(builder, MX_X_TENSOR, false);
}

/* Draws a scale under which every element is a normal number of `out`, if there is such a scale. */
static uint64_t draw_typical_scale(struct mx_case_builder *builder)
{
    const struct mx_type *scale = mx_get_block_scale_type(builder->section),
                         *element = mx_get_input_type(builder->section);
    const struct mx_type *out = mx_get_result_type(builder->section);
    int max_exponent = MX_MIN(MX_MIN(mx_get_max_exponent(out) - mx_get_max_exponent(element) - 1,
                                     mx_get_max_exponent(scale)),
                              60);
    int min_exponent = MX_MAX(
        MX_MAX(mx_get_min_exponent(out) - mx_get_min_binade(element), mx_get_min_exponent(scale)),
        -60);
    int binade =
        mx_random_draw_between(&builder->random, MX_MIN(min_exponent, max_exponent), max_exponent);
    return mx_truncate_to_code(scale, mx_draw_in_binade(builder, scale, binade));
}

static void fill_random_finite_codes(struct mx_case_builder *builder)
{
    for (size_t lane = 0; lane < mx_get_lane_count(builder->section); lane++)
        mx_set_case_field(builder, MX_X, lane,
                          mx_draw_finite_code(builder, mx_get_input_type(builder->section)));
}

/* Every code under a typical scale, the scales at the ends of the range, and the NaN scale. */

constexpr int SCALES_FOR_EVERY_CODE = 5;

static uint64_t count_codes(const struct mx_section *section)
{
    return SCALES_FOR_EVERY_CODE *
           count_blocks(section, get_code_count(mx_get_input_type(section)));
}

static void build_codes(struct mx_case_builder *builder, uint64_t index)
{
    const struct mx_type *type = mx_get_block_scale_type(builder->section);
    const uint64_t scales[SCALES_FOR_EVERY_CODE] = {draw_typical_scale(builder), 0, 1,
                                                    type->max_code, mx_get_quiet_nan(type)};
    set_scale(builder, scales[index % SCALES_FOR_EVERY_CODE]);
    mx_fill_consecutive_codes(builder, index / SCALES_FOR_EVERY_CODE, 0);
}

/* Every scale code. Over the family, each lane also holds every finite element code. */

static uint64_t count_scales(const struct mx_section *section)
{
    return get_code_count(mx_get_block_scale_type(section)) * count_blocks(section, 16);
}

static void build_scale(struct mx_case_builder *builder, uint64_t index)
{
    const struct mx_type *element = mx_get_input_type(builder->section);
    uint64_t scale_count = get_code_count(mx_get_block_scale_type(builder->section));
    set_scale(builder, index % scale_count);
    for (size_t lane = 0; lane < mx_get_lane_count(builder->section); lane++) {
        uint64_t element_index = index / scale_count * mx_get_lane_count(builder->section) + lane;
        /* A stride that grows makes each pair of lanes differ in some case. */
        uint64_t code = (index * 5 + element_index * 41 +
                         element_index * (index % scale_count / get_code_count(element)) / 2) %
                        get_code_count(element);
        mx_set_case_field(builder, MX_X, lane,
                          mx_is_finite(element, code) ? code
                                                      : mx_draw_finite_code(builder, element));
    }
    /* Zeros or small codes would mask a scale error. Short codes recur, so one can be replaced. */
    if (element->bit_width < 8 && mx_get_lane_count(builder->section) >= 16)
        mx_set_case_field(builder, MX_X,
                          (size_t)(index / get_code_count(element)) %
                              mx_get_lane_count(builder->section),
                          element->max_code);
}

static uint64_t count_specials(const struct mx_section *section)
{
    const struct mx_type *element = mx_get_input_type(section);
    if (element->specials == MX_NO_SPECIALS)
        return 0;
    return mx_get_sampled_lane_count(section) * (element->specials == MX_IEEE_SPECIALS ? 2 : 1);
}

static void build_special(struct mx_case_builder *builder, uint64_t index)
{
    const struct mx_type *element = mx_get_input_type(builder->section);
    bool is_negative = mx_draw_bool(builder),
         is_nan = index < mx_get_sampled_lane_count(builder->section);
    set_scale(builder, draw_typical_scale(builder));
    fill_random_finite_codes(builder);
    mx_set_case_field(builder, MX_X, mx_get_sampled_lane(builder->section, index),
                      is_nan ? mx_get_nth_nan(element, index, is_negative)
                             : mx_apply_sign(element, is_negative, element->max_code + 1));
}

/*
 * Under a tensor scale, some order of operations usually gives a misrounded f32 product too. That
 * is least frequent for the block scale 1.75 and a tensor scale whose significand is at least 1.5.
 */

static uint64_t count_rounded_products(const struct mx_section *section)
{
    return section->keys.tensor_scale && section->keys.out == MX_F32 ? 256 : 0;
}

static void build_rounded_product(struct mx_case_builder *builder, uint64_t index)
{
    const struct mx_float scale = mx_float_make(7, -2);
    struct mx_float tensor_factor;
    bool inexact;
    do
        tensor_factor = mx_set_tensor_scale(builder, MX_X_TENSOR, false);
    while (mx_float_truncate_to_quanta(tensor_factor, mx_float_get_binade(tensor_factor) - 1,
                                       &inexact) != 3);
    mx_set_case_field(builder, MX_X_SCALE, 0,
                      mx_truncate_to_code(mx_get_block_scale_type(builder->section), scale));
    mx_fill_consecutive_codes(builder, index, 0);
}

static void build_typical_block(struct mx_case_builder *builder, uint64_t)
{
    set_scale(builder, draw_typical_scale(builder));
    fill_random_finite_codes(builder);
}

static void build_random_bits(struct mx_case_builder *builder, uint64_t)
{
    set_scale(builder, mx_random_draw_bits(&builder->random,
                                           mx_get_block_scale_type(builder->section)->bit_width));
    for (size_t lane = 0; lane < mx_get_lane_count(builder->section); lane++)
        mx_set_case_field(
            builder, MX_X, lane,
            mx_random_draw_bits(&builder->random, mx_get_input_type(builder->section)->bit_width));
}

static uint64_t count_pairs(const struct mx_section *section)
{
    return get_code_count(mx_get_block_scale_type(section)) *
           count_blocks(section, get_code_count(mx_get_input_type(section)));
}

static void build_pairs(struct mx_case_builder *builder, uint64_t index)
{
    uint64_t scale_count = get_code_count(mx_get_block_scale_type(builder->section));
    set_scale(builder, index % scale_count);
    mx_fill_consecutive_codes(builder, index / scale_count, 0);
}

const struct mx_family mx_dequantize_families[] = {
    {"code", MX_DIRECTED, count_codes, build_codes},
    {"scale", MX_DIRECTED, count_scales, build_scale},
    {"lane-special", MX_DIRECTED, count_specials, build_special},
    {"rounded-product", MX_DIRECTED, count_rounded_products, build_rounded_product},
    {"ordinary", MX_BULK, nullptr, build_typical_block},
    {"random-bits", MX_BULK, nullptr, build_random_bits},
    {"every-pair", MX_SWEEP, count_pairs, build_pairs},
    {.name = nullptr},
};
