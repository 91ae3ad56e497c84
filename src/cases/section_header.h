/* The @ line that starts a section. */
#ifndef MX_CASES_SECTION_HEADER_H
#define MX_CASES_SECTION_HEADER_H

#include "cases/cases.h"

/* `*case_count` is MX_UNKNOWN_COUNT if the line has no cases=. */
[[nodiscard]] bool mx_parse_section_header(const char *text, size_t length,
                                           struct mx_section *section, uint64_t *case_count,
                                           struct mxref_error *error);

#endif
