/* Fixed point: two's complement. `out` is the key's value, fixedB.F; see MX_MAKE_FIXED. */
#ifndef MX_MODEL_FIXED_H
#define MX_MODEL_FIXED_H

#include "model/model.h"
#include "model/number.h"
#include "model/trace.h"

/* `code` is in [0, 2^B), and is overwritten. */
void mx_decode_fixed(mpfr_t value, mpz_t code, int out);

/* Rounds to nearest even, saturates, and turns NaN and Inf into zero. */
enum mx_fixed_status mx_round_to_fixed(mpfr_t value, int out, struct mx_trace *trace);

/* Sets `code` from a result of mx_round_to_fixed. */
void mx_encode_fixed(mpz_t code, const mpfr_t value, int out);

#endif
