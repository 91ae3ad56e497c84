/* Inputs at the precision limits of the vector kernels, where they must be exact or fall back. */
#include <math.h>
#include <string.h>

#include "emu/comparison.h"
#include "engine/engine.h"
#include "support/support.h"

static const char *const wide_dot_keys[] = {
    "a=nvfp4 tensor-scale=yes acc=exact addend=yes out=f64",
    "a=nvfp4 tensor-scale=yes acc=f32-chain addend=yes length=2",
    "a=bf16 acc=exact addend=yes out=f64 length=100",
    "a=mxfp8-e5m2 acc=exact addend=yes out=f64 length=300",
    "a=f32 acc=custom step=32 window=43 sum-round=rtz out=f64",
    "a=f32 acc=custom step=32 window=50 sum-round=rtz out=f64",
};

START_TEST(test_dot_sums_wider_than_double_match_model)
{
    struct fixture *fixture = fixture_create(0, "dot %s", wide_dot_keys[_i]);
    struct mxref_error error;
    for (uint64_t i = 0; i < 150; i++) {
        struct mx_random random = create_test_random(i);
        if (!compare_batch(&fixture->section, 5, &random, &error) ||
            !compare_gemm(&fixture->section, 7, 9, &random, &error))
            ck_abort_msg("%s", error.message);
    }
    fixture_free(fixture);
}
END_TEST

/* 1 + 2^-24 is a tie, which 2^-80 breaks. A sum in doubles loses that term. */
START_TEST(test_gemm_tiny_product_breaks_tie)
{
    const uint16_t row[] = {0x3f80, 0x3980, 0x2b80};
    uint16_t rows[4][3];
    for (int i = 0; i < 4; i++)
        memcpy(rows[i], row, sizeof row);
    struct fixture *fixture = fixture_create(0, "dot a=bf16 length=3 acc=exact");
    uint32_t results[16] = {0};
    const struct mx_gemm gemm = {.section = &fixture->section,
                                 .m = 4,
                                 .n = 4,
                                 .ports = {[MX_X] = rows, [MX_Y] = rows, [MX_RESULT] = results}};
    struct mxref_error error;
    ck_assert(mx_engine_run_gemm((struct mx_engine){.kind = MX_ENGINE_EMU, .thread_count = 1},
                                 &gemm, &error));
    for (int i = 0; i < 16; i++)
        ck_assert_uint_eq(results[i], 0x3f800001);
    fixture_free(fixture);
}
END_TEST

static const char *const stochastic_sections[] = {
    "encode type=int8 in=f64",
    "quantize format=mxint8 in=f64",
    "quantize format=nvfp4 in=f64",
    "quantize format=nvfp4 tensor-scale=yes",
    "quantize format=nvfp4 tensor-scale=inverse",
};

START_TEST(test_stochastic_rounding_matches_model_at_every_width)
{
    struct mxref_error error;
    for (int i = 0; i < 32 * 12; i++) {
        struct mx_random random = create_test_random((uint64_t)i);
        struct fixture *fixture = fixture_create(0, "%s round=sr%c random-bits=%d",
                                                 stochastic_sections[_i], 'a' + i % 3, 1 + i / 12);
        if (!compare_batch(&fixture->section, _i ? 8 : 200, &random, &error))
            ck_abort_msg("%s", error.message);
        fixture_free(fixture);
    }
}
END_TEST

static void compare_and_free_fixture(struct fixture *fixture)
{
    struct mx_random random = create_test_random(0);
    struct mxref_error error;
    if (!compare_paths(&fixture->batch, &random, &error))
        ck_abort_msg("%s", error.message);
    fixture_free(fixture);
}

START_TEST(test_quantize_resolves_f64_amax_near_threshold)
{
    struct fixture *fixture = fixture_create(
        64, "quantize in=f64 %s", _i ? "scale=threshold threshold=1.3" : "scale=nearest");
    const double threshold = _i ? 1.3 : 1.75 / sqrt(2);
    for (size_t row = 0; row < 64; row++)
        mx_set_field(&fixture->batch, MX_X, row, 5,
                     get_double_bits(threshold + ((double)row - 32) * 0x1p-26));
    compare_and_free_fixture(fixture);
}
END_TEST

/* 7 is as far from floor's 6 as from the next scale's 8, and each 5 adds the same error to both. */
START_TEST(test_scale_search_resolves_errors_equal_in_f32)
{
    struct fixture *fixture = fixture_create(3, "quantize format=mxfp4 scale=search block=128");
    set_fields(&fixture->batch, 0, false, "40dfffff 40a00000*");
    set_fields(&fixture->batch, 1, false, "40e00000 40a00000*");
    set_fields(&fixture->batch, 2, false, "40e00001 40a00000*");
    compare_and_free_fixture(fixture);
}
END_TEST

/* Three times each tensor scale is almost a tie of `out`, and often exactly one as an f32. */
START_TEST(test_dequantize_avoids_double_rounding)
{
    struct fixture *fixture =
        fixture_create(64, "dequantize format=nvfp4 tensor-scale=yes out=%s", _i ? "f16" : "bf16");
    for (size_t row = 0; row < 64; row++) {
        set_fields(&fixture->batch, row, false, "38 5*8 d*8 0");
        double tie = 1 + (double)(2 * row + 1) * (_i ? 0x1p-11 : 0x1p-8);
        mx_set_field(&fixture->batch, MX_X_TENSOR, row, 0, get_float_bits((float)(tie / 3)));
    }
    compare_and_free_fixture(fixture);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, test_dot_sums_wider_than_double_match_model, 0,
                        MX_ARRAY_SIZE(wide_dot_keys));
    tcase_add_test(tests, test_gemm_tiny_product_breaks_tie);
    tcase_add_loop_test(tests, test_stochastic_rounding_matches_model_at_every_width, 0,
                        MX_ARRAY_SIZE(stochastic_sections));
    tcase_add_loop_test(tests, test_quantize_resolves_f64_amax_near_threshold, 0, 2);
    tcase_add_test(tests, test_scale_search_resolves_errors_equal_in_f32);
    tcase_add_loop_test(tests, test_dequantize_avoids_double_rounding, 0, 2);
}
