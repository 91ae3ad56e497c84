/* Numerals: the text of exact values in the input and output of `mxref explain`. */
#ifndef MX_DECIMAL_NUMERAL_H
#define MX_DECIMAL_NUMERAL_H

#include "format/batch.h"
#include "model/trace.h"

/* Exact, as in 0.75 or 1.5x2^-127; or else rounded, and then it starts with ~. */
struct mx_numeral {
    char text[64];
};

struct mx_numeral mx_numeral_format(const struct mx_number *number);
struct mx_numeral mx_numeral_format_code(const struct mx_type *type, uint64_t code);
struct mx_numeral mx_numeral_format_field(const struct mx_batch *batch, enum mx_port_id port,
                                          size_t row, size_t lane);

/* In units of 2^quantum_exponent. */
struct mx_numeral mx_numeral_format_in_quanta(const struct mx_number *number,
                                              long quantum_exponent);

/* The next multiple of 2^quantum_exponent, toward zero or away from it. */
struct mx_numeral mx_numeral_format_neighbour(const struct mx_number *number, long quantum_exponent,
                                              bool is_away_from_zero);

/* Decimal, C's hexadecimal with a point or a p, inf, nan, or a form such as 1.5x2^-127. */
bool mx_is_numeral(const char *text);

/*
 * Sets an input field that holds a number, rounding once to nearest even. The result is false if
 * the field then differs from the text.
 */
bool mx_set_field_from_numeral(const struct mx_batch *batch, enum mx_port_id port, size_t row,
                               size_t lane, const char *text);

#endif
