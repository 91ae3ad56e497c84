/*
 * Encodes every f32 into each MX element type. The model gives the boundaries between codes, by
 * bisection: within one sign, it never returns to a code that it has left.
 */
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

#include "base/memory.h"
#include "base/parallel.h"
#include "emu/emu.h"
#include "engine/engine.h"
#include "support/support.h"

constexpr int CHUNK_BITS = 13;
constexpr int CHUNK_LENGTH = 1 << CHUNK_BITS;
constexpr int MAX_RUN_COUNT = 600;

/* Consecutive inputs with one code. */
struct code_run {
    uint32_t last;
    uint8_t code;
};

struct f32_sweep {
    const struct mx_section *section;
    struct code_run runs[MAX_RUN_COUNT];
    size_t run_count;
    atomic_uint_fast64_t checked_count, mismatch_count;
};

static void encode_values(const struct f32_sweep *sweep, int engine_kind, uint32_t *values,
                          size_t count, uint8_t *codes)
{
    struct mx_batch batch = {.section = sweep->section,
                             .row_count = count,
                             .ports = {[MX_X] = values, [MX_RESULT] = codes}};
    mx_engine_run((struct mx_engine){.kind = engine_kind, .thread_count = 1}, &batch);
}

static uint8_t encode_with_model(const struct f32_sweep *sweep, uint32_t value)
{
    uint8_t code = 0;
    encode_values(sweep, MX_ENGINE_MODEL, &value, 1, &code);
    return code;
}

static void add_runs(struct f32_sweep *sweep, uint32_t first, uint32_t last)
{
    for (uint64_t next = first; next <= last;) {
        struct code_run run = {(uint32_t)next, encode_with_model(sweep, (uint32_t)next)};
        for (uint32_t step = 1u << 30; step > 0; step /= 2)
            if (step <= last - run.last && encode_with_model(sweep, run.last + step) == run.code)
                run.last += step;
        ck_assert_uint_lt(sweep->run_count, MAX_RUN_COUNT);
        sweep->runs[sweep->run_count++] = run;
        next = (uint64_t)run.last + 1;
    }
}

static void sweep_chunks(void *context, size_t first, size_t count)
{
    struct f32_sweep *sweep = context;
    const struct code_run *run = sweep->runs;
    uint32_t values[CHUNK_LENGTH];
    uint8_t expected[CHUNK_LENGTH], actual[CHUNK_LENGTH];
    for (size_t chunk = first; chunk < first + count; chunk++) {
        const uint32_t start = (uint32_t)chunk << CHUNK_BITS;
        for (uint32_t i = 0; i < CHUNK_LENGTH; i++)
            values[i] = start + i;
        for (size_t i = 0, length = 0; i < CHUNK_LENGTH; i += length) {
            while (run->last < values[i])
                run++;
            length = MX_MIN(CHUNK_LENGTH - i, (size_t)(run->last - values[i]) + 1);
            memset(expected + i, run->code, length);
        }
        for (int path = MX_PATH_PORTABLE; path < MX_PATH_COUNT; path++) {
            if (!mx_path_is_supported(path))
                continue;
            memset(actual, ~expected[0], sizeof actual);
            encode_values(sweep, MX_ENGINE_PATH + path, values, CHUNK_LENGTH, actual);
            if (memcmp(actual, expected, sizeof actual) != 0 && sweep->mismatch_count++ == 0)
                printf("%s differs from the model in the chunk that starts at input %08x\n",
                       mx_engine_names[MX_ENGINE_PATH + path], start);
        }
        sweep->checked_count += CHUNK_LENGTH;
    }
}

/* _i is twice the format, plus 1 for overflow=ovf. */
START_TEST(test_encode_matches_model_on_every_f32)
{
    struct fixture *fixture = fixture_create(
        0, "encode type=%s overflow=%s", mx_formats[_i / 2].element->name, _i % 2 ? "ovf" : "sat");
    struct f32_sweep sweep = {.section = &fixture->section};
    for (uint64_t sign = 0; sign <= UINT32_MAX; sign += 1u << 31) {
        add_runs(&sweep, (uint32_t)sign, (uint32_t)sign | 0x7f800000);
        add_runs(&sweep, (uint32_t)sign | 0x7f800001, (uint32_t)sign | 0x7fffffff);
    }
    mx_run_parallel_for(0, (size_t)1 << (32 - CHUNK_BITS), 1, sweep_chunks, &sweep);
    ck_assert_uint_eq(sweep.checked_count, UINT64_C(1) << 32);
    ck_assert_uint_eq(sweep.mismatch_count, 0);
    printf("%s: 2^32 inputs in %zu runs\n", mx_format_section(sweep.section).text, sweep.run_count);
    fflush(stdout);
    fixture_free(fixture);
}
END_TEST

void add_tests(TCase *tests)
{
    for (int format = 0; format < MX_FORMAT_COUNT; format++)
        if (mx_formats[format].is_standard)
            tcase_add_loop_test(tests, test_encode_matches_model_on_every_f32, 2 * format,
                                2 * format + 2);
}
