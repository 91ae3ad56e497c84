/* Generates cases and checks their outputs, for property tests. */
#include "support/generated.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "cases/writer.h"

static const struct mx_engine engine = {MX_ENGINE_EMU, 1};

#define FORMAT_ARGUMENTS(text, format)                                                             \
    do {                                                                                           \
        va_list arguments;                                                                         \
        va_start(arguments, format);                                                               \
        vsnprintf(text, sizeof(text), format, arguments);                                          \
        va_end(arguments);                                                                         \
    } while (0)

struct fixture *generate_cases(uint64_t seed, size_t bulk_count, const char *format, ...)
{
    char text[2048];
    FORMAT_ARGUMENTS(text, format);
    struct fixture *empty = fixture_create(1, "%s", text);
    struct mx_schedule schedule;
    mx_schedule_init(&schedule, &empty->section, &(struct mx_stimulus){.seed = seed});
    struct fixture *fixture = fixture_create((size_t)schedule.case_count + bulk_count, "%s", text);
    struct mx_cases cases = {0};
    struct mxref_error error;
    ck_assert(mx_cases_reset(&cases, &empty->section, &error));
    for (size_t first_row = 0; first_row < fixture->batch.row_count; first_row += cases.capacity) {
        mx_generate_cases(&schedule, first_row,
                          MX_MIN(cases.capacity, fixture->batch.row_count - first_row), &cases);
        mx_batch_copy(&fixture->batch, first_row, &cases.batch, MX_INPUTS);
    }
    mx_engine_run(engine, &fixture->batch);
    mx_cases_free(&cases);
    fixture_free(empty);
    return fixture;
}

void compute_outputs_as(const struct fixture *fixture, const char *format, ...)
{
    char text[2048];
    FORMAT_ARGUMENTS(text, format);
    struct fixture *other_fixture = fixture_create(1, "%s", text);
    struct mx_batch batch = fixture->batch;
    ck_assert_uint_eq(mx_batch_get_size(&other_fixture->section, MX_ALL_PORTS, 64),
                      mx_batch_get_size(batch.section, MX_ALL_PORTS, 64));
    batch.section = &other_fixture->section;
    mx_engine_run(engine, &batch);
    fixture_free(other_fixture);
}

struct check_counts check_batch(const struct mx_batch *batch)
{
    const struct mx_section *section = batch->section;
    bool has_width = section->operation == MX_DOT && section->keys.acc == MX_ACC_ANY &&
                     section->ports[MX_RESULT].type;
    struct check_counts counts = {.passing_width = has_width ? section->keys.width : 0};
    struct mx_checker checker = {0};
    struct mxref_error error;
    ck_assert(mx_checker_reset(&checker, engine, section, batch->row_count, &error));
    mx_checker_load(&checker, batch);
    for (size_t row = 0; row < batch->row_count; row++) {
        struct mx_check_result result;
        mx_checker_check_answer(&checker, row, &result);
        if (result.mismatch_count && counts.failed_count++ == 0)
            counts.first_failure_row = row;
        if (result.mismatch_count && counts.passing_width)
            counts.passing_width =
                mx_checker_find_passing_width(&checker, row, counts.passing_width);
        counts.noted_count += result.is_unconstrained;
        counts.free_count += result.choice_mask != 0;
    }
    mx_checker_free(&checker);
    return counts;
}

void assert_passes(const struct mx_batch *batch, const char *device)
{
    struct check_counts counts = check_batch(batch);
    if (counts.failed_count == 0)
        return;
    struct mx_buffer line = {0};
    struct mxref_error error;
    (void)mx_write_case(&line, batch, counts.first_failure_row, MX_ALL_PORTS, nullptr, false,
                        &error);
    fprintf(stderr, "@ %s\n%.*s", mx_format_section(batch->section).text, (int)line.length,
            line.bytes);
    ck_abort_msg("%s fails %zu cases, first row %zu", device, counts.failed_count,
                 counts.first_failure_row);
}
