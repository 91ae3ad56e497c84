/* The epilogue of a matrix product, D = factor sum + beta c + bias. No clause defines it. */
#include "format/gemm.h"
#include "model/internal.h"

static void multiply_factors(mpfr_t product, const float *factors, size_t factor_count)
{
    mpfr_set_ui(product, 1, MX_EXACT);
    for (size_t i = 0; i < factor_count; i++)
        mpfr_mul_d(product, product, factors[i], MX_EXACT);
}

/* sum numerator / denominator + addend, rounded to odd, so that the store is the one rounding. */
static void apply_exact_epilogue(mpfr_t sum, const mpfr_t numerator, const mpfr_t denominator,
                                 mpfr_t addend)
{
    mpfr_mul(sum, sum, numerator, MX_EXACT);
    if (mpfr_regular_p(sum) && mpfr_regular_p(denominator) && mpfr_regular_p(addend)) {
        mpfr_fma(sum, addend, denominator, sum, MX_EXACT);
        mpfr_set_zero(addend, 1);
    }
    mx_divide_round_to_odd(sum, sum, denominator);
    mpfr_add(sum, sum, addend, MX_EXACT);
}

/* After a named accumulator: fma(factor, sum, fma(beta, c, bias)) in f32. */
static void apply_f32_epilogue(mpfr_t sum, const mpfr_t numerator, const mpfr_t denominator,
                               mpfr_t addend)
{
    const struct mx_type *f32 = &mx_types[MX_F32];
    MX_DECLARE_NUMBER(factor);
    mx_divide_round_to_odd(factor, numerator, denominator);
    mx_round_to_nearest_even(factor, f32);
    mx_round_to_nearest_even(addend, f32);
    mpfr_fma(sum, factor, sum, addend, MX_EXACT);
    mx_round_to_nearest_even(sum, f32);
}

uint64_t mx_compute_epilogue(mpfr_t sum, const struct mx_epilogue *epilogue,
                             const struct mx_model_context *sum_context,
                             const struct mx_model_context *output_context)
{
    const struct mx_factor *factor = epilogue->factor;
    MX_DECLARE_NUMBER(numerator);
    MX_DECLARE_NUMBER(denominator);
    MX_DECLARE_SUM(addend);
    multiply_factors(numerator, factor->numerators, MX_ARRAY_SIZE(factor->numerators));
    multiply_factors(denominator, factor->denominators, MX_ARRAY_SIZE(factor->denominators));
    multiply_factors(addend, (const float[]){epilogue->beta, epilogue->c}, 2);
    mpfr_add_d(addend, addend, epilogue->bias, MX_EXACT);
    if (output_context->dot.is_exact) {
        apply_exact_epilogue(sum, numerator, denominator, addend);
    } else {
        mx_encode_sum(sum, sum_context); /* rounds `sum` to the accumulator's result */
        apply_f32_epilogue(sum, numerator, denominator, addend);
    }
    return mx_encode_sum(sum, output_context);
}
