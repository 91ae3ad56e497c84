/* Addresses the stored scales of a tensor in its declared order, or in another. */
#include "tensor/diagnose/scale_layout.h"

#include "tensor/diagnose/layout_variant.h"

constexpr uint64_t MAX_STORED_SCALE_COUNT = 72 << 20;

struct mx_index_space mx_get_row_major_space(const struct mx_tensor *tensor,
                                             const char *column_name, size_t column_count,
                                             size_t row_stride)
{
    const int64_t row_count = (int64_t)tensor->row_count, stride = (int64_t)row_stride,
                  matrix_count = (int64_t)tensor->matrix_count, length = (int64_t)column_count;
    return (struct mx_index_space){
        .axes = {{.name = "matrix",
                  .size = matrix_count,
                  .stride = row_count * stride,
                  .unpadded_stride = row_count * length},
                 {.name = "row", .size = row_count, .stride = stride, .unpadded_stride = length},
                 {.name = column_name, .size = length, .stride = 1}},
        .axis_count = MX_TENSOR_AXIS_COUNT,
        .index_count = matrix_count * row_count * stride};
}

/* A row-major plane with the same bytes as `plane`. */
static struct mx_plane get_stored_plane(const struct mx_plane *plane)
{
    const bool is_transposed = plane->swizzle == MX_SWIZZLE_TRANSPOSED;
    return (struct mx_plane){
        .array = plane->array,
        .field_size = 1,
        .row_count = is_transposed ? plane->column_count : mx_get_padded_row_count(plane),
        .column_count = is_transposed ? plane->row_count : mx_get_padded_column_count(plane)};
}

static bool read_inline_scales(const struct mx_tensor *tensor, uint8_t *bytes,
                               struct mxref_error *error)
{
    [[gnu::cleanup(mx_tile_buffer_free)]] struct mx_tile_buffer buffer = {};
    const size_t count = tensor->scales.column_count;
    for (size_t row = 0; row < tensor->matrix_count * tensor->row_count; row++) {
        const struct mx_region region = {
            .row = row, .row_count = 1, .column_count = mx_get_padded_length(tensor)};
        if (!mx_tensor_read(tensor, region, &buffer, error))
            return false;
        memcpy(bytes + row * count, buffer.scales, count);
    }
    return true;
}

uint8_t *mx_read_stored_scales(const struct mx_tensor *tensor)
{
    struct mxref_error ignored_error;
    [[gnu::cleanup(mx_buffer_free)]] struct mx_buffer scratch = {};
    const uint64_t size = mx_get_plane_size(tensor, &tensor->scales);
    const struct mx_plane plane = get_stored_plane(&tensor->scales);
    const struct mx_region region = {.row_count = size / plane.column_count,
                                     .column_count = plane.column_count};
    uint8_t *bytes = size <= MAX_STORED_SCALE_COUNT ? malloc(size) : nullptr;
    if (bytes && (plane.array ? mx_plane_read(&plane, region, bytes, &scratch, &ignored_error)
                              : read_inline_scales(tensor, bytes, &ignored_error)))
        return bytes;
    free(bytes);
    return nullptr;
}

bool mx_scale_layout_init(struct mx_scale_layout *layout, const struct mx_tensor *tensor, int index)
{
    const struct mx_plane *declared = &tensor->scales;
    struct mx_plane other = *declared;
    other.swizzle = index % MX_SWIZZLE_COUNT;
    *layout = (struct mx_scale_layout){.tensor = tensor,
                                       .order = index / MX_SWIZZLE_COUNT,
                                       .swizzle = other.swizzle,
                                       .plane = *declared};
    const bool is_tiled = mx_swizzle_tiles_scales(other.swizzle),
               is_declared = other.swizzle == declared->swizzle;
    if (index == 0 || !declared->array || other.swizzle == MX_SWIZZLE_AMD_WEIGHTS)
        return index == 0 && tensor->format.scale;
    switch (layout->order) {
    case MX_SCALES_OTHER_SWIZZLE:
        layout->plane = other;
        return !is_declared;
    case MX_SCALES_PADDED_ROWS:
        layout->plane = get_stored_plane(declared);
        return is_tiled && is_declared;
    case MX_SCALES_CONVERTED:
        layout->copy = other;
        layout->original = *declared;
        return !is_declared;
    case MX_SCALES_TWICE:
        layout->plane = layout->original = other;
        layout->copy = get_stored_plane(&other);
        return is_tiled;
    case MX_SCALES_RESTACKED:
        layout->plane.row_count =
            tensor->row_count *
            (declared->row_count == tensor->row_count ? tensor->matrix_count : 1);
        return is_declared && other.swizzle != MX_SWIZZLE_NONE && tensor->matrix_count > 1;
    default:
        return false;
    }
}

static bool is_stacked(const struct mx_scale_layout *layout)
{
    const struct mx_tensor *tensor = layout->tensor;
    return (tensor->scales.row_count != tensor->row_count) !=
           (layout->order == MX_SCALES_RESTACKED);
}

static int64_t get_scale_offset(const void *context, const int64_t *coordinates)
{
    const struct mx_scale_layout *layout = context;
    struct mx_plane_position position = {(size_t)coordinates[MX_MATRIX_AXIS],
                                         (size_t)coordinates[MX_ROW_AXIS],
                                         (size_t)coordinates[MX_COLUMN_AXIS]};
    if (is_stacked(layout)) {
        position.row += position.matrix * layout->tensor->row_count;
        position.matrix = 0;
    }
    const uint64_t offset = mx_get_plane_offset(&layout->plane, position);
    if (!layout->copy.row_count)
        return (int64_t)offset;
    position = mx_get_plane_position(&layout->copy, offset);
    const bool is_padding_of_copy =
        layout->order == MX_SCALES_CONVERTED &&
        (position.row >= layout->copy.row_count || position.column >= layout->copy.column_count);
    return is_padding_of_copy ? -1 : (int64_t)mx_get_plane_offset(&layout->original, position);
}

struct mx_index_space mx_get_scale_space(const struct mx_scale_layout *layout)
{
    const struct mx_tensor *tensor = layout->tensor;
    const struct mx_plane *plane = &layout->plane;
    const struct mx_region tile = mx_get_swizzle_tile(plane->swizzle);
    const size_t block_count = mx_tensor_count_scales(tensor, tensor->row_length);
    struct mx_index_space space = mx_get_row_major_space(tensor, "block", block_count, block_count);
    const struct mx_plane_position next_tiles[] = {
        {.matrix = 1}, {.row = tile.row_count}, {.column = tile.column_count}};
    for (int axis = 0; axis < MX_TENSOR_AXIS_COUNT; axis++) {
        const bool has_stride =
            !layout->copy.row_count && !(axis == MX_MATRIX_AXIS && is_stacked(layout));
        space.axes[axis].stride =
            has_stride ? (int64_t)mx_get_plane_offset(plane, next_tiles[axis]) : 0;
        if (!has_stride || (axis == MX_ROW_AXIS && plane->swizzle == MX_SWIZZLE_TRANSPOSED))
            space.axes[axis].unpadded_stride = 0;
    }
    space.axes[MX_ROW_AXIS].unpadded_stride *= (int64_t)tile.row_count;
    space.axes[MX_ROW_AXIS].tile_size = (int64_t)tile.row_count;
    space.axes[MX_COLUMN_AXIS].tile_size = (int64_t)tile.column_count;
    space.index_count = (int64_t)mx_get_plane_size(tensor, &tensor->scales);
    space.get_index = get_scale_offset;
    space.layout = layout;
    return space;
}

struct mx_index_map mx_get_unpadded_map(const struct mx_index_space *space, unsigned axis_mask)
{
    struct mx_index_map map = {};
    for (int axis = 0; axis < MX_COLUMN_AXIS; axis++) {
        const struct mx_index_axis *declared = &space->axes[axis];
        if (axis_mask >> axis & 1 && declared->size > MX_MAX(declared->tile_size, 1) &&
            declared->unpadded_stride && declared->unpadded_stride != declared->stride)
            map.steps[map.step_count++] =
                (struct mx_index_step){MX_INDEX_STRIDE, axis, {declared->unpadded_stride}};
    }
    return map;
}

struct mx_fault_text mx_format_scale_layout(const struct mx_scale_layout *layout)
{
    struct mx_fault_text fault = {.kind = "swizzle"};
    struct mx_tensor tensor = *layout->tensor;
    const char *name = mx_swizzle_names[layout->swizzle];
    if (layout->order == MX_SCALES_PADDED_ROWS)
        MX_APPEND_TEXT(fault.text.text, "no swizzle of scales, but with the padding of swizzle=%s",
                       name);
    else if (layout->order == MX_SCALES_TWICE)
        MX_APPEND_TEXT(fault.text.text, "scales that are swizzled twice (swizzle=%s)", name);
    else if (layout->order == MX_SCALES_RESTACKED)
        MX_APPEND_TEXT(fault.text.text, "scales that are swizzled %s",
                       is_stacked(layout) ? "as one matrix, with no padding between the matrices"
                                          : "matrix by matrix, not as one");
    else
        mx_apply_layout_variant(&tensor, mx_get_scale_swizzle_variant(layout->swizzle), &fault);
    return fault;
}
