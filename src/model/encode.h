/* Conversions of a value to a code. Each function overwrites `value`. */
#ifndef MX_MODEL_ENCODE_H
#define MX_MODEL_ENCODE_H

#include "model/context.h"
#include "model/number.h"

/* Applies flush=in to a value of the context's input_type. */
void mx_flush_input(mpfr_t value, const struct mx_model_context *context);

/* To any type, in the mode `round`. Only the stochastic modes read random_word. */
uint64_t mx_encode_value(mpfr_t value, const struct mx_type *type, uint32_t random_word,
                         const struct mx_model_context *context);

/* To the context's result_type, which must be an IEEE 754 type, in the mode `store-round`. */
uint64_t mx_encode_ieee_value(mpfr_t value, const struct mx_model_context *context);

/* The operation `encode`. */
uint64_t mx_compute_encode(mpfr_t value, uint32_t random_word,
                           const struct mx_model_context *context);

/* mx_compute_encode without flush=in. `quantize` calls it for each element of a block. */
uint64_t mx_encode_scaled_value(mpfr_t value, uint32_t random_word,
                                const struct mx_model_context *context);

#endif
