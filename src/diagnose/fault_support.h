/* Measures the evidence for each mutant of a fault set, and removes the claims that lack it. */
#ifndef MX_DIAGNOSE_FAULT_SUPPORT_H
#define MX_DIAGNOSE_FAULT_SUPPORT_H

#include "diagnose/private.h"

/* A fault set, with its predictions for a sample. */
struct mx_fault_fit {
    struct mx_scoring_sample sample;
    struct mx_fault_search_result *result;
    uint8_t *states; /* of each field of the sample, under result->fault_set */
    int64_t cost;    /* of result->fault_set */
};

/* Updates `states` and `cost`, which the other functions require to be current, and keep so. */
void mx_fit_evaluate(struct mx_fault_fit *fit);

void mx_fit_remove_mutant(struct mx_fault_fit *fit, size_t index);

/* Counts the fields whose state depends on one mutant, by their state with it. */
struct mx_mutant_effect {
    size_t field_counts[MX_FIELD_STATE_COUNT];
    size_t explained_case_count;
};

struct mx_mutant_effect mx_fit_measure_effect(struct mx_fault_fit *fit, size_t index);

/* Whether every mismatch is explained, and nothing is contradicted. */
bool mx_fit_is_complete(const struct mx_fault_fit *fit);

/*
 * Removes the weakly supported mutants of an incomplete set, weakest first, and returns whether
 * there were any. If sample.is_strict, one contradiction is enough.
 */
bool mx_fit_prune(struct mx_fault_fit *fit);

/* Drops each lane set and filter that no answer requires, and sets result->fault_free_lanes. */
void mx_fit_generalize(struct mx_fault_fit *fit);

#endif
