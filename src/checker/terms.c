/* Reads the terms of a dot product: the exact scaled products and the addends. */
#include "checker/terms.h"

/* The binade of zero: below that of any term. */
constexpr int ZERO_BINADE = -100000;

struct partial_product {
    struct mx_float value;
    struct mx_float
        aligned_size; /* the magnitude by which hardware aligns it; see multiply_by_code */

    int max_exponent, min_exponent; /* as in struct mx_terms */
    bool is_negative, is_finite, has_odd_scale;
};

static struct partial_product make_power_of_two(int exponent)
{
    const struct mx_float power = mx_float_make(1, exponent);
    return (struct partial_product){
        .value = power, .aligned_size = power, .min_exponent = exponent, .is_finite = true};
}

static inline void widen_exponents(struct partial_product *product, struct mx_float factor)
{
    if (factor.significand == 0)
        return;
    product->max_exponent += MX_MAX(mx_float_get_binade(factor) + 1, 0);
    product->min_exponent += MX_MIN(factor.exponent, 0);
}

static inline void multiply_by_code(struct partial_product *product, const struct mx_type *type,
                                    uint64_t code)
{
    product->is_negative ^= mx_is_negative(type, code);
    if (!mx_is_finite(type, code)) {
        product->is_finite = false;
        return;
    }
    struct mx_float factor = mx_float_decode_absolute(type, code);
    /* Hardware aligns a subnormal as the smallest normal, and every INT8 element as 1. */
    bool aligns_as_min_normal = type->is_integer || factor.significand >> type->fraction_bits == 0;
    product->aligned_size = aligns_as_min_normal
                                ? mx_float_ldexp(product->aligned_size, mx_get_min_exponent(type))
                                : mx_float_multiply(product->aligned_size, factor);
    product->value = mx_float_multiply(product->value, factor);
    widen_exponents(product, factor);
}

static void multiply_by_field(struct partial_product *product, const struct mx_terms *terms,
                              enum mx_port_id port, size_t lane)
{
    const struct mx_port *port_info = &terms->batch->section->ports[port];
    if (port_info->lane_count)
        multiply_by_code(product, port_info->type,
                         mx_get_field(terms->batch, port, terms->row, lane));
}

static inline void add_term(struct mx_terms *terms, const struct partial_product *product,
                            bool zeros_align)
{
    const bool is_zero = product->value.significand == 0;
    terms->max_exponent = MX_MAX(terms->max_exponent, product->max_exponent);
    if (!is_zero)
        terms->min_exponent = MX_MIN(terms->min_exponent, product->min_exponent);
    terms->has_inf |= !product->is_finite;
    if (!product->is_finite || (is_zero && !zeros_align))
        return;
    const int alignment = mx_float_get_binade(product->aligned_size);
    terms->max_alignment = MX_MAX(terms->max_alignment, alignment);
    terms->size_excess =
        MX_MAX(terms->size_excess,
               alignment - (is_zero ? ZERO_BINADE : mx_float_get_binade(product->value)));
    if (is_zero)
        return;
    struct mx_term *term = &terms->items[terms->count++];
    term->magnitude = product->value;
    term->is_negative = product->is_negative;
    term->has_odd_scale = product->has_odd_scale;
    mx_clear_range_effects(term);
    terms->negative_count += product->is_negative;
}

/* Multiplies the products by alpha and the tensor scales, in double precision. */
static void scale_products(struct mx_terms *terms, const struct mx_factor *factor)
{
    struct partial_product parts = make_power_of_two(0);
    for (size_t part = 0; part < MX_FACTOR_PART_COUNT; part++)
        if (isfinite(mx_get_factor_part(factor, part)))
            widen_exponents(&parts,
                            mx_float_from_double_magnitude(mx_get_factor_part(factor, part)));
    terms->max_exponent += parts.max_exponent;
    terms->min_exponent += parts.min_exponent;
    terms->has_inf |= !isfinite(factor->value);
    if (!isnormal(factor->value)) {
        terms->count = terms->negative_count = 0;
        terms->max_alignment = ZERO_BINADE;
        return;
    }
    terms->is_off_grid = !factor->is_power_of_two;
    terms->max_alignment += ilogb(factor->value) + terms->is_off_grid;
    for (struct mx_term *term = terms->items; term < terms->items + terms->count; term++) {
        term->magnitude = mx_float_from_double_magnitude(
            mx_float_magnitude_to_double(term->magnitude) * factor->value);
        term->is_negative ^= factor->value < 0;
    }
    if (factor->value < 0)
        terms->negative_count = terms->count - terms->negative_count;
}

static void add_epilogue_addend(struct mx_terms *terms, double addend)
{
    struct partial_product product = {.is_negative = addend < 0, .is_finite = isfinite(addend)};
    if (product.is_finite)
        product.value = product.aligned_size = mx_float_from_double_magnitude(addend);
    widen_exponents(&product, product.value);
    add_term(terms, &product, false);
}

struct mx_terms mx_read_terms(const struct mx_batch *batch, size_t row,
                              const struct mx_epilogue *epilogue, struct mx_term *items)
{
    const struct mx_section *section = batch->section;
    const struct mx_type *a_type = section->ports[MX_X].type, *b_type = section->ports[MX_Y].type;
    size_t length = (size_t)section->keys.length, block_size = (size_t)section->keys.block;
    bool zeros_align = section->keys.zeros_align;
    struct mx_terms terms = {.batch = batch,
                             .row = row,
                             .epilogue = epilogue,
                             .items = items,
                             .max_alignment = ZERO_BINADE};

    struct partial_product tensor_scales = make_power_of_two(-section->keys.down_scale);
    multiply_by_field(&tensor_scales, &terms, MX_X_TENSOR, 0);
    multiply_by_field(&tensor_scales, &terms, MX_Y_TENSOR, 0);
    terms.is_off_grid =
        tensor_scales.value.significand && !mx_float_is_power_of_two(tensor_scales.value);
    for (size_t first_lane = 0; first_lane < length; first_lane += block_size) {
        struct partial_product scales = tensor_scales;
        multiply_by_field(&scales, &terms, MX_X_SCALE, first_lane / block_size);
        multiply_by_field(&scales, &terms, MX_Y_SCALE, first_lane / block_size);
        scales.has_odd_scale = !mx_float_is_power_of_two(scales.value);
        for (size_t lane = first_lane; lane < MX_MIN(first_lane + block_size, length); lane++) {
            struct partial_product term = scales;
            multiply_by_code(&term, a_type, mx_get_field(batch, MX_X, row, lane));
            multiply_by_code(&term, b_type, mx_get_field(batch, MX_Y, row, lane));
            add_term(&terms, &term, zeros_align);
        }
    }
    if (section->keys.addend) {
        struct partial_product addend = make_power_of_two(0);
        multiply_by_field(&addend, &terms, MX_ADDEND, 0);
        add_term(&terms, &addend, zeros_align);
    }
    if (epilogue) {
        scale_products(&terms, epilogue->factor);
        add_epilogue_addend(&terms, (double)epilogue->beta * epilogue->c);
        add_epilogue_addend(&terms, epilogue->bias);
    }
    return terms;
}
