/* The effect and the conditions of a cause's failures. Every count is exact for its sample. */
#ifndef MX_RESULT_LOCALIZATION_H
#define MX_RESULT_LOCALIZATION_H

#include <stddef.h>
#include <stdint.h>

constexpr int MX_MAX_CONDITION_COUNT = 3;

/* Of cases or, if the output has several lanes, of elements. */
struct mx_outcome_counts {
    uint64_t failed, passed;
};

struct mx_effect {
    char text[288];       /* such as "the answer has the opposite sign"; empty if there is none */
    uint64_t match_count; /* the failures of which it is true */
};

struct mx_described_condition {
    char text[640];
    struct mx_outcome_counts counts; /* of those that satisfy it, and no earlier condition */
    struct mx_effect effect;         /* only if the failures have no common effect */
};

enum mx_localization_scope {
    MX_SCOPE_SOLE_CAUSE, /* no other cause has failures in this output */
    MX_SCOPE_OWN_FAILURES,
    MX_SCOPE_ALL_CAUSES,
    MX_SCOPE_COUNT
};

/* Empty when zeroed. */
struct mx_localization {
    uint64_t case_count; /* of the sample */
    enum mx_localization_scope scope;
    struct mx_outcome_counts totals;
    struct mx_effect effect;
    char failed_inputs[448]; /* every failed input with its answer, if they are few scalars */
    size_t condition_count;
    struct mx_described_condition conditions[MX_MAX_CONDITION_COUNT];
};

/* The counts of those that satisfy no condition. */
struct mx_outcome_counts mx_localization_count_remainder(const struct mx_localization *description);

/* Whether the conditions hold for every failure, and for nothing that passes. */
bool mx_localization_is_exact(const struct mx_localization *description);

/* Adds the counts if the texts agree. Otherwise keeps the description with more failures. */
void mx_localization_merge(struct mx_localization *merged,
                           const struct mx_localization *description);

#endif
