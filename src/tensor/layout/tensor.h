/* A tensor as rows of elements and scales, whatever its layout. */
#ifndef MX_TENSOR_LAYOUT_TENSOR_H
#define MX_TENSOR_LAYOUT_TENSOR_H

#include "engine/engine.h"
#include "format/nvfp4.h"
#include "tensor/layout/description.h"
#include "tensor/layout/packing.h"
#include "tensor/layout/plane.h"

constexpr int MX_MAX_TILED_BLOCK = 1024;

/* A view, which owns nothing. Its rows run along the axis of the blocks. */
struct mx_tensor {
    const char *name;
    struct mx_shape shape;
    int axis; /* -1, or -2 when each row is a column of the shape */
    size_t matrix_count, row_count, row_length;

    int operand;
    struct mx_format format;
    size_t block, pad;
    enum mx_packing packing;
    struct mx_plane elements, scales;
    size_t inline_scale_count; /* GGUF: the scales that open each group of blocks */
    bool stacks_scales;        /* torchao: the scales of all matrices are swizzled as one matrix */

    enum mx_tensor_scale tensor_scale;
    const struct mx_array *tensor_scales; /* one F32, or one for each matrix */
    float fixed_tensor_scale;             /* used if `tensor_scales` is nullptr */
    bool tensor_scale_is_amax;
};

/* Sets all but the name and the arrays. `description` must have a shape and an operand. */
[[nodiscard]] bool mx_tensor_init_layout(struct mx_tensor *tensor,
                                         const struct mx_description *description,
                                         struct mxref_error *error);

/* Formats the layout in the syntax of mx_description_parse. */
struct mx_label mx_tensor_format_layout(const struct mx_tensor *tensor);

/* The size in bytes of all matrices of `plane`, padding included. */
static inline uint64_t mx_get_plane_size(const struct mx_tensor *tensor,
                                         const struct mx_plane *plane)
{
    const bool is_stacked = tensor->stacks_scales && plane->row_count != tensor->row_count;
    return (uint64_t)(is_stacked ? 1 : tensor->matrix_count) * mx_get_padded_row_count(plane) *
           mx_get_padded_column_count(plane) * plane->field_size;
}

static inline size_t mx_get_type_size(const struct mx_type *type)
{
    return mx_ceil_divide((size_t)type->bit_width, 8);
}

static inline bool mx_tensor_is_wide(const struct mx_tensor *tensor)
{
    return !mx_is_scaled_operand(tensor->operand) &&
           mx_is_wide_type(mx_get_unscaled_type_id(tensor->operand));
}

static inline bool mx_tensor_is_tiled(const struct mx_tensor *tensor)
{
    return mx_swizzle_is_tiled(tensor->elements.swizzle) ||
           mx_swizzle_is_tiled(tensor->scales.swizzle);
}

static inline struct mx_region mx_get_full_region(const struct mx_tensor *tensor)
{
    return (struct mx_region){.row_count = tensor->matrix_count * tensor->row_count,
                              .column_count = tensor->row_length};
}

/* The number of scales for `column_count` elements that start at a block boundary. */
static inline size_t mx_tensor_count_scales(const struct mx_tensor *tensor, size_t column_count)
{
    return tensor->format.scale ? mx_ceil_divide(column_count, tensor->block) : 0;
}

/* A transposed view of `tensor`, which must be unpacked and have no scales. */
struct mx_tensor mx_tensor_transpose(const struct mx_tensor *tensor);

/* The keys format, block and tensor-scale, as `tensor` determines them. */
struct mx_keys mx_tensor_get_keys(const struct mx_tensor *tensor);

/* A region in memory, laid out as the rows of a batch. A zeroed struct is empty. */
struct mx_tile_buffer {
    void *elements;
    uint8_t *scales;
    float tensor_scale;
    struct mx_buffer buffers[4];
};

[[nodiscard]] bool mx_tile_buffer_reserve(struct mx_tile_buffer *tile_buffer,
                                          const struct mx_tensor *tensor, struct mx_region region,
                                          struct mxref_error *error);
void mx_tile_buffer_free(struct mx_tile_buffer *tile_buffer);

/* Sets `scale` to the tensor scale of the matrix that holds `row`, or to 1 if there is none. */
[[nodiscard]] bool mx_read_row_tensor_scale(const struct mx_tensor *tensor, size_t row,
                                            float *scale, struct mxref_error *error);

/* A region must start at a column that is a multiple of this, and have one tensor scale. */
size_t mx_tensor_get_grain(const struct mx_tensor *tensor);
[[nodiscard]] bool mx_tensor_read(const struct mx_tensor *tensor, struct mx_region region,
                                  struct mx_tile_buffer *tile_buffer, struct mxref_error *error);
[[nodiscard]] bool mx_tensor_write(const struct mx_tensor *tensor, struct mx_region region,
                                   struct mx_tile_buffer *tile_buffer, struct mxref_error *error);

#endif
