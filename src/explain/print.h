/* Prints the explanation of one case, step by step. */
#ifndef MX_EXPLAIN_PRINT_H
#define MX_EXPLAIN_PRINT_H

#include <stdio.h>

#include "explain/explanation.h"
#include "explain/value_parser.h"

/* Prints the @ line, and notes on how the values were parsed. `parsed` may be nullptr. */
void mx_print_preamble(FILE *out, const struct mx_section *section,
                       const struct mx_parsed_values *parsed);

/* Fails only if an allocation fails. */
[[nodiscard]] bool mx_print_explanation(FILE *out, const struct mx_explanation *explanation,
                                        struct mx_explain_options options,
                                        struct mxref_error *error);

#endif
