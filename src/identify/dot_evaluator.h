/* Evaluates candidate accumulator parameters against a DUT's dot products. */
#ifndef MX_IDENTIFY_DOT_EVALUATOR_H
#define MX_IDENTIFY_DOT_EVALUATOR_H

#include "engine/engine.h"

constexpr int MX_MAX_DOT_SHAPES = 4;
constexpr int MX_MAX_EVALUATED_ROWS = 512;

/* Answered cases, one batch for each shape. Shapes differ only in length. */
struct mx_dot_sample {
    struct mx_batch batches[MX_MAX_DOT_SHAPES];
    size_t shape_count;
};

struct mx_dot_evaluator {
    struct mx_engine engine;
    struct mx_section sections[MX_MAX_DOT_SHAPES]; /* with the candidate parameters */
    size_t section_count;
    uint64_t product_count; /* the work done so far: a reproducible measure of time */
    uint64_t results[MX_MAX_EVALUATED_ROWS];
};

/* Applies the accumulator parameters and pins of `keys`. Returns false if they are inconsistent. */
bool mx_dot_evaluator_set_keys(struct mx_dot_evaluator *evaluator, const struct mx_keys *keys);

/* Computes `count` <= MX_MAX_EVALUATED_ROWS rows. The next call overwrites the results. */
struct mx_batch mx_dot_evaluator_run(struct mx_dot_evaluator *evaluator,
                                     const struct mx_dot_sample *sample, size_t shape, size_t first,
                                     size_t count);

/* Treats all NaNs as equal, and both zeros: their codes are inferred separately. */
bool mx_is_same_sum(const struct mx_type *out, uint64_t a, uint64_t b);

/* Counts the sums that differ from the DUT's. It may stop at any count above `limit`. */
uint64_t mx_count_dot_mismatches(struct mx_dot_evaluator *evaluator,
                                 const struct mx_dot_sample *sample, uint64_t limit);

/* Applies `keys`, and returns whether they are consistent and reproduce every sum. */
bool mx_is_dot_match(struct mx_dot_evaluator *evaluator, const struct mx_keys *keys,
                     const struct mx_dot_sample *sample);

/* Returns a key that affects finite sums, or nullptr if `index` is past the last. */
const struct mx_key *mx_get_dot_parameter(size_t index);

constexpr int MX_MAX_PARAMETER_VALUES = 256;

/* Lists the candidate values, ascending numbers and then named values, and returns their count. */
size_t mx_list_parameter_values(const struct mx_key *key, const struct mx_dot_evaluator *evaluator,
                                int values[MX_MAX_PARAMETER_VALUES]);

/* Whether `key` has no effect under the evaluator's current parameters. */
bool mx_is_parameter_unused(const struct mx_key *key, const struct mx_dot_evaluator *evaluator);

#endif
