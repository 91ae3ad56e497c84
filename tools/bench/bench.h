/* Workloads, which are timed and then checked against the model, and the machine's peak rates. */
#ifndef BENCH_BENCH_H
#define BENCH_BENCH_H

#include "engine/engine.h"

/*
 * Gaussian values; or hard ones, whose rows have outliers, ties, zeros and scales far apart, and
 * which for conversions include subnormals, Inf and NaN.
 */
enum input_distribution {
    INPUTS_GAUSSIAN,
    INPUTS_HARD
};

/* `row_count` rows of `length` elements; a GEMM if `column_count` is not 0. */
struct workload_shape {
    size_t row_count, length, column_count;
};

struct workload {
    struct mx_section section;
    struct workload_shape shape;
    struct mxref_op *op;
    void *ports[MX_PORT_COUNT];
    double element_count; /* or multiply-adds */
    double bytes_read, bytes_written;
};

void workload_init(struct workload *workload, const char *text, struct workload_shape shape,
                   enum input_distribution distribution);
void workload_free(struct workload *workload);

/* Elements per second through the public interface. Exits if a result is not the model's. */
double measure_workload_rate(struct workload *workload, const char *engine, int thread_count);

/*
 * Peak rates of one core: bytes/s, and int16 multiply-adds/s (0 without AVX2; int8 is twice that).
 */
struct machine_limits {
    double read_rate, write_rate, int16_product_rate;
};

struct machine_limits measure_machine(void);

/* The shortest of several runs, in seconds. */
double measure_min_time(void (*run)(void *), void *context);

void *allocate_or_exit(size_t size);
[[noreturn]] void exit_with_error(const char *subject, const char *reason);

#endif
