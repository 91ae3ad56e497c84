/* Selects the observations of a scoring sample, and computes their cost. */
#include "diagnose/scoring_sample.h"

#include <stdlib.h>

#include "base/random.h"

constexpr int TARGET_FIELD_COUNT = 1 << 16;
constexpr int MAX_SLOTS = 4096;
constexpr int MIN_SLOTS = 32;
constexpr int WORK_PER_CASE = 12; /* fixed overhead, in fields */
constexpr size_t WORK_PER_FIELD_CHECK = 8;
constexpr size_t WORK_PER_QUOTIENT_CHECK = 48;
constexpr size_t WORK_PER_ORDER_SEARCH = 256;
constexpr size_t DIVISION_WORK_FACTOR = 3;
constexpr int WORK_BUDGET = 15 << 20;
constexpr int MIN_BUDGET_CASES = 1 << 11;

static bool is_nvfp4_quantize(const struct mx_section *section)
{
    return section->operation == MX_QUANTIZE &&
           mx_has_float_scale(&mx_formats[section->keys.format]);
}

size_t mx_get_work_per_case(const struct mx_section *section)
{
    return (WORK_PER_CASE + section->ports[MX_X].lane_count) *
           (is_nvfp4_quantize(section) ? DIVISION_WORK_FACTOR : 1);
}

static size_t get_work_per_field_check(const struct mx_section *section)
{
    return mx_permits_any_order(section) ? WORK_PER_ORDER_SEARCH
           : is_nvfp4_quantize(section)  ? WORK_PER_QUOTIENT_CHECK
                                         : WORK_PER_FIELD_CHECK;
}

/* Builds an observation in the next free slot, without incrementing sample->count. */
static struct mx_observation *build_next_observation(struct mx_scoring_sample *sample,
                                                     const struct mx_observation_log *log,
                                                     size_t row)
{
    const struct mx_case_context context = mx_observation_log_get_context(log, row);
    const struct mx_batch actual = mx_batch_slice(&log->actual.batch, row, 1);
    sample->observations[sample->count] = mx_build_observation(
        &sample->predictor, &context, &actual,
        sample->memory + sample->count * mx_get_observation_size(sample->section));
    return &sample->observations[sample->count];
}

/* Fills half the slots from the first rows, the directed cases, and the rest at even intervals. */
static void sample_rows(struct mx_scoring_sample *sample, const struct mx_observation_log *log,
                        bool selects_failed, size_t row_count, size_t slot_count)
{
    size_t prefix_count = slot_count / 2, visited_count = 0, taken_count = 0;
    for (size_t row = 0; row < log->model.batch.row_count && taken_count < slot_count; row++) {
        if (!mx_is_observation_role(log->roles[row]) ||
            (log->roles[row] != MX_ROLE_PASSED) != selects_failed)
            continue;
        if (visited_count < prefix_count ||
            (taken_count - prefix_count) * (row_count - prefix_count) <=
                (visited_count - prefix_count) * (slot_count - prefix_count)) {
            bool is_unconstrained = build_next_observation(sample, log, row)->is_unconstrained;
            sample->count += !is_unconstrained;
            taken_count++;
        }
        visited_count++;
    }
}

static void shuffle_observations(struct mx_scoring_sample *sample)
{
    struct mx_random random = mx_random_create(0, 0, 0);
    for (size_t remaining = sample->count; remaining > 1; remaining--) {
        size_t other_index = mx_random_draw_below(&random, remaining);
        struct mx_observation last = sample->observations[remaining - 1];
        sample->observations[remaining - 1] = sample->observations[other_index];
        sample->observations[other_index] = last;
    }
}

bool mx_scoring_sample_init(struct mx_scoring_sample *sample, const struct mx_observation_log *log,
                            struct mxref_error *error)
{
    const struct mx_section *section = log->model.batch.section;
    size_t pass_count = 0, failure_count = 0;
    for (size_t row = 0; row < log->model.batch.row_count; row++) {
        pass_count += log->roles[row] == MX_ROLE_PASSED;
        failure_count +=
            log->roles[row] != MX_ROLE_PASSED && mx_is_observation_role(log->roles[row]);
    }
    size_t slot_count =
        MX_MAX(MX_MIN(TARGET_FIELD_COUNT / section->ports[MX_X].lane_count, MAX_SLOTS), MIN_SLOTS);
    slot_count = MX_MIN(slot_count, pass_count + failure_count);
    *sample = (struct mx_scoring_sample){
        .section = section,
        .capacity = slot_count < pass_count + failure_count ? 2 * slot_count : slot_count,
        .work_budget =
            (int64_t)MX_MAX(WORK_BUDGET, MIN_BUDGET_CASES * mx_get_work_per_case(section))};
    sample->observations = mx_allocate(sample->capacity, sizeof *sample->observations, error);
    sample->memory = mx_allocate(sample->capacity, mx_get_observation_size(section), error);
    if (!sample->observations || !sample->memory ||
        !mx_predictor_init(&sample->predictor, section, error))
        return false;
    size_t failure_slot_count =
        MX_MIN(failure_count, slot_count - MX_MIN(pass_count, slot_count / 2));
    sample_rows(sample, log, true, failure_count, failure_slot_count);
    sample_rows(sample, log, false, pass_count, slot_count - failure_slot_count);
    shuffle_observations(sample);
    sample->unbiased_count = sample->count;
    return true;
}

void mx_scoring_sample_free(struct mx_scoring_sample *sample)
{
    mx_predictor_free(&sample->predictor);
    free(sample->observations);
    free(sample->memory);
}

static bool is_in_sample(const struct mx_scoring_sample *sample,
                         const struct mx_observation *observation)
{
    for (size_t i = 0; i < sample->count; i++)
        if (sample->observations[i].actual.ports[MX_RESULT] == observation->actual.ports[MX_RESULT])
            return true;
    return false;
}

bool mx_add_mispredicted_cases(struct mx_scoring_sample *sample,
                               const struct mx_observation_log *log,
                               const struct mx_fault_set *fault_set)
{
    size_t initial_count = sample->count,
           max_count = MX_MIN(sample->capacity, initial_count + sample->capacity / 8);
    if (log->model.batch.row_count <= sample->capacity)
        return false;
    mx_injector_set_faults(&sample->predictor.injector, fault_set);
    for (size_t row = 0; row < log->model.batch.row_count && sample->count < max_count; row++) {
        if (!mx_is_observation_role(log->roles[row]))
            continue;
        const struct mx_observation *observation = build_next_observation(sample, log, row);
        if (mx_classify_fields(&sample->predictor, observation) & MX_PREDICTION_ERROR_STATES &&
            !is_in_sample(sample, observation))
            sample->count++;
    }
    return sample->count > initial_count;
}

int mx_get_state_cost(const struct mx_scoring_sample *sample, enum mx_field_state state)
{
    /* Unless is_strict, a contradiction has a low cost: a second fault may cancel the first. */
    static const int costs[MX_FIELD_STATE_COUNT] = {[MX_FIELD_UNEXPLAINED] = MX_FIELD_COST,
                                                    [MX_FIELD_MISPREDICTED] = MX_FIELD_COST,
                                                    [MX_FIELD_CONTRADICTED] = MX_FIELD_COST};
    if (sample->is_strict && state == MX_FIELD_CONTRADICTED)
        return MX_FIELD_COST << 12;
    if (sample->is_strict && state == MX_FIELD_MISPREDICTED)
        return 9 * MX_FIELD_COST;
    return costs[state];
}

int64_t mx_compute_observation_cost(struct mx_scoring_sample *sample, size_t index)
{
    const uint8_t *states = sample->predictor.states;
    size_t field_count = mx_count_answer_fields(sample->section);
    sample->predictor.field_check_count = 0;
    unsigned state_mask = mx_classify_fields(&sample->predictor, &sample->observations[index]);
    size_t check_work = get_work_per_field_check(sample->section);
    sample->work_budget -= (int64_t)(mx_get_work_per_case(sample->section) +
                                     check_work * sample->predictor.field_check_count);
    if (!(state_mask & MX_PREDICTION_ERROR_STATES))
        return 0;
    /* A mispredicted scale leaves its lanes unclassified, so it costs more than all of them. */
    int64_t cost = (int64_t)field_count * mx_get_state_cost(sample, states[MX_SCALE_OR_FLAG_FIELD]);
    for (size_t field = MX_FIRST_LANE_FIELD; field < field_count; field++)
        if (mx_is_prediction_error(states[field]))
            cost += mx_get_state_cost(sample, states[field]);
    return cost;
}

int64_t mx_compute_fault_set_cost(struct mx_scoring_sample *sample,
                                  const struct mx_fault_set *fault_set, int64_t bound)
{
    int64_t cost = 0;
    if (!mx_injector_set_faults(&sample->predictor.injector, fault_set))
        return INT64_MAX;
    for (size_t index = 0; index < sample->count && cost <= bound; index++)
        cost += mx_compute_observation_cost(sample, index);
    return cost;
}
