/* The checker's interval, against the definition in docs/conformance.md in GMP's rationals. */
#include <gmp.h>
#include <math.h>

#include "support/generated.h"

constexpr int MAX_TERM_COUNT = 65;

struct rational_dot {
    mpq_t terms[MAX_TERM_COUNT];
    size_t count;
    double max_aligned_size;
    bool can_leave_range, is_finite;
};

/*
 * Whether the product of any subset of the factors is near an end of f32's range, with a margin for
 * sums and low bits; range.c tests such cases. Doubles hold these products exactly: at most 32
 * bits, within 2^600.
 */
static bool can_factors_leave_range(const double *factors, size_t count, bool is_zero)
{
    for (unsigned subset = 1; subset < 1U << count; subset++) {
        double product = 1;
        for (size_t i = 0; i < count; i++)
            product *= subset >> i & 1 ? fabs(factors[i]) : 1;
        if (product > 0x1p118 || (!is_zero && product < 0x1p-108))
            return true;
    }
    return false;
}

static void add_term(struct rational_dot *dot, const struct mx_batch *batch, size_t row,
                     const enum mx_port_id *ports, const size_t *lanes, size_t port_count)
{
    double factors[4], value = 1, aligned_size = 1;
    size_t count = 0;
    for (size_t i = 0; i < port_count; i++) {
        const struct mx_type *type = batch->section->ports[ports[i]].type;
        if (!type)
            continue;
        double factor = factors[count++] =
            decode_reference_value(type, mx_get_field(batch, ports[i], row, lanes[i]));
        value *= factor;
        aligned_size *= type->is_integer ? 1
                                         : fmax(fabs(factor),
                                                ldexp(1, type->lacks_zero ? -127 : 1 - type->bias));
    }
    dot->is_finite = dot->is_finite && isfinite(value);
    dot->can_leave_range =
        dot->can_leave_range || can_factors_leave_range(factors, count, value == 0);
    if (value != 0 && isfinite(value)) {
        dot->max_aligned_size = fmax(dot->max_aligned_size, aligned_size);
        mpq_set_d(dot->terms[dot->count++], value);
    }
}

/* The sums of the terms rounded down and up to multiples of 2^grid, and whether the totals fit. */
static bool sum_on_grid(const struct rational_dot *dot, int grid_exponent, int width, mpz_t low,
                        mpz_t high)
{
    mpz_t down, up, positive, negative;
    mpq_t units;
    mpz_inits(down, up, positive, negative, nullptr);
    mpq_init(units);
    mpz_set_ui(low, 0);
    mpz_set_ui(high, 0);
    for (size_t i = 0; i < dot->count; i++) {
        (grid_exponent < 0 ? mpq_mul_2exp : mpq_div_2exp)(
            units, dot->terms[i],
            (mp_bitcnt_t)(grid_exponent < 0 ? -grid_exponent : grid_exponent));
        mpz_fdiv_q(down, mpq_numref(units), mpq_denref(units));
        mpz_cdiv_q(up, mpq_numref(units), mpq_denref(units));
        mpz_add(low, low, down);
        mpz_add(high, high, up);
        if (mpq_sgn(units) > 0)
            mpz_add(positive, positive, up);
        else
            mpz_sub(negative, negative, down);
    }
    bool fits =
        mpz_cmp_d(positive, ldexp(1, width)) < 0 && mpz_cmp_d(negative, ldexp(1, width)) < 0;
    mpz_clears(down, up, positive, negative, nullptr);
    mpq_clear(units);
    return fits;
}

static float round_to_float(double value, float direction)
{
    float nearest = (float)value;
    return (direction < 0 ? nearest > value : nearest < value) ? nextafterf(nearest, direction)
                                                               : nearest;
}

static bool is_passing(struct mx_checker *checker, const struct mx_batch *batch, size_t row,
                       float answer)
{
    struct mx_check_result result;
    mx_set_field(batch, MX_RESULT, row, 0, get_float_bits(answer));
    mx_checker_check_answer(checker, row, &result);
    return result.mismatch_count == 0;
}

/* Returns false, and checks nothing, if the row is not finite or can leave f32's range. */
static bool check_row(struct rational_dot *dot, struct mx_checker *checker,
                      const struct mx_batch *batch, size_t row)
{
    const struct mx_keys *keys = &batch->section->keys;
    dot->count = 0;
    dot->max_aligned_size = 0;
    dot->can_leave_range = false;
    dot->is_finite = true;
    for (size_t lane = 0; lane < (size_t)keys->length; lane++) {
        size_t block = lane / (size_t)keys->block;
        add_term(dot, batch, row, (const enum mx_port_id[]){MX_X, MX_Y, MX_X_SCALE, MX_Y_SCALE},
                 (const size_t[]){lane, lane, block, block}, 4);
    }
    if (keys->addend)
        add_term(dot, batch, row, (const enum mx_port_id[]){MX_ADDEND}, (const size_t[]){0}, 1);
    if (!dot->is_finite || dot->can_leave_range)
        return false;
    mpz_t low, high;
    mpz_inits(low, high, nullptr);
    int grid_exponent = -125 - keys->width;
    while (ldexp(1, grid_exponent + keys->width) <= dot->max_aligned_size ||
           !sum_on_grid(dot, grid_exponent, keys->width, low, high))
        grid_exponent++;
    const double lo = ldexp(mpz_get_d(low), grid_exponent),
                 hi = ldexp(mpz_get_d(high), grid_exponent);
    const bool has_store = keys->width > 24;
    float min_passing = has_store ? (float)lo : round_to_float(lo, -INFINITY),
          max_passing = has_store ? (float)hi : round_to_float(hi, INFINITY);
    mpz_clears(low, high, nullptr);
    bool is_correct = is_passing(checker, batch, row, min_passing) &&
                      is_passing(checker, batch, row, max_passing) &&
                      !is_passing(checker, batch, row, NAN) &&
                      !is_passing(checker, batch, row, nextafterf(min_passing, -INFINITY)) &&
                      !is_passing(checker, batch, row, nextafterf(max_passing, INFINITY));
    if (!is_correct)
        ck_abort_msg("%s, row %zu: the interval should be %a to %a",
                     mx_format_section(batch->section).text, row, min_passing, max_passing);
    return true;
}

static const char *const sections[] = {
    "a=mxfp8-e4m3 length=64 addend=yes",  "a=mxfp8-e5m2",
    "a=mxfp8-e5m2 addend=yes width=14",   "a=mxfp6-e3m2 b=mxfp4 length=45 addend=yes",
    "a=mxint8 length=64 width=12",        "a=nvfp4 length=48 addend=yes",
    "a=bf16 b=mxfp4 addend=yes width=30", "a=e4m3fnuz b=e5m2 width=8",
};

START_TEST(test_bounds_pass_and_outer_neighbours_fail)
{
    struct fixture *cases = generate_cases(_i, 1500, "dot %s", sections[_i]);
    struct mx_checker checker = {0};
    struct mxref_error error;
    struct rational_dot dot;
    for (size_t i = 0; i < MAX_TERM_COUNT; i++)
        mpq_init(dot.terms[i]);
    ck_assert(mx_checker_reset(&checker, (struct mx_engine){0}, &cases->section,
                               cases->batch.row_count, &error));
    mx_checker_load(&checker, &cases->batch);
    size_t checked_count = 0;
    for (size_t row = 0; row < cases->batch.row_count; row++)
        checked_count += check_row(&dot, &checker, &cases->batch, row);
    ck_assert_uint_gt(checked_count, cases->batch.row_count / 2);
    for (size_t i = 0; i < MAX_TERM_COUNT; i++)
        mpq_clear(dot.terms[i]);
    mx_checker_free(&checker);
    fixture_free(cases);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, test_bounds_pass_and_outer_neighbours_fail, 0,
                        MX_ARRAY_SIZE(sections));
}
