/* One batch interface over every way of computing the answers. */
#ifndef MX_ENGINE_ENGINE_H
#define MX_ENGINE_ENGINE_H

#include "format/gemm.h"

/* The default comes first. From MX_ENGINE_PATH on, each forces one of the emulator's paths. */
enum mx_engine_kind {
    MX_ENGINE_EMU,
    MX_ENGINE_MODEL,
    MX_ENGINE_PATH
};

static inline bool mx_engine_forces_path(enum mx_engine_kind kind)
{
    return kind >= MX_ENGINE_PATH;
}

extern const char *const mx_engine_names[];

struct mx_engine {
    enum mx_engine_kind kind;
    int thread_count; /* 0 for one per processor */
};

/* Sets engine->kind. Fails on an unknown name, or a path that this processor does not support. */
[[nodiscard]] bool mx_engine_parse(struct mx_engine *engine, const char *name,
                                   struct mxref_error *error);

/* Fills in the outputs of every row. */
void mx_engine_run(struct mx_engine engine, const struct mx_batch *batch);

/*
 * Like mx_engine_run, but all rows share one field for each tensor scale, and a row has `length`
 * elements. For quantize and dequantize that is any number of blocks, of which the last may be
 * short; for the other operations it is the section's lane count. Fails only if out of memory.
 */
[[nodiscard]] bool mx_engine_run_rows(struct mx_engine engine, const struct mx_batch *rows,
                                      size_t length, struct mxref_error *error);

/* Fills in every output. Fails only if out of memory. */
[[nodiscard]] bool mx_engine_run_gemm(struct mx_engine engine, const struct mx_gemm *gemm,
                                      struct mxref_error *error);

/* The dot section for a GEMM or for rows of `length` elements, which may exceed MX_MAX_LENGTH. */
[[nodiscard]] bool mx_dot_section_init(struct mx_section *section, const struct mx_keys *given_keys,
                                       size_t length, struct mxref_error *error);

/* The minimum row count that amortizes the start of a thread. */
size_t mx_engine_get_grain(struct mx_engine engine, const struct mx_section *section);

/* Like mx_engine_run, on the calling thread only. */
void mx_engine_run_serial(struct mx_engine engine, const struct mx_batch *batch);

#endif
