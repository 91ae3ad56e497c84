/* Reading the hex fields of a case or an answer. */
#ifndef MX_CASES_FIELDS_H
#define MX_CASES_FIELDS_H

#include "cases/cases.h"

/* A file has 0x on every field or on none, since "0x" can also be a simulator's unknown digit. */
enum mx_hex_prefix {
    MX_PREFIX_UNDETERMINED,
    MX_PREFIX_NEVER,
    MX_PREFIX_ALWAYS
};

/* Each parses all of `text` into `row`, and sets `*prefix` if it is MX_PREFIX_UNDETERMINED. */
[[nodiscard]] bool mx_parse_inputs(const char *text, size_t length, enum mx_hex_prefix *prefix,
                                   const struct mx_batch *batch, size_t row,
                                   struct mxref_error *error);
[[nodiscard]] bool mx_parse_answer(const char *text, size_t length, enum mx_hex_prefix *prefix,
                                   const struct mx_cases *cases, size_t row,
                                   struct mxref_error *error);

/* Parses one input field, with or without 0x. */
[[nodiscard]] bool mx_parse_field(const char *token, const struct mx_port *port, void *field,
                                  struct mxref_error *error);

#endif
