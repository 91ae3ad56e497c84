/* An input file or pipe, optionally rewindable. */
#ifndef MX_CASES_FILE_H
#define MX_CASES_FILE_H

#include <sys/types.h>

#include "base/error.h"

/* Copies of a rewindable mx_file share the descriptor, but each has its own offset. */
struct mx_file {
    const char *name;
    int descriptor;
    bool is_rewindable;
    off_t offset;
};

/* "-" is standard input. With `is_rewindable`, a pipe is first copied to a temporary file. */
[[nodiscard]] bool mx_file_open(struct mx_file *file, const char *path, bool is_rewindable,
                                struct mxref_error *error);

/* As read(2), but sets `error` on failure. */
[[nodiscard]] ssize_t mx_file_read(struct mx_file *file, char *bytes, size_t capacity,
                                   struct mxref_error *error);

void mx_file_close(struct mx_file *file);

/* Whether another process would find the same regular file at `path`. */
bool mx_can_reopen(const char *path);

#endif
