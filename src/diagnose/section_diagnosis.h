/*
 * The diagnosis of one section. It logs cases until it is analyzed, and then tests the analysis
 * against each later batch. A function that fails leaves its message in the `error` member.
 */
#ifndef MX_DIAGNOSE_SECTION_DIAGNOSIS_H
#define MX_DIAGNOSE_SECTION_DIAGNOSIS_H

#include "diagnose/cause_table.h"
#include "diagnose/passing_keys.h"
#include "diagnose/private.h"

/* To initialize: zero it, and set `section` and `log`. */
struct mx_section_diagnosis {
    struct mx_section_result *section;
    struct mx_observation_log log;
    bool is_last_batch_logged;          /* the section's last batch is in the log */
    bool has_dropped_cases;             /* passing cases, before the analysis */
    struct mx_cause_table *cause_table; /* from the first failure on */
    struct mx_cause_analysis {
        struct mx_fault_search_result faults;
        struct mx_key_candidates key_candidates;
        const struct mx_fault *stale_mode; /* from mx_find_stale_mode, or nullptr */
        uint64_t stale_mode_count;         /* the failures that it explains */
    } *analysis;
    struct mxref_error error;
};

void mx_section_diagnosis_free(struct mx_section_diagnosis *diagnosis);

/* `is_contiguous`: the previous batch of the run belonged to this section. */
[[nodiscard]] bool mx_section_diagnosis_add(struct mx_section_diagnosis *diagnosis,
                                            const struct mx_checker *checker,
                                            const struct mx_checked_batch *checked_batch,
                                            bool is_contiguous);

/* Analyzes the log if it contains a failure, and then clears it. */
[[nodiscard]] bool mx_section_diagnosis_analyze(struct mx_section_diagnosis *diagnosis,
                                                const struct mx_run_result *result,
                                                const struct mx_search_history *history);

/* Writes the causes and the passing keys into the section's result. */
[[nodiscard]] bool mx_section_diagnosis_finish(struct mx_section_diagnosis *diagnosis);

#endif
