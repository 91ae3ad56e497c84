/* Evidence from failures that are too few for the learner: the feature values that they share. */
#ifndef MX_LOCALIZE_COMMON_TESTS_H
#define MX_LOCALIZE_COMMON_TESTS_H

#include "localize/feature_table.h"
#include "result/localization.h"

/* A test of one feature that every failed row satisfies. */
struct mx_common_test {
    struct mx_described_condition condition;
    double evidence, cost; /* in bits */
};

constexpr int MX_MAX_COMMON_TEST_COUNT = 32;

/* By descending evidence less cost. */
struct mx_common_tests {
    size_t count;
    struct mx_common_test items[MX_MAX_COMMON_TEST_COUNT];
};

/* Lists the rarest feature values that the failed rows share. */
void mx_find_common_tests(struct mx_common_tests *tests, const struct mx_feature_table *table,
                          size_t failed_case_count);

/*
 * Returns the test of `tests` with the most evidence over the lists of all failing sections of one
 * operation, which include `tests`; or nullptr if none is significant.
 */
const struct mx_common_test *mx_select_common_test(const struct mx_common_tests *tests,
                                                   const struct mx_common_tests *const *lists,
                                                   size_t list_count);

#endif
