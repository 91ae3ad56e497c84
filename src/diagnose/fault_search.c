/* Greedy search: adds the best mutant while one lowers the cost, then prunes unsupported ones. */
#include <stdlib.h>

#include "diagnose/fault_support.h"

constexpr int MAX_CAUSES = 10;
constexpr int MAX_FAILED_ATTEMPTS = 3;
constexpr int MAX_SAMPLE_ROUNDS = 3;
constexpr int MAX_RANGE_STEP = 16;
constexpr size_t MAX_RECURRING_CAUSES = 3; /* more may only imitate a fault that is new */
constexpr size_t MAX_BUDGET_HALVINGS = 4;

struct fault_search {
    struct mx_fault_fit fit;
    struct mx_mutant *all_lane_mutants;
    size_t mutant_count;
    int64_t progress_bonus; /* added to the work budget when the cost falls by over a quarter */
    unsigned stage_mask;    /* of the faults that are tried */
    struct mxref_error *error;
};

/* Moves the exponent range of `mutant`, which is in the fault set, while that lowers the cost. */
static void refine_exponent_range(struct mx_fault_fit *fit, struct mx_mutant *mutant)
{
    int64_t cost = mx_compute_fault_set_cost(&fit->sample, &fit->result->fault_set, INT64_MAX);
    for (int step = MAX_RANGE_STEP; step != 0 && cost > 0; step = step > 0 ? -step : -step / 2) {
        mutant->parameter += MX_EXPONENT_RANGE(step, 0);
        int64_t new_cost = mx_compute_fault_set_cost(&fit->sample, &fit->result->fault_set, cost);
        if (new_cost < cost)
            cost = new_cost;
        else
            mutant->parameter -= MX_EXPONENT_RANGE(step, 0);
    }
}

/* The same fault in other lanes merges into the existing mutant, since it is one cause. */
static void add_best_mutant(struct fault_search *search, const struct mx_mutant_ranking *ranking)
{
    struct mx_fault_set *fault_set = &search->fit.result->fault_set;
    size_t index = 0;
    const struct mx_mutant *best = &ranking->mutants[0];
    while (index < fault_set->count &&
           !(mx_mutant_is_same_variant(&fault_set->mutants[index], best) && best->has_lanes &&
             fault_set->mutants[index].has_lanes))
        index++;
    if (index == fault_set->count) {
        fault_set->mutants[fault_set->count++] = *best;
        search->fit.result->alternatives[index] = *ranking;
        if (best->fault->parameter == MX_PARAMETER_EXPONENT_RANGE)
            refine_exponent_range(&search->fit, &fault_set->mutants[index]);
    } else {
        mx_lane_set_merge(&fault_set->mutants[index].lanes, &best->lanes);
    }
    mx_fit_evaluate(&search->fit);
}

/*
 * An earlier mutant may only approximate the real fault. Removes each that is now redundant, and
 * replaces each that mispredicts if a better one exists.
 */
static bool revise_earlier_mutants(struct fault_search *search)
{
    struct mx_fault_set *fault_set = &search->fit.result->fault_set;
    for (size_t index = fault_set->count - 1; index-- > 0;) {
        const struct mx_fault_set other_mutants = mx_fault_set_copy_without(fault_set, index);
        if (mx_compute_fault_set_cost(&search->fit.sample, &other_mutants, search->fit.cost) <=
            search->fit.cost) {
            mx_fit_remove_mutant(&search->fit, index);
            continue;
        }
        if (search->fit.cost == 0 || search->fit.sample.work_budget < 0)
            continue;
        struct mx_mutant_effect effect = mx_fit_measure_effect(&search->fit, index);
        if (!effect.field_counts[MX_FIELD_CONTRADICTED] &&
            !effect.field_counts[MX_FIELD_MISPREDICTED] && !fault_set->mutants[index].has_lanes)
            continue;
        struct mx_mutant_ranking ranking;
        const struct mx_ranking_request request = {.all_lane_mutants = search->all_lane_mutants,
                                                   .mutant_count = search->mutant_count,
                                                   .base = &other_mutants,
                                                   .current_best = fault_set};
        if (!mx_rank_mutants(&search->fit.sample, &request, &ranking, search->error))
            return false;
        if (ranking.cost < search->fit.cost) {
            mx_fit_remove_mutant(&search->fit, index);
            add_best_mutant(search, &ranking);
        }
    }
    return true;
}

static bool extend_fault_set(struct fault_search *search)
{
    const struct mx_fault_set *fault_set = &search->fit.result->fault_set;
    mx_fit_evaluate(&search->fit);
    for (size_t attempt = 0; attempt < MAX_FAILED_ATTEMPTS && search->fit.cost > 0 &&
                             fault_set->count < MAX_CAUSES && search->fit.sample.work_budget > 0;) {
        struct mx_mutant_ranking ranking;
        const struct mx_ranking_request request = {.all_lane_mutants = search->all_lane_mutants,
                                                   .mutant_count = search->mutant_count,
                                                   .base = fault_set,
                                                   .attempt = attempt};
        int64_t previous_cost = search->fit.cost;
        if (!mx_rank_mutants(&search->fit.sample, &request, &ranking, search->error))
            return false;
        if (ranking.count)
            add_best_mutant(search, &ranking);
        if (ranking.count && !revise_earlier_mutants(search))
            return false;
        attempt += search->fit.cost >= previous_cost;
        search->fit.sample.work_budget +=
            search->fit.cost < previous_cost - previous_cost / 4 ? search->progress_bonus : 0;
    }
    return true;
}

/* Keeps the alternatives to one mutant that cost no more than it does, one for each fault. */
static void filter_alternatives(struct fault_search *search, size_t index)
{
    struct mx_mutant_ranking *alternatives = &search->fit.result->alternatives[index];
    struct mx_fault_set substituted = search->fit.result->fault_set;
    const struct mx_mutant chosen = substituted.mutants[index];
    size_t kept_count = 0;
    for (size_t i = 0; i < alternatives->count; i++) {
        const struct mx_mutant *alternative = &alternatives->mutants[i];
        bool is_new =
            alternative->fault != chosen.fault || (alternative->parameter != chosen.parameter &&
                                                   chosen.fault->parameter != MX_PARAMETER_FACTOR);
        for (size_t j = 0; j < kept_count; j++)
            is_new = is_new && alternatives->mutants[j].fault != alternative->fault;
        substituted.mutants[index] = *alternative;
        if (is_new && mx_compute_fault_set_cost(&search->fit.sample, &substituted,
                                                search->fit.cost) <= search->fit.cost)
            alternatives->mutants[kept_count++] = *alternative;
    }
    alternatives->count = kept_count;
}

/* Extends the set, and the sample by the cases of `log` that the set mispredicts. */
static bool fit_log(struct fault_search *search, const struct mx_observation_log *log)
{
    struct mx_fault_fit *fit = &search->fit;
    struct mx_fault_set *fault_set = &fit->result->fault_set;
    for (int round = 0; round < MAX_SAMPLE_ROUNDS; round++) {
        if (!extend_fault_set(search))
            return false;
        if (!mx_add_mispredicted_cases(&fit->sample, log, fault_set))
            break;
        if (fault_set->count == 1 && fit->cost == 0 &&
            mx_compute_fault_set_cost(&fit->sample, fault_set, 0) > 0)
            fault_set->count = 0;
    }
    mx_fit_evaluate(fit);
    return true;
}

/* Replaces the contradicted mutants by ones that no answer contradicts. */
static bool fit_strictly(struct fault_search *search)
{
    struct mx_fault_fit *fit = &search->fit;
    fit->sample.is_strict = true;
    if (mx_fit_prune(fit) && !extend_fault_set(search))
        return false;
    mx_fit_prune(fit);
    fit->sample.is_strict = false;
    mx_fit_evaluate(fit);
    return true;
}

/* Replaces the current result by `other` if that costs less, or as much with no more mutants. */
static void keep_better_result(struct mx_fault_fit *fit, const struct mx_fault_search_result *other)
{
    int64_t cost = mx_compute_fault_set_cost(&fit->sample, &other->fault_set, fit->cost);
    if (cost > fit->cost ||
        (cost == fit->cost && other->fault_set.count > fit->result->fault_set.count))
        return;
    *fit->result = *other;
    mx_fit_evaluate(fit);
}

/* If no set is complete, takes the better of the nearest set and one that nothing contradicts. */
static bool search_from_empty_set(struct fault_search *search, const struct mx_observation_log *log,
                                  int64_t work_budget)
{
    struct mx_fault_fit *fit = &search->fit;
    fit->result->fault_set.count = 0;
    fit->sample.work_budget = work_budget - work_budget / 4;
    search->progress_bonus = work_budget / 5;
    if (!fit_log(search, log))
        return false;
    if (mx_fit_is_complete(fit))
        return true;
    mx_fit_prune(fit);
    const struct mx_fault_search_result nearest = *fit->result;
    fit->sample.work_budget = work_budget / 4;
    if (!fit_strictly(search))
        return false;
    if (!mx_fit_is_complete(fit))
        keep_better_result(fit, &nearest);
    return true;
}

static bool has_fault(const struct mx_search_history *history, const struct mx_fault *fault)
{
    for (size_t i = 0; i < history->fault_count; i++)
        if (history->faults[i] == fault)
            return true;
    return false;
}

static void add_fault(struct mx_search_history *history, const struct mx_fault *fault)
{
    if (history->fault_count < MX_ARRAY_SIZE(history->faults) && !has_fault(history, fault))
        history->faults[history->fault_count++] = fault;
}

void mx_search_history_add(struct mx_search_history *history, enum mx_operation operation,
                           const struct mx_fault_search_result *result)
{
    history->section_counts[operation]++;
    history->incomplete_counts[operation] += !result->is_complete;
    for (size_t i = 0; i < result->fault_set.count; i++) {
        add_fault(history, result->fault_set.mutants[i].fault);
        for (size_t j = 0; j < result->alternatives[i].count; j++)
            add_fault(history, result->alternatives[i].mutants[j].fault);
    }
}

/* Lists the mutants of every fault or, with a `history`, of its faults. */
static bool list_mutants(struct fault_search *search, const struct mx_search_history *history)
{
    size_t count = 0;
    free(search->all_lane_mutants);
    search->all_lane_mutants =
        mx_list_all_lane_mutants(search->fit.sample.section, &count, search->error);
    search->mutant_count = 0;
    for (size_t i = 0; search->all_lane_mutants && i < count; i++)
        if (search->stage_mask >> search->all_lane_mutants[i].fault->stage & 1 &&
            (!history || has_fault(history, search->all_lane_mutants[i].fault)))
            search->all_lane_mutants[search->mutant_count++] = search->all_lane_mutants[i];
    return search->all_lane_mutants &&
           mx_add_solved_mutants(&search->all_lane_mutants, &search->mutant_count,
                                 &search->fit.sample, search->error);
}

/*
 * Tries the faults of earlier sections first. The catalogue gets less work each time that it has
 * failed to explain a section of this operation.
 */
static bool search_catalogue(struct fault_search *search, const struct mx_observation_log *log,
                             const struct mx_search_history *history)
{
    struct mx_fault_fit *fit = &search->fit;
    size_t incomplete_count = history->incomplete_counts[fit->sample.section->operation];
    int64_t work_budget = fit->sample.work_budget;
    if (history->fault_count) {
        if (!list_mutants(search, history) || !search_from_empty_set(search, log, work_budget / 8))
            return false;
        if (mx_fit_is_complete(fit) && fit->result->fault_set.count <= MAX_RECURRING_CAUSES)
            return true;
    }
    const struct mx_fault_search_result recurring = *fit->result;
    if (!list_mutants(search, nullptr) ||
        !search_from_empty_set(search, log,
                               work_budget >> MX_MIN(incomplete_count / 2, MAX_BUDGET_HALVINGS)))
        return false;
    keep_better_result(fit, &recurring);
    return true;
}

static void free_fault_search(struct fault_search *search)
{
    mx_scoring_sample_free(&search->fit.sample);
    free(search->fit.states);
    free(search->all_lane_mutants);
}

bool mx_search_faults(struct mx_fault_search_result *result, const struct mx_observation_log *log,
                      const struct mx_search_history *history, struct mxref_error *error)
{
    [[gnu::cleanup(free_fault_search)]] struct fault_search search = {.fit = {.result = result},
                                                                      .error = error};
    struct mx_fault_fit *fit = &search.fit;
    search.stage_mask = history->stage_mask ? history->stage_mask : ~0U;
    result->fault_set.count = 0;
    if (!mx_scoring_sample_init(&fit->sample, log, error))
        return false;
    fit->states =
        mx_allocate(fit->sample.capacity, mx_count_answer_fields(fit->sample.section), error);
    if (!fit->states || !search_catalogue(&search, log, history))
        return false;
    mx_fit_generalize(fit);
    result->is_complete = mx_fit_is_complete(fit);
    for (size_t index = 0; index < result->fault_set.count; index++)
        filter_alternatives(&search, index);
    return true;
}
