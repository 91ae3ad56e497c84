/* Finds each section's common tests, and pools their evidence by the text of the test. */
#include "localize/common_tests.h"

#include <math.h>

#include "base/memory.h"
#include "localize/condition.h"

/* The cost of choosing a feature, and the evidence that a test needs beyond its cost. */
constexpr double FEATURE_BITS = 7;
constexpr double MIN_EVIDENCE_BITS = 5;
constexpr size_t MIN_ROWS_PER_MATCH = 4; /* a commoner value says little about the fault */

/* The value that all failed rows have, or MX_UNDEFINED. */
static int find_common_value(const struct mx_feature_table *table, const struct mx_feature *feature)
{
    int value = MX_UNDEFINED;
    for (size_t row = 0; row < table->row_count; row++) {
        if (!table->is_failed[row])
            continue;
        if (feature->values[row] == MX_UNDEFINED ||
            (value != MX_UNDEFINED && feature->values[row] != value))
            return MX_UNDEFINED;
        value = feature->values[row];
    }
    return value;
}

static void insert_test(struct mx_common_tests *tests, const struct mx_common_test *test)
{
    size_t index = 0;
    while (index < tests->count &&
           tests->items[index].evidence - tests->items[index].cost >= test->evidence - test->cost)
        index++;
    if (index == MX_MAX_COMMON_TEST_COUNT)
        return;
    tests->count = MX_MIN(tests->count + 1, MX_MAX_COMMON_TEST_COUNT);
    memmove(&tests->items[index + 1], &tests->items[index],
            (tests->count - index - 1) * sizeof *test);
    tests->items[index] = *test;
}

void mx_find_common_tests(struct mx_common_tests *tests, const struct mx_feature_table *table,
                          size_t failed_case_count)
{
    for (size_t i = 0; i < table->feature_count; i++) {
        const struct mx_feature *feature = &table->features[i];
        const int value =
            feature->kind <= MX_FEATURE_CODE ? find_common_value(table, feature) : MX_UNDEFINED;
        if (value == MX_UNDEFINED)
            continue;
        struct mx_common_test test = {.cost = FEATURE_BITS + feature->penalty +
                                              log2(feature->max - feature->min + 1)};
        struct mx_outcome_counts *counts = &test.condition.counts;
        for (size_t row = 0; row < table->row_count; row++)
            *(table->is_failed[row] ? &counts->failed : &counts->passed) +=
                feature->values[row] == value;
        const uint64_t match_count = counts->failed + counts->passed;
        if (match_count * MIN_ROWS_PER_MATCH > table->row_count)
            continue;
        test.evidence =
            (double)failed_case_count * log2((double)table->row_count / (double)match_count);
        const struct mx_condition condition = {
            .literal_count = 1,
            .literals = {{.feature = feature, .member_count = 1, .members = {value}}}};
        mx_append_condition(test.condition.text, sizeof test.condition.text, &condition);
        insert_test(tests, &test);
    }
}

static double get_evidence(const struct mx_common_tests *tests, const char *text)
{
    for (size_t i = 0; i < tests->count; i++)
        if (strcmp(tests->items[i].condition.text, text) == 0)
            return tests->items[i].evidence;
    return 0;
}

const struct mx_common_test *mx_select_common_test(const struct mx_common_tests *tests,
                                                   const struct mx_common_tests *const *lists,
                                                   size_t list_count)
{
    const struct mx_common_test *best = nullptr;
    double best_score = MIN_EVIDENCE_BITS;
    for (const struct mx_common_test *test = tests->items; test < tests->items + tests->count;
         test++) {
        double score = -test->cost;
        /* Each section that lacks the test counts against it, so chance matches do not add up. */
        for (size_t i = 0; i < list_count; i++) {
            const double evidence = get_evidence(lists[i], test->condition.text);
            score += evidence > 0 ? evidence : -FEATURE_BITS;
        }
        if (score > best_score) {
            best_score = score;
            best = test;
        }
    }
    return best;
}
