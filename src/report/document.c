/* Writes the frame of a JSON, JUnit or HTML report: the verdict and the parameters of the run. */
#include "report/document.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

const char *const mx_verdict_labels[] = {
    [MX_PASSED] = "PASS", [MX_FAILED] = "FAIL", [MX_NO_VERDICT] = "NO VERDICT"};

static const char *const verdict_names[] = {
    [MX_PASSED] = "pass", [MX_FAILED] = "fail", [MX_NO_VERDICT] = "none"};

void mx_print_coloured(struct mx_terminal terminal, const char *label, enum mx_verdict verdict)
{
    static const int colours[] = {[MX_PASSED] = 32, [MX_FAILED] = 31, [MX_NO_VERDICT] = 33};
    if (terminal.uses_colour)
        fprintf(terminal.out, "\033[1;%dm%s\033[m", colours[verdict], label);
    else
        fputs(label, terminal.out);
}

void mx_write_tagged_text(const struct mx_markup *markup, const char *open, const char *text,
                          const char *close)
{
    fputs(open, markup->out);
    mx_print_sanitized(markup->text, text);
    fputs(close, markup->out);
}

json_t *mx_make_json_text(const char *text)
{
    char *sanitized = nullptr;
    size_t length = 0;
    FILE *out = open_memstream(&sanitized, &length);
    if (out)
        mx_print_sanitized(out, text);
    json_t *string = out && fclose(out) == 0 ? json_string(sanitized) : nullptr;
    free(sanitized);
    return string;
}

json_t *mx_append_json_item(json_t *array, json_t *item)
{
    if (json_array_append_new(array, item) == 0)
        return array;
    json_decref(array);
    return nullptr;
}

json_t *mx_make_json_hex(uint64_t bits)
{
    return json_sprintf("%" PRIx64, bits);
}

json_t *mx_make_json_number(double value)
{
    return isfinite(value) ? json_real(value) : json_null();
}

static bool write_json(FILE *out, const struct mx_document *document)
{
    json_auto_t *report = json_pack(
        "{ss si ss ss ss si so sb so sO s{sI sI}}", "format", MX_REPORT_FORMAT, "version",
        MX_REPORT_VERSION, "mxref", mxref_version(), "kind", document->kind->name, "verdict",
        verdict_names[document->verdict], "status", (int)document->verdict, "reason",
        mx_make_json_text(document->verdict == MX_NO_VERDICT ? document->reason : ""), "complete",
        document->is_complete, "command", mx_make_json_text(document->command), "run",
        document->run, "shard", "index", (json_int_t)document->shard.index + 1, "count",
        (json_int_t)MX_MAX(document->shard.count, 1));
    json_auto_t *record = document->kind->build_json(document->record);
    if ((document->is_partial && json_object_set_new(report, "partial", json_true()) != 0) ||
        json_object_update(report, record) != 0)
        return false;
    json_dumpf(report, out, JSON_INDENT(1));
    fputc('\n', out);
    return true;
}

/* Writes each parameter that reproduces the run as: open, name, middle, value, close. */
static void write_run_parameters(const struct mx_markup *markup, const struct mx_document *document,
                                 const char *open, const char *middle, const char *close)
{
    char shard[48];
    const char *const common[][2] = {
        {"mxref", mxref_version()}, {"command", document->command}, {"shard", shard}};
    snprintf(shard, sizeof shard, "%" PRIu64 "/%" PRIu64, document->shard.index + 1,
             document->shard.count);
    for (size_t i = 0; i < MX_ARRAY_SIZE(common) - !document->shard.count; i++) {
        mx_write_tagged_text(markup, open, common[i][0], middle);
        mx_write_tagged_text(markup, "", common[i][1], close);
    }
    for (void *member = json_object_iter(document->run); member;
         member = json_object_iter_next(document->run, member)) {
        mx_write_tagged_text(markup, open, json_object_iter_key(member), middle);
        mx_write_tagged_text(markup, "", json_string_value(json_object_iter_value(member)), close);
    }
}

/* A run with no verdict gets an erroring test case, so that no JUnit reader reports a pass. */
static void write_junit(const struct mx_markup *markup, const struct mx_document *document)
{
    bool lacks_verdict = document->verdict == MX_NO_VERDICT;
    struct mx_test_counts counts = {0};
    if (document->is_complete)
        counts = document->kind->count_tests(document->record);
    fputs("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n", markup->out);
    /* Jenkins' xUnit schema allows `skipped` on <testsuite> only. */
    for (int level = 0; level < 2; level++)
        fprintf(markup->out, "%s name=\"mxref\" tests=\"%zu\" failures=\"%zu\" errors=\"%zu\"",
                level ? ">\n<testsuite" : "<testsuites", counts.test_count + lacks_verdict,
                counts.failure_count, counts.error_count + lacks_verdict);
    fprintf(markup->out, " skipped=\"%zu\">\n<properties>\n", counts.skipped_count);
    if (document->is_partial)
        fputs("<property name=\"partial\" value=\"true\"/>\n", markup->out);
    write_run_parameters(markup, document, "<property name=\"", "\" value=\"", "\"/>\n");
    fputs("</properties>\n", markup->out);
    if (lacks_verdict)
        mx_write_tagged_text(markup,
                             "<testcase classname=\"mxref\" name=\"verdict\"><error message=\"",
                             document->reason, "\"/></testcase>\n");
    if (document->is_complete) {
        document->kind->write_junit(markup, document->record);
        fputs("<system-out>", markup->out);
        document->kind->print_summary(markup->text, document->record);
        fputs("</system-out>\n", markup->out);
    }
    fputs("</testsuite>\n</testsuites>\n", markup->out);
}

/* The page has no script, and its Content-Security-Policy forbids scripts and fetches. */
static const char page_head[] =
    "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
    "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src "
    "'unsafe-inline'\">\n";

static const char style_sheet[] = {
#embed "report.css" suffix(, 0)
};

static void write_html(const struct mx_markup *markup, const struct mx_document *document)
{
    const char *label = document->is_partial ? "PASS (partial)"
                        : document->kind->title && document->verdict == MX_PASSED
                            ? document->kind->title
                            : mx_verdict_labels[document->verdict];
    fprintf(markup->out,
            "%s<style>\n%s</style>\n<title>mxref: %s</title>\n</head>\n<body>\n<header "
            "class=\"%s\"><h1>%s</h1>\n",
            page_head, style_sheet, label,
            document->is_partial ? "partial" : verdict_names[document->verdict], label);
    if (document->verdict == MX_NO_VERDICT)
        mx_write_tagged_text(markup, "<p>", document->reason, "</p>\n");
    if (document->shard.count > 1)
        fputs("<p>This is one shard. The verdict of the whole comes from <code>mxref "
              "merge</code>.</p>\n",
              markup->out);
    if (document->is_complete) {
        fputs("<p>", markup->out);
        document->kind->print_summary(markup->text, document->record);
        fputs("</p>\n", markup->out);
    }
    fputs("</header>\n", markup->out);
    if (document->is_complete)
        document->kind->write_html(markup, document->record);
    fputs("<h2>This run</h2>\n<table>\n", markup->out);
    write_run_parameters(markup, document, "<tr><th>", "</th><td><code>", "</code></td></tr>\n");
    fputs("</table>\n</body>\n</html>\n", markup->out);
}

bool mx_write_document(FILE *out, const struct mx_document *document, enum mx_report_format format)
{
    if (!document->run || !document->command)
        return false;
    if (format == MX_REPORT_JSON)
        return write_json(out, document);
    const struct mx_markup markup = {.out = out, .text = mx_open_escaping_stream(out)};
    if (markup.text)
        (format == MX_REPORT_JUNIT ? write_junit : write_html)(&markup, document);
    return markup.text && fclose(markup.text) == 0;
}
