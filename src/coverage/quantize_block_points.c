/* The points of a whole quantized block: its classes of input, and the search for its amax. */
#include "coverage/block_crosses.h"
#include "emu/row.h"
#include "emu/scale_rules.h"
#include "gen/classes.h"

static uint64_t read_magnitude(const struct mx_batch *row, size_t lane)
{
    return mx_get_magnitude(row->section->ports[MX_X].type, mx_get_field(row, MX_X, 0, lane));
}

static enum mx_input_class classify_input(const struct mx_batch *row, size_t lane)
{
    return mx_classify_input(row->section->ports[MX_X].type, mx_get_field(row, MX_X, 0, lane));
}

struct amax_summary {
    size_t inf_count, nan_count;
    uint64_t amax;               /* non-finite lanes count as Inf */
    size_t amax_count, lanes[2]; /* the first and the last lane that hold it */
};

static struct amax_summary summarize_block(const struct mx_batch *row)
{
    const uint64_t inf = row->section->ports[MX_X].type->max_code + 1;
    struct amax_summary summary = {};
    for (size_t lane = 0; lane < row->section->ports[MX_X].lane_count; lane++) {
        const uint64_t magnitude = read_magnitude(row, lane), clamped = MX_MIN(magnitude, inf);
        summary.inf_count += magnitude == inf;
        summary.nan_count += magnitude > inf;
        if (clamped > summary.amax) {
            summary.amax = clamped;
            summary.amax_count = 0;
            summary.lanes[0] = lane;
        }
        if (clamped == summary.amax) {
            summary.amax_count++;
            summary.lanes[1] = lane;
        }
    }
    return summary;
}

/* The number of a pair is 0 for adjacent lanes, and 1 for any gap. */
static void mark_pair(const struct mx_coverage_points *points, enum mx_input_class first,
                      enum mx_input_class second, bool has_gap, size_t nonfinite_count)
{
    /* A third non-finite lane would mask the pair. */
    if ((size_t)(first > MX_INPUT_LARGEST) + (second > MX_INPUT_LARGEST) == nonfinite_count)
        mx_mark_point(points, MX_GROUP_CLASS_PAIR, has_gap,
                      (size_t)first * MX_INPUT_CLASS_COUNT + second);
}

static void mark_class_pairs(const struct mx_coverage_points *points, const struct mx_batch *row,
                             size_t nonfinite_count)
{
    unsigned distant_classes = 0;
    enum mx_input_class previous = classify_input(row, 0);
    for (size_t lane = 1; lane < row->section->ports[MX_X].lane_count; lane++) {
        const enum mx_input_class class = classify_input(row, lane);
        mark_pair(points, previous, class, false, nonfinite_count);
        for (unsigned rest = distant_classes; rest; rest &= rest - 1)
            mark_pair(points, __builtin_ctz(rest), class, true, nonfinite_count);
        distant_classes |= 1U << previous;
        previous = class;
    }
}

/*
 * A branch is one input of a comparator: 2n and 2n + 1 are those of node n. A tree's root is node
 * 1, and its branches lead to the nodes of the same numbers. Node n of a chain takes in lane n, by
 * its even branch.
 */

constexpr size_t MAX_TREE_LANES = MX_MAX_POINT_NUMBERS / 2;

static bool has_reduction_points(const struct mx_section *section, enum mx_point_group_id shape)
{
    const size_t lane_count = section->ports[MX_X].lane_count;
    return lane_count <= MAX_TREE_LANES &&
           (shape == MX_GROUP_CHAIN || (lane_count & (lane_count - 1)) == 0);
}

/* The leaves of a butterfly are the lanes with their index bits reversed. */
static size_t get_leaf(enum mx_point_group_id shape, size_t lane_count, size_t lane)
{
    if (shape == MX_GROUP_ADJACENT_TREE)
        return lane_count + lane;
    size_t leaf = 1;
    for (size_t bit = 1; bit < lane_count; bit *= 2)
        leaf = 2 * leaf + ((lane & bit) != 0);
    return leaf;
}

/* The branch that carries `lane` to the node where it meets `other_lane`. */
static size_t find_branch(enum mx_point_group_id shape, size_t lane_count, size_t lane,
                          size_t other_lane)
{
    if (shape == MX_GROUP_CHAIN)
        return lane > other_lane ? 2 * lane : 2 * other_lane + 1;
    const size_t leaf = get_leaf(shape, lane_count, lane);
    return leaf >> (mx_get_bit_length(leaf ^ get_leaf(shape, lane_count, other_lane)) - 1);
}

/* A number that grows with the scale of a block whose amax is `magnitude`, which is not zero. */
static int get_scale_rank(const struct mx_batch *row, uint64_t magnitude)
{
    const struct mx_section *section = row->section;
    const struct mx_type *scale = section->ports[MX_RESULT_SCALE].type;
    const struct mx_float amax = mx_float_decode(section->ports[MX_X].type, magnitude);
    if (!scale->lacks_zero)
        return (int)MX_MIN(
            mx_emu_encode_nearest_magnitude(
                mx_emu_compute_scale_quotient(section, amax, mx_emu_get_tensor_scale(row, 0)),
                scale),
            scale->max_code);
    const int exponent =
        section->keys.scale == MX_SEARCH
            ? mx_float_get_binade(amax) - mx_get_max_exponent(section->ports[MX_RESULT].type)
            : mx_emu_compute_scale_exponent(row, 0, amax, mx_emu_get_scale_thresholds(section));
    return MX_MAX(exponent, mx_get_min_exponent(scale));
}

/* Marks each comparison of the amax that gives a lower scale if it goes the other way. */
static void mark_comparisons(const struct mx_coverage_points *points, const struct mx_batch *row,
                             enum mx_point_group_id shape, const struct amax_summary *summary)
{
    const struct mx_port *in = &row->section->ports[MX_X];
    uint64_t candidates[2 * MAX_TREE_LANES] = {};
    for (size_t lane = 0; lane < in->lane_count; lane++) {
        if (lane == summary->lanes[0])
            continue;
        uint64_t *candidate =
            &candidates[find_branch(shape, in->lane_count, summary->lanes[0], lane)];
        *candidate = MX_MAX(*candidate, read_magnitude(row, lane));
    }
    for (size_t branch = 2; branch < 2 * in->lane_count; branch++) {
        if (!candidates[branch])
            continue;
        const int bit =
            mx_get_bit_length(candidates[branch] ^ summary->amax) - 1 - in->type->fraction_bits;
        const size_t variant = bit < 0 ? MX_VARIANT_FRACTION : (size_t)bit;
        if (bit < MX_VARIANT_FRACTION &&
            mx_is_point_missed(points, shape, mx_get_variant_index(shape, branch, variant)) &&
            get_scale_rank(row, candidates[branch]) < get_scale_rank(row, summary->amax))
            mx_mark_point(points, shape, branch, variant);
    }
}

/* Two equal lanes have their point on the even branch of the node where they meet. */
static void mark_tie(const struct mx_coverage_points *points, const struct mx_batch *row,
                     enum mx_point_group_id shape, const struct amax_summary *summary)
{
    const size_t *lanes = summary->lanes,
                 branch =
                     find_branch(shape, row->section->ports[MX_X].lane_count, lanes[0], lanes[1]) &
                     ~(size_t)1;
    if (summary->inf_count == 2 || summary->nan_count == 2)
        mx_mark_point(points, shape, branch,
                      summary->nan_count ? MX_VARIANT_TWO_NANS : MX_VARIANT_TWO_INFS);
    else if (summary->nan_count == 0 &&
             mx_get_field(row, MX_X, 0, lanes[0]) != mx_get_field(row, MX_X, 0, lanes[1]))
        mx_mark_point(points, shape, branch, MX_VARIANT_SIGN_ALONE);
}

void mx_mark_block_points(const struct mx_coverage_points *points, const struct mx_batch *row)
{
    const struct amax_summary summary = summarize_block(row);
    const size_t nonfinite_count = summary.inf_count + summary.nan_count;
    mark_class_pairs(points, row, nonfinite_count);
    mx_mark_point(points, MX_GROUP_CLASS_COUNT, nonfinite_count,
                  !summary.nan_count   ? MX_VARIANT_ONLY_INFS
                  : !summary.inf_count ? MX_VARIANT_ONLY_NANS
                                       : MX_VARIANT_INFS_AND_NANS);
    for (enum mx_point_group_id shape = MX_GROUP_ADJACENT_TREE; shape <= MX_GROUP_CHAIN; shape++) {
        if (!has_reduction_points(row->section, shape) || summary.amax == 0)
            continue;
        if (summary.amax_count == 2)
            mark_tie(points, row, shape, &summary);
        else if (summary.amax_count == 1 && nonfinite_count == 0)
            mark_comparisons(points, row, shape, &summary);
    }
}

/* Whether two magnitudes with the same exponent field can give different scales. */
static bool can_fraction_decide(const struct mx_section *section)
{
    const struct mx_type *in = section->ports[MX_X].type,
                         *scale = section->ports[MX_RESULT_SCALE].type;
    if (!scale->lacks_zero)
        return true;
    if (section->keys.scale == MX_FLOOR || section->keys.scale == MX_SEARCH)
        return mx_get_min_exponent(in) - in->fraction_bits > mx_get_min_exponent(scale);
    /* A threshold may lie at either end of a binade. */
    return section->keys.scale != MX_THRESHOLD || (section->keys.threshold > MX_THRESHOLD_ONE &&
                                                   section->keys.threshold - MX_THRESHOLD_ONE <=
                                                       MX_THRESHOLD_ONE - (MX_THRESHOLD_ONE >> 6));
}

static void declare_reduction(struct mx_coverage_points *points, enum mx_point_group_id shape)
{
    const struct mx_port *in = &points->section->ports[MX_X];
    for (size_t branch = 2; branch < 2 * in->lane_count; branch++) {
        mx_declare_variants(points, shape, branch, 0,
                            (size_t)MX_MIN(in->type->exponent_bits, MX_VARIANT_FRACTION));
        if (can_fraction_decide(points->section))
            mx_declare_variants(points, shape, branch, MX_VARIANT_FRACTION,
                                MX_VARIANT_FRACTION + 1);
        if (branch % 2 == 0)
            mx_declare_variants(points, shape, branch, MX_VARIANT_SIGN_ALONE,
                                MX_VARIANT_TWO_NANS + 1);
    }
}

void mx_declare_block_points(struct mx_coverage_points *points)
{
    static const size_t nonfinite_counts[] = {2, 3, 4, 8, 16, 32};
    const size_t lane_count = points->section->ports[MX_X].lane_count;
    for (size_t gap = 0; gap < 2 && gap + 2 <= lane_count; gap++)
        mx_declare_variants(points, MX_GROUP_CLASS_PAIR, gap, 0,
                            (size_t)MX_INPUT_CLASS_COUNT * MX_INPUT_CLASS_COUNT);
    for (size_t i = 0; i < MX_ARRAY_SIZE(nonfinite_counts) && nonfinite_counts[i] <= lane_count;
         i++)
        mx_declare_variants(points, MX_GROUP_CLASS_COUNT, nonfinite_counts[i], 0,
                            MX_VARIANT_INFS_AND_NANS + 1);
    for (enum mx_point_group_id shape = MX_GROUP_ADJACENT_TREE; shape <= MX_GROUP_CHAIN; shape++)
        if (has_reduction_points(points->section, shape))
            declare_reduction(points, shape);
}
