/* The JUnit report of a run, with a test case for each section; and the record kind of a run. */
#include "report/report.h"

static bool is_skipped(const struct mx_section_result *section)
{
    enum mx_outcome outcome = mx_get_section_outcome(section);
    return outcome == MX_SECTION_SKIPPED || outcome == MX_SECTION_NOTED;
}

static struct mx_test_counts count_tests(const void *record)
{
    const struct mx_run_result *result = record;
    struct mx_test_counts counts = {.test_count = result->section_count};
    for (size_t i = 0; i < result->section_count; i++) {
        counts.failure_count += mx_get_section_outcome(result->sections[i]) == MX_SECTION_FAILED;
        counts.error_count += mx_get_section_outcome(result->sections[i]) == MX_SECTION_PARTIAL;
        counts.skipped_count += is_skipped(result->sections[i]);
    }
    return counts;
}

static void write_test_case(const struct mx_markup *markup, const struct mx_run_result *result,
                            const struct mx_section_result *section)
{
    const char *tag = mx_get_section_outcome(section) == MX_SECTION_PARTIAL ? "error"
                      : section->counts.failed                              ? "failure"
                      : is_skipped(section)                                 ? "skipped"
                                                                            : nullptr;
    fprintf(markup->out, "<testcase classname=\"mxref.%s\" name=\"%s\">",
            mx_operations[section->section.operation].name,
            mx_format_section(&section->section).text);
    fprintf(markup->out, tag ? "<%s message=\"" : "<system-out>", tag);
    mx_print_counts(markup->text, section);
    if (section->cause_count) {
        fputs("; ", markup->out);
        mx_print_cause(markup->text, section, section->causes);
    }
    fputs(tag ? "\">" : "", markup->out);
    mx_print_diagnosis(markup->text, result, section, nullptr);
    fprintf(markup->out, "</%s></testcase>\n", tag ? tag : "system-out");
}

static void write_test_cases(const struct mx_markup *markup, const void *record)
{
    const struct mx_run_result *result = record;
    for (size_t i = 0; i < result->section_count; i++)
        write_test_case(markup, result, result->sections[i]);
}

static void print_summary(FILE *out, const void *record)
{
    mx_print_totals(out, record);
}

const struct mx_record_kind mx_run_record_kind = {
    .name = "cases",
    .build_json = mx_build_result_json,
    .count_tests = count_tests,
    .write_junit = write_test_cases,
    .print_summary = print_summary,
    .write_html = mx_write_result_html,
};
