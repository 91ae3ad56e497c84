/* An output file that replaces the old one only when it is complete. */
#ifndef MX_BASE_OUTPUT_H
#define MX_BASE_OUTPUT_H

#include <limits.h>
#include <stdio.h>

#include "base/error.h"

struct mx_output {
    FILE *stream;
    const char *name;              /* for messages */
    char target_path[PATH_MAX];    /* the path with links followed */
    char temporary_path[PATH_MAX]; /* empty when writing directly to a device or a pipe */
};

/* "-" is standard output. */
[[nodiscard]] bool mx_output_open(struct mx_output *output, const char *path,
                                  struct mxref_error *error);

[[nodiscard]] bool mx_output_write(struct mx_output *output, const void *bytes, size_t length,
                                   struct mxref_error *error);

/* Renames the file to its target if is_complete and no write failed; else removes it and fails. */
[[nodiscard]] bool mx_output_close(struct mx_output *output, bool is_complete,
                                   struct mxref_error *error);

#endif
