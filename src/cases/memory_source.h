/* Cases in memory, as a source. */
#ifndef MX_CASES_MEMORY_SOURCE_H
#define MX_CASES_MEMORY_SOURCE_H

#include "cases/cases.h"

/*
 * Yields one section per batch; `batches` must outlive the source. Locations count from 0 across
 * all.
 */
struct mx_source *mx_open_memory_source(const struct mx_batch *batches, size_t batch_count,
                                        struct mxref_error *error);

#endif
