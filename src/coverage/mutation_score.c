/* Simulates each surviving mutant on each case, and checks its answer. */
#include "coverage/mutation_score.h"

#include <stdlib.h>

size_t mx_mutant_group_count_survivors(const struct mx_mutant_group *group)
{
    return group->is_alive + mx_lane_set_count(&group->alive_lanes);
}

size_t mx_mutation_score_count_survivors(const struct mx_mutation_score *score)
{
    size_t count = 0;
    for (size_t i = 0; i < score->group_count; i++)
        count += mx_mutant_group_count_survivors(&score->groups[i]);
    return count;
}

static struct mx_mutant_group create_group(const struct mx_mutant *all_lane_mutant,
                                           const struct mx_section *section)
{
    struct mx_mutant_group group = {.all_lane_mutant = *all_lane_mutant, .is_alive = true};
    struct mx_lane_set covered_lanes = {0};
    struct mx_mutant restricted;
    for (size_t lane = 0; lane < mx_fault_count_lanes(all_lane_mutant->fault, section); lane++) {
        if (!mx_lane_set_has_lane(&covered_lanes, lane) &&
            mx_mutant_restrict_to_lane(&restricted, all_lane_mutant, lane, section)) {
            mx_lane_set_add(&group.alive_lanes, lane);
            mx_lane_set_merge(&covered_lanes, &restricted.lanes);
        }
    }
    return group;
}

bool mx_mutation_score_init(struct mx_mutation_score *score, const struct mx_section *section,
                            struct mxref_error *error)
{
    const struct mx_engine engine = {MX_ENGINE_EMU, 1};
    *score = (struct mx_mutation_score){.section = *section};
    section = &score->section;
    size_t count = 0;
    [[gnu::cleanup(mx_free_pointer)]] struct mx_mutant *mutants =
        mx_list_all_lane_mutants(section, &count, error);
    score->groups = mutants ? mx_allocate(count, sizeof *score->groups, error) : nullptr;
    /* A stale mode has an effect only after a second section. */
    for (size_t i = 0; score->groups && i < count; i++)
        if (mutants[i].fault->stage != MX_STAGE_STALE_KEYS)
            score->groups[score->group_count++] = create_group(&mutants[i], section);

    return score->groups && mx_injector_init(&score->injector, section, error) &&
           mx_checker_reset(&score->checker, engine, section, mx_get_case_capacity(section), error);
}

void mx_mutation_score_free(struct mx_mutation_score *score)
{
    free(score->groups);
    mx_injector_free(&score->injector);
    mx_checker_free(&score->checker);
}

static bool activate_mutant(struct mx_mutation_score *score, const struct mx_mutant *mutant)
{
    struct mx_fault_set fault_set;
    fault_set.count = 1;
    fault_set.mutants[0] = *mutant;
    return mx_injector_set_faults(&score->injector, &fault_set);
}

static bool is_answer_rejected(const struct mx_mutation_score *score,
                               const struct mx_case_context *context)
{
    struct mx_checker checker = score->checker;
    struct mx_check_result check_result;
    checker.expected = context->model;
    checker.actual = score->injector.row;
    checker.actual.section = checker.section;
    if (mx_has_same_outputs(&checker.expected, &checker.actual, 0, 1))
        return false;
    mx_checker_check_answer(&checker, 0, &check_result);
    return check_result.mismatch_count > 0;
}

/* Simulates the variants in those lanes that the all-lane mutant has just changed. */
static void kill_lane_variants(struct mx_mutation_score *score, struct mx_mutant_group *group,
                               const struct mx_case_context *context)
{
    const struct mx_lane_set changed_lanes = score->injector.changed_lanes;
    for (size_t word = 0; word < MX_ARRAY_SIZE(changed_lanes.words); word++) {
        uint64_t *alive = &group->alive_lanes.words[word];
        for (uint64_t remaining = *alive & changed_lanes.words[word]; remaining;
             remaining &= remaining - 1) {
            struct mx_mutant restricted;
            mx_mutant_restrict_to_lane(&restricted, &group->all_lane_mutant,
                                       word * 64 + (size_t)__builtin_ctzll(remaining),
                                       &score->section);
            activate_mutant(score, &restricted);
            mx_injector_simulate(&score->injector, context, nullptr);
            if (is_answer_rejected(score, context))
                *alive &= ~(remaining & -remaining);
        }
    }
}

/*
 * If the all-lane mutant passes, a variant can fail only where lanes interact: in a sum or an amax.
 */
static bool can_lane_variant_fail(const struct mx_mutation_score *score,
                                  const struct mx_mutant_group *group, bool is_all_lane_rejected)
{
    enum mx_operation operation = score->section.operation;
    return is_all_lane_rejected || mx_operations[operation].is_reduction ||
           (operation == MX_QUANTIZE &&
            mx_stage_can_affect_amax(group->all_lane_mutant.fault->stage));
}

static void kill_group_mutants(struct mx_mutation_score *score, struct mx_mutant_group *group,
                               const struct mx_case_context *contexts, size_t count)
{
    for (size_t row = 0; row < count && mx_mutant_group_count_survivors(group) > 0; row++) {
        if (!activate_mutant(score, &group->all_lane_mutant))
            return;
        mx_injector_simulate(&score->injector, &contexts[row], nullptr);
        bool is_rejected = is_answer_rejected(score, &contexts[row]);
        group->is_alive = group->is_alive && !is_rejected;
        if (can_lane_variant_fail(score, group, is_rejected))
            kill_lane_variants(score, group, &contexts[row]);
    }
}

static void kill_mutants(struct mx_mutation_score *score, const struct mx_batch *cases)
{
    struct mx_case_context contexts[64];
    mx_checker_load(&score->checker, cases);
    for (size_t first = 0; first < cases->row_count; first += MX_ARRAY_SIZE(contexts)) {
        size_t count = MX_MIN(cases->row_count - first, MX_ARRAY_SIZE(contexts));
        for (size_t row = 0; row < count; row++)
            contexts[row] = mx_get_case_context(&score->checker.expected, first + row);
        for (size_t i = 0; i < score->group_count; i++)
            kill_group_mutants(score, &score->groups[i], contexts, count);
    }
}

void mx_mutation_score_add_cases(struct mx_mutation_score *score, const struct mx_batch *cases)
{
    score->killed_count += mx_mutation_score_count_survivors(score);
    kill_mutants(score, cases);
    score->killed_count -= mx_mutation_score_count_survivors(score);
}

bool mx_exclude_equivalent_mutants(struct mx_mutation_score *score,
                                   const struct mx_stimulus *stimulus, struct mxref_error *error)
{
    struct mx_cases cases = {0};
    struct mx_mutant_group *survivors = mx_allocate(score->group_count, sizeof *survivors, error);
    if (!survivors || !mx_cases_reset(&cases, &score->section, error)) {
        free(survivors);
        return false;
    }
    memcpy(survivors, score->groups, score->group_count * sizeof *survivors);
    struct mx_schedule schedule;
    mx_schedule_init(&schedule, &score->section, stimulus);
    for (uint64_t first = 0; first < schedule.case_count; first += cases.capacity) {
        mx_generate_cases(&schedule, first,
                          (size_t)MX_MIN(cases.capacity, schedule.case_count - first), &cases);
        kill_mutants(score, &cases.batch);
    }
    mx_cases_free(&cases);
    score->equivalent_count += mx_mutation_score_count_survivors(score);
    for (size_t i = 0; i < score->group_count; i++) {
        survivors[i].is_alive &= !score->groups[i].is_alive;
        for (size_t word = 0; word < MX_ARRAY_SIZE(survivors->alive_lanes.words); word++)
            survivors[i].alive_lanes.words[word] &= ~score->groups[i].alive_lanes.words[word];
    }
    free(score->groups);
    score->groups = survivors;
    return true;
}
