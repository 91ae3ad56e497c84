/* Fixtures, a reference decoder and `main`, for every Check program. */
#include "support/support.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct mx_random create_test_random(uint64_t index)
{
    const char *seed = getenv("MXREF_TEST_SEED");
    return mx_random_create(seed ? strtoull(seed, nullptr, 10) : 2027, 0, index);
}

struct fixture *fixture_create(size_t row_count, const char *format, ...)
{
    char text[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    struct mxref_error error = {""};
    struct fixture *fixture = calloc(1, sizeof *fixture);
    ck_assert_ptr_nonnull(fixture);
    if (!mx_section_parse(&fixture->section, text, strlen(text), &error))
        ck_abort_msg("%s: %s", text, error.message);
    fixture->batch = (struct mx_batch){.section = &fixture->section, .row_count = row_count};
    fixture->memory = mx_batch_allocate(&fixture->batch, MX_ALL_PORTS, row_count, &error);
    ck_assert_ptr_nonnull(fixture->memory);
    return fixture;
}

void fixture_free(struct fixture *fixture)
{
    free(fixture->memory);
    free(fixture);
}

void set_fields(const struct mx_batch *batch, size_t row, bool is_output, const char *fields)
{
    const char *next = fields;
    uint64_t bits = 0, repeat_count = 0;
    for (struct mx_segment segment = {0};
         mx_advance_segment(batch->section, is_output, &segment);) {
        for (size_t i = 0; i < segment.lane_count; i++, repeat_count--) {
            if (repeat_count == 0) {
                char *end = nullptr;
                bits = strtoull(next, &end, 16);
                if (end == next)
                    ck_abort_msg("too few fields in '%s'", fields);
                repeat_count = *end != '*' ? 1 : end[1] ? strtoull(end + 1, &end, 10) : UINT64_MAX;
                next = repeat_count == UINT64_MAX ? "" : end;
            }
            mx_set_field(batch, segment.port, row, segment.first_lane + i, bits);
        }
    }
    ck_assert_msg(!*next && (repeat_count == 0 || repeat_count > UINT32_MAX),
                  "too many fields in '%s'", fields);
}

union float_bits {
    float value;
    uint32_t bits;
};

union double_bits {
    double value;
    uint64_t bits;
};

uint32_t get_float_bits(float value)
{
    return (union float_bits){.value = value}.bits;
}

float make_float_from_bits(uint64_t bits)
{
    return (union float_bits){.bits = (uint32_t)bits}.value;
}

uint64_t get_double_bits(double value)
{
    return (union double_bits){.value = value}.bits;
}

double make_double_from_bits(uint64_t bits)
{
    return (union double_bits){.bits = bits}.value;
}

double decode_reference_value(const struct mx_type *type, uint64_t code)
{
    if (type->is_integer)
        return ldexp((int8_t)code, -type->fraction_bits);
    int width = type->exponent_bits + type->fraction_bits;
    uint64_t magnitude = code & ((UINT64_C(1) << width) - 1);
    double sign = !type->is_unsigned && code >> width ? -1 : 1;
    if (type->specials == MX_MINUS_ZERO_IS_NAN && magnitude == 0 && sign < 0)
        return NAN;
    if (magnitude > type->max_code)
        return type->specials == MX_IEEE_SPECIALS && magnitude == type->max_code + 1
                   ? sign * INFINITY
                   : NAN;
    int exponent = (int)(magnitude >> type->fraction_bits);
    double fraction =
        ldexp((double)(magnitude & mx_make_low_mask(type->fraction_bits)), -type->fraction_bits);
    if (exponent == 0 && !type->lacks_zero)
        return sign * ldexp(fraction, 1 - type->bias);
    return sign * ldexp(1 + fraction, exponent - type->bias);
}

int main(void)
{
    Suite *suite = suite_create("mxref");
    TCase *tests = tcase_create("all");
    tcase_set_timeout(tests, 600); /* against hangs only: no test is timed */
    add_tests(tests);
    suite_add_tcase(suite, tests);
    SRunner *runner = srunner_create(suite);
    srunner_run_all(runner, CK_ENV);
    bool passed = srunner_ntests_failed(runner) == 0 && srunner_ntests_run(runner) > 0;
    srunner_free(runner);
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
