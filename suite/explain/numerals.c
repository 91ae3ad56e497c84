/* Tests the formatting and parsing of numerals against the C library's strtod and strtof. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "decimal/numeral.h"
#include "format/codes.h"
#include "support/support.h"

static double parse_with_strtod(const char *text)
{
    char *end = nullptr;
    const char *power = strstr(text, "2^");
    double value = strtod(text + (*text == '~'), &end);
    return power ? ldexp(*end == 'x' ? value : value / 2, (int)strtol(power + 2, nullptr, 10))
                 : value;
}

START_TEST(test_numeral_round_trips_to_its_code)
{
    const struct mx_type *type = &mx_types[_i];
    struct fixture *fixture =
        fixture_create(1, !mx_is_wide_type(_i) ? "decode type=%s" : "encode in=%s", type->name);
    struct mx_random random = create_test_random((uint64_t)_i);
    for (uint64_t i = 0; i < (type->bit_width > 8 ? 1500U : 1U << type->bit_width); i++) {
        uint64_t code = type->bit_width > 8 ? mx_random_draw_bits(&random, type->bit_width) : i;
        struct mx_numeral numeral = mx_numeral_format_code(type, code);
        const char *digits = numeral.text + (numeral.text[0] == '~');
        bool is_exact = mx_set_field_from_numeral(&fixture->batch, MX_X, 0, 0, digits);
        uint64_t parsed_code = mx_get_field(&fixture->batch, MX_X, 0, 0);
        ck_assert_msg(is_exact == (digits == numeral.text), "%s", numeral.text);
        if (mx_is_nan(type, code)) {
            ck_assert(mx_is_nan(type, parsed_code));
            continue;
        }
        ck_assert_uint_eq(parsed_code,
                          code & (mx_get_magnitude_mask(type) | mx_get_sign_bit(type)));
        double value = decode_reference_value(type, code),
               parsed_value = parse_with_strtod(numeral.text);
        ck_assert_msg(parsed_value == value || (!is_exact && fabs(parsed_value / value - 1) < 1e-8),
                      "%s", numeral.text);
    }
    fixture_free(fixture);
}
END_TEST

/* Parsing through a double would round these decimals twice. */
START_TEST(test_decimal_near_tie_rounds_once)
{
    struct fixture *fixture = fixture_create(1, "encode in=f32");
    struct mx_random random = create_test_random(0);
    for (int i = 0; i < 2000; i++) {
        uint32_t lower_code = mx_random_draw_below(&random, 0x7f7fffff);
        long double tie =
            ((long double)make_float_from_bits(lower_code) + make_float_from_bits(lower_code + 1)) /
            2;
        char text[256];
        snprintf(text, sizeof text, "%.*Le", mx_random_draw_between(&random, 7, 120), tie);
        mx_set_field_from_numeral(&fixture->batch, MX_X, 0, 0, text);
        ck_assert_msg(mx_get_field(&fixture->batch, MX_X, 0, 0) ==
                          get_float_bits(strtof(text, nullptr)),
                      "%s", text);
    }
    fixture_free(fixture);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, test_numeral_round_trips_to_its_code, 0, MX_TYPE_COUNT);
    tcase_add_test(tests, test_decimal_near_tie_rounds_once);
}
