/* The reports of a run of cases, made from its result and its invocation. */
#ifndef MX_REPORT_REPORT_H
#define MX_REPORT_REPORT_H

#include "gen/gen.h"
#include "harness/harness.h"
#include "report/document.h"

struct mx_invocation {
    const char *program;
    const char *cases_path; /* a file's path; NULL for generated cases */
    struct mx_selection selection;
    struct mx_stimulus stimulus;
    struct mx_dut_options implementation;
    struct mx_digests digests; /* of the files, if they are split into shards */
    uint64_t selected_line;    /* of FILE:LINE, or 0 */
    bool checks_stored_outputs;
};

/* Sets each cause's repro_command: the shell command that reruns its example case. */
[[nodiscard]] bool mx_add_reproduce_commands(const struct mx_run_result *result,
                                             const struct mx_invocation *invocation,
                                             struct mxref_error *error);

/* What the shards of one run have in common, as an object of strings. */
json_t *mx_describe_run(const struct mx_invocation *invocation, const struct mx_run_result *result);

/* Plain text that every report format uses. Only mx_print_failure ends with a newline. */
void mx_print_counts(FILE *out, const struct mx_section_result *section);
void mx_print_totals(FILE *out, const struct mx_run_result *result);
void mx_print_choice(FILE *out, const struct mx_choice_summary *summary);
void mx_print_waiver_use(FILE *out, const struct mx_waiver_usage *usage);
void mx_print_cause(FILE *out, const struct mx_section_result *section,
                    const struct mx_cause *cause);
void mx_print_failure(FILE *out, const struct mx_cause *cause, bool is_from_file, bool is_verbose);

/* Selects the causes whose example case is printed. */
struct mx_case_filter {
    bool (*is_selected)(struct mx_case_filter *filter, const struct mx_cause *cause);
};
/* Prints a failing section's causes, each with its case if `filter` is null or selects it. */
void mx_print_diagnosis(FILE *out, const struct mx_run_result *result,
                        const struct mx_section_result *section, struct mx_case_filter *filter);

extern const char *const mx_outcome_names[];

/*
 * The terminal report, without the reason for no verdict. Unless is_verbose, each cause gets one
 * example case per operation.
 */
void mx_print_report(struct mx_terminal terminal, const struct mx_run_result *result);

/* For mx_write_document. `record` is a struct mx_run_result. */
extern const struct mx_record_kind mx_run_record_kind;
json_t *mx_build_result_json(const void *record);
void mx_write_result_html(const struct mx_markup *markup, const void *record);

#endif
