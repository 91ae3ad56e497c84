/* Runs batches and GEMMs on the model or the emulator, in parallel. */
#include "engine/engine.h"

#include <stdio.h>
#include <string.h>

#include "base/memory.h"
#include "base/parallel.h"
#include "emu/emu.h"
#include "model/model.h"

const char *const mx_engine_names[] = {"emu", "model", MX_PATH_NAMES, nullptr};

/* The minimum work that amortizes the start of a thread. */
constexpr int MODEL_FIELDS_PER_THREAD = 2048;
constexpr int EMU_FIELDS_PER_THREAD = 1 << 19;
constexpr int EMU_TERMS_PER_THREAD = 1 << 16;

static enum mx_path get_engine_path(struct mx_engine engine)
{
    return mx_engine_forces_path(engine.kind) ? (enum mx_path)(engine.kind - MX_ENGINE_PATH)
                                              : mx_get_fastest_path();
}

bool mx_engine_parse(struct mx_engine *engine, const char *name, struct mxref_error *error)
{
    int kind = mx_find_name_index(mx_engine_names, name, strlen(name));
    if (kind < 0 || (mx_engine_forces_path(kind) && !mx_path_is_supported(kind - MX_ENGINE_PATH))) {
        char path_names[128] = "";
        for (int path = 0, text_length = 0; path < MX_PATH_COUNT; path++)
            if (mx_path_is_supported(path))
                text_length +=
                    snprintf(path_names + text_length, sizeof path_names - (size_t)text_length,
                             " %s", mx_engine_names[MX_ENGINE_PATH + path]);
        return MX_FAIL(error, "engine cannot be '%s'; on this machine it takes emu model%s",
                       mx_make_excerpt(name, strlen(name)).text, path_names);
    }
    engine->kind = (enum mx_engine_kind)kind;
    return true;
}

size_t mx_engine_get_grain(struct mx_engine engine, const struct mx_section *section)
{
    size_t field_count =
        section->operation == MX_DOT ? EMU_TERMS_PER_THREAD : EMU_FIELDS_PER_THREAD;
    return mx_ceil_divide(engine.kind == MX_ENGINE_MODEL ? MODEL_FIELDS_PER_THREAD : field_count,
                          section->ports[MX_X].lane_count);
}

void mx_engine_run_serial(struct mx_engine engine, const struct mx_batch *batch)
{
    if (engine.kind == MX_ENGINE_MODEL)
        mx_model_run(batch);
    else
        mx_emu_run(get_engine_path(engine), batch);
}

struct engine_batch_job {
    struct mx_engine engine;
    const struct mx_batch *batch;
};

static void run_slice(void *context, size_t first, size_t count)
{
    const struct engine_batch_job *job = context;
    struct mx_batch slice = mx_batch_slice(job->batch, first, count);
    mx_engine_run_serial(job->engine, &slice);
}

void mx_engine_run(struct mx_engine engine, const struct mx_batch *batch)
{
    struct engine_batch_job job = {.engine = engine, .batch = batch};
    mx_run_parallel_for(engine.thread_count, batch->row_count,
                        mx_engine_get_grain(engine, batch->section), run_slice, &job);
}

static void run_model_outputs(void *context, size_t first, size_t count)
{
    const struct mx_gemm *gemm = context;
    for (size_t index = first; index < first + count; index++) {
        struct mx_batch dot = mx_gemm_get_case(gemm, index / gemm->n, index % gemm->n);
        mx_model_run(&dot);
    }
}

bool mx_engine_run_gemm(struct mx_engine engine, const struct mx_gemm *gemm,
                        struct mxref_error *error)
{
    if (gemm->m == 0 || gemm->n == 0)
        return true;
    if (engine.kind != MX_ENGINE_MODEL)
        return mx_emu_run_gemm(get_engine_path(engine), engine.thread_count, gemm, error);
    struct mx_gemm gemm_copy = *gemm;
    mx_run_parallel_for(engine.thread_count, gemm->m * gemm->n,
                        mx_engine_get_grain(engine, gemm->section), run_model_outputs, &gemm_copy);
    return true;
}

bool mx_dot_section_init(struct mx_section *section, const struct mx_keys *given_keys,
                         size_t length, struct mxref_error *error)
{
    if (length == 0 || length > MX_EMU_MAX_LENGTH)
        return MX_FAIL(error, "a dot product takes 1 to %d elements, not %zu", MX_EMU_MAX_LENGTH,
                       length);
    if (mx_key_is_given(given_keys, MX_GET_KEY(length)) && (size_t)given_keys->length != length)
        return MX_FAIL(error, "the keys set length=%d, but the rows have %zu elements",
                       given_keys->length, length);
    struct mx_keys keys = *given_keys;
    mx_key_set(&keys, MX_GET_KEY(length), (int)length);
    return mx_section_init(section, MX_DOT, &keys, error);
}
