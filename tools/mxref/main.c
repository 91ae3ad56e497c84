/* Finds the command, runs it, and turns its error into a message and exit status 2. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli.h"

/* clang-format off */
static const struct command *const commands[] = {
    &formats_command,
    &eval_command,
    &gen_command,
    &run_command,
    &verify_command,
    &explain_command,
    &identify_command,
    &tensor_command,
    &coverage_command,
    &merge_command,
    nullptr,
};
/* clang-format on */

static const struct command root_command = {
    .name = "",
    .summary = "the bit-exact reference and conformance suite for the MX formats and NVFP4",
    .subcommands = commands,
};

static const char *get_last_token(const char *name)
{
    const char *space = strrchr(name, ' ');
    return space ? space + 1 : name;
}

static void print_overview(FILE *out, const struct command *group)
{
    const char *space = *group->name ? " " : "";
    fprintf(out, "mxref%s%s: %s\n\nUsage: mxref%s%s COMMAND [ARGUMENTS]\n\n", space, group->name,
            group->summary, space, group->name);
    for (const struct command *const *command = group->subcommands; *command; command++)
        fprintf(out, "  %-10s %s\n", get_last_token((*command)->name), (*command)->summary);
    fprintf(out,
            "\n'mxref%s%s COMMAND --help' describes a command, and 'mxref help keys' the keys.\n"
            "Exit status: 0 passed, 1 the implementation is wrong, 2 no verdict.\n",
            space, group->name);
}

static const struct command *find_command(const struct command *group, const char *name,
                                          struct mxref_error *error)
{
    for (const struct command *const *command = group->subcommands; *command; command++)
        if (strcmp(get_last_token((*command)->name), name) == 0)
            return *command;
    mx_error_set(error, "unknown command '%s'; see 'mxref%s%s --help'",
                 mx_make_excerpt(name, strlen(name)).text, *group->name ? " " : "", group->name);
    return nullptr;
}

static bool is_help_argument(const char *name)
{
    return strcmp(name, "help") == 0 || strcmp(name, "--help") == 0 || strcmp(name, "-h") == 0;
}

/* Earlier reports are invalidated first, since SIGKILL leaves no later opportunity. */
static int run_subcommand(struct arguments *arguments, const struct command *command, int argc,
                          char **argv, struct mxref_error *error)
{
    bool is_parsed = parse_arguments(arguments, command, argc, argv, error);
    if (is_parsed && arguments->options[OPTION_HELP]) {
        print_command_help(command);
        return 0;
    }
    protect_inputs(arguments, command);
    invalidate_reports(arguments, command, "the command is still running, or was killed");
    int status = EXIT_ERROR;
    if (is_parsed && check_report_paths(arguments, error) && interpret_options(arguments, error))
        /* NOLINTNEXTLINE(clang-analyzer-core.CallAndMessage): a command with no subcommands runs */
        status = command->run(arguments, error);
    if (status == EXIT_ERROR)
        invalidate_reports(arguments, command, error->message);
    return status;
}

/* Without a valid command name, the arguments are parsed only to find the reports. */
static void reject_command(struct arguments *arguments, const struct command *group, int argc,
                           char **argv, const char *reason)
{
    const struct command any_command = {.name = group->name,
                                        .options = TAKES_REPORT_OPTIONS | TAKES(SHARD),
                                        .takes_command = true,
                                        .reads_shard_reports = true};
    struct mxref_error ignored_error;
    (void)parse_arguments(arguments, &any_command, argc, argv, &ignored_error);
    protect_inputs(arguments, &any_command);
    invalidate_reports(arguments, &any_command, reason);
}

static int dispatch(struct arguments *arguments, int argc, char **argv, struct mxref_error *error)
{
    if (argc > 1 && strcmp(argv[1], "--version") == 0) {
        printf("mxref %s\n", mxref_version());
        return 0;
    }
    if (argc > 2 && is_help_argument(argv[1]) && strcmp(argv[2], "keys") == 0) {
        print_keys();
        return 0;
    }
    const struct command *command = &root_command;
    bool is_help_requested = false;
    for (; command->subcommands && argc > 1; argc--, argv++) {
        const struct command *group = command;
        if (is_help_argument(argv[1])) {
            is_help_requested = true;
            continue;
        }
        command = find_command(group, argv[1], error);
        if (!command) {
            reject_command(arguments, group, argc, argv, error->message);
            return EXIT_ERROR;
        }
    }
    if (command->subcommands) {
        print_overview(is_help_requested ? stdout : stderr, command);
        return is_help_requested ? 0 : MX_NO_VERDICT;
    }
    if (!is_help_requested)
        return run_subcommand(arguments, command, argc, argv, error);
    print_command_help(command);
    return 0;
}

/* If a standard descriptor stayed closed, a pipe or an output file would get its number. */
static void fill_standard_descriptors(void)
{
    int descriptor;
    do
        descriptor = open("/dev/null", O_RDONLY);
    while (descriptor >= 0 && descriptor <= STDERR_FILENO);
    close(descriptor);
}

int main(int argc, char **argv)
{
    fill_standard_descriptors();
    struct mxref_error error = {""};
    char *command_line = mx_format_shell_command(argv);
    struct arguments arguments = {.program = argv[0], .command_line = command_line};
    int status = dispatch(&arguments, argc, argv, &error);
    clear_protected_files();
    free(arguments.reports);
    free(command_line);
    if ((fflush(stdout) != 0 || ferror(stdout)) && status != EXIT_ERROR) {
        mx_error_set(&error, "cannot write standard output: %s", strerror(errno));
        status = EXIT_ERROR;
    }
    if (status != EXIT_ERROR)
        return status;
    fprintf(stderr, "mxref: %s\n", error.message);
    return MX_NO_VERDICT;
}
