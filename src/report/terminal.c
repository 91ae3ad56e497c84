/* The terminal report of a run. Failures and the verdict are printed last. */
#include <inttypes.h>
#include <string.h>

#include "localize/section_contrast.h"
#include "report/report.h"

/* With more sections, those that pass or repeat a cause are summarized by operation. */
constexpr size_t MAX_LISTED_SECTIONS = 8;

struct terminal_report {
    struct mx_case_filter filter; /* first, so that select_new_cause can cast it */
    struct mx_terminal terminal;
    const struct mx_run_result *result;
    size_t example_count;
    const struct mx_cause *examples[64]; /* the causes whose case has been printed */
};

static void print_label(const struct terminal_report *report, enum mx_outcome outcome)
{
    static const struct {
        const char *text;
        enum mx_verdict colour;
    } labels[] = {[MX_SECTION_PASSED] = {"ok   ", MX_PASSED},
                  [MX_SECTION_WAIVED] = {"waive", MX_NO_VERDICT},
                  [MX_SECTION_FAILED] = {"FAIL ", MX_FAILED},
                  [MX_SECTION_SKIPPED] = {"skip ", MX_NO_VERDICT},
                  [MX_SECTION_PARTIAL] = {"PARTIAL", MX_FAILED},
                  [MX_SECTION_NOTED] = {"noted", MX_NO_VERDICT}};
    mx_print_coloured(report->terminal, labels[outcome].text, labels[outcome].colour);
    fputc(' ', report->terminal.out);
}

static void print_section(const struct terminal_report *report,
                          const struct mx_section_result *section)
{
    print_label(report, mx_get_section_outcome(section));
    fprintf(report->terminal.out, "%s: ", mx_format_section(&section->section).text);
    mx_print_counts(report->terminal.out, section);
    fputc('\n', report->terminal.out);
}

static void print_operation_summary(const struct terminal_report *report,
                                    enum mx_operation operation, enum mx_outcome outcome)
{
    size_t section_count = 0;
    uint64_t case_count = 0;
    for (size_t i = 0; i < report->result->section_count; i++) {
        const struct mx_section_result *section = report->result->sections[i];
        if (section->section.operation == operation && mx_get_section_outcome(section) == outcome) {
            section_count++;
            case_count += mx_get_case_count(&section->counts);
        }
    }
    if (section_count == 0)
        return;
    print_label(report, outcome);
    fprintf(report->terminal.out, "%s: %zu section%s, %" PRIu64 " case%s\n",
            mx_operations[operation].name, section_count, mx_get_plural_suffix(section_count),
            case_count, mx_get_plural_suffix(case_count));
}

/* An operation with several sections, all skipped, takes one line. Other skips are listed. */
static bool folds_skips(const struct terminal_report *report, enum mx_operation operation)
{
    size_t section_count = 0;
    for (size_t i = 0; i < report->result->section_count; i++) {
        const struct mx_section_result *section = report->result->sections[i];
        if (section->section.operation != operation)
            continue;
        if (mx_get_section_outcome(section) != MX_SECTION_SKIPPED)
            return false;
        section_count++;
    }
    return section_count > 1 && !report->terminal.is_verbose;
}

static bool lists_all_sections(const struct terminal_report *report)
{
    return report->terminal.is_verbose || report->result->section_count <= MAX_LISTED_SECTIONS;
}

static void print_nonfailing_sections(const struct terminal_report *report)
{
    const struct mx_run_result *result = report->result;
    bool lists_all = lists_all_sections(report);
    bool is_folded[MX_OPERATION_COUNT];
    for (int operation = 0; operation < MX_OPERATION_COUNT; operation++)
        is_folded[operation] = folds_skips(report, operation);
    for (size_t i = 0; i < result->section_count; i++) {
        const struct mx_section_result *section = result->sections[i];
        if (!mx_section_is_failed_or_partial(section) && !is_folded[section->section.operation] &&
            (lists_all || mx_get_section_outcome(section) != MX_SECTION_PASSED))
            print_section(report, section);
    }
    for (int operation = 0; operation < MX_OPERATION_COUNT; operation++)
        if (is_folded[operation] || !lists_all)
            print_operation_summary(report, operation,
                                    is_folded[operation] ? MX_SECTION_SKIPPED : MX_SECTION_PASSED);
}

static void print_choices(FILE *out, const struct mx_run_result *result)
{
    const char *heading = "\nWhere the choice is the implementation's:\n";
    for (int choice = 0; choice < MX_CHOICE_COUNT; choice++) {
        if (result->choices[choice].case_count == 0)
            continue;
        fprintf(out, "%s  %-34s", heading, mx_choices[choice].description);
        mx_print_choice(out, &result->choices[choice]);
        fputc('\n', out);
        heading = "";
    }
}

/* Whether the same cause has been printed for this operation. */
static bool is_printed(const struct terminal_report *report, const struct mx_cause *cause)
{
    for (size_t i = 0; i < report->example_count; i++) {
        const struct mx_cause *example = report->examples[i];
        if (example->failure.actual.section->operation ==
                cause->failure.actual.section->operation &&
            mx_is_same_cause(example, cause) &&
            (*cause->fault || mx_cause_get_rule_mask(example) & mx_cause_get_rule_mask(cause)))
            return true;
    }
    return false;
}

static bool select_new_cause(struct mx_case_filter *filter, const struct mx_cause *cause)
{
    struct terminal_report *report = (struct terminal_report *)filter;
    if (is_printed(report, cause) || report->example_count == MX_ARRAY_SIZE(report->examples))
        return false;
    report->examples[report->example_count++] = cause;
    return true;
}

static bool can_fold(const struct terminal_report *report, const struct mx_section_result *section)
{
    if (lists_all_sections(report) || section->cause_count == 0 ||
        mx_get_section_outcome(section) != MX_SECTION_FAILED)
        return false;
    for (size_t i = 0; i < section->cause_count; i++)
        if (!is_printed(report, &section->causes[i]))
            return false;
    return true;
}

/* The failed sections of one operation that have no new cause. */
struct folded_sections {
    size_t section_count;
    struct mx_counts counts;
    struct mx_keys common_keys;
};

static void fold_section(struct folded_sections *folded, const struct mx_section_result *section)
{
    const struct mx_keys *keys = &section->section.keys;
    if (folded->section_count++ == 0)
        folded->common_keys = *keys;
    for (const struct mx_key *key = mx_key_table; key < mx_key_table + mx_key_count; key++)
        if (mx_key_get(keys, key) != mx_key_get(&folded->common_keys, key))
            mx_key_unset(&folded->common_keys, key);
    mx_counts_add(&folded->counts, &section->counts);
}

static void print_folded_sections(const struct terminal_report *report, enum mx_operation operation,
                                  const struct folded_sections *folded)
{
    if (folded->section_count == 0)
        return;
    fputc('\n', report->terminal.out);
    print_label(report, MX_SECTION_FAILED);
    fprintf(report->terminal.out,
            "%s%s%s: %zu more section%s with the faults or rules above, %" PRIu64
            " wrong of %" PRIu64 " cases (--verbose lists them)\n",
            mx_operations[operation].name, folded->common_keys.given ? " " : "",
            mx_format_keys(&folded->common_keys, false).text, folded->section_count,
            mx_get_plural_suffix(folded->section_count), folded->counts.failed,
            mx_get_case_count(&folded->counts));
}

static void print_failing_sections(struct terminal_report *report)
{
    struct folded_sections folded[MX_OPERATION_COUNT] = {};
    for (const struct mx_section_result *section = nullptr;
         (section = mx_get_next_failed_section(report->result, section));) {
        if (can_fold(report, section)) {
            fold_section(&folded[section->section.operation], section);
            continue;
        }
        fputc('\n', report->terminal.out);
        print_section(report, section);
        mx_print_diagnosis(report->terminal.out, report->result, section,
                           report->terminal.is_verbose ? nullptr : &report->filter);
    }
    for (int operation = 0; operation < MX_OPERATION_COUNT; operation++)
        print_folded_sections(report, operation, &folded[operation]);
}

static void print_section_contrasts(FILE *out, const struct mx_run_result *result)
{
    for (int operation = 0; operation < MX_OPERATION_COUNT; operation++) {
        const struct mx_contrast_text contrast = mx_describe_section_contrast(result, operation);
        if (*contrast.text)
            fprintf(out, "\n%s\n", contrast.text);
    }
}

static void print_details(struct terminal_report *report)
{
    const struct mx_run_result *result = report->result;
    FILE *out = report->terminal.out;
    print_nonfailing_sections(report);
    print_choices(out, result);
    print_failing_sections(report);
    print_section_contrasts(out, result);
    for (size_t i = 0; i < result->waiver_count; i++) {
        fputs(i ? "  " : "\nWaivers:\n  ", out);
        mx_print_waiver_use(out, &result->waivers[i]);
        fputc('\n', out);
    }
}

void mx_print_report(struct mx_terminal terminal, const struct mx_run_result *result)
{
    struct terminal_report report = {
        .filter = {select_new_cause}, .terminal = terminal, .result = result};
    /* An aborted run's answers may be misaligned with its cases, so none is reported. */
    if (!result->is_aborted)
        print_details(&report);
    if (result->section_count == 0)
        return;
    struct mxref_error reason;
    enum mx_verdict verdict = mx_run_result_get_verdict(result, &reason);
    fputc('\n', terminal.out);
    mx_print_coloured(terminal, mx_verdict_labels[verdict], verdict);
    fputs(": ", terminal.out);
    mx_print_totals(terminal.out, result);
    fputc('\n', terminal.out);
}
