/* The JSON, JUnit and HTML reports of a run, and the merging of JSON reports. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/text.h"
#include "report/private.h"
#include "report/shards.h"
#include "support/support.h"

/* Written by mxref 1.0.0: 86 cases checked, of which 3 fail with the fault ties-away. */
static const char released_report[] = {
#embed "version-1.json" suffix(, 0)
};

static json_t *parse_json(const char *text)
{
    json_error_t error;
    json_t *value = json_loads(text, JSON_DECODE_ANY, &error);
    ck_assert_msg(value, "%s", error.text);
    return value;
}

/* `path` has member names and array indices, separated by '/'. */
static void set_json_value(json_t *value, const char *path, const char *text)
{
    for (const char *slash; (slash = strchr(path, '/')); path = slash + 1)
        value = json_is_array(value) ? json_array_get(value, strtoul(path, nullptr, 10))
                                     : json_object_getn(value, path, (size_t)(slash - path));
    ck_assert_int_eq(json_object_set_new(value, path, parse_json(text)), 0);
}

static void read_report(struct mx_run_result *result, json_t *report)
{
    struct mxref_error error = {};
    const bool ok = mx_run_result_merge_json(result, report, &error);
    ck_assert_msg(ok, "%s", error.message);
}

/* The caller frees the text. */
static char *write_report(const struct mx_run_result *result, enum mx_report_format format)
{
    struct mxref_error reason = {};
    json_auto_t *run = json_object();
    const struct mx_document document = {.kind = &mx_run_record_kind,
                                         .record = result,
                                         .verdict = mx_run_result_get_verdict(result, &reason),
                                         .reason = reason.message,
                                         .is_complete = !result->is_aborted,
                                         .command = "mxref run",
                                         .run = run};
    char *text = nullptr;
    size_t length = 0;
    FILE *out = open_memstream(&text, &length);
    ck_assert(out && mx_write_document(out, &document, format));
    ck_assert_int_eq(fclose(out), 0);
    return text;
}

static void assert_contains(const char *text, const char *substring)
{
    ck_assert_msg(strstr(text, substring), "missing '%s' in: %.1500s", substring, text);
}

static size_t count_substrings(const char *text, const char *substring)
{
    size_t count = 0;
    for (; (text = strstr(text, substring)); text++)
        count++;
    return count;
}

static struct mx_section_result *add_section(struct mx_run_result *result, const char *text,
                                             struct mx_counts counts)
{
    struct mxref_error error = {};
    struct mx_section section;
    ck_assert(mx_section_parse(&section, text, strlen(text), &error));
    struct mx_section_result *added = mx_run_result_find_or_add_section(result, &section, &error);
    ck_assert_ptr_nonnull(added);
    added->counts = counts;
    return added;
}

START_TEST(test_released_report_is_read)
{
    json_auto_t *report = parse_json(released_report);
    [[gnu::cleanup(mx_run_result_free)]] struct mx_run_result result = {};
    read_report(&result, report);
    ck_assert_uint_eq(result.section_count, 1);
    const struct mx_section_result *section = result.sections[0];
    const struct mx_counts expected_counts = {.checked = 86, .failed = 3, .free = 38, .noted = 14};
    ck_assert_mem_eq(&section->counts, &expected_counts, sizeof expected_counts);
    ck_assert_uint_eq(mx_coverage_count_hits(&section->coverage), 30);
    ck_assert_uint_eq(result.choices[MX_CHOICE_ZERO_SIGN].case_count, 38);
    ck_assert_uint_eq(section->cause_count, 1);
    const struct mx_failure *failure = &section->causes[0].failure;
    ck_assert_str_eq(section->causes[0].fault, "ties-away");
    ck_assert_int_eq(failure->rule, MX_RULE_TIE);
    ck_assert_uint_eq(mx_get_field(&failure->actual, MX_X, 0, 0), 0x3e800000);
    ck_assert_uint_eq(mx_get_field(&failure->actual, MX_RESULT, 0, 0), 1);
    ck_assert_uint_eq(mx_get_field(&failure->expected, MX_RESULT, 0, 0), 0);
}
END_TEST

START_TEST(test_released_report_is_written_back_unchanged)
{
    json_auto_t *expected = parse_json(released_report);
    [[gnu::cleanup(mx_run_result_free)]] struct mx_run_result result = {};
    read_report(&result, expected);
    [[gnu::cleanup(mx_free_pointer)]] char *text = write_report(&result, MX_REPORT_JSON);
    json_auto_t *actual = parse_json(text);
    const char *const members[] = {"format",   "version", "kind",   "verdict", "status",
                                   "complete", "shard",   "counts", "waivers", "sections"};
    for (size_t i = 0; i < MX_ARRAY_SIZE(members); i++)
        ck_assert_msg(
            json_equal(json_object_get(actual, members[i]), json_object_get(expected, members[i])),
            "'%s' differs", members[i]);
}
END_TEST

/* Covers the members that are empty in the released report. */
START_TEST(test_run_result_survives_json_round_trip)
{
    [[gnu::cleanup(mx_run_result_free)]] struct mx_run_result written = {};
    const struct mx_counts counts = {.checked = UINT64_C(1) << 59,
                                     .failed = 7,
                                     .free = 6,
                                     .noted = 5,
                                     .skipped = 4,
                                     .waived = 3,
                                     .skipped_required = 2,
                                     .unknown_digits = 1};
    struct mx_section_result *section = add_section(&written, "dot a=mxfp4", counts);
    section->passing_width = 14;
    section->first_required_skip = 99;
    section->waived =
        (struct mx_waived_faults){.case_count = 3, .fault_count = 1, .faults = {{.case_count = 3}}};
    written.waivers = calloc(1, sizeof *written.waivers);
    ck_assert_ptr_nonnull(written.waivers);
    written.waivers[0] = (struct mx_waiver_usage){
        .subject = "fault truncates", .reason = "\"known\"", .is_exercised = true, .case_count = 3};
    written.waiver_count = 1;
    const struct mx_deviation_example example = {
        .type = &mx_types[MX_F64], .expected = 0x7ff8000000000000, .actual = UINT64_MAX};
    written.choices[MX_CHOICE_WHICH_NAN] = (struct mx_choice_summary){
        .case_count = 6, .deviation_count = 2, .examples = {example}, .example_count = 1};

    [[gnu::cleanup(mx_free_pointer)]] char *text = write_report(&written, MX_REPORT_JSON);
    json_auto_t *report = parse_json(text);
    [[gnu::cleanup(mx_run_result_free)]] struct mx_run_result restored = {};
    read_report(&restored, report);

    ck_assert_uint_eq(restored.section_count, 1);
    ck_assert_int_eq(mx_section_compare(&restored.sections[0]->section, &section->section), 0);
    ck_assert_mem_eq(&restored.sections[0]->counts, &counts, sizeof counts);
    ck_assert_int_eq(restored.sections[0]->passing_width, 14);
    ck_assert_uint_eq(restored.sections[0]->first_required_skip, 99);
    ck_assert_uint_eq(restored.sections[0]->waived.faults[0].case_count, 3);
    ck_assert_uint_eq(restored.waiver_count, 1);
    ck_assert_str_eq(restored.waivers[0].subject, "fault truncates");
    ck_assert_str_eq(restored.waivers[0].reason, "\"known\"");
    ck_assert(restored.waivers[0].is_exercised && !restored.waivers[0].is_contradicted);
    const struct mx_choice_summary *choice = &restored.choices[MX_CHOICE_WHICH_NAN];
    ck_assert_uint_eq(choice->deviation_count, 2);
    ck_assert_ptr_eq(choice->examples[0].type, example.type);
    ck_assert_uint_eq(choice->examples[0].expected, example.expected);
    ck_assert_uint_eq(choice->examples[0].actual, example.actual);
}
END_TEST

START_TEST(test_junit_counts_sections_by_outcome)
{
    [[gnu::cleanup(mx_run_result_free)]] struct mx_run_result result = {};
    add_section(&result, "decode type=e2m1", (struct mx_counts){.checked = 2});
    add_section(&result, "decode type=e2m3", (struct mx_counts){.checked = 2, .failed = 2});
    add_section(&result, "decode type=e3m2", (struct mx_counts){.skipped = 2});
    add_section(&result, "decode type=e4m3", (struct mx_counts){.noted = 2});
    /* A partly answered section is an error, and leaves the run with a second one: no verdict. */
    const bool has_partial_section = _i;
    if (has_partial_section)
        add_section(&result, "decode type=e5m2",
                    (struct mx_counts){.checked = 1, .skipped = 1, .skipped_required = 1});
    [[gnu::cleanup(mx_free_pointer)]] char *text = write_report(&result, MX_REPORT_JUNIT);
    assert_contains(text, has_partial_section
                              ? "tests=\"6\" failures=\"1\" errors=\"2\" skipped=\"2\""
                              : "tests=\"4\" failures=\"1\" errors=\"0\" skipped=\"2\"");
    ck_assert_uint_eq(count_substrings(text, "<testcase "), has_partial_section ? 6 : 4);
    ck_assert_uint_eq(count_substrings(text, "<failure "), 1);
    ck_assert_uint_eq(count_substrings(text, "<error "), has_partial_section ? 2 : 0);
    ck_assert_uint_eq(count_substrings(text, "<skipped "), 2);
}
END_TEST

START_TEST(test_aborted_run_reports_no_section)
{
    [[gnu::cleanup(mx_run_result_free)]] struct mx_run_result result = {
        .is_aborted = true, .abort_reason = {"timeout"}};
    add_section(&result, "decode type=e2m1", (struct mx_counts){.checked = 2});
    [[gnu::cleanup(mx_free_pointer)]] char *text = write_report(&result, _i);
    assert_contains(text, "timeout");
    ck_assert_ptr_null(strstr(text, "e2m1"));
}
END_TEST

START_TEST(test_markup_states_violation_and_escapes_text)
{
    json_auto_t *report = parse_json(released_report);
    set_json_value(report, "sections/0/diagnosis/causes/0/statement", "\"<script>\"");
    [[gnu::cleanup(mx_run_result_free)]] struct mx_run_result result = {};
    read_report(&result, report);
    [[gnu::cleanup(mx_free_pointer)]] char *text =
        write_report(&result, _i ? MX_REPORT_HTML : MX_REPORT_JUNIT);
    assert_contains(text, "tie: a tie is rounded in the wrong direction");
    assert_contains(text, "01 (0.5), expected 00 (0)\n");
    assert_contains(text, "&#60;script&#62;");
    ck_assert_ptr_null(strstr(text, "<script"));
    if (_i)
        assert_contains(text, "}\n</style>\n<title>mxref: FAIL</title>");
}
END_TEST

/* Passes the reports to mx_merge_reports as temporary files. */
static bool merge_pair(struct mx_run_result *result, json_t *first, json_t *second,
                       struct mxref_error *error)
{
    const json_t *const reports[] = {first, second};
    const char *directory = getenv("TMPDIR");
    char paths[2][1024] = {};
    for (size_t i = 0; i < 2; i++) {
        MX_APPEND_TEXT(paths[i], "%s/mxref-XXXXXX", directory ? directory : "/tmp");
        const int descriptor = mkstemp(paths[i]);
        ck_assert(descriptor >= 0 && json_dumpfd(reports[i], descriptor, 0) == 0 &&
                  close(descriptor) == 0);
    }
    json_auto_t *run = nullptr;
    const bool ok = mx_merge_reports(result, &run, (char *[]){paths[0], paths[1]}, 2, error);
    unlink(paths[0]);
    unlink(paths[1]);
    return ok;
}

static json_t *make_shard_report(const char *shard)
{
    json_t *report = parse_json(released_report);
    set_json_value(report, "shard", shard);
    return report;
}

START_TEST(test_shards_merge_in_index_order)
{
    json_auto_t *first = make_shard_report("{\"index\": 1, \"count\": 2}");
    json_auto_t *second = make_shard_report("{\"index\": 2, \"count\": 2}");
    set_json_value(second, "sections/0/diagnosis/causes/0/case/place", "107");
    set_json_value(second, "verdict", "\"pass\"");
    [[gnu::cleanup(mx_run_result_free)]] struct mx_run_result result = {};
    struct mxref_error error = {};
    ck_assert(merge_pair(&result, second, first, &error));
    ck_assert_uint_eq(mx_run_result_get_totals(&result).checked, 172);
    ck_assert_int_eq(mx_run_result_get_verdict(&result, &error), MX_FAILED);
    ck_assert_uint_eq(result.sections[0]->cause_count, 1);
    ck_assert_uint_eq(result.sections[0]->causes[0].case_count, 6);
    ck_assert_uint_eq(result.sections[0]->causes[0].failure.origin.location, 7);
}
END_TEST

/* Each row changes one value in the second of two shards. */
static const struct {
    const char *path, *value, *expected_error;
} invalid_shards[] = {
    {"format", "\"other\"", "not an mxref report"},
    {"version", "2", "version 2 is from a later mxref"},
    {"kind", "\"tensor-check\"", "can be merged"},
    {"complete", "false", "shard 2/2 did not finish"},
    {"shard/index", "1", "shard 1/2 is repeated"},
    {"shard/index", "3", "1 <= index <= count"},
    {"shard/count", "3", "shard count must be 2"},
    {"run/seed", "\"2\"", "seed '2', not '1'"},
    {"run/seed", "1", "must be a string"},
    {"run/profile", "\"round=rtz\"", "profile 'round=rtz', not ''"},
    {"mxref", "\"1.0.1\"", "mxref '1.0.1', not '1.0.0'"},
    {"waivers", "[{}]", "its waivers are not those"},
    {"counts/checked", "87", "differs from the sum"},
    {"counts/checked", "-1", "not a non-negative integer"},
    {"counts/checked", "1152921504606846977", "2^60"},
    {"counts/failed", "49", "failed + free <= checked"},
    {"choices/0/choice", "\"other\"", "unknown choice 'other'"},
    {"sections/0/outcome", "\"pass\"", "'outcome' must be 'fail'"},
    {"sections/0/coverage/points", "69", "18 hex digits"},
    {"sections/0/coverage/points", "67", "67 points, but the other shards have 66"},
    {"sections/0/waived/cases", "1", "exceeds counts.waived=0"},
    {"sections/0/waived/faults", "[{\"waiver\": 0, \"cases\": 0, \"contradicted\": false}]",
     "waiver=0 is out of range"},
    {"sections/0/diagnosis/causes/0/rule", "\"other\"", "unknown rule 'other'"},
    {"sections/0/diagnosis/causes/0/case/lane", "1", "out of range for its section"},
    {"sections/0/diagnosis/causes/0/case/field", "\"scale\"", "out of range for its section"},
    {"sections/0/diagnosis/causes/0/case/expected", "\"10\"", "out of range for its section"},
    {"sections/0/diagnosis/causes/0/case/got", "\"1x\"", "hex digits"},
};

START_TEST(test_merge_rejects_invalid_shard)
{
    json_auto_t *first = make_shard_report("{\"index\": 1, \"count\": 2}");
    json_auto_t *second = make_shard_report("{\"index\": 2, \"count\": 2}");
    set_json_value(second, invalid_shards[_i].path, invalid_shards[_i].value);
    [[gnu::cleanup(mx_run_result_free)]] struct mx_run_result result = {};
    struct mxref_error error = {};
    ck_assert(!merge_pair(&result, first, second, &error));
    assert_contains(error.message, invalid_shards[_i].expected_error);
}
END_TEST

START_TEST(test_merge_lists_missing_shards)
{
    json_auto_t *first = make_shard_report("{\"index\": 1, \"count\": 4}");
    json_auto_t *third = make_shard_report("{\"index\": 3, \"count\": 4}");
    [[gnu::cleanup(mx_run_result_free)]] struct mx_run_result result = {};
    struct mxref_error error = {};
    ck_assert(!merge_pair(&result, first, third, &error));
    ck_assert_str_eq(error.message, "shards 2/4, 4/4 are missing");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, test_released_report_is_read);
    tcase_add_test(tests, test_released_report_is_written_back_unchanged);
    tcase_add_test(tests, test_run_result_survives_json_round_trip);
    tcase_add_loop_test(tests, test_junit_counts_sections_by_outcome, 0, 2);
    tcase_add_loop_test(tests, test_aborted_run_reports_no_section, 0, MX_REPORT_FORMAT_COUNT);
    tcase_add_loop_test(tests, test_markup_states_violation_and_escapes_text, 0, 2);
    tcase_add_test(tests, test_shards_merge_in_index_order);
    tcase_add_loop_test(tests, test_merge_rejects_invalid_shard, 0, MX_ARRAY_SIZE(invalid_shards));
    tcase_add_test(tests, test_merge_lists_missing_shards);
}
