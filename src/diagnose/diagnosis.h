/*
 * Observes a run, applies its waivers, and finds the causes of each failing section.
 *
 * A failure's path through this directory:
 *
 *   diagnosis.c            receives each checked batch, and bounds the memory that is retained
 *   waivers.c              removes the failures that are waived (parsed by waiver_file.c)
 *   section_diagnosis.c    drives the following steps for one section
 *   observation_log.c      retains its cases, in a batch_buffer.c, until they are analyzed
 *   passing_keys.c         finds other keys under which all answers pass, with key_search.c
 *   fault_search.c         finds a set of known faults that reproduces the mismatches, using:
 *     parameter_solver.c     the factors, offsets and ranges that the mismatches suggest
 *     mutant_ranking.c       the best mutant to add to the set
 *     scoring_sample.c       the cost of a set on a sample of the log
 *     observation.c          the mismatched fields of one answer
 *     prediction.c           each field against the set's prediction
 *     fault_support.c        the evidence for each mutant, and for its lanes and filter
 *   stale_mode.c           otherwise tests whether a mode came from another section
 *   attribution.c          assigns each mismatched field to a mutant, or to an unknown cause
 *   cause_table.c          counts failures by cause, and keeps the simplest example of each
 *   unexplained.c          has src/localize describe the failures of an unknown cause
 *   run_evidence.c         revises names and conditions by the evidence of other sections
 *   shrink.c               reruns the DUT on simpler variants of each example, from simplify.c
 *
 * The causes end in the section's mx_section_result. capture.c is the observer for src/identify.
 */
#ifndef MX_DIAGNOSE_DIAGNOSIS_H
#define MX_DIAGNOSE_DIAGNOSIS_H

#include "diagnose/private.h"
#include "diagnose/waivers.h"
#include "harness/harness.h"

struct mx_section_diagnosis;

struct mx_diagnosis {
    struct mx_observer observer;
    struct mx_run_result *result;
    struct mx_waivers waivers; /* read them before the run */
    bool is_waiver_only;
    bool has_unordered_batches; /* the first case of a batch has no known predecessor */
    int thread_count;

    struct mx_section_diagnosis **sections; /* one for each section of the result */
    size_t section_count;
    size_t retained_bytes[2]; /* in passing sections [0] and in failing sections [1] */
    struct mx_search_history history;
    struct mx_section_diagnosis *current;
    struct mx_batch previous;         /* the model's row for the last case of the previous batch */
    struct mx_buffer previous_memory; /* the storage of `previous` */
    struct mx_buffer roles;           /* an enum mx_case_role for each row of the current batch */
};

/* Pass `observer` to mx_run_conformance. Do not move the structure. */
void mx_diagnosis_init(struct mx_diagnosis *diagnosis, struct mx_run_result *result,
                       int thread_count);

/* Call after the run. Shrinks the examples if `dut` is non-null and has a command or plug-in. */
[[nodiscard]] bool mx_diagnosis_finish(struct mx_diagnosis *diagnosis,
                                       const struct mx_dut_options *dut, struct mxref_error *error);

void mx_diagnosis_free(struct mx_diagnosis *diagnosis);

#endif
