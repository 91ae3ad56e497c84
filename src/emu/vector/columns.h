/* Reads an operand of dot products transposed, so that each lane of a vector holds one row. */
#ifndef MX_EMU_VECTOR_COLUMNS_H
#define MX_EMU_VECTOR_COLUMNS_H

#include "emu/vector/decoder.h"

struct dot_operand {
    const struct mx_type *element, *scale; /* NULL for no scales */
    const char *elements;
    const uint8_t *scales;
    const float *tensor_scales;
    size_t field_size, length, block_size, block_count, tensor_scale_stride;
    struct vector_decoder element_decoder, scale_decoder;
};

/* Up to LANE_COUNT consecutive rows. The remaining lanes read as zeros. */
struct row_strip {
    const struct dot_operand *operand;
    size_t first_row, row_count;
};

/* `port_id` is MX_X or MX_Y. `tensor_scale_stride` is 1 for a batch and 0 for a GEMM. */
struct dot_operand BUILD_SYMBOL(make_operand)(const struct mx_section *section, void *const *ports,
                                              enum mx_port_id port_id, size_t tensor_scale_stride);

/* `first_column` is a multiple of 4, and `columns` has capacity for column_count + 3 vectors. */
void BUILD_SYMBOL(read_columns)(struct row_strip strip, size_t first_column, size_t column_count,
                                vf32 *columns);

/* The scales of the block that contains `column`. Lowers *end to the end of that block. */
vf32 BUILD_SYMBOL(read_scales)(struct row_strip strip, size_t column, size_t *end);

#endif
