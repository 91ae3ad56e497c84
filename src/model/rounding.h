/* The one rounding routine, which serves every type and mode, and what is built on it. */
#ifndef MX_MODEL_ROUNDING_H
#define MX_MODEL_ROUNDING_H

#include "format/keys.h"
#include "model/number.h"
#include "model/trace.h"

struct mx_rounding {
    enum mx_rounding_mode mode;
    uint32_t random_word; /* for the stochastic modes; below 2^random_bits */
    int random_bits;
    bool swaps_parity;      /* an odd multiple of the quantum has an even code */
    struct mx_trace *trace; /* or nullptr */
};

static inline struct mx_rounding mx_make_traced_rounding(enum mx_rounding_mode mode,
                                                         struct mx_trace *trace)
{
    return (struct mx_rounding){.mode = mode, .trace = trace};
}

static inline struct mx_rounding mx_make_rounding(enum mx_rounding_mode mode)
{
    return (struct mx_rounding){.mode = mode};
}

/*
 * The next five functions round `value` in place. Each returns the direction, as MPFR's ternary
 * value does: 1 if the result is above the exact value, -1 if it is below, and 0 if they are equal.
 * Zero, Inf and NaN are exact, and a value that rounds to zero keeps its sign.
 */

/* To a multiple of the quantum 2^quantum_exponent. */
int mx_round_to_multiple(mpfr_t value, long quantum_exponent, struct mx_rounding rounding);

/* To a float with subnormals below 2^min_exponent, and no upper limit on its exponent. */
int mx_round_to_precision(mpfr_t value, int fraction_bits, long min_exponent,
                          struct mx_rounding rounding);

/* To an IEEE 754 type, with its subnormals and its overflow. */
int mx_round_to_type(mpfr_t value, const struct mx_type *type, struct mx_rounding rounding);

/* The same to nearest even, with no trace. */
int mx_round_to_nearest_even(mpfr_t value, const struct mx_type *type);

/* To zero, if `value` is below the smallest normal of a floating-point `type`. */
int mx_flush_subnormal(mpfr_t value, const struct mx_type *type, struct mx_trace *trace);

/* Whether IEEE 754 gives the largest finite value, not Inf, when this rounding overflows. */
bool mx_is_overflow_finite(enum mx_rounding_mode mode, bool is_negative);

/* Sets the last significand bit of a value that was truncated, which rounds it to odd. */
void mx_set_sticky_bit(mpfr_t value);

/* Any later rounding to fewer bits gives what it would give for the exact quotient. */
void mx_divide_round_to_odd(mpfr_t quotient, const mpfr_t dividend, const mpfr_t divisor);

#endif
