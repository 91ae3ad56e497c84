/* Formats sections and cases as the lines of a case file. */
#ifndef MX_CASES_WRITER_H
#define MX_CASES_WRITER_H

#include "cases/cases.h"

/* A field's digits, padded to whole bytes, with a terminator. */
struct mx_hex_text {
    char text[MX_MAX_FIXED_BITS / 4 + 8];
};
struct mx_hex_text mx_format_field_hex(const struct mx_batch *batch, enum mx_port_id port,
                                       size_t row, size_t lane);

/* Appends the @ line. A `case_count` of MX_UNKNOWN_COUNT is omitted. */
[[nodiscard]] bool mx_write_section_header(struct mx_buffer *out, const struct mx_section *section,
                                           uint64_t case_count, struct mxref_error *error);

/* Appends one case. With a `family`, a comment gives that and, if `is_free`, the word "free". */
[[nodiscard]] bool mx_write_case(struct mx_buffer *out, const struct mx_batch *batch, size_t row,
                                 enum mx_port_set port_set, const char *family, bool is_free,
                                 struct mxref_error *error);

/* Appends one line per row, with no comments. */
[[nodiscard]] bool mx_write_rows(struct mx_buffer *out, const struct mx_batch *batch,
                                 enum mx_port_set port_set, struct mxref_error *error);

#endif
