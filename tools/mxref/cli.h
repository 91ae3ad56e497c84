/* The command table, option parsing, reports and output files that the commands share. */
#ifndef MXREF_CLI_H
#define MXREF_CLI_H

#include "base/output.h"
#include "cases/reader.h"
#include "report/report.h"

struct option_spec {
    const char *name, *value, *help; /* a flag has no value */
};

constexpr int MAX_COMMAND_OPTIONS = 32;

/* The options that several commands take, besides the keys. options.c has a row for each. */
enum option_id {
    OPTION_PROFILE,
    OPTION_LEVEL,
    OPTION_COUNT,
    OPTION_SEED,
    OPTION_INDEX,
    OPTION_EVERY_F32,
    OPTION_SHARD,
    OPTION_OUTPUT,
    OPTION_JSON, /* these three are in the order of enum mx_report_format */
    OPTION_JUNIT,
    OPTION_HTML,
    OPTION_CASES,
    OPTION_PLUGIN,
    OPTION_TIMEOUT,
    OPTION_WAIVE,
    OPTION_NO_SKIPS,
    OPTION_STORED_OUTPUTS,
    OPTION_NO_SHRINK,
    OPTION_NO_DIAGNOSIS,
    OPTION_ENGINE,
    OPTION_THREADS,
    OPTION_VERBOSE,
    OPTION_HELP,
    OPTION_ID_COUNT
};

/* Whether option `id` names a report file. */
static inline bool is_report_option_id(int id)
{
    return id >= OPTION_JSON && id <= OPTION_HTML;
}

#define TAKES(option) (UINT64_C(1) << OPTION_##option)
#define TAKES_ENGINE_OPTIONS (TAKES(ENGINE) | TAKES(THREADS))
#define TAKES_REPORT_OPTIONS (TAKES(JSON) | TAKES(JUNIT) | TAKES(HTML))
#define TAKES_VERDICT_OPTIONS                                                                      \
    (TAKES(SHARD) | TAKES(WAIVE) | TAKES(NO_SKIPS) | TAKES(NO_DIAGNOSIS) | TAKES_REPORT_OPTIONS |  \
     TAKES(VERBOSE))
#define TAKES_STIMULUS_OPTIONS                                                                     \
    (TAKES(LEVEL) | TAKES(COUNT) | TAKES(SEED) | TAKES(INDEX) | TAKES(EVERY_F32))

struct report_file {
    enum mx_report_format format;
    const char *path;
    bool is_written; /* with the command's own result */
};

struct arguments {
    const struct command *command;
    const char *program;
    const char *command_line; /* as a shell would take it */
    char **positionals;       /* the arguments that are not options */
    size_t positional_count;
    const char *options[OPTION_ID_COUNT]; /* as given; "" for a flag, nullptr if absent */
    const char *command_values[MAX_COMMAND_OPTIONS]; /* likewise, indexed as command_options */
    struct report_file *reports; /* all that are named, even by a repeated option */
    size_t report_count;
    bool keeps_shard_reports; /* a shard's report may not be overwritten */

    struct mx_selection selection;
    struct mx_stimulus stimulus;
    struct mx_dut_options implementation;
    struct mx_engine engine;
};

/* Returned by a command that has set `error`. main prints the message and exits with status 2. */
constexpr int EXIT_ERROR = -1;

struct command {
    const char *name, *usage, *summary;
    uint64_t options;                          /* TAKES bits; TAKES(PROFILE) implies the keys */
    const struct option_spec *command_options; /* terminated by a zeroed entry */
    uint32_t output_option_mask; /* bit i: the FILE of command_options[i] is written, not read */
    size_t max_positional_count;
    bool takes_operation; /* as its first positional; the others are input files */
    bool takes_command;   /* after "--" */
    bool reads_shard_reports;
    bool has_fixed_operation; /* if set, only the keys of `operation` are accepted */
    enum mx_operation operation;
    int (*run)(struct arguments *arguments, struct mxref_error *error);
    /* Only for a group. Null-terminated; each has its full name, such as "tensor list". */
    const struct command *const *subcommands;
};

extern const struct command eval_command;
extern const struct command coverage_command;
extern const struct command formats_command;
extern const struct command explain_command;
extern const struct command gen_command;
extern const struct command identify_command;
extern const struct command merge_command;
extern const struct command run_command;
extern const struct command tensor_command;
extern const struct command verify_command;

/*
 * argv[0] is the command's name. It reads no file, and continues after an error so that every
 * report and input is known; `error` has the first. The caller frees `arguments->reports`.
 */
[[nodiscard]] bool parse_arguments(struct arguments *arguments, const struct command *command,
                                   int argc, char **argv, struct mxref_error *error);

/* Converts the shared options' text to values, and reads the profile. */
[[nodiscard]] bool interpret_options(struct arguments *arguments, struct mxref_error *error);

/* Whether `command` takes `key`. A key that shares its name with a command option is hidden. */
bool is_key_accepted(const struct command *command, const struct mx_key *key);

/* Prints the usage, and the options and keys that `command` accepts. */
void print_command_help(const struct command *command);
void print_keys(void);

/* Each leaves its result unchanged if `text` is nullptr. `names` is null-terminated. */
[[nodiscard]] bool parse_number_option(const char *option, const char *text, uint64_t min,
                                       uint64_t max, uint64_t *number, struct mxref_error *error);
[[nodiscard]] bool parse_enum_option(const char *option, const char *text, const char *const *names,
                                     int *index, struct mxref_error *error);

/* Parses the first positional, if there is one, as the operation. */
[[nodiscard]] bool select_operation(struct arguments *arguments, struct mxref_error *error);

/* Parses FILE or FILE:LINE into `read_options`, whose path may then point into `storage`. */
[[nodiscard]] bool parse_case_location(struct mx_read_options *read_options, const char *location,
                                       char storage[PATH_MAX], struct mxref_error *error);

/*
 * Checks the cases of `source`, closes it, reports, and returns the exit status. `source` is
 * nullptr if it failed to open, and `read_options` for generated cases.
 */
int check_and_report(struct mx_source *source, const struct mx_read_options *read_options,
                     struct arguments *arguments, struct mxref_error *error);

/* Before the work: fails if a report cannot be written, or may not replace its file. */
[[nodiscard]] bool check_report_paths(const struct arguments *arguments, struct mxref_error *error);

/* Replaces each earlier report that the command has not rewritten by one with no verdict. */
void invalidate_reports(const struct arguments *arguments, const struct command *command,
                        const char *reason);

/* Standard output, unless a report goes there. */
struct mx_terminal get_terminal(const struct arguments *arguments);

/* Adds the command and the shard, writes the files that were asked for, and releases `run`. */
[[nodiscard]] bool write_reports(struct mx_document document, const struct arguments *arguments,
                                 struct mxref_error *error);

/* Prints and writes the reports of `result`, frees it and `run`, and returns the exit status. */
int report_result(struct mx_run_result *result, json_t *run, const struct arguments *arguments,
                  struct mxref_error *error);

/* Drawn on standard error, if that is a terminal. */
struct progress_bar {
    bool is_enabled, is_shown;
    double next_draw_time;
};

struct progress_bar progress_bar_create(void);
bool progress_bar_is_due(const struct progress_bar *progress_bar);
void progress_bar_draw(struct progress_bar *progress_bar, const char *label, uint64_t completed,
                       uint64_t total);
void progress_bar_clear(struct progress_bar *progress_bar);

enum file_role {
    ROLE_INPUT,
    ROLE_IMPLEMENTATION,
    ROLE_OUTPUT
};

/* From now on no output replaces this file. "-" is standard input. */
void protect_file(const char *path, enum file_role role);
void protect_inputs(const struct arguments *arguments, const struct command *command);
void clear_protected_files(void);

bool is_standard_stream(const char *path);
bool is_same_output(const char *path_a, const char *path_b);

/* Fails if the path leads to a protected file. "-" is standard output. */
[[nodiscard]] bool check_output_path(const char *path, struct mxref_error *error);

/* For a command that also prints: fails if standard output or error is redirected to the path. */
[[nodiscard]] bool check_not_redirected(const char *path, struct mxref_error *error);

/*
 * As mx_output_open and mx_output_close, but a protected file is refused, a signal that ends mxref
 * removes the partial file, and the complete file becomes protected unless it is provisional.
 */
[[nodiscard]] bool open_output(struct mx_output *output, const char *path,
                               struct mxref_error *error);
[[nodiscard]] bool close_output(struct mx_output *output, bool is_complete,
                                struct mxref_error *error);
[[nodiscard]] bool close_provisional_output(struct mx_output *output, bool is_complete,
                                            struct mxref_error *error);

#endif
