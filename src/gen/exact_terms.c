/* Writes terms that lie on a grid, so that their sum is exact. */
#include "gen/exact_terms.h"

#include <stdlib.h>

/* Beyond this exponent, a term's scales times one large or small element could leave Float32. */
constexpr int MAX_MODERATE_EXPONENT = 80;

/* Replaces the fraction of a field that is a power of two by the `bit_count` bits of `fraction`. */
static void set_fraction(struct mx_case_builder *builder, enum mx_port_id port, size_t lane,
                         uint64_t fraction, int bit_count)
{
    const struct mx_type *type = mx_get_port_type(builder->section, port);
    const uint64_t code = mx_get_case_field(builder, port, lane);
    const struct mx_float value =
        mx_float_make(UINT64_C(1) << bit_count | fraction,
                      mx_float_get_binade(mx_float_decode_absolute(type, code)) - bit_count);
    mx_set_case_field(
        builder, port, lane,
        mx_apply_sign(type, mx_is_negative(type, code), mx_truncate_to_code(type, value)));
}

/* A subnormal has fewer than its type. */
static int count_fraction_bits(const struct mx_case_builder *builder, enum mx_port_id port,
                               size_t lane)
{
    const struct mx_type *type = mx_get_port_type(builder->section, port);
    if (!type)
        return 0;
    const struct mx_float value =
        mx_float_decode_absolute(type, mx_get_case_field(builder, port, lane));
    return mx_get_bit_length(value.significand | 1) - 1;
}

int mx_add_fraction_bits(struct mx_case_builder *builder, enum mx_port_id port, size_t lane,
                         int bit_count)
{
    bit_count = MX_MIN(bit_count, count_fraction_bits(builder, port, lane));
    if (bit_count <= 0)
        return 0;
    set_fraction(builder, port, lane, mx_random_draw_bits(&builder->random, bit_count) | 1,
                 bit_count);
    return bit_count;
}

int mx_add_product_bits(struct mx_case_builder *builder, size_t lane, int bit_count)
{
    const enum mx_port_id port = mx_draw_bool(builder) ? MX_X : MX_Y;
    const int first_count = mx_add_fraction_bits(builder, port, lane, bit_count);
    return first_count +
           mx_add_fraction_bits(builder, port == MX_X ? MX_Y : MX_X, lane, bit_count - first_count);
}

void mx_add_leading_product_bit(struct mx_case_builder *builder, size_t lane)
{
    const enum mx_port_id port = mx_draw_bool(builder) ? MX_X : MX_Y;
    const int bit_count = MX_MIN(count_fraction_bits(builder, port, lane),
                                 mx_get_observable_width(builder->section) / 2);
    if (bit_count > 0)
        set_fraction(builder, port, lane, 1, bit_count);
}

void mx_set_term_on_grid(struct mx_case_builder *builder, size_t lane, int exponent,
                         bool is_negative, int grid_exponent)
{
    const int product_exponent =
        exponent - mx_get_block_scale_binade(builder, mx_get_block_index(builder->section, lane));
    if (product_exponent !=
        mx_clamp(product_exponent, mx_get_element_product_range(builder->section)))
        return;
    mx_set_product(builder, lane, product_exponent, is_negative, MX_FRACTION_ZERO);
    mx_add_product_bits(builder, lane, exponent - grid_exponent);
}

void mx_set_addend_on_grid(struct mx_case_builder *builder, int exponent, bool is_negative,
                           int grid_exponent)
{
    const bool is_float = mx_get_port_type(builder->section, MX_ADDEND) != nullptr;
    mx_set_addend(builder, exponent, is_negative, is_float ? MX_FRACTION_ZERO : MX_FRACTION_RANDOM);
    mx_add_fraction_bits(builder, MX_ADDEND, 0, exponent - grid_exponent);
}

void mx_set_scaled_power(struct mx_case_builder *builder, size_t lane, int exponent,
                         bool is_negative, bool is_in_scales)
{
    const struct mx_section *section = builder->section;
    const struct mx_exponent_range scales = mx_get_scale_product_range(section),
                                   products = mx_get_element_product_range(section);
    const bool has_random_elements = !is_in_scales && abs(exponent) <= MAX_MODERATE_EXPONENT;
    const int preferred_exponent =
        has_random_elements
            ? mx_draw_between(builder, mx_get_min_normal_product(section), products.high)
            : 0;
    const int scale = mx_clamp(exponent - preferred_exponent, scales);
    mx_set_block_scales(builder, mx_get_block_index(section, lane), scale, false);
    mx_set_product(builder, lane, exponent - scale, is_negative, MX_FRACTION_ZERO);
    if (has_random_elements || scale != exponent || mx_get_port_type(section, MX_X)->is_unsigned)
        return;
    mx_set_element(builder, MX_X, lane, 0, is_negative, MX_FRACTION_ZERO);
    mx_set_element(builder, MX_Y, lane, 0, false, MX_FRACTION_ZERO);
}

int mx_set_scales_for_product(struct mx_case_builder *builder, int product_exponent)
{
    const int scale =
        mx_clamp(mx_clamp(mx_draw_safe_scale(builder, product_exponent) + product_exponent,
                          mx_get_normal_result_range(builder->section)) -
                     product_exponent,
                 mx_get_scale_product_range(builder->section));
    mx_set_all_scales(builder, scale, false);
    return scale + product_exponent;
}
