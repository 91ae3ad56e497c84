/* What only the files of this directory share: the JSON form of a run result, and the plots. */
#ifndef MX_REPORT_PRIVATE_H
#define MX_REPORT_PRIVATE_H

#include "report/report.h"

/* The JSON name of each member of struct mx_counts. The table ends with a NULL name. */
struct mx_count_name {
    const char *name;
    size_t offset;
};
extern const struct mx_count_name mx_count_names[];

/* The JSON name of each output port, from MX_FIRST_OUTPUT. The table ends with NULL. */
extern const char *const mx_output_names[];

/* Merges the sections, choices and waivers of `report` into `result`. */
[[nodiscard]] bool mx_run_result_merge_json(struct mx_run_result *result, json_t *report,
                                            struct mxref_error *error);

/* Inline SVG: the model's rounding as a step function, and the mismatches. Empty without data. */
void mx_plot_rounding_steps(FILE *out, const struct mx_section_result *section);

/* Inline SVG: the mismatch count of each lane. Empty without data. */
void mx_plot_lane_histogram(FILE *out, const struct mx_section_result *section);

#endif
