/* mxref identify: infers the keys that describe a DUT, or writes the probes for an offline one. */
#include <string.h>

#include "cases/profile.h"
#include "cases/writer.h"
#include "cli.h"
#include "identify/identify.h"
#include "identify/probes.h"
#include "report/inferred_keys.h"

enum identify_option : int {
    OPTION_PROBES,
    OPTION_ANSWERS,
    OPTION_SAVE_PROFILE,
    OPTION_BETWEEN,
    OPTION_PROFILES
};

static const struct option_spec command_options[] = {
    [OPTION_PROBES] = {"probes", "FILE",
                       "where to write the probes; with --answers, where they are"},
    [OPTION_ANSWERS] = {"answers", "FILE", "an offline device's answers to the probes"},
    [OPTION_SAVE_PROFILE] = {"save-profile", "FILE", "where to save the keys, if any fit"},
    [OPTION_BETWEEN] = {"between", "LOW..HIGH",
                        "where to look for a scale rule's threshold (1..2)"},
    [OPTION_PROFILES] = {"profiles", nullptr, "list the built-in profiles"},
    {0},
};

static struct mx_identify_options get_identify_options(const struct arguments *arguments)
{
    return (struct mx_identify_options){.operation = arguments->selection.operation,
                                        .dut = &arguments->implementation,
                                        .engine = arguments->engine};
}

static bool save_profile(const char *path, const struct mx_identify_result *result,
                         struct mxref_error *error)
{
    struct mx_output output;
    if (!open_output(&output, path, error))
        return false;
    mx_print_inferred_keys(output.stream, &result->inferred, &result->shape, &result->run);
    return close_output(&output, true, error);
}

/* Prints the result, saves it if it is a match, and returns the exit status. */
static int report_inferred_keys(const struct arguments *arguments,
                                const struct mx_identify_result *result, struct mxref_error *error)
{
    const char *path = arguments->command_values[OPTION_SAVE_PROFILE];
    if (!path || !result->inferred.is_match || strcmp(path, "-") != 0)
        mx_print_inferred_keys(stdout, &result->inferred, &result->shape, &result->run);
    if (!result->inferred.is_match)
        return MX_FAILED;
    return !path || save_profile(path, result, error) ? MX_PASSED : EXIT_ERROR;
}

static int identify_from_file(const struct arguments *arguments, const char *path,
                              struct mxref_error *error)
{
    const struct mx_identify_options options = get_identify_options(arguments);
    const struct mx_read_options read_options = {
        .path = path,
        .selection = arguments->selection,
        .validates_first = options.dut->command || options.dut->plugin_path,
        .yields_unselected = options.dut->answers_path != nullptr};
    struct mx_source *source = mx_open_case_file(&read_options, error);
    [[gnu::cleanup(mx_identify_result_free)]] struct mx_identify_result result = {};
    if (!source || !mx_identify_from_source(&result, source, &options, error))
        return EXIT_ERROR;
    return report_inferred_keys(arguments, &result, error);
}

static bool write_inputs(struct mx_output *output, struct mx_source *source,
                         struct mxref_error *error)
{
    [[gnu::cleanup(mx_buffer_free)]] struct mx_buffer text = {};
    enum mx_read_status read_status;
    while ((read_status = source->next_section(source, error)) == MX_READ_OK) {
        if (!mx_write_section_header(&text, &source->section, source->case_count, error))
            return false;
        for (; source->next_cases(source, error) == MX_READ_OK; text.length = 0)
            if (!mx_write_rows(&text, &source->cases.batch, MX_INPUTS, error) ||
                !mx_output_write(output, text.bytes, text.length, error))
                return false;
    }
    return read_status == MX_READ_END;
}

static bool write_probes(const struct arguments *arguments, const struct mx_plan *plan,
                         struct mx_threshold_range thresholds, struct mxref_error *error)
{
    struct mx_source *source =
        mx_open_identify_source(plan, arguments->stimulus.seed, thresholds, error);
    if (!source)
        return false;
    struct mx_output output;
    bool is_written = open_output(&output, arguments->command_values[OPTION_PROBES], error) &&
                      close_output(&output, write_inputs(&output, source, error), error);
    source->close(source);
    return is_written;
}

static bool parse_thresholds(struct mx_threshold_range *thresholds, const char *text,
                             struct mxref_error *error)
{
    *thresholds = mx_full_threshold_range;
    if (!text)
        return true;
    const char *dots = strstr(text, "..");
    struct mx_keys low = {0}, high = {0};
    if (!dots || !mx_key_parse(&low, MX_GET_KEY(threshold), text, (size_t)(dots - text), error) ||
        !mx_key_parse(&high, MX_GET_KEY(threshold), dots + 2, strlen(dots + 2), error) ||
        low.threshold > high.threshold)
        return MX_FAIL(error, "--between cannot be '%s'; it takes a range such as 1.5..1.75",
                       mx_make_excerpt(text, strlen(text)).text);
    *thresholds = (struct mx_threshold_range){.min = low.threshold, .max = high.threshold};
    return true;
}

/* Without `has_answers`, only writes the probes. */
static int identify_from_probes(const struct arguments *arguments, bool has_answers,
                                struct mxref_error *error)
{
    struct mx_plan plan;
    if (!mx_plan_identify_probes(&plan, arguments->selection, error))
        return EXIT_ERROR;
    [[gnu::cleanup(mx_identify_result_free)]] struct mx_identify_result result = {};
    const struct mx_identify_options options = get_identify_options(arguments);
    struct mx_threshold_range thresholds;
    bool ok = parse_thresholds(&thresholds, arguments->command_values[OPTION_BETWEEN], error) &&
              (has_answers ? mx_identify_from_probes(&result, &plan, arguments->stimulus.seed,
                                                     thresholds, &options, error)
                           : write_probes(arguments, &plan, thresholds, error));
    mx_plan_free(&plan);
    if (!ok)
        return EXIT_ERROR;
    return has_answers ? report_inferred_keys(arguments, &result, error) : 0;
}

static int list_profiles(void)
{
    for (const struct mx_profile *profile = mx_profiles; profile->name; profile++)
        printf("%-19s %s\n", profile->name, profile->keys);
    return 0;
}

static int run_identify(struct arguments *arguments, struct mxref_error *error)
{
    struct mx_dut_options *dut = &arguments->implementation;
    const char *probes_path = arguments->command_values[OPTION_PROBES],
               *cases_path = arguments->options[OPTION_CASES];
    dut->answers_path = arguments->command_values[OPTION_ANSWERS];
    int answer_source_count = !!dut->command + !!dut->plugin_path + !!dut->answers_path;
    const char *profile_path = arguments->command_values[OPTION_SAVE_PROFILE];
    if (probes_path && answer_source_count)
        protect_file(probes_path, ROLE_INPUT);
    if (!select_operation(arguments, error) ||
        (profile_path &&
         !(check_output_path(profile_path, error) && check_not_redirected(profile_path, error))))
        return EXIT_ERROR;
    if (arguments->command_values[OPTION_PROFILES] && !arguments->selection.has_operation &&
        answer_source_count == 0)
        return list_profiles();
    if (arguments->command_values[OPTION_PROFILES])
        mx_error_set(error, "--profiles lists the built-in profiles: give it alone");
    else if (!arguments->selection.has_operation)
        mx_error_set(error,
                     "identify needs an operation: decode, encode, quantize, dequantize or dot");
    else if (arguments->command_values[OPTION_BETWEEN] &&
             arguments->selection.operation != MX_QUANTIZE)
        mx_error_set(error, "--between is for quantize, not %s",
                     mx_operations[arguments->selection.operation].name);
    else if (answer_source_count > 1 || (answer_source_count == 0 && !probes_path && !cases_path))
        mx_error_set(error, "identify needs one of '-- COMMAND', --plugin, --answers or --cases; "
                            "or --probes, to write them");
    else if (probes_path && (cases_path || (answer_source_count && !dut->answers_path)))
        mx_error_set(error,
                     "--probes is for an offline device: give it alone, and then with --answers");
    else if (profile_path && !answer_source_count && !cases_path)
        mx_error_set(error, "--save-profile needs answers: give it with --probes and --answers");
    else if (cases_path || (probes_path && answer_source_count))
        return identify_from_file(arguments, cases_path ? cases_path : probes_path, error);
    else
        return identify_from_probes(arguments, answer_source_count > 0, error);
    return EXIT_ERROR;
}

const struct command identify_command = {
    .name = "identify",
    .usage = "OP [KEYS] [--save-profile FILE] -- COMMAND...\n"
             "       mxref identify OP [KEYS] --probes FILE\n"
             "       mxref identify OP --probes FILE --answers FILE [--save-profile FILE]\n\n"
             "Infers the keys under which an implementation's answers are the model's, from one "
             "batch of\n"
             "probes. The status is 1 if none fits. With --cases alone it reads captured outputs.",
    .summary = "infer the keys that describe an implementation",
    .options = TAKES(PROFILE) | TAKES(SEED) | TAKES(CASES) | TAKES(PLUGIN) | TAKES(TIMEOUT) |
               TAKES_ENGINE_OPTIONS,
    .command_options = command_options,
    .output_option_mask = 1U << OPTION_PROBES | 1U << OPTION_SAVE_PROFILE,
    .max_positional_count = 1,
    .takes_operation = true,
    .takes_command = true,
    .run = run_identify,
};
