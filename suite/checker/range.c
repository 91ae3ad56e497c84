/* At the ends of the range, acc=any passes every f32 computation and fails range faults. */
#include <fenv.h>
#include <float.h>
#include <math.h>

#include "support/generated.h"

constexpr int MAX_LENGTH = 96;
constexpr int SIMD_LANE_COUNT = 8;

/* How the processor's f32 arithmetic is to behave. Products round to nearest. */
struct f32_arithmetic {
    bool flushes, saturates;
    int addition_mode;
};

struct lane_factors {
    float a, b, a_scale, b_scale;
};

struct f32_dot {
    struct lane_factors lanes[MAX_LENGTH];
    size_t length, block;
    float a_tensor, b_tensor, addend;
};

static float read_factor(const struct mx_batch *batch, enum mx_port_id port, size_t row,
                         size_t lane, float default_value)
{
    const struct mx_type *type = batch->section->ports[port].type;
    return type ? (float)decode_reference_value(type, mx_get_field(batch, port, row, lane))
                : default_value;
}

static struct f32_dot read_dot(const struct mx_batch *batch, size_t row)
{
    struct f32_dot dot = {.length = batch->section->ports[MX_X].lane_count,
                          .block = (size_t)batch->section->keys.block,
                          .a_tensor = read_factor(batch, MX_X_TENSOR, row, 0, 1),
                          .b_tensor = read_factor(batch, MX_Y_TENSOR, row, 0, 1),
                          .addend = read_factor(batch, MX_ADDEND, row, 0, 0)};
    for (size_t k = 0; k < dot.length; k++)
        dot.lanes[k] = (struct lane_factors){read_factor(batch, MX_X, row, k, 1),
                                             read_factor(batch, MX_Y, row, k, 1),
                                             read_factor(batch, MX_X_SCALE, row, k / dot.block, 1),
                                             read_factor(batch, MX_Y_SCALE, row, k / dot.block, 1)};
    return dot;
}

static float limit_result(struct f32_arithmetic arithmetic, float result, bool has_finite_operands)
{
    if (arithmetic.saturates && has_finite_operands && isinf(result))
        return copysignf(FLT_MAX, result);
    return arithmetic.flushes && fabsf(result) < FLT_MIN ? copysignf(0, result) : result;
}

/* A factor of 1 stands for one that is absent, and is no operation. */
static float multiply(struct f32_arithmetic arithmetic, float x, float y)
{
    return x == 1 || y == 1 ? x * y : limit_result(arithmetic, x * y, isfinite(x) && isfinite(y));
}

static float add(struct f32_arithmetic arithmetic, float x, float y)
{
    volatile float left = x, sum;
    if (arithmetic.addition_mode != FE_TONEAREST)
        fesetround(arithmetic.addition_mode);
    sum = left + y;
    if (arithmetic.addition_mode != FE_TONEAREST)
        fesetround(FE_TONEAREST);
    return limit_result(arithmetic, sum, isfinite(x) && isfinite(y));
}

static float compute_dequantized_product(struct f32_arithmetic arithmetic,
                                         const struct f32_dot *dot, size_t k)
{
    const struct lane_factors *lane = &dot->lanes[k];
    const float a =
        multiply(arithmetic, lane->a, multiply(arithmetic, lane->a_scale, dot->a_tensor));
    const float b =
        multiply(arithmetic, multiply(arithmetic, lane->b, lane->b_scale), dot->b_tensor);
    return multiply(arithmetic, a, b);
}

static float sum_chain(struct f32_arithmetic arithmetic, const struct f32_dot *dot)
{
    float sum = dot->addend;
    for (size_t k = 0; k < dot->length; k++)
        sum = add(arithmetic, sum, compute_dequantized_product(arithmetic, dot, k));
    return sum;
}

static float sum_with_exact_exponents(struct f32_arithmetic arithmetic, const struct f32_dot *dot)
{
    float sum = dot->addend;
    for (const struct lane_factors *lane = dot->lanes; lane < dot->lanes + dot->length; lane++) {
        const double term = (double)lane->a * lane->b * lane->a_scale * lane->b_scale *
                            dot->a_tensor * dot->b_tensor;
        sum = add(arithmetic, sum, limit_result(arithmetic, (float)term, isfinite(term)));
    }
    return sum;
}

static float sum_simd(struct f32_arithmetic arithmetic, const struct f32_dot *dot)
{
    float sums[SIMD_LANE_COUNT] = {0};
    for (size_t k = 0; k < dot->length; k++)
        sums[k % SIMD_LANE_COUNT] = add(arithmetic, sums[k % SIMD_LANE_COUNT],
                                        compute_dequantized_product(arithmetic, dot, k));
    for (size_t half = SIMD_LANE_COUNT / 2; half > 0; half /= 2)
        for (size_t k = 0; k < half; k++)
            sums[k] = add(arithmetic, sums[k], sums[k + half]);
    return add(arithmetic, sums[0], dot->addend);
}

/* Inf must propagate, so a case with an Inf among its inputs uses the uncompensated sum. */
static float sum_kahan(struct f32_arithmetic arithmetic, const struct f32_dot *dot)
{
    float sum = dot->addend, compensation = 0;
    for (size_t k = 0; k < dot->length; k++)
        if (isinf(dot->lanes[k].a) || isinf(dot->lanes[k].b) || isinf(dot->addend))
            return sum_chain(arithmetic, dot);
    for (size_t k = 0; k < dot->length; k++) {
        const float term =
            add(arithmetic, compute_dequantized_product(arithmetic, dot, k), -compensation);
        const float total = add(arithmetic, sum, term);
        compensation = add(arithmetic, add(arithmetic, total, -sum), -term);
        sum = total;
    }
    return sum;
}

enum scaling {
    A_SCALE_FIRST,
    B_SCALE_FIRST,
    PRODUCT_OF_SCALES
};

static float sum_blocks(struct f32_arithmetic arithmetic, const struct f32_dot *dot,
                        enum scaling scaling)
{
    float total = 0;
    for (size_t first = 0; first < dot->length; first += dot->block) {
        const float a = dot->lanes[first].a_scale, b = dot->lanes[first].b_scale;
        float sum = 0;
        for (size_t k = first; k < MX_MIN(first + dot->block, dot->length); k++)
            sum = add(arithmetic, sum, multiply(arithmetic, dot->lanes[k].a, dot->lanes[k].b));
        sum = scaling == A_SCALE_FIRST   ? multiply(arithmetic, multiply(arithmetic, sum, a), b)
              : scaling == B_SCALE_FIRST ? multiply(arithmetic, multiply(arithmetic, sum, b), a)
                                         : multiply(arithmetic, sum, multiply(arithmetic, a, b));
        total = add(arithmetic, total, sum);
    }
    total = multiply(arithmetic, multiply(arithmetic, total, dot->a_tensor), dot->b_tensor);
    return add(arithmetic, total, dot->addend);
}

static float sum_blocks_a_first(struct f32_arithmetic arithmetic, const struct f32_dot *dot)
{
    return sum_blocks(arithmetic, dot, A_SCALE_FIRST);
}

static float sum_blocks_b_first(struct f32_arithmetic arithmetic, const struct f32_dot *dot)
{
    return sum_blocks(arithmetic, dot, B_SCALE_FIRST);
}

static float sum_blocks_by_product(struct f32_arithmetic arithmetic, const struct f32_dot *dot)
{
    return sum_blocks(arithmetic, dot, PRODUCT_OF_SCALES);
}

static const struct {
    const char *name;
    float (*sum)(struct f32_arithmetic, const struct f32_dot *);
    struct f32_arithmetic arithmetic;
} implementations[] = {
    {"exact exponents", sum_with_exact_exponents, {false, false, FE_TONEAREST}},
    {"exact exponents, saturating", sum_with_exact_exponents, {true, true, FE_TONEAREST}},
    {"dequantize first", sum_chain, {false, false, FE_TONEAREST}},
    {"dequantize first, flushing", sum_chain, {true, false, FE_TONEAREST}},
    {"dequantize first, saturating", sum_chain, {false, true, FE_TONEAREST}},
    {"chain toward zero", sum_chain, {false, false, FE_TOWARDZERO}},
    {"chain upward", sum_chain, {false, false, FE_UPWARD}},
    {"chain downward", sum_chain, {true, false, FE_DOWNWARD}},
    {"SIMD", sum_simd, {false, false, FE_TONEAREST}},
    {"Kahan", sum_kahan, {false, false, FE_TONEAREST}},
    {"block sums, a's scale first", sum_blocks_a_first, {false, false, FE_TONEAREST}},
    {"block sums, b's scale first, flushing", sum_blocks_b_first, {true, false, FE_TONEAREST}},
    {"block sums, saturating", sum_blocks_a_first, {true, true, FE_TOWARDZERO}},
    {"block sums by the scales' product", sum_blocks_by_product, {false, false, FE_TONEAREST}},
    {"the same, flushing and saturating", sum_blocks_by_product, {true, true, FE_TONEAREST}},
};

static const char *const shapes[] = {
    "a=mxfp8-e4m3",
    "a=mxfp8-e5m2 length=96 addend=yes",
    "a=mxfp6-e2m3 length=64",
    "a=mxfp6-e3m2 b=mxfp8-e5m2 length=45 addend=yes",
    "a=mxfp4 length=96",
    "a=mxint8 addend=yes",
    "a=nvfp4 length=48 addend=yes",
    "a=nvfp4 length=32 tensor-scale=yes",
    "a=bf16 b=mxfp4 length=64",
    "a=f32 b=mxfp8-e4m3 addend=yes",
    "a=bf16 b=nvfp4 length=32 tensor-scale=yes addend=yes",
};

/* Moves scales to the ends of their range, more often than any stimulus family does. */
static void randomize_extreme_scales(const struct mx_batch *batch, struct mx_random *random)
{
    static const enum mx_port_id ports[] = {MX_X_SCALE, MX_Y_SCALE, MX_X_TENSOR, MX_Y_TENSOR};
    for (size_t row = 0; row < batch->row_count; row++) {
        for (size_t i = 0; i < MX_ARRAY_SIZE(ports); i++) {
            const struct mx_port *port = &batch->section->ports[ports[i]];
            for (size_t block = 0; block < port->lane_count && port->type->bias == 127; block++) {
                const uint64_t distance = mx_random_draw_below(random, 24);
                const uint64_t field = mx_random_draw_bool(random) ? distance : 254 - distance;
                const uint64_t fraction = mx_get_field(batch, ports[i], row, block) &
                                          ((UINT64_C(1) << port->type->fraction_bits) - 1);
                if (mx_random_draw_below(random, 3))
                    mx_set_field(batch, ports[i], row, block,
                                 field << port->type->fraction_bits | fraction);
            }
        }
    }
}

START_TEST(test_f32_implementations_pass)
{
    struct fixture *cases = generate_cases(_i, 1500, "dot %s", shapes[_i / 2]);
    struct mx_random random = create_test_random(_i);
    if (_i % 2)
        randomize_extreme_scales(&cases->batch, &random);
    for (size_t i = 0; i < MX_ARRAY_SIZE(implementations); i++) {
        for (size_t row = 0; row < cases->batch.row_count; row++) {
            const struct f32_dot dot = read_dot(&cases->batch, row);
            mx_set_field(
                &cases->batch, MX_RESULT, row, 0,
                get_float_bits(implementations[i].sum(implementations[i].arithmetic, &dot)));
        }
        assert_passes(&cases->batch, implementations[i].name);
    }
    fixture_free(cases);
}
END_TEST

/* Faulty units: an exact sum in doubles, but for one change. */

enum range_fault {
    CONSTANT_UNDER_EXTREME_SCALES,
    MIN_A_SCALE_IS_ZERO,
    MIN_B_SCALE_IS_ZERO,
    MAX_SCALE_IS_HALVED,
    SCALE_SUM_WRAPS_LOW,
    SCALE_SUM_WRAPS_HIGH,
    SCALE_SUM_CLAMPS_LOW,
    RESULT_EXPONENT_WRAPS,
    OVERFLOW_LOSES_SIGN,
    OVERFLOW_GIVES_ZERO,
    TOP_BINADE_OVERFLOWS,
    LOW_BINADE_IS_FLUSHED,
    SUBNORMAL_IS_NOT_SHIFTED,
    UNDERFLOW_GIVES_NAN,
    RANGE_FAULT_COUNT
};

static double compute_faulty_scale(enum range_fault fault, const struct lane_factors *lane)
{
    const double scale = (double)lane->a_scale * lane->b_scale;
    if ((fault == MIN_A_SCALE_IS_ZERO && lane->a_scale == 0x1p-127f) ||
        (fault == MIN_B_SCALE_IS_ZERO && lane->b_scale == 0x1p-127f))
        return 0;
    if (fault == MAX_SCALE_IS_HALVED && lane->b_scale == 0x1p127f)
        return scale / 2;
    if (fault == SCALE_SUM_WRAPS_LOW && scale < 0x1p-128)
        return scale * 0x1p256;
    if (fault == SCALE_SUM_WRAPS_HIGH && scale > 0x1p127)
        return scale * 0x1p-256;
    return fault == SCALE_SUM_CLAMPS_LOW && scale < 0x1p-127 ? 0x1p-127 : scale;
}

static float compute_faulty_dot(enum range_fault fault, const struct f32_dot *dot)
{
    double sum = 0;
    for (const struct lane_factors *lane = dot->lanes; lane < dot->lanes + dot->length; lane++) {
        if (fault == CONSTANT_UNDER_EXTREME_SCALES &&
            (lane->a_scale < 0x1p-100f || lane->a_scale > 0x1p100f))
            return 12345;
        sum += (double)lane->a * lane->b * compute_faulty_scale(fault, lane);
    }
    if (!isfinite(sum) || sum == 0)
        return (float)sum;
    const int binade = ilogb(sum);
    if (binade > 127 && fault >= RESULT_EXPONENT_WRAPS && fault <= OVERFLOW_GIVES_ZERO)
        return fault == RESULT_EXPONENT_WRAPS ? (float)(sum * 0x1p-256)
               : fault == OVERFLOW_LOSES_SIGN ? INFINITY
                                              : 0;
    if (fault == TOP_BINADE_OVERFLOWS && binade >= 120)
        return (float)(sum * 0x1p8);
    if (fault == LOW_BINADE_IS_FLUSHED && binade < -120)
        return 0;
    if (fault == SUBNORMAL_IS_NOT_SHIFTED && binade < -126)
        return (float)ldexp(sum, -127 - binade);
    return fault == UNDERFLOW_GIVES_NAN && binade < -149 ? NAN : (float)sum;
}

START_TEST(test_range_faults_fail_at_smoke)
{
    struct fixture *cases = generate_cases(MX_DEFAULT_SEED, 0, "dot a=%s length=%d",
                                           mx_formats[_i / 2].name, _i % 2 ? MAX_LENGTH : 32);
    ck_assert_uint_eq(check_batch(&cases->batch).noted_count, 0);
    for (int fault = 0; fault <= RANGE_FAULT_COUNT; fault++) {
        for (size_t row = 0; row < cases->batch.row_count; row++) {
            const struct f32_dot dot = read_dot(&cases->batch, row);
            mx_set_field(&cases->batch, MX_RESULT, row, 0,
                         get_float_bits(compute_faulty_dot(fault, &dot)));
        }
        ck_assert_msg((check_batch(&cases->batch).failed_count > 0) == (fault < RANGE_FAULT_COUNT),
                      "fault %d in %s", fault, mx_format_section(&cases->section).text);
    }
    fixture_free(cases);
}
END_TEST

/* Each row: keys, inputs, and the answers that pass and that fail, derived from the rules. */
static const struct {
    const char *keys, *inputs;
    uint32_t passing[5], failing[5];
} directed_cases[] = {
    /* 2^140 overflows or saturates. */
    {"a=mxfp4 block=1",
     "c5 02 c5 02",
     {0x7f800000, 0x7f7fffff, 0x7fc00000},
     {0x7f7ffffe, 0xff800000, 0x05800000, 0x80000000}},
    /* 2^-140 lies between zero and twice its value. */
    {"a=mxfp4 block=1",
     "39 02 39 02",
     {0x80000000, 0x00000200, 0x00000400},
     {0x00000401, 0x80000001, 0x7fc00000, 0x7f800000}},
    /* 4 x 2^-127 x 4 x 2^100: no two factors underflow. */
    {"a=mxfp4 block=1", "00 06 e3 06", {0x34000000}, {0x80000000, 0x34000001, 0x33ffffff}},
    /* 0.5 x 2^-127 x 1 x 2^127: two do. */
    {"a=mxfp4 block=1", "00 01 fe 02", {0x80000000, 0x3f800000}, {0x3f800001, 0xbf000000}},
    /* 4 x 2^127 may saturate before 2^-10 applies, and leave just under 2^118 of 2^119. */
    {"a=mxfp4 block=1",
     "fe 06 75 02",
     {0x7b000000, 0x7a800000, 0x7f800000, 0x7fc00000},
     {0x7b000001, 0x7a000000, 0xff800000}},
    /* 0 x (2^127 x 2^127) may be NaN, but never Inf. */
    {"a=mxfp4 block=1", "fe 00 fe 02", {0x80000000, 0x7fc00000}, {0x7f800000, 0x00000001}},
    /* Inf x (2^-100 x 2^-100) may be NaN, and Inf x 1 may not. */
    {"a=mxfp8-e5m2 block=1", "1b 7c 1b 3c", {0x7f800000, 0x7fc00000}, {0xff800000, 0x7f7fffff}},
    {"a=mxfp8-e5m2 block=1", "7f 7c 7f 3c", {0x7f800000}, {0x7fc00000, 0x7f7fffff}},
    /* 1 + 2^-140 keeps the bounds of 1. */
    {"a=mxfp4 block=1 length=2",
     "7f 02 39 02 7f 02 39 02",
     {0x3f800000, 0x3f800001},
     {0x3f7fffff, 0x3f800002, 0x7fc00000}},
    /* 2^200 - 1 cannot come back into range. */
    {"a=mxfp4 block=1 length=2",
     "e3 02 7f 0a e3 02 7f 02",
     {0x7f800000, 0x7f7fffff, 0x7fc00000},
     {0x7f700000, 0x3f800000, 0xff800000}},
    /* An f16 accumulator: 448 x 448 overflows, and 2^-9 x 2^-9 may be flushed. */
    {"a=e4m3 length=1 out=f16 width=11", "7e 7e", {0x7c00, 0x7bff, 0x7e00}, {0x7bfe, 0xfc00}},
    {"a=e4m3 length=1 out=f16 width=11", "01 01", {0x8000, 0x0040, 0x0080}, {0x0081, 0x8001}},
    /* The store of 1 + 3 x 2^-9, and of 448 x 448. */
    {"a=e4m3 length=2 out=bf16", "38 03 38 38", {0x3f81}, {0x3f80, 0x3f82}},
    {"a=e4m3 length=2 out=bf16 store-round=rtz", "38 03 38 38", {0x3f80}, {0x3f81}},
    {"a=e4m3 length=2 out=bf16 width=8", "38 03 38 38", {0x3f80, 0x3f81}, {0x3f82}},
    {"a=e4m3 length=2 out=bf16 acc=blackwell store-round=rdn", "b8 83 38 38", {0xbf81}, {0xbf80}},
    {"a=e4m3 length=1 out=f16", "7e 7e", {0x7c00}, {0x7bff, 0x7e00}},
    {"a=e4m3 length=1 out=f16 store-round=rtz", "7e 7e", {0x7bff}, {0x7c00}},
};

static bool is_passing(const struct fixture *fixture, uint32_t answer)
{
    mx_set_field(&fixture->batch, MX_RESULT, 0, 0, answer);
    return check_batch(&fixture->batch).failed_count == 0;
}

START_TEST(test_directed_cases_have_their_bounds)
{
    struct fixture *fixture = fixture_create(1, "dot %s", directed_cases[_i].keys);
    set_fields(&fixture->batch, 0, false, directed_cases[_i].inputs);
    for (const uint32_t *answer = directed_cases[_i].passing; *answer; answer++)
        ck_assert_msg(is_passing(fixture, *answer), "%08x fails", *answer);
    for (const uint32_t *answer = directed_cases[_i].failing; *answer; answer++)
        ck_assert_msg(!is_passing(fixture, *answer), "%08x passes", *answer);
    fixture_free(fixture);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, test_f32_implementations_pass, 0, 2 * MX_ARRAY_SIZE(shapes));
    tcase_add_loop_test(tests, test_range_faults_fail_at_smoke, 0, 2 * MX_NVFP4);
    tcase_add_loop_test(tests, test_directed_cases_have_their_bounds, 0,
                        MX_ARRAY_SIZE(directed_cases));
}
