/* Opens a file of arrays, or all the shards of a model. */
#ifndef MX_CONTAINER_CHECKPOINT_H
#define MX_CONTAINER_CHECKPOINT_H

#include "container/array_table.h"

constexpr int MX_MAX_FILES = 100000;

/*
 * `path` is a file, "-", an index of shards, or a model's directory. A file of no known format is
 * one raw array if `may_be_raw`. Call mx_checkpoint_close even after a failure.
 */
[[nodiscard]] bool mx_checkpoint_open(struct mx_checkpoint *checkpoint, const char *path,
                                      bool may_be_raw, struct mxref_error *error);

/*
 * If an index in the directory of `shard` lists it, `other_shards` receives that index as its first
 * file, and the other shards and their arrays. An array of an unreadable shard has a name but no
 * dtype. Otherwise `other_shards` is empty. Close it in any case.
 */
[[nodiscard]] bool mx_open_other_shards(struct mx_checkpoint *other_shards,
                                        const struct mx_checkpoint *shard,
                                        struct mxref_error *error);

#endif
