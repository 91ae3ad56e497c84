/* Allocation with checked sizes. */
#ifndef MX_BASE_MEMORY_H
#define MX_BASE_MEMORY_H

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"

#define MX_MIN(a, b) ((a) < (b) ? (a) : (b))
#define MX_MAX(a, b) ((a) > (b) ? (a) : (b))

static inline uint64_t mx_compute_gcd(uint64_t a, uint64_t b)
{
    return b ? mx_compute_gcd(b, a % b) : a;
}

static inline size_t mx_ceil_divide(size_t dividend, size_t divisor)
{
    return dividend / divisor + (dividend % divisor != 0);
}

/* Zeroed memory for `count` items, or nullptr on failure. */
void *mx_allocate(size_t count, size_t item_size, struct mxref_error *error);

/* Returns `items` with capacity for count + 1. On failure returns nullptr; `items` stays valid. */
void *mx_grow_array(void *items, size_t count, size_t item_size, struct mxref_error *error);

/* For [[gnu::cleanup]] on a variable that holds a pointer from malloc. */
static inline void mx_free_pointer(void *address)
{
    void *pointer;
    memcpy(&pointer, address, sizeof pointer);
    free(pointer);
}

#endif
