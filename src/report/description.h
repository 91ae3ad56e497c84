/* A cause's description as text and as JSON. json_reader.c reads the latter. */
#ifndef MX_REPORT_DESCRIPTION_H
#define MX_REPORT_DESCRIPTION_H

#include <jansson.h>
#include <stdio.h>

#include "result/result.h"

extern const char *const mx_scope_names[MX_SCOPE_COUNT];

/* Starts an indented line of a cause. */
void mx_print_label(FILE *out, const char *label);

/* Prints the effect and each condition on a line of its own. */
void mx_print_description(FILE *out, const struct mx_section_result *section,
                          const struct mx_cause *cause);

json_t *mx_build_description_json(const struct mx_localization *description);

#endif
