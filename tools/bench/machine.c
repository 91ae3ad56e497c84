/* Measures one core's peak memory bandwidth and int16 multiply-add rate. */
#include "bench.h"

#include <stdlib.h>
#include <string.h>

#include "emu/emu.h"

constexpr int STREAM_SIZE = 1 << 28;
constexpr int ROUND_COUNT = 1 << 18;
constexpr int CHAIN_COUNT = 16;

static void read_buffer(void *memory)
{
    if (memchr(memory, 0, STREAM_SIZE))
        exit_with_error("read_buffer", "found a zero byte in a buffer of ones");
}

static void write_buffer(void *memory)
{
    memset(memory, 1, STREAM_SIZE);
}

/* Without VNNI a product and its addition are two instructions. */
static void multiply_with_avx2(void *unused)
{
    (void)unused;
#ifdef __x86_64__
    for (int i = 0; i < ROUND_COUNT; i++)
        __asm__ volatile(".irp n,3,4,5,6,7,8,9,10,3,4,5,6,7,8,9,10\n"
                         "vpmaddwd %%ymm0, %%ymm1, %%ymm2\n"
                         "vpaddd %%ymm2, %%ymm\\n, %%ymm\\n\n"
                         ".endr" ::
                             : "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", "xmm9",
                               "xmm10");
#endif
}

static void multiply_with_vnni(void *unused)
{
    (void)unused;
#ifdef __x86_64__
    for (int i = 0; i < ROUND_COUNT; i++)
        __asm__ volatile(".irp n,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n"
                         "vpdpwssd %zmm0, %zmm1, %zmm\\n\n"
                         ".endr");
#endif
}

struct machine_limits measure_machine(void)
{
    void *memory = allocate_or_exit(STREAM_SIZE);
    struct machine_limits machine = {
        .read_rate = STREAM_SIZE / measure_min_time(read_buffer, memory),
        .write_rate = STREAM_SIZE / measure_min_time(write_buffer, memory),
        .int16_product_rate = 0};
    free(memory);
    if (mx_path_is_supported(MX_PATH_AVX512_VNNI))
        machine.int16_product_rate =
            32.0 * CHAIN_COUNT * ROUND_COUNT / measure_min_time(multiply_with_vnni, nullptr);
    else if (mx_path_is_supported(MX_PATH_AVX2))
        machine.int16_product_rate =
            16.0 * CHAIN_COUNT * ROUND_COUNT / measure_min_time(multiply_with_avx2, nullptr);
    return machine;
}
