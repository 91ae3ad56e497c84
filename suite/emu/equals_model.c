/* Tests that every path of the emulator gives the model's bits. */
#include <fenv.h>

#include "emu/comparison.h"
#include "support/support.h"

static const int section_counts[MX_OPERATION_COUNT] = {[MX_DECODE] = 300,
                                                       [MX_ENCODE] = 1500,
                                                       [MX_QUANTIZE] = 2000,
                                                       [MX_DEQUANTIZE] = 1000,
                                                       [MX_DOT] = 5000};

static void compare_sections(enum mx_operation operation, int first, int count)
{
    for (int i = first; i < first + count; i++) {
        struct mx_random random = create_test_random((uint64_t)i * MX_OPERATION_COUNT + operation);
        struct mxref_error error;
        if (!compare_random_batch(operation, &random, &error))
            ck_abort_msg("%s", error.message);
    }
}

START_TEST(test_paths_match_model_on_random_batches)
{
    compare_sections(_i, 0, section_counts[_i]);
}
END_TEST

START_TEST(test_paths_match_model_on_smoke_level)
{
    struct mx_random random = create_test_random(0);
    struct mxref_error error;
    if (!compare_smoke_level(&random, &error))
        ck_abort_msg("%s", error.message);
}
END_TEST

START_TEST(test_paths_match_model_on_generated_cases)
{
    for (int i = 0; i < section_counts[_i] / 8; i++) {
        struct mx_random random = create_test_random((uint64_t)i);
        struct mxref_error error;
        if (!compare_generated_batch(_i, &random, &error))
            ck_abort_msg("%s", error.message);
    }
}
END_TEST

static void compare_gemms(int first, int count)
{
    for (int i = first; i < first + count; i++) {
        struct mx_random random = create_test_random((uint64_t)i);
        struct mxref_error error;
        if (!compare_random_gemm(&random, &error))
            ck_abort_msg("%s", error.message);
    }
}

START_TEST(test_paths_match_model_on_random_gemms)
{
    compare_gemms(0, 1500);
}
END_TEST

/* Large enough for several threads, or for the first operand to be packed in parts. */
static const struct {
    const char *keys;
    size_t m, n;
} large_gemms[] = {
    {"a=mxfp4 acc=exact length=2100", 130, 130},
    {"a=mxfp8-e4m3 acc=exact length=20000", 200, 3},
    {"a=f32 b=nvfp4 acc=exact length=20000 addend=yes", 100, 3},
    {"a=mxfp8-e5m2 acc=hopper length=4100", 110, 7},
    {"a=nvfp4 acc=blackwell-fp4 length=300", 110, 150},
};

START_TEST(test_partitioned_gemms_match_model)
{
    struct fixture *fixture = fixture_create(0, "dot %s", large_gemms[_i].keys);
    struct mx_random random = create_test_random((uint64_t)_i);
    struct mxref_error error;
    if (!compare_gemm(&fixture->section, large_gemms[_i].m, large_gemms[_i].n, &random, &error))
        ck_abort_msg("%s", error.message);
    fixture_free(fixture);
}
END_TEST

/* The bits for flush-to-zero and denormals-are-zero have no portable name. */
static void enable_flush_to_zero(void)
{
#if defined __x86_64__
    __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() | 0x8040);
#elif defined __aarch64__
    __asm__ volatile("msr fpcr, %0" : : "r"(UINT64_C(1) << 24));
#endif
}

/* The result depends on the rounding mode and on whether subnormals are flushed. */
static float probe_float_environment(void)
{
    volatile float tiny = 0x1p-149f, one = 1, three = 3;
    return one / three + (-one / three + 0.25f) * 8 + tiny * 0x1p100f * 0x1p49f;
}

START_TEST(test_float_environment_is_ignored_and_restored)
{
    static const int modes[] = {FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO};
    enable_flush_to_zero();
    fesetround(modes[_i]);
    const float probe = probe_float_environment();
    for (int operation = 0; operation < MX_OPERATION_COUNT; operation++)
        compare_sections(operation, 10000 * (_i + 1), section_counts[operation] / 10);
    compare_gemms(10000 * (_i + 1), 100);
    ck_assert_uint_eq(get_float_bits(probe_float_environment()), get_float_bits(probe));
    fesetenv(FE_DFL_ENV);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, test_paths_match_model_on_random_batches, 0, MX_OPERATION_COUNT);
    tcase_add_test(tests, test_paths_match_model_on_smoke_level);
    tcase_add_loop_test(tests, test_paths_match_model_on_generated_cases, 0, MX_OPERATION_COUNT);
    tcase_add_test(tests, test_paths_match_model_on_random_gemms);
    tcase_add_loop_test(tests, test_partitioned_gemms_match_model, 0, MX_ARRAY_SIZE(large_gemms));
    tcase_add_loop_test(tests, test_float_environment_is_ignored_and_restored, 0, 3);
}
