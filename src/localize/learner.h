/* Learns a few short conditions that separate a table's failed rows from its passing rows. */
#ifndef MX_LOCALIZE_LEARNER_H
#define MX_LOCALIZE_LEARNER_H

#include "localize/condition.h"
#include "result/localization.h"

struct mx_learner_options {
    /* Failed rows of one case are not independent, so they count as one observation. */
    size_t failed_case_count;
    double min_evidence; /* the bits that a condition must save beyond its own description */
};

/* A row belongs to the first condition that it satisfies. */
struct mx_condition_list {
    size_t count;
    struct mx_condition conditions[MX_MAX_CONDITION_COUNT];
    struct mx_row_counts totals, remainder; /* of all rows, and of those that satisfy none */
};

/* `list` points into `table`, and is empty if no condition is significant. */
[[nodiscard]] bool mx_learn_conditions(struct mx_condition_list *list,
                                       const struct mx_feature_table *table,
                                       struct mx_learner_options options,
                                       struct mxref_error *error);

/* Returns the index of the row's condition, or list->count. */
size_t mx_find_row_condition(const struct mx_condition_list *list, size_t row);

#endif
