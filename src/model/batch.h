/* Conversions between the fields of a batch and the model's values. */
#ifndef MX_MODEL_BATCH_H
#define MX_MODEL_BATCH_H

#include "format/batch.h"
#include "model/context.h"
#include "model/number.h"

/* `trace` may be nullptr. */
struct mx_model_context mx_model_make_context(const struct mx_section *section,
                                              struct mx_trace *trace);

/* Whether the port holds fixed-point numbers. */
static inline bool mx_is_fixed_point_port(const struct mx_section *section, enum mx_port_id port)
{
    return !section->ports[port].type && (port == MX_ADDEND || port == MX_RESULT);
}

/* The value of any field; a random word or a flag is an integer. */
void mx_decode_field(mpfr_t value, const struct mx_batch *batch, enum mx_port_id port, size_t row,
                     size_t lane);

/* The values of all lanes of a port. The caller frees them. */
struct mx_value_array mx_decode_port(const struct mx_batch *batch, enum mx_port_id port,
                                     size_t row);

/* The tensor scale of a quantize or dequantize row, or 1. */
void mx_decode_tensor_scale(mpfr_t tensor_scale, const struct mx_batch *batch, size_t row);

/* A lane's random word, or 0 unless the rounding is stochastic. */
uint32_t mx_model_get_random_word(const struct mx_batch *batch, size_t row, size_t lane);

/* The sum of a dot row, before its conversion to `out`. */
void mx_compute_row_sum(mpfr_t sum, const struct mx_batch *batch, size_t row,
                        const struct mx_model_context *context);

/* Stores a result of mx_round_to_fixed. */
void mx_set_fixed_field(const struct mx_batch *batch, enum mx_port_id port, size_t row,
                        const mpfr_t value);

#endif
