/* Dot families for NaN, Inf and signed zeros. */
#include "gen/exact_terms.h"

static bool has_inf(const struct mx_type *type)
{
    return type && type->specials == MX_IEEE_SPECIALS;
}

static bool has_nan(const struct mx_type *type)
{
    return type && type->specials != MX_NO_SPECIALS;
}

static enum mx_port_id get_other_port(enum mx_port_id port)
{
    return port == MX_X ? MX_Y : MX_X;
}

/* Writes an Inf whose product with the other operand's element has the sign `is_negative`. */
static void set_inf_product(struct mx_case_builder *builder, enum mx_port_id port, size_t lane,
                            bool is_negative)
{
    const struct mx_type *type = mx_get_port_type(builder->section, port);
    const bool is_other_negative =
        mx_is_negative(mx_get_port_type(builder->section, get_other_port(port)),
                       mx_get_case_field(builder, get_other_port(port), lane));
    mx_set_case_field(builder, port, lane,
                      mx_apply_sign(type, is_negative != is_other_negative, type->max_code + 1));
}

static void set_nan(struct mx_case_builder *builder, enum mx_port_id port, size_t lane)
{
    const struct mx_type *type = mx_get_port_type(builder->section, port);
    uint64_t nan_index = mx_random_draw_word(&builder->random);
    if (has_nan(type))
        mx_set_case_field(builder, port, lane, mx_get_nth_nan(type, nan_index / 2, nan_index % 2));
}

/* A position is a lane of an operand. Other shapes than whole blocks alternate the operands. */
static uint64_t count_positions(const struct mx_section *section)
{
    return mx_get_sampled_lane_count(section) * (mx_has_lane_crosses(section) ? 2 : 1);
}

static enum mx_port_id get_position_port(const struct mx_section *section, uint64_t index,
                                         bool (*has_special)(const struct mx_type *))
{
    bool is_operand_a = (index + index / mx_get_sampled_lane_count(section) *
                                     (mx_get_sampled_lane_count(section) + 1)) %
                        2;
    return (is_operand_a && has_special(mx_get_port_type(section, MX_X))) ||
                   !has_special(mx_get_port_type(section, MX_Y))
               ? MX_X
               : MX_Y;
}

/* Each position gets `variant_count` cases, or one in a shape with no crosses for each lane. */
static uint64_t count_special_cases(const struct mx_section *section,
                                    bool (*has_special)(const struct mx_type *),
                                    uint64_t variant_count)
{
    if (!has_special(mx_get_port_type(section, MX_X)) &&
        !has_special(mx_get_port_type(section, MX_Y)))
        return 0;
    return count_positions(section) * (mx_has_lane_crosses(section) ? variant_count : 1);
}

/* Each payload of an 8-bit type; the positions share those of a wider one. */
static uint64_t count_nan_payloads(const struct mx_section *section)
{
    const struct mx_type *e5m2 = &mx_types[MX_E5M2];
    return mx_get_port_type(section, MX_X) == e5m2 || mx_get_port_type(section, MX_Y) == e5m2
               ? (uint64_t)e5m2->fraction_bits + 1
               : 1;
}

static uint64_t count_lane_nans(const struct mx_section *section)
{
    return count_special_cases(section, has_nan, count_nan_payloads(section));
}

static void build_lane_nan(struct mx_case_builder *builder, uint64_t index)
{
    const struct mx_section *section = builder->section;
    const uint64_t position = index % count_positions(section),
                   variant = index / count_positions(section) + position / 2;
    const enum mx_port_id port = get_position_port(section, position, has_nan);
    mx_build_exact_sum(builder, position);
    mx_set_case_field(builder, port, mx_get_sampled_lane(section, position),
                      mx_get_nth_nan(mx_get_port_type(section, port), variant, variant % 2));
}

enum inf_variant {
    POSITIVE_INF_PRODUCT,
    NEGATIVE_INF_PRODUCT,
    INF_TIMES_ZERO,
    INF_VARIANT_COUNT
};

static uint64_t count_lane_infs(const struct mx_section *section)
{
    return count_special_cases(section, has_inf, INF_VARIANT_COUNT);
}

static void build_lane_inf(struct mx_case_builder *builder, uint64_t index)
{
    const struct mx_section *section = builder->section;
    const uint64_t position = index % count_positions(section);
    const enum inf_variant variant =
        (index / count_positions(section) + position / 2) % INF_VARIANT_COUNT;
    const enum mx_port_id port = get_position_port(section, position, has_inf);
    const size_t lane = mx_get_sampled_lane(section, position);
    mx_build_exact_sum(builder, index / count_positions(section) + position);
    if (variant == INF_TIMES_ZERO)
        mx_set_case_field(builder, get_other_port(port), lane,
                          mx_apply_sign(mx_get_port_type(section, get_other_port(port)),
                                        mx_draw_bool(builder), 0));
    set_inf_product(builder, port, lane,
                    variant == INF_TIMES_ZERO ? mx_draw_bool(builder)
                                              : variant == NEGATIVE_INF_PRODUCT);
}

/*
 * Inf products of one sign in all the lanes or in half of them. In each lane, the other element has
 * each bit of its magnitude alone, so a lane that reads it as zero, or inverts a sign, gives NaN.
 */

constexpr uint64_t MANY_INF_VARIANT_COUNT = 8; /* by sign, operand and density */

static uint64_t count_many_infs(const struct mx_section *section)
{
    const struct mx_type *a = mx_get_port_type(section, MX_X), *b = mx_get_port_type(section, MX_Y);
    return has_inf(a) || has_inf(b)
               ? MANY_INF_VARIANT_COUNT * (uint64_t)(MX_MAX(a->bit_width, b->bit_width) - 1)
               : 0;
}

static void build_many_infs(struct mx_case_builder *builder, uint64_t index)
{
    const struct mx_section *section = builder->section;
    const bool is_negative = index & 1, is_sparse = index & 4;
    mx_set_all_scales(builder, 0, false);
    mx_set_random_products(builder, (struct mx_lane_range){0, mx_get_lane_count(section)}, 0);
    for (size_t lane = 0; lane < mx_get_lane_count(section); lane++) {
        if (is_sparse && mx_draw_bool(builder))
            continue;
        const enum mx_port_id port = get_position_port(section, index / 2 % 2, has_inf);
        const struct mx_type *other = mx_get_port_type(section, get_other_port(port));
        const uint64_t bit =
            (index / MANY_INF_VARIANT_COUNT + lane) % (uint64_t)(other->bit_width - 1);
        mx_set_case_field(builder, get_other_port(port), lane,
                          mx_apply_sign(other, mx_draw_bool(builder), UINT64_C(1) << bit));
        set_inf_product(builder, port, lane, is_negative);
    }
}

static uint64_t count_nan_scales(const struct mx_section *section)
{
    bool has_scales =
        mx_get_port_type(section, MX_X_SCALE) || mx_get_port_type(section, MX_Y_SCALE);
    return has_scales ? 4 * MX_MIN(mx_get_dot_block_count(section), 64) : 0;
}

/* A NaN scale in each operand of each block, over nonzero elements and over zeros. */
static void build_nan_scale(struct mx_case_builder *builder, uint64_t index)
{
    const struct mx_section *section = builder->section;
    size_t block = mx_get_dot_block_count(section) - 1 - (size_t)(index / 4);
    struct mx_lane_range lanes = mx_get_block_lanes(section, block);
    mx_build_exact_sum(builder, index);
    for (size_t lane = lanes.first; lane < lanes.end && index % 4 >= 2; lane++) {
        mx_set_case_field(builder, MX_X, lane, 0);
        mx_set_case_field(builder, MX_Y, lane, 0);
    }
    bool is_operand_a = (index % 2 && mx_get_port_type(section, MX_X_SCALE)) ||
                        !mx_get_port_type(section, MX_Y_SCALE);
    set_nan(builder, is_operand_a ? MX_X_SCALE : MX_Y_SCALE, block);
}

static uint64_t count_zeros(const struct mx_section *)
{
    return 8;
}

/* Sums of signed zeros, with and without an addend, which must then be the result. */
static void build_zeros(struct mx_case_builder *builder, uint64_t index)
{
    const struct mx_type *a = mx_get_port_type(builder->section, MX_X),
                         *c = mx_get_port_type(builder->section, MX_ADDEND);
    int exponent = mx_set_scales_for_random_product(builder, true);
    if (index % 4 == 3)
        mx_set_zero_products(builder);
    for (size_t lane = 0; lane < mx_get_lane_count(builder->section) && index % 4 != 3; lane++)
        mx_set_case_field(builder, MX_X, lane, mx_apply_sign(a, index % 4 != 0, 0));
    if (c && index % 4 == 2)
        mx_set_case_field(builder, MX_ADDEND, 0, mx_get_sign_bit(c));
    if (index >= 4)
        mx_set_addend_near(builder, exponent, MX_FRACTION_RANDOM);
}

const struct mx_family mx_dot_special_families[] = {
    {"lane-nan", MX_DIRECTED, count_lane_nans, build_lane_nan},
    {"lane-inf", MX_DIRECTED, count_lane_infs, build_lane_inf},
    {"many-infs", MX_DIRECTED, count_many_infs, build_many_infs},
    {"nan-scale", MX_DIRECTED, count_nan_scales, build_nan_scale},
    {"zeros", MX_DIRECTED, count_zeros, build_zeros},
    {.name = nullptr},
};
