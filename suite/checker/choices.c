/* Permitted choices pass, violations of a rule or a pin fail, and `free` marks the right cases. */
#include <string.h>

#include "support/generated.h"

#define PASSES MX_RULE_COUNT
#define E4M3 "encode type=e4m3 "
#define E5M2 "encode type=e5m2 "
#define FP4 "quantize format=mxfp4 block=2 "
#define FP8 "quantize format=mxfp8-e5m2 block=2 "
#define NVFP4 "quantize format=nvfp4 block=2 "
#define DOT "dot a=mxfp8-e5m2 block=2 "

static const struct {
    const char *section, *inputs, *answer;
    enum mx_rule violated_rule;
} directed_cases[] = {
    {"decode type=e4m3", "7f", "ffc12345", PASSES},
    {"decode type=e4m3 nan=quiet", "7f", "7fffffff", MX_RULE_PINNED},
    {"decode type=e8m0", "ff", "7f800000", MX_RULE_DECODE},
    {"decode type=e2m1", "08", "00000000", MX_RULE_DECODE},
    {E5M2, "7fc00000", "fd", PASSES},
    {E5M2, "7fc00000", "7c", MX_RULE_NAN},
    {E4M3, "80000000", "00", MX_RULE_SUBNORMAL},
    {E4M3, "3f880000", "39", MX_RULE_TIE},
    {E4M3, "3f880001", "38", MX_RULE_ROUNDING},
    {E4M3, "44280000", "7f", MX_RULE_OVERFLOW},
    {E4M3 "overflow=ovf", "44280000", "ff", PASSES},
    {E4M3 "overflow=ovf", "44280000", "7e", MX_RULE_OVERFLOW},
    {E4M3 "overflow=ovf round=rtz", "43f00000", "7f", PASSES},
    {E4M3 "overflow=ovf round=rtz", "43efffff", "7f", MX_RULE_OVERFLOW},
    {E4M3 "overflow=ovf round=rup", "43e00001", "7e", PASSES},
    {E4M3 "overflow=ovf round=rup", "43e00001", "fe", MX_RULE_OVERFLOW},
    {E5M2 "overflow=ovf round=rtz", "48000000", "7c", PASSES},
    {E5M2 "overflow=ovf round=rtz", "48000000", "fc", MX_RULE_OVERFLOW},
    {E5M2 "overflow=ovf round=rtz", "7f800000", "7b", MX_RULE_OVERFLOW},
    {E5M2 "overflow=ovf round=rtz directed-overflow=ieee", "48000000", "7c", MX_RULE_PINNED},
    {E5M2 "round=rtz", "48000000", "7c", MX_RULE_OVERFLOW},
    {"encode type=e2m1", "7fc00000", "05", PASSES},
    {"encode type=e2m1 nan-to=max", "7fc00000", "05", MX_RULE_PINNED},
    {"encode type=e2m1", "bdcccccd", "00", PASSES},
    {"encode type=e2m1", "00000000", "08", PASSES},
    {"encode type=e2m1 zero-sign=keep", "bdcccccd", "00", MX_RULE_PINNED},
    {"encode type=int8", "bfff0000", "80", PASSES}, /* -127.5, a tie */
    {"encode type=int8", "bffeffff", "80", MX_RULE_OVERFLOW},
    {"encode type=int8", "40000000", "80", MX_RULE_OVERFLOW},
    {"encode type=int8 int8-min=-127", "c0000000", "80", MX_RULE_PINNED},
    {"encode type=int8 int8-min=-128", "c0000000", "81", MX_RULE_PINNED},
    {"encode type=e8m0", "00000000", "ff", PASSES},
    {"encode type=e8m0", "c0000000", "12", PASSES},
    {"encode type=e8m0 unsigned-input=magnitude", "c0000000", "ff", MX_RULE_ROUNDING},
    {"encode type=e8m0", "ffc00000", "fe", MX_RULE_NAN},

    {FP4, "00000000 80000000", "7f 00 00", PASSES},
    {FP4, "00000000 00000000", "ff 00 00", MX_RULE_ZERO_BLOCK},
    {FP4, "00000000 00000000", "00 01 00", MX_RULE_SUBNORMAL},
    {FP8, "00000000 80000000", "7f 00 00", MX_RULE_SUBNORMAL},
    {FP4 "zero-scale=00", "00000000 00000000", "7f 00 00", MX_RULE_PINNED},
    {FP4, "7fc00000 3f800000", "ff 03 03", PASSES},
    {FP4 "nan-codes=00", "7fc00000 3f800000", "ff 03 03", MX_RULE_PINNED},
    {FP4, "7f800000 3f800000", "fe 07 00", MX_RULE_NAN_BLOCK},
    {FP4 "spec=1.0", "7f800000 3f800000", "fe 07 00", PASSES},
    {FP4 "spec=1.0", "7f800000 3f800000", "7d 07 05", MX_RULE_ROUNDING},
    {FP8 "spec=1.0", "7f800000 3f800000", "70 7c 78", PASSES},
    {FP8 "spec=1.0", "7fc00000 3f800000", "70 00 78", MX_RULE_NAN},
    {FP4, "00800000 00000000", "ff 00 00", MX_RULE_SCALE_CLAMP},
    {FP4 "spec=1.0", "00800000 00000000", "01 02 00", PASSES},
    {FP4 "spec=1.0", "01000000 00000000", "01 04 00", MX_RULE_SCALE_CLAMP},
    {FP4, "40ffffff 00000000", "80 06 00", MX_RULE_SCALE},
    {FP4 "in=f64", "7fe0000000000000 0", "ff 00 00", PASSES},
    {FP4 "in=f64", "4800000000000000 0", "ff 00 00", MX_RULE_SCALE}, /* 2^129 needs fe exactly */
    {FP4 "in=f64 huge-scale=clamp", "7fe0000000000000 0", "ff 00 00", MX_RULE_PINNED},
    {FP4 "scale=search", "40800000 40000000", "80 04 02", PASSES},
    {FP4 "scale=search", "40800000 3f000000", "80 04 00", MX_RULE_SCALE},

    {NVFP4, "40cc0000 00000000", "39 07 00",
     PASSES}, /* amax / 6 is a tie, and 6 is no power of two */
    {NVFP4 "order=exact", "40cc0000 00000000", "39 07 00", MX_RULE_NVFP4_SCALE},
    {NVFP4, "40cbfffa 00000000", "39 07 00", PASSES}, /* 4 ulps under */
    {NVFP4, "40cbfff9 00000000", "39 07 00", MX_RULE_NVFP4_SCALE},
    {NVFP4, "40c00000 3f400000", "38 07 01", MX_RULE_TIE}, /* division by 1 is exact */
    {NVFP4, "41100000 3f900000", "3c 07 01", PASSES},
    {NVFP4, "41100000 3f900003", "3c 07 01", PASSES},
    {NVFP4, "41100000 3f900004", "3c 07 01", MX_RULE_ROUNDING},
    {NVFP4, "3c400000 00000000", "08 02 00", PASSES},
    {NVFP4, "3c400000 00000000", "08 07 00", MX_RULE_ROUNDING},
    {NVFP4, "3c400000 00000000", "09 01 00", MX_RULE_NVFP4_SCALE},
    {NVFP4, "3c400000 00000000", "00 00 00", MX_RULE_NVFP4_SCALE},
    {NVFP4 "least-scale=00", "3c400000 00000000", "08 02 00", MX_RULE_NVFP4_SCALE},
    {NVFP4, "33000000 00000000", "20 00 00", PASSES},
    {NVFP4, "00000000 00000000", "38 00 00", PASSES},
    {NVFP4, "00000000 00000000", "7f 00 00", MX_RULE_ZERO_BLOCK},
    {NVFP4, "7fc00000 3f800000", "7f 03 04", PASSES},
    {NVFP4, "7fc00000 3f800000", "23 03 07", PASSES}, /* 1 / 6 rounds to scale 23 */
    {NVFP4, "7f800000 3f800000", "7e 07 00", PASSES},
    {NVFP4 "least-scale=01", "7fc00000 00000000", "20 00 00", PASSES}, /* as an all-zero block */
    {NVFP4, "7fc00000 3f800000", "12 03 07", MX_RULE_NVFP4_SCALE},
    {NVFP4, "7fc00000 3f800000", "00 00 00", MX_RULE_NVFP4_SCALE},
    {NVFP4, "7fc00000 3f800000", "23 03 04", MX_RULE_OVERFLOW},
    {NVFP4, "7f800000 3f800000", "7e 00 00", MX_RULE_OVERFLOW},
    {NVFP4 "tensor-scale=yes", "3f800000 0 00000000", "7f 00 00", PASSES},
    {NVFP4 "tensor-scale=yes", "3f800000 0 00000000", "7e 07 00", MX_RULE_NVFP4_SCALE},
    {NVFP4 "tensor-scale=yes", "3f800000 0 bf800000", "23 07 00", MX_RULE_NVFP4_SCALE},
    {NVFP4 "tensor-scale=yes", "00000000 0 00000000", "08 07 07", PASSES},
    {NVFP4 "tensor-scale=inverse", "00000000 0 00000000", "08 07 07", MX_RULE_NVFP4_SCALE},

    {"dequantize format=mxfp4 block=2", "fe 07 01", "7f7fffff 7e800000", PASSES},
    {"dequantize format=mxfp4 block=2", "fe 07 01", "7f800000 7f800000", MX_RULE_VALUE},
    {"dequantize format=mxfp4 block=1", "fe 07", "7fc00000", PASSES},
    {"dequantize format=mxfp4 block=1", "fe 07", "00400000", MX_RULE_VALUE},
    {"dequantize format=mxfp4 block=1", "fe 07", "ff800000", MX_RULE_VALUE},
    {"dequantize format=mxfp4 block=1 out=f16", "fe 0f", "fbff", PASSES},
    {"dequantize format=mxfp4 block=1 out=f64", "fe 07", "47efffffe0000000", PASSES},
    {"dequantize format=mxfp4 block=1 out=f64", "fe 07", "7ff0000000000000", PASSES},
    {"dequantize format=mxfp4 block=1 out=f64", "fe 07", "4808000000000001", MX_RULE_VALUE},
    {"dequantize format=nvfp4 block=1 tensor-scale=yes", "7e 07 7f000000", "7f7fffff", PASSES},
    {"dequantize format=nvfp4 block=1 tensor-scale=yes", "7e 07 7f000000", "0", MX_RULE_VALUE},
    {"dequantize format=mxfp4 block=1 beyond-f32=ieee", "fe 07", "7f7fffff", MX_RULE_PINNED},
    {"dequantize format=mxfp4 block=1 out=f16", "9f 07", "7bff", MX_RULE_VALUE},
    {"dequantize format=mxfp8-e5m2 block=1", "fe 7c", "7f7fffff", MX_RULE_VALUE},
    {"dequantize format=mxfp4 block=1", "ff 00", "00000000", MX_RULE_NAN_SCALE},

    {DOT, "7f 3c bc 7f 3c 3c", "80000000", PASSES},
    {DOT "acc=hopper", "7f 3c bc 7f 3c 3c", "80000000", MX_RULE_PINNED},
    {DOT "acc=hopper", "ff 3c bc 7f 3c 3c", "7fc00000", MX_RULE_PINNED},
    {DOT, "7f 3c 3c 7f 3c 3c", "40000001", MX_RULE_DOT_INTERVAL},
    {DOT, "7f 3c 01 7f 3c 01", "3f800001", PASSES},
    {DOT "acc=exact", "7f 3c 01 7f 3c 01", "3f800001", MX_RULE_DOT_BITS},
    {DOT, "7f 7c 3c 7f 3c 3c", "7fc00000", MX_RULE_DOT_SPECIAL},
    {DOT, "fe 7c 3c 00 3c 3c", "7fc00000", PASSES},
    {DOT, "fe 7e 3c 00 3c 3c", "7f800000", MX_RULE_DOT_SPECIAL},
    {"dot a=e4m3 length=1 out=fixed43.18 nan-flag=yes", "7f 01", "123 1", PASSES},
    {"dot a=e4m3 length=1 out=fixed43.18 nan-flag=yes", "7f 01", "0 0", MX_RULE_DOT_SPECIAL},
    {"dot a=e4m3 length=1 out=fixed43.18 nan-flag=yes", "01 01", "2 0", MX_RULE_DOT_BITS},
    {"dot a=e4m3 length=1 out=fixed8.0", "3a 38", "02", PASSES}, /* 1.25 */
    {"dot a=e4m3 length=1 out=fixed8.0", "3a 38", "00", MX_RULE_DOT_BITS},
    {"dot a=e4m3 length=1 out=fixed8.0 acc=exact", "3a 38", "02", MX_RULE_DOT_BITS},
    {"dot a=e4m3 length=1 out=fixed8.0", "7e 38", "7f", PASSES}, /* 448 */
    {"dot a=e4m3 length=1 out=fixed8.0", "7e 38", "c0", PASSES},
    {"dot a=e4m3 length=1 out=fixed8.0", "7e 38", "c1", MX_RULE_DOT_BITS},
    {"dot a=e4m3 length=1 out=fixed8.0", "fe 38", "7f", MX_RULE_DOT_BITS},
};

static struct mx_check_result check_first_row(const struct mx_batch *batch)
{
    struct mx_checker checker = {0};
    struct mx_check_result result;
    struct mxref_error error;
    ck_assert(mx_checker_reset(&checker, (struct mx_engine){MX_ENGINE_MODEL, 1}, batch->section, 1,
                               &error));
    mx_checker_load(&checker, batch);
    mx_checker_check_answer(&checker, 0, &result);
    mx_checker_free(&checker);
    return result;
}

START_TEST(test_answer_violates_expected_rule)
{
    struct fixture *fixture = fixture_create(1, "%s", directed_cases[_i].section);
    set_fields(&fixture->batch, 0, false, directed_cases[_i].inputs);
    set_fields(&fixture->batch, 0, true, directed_cases[_i].answer);
    struct mx_check_result result = check_first_row(&fixture->batch);
    ck_assert_msg(
        (result.mismatch_count ? result.rule : PASSES) == directed_cases[_i].violated_rule,
        "%s: %s : %s %s", directed_cases[_i].section, directed_cases[_i].inputs,
        directed_cases[_i].answer, result.mismatch_count ? mx_rules[result.rule].name : "passes");
    fixture_free(fixture);
}
END_TEST

/* Each DUT differs from the model in one or more choices. */
static const struct {
    const char *section, *choices;
} devices[] = {
    {"decode type=e5m2 out=f16", "nan=signed-ones"},
    {"encode type=e5m2 round=rdn overflow=ovf", "directed-overflow=ovf nan=signed-ones"},
    {"encode type=e4m3 round=rup overflow=ovf", "directed-overflow=sat"},
    {"encode type=e2m3 in=bf16", "zero-sign=positive nan-to=signed-max"},
    {"encode type=int8 in=f16", "int8-min=-128"},
    {"encode type=e8m0 round=rup", "unsigned-input=nan"},
    {"quantize format=mxfp4", "zero-sign=positive zero-scale=7f nan-codes=03"},
    {"quantize format=mxint8 scale=ceil", "huge-scale=nan"},
    {"quantize format=mxint8", "int8-min=-128"},
    {"quantize format=mxfp8-e4m3 spec=1.0", "nonfinite-scale=finite"},
    {"quantize format=mxfp6-e3m2 spec=1.0 in=f64", "nonfinite-scale=fe huge-scale=nan nan-to=max"},
    {"quantize format=nvfp4", "order=torchao least-scale=08"},
    {"quantize format=nvfp4 tensor-scale=yes", "order=torchao least-scale=08"},
    {"quantize format=nvfp4 tensor-scale=yes in=bf16",
     "order=modelopt least-scale=01 zero-scale=38"},
    {"quantize format=nvfp4 tensor-scale=inverse", "order=te nonfinite-scale=finite"},
    {"quantize format=nvfp4 tensor-scale=inverse", "order=nvidia"},
    {"quantize format=nvfp4 tensor-scale=inverse", "order=ct zero-scale=20"},
    {"quantize format=nvfp4 tensor-scale=inverse", "order=mlx"},
    {"quantize format=nvfp4 tensor-scale=inverse", "order=mlx-metal"},
    {"dequantize format=mxfp8-e5m2", "beyond-f32=sat nan=ones"},
    {"dequantize format=nvfp4 block=1 tensor-scale=yes", "order=triton"},
    {"dequantize format=nvfp4 block=1 tensor-scale=inverse", "order=nvidia"},
    {"dequantize format=nvfp4 block=1 tensor-scale=inverse", "order=te"},
    {"dequantize format=nvfp4 block=1 tensor-scale=inverse", "order=mlx"},
    {"dot a=mxfp8-e5m2 length=64", "acc=blackwell"},
};

START_TEST(test_other_choices_pass_and_differ_only_in_free_cases)
{
    struct fixture *reference = generate_cases(1, 2000, "%s", devices[_i].section);
    struct fixture *device = generate_cases(1, 2000, "%s", devices[_i].section);
    compute_outputs_as(device, "%s %s", devices[_i].section, devices[_i].choices);
    assert_passes(&device->batch, devices[_i].choices);
    size_t difference_count = 0;
    for (size_t row = 0; row < reference->batch.row_count; row++) {
        if (mx_has_same_outputs(&reference->batch, &device->batch, row, 1))
            continue;
        struct mx_batch single_row = mx_batch_slice(&reference->batch, row, 1);
        ck_assert_uint_ne(check_first_row(&single_row).choice_mask, 0);
        difference_count++;
    }
    ck_assert_uint_gt(difference_count, 0);

    /* With the DUT's choices pinned, the model's default outputs fail. */
    struct fixture *pinned = fixture_create(1, "%s %s", devices[_i].section, devices[_i].choices);
    reference->batch.section = device->batch.section = &pinned->section;
    assert_passes(&device->batch, devices[_i].choices);
    ck_assert_uint_gt(check_batch(&reference->batch).failed_count, 0);
    fixture_free(reference);
    fixture_free(device);
    fixture_free(pinned);
}
END_TEST

START_TEST(test_bit_flip_fails_unless_case_is_free)
{
    struct fixture *cases = generate_cases(2, 1000, "%s", devices[_i].section);
    struct mx_random random = create_test_random(_i);
    const struct mx_port *ports = cases->section.ports;
    struct mx_checker checker = {0};
    struct mxref_error error;
    size_t flipped_count = 0;
    ck_assert(mx_checker_reset(&checker, (struct mx_engine){0}, &cases->section,
                               cases->batch.row_count, &error));
    mx_checker_load(&checker, &cases->batch);
    for (size_t row = 0; row < cases->batch.row_count; row++) {
        struct mx_check_result result;
        mx_checker_check_expected(&checker, row, &result);
        if (result.choice_mask)
            continue;
        enum mx_port_id port = ports[MX_RESULT_SCALE].lane_count && mx_random_draw_bool(&random)
                                   ? MX_RESULT_SCALE
                                   : MX_RESULT;
        size_t lane = mx_random_draw_below(&random, ports[port].lane_count);
        uint64_t bit = UINT64_C(1) << mx_random_draw_below(&random, ports[port].bit_width);
        mx_set_field(&cases->batch, port, row, lane,
                     mx_get_field(&cases->batch, port, row, lane) ^ bit);
        mx_checker_check_answer(&checker, row, &result);
        if (result.mismatch_count == 0)
            ck_abort_msg("%s, row %zu: lane %zu may change", devices[_i].section, row, lane);
        flipped_count++;
    }
    ck_assert_uint_gt(flipped_count, 50);
    mx_checker_free(&checker);
    fixture_free(cases);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, test_answer_violates_expected_rule, 0,
                        MX_ARRAY_SIZE(directed_cases));
    tcase_add_loop_test(tests, test_other_choices_pass_and_differ_only_in_free_cases, 0,
                        MX_ARRAY_SIZE(devices));
    tcase_add_loop_test(tests, test_bit_flip_fails_unless_case_is_free, 0, MX_ARRAY_SIZE(devices));
}
