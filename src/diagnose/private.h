/* The steps of a diagnosis that only this directory calls. diagnosis.h gives their order. */
#ifndef MX_DIAGNOSE_PRIVATE_H
#define MX_DIAGNOSE_PRIVATE_H

#include "diagnose/mutant_ranking.h"
#include "harness/harness.h"

struct mx_cause_table;

struct mx_fault_search_result {
    struct mx_fault_set fault_set;
    bool is_complete; /* fault_set explains every mismatch, and nothing contradicts it */
    /* For each mutant of fault_set, the others that explain the answers equally well. */
    struct mx_mutant_ranking alternatives[MX_MAX_MUTANTS];
    /* For each mutant with lanes, the other lanes that an answer shows not to have its fault. */
    struct mx_lane_set fault_free_lanes[MX_MAX_MUTANTS];
};

void mx_search_result_remove_mutant(struct mx_fault_search_result *result, size_t index);

/* What the searches in earlier sections of a run found. Empty when zeroed. */
struct mx_search_history {
    const struct mx_fault *faults[64];
    size_t fault_count;
    size_t section_counts[MX_OPERATION_COUNT], incomplete_counts[MX_OPERATION_COUNT];
    unsigned stage_mask; /* unless 0, only faults at these stages are tried */
};

void mx_search_history_add(struct mx_search_history *history, enum mx_operation operation,
                           const struct mx_fault_search_result *result);

/*
 * parameter_solver.c: extends a list from mx_list_all_lane_mutants by the mutants whose parameters
 * the sample's mismatches suggest.
 */
[[nodiscard]] bool mx_add_solved_mutants(struct mx_mutant **mutants, size_t *count,
                                         const struct mx_scoring_sample *sample,
                                         struct mxref_error *error);

/* fault_search.c: finds the known faults that explain the mismatches, or else the nearest ones. */
[[nodiscard]] bool mx_search_faults(struct mx_fault_search_result *result,
                                    const struct mx_observation_log *log,
                                    const struct mx_search_history *history,
                                    struct mxref_error *error);

/*
 * stale_mode.c: sets `*found` to the first stale-key fault under which each failed answer is
 * correct for another section of `result`, or to nullptr.
 */
[[nodiscard]] bool mx_find_stale_mode(const struct mx_fault **found,
                                      const struct mx_observation_log *log,
                                      const struct mx_run_result *result,
                                      struct mxref_error *error);

/*
 * shrink.c: replaces each cause's example by the simplest case found that the DUT still fails.
 * A DUT that stops answering ends the shrinking, and is not an error.
 */
[[nodiscard]] bool mx_shrink_failures(struct mx_cause_table *const *tables, size_t table_count,
                                      const struct mx_dut_options *dut, struct mxref_error *error);

/* simplify.c: ranks a case by its nonzero fields, then by their digits and distance from 1. */
uint64_t mx_compute_case_complexity(const struct mx_batch *row);

/* Appends `row`, and variants of it with one simplification each. `lane` has the mismatch. */
[[nodiscard]] bool mx_add_simpler_cases(struct mx_batch_buffer *variants,
                                        const struct mx_batch *row, size_t lane,
                                        struct mxref_error *error);

/* Copies to `target` each input of `variant` that is simpler than in `parent` and in `target`. */
void mx_merge_simplifications(const struct mx_batch *target, const struct mx_batch *parent,
                              const struct mx_batch *variant);

#endif
