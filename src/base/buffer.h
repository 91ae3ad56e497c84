/* A growable byte buffer. A zeroed buffer is empty. */
#ifndef MX_BASE_BUFFER_H
#define MX_BASE_BUFFER_H

#include "base/error.h"

struct mx_buffer {
    char *bytes;
    size_t length, capacity;
};

/* Returns capacity for byte_count more bytes, or nullptr. The caller then increases `length`. */
char *mx_buffer_reserve(struct mx_buffer *buffer, size_t byte_count, struct mxref_error *error);

void mx_buffer_free(struct mx_buffer *buffer);

#endif
