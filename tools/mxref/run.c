/* `mxref run`: tests a filter or a plug-in. */
#include "cli.h"

static int run_on_file(struct arguments *arguments, struct mxref_error *error)
{
    for (int option = 0; option < OPTION_ID_COUNT; option++) {
        if (TAKES_STIMULUS_OPTIONS >> option & 1 && arguments->options[option]) {
            mx_error_set(error,
                         "--cases cannot be combined with --level, --count, --seed and --index");
            return EXIT_ERROR;
        }
    }
    char path[PATH_MAX];
    struct mx_read_options read_options = {.selection = arguments->selection,
                                           .validates_first = true};
    if (!parse_case_location(&read_options, arguments->options[OPTION_CASES], path, error))
        return EXIT_ERROR;
    return check_and_report(mx_open_case_file(&read_options, error), &read_options, arguments,
                            error);
}

static int run_dut(struct arguments *arguments, struct mxref_error *error)
{
    if (!arguments->implementation.command == !arguments->implementation.plugin_path) {
        mx_error_set(
            error, "run tests one implementation: end with '-- COMMAND', or give --plugin LIB.so");
        return EXIT_ERROR;
    }
    if (!select_operation(arguments, error))
        return EXIT_ERROR;
    if (arguments->options[OPTION_CASES])
        return run_on_file(arguments, error);
    struct mx_plan plan;
    if (!mx_plan_init(&plan, &arguments->selection, MX_PLAN_EXTENDED, error))
        return EXIT_ERROR;
    int status = check_and_report(mx_open_generator_source(&plan, &arguments->stimulus, error),
                                  nullptr, arguments, error);
    mx_plan_free(&plan);
    return status;
}

const struct command run_command = {
    .name = "run",
    .usage =
        "[OP] [KEYS] [OPTIONS] -- COMMAND...\n"
        "       mxref run [OP] [KEYS] [OPTIONS] --plugin LIB.so\n\n"
        "Tests an implementation. With no OP or keys it covers what the specification requires\n"
        "or recommends; each key that is given selects only the sections with that value.",
    .summary = "test a filter or a plug-in",
    .options = TAKES(PROFILE) | TAKES_STIMULUS_OPTIONS | TAKES(CASES) | TAKES(PLUGIN) |
               TAKES(TIMEOUT) | TAKES_ENGINE_OPTIONS | TAKES_VERDICT_OPTIONS | TAKES(NO_SHRINK),
    .max_positional_count = 1,
    .takes_operation = true,
    .takes_command = true,
    .run = run_dut,
};
