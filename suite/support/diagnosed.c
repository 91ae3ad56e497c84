/* Runs the injector and the diagnosis on a fixture. */
#include "support/diagnosed.h"

#include <time.h>

#include "cases/memory_source.h"

static const struct mx_engine engine = {.kind = MX_ENGINE_EMU, .thread_count = 1};

struct fixture *simulate_answers(const struct fixture *cases, const struct mx_fault_set *faults)
{
    struct fixture *answers =
        fixture_create(cases->batch.row_count, "%s", mx_format_section(&cases->section).text);
    struct mx_fault_injector injector;
    struct mxref_error error;
    ck_assert(mx_injector_init(&injector, &cases->section, &error));
    mx_batch_copy(&answers->batch, 0, &cases->batch, MX_ALL_PORTS);
    bool is_applicable = mx_injector_set_faults(&injector, faults);
    for (size_t row = 0; is_applicable && row < cases->batch.row_count; row++) {
        const struct mx_case_context context = mx_get_case_context(&cases->batch, row);
        mx_injector_simulate(&injector, &context, nullptr);
        mx_batch_copy(&answers->batch, row, &injector.row, MX_OUTPUTS);
    }
    mx_injector_free(&injector);
    return answers;
}

double time_diagnosis(struct mx_run_result *result, const struct fixture *answers)
{
    struct mxref_error error;
    struct mx_diagnosis diagnosis;
    clock_t start = clock();
    struct mx_source *source = mx_open_memory_source(&answers->batch, 1, &error);
    mx_diagnosis_init(&diagnosis, result, 1);
    mx_run_conformance(result, source, &(struct mx_dut_options){0}, engine, &diagnosis.observer);
    ck_assert(mx_diagnosis_finish(&diagnosis, nullptr, &error));
    mx_diagnosis_free(&diagnosis);
    source->close(source);
    return (double)(clock() - start) / CLOCKS_PER_SEC;
}
