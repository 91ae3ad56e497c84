/* The outcome of a section and the verdict of a run, from their counts. */
#include "result/result.h"
#include "support/support.h"

static struct mx_section_result *add_section(struct mx_run_result *result, const char *type,
                                             struct mx_counts counts)
{
    struct fixture *fixture = fixture_create(1, "decode type=%s", type);
    struct mxref_error error = {};
    struct mx_section_result *section =
        mx_run_result_find_or_add_section(result, &fixture->section, &error);
    fixture_free(fixture);
    ck_assert_ptr_nonnull(section);
    section->counts = counts;
    return section;
}

static enum mx_verdict get_verdict(const struct mx_run_result *result)
{
    struct mxref_error reason = {};
    const enum mx_verdict verdict = mx_run_result_get_verdict(result, &reason);
    ck_assert_int_eq(*reason.message != '\0', verdict == MX_NO_VERDICT);
    return verdict;
}

static const struct {
    struct mx_counts counts;
    enum mx_outcome outcome;
    enum mx_verdict verdict;
} single_sections[] = {
    {{.checked = 2}, MX_SECTION_PASSED, MX_PASSED},
    {{.checked = 2, .skipped = 1}, MX_SECTION_PASSED, MX_PASSED},
    {{.checked = 2, .waived = 1}, MX_SECTION_WAIVED, MX_PASSED},
    {{.checked = 2, .failed = 1, .waived = 1}, MX_SECTION_FAILED, MX_FAILED},
    {{.checked = 2, .failed = 1, .skipped = 1, .skipped_required = 1},
     MX_SECTION_PARTIAL,
     MX_NO_VERDICT},
    {{.skipped = 2, .skipped_required = 2}, MX_SECTION_SKIPPED, MX_NO_VERDICT},
    {{.noted = 2}, MX_SECTION_NOTED, MX_NO_VERDICT},
    {{.waived = 2}, MX_SECTION_WAIVED, MX_NO_VERDICT},
};

START_TEST(test_counts_determine_outcome_and_verdict)
{
    [[gnu::cleanup(mx_run_result_free)]] struct mx_run_result result = {};
    const struct mx_section_result *section =
        add_section(&result, "e2m1", single_sections[_i].counts);
    ck_assert_int_eq(mx_get_section_outcome(section), single_sections[_i].outcome);
    ck_assert_int_eq(get_verdict(&result), single_sections[_i].verdict);
}
END_TEST

START_TEST(test_skipped_section_gives_partial_pass_unless_forbidden)
{
    [[gnu::cleanup(mx_run_result_free)]] struct mx_run_result result = {};
    add_section(&result, "e2m1", (struct mx_counts){.checked = 2});
    ck_assert(!mx_run_result_is_partial(&result));
    add_section(&result, "e4m3", (struct mx_counts){.skipped = 2, .skipped_required = 2});
    ck_assert_int_eq(get_verdict(&result), MX_PASSED);
    ck_assert(mx_run_result_is_partial(&result));
    result.forbids_skips = true;
    ck_assert_int_eq(get_verdict(&result), MX_NO_VERDICT);
    ck_assert(!mx_run_result_is_partial(&result));
}
END_TEST

START_TEST(test_contradicted_waiver_turns_waived_cases_into_failures)
{
    [[gnu::cleanup(mx_run_result_free)]] struct mx_run_result result = {};
    struct mx_section_result *section =
        add_section(&result, "e2m1", (struct mx_counts){.checked = 10, .waived = 5});
    section->waived = (struct mx_waived_faults){
        .case_count = 5,
        .fault_count = 2,
        .faults = {{.waiver_index = 0, .case_count = 2},
                   {.waiver_index = 1, .case_count = 3, .is_contradicted = true}}};
    struct mx_waiver_usage waivers[] = {{.case_count = 2}, {.case_count = 3}};
    result.waivers = waivers;
    /* A second call must change nothing, since a merge revokes after each shard. */
    mx_revoke_waivers(&result, section);
    mx_revoke_waivers(&result, section);
    result.waivers = nullptr;
    const struct mx_counts expected = {.checked = 13, .failed = 3, .waived = 2};
    ck_assert_mem_eq(&section->counts, &expected, sizeof expected);
    ck_assert(!waivers[0].is_contradicted && waivers[1].is_contradicted);
    ck_assert_uint_eq(waivers[0].case_count, 2);
    ck_assert_uint_eq(waivers[1].case_count, 0);
    ck_assert_int_eq(get_verdict(&result), MX_FAILED);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, test_counts_determine_outcome_and_verdict, 0,
                        MX_ARRAY_SIZE(single_sections));
    tcase_add_test(tests, test_skipped_section_gives_partial_pass_unless_forbidden);
    tcase_add_test(tests, test_contradicted_waiver_turns_waived_cases_into_failures);
}
