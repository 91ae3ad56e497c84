/* Localizes a fault by the keys that separate an operation's failing sections from those that pass.
 */
#ifndef MX_LOCALIZE_SECTION_CONTRAST_H
#define MX_LOCALIZE_SECTION_CONTRAST_H

#include "result/result.h"

struct mx_contrast_text {
    char text[512];
};

/* Empty unless one condition holds in every failing section, and in none that passes. */
struct mx_contrast_text mx_describe_section_contrast(const struct mx_run_result *result,
                                                     enum mx_operation operation);

#endif
