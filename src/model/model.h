/*
 * The definition of every operation, in exact arithmetic, and not written for speed. Each operation
 * has a file that works on values: decode.c, encode.c, quantize.c, dequantize.c and dot.c. batch.c
 * applies them to batches, and query.c answers the checker's queries.
 */
#ifndef MX_MODEL_MODEL_H
#define MX_MODEL_MODEL_H

#include "format/batch.h"

/* Sets the outputs of every row. */
void mx_model_run(const struct mx_batch *batch);

/* The checker's queries about one row, of a quantize batch unless stated otherwise. */

/* The scale rule's exponent, before clamping. The block must be finite and not all zero. */
long mx_model_compute_scale_exponent(const struct mx_batch *batch, size_t row);

/* Whether the block has the same squared error under two E8M0 scales. */
bool mx_model_has_equal_error(const struct mx_batch *batch, size_t row, uint64_t scale_code,
                              uint64_t other_scale_code);

/*
 * A lane's code under a given scale, and an NVFP4 block's scale before `least-scale` applies. The
 * magnitude of the quotient is first offset by `ulps` (1 + 2^-128) f32 ulps. For an encode batch,
 * `lane` is 0, and scale_code and `ulps` are ignored.
 */
uint64_t mx_model_compute_element(const struct mx_batch *batch, size_t row, size_t lane,
                                  uint64_t scale_code, int ulps);
uint64_t mx_model_compute_nvfp4_scale(const struct mx_batch *batch, size_t row, int ulps);

/* Whether the exact value of a lane of a dequantize row is finite and beyond Float32. */
bool mx_model_is_beyond_f32(const struct mx_batch *batch, size_t row, size_t lane);

/* How the exact sum of a dot row fits its fixed-point `out`. */
enum mx_fixed_status {
    MX_FIXED_EXACT,
    MX_FIXED_INEXACT,
    MX_FIXED_OVERFLOW,
    MX_FIXED_NONFINITE
};
enum mx_fixed_status mx_model_get_fixed_status(const struct mx_batch *batch, size_t row);

/* Whether the row's result is a neighbour of its finite exact sum, modulo the range of `out`. */
bool mx_model_is_fixed_neighbour(const struct mx_batch *batch, size_t row);

#endif
