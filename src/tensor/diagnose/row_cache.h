/* Random access to the rows of a tensor of any size, in bounded memory. */
#ifndef MX_TENSOR_DIAGNOSE_ROW_CACHE_H
#define MX_TENSOR_DIAGNOSE_ROW_CACHE_H

#include "tensor/layout/tensor.h"

/* A stored row, with its padding. No scale is applied to the values. */
struct mx_cached_row {
    bool is_valid;
    size_t row;
    enum mx_packing packing;
    double *values;
    uint8_t *codes; /* of a narrow type */
    float tensor_scale;
};

struct mx_row_cache {
    struct mx_tensor tensor;
    size_t row_length, slot_count, miss_count;
    double code_values[256]; /* of a narrow type */
    struct mx_cached_row *slots;
    double *values;
    uint8_t *codes;
    struct mx_tile_buffer tile_buffer;
};

/* The caller frees `cache` in either case. */
[[nodiscard]] bool mx_row_cache_init(struct mx_row_cache *cache, const struct mx_tensor *tensor,
                                     size_t capacity);
void mx_row_cache_free(struct mx_row_cache *cache);

/* Returns nullptr if the row cannot be read in `packing`. It is valid until the next call. */
const struct mx_cached_row *mx_row_cache_get(struct mx_row_cache *cache, size_t row,
                                             enum mx_packing packing);

/* Sets each code's value, for a type of at most 8 bits. */
void mx_fill_code_values(const struct mx_type *type, double values[256]);

#endif
