/* Traces the model on one case, and checks both the model's outputs and the case's. */
#include "explain/explanation.h"

static bool has_finite_sum(const struct mx_trace *trace)
{
    for (size_t i = trace->event_count; i-- > 0;)
        if (trace->events[i].kind == MX_EVENT_FINAL_SUM)
            return trace->events[i].is_finite;
    return false;
}

bool mx_explain_case(struct mx_explanation *explanation, const struct mx_cases *cases, size_t row,
                     struct mxref_error *error)
{
    *explanation = (struct mx_explanation){.answer = cases->answer_statuses[row]};
    const struct mx_section *section = cases->batch.section;
    const struct mx_batch single_case = mx_batch_slice(&cases->batch, row, 1);
    struct mx_checker *checker = &explanation->checker;
    if (!mx_checker_reset(checker, (struct mx_engine){.thread_count = 1}, section, 1, error))
        return false;
    mx_checker_load(checker, &single_case);
    if (!mx_model_run_traced(&explanation->trace, &checker->expected, error))
        return false;
    mx_checker_check_expected(checker, 0, &explanation->model_check);
    if (explanation->answer == MX_ANSWERED)
        mx_checker_check_answer(checker, 0, &explanation->actual_check);
    explanation->has_interval = section->keys.acc == MX_ACC_ANY && section->ports[MX_RESULT].type &&
                                has_finite_sum(&explanation->trace);
    if (explanation->has_interval)
        explanation->interval = mx_checker_compute_interval(checker, 0);
    return true;
}

void mx_explanation_free(struct mx_explanation *explanation)
{
    mx_trace_free(&explanation->trace);
    mx_checker_free(&explanation->checker);
}
