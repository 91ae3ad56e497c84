/* The parallel loop. */
#ifndef MX_BASE_PARALLEL_H
#define MX_BASE_PARALLEL_H

#include <stddef.h>

constexpr int MX_MAX_THREADS = 256;

typedef void mx_range_callback(void *context, size_t first, size_t count);

/* Clamps thread_count to MX_MAX_THREADS. 0 means one thread per processor. */
int mx_resolve_thread_count(int thread_count);

/* Covers [0, count) with one range per thread, each a multiple of `grain` except the last. */
void mx_run_parallel_for(int thread_count, size_t count, size_t grain, mx_range_callback *callback,
                         void *context);

#endif
