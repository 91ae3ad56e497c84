/* Gives a sample of a tensor's blocks or outputs to the diagnosis of case runs, src/diagnose. */
#ifndef MX_TENSOR_CHECK_CASE_DIAGNOSIS_H
#define MX_TENSOR_CHECK_CASE_DIAGNOSIS_H

#include "tensor/check/check.h"
#include "tensor/diagnose/waived_faults.h"

/* A position is row * row_length + column in `result`. Rows count across matrices. */
struct mx_failed_tensor {
    const struct mx_tensor *result;
    uint64_t positions[2 * (MX_MAX_SAMPLED_FAILURES + 1)]; /* that the sample starts with */
    size_t position_count;
    const struct mx_tensor_waivers *waivers; /* with the section of the cases */
    unsigned stage_mask;                     /* as in struct mx_search_history */

    /* For a quantizer: */
    const struct mx_tensor *source;
    const struct mx_section *tail_section; /* of a short last block */

    /* For a GEMM: */
    const struct mx_product *product;
};

/* Appends the worst failure and the sampled ones to `positions`, which holds two such lists. */
void mx_list_failures(struct mx_failed_tensor *failure,
                      const struct mx_tensor_statistics *statistics);

/*
 * Fills the empty `sample`, whose sections get their causes. An example's location is its position.
 * The sample stays empty if a case is too long to diagnose.
 */
[[nodiscard]] bool mx_diagnose_tensor_cases(struct mx_run_result *sample,
                                            const struct mx_failed_tensor *failure,
                                            struct mxref_error *error);

/* Whether `causes` account for every mismatch. A smaller width admits errors, but explains none. */
bool mx_is_explained(const struct mx_tensor_result *result);

/*
 * Next to such causes, keeps the sample only if known faults give all its failures. Withdraws the
 * advice of a smaller width if they give most. Keeps a GEMM's sample only if any fault that it
 * names is exact, alone and supported by the evidence. Removes conditions on values if the failures
 * have a pattern in their positions.
 */
void mx_select_diagnosis(struct mx_tensor_result *result);

#endif
