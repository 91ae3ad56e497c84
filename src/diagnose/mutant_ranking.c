/*
 * Successive halving. A mutant becomes a candidate by lowering the cost of one of a few seed
 * observations. Each round then scores fewer candidates on more observations.
 */
#include "diagnose/mutant_ranking.h"

#include <stdlib.h>

#include "emu/row.h"

constexpr int MAX_CANDIDATES = 6144;
constexpr int MAX_SCALAR_SEEDS = 24;
constexpr int MAX_BLOCK_SEEDS = 6;
constexpr int MIN_SEEDS = 2;
constexpr int LANE_PENALTY = 2; /* below MX_FIELD_COST: on a tie, the all-lane mutant wins */

static const struct {
    size_t observation_count, max_candidates;
} rounds[] = {
    {12, MAX_CANDIDATES}, {48, 384}, {192, 96}, {768, 32}, {SIZE_MAX, MX_MAX_RANKED_MUTANTS}};

struct mutant_candidate {
    struct mx_mutant mutant;
    size_t sequence_number;
    int64_t cost_change;        /* against the base, on the observations so far */
    int64_t *lane_cost_changes; /* for each lane if has_independent_lanes, else nullptr */
    int64_t score;
};

struct mutant_ranker {
    struct mx_scoring_sample *sample;
    struct mx_fault_set fault_set; /* the base, and the mutant under test last */
    size_t *order;                 /* indices of the observations, in scoring order */
    size_t mispredicted_count;
    int64_t *base_costs, base_cost; /* of each observation, and their sum */
    uint8_t *states;                /* of each field, under the base */
    struct mutant_candidate *candidates;
    size_t candidate_count;
    int64_t *lane_cost_memory;
    int64_t reserved_work; /* that single-lane variants must leave for the remaining mutants */
};

static size_t count_tracked_lanes(const struct mutant_ranker *ranker)
{
    return MX_MIN(ranker->sample->section->ports[MX_RESULT].lane_count, MX_LANE_SET_SIZE);
}

static const uint8_t *get_base_states(const struct mutant_ranker *ranker, size_t index)
{
    return ranker->states + index * mx_count_answer_fields(ranker->sample->section);
}

static bool inject_mutant(struct mutant_ranker *ranker, const struct mx_mutant *mutant)
{
    ranker->fault_set.mutants[ranker->fault_set.count - 1] = *mutant;
    return mx_injector_set_faults(&ranker->sample->predictor.injector, &ranker->fault_set);
}

static void measure_base(struct mutant_ranker *ranker, const struct mx_fault_set *base)
{
    struct mx_scoring_sample *sample = ranker->sample;
    size_t field_count = mx_count_answer_fields(sample->section);
    mx_injector_set_faults(&sample->predictor.injector, base);
    for (size_t index = 0; index < sample->count; index++) {
        ranker->base_cost += ranker->base_costs[index] = mx_compute_observation_cost(sample, index);
        ranker->mispredicted_count += ranker->base_costs[index] > 0;
        memcpy(ranker->states + index * field_count, sample->predictor.states, field_count);
    }
}

/*
 * Interleaves three groups of observations: (0) those that cost more under current_best than under
 * the base, (1) those that the base mispredicts, and (2) the rest.
 */
static void order_observations(struct mutant_ranker *ranker,
                               const struct mx_ranking_request *request, uint8_t *groups)
{
    struct mx_scoring_sample *sample = ranker->sample;
    if (request->current_best)
        mx_injector_set_faults(&sample->predictor.injector, request->current_best);
    for (size_t index = 0; index < sample->count; index++) {
        int64_t base_cost = ranker->base_costs[index];
        bool is_regression =
            request->current_best && mx_compute_observation_cost(sample, index) > base_cost;
        groups[index] = is_regression ? 0 : base_cost ? 1 : 2;
    }
    size_t next[3] = {0}, start = request->attempt * sample->count / 3;
    for (size_t ordered_count = 0, group = 0; ordered_count < sample->count;
         group = (group + 1) % 3) {
        while (next[group] < sample->count &&
               groups[(start + next[group]) % sample->count] != group)
            next[group]++;
        if (next[group] < sample->count)
            ranker->order[ordered_count++] = (start + next[group]++) % sample->count;
    }
}

/* Whether the mutant's effect in each lane is confined to that lane's output field. */
static bool has_independent_lanes(const struct mx_mutant *mutant, const struct mx_section *section)
{
    return mx_fault_count_lanes(mutant->fault, section) > 1 && mutant->filter == MX_FILTER_NONE &&
           (section->operation == MX_DEQUANTIZE ||
            (section->operation == MX_QUANTIZE && mx_stage_follows_scale(mutant->fault->stage)));
}

static void add_candidate(struct mutant_ranker *ranker, const struct mx_mutant *mutant)
{
    if (ranker->candidate_count < MAX_CANDIDATES) {
        ranker->candidates[ranker->candidate_count] = (struct mutant_candidate){
            .mutant = *mutant, .sequence_number = ranker->candidate_count};
        ranker->candidate_count++;
    }
}

/* Returns the lanes of the last classified observation that only the base mispredicts. */
static struct mx_lane_set find_improved_lanes(const struct mutant_ranker *ranker, size_t index)
{
    const uint8_t *base_states = get_base_states(ranker, index),
                  *states = ranker->sample->predictor.states;
    struct mx_lane_set lanes = {0};
    size_t field_count = mx_is_prediction_error(states[MX_SCALE_OR_FLAG_FIELD])
                             ? 0
                             : mx_count_answer_fields(ranker->sample->section);
    for (size_t field = MX_FIRST_LANE_FIELD; field < field_count; field++)
        if (mx_is_prediction_error(base_states[field]) && !mx_is_prediction_error(states[field]))
            mx_lane_set_add(&lanes, field - MX_FIRST_LANE_FIELD);
    return lanes;
}

/* Adds the single-lane variants that lower the cost of observation `index`. */
static void add_lane_candidates(struct mutant_ranker *ranker, const struct mx_mutant *all_lanes,
                                size_t index, struct mx_lane_set *added_lanes)
{
    const struct mx_section *section = ranker->sample->section;
    struct mx_lane_set lanes = ranker->sample->predictor.injector.changed_lanes;
    if (section->operation == MX_QUANTIZE &&
        !mx_is_prediction_error(get_base_states(ranker, index)[MX_SCALE_OR_FLAG_FIELD])) {
        if (all_lanes->fault->stage == MX_STAGE_MAXIMUM)
            return;
        for (size_t lane = 0; lane < count_tracked_lanes(ranker); lane++)
            if (!mx_is_prediction_error(get_base_states(ranker, index)[MX_FIRST_LANE_FIELD + lane]))
                lanes.words[lane / 64] &= ~(UINT64_C(1) << lane % 64);
    }
    struct mx_lane_set tried_lanes = *added_lanes;
    struct mx_mutant single_lane;
    for (size_t lane = 0; lane < mx_fault_count_lanes(all_lanes->fault, section) &&
                          ranker->sample->work_budget > ranker->reserved_work;
         lane++) {
        if (!mx_lane_set_has_lane(&lanes, lane) || mx_lane_set_has_lane(&tried_lanes, lane) ||
            !mx_mutant_restrict_to_lane(&single_lane, all_lanes, lane, section))
            continue;
        mx_lane_set_merge(&tried_lanes, &single_lane.lanes);
        inject_mutant(ranker, &single_lane);
        if (mx_compute_observation_cost(ranker->sample, index) < ranker->base_costs[index]) {
            mx_lane_set_merge(added_lanes, &single_lane.lanes);
            add_candidate(ranker, &single_lane);
        }
    }
}

/* Adds a mutant, or its single-lane variants, if that lowers the cost of a seed observation. */
static void screen_mutant(struct mutant_ranker *ranker, const struct mx_mutant *all_lanes,
                          const size_t *seeds, size_t seed_count)
{
    const struct mx_section *section = ranker->sample->section;
    bool is_lane_independent = has_independent_lanes(all_lanes, section), is_added = false;
    bool has_variants = !is_lane_independent && mx_fault_count_lanes(all_lanes->fault, section) > 1;
    struct mx_lane_set added_lanes = {0};
    for (size_t i = 0;
         i < seed_count && (has_variants || !is_added) && inject_mutant(ranker, all_lanes); i++) {
        bool improves =
            mx_compute_observation_cost(ranker->sample, seeds[i]) < ranker->base_costs[seeds[i]];
        if (is_lane_independent && !improves) {
            const struct mx_lane_set improved = find_improved_lanes(ranker, seeds[i]);
            improves = mx_lane_set_count(&improved) > 0;
        }
        if (improves && !is_added)
            add_candidate(ranker, all_lanes);
        is_added = is_added || improves;
        if (has_variants)
            add_lane_candidates(ranker, all_lanes, seeds[i], &added_lanes);
    }
}

/* Half of a dot's seeds have few nonzero products, which isolates faults in different lanes. */
static size_t select_seeds(const struct mutant_ranker *ranker, size_t affordable_count,
                           size_t *seeds)
{
    const struct mx_scoring_sample *sample = ranker->sample;
    size_t max_count =
               sample->section->ports[MX_X].lane_count > 1 ? MAX_BLOCK_SEEDS : MAX_SCALAR_SEEDS,
           count = 0;
    max_count = MX_MIN(max_count, MX_MAX(affordable_count, MIN_SEEDS));
    size_t dense_count = 0, skipped_count = 0;
    for (size_t i = 0; i < sample->count && count < max_count; i++) {
        size_t index = ranker->order[i];
        if (ranker->base_costs[index] == 0)
            continue;
        bool is_dense = sample->section->operation == MX_DOT &&
                        mx_count_nonzero_lanes(&sample->observations[index].actual) > 4;
        if (is_dense && dense_count >= max_count / 2 &&
            ranker->mispredicted_count - skipped_count > max_count) {
            skipped_count++;
            continue;
        }
        dense_count += is_dense;
        seeds[count++] = index;
    }
    return count;
}

/* Every mutant sees some seeds, even on a small budget. Wrong table entries are many, and go last.
 */
static void screen_mutants(struct mutant_ranker *ranker, const struct mx_ranking_request *request)
{
    struct mx_scoring_sample *sample = ranker->sample;
    size_t case_work = mx_get_work_per_case(sample->section), remaining_count = 0;
    for (size_t i = 0; i < request->mutant_count; i++)
        remaining_count += request->all_lane_mutants[i].fault->parameter != MX_PARAMETER_CODE;
    size_t affordable_count =
        (size_t)MX_MAX(sample->work_budget, 0) / (case_work * (remaining_count + 1));
    size_t seeds[MAX_SCALAR_SEEDS], seed_count = select_seeds(ranker, affordable_count, seeds);
    for (int pass = 0; pass < 2; pass++) {
        for (size_t i = 0; i < request->mutant_count && (pass == 0 || sample->work_budget > 0);
             i++) {
            const struct mx_mutant *mutant = &request->all_lane_mutants[i];
            if ((mutant->fault->parameter == MX_PARAMETER_CODE) != pass)
                continue;
            remaining_count -= pass == 0;
            ranker->reserved_work = (int64_t)(remaining_count * seed_count * case_work);
            screen_mutant(ranker, mutant, seeds, seed_count);
        }
    }
}

static void score_candidate(struct mutant_ranker *ranker, struct mutant_candidate *candidate,
                            size_t first, size_t end)
{
    struct mx_scoring_sample *sample = ranker->sample;
    const uint8_t *states = sample->predictor.states;
    size_t result_lane_count = sample->section->ports[MX_RESULT].lane_count;
    inject_mutant(ranker, &candidate->mutant);
    for (size_t i = first; i < end; i++) {
        size_t index = ranker->order[i];
        int64_t cost = mx_compute_observation_cost(sample, index);
        candidate->cost_change += cost - ranker->base_costs[index];
        if (!candidate->lane_cost_changes || cost + ranker->base_costs[index] == 0)
            continue;
        const uint8_t *base_states = get_base_states(ranker, index);
        for (size_t field = MX_FIRST_LANE_FIELD; field <= result_lane_count; field++)
            if (states[field] != base_states[field])
                candidate->lane_cost_changes[(field - MX_FIRST_LANE_FIELD) % MX_LANE_SET_SIZE] +=
                    mx_get_state_cost(sample, states[field]) -
                    mx_get_state_cost(sample, base_states[field]);
    }
    int64_t best_lanes_score = LANE_PENALTY;
    for (size_t lane = 0; candidate->lane_cost_changes && lane < count_tracked_lanes(ranker);
         lane++)
        best_lanes_score += MX_MIN(candidate->lane_cost_changes[lane], 0);
    candidate->score = candidate->cost_change + (candidate->mutant.filter != MX_FILTER_NONE) +
                       (candidate->mutant.has_lanes ? LANE_PENALTY : 0);
    if (candidate->lane_cost_changes)
        candidate->score = MX_MIN(candidate->score, best_lanes_score);
}

static int compare_scores(const void *left, const void *right)
{
    const struct mutant_candidate *a = left, *b = right;
    if (a->score != b->score)
        return a->score < b->score ? -1 : 1;
    const int parameter_count_difference = (a->mutant.fault->parameter != MX_PARAMETER_NONE) -
                                           (b->mutant.fault->parameter != MX_PARAMETER_NONE);
    if (parameter_count_difference)
        return parameter_count_difference;
    return (a->sequence_number > b->sequence_number) - (a->sequence_number < b->sequence_number);
}

/* Restricts a mutant to the lanes in which it lowers the cost, if that improves its score. */
static void restrict_to_improved_lanes(const struct mutant_ranker *ranker,
                                       struct mutant_candidate *candidate)
{
    if (!candidate->lane_cost_changes || candidate->score == candidate->cost_change)
        return;
    candidate->cost_change = candidate->score - LANE_PENALTY;
    for (size_t lane = 0; lane < count_tracked_lanes(ranker); lane++)
        if (candidate->lane_cost_changes[lane] < 0)
            mx_mutant_add_lane(&candidate->mutant, lane);
}

static void try_wider_lane_set(struct mutant_ranker *ranker, struct mutant_candidate *candidate,
                               const struct mx_mutant *wider)
{
    int64_t cost = ranker->base_cost + candidate->cost_change;
    if (cost == 0 || ranker->sample->work_budget < 0 ||
        mx_lane_set_count(&wider->lanes) == mx_lane_set_count(&candidate->mutant.lanes))
        return;
    inject_mutant(ranker, wider);
    int64_t new_cost = mx_compute_fault_set_cost(ranker->sample, &ranker->fault_set, cost - 1);
    if (new_cost < cost) {
        candidate->mutant = *wider;
        candidate->score += new_cost - cost;
        candidate->cost_change += new_cost - cost;
    }
}

/*
 * A hardware unit serves adjacent or strided lanes. Tries to close the lane set under each bit of
 * the lane index, and under the block index.
 */
static void widen_lanes(struct mutant_ranker *ranker, struct mutant_candidate *candidate)
{
    const struct mx_section *section = ranker->sample->section;
    size_t fault_lane_count = mx_fault_count_lanes(candidate->mutant.fault, section);
    size_t block = (size_t)section->keys.block;
    for (size_t bit = MX_LANE_SET_SIZE; bit > 0; bit /= 2) {
        struct mx_mutant wider = candidate->mutant;
        for (size_t lane = 0; lane < fault_lane_count; lane++) {
            if (!mx_lane_set_has_lane(&candidate->mutant.lanes, lane))
                continue;
            for (size_t other = lane % block; bit == MX_LANE_SET_SIZE && other < fault_lane_count;
                 other += block)
                mx_mutant_add_lane(&wider, other);
            if ((lane ^ bit) < fault_lane_count)
                mx_mutant_add_lane(&wider, lane ^ bit);
        }
        try_wider_lane_set(ranker, candidate, &wider);
    }
}

static bool run_rounds(struct mutant_ranker *ranker, const struct mx_ranking_request *request,
                       struct mxref_error *error)
{
    struct mx_scoring_sample *sample = ranker->sample;
    screen_mutants(ranker, request);
    ranker->lane_cost_memory =
        mx_allocate(ranker->candidate_count * count_tracked_lanes(ranker), sizeof(int64_t), error);
    if (!ranker->lane_cost_memory)
        return false;
    for (size_t i = 0; i < ranker->candidate_count; i++)
        if (has_independent_lanes(&ranker->candidates[i].mutant, sample->section))
            ranker->candidates[i].lane_cost_changes =
                ranker->lane_cost_memory + i * count_tracked_lanes(ranker);
    for (size_t round = 0, first = 0; first < sample->count; round++) {
        size_t end = MX_MIN(rounds[round].observation_count, sample->count);
        size_t max_count = rounds[round].max_candidates;
        ranker->candidate_count =
            MX_MIN(ranker->candidate_count, sample->work_budget > 0 || round == 0 ? max_count : 2);
        for (size_t i = 0; i < ranker->candidate_count; i++)
            score_candidate(ranker, &ranker->candidates[i], first, end);
        qsort(ranker->candidates, ranker->candidate_count, sizeof *ranker->candidates,
              compare_scores);
        first = end;
    }
    ranker->candidate_count = MX_MIN(ranker->candidate_count, MX_MAX_RANKED_MUTANTS);
    for (size_t i = 0, widened_count = 0; i < ranker->candidate_count; i++) {
        struct mutant_candidate *candidate = &ranker->candidates[i];
        if (candidate->mutant.has_lanes && candidate->cost_change < 0 &&
            ranker->base_cost + ranker->candidates[0].cost_change > 0 && widened_count++ < 2)
            widen_lanes(ranker, candidate);
        restrict_to_improved_lanes(ranker, candidate);
    }
    qsort(ranker->candidates, ranker->candidate_count, sizeof *ranker->candidates, compare_scores);
    return true;
}

static void free_ranker(struct mutant_ranker *ranker)
{
    free(ranker->order);
    free(ranker->base_costs);
    free(ranker->states);
    free(ranker->candidates);
    free(ranker->lane_cost_memory);
}

bool mx_rank_mutants(struct mx_scoring_sample *sample, const struct mx_ranking_request *request,
                     struct mx_mutant_ranking *ranking, struct mxref_error *error)
{
    [[gnu::cleanup(free_ranker)]] struct mutant_ranker ranker = {.sample = sample,
                                                                 .fault_set = *request->base};
    ranker.fault_set.count++;
    [[gnu::cleanup(mx_free_pointer)]] uint8_t *groups = mx_allocate(sample->count, 1, error);
    ranker.order = mx_allocate(sample->count, sizeof *ranker.order, error);
    ranker.base_costs = mx_allocate(sample->count, sizeof *ranker.base_costs, error);
    ranker.states = mx_allocate(sample->count, mx_count_answer_fields(sample->section), error);
    ranker.candidates = mx_allocate(MAX_CANDIDATES, sizeof *ranker.candidates, error);
    if (!groups || !ranker.order || !ranker.base_costs || !ranker.states || !ranker.candidates)
        return false;
    measure_base(&ranker, request->base);
    order_observations(&ranker, request, groups);
    if (!run_rounds(&ranker, request, error))
        return false;
    *ranking = (struct mx_mutant_ranking){.cost = ranker.base_cost};
    for (size_t i = 0; i < ranker.candidate_count && ranker.candidates[i].cost_change < 0; i++)
        ranking->mutants[ranking->count++] = ranker.candidates[i].mutant;
    if (ranking->count)
        ranking->cost += ranker.candidates[0].cost_change;
    return true;
}
