/* The dtype of a section, and the packing of a case into a record. */
#include "export/npy_record.h"

#include <inttypes.h>
#include <string.h>

#include "base/memory.h"
#include "container/array.h"

static size_t get_word_size(const struct mx_port *port)
{
    return MX_MIN(port->field_size, sizeof(uint64_t));
}

static bool has_lanes(const struct mx_section *section, enum mx_port_id port)
{
    const struct mx_operation_info *operation = &mx_operations[section->operation];
    if (mx_is_port_in_set(port, MX_OUTPUTS))
        return operation->has_blocks && !operation->is_reduction;
    return operation->has_blocks && (port == MX_X || port == MX_X_SCALE || port == MX_Y ||
                                     port == MX_Y_SCALE || port == MX_RANDOM);
}

/* A floating-point dtype where NumPy has one, and otherwise an unsigned integer for the bits. */
static char *format_port_dtype(char *cursor, const struct mx_section *section, enum mx_port_id id)
{
    const struct mx_port *port = &section->ports[id];
    bool is_float =
        port->type && port->field_size > 1 && mx_get_storage_dtype(port->type)->npy_descr;
    size_t size = get_word_size(port), length = has_lanes(section, id) ? port->lane_count : 0;
    if (port->field_size > size)
        length = port->field_size / size;
    cursor += sprintf(cursor, ", ('%s', '%c%c%zu'", mx_get_exported_port_name(section, id),
                      size > 1 ? '<' : '|', is_float ? 'f' : 'u', size);
    return cursor + (length ? sprintf(cursor, ", (%zu,))", length) : sprintf(cursor, ")"));
}

struct mx_npy_dictionary mx_npy_format_dictionary(const struct mx_section *section,
                                                  enum mx_port_set port_set)
{
    struct mx_npy_dictionary dictionary;
    char *cursor = dictionary.text;
    cursor +=
        sprintf(cursor, MX_NPY_HEADER_START "%d @ %s', 'free'), '|b1'), ('family', '|S%zu')",
                MX_EXPORT_VERSION, mx_format_section(section).text, sizeof(struct mx_family_name));
    for (int port = 0; port < MX_PORT_COUNT; port++)
        if (mx_is_port_in_set(port, port_set) && section->ports[port].lane_count)
            cursor = format_port_dtype(cursor, section, port);
    stpcpy(cursor, "], 'fortran_order': False, 'shape': (");
    return dictionary;
}

size_t mx_npy_get_record_size(const struct mx_section *section, enum mx_port_set port_set)
{
    size_t size = MX_NPY_FIRST_PORT_OFFSET;
    for (int port = 0; port < MX_PORT_COUNT; port++)
        if (mx_is_port_in_set(port, port_set))
            size += mx_get_row_size(&section->ports[port]);
    return size;
}

void mx_npy_pack(uint8_t *record, const struct mx_batch *batch, size_t row,
                 enum mx_port_set port_set)
{
    record += MX_NPY_FIRST_PORT_OFFSET;
    for (int id = 0; id < MX_PORT_COUNT; id++) {
        const struct mx_port *port = &batch->section->ports[id];
        size_t size = get_word_size(port);
        for (size_t i = 0; mx_is_port_in_set(id, port_set) && i * size < mx_get_row_size(port);
             i++) {
            uint64_t word = mx_get_field(batch, id, row, i);
            for (size_t byte = 0; byte < size; byte++)
                *record++ = (uint8_t)(word >> 8 * byte);
        }
    }
}

bool mx_npy_unpack(const uint8_t *record, const struct mx_batch *batch, size_t row,
                   enum mx_port_set port_set, struct mxref_error *error)
{
    record += MX_NPY_FIRST_PORT_OFFSET;
    for (int id = 0; id < MX_PORT_COUNT; id++) {
        const struct mx_port *port = &batch->section->ports[id];
        size_t size = get_word_size(port);
        for (size_t i = 0; mx_is_port_in_set(id, port_set) && i * size < mx_get_row_size(port);
             i++) {
            uint64_t word = 0;
            for (size_t byte = 0; byte < size; byte++)
                word |= (uint64_t)*record++ << 8 * byte;
            if (word > mx_get_word_mask(port, i))
                return MX_FAIL(error, "'%s' holds 0x%" PRIx64 ", which is too wide for its %d bits",
                               mx_get_exported_port_name(batch->section, id), word,
                               port->bit_width);
            mx_set_field(batch, id, row, i, word);
        }
    }
    return true;
}
