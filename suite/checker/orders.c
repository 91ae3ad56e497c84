/* NVFP4 dequantizing under a tensor scale. The processor's own arithmetic computes each answer. */
#include <fenv.h>
#include <math.h>

#include "format/codes.h"
#include "support/generated.h"

constexpr int CASE_COUNT = 1000;
constexpr int LANE_COUNT = 16;

/* The tensor scale is t or, under tensor-scale=inverse, g. Both come from amax. */
struct dequantize_operands {
    float p, s, amax, t, g;
};

static float truncate_to_f32(double value)
{
    float nearest = (float)value;
    return fabs((double)nearest) > fabs(value) ? nextafterf(nearest, 0) : nearest;
}

/* To nearest even, with this many significant bits and no limit on the exponent. */
static double round_to_bits(double value, int bit_count)
{
    int exponent;
    double significand = frexp(value, &exponent);
    return ldexp(nearbyint(ldexp(significand, bit_count)), exponent - bit_count);
}

/* clang-format off */
/* Name, tensor-scale, the order that pins it, expression. */
#define CORRECT_FORMULAS(X) \
    X(exact_t, "yes", "any", (double)x.p * x.s * x.t) \
    X(scales_first_t, "yes", "torchao", x.p * (x.s * x.t)) \
    X(block_first_t, "yes", "triton", x.p * x.s * x.t) \
    X(tensor_first_t, "yes", "any", x.p * x.t * x.s) \
    X(reciprocal_t, "yes", "any", x.p * (x.s / (1 / x.t))) \
    X(encode_factor_t, "yes", "any", x.p / (1 / x.t / x.s)) \
    X(te_t, "yes", "any", x.p * (x.s * x.amax * (1.0F / 2688))) \
    X(inverse_of_amax_t, "yes", "any", x.p * (x.s / x.g)) \
    X(exact_g, "inverse", "any", (double)x.p * x.s / x.g) \
    X(scales_first_g, "inverse", "ct", x.p * (x.s / x.g)) \
    X(block_first_g, "inverse", "any", x.p * x.s / x.g) \
    X(tensor_first_g, "inverse", "any", x.p / x.g * x.s) \
    X(encode_factor_g, "inverse", "any", x.p / (x.g / x.s)) \
    X(reciprocal_g, "inverse", "nvidia", x.p * (x.s * (1 / x.g))) \
    X(reciprocal_last_g, "inverse", "any", x.p * x.s * (1 / x.g)) \
    X(te_g, "inverse", "te", x.p * (x.s * x.amax * (1.0F / 2688))) \
    X(mlx_g, "inverse", "mlx", x.p * (x.s * (x.amax / 2688))) \
    X(metal_g, "inverse", "mlx-metal", x.p * (x.s * (x.amax / 2688))) \
    X(range_last_g, "inverse", "any", x.p * x.s * x.amax / 2688) \
    X(range_first_g, "inverse", "any", x.s / 2688 * (x.p * x.amax)) \
    X(two_divisions_g, "inverse", "any", x.p * x.s * (x.amax / 6 / 448))

/* Name, tensor-scale, the order under which it must fail, expression. */
#define FAULTY_FORMULAS(X) \
    X(bf16_tensor_scale, "yes", "any", x.p * x.s * round_to_bits(x.t, 8)) \
    X(bf16_block_factor, "inverse", "any", x.p * round_to_bits(x.s / x.g, 8)) \
    X(tensor_scale_of_22_bits, "inverse", "any", x.p * x.s / (float)round_to_bits(x.g, 22)) \
    X(truncated_product, "yes", "any", truncate_to_f32((double)x.p * x.s * x.t)) \
    X(truncated_quotient, "inverse", "any", truncate_to_f32((double)x.p * x.s / x.g)) \
    X(one_ulp_too_large, "yes", "any", x.p * x.s * x.t * (1 + 0x1p-23F)) \
    X(error_in_one_lane, "yes", "any", x.p == 4 ? nextafterf(4 * x.s * x.t, 0) : x.p * x.s * x.t) \
    X(mlx_as_te, "inverse", "te", x.p * (x.s * (x.amax / 2688))) \
    X(te_as_mlx, "inverse", "mlx", x.p * (x.s * x.amax * (1.0F / 2688))) \
    X(another_amax, "inverse", "mlx", x.p * (x.s * (nextafterf(x.amax, 0) / 2688)))
/* clang-format on */

#define DEFINE_FORMULA(name, tensor_scale, order, expression)                                      \
    static double compute_##name(struct dequantize_operands x)                                     \
    {                                                                                              \
        return expression;                                                                         \
    }
CORRECT_FORMULAS(DEFINE_FORMULA)
FAULTY_FORMULAS(DEFINE_FORMULA)

struct dequantize_formula {
    const char *name, *tensor_scale, *order;
    double (*compute)(struct dequantize_operands);
};

#define LIST_FORMULA(name, tensor_scale, order, expression)                                        \
    {#name, tensor_scale, order, compute_##name},
static const struct dequantize_formula correct_formulas[] = {CORRECT_FORMULAS(LIST_FORMULA)};
static const struct dequantize_formula faulty_formulas[] = {FAULTY_FORMULAS(LIST_FORMULA)};

static uint64_t encode_result(const struct mx_type *out, double value)
{
    if (out->bit_width == 64)
        return get_double_bits(value);
    /* Multiplying by 2^(bias - 127) gives an f32 whose exponent field is the one of `out`. */
    int exponent =
        MX_MAX(value == 0 ? 0 : ilogb(value), mx_get_min_exponent(out)) - out->fraction_bits;
    double rounded = fabs(ldexp(nearbyint(ldexp(value, -exponent)), exponent));
    uint32_t magnitude = get_float_bits((float)ldexp(rounded, out->bias - 127));
    return mx_apply_sign(out, signbit(value), magnitude >> (23 - out->fraction_bits));
}

/* Every element code, under random block scales and the tensor scales of random amaxes. */
static struct fixture *compute_cases(const struct dequantize_formula *formula, const char *order,
                                     const char *out)
{
    struct fixture *cases =
        fixture_create(CASE_COUNT, "dequantize format=nvfp4 tensor-scale=%s order=%s out=%s",
                       formula->tensor_scale, order, out);
    const struct mx_batch *batch = &cases->batch;
    const struct mx_port *ports = cases->section.ports;
    const bool is_inverse = cases->section.keys.tensor_scale == MX_TENSOR_DIVIDES;
    struct mx_random random = create_test_random(0);
    for (size_t row = 0; row < CASE_COUNT; row++) {
        uint64_t scale = mx_random_draw_below(&random, 0x7f);
        struct dequantize_operands x = {
            .s = (float)decode_reference_value(ports[MX_X_SCALE].type, scale),
            .amax = ldexpf(make_float_from_bits(0x3f800000 | mx_random_draw_bits(&random, 23)),
                           mx_random_draw_between(&random, -10, 14))};
        x.t = x.amax / 2688;
        x.g = 2688 / x.amax;
        mx_set_field(batch, MX_X_SCALE, row, 0, scale);
        mx_set_field(batch, MX_X_TENSOR, row, 0, get_float_bits(is_inverse ? x.g : x.t));
        for (size_t lane = 0; lane < LANE_COUNT; lane++) {
            x.p = (float)decode_reference_value(ports[MX_X].type, lane);
            mx_set_field(batch, MX_X, row, lane, lane);
            mx_set_field(batch, MX_RESULT, row, lane,
                         encode_result(ports[MX_RESULT].type, formula->compute(x)));
        }
    }
    return cases;
}

static size_t count_failures(const struct dequantize_formula *formula, const char *order,
                             const char *out)
{
    struct fixture *cases = compute_cases(formula, order, out);
    size_t failure_count = check_batch(&cases->batch).failed_count;
    fixture_free(cases);
    return failure_count;
}

START_TEST(test_correct_formula_passes)
{
    const struct dequantize_formula *formula = &correct_formulas[_i];
    const char *const outs[] = {"f32", "bf16", "f16", "f64"};
    for (size_t i = 0; i < MX_ARRAY_SIZE(outs); i++) {
        ck_assert_msg(count_failures(formula, "any", outs[i]) == 0, "%s fails with out=%s",
                      formula->name, outs[i]);
        ck_assert_msg(count_failures(formula, formula->order, outs[i]) == 0,
                      "%s fails with out=%s order=%s", formula->name, outs[i], formula->order);
    }
}
END_TEST

START_TEST(test_faulty_formula_fails)
{
    const struct dequantize_formula *formula = &faulty_formulas[_i];
    size_t failure_count = count_failures(formula, formula->order, "f32");
    ck_assert_msg(failure_count >= CASE_COUNT / 10, "%s fails only %zu cases", formula->name,
                  failure_count);
}
END_TEST

static double compute_in_f64(struct dequantize_operands x)
{
    return x.p * ((double)x.s / x.g);
}

START_TEST(test_f64_operations_pass_with_f64_out)
{
    const struct dequantize_formula formula = {"in_f64", "inverse", "any", compute_in_f64};
    ck_assert_uint_eq(count_failures(&formula, "any", "f64"), 0);
}
END_TEST

START_TEST(test_verdict_ignores_caller_rounding_mode)
{
    const struct dequantize_formula formula = {"te", "inverse", "te", compute_te_g};
    struct fixture *cases = compute_cases(&formula, "te", "f32");
    fesetround(FE_UPWARD);
    size_t failure_count = check_batch(&cases->batch).failed_count;
    int mode = fegetround();
    fesetround(FE_TONEAREST);
    ck_assert_uint_eq(failure_count, 0);
    ck_assert_int_eq(mode, FE_UPWARD);
    fixture_free(cases);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, test_correct_formula_passes, 0, MX_ARRAY_SIZE(correct_formulas));
    tcase_add_loop_test(tests, test_faulty_formula_fails, 0, MX_ARRAY_SIZE(faulty_formulas));
    tcase_add_test(tests, test_f64_operations_pass_with_f64_out);
    tcase_add_test(tests, test_verdict_ignores_caller_rounding_mode);
}
