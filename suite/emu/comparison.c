/* Compares each path of the emulator with the model, on batches and GEMMs. */
#include "emu/comparison.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "emu/emu.h"
#include "emu/stimulus.h"
#include "engine/engine.h"
#include "gen/gen.h"

constexpr int GUARD_BYTE = 0xa5;
constexpr int GUARD_SIZE = 256;

/* An input ends where its allocation does, so that a sanitizer sees a read past it. */
struct guarded_array {
    uint8_t *memory, *array;
    size_t size, trailing_size;
};

static struct guarded_array allocate_guarded_array(size_t size, size_t field_size, bool is_output,
                                                   struct mx_random *random)
{
    size_t leading_size = GUARD_SIZE + MX_MIN(field_size, 8) * mx_random_draw_below(random, 64);
    struct guarded_array guarded = {.size = size, .trailing_size = is_output ? GUARD_SIZE : 0};
    guarded.memory = malloc(leading_size + size + guarded.trailing_size);
    if (!guarded.memory)
        abort();
    memset(guarded.memory, GUARD_BYTE, leading_size + size + guarded.trailing_size);
    guarded.array = guarded.memory + leading_size;
    return guarded;
}

static bool free_guarded_array(struct guarded_array guarded)
{
    bool is_intact = true;
    for (size_t i = 0; i < guarded.trailing_size; i++)
        is_intact &=
            guarded.array[guarded.size + i] == GUARD_BYTE && *(guarded.array - 1 - i) == GUARD_BYTE;
    free(guarded.memory);
    return is_intact;
}

static void format_fields(char *text, size_t size, const struct mx_batch *batch, size_t row,
                          bool selects_outputs)
{
    size_t text_length = 0;
    for (struct mx_segment segment = {0};
         mx_advance_segment(batch->section, selects_outputs, &segment);)
        for (size_t i = 0; i < segment.lane_count && text_length + 20 < size; i++)
            text_length +=
                (size_t)snprintf(text + text_length, size - text_length, " %" PRIx64,
                                 mx_get_field(batch, segment.port, row, segment.first_lane + i));
}

static bool compare_outputs(const struct mx_batch *actual, const struct mx_batch *expected,
                            struct mxref_error *error)
{
    if (mx_has_same_outputs(actual, expected, 0, actual->row_count))
        return true;
    size_t row = 0;
    while (mx_has_same_outputs(actual, expected, row, 1))
        row++;
    char input_text[500], actual_text[200], expected_text[200];
    format_fields(input_text, sizeof input_text, actual, row, false);
    format_fields(actual_text, sizeof actual_text, actual, row, true);
    format_fields(expected_text, sizeof expected_text, expected, row, true);
    return MX_FAIL(error, "row %zu of %zu\n  actual%s\nexpected%s\n  inputs%s", row,
                   actual->row_count, actual_text, expected_text, input_text);
}

/* A batch or a GEMM between guard bytes. Each port has its own row count. */
struct guarded_batch {
    struct mx_batch batch;
    struct guarded_array arrays[MX_PORT_COUNT];
};

static struct guarded_batch allocate_guarded_batch(const struct mx_section *section,
                                                   const size_t *row_counts,
                                                   struct mx_random *random)
{
    struct guarded_batch guarded = {.batch = {section, row_counts[MX_RESULT], {nullptr}}};
    for (int port_id = 0; port_id < MX_PORT_COUNT; port_id++) {
        const struct mx_port *port = &section->ports[port_id];
        guarded.arrays[port_id] =
            allocate_guarded_array(row_counts[port_id] * mx_get_row_size(port), port->field_size,
                                   mx_is_output_port(port_id), random);
        guarded.batch.ports[port_id] = port->lane_count ? guarded.arrays[port_id].array : nullptr;
    }
    return guarded;
}

static bool free_guarded_batch(struct guarded_batch *guarded, struct mxref_error *error)
{
    bool is_intact = true;
    for (int port_id = 0; port_id < MX_PORT_COUNT; port_id++)
        if (!free_guarded_array(guarded->arrays[port_id]))
            is_intact = MX_FAIL(error, "a guard byte of port %d was written", port_id);
    return is_intact;
}

static struct mx_engine make_path_engine(int path, int thread_count)
{
    /* NOLINTNEXTLINE(clang-analyzer-optin.core.EnumCastOutOfRange): each path has a kind */
    return (struct mx_engine){.kind = MX_ENGINE_PATH + path, .thread_count = thread_count};
}

static bool compare_engine_batch(struct mx_engine engine, const struct mx_batch *expected,
                                 struct mx_random *random, struct mxref_error *error)
{
    size_t row_counts[MX_PORT_COUNT];
    for (int port_id = 0; port_id < MX_PORT_COUNT; port_id++)
        row_counts[port_id] = expected->row_count;
    struct guarded_batch actual = allocate_guarded_batch(expected->section, row_counts, random);
    mx_batch_copy(&actual.batch, 0, expected, MX_INPUTS);
    mx_engine_run(engine, &actual.batch);
    bool is_equal = compare_outputs(&actual.batch, expected, error);
    return (free_guarded_batch(&actual, error) && is_equal) ||
           MX_FAIL_WITH_PREFIX(error, "%s on %s: ", mx_format_section(expected->section).text,
                               mx_engine_names[engine.kind]);
}

bool compare_paths(const struct mx_batch *inputs, struct mx_random *random,
                   struct mxref_error *error)
{
    struct mx_batch expected = *inputs;
    [[gnu::cleanup(mx_free_pointer)]] void *outputs =
        mx_batch_allocate(&expected, MX_OUTPUTS, expected.row_count, error);
    if (!outputs)
        return false;
    mx_engine_run((struct mx_engine){.kind = MX_ENGINE_MODEL, .thread_count = 1}, &expected);
    bool is_equal = true;
    for (int path = 0; is_equal && path < MX_PATH_COUNT; path++)
        if (mx_path_is_supported(path))
            is_equal = compare_engine_batch(make_path_engine(path, 1), &expected, random, error);
    return is_equal;
}

/* Bisects every random word at once, to leave it at or just below the minimum that carries. */
static void move_words_to_carry_thresholds(const struct mx_batch *batch,
                                           const struct mx_batch *baseline,
                                           struct mx_random *random)
{
    const struct mx_port *port = &batch->section->ports[MX_RANDOM];
    const size_t count = batch->row_count * port->lane_count;
    const uint8_t *codes = batch->ports[MX_RESULT], *baseline_codes = baseline->ports[MX_RESULT];
    void *words = memset(batch->ports[MX_RANDOM], 0, count * port->field_size);
    mx_emu_run(MX_PATH_SCALAR, baseline);
    for (uint64_t bit = UINT64_C(1) << (port->bit_width - 1); bit > 0; bit /= 2) {
        for (size_t i = 0; i < count; i++)
            mx_store_field(words, port->field_size, i,
                           mx_load_field(words, port->field_size, i) | bit);
        mx_emu_run(MX_PATH_SCALAR, batch);
        for (size_t i = 0; i < count; i++)
            if (codes[i] != baseline_codes[i])
                mx_store_field(words, port->field_size, i,
                               mx_load_field(words, port->field_size, i) ^ bit);
    }
    for (size_t i = 0; i < count; i++) {
        uint64_t word = mx_load_field(words, port->field_size, i) + mx_random_draw_bool(random);
        mx_store_field(words, port->field_size, i, MX_MIN(word, mx_make_low_mask(port->bit_width)));
    }
}

/* An addend that cancels the rounded sum exposes the sum's lowest bits. */
static bool should_cancel_sums(const struct mx_section *section, struct mx_random *random)
{
    return section->ports[MX_ADDEND].type && mx_random_draw_bool(random);
}

static void clear_addends(const struct mx_batch *batch)
{
    memset(batch->ports[MX_ADDEND], 0,
           batch->row_count * batch->section->ports[MX_ADDEND].field_size);
}

static void negate_results_into_addends(const struct mx_batch *batch)
{
    const uint64_t sign = mx_get_sign_bit(batch->section->ports[MX_ADDEND].type);
    for (size_t row = 0; row < batch->row_count; row++)
        mx_set_field(batch, MX_ADDEND, row, 0, mx_get_field(batch, MX_RESULT, row, 0) ^ sign);
}

bool compare_batch(const struct mx_section *section, size_t row_count, struct mx_random *random,
                   struct mxref_error *error)
{
    struct mx_batch batch = {.section = section, .row_count = row_count};
    [[gnu::cleanup(mx_free_pointer)]] void *memory =
        mx_batch_allocate(&batch, MX_ALL_PORTS, row_count, error);
    struct mx_batch scratch = batch;
    [[gnu::cleanup(mx_free_pointer)]] void *outputs =
        mx_batch_allocate(&scratch, MX_OUTPUTS, row_count, error);
    if (!memory || !outputs)
        abort();
    draw_random_inputs(&batch, random);
    if (section->ports[MX_RANDOM].lane_count && mx_random_draw_bool(random))
        move_words_to_carry_thresholds(&batch, &scratch, random);
    if (should_cancel_sums(section, random)) {
        clear_addends(&batch);
        mx_emu_run(MX_PATH_SCALAR, &batch);
        negate_results_into_addends(&batch);
    }
    return compare_paths(&batch, random, error);
}

bool compare_random_batch(enum mx_operation operation, struct mx_random *random,
                          struct mxref_error *error)
{
    struct mx_section section;
    draw_random_section(&section, operation, random);
    size_t max_count = 1 + (mx_random_draw_below(random, 4) ? 600 : 5000) /
                               (size_t)MX_MAX(section.ports[MX_X].lane_count, 1);
    return compare_batch(&section, mx_random_draw_below(random, max_count + 1), random, error);
}

/* Rows with different tensor scales fall back to the scalar path, so each is also run alone. */
static bool compare_generated_cases(const struct mx_plan *plan, const struct mx_stimulus *stimulus,
                                    struct mx_random *random, struct mxref_error *error)
{
    struct mx_source *source = mx_open_generator_source(plan, stimulus, error);
    if (!source)
        return false;
    bool is_equal = true;
    size_t section_count = 0, case_count = 0;
    for (; is_equal && source->next_section(source, error) == MX_READ_OK; section_count++) {
        const struct mx_batch *batch = &source->cases.batch;
        bool is_run_per_row =
            source->section.operation == MX_QUANTIZE && source->section.keys.tensor_scale;
        for (; is_equal && source->next_cases(source, error) == MX_READ_OK;
             case_count += batch->row_count) {
            is_equal = compare_paths(batch, random, error);
            for (size_t row = 0; is_equal && is_run_per_row && row < batch->row_count; row++) {
                struct mx_batch single_row = mx_batch_slice(batch, row, 1);
                is_equal = compare_paths(&single_row, random, error);
            }
        }
    }
    source->close(source);
    return is_equal && ((section_count == plan->section_count && case_count > 0) ||
                        MX_FAIL(error, "the generator gave %zu of %zu sections, and %zu cases",
                                section_count, plan->section_count, case_count));
}

bool compare_smoke_level(struct mx_random *random, struct mxref_error *error)
{
    struct mx_selection selections[2] = {0}; /* the default one, and NVFP4 */
    mx_key_set(&selections[1].keys, MX_GET_KEY(format), MX_NVFP4);
    const struct mx_stimulus stimulus = {.level = MX_SMOKE, .seed = MX_DEFAULT_SEED};
    bool is_equal = true;
    for (size_t i = 0; is_equal && i < MX_ARRAY_SIZE(selections); i++) {
        struct mx_plan plan;
        if (!mx_plan_init(&plan, &selections[i], MX_PLAN_EXTENDED, error))
            return false;
        is_equal = compare_generated_cases(&plan, &stimulus, random, error);
        mx_plan_free(&plan);
    }
    return is_equal;
}

bool compare_generated_batch(enum mx_operation operation, struct mx_random *random,
                             struct mxref_error *error)
{
    struct mx_section section;
    draw_random_section(&section, operation, random);
    const struct mx_stimulus stimulus = {.seed = mx_random_draw_word(random),
                                         .case_count =
                                             mx_ceil_divide(8000, section.ports[MX_X].lane_count)};
    return compare_generated_cases(&(struct mx_plan){&section, 1}, &stimulus, random, error);
}

static struct mx_gemm make_gemm(const struct guarded_batch *guarded, const size_t *row_counts)
{
    struct mx_gemm gemm = {
        .section = guarded->batch.section, .m = row_counts[MX_X], .n = row_counts[MX_Y]};
    memcpy(gemm.ports, guarded->batch.ports, sizeof gemm.ports);
    return gemm;
}

static bool compare_engine_gemm(struct mx_engine engine, const struct guarded_batch *expected,
                                const size_t *row_counts, struct mx_random *random,
                                struct mxref_error *error)
{
    struct guarded_batch actual =
        allocate_guarded_batch(expected->batch.section, row_counts, random);
    for (int port_id = 0; port_id < MX_FIRST_OUTPUT; port_id++)
        memcpy(actual.arrays[port_id].array, expected->arrays[port_id].array,
               actual.arrays[port_id].size);
    const struct mx_gemm actual_gemm = make_gemm(&actual, row_counts),
                         expected_gemm = make_gemm(expected, row_counts);
    bool is_equal = mx_engine_run_gemm(engine, &actual_gemm, error);
    for (size_t index = 0; is_equal && index < actual_gemm.m * actual_gemm.n; index++) {
        struct mx_batch actual_case =
            mx_gemm_get_case(&actual_gemm, index / actual_gemm.n, index % actual_gemm.n);
        struct mx_batch expected_case =
            mx_gemm_get_case(&expected_gemm, index / actual_gemm.n, index % actual_gemm.n);
        is_equal = compare_outputs(&actual_case, &expected_case, error) ||
                   MX_FAIL_WITH_PREFIX(error, "output %zu, ", index);
    }
    return (free_guarded_batch(&actual, error) && is_equal) ||
           MX_FAIL_WITH_PREFIX(error, "%zux%zu %s on %s: ", actual_gemm.m, actual_gemm.n,
                               mx_format_section(actual_gemm.section).text,
                               mx_engine_names[engine.kind]);
}

static bool compare_gemm_samples(const struct mx_gemm *gemm, struct mx_random *random,
                                 struct mxref_error *error)
{
    bool is_equal = true;
    for (size_t term_count = 0; is_equal && term_count < 1000;
         term_count += gemm->section->ports[MX_X].lane_count + 50) {
        size_t row = mx_random_draw_below(random, gemm->m);
        struct mx_batch actual = mx_gemm_get_case(gemm, row, mx_random_draw_below(random, gemm->n)),
                        expected = actual;
        [[gnu::cleanup(mx_free_pointer)]] void *outputs =
            mx_batch_allocate(&expected, MX_OUTPUTS, 1, error);
        if (!outputs)
            return false;
        mx_engine_run((struct mx_engine){.kind = MX_ENGINE_MODEL, .thread_count = 1}, &expected);
        is_equal = compare_outputs(&actual, &expected, error) ||
                   MX_FAIL_WITH_PREFIX(error, "%s: ", mx_format_section(actual.section).text);
    }
    return is_equal;
}

bool compare_gemm(const struct mx_section *section, size_t m, size_t n, struct mx_random *random,
                  struct mxref_error *error)
{
    const size_t row_counts[MX_PORT_COUNT] = {
        [MX_X] = m,          [MX_X_SCALE] = m,    [MX_X_TENSOR] = 1,
        [MX_Y] = n,          [MX_Y_SCALE] = n,    [MX_Y_TENSOR] = 1,
        [MX_ADDEND] = m * n, [MX_RESULT] = m * n, [MX_RESULT_FLAG] = m * n};
    struct guarded_batch expected = allocate_guarded_batch(section, row_counts, random);
    draw_random_matrices(&expected.batch, row_counts, random);
    const struct mx_gemm gemm = make_gemm(&expected, row_counts);
    const struct mx_engine scalar = {.kind = MX_ENGINE_PATH + MX_PATH_SCALAR, .thread_count = 1};
    if (should_cancel_sums(section, random)) {
        clear_addends(&expected.batch);
        (void)mx_engine_run_gemm(scalar, &gemm, error);
        negate_results_into_addends(&expected.batch);
    }
    bool is_equal =
        mx_engine_run_gemm(scalar, &gemm, error) && compare_gemm_samples(&gemm, random, error);
    for (int path = MX_PATH_PORTABLE; is_equal && path < MX_PATH_COUNT; path++)
        if (mx_path_is_supported(path))
            is_equal = compare_engine_gemm(make_path_engine(path, 1 + path % 4), &expected,
                                           row_counts, random, error);
    return free_guarded_batch(&expected, error) && is_equal;
}

bool compare_random_gemm(struct mx_random *random, struct mxref_error *error)
{
    struct mx_section section, long_section;
    bool is_exact = mx_random_draw_bool(random);
    do
        draw_random_section(&section, MX_DOT, random);
    while (is_exact && mx_has_hardware_accumulator(&section.keys));
    struct mx_keys keys = section.keys;
    mx_key_set(&keys, MX_GET_KEY(length), mx_random_draw_between(random, 200, 1300));
    if (mx_random_draw_below(random, 4) == 0 &&
        mx_section_init(&long_section, MX_DOT, &keys, error))
        section = long_section;
    size_t m = 1 + mx_random_draw_below(random, 40);
    size_t max_count =
        MX_MIN(110, mx_ceil_divide(is_exact ? 200000 : 40000, m * (size_t)section.keys.length));
    return compare_gemm(&section, m, 1 + mx_random_draw_below(random, max_count), random, error);
}
