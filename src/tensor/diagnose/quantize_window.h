/* Consecutive rows of a quantizer's source, its expected result and its actual result, in memory.
 */
#ifndef MX_TENSOR_DIAGNOSE_QUANTIZE_WINDOW_H
#define MX_TENSOR_DIAGNOSE_QUANTIZE_WINDOW_H

#include "tensor/diagnose/scale_layout.h"

/* Each row has the result's padded length, or a scale for each block. */
struct mx_quantized_rows {
    uint8_t *codes, *scales;
};

struct mx_quantize_window {
    const struct mx_failed_quantization *failure;
    const struct mx_tensor *result;
    struct mx_engine engine;
    size_t first_row, row_count;
    size_t row_stride, block_count;
    char *source;         /* rows of the unpadded length, in the source's type */
    float *tensor_scales; /* for each row */
    struct mx_quantized_rows expected;
    uint8_t *actual_codes;
    uint8_t *stored_scales; /* of the whole tensor */
    double element_values[256], scale_values[256];
    struct mx_tile_buffer tile_buffer;
};

/* The caller frees `window` in either case. */
[[nodiscard]] bool mx_quantize_window_init(struct mx_quantize_window *window,
                                           struct mx_engine engine,
                                           const struct mx_failed_quantization *failure);
void mx_quantize_window_free(struct mx_quantize_window *window);

/* Sets `actual_codes` from `tensor`, which is the result in some layout. */
[[nodiscard]] bool mx_read_window_codes(struct mx_quantize_window *window,
                                        const struct mx_tensor *tensor);

/* Sets `tensor_scales` to those that the result stores. */
[[nodiscard]] bool mx_read_window_tensor_scales(struct mx_quantize_window *window);

/* Sets `tensor_scales` from the amax of each matrix's rows. Returns false if none changes. */
bool mx_set_default_tensor_scales(struct mx_quantize_window *window);

/* Sets `expected` from `source`, which is laid out as the window's own, and `tensor_scales`. */
[[nodiscard]] bool mx_quantize_window_source(struct mx_quantize_window *window, char *source);

/* Whether no code is nearer than `code` to source element `index` of the window, under that scale.
 */
bool mx_is_nearest_code(const struct mx_quantize_window *window, size_t index, uint8_t code,
                        uint8_t scale_code, float tensor_scale);

/* The sign of a zero and the bits of a NaN may be free choices. */
static inline bool mx_has_same_value(const struct mx_quantize_window *window, uint8_t first,
                                     uint8_t second)
{
    const double a = window->element_values[first], b = window->element_values[second];
    return a == b || (__builtin_isnan(a) && __builtin_isnan(b));
}

#endif
