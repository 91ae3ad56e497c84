/* The table of this build's entry points. */
#include "emu/vector/vector.h"

static bool run_gemm(const struct mx_gemm *gemm, struct mx_gemm_region region)
{
    return mx_has_hardware_accumulator(&gemm->section->keys)
               ? BUILD_SYMBOL(run_accumulator_gemm)(gemm, region)
               : BUILD_SYMBOL(run_exact_gemm)(gemm, region);
}

const struct mx_kernels BUILD_SYMBOL(kernels) = {
    .run = {[MX_DECODE] = BUILD_SYMBOL(decode),
            [MX_ENCODE] = BUILD_SYMBOL(encode),
            [MX_QUANTIZE] = BUILD_SYMBOL(quantize),
            [MX_DEQUANTIZE] = BUILD_SYMBOL(dequantize),
            [MX_DOT] = BUILD_SYMBOL(compute_dot)},
    .gemm = run_gemm,
};
