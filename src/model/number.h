/* Exact values in MPFR: their precisions, arrays of them, and MPFR's global state. */
#ifndef MX_MODEL_NUMBER_H
#define MX_MODEL_NUMBER_H

#include <stdint.h>
#include <stdio.h>

#include <mpfr.h>

#include "format/types.h"

/* Holds any product of a dot's factors exactly, and a quotient that is rounded to odd. */
constexpr mpfr_prec_t MX_PRECISION = 192;

/* Holds any sum of such products and an f64 or fixed-point addend exactly. */
constexpr mpfr_prec_t MX_SUM_PRECISION = 2304;

#define MX_DECLARE_NUMBER(name) MPFR_DECL_INIT(name, MX_PRECISION)
#define MX_DECLARE_SUM(name) MPFR_DECL_INIT(name, MX_SUM_PRECISION)

/* Marks an MPFR operation whose result fits its precision, so that nothing is rounded. */
#define MX_EXACT MPFR_RNDN

/* The value of a trace event. It is opaque outside src/model and src/decimal. */
struct mx_number {
    mpfr_t value;
};

/* floor(log2 |value|), for a finite value other than zero. */
static inline long mx_get_binade(const mpfr_t value)
{
    return mpfr_get_exp(value) - 1;
}

/* Values of one type, such as a block. An input that an operation lacks has length 0. */
struct mx_value_array {
    const struct mx_type *type; /* nullptr for fixed point */
    size_t length;
    mpfr_t *values;
};

/* Allocates through GMP, as MPFR does for every value, and so has no failure to return. */
struct mx_value_array mx_value_array_create(const struct mx_type *type, size_t length,
                                            mpfr_prec_t precision);
void mx_value_array_free(struct mx_value_array *array);

/* MPFR's exponent range and flags, which belong to the library's caller. */
struct mx_mpfr_state {
    mpfr_exp_t min_exponent, max_exponent;
    mpfr_flags_t flags;
};

/* Sets the default exponent range, and returns the previous state. */
struct mx_mpfr_state mx_mpfr_reset_state(void);
void mx_mpfr_restore_state(const struct mx_mpfr_state *state);

/* Opens each entry point: the default range applies until the end of the scope. */
#define MX_GUARD_MPFR_STATE()                                                                      \
    [[gnu::cleanup(mx_mpfr_restore_state)]] const struct mx_mpfr_state caller_mpfr_state =         \
        mx_mpfr_reset_state()

#endif
