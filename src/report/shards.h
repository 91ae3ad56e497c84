/* One result from the JSON reports of a run's shards. */
#ifndef MX_REPORT_SHARDS_H
#define MX_REPORT_SHARDS_H

#include "report/report.h"

constexpr int MX_MAX_REPORT_BYTES = 256 << 20;

/*
 * Merges the reports at `paths` into an empty `result`. `*run` gets the run's description, which
 * the caller releases, even on failure.
 */
[[nodiscard]] bool mx_merge_reports(struct mx_run_result *result, json_t **run, char *const *paths,
                                    size_t path_count, struct mxref_error *error);

#endif
