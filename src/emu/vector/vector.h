/* The kernels. Every file here is compiled once per instruction set, with MX_BUILD as its name. */
#ifndef MX_EMU_VECTOR_VECTOR_H
#define MX_EMU_VECTOR_VECTOR_H

#include "emu/kernels.h"
#include "emu/vector/lanes.h"

#ifndef MX_BUILD
#define MX_BUILD portable
#endif

#define MX_CONCAT_BUILD_NAME(build, name) mx_##build##_##name
#define MX_EXPAND_BUILD_NAME(build, name) MX_CONCAT_BUILD_NAME(build, name)
#define BUILD_SYMBOL(name) MX_EXPAND_BUILD_NAME(MX_BUILD, name)

[[nodiscard]] bool BUILD_SYMBOL(decode)(const struct mx_batch *batch);
[[nodiscard]] bool BUILD_SYMBOL(encode)(const struct mx_batch *batch);
[[nodiscard]] bool BUILD_SYMBOL(quantize)(const struct mx_batch *batch);
[[nodiscard]] bool BUILD_SYMBOL(dequantize)(const struct mx_batch *batch);
[[nodiscard]] bool BUILD_SYMBOL(compute_dot)(const struct mx_batch *batch);

/* For a batch of one row. */
void BUILD_SYMBOL(compute_single_dot)(const struct mx_batch *batch);

/*
 * run_accumulator_gemm supports any accumulator; run_exact_gemm only an exact one, but is much
 * faster. Both return false if out of memory.
 */
[[nodiscard]] bool BUILD_SYMBOL(run_accumulator_gemm)(const struct mx_gemm *gemm,
                                                      struct mx_gemm_region region);
[[nodiscard]] bool BUILD_SYMBOL(run_exact_gemm)(const struct mx_gemm *gemm,
                                                struct mx_gemm_region region);

/*
 * The codes of `scale=search` for up to LANE_COUNT blocks, from their `amax` and the codes of
 * `scale=floor`. Sets `fallback_mask` where f32 sums cannot decide.
 */
vi32 BUILD_SYMBOL(search_scales)(const struct mx_type *element, const float *values,
                                 size_t block_size, size_t block_count, vi32 amax, vi32 floor_codes,
                                 vi32 *fallback_mask);

/* Under a tensor scale in this range, no quotient or remainder that matters leaves f32's range. */
MX_INLINE bool is_tensor_scale_in_fast_range(float tensor_scale)
{
    return tensor_scale >= 0x1p-60f && tensor_scale <= 0x1p60f;
}

/* Runs `scalar_kernel` on row first_row + i for each bit i of `row_mask`. */
static inline void run_scalar_rows(void (*scalar_kernel)(const struct mx_batch *),
                                   const struct mx_batch *batch, size_t first_row,
                                   uint64_t row_mask)
{
    while (row_mask) {
        int start = __builtin_ctzll(row_mask);
        uint64_t remaining_mask = row_mask & (row_mask + (UINT64_C(1) << start));
        struct mx_batch slice =
            mx_batch_slice(batch, first_row + (size_t)start,
                           (size_t)__builtin_popcountll(row_mask ^ remaining_mask));
        scalar_kernel(&slice);
        row_mask = remaining_mask;
    }
}

static inline void recompute_output(const struct mx_gemm *gemm, size_t row, size_t column)
{
    const struct mx_batch dot_case = mx_gemm_get_case(gemm, row, column);
    BUILD_SYMBOL(compute_single_dot)(&dot_case);
}

/* Covers `count` lanes with runs of `run` vectors. The last run may overlap the one before it. */
#define FOR_EACH_RUN(lane, count, run)                                                             \
    for (size_t next_ = 0, (lane) = 0; next_ < (count);                                            \
         next_ += (run) * LANE_COUNT, (lane) = MX_MIN(next_, (count) - (run) * LANE_COUNT))
#define FOR_EACH_VECTOR(lane, count) FOR_EACH_RUN (lane, count, (size_t)1)

#endif
