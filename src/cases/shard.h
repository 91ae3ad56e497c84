/* A shard is one of several parts of a run. Every section is split, to balance their cost. */
#ifndef MX_CASES_SHARD_H
#define MX_CASES_SHARD_H

#include "cases/cases.h"

constexpr int MX_MAX_SHARDS = 1 << 20;

/* A zeroed shard is the entire run. */
struct mx_shard {
    uint64_t index; /* from 0 */
    uint64_t count;
};

/* Parses "I/N", where I counts from 1. */
[[nodiscard]] bool mx_shard_parse(struct mx_shard *shard, const char *text,
                                  struct mxref_error *error);

/* A shard's consecutive cases among `case_count`. The first shards get the remainder. */
struct mx_case_range {
    uint64_t first, count;
};
struct mx_case_range mx_shard_get_range(struct mx_shard shard, uint64_t case_count);

/* Hashes of all that has been read, including other shards' cases. `merge` compares them. */
struct mx_digests {
    uint64_t cases;
    uint64_t answers; /* only with yields_unselected, since other shards' answers are then read */
};

/*
 * Wraps and owns `inner`, which may be nullptr. Other shards' cases are omitted or, with
 * `yields_unselected`, yielded with is_selected false.
 */
struct mx_source *mx_open_shard_source(struct mx_source *inner, struct mx_shard shard,
                                       bool yields_unselected, struct mx_digests *digests,
                                       struct mxref_error *error);

#endif
