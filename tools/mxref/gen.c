/* `mxref gen`: writes golden vectors to a file or a directory. */
#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "base/text.h"
#include "cli.h"
#include "export/vectors.h"

enum {
    AS,
    INPUTS_ONLY,
    NO_FREE,
    BUDGET
};

static const struct option_spec command_options[] = {
    [AS] = {"as", "FORM", "cases (the default), memh for $readmemh, npy, or c"},
    [INPUTS_ONLY] = {"inputs-only", nullptr, "no outputs; as cases, just what a filter reads"},
    [NO_FREE] = {"no-free", nullptr, "only the cases that have one conforming answer"},
    [BUDGET] = {"budget", "BYTES",
                "with --as c: the first cases of each section that fit, such as 64K"},
    {0},
};

enum export_format {
    EXPORT_CASES,
    EXPORT_MEMH,
    EXPORT_NPY,
    EXPORT_C
};

static const char *const format_names[] = {"cases", "memh", "npy", "c", nullptr};

struct export_request {
    const struct mx_selection *selection;
    struct mx_export_options options;
    enum export_format format;
    uint64_t budget;
};

static bool write_file(const char *path, const struct mx_section *sections, size_t section_count,
                       const struct export_request *request, struct mxref_error *error)
{
    const struct mx_export_options *options = &request->options;
    struct mx_output output;
    if (!open_output(&output, path, error))
        return false;
    bool is_complete = false;
    switch (request->format) {
    case EXPORT_MEMH:
        is_complete = mx_export_memh(&output, sections, section_count, options, error);
        break;
    case EXPORT_NPY:
        is_complete = mx_export_npy(&output, sections, section_count, options, error);
        break;
    case EXPORT_C:
        is_complete =
            mx_export_c(&output, sections, section_count, options, request->budget, error);
        break;
    case EXPORT_CASES:
        is_complete = mx_export_cases(&output, sections, section_count, options, error);
        break;
    }
    return close_output(&output, is_complete, error);
}

static bool is_set_by_plan(const struct mx_section *section, const struct mx_selection *selection,
                           const struct mx_key *key)
{
    const struct mx_keys selected_keys = mx_selection_get_keys(selection, section->operation);
    return mx_key_get(&section->keys, key) && !mx_key_is_given(&selected_keys, key);
}

/* Distinguishes the sections of a plan that have the same operation and format. */
static struct mx_keys_text format_variant_suffix(const struct mx_section *section,
                                                 const struct mx_selection *selection)
{
    const struct mx_keys *keys = &section->keys;
    const struct mx_key *const optional_inputs[] = {MX_GET_KEY(addend), MX_GET_KEY(tensor_scale)};
    struct mx_keys_text suffix = {""};
    if (section->operation == MX_DOT)
        MX_APPEND_TEXT(suffix.text, "-%d", keys->length);
    if (mx_key_is_applicable(MX_GET_KEY(in), section->operation))
        MX_APPEND_TEXT(suffix.text, "-%s%s", mx_types[keys->in].name,
                       keys->overflow == MX_OVF ? "-ovf" : "");
    for (size_t i = 0; i < MX_ARRAY_SIZE(optional_inputs); i++)
        if (is_set_by_plan(section, selection, optional_inputs[i]))
            MX_APPEND_TEXT(suffix.text, "-%s", optional_inputs[i]->name);
    return suffix;
}

/*
 * The operation, its type or format, and a scale rule other than floor. In the forms that have a
 * file for each section, the variant too.
 */
static struct mx_keys_text format_file_name(const struct mx_section *section,
                                            const struct export_request *request)
{
    const struct mx_keys *keys = &section->keys;
    const char *subject = mx_formats[keys->format].name;
    struct mx_value_text detail = {""};
    if (!mx_operations[section->operation].has_blocks)
        subject = mx_types[keys->type].name;
    if (section->operation == MX_DOT)
        subject = mx_get_operand_format(keys->a).name;
    if (section->operation == MX_DOT && keys->b != keys->a)
        detail = mx_format_key_value(MX_GET_KEY(b), keys->b);
    if (keys->scale != MX_FLOOR)
        detail = mx_format_key_value(MX_GET_KEY(scale), keys->scale);
    struct mx_keys_text name = {""};
    MX_APPEND_TEXT(name.text, "%s-%s%s%s", mx_operations[section->operation].name, subject,
                   detail.text[0] ? "-" : "", detail.text);
    if (request->format != EXPORT_CASES)
        MX_APPEND_TEXT(name.text, "%s", format_variant_suffix(section, request->selection).text);
    MX_APPEND_TEXT(name.text, ".%s", format_names[request->format]);
    return name;
}

struct section_path {
    char text[PATH_MAX + sizeof(struct mx_keys_text)];
};

static struct section_path make_section_path(const char *directory,
                                             const struct mx_section *section,
                                             const struct export_request *request)
{
    struct section_path path;
    snprintf(path.text, sizeof path.text, "%s/%s", directory,
             format_file_name(section, request).text);
    return path;
}

static bool write_directory(const char *output_directory, const struct mx_plan *plan,
                            const struct export_request *request, struct mxref_error *error)
{
    if (mkdir(output_directory, 0777) != 0 && errno != EEXIST)
        return MX_FAIL(error, "cannot create the directory %s: %s", output_directory,
                       strerror(errno));
    for (size_t i = 0; i < plan->section_count; i++)
        if (!check_output_path(
                make_section_path(output_directory, &plan->sections[i], request).text, error))
            return false;
    for (size_t first = 0, end = 0; first < plan->section_count; first = end) {
        const struct section_path path =
            make_section_path(output_directory, &plan->sections[first], request);
        while (end < plan->section_count &&
               strcmp(make_section_path(output_directory, &plan->sections[end], request).text,
                      path.text) == 0)
            end++;
        if (!write_file(path.text, plan->sections + first, end - first, request, error))
            return false;
    }
    return true;
}

static bool is_directory(const char *path)
{
    struct stat file;
    return *path && strcmp(path, "-") != 0 &&
           (path[strlen(path) - 1] == '/' || (stat(path, &file) == 0 && S_ISDIR(file.st_mode)));
}

static bool parse_budget(struct export_request *request, const char *text,
                         struct mxref_error *error)
{
    static const char *const units[] = {"", "K", "KB", "KiB", "M", "MB", "MiB", nullptr};
    if (!text)
        return true;
    if (request->format != EXPORT_C)
        return MX_FAIL(error, "--budget requires --as c; --count limits the other forms");
    size_t digit_count = strspn(text, "0123456789");
    int unit = 0;
    while (units[unit] && strcasecmp(units[unit], text + digit_count) != 0)
        unit++;
    int shift = (unit + 2) / 3 * 10;
    if (!units[unit] || !mx_parse_unsigned(&request->budget, text, digit_count) ||
        request->budget == 0 || request->budget > UINT32_MAX >> shift)
        return MX_FAIL(error,
                       "--budget cannot be '%s'; it takes bytes, as 50000, 64K or 2M, under 4 GiB",
                       mx_make_excerpt(text, strlen(text)).text);
    request->budget <<= shift;
    return true;
}

static int run_gen(struct arguments *arguments, struct mxref_error *error)
{
    struct export_request request = {
        .selection = &arguments->selection,
        .options = {.stimulus = arguments->stimulus,
                    .engine = arguments->engine,
                    .omits_outputs = arguments->command_values[INPUTS_ONLY] != nullptr,
                    .omits_free_cases = arguments->command_values[NO_FREE] != nullptr}};
    const char *path = arguments->options[OPTION_OUTPUT] ? arguments->options[OPTION_OUTPUT] : "-";
    int format_index = EXPORT_CASES;
    if (!parse_enum_option("as", arguments->command_values[AS], format_names, &format_index, error))
        return EXIT_ERROR;
    request.format = (enum export_format)format_index;
    struct mx_plan plan;
    if (!parse_budget(&request, arguments->command_values[BUDGET], error) ||
        !select_operation(arguments, error) ||
        !mx_plan_init(&plan, &arguments->selection, MX_PLAN_EXTENDED, error))
        return EXIT_ERROR;
    bool is_written = is_directory(path)
                          ? write_directory(path, &plan, &request, error)
                          : write_file(path, plan.sections, plan.section_count, &request, error);
    mx_plan_free(&plan);
    return is_written ? 0 : EXIT_ERROR;
}

const struct command gen_command = {
    .name = "gen",
    .usage =
        "[OP] [KEYS] [OPTIONS] [-o PATH]\n\n"
        "Writes golden vectors. With no OP or keys they cover what the specification requires or\n"
        "recommends. A PATH that is a directory, or ends in /, gets a file per operation and\n"
        "format or, in the other forms, per section.",
    .summary = "write golden vectors",
    .options = TAKES(PROFILE) | TAKES_STIMULUS_OPTIONS | TAKES(SHARD) | TAKES(OUTPUT) |
               TAKES_ENGINE_OPTIONS,
    .command_options = command_options,
    .max_positional_count = 1,
    .takes_operation = true,
    .run = run_gen,
};
