/*
 * The emulator: a fast implementation of the model. They share the format tables, not arithmetic.
 */
#ifndef MX_EMU_EMU_H
#define MX_EMU_EMU_H

#include "format/gemm.h"

/*
 * The scalar path accepts any keys and any values. Each other path is one build of the vector
 * kernels, which fall back to the scalar path wherever they cannot be exact.
 */
enum mx_path {
    MX_PATH_SCALAR,
    MX_PATH_PORTABLE,
    MX_PATH_NEON,
    MX_PATH_AVX2,
    MX_PATH_AVX512,
    MX_PATH_AVX512_VNNI,
    MX_PATH_COUNT
};

#define MX_PATH_NAMES "scalar", "portable", "neon", "avx2", "avx512", "avx512-vnni"

constexpr int MX_EMU_MAX_LENGTH = 1 << 28;

bool mx_path_is_supported(enum mx_path path);
enum mx_path mx_get_fastest_path(void);

/* Both fill in every output, whatever the caller's floating-point environment. */
void mx_emu_run(enum mx_path path, const struct mx_batch *batch);
[[nodiscard]] bool mx_emu_run_gemm(enum mx_path path, int thread_count, const struct mx_gemm *gemm,
                                   struct mxref_error *error);

#endif
