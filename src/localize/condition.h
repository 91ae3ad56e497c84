/* A condition on the rows of a feature table: a conjunction of ranges and sets. */
#ifndef MX_LOCALIZE_CONDITION_H
#define MX_LOCALIZE_CONDITION_H

#include "localize/feature_table.h"

constexpr int MX_MAX_LITERAL_COUNT = 3;
constexpr int MX_MAX_SET_SIZE = 8;

/* The feature is one of `members` or, if there are none, from `min` to `max`. */
struct mx_literal {
    const struct mx_feature *feature;
    int min, max; /* an open end is +-MX_MAX_FEATURE_VALUE */
    size_t member_count;
    int members[MX_MAX_SET_SIZE]; /* ascending */
};

struct mx_row_counts {
    size_t failed, passed;
};

struct mx_condition {
    size_t literal_count;
    struct mx_literal literals[MX_MAX_LITERAL_COUNT];
    struct mx_row_counts counts; /* of the rows that satisfy it, and no earlier condition */
};

bool mx_condition_matches_row(const struct mx_condition *condition, size_t row);

/* Appends text such as "the lane is 5 or 13 and the input is negative". */
void mx_append_condition(char *text, size_t size, const struct mx_condition *condition);

#endif
