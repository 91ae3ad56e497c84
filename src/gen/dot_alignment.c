/* Dot families for how an accumulator aligns, cancels and rounds its terms. */
#include "checker/interval.h"
#include "gen/term_builder.h"

/*
 * The families of this count repeat each distance in bare powers of two, to find the window of a
 * named accumulator. Otherwise the crosses of the same names suffice.
 */
static uint64_t count_window_cases(const struct mx_section *section)
{
    return mx_has_hardware_accumulator(&section->keys) ? mx_count_distance_cases(section) : 0;
}

/* Two powers of two with the same sign, whose exact sum needs `distance` + 1 bits. */
static void build_two_powers(struct mx_case_builder *builder, uint64_t index, size_t large_position,
                             enum mx_neighbour neighbour)
{
    int distance = mx_get_case_distance(builder, index);
    bool is_separate_block = large_position == MX_ADDEND_POSITION ||
                             neighbour == MX_NEIGHBOUR_NEXT_BLOCK ||
                             neighbour == MX_NEIGHBOUR_ADDEND,
         is_negative = mx_draw_bool(builder);
    struct mx_term_builder terms =
        mx_start_safe_terms(builder, is_separate_block ? 0 : distance, true);
    mx_add_term(&terms, large_position, 0, is_negative, MX_FRACTION_ZERO);
    mx_add_term(&terms, mx_draw_neighbour(builder, large_position, neighbour), distance,
                is_negative, MX_FRACTION_ZERO);
}

/* The first lanes are in one step of any length, unless lanes are interleaved singly. */
static uint64_t count_adjacent_pairs(const struct mx_section *section)
{
    return 2 * count_window_cases(section);
}

static void build_adjacent_pair(struct mx_case_builder *builder, uint64_t index)
{
    size_t lane =
        index < count_adjacent_pairs(builder->section) / mx_get_repeat_count(builder->section)
            ? 0
            : mx_draw_lane(builder);
    build_two_powers(builder, index / 2, lane,
                     index % 2 ? MX_NEIGHBOUR_SAME_PARITY : MX_NEIGHBOUR_NEXT_LANE);
}

static uint64_t count_scale_gaps(const struct mx_section *section)
{
    return mx_get_dot_block_count(section) > 1 ? count_window_cases(section) : 0;
}

static void build_scale_gap(struct mx_case_builder *builder, uint64_t index)
{
    bool is_first_pass = index < (uint64_t)mx_get_max_distance(builder->section);
    build_two_powers(builder, index, is_first_pass ? 0 : mx_draw_lane(builder),
                     MX_NEIGHBOUR_NEXT_BLOCK);
}

static uint64_t count_addend_gaps(const struct mx_section *section)
{
    return section->keys.addend ? count_window_cases(section) : 0;
}

static void build_addend_above(struct mx_case_builder *builder, uint64_t index)
{
    build_two_powers(builder, index, MX_ADDEND_POSITION, MX_NEIGHBOUR_SAME_BLOCK);
}

static void build_addend_below(struct mx_case_builder *builder, uint64_t index)
{
    bool is_first_pass = index < (uint64_t)mx_get_max_distance(builder->section);
    build_two_powers(builder, index, is_first_pass ? 0 : mx_draw_lane(builder),
                     MX_NEIGHBOUR_ADDEND);
}

/* Two terms cancel. The surviving bits of a third reveal the window, whatever `keep` is. */
static void add_cancelling_terms(struct mx_term_builder *terms, size_t first_position,
                                 size_t second_position, int distance)
{
    struct mx_case_builder *builder = terms->builder;
    bool is_negative = mx_draw_bool(builder);
    first_position = mx_add_term(terms, first_position, 0, is_negative, MX_FRACTION_ZERO);
    mx_add_term(terms, second_position, 0, !is_negative, MX_FRACTION_ZERO);
    mx_add_term(terms, mx_draw_any_neighbour(builder, first_position), distance, MX_RANDOM_SIGN,
                MX_RANDOM_PATTERN);
}

static void build_cancellation_residue(struct mx_case_builder *builder, uint64_t index)
{
    int distance = mx_get_case_distance(builder, index);
    struct mx_term_builder terms = mx_start_random_terms(builder, distance);
    size_t first_position = mx_draw_position(builder);
    add_cancelling_terms(&terms, first_position, mx_draw_any_neighbour(builder, first_position),
                         distance);
}

/*
 * A term beyond the window borrows from a larger one only if both are in a group that is summed
 * before alignment. Their lanes differ in one bit of the index, which gives the group's size.
 */
static void build_group_borrow(struct mx_case_builder *builder, uint64_t index)
{
    const struct mx_section *section = builder->section;
    const struct mx_type *out = mx_get_result_type(section);
    const int distance = mx_get_case_distance(builder, index),
              tie_distance = out ? out->fraction_bits + 1 : distance;
    struct mx_term_builder terms = mx_start_random_terms(builder, distance);
    const size_t lane = mx_draw_lane(builder),
                 partner_lane = lane ^ (size_t)1 << mx_draw_between(builder, 0, 5);
    const bool is_negative = mx_draw_bool(builder);
    const int lane_distance =
        mx_draw_bool(builder) ? tie_distance : mx_draw_between(builder, 0, tie_distance);
    mx_add_term(&terms, lane, MX_MIN(lane_distance, distance), is_negative, MX_FRACTION_ZERO);
    mx_add_term(&terms, partner_lane % mx_get_lane_count(section), distance, !is_negative,
                MX_FRACTION_ZERO);
    mx_add_term(&terms, mx_draw_position(builder), 0, MX_RANDOM_SIGN, MX_FRACTION_RANDOM);
}

/* Cancellation in every pair of lanes: singly for a named accumulator, else many pairs at once. */

static uint64_t count_paired_lanes(const struct mx_section *section)
{
    return MX_MIN(mx_get_lane_count(section),
                  mx_has_hardware_accumulator(&section->keys) ? 128 : 32);
}

static uint64_t count_cancellations(const struct mx_section *section)
{
    uint64_t lane_count = count_paired_lanes(section);
    return mx_has_hardware_accumulator(&section->keys) ? lane_count * (lane_count - 1) / 2
                                                       : (lane_count > 1) * lane_count;
}

static void build_single_cancellation(struct mx_case_builder *builder, uint64_t index)
{
    size_t second_lane = 1;
    for (; index >= second_lane; second_lane++)
        index -= second_lane;
    int distance = mx_draw_between(builder, 1, mx_get_max_distance(builder->section));
    struct mx_term_builder terms = mx_start_safe_terms(builder, distance, false);
    bool is_swapped = mx_draw_bool(builder);
    add_cancelling_terms(&terms, is_swapped ? second_lane : (size_t)index,
                         is_swapped ? (size_t)index : second_lane, distance);
}

/* Lanes whose indices add up to `index` cancel. An unpaired lane and the last lane remain. */
static void build_cancellation(struct mx_case_builder *builder, uint64_t index)
{
    if (mx_has_hardware_accumulator(&builder->section->keys)) {
        build_single_cancellation(builder, index);
        return;
    }
    size_t lane_count = (size_t)count_paired_lanes(builder->section),
           last_lane = mx_get_lane_count(builder->section) - 1;
    struct mx_term_builder terms = mx_start_safe_terms(builder, 12, false);
    for (size_t lane = 0; lane < lane_count; lane++) {
        size_t partner_lane = ((size_t)index + lane_count - lane) % lane_count;
        int distance = 4 + mx_draw_between(builder, 0, 3) + (partner_lane == lane ? 4 : 0);
        if (partner_lane < lane)
            mx_set_negated_product(builder, lane, partner_lane);
        else
            mx_set_term(builder, lane, terms.top_exponent - distance, mx_draw_bool(builder),
                        MX_FRACTION_RANDOM);
    }
    if (last_lane >= lane_count)
        mx_set_term(builder, last_lane, terms.top_exponent - 12, mx_draw_bool(builder),
                    MX_FRACTION_RANDOM);
}

/* A tie at the last bit of `out`, with a sticky term at each distance below it. */
static uint64_t count_result_ties(const struct mx_section *section)
{
    const struct mx_type *out = mx_get_result_type(section);
    return out && (section->keys.acc != MX_ACC_ANY || mx_has_store(out, section->keys.width))
               ? 16 * (4 + mx_get_repeat_count(section))
               : 0;
}

static void build_result_tie(struct mx_case_builder *builder, uint64_t index)
{
    int tie_distance = mx_get_result_type(builder->section)->fraction_bits + 1,
        sticky_distance = tie_distance + 1 + (int)(index % 40);
    struct mx_term_builder terms = mx_start_safe_terms(builder, sticky_distance, false);
    mx_add_tie_terms(&terms, tie_distance);
    if (index % 5)
        mx_add_term(&terms, mx_draw_lane(builder), sticky_distance, MX_RANDOM_SIGN,
                    MX_FRACTION_ZERO);
}

/* A subnormal times a large element: hardware may align it as if it were larger than it is. */
static uint64_t count_subnormal_tops(const struct mx_section *section)
{
    return mx_has_hardware_accumulator(&section->keys) ? mx_count_distance_cases(section) : 4;
}

static void build_subnormal_top(struct mx_case_builder *builder, uint64_t index)
{
    enum mx_port_id port = mx_draw_bool(builder) ? MX_X : MX_Y,
                    other_port = port == MX_X ? MX_Y : MX_X;
    int small_binade = MX_MAX(mx_get_min_binade(mx_get_port_type(builder->section, port)), -20);
    int large_binade =
        MX_MIN(mx_get_max_exponent(mx_get_port_type(builder->section, other_port)), 20);
    struct mx_term_builder terms = mx_start_terms_at(
        builder, mx_get_safe_range(builder->section).high - 4, small_binade + large_binade);
    size_t lane = mx_add_term(&terms, mx_draw_lane(builder), 0, false, MX_FRACTION_ZERO);
    mx_set_element(
        builder, port, lane,
        terms.top_exponent -
            mx_get_block_scale_binade(builder, mx_get_block_index(builder->section, lane)) -
            large_binade,
        false, MX_FRACTION_ZERO);
    mx_set_element(builder, other_port, lane, large_binade, false, MX_FRACTION_ZERO);
    if (mx_draw_bool(builder))
        mx_add_term(&terms, mx_draw_any_neighbour(builder, lane), 0, true, MX_FRACTION_ZERO);
    mx_add_term(&terms, mx_draw_any_neighbour(builder, lane), mx_get_case_distance(builder, index),
                MX_RANDOM_SIGN, MX_RANDOM_PATTERN);
}

/* Small terms among zero products with large factors, which must not move the window. */
static uint64_t count_among_zeros(const struct mx_section *section)
{
    return 8 * mx_get_repeat_count(section);
}

static void build_among_zeros(struct mx_case_builder *builder, uint64_t index)
{
    const struct mx_section *section = builder->section;
    int distance = mx_draw_between(builder, 1, MX_MIN(mx_get_max_distance(section), 23));
    struct mx_term_builder terms = mx_start_safe_terms(builder, distance, true);
    size_t lane = mx_draw_lane(builder), block = mx_get_block_index(section, lane);
    for (size_t other_block = 0; other_block < mx_get_dot_block_count(section); other_block++)
        if (other_block != block && index % 2)
            mx_set_block_scales(builder, other_block,
                                mx_get_block_scale_binade(builder, other_block) +
                                    mx_draw_between(builder, 0, 30),
                                false);
    mx_set_zero_products(builder);
    /* Worst case: the largest factors multiply the zeros, and the products are the smallest. */
    if (index % 8 == 6) {
        enum mx_port_id port = index % 16 == 6 ? MX_X : MX_Y;
        for (size_t other_lane = 0; other_lane < mx_get_lane_count(section); other_lane++) {
            mx_set_case_field(builder, port == MX_X ? MX_Y : MX_X, other_lane, 0);
            mx_set_element(builder, port, other_lane,
                           MX_MIN(mx_get_max_exponent(mx_get_port_type(section, port)), 16), false,
                           MX_FRACTION_ZERO);
        }
        terms.top_exponent = mx_get_block_scale_binade(builder, block) +
                             mx_get_element_product_range(section).low + 1;
        distance = 1;
    }
    mx_add_term(&terms, lane, 0, MX_RANDOM_SIGN, MX_FRACTION_ZERO);
    mx_add_term(
        &terms,
        mx_draw_neighbour(builder, lane,
                          mx_draw_bool(builder) ? MX_NEIGHBOUR_NEXT_LANE : MX_NEIGHBOUR_ADDEND),
        distance, MX_RANDOM_SIGN, MX_FRACTION_ZERO);
    if (index % 4 == 3 && section->keys.addend)
        mx_set_addend(builder, terms.top_exponent - mx_get_max_distance(section),
                      mx_draw_bool(builder), MX_FRACTION_RANDOM);
}

/* Runs of equal terms: the largest, for the longest carries, or small ones that matter in sum. */
static uint64_t count_carries(const struct mx_section *section)
{
    return mx_has_hardware_accumulator(&section->keys) ? 768 : 12;
}

static void build_carry(struct mx_case_builder *builder, uint64_t index)
{
    const struct mx_section *section = builder->section;
    size_t lane_count = mx_get_lane_count(section);
    bool is_negative = index % 2, uses_max_product = index / 2 % 3 == 0,
         uses_all_lanes = index < 6 || mx_draw_bool(builder);
    int product_exponent = mx_get_element_product_range(section).high,
        distance =
            index / 2 % 3 == 2 ? mx_draw_between(builder, 4, mx_get_max_distance(section)) : 0;
    struct mx_term_builder terms =
        uses_max_product
            ? mx_start_terms_at(
                  builder, product_exponent + mx_draw_safe_scale(builder, product_exponent + 2),
                  product_exponent)
            : mx_start_safe_terms(builder, distance, false);
    /* Later repeats randomize the fractions, of the scales too: so large a sum may be inexact. */
    bool has_random_fraction = index >= 24 && mx_draw_bool(builder);
    if (has_random_fraction)
        mx_set_all_scales(builder, mx_get_block_scale_binade(builder, 0), true);
    size_t first_lane = uses_all_lanes ? 0 : mx_draw_lane(builder),
           term_count = uses_all_lanes ? lane_count : 1 + mx_draw_lane(builder);
    for (size_t i = 0; i < term_count; i++)
        mx_set_term(builder, (first_lane + i) % lane_count, terms.top_exponent - distance,
                    is_negative, has_random_fraction ? MX_FRACTION_RANDOM : MX_FRACTION_ALL_ONES);
    if (distance)
        mx_add_term(&terms, mx_draw_lane(builder), 0, MX_RANDOM_SIGN, MX_FRACTION_ZERO);
    if (mx_draw_bool(builder))
        mx_set_addend(builder, terms.top_exponent, is_negative, MX_FRACTION_ALL_ONES);
}

const struct mx_family mx_dot_alignment_families[] = {
    {"distance", MX_DIRECTED, count_adjacent_pairs, build_adjacent_pair},
    {"scale-gap", MX_DIRECTED, count_scale_gaps, build_scale_gap},
    {"addend-above", MX_DIRECTED, count_addend_gaps, build_addend_above},
    {"addend-below", MX_DIRECTED, count_addend_gaps, build_addend_below},
    {"survivor", MX_DIRECTED, count_window_cases, build_cancellation_residue},
    {"group-borrow", MX_DIRECTED, count_window_cases, build_group_borrow},
    {"cancel", MX_DIRECTED, count_cancellations, build_cancellation},
    {"tie", MX_DIRECTED, mx_count_distance_cases, mx_build_sum_tie},
    {"result-tie", MX_DIRECTED, count_result_ties, build_result_tie},
    {"subnormal-top", MX_DIRECTED, count_subnormal_tops, build_subnormal_top},
    {"among-zeros", MX_DIRECTED, count_among_zeros, build_among_zeros},
    {"carry", MX_DIRECTED, count_carries, build_carry},
    {.name = nullptr},
};
