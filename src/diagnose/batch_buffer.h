/* A batch that owns its memory and grows as rows are appended. */
#ifndef MX_DIAGNOSE_BATCH_BUFFER_H
#define MX_DIAGNOSE_BATCH_BUFFER_H

#include "format/batch.h"

/* Zeroed, with batch.section set, it is empty. Growth invalidates slices of `batch`. */
struct mx_batch_buffer {
    struct mx_batch batch;
    size_t capacity; /* in rows */
    void *memory;
};

/* Grows the arrays of `ports` to at least `row_count` rows. Pass the same `ports` in every call. */
[[nodiscard]] bool mx_batch_buffer_reserve(struct mx_batch_buffer *buffer, enum mx_port_set ports,
                                           size_t row_count, struct mxref_error *error);

/* Appends all ports of one row of `source`, which has the same fields and is not in `buffer`. */
[[nodiscard]] bool mx_batch_buffer_append(struct mx_batch_buffer *buffer,
                                          const struct mx_batch *source, size_t row,
                                          struct mxref_error *error);

/* Leaves the buffer empty, with the same section. */
void mx_batch_buffer_free(struct mx_batch_buffer *buffer);

#endif
