/* The terms of one dot product, as the interval of acc=any needs them. */
#ifndef MX_CHECKER_TERMS_H
#define MX_CHECKER_TERMS_H

#include "format/gemm.h"
#include "numeric/magnitude.h"

struct mx_term {
    struct mx_float magnitude;
    bool is_negative;
    bool has_odd_scale; /* the product of its scales is not a power of two */

    /* Changed by mx_apply_range. */
    uint8_t doubling_count; /* gradual underflow can double the magnitude this often */
    int16_t flush_exponent; /* a flushed partial sum can move it by 2 to this power */
    double limit;           /* underflow or saturation can lower it to this; or INFINITY */
};

static inline void mx_clear_range_effects(struct mx_term *term)
{
    term->doubling_count = 0;
    term->flush_exponent = INT16_MIN;
    term->limit = INFINITY;
}

struct mx_terms {
    const struct mx_batch *batch;
    size_t row;
    const struct mx_epilogue *epilogue; /* NULL unless the dot is an output of a matrix product */

    struct mx_term *items; /* those that are finite and not zero: the products, then the addends */
    size_t count, negative_count;
    int max_alignment; /* the binade of the largest aligned size (see terms.c) */
    int size_excess;   /* the maximum of binade(aligned size) - binade(term) */
    bool has_inf;      /* or a NaN */
    bool is_off_grid;  /* a tensor scale or alpha is not a power of two */

    /* A product of a term's factors is a multiple of 2^min_exponent, below 2^max_exponent. */
    int max_exponent, min_exponent;
};

/* Reads the terms of `row` into `items`, of capacity length + 2. `epilogue` may be null. */
struct mx_terms mx_read_terms(const struct mx_batch *batch, size_t row,
                              const struct mx_epilogue *epilogue, struct mx_term *items);

#endif
