/* Adding one shard's results to those of the shards before it. */
#ifndef MX_RESULT_MERGE_H
#define MX_RESULT_MERGE_H

#include "result/result.h"

/*
 * Adds `shard` to `merged`, and takes ownership of the causes and arrays that it keeps. The shard's
 * causes must have been initialized with merged->section.
 */
[[nodiscard]] bool mx_section_result_merge(struct mx_section_result *merged,
                                           struct mx_section_result *shard,
                                           struct mxref_error *error);

void mx_choice_summary_merge(struct mx_choice_summary *merged,
                             const struct mx_choice_summary *shard);

#endif
