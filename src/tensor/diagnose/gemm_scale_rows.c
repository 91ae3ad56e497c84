/* Finds regions of the result that used the scales of other rows, where no single map fits. */
#include "tensor/diagnose/gemm_search.h"

constexpr size_t MAX_SEED_COUNT = 16;
constexpr size_t MAX_LISTED_REGIONS = 2;
constexpr size_t SEEDS_PER_UNEXPLAINED = 4;
constexpr int64_t MIN_WIDE_ROW_COUNT = 8;
constexpr double MAX_REGION_SEARCH_COST = 1.5e8;
/* Offsets in both operands at once, and long offsets, are multiples of this tile size. */
constexpr int64_t MIN_TILE_SIZE = 32;
constexpr int64_t MAX_UNALIGNED_OFFSET = 256;
/* The outputs nearest to the seed give the evidence. */
constexpr size_t MAX_EVIDENCE_COUNT = 32;

/* The rows and the columns around a seed, a wrong output, that fit one offset for each operand. */
struct scale_region {
    int64_t offsets[2], first[2], last[2];
    size_t output_count;
    double magnitudes[MAX_EVIDENCE_COUNT]; /* of its distinct wrong outputs */
    size_t distinct_count;
    double evidence;
};

static int64_t get_row_count(const struct mx_gemm_model *model, int side)
{
    return (int64_t)model->operands[side].tensor->row_count;
}

/* Returns false if the output at `position` does not fit the offsets. */
static bool add_output(struct mx_gemm_model *model, struct scale_region *region,
                       struct mx_index_sample position)
{
    struct mx_gemm_fault_set set = {};
    for (int side = 0; side < 2; side++) {
        const int64_t row = position.coordinates[MX_ROW_AXIS + side],
                      offset = region->offsets[side];
        if (MX_MIN(row, row + offset) < 0 ||
            MX_MAX(row, row + offset) >= get_row_count(model, side))
            return false;
        if (offset)
            set.faults[set.count++] = (struct mx_gemm_fault){
                .kind = MX_GEMM_SCALE_INDEX,
                .operand_mask = 1 << side,
                .map = {.step_count = 1, .steps = {{MX_INDEX_OFFSET, MX_ROW_AXIS, {offset}}}}};
    }
    const struct mx_prediction prediction = mx_predict_output(model, &set, position);
    if (!mx_is_prediction_met(model, &prediction))
        return false;
    region->output_count++;
    bool is_distinct = mx_is_informative(prediction.actual);
    for (size_t i = 0; i < region->distinct_count; i++)
        is_distinct &= region->magnitudes[i] != fabs(prediction.actual);
    if (!is_distinct || region->distinct_count == MAX_EVIDENCE_COUNT)
        return true;
    set.count = 0;
    region->magnitudes[region->distinct_count++] = fabs(prediction.actual);
    region->evidence += mx_count_output_bits(
        prediction.actual, fabs(prediction.actual - mx_predict_output(model, &set, position).value),
        mx_get_equation_tolerance(model, &prediction));
    return true;
}

/* Extends the region along the seed's row and column. Returns false if the seed does not fit. */
static bool grow_region(struct mx_gemm_model *model, struct scale_region *region,
                        struct mx_index_sample seed)
{
    if (!add_output(model, region, seed))
        return false;
    for (int side = 0; side < 2; side++) {
        for (int64_t step = -1; step <= 1; step += 2) {
            struct mx_index_sample position = seed;
            int64_t *row = &position.coordinates[MX_ROW_AXIS + side];
            do
                *row += step;
            while (add_output(model, region, position));
            (step < 0 ? region->first : region->last)[side] = *row - step;
        }
    }
    return true;
}

static bool is_candidate_offset(int64_t a, int64_t b)
{
    if (a % MIN_TILE_SIZE == 0 && b % MIN_TILE_SIZE == 0)
        return a || b;
    return (!a || !b) && llabs(a + b) <= MAX_UNALIGNED_OFFSET;
}

/* Returns the largest region around `seed` that the evidence supports, or an empty one. */
static struct scale_region find_region(struct mx_gemm_model *model, struct mx_index_sample seed,
                                       double max_cost)
{
    const int64_t *rows = seed.coordinates + MX_ROW_AXIS, m = get_row_count(model, 0),
                  n = get_row_count(model, 1);
    struct scale_region best = {};
    for (int64_t a = -rows[0]; a < m - rows[0] && model->cost < max_cost; a++) {
        const int64_t step = a ? MIN_TILE_SIZE : 1;
        for (int64_t b = -rows[1] / step * step; b < n - rows[1] && model->cost < max_cost;
             b += step) {
            struct scale_region region = {.offsets = {a, b}};
            if (is_candidate_offset(a, b) && (!a || model->operands[0].stored_scales) &&
                (!b || model->operands[1].stored_scales) && grow_region(model, &region, seed) &&
                region.output_count > best.output_count &&
                mx_is_beyond_chance(region.evidence, (size_t)(m * n), 2))
                best = region;
        }
    }
    return best;
}

/* One row's scales can equal another's by chance, but not those of many consecutive rows. */
static bool is_wide_region(const struct scale_region *region)
{
    for (int side = 0; side < 2; side++)
        if (region->offsets[side] &&
            region->last[side] - region->first[side] + 1 >= MIN_WIDE_ROW_COUNT)
            return true;
    return false;
}

static void append_region(const struct scale_region *region, struct mx_label *text)
{
    MX_APPEND_TEXT(text->text, "; rows %lld-%lld, columns %lld-%lld used",
                   (long long)region->first[0], (long long)region->last[0],
                   (long long)region->first[1], (long long)region->last[1]);
    for (int side = 0; side < 2; side++)
        if (region->offsets[side])
            MX_APPEND_TEXT(text->text, "%s %c's of rows %lld-%lld",
                           side && region->offsets[0] ? " and" : "", 'A' + side,
                           (long long)(region->first[side] + region->offsets[side]),
                           (long long)(region->last[side] + region->offsets[side]));
}

bool mx_localize_scale_rows(struct mx_gemm_search *search)
{
    const double max_cost = search->model.cost + MAX_REGION_SEARCH_COST;
    struct mx_fault_solution solution = {
        .faults = {{.kind = "scale-index", .text = {"the scales are those of other rows"}}},
        .fault_count = 1};
    int64_t offsets[MAX_LISTED_REGIONS][2];
    size_t seed_count = 0, region_count = 0;
    bool has_wide_region = false;
    for (const struct mx_output_sample *sample = search->samples;
         sample < search->samples + search->sample_count && seed_count < MAX_SEED_COUNT &&
         search->model.cost < max_cost;
         sample++) {
        if (!sample->is_distinct)
            continue;
        const struct scale_region region = find_region(&search->model, sample->position, max_cost);
        seed_count++;
        solution.tested_count += MX_MAX(region.output_count, 1);
        solution.unexplained_count += region.output_count == 0;
        has_wide_region |= is_wide_region(&region);
        bool is_new = region.output_count > 0 && region_count < MAX_LISTED_REGIONS;
        for (size_t i = 0; i < region_count; i++)
            is_new &= memcmp(offsets[i], region.offsets, sizeof region.offsets) != 0;
        if (is_new) {
            memcpy(offsets[region_count++], region.offsets, sizeof region.offsets);
            append_region(&region, &solution.faults[0].text);
        }
    }
    /* The other localizations keep their own budget. */
    search->max_cost += search->model.cost - (max_cost - MAX_REGION_SEARCH_COST);
    if (!region_count ||
        (!has_wide_region && solution.unexplained_count * SEEDS_PER_UNEXPLAINED > seed_count))
        return false;
    if (solution.unexplained_count || search->nonfinite_bits > 0 || search->zero_bits > 0)
        MX_APPEND_TEXT(solution.faults[0].text.text, "; other outputs fit no stored row");
    solution.explained_share = 1 - (double)solution.unexplained_count / (double)seed_count;
    search->localization = solution;
    return true;
}
