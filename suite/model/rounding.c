/* The one rounding routine, against a search of the type's values and against native f32. */
#include <math.h>
#include <mpfr.h>

#include "model/model.h"
#include "support/generated.h"

/* The three conditions of P3109. A fraction of an f64 input is exact in a double. */
static bool has_stochastic_carry(int mode, double fraction, int random_bits, uint64_t random_word)
{
    if (mode == MX_SRA)
        return floor(ldexp(fraction, random_bits)) + (double)random_word >= ldexp(1, random_bits);
    if (mode == MX_SRB)
        return floor(ldexp(fraction, random_bits + 1)) + 2 * (double)random_word + 1 >=
               ldexp(1, random_bits + 1);
    return nearbyint(ldexp(fraction, random_bits)) + (double)random_word >= ldexp(1, random_bits);
}

/* The code's magnitude, for a value strictly inside the type's range. */
static uint64_t find_rounded_magnitude(const struct mx_section *section, double value,
                                       uint64_t random_word)
{
    const struct mx_type *type = section->ports[MX_RESULT].type;
    uint64_t lower_code = 0;
    while (decode_reference_value(type, lower_code + 1) <= fabs(value))
        lower_code++;
    double lower_value = decode_reference_value(type, lower_code),
           fraction = (fabs(value) - lower_value) /
                      (decode_reference_value(type, lower_code + 1) - lower_value);
    const bool rounds_up[] = {[MX_RNE] = fraction > 0.5 || (fraction == 0.5 && lower_code % 2),
                              [MX_RNA] = fraction >= 0.5,
                              [MX_RNZ] = fraction > 0.5,
                              [MX_RTZ] = false,
                              [MX_RUP] = fraction > 0 && value > 0,
                              [MX_RDN] = fraction > 0 && value < 0,
                              [MX_RTO] = fraction > 0 && lower_code % 2 == 0};
    int mode = section->keys.round;
    return lower_code +
           (mx_is_stochastic(mode)
                ? has_stochastic_carry(mode, fraction, section->keys.random_bits, random_word)
                : rounds_up[mode]);
}

START_TEST(test_encode_selects_correct_neighbour)
{
    const struct mx_type *type = &mx_types[_i];
    for (int mode = MX_RNE; mode <= MX_SRC; mode++) {
        struct fixture *cases =
            generate_cases(_i, 500, "encode type=%s in=%s round=%s %s", type->name,
                           mx_types[MX_F32 + (mode + _i) % 4].name,
                           mx_format_key_value(MX_GET_KEY(round), mode).text,
                           mx_is_stochastic(mode) && _i % 2 ? "random-bits=3" : "");
        size_t compared_count = 0, stride = 1 + cases->batch.row_count / 4000;
        for (size_t row = 0; row < cases->batch.row_count; row += stride) {
            double value = decode_reference_value(cases->section.ports[MX_X].type,
                                                  mx_get_field(&cases->batch, MX_X, row, 0));
            if (!(fabs(value) < decode_reference_value(type, type->max_code)) ||
                fabs(value) < decode_reference_value(type, 0) || (type->is_unsigned && value < 0))
                continue;
            struct mx_batch single = mx_batch_slice(&cases->batch, row, 1);
            mx_model_run(&single);
            uint64_t random_word =
                mx_is_stochastic(mode) ? mx_get_field(&single, MX_RANDOM, 0, 0) : 0;
            double expected =
                copysign(decode_reference_value(
                             type, find_rounded_magnitude(&cases->section, value, random_word)),
                         value);
            if (decode_reference_value(type, mx_get_field(&single, MX_RESULT, 0, 0)) != expected)
                ck_abort_msg("%s: %a should give %a", mx_format_section(&cases->section).text,
                             value, expected);
            compared_count++;
        }
        ck_assert_uint_gt(compared_count, 100);
        fixture_free(cases);
    }
}
END_TEST

/* NVFP4's orders are f32 arithmetic, so native floats can check them. */
static float compute_nvfp4_scale(int order, float amax, float t)
{
    if (order == MX_ORDER_TORCHAO || order == MX_ORDER_TRITON)
        return amax / 6 / t;
    if (order == MX_ORDER_MODELOPT)
        return amax / (6 * t);
    return order == MX_ORDER_TE ? amax * (t * (1.0F / 6)) : amax / 6 * t;
}

static float compute_nvfp4_element(int order, float x, float s, float t)
{
    const float elements[] = {[MX_ORDER_TORCHAO] = x * (1 / t / s),
                              [MX_ORDER_TRITON] = x * (1 / t / s),
                              [MX_ORDER_MODELOPT] = x / (s * t),
                              [MX_ORDER_NVIDIA] = x * (1 / (s * (1 / t))),
                              [MX_ORDER_TE] = x * (1 / (s * (1 / t))),
                              [MX_ORDER_CT] = x / (s / t),
                              [MX_ORDER_MLX] = x / s * t,
                              [MX_ORDER_MLX_METAL] = x * (t / s)};
    return elements[order];
}

static double round_to_nearest(const struct mx_type *type, double value)
{
    const struct mx_section section = {.ports = {[MX_RESULT] = {.type = type}}};
    double max_value = decode_reference_value(type, type->max_code);
    return copysign(fabs(value) < max_value
                        ? decode_reference_value(type, find_rounded_magnitude(&section, value, 0))
                        : max_value,
                    value);
}

START_TEST(test_nvfp4_orders_equal_f32_arithmetic)
{
    struct fixture *cases =
        generate_cases(_i, 500, "quantize format=nvfp4 order=%s tensor-scale=%s",
                       mx_format_key_value(MX_GET_KEY(order), _i).text,
                       mx_order_has_inverse_scale(_i) ? "inverse" : "yes");
    mx_model_run(&cases->batch);
    for (size_t row = 0; row < cases->batch.row_count; row++) {
        const float *x = mx_get_row(&cases->batch, MX_X, row),
                    t = make_float_from_bits(mx_get_field(&cases->batch, MX_X_TENSOR, row, 0));
        float amax = 0;
        for (int lane = 0; lane < 16; lane++)
            amax = isnan(x[lane]) ? INFINITY : fmaxf(amax, fabsf(x[lane]));
        if (isinf(amax))
            continue;
        double s = round_to_nearest(&mx_types[MX_UE4M3], compute_nvfp4_scale(_i, amax, t));
        bool is_equal =
            decode_reference_value(&mx_types[MX_UE4M3],
                                   mx_get_field(&cases->batch, MX_RESULT_SCALE, row, 0)) == s;
        for (size_t lane = 0; lane < 16 && s > 0; lane++)
            is_equal = is_equal &&
                       decode_reference_value(&mx_types[MX_E2M1],
                                              mx_get_field(&cases->batch, MX_RESULT, row, lane)) ==
                           round_to_nearest(&mx_types[MX_E2M1],
                                            compute_nvfp4_element(_i, x[lane], (float)s, t));
        if (!is_equal)
            ck_abort_msg("%s, row %zu", mx_format_section(&cases->section).text, row);
    }
    fixture_free(cases);
}
END_TEST

/* Every exponent is tried. The inputs are bf16 and close together, so doubles are exact. */
START_TEST(test_scale_search_minimizes_squared_error)
{
    const struct mx_type *element = mx_formats[_i].element;
    struct fixture *cases =
        fixture_create(60, "quantize format=%s in=bf16 scale=search", mx_formats[_i].name);
    struct mx_random random = create_test_random(_i);
    for (size_t i = 0; i < cases->batch.row_count * 32; i++)
        ((uint16_t *)cases->batch.ports[MX_X])[i] =
            (uint16_t)(0x3c00 +
                       mx_random_draw_below(&random, i % 32 ? 0x100 + i / 32 * 12 : 0x400));
    mx_model_run(&cases->batch);
    for (size_t row = 0; row < cases->batch.row_count; row++) {
        double errors[40] = {0}, min_error = INFINITY;
        for (int exponent = -30; exponent < 10; exponent++) {
            for (size_t lane = 0; lane < 32; lane++) {
                double x = decode_reference_value(&mx_types[MX_BF16],
                                                  mx_get_field(&cases->batch, MX_X, row, lane));
                errors[exponent + 30] +=
                    pow(x - ldexp(round_to_nearest(element, ldexp(x, -exponent)), exponent), 2);
            }
            min_error = fmin(min_error, errors[exponent + 30]);
        }
        ck_assert(errors[mx_get_field(&cases->batch, MX_RESULT_SCALE, row, 0) - 127 + 30] ==
                  min_error);
    }
    fixture_free(cases);
}
END_TEST

START_TEST(test_model_ignores_and_preserves_mpfr_state)
{
    struct fixture *single = fixture_create(1, "decode type=e8m0");
    set_fields(&single->batch, 0, false, "fe");
    mpfr_set_emin(0);
    mpfr_set_emax(3);
    mpfr_clear_flags();
    mx_model_run(&single->batch);
    ck_assert_uint_eq(mx_get_field(&single->batch, MX_RESULT, 0, 0), 0x7f000000);
    ck_assert(mpfr_get_emin() == 0 && mpfr_get_emax() == 3 && mpfr_flags_save() == 0);
    fixture_free(single);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, test_encode_selects_correct_neighbour, 0, MX_F32);
    tcase_add_loop_test(tests, test_nvfp4_orders_equal_f32_arithmetic, MX_ORDER_TORCHAO,
                        MX_ORDER_MLX_METAL + 1);
    tcase_add_loop_test(tests, test_scale_search_minimizes_squared_error, MX_MXFP6_E2M3, MX_NVFP4);
    tcase_add_test(tests, test_model_ignores_and_preserves_mpfr_state);
}
