/* Splits a hex word into fields for the field parser. */
#include "cases/word.h"

#include <string.h>

#include "cases/fields.h"

size_t mx_get_word_byte_count(const struct mx_section *section, enum mx_port_set port_set)
{
    size_t byte_count = 0;
    for (int port = 0; port < MX_PORT_COUNT; port++)
        if (mx_is_port_in_set(port, port_set))
            byte_count +=
                section->ports[port].lane_count * mx_get_field_byte_count(&section->ports[port]);
    return byte_count;
}

bool mx_parse_word(const char *digits, enum mx_port_set port_set, const struct mx_cases *cases,
                   size_t row, struct mx_buffer *scratch, struct mxref_error *error)
{
    const struct mx_section *section = cases->batch.section;
    char *line = mx_buffer_reserve(scratch, 3 * mx_get_word_byte_count(section, port_set), error),
         *cursor = line;
    if (!line)
        return false;
    for (struct mx_segment segment = {0};
         mx_advance_segment(section, port_set == MX_OUTPUTS, &segment);) {
        size_t length = 2 * mx_get_field_byte_count(&section->ports[segment.port]);
        for (size_t i = 0; i < segment.lane_count; i++, digits += length) {
            cursor = mempcpy(cursor, digits, length);
            *cursor++ = ' ';
        }
    }
    enum mx_hex_prefix prefix = MX_PREFIX_NEVER;
    size_t length = (size_t)(cursor - line);
    return port_set == MX_OUTPUTS
               ? mx_parse_answer(line, length, &prefix, cases, row, error)
               : mx_parse_inputs(line, length, &prefix, &cases->batch, row, error);
}
