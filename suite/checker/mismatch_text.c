/* The text of a mismatch: its field, its values and the violated rule. */
#include "checker/mismatch_text.h"

#include "support/support.h"

static const struct {
    const char *section, *inputs, *answer;
    const char *location, *values;
} mismatches[] = {
    {"encode type=e2m1", "3f400000", "01", "the result", "01 (0.5), expected 02 (1)"},
    {"quantize format=mxfp4 block=2 in=bf16", "4140 bf80", "81 05 08", "the scale",
     "81 (4), expected 80 (2)"},
    /* MX 1.0 leaves a block with Inf any scale. Under 2^-2, 1 is the code of 4. */
    {"quantize format=mxfp4 block=2 spec=1.0", "7f800000 3f800000", "7d 07 05", "lane 1",
     "05 (3), expected 06 (4)"},
    /* 1 + 2^-30 may round to either neighbour, and 1 + 1 is exact. */
    {"dot a=mxfp4 block=1 addend=yes", "7f 02 7f 02 30800000", "40000000", "the result",
     "40000000 (2), expected 3f800000 (1), or any from 3f800000 (1) to 3f800001 (1.00000012)"},
    {"dot a=mxfp4 block=1 addend=yes", "7f 02 7f 02 3f800000", "3f800000", "the result",
     "3f800000 (1), expected 40000000 (2)"},
    {"dot a=e4m3 length=1 out=fixed8.2", "3a 38", "06", "the result",
     "06 (1.5), expected 05 (1.25)"},
    {"dot a=e4m3 length=1 out=fixed8.2 nan-flag=yes", "7f 38", "00 0", "the NaN flag",
     "00 (0), expected 01 (1)"},
};

START_TEST(test_mismatch_has_location_and_values)
{
    struct fixture *fixture = fixture_create(1, "%s", mismatches[_i].section);
    set_fields(&fixture->batch, 0, false, mismatches[_i].inputs);
    set_fields(&fixture->batch, 0, true, mismatches[_i].answer);
    [[gnu::cleanup(mx_checker_free)]] struct mx_checker checker = {};
    struct mxref_error error;
    struct mx_check_result result;
    ck_assert(mx_checker_reset(&checker, (struct mx_engine){}, &fixture->section, 1, &error));
    mx_checker_load(&checker, &fixture->batch);
    mx_checker_check_answer(&checker, 0, &result);
    ck_assert_uint_eq(result.mismatch_count, 1);

    const struct mx_mismatch_view mismatch = mx_view_first_mismatch(&checker, &result);
    const struct mx_mismatch_text location = mx_format_mismatch_location(&mismatch);
    const struct mx_mismatch_text values = mx_format_mismatch_values(&mismatch);
    ck_assert_str_eq(location.text, mismatches[_i].location);
    ck_assert_str_eq(values.text, mismatches[_i].values);
    fixture_free(fixture);
}
END_TEST

START_TEST(test_typed_mismatch_needs_no_batch)
{
    struct fixture *fixture = fixture_create(1, "dot a=mxfp4 out=bf16");
    const struct mx_mismatch_view mismatch = {
        .section = &fixture->section,
        .rule = MX_RULE_DOT_INTERVAL,
        .field = {.port = MX_RESULT, .expected = 0x4000, .actual = 0xbf80},
        .interval = {.low = 0x3f80, .high = 0x4080}};
    const struct mx_mismatch_text values = mx_format_mismatch_values(&mismatch);
    const struct mx_mismatch_text violation = mx_format_violation(mismatch.rule, mismatch.section);
    ck_assert_str_eq(values.text, "bf80 (-1), expected 4000 (2), or any from 3f80 (1) to 4080 (4)");
    ck_assert_str_eq(violation.text, "dot-interval: the sum is outside the interval that an "
                                     "accumulator of this width can give (required; MX 6.1, 6.2)");
    fixture_free(fixture);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, test_mismatch_has_location_and_values, 0, MX_ARRAY_SIZE(mismatches));
    tcase_add_test(tests, test_typed_mismatch_needs_no_batch);
}
