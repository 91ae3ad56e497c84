/* The state of one GEMM check, which its tiles and their threads share. */
#ifndef MX_TENSOR_CHECK_GEMM_JOB_H
#define MX_TENSOR_CHECK_GEMM_JOB_H

#include <pthread.h>

#include "tensor/check/check.h"
#include "tensor/check/gemm_prefilter.h"

/* Each group of rows has its own budget and one thread, so the counts are deterministic. */
constexpr size_t MX_ROWS_PER_BUDGET = 32;

struct gemm_check_job {
    const struct mx_product_check *check;
    struct mx_check_scope scope;
    struct mx_engine engine;
    struct mx_prefilter prefilter;
    struct mx_tile_buffer stored; /* the tile's outputs, in the file's type */
    struct mx_buffer converted;   /* the same in `out`, if that is another type */
    const void *actual_codes;     /* the codes in one of those two */
    struct mx_buffer expected;    /* the model's outputs; empty under acc=any */
    bool had_failed;              /* in an earlier tile */
    atomic_bool has_failed, is_out_of_memory;
    struct mx_tensor_statistics *statistics;
    pthread_mutex_t lock;
};

/* Checks `count` rows of the loaded tile. `context` is the job. */
void mx_check_tile_rows(void *context, size_t first, size_t count);

/* Sets the expected code and interval of the kept mismatches in `region`. False if out of memory.
 */
bool mx_complete_mismatches(struct gemm_check_job *job, struct mx_region region);

#endif
