/* mxref_answer and mxref_judge. The expected values are derived from the specification. */
#include <string.h>

#include "support/support.h"

struct word_list {
    uint64_t items[16];
    size_t count;
};
#define WORDS(...) ((struct word_list){{__VA_ARGS__}, MX_ARRAY_SIZE(((uint64_t[]){__VA_ARGS__}))})

static struct mxref_ruling check_case(const char *text, struct word_list inputs,
                                      struct word_list outputs, const char *expected_error)
{
    struct mxref_error error = {""};
    struct mxref_op *op = mxref_op_new(text, &error);
    ck_assert_msg(op, "%s", error.message);
    struct mxref_ruling result = {.passed = true};
    bool ok =
        mxref_judge(op, inputs.items, inputs.count, outputs.items, outputs.count, &result, &error);
    ck_assert_msg(expected_error ? !ok && !result.passed && strstr(error.message, expected_error)
                                 : ok,
                  "'%s'", error.message);
    mxref_op_free(op);
    return result;
}

static void assert_answer(const char *text, struct word_list inputs, struct word_list expected)
{
    struct mxref_op *op = mxref_op_new(text, nullptr);
    ck_assert_uint_eq(mxref_op_input_count(op), inputs.count);
    ck_assert_uint_eq(mxref_op_output_count(op), expected.count);
    struct word_list actual = {.count = expected.count};
    ck_assert(mxref_answer(op, inputs.items, inputs.count, actual.items, actual.count, nullptr));
    ck_assert_mem_eq(actual.items, expected.items, sizeof actual.items);
    mxref_op_free(op);
    ck_assert(check_case(text, inputs, expected, nullptr).passed);
}

static const char fixed80_section[] =
    "dot a=mxfp4 block=1 length=1 addend=yes acc=exact out=fixed80.0 nan-flag=yes";

START_TEST(test_words_follow_line_order)
{
    /* 12 and -1 are 6 and -0.5 under a scale of 2. */
    assert_answer("quantize format=mxfp4 block=2 in=bf16", WORDS(0x4140, 0xbf80),
                  WORDS(0x80, 7, 9));
    /* (1 x 1 + 2 x 1) + 4 (3 x 0.5) + 1 */
    assert_answer("dot a=mxfp4 block=2 length=3 addend=yes acc=exact",
                  WORDS(0x7f, 2, 4, 0x80, 5, 0x7f, 2, 2, 0x80, 1, 0x3f800000), WORDS(0x41200000));
    /* 3 x 2^63 + (2^64 + 5) */
    assert_answer(fixed80_section, WORDS(0x7f + 63, 5, 0x7f, 2, 5, 1),
                  WORDS(0x8000000000000005, 2, 0));
}
END_TEST

START_TEST(test_failure_names_rule_and_field)
{
    struct mxref_ruling result =
        check_case("encode type=e2m1", WORDS(0x3f400000), WORDS(1), nullptr);
    ck_assert(!result.passed && !result.is_free && !result.is_noted);
    ck_assert_str_eq(result.rule, "tie");
    ck_assert_str_eq(
        result.message,
        "tie: the result is 01 (0.5), expected 02 (1), for the input 3f400000 (0.75); "
        "a tie is rounded in the wrong direction for the rounding mode (OFP8 5.2.1, MX 5.3)");
    const char *block = "quantize format=mxfp4 block=2 in=bf16";
    result = check_case(block, WORDS(0x4140, 0xbf80), WORDS(0x80, 7, 1), nullptr);
    ck_assert_ptr_nonnull(strstr(result.message, "lane 1 is 01 (0.5), expected 09 (-0.5)"));
    result = check_case(block, WORDS(0x4140, 0xbf80), WORDS(0x81, 5, 8), nullptr);
    ck_assert_ptr_nonnull(strstr(result.message, "scale: the scale is 81 (4), expected 80 (2)"));
    result = check_case(fixed80_section, WORDS(0x7f + 63, 5, 0x7f, 2, 5, 1),
                        WORDS(0x8000000000000005, 3, 0), nullptr);
    ck_assert_ptr_nonnull(strstr(result.message, "38000000000000005, expected 0002"));
}
END_TEST

START_TEST(test_result_distinguishes_free_and_noted)
{
    struct mxref_ruling result =
        check_case("encode type=e2m1", WORDS(0x3f400000), WORDS(2), nullptr);
    ck_assert(result.passed && !result.is_free && !result.is_noted);
    ck_assert_str_eq(result.rule, "");
    ck_assert_str_eq(result.message, "");
    result = check_case("encode type=e5m2", WORDS(0x7fc00000), WORDS(0xfd), nullptr);
    ck_assert(result.passed && result.is_free && !result.is_noted);
    ck_assert(
        !check_case("encode type=e5m2 nan=ones", WORDS(0x7fc00000), WORDS(0xfd), nullptr).passed);
    ck_assert(
        !check_case("dot a=mxfp4 block=1", WORDS(0xfe, 7, 0xfe, 7), WORDS(0x12345678), nullptr)
             .passed);
    result =
        check_case("dot a=e4m3 length=1 out=fixed32.8", WORDS(0x7f, 1), WORDS(0x12345678), nullptr);
    ck_assert(result.passed && !result.is_free && result.is_noted);

    /* 1 + 2^-30 may round either way, and no further. */
    const char *sum = "dot a=mxfp4 block=1 addend=yes";
    struct word_list terms = WORDS(0x7f, 2, 0x7f, 2, 0x30800000);
    ck_assert(check_case(sum, terms, WORDS(0x3f800001), nullptr).is_free);
    result = check_case(sum, terms, WORDS(0x3f800002), nullptr);
    ck_assert_ptr_nonnull(strstr(result.message, "any from 3f800000 (1) to 3f800001"));
}
END_TEST

START_TEST(test_malformed_cases_are_errors)
{
    check_case("encode type=e2m1", WORDS(0, 0), WORDS(0), "has 1 input word, not 2");
    check_case("quantize block=2", WORDS(0, 0), WORDS(0, 0), "has 3 output words, not 2");
    check_case("encode type=e2m1", WORDS(0), WORDS(0x10),
               "output word 0, 10, is too wide for e2m1");
    check_case("encode type=e2m1", WORDS(0x100000000), WORDS(0), "too wide for f32");
    check_case(fixed80_section, WORDS(0, 0, 0, 0, 0, 0x10000), WORDS(0, 0, 0), "input word 5");
    check_case(fixed80_section, WORDS(0, 0, 0, 0, 0, 0), WORDS(0, 0, 2), "which has 1 bit");

    struct mxref_op *op = mxref_op_new("decode type=e2m1", nullptr);
    uint64_t word = 0, code = 0x10;
    struct mxref_ruling result;
    ck_assert(!mxref_judge(nullptr, &word, 1, &word, 1, &result, nullptr));
    ck_assert(!mxref_judge(op, nullptr, 1, &word, 1, &result, nullptr));
    ck_assert(!mxref_judge(op, &word, 1, &word, 1, nullptr, nullptr));
    ck_assert(!mxref_answer(op, &word, 1, nullptr, 1, nullptr));
    ck_assert(!mxref_answer(op, &word, 1, &word, 0, nullptr));
    ck_assert(!mxref_answer(op, &code, 1, &word, 1, nullptr));
    mxref_op_free(op);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, test_words_follow_line_order);
    tcase_add_test(tests, test_failure_names_rule_and_field);
    tcase_add_test(tests, test_result_distinguishes_free_and_noted);
    tcase_add_test(tests, test_malformed_cases_are_errors);
}
