/* The emulator against the model. This needs no test library, so that it can be cross-compiled. */
#ifndef SUITE_EMU_COMPARISON_H
#define SUITE_EMU_COMPARISON_H

#include "base/random.h"
#include "format/batch.h"

/* Runs a batch's inputs on every path, at odd alignments and between guard bytes. */
[[nodiscard]] bool compare_paths(const struct mx_batch *inputs, struct mx_random *random,
                                 struct mxref_error *error);

/* compare_paths on random inputs: for `section`, or for a random section and row count. */
[[nodiscard]] bool compare_batch(const struct mx_section *section, size_t row_count,
                                 struct mx_random *random, struct mxref_error *error);
[[nodiscard]] bool compare_random_batch(enum mx_operation operation, struct mx_random *random,
                                        struct mxref_error *error);

/* compare_paths on generated cases: the whole smoke level, or some for a random section. */
[[nodiscard]] bool compare_smoke_level(struct mx_random *random, struct mxref_error *error);
[[nodiscard]] bool compare_generated_batch(enum mx_operation operation, struct mx_random *random,
                                           struct mxref_error *error);

/* Compares every path with the scalar one on all outputs, and that with the model on a sample. */
[[nodiscard]] bool compare_gemm(const struct mx_section *section, size_t m, size_t n,
                                struct mx_random *random, struct mxref_error *error);
[[nodiscard]] bool compare_random_gemm(struct mx_random *random, struct mxref_error *error);

#endif
