/* Golden vectors as a case file. */
#ifndef MX_EXPORT_CASE_FILE_H
#define MX_EXPORT_CASE_FILE_H

#include "base/output.h"
#include "engine/engine.h"
#include "gen/gen.h"

struct mx_export_options {
    struct mx_stimulus stimulus;
    struct mx_engine engine;
    bool omits_outputs;    /* exactly what a filter reads */
    bool omits_free_cases; /* only the cases with exactly one conforming answer */
};

[[nodiscard]] bool mx_export_cases(struct mx_output *output, const struct mx_section *sections,
                                   size_t section_count, const struct mx_export_options *options,
                                   struct mxref_error *error);

#endif
