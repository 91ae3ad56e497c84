/* Selects the tensors to quantize, and quantizes their regions. */
#ifndef MX_TENSOR_COMPUTE_QUANTIZE_H
#define MX_TENSOR_COMPUTE_QUANTIZE_H

#include "format/selection.h"
#include "tensor/layout/entry.h"

/* A name selects any tensor; a pattern selects wide tensors of rank 2 or more. */
bool mx_is_selected_for_quantize(const struct mx_input *input, const struct mx_tensor_entry *entry,
                                 const char *patterns, const char *excluded_patterns);

/* Initializes the section from `source` to `result`, and transposes `source` to the same axis. */
[[nodiscard]] bool mx_init_quantize_section(struct mx_section *section, struct mx_tensor *source,
                                            const struct mx_tensor *result,
                                            const struct mx_selection *selection,
                                            struct mxref_error *error);

/* Quantizes `values` into `tile_buffer`, whose `tensor_scale` must be set. */
[[nodiscard]] bool mx_quantize_region(struct mx_engine engine, const struct mx_section *section,
                                      void *values, struct mx_region region,
                                      struct mx_tile_buffer *tile_buffer,
                                      struct mxref_error *error);

/* amax / 2688 as an f32, or its inverse for MX_TENSOR_DIVIDES; 1 if that is not a normal number. */
float mx_compute_default_tensor_scale(double amax, enum mx_tensor_scale kind);

#endif
