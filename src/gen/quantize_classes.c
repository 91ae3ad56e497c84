/* Quantize families that cross the classes of input in one block. */
#include "gen/blocks.h"
#include "gen/classes.h"

constexpr int NONFINITE_CLASS_COUNT = MX_INPUT_CLASS_COUNT - MX_INPUT_POSITIVE_INF;

/* A nonzero field of `bit_count` bits: half the time, one bit alone. */
static uint64_t draw_nonzero_bits(struct mx_case_builder *builder, int bit_count)
{
    const uint64_t bit = UINT64_C(1) << mx_random_draw_below(&builder->random, (uint64_t)bit_count);
    return mx_draw_bool(builder) ? bit : bit | mx_random_draw_bits(&builder->random, bit_count);
}

static uint64_t draw_magnitude(struct mx_case_builder *builder, enum mx_input_class class)
{
    const struct mx_type *in = mx_get_input_type(builder->section);
    switch (class) {
    case MX_INPUT_POSITIVE_INF:
    case MX_INPUT_NEGATIVE_INF:
        return in->max_code + 1;
    case MX_INPUT_QUIET_NAN:
        return mx_get_quiet_nan(in) |
               (mx_draw_bool(builder) ? draw_nonzero_bits(builder, in->fraction_bits - 1) : 0);
    case MX_INPUT_SIGNALLING_NAN:
        return (in->max_code + 1) | draw_nonzero_bits(builder, in->fraction_bits - 1);
    case MX_INPUT_SUBNORMAL:
        return draw_nonzero_bits(builder, in->fraction_bits);
    case MX_INPUT_NORMAL:
        return MX_MIN(mx_draw_typical_amax(builder, MX_UNIT_FACTOR), in->max_code - 1);
    case MX_INPUT_LARGEST:
        return in->max_code;
    default:
        return 0;
    }
}

static void set_class(struct mx_case_builder *builder, size_t lane, enum mx_input_class class)
{
    const uint64_t magnitude = draw_magnitude(builder, class);
    const bool is_negative = class == MX_INPUT_NEGATIVE_INF || class == MX_INPUT_NEGATIVE_ZERO ||
                             (class != MX_INPUT_POSITIVE_INF && class != MX_INPUT_POSITIVE_ZERO &&
                              mx_draw_bool(builder));
    mx_set_input(builder, lane, magnitude, is_negative, MX_UNIT_FACTOR);
}

/* Each ordered pair of classes, in adjacent lanes and further apart. */

static uint64_t count_class_pairs(const struct mx_section *section)
{
    return mx_get_lane_count(section) > 1 ? 2 * MX_INPUT_CLASS_COUNT * MX_INPUT_CLASS_COUNT : 0;
}

static void build_class_pair(struct mx_case_builder *builder, uint64_t index)
{
    const size_t lane_count = mx_get_lane_count(builder->section);
    const enum mx_input_class first = index / 2 % MX_INPUT_CLASS_COUNT,
                              second = index / 2 / MX_INPUT_CLASS_COUNT;
    /* Among zeros, a finite pair alone sets the scale. */
    if (MX_MAX(first, second) > MX_INPUT_LARGEST &&
        (MX_MIN(first, second) > MX_INPUT_LARGEST || index % 2))
        mx_set_typical_block(builder, index);
    else
        mx_set_input_tensor_scale(builder);
    /* The lanes differ in one bit of their index, as those of one packed word or one shuffle do. */
    const int max_level = mx_get_bit_length(lane_count - 1) - 1;
    const size_t distance = (size_t)1
                            << (index % 2 && max_level ? 1 + index / 2 % (uint64_t)max_level : 0),
                 lane = mx_random_draw_below(&builder->random, lane_count - distance) & ~distance;
    set_class(builder, lane, first);
    set_class(builder, lane + distance, second);
}

/* Many non-finite lanes, of one class or of several: a count of them may wrap, or be a parity. */

static const int nonfinite_lane_counts[] = {3, 4, 8, 16, 32, MX_MAX_SAMPLED_LANES};

constexpr int MIXTURE_COUNT = 3;

static uint64_t count_class_counts(const struct mx_section *)
{
    return MX_ARRAY_SIZE(nonfinite_lane_counts) * (NONFINITE_CLASS_COUNT + MIXTURE_COUNT);
}

static void build_class_count(struct mx_case_builder *builder, uint64_t index)
{
    const size_t lane_count = mx_get_lane_count(builder->section);
    const uint64_t kind = index / MX_ARRAY_SIZE(nonfinite_lane_counts);
    size_t remaining = (size_t)nonfinite_lane_counts[index % MX_ARRAY_SIZE(nonfinite_lane_counts)];
    mx_set_typical_block(builder, index);
    for (size_t lane = 0; lane < lane_count; lane++) {
        if (mx_random_draw_below(&builder->random, lane_count - lane) >= remaining)
            continue;
        remaining--;
        set_class(builder, lane,
                  MX_INPUT_POSITIVE_INF + (kind < NONFINITE_CLASS_COUNT
                                               ? kind
                                               : (kind + remaining) % NONFINITE_CLASS_COUNT));
    }
}

/*
 * Two lanes that a comparison cannot order, at each node of a reduction. Their indices differ in
 * one bit, which reaches every node of an adjacent-pair tree, a butterfly and a chain.
 */

enum tie_kind {
    OPPOSITE_SIGNS,
    TWO_NANS,
    TWO_INFS,
    TIE_KIND_COUNT
};

static uint64_t count_tree_ties(const struct mx_section *section)
{
    const int level_count = mx_get_bit_length(mx_get_sampled_lane_count(section) - 1);
    return ((uint64_t)(TIE_KIND_COUNT * level_count) << level_count) / 2;
}

static void build_tree_tie(struct mx_case_builder *builder, uint64_t index)
{
    const struct mx_section *section = builder->section;
    const uint64_t level_count =
        (uint64_t)mx_get_bit_length(mx_get_sampled_lane_count(section) - 1);
    const enum tie_kind kind = index % TIE_KIND_COUNT;
    /* NOLINTNEXTLINE(clang-analyzer-core.DivideZero): a block of one lane has no such case */
    const uint64_t distance = UINT64_C(1) << index / TIE_KIND_COUNT % level_count,
                   other_bits = index / TIE_KIND_COUNT / level_count,
                   first = other_bits / distance * 2 * distance + other_bits % distance;
    const struct mx_chosen_amax amax = mx_fill_block_below_amax(builder);
    const bool is_first_negative = mx_draw_bool(builder);
    for (uint64_t side = 0; side < 2; side++) {
        const size_t lane = mx_get_sampled_lane(section, first + side * distance);
        if (kind == OPPOSITE_SIGNS)
            mx_set_input(builder, lane, amax.magnitude, is_first_negative != side, amax.factor);
        else
            set_class(builder, lane,
                      (kind == TWO_NANS ? MX_INPUT_QUIET_NAN : MX_INPUT_POSITIVE_INF) +
                          mx_draw_bool(builder));
    }
}

const struct mx_family mx_quantize_class_families[] = {
    {"class-pair", MX_CROSS, count_class_pairs, build_class_pair},
    {"class-count", MX_CROSS, count_class_counts, build_class_count},
    {"tree-tie", MX_CROSS, count_tree_ties, build_tree_tie},
    {.name = nullptr},
};
