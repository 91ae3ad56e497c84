/* `mxref verify`: checks saved answers. */
#include <string.h>

#include "cli.h"
#include "export/import.h"

enum {
    LOG
};

static const struct option_spec command_options[] = {
    [LOG] = {"log", "FILE", "find the answers in a serial or simulator log"},
    {0},
};

static int run_verify(struct arguments *arguments, struct mxref_error *error)
{
    if (arguments->positional_count == 0) {
        mx_error_set(error, "verify needs a case file, or - for standard input");
        return EXIT_ERROR;
    }
    const char *log_path = arguments->command_values[LOG];
    if (log_path && arguments->positional_count > 1) {
        mx_error_set(error, "--log cannot be combined with ANSWERS: give one of them");
        return EXIT_ERROR;
    }
    const char *answers_path =
        arguments->positional_count > 1 ? arguments->positionals[1] : log_path;
    if (answers_path && arguments->options[OPTION_STORED_OUTPUTS]) {
        mx_error_set(error,
                     "--stored-outputs checks the outputs in CASES: give no ANSWERS or --log");
        return EXIT_ERROR;
    }
    char path[PATH_MAX];
    struct mx_read_options read_options = {.selection = arguments->selection,
                                           .yields_unselected =
                                               answers_path || arguments->options[OPTION_SHARD]};
    if (!parse_case_location(&read_options, arguments->positionals[0], path, error))
        return EXIT_ERROR;
    if (answers_path && strcmp(answers_path, "-") == 0 && strcmp(read_options.path, "-") == 0) {
        mx_error_set(error, "the cases and the answers cannot both come from standard input");
        return EXIT_ERROR;
    }
    arguments->implementation.answers_path = log_path ? nullptr : answers_path;
    arguments->implementation.answer_log_path = log_path;
    return check_and_report(mx_open_vector_file(&read_options, error), &read_options, arguments,
                            error);
}

const struct command verify_command = {
    .name = "verify",
    .usage =
        "CASES[:LINE] [ANSWERS | --log FILE] [KEYS] [OPTIONS]\n\n"
        "Checks answers that were made elsewhere; with none, the outputs in CASES. CASES is in\n"
        "any form that gen writes, and ANSWERS is lines of fields, memh or npy. Keys that shape\n"
        "the fields pick the sections to check; other keys override the file's. The outputs in a\n"
        "file that gen wrote pass only with --stored-outputs, or with a key changed.",
    .summary = "check answers made elsewhere",
    .options =
        TAKES(PROFILE) | TAKES_ENGINE_OPTIONS | TAKES_VERDICT_OPTIONS | TAKES(STORED_OUTPUTS),
    .command_options = command_options,
    .max_positional_count = 2,
    .run = run_verify,
};
