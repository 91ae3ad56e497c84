/* Places terms at chosen distances below a leading term, in chosen lanes. */
#include "gen/term_builder.h"

uint64_t mx_get_repeat_count(const struct mx_section *section)
{
    return mx_has_hardware_accumulator(&section->keys) ? 24 : 1;
}

int mx_get_max_distance(const struct mx_section *section)
{
    const struct mx_keys *keys = &section->keys;
    struct mx_exponent_range element_range = mx_get_element_product_range(section),
                             scale_range = mx_get_scale_product_range(section);
    int max_distance = MX_MAX(keys->width, 24) + 2;
    if (mx_has_hardware_accumulator(keys))
        max_distance = MX_MAX(keys->window, 40) + 8;
    if (keys->out == MX_F64 && keys->acc != MX_ACC_ANY)
        max_distance = MX_MAX(max_distance, 58);
    int available_distance =
        element_range.high - element_range.low +
        (mx_get_dot_block_count(section) > 1 ? scale_range.high - scale_range.low : 0);
    return keys->addend ? max_distance : MX_MIN(max_distance, MX_MAX(available_distance, 1));
}

struct mx_term_builder mx_start_terms_at(struct mx_case_builder *builder, int top_exponent,
                                         int product_exponent)
{
    int scale =
        mx_clamp(top_exponent - product_exponent, mx_get_scale_product_range(builder->section));
    mx_set_all_scales(builder, scale, false);
    return (struct mx_term_builder){.builder = builder, .top_exponent = scale + product_exponent};
}

int mx_get_min_normal_product(const struct mx_section *section)
{
    return mx_clamp(mx_get_min_exponent(mx_get_port_type(section, MX_X)) +
                        mx_get_min_exponent(mx_get_port_type(section, MX_Y)),
                    mx_get_element_product_range(section));
}

struct mx_term_builder mx_start_safe_terms(struct mx_case_builder *builder, int depth,
                                           bool uses_min_elements)
{
    const struct mx_section *section = builder->section;
    struct mx_exponent_range range = mx_get_element_product_range(section),
                             safe_range = mx_get_safe_range(section);
    struct mx_exponent_range scale_range = mx_get_scale_product_range(section);
    int min_exponent =
        mx_clamp(MX_MAX(range.low + depth, mx_get_min_normal_product(section)), range);
    int max_exponent = mx_clamp(safe_range.high - scale_range.low, range);
    int product_exponent =
        uses_min_elements
            ? MX_MIN(min_exponent, max_exponent)
            : mx_draw_between(builder, MX_MIN(min_exponent, max_exponent), max_exponent);
    int min_top_exponent = MX_MAX(safe_range.low + mx_get_max_distance(section),
                                  scale_range.low + range.low + mx_get_max_distance(section));
    return mx_start_terms_at(
        builder,
        mx_draw_between(builder, MX_MIN(min_top_exponent, safe_range.high), safe_range.high),
        product_exponent);
}

bool mx_is_position_used(const struct mx_term_builder *terms, size_t position)
{
    for (size_t i = 0; i < terms->term_count; i++)
        if (terms->used_positions[i] == position)
            return true;
    return false;
}

static bool is_block_used(const struct mx_term_builder *terms, size_t block)
{
    for (size_t i = 0; i < terms->term_count; i++)
        if (terms->used_positions[i] != MX_ADDEND_POSITION &&
            mx_get_block_index(terms->builder->section, terms->used_positions[i]) == block)
            return true;
    return false;
}

/* Returns `position` or, if it is used or the section has no addend, the next free lane. */
static size_t find_free_position(const struct mx_term_builder *terms, size_t position)
{
    size_t lane_count = mx_get_lane_count(terms->builder->section);
    if (position == MX_ADDEND_POSITION && terms->builder->section->keys.addend &&
        !mx_is_position_used(terms, MX_ADDEND_POSITION))
        return MX_ADDEND_POSITION;
    position = position == MX_ADDEND_POSITION ? 0 : position % lane_count;
    for (size_t attempt = 0; attempt < terms->term_count && mx_is_position_used(terms, position);
         attempt++)
        position = (position + 1) % lane_count;
    return position;
}

size_t mx_add_term(struct mx_term_builder *terms, size_t position, int distance, int sign,
                   int pattern)
{
    struct mx_case_builder *builder = terms->builder;
    bool is_negative = sign == MX_RANDOM_SIGN ? mx_draw_bool(builder) : sign;
    enum mx_fraction_pattern fraction =
        pattern == MX_RANDOM_PATTERN ? mx_draw_between(builder, 0, MX_FRACTION_ALL_ONES) : pattern;
    int exponent = terms->top_exponent - distance;
    position = find_free_position(terms, position);
    if (position == MX_ADDEND_POSITION) {
        mx_set_addend(builder, exponent, is_negative, fraction);
    } else {
        size_t block = mx_get_block_index(builder->section, position);
        struct mx_exponent_range range = mx_get_element_product_range(builder->section);
        range.low = mx_get_min_normal_product(builder->section);
        int product_exponent =
            mx_clamp(exponent - mx_get_block_scale_binade(builder, block), range);
        if (!is_block_used(terms, block))
            mx_set_block_scales(builder, block, exponent - product_exponent, false);
        mx_set_term(builder, position, exponent, is_negative, fraction);
    }
    if (terms->term_count < MX_MAX_PLACED_TERMS)
        terms->used_positions[terms->term_count++] = position;
    return position;
}

size_t mx_draw_term_lane(struct mx_case_builder *builder)
{
    return mx_draw_between(builder, 0, 2) ? mx_draw_lane(builder)
                                          : mx_get_lane_count(builder->section) - 1;
}

size_t mx_draw_neighbour(struct mx_case_builder *builder, size_t lane, enum mx_neighbour neighbour)
{
    const struct mx_section *section = builder->section;
    if (lane == MX_ADDEND_POSITION)
        lane = mx_draw_bool(builder) ? mx_draw_term_lane(builder) : 0;
    size_t block = mx_get_block_index(section, lane);
    if (neighbour == MX_NEIGHBOUR_NEXT_BLOCK && mx_get_dot_block_count(section) > 1)
        block = (block ^ 1) < mx_get_dot_block_count(section) ? block ^ 1 : block - 1;
    struct mx_lane_range lanes = mx_get_block_lanes(section, block);
    switch (neighbour) {
    case MX_NEIGHBOUR_NEXT_LANE:
        return lane ^ 1;
    case MX_NEIGHBOUR_SAME_PARITY:
        return lane ^ 2;
    case MX_NEIGHBOUR_ANY_LANE:
        return mx_draw_lane(builder);
    case MX_NEIGHBOUR_ADDEND:
        if (section->keys.addend)
            return MX_ADDEND_POSITION;
        break;
    case MX_NEIGHBOUR_SAME_BLOCK:
    case MX_NEIGHBOUR_NEXT_BLOCK:
    case MX_NEIGHBOUR_COUNT:
        break;
    }
    return lanes.first + mx_random_draw_below(&builder->random, lanes.end - lanes.first);
}

size_t mx_draw_any_neighbour(struct mx_case_builder *builder, size_t lane)
{
    return mx_draw_neighbour(
        builder, lane,
        (enum mx_neighbour)mx_random_draw_below(&builder->random, MX_NEIGHBOUR_COUNT));
}

size_t mx_draw_position(struct mx_case_builder *builder)
{
    return builder->section->keys.addend && mx_draw_between(builder, 0, 3) == 0
               ? MX_ADDEND_POSITION
               : mx_draw_term_lane(builder);
}

struct mx_term_builder mx_start_random_terms(struct mx_case_builder *builder, int distance)
{
    bool fits_in_block = mx_draw_bool(builder);
    return mx_start_safe_terms(builder, fits_in_block ? distance : 0, mx_draw_bool(builder));
}

uint64_t mx_count_distance_cases(const struct mx_section *section)
{
    return (uint64_t)mx_get_max_distance(section) * mx_get_repeat_count(section);
}

int mx_get_case_distance(const struct mx_case_builder *builder, uint64_t index)
{
    return 1 + (int)(index % (uint64_t)mx_get_max_distance(builder->section));
}

void mx_add_tie_terms(struct mx_term_builder *terms, int distance)
{
    struct mx_case_builder *builder = terms->builder;
    bool is_negative = mx_draw_bool(builder);
    int sticky_offset = mx_draw_between(builder, 1, 12);
    size_t first_position =
        mx_add_term(terms, mx_draw_position(builder), 0, is_negative, MX_FRACTION_ZERO);
    mx_add_term(terms, mx_draw_any_neighbour(builder, first_position), distance, MX_RANDOM_SIGN,
                MX_FRACTION_ZERO);
    if (mx_draw_bool(builder))
        mx_add_term(terms, mx_draw_any_neighbour(builder, first_position), distance - 1,
                    is_negative, MX_FRACTION_ZERO);
    if (mx_draw_bool(builder))
        mx_add_term(terms, mx_draw_any_neighbour(builder, first_position), distance + sticky_offset,
                    MX_RANDOM_SIGN, MX_FRACTION_ZERO);
}

void mx_build_sum_tie(struct mx_case_builder *builder, uint64_t index)
{
    int distance = mx_get_case_distance(builder, index);
    struct mx_term_builder terms = mx_start_safe_terms(builder, distance + 2, false);
    mx_add_tie_terms(&terms, distance);
}
