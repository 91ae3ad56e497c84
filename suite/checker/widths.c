/* acc=any is sound (no accumulator of the width fails) and sharp (a narrower one does). */
#include <fenv.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "support/generated.h"

static const char *const operands[] = {
    "a=mxfp8-e4m3",   "a=mxfp8-e5m2",  "a=mxfp6-e2m3",  "a=mxfp6-e3m2", "a=mxfp4",
    "a=mxint8",       "a=nvfp4",       "a=e4m3 b=e5m2", "a=e5m2fnuz",   "a=mxfp8-e4m3 b=mxfp4",
    "a=bf16 b=mxfp4", "a=f16 b=nvfp4",
};

#define DRAW_STRING(random, ...)                                                                   \
    (const char *const[]){__VA_ARGS__}[mx_random_draw_below(                                       \
        random, MX_ARRAY_SIZE(((const char *const[]){__VA_ARGS__})))]

static int get_device_width(const char *shape, const char *device)
{
    struct fixture *fixture = fixture_create(1, "dot %s %s", shape, device);
    int width = mx_get_accumulator_width(&fixture->section);
    fixture_free(fixture);
    return width;
}

/* Samples the cases of acc=custom, for which the most accumulator families are generated. */
static struct fixture *sample_adversarial_cases(uint64_t seed, size_t count, const char *shape,
                                                const char *extra_keys)
{
    struct fixture *population = generate_cases(seed, 2000, "dot %s acc=custom", shape);
    struct fixture *sample = fixture_create(count, "dot %s %s", shape, extra_keys);
    struct mx_random random = create_test_random(seed);
    for (size_t row = 0; row < count; row++) {
        struct mx_batch single_row = mx_batch_slice(
            &population->batch, mx_random_draw_below(&random, population->batch.row_count), 1);
        mx_batch_copy(&sample->batch, row, &single_row, MX_INPUTS);
    }
    fixture_free(population);
    return sample;
}

static void set_declared_width(struct fixture *cases, const char *shape, int width,
                               const char *extra_keys)
{
    char text[256];
    struct mxref_error error;
    snprintf(text, sizeof text, "dot %s width=%d %s", shape, width, extra_keys);
    ck_assert(mx_section_parse(&cases->section, text, strlen(text), &error));
}

static void draw_device(char *device, size_t size, struct mx_random *random, int max_keep)
{
    int step = 1 << mx_random_draw_between(random, 0, 6);
    int group = 1 << mx_random_draw_between(random, 0, 4);
    const char *join = DRAW_STRING(random, "first", "first", "last", "tree", "cdna3");
    int window = mx_random_draw_between(random, 8, 40),
        keep = mx_random_draw_between(random, MX_MIN(9, max_keep), max_keep + 8);
    int steps = strcmp(join, "tree") == 0 ? 1 : mx_random_draw_between(random, 1, 3);
    if (group > step || mx_random_draw_bool(random))
        group = 1;
    size_t text_length = (size_t)snprintf(
        device, size, "acc=custom step=%d steps=%d group=%d join=%s window=%d keep=%d", step, steps,
        group, join, window, MX_MIN(keep, max_keep));
    static const char *const roundings[] = {"cut", "sum-round", "add-round"};
    for (size_t i = 0; i < MX_ARRAY_SIZE(roundings); i++)
        text_length +=
            (size_t)snprintf(device + text_length, size - text_length, " %s=%s", roundings[i],
                             DRAW_STRING(random, "rtz", "rne", "rna", "rnz", "rup", "rdn", "rto"));
    text_length += (size_t)snprintf(device + text_length, size - text_length, " %s",
                                    DRAW_STRING(random, "", "", "widen=yes", "sum-overflow=inf",
                                                "sum-overflow=sat", "window-floor=-133"));
    if (steps > 1 && step > group && mx_random_draw_bool(random))
        snprintf(device + text_length, size - text_length, " interleave=%d",
                 MX_MAX(group, step / 2));
}

static void draw_shape(char *shape, size_t size, struct mx_random *random, size_t operand,
                       const char *out)
{
    const char *length = DRAW_STRING(random, "32", "64", "45", "96");
    snprintf(shape, size, "%s length=%s addend=%s out=%s", operands[operand], length,
             DRAW_STRING(random, "yes", "yes", "no"), out);
}

START_TEST(test_random_accumulator_passes_at_its_width)
{
    static const struct {
        const char *name;
        int fraction_bits;
    } outs[] = {{"f32", 23}, {"f32", 23}, {"f16", 10}, {"bf16", 7}, {"f64", 52}};
    struct mx_random random = create_test_random(_i);
    size_t out = mx_random_draw_below(&random, MX_ARRAY_SIZE(outs)), checked_count = 0;
    char shape[128], device[256];
    draw_shape(shape, sizeof shape, &random, _i % MX_ARRAY_SIZE(operands), outs[out].name);
    struct fixture *cases = sample_adversarial_cases(_i, 3000, shape, "");
    for (int device_count = 0; device_count < 12;) {
        draw_device(device, sizeof device, &random, outs[out].fraction_bits);
        const char *declared = DRAW_STRING(&random, "", "", "", "zeros-align=yes", "flush=both");
        int width = get_device_width(shape, device);
        if (width < 4)
            continue;
        device_count++;
        set_declared_width(cases, shape, width, declared);
        compute_outputs_as(cases, "dot %s %s %s", shape, device, declared);
        assert_passes(&cases->batch, device);
        checked_count += cases->batch.row_count - check_batch(&cases->batch).noted_count;
    }
    ck_assert_uint_gt(checked_count, 3000);
    fixture_free(cases);
}
END_TEST

static const struct {
    const char *shape, *preset;
    int width;
} presets[] = {
    {"a=e4m3", "ada", 14},
    {"a=mxfp8-e5m2", "ada", 14},
    {"a=e5m2", "hopper", 14},
    {"a=mxfp4", "hopper", 14},
    {"a=e4m3 out=f16", "hopper", 11},
    {"a=e5m2 out=f16", "mma-via-f16", 11},
    {"a=e4m3", "mma-via-f16", 24},
    {"a=mxfp8-e4m3 b=mxfp6-e3m2", "blackwell", 24},
    {"a=mxint8", "blackwell", 24},
    {"a=mxfp4", "blackwell-fp4", 24},
    {"a=nvfp4", "blackwell-fp4", 24},
    {"a=e4m3fnuz b=e5m2fnuz", "cdna3", 24},
    {"a=mxfp8-e5m2", "f32-chain", 24},
    {"a=nvfp4 tensor-scale=yes", "f32-chain", 24},
    {"a=bf16 b=mxfp4", "f32-tree", 24},
};

START_TEST(test_preset_passes_at_its_width_and_fails_above)
{
    char shape[128];
    snprintf(shape, sizeof shape, "%s length=64 addend=yes", presets[_i].shape);
    struct fixture *cases = sample_adversarial_cases(_i, 12000, shape, "");
    set_declared_width(cases, shape, presets[_i].width, "");
    compute_outputs_as(cases, "dot %s acc=%s", shape, presets[_i].preset);
    assert_passes(&cases->batch, presets[_i].preset);
    fixture_free(cases);
    if (presets[_i].width != 14)
        return;
    for (int declared = 15; declared <= 24; declared += 9) {
        cases = generate_cases(MX_DEFAULT_SEED, 0, "dot %s width=%d", shape, declared);
        compute_outputs_as(cases, "dot %s acc=%s", shape, presets[_i].preset);
        ck_assert_int_eq(check_batch(&cases->batch).passing_width, 14);
        fixture_free(cases);
    }
}
END_TEST

/* With an addend, every operand format can expose every width. */
START_TEST(test_narrower_accumulator_fails_and_reports_its_width)
{
    struct mx_random random = create_test_random(1000 + _i);
    char shape[128], device[256];
    snprintf(shape, sizeof shape, "%s length=64 addend=yes", operands[_i]);
    struct fixture *cases = generate_cases(MX_DEFAULT_SEED, 0, "dot %s", shape);
    for (int device_count = 0; device_count < 24; device_count++) {
        int window = mx_random_draw_between(&random, 8, 30),
            keep = mx_random_draw_between(&random, 8, window < 23 ? 23 : 22);
        int step = 1 << mx_random_draw_between(&random, 0, 6);
        int group = device_count % 3 == 0 && step >= 16 && strstr(shape, "fp4 length") &&
                            !strstr(shape, "b=")
                        ? 16
                        : 1;
        const char *cut = DRAW_STRING(&random, "rtz", "rdn", "rne", "rto");
        snprintf(device, sizeof device,
                 "acc=custom step=%d group=%d window=%d keep=%d cut=%s sum-round=%s", step, group,
                 window, keep, cut, DRAW_STRING(&random, "rtz", "rne", "rup"));
        compute_outputs_as(cases, "dot %s %s", shape, device);
        struct check_counts counts = check_batch(&cases->batch);
        ck_assert_msg(counts.failed_count > 0 &&
                          counts.passing_width == get_device_width(shape, device),
                      "%s %s passes with width=%d", shape, device, counts.passing_width);
    }
    fixture_free(cases);
}
END_TEST

/*
 * Without an addend, the default sections expose a narrow window if two products can differ by that
 * many binades.
 */
START_TEST(test_narrow_window_fails_default_sections)
{
    for (int window = 9; window < 23; window++) {
        struct fixture *cases =
            generate_cases(MX_DEFAULT_SEED, 0, "dot a=%s length=96", mx_formats[_i].name);
        compute_outputs_as(cases, "dot a=%s length=96 acc=custom step=32 window=%d sum-round=rtz",
                           mx_formats[_i].name, window);
        ck_assert_int_eq(check_batch(&cases->batch).passing_width, window + 1);
        fixture_free(cases);
    }
}
END_TEST

START_TEST(test_zero_alignment_fails_unless_declared)
{
    const char *shape = "a=mxfp8-e5m2 length=96 addend=yes",
               *device = "acc=blackwell zeros-align=yes";
    struct fixture *cases = generate_cases(MX_DEFAULT_SEED, 0, "dot %s", shape);
    compute_outputs_as(cases, "dot %s %s", shape, device);
    ck_assert_uint_gt(check_batch(&cases->batch).failed_count, 0);
    set_declared_width(cases, shape, 24, "zeros-align=yes");
    assert_passes(&cases->batch, device);
    fixture_free(cases);
}
END_TEST

/* The processor's own f32 arithmetic. */

constexpr int MAX_LENGTH = 96;

static float read_factor(const struct mx_batch *batch, enum mx_port_id port, size_t row,
                         size_t lane)
{
    const struct mx_port *port_info = &batch->section->ports[port];
    return port_info->lane_count ? (float)decode_reference_value(
                                       port_info->type, mx_get_field(batch, port, row, lane))
                                 : 1;
}

/* Any order of additions is a sequence of steps that replace two terms with their sum. */
static float add_in_random_order(volatile float *terms, size_t count, int style,
                                 struct mx_random *random)
{
    for (; count > 1; count--) {
        size_t first = style == 0 ? count - 2 : mx_random_draw_below(random, count - 1);
        size_t second =
            style == 2 ? first + 1 + mx_random_draw_below(random, count - 1 - first) : count - 1;
        terms[first] = terms[first] + terms[second];
        terms[second] = terms[count - 1];
    }
    return count ? terms[0] : 0;
}

/* Additions round in the current mode, and products to nearest. */
static float compute_dot_in_f32(const struct mx_batch *batch, size_t row, struct mx_random *random)
{
    const int mode = fegetround();
    size_t length = batch->section->ports[MX_X].lane_count,
           block = (size_t)batch->section->keys.block, count = 0;
    int style = mx_random_draw_between(random, 0, 2),
        scaling = mx_random_draw_between(random, 0, 2);
    volatile float terms[MAX_LENGTH + 1];
    for (size_t first = 0; first < length; first += block) {
        volatile float a_scale = read_factor(batch, MX_X_SCALE, row, first / block);
        volatile float b_scale = read_factor(batch, MX_Y_SCALE, row, first / block);
        size_t start = count;
        for (size_t lane = first; lane < MX_MIN(first + block, length); lane++) {
            volatile float a = read_factor(batch, MX_X, row, lane),
                           b = read_factor(batch, MX_Y, row, lane);
            fesetround(FE_TONEAREST);
            terms[count++] = scaling == 0   ? (a * a_scale) * (b * b_scale)
                             : scaling == 1 ? (a * b) * a_scale * b_scale
                                            : a * b;
            fesetround(mode);
        }
        if (scaling == 2) { /* MX 6.1's own order: the block's sum, then its scales */
            terms[start] = add_in_random_order(terms + start, count - start, style, random);
            fesetround(FE_TONEAREST);
            terms[start] *= a_scale * b_scale;
            fesetround(mode);
            count = start + 1;
        }
    }
    if (batch->section->keys.addend)
        terms[count++] = read_factor(batch, MX_ADDEND, row, 0);
    return add_in_random_order(terms, count, style, random);
}

START_TEST(test_any_order_of_f32_additions_passes)
{
    static const int modes[] = {FE_TONEAREST, FE_TOWARDZERO, FE_UPWARD, FE_DOWNWARD};
    struct mx_random random = create_test_random(2000 + _i);
    char shape[128];
    draw_shape(shape, sizeof shape, &random, _i, "f32");
    struct fixture *cases = sample_adversarial_cases(_i, 6000, shape, "");
    for (size_t mode = 0; mode < MX_ARRAY_SIZE(modes); mode++) {
        fesetround(modes[mode]);
        for (size_t row = 0; row < cases->batch.row_count; row++)
            mx_set_field(&cases->batch, MX_RESULT, row, 0,
                         get_float_bits(compute_dot_in_f32(&cases->batch, row, &random)));
        fesetround(FE_TONEAREST);
        assert_passes(&cases->batch, "f32 arithmetic");
    }
    fixture_free(cases);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, test_random_accumulator_passes_at_its_width, 0,
                        2 * MX_ARRAY_SIZE(operands));
    tcase_add_loop_test(tests, test_preset_passes_at_its_width_and_fails_above, 0,
                        MX_ARRAY_SIZE(presets));
    tcase_add_loop_test(tests, test_narrower_accumulator_fails_and_reports_its_width, 0,
                        MX_ARRAY_SIZE(operands));
    tcase_add_loop_test(tests, test_narrow_window_fails_default_sections, 0, MX_FORMAT_COUNT);
    tcase_add_test(tests, test_zero_alignment_fails_unless_declared);
    tcase_add_loop_test(tests, test_any_order_of_f32_additions_passes, 0, MX_ARRAY_SIZE(operands));
}
