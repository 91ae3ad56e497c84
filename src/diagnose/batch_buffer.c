/* Geometric growth of an owning batch. */
#include "diagnose/batch_buffer.h"

#include "base/memory.h"

constexpr size_t MIN_APPEND_CAPACITY = 64;

bool mx_batch_buffer_reserve(struct mx_batch_buffer *buffer, enum mx_port_set ports,
                             size_t row_count, struct mxref_error *error)
{
    if (row_count <= buffer->capacity)
        return true;
    struct mx_batch_buffer larger = {.batch = buffer->batch,
                                     .capacity = MX_MAX(row_count, 2 * buffer->capacity)};
    larger.memory = mx_batch_allocate(&larger.batch, ports, larger.capacity, error);
    if (!larger.memory)
        return false;
    mx_batch_copy(&larger.batch, 0, &buffer->batch, ports);
    free(buffer->memory);
    *buffer = larger;
    return true;
}

bool mx_batch_buffer_append(struct mx_batch_buffer *buffer, const struct mx_batch *source,
                            size_t row, struct mxref_error *error)
{
    size_t row_count = MX_MAX(buffer->batch.row_count + 1, MIN_APPEND_CAPACITY);
    if (!mx_batch_buffer_reserve(buffer, MX_ALL_PORTS, row_count, error))
        return false;
    const struct mx_batch source_row = mx_batch_slice(source, row, 1);
    mx_batch_copy(&buffer->batch, buffer->batch.row_count++, &source_row, MX_ALL_PORTS);
    return true;
}

void mx_batch_buffer_free(struct mx_batch_buffer *buffer)
{
    free(buffer->memory);
    *buffer = (struct mx_batch_buffer){.batch = {.section = buffer->batch.section}};
}
