/* The direction that each rounding function returns, against MPFR's ternary value. */
#include <math.h>

#include "model/rounding.h"
#include "support/support.h"

static const struct {
    enum mx_rounding_mode mode;
    mpfr_rnd_t mpfr_mode;
} shared_modes[] = {
    {MX_RNE, MPFR_RNDN}, {MX_RTZ, MPFR_RNDZ}, {MX_RUP, MPFR_RNDU}, {MX_RDN, MPFR_RNDD}};

static int get_sign(int value)
{
    return (value > 0) - (value < 0);
}

/* 14 random bits, so that exact values and ties are common, from below f16's range to above it. */
static double draw_value(struct mx_random *random)
{
    const int significand = mx_random_draw_between(random, -16383, 16383);
    return ldexp(significand, mx_random_draw_between(random, -42, 5));
}

/* MPFR's own f16: 11 bits, and exponents from -23 to 16 for a significand in [0.5, 1). */
static int round_to_f16_with_mpfr(mpfr_t result, double value, mpfr_rnd_t mode)
{
    MX_GUARD_MPFR_STATE();
    mpfr_set_emin(-23);
    mpfr_set_emax(16);
    return mpfr_subnormalize(result, mpfr_set_d(result, value, mode), mode);
}

START_TEST(test_round_to_type_equals_mpfr_ternary_value)
{
    struct mx_random random = create_test_random(_i);
    MX_DECLARE_NUMBER(actual);
    MPFR_DECL_INIT(expected, 11);
    for (int i = 0; i < 20000; i++) {
        const double value = draw_value(&random);
        const int expected_direction =
            get_sign(round_to_f16_with_mpfr(expected, value, shared_modes[_i].mpfr_mode));
        mpfr_set_d(actual, value, MX_EXACT);
        const int direction =
            mx_round_to_type(actual, &mx_types[MX_F16], mx_make_rounding(shared_modes[_i].mode));
        if (!mpfr_equal_p(actual, expected) || direction != expected_direction)
            ck_abort_msg("%a gives %a and direction %d; expected %a and %d", value,
                         mpfr_get_d(actual, MX_EXACT), direction, mpfr_get_d(expected, MX_EXACT),
                         expected_direction);
    }
}
END_TEST

/* MPFR lacks the other modes, so the expected value is the definition of the ternary value. */
START_TEST(test_direction_is_sign_of_rounding_error)
{
    struct mx_random random = create_test_random(_i);
    MX_DECLARE_NUMBER(rounded);
    for (int i = 0; i < 20000; i++) {
        const double value = draw_value(&random);
        const struct mx_rounding rounding = {
            .mode = _i, .random_word = mx_random_draw_below(&random, 16), .random_bits = 4};
        mpfr_set_d(rounded, value, MX_EXACT);
        const int direction = mx_round_to_type(rounded, &mx_types[MX_F16], rounding);
        if (direction != get_sign(mpfr_cmp_d(rounded, value)))
            ck_abort_msg("mode %d: %a gives %a, but direction %d", _i, value,
                         mpfr_get_d(rounded, MX_EXACT), direction);
    }
}
END_TEST

START_TEST(test_special_values_are_exact)
{
    const double values[] = {0.0, -0.0, INFINITY, -INFINITY, NAN};
    MX_DECLARE_NUMBER(value);
    for (size_t i = 0; i < MX_ARRAY_SIZE(values); i++) {
        mpfr_set_d(value, values[i], MX_EXACT);
        ck_assert_int_eq(mx_round_to_multiple(value, 0, mx_make_rounding(MX_RUP)), 0);
        ck_assert_int_eq(mx_round_to_nearest_even(value, &mx_types[MX_F16]), 0);
        ck_assert_int_eq(mx_flush_subnormal(value, &mx_types[MX_F16], nullptr), 0);
    }
}
END_TEST

START_TEST(test_flush_direction_is_toward_zero)
{
    static const struct {
        double value;
        int direction;
    } cases[] = {{0x1p-15, -1}, {-0x1p-15, 1}, {0x1p-14, 0}, {-0x1p-14, 0}};
    MX_DECLARE_NUMBER(value);
    for (size_t i = 0; i < MX_ARRAY_SIZE(cases); i++) {
        mpfr_set_d(value, cases[i].value, MX_EXACT);
        ck_assert_int_eq(mx_flush_subnormal(value, &mx_types[MX_F16], nullptr), cases[i].direction);
    }
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, test_round_to_type_equals_mpfr_ternary_value, 0,
                        MX_ARRAY_SIZE(shared_modes));
    tcase_add_loop_test(tests, test_direction_is_sign_of_rounding_error, MX_RNE, MX_SRC + 1);
    tcase_add_test(tests, test_special_values_are_exact);
    tcase_add_test(tests, test_flush_direction_is_toward_zero);
}
