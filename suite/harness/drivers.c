/* The run loop with each driver of answers. */
#include "cases/reader.h"
#include "cases/temporary_file.h"
#include "harness/harness.h"

/* [6, 0.75] and [-12, 1]. The scales are 1 and 2, and 0.75 is a tie that rounds to 1 (code 02). */
static const char case_file[] =
    "@ quantize format=mxfp4 block=2\n40c00000 3f400000\nc1400000 3f800000\n";

/* Log entries for those cases. The checksums are from zlib's crc32. */
#define ENTRY_0 "MXREF1 0 7f 07 02 *fe78906e\n"
#define ENTRY_1 "MXREF1 1 80 0f 01 *5d58cf86\n"
#define END_ENTRY "MXREF1 2 end 67802155 *ca4438d7\n"
#define OTHER_END_ENTRY "MXREF1 2 end 00000000 *39b40488\n"

enum driver_kind {
    FILTER,
    TEXT_FILE,
    LOG_FILE
};

static const struct run_test {
    enum driver_kind kind;
    const char *text; /* a shell script, or the contents of the file */
    uint64_t mismatch_count;
    const char *abort_reason; /* nullptr if the run completes */
} run_tests[] = {
    {FILTER, "echo 7f 07 02; echo 80 0f 01", 0, nullptr},
    {FILTER, "sed 's/^40c00000 3f400000$/7f 07 01/; s/^c1400000 3f800000$/80 0f 01/'", 1, nullptr},
    {FILTER, "echo 7f 07 02; echo 80 0f 01; exit 4", 0, "exited with status 4"},
    {FILTER, "echo '# 7f 07 02'; echo '# 80 0f 01'", 0,
     "output:1: too few answers: this line looks like one"},
    {TEXT_FILE, "7f 07 02\n# 1\n80 0f 01\n", 0, nullptr},
    {TEXT_FILE, "@0 7f_07_01 // a, b\n800f00\n", 2, nullptr},
    {TEXT_FILE, "7f 07 02\n", 0, ":2: too few answers: they end after 1"},
    {TEXT_FILE, "# 1\n7f 07 02\n", 0, ":3: too few answers: they end after 1"},
    {TEXT_FILE, "# Loading work.top\n", 0, ":2: too few answers: they end after 0"},
    {TEXT_FILE, "# Loading work.top\n# 7f0702\n# 800f01\n", 0,
     ":2: too few answers: this line looks like one"},
    {TEXT_FILE, "7f 07 02\n80 0f 01\n00 00 00\n", 0, ":3: too many answers"},
    {TEXT_FILE, "7f,07,02\n", 0, ":1: '7f,07,02' has commas"},
    {TEXT_FILE, "7f; 07; 02\n", 0, ":1: '7f; 07; 02' has semicolons"},
    {TEXT_FILE, "7f07 // a, b\n", 0, ":1: '7f07' has 4 digits"},
    {LOG_FILE, "boot\n# " ENTRY_0 "[1.5] " ENTRY_1 END_ENTRY "halt\n", 0, nullptr},
    {LOG_FILE, ENTRY_1 END_ENTRY, 0, ":1: 1 line is lost"},
    {LOG_FILE, ENTRY_0 ENTRY_0, 0, ":2: 'MXREF1 0' comes again"},
    {LOG_FILE, ENTRY_0 "MXREF1 1 80 0f 01 *00000000\n" END_ENTRY, 0, ":2: 'MXREF1 1' is garbled"},
    {LOG_FILE, ENTRY_0 ENTRY_1, 0, "before its 'end' line"},
    {LOG_FILE, ENTRY_0 ENTRY_1 OTHER_END_ENTRY, 0, "the log answers other cases"},
    {LOG_FILE, "\x1f\x8b\x08\x08", 0, "compressed with gzip"},
};

static struct mx_run_result run_cases(const struct mx_dut_options *dut,
                                      struct mx_observer *observer)
{
    AUTO_CLOSE struct temporary_file file = create_text_file(case_file);
    struct mxref_error error = {""};
    struct mx_source *source = mx_open_case_file(
        &(struct mx_read_options){.path = file.path, .validates_first = true}, &error);
    ck_assert_msg(source != nullptr, "%s", error.message);
    struct mx_run_result result = {0};
    mx_run_conformance(&result, source, dut, (struct mx_engine){.thread_count = 1}, observer);
    source->close(source);
    result.file_name = nullptr;
    return result;
}

START_TEST(test_run_counts_mismatches_or_aborts)
{
    const struct run_test *test = &run_tests[_i];
    AUTO_CLOSE struct temporary_file file = create_text_file(test->text);
    char *const command[] = {"sh", "-c", (char *)test->text, nullptr};
    const struct mx_dut_options dut = {
        .command = test->kind == FILTER ? command : nullptr,
        .answers_path = test->kind == TEXT_FILE ? file.path : nullptr,
        .answer_log_path = test->kind == LOG_FILE ? file.path : nullptr,
        .log_descriptor = -1};
    struct mx_run_result result = run_cases(&dut, nullptr);
    ck_assert_msg(result.is_aborted == (test->abort_reason != nullptr), "abort_reason is '%s'",
                  result.abort_reason.message);
    if (test->abort_reason) {
        assert_contains(result.abort_reason.message, test->abort_reason);
    } else {
        ck_assert_uint_eq(mx_run_result_get_totals(&result).checked, 2);
        ck_assert_uint_eq(mx_run_result_get_totals(&result).failed, test->mismatch_count);
    }
    mx_run_result_free(&result);
}
END_TEST

START_TEST(test_run_without_driver_requires_stored_outputs)
{
    struct mx_run_result result = run_cases(&(struct mx_dut_options){0}, nullptr);
    ck_assert(result.is_aborted);
    assert_contains(result.abort_reason.message, ":2: the case has no outputs");
    mx_run_result_free(&result);
}
END_TEST

static bool report_mismatch_flags([[maybe_unused]] struct mx_observer *observer,
                                  [[maybe_unused]] struct mx_section_result *section,
                                  [[maybe_unused]] const struct mx_checker *checker,
                                  const struct mx_cases *cases, struct mxref_error *error)
{
    return MX_FAIL(error, "flags %d %d", cases->has_mismatch[0], cases->has_mismatch[1]);
}

START_TEST(test_observer_sees_mismatches_and_can_abort)
{
    AUTO_CLOSE struct temporary_file file = create_text_file("7f 07 02\n80 0f 02\n");
    struct mx_run_result result =
        run_cases(&(struct mx_dut_options){.answers_path = file.path},
                  &(struct mx_observer){.observe_batch = report_mismatch_flags});
    ck_assert(result.is_aborted);
    ck_assert_str_eq(result.abort_reason.message, "flags 0 1");
    mx_run_result_free(&result);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, test_run_counts_mismatches_or_aborts, 0, MX_ARRAY_SIZE(run_tests));
    tcase_add_test(tests, test_run_without_driver_requires_stored_outputs);
    tcase_add_test(tests, test_observer_sees_mismatches_and_can_abort);
}
