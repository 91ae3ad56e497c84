/* Dot families for the addend's own decoder, and for its path through the normaliser. */
#include "gen/exact_terms.h"

/* Products reach the other binades, if they reach both ends of the addend's range. */
constexpr int LOW_NORMAL_BINADE_COUNT = 4;

/* Zero products leave the addend as the result, in each binade that they seldom reach. */
static uint64_t count_addend_binades(const struct mx_section *section)
{
    if (!mx_get_port_type(section, MX_ADDEND))
        return 0;
    const struct mx_exponent_range addends = mx_get_addend_range(section),
                                   terms = mx_get_term_range(section);
    const int end = terms.low <= addends.low && terms.high >= addends.high
                        ? mx_get_normal_result_range(section).low + LOW_NORMAL_BINADE_COUNT
                        : addends.high + 1;
    return (uint64_t)(end - addends.low);
}

static void build_addend_binade(struct mx_case_builder *builder, uint64_t index)
{
    const int binade = mx_get_addend_range(builder->section).low + (int)index;
    mx_set_all_scales(builder, 0, false);
    mx_set_addend_on_grid(builder, binade, mx_draw_bool(builder),
                          mx_get_grid_exponent(builder->section, binade));
}

/*
 * The codes that differ from Inf in one bit, and from zero in one exponent bit: each input of the
 * gates that detect an Inf, a NaN and a subnormal decides the class once.
 */
static uint64_t count_addend_codes(const struct mx_section *section)
{
    const struct mx_type *type = mx_get_port_type(section, MX_ADDEND);
    return type ? (uint64_t)(2 * (type->bit_width - 1) - type->fraction_bits) : 0;
}

static void build_addend_code(struct mx_case_builder *builder, uint64_t index)
{
    const struct mx_type *type = mx_get_port_type(builder->section, MX_ADDEND);
    const uint64_t magnitude_bits = (uint64_t)type->bit_width - 1,
                   magnitude = index < magnitude_bits
                                   ? (type->max_code + 1) ^ UINT64_C(1) << index
                                   : UINT64_C(1) << (index - magnitude_bits) << type->fraction_bits;
    mx_set_all_scales(builder, 0, false);
    mx_set_case_field(builder, MX_ADDEND, 0, mx_apply_sign(type, mx_draw_bool(builder), magnitude));
}

const struct mx_family mx_dot_addend_families[] = {
    {"addend-binade", MX_CROSS, count_addend_binades, build_addend_binade},
    {"addend-code", MX_CROSS, count_addend_codes, build_addend_code},
    {.name = nullptr},
};
