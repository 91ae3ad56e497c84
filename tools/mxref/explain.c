/* `mxref explain`: traces cases from the command line or from a file. */
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "cli.h"
#include "explain/print.h"

enum {
    LANE
};

static const struct option_spec command_options[] = {
    [LANE] = {"lane", "N", "follow one lane of a block in full"},
    {0},
};

static bool parse_explain_options(struct mx_explain_options *options,
                                  const struct arguments *arguments,
                                  const struct mx_section *section, struct mxref_error *error)
{
    const char *text = arguments->command_values[LANE];
    uint64_t lane = 0;
    if (text && section->operation != MX_QUANTIZE && section->operation != MX_DEQUANTIZE)
        return MX_FAIL(error, "--lane is for quantize and dequantize");
    if (!parse_number_option("lane", text, 0, section->ports[MX_X].lane_count - 1, &lane, error))
        return false;
    *options =
        (struct mx_explain_options){.is_verbose = arguments->options[OPTION_VERBOSE] != nullptr,
                                    .has_lane = text != nullptr,
                                    .lane = lane};
    return true;
}

static bool explain_row(const struct mx_cases *cases, size_t row, struct mx_explain_options options,
                        struct mxref_error *error)
{
    struct mx_explanation explanation;
    bool ok = mx_explain_case(&explanation, cases, row, error) &&
              mx_print_explanation(stdout, &explanation, options, error);
    mx_explanation_free(&explanation);
    return ok;
}

/* A key from a profile may have no effect; one from the command line must have one. */
static bool make_section(struct mx_section *section, const struct mx_selection *selection,
                         struct mxref_error *error)
{
    const struct mx_selection without_profile = {.keys = selection->keys};
    const struct mx_keys given = mx_selection_get_keys(&without_profile, selection->operation);
    struct mx_keys keys = mx_selection_get_keys(selection, selection->operation);
    keys = mx_get_effective_keys(selection->operation, &keys);
    mx_keys_override(&keys, &given);
    return mx_section_init(section, selection->operation, &keys, error);
}

static bool explain_values(const struct arguments *arguments, struct mxref_error *error)
{
    struct mx_section section;
    struct mx_explain_options options;
    if (!make_section(&section, &arguments->selection, error) ||
        !parse_explain_options(&options, arguments, &section, error))
        return false;
    struct mx_parsed_values values;
    bool ok = mx_parse_case_values(&values, &section, arguments->positionals + 1,
                                   arguments->positional_count - 1, error);
    if (ok)
        mx_print_preamble(stdout, &section, &values);
    for (size_t row = 0; ok && row < values.cases.batch.row_count; row++)
        ok = explain_row(&values.cases, row, options, error);
    mx_cases_free(&values.cases);
    return ok;
}

static bool explain_batch(const struct arguments *arguments, const struct mx_source *source,
                          uint64_t *explained_count, struct mxref_error *error)
{
    const struct mx_cases *cases = &source->cases;
    struct mx_explain_options options;
    bool ok = parse_explain_options(&options, arguments, &source->section, error);
    for (size_t row = 0; ok && row < cases->batch.row_count && !ferror(stdout); row++) {
        printf("%s%s:%" PRIu64 "%s%s\n", (*explained_count)++ ? "\n" : "", source->file_name,
               cases->locations[row], cases->families[row].text[0] ? "  # " : "",
               cases->families[row].text);
        mx_print_preamble(stdout, &source->section, nullptr);
        ok = explain_row(cases, row, options, error);
    }
    return ok;
}

/* Stops after `selected_line`. */
static bool explain_source(const struct arguments *arguments, struct mx_source *source,
                           uint64_t selected_line, struct mxref_error *error)
{
    uint64_t explained_count = 0;
    enum mx_read_status status = MX_READ_END;
    while (status == MX_READ_END && (status = source->next_section(source, error)) == MX_READ_OK) {
        while ((status = source->next_cases(source, error)) == MX_READ_OK) {
            if (!explain_batch(arguments, source, &explained_count, error))
                return false;
            if (source->cases.locations[0] == selected_line || ferror(stdout))
                return true;
        }
    }
    return status == MX_READ_END &&
           (explained_count > 0 ||
            MX_FAIL(error, "%s has no case to explain%s", source->file_name,
                    arguments->selection.keys.given || arguments->selection.has_operation
                        ? " with this operation and these keys"
                        : ""));
}

static bool explain_file(const struct arguments *arguments, const char *location,
                         struct mxref_error *error)
{
    char path[PATH_MAX];
    struct mx_read_options read_options = {.selection = arguments->selection,
                                           .is_nonblocking = true};
    struct mx_source *source = parse_case_location(&read_options, location, path, error)
                                   ? mx_open_case_file(&read_options, error)
                                   : nullptr;
    if (!source)
        return false;
    bool ok = explain_source(arguments, source, read_options.selected_line, error);
    source->close(source);
    return ok;
}

static bool is_file_line(const char *argument)
{
    char path[PATH_MAX];
    struct mx_read_options read_options = {0};
    struct mxref_error ignored_error;
    return parse_case_location(&read_options, argument, path, &ignored_error) &&
           read_options.selected_line && access(read_options.path, F_OK) == 0;
}

static bool explain_arguments(struct arguments *arguments, struct mxref_error *error)
{
    char **positionals = arguments->positionals;
    const size_t count = arguments->positional_count;
    if (count == 0)
        return MX_FAIL(error, "explain needs an operation and values, or FILE:LINE");
    if (count == 1 &&
        mx_find_operation(positionals[0], strlen(positionals[0])) == MX_OPERATION_COUNT)
        return explain_file(arguments, positionals[0], error);
    if (!select_operation(arguments, error))
        return false;
    return count == 2 && is_file_line(positionals[1])
               ? explain_file(arguments, positionals[1], error)
               : explain_values(arguments, error);
}

static int run_explain(struct arguments *arguments, struct mxref_error *error)
{
    return explain_arguments(arguments, error) ? 0 : EXIT_ERROR;
}

const struct command explain_command = {
    .name = "explain",
    .usage =
        "OP [KEYS] VALUES... [: ANSWER]\n"
        "       mxref explain FILE[:LINE] [KEYS]\n\n"
        "Shows how the model gets its answer to a case. A value is a number (0.75, 0x1.8p-1, "
        "2^-127,\n"
        "inf) or a field's bits (0x3f400000, or a case file's line). A short block is filled with\n"
        "zeros, and a / ends an operand early: explain dot --a e4m3 448 0.5 / 2 3",
    .summary = "show one case step by step",
    .options = TAKES(PROFILE) | TAKES(VERBOSE),
    .command_options = command_options,
    .max_positional_count = SIZE_MAX,
    .run = run_explain,
};
