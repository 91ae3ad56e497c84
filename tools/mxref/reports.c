/* Checks the paths of reports, invalidates earlier reports, and writes new ones. */
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli.h"
#include "report/file_class.h"
#include "tensor/check/report.h"

struct mx_terminal get_terminal(const struct arguments *arguments)
{
    FILE *out = stdout;
    for (size_t i = 0; i < arguments->report_count; i++)
        if (is_standard_stream(arguments->reports[i].path))
            out = stderr;
    const char *no_colour = getenv("NO_COLOR"), *terminal_type = getenv("TERM");
    return (struct mx_terminal){.out = out,
                                .is_verbose = arguments->options[OPTION_VERBOSE] != nullptr,
                                .uses_colour =
                                    isatty(fileno(out)) && !(no_colour && *no_colour) &&
                                    !(terminal_type && strcmp(terminal_type, "dumb") == 0)};
}

static enum mx_file_class classify_destination(const char *path)
{
    return is_standard_stream(path) ? MX_FILE_EMPTY : mx_classify_file(path);
}

static bool check_replaceable(const struct arguments *arguments, const char *path,
                              struct mxref_error *error)
{
    if (!check_output_path(path, error) || !check_not_redirected(path, error))
        return false;
    enum mx_file_class file_class = classify_destination(path);
    if (file_class == MX_FILE_OTHER)
        return MX_FAIL(error, "%s is not an mxref report, and will not be overwritten",
                       mx_sanitize_name(path).text);
    return file_class != MX_FILE_SHARD_REPORT || !arguments->keeps_shard_reports ||
           MX_FAIL(error,
                   "%s is a shard's report, and will not be overwritten; name the merged report "
                   "too, as in --json all.json shard-*.json",
                   mx_sanitize_name(path).text);
}

/* A pipe or a device is not opened, since its reader would see the end of the file. */
static bool check_writable(const char *path, struct mxref_error *error)
{
    struct stat status;
    struct mx_output output;
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode))
        return true;
    if (!open_output(&output, path, error))
        return false;
    (void)close_output(&output, false, error);
    return true;
}

bool check_report_paths(const struct arguments *arguments, struct mxref_error *error)
{
    for (size_t i = 0; i < arguments->report_count; i++) {
        const char *path = arguments->reports[i].path;
        for (size_t j = 0; j < i; j++)
            if (is_same_output(arguments->reports[j].path, path))
                return MX_FAIL(error, "two reports cannot both go to %s",
                               mx_sanitize_name(path).text);
        if (!check_replaceable(arguments, path, error) || !check_writable(path, error))
            return false;
    }
    return true;
}

static bool write_document(struct mx_output *output, struct mx_document document,
                           enum mx_report_format format, const struct arguments *arguments,
                           struct mxref_error *error)
{
    document.command = arguments->command_line;
    document.shard = arguments->stimulus.shard;
    return mx_write_document(output->stream, &document, format) || MX_FAIL(error, "out of memory");
}

/* Of the kind that the command writes, so that it has every member that the schema requires. */
static struct mx_document make_empty_document(const struct command *command, const char *reason)
{
    static struct mx_run_result empty_result;
    static struct mx_tensor_result empty_tensor_result;
    static struct mx_quantization_error_record empty_quantization_error;
    static const struct {
        const char *command_prefix;
        const struct mx_record_kind *kind;
        const void *record;
    } kinds[] = {{"tensor error", &mx_quantization_error_records, &empty_quantization_error},
                 {"tensor", &mx_tensor_result_records, &empty_tensor_result},
                 {"", &mx_run_record_kind, &empty_result}};
    size_t i = 0;
    while (strncmp(command->name, kinds[i].command_prefix, strlen(kinds[i].command_prefix)) != 0)
        i++;
    return (struct mx_document){.kind = kinds[i].kind,
                                .record = kinds[i].record,
                                .verdict = MX_NO_VERDICT,
                                .reason = reason,
                                .run = json_object()};
}

void invalidate_reports(const struct arguments *arguments, const struct command *command,
                        const char *reason)
{
    const struct mx_document document = make_empty_document(command, reason);
    for (size_t i = 0; i < arguments->report_count; i++) {
        const struct report_file *report = &arguments->reports[i];
        struct mxref_error error;
        struct mx_output output;
        if (report->is_written || classify_destination(report->path) == MX_FILE_EMPTY ||
            !check_replaceable(arguments, report->path, &error))
            continue;
        bool is_replaced =
            open_output(&output, report->path, &error) &&
            close_provisional_output(
                &output, write_document(&output, document, report->format, arguments, &error),
                &error);
        /* A full disk has no space for a replacement. If this fails too, so does check_writable. */
        if (!is_replaced && truncate(report->path, 0) != 0)
            fprintf(stderr, "mxref: %s is from an earlier run, and cannot be replaced\n",
                    mx_sanitize_name(report->path).text);
    }
    json_decref(document.run);
}

bool write_reports(struct mx_document document, const struct arguments *arguments,
                   struct mxref_error *error)
{
    bool ok = true;
    /* A report that cannot be written does not prevent the others. */
    for (size_t i = 0; i < arguments->report_count; i++) {
        struct report_file *report = &arguments->reports[i];
        struct mx_output output;
        report->is_written =
            check_replaceable(arguments, report->path, error) &&
            open_output(&output, report->path, error) &&
            close_output(&output,
                         write_document(&output, document, report->format, arguments, error),
                         error);
        ok &= report->is_written;
    }
    json_decref(document.run);
    return ok;
}

int report_result(struct mx_run_result *result, json_t *run, const struct arguments *arguments,
                  struct mxref_error *error)
{
    struct mxref_error reason = {""};
    enum mx_verdict verdict = mx_run_result_get_verdict(result, &reason);
    /* The files come first, since a closed pipe on the terminal's side ends the command. */
    bool is_written =
        write_reports((struct mx_document){.kind = &mx_run_record_kind,
                                           .record = result,
                                           .verdict = verdict,
                                           .reason = reason.message,
                                           .is_complete = !result->is_aborted,
                                           .run = json_incref(run),
                                           .is_partial = mx_run_result_is_partial(result)},
                      arguments, error);
    mx_print_report(get_terminal(arguments), result);
    mx_run_result_free(result);
    json_decref(run);
    if (verdict == MX_NO_VERDICT)
        *error = reason;
    return verdict == MX_NO_VERDICT || !is_written ? EXIT_ERROR : (int)verdict;
}
