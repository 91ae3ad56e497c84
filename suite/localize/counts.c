/* Properties of the localizer: its counts are true, and it finds planted conditions, and no others.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "engine/engine.h"
#include "localize/learner.h"
#include "localize/localize.h"
#include "support/support.h"

constexpr size_t ROW_COUNT = 1500;
constexpr int FEATURE_COUNT = 6;
constexpr int VALUE_COUNT = 24;

/* Advances `*text` past `prefix`, if it starts with it. */
static bool skip_prefix(char **text, const char *prefix)
{
    const bool has_prefix = strncmp(*text, prefix, strlen(prefix)) == 0;
    *text += has_prefix ? strlen(prefix) : 0;
    return has_prefix;
}

/* Evaluates the printed text of a condition on features that are named f0, f1 and so on. */
static bool evaluate_text(char *text, const int *values)
{
    text += strlen("f");
    const int value = values[strtol(text, &text, 10)];
    text += strlen(" is ");
    const bool is_range = skip_prefix(&text, "from ");
    const long first = strtol(text, &text, 10);
    bool is_true = value == first;
    if (is_range && skip_prefix(&text, " to "))
        is_true = value <= strtol(text, &text, 10) && value >= first;
    else if (skip_prefix(&text, " or more"))
        is_true = value >= first;
    else if (skip_prefix(&text, " or less"))
        is_true = value <= first;
    while (skip_prefix(&text, ", ") || skip_prefix(&text, " or "))
        is_true |= value == strtol(text, &text, 10);
    return is_true && (skip_prefix(&text, " and ") ? evaluate_text(text, values) : !*text);
}

START_TEST(test_printed_conditions_have_the_reported_counts)
{
    struct mx_random random = create_test_random((uint64_t)_i);
    struct mxref_error error;
    struct mx_feature_table *table = mx_feature_table_create(ROW_COUNT, &error);
    static int values[ROW_COUNT][FEATURE_COUNT];
    const int threshold = mx_random_draw_between(&random, 4, 20),
              member = mx_random_draw_between(&random, 0, 10);
    size_t failed_count = 0;
    for (size_t row = 0; row < ROW_COUNT; row++) {
        int *value = values[row];
        for (int i = 0; i < FEATURE_COUNT; i++) {
            value[i] = (int)mx_random_draw_below(&random, VALUE_COUNT);
            MX_ADD_FEATURE(table, INDEX, 0, value[i], "f%d", i);
        }
        const bool is_planted = (value[0] >= threshold && value[1] % 11 == member) ||
                                (_i % 2 && value[2] == member && value[3] < threshold);
        const bool is_failed = is_planted && (_i % 4 < 2 || mx_random_draw_below(&random, 8));
        failed_count += is_failed;
        mx_feature_table_end_row(table, is_failed);
    }
    struct mx_condition_list list;
    ck_assert(
        mx_learn_conditions(&list, table, (struct mx_learner_options){failed_count, 7}, &error));
    ck_assert_uint_gt(list.count, 0);
    char texts[MX_MAX_CONDITION_COUNT][256] = {};
    size_t counts[MX_MAX_CONDITION_COUNT + 1][2] = {};
    for (size_t i = 0; i < list.count; i++)
        mx_append_condition(texts[i], sizeof texts[i], &list.conditions[i]);
    for (size_t row = 0; row < ROW_COUNT; row++) {
        size_t i = 0;
        while (i < list.count && !evaluate_text(texts[i], values[row]))
            i++;
        counts[i][table->is_failed[row]]++;
    }
    for (size_t i = 0; i <= list.count; i++) {
        const struct mx_row_counts reported =
            i < list.count ? list.conditions[i].counts : list.remainder;
        ck_assert_uint_eq(reported.failed, counts[i][true]);
        ck_assert_uint_eq(reported.passed, counts[i][false]);
    }
    if (_i % 4 == 0)
        ck_assert_uint_eq(list.remainder.failed + list.conditions[0].counts.passed, 0);
    mx_feature_table_free(&table);
}
END_TEST

struct description {
    struct mx_localization found;
    size_t failed_count;
    bool has_common_test;
};

/* Flips the result's sign in random cases: in one of `period`, or if that is 0 under a's scale 7d.
 */
static struct description localize_sign_flips(const char *section, size_t case_count,
                                              uint32_t period, uint64_t seed)
{
    struct mx_random random = create_test_random(seed);
    struct fixture *expected = fixture_create(1, "%s", section),
                   *actual = fixture_create(1, "%s", section);
    struct mx_case_sample sample = {.section = &expected->section};
    struct description description = {};
    struct mxref_error error;
    for (size_t i = 0; i < case_count; i++) {
        for (int port = MX_X; port <= MX_Y_SCALE; port++)
            for (size_t lane = 0; lane < expected->section.ports[port].lane_count; lane++)
                mx_set_field(&expected->batch, port, 0, lane,
                             (port == MX_X || port == MX_Y ? 0 : 0x78) +
                                 mx_random_draw_below(&random, 16));
        mx_engine_run_serial((struct mx_engine){}, &expected->batch);
        mx_batch_copy(&actual->batch, 0, &expected->batch, MX_ALL_PORTS);
        const uint8_t mark = period ? mx_random_draw_below(&random, period) == 0
                                    : mx_get_field(&expected->batch, MX_X_SCALE, 0, 0) == 0x7d;
        *(uint32_t *)actual->batch.ports[MX_RESULT] ^= (uint32_t)mark << 31;
        description.failed_count += mark;
        const struct mx_marked_case marked_case = {
            .expected = expected->batch, .actual = actual->batch, .marks[MX_RESULT] = &mark};
        ck_assert(mx_case_sample_add(&sample, &marked_case, &error));
    }
    struct mx_common_tests tests = {};
    ck_assert(mx_localize_failures(&sample, MX_RESULT, &description.found, &tests, &error));
    ck_assert_str_eq(description.found.effect.text, "the answer has the opposite sign");
    description.has_common_test =
        mx_select_common_test(&tests, &(const struct mx_common_tests *){&tests}, 1);
    mx_case_sample_free(&sample);
    fixture_free(expected);
    fixture_free(actual);
    return description;
}

START_TEST(test_random_failures_get_no_condition)
{
    const struct description description =
        localize_sign_flips("dot a=mxfp4 length=64", 600, 2U << _i, (uint64_t)_i);
    ck_assert_uint_eq(description.found.condition_count, 0);
    ck_assert(!description.has_common_test);
}
END_TEST

START_TEST(test_description_of_a_batch_has_exact_counts)
{
    const struct description description = localize_sign_flips("dot a=mxfp4", 800, 0, (uint64_t)_i);
    ck_assert_str_eq(description.found.conditions[0].text, "a's scale is 7d");
    ck_assert(mx_localization_is_exact(&description.found));
    ck_assert_uint_eq(description.found.conditions[0].counts.failed, description.failed_count);
    ck_assert_uint_eq(description.found.totals.passed, 800 - description.failed_count);
}
END_TEST

START_TEST(test_long_section_is_sampled)
{
    const struct description description =
        localize_sign_flips("dot a=mxfp4 block=2 length=2", 7000, 1, 0);
    ck_assert_uint_eq(description.found.case_count, 6144);
    ck_assert_uint_eq(description.found.totals.failed, 6144);
    ck_assert_uint_eq(description.found.totals.passed, 0);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, test_printed_conditions_have_the_reported_counts, 0, 24);
    tcase_add_loop_test(tests, test_random_failures_get_no_condition, 0, 8);
    tcase_add_loop_test(tests, test_description_of_a_batch_has_exact_counts, 0, 3);
    tcase_add_test(tests, test_long_section_is_sampled);
}
