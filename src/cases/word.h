/* Fields packed into one hex word: each takes whole bytes, and the first is most significant. */
#ifndef MX_CASES_WORD_H
#define MX_CASES_WORD_H

#include "cases/cases.h"

static inline size_t mx_get_field_byte_count(const struct mx_port *port)
{
    return ((size_t)port->bit_width + 7) / 8;
}

size_t mx_get_word_byte_count(const struct mx_section *section, enum mx_port_set port_set);

/*
 * Parses exactly 2 * mx_get_word_byte_count `digits` into the inputs or outputs of `row`. `scratch`
 * is reused between calls.
 */
[[nodiscard]] bool mx_parse_word(const char *digits, enum mx_port_set port_set,
                                 const struct mx_cases *cases, size_t row,
                                 struct mx_buffer *scratch, struct mxref_error *error);

#endif
