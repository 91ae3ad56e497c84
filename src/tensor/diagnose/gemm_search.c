/* Orders the families of candidates, adds faults one at a time, and describes the solution. */
#include "tensor/diagnose/gemm_search.h"

#include <math.h>

#include "tensor/diagnose/layout_variant.h"

/* In the unit of the model's cost. A long K has more, since each prediction costs more. */
constexpr double BASE_SEARCH_COST = 3.5e8;
constexpr double SEARCH_COST_PER_LANE = 1.5e5;
constexpr double MAX_SEARCH_COST = 9e8;

constexpr double MIN_COMPLETE_SHARE = 0.97;

/* Under a wrong packing no output is right, so no other fault shows until that is assumed. */
static void try_under_packings(struct mx_gemm_search *search,
                               void (*try_candidates)(struct mx_gemm_search *))
{
    for (int packing = 0; packing < MX_PACKING_COUNT; packing++) {
        for (int side = 0; side < 2; side++) {
            const struct mx_gemm_fault fault = {
                .kind = MX_GEMM_PACKING, .operand_mask = 1 << side, .variant = packing};
            struct mx_tensor tensor = *search->model.operands[side].tensor;
            struct mx_fault_text text;
            if (!mx_is_fault_applicable(search, &fault) ||
                !mx_apply_layout_variant(&tensor, packing, &text))
                continue;
            mx_try_gemm_fault(search, &fault);
            search->faults.faults[search->faults.count++] = fault;
            try_candidates(search);
            search->faults.count--;
        }
    }
}

static void try_second_faults(struct mx_gemm_search *search)
{
    mx_solve_table(search, MX_GEMM_PART_WEIGHTS);
    mx_try_decoding_rules(search);
    mx_try_index_steps(search, MX_GEMM_SCALE_INDEX);
    mx_solve_scale_index(search);
}

/* The simpler explanation of equivalent faults, and the cheaper search, come first. */
static void try_all_candidates(struct mx_gemm_search *search)
{
    mx_try_index_steps(search, MX_GEMM_TENSOR_SCALE_INDEX);
    const bool is_long = search->model.product->k > MX_MAX_TOLERANT_LENGTH;
    if (!is_long)
        mx_try_decoding_rules(search);
    mx_try_arithmetic_faults(search);
    mx_try_addend_factors(search);
    mx_solve_table(search, MX_GEMM_PART_WEIGHTS);
    mx_try_rounded_slices(search);
    mx_try_scale_layouts(search);
    if (!is_long) {
        mx_try_fixed_scales(search);
        mx_try_local_indices(search);
    }
    for (int kind = MX_GEMM_BIAS_INDEX; kind <= MX_GEMM_BLOCK_INDEX; kind++)
        mx_try_index_steps(search, kind);
    if (is_long) {
        mx_try_decoding_rules(search);
        mx_try_fixed_scales(search);
        mx_try_local_indices(search);
    }
    if (!is_long)
        mx_try_lane_decoding_rules(search);
    try_under_packings(search, mx_try_scale_layouts);
    mx_solve_store_index(search);
    mx_solve_scale_index(search);
    for (int kind = MX_GEMM_MATRIX_WEIGHTS; kind <= MX_GEMM_ELEMENT_VALUES; kind++)
        mx_solve_table(search, kind);
    mx_try_index_steps(search, MX_GEMM_ELEMENT_INDEX);
    mx_try_index_steps(search, MX_GEMM_ADDED_INDEX);
    if (!search->best.count)
        try_under_packings(search, try_second_faults);
}

/* A rule that only ever changes one block of K has an alternative: that the block is lost. */
static void try_decoding(struct mx_gemm_search *search)
{
    mx_try_decoding_rules(search);
    if (search->best.count)
        mx_try_fixed_scales(search);
}

/* Whether fault `index` of the accepted ones fits as well in B as it does in A. */
static bool may_be_in_b(struct mx_gemm_search *search, size_t index)
{
    struct mx_gemm_fault_set moved = search->faults;
    struct mx_gemm_fault *fault = &moved.faults[index];
    const struct mx_product *product = search->model.product;
    struct mx_fault_score score;
    if (fault->kind == MX_GEMM_FACTOR)
        fault->variant = mx_move_factor_misuse_to_b(fault->variant);
    else if (fault->operand_mask == MX_OPERAND_A &&
             (fault->kind == MX_GEMM_ELEMENT_INDEX || fault->kind == MX_GEMM_TENSOR_SCALE_INDEX ||
              (fault->kind == MX_GEMM_PACKING &&
               product->a.format.element == product->b.format.element)))
        fault->operand_mask = MX_OPERAND_B;
    else
        return false;
    if (fault->variant < 0)
        return false;
    return mx_score_gemm_faults(search, &moved, 2 * search->failing_count + 1, &score) &&
           score.broken_count == 0;
}

static bool maps_along_k(const struct mx_gemm_fault *fault)
{
    for (int i = 0;
         i < MX_MIN(fault->map.step_count, MX_MAX_INDEX_STEPS) && mx_is_operand_fault(fault->kind);
         i++)
        if (fault->map.steps[i].axis == MX_COLUMN_AXIS)
            return true;
    return false;
}

/*
 * A scale from another block can make one term far larger than the rest. Counts the blocks that the
 * faults change in the first samples, but by too little for any of them to confirm.
 */
static size_t count_hidden_blocks(struct mx_gemm_search *search)
{
    constexpr size_t INSPECTED_SAMPLE_COUNT = 16;
    struct mx_gemm_model *model = &search->model;
    [[gnu::cleanup(mx_free_pointer)]] double *right_terms =
        mx_allocate(2 * model->block_count, sizeof *right_terms, &(struct mxref_error){});
    if (!right_terms)
        return 0;
    double *max_changes = right_terms + model->block_count; /* in tolerances */
    for (size_t i = 0; i < MX_MIN(search->sample_count, INSPECTED_SAMPLE_COUNT); i++) {
        mx_predict_output(model, &(struct mx_gemm_fault_set){}, search->samples[i].position);
        memcpy(right_terms, model->block_terms, model->block_count * sizeof *right_terms);
        const struct mx_prediction prediction =
            mx_predict_output(model, &search->faults, search->samples[i].position);
        const double weight = prediction.factor / mx_get_equation_tolerance(model, &prediction);
        for (size_t block = 0; block < model->block_count && !prediction.is_outside; block++)
            max_changes[block] =
                fmax(max_changes[block],
                     fabs((model->block_terms[block] - right_terms[block]) * weight));
    }
    size_t count = 0;
    for (size_t block = 0; block < model->block_count; block++)
        count += max_changes[block] > 0 && max_changes[block] < 1;
    return count;
}

static struct mx_fault_solution describe_faults(struct mx_gemm_search *search,
                                                size_t original_failing_count)
{
    struct mx_fault_solution solution = {.fault_count = search->faults.count,
                                         .unexplained_count = search->failing_count,
                                         .explained_share = 1 - (double)search->failing_count /
                                                                    (double)original_failing_count,
                                         .has_only_layouts = !search->model.is_approximate};
    for (size_t i = 0; i < search->sample_count; i++)
        solution.tested_count += !search->samples[i].prediction.is_outside;
    for (size_t i = 0; i < solution.fault_count; i++) {
        solution.faults[i] =
            mx_format_gemm_fault(&search->model, &search->faults, i, may_be_in_b(search, i));
        const size_t hidden_count =
            maps_along_k(&search->faults.faults[i]) ? count_hidden_blocks(search) : 0;
        if (hidden_count)
            MX_APPEND_TEXT(solution.faults[i].text.text,
                           ", or with a similar map: larger errors hide %zu of the blocks, which "
                           "gen --narrow-scales would show",
                           hidden_count);
        solution.has_only_layouts &= search->faults.faults[i].kind <= MX_GEMM_SCALE_LAYOUT;
    }
    struct mx_label *last = &solution.faults[solution.fault_count - 1].text;
    if (solution.tested_count < search->sample_count)
        MX_APPEND_TEXT(last->text, "; for other outputs that is outside the array");
    if (search->model.is_approximate)
        MX_APPEND_TEXT(last->text, "; errors of about 1%% or less remain");
    if (search->alternative.count)
        mx_add_alternative(&solution,
                           mx_format_gemm_fault(&search->model, &search->alternative, 0, false));
    return solution;
}

static struct mx_fault_solution find_faults(struct mx_gemm_search *search,
                                            void (*try_candidates)(struct mx_gemm_search *))
{
    mx_classify_output_samples(search);
    const size_t original_failing_count = search->failing_count;
    while (search->failing_count > 0) {
        search->best.count = search->candidate_count = 0;
        try_candidates(search);
        if (!search->best.count)
            break;
        search->faults = search->best;
        mx_classify_output_samples(search);
    }
    return search->faults.count ? describe_faults(search, original_failing_count)
                                : (struct mx_fault_solution){};
}

/* Rounding can leave a few outputs unexplained. More mean that the fault is only a similar one. */
static bool is_complete(const struct mx_fault_solution *solution)
{
    return solution->explained_share >= MIN_COMPLETE_SHARE;
}

static struct mx_fault_solution mark_as_partial(struct mx_fault_solution solution)
{
    struct mx_label *text = &solution.faults[0].text;
    const struct mx_label original = *text;
    snprintf(text->text, sizeof text->text, "no fault fits every output; the nearest is: %.200s",
             original.text);
    solution.has_only_layouts = false;
    return solution;
}

static struct mx_fault_solution solve_all(struct mx_gemm_search *search)
{
    struct mx_fault_solution solution = find_faults(search, try_all_candidates);
    if (is_complete(&solution) || !search->failing_count)
        return solution;
    const bool has_unproven_fit = !solution.fault_count && search->unproven.count;
    search->max_cost = search->model.cost + BASE_SEARCH_COST / 2;
    if (solution.fault_count) {
        search->faults.count = search->best.count = search->unproven.count = 0;
        mx_classify_output_samples(search);
    }
    if (!mx_localize_scale_rows(search))
        mx_localize_outputs(search);
    search->localization.has_unproven_fit = has_unproven_fit;
    if (search->localization.fault_count || has_unproven_fit)
        return search->localization;
    if (solution.fault_count)
        return mark_as_partial(solution);
    search->model.is_approximate = true;
    solution = find_faults(search, try_all_candidates);
    return is_complete(&solution) ? solution : (struct mx_fault_solution){};
}

struct mx_fault_solution mx_solve_product_faults(const struct mx_failed_product *failure,
                                                 enum mx_solver_scope scope)
{
    [[gnu::cleanup(mx_free_pointer)]] struct mx_gemm_search *search = calloc(1, sizeof *search);
    struct mx_fault_solution solution = {};
    if (!search)
        return solution;
    if (mx_gemm_model_init(&search->model, failure)) {
        const double cost = fmin(
            BASE_SEARCH_COST + SEARCH_COST_PER_LANE * (double)failure->product->k, MAX_SEARCH_COST);
        search->max_cost = scope == MX_SOLVE_ALL ? cost : cost / 8;
        mx_draw_output_samples(search);
        solution = scope == MX_SOLVE_ALL ? solve_all(search) : find_faults(search, try_decoding);
    }
    mx_gemm_model_free(&search->model);
    return solution;
}
