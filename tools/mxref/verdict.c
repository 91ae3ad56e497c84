/* Runs the harness with diagnosis and coverage, for `run` and `verify`. */
#include "cli.h"
#include "coverage/points.h"
#include "diagnose/diagnosis.h"

struct run_observer {
    struct mx_observer base;
    struct mx_diagnosis diagnosis;
    const struct mx_source *source;
    bool measures_coverage;
    bool has_origin[MX_ORIGIN_COUNT]; /* of any section that was checked */
    struct progress_bar progress_bar;
};

static bool observe_batch(struct mx_observer *base, struct mx_section_result *section,
                          const struct mx_checker *checker, const struct mx_cases *cases,
                          struct mxref_error *error)
{
    struct run_observer *observer = (struct run_observer *)base;
    observer->has_origin[observer->source->output_origin] = true;
    if (progress_bar_is_due(&observer->progress_bar))
        progress_bar_draw(
            &observer->progress_bar, mx_format_section(checker->section).text,
            mx_get_case_count(&section->counts),
            observer->source->case_count == MX_UNKNOWN_COUNT ? 0 : observer->source->case_count);
    return observer->diagnosis.observer.observe_batch(&observer->diagnosis.observer, section,
                                                      checker, cases, error) &&
           (!observer->measures_coverage || mx_add_coverage(section, checker, cases, error));
}

/* A mismatch is a failure whatever its origin, but a pass may compare the model with itself. */
static bool check_output_origin(const struct run_observer *observer,
                                const struct mx_run_result *result,
                                const struct mx_invocation *invocation, struct mxref_error *error)
{
    const struct mx_dut_options *implementation = &invocation->implementation;
    bool has_answers = implementation->command || implementation->plugin_path ||
                       implementation->answers_path || implementation->answer_log_path;
    return has_answers || invocation->checks_stored_outputs ||
           !observer->has_origin[MX_ORIGIN_GEN] || observer->has_origin[MX_ORIGIN_GEN_OTHER_KEYS] ||
           mx_run_result_get_totals(result).failed > 0 ||
           MX_FAIL(error,
                   "%s is from mxref gen, so its outputs may be mxref's own: give a file of "
                   "answers, or --stored-outputs to check the outputs in it",
                   observer->source->file_name);
}

static bool run_checks(struct mx_run_result *result, struct mx_source *source,
                       const struct mx_invocation *invocation, const struct arguments *arguments,
                       struct mxref_error *error)
{
    const char *const *options = arguments->options;
    struct run_observer observer = {.base = {.observe_batch = observe_batch},
                                    .source = source,
                                    .measures_coverage = arguments->report_count > 0,
                                    .progress_bar = progress_bar_create()};
    mx_diagnosis_init(&observer.diagnosis, result, arguments->engine.thread_count);
    observer.diagnosis.is_waiver_only = options[OPTION_NO_DIAGNOSIS] != nullptr;
    bool ok = !options[OPTION_WAIVE] ||
              mx_waivers_read(&observer.diagnosis.waivers, options[OPTION_WAIVE], result, error);
    if (ok)
        mx_run_conformance(result, source, &arguments->implementation, arguments->engine,
                           &observer.base);
    progress_bar_clear(&observer.progress_bar);
    if (ok && !result->is_aborted)
        ok = mx_diagnosis_finish(&observer.diagnosis,
                                 options[OPTION_NO_SHRINK] ? nullptr : &arguments->implementation,
                                 error) &&
             check_output_origin(&observer, result, invocation, error) &&
             mx_add_reproduce_commands(result, invocation, error);
    mx_diagnosis_free(&observer.diagnosis);
    return ok;
}

int check_and_report(struct mx_source *source, const struct mx_read_options *read_options,
                     struct arguments *arguments, struct mxref_error *error)
{
    struct mx_invocation invocation = {.program = arguments->program,
                                       .selection = arguments->selection,
                                       .stimulus = arguments->stimulus,
                                       .implementation = arguments->implementation,
                                       .checks_stored_outputs =
                                           arguments->options[OPTION_STORED_OUTPUTS] != nullptr};
    struct mx_run_result result = {.forbids_skips = arguments->options[OPTION_NO_SKIPS] != nullptr};
    bool is_live = arguments->implementation.command || arguments->implementation.plugin_path;
    if (read_options) {
        /* The next boot overwrites a log, so its failures are repeated as if from a pipe. */
        invocation.cases_path =
            arguments->implementation.answer_log_path ? "-" : read_options->path;
        invocation.selected_line = read_options->selected_line;
        source = mx_open_shard_source(source, arguments->stimulus.shard, !is_live,
                                      &invocation.digests, error);
    }
    if (!source || !run_checks(&result, source, &invocation, arguments, error)) {
        result.is_aborted = true;
        result.abort_reason = *error;
    }
    int status = report_result(&result, mx_describe_run(&invocation, &result), arguments, error);
    if (source)
        source->close(source);
    return status;
}
