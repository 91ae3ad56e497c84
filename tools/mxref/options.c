/* Parses the command line, and prints the help of a command. */
#include <getopt.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/parallel.h"
#include "cases/profile.h"
#include "cli.h"

/* clang-format off */
static const struct option_spec option_table[OPTION_ID_COUNT] = {
    [OPTION_PROFILE] = {"profile", "P", "keys from a file, or a built-in name; keys given here override it"},
    [OPTION_LEVEL] = {"level", "LEVEL", "smoke (the default), full or exhaustive"},
    [OPTION_COUNT] = {"count", "N", "cases per section: the directed ones first, then seeded bulk"},
    [OPTION_SEED] = {"seed", "N", "the seed of all that is random (1)"},
    [OPTION_INDEX] = {"index", "N", "only the case with this index, counting from 0"},
    [OPTION_EVERY_F32] = {"every-f32", nullptr, "the exhaustive level, and all 2^32 f32 inputs too"},
    [OPTION_OUTPUT] = {"output", "PATH", "or -o PATH: where to write; - is standard output"},
    [OPTION_SHARD] = {"shard", "I/N", "only the I-th of N parts of each section, counting from 1"},
    [OPTION_JSON] = {"json", "FILE", "write a report for programs, and for merge"},
    [OPTION_JUNIT] = {"junit", "FILE", "write a JUnit report"},
    [OPTION_HTML] = {"html", "FILE", "write a report as one web page"},
    [OPTION_CASES] = {"cases", "FILE[:LINE]", "a file's cases, or one of them, instead of generated ones"},
    [OPTION_PLUGIN] = {"plugin", "LIB.so", "test a plug-in instead of a command"},
    [OPTION_TIMEOUT] = {"timeout", "SECONDS", "the longest time with no byte read or written (60; 0 for none)"},
    [OPTION_WAIVE] = {"waive", "FILE", "accept the faults, families and cases that FILE lists"},
    [OPTION_NO_SKIPS] = {"no-skips", nullptr, "give no verdict if a section is skipped"},
    [OPTION_STORED_OUTPUTS] = {"stored-outputs", nullptr, "check the outputs in a file that gen wrote"},
    [OPTION_NO_SHRINK] = {"no-shrink", nullptr, "do not start the implementation again to shrink its failures"},
    [OPTION_NO_DIAGNOSIS] = {"no-diagnosis", nullptr, "only count the failures: name no cause and show no case"},
    [OPTION_ENGINE] = {"engine", "NAME", "emu (the default), model, or a path of emu: all give the same bits"},
    [OPTION_THREADS] = {"threads", "N", "the maximum number of threads (one per processor)"},
    [OPTION_VERBOSE] = {"verbose", nullptr, "list every section, and show a case for every failure"},
    [OPTION_HELP] = {"help", nullptr, "print this text"},
};
/* clang-format on */

/* getopt_long returns one of these plus the index of the option or key. */
constexpr int FIRST_OPTION = 256;
constexpr int FIRST_KEY = 512;

constexpr int HELP_WIDTH = 90;

/* A command's own options are numbered after the shared ones. */
constexpr int MAX_OPTIONS = OPTION_ID_COUNT + MAX_COMMAND_OPTIONS;

/* nullptr if `command` does not take the option. */
static const struct option_spec *get_option(const struct command *command, int id)
{
    if (id < OPTION_ID_COUNT)
        return id == OPTION_HELP || command->options >> id & 1 ? &option_table[id] : nullptr;
    const struct option_spec *row = command->command_options;
    for (; row && row->name; row++)
        if (row - command->command_options == id - OPTION_ID_COUNT)
            return row;
    return nullptr;
}

static bool has_option_named(const struct command *command, const char *name)
{
    for (const struct option_spec *row = command->command_options; row && row->name; row++)
        if (strcmp(row->name, name) == 0)
            return true;
    return false;
}

bool is_key_accepted(const struct command *command, const struct mx_key *key)
{
    if (!get_option(command, OPTION_PROFILE) || has_option_named(command, key->name))
        return false;
    if (!command->has_fixed_operation || mx_key_is_applicable(key, command->operation))
        return true;
    /* These give the type of an input file: `format` for both operands of a GEMM. */
    return key == MX_GET_KEY(format) ||
           (key == MX_GET_KEY(in) && command->operation == MX_DEQUANTIZE);
}

bool parse_number_option(const char *option, const char *text, uint64_t min, uint64_t max,
                         uint64_t *number, struct mxref_error *error)
{
    return !text ||
           (mx_parse_unsigned(number, text, strlen(text)) && *number >= min && *number <= max) ||
           MX_FAIL(error,
                   "--%s cannot be '%s'; it takes a whole number from %" PRIu64 " to %" PRIu64,
                   option, mx_make_excerpt(text, strlen(text)).text, min, max);
}

bool parse_enum_option(const char *option, const char *text, const char *const *names, int *index,
                       struct mxref_error *error)
{
    const struct mx_key choices = {.kind = MX_KEY_ENUM, .value_names = names};
    return !text || (*index = mx_find_name_index(names, text, strlen(text))) >= 0 ||
           MX_FAIL(error, "--%s cannot be '%s'; it takes %s", option,
                   mx_make_excerpt(text, strlen(text)).text, mx_key_describe_values(&choices).text);
}

static bool parse_timeout(const char *text, double *seconds, struct mxref_error *error)
{
    char *end = nullptr;
    *seconds = text ? strtod(text, &end) : MX_DEFAULT_TIMEOUT;
    return !text || (end != text && !*end && *seconds >= 0) ||
           MX_FAIL(error, "--timeout cannot be '%s'; it takes seconds, or 0 for no limit",
                   mx_make_excerpt(text, strlen(text)).text);
}

bool interpret_options(struct arguments *arguments, struct mxref_error *error)
{
    const char *const *options = arguments->options;
    struct mx_stimulus *stimulus = &arguments->stimulus;
    int level = options[OPTION_EVERY_F32] ? MX_EXHAUSTIVE : MX_SMOKE;
    uint64_t threads = 0;
    stimulus->seed = MX_DEFAULT_SEED;
    if (!parse_enum_option("level", options[OPTION_LEVEL], mx_level_names, &level, error) ||
        (options[OPTION_ENGINE] &&
         !mx_engine_parse(&arguments->engine, options[OPTION_ENGINE], error)) ||
        !parse_number_option("count", options[OPTION_COUNT], 1, INT64_MAX, &stimulus->case_count,
                             error) ||
        !parse_number_option("seed", options[OPTION_SEED], 0, UINT64_MAX, &stimulus->seed, error) ||
        !parse_number_option("index", options[OPTION_INDEX], 0, INT64_MAX, &stimulus->index,
                             error) ||
        !parse_number_option("threads", options[OPTION_THREADS], 1, MX_MAX_THREADS, &threads,
                             error) ||
        !parse_timeout(options[OPTION_TIMEOUT], &arguments->implementation.timeout, error))
        return false;
    stimulus->level = (enum mx_level)level;
    stimulus->sweeps_f32 = options[OPTION_EVERY_F32] != nullptr;
    stimulus->has_index = options[OPTION_INDEX] != nullptr;
    if (stimulus->sweeps_f32 && level != MX_EXHAUSTIVE)
        return MX_FAIL(error, "--every-f32 requires --level exhaustive");
    arguments->engine.thread_count = (int)threads;
    arguments->implementation.plugin_path = options[OPTION_PLUGIN];
    arguments->implementation.log_descriptor = STDERR_FILENO;
    return !options[OPTION_PROFILE] ||
           mx_read_profile(&arguments->selection.profile, options[OPTION_PROFILE], error);
}

static void build_long_options(struct option *long_options, const struct command *command)
{
    for (int id = 0; id < MAX_OPTIONS; id++) {
        const struct option_spec *row = get_option(command, id);
        if (row)
            *long_options++ =
                (struct option){row->name, row->value != nullptr, nullptr, FIRST_OPTION + id};
    }
    for (size_t row = 0; get_option(command, OPTION_PROFILE) && row < mx_key_count; row++)
        *long_options++ = (struct option){mx_key_table[row].name, required_argument, nullptr,
                                          FIRST_KEY + (int)row};
    *long_options = (struct option){0};
}

static bool is_report_option(const char *argument)
{
    for (int format = 0; format < MX_REPORT_FORMAT_COUNT && strncmp(argument, "--", 2) == 0;
         format++) {
        const char *name = option_table[OPTION_JSON + format].name;
        if (strcspn(argument + 2, "=") == strlen(name) &&
            strncmp(argument + 2, name, strlen(name)) == 0)
            return true;
    }
    return false;
}

static bool store_option(struct arguments *arguments, const struct command *command, int code,
                         const char *argument, struct mxref_error *error)
{
    /* An empty shell variable, as in `--seed $SEED --json FILE`, must not hide the report. */
    bool took_report_option = code != '?' && optarg && !strchr(argument, '=') &&
                              argument[1] == '-' && is_report_option(optarg);
    optind -= took_report_option;
    if (code == ':' || took_report_option)
        return MX_FAIL(error, "%s needs a value", mx_make_excerpt(argument, strlen(argument)).text);
    const char *value = optarg ? optarg : "";
    if (code >= FIRST_KEY)
        return mx_key_parse(&arguments->selection.keys, &mx_key_table[code - FIRST_KEY], value,
                            strlen(value), error);
    int id = code == 'o' ? OPTION_OUTPUT : code == 'h' ? OPTION_HELP : code - FIRST_OPTION;
    if (id < 0)
        return MX_FAIL(error, "%s has no option or key '%s'; see 'mxref %s --help'", command->name,
                       mx_make_excerpt(argument, strlen(argument)).text, command->name);
    const char **text = id < OPTION_ID_COUNT ? &arguments->options[id]
                                             : &arguments->command_values[id - OPTION_ID_COUNT];
    if (*text && strcmp(*text, value) == 0)
        return true;
    if (is_report_option_id(id))
        arguments->reports[arguments->report_count++] = (struct report_file){
            .format = id - OPTION_JSON, .path = strcmp(value, "/dev/stdout") == 0 ? "-" : value};
    if (*text)
        return MX_FAIL(error, "--%s is given twice", get_option(command, id)->name);
    *text = value;
    struct mx_shard shard = {0};
    if (id != OPTION_SHARD)
        return true;
    if (!mx_shard_parse(&shard, value, error))
        return false;
    arguments->stimulus.shard = shard;
    return true;
}

static bool is_negative_number(const char *argument)
{
    char *end = nullptr;
    return *argument == '-' && (strtod(argument, &end), end != argument);
}

bool parse_arguments(struct arguments *arguments, const struct command *command, int argc,
                     char **argv, struct mxref_error *error)
{
    arguments->command = command;
    for (int i = 1; command->takes_command && i < argc; i++) {
        if (strcmp(argv[i], "--") == 0) {
            arguments->implementation.command = i + 1 < argc ? argv + i + 1 : nullptr;
            argc = i;
        }
    }
    arguments->reports = mx_allocate((size_t)argc, sizeof *arguments->reports, error);
    if (!arguments->reports)
        return false;
    struct mxref_error later_error;
    bool ok = true;
    struct option long_options[MAX_OPTIONS + 64 + 1];
    build_long_options(long_options, command);
    /* The leading '-' keeps the positionals in order, regardless of POSIXLY_CORRECT. */
    const char *short_options = get_option(command, OPTION_OUTPUT) ? "-:ho:" : "-:h";
    arguments->positionals = argv;
    for (int code = 0; code != -1 && optind < argc;) {
        char *argument = argv[optind];
        if (is_negative_number(argument)) {
            arguments->positionals[arguments->positional_count++] = argv[optind++];
            continue;
        }
        code = getopt_long(argc, argv, short_options, long_options, nullptr);
        if (code == 1)
            arguments->positionals[arguments->positional_count++] = optarg;
        else if (code != -1)
            ok &= store_option(arguments, command, code, argument, ok ? error : &later_error);
    }
    while (optind < argc)
        arguments->positionals[arguments->positional_count++] = argv[optind++];
    arguments->keeps_shard_reports =
        command->reads_shard_reports && !arguments->options[OPTION_SHARD];
    if (ok && arguments->positional_count > command->max_positional_count) {
        const char *extra = arguments->positionals[command->max_positional_count];
        return MX_FAIL(error, "unexpected '%s'%s; see 'mxref %s --help'",
                       mx_make_excerpt(extra, strlen(extra)).text,
                       strchr(extra, '=')       ? " (on the command line a key is --key value)"
                       : command->takes_command ? " (a command to test goes after --)"
                                                : "",
                       command->name);
    }
    return ok;
}

bool select_operation(struct arguments *arguments, struct mxref_error *error)
{
    struct mx_selection *selection = &arguments->selection;
    selection->has_operation = arguments->positional_count > 0;
    return !selection->has_operation ||
           mx_operation_parse(&selection->operation, arguments->positionals[0],
                              strlen(arguments->positionals[0]), error);
}

/* A tensor has no fixed-point results, so the keys for those take only their defaults there. */
static bool is_key_listed(const struct command *command, const struct mx_key *key)
{
    return is_key_accepted(command, key) &&
           !(command->has_fixed_operation && key->condition == MX_IF_FIXED);
}

static void print_main_key(const struct command *command, struct mx_key key)
{
    if (command->has_fixed_operation && key.kind == MX_KEY_OUT)
        key.kind = MX_KEY_TYPE; /* omits fixedB.F */
    const bool has_many_values = key.kind == MX_KEY_NUMBER || key.min + MX_TYPE_COUNT < key.max;
    printf("  --%-9s %s\n", key.name,
           has_many_values ? key.help : mx_key_describe_values(&key).text);
}

/* The main keys get a line each, and the others only their names. */
static void print_accepted_keys(const struct command *command)
{
    const struct mx_key *end = mx_key_table + mx_key_count;
    puts("\nThe main keys, with the default first:");
    for (const struct mx_key *key = mx_key_table; key < end; key++)
        if (key->is_always_written && is_key_listed(command, key))
            print_main_key(command, *key);
    fputs("\nThe other keys, which 'mxref help keys' describes:", stdout);
    int column = HELP_WIDTH;
    for (const struct mx_key *key = mx_key_table; key < end; key++) {
        if (key->is_always_written || !is_key_listed(command, key))
            continue;
        if (column + (int)strlen(" --") + (int)strlen(key->name) > HELP_WIDTH)
            column = printf("\n ") - 1;
        column += printf(" --%s", key->name);
    }
    putchar('\n');
}

void print_command_help(const struct command *command)
{
    printf("Usage: mxref %s %s\n\n", command->name, command->usage);
    for (int i = 0; i < MAX_OPTIONS; i++) {
        /* The command's own come first. */
        const struct option_spec *row = get_option(command, (i + OPTION_ID_COUNT) % MAX_OPTIONS);
        if (!row)
            continue;
        char synopsis[48];
        snprintf(synopsis, sizeof synopsis, "--%s %s", row->name, row->value ? row->value : "");
        printf("  %-20s %s\n", synopsis, row->help);
    }
    if (get_option(command, OPTION_PROFILE))
        print_accepted_keys(command);
}

void print_keys(void)
{
    puts("A key is --key value on the command line, and key=value in files.");
    for (const struct mx_key *key = mx_key_table; key < mx_key_table + mx_key_count; key++) {
        printf("\n%s:", key->name);
        for (int operation = 0; operation < MX_OPERATION_COUNT; operation++)
            if (mx_key_is_applicable(key, operation))
                printf(" %s", mx_operations[operation].name);
        printf("\n    %s\n    %s\n", key->help, mx_key_describe_values(key).text);
    }
}
