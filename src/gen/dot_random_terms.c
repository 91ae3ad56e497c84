/* Dot families with terms at random distances. */
#include "gen/term_builder.h"

/* Many small terms near the end of the window, under a large one that may cancel: tests `group`. */
static uint64_t count_small_terms(const struct mx_section *section)
{
    return mx_has_hardware_accumulator(&section->keys) ? mx_count_distance_cases(section) : 0;
}

static void build_small_terms(struct mx_case_builder *builder, uint64_t index)
{
    const struct mx_section *section = builder->section;
    int distance = mx_get_case_distance(builder, index);
    struct mx_term_builder terms = mx_start_random_terms(builder, distance);
    bool is_negative = mx_draw_bool(builder), has_common_sign = mx_draw_bool(builder);
    size_t first_position =
        mx_add_term(&terms, mx_draw_bool(builder) ? MX_ADDEND_POSITION : mx_draw_lane(builder), 0,
                    is_negative, MX_FRACTION_ZERO);
    if (mx_draw_bool(builder))
        mx_add_term(&terms, mx_draw_any_neighbour(builder, first_position), 0, !is_negative,
                    MX_FRACTION_ZERO);
    size_t lane = mx_add_term(&terms,
                              mx_draw_neighbour(builder, first_position,
                                                mx_draw_bool(builder) ? MX_NEIGHBOUR_NEXT_BLOCK
                                                                      : MX_NEIGHBOUR_SAME_BLOCK),
                              distance, false, MX_FRACTION_RANDOM);
    if (lane == MX_ADDEND_POSITION)
        return;
    struct mx_lane_range lanes = mx_get_block_lanes(section, mx_get_block_index(section, lane));
    uint32_t mean_lane_gap = 1U << mx_draw_between(builder, 0, 4);
    for (lane = lanes.first; lane < lanes.end; lane++) {
        if (mx_is_position_used(&terms, lane) ||
            mx_random_draw_below(&builder->random, mean_lane_gap))
            continue;
        int exponent = terms.top_exponent - distance - mx_draw_between(builder, 0, 2);
        mx_set_term(builder, lane, exponent, has_common_sign ? index % 2 : mx_draw_bool(builder),
                    MX_FRACTION_RANDOM);
    }
}

/* A few random terms, which over the family exercise every rule of a step. */
static uint64_t count_sparse_sums(const struct mx_section *section)
{
    return mx_has_hardware_accumulator(&section->keys) ? 2048 : 16;
}

static void build_sparse_sum(struct mx_case_builder *builder, uint64_t index)
{
    int depth = mx_draw_between(builder, 4, mx_get_max_distance(builder->section));
    struct mx_term_builder terms = mx_start_safe_terms(builder, index % 2 ? depth : 0, false);
    bool is_negative = mx_draw_bool(builder);
    size_t first_position =
        mx_add_term(&terms, mx_draw_position(builder), 0, is_negative, MX_RANDOM_PATTERN);
    if (mx_draw_bool(builder))
        mx_add_term(&terms, mx_draw_any_neighbour(builder, first_position), 0, !is_negative,
                    MX_RANDOM_PATTERN);
    for (int term_count = mx_draw_between(builder, 1, MX_MAX_PLACED_TERMS - 2); term_count > 0;
         term_count--) {
        size_t position = mx_draw_any_neighbour(builder, first_position);
        int distance = mx_draw_between(builder, 0, depth);
        mx_add_term(&terms, position, distance, MX_RANDOM_SIGN, MX_FRACTION_RANDOM);
    }
}

/* Random codes in every lane, with wide gaps between the blocks and the addend. */
static uint64_t count_dense_sums(const struct mx_section *section)
{
    return mx_has_hardware_accumulator(&section->keys) ? 512 : 8;
}

static void build_dense_sum(struct mx_case_builder *builder, uint64_t index)
{
    const struct mx_section *section = builder->section;
    struct mx_term_builder terms = mx_start_safe_terms(builder, 12, false);
    int scale = mx_get_block_scale_binade(builder, 0),
        max_gap = index % 2 ? mx_get_max_distance(section) : 8;
    for (size_t block = 0; block < mx_get_dot_block_count(section); block++) {
        mx_set_block_scales(builder, block,
                            scale - 3 -
                                (mx_get_dot_block_count(section) > 1) *
                                    mx_draw_between(builder, 0, max_gap),
                            true);
        mx_set_random_products(builder, mx_get_block_lanes(section, block),
                               terms.top_exponent - scale);
    }
    int exponent = MX_MIN(terms.top_exponent + mx_draw_between(builder, -max_gap, max_gap),
                          mx_get_safe_range(section).high + 30);
    mx_set_addend(builder, exponent, mx_draw_bool(builder), MX_FRACTION_RANDOM);
}

const struct mx_family mx_dot_random_term_families[] = {
    {"dust", MX_DIRECTED, count_small_terms, build_small_terms},
    {"sparse", MX_DIRECTED, count_sparse_sums, build_sparse_sum},
    {"dense", MX_DIRECTED, count_dense_sums, build_dense_sum},
    {"bulk-sparse", MX_BULK, nullptr, build_sparse_sum},
    {"bulk-dense", MX_BULK, nullptr, build_dense_sum},
    {"bulk-tie", MX_BULK, nullptr, mx_build_sum_tie},
    {"bulk-dust", MX_BULK, nullptr, build_small_terms},
    {.name = nullptr},
};
