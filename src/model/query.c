/* The checker's queries about a row. Its tolerances are applied here, outside the operations. */
#include "model/batch.h"
#include "model/fixed.h"
#include "model/internal.h"
#include "model/model.h"

/*
 * For `near-boundary`: offsets |value| by `ulps` (1 + 2^-128) f32 ulps, so that a rounding boundary
 * at exactly `ulps` is crossed.
 */
static void offset_magnitude(mpfr_t value, int ulps)
{
    if (ulps == 0 || !mpfr_regular_p(value))
        return;
    MX_DECLARE_NUMBER(offset);
    mpfr_set_ui_2exp(offset, 1, -128, MX_EXACT);
    mpfr_add_ui(offset, offset, 1, MX_EXACT);
    mpfr_mul_si(offset, offset, (long)ulps * mpfr_sgn(value), MX_EXACT);
    mpfr_mul_2si(offset, offset, mx_get_binade(value) - mx_types[MX_F32].fraction_bits, MX_EXACT);
    mpfr_add(value, value, offset, MPFR_RNDN);
}

long mx_model_compute_scale_exponent(const struct mx_batch *batch, size_t row)
{
    MX_GUARD_MPFR_STATE();
    const struct mx_model_context context = mx_model_make_context(batch->section, nullptr);
    [[gnu::cleanup(mx_value_array_free)]] struct mx_value_array block =
        mx_decode_port(batch, MX_X, row);
    MX_DECLARE_NUMBER(amax);
    mx_compute_block_amax(amax, &block, &context);
    return mx_compute_scale_exponent(&block, amax, &context);
}

bool mx_model_has_equal_error(const struct mx_batch *batch, size_t row, uint64_t scale_code,
                              uint64_t other_scale_code)
{
    MX_GUARD_MPFR_STATE();
    const struct mx_model_context context = mx_model_make_context(batch->section, nullptr);
    [[gnu::cleanup(mx_value_array_free)]] struct mx_value_array block =
        mx_decode_port(batch, MX_X, row);
    const int bias = context.format->scale->bias;
    return mx_has_equal_squared_error(&block, (long)scale_code - bias,
                                      (long)other_scale_code - bias, &context);
}

uint64_t mx_model_compute_nvfp4_scale(const struct mx_batch *batch, size_t row, int ulps)
{
    MX_GUARD_MPFR_STATE();
    const struct mx_model_context context = mx_model_make_context(batch->section, nullptr);
    [[gnu::cleanup(mx_value_array_free)]] struct mx_value_array block =
        mx_decode_port(batch, MX_X, row);
    MX_DECLARE_NUMBER(tensor_scale);
    MX_DECLARE_NUMBER(scale);
    mx_decode_tensor_scale(tensor_scale, batch, row);
    mx_compute_block_amax(scale, &block, &context);
    mx_nvfp4_compute_scale(scale, tensor_scale, &context);
    offset_magnitude(scale, ulps);
    return mx_encode_nvfp4_scale(scale, &context);
}

uint64_t mx_model_compute_element(const struct mx_batch *batch, size_t row, size_t lane,
                                  uint64_t scale_code, int ulps)
{
    MX_GUARD_MPFR_STATE();
    const struct mx_model_context context = mx_model_make_context(batch->section, nullptr);
    const uint32_t random_word = mx_model_get_random_word(batch, row, lane);
    MX_DECLARE_NUMBER(value);
    mx_decode_field(value, batch, MX_X, row, lane);
    if (!mx_operations[batch->section->operation].has_blocks)
        return mx_compute_encode(value, random_word, &context);
    MX_DECLARE_NUMBER(tensor_scale);
    MX_DECLARE_NUMBER(scale);
    mx_decode_tensor_scale(tensor_scale, batch, row);
    mx_decode_value(scale, context.format->scale, scale_code);
    if (!mpfr_regular_p(scale)) /* there is no quotient to offset */
        return mx_compute_block_element(value, scale, tensor_scale, random_word, &context);
    mx_divide_by_scales(value, scale, tensor_scale, &context);
    offset_magnitude(value, ulps);
    return mx_encode_scaled_value(value, random_word, &context);
}

bool mx_model_is_beyond_f32(const struct mx_batch *batch, size_t row, size_t lane)
{
    MX_GUARD_MPFR_STATE();
    const struct mx_model_context context = mx_model_make_context(batch->section, nullptr);
    MX_DECLARE_NUMBER(element);
    MX_DECLARE_NUMBER(scale);
    MX_DECLARE_NUMBER(tensor_scale);
    mx_decode_field(element, batch, MX_X, row, lane);
    mx_decode_field(scale, batch, MX_X_SCALE, row, 0);
    mx_decode_tensor_scale(tensor_scale, batch, row);
    return mx_is_product_beyond_f32(element, scale, tensor_scale, &context);
}

enum mx_fixed_status mx_model_get_fixed_status(const struct mx_batch *batch, size_t row)
{
    MX_GUARD_MPFR_STATE();
    const struct mx_model_context context = mx_model_make_context(batch->section, nullptr);
    MX_DECLARE_SUM(sum);
    mx_compute_row_sum(sum, batch, row, &context);
    return mx_round_to_fixed(sum, batch->section->keys.out, nullptr);
}

bool mx_model_is_fixed_neighbour(const struct mx_batch *batch, size_t row)
{
    MX_GUARD_MPFR_STATE();
    const struct mx_model_context context = mx_model_make_context(batch->section, nullptr);
    const int out = batch->section->keys.out;
    MX_DECLARE_SUM(sum);
    MX_DECLARE_SUM(result);
    MX_DECLARE_SUM(error);
    MX_DECLARE_NUMBER(modulus);
    mx_compute_row_sum(sum, batch, row, &context);
    mx_decode_field(result, batch, MX_RESULT, row, 0);
    mpfr_sub(error, sum, result, MX_EXACT);
    mpfr_set_ui_2exp(modulus, 1, MX_GET_FIXED_BITS(out) - MX_GET_FIXED_FRACTION(out), MX_EXACT);
    mpfr_remainder(error, error, modulus, MX_EXACT);
    return mpfr_zero_p(error) || mx_get_binade(error) < -MX_GET_FIXED_FRACTION(out);
}
