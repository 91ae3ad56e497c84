/* Dot families for the operands: every lane, element code and scale code, in exact sums. */
#include <stdlib.h>

#include "gen/exact_terms.h"

/* One nonzero product, in each lane in turn. Its block has other scales than the rest. */
static void build_lane(struct mx_case_builder *builder, uint64_t index)
{
    size_t lane = mx_get_sampled_lane(builder->section, index);
    int exponent = mx_set_scales_for_random_product(builder, true);
    mx_set_block_scales(builder, mx_get_block_index(builder->section, lane),
                        mx_get_block_scale_binade(builder, 0) - 1, true);
    mx_set_zero_products(builder);
    mx_set_product(builder, lane, exponent, mx_draw_bool(builder), MX_FRACTION_RANDOM);
}

static uint64_t count_exact_sums(const struct mx_section *)
{
    return 16;
}

/* Every finite code of each operand, a few neighbours to a case, so that the sum stays exact. Not
 * for the codes that dot_multipliers.c crosses. */

constexpr int CODES_PER_CASE = 8;

static uint64_t count_code_cases(const struct mx_section *section, enum mx_port_id port)
{
    const struct mx_multiplier_cross cross = mx_get_multiplier_cross(section);
    if ((mx_has_lane_codes(section, port) && mx_get_lane_count(section) > 1) ||
        ((port == MX_X ? cross.a : cross.b).values == MX_VALUES_CODES &&
         cross.a.count * cross.b.count > 0))
        return 0;
    return mx_ceil_divide((size_t)1 << MX_MIN(mx_get_port_type(section, port)->bit_width, 8),
                          MX_MIN(mx_get_lane_count(section), CODES_PER_CASE));
}

static uint64_t count_codes(const struct mx_section *section)
{
    return count_code_cases(section, MX_X) + count_code_cases(section, MX_Y);
}

static void build_codes(struct mx_case_builder *builder, uint64_t index)
{
    const struct mx_section *section = builder->section;
    bool is_operand_a = index < count_code_cases(section, MX_X);
    enum mx_port_id port = is_operand_a ? MX_X : MX_Y, other_port = is_operand_a ? MX_Y : MX_X;
    const struct mx_type *type = mx_get_port_type(section, port);
    size_t codes_per_case = MX_MIN(mx_get_lane_count(section), CODES_PER_CASE),
           lane = mx_draw_lane(builder);
    uint64_t first_code =
        (is_operand_a ? index : index - count_code_cases(section, MX_X)) * codes_per_case;
    int max_binade = mx_get_min_binade(type), low_bits = MX_MAX(type->bit_width - 8, 0);
    for (uint64_t i = first_code; i < first_code + codes_per_case;
         i++, lane = (lane + 1) % mx_get_lane_count(section)) {
        /* A wide type has too many codes, so only its top byte is swept. */
        uint64_t code = (i << low_bits | mx_random_draw_bits(&builder->random, low_bits)) &
                        mx_make_low_mask(type->bit_width);
        if (!mx_is_finite(type, code))
            continue;
        mx_set_case_field(builder, port, lane, code);
        mx_set_element(builder, other_port, lane, -(int)(i % 2), mx_draw_bool(builder),
                       MX_FRACTION_RANDOM);
        if (!mx_is_zero(type, code))
            max_binade =
                MX_MAX(max_binade, mx_float_get_binade(mx_float_decode_absolute(type, code)));
    }
    mx_set_all_scales(builder, mx_draw_safe_scale(builder, max_binade), false);
}

/* Every finite scale code. The other operand's scale, or else the elements, compensate for it. */

/* Beyond this, elements other than 1 could underflow or overflow under one of the scales. */
constexpr int MAX_SAFE_SCALE_BINADE = 64;

static uint64_t count_scales(const struct mx_section *section)
{
    uint64_t code_count = 0;
    if (mx_get_port_type(section, MX_X_SCALE))
        code_count += 256;
    /* Two reciprocal E8M0 scales sweep their codes together. */
    if (mx_get_port_type(section, MX_Y_SCALE) &&
        (mx_get_port_type(section, MX_X_SCALE) != mx_get_port_type(section, MX_Y_SCALE) ||
         !mx_get_port_type(section, MX_Y_SCALE)->lacks_zero))
        code_count += 256;
    return mx_ceil_divide((size_t)code_count, mx_get_dot_block_count(section));
}

static void set_scale_code(struct mx_case_builder *builder, size_t block, bool is_operand_a,
                           uint64_t code)
{
    const struct mx_section *section = builder->section;
    const enum mx_port_id port = is_operand_a ? MX_X_SCALE : MX_Y_SCALE,
                          other_port = is_operand_a ? MX_Y_SCALE : MX_X_SCALE;
    const struct mx_type *type = mx_get_port_type(section, port);
    code = mx_is_finite(type, code) ? code : type->max_code;
    const int binade =
        mx_is_zero(type, code) ? 0 : mx_float_get_binade(mx_float_decode_absolute(type, code));
    mx_set_case_field(builder, port, block, code);
    mx_set_element(builder, other_port, block, -binade, false, MX_FRACTION_ZERO);
    const size_t lane = mx_draw_block_lane(builder, block);
    mx_set_product(builder, lane, mx_get_port_type(section, other_port) ? 0 : -binade,
                   mx_draw_bool(builder), MX_FRACTION_RANDOM);
    if (mx_get_port_type(section, other_port) && abs(binade) > MAX_SAFE_SCALE_BINADE) {
        mx_set_element(builder, MX_X, lane, 0, mx_draw_bool(builder), MX_FRACTION_ZERO);
        mx_set_element(builder, MX_Y, lane, 0, false, MX_FRACTION_ZERO);
    }
    /* Scale 00 times an element of 1 may underflow, which would mask the other blocks. */
    if (mx_get_dot_block_count(section) > 1 && mx_get_port_type(section, other_port) == type &&
        abs(binade) == mx_get_max_exponent(type) && type->lacks_zero) {
        mx_set_element(builder, other_port, block, binade < 0 ? -binade - 2 : 1 - binade, false,
                       MX_FRACTION_ZERO);
        if (binade < 0)
            mx_set_product_of_twos(builder, lane);
    }
}

static void build_scales(struct mx_case_builder *builder, uint64_t index)
{
    const struct mx_section *section = builder->section;
    mx_set_all_scales(builder, 0, false);
    for (size_t block = 0; block < mx_get_dot_block_count(section); block++) {
        const uint64_t code_index = index * mx_get_dot_block_count(section) + block;
        set_scale_code(builder, block,
                       mx_get_port_type(section, MX_X_SCALE) &&
                           (code_index < 256 || !mx_get_port_type(section, MX_Y_SCALE)),
                       code_index % 256);
    }
}

/*
 * Each block has its own scale decoders. So each gets the codes with one bit set, which decide the
 * test for zero, and with one bit clear, which decide the test for NaN.
 */

constexpr uint64_t SCALE_BIT_COUNT = 8;

static uint64_t count_scale_bits(const struct mx_section *section)
{
    return mx_get_dot_shape(section) == MX_SHAPE_WHOLE_BLOCKS ? 4 * SCALE_BIT_COUNT : 0;
}

static void build_scale_bits(struct mx_case_builder *builder, uint64_t index)
{
    const struct mx_section *section = builder->section;
    const bool is_operand_a = mx_get_port_type(section, MX_X_SCALE) &&
                              (index & 1 || !mx_get_port_type(section, MX_Y_SCALE));
    const struct mx_type *type = mx_get_port_type(section, is_operand_a ? MX_X_SCALE : MX_Y_SCALE);
    const uint64_t nan = type->max_code + 1;
    mx_set_all_scales(builder, 0, false);
    for (size_t block = 0; block < mx_get_dot_block_count(section); block++) {
        /* NOLINTNEXTLINE(clang-analyzer-core.DivideZero): the NaN code is not 0 */
        const uint64_t bit = (index / 4 + block) % (uint64_t)mx_get_bit_length(nan);
        set_scale_code(builder, block, is_operand_a, (index & 2 ? nan : 0) ^ UINT64_C(1) << bit);
    }
}

/* A subnormal in every lane of one operand, with sums that stay exact. */

/* Two binary choices: a sign, and an operand, a second sign or a pairing of lanes. */
static uint64_t count_sign_variants(const struct mx_section *)
{
    return 4;
}

static void build_subnormals(struct mx_case_builder *builder, uint64_t index)
{
    enum mx_port_id port = index % 2 ? MX_X : MX_Y, other_port = index % 2 ? MX_Y : MX_X;
    const struct mx_type *type = mx_get_port_type(builder->section, port);
    mx_set_all_scales(builder, mx_draw_safe_scale(builder, mx_get_min_exponent(type)), false);
    for (size_t lane = 0; lane < mx_get_lane_count(builder->section); lane++) {
        uint64_t fraction =
            1 + mx_random_draw_below(&builder->random,
                                     mx_make_low_mask(MX_MAX(MX_MIN(type->fraction_bits, 8), 1)));
        mx_set_case_field(
            builder, port, lane,
            mx_apply_sign(type, index / 2, fraction << MX_MAX(type->fraction_bits - 8, 0)));
        mx_set_element(builder, other_port, lane, 0, false, MX_FRACTION_ZERO);
    }
}

/* The widest sums that narrow elements can make: the largest products, and one of the smallest. */

constexpr int WIDEST_SUM_COUNT = 12;

static uint64_t count_widest_sums(const struct mx_section *section)
{
    struct mx_exponent_range range = mx_get_element_product_range(section);
    return range.high - range.low < mx_types[MX_F32].fraction_bits ? WIDEST_SUM_COUNT : 0;
}

static void build_widest_sum(struct mx_case_builder *builder, uint64_t index)
{
    const struct mx_section *section = builder->section;
    const struct mx_type *a = mx_get_port_type(section, MX_X), *b = mx_get_port_type(section, MX_Y);
    struct mx_exponent_range range = mx_get_element_product_range(section);
    size_t lane_count = mx_get_lane_count(section),
           max_product_count = index % 2 ? lane_count : MX_MIN(lane_count, 3);
    mx_set_all_scales(builder, mx_draw_safe_scale(builder, range.high + 2), false);
    for (size_t lane = 0; lane < max_product_count; lane++) {
        mx_set_case_field(builder, MX_X, lane, mx_apply_sign(a, true, a->max_code + a->is_integer));
        mx_set_case_field(builder, MX_Y, lane, mx_apply_sign(b, true, b->max_code + b->is_integer));
    }
    mx_set_product(builder, max_product_count - 1, range.low + (int)(index / 2), false,
                   MX_FRACTION_ZERO);
}

/* Products that cancel in pairs, to a sum of zero. */
static void build_zero_sum(struct mx_case_builder *builder, uint64_t index)
{
    size_t lane_count = mx_get_lane_count(builder->section), pair_count = lane_count / 2;
    int exponent = mx_set_scales_for_random_product(builder, false);
    for (size_t i = 0; i < pair_count; i++) {
        size_t lane = index % 2 ? i : 2 * i;
        mx_set_product(builder, lane, exponent, mx_draw_bool(builder), MX_FRACTION_RANDOM);
        mx_set_negated_product(builder, index % 2 ? lane + pair_count : lane + 1, lane);
    }
}

const struct mx_family mx_dot_operand_families[] = {
    {"exact-sum", MX_DIRECTED, count_exact_sums, mx_build_exact_sum},
    {"lane", MX_DIRECTED, mx_get_sampled_lane_count, build_lane},
    {"code", MX_CROSS, count_codes, build_codes},
    {"scale", MX_CROSS, count_scales, build_scales},
    {"scale-bits", MX_CROSS, count_scale_bits, build_scale_bits},
    {"subnormals", MX_DIRECTED, count_sign_variants, build_subnormals},
    {"widest-sum", MX_DIRECTED, count_widest_sums, build_widest_sum},
    {"zero-sum", MX_DIRECTED, count_sign_variants, build_zero_sum},
    {.name = nullptr},
};
