/* Quantizes and dequantizes f32 values by one method, and accumulates the error. */
#ifndef MX_TENSOR_COMPUTE_ROUND_TRIP_H
#define MX_TENSOR_COMPUTE_ROUND_TRIP_H

#include "tensor/layout/tensor.h"

enum mx_scaling {
    MX_SCALING_BY_FORMAT,
    MX_SCALING_PER_MATRIX, /* one f32 scale: amax over the largest element */
    MX_SCALING_PER_BLOCK   /* the same for each block */
};

struct mx_quantization_error {
    double bit_count; /* of elements and scales */
    double noise;     /* the sum of squared errors */
    uint64_t clamped_count, flushed_count;
};

struct mx_round_trip {
    enum mx_scaling scaling;
    struct mx_section forward_section, inverse_section;
    const struct mx_format *format;
    size_t block_size;
    float max_element;
    float tensor_scale;
    float max_magnitudes[256]; /* for each scale code: larger values are clamped */
};

/* Whole rows, or a part of one row that starts at a block, and scratch memory for them. */
struct mx_round_trip_chunk {
    const float *values; /* all finite */
    struct mx_region region;
    size_t matrix_row_count;
    const _Atomic uint64_t *matrix_amax_codes; /* f32 codes, one for each matrix of the tensor */
    float error_scale; /* a power of two that keeps the squared errors in f32's range */
    struct mx_engine engine;

    struct mx_tile_buffer *codes;
    float *results, *float_scales; /* each has one float for each value */
};

/* `keys` must give `format`. Call mx_round_trip_set_amax for each tensor afterwards. */
[[nodiscard]] bool mx_round_trip_init(struct mx_round_trip *method, struct mx_keys keys,
                                      enum mx_scaling scaling, struct mxref_error *error);

/* Derives `tensor_scale` and `max_magnitudes` from the amax of a tensor. */
void mx_round_trip_set_amax(struct mx_round_trip *method, double amax);

/* The size in bits of the elements and scales of `tensor` under `method`. */
double mx_round_trip_count_bits(const struct mx_round_trip *method, const struct mx_tensor *tensor);

/* Adds the error of `chunk` to `totals`. The noise is scaled by the square of `error_scale`. */
[[nodiscard]] bool mx_round_trip_measure(const struct mx_round_trip *method,
                                         const struct mx_round_trip_chunk *chunk,
                                         struct mx_quantization_error *totals,
                                         struct mxref_error *error);

#endif
