/* The parameterised accumulator, against published probes, known sums and native f32. */
#include <math.h>

#include "model/model.h"
#include "support/generated.h"

static const char *const chips[] = {"ada", "hopper", "mma-via-f16", "blackwell", "cdna3"};

/* A power of two as a product of two E5M2 codes, which are f16's top bytes. */
static void set_power_of_two(const struct mx_batch *batch, size_t lane, int exponent, bool negative)
{
    mx_set_field(batch, MX_X, 0, lane, (uint64_t)(exponent / 2 + 15) << 2 | (negative ? 0x80 : 0));
    mx_set_field(batch, MX_Y, 0, lane, (uint64_t)(exponent - exponent / 2 + 15) << 2);
}

/* 2^20 in lane 0, -2^20 in lane 4, and one more term: in a lane, or as the addend if that is 32. */
static float run_probe(int chip, size_t lane, int exponent, bool negative)
{
    struct fixture *fixture = fixture_create(1, "dot a=e5m2 addend=yes acc=%s", chips[chip]);
    set_power_of_two(&fixture->batch, 0, 20, false);
    set_power_of_two(&fixture->batch, 4, 20, true);
    if (lane < 32)
        set_power_of_two(&fixture->batch, lane, exponent, negative);
    else
        mx_set_field(&fixture->batch, MX_ADDEND, 0, 0, get_float_bits(ldexpf(1, exponent)));
    mx_model_run(&fixture->batch);
    float sum = make_float_from_bits(mx_get_field(&fixture->batch, MX_RESULT, 0, 0));
    fixture_free(fixture);
    return sum;
}

START_TEST(test_preset_matches_published_probes)
{
    static const int window_bits[] = {13, 13, 25, 25, 24};
    static const uint32_t unabsorbed_lane_masks[] = {0xffff0000, 0, 0xcccccccc, 0, 0xffff0000};
    ck_assert(run_probe(_i, 8, 20 - window_bits[_i], false) == ldexpf(1, 20 - window_bits[_i]));
    ck_assert(run_probe(_i, 8, 19 - window_bits[_i], false) == 0);
    for (size_t lane = 1; lane < 32; lane += lane == 3 ? 2 : 1)
        ck_assert_int_eq(run_probe(_i, lane, -20, false) != 0,
                         unabsorbed_lane_masks[_i] >> lane & 1);
    ck_assert_int_eq(run_probe(_i, 32, -20, false) != 0, _i == 2);
    ck_assert(run_probe(_i, 1, -20, true) == (_i == 4 ? -0.0625F : 0));
}
END_TEST

/* The units of the manual's table, on cases that distinguish their published rules. */
#define E5M2 "dot a=e5m2 length=4 addend=yes acc=custom "
#define SCALED "dot a=mxfp8-e5m2 block=4 addend=yes acc=custom "
#define ARM E5M2 "step=4 nan=quiet "
#define AMX E5M2 "step=64 join=last flush=out nan=ffc00000 "
#define ACE SCALED "step=4 join=last flush=both nan=ffc00000 "
#define RVBNA                                                                                      \
    E5M2 "step=4 window=25 cut=rto sum-round=rto join=last add-round=rto sum-overflow=inf "        \
         "zero-sign=positive "
#define IME SCALED "step=4 group=4 join=last round-scales=yes "
#define PULP SCALED "step=8 "

static const struct {
    const char *section, *inputs, *sum;
} known_sums[] = {
    /* 1 + 2^-24 is a tie, and the addend 2^-24 breaks it only if there is one rounding. */
    {ARM, "3c 0c 00 00 3c 0c 00 00 33800000", "3f800001"},
    {AMX, "3c 0c 00 00 3c 0c 00 00 33800000", "3f800000"},
    {IME "keep=exact", "7f 3c 0c 00 00 7f 3c 0c 00 00 33800000", "3f800001"},
    {IME "sum-round=rto", "7f 3c 0c 00 00 7f 3c 0c 00 00 33800000", "3f800002"},
    {ARM "down-scale=2", "3c 00 00 00 3c 00 00 00 3f800000", "3fa00000"},
    {ARM "out=f16 sum-overflow=sat", "7b 00 00 00 7b 00 00 00 0000", "7bff"},
    {AMX, "00 00 00 00 00 00 00 00 00000001", "00000000"},
    {AMX, "7c 00 00 00 00 00 00 00 00000000", "ffc00000"},
    {ACE, "00 3c 00 00 00 7f 3c 00 00 00 00800000", "00800000"}, /* the sum 2^-127 is flushed */
    {ACE, "01 3c 00 00 00 7f 3c 00 00 00 00400000", "00800000"}, /* and so is that addend */
    {RVBNA, "3c 01 00 00 3c 01 00 00 00000000", "3f800001"},
    {RVBNA, "3c bc 01 00 3c 3c 01 00 00000000",
     "33000000"}, /* 2^-32 leaves a sticky bit at 2^-25 */
    {IME, "fe 01 00 00 00 81 01 00 00 00 00000000", "7f800000"}, /* 2^127 x 4 overflows by itself */
    {PULP, "fe 01 00 00 00 81 01 00 00 00 00000000", "70000000"},
    {PULP "out=bf16", "7f 3c 1c 01 00 7f 3c 3c 01 00 0000", "3f81"},
    /* NVIDIA: overflow is Inf although the sum is truncated, and a zero is positive. */
    {"dot a=mxfp8-e5m2 block=1 acc=blackwell", "fe 40 7f 3c", "7f800000"},
    {"dot a=mxfp8-e5m2 block=1 acc=blackwell sum-overflow=ieee", "fe 40 7f 3c", "7f7fffff"},
    {"dot a=mxfp8-e5m2 block=1 acc=blackwell", "00 81 00 3c", "00000000"},
};

START_TEST(test_accumulator_gives_known_sum)
{
    struct fixture *actual = fixture_create(1, "%s", known_sums[_i].section),
                   *expected = fixture_create(1, "%s", known_sums[_i].section);
    set_fields(&actual->batch, 0, false, known_sums[_i].inputs);
    set_fields(&expected->batch, 0, true, known_sums[_i].sum);
    mx_model_run(&actual->batch);
    ck_assert_uint_eq(mx_get_field(&actual->batch, MX_RESULT, 0, 0),
                      mx_get_field(&expected->batch, MX_RESULT, 0, 0));
    fixture_free(actual);
    fixture_free(expected);
}
END_TEST

/* Products of unscaled FP8 are exact in f32, so native additions are the definition. */
START_TEST(test_chain_and_tree_equal_f32_additions)
{
    constexpr int LENGTH = 21;
    struct fixture *cases = generate_cases(
        1, 0, "dot a=e5m2 b=e4m3 length=%d addend=yes acc=f32-%s", LENGTH, _i ? "tree" : "chain");
    cases->batch.row_count = 4000;
    mx_model_run(&cases->batch);
    for (size_t row = 0; row < cases->batch.row_count; row++) {
        float terms[LENGTH],
            sum = make_float_from_bits(mx_get_field(&cases->batch, MX_ADDEND, row, 0));
        for (size_t lane = 0; lane < LENGTH; lane++)
            terms[lane] =
                (float)(decode_reference_value(&mx_types[MX_E5M2],
                                               mx_get_field(&cases->batch, MX_X, row, lane)) *
                        decode_reference_value(&mx_types[MX_E4M3],
                                               mx_get_field(&cases->batch, MX_Y, row, lane)));
        size_t count = LENGTH;
        for (; _i && count > 1; count = (count + 1) / 2)
            for (size_t i = 0; i < count; i += 2)
                terms[i / 2] = i + 1 < count ? terms[i] + terms[i + 1] : terms[i];
        for (size_t i = 0; i < count; i++)
            sum += terms[i];
        uint64_t actual = mx_get_field(&cases->batch, MX_RESULT, row, 0);
        if (isnan(sum) ? !isnan(make_float_from_bits(actual)) : actual != get_float_bits(sum))
            ck_abort_msg("row %zu: %a, not %a", row, make_float_from_bits(actual), sum);
    }
    fixture_free(cases);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, test_preset_matches_published_probes, 0, MX_ARRAY_SIZE(chips));
    tcase_add_loop_test(tests, test_accumulator_gives_known_sum, 0, MX_ARRAY_SIZE(known_sums));
    tcase_add_loop_test(tests, test_chain_and_tree_equal_f32_additions, 0, 2);
}
