/* The entry points of one build of the vector kernels. */
#ifndef MX_EMU_KERNELS_H
#define MX_EMU_KERNELS_H

#include "format/gemm.h"

/* A rectangle of a GEMM's outputs. */
struct mx_gemm_region {
    size_t first_row, row_count, first_column, column_count;
};

struct mx_kernels {
    /* Returns false, with nothing written, for keys or sizes that this build does not support. */
    bool (*run[MX_OPERATION_COUNT])(const struct mx_batch *batch);

    /* Returns false if out of memory. */
    bool (*gemm)(const struct mx_gemm *gemm, struct mx_gemm_region region);
};

extern const struct mx_kernels mx_portable_kernels, mx_neon_kernels, mx_avx2_kernels,
    mx_avx512_kernels, mx_avx512_vnni_kernels;

#endif
