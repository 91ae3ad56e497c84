/* The report of `mxref identify`. */
#ifndef MX_REPORT_INFERRED_KEYS_H
#define MX_REPORT_INFERRED_KEYS_H

#include <stdio.h>

#include "identify/identify.h"

/* `shape` has the keys that select the sections to which `inferred` applies. */
void mx_print_inferred_keys(FILE *out, const struct mx_inferred_keys *inferred,
                            const struct mx_keys *shape, const struct mx_run_result *result);

#endif
