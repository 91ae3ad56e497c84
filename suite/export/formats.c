/* The exporters and importers: layouts, round trips and invalid files. */
#include "cases/temporary_file.h"
#include "export/import.h"
#include "export/npy_record.h"

enum test_format {
    MEMH,
    NPY,
    C_SOURCE,
    FORMAT_COUNT
};

/* The values of the E2M1 codes 0 to 7. Codes 8 to 15 are their negatives. */
static const float e2m1_values[] = {0, 0.5F, 1, 1.5F, 2, 3, 4, 6};

static const struct mx_export_options default_options = {.stimulus = {.seed = 1},
                                                         .engine = {.thread_count = 1}};

static bool export_decode_section(enum test_format format, FILE *stream, uint64_t budget,
                                  struct mxref_error *error)
{
    struct fixture *fixture = fixture_create(1, "decode type=e2m1");
    const struct mx_section *section = &fixture->section;
    struct mx_output output = {.stream = stream, .name = "export"};
    const bool ok = format == MEMH ? mx_export_memh(&output, section, 1, &default_options, error)
                    : format == NPY
                        ? mx_export_npy(&output, section, 1, &default_options, error)
                        : mx_export_c(&output, section, 1, &default_options, budget, error);
    fixture_free(fixture);
    ck_assert_int_eq(fflush(stream), 0);
    return ok;
}

/* Reads a file of E2M1 decodes, and asserts each output. Bit N of the result is set for code N. */
static unsigned import_codes(const char *path, struct mxref_error *error)
{
    struct mx_source *source = mx_open_vector_file(&(struct mx_read_options){.path = path}, error);
    if (!source)
        return 0;
    const struct mx_batch *batch = &source->cases.batch;
    unsigned code_mask = 0;
    enum mx_read_status status = MX_READ_END;
    while (status == MX_READ_END && source->next_section(source, error) == MX_READ_OK) {
        while ((status = source->next_cases(source, error)) == MX_READ_OK) {
            for (size_t row = 0; row < batch->row_count; row++) {
                const uint64_t code = mx_get_field(batch, MX_X, row, 0);
                ck_assert_uint_eq(mx_get_field(batch, MX_RESULT, row, 0),
                                  get_float_bits(e2m1_values[code & 7]) | (code & 8) << 28);
                code_mask |= 1U << code;
            }
        }
    }
    source->close(source);
    return code_mask;
}

START_TEST(test_export_round_trips_every_code)
{
    AUTO_CLOSE struct temporary_file file = create_text_file("");
    struct mxref_error error = {""};
    ck_assert(export_decode_section(_i, file.stream, 0, &error));
    ck_assert_uint_eq(import_codes(file.path, &error), 0xffff);
    ck_assert_str_eq(error.message, "");
}
END_TEST

START_TEST(test_text_exports_start_cases_with_mark)
{
    static const char *const expected_lines[FORMAT_COUNT] = {
        [MEMH] = "\n80_0b_bfc00000 // ", [C_SOURCE] = "\n0x80, 0x0b, 0xbf,0xc0,0x00,0x00, // "};
    const enum test_format format = _i == 0 ? MEMH : C_SOURCE;
    char text[8192] = "";
    FILE *stream = fmemopen(text, sizeof text, "w");
    struct mxref_error error = {""};
    ck_assert(export_decode_section(format, stream, 0, &error));
    fclose(stream);
    assert_contains(text, expected_lines[format]);
}
END_TEST

START_TEST(test_c_budget_keeps_largest_prefix_that_fits)
{
    /* A case is 6 bytes: the mark, the code and an f32. */
    int previous_count = 0;
    uint64_t previous_budget = 0;
    for (uint64_t budget = 1; budget < 512; budget++) {
        AUTO_CLOSE struct temporary_file file = create_text_file("");
        struct mxref_error error = {""};
        if (!export_decode_section(C_SOURCE, file.stream, budget, &error)) {
            ck_assert_int_eq(previous_count, 0);
            assert_contains(error.message, "is too small");
            continue;
        }
        const int count = __builtin_popcount(import_codes(file.path, &error));
        if (count == previous_count)
            continue;
        ck_assert_int_eq(count, previous_count + 1);
        ck_assert(previous_count == 0 || budget == previous_budget + 6);
        previous_count = count;
        previous_budget = budget;
    }
    ck_assert_int_eq(previous_count, 16);
}
END_TEST

START_TEST(test_npy_record_is_little_endian)
{
    static const uint8_t expected[] = {0xc0, 0x40, 0x40, 0x3f, 0x7f, 0x07, 0x02};
    struct fixture *fixture = fixture_create(2, "quantize format=mxfp4 block=2 in=bf16");
    const struct mx_batch *batch = &fixture->batch;
    set_fields(batch, 0, false, "40c0 3f40");
    set_fields(batch, 0, true, "7f 07 02");
    uint8_t record[MX_NPY_FIRST_PORT_OFFSET + sizeof expected] = {0};
    ck_assert_uint_eq(mx_npy_get_record_size(batch->section, MX_ALL_PORTS), sizeof record);
    mx_npy_pack(record, batch, 0, MX_ALL_PORTS);
    ck_assert_mem_eq(record + MX_NPY_FIRST_PORT_OFFSET, expected, sizeof expected);
    assert_contains(mx_npy_format_dictionary(batch->section, MX_ALL_PORTS).text, "'<u2', (2,))");

    struct mxref_error error = {""};
    ck_assert(mx_npy_unpack(record, batch, 1, MX_ALL_PORTS, &error));
    ck_assert_uint_eq(mx_get_field(batch, MX_X, 1, 1), 0x3f40);
    record[sizeof record - 1] = 0x10;
    ck_assert(!mx_npy_unpack(record, batch, 1, MX_ALL_PORTS, &error));
    assert_contains(error.message, "0x10, which is too wide for its 4 bits");
    fixture_free(fixture);
}
END_TEST

#define SIGNATURE "// mxref memh version=1 cases=2 outputs=yes\n"
#define WORD "80_02_3f800000\n"

static const struct {
    const char *text, *message;
} invalid_files[] = {
    {"// mxref memh version=2\n", ":1: version 2 of this form needs a newer mxref"},
    {SIGNATURE WORD, ":2: a case that no @ line's cases= counts"},
    {SIGNATURE "// @ decode type=e2m1\n", ":2: cases= is missing"},
    {SIGNATURE "// @ decode type=e2m1 cases=2\n" WORD, "the section ends 1 short of its cases=2"},
    {SIGNATURE "// @ decode type=e2m1 cases=1\n" WORD, "says cases=2, but the file has 1"},
    {SIGNATURE "// @ decode type=e2m1 cases=2\n00_02_3f800000\n", ":3: a case here is the mark 80"},
};

START_TEST(test_import_reports_line_and_cause)
{
    AUTO_CLOSE struct temporary_file file = create_text_file(invalid_files[_i].text);
    struct mxref_error error = {""};
    import_codes(file.path, &error);
    assert_contains(error.message, invalid_files[_i].message);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, test_export_round_trips_every_code, 0, FORMAT_COUNT);
    tcase_add_loop_test(tests, test_text_exports_start_cases_with_mark, 0, 2);
    tcase_add_test(tests, test_c_budget_keeps_largest_prefix_that_fits);
    tcase_add_test(tests, test_npy_record_is_little_endian);
    tcase_add_loop_test(tests, test_import_reports_line_and_cause, 0, MX_ARRAY_SIZE(invalid_files));
}
