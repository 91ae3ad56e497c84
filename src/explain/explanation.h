/*
 * The data that `mxref explain` prints for one case: the model's trace, and the checker's results.
 */
#ifndef MX_EXPLAIN_EXPLANATION_H
#define MX_EXPLAIN_EXPLANATION_H

#include "cases/cases.h"
#include "checker/dots.h"
#include "model/trace.h"

struct mx_explanation {
    struct mx_checker checker; /* `expected` has the model's outputs, and `actual` the case's */
    struct mx_trace trace;
    struct mx_check_result model_check; /* the check of the model's outputs */
    enum mx_answer_status answer;
    struct mx_check_result actual_check; /* the check of the case's outputs, if MX_ANSWERED */
    bool has_interval;                   /* a finite sum under acc=any */
    struct mx_interval interval;
};

/* Runs the model and the checker on `row`. Call mx_explanation_free even if this fails. */
[[nodiscard]] bool mx_explain_case(struct mx_explanation *explanation, const struct mx_cases *cases,
                                   size_t row, struct mxref_error *error);
void mx_explanation_free(struct mx_explanation *explanation);

struct mx_explain_options {
    bool is_verbose; /* every row of a table, and every field of the case */
    bool has_lane;
    size_t lane; /* of a block, to trace in full */
};

#endif
