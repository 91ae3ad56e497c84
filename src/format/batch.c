/* Allocation, slicing, copying and comparison of batches. */
#include "format/batch.h"

#include <string.h>

#include "base/memory.h"

constexpr size_t ARRAY_ALIGNMENT = 64;

static size_t get_array_size(const struct mx_port *port, size_t row_count)
{
    return mx_ceil_divide(row_count * mx_get_row_size(port), ARRAY_ALIGNMENT) * ARRAY_ALIGNMENT;
}

size_t mx_batch_get_size(const struct mx_section *section, enum mx_port_set port_set,
                         size_t row_count)
{
    size_t size = 0;
    for (int port = 0; port < MX_PORT_COUNT; port++)
        if (mx_is_port_in_set(port, port_set))
            size += get_array_size(&section->ports[port], row_count);
    return size;
}

void mx_batch_bind(struct mx_batch *batch, enum mx_port_set port_set, size_t row_count,
                   void *memory)
{
    char *next = memory;
    for (int port = 0; port < MX_PORT_COUNT; port++) {
        if (mx_is_port_in_set(port, port_set)) {
            batch->ports[port] = batch->section->ports[port].lane_count ? next : nullptr;
            next += get_array_size(&batch->section->ports[port], row_count);
        }
    }
}

void *mx_batch_allocate(struct mx_batch *batch, enum mx_port_set port_set, size_t row_count,
                        struct mxref_error *error)
{
    void *memory = mx_allocate(mx_batch_get_size(batch->section, port_set, row_count), 1, error);
    if (memory)
        mx_batch_bind(batch, port_set, row_count, memory);
    return memory;
}

struct mx_batch mx_batch_slice(const struct mx_batch *batch, size_t first_row, size_t row_count)
{
    struct mx_batch slice = {.section = batch->section, .row_count = row_count};
    for (int port = 0; port < MX_PORT_COUNT; port++)
        if (batch->ports[port])
            slice.ports[port] = mx_get_row(batch, port, first_row);
    return slice;
}

void mx_batch_copy(const struct mx_batch *destination, size_t first_row,
                   const struct mx_batch *source, enum mx_port_set port_set)
{
    for (int port = 0; port < MX_PORT_COUNT; port++) {
        size_t size = source->row_count * mx_get_row_size(&source->section->ports[port]);
        if (size && mx_is_port_in_set(port, port_set))
            memcpy(mx_get_row(destination, port, first_row), source->ports[port], size);
    }
}

bool mx_has_same_outputs(const struct mx_batch *a, const struct mx_batch *b, size_t first_row,
                         size_t row_count)
{
    for (int port = MX_FIRST_OUTPUT; port < MX_PORT_COUNT; port++) {
        size_t size = row_count * mx_get_row_size(&a->section->ports[port]);
        if (size &&
            memcmp(mx_get_row(a, port, first_row), mx_get_row(b, port, first_row), size) != 0)
            return false;
    }
    return true;
}
