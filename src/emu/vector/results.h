/* The addends and results of dot products, a vector of consecutive ones at a time. */
#ifndef MX_EMU_VECTOR_RESULTS_H
#define MX_EMU_VECTOR_RESULTS_H

#include "emu/vector/doubles.h"

struct dot_results {
    struct mx_batch batch;      /* only its addend and output ports are used */
    const struct mx_type *type; /* NULL for fixed point */
    struct vector_rounding rounding;
    uint64_t nan;
};

struct dot_results BUILD_SYMBOL(make_results)(const struct mx_section *section, void *const *ports);

/* With no addend, or a fixed-point one, returns the zero from which the sum starts. */
vf64 BUILD_SYMBOL(load_addends)(const struct dot_results *results, size_t first, size_t count,
                                vi64 *fallback_mask);

/* `values` are already rounded by results->rounding. */
void BUILD_SYMBOL(store_results)(const struct dot_results *results, size_t first, size_t count,
                                 vf64 values);

/* Exact sums of products, for a fixed-point `out`. */
void BUILD_SYMBOL(store_fixed)(const struct dot_results *results, size_t first, size_t count,
                               struct double_double sums, vi64 fallback_mask);

#endif
