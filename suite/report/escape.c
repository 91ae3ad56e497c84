/* Escaping of untrusted text for terminals, shells, markup and JSON. */
#include "report/escape.h"

#include <math.h>
#include <stdlib.h>

#include "report/document.h"
#include "support/support.h"

static void assert_printed(void (*print)(FILE *, const char *), const char *input,
                           const char *expected)
{
    char *actual = nullptr;
    size_t length = 0;
    FILE *out = open_memstream(&actual, &length);
    ck_assert_ptr_nonnull(out);
    print(out, input);
    ck_assert_int_eq(fclose(out), 0);
    ck_assert_str_eq(actual, expected);
    free(actual);
}

/* Valid means well-formed UTF-8 (RFC 3629), a character of XML 1.0, and no control character. */
static const struct {
    const char *input, *expected;
} sanitized_texts[] = {
    {"", ""},
    {"a <b> ~", "a <b> ~"},
    {"\xc2\xa0\xe2\x82\xac\xf0\x9f\x98\x80", "\xc2\xa0\xe2\x82\xac\xf0\x9f\x98\x80"},
    {"\xf4\x8f\xbf\xbd", "\xf4\x8f\xbf\xbd"},       /* U+10FFFD */
    {"\033[2J\t\n\x7f", "\\x1b[2J\\x09\\x0a\\x7f"}, /* C0 controls and DEL */
    {"\xc2\x9b", "\\xc2\\x9b"},                     /* a C1 control */
    {"\x80", "\\x80"},                              /* no lead byte */
    {"\xe2\x82", "\\xe2\\x82"},                     /* truncated */
    {"\xc0\xaf", "\\xc0\\xaf"},                     /* overlong */
    {"\xe0\x9f\xbf", "\\xe0\\x9f\\xbf"},            /* overlong */
    {"\xed\xa0\x80", "\\xed\\xa0\\x80"},            /* a surrogate */
    {"\xef\xbf\xbe", "\\xef\\xbf\\xbe"},            /* U+FFFE */
    {"\xf4\x90\x80\x80", "\\xf4\\x90\\x80\\x80"},   /* above U+10FFFF */
    {"\xf8\x90\x80\x80", "\\xf8\\x90\\x80\\x80"},   /* an invalid lead byte */
};

START_TEST(test_sanitizer_escapes_controls_and_invalid_utf8)
{
    assert_printed(mx_print_sanitized, sanitized_texts[_i].input, sanitized_texts[_i].expected);
    json_auto_t *string = mx_make_json_text(sanitized_texts[_i].input);
    ck_assert_pstr_eq(json_string_value(string), sanitized_texts[_i].expected);
}
END_TEST

START_TEST(test_shell_argument_is_quoted_when_necessary)
{
    assert_printed(mx_print_shell_argument, "--out=a/b.c", "--out=a/b.c");
    assert_printed(mx_print_shell_argument, "", "''");
    assert_printed(mx_print_shell_argument, "$HOME *", "'$HOME *'");
    assert_printed(mx_print_shell_argument, "it's", "'it'\\''s'");
    assert_printed(mx_print_shell_argument, "a\nb", "'a'$'\\012''b'");

    char *command = mx_format_shell_command((char *[]){"sh", "-c", "a | b", nullptr});
    ck_assert_pstr_eq(command, "sh -c 'a | b'");
    free(command);
}
END_TEST

static void print_paragraph(FILE *out, const char *text)
{
    const struct mx_markup markup = {.out = out, .text = mx_open_escaping_stream(out)};
    ck_assert_ptr_nonnull(markup.text);
    mx_write_tagged_text(&markup, "<p>", text, "</p>");
    ck_assert_int_eq(fclose(markup.text), 0);
}

START_TEST(test_tagged_text_escapes_markup)
{
    assert_printed(print_paragraph, "<a b=\"&\">\033", "<p>&#60;a b=&#34;&#38;&#34;&#62;\\x1b</p>");
}
END_TEST

START_TEST(test_json_values_beyond_json_numbers_stay_valid)
{
    json_auto_t *hex = mx_make_json_hex(UINT64_MAX);
    json_auto_t *not_a_number = mx_make_json_number(NAN);
    json_auto_t *infinity = mx_make_json_number(-INFINITY);
    ck_assert_pstr_eq(json_string_value(hex), "ffffffffffffffff");
    ck_assert(json_is_null(not_a_number) && json_is_null(infinity));
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, test_sanitizer_escapes_controls_and_invalid_utf8, 0,
                        MX_ARRAY_SIZE(sanitized_texts));
    tcase_add_test(tests, test_shell_argument_is_quoted_when_necessary);
    tcase_add_test(tests, test_tagged_text_escapes_markup);
    tcase_add_test(tests, test_json_values_beyond_json_numbers_stay_valid);
}
