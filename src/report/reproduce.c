/* Builds the shell command that reruns a cause's example case. */
#include <inttypes.h>
#include <string.h>

#include "cases/writer.h"
#include "report/report.h"

static void print_dut_options(FILE *out, const struct mx_dut_options *dut)
{
    if (dut->timeout != MX_DEFAULT_TIMEOUT)
        fprintf(out, " --timeout %g", dut->timeout);
    if (dut->plugin_path) {
        fputs(" --plugin ", out);
        mx_print_shell_argument(out, dut->plugin_path);
    } else if (dut->command) {
        fputs(" --", out);
        for (char *const *argument = dut->command; *argument; argument++) {
            fputc(' ', out);
            mx_print_shell_argument(out, *argument);
        }
    }
}

/* For a case that came through a pipe: prints a printf command that pipes it in again. */
static void print_case_as_input(FILE *out, const struct mx_failure *failure, enum mx_port_set side)
{
    [[gnu::cleanup(mx_buffer_free)]] struct mx_buffer line = {};
    struct mxref_error ignored_error;
    if (mx_write_rows(&line, &failure->actual, side, &ignored_error))
        fprintf(out, "printf '%%s\\n' '@ %s' '%.*s' | ",
                mx_format_section(failure->actual.section).text, (int)line.length - 1, line.bytes);
}

static void print_file_command(FILE *out, const struct mx_invocation *invocation,
                               const struct mx_failure *failure)
{
    const struct mx_dut_options *dut = &invocation->implementation;
    bool runs_dut = dut->command || dut->plugin_path;
    bool can_reopen = mx_can_reopen(invocation->cases_path) &&
                      (!dut->answers_path || mx_can_reopen(dut->answers_path));
    if (!can_reopen)
        print_case_as_input(out, failure, runs_dut ? MX_INPUTS : MX_ALL_PORTS);
    mx_print_shell_argument(out, invocation->program);
    fputs(runs_dut ? " run --cases " : " verify ", out);
    if (!can_reopen) {
        fputc('-', out);
        return;
    }
    mx_print_shell_argument(out, invocation->cases_path);
    fprintf(out, ":%" PRIu64, failure->origin.location);
    if (dut->answers_path) {
        fputc(' ', out);
        mx_print_shell_argument(out, dut->answers_path);
    }
    if (invocation->checks_stored_outputs)
        fputs(" --stored-outputs", out);
    struct mx_keys keys =
        mx_selection_get_keys(&invocation->selection, failure->actual.section->operation);
    if (keys.given)
        fprintf(out, " %s", mx_format_keys(&keys, true).text);
}

static void print_generator_command(FILE *out, const struct mx_invocation *invocation,
                                    const struct mx_failure *failure)
{
    const struct mx_section *section = failure->actual.section;
    const struct mx_stimulus *stimulus = &invocation->stimulus;
    mx_print_shell_argument(out, invocation->program);
    fprintf(out, " run %s %s", mx_operations[section->operation].name,
            mx_format_keys(&section->keys, true).text);
    /* Only the exhaustive level changes which case an index selects. */
    if (stimulus->level == MX_EXHAUSTIVE)
        fprintf(out, " --level exhaustive%s", stimulus->sweeps_f32 ? " --every-f32" : "");
    if (stimulus->seed != MX_DEFAULT_SEED)
        fprintf(out, " --seed %" PRIu64, stimulus->seed);
    fprintf(out, " --index %" PRIu64, failure->origin.location);
}

static bool add_command(struct mx_cause *cause, const struct mx_invocation *invocation)
{
    size_t length = 0;
    FILE *out = open_memstream(&cause->repro_command, &length);
    if (!out)
        return false;
    if (invocation->cases_path)
        print_file_command(out, invocation, &cause->failure);
    else
        print_generator_command(out, invocation, &cause->failure);
    print_dut_options(out, &invocation->implementation);
    return fclose(out) == 0;
}

bool mx_add_reproduce_commands(const struct mx_run_result *result,
                               const struct mx_invocation *invocation, struct mxref_error *error)
{
    for (size_t i = 0; i < result->section_count; i++)
        for (size_t cause = 0; cause < result->sections[i]->cause_count; cause++)
            if (!add_command(&result->sections[i]->causes[cause], invocation))
                return MX_FAIL(error, "out of memory");
    return true;
}
