/* Cases of one section in memory: an array for each port. */
#ifndef MX_FORMAT_BATCH_H
#define MX_FORMAT_BATCH_H

#include "format/section.h"

/*
 * A view, which owns nothing. Each array holds row 0's fields, then row 1's, and so on, each an
 * unsigned integer of its port's size. A field over 64 bits is uint64_t words, low word first.
 */
struct mx_batch {
    const struct mx_section *section;
    size_t row_count;
    void *ports[MX_PORT_COUNT];
};

static inline size_t mx_get_row_size(const struct mx_port *port)
{
    return port->lane_count * port->field_size;
}

static inline void *mx_get_row(const struct mx_batch *batch, enum mx_port_id port, size_t row)
{
    return (char *)batch->ports[port] + row * mx_get_row_size(&batch->section->ports[port]);
}

/* Field `index` of an array of fields of `size` bytes; if they are wider than 8, word `index`. */
static inline uint64_t mx_load_field(const void *fields, size_t size, size_t index)
{
    switch (size) {
    case 1:
        return ((const uint8_t *)fields)[index];
    case 2:
        return ((const uint16_t *)fields)[index];
    case 4:
        return ((const uint32_t *)fields)[index];
    default:
        return ((const uint64_t *)fields)[index];
    }
}

static inline void mx_store_field(void *fields, size_t size, size_t index, uint64_t bits)
{
    switch (size) {
    case 1:
        ((uint8_t *)fields)[index] = (uint8_t)bits;
        break;
    case 2:
        ((uint16_t *)fields)[index] = (uint16_t)bits;
        break;
    case 4:
        ((uint32_t *)fields)[index] = (uint32_t)bits;
        break;
    default:
        ((uint64_t *)fields)[index] = bits;
    }
}

static inline uint64_t mx_get_field(const struct mx_batch *batch, enum mx_port_id port, size_t row,
                                    size_t lane)
{
    return mx_load_field(mx_get_row(batch, port, row), batch->section->ports[port].field_size,
                         lane);
}

static inline void mx_set_field(const struct mx_batch *batch, enum mx_port_id port, size_t row,
                                size_t lane, uint64_t bits)
{
    mx_store_field(mx_get_row(batch, port, row), batch->section->ports[port].field_size, lane,
                   bits);
}

/* A field is one word, unless it is over 64 bits. */
static inline size_t mx_get_words_per_field(const struct mx_port *port)
{
    return port->field_size > sizeof(uint64_t) ? port->field_size / sizeof(uint64_t) : 1;
}

/* The bits that word `index` of a port may have set. */
static inline uint64_t mx_get_word_mask(const struct mx_port *port, size_t index)
{
    return mx_make_low_mask(port->bit_width - (int)(index % mx_get_words_per_field(port)) * 64);
}

static inline size_t mx_count_port_words(const struct mx_section *section,
                                         enum mx_port_set port_set)
{
    size_t count = 0;
    for (int port = 0; port < MX_PORT_COUNT; port++)
        if (mx_is_port_in_set(port, port_set))
            count +=
                section->ports[port].lane_count * mx_get_words_per_field(&section->ports[port]);
    return count;
}

/* The bytes that mx_batch_bind needs for row_count rows. */
size_t mx_batch_get_size(const struct mx_section *section, enum mx_port_set port_set,
                         size_t row_count);

/* Points the ports of port_set into `memory`, which must be aligned for uint64_t. */
void mx_batch_bind(struct mx_batch *batch, enum mx_port_set port_set, size_t row_count,
                   void *memory);

/* Binds port_set to zeroed arrays. The caller frees the result, which is nullptr on failure. */
[[nodiscard]] void *mx_batch_allocate(struct mx_batch *batch, enum mx_port_set port_set,
                                      size_t row_count, struct mxref_error *error);

struct mx_batch mx_batch_slice(const struct mx_batch *batch, size_t first_row, size_t row_count);

/* Copies port_set of every row of `source` to the rows of `destination` from first_row on. */
void mx_batch_copy(const struct mx_batch *destination, size_t first_row,
                   const struct mx_batch *source, enum mx_port_set port_set);

/* Whether two batches of one section have the same outputs in row_count rows from first_row. */
bool mx_has_same_outputs(const struct mx_batch *a, const struct mx_batch *b, size_t first_row,
                         size_t row_count);

#endif
