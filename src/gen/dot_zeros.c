/* Dot families for zeros with large exponents, which must not move the alignment window. */
#include "gen/exact_terms.h"

/* What the elements of a zero product are. */
enum zero_kind {
    ZERO_TIMES_LARGEST,
    LARGEST_TIMES_ZERO,
    ZERO_TIMES_ZERO,
    ZERO_KIND_COUNT
};

static void set_zeros(struct mx_case_builder *builder, struct mx_lane_range lanes,
                      enum zero_kind kind)
{
    const struct mx_type *a = mx_get_port_type(builder->section, MX_X),
                         *b = mx_get_port_type(builder->section, MX_Y);
    for (size_t lane = lanes.first; lane < lanes.end; lane++) {
        const uint32_t signs = mx_random_draw_word(&builder->random);
        mx_set_case_field(
            builder, MX_X, lane,
            mx_apply_sign(a, signs & 1, kind == LARGEST_TIMES_ZERO ? a->max_code : 0));
        mx_set_case_field(
            builder, MX_Y, lane,
            mx_apply_sign(b, signs & 2, kind == ZERO_TIMES_LARGEST ? b->max_code : 0));
    }
}

/* The exponent of the zeros' scales, and that of the sum, 2^`octave` or more binades below it. */
struct zero_exponents {
    int scale, sum;
};

static struct zero_exponents draw_zero_exponents(struct mx_case_builder *builder, int octave,
                                                 struct mx_exponent_range sums)
{
    const struct mx_section *section = builder->section;
    const struct mx_exponent_range scales = mx_get_scale_product_range(section);
    const int max_scale = MX_MIN(scales.high, mx_get_normal_result_range(section).high),
              distance = mx_draw_between(builder, 1 << octave,
                                         MX_MIN((2 << octave) - 1, max_scale - sums.low));
    const struct mx_exponent_range range = {.low = MX_MAX(sums.low, scales.low - distance),
                                            .high = max_scale - distance};
    /* Centred on 1, so that no factors overflow where the range allows. */
    const int sum = mx_clamp(mx_draw_between(builder, -8, 8) - distance / 2, range);
    return (struct zero_exponents){.scale = sum + distance, .sum = sum};
}

/* Two terms in one block, the second as far below the first as an exact sum allows. */
static void set_wide_block_sum(struct mx_case_builder *builder, size_t block, int exponent)
{
    const struct mx_section *section = builder->section;
    const struct mx_exponent_range products = mx_get_element_product_range(section);
    const struct mx_lane_range lanes = mx_get_block_lanes(section, block);
    const int scale = mx_clamp(exponent - products.high, mx_get_scale_product_range(section)),
              grid = mx_get_grid_exponent(section, exponent);
    const bool is_negative = mx_draw_bool(builder);
    mx_set_block_scales(builder, block, scale, false);
    mx_set_term_on_grid(builder, lanes.end - 1, MX_MAX(grid, scale + products.low), is_negative,
                        grid);
    mx_set_term_on_grid(builder, lanes.first, exponent, is_negative, exponent);
}

static uint64_t count_zero_blocks(const struct mx_section *section)
{
    return ZERO_KIND_COUNT * (uint64_t)mx_count_zero_octaves(section, MX_PAIR_BLOCKS);
}

/* One block holds the sum, and all the others are zeros. */
static void build_zero_blocks(struct mx_case_builder *builder, uint64_t index)
{
    const struct mx_section *section = builder->section;
    const struct zero_exponents exponents = draw_zero_exponents(
        builder, (int)(index / ZERO_KIND_COUNT), mx_get_leading_term_range(section));
    const size_t block =
        (size_t)((index + index / ZERO_KIND_COUNT) % mx_get_dot_block_count(section));
    mx_set_all_scales(builder, exponents.scale, false);
    set_zeros(builder, (struct mx_lane_range){0, mx_get_lane_count(section)},
              index % ZERO_KIND_COUNT);
    set_wide_block_sum(builder, block, exponents.sum);
}

static uint64_t count_zeros_over_addend(const struct mx_section *section)
{
    return 2 * (uint64_t)ZERO_KIND_COUNT *
           (uint64_t)mx_count_zero_octaves(section, MX_PAIR_ADDEND_BELOW);
}

/*
 * The addend has all its bits. In odd cases the least product is there too, since a unit may
 * bypass its adder when every product is zero.
 */
static void build_zeros_over_addend(struct mx_case_builder *builder, uint64_t index)
{
    const struct mx_section *section = builder->section;
    struct zero_exponents exponents = draw_zero_exponents(
        builder, (int)(index / 2 / ZERO_KIND_COUNT), mx_get_normal_result_range(section));
    const bool is_negative = mx_draw_bool(builder);
    mx_set_all_scales(builder, exponents.scale, false);
    set_zeros(builder, (struct mx_lane_range){0, mx_get_lane_count(section)},
              index / 2 % ZERO_KIND_COUNT);
    if (index % 2) {
        const int min_product = mx_get_element_product_range(section).low;
        mx_set_product(builder, mx_draw_lane(builder), min_product, !is_negative, MX_FRACTION_ZERO);
        exponents.sum = exponents.scale + mx_draw_between(builder, min_product + 1,
                                                          mx_get_min_normal_product(section));
    }
    mx_set_addend_on_grid(builder, exponents.sum, is_negative,
                          mx_get_grid_exponent(section, exponents.sum));
}

/* The smallest products among zero products of their own block. */
static uint64_t count_zeros_over_products(const struct mx_section *section)
{
    return mx_get_lane_count(section) > 1 ? 2 * ZERO_TIMES_ZERO : 0;
}

static void build_zeros_over_products(struct mx_case_builder *builder, uint64_t index)
{
    const int min_product = mx_get_element_product_range(builder->section).low,
              exponent = min_product + (int)(index / ZERO_TIMES_ZERO) * 2;
    mx_set_scales_for_product(builder, exponent);
    set_zeros(builder, (struct mx_lane_range){0, mx_get_lane_count(builder->section)},
              index % ZERO_TIMES_ZERO);
    const size_t lane = mx_draw_lane(builder);
    mx_set_product(builder, lane, exponent, mx_draw_bool(builder), MX_FRACTION_ALL_ONES);
}

const struct mx_family mx_dot_zero_families[] = {
    {"zero-blocks", MX_CROSS, count_zero_blocks, build_zero_blocks},
    {"zeros-over-addend", MX_CROSS, count_zeros_over_addend, build_zeros_over_addend},
    {"zeros-over-products", MX_CROSS, count_zeros_over_products, build_zeros_over_products},
    {.name = nullptr},
};
