/* Ranks the mutants by how much each lowers the cost of a fault set when added to it. */
#ifndef MX_DIAGNOSE_MUTANT_RANKING_H
#define MX_DIAGNOSE_MUTANT_RANKING_H

#include "diagnose/scoring_sample.h"

constexpr int MX_MAX_RANKED_MUTANTS = 12;

struct mx_mutant_ranking {
    struct mx_mutant mutants[MX_MAX_RANKED_MUTANTS]; /* the best first; each lowers the cost */
    size_t count;
    int64_t cost; /* of the base plus mutants[0], or of the base alone if count is 0 */
};

struct mx_ranking_request {
    const struct mx_mutant *all_lane_mutants;
    size_t mutant_count;
    const struct mx_fault_set *base;
    /* Optional. The observations on which it costs more than `base` are scored first. */
    const struct mx_fault_set *current_best;
    size_t attempt; /* selects the observations to start from */
};

[[nodiscard]] bool mx_rank_mutants(struct mx_scoring_sample *sample,
                                   const struct mx_ranking_request *request,
                                   struct mx_mutant_ranking *ranking, struct mxref_error *error);

#endif
