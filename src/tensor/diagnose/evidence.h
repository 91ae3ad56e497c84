/*
 * The rule of evidence for every cause of a failed GEMM check. A candidate is stated only if the
 * bits that it predicts well exceed the bits that were free to choose it.
 */
#ifndef MX_TENSOR_DIAGNOSE_EVIDENCE_H
#define MX_TENSOR_DIAGNOSE_EVIDENCE_H

#include <math.h>
#include <stddef.h>

/* One fitted parameter can match one output, so the two are worth the same. */
constexpr double MX_MAX_BITS_PER_OUTPUT = 12;
constexpr double MX_MIN_EXCESS_BITS = 7;

/* A NaN, an Inf or a zero fits too many candidates to select one. */
static inline bool mx_is_informative(double actual)
{
    return isfinite(actual) && actual != 0;
}

/* The bits of chance against predicting, within `tolerance`, an output that is off by `error`. */
static inline double mx_count_output_bits(double actual, double error, double tolerance)
{
    return fmin(fmax(log2(fmin(error, fabs(actual)) / tolerance) - 1, 0), MX_MAX_BITS_PER_OUTPUT);
}

/* `candidate_count` includes the candidate itself, and the simpler ones that were tried first. */
static inline bool mx_is_beyond_chance(double bit_count, size_t candidate_count,
                                       size_t parameter_count)
{
    return bit_count >= log2((double)candidate_count) +
                            MX_MAX_BITS_PER_OUTPUT * (double)parameter_count + MX_MIN_EXCESS_BITS;
}

#endif
