/* The stored bytes of a tensor's scales, and the orders in which a DUT may address them. */
#ifndef MX_TENSOR_DIAGNOSE_SCALE_LAYOUT_H
#define MX_TENSOR_DIAGNOSE_SCALE_LAYOUT_H

#include "localize/index_map.h"
#include "tensor/diagnose/solution.h"

/* The axes of every index space of a tensor. The last is its blocks or its elements. */
enum mx_tensor_axis {
    MX_MATRIX_AXIS,
    MX_ROW_AXIS,
    MX_COLUMN_AXIS,
    MX_TENSOR_AXIS_COUNT
};

/* `row` counts across matrices. */
static inline struct mx_index_sample mx_make_tensor_sample(const struct mx_tensor *tensor,
                                                           size_t row, size_t column)
{
    return (struct mx_index_sample){
        {(int64_t)(row / tensor->row_count), (int64_t)(row % tensor->row_count), (int64_t)column}};
}

/* The length of a stored row, padding included. */
static inline size_t mx_get_padded_length(const struct mx_tensor *tensor)
{
    return mx_ceil_divide(tensor->row_length, tensor->pad) * tensor->pad;
}

/* The elements of `tensor` in row-major order, with `row_stride` in each row. */
struct mx_index_space mx_get_row_major_space(const struct mx_tensor *tensor,
                                             const char *column_name, size_t column_count,
                                             size_t row_stride);

/* Returns all the bytes of the scales, padding included, or nullptr. The caller frees them. */
uint8_t *mx_read_stored_scales(const struct mx_tensor *tensor);

enum mx_scale_order {
    MX_SCALES_DECLARED,
    MX_SCALES_OTHER_SWIZZLE,
    MX_SCALES_PADDED_ROWS, /* row-major, with the padding of the declared swizzle */
    MX_SCALES_CONVERTED,   /* the declared order, over a copy that has another swizzle */
    MX_SCALES_TWICE,       /* one swizzle, and the same again */
    MX_SCALES_RESTACKED,   /* all matrices swizzled as one, or else each on its own */
    MX_SCALE_ORDER_COUNT
};

constexpr int MX_SCALE_LAYOUT_COUNT = MX_SCALE_ORDER_COUNT * MX_SWIZZLE_COUNT;

struct mx_scale_layout {
    const struct mx_tensor *tensor;
    enum mx_scale_order order;
    enum mx_swizzle swizzle;
    /* A position has an offset in `plane`, which is then a position of `copy`, stored in
     * `original`. */
    struct mx_plane plane, copy, original;
};

/* Layout 0 is the declared one. Returns false if layout `index` does not apply to `tensor`. */
bool mx_scale_layout_init(struct mx_scale_layout *layout, const struct mx_tensor *tensor,
                          int index);

/* Its indices are offsets in the stored bytes. It points to `layout`. */
struct mx_index_space mx_get_scale_space(const struct mx_scale_layout *layout);

/* The map with the strides that the layout would have without its padding; it may be empty. */
struct mx_index_map mx_get_unpadded_map(const struct mx_index_space *space, unsigned axis_mask);

/* Reading a swizzled array by rows, and reading a twice swizzled one by tiles, are the same. */
static const char MX_SWIZZLED_TWICE_TEXT[] = ", or the scales were swizzled twice";

/* The text is a noun phrase, as that of a layout variant. */
struct mx_fault_text mx_format_scale_layout(const struct mx_scale_layout *layout);

#endif
