/* Formats fields in hexadecimal, a byte at a time from a table. */
#include "cases/writer.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/memory.h"

#define HEX_PAIRS(digit)                                                                           \
    digit "0" digit "1" digit "2" digit "3" digit "4" digit "5" digit "6" digit "7" digit          \
          "8" digit "9" digit "a" digit "b" digit "c" digit "d" digit "e" digit "f"

static inline void write_byte(char *cursor, uint8_t byte)
{
    static const char pairs[] =
        HEX_PAIRS("0") HEX_PAIRS("1") HEX_PAIRS("2") HEX_PAIRS("3") HEX_PAIRS("4") HEX_PAIRS("5")
            HEX_PAIRS("6") HEX_PAIRS("7") HEX_PAIRS("8") HEX_PAIRS("9") HEX_PAIRS("a")
                HEX_PAIRS("b") HEX_PAIRS("c") HEX_PAIRS("d") HEX_PAIRS("e") HEX_PAIRS("f");
    memcpy(cursor, pairs + 2 * byte, 2);
}

static inline char *write_narrow_fields(char *cursor, const void *fields, size_t size,
                                        size_t byte_count, size_t count)
{
    for (size_t i = 0; i < count; i++, cursor += 2 * byte_count + 1) {
        uint32_t value = (uint32_t)mx_load_field(fields, size, i);
#pragma GCC unroll 4
        for (size_t byte = 0; byte < byte_count; byte++)
            write_byte(cursor + 2 * byte, (uint8_t)(value >> 8 * (byte_count - 1 - byte)));
        cursor[2 * byte_count] = ' ';
    }
    return cursor;
}

static char *write_wide_field(char *cursor, const uint64_t *words, size_t byte_count)
{
    for (size_t byte = byte_count; byte-- > 0; cursor += 2)
        write_byte(cursor, (uint8_t)(words[byte / 8] >> byte % 8 * 8));
    *cursor = ' ';
    return cursor + 1;
}

/* Each field is followed by a space. */
static char *write_segment(char *cursor, const struct mx_batch *batch, size_t row,
                           struct mx_segment segment)
{
    const struct mx_port *port = &batch->section->ports[segment.port];
    const char *fields =
        (char *)mx_get_row(batch, segment.port, row) + segment.first_lane * port->field_size;
    size_t byte_count = mx_ceil_divide((size_t)port->bit_width, 8);
    switch (port->field_size) {
    case 1:
        return write_narrow_fields(cursor, fields, 1, 1, segment.lane_count);
    case 2:
        return write_narrow_fields(cursor, fields, 2, 2, segment.lane_count);
    case 4:
        return byte_count == 4
                   ? write_narrow_fields(cursor, fields, 4, 4, segment.lane_count)
                   : write_narrow_fields(cursor, fields, 4, byte_count, segment.lane_count);
    default:
        for (size_t i = 0; i < segment.lane_count; i++)
            cursor = write_wide_field(cursor, (const uint64_t *)(fields + i * port->field_size),
                                      byte_count);
        return cursor;
    }
}

static char *write_ports(char *cursor, const struct mx_batch *batch, size_t row, bool is_output)
{
    for (struct mx_segment segment = {0}; mx_advance_segment(batch->section, is_output, &segment);)
        cursor = write_segment(cursor, batch, row, segment);
    return cursor;
}

struct mx_hex_text mx_format_field_hex(const struct mx_batch *batch, enum mx_port_id port,
                                       size_t row, size_t lane)
{
    struct mx_hex_text hex;
    write_segment(hex.text, batch, row, (struct mx_segment){port, lane, 1})[-1] = '\0';
    return hex;
}

bool mx_write_section_header(struct mx_buffer *out, const struct mx_section *section,
                             uint64_t count, struct mxref_error *error)
{
    struct mx_keys_text keys = mx_format_section(section);
    size_t capacity = sizeof keys.text + 32;
    char *cursor = mx_buffer_reserve(out, capacity, error);
    if (!cursor)
        return false;
    out->length +=
        (size_t)(count == MX_UNKNOWN_COUNT
                     ? snprintf(cursor, capacity, "@ %s\n", keys.text)
                     : snprintf(cursor, capacity, "@ %s cases=%" PRIu64 "\n", keys.text, count));
    return true;
}

static size_t get_max_line_length(const struct mx_section *section)
{
    size_t length = sizeof(struct mx_family_name) + 32;
    for (int port = 0; port < MX_PORT_COUNT; port++)
        length += section->ports[port].lane_count * (2 * section->ports[port].field_size + 1);
    return length;
}

static char *write_line(char *cursor, const struct mx_batch *batch, size_t row,
                        enum mx_port_set port_set, const char *family, bool is_free)
{
    if (port_set & MX_INPUTS)
        cursor = write_ports(cursor, batch, row, false);
    if (port_set == MX_ALL_PORTS)
        cursor = stpcpy(cursor, ": ");
    if (port_set & MX_OUTPUTS)
        cursor = write_ports(cursor, batch, row, true);
    if (family)
        cursor = stpcpy(stpcpy(stpcpy(cursor, "# "), family), is_free ? " free " : " ");
    cursor[-1] = '\n';
    return cursor;
}

bool mx_write_case(struct mx_buffer *out, const struct mx_batch *batch, size_t row,
                   enum mx_port_set port_set, const char *family, bool is_free,
                   struct mxref_error *error)
{
    char *cursor = mx_buffer_reserve(out, get_max_line_length(batch->section), error);
    if (cursor)
        out->length += (size_t)(write_line(cursor, batch, row, port_set, family, is_free) - cursor);
    return cursor != nullptr;
}

bool mx_write_rows(struct mx_buffer *out, const struct mx_batch *batch, enum mx_port_set port_set,
                   struct mxref_error *error)
{
    char *cursor =
        mx_buffer_reserve(out, batch->row_count * get_max_line_length(batch->section), error);
    if (!cursor)
        return false;
    for (size_t row = 0; row < batch->row_count; row++)
        cursor = write_line(cursor, batch, row, port_set, nullptr, false);
    out->length = (size_t)(cursor - out->bytes);
    return true;
}
