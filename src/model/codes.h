/* The encodings: exact conversions between codes and values. */
#ifndef MX_MODEL_CODES_H
#define MX_MODEL_CODES_H

#include "model/number.h"

/* A NaN has the sign bit of its code. */
void mx_decode_value(mpfr_t value, const struct mx_type *type, uint64_t code);

/* Sets `value` to the largest finite value of `type`. */
void mx_set_max_finite(mpfr_t value, const struct mx_type *type);

/* The code of |value|, which must be a finite value of `type`. */
uint64_t mx_encode_magnitude(const mpfr_t value, const struct mx_type *type);

#endif
