/* The case-file parser: fields, metadata, selection, shards and syntax errors. */
#include "cases/reader.h"

#include "cases/shard.h"
#include "cases/temporary_file.h"

static const char two_sections[] = "# comment\n"
                                   "@ quantize format=mxfp4 block=2 cases=2\n"
                                   "40c00000 3f400000 : 7f 07 02 # tie free\n"
                                   "c1400000 3f800000\n"
                                   "@ decode type=e2m1\n"
                                   "1 : -\n"
                                   "2 : 3f8x0000\n"
                                   "3 : 3FC00000\n";

static struct mx_source *open_source(struct mx_read_options options)
{
    struct mxref_error error = {""};
    struct mx_source *source = mx_open_case_file(&options, &error);
    ck_assert_msg(source != nullptr, "%s", error.message);
    return source;
}

static const struct mx_cases *read_first_batch(struct mx_source *source)
{
    struct mxref_error error = {""};
    ck_assert_msg(source->next_section(source, &error) == MX_READ_OK &&
                      source->next_cases(source, &error) == MX_READ_OK,
                  "%s", error.message);
    return &source->cases;
}

/* Reads and closes `source`. Bit N of the result is set if line N has a selected case. */
static uint64_t collect_selected_lines(struct mx_source *source)
{
    struct mxref_error error = {""};
    uint64_t line_mask = 0;
    while (source->next_section(source, &error) == MX_READ_OK)
        while (source->next_cases(source, &error) == MX_READ_OK)
            for (size_t row = 0; source->is_selected && row < source->cases.batch.row_count; row++)
                line_mask |= UINT64_C(1) << source->cases.locations[row];
    ck_assert_str_eq(error.message, "");
    source->close(source);
    return line_mask;
}

START_TEST(test_reader_parses_fields_and_metadata)
{
    AUTO_CLOSE struct temporary_file file = create_text_file(two_sections);
    struct mx_source *source = open_source((struct mx_read_options){.path = file.path});
    struct mxref_error error;
    const struct mx_cases *cases = read_first_batch(source);
    ck_assert_int_eq(source->section.operation, MX_QUANTIZE);
    ck_assert_uint_eq(source->case_count, 2);
    ck_assert_uint_eq(cases->batch.row_count, 2);
    ck_assert_uint_eq(mx_get_field(&cases->batch, MX_X, 0, 1), 0x3f400000);
    ck_assert_uint_eq(mx_get_field(&cases->batch, MX_X, 1, 0), 0xc1400000);
    ck_assert_uint_eq(mx_get_field(&cases->batch, MX_RESULT_SCALE, 0, 0), 0x7f);
    ck_assert_uint_eq(mx_get_field(&cases->batch, MX_RESULT, 0, 1), 0x02);
    ck_assert_str_eq(cases->families[0].text, "tie");
    ck_assert_str_eq(cases->families[1].text, "");
    ck_assert_uint_eq(cases->locations[1], 4);
    ck_assert_int_eq(cases->answer_statuses[0], MX_ANSWERED);
    ck_assert_int_eq(cases->answer_statuses[1], MX_UNANSWERED);
    ck_assert_int_eq(source->next_cases(source, &error), MX_READ_END);

    cases = read_first_batch(source);
    ck_assert_uint_eq(source->case_count, MX_UNKNOWN_COUNT);
    ck_assert_int_eq(cases->answer_statuses[0], MX_SKIPPED);
    ck_assert_int_eq(cases->answer_statuses[1], MX_UNKNOWN_DIGIT);
    ck_assert_uint_eq(mx_get_field(&cases->batch, MX_RESULT, 2, 0), 0x3fc00000);
    source->close(source);
}
END_TEST

START_TEST(test_reader_stores_wide_field_low_word_first)
{
    AUTO_CLOSE struct temporary_file file = create_text_file(
        "@ dot a=e4m3 length=1 acc=exact out=fixed72.18\n38 38 : ab0123456789abcdef\n");
    struct mx_source *source = open_source((struct mx_read_options){.path = file.path});
    const uint64_t *words = mx_get_row(&read_first_batch(source)->batch, MX_RESULT, 0);
    ck_assert_uint_eq(words[0], 0x0123456789abcdef);
    ck_assert_uint_eq(words[1], 0xab);
    source->close(source);
}
END_TEST

START_TEST(test_reader_selects_case_or_section_by_line)
{
    static const uint64_t rows[][2] = {
        {0, 0b111011000}, {2, 0b11000}, {4, 0b10000}, {7, 0b10000000}};
    AUTO_CLOSE struct temporary_file file = create_text_file(two_sections);
    for (size_t i = 0; i < MX_ARRAY_SIZE(rows); i++) {
        const struct mx_read_options options = {.path = file.path, .selected_line = rows[i][0]};
        ck_assert_uint_eq(collect_selected_lines(open_source(options)), rows[i][1]);
    }
}
END_TEST

START_TEST(test_validating_reader_counts_cases_and_clones)
{
    AUTO_CLOSE struct temporary_file file = create_text_file("@ decode type=e2m1\n1\n2\n3\n");
    struct mx_source *source =
        open_source((struct mx_read_options){.path = file.path, .validates_first = true});
    read_first_batch(source);
    ck_assert_uint_eq(source->case_count, 3);
    struct mxref_error error;
    ck_assert_uint_eq(collect_selected_lines(source->clone(source, &error)), 0b11100);
    source->close(source);
}
END_TEST

START_TEST(test_shards_partition_each_section)
{
    /* 2 cases over 2 shards, then 3 with no count, which all fall in the first stripe. */
    static const uint64_t expected_masks[] = {0b111001000, 0b10000};
    AUTO_CLOSE struct temporary_file file = create_text_file(two_sections);
    struct mxref_error error;
    for (uint64_t index = 0; index < 2; index++) {
        struct mx_source *shard = mx_open_shard_source(
            open_source((struct mx_read_options){.path = file.path}),
            (struct mx_shard){.index = index, .count = 2}, false, nullptr, &error);
        ck_assert_uint_eq(collect_selected_lines(shard), expected_masks[index]);
    }
}
END_TEST

static const struct {
    const char *text, *message;
} invalid_files[] = {
    {"01\n", ":1: '01' comes before any section"},
    {"@ decode cases=1 cases=1\n", ":1: cases is given twice"},
    {"@ decode cases=2\n01\n", ":1: the section says cases=2 but has 1"},
    {"@ decode cases=1\n01\n02\n", ":3: one case more than the cases=1 of line 1"},
    {"@ decode type=e2m1\n10\n", ":2: '10' is too wide for e2m1"},
    {"@ decode\n01 02\n",
     ":2: this decode section has 1 input field to a case, but the line has 2"},
    {"@ decode\n0x01\n02\n", ":3: '02': use 0x on every field"},
    {"@,decode,type=e2m1\n", ":1: '@,decode,type=e2m1' has commas, as in CSV"},
    {"@ decode\n01;3b000000\n", ":2: '01;3b000000' has semicolons, as in CSV"},
    {"\"@ decode\"\n", "has quotes, as in CSV"},
    {"\033[1;32m@ decode\n", "has a terminal escape code"},
    {"# vsim\n# @ decode\n# 01\n", ":2: the file has no section: this line looks like one"},
    {"\x1f\x8b\x08\x08", ":1: the input is compressed with gzip"},
    {"\x28\xb5\x2f\xfd", ":1: the input is compressed with zstd"},
    {"\x04\x22\x4d\x18", ":1: the input is compressed with lz4"},
    {"7z\xbc\xaf\x27\x1c", ":1: the input is a 7-Zip archive"},
};

START_TEST(test_reader_reports_line_and_cause)
{
    AUTO_CLOSE struct temporary_file file = create_text_file(invalid_files[_i].text);
    const struct mx_read_options options = {.path = file.path, .validates_first = true};
    struct mxref_error error = {""};
    ck_assert_ptr_null(mx_open_case_file(&options, &error));
    assert_contains(error.message, invalid_files[_i].message);
}
END_TEST

START_TEST(test_reader_skips_commented_section)
{
    AUTO_CLOSE struct temporary_file file =
        create_text_file("# @ encode\n# 3f800000\n@ decode\n01 # one, two; three\n");
    ck_assert_uint_eq(
        collect_selected_lines(open_source((struct mx_read_options){.path = file.path})), 0b10000);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, test_reader_parses_fields_and_metadata);
    tcase_add_test(tests, test_reader_stores_wide_field_low_word_first);
    tcase_add_test(tests, test_reader_selects_case_or_section_by_line);
    tcase_add_test(tests, test_validating_reader_counts_cases_and_clones);
    tcase_add_test(tests, test_shards_partition_each_section);
    tcase_add_loop_test(tests, test_reader_reports_line_and_cause, 0, MX_ARRAY_SIZE(invalid_files));
    tcase_add_test(tests, test_reader_skips_commented_section);
}
