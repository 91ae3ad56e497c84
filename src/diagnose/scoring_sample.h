/* A sample of a log on which fault sets are scored. The cost is 0 if every field is predicted. */
#ifndef MX_DIAGNOSE_SCORING_SAMPLE_H
#define MX_DIAGNOSE_SCORING_SAMPLE_H

#include "diagnose/observation.h"
#include "diagnose/observation_log.h"

struct mx_scoring_sample {
    const struct mx_section *section;
    struct mx_predictor predictor;
    struct mx_observation *observations; /* shuffled */
    size_t count, capacity;
    size_t unbiased_count; /* the observations before those of mx_add_mispredicted_cases */
    char *memory;
    int64_t work_budget; /* in simulated fields, not seconds, so that results are reproducible */
    bool is_strict;      /* a contradiction costs more than any improvement saves */
};

constexpr int MX_FIELD_COST = 16;

/* Takes all of a small log, or a sample with spare capacity. Free it even on failure. */
[[nodiscard]] bool mx_scoring_sample_init(struct mx_scoring_sample *sample,
                                          const struct mx_observation_log *log,
                                          struct mxref_error *error);
void mx_scoring_sample_free(struct mx_scoring_sample *sample);

/* Adds cases of `log` that `fault_set` mispredicts, and returns whether there were any. */
bool mx_add_mispredicted_cases(struct mx_scoring_sample *sample,
                               const struct mx_observation_log *log,
                               const struct mx_fault_set *fault_set);

/* The work of simulating one case, in fields. */
size_t mx_get_work_per_case(const struct mx_section *section);

int mx_get_state_cost(const struct mx_scoring_sample *sample, enum mx_field_state state);

/* Scores one observation under the predictor's fault set, and sets the predictor's states. */
int64_t mx_compute_observation_cost(struct mx_scoring_sample *sample, size_t index);

/* Sums the cost of all observations. It may stop at any sum above `bound`. */
int64_t mx_compute_fault_set_cost(struct mx_scoring_sample *sample,
                                  const struct mx_fault_set *fault_set, int64_t bound);

#endif
