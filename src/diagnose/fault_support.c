/* Ablation of a fault set's mutants, and the thresholds of evidence for naming one. */
#include "diagnose/fault_support.h"

/* While mismatches remain unexplained, a mutant that explains few probably only overlaps them. */
constexpr size_t MIN_EXPLAINED_FIELDS = 3; /* per lane */
constexpr size_t MIN_EXPLAINED_PER_MISPREDICTED = 8;
constexpr size_t MAX_REMAINING_PER_EXPLAINED = 12; /* in cases */

/* A near match is wrong in some fields, so it must account for more of the failures. */
constexpr size_t MIN_NEAR_EXPLAINED_CASES = 5;
constexpr size_t MIN_NEAR_EXPLAINED_PER_ERROR = 2;
constexpr size_t MAX_NEAR_REMAINING_PER_EXPLAINED = 2;

/* A fault is confined only if, elsewhere, it predicts wrongly this many times as often as not. */
constexpr size_t MIN_ERRORS_PER_EXPLAINED_OUTSIDE = 4;

static size_t count_fields(const struct mx_fault_fit *fit)
{
    return mx_count_answer_fields(fit->sample.section);
}

void mx_fit_evaluate(struct mx_fault_fit *fit)
{
    struct mx_scoring_sample *sample = &fit->sample;
    mx_injector_set_faults(&sample->predictor.injector, &fit->result->fault_set);
    fit->cost = 0;
    for (size_t index = 0; index < sample->count; index++) {
        fit->cost += mx_compute_observation_cost(sample, index);
        memcpy(fit->states + index * count_fields(fit), sample->predictor.states,
               count_fields(fit));
    }
}

void mx_search_result_remove_mutant(struct mx_fault_search_result *result, size_t index)
{
    result->fault_set = mx_fault_set_copy_without(&result->fault_set, index);
    for (size_t i = index; i < result->fault_set.count; i++) {
        result->alternatives[i] = result->alternatives[i + 1];
        result->fault_free_lanes[i] = result->fault_free_lanes[i + 1];
    }
}

void mx_fit_remove_mutant(struct mx_fault_fit *fit, size_t index)
{
    mx_search_result_remove_mutant(fit->result, index);
    mx_fit_evaluate(fit);
}

static struct mx_mutant_effect measure_effect(struct mx_fault_fit *fit, size_t index,
                                              size_t row_count)
{
    struct mx_scoring_sample *sample = &fit->sample;
    const struct mx_fault_set other_mutants =
        mx_fault_set_copy_without(&fit->result->fault_set, index);
    const uint8_t *states_without = sample->predictor.states;
    struct mx_mutant_effect effect = {};
    mx_injector_set_faults(&sample->predictor.injector, &other_mutants);
    for (size_t row = 0; row < row_count; row++) {
        const uint8_t *states_with = fit->states + row * count_fields(fit);
        size_t previous_count = effect.field_counts[MX_FIELD_EXPLAINED];
        mx_compute_observation_cost(sample, row);
        for (size_t field = 0; field < count_fields(fit); field++) {
            effect.field_counts[states_with[field]] += states_with[field] != states_without[field];
            if (mx_is_prediction_error(states_without[MX_SCALE_OR_FLAG_FIELD]))
                break;
        }
        effect.explained_case_count += effect.field_counts[MX_FIELD_EXPLAINED] > previous_count;
    }
    return effect;
}

struct mx_mutant_effect mx_fit_measure_effect(struct mx_fault_fit *fit, size_t index)
{
    return measure_effect(fit, index, fit->sample.count);
}

/* A case with an unknown predecessor does not count against a fault that depends on it. */
static size_t count_cases_in_states(const struct mx_fault_fit *fit, unsigned state_mask,
                                    size_t row_count)
{
    const struct mx_fault_set *fault_set = &fit->result->fault_set;
    bool needs_previous = false;
    size_t count = 0;
    for (size_t i = 0; i < fault_set->count; i++)
        needs_previous |= (fault_set->mutants[i].fault->flags & MX_NEEDS_PREVIOUS) != 0;
    for (size_t row = 0; row < row_count; row++) {
        unsigned row_mask = 0;
        for (size_t field = 0; field < count_fields(fit); field++)
            row_mask |= 1U << fit->states[row * count_fields(fit) + field];
        count += row_mask & state_mask &&
                 (!needs_previous || fit->sample.observations[row].context.previous.row_count);
    }
    return count;
}

bool mx_fit_is_complete(const struct mx_fault_fit *fit)
{
    return count_cases_in_states(fit, MX_PREDICTION_ERROR_STATES, fit->sample.count) == 0;
}

static bool is_supported(const struct mx_fault_fit *fit, const struct mx_mutant *mutant,
                         struct mx_mutant_effect effect, size_t row_count)
{
    size_t lane_count = mutant->has_lanes ? mx_lane_set_count(&mutant->lanes) : 1;
    size_t explained_count = effect.field_counts[MX_FIELD_EXPLAINED],
           mispredicted_count = effect.field_counts[MX_FIELD_MISPREDICTED],
           contradicted_count = effect.field_counts[MX_FIELD_CONTRADICTED];
    size_t remaining_count = count_cases_in_states(
        fit, MX_STATE_BIT(UNEXPLAINED) | MX_STATE_BIT(MISPREDICTED), row_count);
    if (mutant->fault->parameter == MX_PARAMETER_CODE ||
        explained_count < MIN_EXPLAINED_FIELDS * lane_count)
        return false;
    if (!contradicted_count &&
        explained_count >= MIN_EXPLAINED_PER_MISPREDICTED * mispredicted_count)
        return remaining_count <= MAX_REMAINING_PER_EXPLAINED * effect.explained_case_count;
    return !fit->sample.is_strict && effect.explained_case_count >= MIN_NEAR_EXPLAINED_CASES &&
           explained_count >=
               MIN_NEAR_EXPLAINED_PER_ERROR * (contradicted_count + mispredicted_count) &&
           remaining_count <= MAX_NEAR_REMAINING_PER_EXPLAINED * effect.explained_case_count;
}

/* Cases that were added for being mispredicted would understate the share of a near match. */
static bool has_unbiased_support(struct mx_fault_fit *fit, size_t index)
{
    size_t row_count = fit->sample.unbiased_count;
    return !fit->sample.is_strict && row_count < fit->sample.count &&
           is_supported(fit, &fit->result->fault_set.mutants[index],
                        measure_effect(fit, index, row_count), row_count);
}

bool mx_fit_prune(struct mx_fault_fit *fit)
{
    const struct mx_fault_set *fault_set = &fit->result->fault_set;
    size_t initial_count = fault_set->count;
    while (fault_set->count > 0 && !mx_fit_is_complete(fit)) {
        /* Mutants can be contradicted jointly, and none alone. */
        bool must_remove =
            fit->sample.is_strict &&
            count_cases_in_states(fit, MX_STATE_BIT(CONTRADICTED), fit->sample.count);
        size_t weakest_index = fault_set->count - must_remove, min_explained_count = SIZE_MAX;
        for (size_t index = 0; index < fault_set->count; index++) {
            struct mx_mutant_effect effect = mx_fit_measure_effect(fit, index);
            if (!is_supported(fit, &fault_set->mutants[index], effect, fit->sample.count) &&
                !has_unbiased_support(fit, index) &&
                effect.field_counts[MX_FIELD_EXPLAINED] <= min_explained_count) {
                min_explained_count = effect.field_counts[MX_FIELD_EXPLAINED];
                weakest_index = index;
            }
        }
        if (weakest_index == fault_set->count)
            break;
        mx_fit_remove_mutant(fit, weakest_index);
    }
    return fault_set->count < initial_count;
}

/* What changes when a mutant is replaced by one with a wider scope. */
struct scope_evidence {
    size_t explained_count, error_count; /* in fields */
    struct mx_lane_set error_lanes;
};

static void add_row_evidence(struct scope_evidence *evidence, const struct mx_fault_fit *fit,
                             size_t row)
{
    const struct mx_predictor *predictor = &fit->sample.predictor;
    const uint8_t *states = fit->states + row * count_fields(fit);
    for (size_t field = 0; field < count_fields(fit); field++) {
        bool was_error = mx_is_prediction_error(states[field]),
             is_error = mx_is_prediction_error(predictor->states[field]);
        evidence->explained_count += was_error && predictor->states[field] == MX_FIELD_EXPLAINED;
        if (!was_error && is_error) {
            evidence->error_count++;
            /* A scale or a sum depends on every lane in which the fault acted. */
            if (field == MX_SCALE_OR_FLAG_FIELD || fit->sample.section->operation == MX_DOT)
                mx_lane_set_merge(&evidence->error_lanes, &predictor->injector.changed_lanes);
            else
                mx_lane_set_add(&evidence->error_lanes, mx_get_field_lane(field));
        }
        if (field == MX_SCALE_OR_FLAG_FIELD && (was_error || is_error))
            break;
    }
}

/* Replaces mutant `index` by `wider`, unless the answers exclude it. Returns the lanes that do. */
static struct mx_lane_set try_wider_scope(struct mx_fault_fit *fit, size_t index,
                                          const struct mx_mutant *wider)
{
    struct mx_fault_set fault_set = mx_fault_set_copy_without(&fit->result->fault_set, index);
    struct scope_evidence evidence = {};
    fault_set.mutants[fault_set.count++] = *wider;
    mx_injector_set_faults(&fit->sample.predictor.injector, &fault_set);
    for (size_t row = 0; row < fit->sample.count; row++) {
        mx_compute_observation_cost(&fit->sample, row);
        add_row_evidence(&evidence, fit, row);
    }
    if (evidence.error_count <= MIN_ERRORS_PER_EXPLAINED_OUTSIDE * evidence.explained_count) {
        fit->result->fault_set.mutants[index] = *wider;
        mx_fit_evaluate(fit);
    }
    return evidence.error_lanes;
}

static void generalize_mutant(struct mx_fault_fit *fit, size_t index)
{
    const struct mx_mutant *mutant = &fit->result->fault_set.mutants[index];
    struct mx_lane_set *fault_free_lanes = &fit->result->fault_free_lanes[index];
    struct mx_mutant wider = *mutant;
    wider.filter = MX_FILTER_NONE;
    if (mutant->filter && mx_mutant_is_applicable(&wider, fit->sample.section))
        try_wider_scope(fit, index, &wider);
    if (!mutant->has_lanes)
        return;
    wider = (struct mx_mutant){
        .fault = mutant->fault, .parameter = mutant->parameter, .filter = mutant->filter};
    *fault_free_lanes = try_wider_scope(fit, index, &wider);
    for (size_t i = 0; i < MX_ARRAY_SIZE(fault_free_lanes->words); i++)
        fault_free_lanes->words[i] &= ~mutant->lanes.words[i];
}

void mx_fit_generalize(struct mx_fault_fit *fit)
{
    const struct mx_fault_set *fault_set = &fit->result->fault_set;
    for (size_t index = 0; index < fault_set->count; index++) {
        generalize_mutant(fit, index);
        /* The wider mutant may cover later ones, such as the same fault for the other sign. */
        for (size_t later = fault_set->count; --later > index;)
            if (fault_set->mutants[later].fault == fault_set->mutants[index].fault &&
                mx_fit_measure_effect(fit, later).explained_case_count == 0)
                mx_fit_remove_mutant(fit, later);
    }
}
