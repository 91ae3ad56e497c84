/* Expands a selection into the sections to test. */
#ifndef MX_GEN_PLAN_H
#define MX_GEN_PLAN_H

#include "format/selection.h"

struct mx_plan {
    struct mx_section *sections;
    size_t section_count;
};

enum mx_plan_scope {
    MX_PLAN_CORE,    /* the sections that the specification requires or recommends */
    MX_PLAN_EXTENDED /* and those with addends, mixed formats, other lengths and tensor scales */
};

/* Lists the sections of `scope` under the selection's keys. */
[[nodiscard]] bool mx_plan_init(struct mx_plan *plan, const struct mx_selection *selection,
                                enum mx_plan_scope scope, struct mxref_error *error);
void mx_plan_free(struct mx_plan *plan);

#endif
