/* Attribution by ablation: a field is due to the mutants without which it is not explained. */
#include "diagnose/attribution.h"

#include <stdlib.h>

bool mx_attribution_init(struct mx_attribution *attribution, const struct mx_section *section,
                         struct mxref_error *error)
{
    *attribution = (struct mx_attribution){
        .field_cause_masks = mx_allocate(mx_count_answer_fields(section),
                                         sizeof *attribution->field_cause_masks, error),
        .states = mx_allocate(mx_count_answer_fields(section), 1, error),
        .memory = mx_allocate(1, mx_get_observation_size(section), error)};
    return attribution->field_cause_masks && attribution->states && attribution->memory &&
           mx_predictor_init(&attribution->predictor, section, error);
}

void mx_attribution_free(struct mx_attribution *attribution)
{
    mx_predictor_free(&attribution->predictor);
    free(attribution->field_cause_masks);
    free(attribution->states);
    free(attribution->memory);
}

static unsigned classify_with_mutants(struct mx_attribution *attribution, unsigned mutant_mask)
{
    struct mx_fault_set subset;
    subset.count = 0;
    for (; mutant_mask; mutant_mask &= mutant_mask - 1)
        subset.mutants[subset.count++] = attribution->fault_set.mutants[__builtin_ctz(mutant_mask)];
    mx_injector_set_faults(&attribution->predictor.injector, &subset);
    return mx_classify_fields(&attribution->predictor, &attribution->observation);
}

/* Attributes to one mutant the fields that only it makes explained or contradicted. */
static void ablate_mutant(struct mx_attribution *attribution, unsigned mutant_mask,
                          unsigned mutant_bit, size_t field_count)
{
    const uint8_t *states_with = attribution->states,
                  *states_without = attribution->predictor.states;
    classify_with_mutants(attribution, mutant_mask & ~mutant_bit);
    for (size_t field = 0; field < field_count; field++) {
        if (states_with[field] == MX_FIELD_EXPLAINED && states_without[field] != MX_FIELD_EXPLAINED)
            attribution->field_cause_masks[field] |= mutant_bit;
        if (states_with[field] == MX_FIELD_CONTRADICTED &&
            states_without[field] != MX_FIELD_CONTRADICTED)
            attribution->refuted_mask |= mutant_bit;
        if (states_with[field] == MX_FIELD_MISPREDICTED &&
            states_without[field] == MX_FIELD_UNEXPLAINED)
            attribution->mispredicting_mask |= mutant_bit;
        if (mx_is_prediction_error(states_without[MX_SCALE_OR_FLAG_FIELD]))
            break;
    }
}

static bool has_unattributed_field(const struct mx_attribution *attribution, size_t field_count)
{
    for (size_t field = 0; field < field_count; field++)
        if (attribution->states[field] == MX_FIELD_EXPLAINED &&
            !attribution->field_cause_masks[field])
            return true;
    return false;
}

/*
 * Ablation misses a field that either of two mutants explains, or that a mispredicted scale hides.
 * Adds the mutants in order, and attributes the field to the first with which it is explained.
 */
static size_t attribute_remaining_fields(struct mx_attribution *attribution, unsigned mutant_mask,
                                         size_t field_count)
{
    size_t simulation_count = 0;
    for (unsigned remaining = mutant_mask;
         remaining && has_unattributed_field(attribution, field_count);
         remaining &= remaining - 1) {
        unsigned later_mutants = remaining & (remaining - 1);
        if (later_mutants) {
            classify_with_mutants(attribution, mutant_mask & ~later_mutants);
            simulation_count++;
        }
        for (size_t field = 0; field < field_count; field++)
            if (attribution->states[field] == MX_FIELD_EXPLAINED &&
                !attribution->field_cause_masks[field] &&
                (!later_mutants || attribution->predictor.states[field] == MX_FIELD_EXPLAINED))
                attribution->field_cause_masks[field] = remaining & -remaining;
    }
    return simulation_count;
}

/* For a field that several mutants contradict. If none does so alone, all of them are refuted. */
static unsigned find_individually_refuted(struct mx_attribution *attribution, unsigned mutant_mask)
{
    unsigned refuted = 0;
    for (unsigned remaining = mutant_mask; remaining; remaining &= remaining - 1)
        if (classify_with_mutants(attribution, remaining & -remaining) & MX_STATE_BIT(CONTRADICTED))
            refuted |= remaining & -remaining;
    return refuted ? refuted : mutant_mask;
}

size_t mx_attribute_mismatches(struct mx_attribution *attribution,
                               const struct mx_case_context *context, const struct mx_batch *actual)
{
    unsigned mutant_mask = ((1U << attribution->fault_set.count) - 1) & ~attribution->excluded_mask;
    size_t field_count = mx_count_answer_fields(actual->section), simulation_count = 1;
    attribution->observation =
        mx_build_observation(&attribution->predictor, context, actual, attribution->memory);
    attribution->cause_mask = attribution->refuted_mask = attribution->mispredicting_mask = 0;
    unsigned state_mask = classify_with_mutants(attribution, mutant_mask);
    if (state_mask == MX_STATE_BIT(AGREED))
        return simulation_count;
    memcpy(attribution->states, attribution->predictor.states, field_count);
    memset(attribution->field_cause_masks, 0, field_count * sizeof *attribution->field_cause_masks);
    bool needs_ablation = mutant_mask & (mutant_mask - 1) &&
                          state_mask & ~(MX_STATE_BIT(AGREED) | MX_STATE_BIT(UNEXPLAINED));
    if (!needs_ablation && state_mask & MX_STATE_BIT(MISPREDICTED))
        attribution->mispredicting_mask = mutant_mask;
    for (unsigned remaining = mutant_mask; needs_ablation && remaining;
         remaining &= remaining - 1, simulation_count++)
        ablate_mutant(attribution, mutant_mask, remaining & -remaining, field_count);
    simulation_count += attribute_remaining_fields(attribution, mutant_mask, field_count);
    if (state_mask & MX_STATE_BIT(CONTRADICTED) && !attribution->refuted_mask)
        attribution->refuted_mask = find_individually_refuted(attribution, mutant_mask);
    for (size_t field = 0; field < field_count; field++) {
        /*
         * A mispredicted scale leaves its lanes unclassified. They get no cause of their own if the
         * scale itself is a mismatch.
         */
        bool is_hidden = field != MX_SCALE_OR_FLAG_FIELD &&
                         mx_is_prediction_error(attribution->states[MX_SCALE_OR_FLAG_FIELD]) &&
                         attribution->observation.mismatch_mask[MX_SCALE_OR_FLAG_FIELD];
        if (attribution->observation.mismatch_mask[field] &&
            !attribution->field_cause_masks[field] && !is_hidden)
            attribution->field_cause_masks[field] = 1U << MX_UNKNOWN_CAUSE_BIT;
        attribution->cause_mask |= attribution->field_cause_masks[field];
    }
    return simulation_count;
}

size_t mx_attribute_and_exclude_refuted(struct mx_attribution *attribution,
                                        const struct mx_case_context *context,
                                        const struct mx_batch *actual)
{
    size_t simulation_count = 0;
    do {
        simulation_count += mx_attribute_mismatches(attribution, context, actual);
        attribution->excluded_mask |= attribution->refuted_mask;
    } while (attribution->refuted_mask);
    return simulation_count;
}

bool mx_can_explain_nan_block_codes(struct mx_attribution *attribution)
{
    const struct mx_batch *actual = &attribution->observation.actual,
                          *simulated = &attribution->predictor.injector.row;
    if (attribution->observation.has_checked_lanes ||
        mx_get_field(actual, MX_RESULT_SCALE, 0, 0) == 0 ||
        mx_emu_decode_field(actual, MX_RESULT_SCALE, 0).kind != MX_FLOAT_FINITE)
        return true;
    classify_with_mutants(attribution,
                          ((1U << attribution->fault_set.count) - 1) & ~attribution->excluded_mask);
    for (size_t lane = 0; lane < actual->section->ports[MX_X].lane_count; lane++)
        if (mx_emu_decode_field(actual, MX_X, lane).kind == MX_FLOAT_FINITE &&
            mx_float_to_double(mx_emu_decode_field(actual, MX_RESULT, lane)) !=
                mx_float_to_double(mx_emu_decode_field(simulated, MX_RESULT, lane)))
            return false;
    return true;
}

size_t mx_find_attributed_field(const struct mx_attribution *attribution, size_t cause_bit)
{
    const struct mx_observation *observation = &attribution->observation;
    size_t worst_field = 0;
    int max_rank = -1;
    for (size_t field = 0; field < mx_count_answer_fields(observation->actual.section); field++) {
        if (!(attribution->field_cause_masks[field] >> cause_bit & 1))
            continue;
        /* A wrong scale is the error to show, whatever it does to its lanes. */
        if (field == MX_SCALE_OR_FLAG_FIELD)
            return field;
        const bool is_sole_cause = attribution->field_cause_masks[field] == 1U << cause_bit;
        const int rank =
            is_sole_cause * MX_ERROR_SIZE_COUNT + (int)mx_get_field_error_size(observation, field);
        worst_field = rank > max_rank ? field : worst_field;
        max_rank = MX_MAX(max_rank, rank);
    }
    return worst_field;
}

void mx_attribution_build_failure(struct mx_attribution *attribution, size_t field,
                                  struct mx_failure *failure)
{
    const struct mx_check_result check_result =
        mx_check_observed_field(&attribution->predictor, &attribution->observation, field);
    struct mx_checker checker = attribution->predictor.checker;
    checker.expected = attribution->observation.context.model;
    checker.actual = attribution->observation.actual;
    mx_failure_set(failure, &checker, &check_result);
}
