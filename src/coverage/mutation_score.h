/* The mutation score: which of a section's mutants a set of cases kills. */
#ifndef MX_COVERAGE_MUTATION_SCORE_H
#define MX_COVERAGE_MUTATION_SCORE_H

#include "checker/checker.h"
#include "fault/injector.h"
#include "gen/gen.h"

/* An all-lane mutant and its single-lane variants. */
struct mx_mutant_group {
    struct mx_mutant all_lane_mutant;
    bool is_alive;
    struct mx_lane_set alive_lanes; /* of a swap, the lower lane of each pair */
};

struct mx_mutation_score {
    struct mx_section section;
    struct mx_mutant_group *groups;
    size_t group_count;
    size_t killed_count;
    size_t equivalent_count; /* survivors that no generated case kills either */
    struct mx_fault_injector injector;
    struct mx_checker checker;
};

/* Every mutant starts alive. `score` must not move, and must be freed even on failure. */
[[nodiscard]] bool mx_mutation_score_init(struct mx_mutation_score *score,
                                          const struct mx_section *section,
                                          struct mxref_error *error);
void mx_mutation_score_free(struct mx_mutation_score *score);

/* Kills each mutant whose answer to one of the cases would fail. */
void mx_mutation_score_add_cases(struct mx_mutation_score *score, const struct mx_batch *cases);

/* Removes the survivors that the cases of `stimulus` do not kill either, as equivalent. */
[[nodiscard]] bool mx_exclude_equivalent_mutants(struct mx_mutation_score *score,
                                                 const struct mx_stimulus *stimulus,
                                                 struct mxref_error *error);

size_t mx_mutant_group_count_survivors(const struct mx_mutant_group *group);
size_t mx_mutation_score_count_survivors(const struct mx_mutation_score *score);

#endif
