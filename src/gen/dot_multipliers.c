/* Dot families that cross the inputs of each lane's multiplier and exponent adder, in exact sums.
 */
#include "gen/exact_terms.h"

/* A lane that has only a share of the pairs still has this many, unless the case is long. */
constexpr uint64_t MIN_PAIRS_PER_LANE = 256;

/* A normal significand is raised by up to this many binades. */
constexpr uint32_t MAX_SIGNIFICAND_SHIFT = 2;

/* `word` is random, and gives what `value` leaves open. */
static uint64_t get_axis_code(const struct mx_type *type, struct mx_multiplier_axis axis,
                              uint64_t value, uint32_t word)
{
    if (axis.values == MX_VALUES_CODES)
        return value;
    const bool is_negative = word & 1 || value > type->max_code;
    if (axis.values == MX_VALUES_SIGNIFICANDS && value >> type->fraction_bits)
        value += (uint64_t)((word >> 1) % (MAX_SIGNIFICAND_SHIFT + 1)) << type->fraction_bits;
    return mx_apply_sign(type, is_negative, value);
}

/* The binade of the largest value on the axis. */
static int get_axis_binade(const struct mx_type *type, struct mx_multiplier_axis axis)
{
    return axis.values == MX_VALUES_SIGNIFICANDS
               ? mx_get_min_exponent(type) + (int)MAX_SIGNIFICAND_SHIFT
               : mx_get_max_exponent(type);
}

static uint64_t count_pair_cases(struct mx_multiplier_cross cross, size_t lane_count,
                                 uint64_t min_case_count)
{
    const uint64_t pair_count = (uint64_t)cross.a.count * cross.b.count;
    return cross.is_in_every_lane
               ? pair_count
               : MX_MIN(MX_MAX(mx_ceil_divide(pair_count, lane_count), min_case_count), pair_count);
}

/* Writes a pair to each lane of the two ports. A `word_mask` of 0 fixes the signs and exponents. */
static void set_pairs(struct mx_case_builder *builder, struct mx_multiplier_cross cross,
                      const enum mx_port_id ports[2], uint64_t index, uint32_t word_mask)
{
    const struct mx_port *a = &builder->section->ports[ports[0]],
                         *b = &builder->section->ports[ports[1]];
    const uint32_t pair_count = cross.a.count * cross.b.count,
                   stride = (uint32_t)mx_find_coprime_stride(pair_count);
    uint32_t pair =
        (uint32_t)((cross.is_in_every_lane ? index : index * a->lane_count * stride) % pair_count);
    for (size_t lane = 0; lane < a->lane_count; lane++, pair = (pair + stride) % pair_count) {
        const uint32_t word = mx_random_draw_word(&builder->random) & word_mask;
        mx_set_case_field(builder, ports[0], lane,
                          get_axis_code(a->type, cross.a, pair % cross.a.count, word & 0xffff));
        mx_set_case_field(builder, ports[1], lane,
                          get_axis_code(b->type, cross.b, pair / cross.a.count, word >> 16));
    }
}

static uint64_t count_code_pairs(const struct mx_section *section)
{
    return count_pair_cases(mx_get_multiplier_cross(section), mx_get_lane_count(section),
                            mx_has_lane_crosses(section) ? MIN_PAIRS_PER_LANE : 1);
}

static void build_code_pairs(struct mx_case_builder *builder, uint64_t index)
{
    const struct mx_section *section = builder->section;
    const struct mx_multiplier_cross cross = mx_get_multiplier_cross(section);
    mx_set_scales_for_product(builder,
                              get_axis_binade(mx_get_port_type(section, MX_X), cross.a) +
                                  get_axis_binade(mx_get_port_type(section, MX_Y), cross.b));
    set_pairs(builder, cross, (enum mx_port_id[]){MX_X, MX_Y}, index, UINT32_MAX);
}

/*
 * Every finite, nonzero magnitude of an 8-bit float in every lane of each operand. A case has one
 * window of consecutive magnitudes, which keeps its sum exact. Narrower types have them as pairs.
 */

constexpr uint64_t FP8_MAGNITUDE_COUNT = 128;
constexpr uint64_t MAGNITUDE_WINDOW_SIZE = 8;

static uint64_t count_lane_codes(const struct mx_section *section)
{
    return mx_has_lane_codes(section, MX_X) || mx_has_lane_codes(section, MX_Y)
               ? FP8_MAGNITUDE_COUNT
               : 0;
}

/* Returns the binade of the largest value. Each magnitude has both signs, in alternate lanes. */
static int set_magnitude_window(struct mx_case_builder *builder, enum mx_port_id port,
                                uint64_t index)
{
    const struct mx_type *type = mx_get_port_type(builder->section, port);
    const size_t lane_count = mx_get_lane_count(builder->section);
    if (!mx_has_lane_codes(builder->section, port)) {
        for (size_t lane = 0; lane < lane_count; lane++)
            mx_set_element(builder, port, lane, 0, mx_draw_bool(builder), MX_FRACTION_ZERO);
        return 0;
    }
    const uint64_t first = index - index % MAGNITUDE_WINDOW_SIZE;
    for (size_t lane = 0; lane < lane_count; lane++) {
        const uint64_t offset = (index + (port == MX_X ? lane : 3 * lane)) % MAGNITUDE_WINDOW_SIZE;
        const bool is_negative = (port == MX_X ? lane : lane + lane / 2) % 2;
        mx_set_case_field(
            builder, port, lane,
            mx_apply_sign(type, is_negative, MX_MIN(MX_MAX(first + offset, 1), type->max_code)));
    }
    return mx_float_get_binade(
        mx_float_decode_absolute(type, MX_MIN(first + MAGNITUDE_WINDOW_SIZE - 1, type->max_code)));
}

static void build_lane_codes(struct mx_case_builder *builder, uint64_t index)
{
    const uint64_t b_index =
        index * mx_find_coprime_stride(FP8_MAGNITUDE_COUNT) % FP8_MAGNITUDE_COUNT;
    const int a_binade = set_magnitude_window(builder, MX_X, index),
              b_binade = set_magnitude_window(builder, MX_Y, b_index);
    mx_set_scales_for_product(builder, a_binade + b_binade);
}

/* Every pair of significands of two scales, over block sums with all their bits in use. */
static uint64_t count_scale_pairs(const struct mx_section *section)
{
    return count_pair_cases(mx_get_scale_multiplier_cross(section), mx_get_dot_block_count(section),
                            1);
}

static void build_scale_pairs(struct mx_case_builder *builder, uint64_t index)
{
    const struct mx_section *section = builder->section;
    mx_set_all_scales(builder, 0, false);
    set_pairs(builder, mx_get_scale_multiplier_cross(section),
              (enum mx_port_id[]){MX_X_SCALE, MX_Y_SCALE}, index,
              mx_get_dot_block_count(section) > 1 ? 0 : UINT32_MAX);
    mx_set_random_products(builder, (struct mx_lane_range){0, mx_get_lane_count(section)},
                           mx_get_element_product_range(section).high);
    for (size_t block = 0; block < mx_get_dot_block_count(section); block++)
        mx_set_product(builder, mx_draw_block_lane(builder, block), 0, false, MX_FRACTION_RANDOM);
}

/*
 * Every exponent of a product in every lane, from any two binades with that sum. The lanes of a
 * case spread over as many binades as an exact sum holds, so they also exercise the comparators.
 */

constexpr int MAX_SCALE_OFFSET = 2;

static int get_exponent_spread(const struct mx_section *section)
{
    const struct mx_exponent_range range = mx_get_element_product_range(section);
    return mx_clamp(mx_get_observable_width(section) - MAX_SCALE_OFFSET -
                        mx_count_carry_bits(mx_get_lane_count(section) + 1) - 3,
                    (struct mx_exponent_range){.low = 1, .high = range.high - range.low + 1});
}

static int count_top_exponents(const struct mx_section *section)
{
    const struct mx_exponent_range range = mx_get_leading_product_range(section);
    return MX_MAX(range.high - range.low + get_exponent_spread(section), 1);
}

static uint64_t count_exponent_cases(const struct mx_section *section)
{
    const struct mx_exponent_range range = mx_get_leading_product_range(section);
    return range.low <= range.high ? (uint64_t)count_top_exponents(section) : 0;
}

/* Unlike mx_set_product, this also pairs a subnormal with a large element. */
static void set_any_factors(struct mx_case_builder *builder, size_t lane, int exponent)
{
    const struct mx_exponent_range a = mx_get_port_range(builder->section, MX_X),
                                   b = mx_get_port_range(builder->section, MX_Y);
    const int binade =
        mx_draw_between(builder, mx_clamp(exponent - b.high, a), mx_clamp(exponent - b.low, a));
    const uint32_t signs = mx_random_draw_word(&builder->random);
    mx_set_element(builder, MX_X, lane, binade, signs & 1, MX_FRACTION_ZERO);
    mx_set_element(builder, MX_Y, lane, exponent - binade, signs & 2, MX_FRACTION_ZERO);
}

static void build_exponents(struct mx_case_builder *builder, uint64_t index)
{
    const struct mx_section *section = builder->section;
    const struct mx_exponent_range range = mx_get_leading_product_range(section);
    const int spread = get_exponent_spread(section), top = range.low + (int)index,
              max_exponent = MX_MIN(top, range.high),
              scale = mx_set_scales_for_product(builder, max_exponent) - max_exponent,
              grid = mx_get_grid_exponent(
                  section, max_exponent + mx_count_carry_bits(mx_get_lane_count(section) + 1));
    for (size_t block = 0; block < mx_get_dot_block_count(section); block++) {
        const int offset = mx_draw_between(builder, 0, MAX_SCALE_OFFSET);
        mx_set_block_scales(builder, block, scale - offset, false);
        const struct mx_lane_range lanes = mx_get_block_lanes(section, block);
        for (size_t lane = lanes.first; lane < lanes.end; lane++) {
            const uint64_t depth = (lane + lane / 3) % (uint64_t)spread;
            const int exponent = mx_clamp(top - (int)depth, range);
            set_any_factors(builder, lane, exponent);
            mx_add_product_bits(builder, lane, exponent - offset - grid);
        }
    }
    const int addend_exponent = scale + mx_draw_between(builder, grid, max_exponent);
    mx_set_addend_on_grid(builder, addend_exponent, mx_draw_bool(builder), scale + grid);
}

/*
 * Each lane of a block has the largest exponent, and all the others the next lower one. Every
 * comparator on that lane's path then decides by the least margin.
 */

constexpr uint64_t MAXIMUM_CASES_PER_LANE = 6;

static uint64_t count_lane_maxima(const struct mx_section *section)
{
    return mx_has_lane_crosses(section) && mx_has_wide_products(section)
               ? MAXIMUM_CASES_PER_LANE * mx_get_block_lanes(section, 0).end
               : 0;
}

static void build_lane_maximum(struct mx_case_builder *builder, uint64_t index)
{
    const struct mx_section *section = builder->section;
    const struct mx_exponent_range range = mx_get_leading_product_range(section);
    const size_t block_size = mx_get_block_lanes(section, 0).end;
    /* A lane's cases alternate in parity, and each parity has a low, a middle and a high value. */
    const int step = (int)(index / block_size), band_count = (int)MAXIMUM_CASES_PER_LANE / 2,
              low = mx_clamp(mx_get_min_normal_product(section) + 1, range),
              pair_count = (range.high - low + 1) / 2,
              pair = mx_draw_between(builder, step / 2 * pair_count / band_count,
                                     (step / 2 + 1) * pair_count / band_count - 1),
              exponent = low + 2 * pair + step % 2;
    mx_set_scales_for_product(builder, exponent);
    for (size_t lane = 0; lane < mx_get_lane_count(section); lane++)
        mx_set_product(builder, lane, exponent - (lane % block_size != index % block_size),
                       mx_draw_bool(builder), MX_FRACTION_ZERO);
}

const struct mx_family mx_dot_multiplier_families[] = {
    {"code-pairs", MX_CROSS, count_code_pairs, build_code_pairs},
    {"lane-codes", MX_CROSS, count_lane_codes, build_lane_codes},
    {"scale-pairs", MX_CROSS, count_scale_pairs, build_scale_pairs},
    {"exponents", MX_DIRECTED, count_exponent_cases, build_exponents},
    {"lane-maximum", MX_CROSS, count_lane_maxima, build_lane_maximum},
    {.name = nullptr},
};
