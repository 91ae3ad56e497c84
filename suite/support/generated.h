/* Generated cases and their verdicts, for property tests. */
#ifndef SUITE_GENERATED_H
#define SUITE_GENERATED_H

#include "checker/dots.h"
#include "gen/gen.h"
#include "support/support.h"

/* A section's smoke cases and bulk_count bulk cases, with the model's outputs. */
struct fixture *generate_cases(uint64_t seed, size_t bulk_count, const char *format, ...)
    MX_PRINTF(3);

/* Replaces the outputs with those that another section with the same fields gives. */
void compute_outputs_as(const struct fixture *fixture, const char *format, ...) MX_PRINTF(2);

/* The result of checking a batch's outputs against its own section's rules. */
struct check_counts {
    size_t failed_count, noted_count, free_count;
    size_t first_failure_row;
    int passing_width; /* for acc=any */
};
struct check_counts check_batch(const struct mx_batch *batch);

/* Fails the test if any case fails, and prints the first that does. */
void assert_passes(const struct mx_batch *batch, const char *device);

#endif
