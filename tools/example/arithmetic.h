/* The six MX formats in C99. A scalar is passed as its bits. */
#ifndef EXAMPLE_ARITHMETIC_H
#define EXAMPLE_ARITHMETIC_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum encoding {
    FLOATING,
    INTEGER,
    POWER_OF_TWO
};

struct type {
    const char *name;
    enum encoding encoding;
    int bits, fraction_bits;
    int emin;               /* the exponent of the smallest normal number */
    uint32_t max, inf, nan; /* positive codes; 0 where the type has none */
};

/* One side of a dot product: a scale for each block, and the elements. */
struct operand {
    const struct type *type;
    const uint8_t *scales, *codes;
};

/* NULL if no type has the name. */
const struct type *find_type(const char *name);

double decode(const struct type *type, uint32_t code);

/* Rounds to nearest, ties to even. Not for E8M0. */
uint32_t encode(const struct type *type, double value, bool saturate);

/* Fills `codes` and returns the scale. */
uint8_t quantize(const struct type *type, const double *values, size_t count, bool saturate,
                 uint8_t *codes);

double dequantize(const struct type *type, uint8_t scale, uint8_t code);

float dot(struct operand a, struct operand b, size_t length, size_t block, float addend);

#endif
