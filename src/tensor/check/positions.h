/* A set of blocks or elements of a tensor: their count, and the first in row-major order. */
#ifndef MX_TENSOR_CHECK_POSITIONS_H
#define MX_TENSOR_CHECK_POSITIONS_H

#include <stdio.h>

#include "tensor/layout/tensor.h"

/* Empty if zeroed. `row` counts across matrices, as in struct mx_region. */
struct mx_positions {
    uint64_t count;
    size_t row, column;
    double value; /* what the caller passed with the first position */
};

static inline void mx_positions_merge(struct mx_positions *positions, struct mx_positions part)
{
    const uint64_t count = positions->count + part.count;
    if (part.count && (!positions->count || part.row < positions->row ||
                       (part.row == positions->row && part.column < positions->column)))
        *positions = part;
    positions->count = count;
}

static inline void mx_positions_add(struct mx_positions *positions, size_t row, size_t column,
                                    double value)
{
    mx_positions_merge(
        positions, (struct mx_positions){.count = 1, .row = row, .column = column, .value = value});
}

/* Formats the first position as "[matrix,]row,column" in the tensor's own axes. */
static inline struct mx_label mx_format_position(const struct mx_tensor *tensor,
                                                 const struct mx_positions *positions)
{
    const size_t row = positions->row % tensor->row_count, column = positions->column;
    struct mx_label label;
    char matrix[24] = "";
    if (tensor->matrix_count > 1)
        snprintf(matrix, sizeof matrix, "%zu,", positions->row / tensor->row_count);
    snprintf(label.text, sizeof label.text, "%s%zu,%zu", matrix, tensor->axis == -2 ? column : row,
             tensor->axis == -2 ? row : column);
    return label;
}

#endif
