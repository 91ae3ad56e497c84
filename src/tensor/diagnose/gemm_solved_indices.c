/* Solves for the scales that a kernel used, and for where it stored its outputs, and fits a map. */
#include <math.h>

#include "tensor/diagnose/gemm_search.h"

constexpr size_t MAX_SOLVED_ROW_COUNT = 48;
constexpr size_t SPARE_EQUATION_COUNT = 24;
constexpr double MAX_SOLVE_COST = 6e7; /* for each operand */
constexpr double FIT_COST = 6e7;
constexpr size_t MAX_STORE_SAMPLE_COUNT = 256;

/* A scale counts as solved if its margin is at most this share of it, or of the right scale. */
constexpr double MAX_RELATIVE_MARGIN = 0.25;

struct solved_scale {
    double expected, value, margin;
};

struct scale_solver {
    struct mx_gemm_search *search;
    int side;
    struct mx_index_sample positions[MX_MAX_INDEX_SAMPLES];
    struct solved_scale scales[MX_MAX_INDEX_SAMPLES];
    size_t count;
    size_t failing_row_count, unsolved_row_count, equation_count;
};

static bool is_wrong_scale(const struct solved_scale *scale)
{
    return fabs(scale->value - scale->expected) > scale->margin;
}

/* Each output of a row of A (or column, for B) is linear in that row's scales. */
static bool solve_row(struct scale_solver *solver, struct mx_index_sample output,
                      struct mx_linear_solution *changes)
{
    struct mx_gemm_search *search = solver->search;
    struct mx_gemm_model *model = &search->model;
    const struct mx_model_operand *other = &model->operands[!solver->side];
    const size_t blocks_per_scale = model->operands[solver->side].tensor->block / model->block,
                 scale_count = mx_ceil_divide(model->block_count, blocks_per_scale),
                 size = other->tensor->row_count,
                 count = MX_MIN(size, scale_count + scale_count / 2 + SPARE_EQUATION_COUNT);
    mx_least_squares_reset(&search->system, scale_count);
    for (size_t i = 0; i < count; i++) {
        output.coordinates[MX_COLUMN_AXIS - solver->side] = (int64_t)(i * size / count);
        const struct mx_prediction prediction = mx_predict_output(model, &search->faults, output);
        double coefficients[MX_MAX_UNKNOWNS] = {};
        if (prediction.is_outside)
            return false;
        for (size_t block = 0; block < model->block_count; block++)
            coefficients[block / blocks_per_scale] +=
                model->block_sums[block] * other->scales[block] * prediction.factor;
        mx_least_squares_add(&search->system, coefficients, prediction.actual - prediction.value,
                             mx_get_equation_tolerance(model, &prediction));
    }
    model->cost += (double)(scale_count * scale_count * (count + scale_count)) / 2;
    solver->equation_count += count;
    return mx_least_squares_solve(&search->system, changes);
}

static void add_row(struct scale_solver *solver, const struct mx_output_sample *sample)
{
    const struct mx_gemm_model *model = &solver->search->model;
    const struct mx_model_operand *operand = &model->operands[solver->side];
    struct mx_index_sample position = {
        {sample->position.coordinates[MX_MATRIX_AXIS] % (int64_t)operand->tensor->matrix_count,
         sample->position.coordinates[MX_ROW_AXIS + solver->side]}};
    for (size_t i = 0; i < solver->count; i++)
        if (memcmp(&solver->positions[i], &position,
                   MX_COLUMN_AXIS * sizeof *position.coordinates) == 0)
            return;
    struct mx_linear_solution changes;
    solver->failing_row_count += sample->is_failing;
    if (!solve_row(solver, sample->position, &changes)) {
        solver->unsolved_row_count++;
        return;
    }
    for (size_t i = 0;
         i < solver->search->system.unknown_count && solver->count < MX_MAX_INDEX_SAMPLES; i++) {
        const double expected = operand->scales[i * (operand->tensor->block / model->block)],
                     value = expected + changes.values[i];
        position.coordinates[MX_COLUMN_AXIS] = (int64_t)i;
        if (changes.margins[i] <= MAX_RELATIVE_MARGIN * fmax(fabs(value), expected)) {
            solver->positions[solver->count] = position;
            solver->scales[solver->count++] =
                (struct solved_scale){expected, value, changes.margins[i]};
        }
    }
}

static bool is_used_scale(const void *context, size_t sample, int64_t offset)
{
    const struct scale_solver *solver = context;
    const struct mx_model_operand *operand = &solver->search->model.operands[solver->side];
    return fabs(operand->scale_values[operand->stored_scales[offset]] -
                solver->scales[sample].value) <= solver->scales[sample].margin;
}

/* Records which scales were wrong, for a report in which no fault fits. */
static void localize_scales(const struct scale_solver *solver)
{
    struct mx_gemm_search *search = solver->search;
    size_t wrong_count = 0, example = 0;
    int64_t first_block = INT64_MAX, last_block = 0;
    for (size_t i = 0; i < solver->count; i++) {
        if (!is_wrong_scale(&solver->scales[i]))
            continue;
        if (wrong_count++ == 0 ||
            solver->scales[i].margin / solver->scales[i].expected <
                solver->scales[example].margin / solver->scales[example].expected)
            example = i;
        first_block = MX_MIN(first_block, solver->positions[i].coordinates[MX_COLUMN_AXIS]);
        last_block = MX_MAX(last_block, solver->positions[i].coordinates[MX_COLUMN_AXIS]);
    }
    const struct solved_scale *scale = &solver->scales[example];
    /* A change within a few margins may be an accumulator's rounding. */
    if (!wrong_count || solver->unsolved_row_count || search->faults.count ||
        search->localization.fault_count ||
        fabs(scale->value - scale->expected) < fmax(8 * scale->margin, scale->expected / 32))
        return;
    const int64_t *position = solver->positions[example].coordinates;
    search->localization = (struct mx_fault_solution){.faults = {{.kind = "scale"}},
                                                      .fault_count = 1,
                                                      .tested_count = solver->equation_count,
                                                      .explained_share = 1};
    struct mx_label *text = &search->localization.faults[0].text;
    MX_APPEND_TEXT(
        text->text,
        "%c's blocks had other scales, by no map that fits: %zu of the %zu that were solved for, ",
        'A' + solver->side, wrong_count, solver->count);
    MX_APPEND_TEXT(text->text,
                   first_block == last_block ? "all in block %lld; " : "in blocks %lld to %lld; ",
                   (long long)first_block, (long long)last_block);
    if (search->model.operands[solver->side].tensor->matrix_count > 1)
        MX_APPEND_TEXT(text->text, "matrix %lld, ", (long long)position[MX_MATRIX_AXIS]);
    MX_APPEND_TEXT(text->text, "row %lld, block %lld had %.6g for %.6g",
                   (long long)position[MX_ROW_AXIS], (long long)position[MX_COLUMN_AXIS],
                   mx_simplify_number(scale->value, scale->margin), scale->expected);
}

static void solve_scales(struct mx_gemm_search *search, int side)
{
    constexpr size_t MAX_UNSOLVED_LEAD = 3;
    struct mx_gemm_model *model = &search->model;
    struct mx_gemm_fault fault = {.kind = MX_GEMM_SCALE_INDEX, .operand_mask = 1 << side};
    const size_t scale_count =
        mx_tensor_count_scales(model->operands[side].tensor, model->product->k);
    if (!mx_is_fault_applicable(search, &fault) ||
        scale_count > MX_MIN(MX_MAX_UNKNOWNS, model->operands[!side].tensor->row_count))
        return;
    struct scale_solver solver = {.search = search, .side = side};
    const double max_cost = model->cost + MAX_SOLVE_COST;
    for (size_t i = 0;
         i < MX_MIN(search->sample_count, 2 * MAX_SOLVED_ROW_COUNT) &&
         solver.count < MX_MAX_INDEX_SAMPLES && (model->cost < max_cost || i < MAX_UNSOLVED_LEAD);
         i++) {
        add_row(&solver, &search->samples[i]);
        if (2 * solver.unsolved_row_count >= solver.failing_row_count + MAX_UNSOLVED_LEAD)
            return;
    }
    struct mx_scale_layout layout;
    struct mx_index_fit fit;
    const struct mx_index_space space =
        mx_get_fault_space(model, &search->faults, fault.kind, side, &layout);
    const struct mx_index_samples samples = {.items = solver.positions,
                                             .count = solver.count,
                                             .is_candidate = is_used_scale,
                                             .context = &solver};
    if (mx_fit_index_map(&space, &samples, &fit)) {
        fault.map = fit.map;
        fault.parameter_count = (size_t)fit.map.step_count;
        mx_try_gemm_fault(search, &fault);
    }
    model->cost += solver.count ? FIT_COST : 0;
    localize_scales(&solver);
}

void mx_solve_scale_index(struct mx_gemm_search *search)
{
    solve_scales(search, 0);
    solve_scales(search, 1);
}

struct store_solver {
    struct mx_gemm_model *model;
    double lows[MAX_STORE_SAMPLE_COUNT], highs[MAX_STORE_SAMPLE_COUNT];
    double max_cost;
};

static bool holds_output(const void *context, size_t sample, int64_t index)
{
    const struct store_solver *solver = context;
    if (solver->model->cost > solver->max_cost)
        return false;
    const double stored = mx_get_stored_output(solver->model, index);
    return stored >= solver->lows[sample] && stored <= solver->highs[sample];
}

void mx_solve_store_index(struct mx_gemm_search *search)
{
    struct mx_gemm_fault fault = {.kind = MX_GEMM_STORE_INDEX, .operand_mask = MX_OPERAND_A};
    if (!mx_is_fault_applicable(search, &fault))
        return;
    struct store_solver solver = {.model = &search->model,
                                  .max_cost = search->model.cost + MAX_SOLVE_COST};
    struct mx_index_sample positions[MAX_STORE_SAMPLE_COUNT];
    const struct mx_index_samples samples = {
        .items = positions,
        .count = MX_MIN(search->sample_count, MAX_STORE_SAMPLE_COUNT),
        .is_candidate = holds_output,
        .context = &solver};
    for (size_t i = 0; i < samples.count; i++) {
        struct mx_prediction right = search->samples[i].prediction;
        right.actual = right.value;
        const double tolerance = mx_get_equation_tolerance(&search->model, &right);
        positions[i] = search->samples[i].position;
        solver.lows[i] = right.value - tolerance;
        solver.highs[i] = right.value + tolerance;
    }
    struct mx_index_fit fit;
    const struct mx_index_space space =
        mx_get_fault_space(&search->model, &search->faults, fault.kind, 0, nullptr);
    if (mx_fit_index_map(&space, &samples, &fit)) {
        fault.map = fit.map;
        fault.parameter_count = (size_t)fit.map.step_count;
        mx_try_gemm_fault(search, &fault);
    }
}
