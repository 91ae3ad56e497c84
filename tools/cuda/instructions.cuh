/*
 * One tensor-core instruction as a dot product. Every row of A holds a and every column of B holds
 * b, so each thread's accumulators all have the sum, and only the order along K matters.
 */
#pragma once

#include "keys.cuh"

enum Instruction {
    MMA,      /* mma.sync on FP8 */
    WGMMA,    /* wgmma on FP8 */
    MXF8F6F4, /* block-scaled mma.sync, one element per byte */
    MXF4,     /* block-scaled mma.sync, two elements per byte */
    NVF4
};

struct Product {
    Instruction instruction;
    int a, b;
    bool is_f16; /* the accumulator's type, else f32 */
};

/* One instruction's slice of an operand. Scales start at the low byte. */
struct Fragment {
    uint32_t elements[8];
    uint32_t scales;
};

#if defined(__CUDA_ARCH_FEAT_SM120_ALL) || defined(__CUDA_ARCH_FEAT_SM121_ALL)
#define HAS_BLOCK_SCALES
#endif

/* ISSUE(".e4m3.e5m2"), and so on: the types are part of an instruction's text. */
#define IF_TYPES(ISSUE, A, a_name, B, b_name)                                                      \
    if (p.a == A && p.b == B)                                                                      \
    ISSUE("." a_name "." b_name)
#define WITH_FP8_B(ISSUE, A, a_name)                                                               \
    IF_TYPES(ISSUE, A, a_name, E4M3, "e4m3");                                                      \
    IF_TYPES(ISSUE, A, a_name, E5M2, "e5m2")
#define WITH_FP8(ISSUE)                                                                            \
    WITH_FP8_B(ISSUE, E4M3, "e4m3");                                                               \
    WITH_FP8_B(ISSUE, E5M2, "e5m2")
#define WITH_ANY_B(ISSUE, A, a_name)                                                               \
    WITH_FP8_B(ISSUE, A, a_name);                                                                  \
    IF_TYPES(ISSUE, A, a_name, E2M3, "e2m3");                                                      \
    IF_TYPES(ISSUE, A, a_name, E3M2, "e3m2");                                                      \
    IF_TYPES(ISSUE, A, a_name, E2M1, "e2m1")

/* Thread t of each four holds words t and t + 4 of K; A has them for two rows. */
#define WORD(fragment, half) "r"((fragment).elements[threadIdx.x % 4 + 4 * (half)])
#define A_WORDS WORD(a, 0), WORD(a, 0), WORD(a, 1), WORD(a, 1)
#define B_WORDS WORD(b, 0), WORD(b, 1)
#define F32_SUMS "+f"(f[0]), "+f"(f[1]), "+f"(f[2]), "+f"(f[3])
#define F16_SUMS "+r"(h[0]), "+r"(h[1])

struct Accumulators {
    float f[4];
    uint32_t h[2]; /* pairs of f16 */

    /* Each is false on a GPU that lacks the instruction. */
    __device__ bool mma(const Product &p, const Fragment &a, const Fragment &b);
    __device__ bool wgmma(const Product &p, const Fragment &a, const Fragment &b);
    __device__ bool scaled_mma(const Product &p, const Fragment &a, const Fragment &b);
};

/* clang-format off */
#define MMA_F32(types) \
    asm volatile("mma.sync.aligned.m16n8k32.row.col.f32" types ".f32 " \
                 "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" \
                 : F32_SUMS : A_WORDS, B_WORDS)
#define MMA_F16(types) \
    asm volatile("mma.sync.aligned.m16n8k32.row.col.f16" types ".f16 " \
                 "{%0, %1}, {%2, %3, %4, %5}, {%6, %7}, {%0, %1};" \
                 : F16_SUMS : A_WORDS, B_WORDS)

/* The last operands: add to the sums, and negate neither A nor B. */
#define SYNCHRONIZED_WGMMA(wgmma) \
    "wgmma.fence.sync.aligned; wgmma.mma_async.sync.aligned.m64n8k32" wgmma ", 1, 1, 1;" \
    "wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;"
#define WGMMA_F32(types) \
    asm volatile(SYNCHRONIZED_WGMMA(".f32" types " {%0, %1, %2, %3}, {%4, %5, %6, %7}, %8") \
                 : F32_SUMS : A_WORDS, "l"(descriptor) : "memory")
#define WGMMA_F16(types) \
    asm volatile(SYNCHRONIZED_WGMMA(".f16" types " {%0, %1}, {%2, %3, %4, %5}, %6") \
                 : F16_SUMS : A_WORDS, "l"(descriptor) : "memory")

#define SCALED_MMA(shape, kind, types, scale) \
    asm volatile("mma.sync.aligned." shape ".row.col.kind::" kind ".f32" types ".f32." scale \
                 " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3}," \
                 " %10, {0, 0}, %11, {0, 0};" \
                 : F32_SUMS : A_WORDS, B_WORDS, "r"(a.scales), "r"(b.scales))
#define MMA_MXF8F6F4(types) \
    SCALED_MMA("m16n8k32", "mxf8f6f4.block_scale.scale_vec::1X", types, "ue8m0")
/* clang-format on */

__device__ inline bool Accumulators::mma(const Product &p, const Fragment &a, const Fragment &b)
{
#if __CUDA_ARCH__ >= 890
    if (p.is_f16) {
        WITH_FP8(MMA_F16);
    } else {
        WITH_FP8(MMA_F32);
    }
    return true;
#else
    return false;
#endif
}

__device__ inline bool Accumulators::wgmma(const Product &p, const Fragment &a, const Fragment &b)
{
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
    /* B comes from shared memory: for each half of K, 8 columns of 16 bytes, with no swizzle. */
    __shared__ alignas(128) uint32_t tile[2][8][4];
    const uint64_t stride = sizeof tile[0] / 16;
    const uint64_t descriptor = __cvta_generic_to_shared(tile) / 16 | stride << 16 | stride << 32;
    unsigned half = threadIdx.x / 32, column = threadIdx.x / 4 % 8, word = threadIdx.x % 4;
    __syncthreads();
    if (half < 2)
        tile[half][column][word] = b.elements[4 * half + word];
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
    __syncthreads();
    if (p.is_f16) {
        WITH_FP8(WGMMA_F16);
    } else {
        WITH_FP8(WGMMA_F32);
    }
    return true;
#else
    return false;
#endif
}

__device__ inline bool Accumulators::scaled_mma(const Product &p, const Fragment &a,
                                                const Fragment &b)
{
#ifdef HAS_BLOCK_SCALES
    if (p.instruction == MXF4) {
        SCALED_MMA("m16n8k64", "mxf4.block_scale.scale_vec::2X", ".e2m1.e2m1", "ue8m0");
    } else if (p.instruction == NVF4) {
        SCALED_MMA("m16n8k64", "mxf4nvf4.block_scale.scale_vec::4X", ".e2m1.e2m1", "ue4m3");
    } else {
        WITH_ANY_B(MMA_MXF8F6F4, E4M3, "e4m3");
        WITH_ANY_B(MMA_MXF8F6F4, E5M2, "e5m2");
        WITH_ANY_B(MMA_MXF8F6F4, E2M3, "e2m3");
        WITH_ANY_B(MMA_MXF8F6F4, E3M2, "e3m2");
        WITH_ANY_B(MMA_MXF8F6F4, E2M1, "e2m1");
    }
    return true;
#else
    return false;
#endif
}
