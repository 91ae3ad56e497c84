/* Dot families for overflow and underflow of the accumulator's type. */
#include "gen/term_builder.h"

static uint64_t count_range_ends(const struct mx_section *section)
{
    if (!mx_get_result_type(section))
        return 0;
    return section->keys.acc == MX_ACC_ANY ? 6 : 96 * mx_get_repeat_count(section);
}

static struct mx_term_builder start_terms_at_range_end(struct mx_case_builder *builder,
                                                       int top_exponent, int depth)
{
    const struct mx_section *section = builder->section;
    struct mx_exponent_range range = mx_get_element_product_range(section),
                             scale_range = mx_get_scale_product_range(section);
    int product_exponent = mx_clamp(mx_draw_between(builder, range.low + depth, range.high), range);
    product_exponent = mx_clamp(product_exponent,
                                (struct mx_exponent_range){.low = top_exponent - scale_range.high,
                                                           .high = top_exponent - scale_range.low});
    return mx_start_terms_at(builder, top_exponent, product_exponent);
}

static void build_overflow(struct mx_case_builder *builder, uint64_t index)
{
    const struct mx_type *type = builder->section->accumulator.type;
    int distance = mx_draw_between(builder, 0, type->fraction_bits + 3);
    bool is_negative = mx_draw_bool(builder);
    struct mx_term_builder terms =
        start_terms_at_range_end(builder, mx_get_max_exponent(type) + (index % 4 == 3), distance);
    size_t first_position =
        mx_add_term(&terms, index % 2 ? MX_ADDEND_POSITION : mx_draw_term_lane(builder), 0,
                    is_negative, MX_RANDOM_PATTERN);
    mx_add_term(&terms, mx_draw_any_neighbour(builder, first_position), index % 3 ? distance : 0,
                is_negative, MX_RANDOM_PATTERN);
    /* A sum that returns into range reveals whether a partial sum overflowed. */
    if (mx_draw_bool(builder))
        mx_add_term(&terms, mx_draw_lane(builder), index / 4 % 2 ? distance : 0, !is_negative,
                    MX_FRACTION_ZERO);
}

/* A term near the minimum subnormal and a smaller one, whose effect reveals `window-floor`. */
static void build_underflow(struct mx_case_builder *builder, uint64_t index)
{
    const struct mx_section *section = builder->section;
    const struct mx_type *type = section->accumulator.type;
    int distance = mx_draw_between(builder, 1, 16 + 16 * (int)(index % 2));
    int top_exponent =
        mx_draw_between(builder, mx_get_min_binade(type) - 2, mx_get_min_exponent(type) + 1);
    if (index % 6 == 1)
        top_exponent = mx_get_min_exponent(type);
    if (index % 3 == 0)
        top_exponent = mx_get_min_exponent(type) - MX_MAX(section->accumulator.kept_bits, 1) -
                       mx_draw_bool(builder);
    struct mx_term_builder terms = start_terms_at_range_end(builder, top_exponent, distance);
    size_t first_position = mx_add_term(&terms, mx_draw_position(builder), 0, MX_RANDOM_SIGN,
                                        index % 4 ? MX_FRACTION_ZERO : MX_FRACTION_RANDOM);
    if (index % 8)
        mx_add_term(&terms, mx_draw_any_neighbour(builder, first_position), distance,
                    MX_RANDOM_SIGN, MX_FRACTION_ZERO);
}

/*
 * A term of one or half an ulp of a subnormal sum, and a term at each distance below it, in the
 * last lanes. Within one block of narrow elements, the larger term is a sum of several products.
 */
static uint64_t count_window_floors(const struct mx_section *section)
{
    return mx_has_hardware_accumulator(&section->keys) &&
                   mx_get_scale_product_range(section).low < 0
               ? 16 * (uint64_t)mx_get_max_distance(section)
               : 0;
}

static void build_window_floor(struct mx_case_builder *builder, uint64_t index)
{
    const struct mx_section *section = builder->section;
    struct mx_exponent_range range = mx_get_element_product_range(section);
    int distance = mx_get_case_distance(builder, index),
        variant = (int)(index / (uint64_t)mx_get_max_distance(section));
    int kept_bits =
        variant & 8 ? mx_draw_between(builder, 7, 23) : MX_MAX(section->accumulator.kept_bits, 1);
    int top_exponent = mx_get_min_exponent(section->accumulator.type) - kept_bits - (variant & 1);
    bool is_negative = mx_draw_bool(builder),
         is_separate_block = variant & 4 && mx_get_dot_block_count(section) > 1;
    int log2_copy_count =
        is_separate_block ? 0 : MX_MIN(MX_MAX(distance - (range.high - range.low), 0), 4);
    struct mx_term_builder terms = mx_start_terms_at(builder, top_exponent - log2_copy_count,
                                                     mx_clamp(range.low + distance, range));
    size_t lane_count = mx_get_lane_count(section),
           last_lane = is_separate_block ? 0 : lane_count - 1;
    for (size_t copy = 1; copy < (size_t)1 << log2_copy_count; copy++)
        mx_set_term(builder, (last_lane + lane_count - 2 - copy) % lane_count, terms.top_exponent,
                    is_negative, MX_FRACTION_ZERO);
    mx_add_term(&terms, last_lane, 0, is_negative, MX_FRACTION_ZERO);
    mx_add_term(
        &terms,
        mx_draw_neighbour(builder, last_lane,
                          is_separate_block ? MX_NEIGHBOUR_NEXT_BLOCK : MX_NEIGHBOUR_SAME_PARITY),
        distance - log2_copy_count, is_negative == (variant >> 1 & 1), MX_FRACTION_ZERO);
}

/* Subnormal terms that add up to about the minimum normal, so that flushing keeps the sum. */
static uint64_t count_near_normal(const struct mx_section *section)
{
    return mx_has_hardware_accumulator(&section->keys) ? 16 * mx_get_repeat_count(section) : 0;
}

static void build_near_normal(struct mx_case_builder *builder, uint64_t index)
{
    int distance = mx_draw_between(builder, 1, 30), log2_term_count = (int)(index % 3);
    struct mx_term_builder terms = start_terms_at_range_end(
        builder, mx_get_min_exponent(builder->section->accumulator.type) - log2_term_count,
        distance);
    bool is_negative = mx_draw_bool(builder);
    size_t lane_count = mx_get_lane_count(builder->section),
           term_count = (size_t)1 << log2_term_count;
    size_t stride = mx_draw_bool(builder) ? 2 : 1, first_lane = mx_draw_lane(builder) / 16 * 16;
    for (size_t i = 0; i < term_count; i++)
        mx_set_term(builder, (first_lane + i * stride) % lane_count, terms.top_exponent,
                    is_negative, MX_FRACTION_ZERO);
    enum mx_fraction_pattern fraction = index % 2 ? MX_FRACTION_ZERO : MX_FRACTION_RANDOM;
    if (index % 4 == 0 && builder->section->keys.addend)
        mx_set_addend(builder, terms.top_exponent - distance, mx_draw_bool(builder), fraction);
    else
        mx_set_term(builder, (first_lane + term_count * stride) % lane_count,
                    terms.top_exponent - distance, mx_draw_bool(builder), fraction);
}

const struct mx_family mx_dot_sum_range_families[] = {
    {"overflow", MX_DIRECTED, count_range_ends, build_overflow},
    {"underflow", MX_DIRECTED, count_range_ends, build_underflow},
    {"floor", MX_DIRECTED, count_window_floors, build_window_floor},
    {"near-normal", MX_DIRECTED, count_near_normal, build_near_normal},
    {.name = nullptr},
};
