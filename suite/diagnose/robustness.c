/* No answer and no known fault can crash a diagnosis or change its verdict. */
#include <stdlib.h>

#include "support/diagnosed.h"

constexpr size_t CASE_COUNT = 40;
constexpr size_t CASES_PER_MUTANT = 6;

static const char *const sections[] = {
    "decode type=ue4m3",
    "decode type=int8 out=bf16",
    "encode type=e8m0 in=f32 round=rup overflow=sat",
    "encode type=e5m2 in=f16 overflow=ovf",
    "quantize format=nvfp4 in=f32 tensor-scale=yes",
    "quantize format=nvfp4 in=bf16 tensor-scale=inverse block=2",
    "quantize format=nvfp4 in=f32 tensor-scale=yes order=exact block=3",
    "quantize format=mxint8 in=f16 block=1",
    "quantize format=mxfp8-e5m2 in=f32 block=5",
    "dequantize format=nvfp4 tensor-scale=yes out=f16",
    "dequantize format=nvfp4 tensor-scale=inverse block=1",
    "dequantize format=mxfp8-e5m2 out=bf16 block=3",
    "dot a=nvfp4 length=21 tensor-scale=yes addend=yes",
    "dot a=mxfp4 block=4 length=9 out=fixed80.20 addend=yes nan-flag=yes",
    "dot a=mxint8 block=4 length=3 out=fixed32.8",
    "dot a=mxfp8-e5m2 block=1 length=3 out=bf16 addend=yes",
    "dot a=mxfp8-e4m3 b=mxfp6-e2m3 block=4 length=6 out=f16",
    "dot a=mxfp8-e4m3 block=4 length=8 acc=exact",
    "dot a=mxfp8-e4m3 block=4 length=8 acc=f32-chain addend=yes",
    "dot a=mxfp8-e4m3 length=33 acc=hopper addend=yes"};

enum corruption {
    RANDOM_BITS,
    FLIPPED_BIT,
    EXTREME_CODE, /* zero, the largest value, Inf or NaN, of either sign */
    ZERO,
    ONE_CONSTANT,
    EXTREME_INPUTS, /* the answers stay, and scales, tensor scales and the addend change */
    CORRUPTION_COUNT
};

/* `make check-diagnosis` repeats each test with more seeds. */
static uint64_t get_seed_count(void)
{
    const char *text = getenv("SEEDS");
    return text ? strtoul(text, nullptr, 10) : 1;
}

static struct fixture *draw_cases(const struct fixture *all, size_t count, struct mx_random *random)
{
    struct fixture *cases = fixture_create(count, "%s", mx_format_section(&all->section).text);
    for (size_t row = 0; row < count; row++) {
        const struct mx_batch source =
            mx_batch_slice(&all->batch, mx_random_draw_below(random, all->batch.row_count), 1);
        mx_batch_copy(&cases->batch, row, &source, MX_ALL_PORTS);
    }
    return cases;
}

static uint64_t corrupt_code(uint64_t code, const struct mx_port *port, enum corruption corruption,
                             struct mx_random *random)
{
    const int width = MX_MIN(port->bit_width, 64);
    const uint64_t max_code = port->type ? port->type->max_code : mx_make_low_mask(width) / 2;
    const uint64_t extremes[] = {0, 1, max_code, max_code + 1, mx_make_low_mask(width) / 2};
    switch (corruption) {
    case RANDOM_BITS:
        return mx_random_draw_bits(random, width);
    case FLIPPED_BIT:
        return code ^ UINT64_C(1) << mx_random_draw_below(random, (size_t)width);
    case ZERO:
        return 0;
    case ONE_CONSTANT:
        return max_code / 2;
    default:
        return extremes[mx_random_draw_below(random, MX_ARRAY_SIZE(extremes))] |
               (uint64_t)mx_random_draw_bool(random) << (width - 1);
    }
}

static void corrupt_port(const struct mx_batch *batch, enum mx_port_id id,
                         enum corruption corruption, struct mx_random *random)
{
    const struct mx_port *port = &batch->section->ports[id];
    const size_t period = 1 + mx_random_draw_below(random, 4);
    for (size_t row = 0; row < batch->row_count; row++)
        for (size_t lane = 0; lane < port->lane_count; lane++)
            if (mx_random_draw_below(random, period) == 0)
                mx_set_field(
                    batch, id, row, lane,
                    corrupt_code(mx_get_field(batch, id, row, lane), port, corruption, random) &
                        mx_make_low_mask(MX_MIN(port->bit_width, 64)));
}

/* Every failure of the checker alone is counted, and has a cause. */
static void assert_diagnosis_keeps_verdict(const struct fixture *answers)
{
    struct mx_run_result result = {};
    const size_t failed_count = check_batch(&answers->batch).failed_count;
    time_diagnosis(&result, answers);
    const struct mx_section_result *section = result.sections[0];
    uint64_t attributed_count = 0;
    for (size_t i = 0; i < section->cause_count; i++)
        attributed_count += section->causes[i].case_count;
    ck_assert_uint_eq(section->counts.failed, failed_count);
    ck_assert_uint_ge(attributed_count, failed_count);
    mx_run_result_free(&result);
}

START_TEST(test_corrupted_answers_keep_their_verdict)
{
    struct fixture *all = generate_cases(MX_DEFAULT_SEED, 0, "%s", sections[_i]);
    for (uint64_t seed = 0; seed < get_seed_count(); seed++) {
        struct mx_random random = create_test_random(seed * MX_ARRAY_SIZE(sections) + (uint64_t)_i);
        const enum corruption corruption = (seed + (uint64_t)_i) % CORRUPTION_COUNT;
        struct fixture *answers = draw_cases(all, CASE_COUNT, &random);
        for (int port = 0; port < MX_PORT_COUNT; port++)
            if (corruption == EXTREME_INPUTS ? port != MX_X && port != MX_Y
                                             : port >= MX_FIRST_OUTPUT)
                corrupt_port(&answers->batch, port, corruption, &random);
        assert_diagnosis_keeps_verdict(answers);
        fixture_free(answers);
    }
    fixture_free(all);
}
END_TEST

/* The search simulates each mutant under the scale that the answer has, whatever that is. */
static void simulate_all_mutants(const struct fixture *all, struct mx_random *random)
{
    struct mxref_error error;
    struct mx_fault_injector injector;
    struct fixture *answers = draw_cases(all, CASES_PER_MUTANT, random);
    size_t count = 0;
    struct mx_mutant *mutants = mx_list_all_lane_mutants(&all->section, &count, &error);
    ck_assert(mutants && mx_injector_init(&injector, &all->section, &error));
    corrupt_port(&answers->batch, MX_RESULT_SCALE, RANDOM_BITS, random);
    const int width = MX_MIN(all->section.ports[MX_RESULT].bit_width, 64);
    uint64_t result_bits = 0;
    for (size_t i = 0; i < count; i++) {
        const struct mx_fault_set faults = {1, {mutants[i]}};
        for (size_t row = 0; row < CASES_PER_MUTANT && mx_injector_set_faults(&injector, &faults);
             row++) {
            const struct mx_case_context context = mx_get_case_context(
                &all->batch, mx_random_draw_below(random, all->batch.row_count));
            const struct mx_batch actual = mx_batch_slice(&answers->batch, row, 1);
            mx_injector_simulate(&injector, &context, row % 2 ? &actual : nullptr);
            result_bits |= mx_get_field(&injector.row, MX_RESULT, 0, 0);
        }
    }
    ck_assert_uint_ne(result_bits & mx_make_low_mask(width), 0);
    free(mutants);
    mx_injector_free(&injector);
    fixture_free(answers);
}

START_TEST(test_every_mutant_runs_in_every_smoke_section)
{
    struct mx_selection selection = {.has_operation = true, .operation = _i / 2};
    struct mx_random random = create_test_random((uint64_t)_i);
    struct mx_plan plan;
    struct mxref_error error;
    if (_i % 2 && !mx_operations[selection.operation].has_blocks)
        return;
    if (_i % 2)
        mx_key_set(&selection.keys, MX_GET_KEY(format), MX_NVFP4);
    ck_assert(mx_plan_init(&plan, &selection, MX_PLAN_EXTENDED, &error));
    for (size_t i = 0; i < plan.section_count; i++) {
        struct fixture *all =
            generate_cases(MX_DEFAULT_SEED, 0, "%s", mx_format_section(&plan.sections[i]).text);
        for (uint64_t seed = 0; seed < get_seed_count(); seed++)
            simulate_all_mutants(all, &random);
        fixture_free(all);
    }
    mx_plan_free(&plan);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, test_corrupted_answers_keep_their_verdict, 0,
                        MX_ARRAY_SIZE(sections));
    tcase_add_loop_test(tests, test_every_mutant_runs_in_every_smoke_section, 0,
                        2 * MX_OPERATION_COUNT);
}
