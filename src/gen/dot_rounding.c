/* A dot family that rounds the sums of many products, to normal and subnormal results. */
#include "gen/exact_terms.h"

/* What lies above a set guard bit, when one sticky bit lies below it. */
enum kept_pattern {
    KEPT_EVEN,
    KEPT_ODD,
    KEPT_ALL_ONES,
    KEPT_PATTERN_COUNT
};

/* The sums are below 2 to this power, in units of the least product. */
constexpr int MAX_SUM_BIT_COUNT = 26;

static uint64_t get_max_units(const struct mx_section *section, enum mx_port_id port)
{
    const struct mx_type *type = mx_get_port_type(section, port);
    const struct mx_float value = mx_float_decode_absolute(type, type->max_code);
    const int shift = value.exponent - mx_get_min_binade(type);
    return mx_get_bit_length(value.significand) + shift > MAX_SUM_BIT_COUNT
               ? UINT64_C(1) << MAX_SUM_BIT_COUNT
               : value.significand << shift;
}

static uint64_t get_max_product_units(const struct mx_section *section)
{
    return get_max_units(section, MX_X) * get_max_units(section, MX_Y);
}

static int count_sum_bits(const struct mx_section *section)
{
    return MX_MIN(
        mx_get_bit_length(get_max_product_units(section) *
                          MX_MIN(mx_get_block_lanes(section, 0).end, MX_MAX_SAMPLED_LANES)),
        MAX_SUM_BIT_COUNT);
}

/* Writes products that add up to `units` times the least product, as far as `lanes` suffice. */
static void set_block_sum(struct mx_case_builder *builder, struct mx_lane_range lanes,
                          uint64_t units, bool is_negative)
{
    const struct mx_section *section = builder->section;
    const struct mx_type *a = mx_get_port_type(section, MX_X), *b = mx_get_port_type(section, MX_Y);
    const struct mx_exponent_range products = mx_get_element_product_range(section);
    for (size_t lane = lanes.first; lane < lanes.end && units > 0; lane++) {
        if (units >= get_max_product_units(section)) {
            mx_set_case_field(builder, MX_X, lane, mx_apply_sign(a, is_negative, a->max_code));
            mx_set_case_field(builder, MX_Y, lane, b->max_code);
            units -= get_max_product_units(section);
            continue;
        }
        const int bit = MX_MIN(mx_get_bit_length(units) - 1, products.high - products.low);
        mx_set_product(builder, lane, products.low + bit, is_negative, MX_FRACTION_ZERO);
        units -= UINT64_C(1) << bit;
    }
}

/* The result keeps from 0 bits of the sum up to its precision: fewer only if it is subnormal. */
static int count_kept_lengths(const struct mx_section *section)
{
    return MX_MIN(mx_get_result_type(section)->fraction_bits + 2, count_sum_bits(section) - 1);
}

/* The sticky bit is the least product. It lies at each distance below the guard bit. */
static int count_sticky_offsets(const struct mx_section *section, int kept_length)
{
    return count_sum_bits(section) - kept_length - 1;
}

static uint64_t count_wide_roundings(const struct mx_section *section)
{
    if (!mx_has_rounding_crosses(section))
        return 0;
    uint64_t count = 0;
    for (int kept_length = 0; kept_length < count_kept_lengths(section); kept_length++)
        count += (uint64_t)count_sticky_offsets(section, kept_length);
    return count * KEPT_PATTERN_COUNT;
}

static uint64_t draw_kept_bits(struct mx_case_builder *builder, enum kept_pattern pattern,
                               int length)
{
    if (pattern == KEPT_ALL_ONES || length == 0)
        return mx_make_low_mask(length);
    /* Small fractions keep the longest sums within a block's reach. */
    const uint64_t fraction = mx_random_draw_bits(&builder->random, MX_MAX(length - 5, 0));
    return UINT64_C(1) << (length - 1) | fraction << 1 | (pattern == KEPT_ODD);
}

static void build_wide_rounding(struct mx_case_builder *builder, uint64_t index)
{
    const struct mx_section *section = builder->section;
    int kept_length = 0, offset = (int)(index / KEPT_PATTERN_COUNT);
    for (; offset >= count_sticky_offsets(section, kept_length); kept_length++)
        offset -= count_sticky_offsets(section, kept_length);
    const int guard_bit = offset + 1;
    const uint64_t kept = draw_kept_bits(builder, index % KEPT_PATTERN_COUNT, kept_length);
    const size_t block = mx_random_draw_below(&builder->random, mx_get_dot_block_count(section));
    const int scale = mx_get_min_binade(mx_get_result_type(section)) - 1 - guard_bit -
                      mx_get_element_product_range(section).low;
    mx_set_all_scales(builder, mx_clamp(scale, mx_get_scale_product_range(section)), false);
    set_block_sum(builder, mx_get_block_lanes(section, block), (2 * kept + 1) << guard_bit | 1,
                  mx_draw_bool(builder));
}

const struct mx_family mx_dot_rounding_families[] = {
    {"sum-sticky", MX_CROSS, count_wide_roundings, build_wide_rounding},
    {.name = nullptr},
};
