/* Parses a case from command-line arguments: numbers or bits, with defaults for omitted fields. */
#ifndef MX_EXPLAIN_VALUE_PARSER_H
#define MX_EXPLAIN_VALUE_PARSER_H

#include "cases/cases.h"

/* The cases, and the parser's assumptions that the user should see. */
struct mx_parsed_values {
    struct mx_cases cases;
    size_t defaulted_count; /* omitted fields */
    size_t rounded_count;   /* numbers that their type cannot represent */
    struct mx_excerpt first_rounded;
    struct mx_excerpt ambiguous_token; /* parsed as bits, but also a valid number */
};

/*
 * docs/diagnosis.md has the syntax. If a case has one field, each value is a separate case.
 * Call mx_cases_free even if this fails.
 */
[[nodiscard]] bool mx_parse_case_values(struct mx_parsed_values *parsed,
                                        const struct mx_section *section, char *const *arguments,
                                        size_t argument_count, struct mxref_error *error);

#endif
