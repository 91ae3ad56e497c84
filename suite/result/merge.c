/* Each rule by which the result of a shard is merged into that of the earlier shards. */
#include "result/merge.h"

#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "support/support.h"

/* Merges `shard`, and frees the members that `merged` did not take. */
static void merge_shard(struct mx_section_result *merged, struct mx_section_result shard)
{
    struct mxref_error error = {};
    const bool ok = mx_section_result_merge(merged, &shard, &error);
    mx_section_result_free(&shard);
    ck_assert_msg(ok, "%s", error.message);
}

static void *duplicate_memory(const void *bytes, size_t size)
{
    void *copy = malloc(size);
    ck_assert_ptr_nonnull(copy);
    return memcpy(copy, bytes, size);
}

static struct mx_keys parse_keys(const char *text)
{
    struct mx_keys keys = {};
    struct mxref_error error = {};
    ck_assert(mx_keys_parse(&keys, text, strlen(text), &error));
    return keys;
}

START_TEST(test_counts_add)
{
    struct mx_section_result merged = {
        .counts = {8, 7, 6, 5, 4, 3, 2, 1}, .diagnosed_count = 8, .diagnosed_failure_count = 7};
    merge_shard(&merged, (struct mx_section_result){.counts = {80, 70, 60, 50, 40, 30, 20, 10},
                                                    .diagnosed_count = 20,
                                                    .diagnosed_failure_count = 10});
    const struct mx_counts expected = {88, 77, 66, 55, 44, 33, 22, 11};
    ck_assert_mem_eq(&merged.counts, &expected, sizeof expected);
    ck_assert_uint_eq(merged.diagnosed_count, 28);
    ck_assert_uint_eq(merged.diagnosed_failure_count, 17);
}
END_TEST

START_TEST(test_undiagnosed_shard_makes_failures_sampled)
{
    struct mx_section_result merged = {};
    merge_shard(&merged, (struct mx_section_result){.counts = {.checked = 4, .failed = 1},
                                                    .diagnosed_count = 4});
    ck_assert(!merged.is_sampled);
    merge_shard(&merged, (struct mx_section_result){.counts = {.checked = 4}});
    ck_assert(merged.is_sampled);

    struct mx_section_result passing = {};
    merge_shard(&passing, (struct mx_section_result){.counts = {.checked = 4}});
    ck_assert(!passing.is_sampled);
}
END_TEST

START_TEST(test_width_is_minimum_and_omitted_count_is_maximum)
{
    struct mx_section_result merged = {.passing_width = 24};
    merge_shard(&merged,
                (struct mx_section_result){.passing_width = 14, .omitted_directed_count = 9});
    merge_shard(&merged,
                (struct mx_section_result){.passing_width = 20, .omitted_directed_count = 5});
    ck_assert_int_eq(merged.passing_width, 14);
    ck_assert_uint_eq(merged.omitted_directed_count, 9);
    merge_shard(&merged, (struct mx_section_result){.passing_width = 0});
    ck_assert_int_eq(merged.passing_width, 0);
}
END_TEST

START_TEST(test_earliest_required_skip_is_kept)
{
    const struct mx_counts one_skip = {.skipped = 1, .skipped_required = 1};
    struct mx_section_result merged = {.counts = {.checked = 1}};
    merge_shard(&merged, (struct mx_section_result){.counts = one_skip, .first_required_skip = 30});
    merge_shard(&merged, (struct mx_section_result){.counts = one_skip, .first_required_skip = 50});
    ck_assert_uint_eq(merged.first_required_skip, 30);
}
END_TEST

static const struct {
    const char *first_keys, *second_keys;
    struct mx_counts second_counts;
    const char *expected_keys;
} passing_key_cases[] = {
    {"round=rna", "round=rna", {.checked = 1}, "round=rna"},
    {"round=rna", "round=rtz", {.checked = 1}, ""},
    {"round=rna", "", {.checked = 1}, ""},
    {"", "round=rna", {.checked = 1}, ""},
    {"round=rna", "", {.waived = 1}, ""},
    {"round=rna", "", {.noted = 1, .skipped = 1}, "round=rna"},
};

START_TEST(test_passing_keys_need_agreement_of_checked_shards)
{
    struct mx_section_result merged = {};
    merge_shard(&merged, (struct mx_section_result){
                             .counts = {.checked = 1},
                             .passing_keys = parse_keys(passing_key_cases[_i].first_keys)});
    merge_shard(&merged, (struct mx_section_result){
                             .counts = passing_key_cases[_i].second_counts,
                             .passing_keys = parse_keys(passing_key_cases[_i].second_keys)});
    const struct mx_keys_text actual = mx_format_keys(&merged.passing_keys, false);
    ck_assert_str_eq(actual.text, passing_key_cases[_i].expected_keys);
}
END_TEST

static void merge_cause(struct mx_section_result *merged, const char *fault, const char *statement,
                        enum mx_rule rule, uint64_t case_count)
{
    struct mx_cause cause = {.case_count = case_count, .failure = {.rule = rule}};
    MX_APPEND_TEXT(cause.fault, "%s", fault);
    MX_APPEND_TEXT(cause.statement, "%s", statement);
    cause.repro_command = strdup(statement);
    merge_shard(merged, (struct mx_section_result){.causes = duplicate_memory(&cause, sizeof cause),
                                                   .cause_count = 1});
}

START_TEST(test_causes_merge_by_fault_or_else_by_rule)
{
    [[gnu::cleanup(mx_section_result_free)]] struct mx_section_result merged = {};
    merge_cause(&merged, "", "odd lanes", MX_RULE_TIE, 50);
    merge_cause(&merged, "", "lane 3", MX_RULE_NAN, 60);
    merge_cause(&merged, "ties-away", "away", MX_RULE_TIE, 3);
    merge_cause(&merged, "truncates", "toward zero", MX_RULE_TIE, 2);
    merge_cause(&merged, "truncates", "toward zero", MX_RULE_ROUNDING, 2);
    merge_cause(&merged, "", "even lanes", MX_RULE_TIE, 50);

    /* Known faults come first, each group by count. The first shard's example case is kept. */
    static const struct {
        const char *fault, *statement, *repro_command;
        uint64_t case_count;
    } expected[] = {{"truncates", "toward zero", "toward zero", 4},
                    {"ties-away", "away", "away", 3},
                    {"", "", "odd lanes", 100},
                    {"", "lane 3", "lane 3", 60}};
    ck_assert_uint_eq(merged.cause_count, MX_ARRAY_SIZE(expected));
    for (size_t i = 0; i < MX_ARRAY_SIZE(expected); i++) {
        ck_assert_str_eq(merged.causes[i].fault, expected[i].fault);
        ck_assert_str_eq(merged.causes[i].statement, expected[i].statement);
        ck_assert_str_eq(merged.causes[i].repro_command, expected[i].repro_command);
        ck_assert_uint_eq(merged.causes[i].case_count, expected[i].case_count);
    }
}
END_TEST

START_TEST(test_merged_cause_has_example_of_largest_error)
{
    struct mx_cause causes[] = {
        {.error_size_counts = {[MX_ERROR_ONE_ULP] = 5}, .failure.origin.location = 1},
        {.error_size_counts = {[MX_ERROR_ONE_ULP] = 1, [MX_ERROR_SIGN] = 2},
         .contradiction_count = 4,
         .failure.origin.location = 2}};
    [[gnu::cleanup(mx_section_result_free)]] struct mx_section_result merged = {};
    for (size_t i = 0; i < MX_ARRAY_SIZE(causes); i++) {
        struct mx_section_result shard = {.causes = &causes[(i + (size_t)_i) % 2],
                                          .cause_count = 1};
        struct mxref_error error;
        ck_assert(mx_section_result_merge(&merged, &shard, &error));
    }
    ck_assert_uint_eq(merged.cause_count, 1);
    ck_assert_uint_eq(merged.causes->failure.origin.location, 2);
    ck_assert_uint_eq(merged.causes->error_size_counts[MX_ERROR_ONE_ULP], 6);
    ck_assert_uint_eq(merged.causes->error_size_counts[MX_ERROR_SIGN], 2);
    ck_assert_uint_eq(merged.causes->contradiction_count, 4);
}
END_TEST

START_TEST(test_plot_data_adds_lanes_and_keeps_distinct_inputs)
{
    const struct mx_plot_data plots[] = {
        {.lane_mismatch_counts = {[0] = 1, [63] = 2}, .points = {{0.25, 0.5}}, .point_count = 1},
        {.lane_mismatch_counts = {[63] = 3}, .points = {{0.25, 1}, {2.5, 3}}, .point_count = 2},
    };
    [[gnu::cleanup(mx_section_result_free)]] struct mx_section_result merged = {};
    for (size_t i = 0; i < MX_ARRAY_SIZE(plots); i++)
        merge_shard(&merged, (struct mx_section_result){
                                 .plot_data = duplicate_memory(&plots[i], sizeof plots[i])});
    merge_shard(&merged, (struct mx_section_result){});
    ck_assert_uint_eq(merged.plot_data->lane_mismatch_counts[0], 1);
    ck_assert_uint_eq(merged.plot_data->lane_mismatch_counts[63], 5);
    ck_assert_uint_eq(merged.plot_data->point_count, 2);
    ck_assert_double_eq(merged.plot_data->points[0].actual, 0.5);
    ck_assert_double_eq(merged.plot_data->points[1].input, 2.5);
}
END_TEST

START_TEST(test_coverage_is_union_of_equal_point_sets)
{
    const bool hits[2][3] = {{true, false, false}, {false, false, true}};
    [[gnu::cleanup(mx_section_result_free)]] struct mx_section_result merged = {};
    for (size_t i = 0; i < MX_ARRAY_SIZE(hits); i++)
        merge_shard(&merged, (struct mx_section_result){
                                 .coverage = {.is_hit = duplicate_memory(hits[i], sizeof hits[i]),
                                              .point_count = 3}});
    merge_shard(&merged, (struct mx_section_result){});
    const bool expected[] = {true, false, true};
    ck_assert_uint_eq(merged.coverage.point_count, 3);
    ck_assert_mem_eq(merged.coverage.is_hit, expected, sizeof expected);

    struct mx_section_result shorter = {.coverage = {.is_hit = (bool[2]){}, .point_count = 2}};
    struct mxref_error error = {};
    ck_assert(!mx_section_result_merge(&merged, &shorter, &error));
}
END_TEST

START_TEST(test_waived_faults_add_and_stay_contradicted)
{
    struct mx_section_result merged = {};
    for (uint64_t shard = 0; shard < 2; shard++)
        merge_shard(
            &merged,
            (struct mx_section_result){
                .waived = {
                    .case_count = 5,
                    .fault_count = 2,
                    .faults = {{.waiver_index = 4, .case_count = 3, .is_contradicted = shard == 0},
                               {.waiver_index = 6, .case_count = 2}}}});
    merge_shard(&merged, (struct mx_section_result){});
    ck_assert_uint_eq(merged.waived.case_count, 10);
    ck_assert_uint_eq(merged.waived.fault_count, 2);
    ck_assert_uint_eq(merged.waived.faults[0].case_count, 6);
    ck_assert_uint_eq(merged.waived.faults[1].waiver_index, 6);
    ck_assert(merged.waived.faults[0].is_contradicted && !merged.waived.faults[1].is_contradicted);
}
END_TEST

START_TEST(test_choices_add_and_keep_first_distinct_examples)
{
    const struct mx_type *type = &mx_types[MX_F32];
    struct mx_choice_summary merged = {.case_count = 5,
                                       .deviation_count = 2,
                                       .examples = {{type, 0, 1}, {type, 0, 2}},
                                       .example_count = 2};
    const struct mx_choice_summary shard = {.case_count = 7,
                                            .deviation_count = 4,
                                            .examples = {{type, 0, 2}, {type, 0, 3}, {type, 0, 4}},
                                            .example_count = 3};
    mx_choice_summary_merge(&merged, &shard);
    ck_assert_uint_eq(merged.case_count, 12);
    ck_assert_uint_eq(merged.deviation_count, 6);
    ck_assert_uint_eq(merged.example_count, 3);
    for (size_t i = 0; i < 3; i++)
        ck_assert_uint_eq(merged.examples[i].actual, i + 1);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, test_counts_add);
    tcase_add_test(tests, test_undiagnosed_shard_makes_failures_sampled);
    tcase_add_test(tests, test_width_is_minimum_and_omitted_count_is_maximum);
    tcase_add_test(tests, test_earliest_required_skip_is_kept);
    tcase_add_loop_test(tests, test_passing_keys_need_agreement_of_checked_shards, 0,
                        MX_ARRAY_SIZE(passing_key_cases));
    tcase_add_test(tests, test_causes_merge_by_fault_or_else_by_rule);
    tcase_add_loop_test(tests, test_merged_cause_has_example_of_largest_error, 0, 2);
    tcase_add_test(tests, test_plot_data_adds_lanes_and_keeps_distinct_inputs);
    tcase_add_test(tests, test_coverage_is_union_of_equal_point_sets);
    tcase_add_test(tests, test_waived_faults_add_and_stay_contradicted);
    tcase_add_test(tests, test_choices_add_and_keep_first_distinct_examples);
}
