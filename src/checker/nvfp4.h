/* The rules for NVFP4 quantization, which has no standard: libraries round in different orders. */
#ifndef MX_CHECKER_NVFP4_H
#define MX_CHECKER_NVFP4_H

#include "checker/context.h"

/* Whether the tensor scale is absent, or positive and finite. */
bool mx_has_valid_tensor_scale(const struct mx_check_context *context);

/* Checks a block's scale under a tensor scale that is not positive and finite. */
void mx_check_invalid_tensor_scale(const struct mx_check_context *context,
                                   struct mx_field_comparison field, uint64_t amax);

/* Checks a block's scale. `amax` > 0 is the largest magnitude code of its finite inputs. */
void mx_check_float_scale(const struct mx_check_context *context, struct mx_field_comparison field,
                          uint64_t amax);

/* Whether an element under `scale` may round either way when it is near a rounding boundary. */
bool mx_has_quotient_tolerance(const struct mx_check_context *context, uint64_t scale);

/* Checks an element for which mx_has_quotient_tolerance is true. */
void mx_check_quotient(const struct mx_check_context *context, struct mx_field_comparison field,
                       uint64_t scale);

#endif
