/* The run loop: for each batch, computes the expected outputs, gets the answers and checks them. */
#include "harness/harness.h"

#include <inttypes.h>

struct conformance_run {
    struct mx_run_result *result;
    struct mx_source *source;
    struct mx_dut_driver *driver;
    struct mx_observer *observer;
    struct mx_engine engine;
    struct mx_checker checker;
};

static bool check_has_stored_outputs(const struct mx_source *source, struct mxref_error *error)
{
    const struct mx_cases *cases = &source->cases;
    for (size_t row = 0; row < cases->batch.row_count; row++)
        if (cases->answer_statuses[row] == MX_UNANSWERED)
            return MX_FAIL(
                error, "%s:%" PRIu64 ": the case has no outputs to check; give a file of answers",
                source->file_name, cases->locations[row]);
    return true;
}

/* `*section` is created with the section's first selected case. */
static bool check_cases(struct conformance_run *run, struct mx_section_result **section,
                        struct mxref_error *error)
{
    const struct mx_source *source = run->source;
    const struct mx_cases *cases = &source->cases;
    if (!source->is_selected)
        return !run->driver || run->driver->get_answers(run->driver, cases, nullptr, error);
    if (!*section) {
        *section = mx_run_result_find_or_add_section(run->result, &source->section, error);
        if (!*section || !mx_checker_reset(&run->checker, run->engine, &(*section)->section,
                                           cases->capacity, error))
            return false;
        (*section)->omitted_directed_count = source->omitted_directed_count;
    }
    mx_checker_load(&run->checker, &cases->batch);
    bool has_answers =
        run->driver ? run->driver->get_answers(run->driver, cases, &run->checker.expected, error)
                    : check_has_stored_outputs(source, error);
    if (!has_answers)
        return false;
    mx_run_result_add_cases(run->result, *section, &run->checker, cases);
    return !run->observer ||
           run->observer->observe_batch(run->observer, *section, &run->checker, cases, error);
}

static bool check_sections(struct conformance_run *run, struct mxref_error *error)
{
    struct mx_source *source = run->source;
    enum mx_read_status status;
    while ((status = source->next_section(source, error)) == MX_READ_OK) {
        struct mx_section_result *section = nullptr;
        while ((status = source->next_cases(source, error)) == MX_READ_OK)
            if (!check_cases(run, &section, error))
                return false;
        if (status == MX_READ_FAILED)
            return false;
    }
    return status == MX_READ_END && (!run->driver || run->driver->finish(run->driver, error));
}

static bool start_driver(struct conformance_run *run, const struct mx_dut_options *implementation,
                         struct mxref_error *error)
{
    if (implementation->command)
        run->driver = mx_start_filter(implementation, run->source, error);
    else if (implementation->plugin_path)
        run->driver = mx_start_plugin(implementation, error);
    else if (implementation->answers_path)
        run->driver = mx_open_answers(implementation->answers_path, error);
    else if (implementation->answer_log_path)
        run->driver = mx_open_logged_answers(implementation->answer_log_path, error);
    else
        return true;
    return run->driver != nullptr;
}

void mx_run_conformance(struct mx_run_result *result, struct mx_source *source,
                        const struct mx_dut_options *implementation, struct mx_engine engine,
                        struct mx_observer *observer)
{
    struct conformance_run run = {
        .result = result, .source = source, .observer = observer, .engine = engine};
    result->file_name = source->file_name;
    result->is_aborted = !start_driver(&run, implementation, &result->abort_reason) ||
                         !check_sections(&run, &result->abort_reason);
    if (run.driver)
        run.driver->close(run.driver);
    mx_checker_free(&run.checker);
}
