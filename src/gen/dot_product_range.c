/* Dot families for products at and beyond the ends of the result's range. */
#include "gen/dot_crosses.h"

constexpr int EXTREME_SCALE_CODE_COUNT = 3;

/*
 * Binades past an end of the range. Cases of several blocks are long, so they use the sparse list.
 */
static const int dense_offsets[] = {-48, -32, -24, -16, -12, -8, -6,  -4,  -3,  -2, -1,
                                    0,   1,   2,   3,   4,   6,  8,   12,  16,  20, 23,
                                    24,  25,  32,  48,  64,  96, 112, 127, 129, 144};
static const int sparse_offsets[] = {-24, -1, 0, 2, 16, 64, 127};

static const enum mx_port_id factor_ports[] = {MX_X,       MX_Y,        MX_X_SCALE,
                                               MX_Y_SCALE, MX_X_TENSOR, MX_Y_TENSOR};

/* The number of binades of normal values of `type` above 1, or below 1 if `is_low`. */
static int get_extent(const struct mx_type *type, bool is_low)
{
    return !type ? 0 : MX_MAX(is_low ? -mx_get_min_exponent(type) : mx_get_max_exponent(type), 0);
}

static int get_product_extent(const struct mx_section *section, bool is_low)
{
    int extent = is_low ? section->keys.down_scale : -section->keys.down_scale;
    for (size_t i = 0; i < MX_ARRAY_SIZE(factor_ports); i++)
        extent += get_extent(mx_get_port_type(section, factor_ports[i]), is_low);
    return extent;
}

static int get_range_extent(const struct mx_section *section, bool is_low)
{
    return MX_MIN(get_extent(mx_get_result_type(section), is_low),
                  get_extent(&mx_types[MX_F32], is_low));
}

/*
 * Writes a product `extent` binades above 1, or below it if `is_low`, whose factors all lie on that
 * side of 1. No partial product is then more extreme than the whole, so a product within the range
 * has one correct result.
 */
static void set_far_product(struct mx_case_builder *builder, size_t lane, int extent, bool is_low,
                            bool is_negative)
{
    const struct mx_section *section = builder->section;
    int remaining = extent + (is_low ? -section->keys.down_scale : section->keys.down_scale);
    int capacity = get_product_extent(section, is_low) - extent + remaining;
    for (size_t i = 0; i < MX_ARRAY_SIZE(factor_ports); i++) {
        const enum mx_port_id port = factor_ports[i];
        const struct mx_exponent_range port_extent = {
            .low = 0, .high = get_extent(mx_get_port_type(section, port), is_low)};
        capacity -= port_extent.high;
        const int factor_extent =
            mx_random_draw_between(&builder->random, mx_clamp(remaining - capacity, port_extent),
                                   mx_clamp(remaining, port_extent));
        const size_t index = port == MX_X || port == MX_Y ? lane
                             : port == MX_X_SCALE || port == MX_Y_SCALE
                                 ? mx_get_block_index(section, lane)
                                 : 0;
        remaining -= factor_extent;
        mx_set_element(builder, port, index, is_low ? -factor_extent : factor_extent,
                       port == MX_X && is_negative,
                       port == MX_Y ? MX_FRACTION_RANDOM : MX_FRACTION_ZERO);
    }
}

/* Returns INT_MAX if `index` is past the last offset. */
static int get_extent_at(const struct mx_section *section, bool is_low, uint64_t index)
{
    const bool is_sparse = mx_get_dot_block_count(section) > 1;
    if (index >= (is_sparse ? MX_ARRAY_SIZE(sparse_offsets) : MX_ARRAY_SIZE(dense_offsets)))
        return INT_MAX;
    return MX_MAX(
        get_range_extent(section, is_low) + (is_sparse ? sparse_offsets : dense_offsets)[index], 0);
}

static uint64_t count_extents(const struct mx_section *section, bool is_low)
{
    uint64_t count = 0;
    while (mx_get_result_type(section) &&
           get_extent_at(section, is_low, count) <= get_product_extent(section, is_low))
        count++;
    return count;
}

static void build_far_product(struct mx_case_builder *builder, uint64_t index, bool is_low)
{
    mx_set_all_scales(builder, 0, false);
    set_far_product(builder, mx_draw_lane(builder), get_extent_at(builder->section, is_low, index),
                    is_low, index % 2);
}

static uint64_t count_high_products(const struct mx_section *section)
{
    return count_extents(section, false);
}

static void build_high_product(struct mx_case_builder *builder, uint64_t index)
{
    build_far_product(builder, index, false);
}

static uint64_t count_low_products(const struct mx_section *section)
{
    return count_extents(section, true);
}

static void build_low_product(struct mx_case_builder *builder, uint64_t index)
{
    build_far_product(builder, index, true);
}

/* A block that underflows must not affect the others, whatever its index. */
static uint64_t count_low_blocks(const struct mx_section *section)
{
    return mx_get_dot_block_count(section) > 1 && !section->keys.tensor_scale
               ? count_low_products(section)
               : 0;
}

static void build_low_block(struct mx_case_builder *builder, uint64_t index)
{
    const struct mx_section *section = builder->section;
    const size_t block_count = mx_get_dot_block_count(section), low_block = index % block_count;
    const size_t other_block =
        (low_block + 1 + mx_random_draw_below(&builder->random, block_count - 1));
    const bool is_negative = mx_draw_bool(builder);
    mx_set_all_scales(builder, mx_draw_safe_scale(builder, 0), false);
    mx_set_product(builder, mx_get_block_lanes(section, other_block % block_count).first, 0,
                   is_negative, MX_FRACTION_RANDOM);
    set_far_product(builder, mx_get_block_lanes(section, low_block).end - 1,
                    get_extent_at(section, true, index), true, index % 2);
}

/*
 * The minimum and the maximum E8M0 scales of each operand, among factors that keep every product of
 * two or more in range. Code 00 is below the range by itself, and needs two elements of 2 or more.
 */
static uint64_t count_extreme_scales(const struct mx_section *section)
{
    const struct mx_type *a = mx_get_port_type(section, MX_X_SCALE),
                         *b = mx_get_port_type(section, MX_Y_SCALE);
    const uint64_t code_count = mx_get_dot_block_count(section) > 1 ? 1 : EXTREME_SCALE_CODE_COUNT;
    return (a && a->lacks_zero) || (b && b->lacks_zero) ? 4 * code_count : 0;
}

static void build_extreme_scale(struct mx_case_builder *builder, uint64_t index)
{
    const struct mx_section *section = builder->section;
    const struct mx_type *a = mx_get_port_type(section, MX_X_SCALE),
                         *b = mx_get_port_type(section, MX_Y_SCALE);
    const bool is_operand_a = a && a->lacks_zero && (index % 2 || !b || !b->lacks_zero);
    const bool is_low = index / 2 % 2;
    const uint64_t step = index / 4;
    const size_t lane = mx_draw_lane(builder), block = mx_get_block_index(section, lane);
    const int other_binade = mx_random_draw_between(&builder->random, 96, 120);
    mx_set_all_scales(builder, 0, false);
    mx_set_element(builder, MX_X_TENSOR, 0, 0, false, MX_FRACTION_ZERO);
    mx_set_element(builder, MX_Y_TENSOR, 0, 0, false, MX_FRACTION_ZERO);
    mx_set_case_field(builder, is_operand_a ? MX_X_SCALE : MX_Y_SCALE, block,
                      is_low ? step : mx_types[MX_E8M0].max_code - step);
    mx_set_element(builder, is_operand_a ? MX_Y_SCALE : MX_X_SCALE, block,
                   is_low ? other_binade : -other_binade, false, MX_FRACTION_ZERO);
    if (is_low) {
        mx_set_product_of_twos(builder, lane);
    } else {
        mx_set_element(builder, MX_X, lane, 0, mx_draw_bool(builder), MX_FRACTION_RANDOM);
        mx_set_element(builder, MX_Y, lane, 0, false, MX_FRACTION_ZERO);
    }
}

/* Each element and scale is its type's least or greatest value: the corners of the exponent path.
 */
constexpr int CORNER_FACTOR_COUNT = 4;

static uint64_t count_corners(const struct mx_section *section)
{
    return mx_get_result_type(section) && mx_has_lane_crosses(section) ? 1 << CORNER_FACTOR_COUNT
                                                                       : 0;
}

static void build_corner(struct mx_case_builder *builder, uint64_t index)
{
    const size_t lane = mx_draw_lane(builder);
    mx_set_all_scales(builder, 0, false);
    for (int i = 0; i < CORNER_FACTOR_COUNT; i++) {
        const enum mx_port_id port = factor_ports[i];
        const bool is_element = port == MX_X || port == MX_Y;
        const struct mx_exponent_range range = mx_get_port_range(builder->section, port);
        mx_set_element(builder, port,
                       is_element ? lane : mx_get_block_index(builder->section, lane),
                       index >> i & 1 ? range.high : range.low, is_element && mx_draw_bool(builder),
                       MX_FRACTION_ALL_ONES);
    }
}

const struct mx_family mx_dot_product_range_families[] = {
    {"high-product", MX_DIRECTED, count_high_products, build_high_product},
    {"low-product", MX_DIRECTED, count_low_products, build_low_product},
    {"low-block", MX_DIRECTED, count_low_blocks, build_low_block},
    {"extreme-scale", MX_DIRECTED, count_extreme_scales, build_extreme_scale},
    {"corner", MX_CROSS, count_corners, build_corner},
    {.name = nullptr},
};
