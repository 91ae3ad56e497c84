/* Dot families with random codes in every lane, and the sweep of all pairs of codes. */
#include "gen/exact_terms.h"

static uint64_t count_random_codes(const struct mx_section *)
{
    return 16;
}

static void build_random_codes(struct mx_case_builder *builder, uint64_t index)
{
    const struct mx_section *section = builder->section;
    int exponent = mx_get_element_product_range(section).high;
    if (index % 2 ||
        mx_get_safe_range(section).high - mx_get_scale_product_range(section).low < exponent)
        exponent = mx_set_scales_for_random_product(builder, true);
    else
        mx_set_all_scales(builder, mx_draw_safe_scale(builder, exponent), true);
    int scale = mx_get_block_scale_binade(builder, 0);
    for (size_t block = 1; block < mx_get_dot_block_count(section); block++)
        mx_set_block_scales(builder, block, scale - mx_random_draw_between(&builder->random, 0, 6),
                            true);
    mx_set_random_products(
        builder, (struct mx_lane_range){.first = 0, .end = mx_get_lane_count(section)}, exponent);
    mx_set_addend_near(builder, exponent, MX_FRACTION_RANDOM);
}

/* Whether some product is so large that the sum could overflow. */
static bool has_large_term(const struct mx_case_builder *builder)
{
    const struct mx_section *section = builder->section;
    const struct mx_type *a = mx_get_port_type(section, MX_X), *b = mx_get_port_type(section, MX_Y);
    const int threshold = mx_get_normal_result_range(section).high -
                          mx_count_carry_bits(mx_get_lane_count(section) + 1) - 2;
    for (size_t lane = 0; lane < mx_get_lane_count(section); lane++) {
        const uint64_t x = mx_get_case_field(builder, MX_X, lane),
                       y = mx_get_case_field(builder, MX_Y, lane);
        if (!mx_is_zero(a, x) && !mx_is_zero(b, y) &&
            mx_float_get_binade(mx_float_decode_absolute(a, x)) +
                    mx_float_get_binade(mx_float_decode_absolute(b, y)) +
                    mx_get_block_scale_binade(builder, mx_get_block_index(section, lane)) >=
                threshold)
            return true;
    }
    return false;
}

/* Beside an overflow, one term of the other sign can make acc=any permit every result. */
static void align_signs(struct mx_case_builder *builder)
{
    const struct mx_section *section = builder->section;
    const struct mx_type *a = mx_get_port_type(section, MX_X), *b = mx_get_port_type(section, MX_Y);
    const bool is_negative =
        section->keys.addend
            ? mx_is_negative(mx_get_result_type(section), mx_get_case_field(builder, MX_ADDEND, 0))
            : mx_draw_bool(builder);
    for (size_t lane = 0; lane < mx_get_lane_count(section); lane++) {
        const uint64_t x = mx_get_case_field(builder, MX_X, lane),
                       y = mx_get_case_field(builder, MX_Y, lane);
        mx_set_case_field(builder, MX_X, lane,
                          mx_apply_sign(a, is_negative != mx_is_negative(b, y),
                                        MX_MIN(mx_get_magnitude(a, x), a->max_code)));
    }
}

/* Uniformly random finite codes, whether or not the sum stays in range. */
static void build_random_bits(struct mx_case_builder *builder, uint64_t index)
{
    static const enum mx_port_id ports[] = {MX_X, MX_Y, MX_X_SCALE, MX_Y_SCALE, MX_ADDEND};
    build_random_codes(builder, index);
    for (size_t i = 0; i < MX_ARRAY_SIZE(ports); i++) {
        const struct mx_port *port = &builder->section->ports[ports[i]];
        for (size_t lane = 0; port->type && lane < port->lane_count; lane++)
            mx_set_case_field(builder, ports[i], lane, mx_draw_finite_code(builder, port->type));
    }
    if (builder->section->keys.acc == MX_ACC_ANY && mx_get_result_type(builder->section) &&
        has_large_term(builder))
        align_signs(builder);
}

/* The base of the runs in one_field.c. Whichever scale they raise, only one sign can overflow. */
static void build_one_sign_sum(struct mx_case_builder *builder, uint64_t index)
{
    mx_build_exact_sum(builder, index % 2);
}

static uint64_t count_pairs(const struct mx_section *section)
{
    int bits =
        mx_get_port_type(section, MX_X)->bit_width + mx_get_port_type(section, MX_Y)->bit_width;
    return bits <= 16 ? UINT64_C(1) << bits : 0;
}

static void build_pair(struct mx_case_builder *builder, uint64_t index)
{
    int a_bits = mx_get_port_type(builder->section, MX_X)->bit_width;
    size_t lane = mx_draw_lane(builder);
    mx_set_all_scales(
        builder, mx_draw_safe_scale(builder, mx_get_element_product_range(builder->section).high),
        false);
    mx_set_case_field(builder, MX_X, lane, index & mx_make_low_mask(a_bits));
    mx_set_case_field(builder, MX_Y, lane, index >> a_bits);
}

const struct mx_family mx_dot_random_code_families[] = {
    {"random-codes", MX_DIRECTED, count_random_codes, build_random_codes},
    {"bulk-one-sign", MX_BULK, nullptr, build_one_sign_sum},
    {"bulk-codes", MX_BULK, nullptr, build_random_codes},
    {"bulk-exact", MX_BULK, nullptr, mx_build_exact_sum},
    {"random-bits", MX_BULK, nullptr, build_random_bits},
    {"every-pair", MX_SWEEP, count_pairs, build_pair},
    {.name = nullptr},
};
