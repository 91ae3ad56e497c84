/* Counts one section's failures by cause, and keeps the simplest example of each. */
#ifndef MX_DIAGNOSE_CAUSE_TABLE_H
#define MX_DIAGNOSE_CAUSE_TABLE_H

#include "diagnose/attribution.h"
#include "localize/case_sample.h"
#include "localize/common_tests.h"
#include "result/result.h"

struct mx_fault_search_result;

struct mx_cause_entry {
    struct mx_cause cause;
    uint64_t complexity;       /* of cause.failure, the simplest example so far */
    uint64_t model_code_count; /* failures with a wrong scale and the codes of the right one */
};

/* An entry for each mutant, one for each output's unknown cause, and one for x and z digits. */
constexpr int MX_OUTPUT_COUNT = MX_PORT_COUNT - MX_FIRST_OUTPUT;
constexpr int MX_UNKNOWN_DIGIT_ENTRY = MX_MAX_MUTANTS + MX_OUTPUT_COUNT;
constexpr int MX_CAUSE_ENTRY_COUNT = MX_UNKNOWN_DIGIT_ENTRY + 1;

struct mx_cause_table {
    struct mx_section_result *section;
    struct mx_attribution attribution;
    struct mx_cause_entry *entries[MX_CAUSE_ENTRY_COUNT];
    uint64_t contradiction_counts[MX_MAX_MUTANTS], misprediction_counts[MX_MAX_MUTANTS];
    unsigned withdrawn_mask; /* mutants whose failures are reported without their name */
    struct mx_case_sample sample;
    /* For each output, after mx_cause_table_finish; null if it has no description. */
    struct mx_common_tests *common_tests[MX_OUTPUT_COUNT];
    int64_t work_budget; /* in simulated fields, not seconds, so that results are reproducible */
};

/* Do not move the structure; free it even on failure. */
[[nodiscard]] bool mx_cause_table_init(struct mx_cause_table *table,
                                       struct mx_section_result *section,
                                       struct mxref_error *error);
void mx_cause_table_free(struct mx_cause_table *table);

/* Tests the mutants against the answer. With a non-null `origin`, counts it as a failure. */
[[nodiscard]] bool mx_cause_table_add(struct mx_cause_table *table,
                                      const struct mx_case_context *context,
                                      const struct mx_batch *actual,
                                      const struct mx_case_origin *origin,
                                      struct mxref_error *error);

/* Counts an answer with an x or z digit. */
[[nodiscard]] bool mx_cause_table_add_unknown_digit(struct mx_cause_table *table,
                                                    const struct mx_checker *checker, size_t row,
                                                    struct mx_case_origin origin,
                                                    struct mxref_error *error);

/*
 * Makes the last attributed answer the entry's example if it has that cause and is simpler. Returns
 * whether it did.
 */
bool mx_cause_table_update_example(struct mx_cause_table *table, size_t entry_index);

/*
 * Returns whether the last attributed answer has the entry's cause and one of its error sizes, and
 * if so sets `*complexity`.
 */
bool mx_cause_table_get_complexity(struct mx_cause_table *table, size_t entry_index,
                                   uint64_t *complexity);

/* Moves the entries into the section's result. `faults` is null if there was no search. */
[[nodiscard]] bool mx_cause_table_finish(struct mx_cause_table *table,
                                         const struct mx_fault_search_result *faults,
                                         struct mxref_error *error);

#endif
