/* Growth of a byte buffer. */
#include "base/buffer.h"

#include <stdlib.h>

#include "base/memory.h"

char *mx_buffer_reserve(struct mx_buffer *buffer, size_t byte_count, struct mxref_error *error)
{
    if (!buffer->bytes || byte_count > buffer->capacity - buffer->length) {
        size_t capacity = MX_MAX(buffer->length + byte_count + 1, 2 * buffer->length);
        char *bytes = realloc(buffer->bytes, capacity);
        if (!bytes) {
            mx_error_set(error, "out of memory");
            return nullptr;
        }
        buffer->bytes = bytes;
        buffer->capacity = capacity;
    }
    return buffer->bytes + buffer->length;
}

void mx_buffer_free(struct mx_buffer *buffer)
{
    free(buffer->bytes);
    *buffer = (struct mx_buffer){0};
}
