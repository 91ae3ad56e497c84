/*
 * The operations on values, for src/model alone. A comment such as "`overflow`, OFP8 5.2.1" in
 * their files names a rule or a free choice of docs/conformance.md, and its clause. An mpfr_t
 * parameter that is not const is overwritten, and has at least MX_PRECISION bits; a `sum` has
 * MX_SUM_PRECISION. A tensor_scale is 1 where the section has none.
 */
#ifndef MX_MODEL_INTERNAL_H
#define MX_MODEL_INTERNAL_H

#include "model/codes.h"
#include "model/encode.h"
#include "model/rounding.h"
#include "model/trace_event.h"

/* decode.c */

uint64_t mx_compute_decode(uint64_t code, const struct mx_model_context *context);

/* quantize.c */

/* The code of the block's scale, and then the code of each of its values under that scale. */
uint64_t mx_compute_block_scale(const struct mx_value_array *block, const mpfr_t tensor_scale,
                                const struct mx_model_context *context);
uint64_t mx_compute_block_element(mpfr_t value, const mpfr_t scale, const mpfr_t tensor_scale,
                                  uint32_t random_word, const struct mx_model_context *context);

/* Sets amax to the largest finite magnitude. Returns whether every value is finite. */
bool mx_compute_block_amax(mpfr_t amax, const struct mx_value_array *block,
                           const struct mx_model_context *context);

/* The code of an NVFP4 scale, from the result of mx_nvfp4_compute_scale. */
uint64_t mx_encode_nvfp4_scale(mpfr_t scale, const struct mx_model_context *context);

/* Replaces `value` with the quotient that is encoded. `scale` is neither zero nor NaN. */
void mx_divide_by_scales(mpfr_t value, const mpfr_t scale, const mpfr_t tensor_scale,
                         const struct mx_model_context *context);

/* scale_rules.c */

/* The exponent of an E8M0 scale, before clamping, for a block with amax > 0. */
long mx_compute_scale_exponent(const struct mx_value_array *block, const mpfr_t amax,
                               const struct mx_model_context *context);

/* Whether the block has the same squared error under the scales 2^exponent and 2^other_exponent. */
bool mx_has_equal_squared_error(const struct mx_value_array *block, long exponent,
                                long other_exponent, const struct mx_model_context *context);

/* dequantize.c */

uint64_t mx_compute_dequantize(const mpfr_t element, const mpfr_t scale, const mpfr_t tensor_scale,
                               const struct mx_model_context *context);

/* Whether the exact scaled value is finite and beyond Float32, whatever `order` and `flush` are. */
bool mx_is_product_beyond_f32(const mpfr_t element, const mpfr_t scale, const mpfr_t tensor_scale,
                              const struct mx_model_context *context);

/* nvfp4.c. Each replaces its first argument with the result, before the last rounding. */

void mx_nvfp4_compute_scale(mpfr_t amax, const mpfr_t tensor_scale,
                            const struct mx_model_context *context);
void mx_nvfp4_compute_element(mpfr_t x, const mpfr_t s, const mpfr_t tensor_scale,
                              const struct mx_model_context *context);
void mx_nvfp4_compute_value(mpfr_t p, const mpfr_t s, const mpfr_t tensor_scale,
                            const struct mx_model_context *context);

/* dot.c */

struct mx_operand_values {
    struct mx_value_array elements;
    struct mx_value_array scales;       /* one for each block, or none */
    struct mx_value_array tensor_scale; /* one or none */
};

struct mx_dot_values {
    struct mx_operand_values a, b;
    struct mx_value_array addend; /* one or none */
};

/* The exact sum or the named accumulator's, before its conversion to `out`. */
void mx_compute_sum(mpfr_t sum, const struct mx_dot_values *inputs,
                    const struct mx_model_context *context);

/* Rounds `sum` to a floating-point `out`, and returns its code. */
uint64_t mx_encode_sum(mpfr_t sum, const struct mx_model_context *context);

/* terms.c */

/* The exponent by which hardware aligns a value: it does not normalise a subnormal or a zero. */
long mx_get_alignment_exponent(const mpfr_t value, long min_exponent);

/*
 * Sets `term` to the sum of the `group` products from first_index on, times their scales. Returns
 * its alignment exponent. With group > 1, `term` needs MX_SUM_PRECISION.
 */
long mx_compute_term(mpfr_t term, const struct mx_dot_values *inputs, size_t first_index,
                     const struct mx_dot_parameters *parameters, struct mx_trace *trace);

/* accumulator.c */

/* Adds the products to the addend in `sum`, as the named accumulator does. */
void mx_accumulate_products(mpfr_t sum, const struct mx_dot_values *inputs,
                            const struct mx_model_context *context);

/* epilogue.c */

struct mx_epilogue;

/* The code of a GEMM output, from the result of mx_compute_sum under sum_context. */
uint64_t mx_compute_epilogue(mpfr_t sum, const struct mx_epilogue *epilogue,
                             const struct mx_model_context *sum_context,
                             const struct mx_model_context *output_context);

#endif
