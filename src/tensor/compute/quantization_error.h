/* Measures the quantization error of tensors under each format and scale rule. */
#ifndef MX_TENSOR_COMPUTE_QUANTIZATION_ERROR_H
#define MX_TENSOR_COMPUTE_QUANTIZATION_ERROR_H

#include "tensor/compute/round_trip.h"
#include "tensor/layout/input.h"
#include "tensor/layout/walk.h"

constexpr int MX_MAX_QUANTIZATION_METHODS = 72;
constexpr int MX_MAX_QUANTIZATION_ERRORS = 1 << 21; /* tensors times methods */

struct mx_quantization_method {
    const char *format; /* a baseline takes only its element type and block size */
    const char *scale;  /* a rule's name, or per-matrix or per-block */
    enum mx_scaling scaling;
};

struct mx_tensor_quantization_error {
    char *name;
    struct mx_shape shape;
    uint64_t value_count, nonfinite_count; /* non-finite values are measured as zeros */
    double signal;                         /* the sum of squares */
    struct mx_quantization_error *errors;  /* one for each method */
};

/* A zeroed record is empty. */
struct mx_quantization_error_record {
    struct mx_quantization_method methods[MX_MAX_QUANTIZATION_METHODS];
    size_t method_count;
    struct mx_tensor_quantization_error *tensors, total;
    size_t tensor_count;
};

struct mx_quantization_metrics {
    double bits_per_value;
    double relative_error, sqnr;               /* the ratio of the norms, and that in dB */
    double clamped_fraction, flushed_fraction; /* of all values */
};

struct mx_quantization_metrics
mx_get_quantization_metrics(const struct mx_tensor_quantization_error *tensor, size_t method_index);

struct mx_quantization_error_request {
    const struct mx_input *input;
    const char *patterns, *excluded_patterns;
    struct mx_keys keys; /* `format` and `scale` narrow the methods */
};

/* Free `record` even after a failure. */
[[nodiscard]] bool mx_measure_quantization_error(
    struct mx_quantization_error_record *record, struct mx_work_context work,
    const struct mx_quantization_error_request *request, struct mxref_error *error);
void mx_quantization_error_record_free(struct mx_quantization_error_record *record);

#endif
