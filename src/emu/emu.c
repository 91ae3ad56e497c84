/* Dispatches batches to a path, and partitions a GEMM among threads. */
#include "emu/emu.h"

#include <fenv.h>
#include <stdatomic.h>
#ifdef __x86_64__
#include <xmmintrin.h>
#endif

#include "base/parallel.h"
#include "emu/blocks.h"
#include "emu/kernels.h"
#include "emu/private.h"
#include "emu/scalar.h"

static const struct mx_kernels *const kernel_builds[MX_PATH_COUNT] = {
    [MX_PATH_PORTABLE] = &mx_portable_kernels,
#if defined __aarch64__
    [MX_PATH_NEON] = &mx_neon_kernels,
#elif defined __x86_64__
    [MX_PATH_AVX2] = &mx_avx2_kernels,
    [MX_PATH_AVX512] = &mx_avx512_kernels,
    [MX_PATH_AVX512_VNNI] = &mx_avx512_vnni_kernels,
#endif
};

static void (*const scalar_kernels[MX_OPERATION_COUNT])(const struct mx_batch *) = {
    [MX_DECODE] = mx_emu_decode,     [MX_ENCODE] = mx_emu_encode,
    [MX_QUANTIZE] = mx_emu_quantize, [MX_DEQUANTIZE] = mx_emu_dequantize,
    [MX_DOT] = mx_emu_compute_dot,
};

#ifdef __x86_64__
static bool has_avx2(void)
{
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
           __builtin_cpu_supports("bmi2");
}

static bool has_avx512(void)
{
    return has_avx2() && __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
           __builtin_cpu_supports("avx512vl");
}
#endif

bool mx_path_is_supported(enum mx_path path)
{
#ifdef __x86_64__
    if (path == MX_PATH_AVX2)
        return has_avx2();
    if (path == MX_PATH_AVX512)
        return has_avx512();
    if (path == MX_PATH_AVX512_VNNI)
        return has_avx512() && __builtin_cpu_supports("avx512vnni");
#endif
    return path == MX_PATH_SCALAR || kernel_builds[path];
}

/* Paths are numbered from the slowest. Returns the fastest supported one up to `path`. */
static enum mx_path find_supported_path(int path)
{
    while (!mx_path_is_supported(path))
        path--;
    return path;
}

enum mx_path mx_get_fastest_path(void)
{
    return find_supported_path(MX_PATH_COUNT - 1);
}

/*
 * The emulator requires rounding to nearest, subnormals and masked exceptions. On x86, fenv.h would
 * also save the unused x87 state, which takes longer than a small call itself.
 */
#ifdef __x86_64__
typedef unsigned float_environment;

static void restore_environment(float_environment saved)
{
    _mm_setcsr(saved);
}

static float_environment enter_default_environment(void)
{
    const float_environment saved = _mm_getcsr();
    _mm_setcsr(_MM_MASK_MASK | (saved & _MM_EXCEPT_MASK));
    return saved;
}
#else
typedef fenv_t float_environment;

static void restore_environment(float_environment saved)
{
    fesetenv(&saved);
}

static float_environment enter_default_environment(void)
{
    float_environment saved;
    fegetenv(&saved);
    fesetenv(FE_DFL_ENV);
    return saved;
}
#endif

/* A build that rejects the batch, such as for a short block, passes it to a narrower one. */
void mx_emu_run(enum mx_path path, const struct mx_batch *batch)
{
    const enum mx_operation operation = batch->section->operation;
    const float_environment saved = enter_default_environment();
    path = find_supported_path(path);
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a path that runs here has a build */
    while (path != MX_PATH_SCALAR && !kernel_builds[path]->run[operation](batch))
        path = find_supported_path((int)path - 1);
    if (path == MX_PATH_SCALAR)
        scalar_kernels[operation](batch);
    restore_environment(saved);
}

/* A partition's sides are multiples of every build's tile, and its terms amortize a thread. */
constexpr int PARTITION_ALIGNMENT = 48;
constexpr int EXACT_TERMS_PER_THREAD = 1 << 24;
constexpr int OTHER_TERMS_PER_THREAD = 1 << 20;
constexpr int MIN_VECTOR_OUTPUT_COUNT = 6;

struct emu_gemm_job {
    const struct mx_gemm *gemm;
    enum mx_path path;
    bool is_tiled;                            /* if false, each output is a separate dot product */
    size_t partition_height, partition_width; /* in outputs */
    atomic_bool is_out_of_memory;
};

static bool run_region(const struct emu_gemm_job *job, struct mx_gemm_region region)
{
    if (job->is_tiled)
        return kernel_builds[job->path]->gemm(job->gemm, region);
    for (size_t i = 0; i < region.row_count; i++) {
        for (size_t j = 0; j < region.column_count; j++) {
            struct mx_batch dot =
                mx_gemm_get_case(job->gemm, region.first_row + i, region.first_column + j);
            mx_emu_run(job->path, &dot);
        }
    }
    return true;
}

static void run_partitions(void *context, size_t first, size_t count)
{
    struct emu_gemm_job *job = context;
    const struct mx_gemm *gemm = job->gemm;
    const size_t partitions_per_row = mx_ceil_divide(gemm->n, job->partition_width);
    const float_environment saved = enter_default_environment();
    for (size_t partition = first; partition < first + count; partition++) {
        size_t row = partition / partitions_per_row * job->partition_height,
               column = partition % partitions_per_row * job->partition_width;
        if (!run_region(job, (struct mx_gemm_region){
                                 .first_row = row,
                                 .row_count = MX_MIN(job->partition_height, gemm->m - row),
                                 .first_column = column,
                                 .column_count = MX_MIN(job->partition_width, gemm->n - column)}))
            job->is_out_of_memory = true;
    }
    restore_environment(saved);
}

static size_t compute_partition_extent(size_t extent, size_t part_count)
{
    return MX_MIN(extent, mx_ceil_divide(mx_ceil_divide(extent, part_count), PARTITION_ALIGNMENT) *
                              PARTITION_ALIGNMENT);
}

/* Packing one row or column costs about as much as PARTITION_ALIGNMENT outputs. */
static void partition_outputs(struct emu_gemm_job *job, size_t thread_count)
{
    size_t min_cost = SIZE_MAX;
    job->partition_height = job->partition_width = 1;
    for (size_t row_part_count = 1; row_part_count <= thread_count; row_part_count++) {
        size_t partition_height = compute_partition_extent(job->gemm->m, row_part_count);
        size_t partition_width =
            compute_partition_extent(job->gemm->n, thread_count / row_part_count);
        size_t cost =
            (partition_height + PARTITION_ALIGNMENT) * (partition_width + PARTITION_ALIGNMENT);
        if (cost <= min_cost) {
            min_cost = cost;
            job->partition_height = partition_height;
            job->partition_width = partition_width;
        }
    }
}

bool mx_emu_run_gemm(enum mx_path path, int thread_count, const struct mx_gemm *gemm,
                     struct mxref_error *error)
{
    const size_t length = gemm->section->ports[MX_X].lane_count, output_count = gemm->m * gemm->n;
    struct emu_gemm_job job = {.gemm = gemm, .path = find_supported_path(path)};
    job.is_tiled = kernel_builds[job.path] && output_count >= MIN_VECTOR_OUTPUT_COUNT &&
                   length <= MX_MAX_LENGTH;
    bool uses_exact_gemm = job.is_tiled && !mx_has_hardware_accumulator(&gemm->section->keys);
    size_t max_thread_count =
        output_count /
        mx_ceil_divide(uses_exact_gemm ? EXACT_TERMS_PER_THREAD : OTHER_TERMS_PER_THREAD, length);
    thread_count =
        max_thread_count < 2
            ? 1
            : (int)MX_MIN(max_thread_count, (size_t)mx_resolve_thread_count(thread_count));
    partition_outputs(&job, (size_t)thread_count);
    mx_run_parallel_for(thread_count,
                        mx_ceil_divide(gemm->m, job.partition_height) *
                            mx_ceil_divide(gemm->n, job.partition_width),
                        1, run_partitions, &job);
    return !job.is_out_of_memory || MX_FAIL(error, "out of memory");
}
