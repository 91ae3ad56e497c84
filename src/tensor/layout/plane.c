/* The tile geometry of each swizzle, and the transfer of a region between memory and a file. */
#include "tensor/layout/plane.h"

#include <string.h>

#include "format/batch.h"

const char *const mx_swizzle_names[] = {"none",       "transposed",   "nvidia",       "amd",
                                        "amd-triton", "gfx1250-32x4", "gfx1250-32x8", "amd-weights",
                                        "gfx1250",    nullptr};

/* Index i < size has the byte offset (i % run_length) * stride + (i / run_length) * run_stride. */
struct tile_axis {
    size_t size, run_length, stride, run_stride;
};

/* Tiles follow each other in row-major order. */
/* clang-format off */
static const struct tile_geometry {
    struct tile_axis row_axis, column_axis;
    size_t row_multiple;
    uint8_t padding;
} tile_geometries[MX_SWIZZLE_COUNT] = {
    [MX_SWIZZLE_NONE]         = {{  1,  1,  0, 0}, { 1,  1,  0, 0},   1, 0},
    [MX_SWIZZLE_TRANSPOSED]   = {{  1,  1,  0, 0}, { 1,  1,  0, 0},   1, 0},
    [MX_SWIZZLE_NVIDIA]       = {{128, 32, 16, 4}, { 4,  4,  1, 0}, 128, 0},
    [MX_SWIZZLE_AMD]          = {{ 32, 16,  4, 1}, { 8,  4, 64, 2}, 256, 0},
    [MX_SWIZZLE_AMD_TRITON]   = {{ 32, 16,  4, 1}, { 8,  4, 64, 2},  32, 0},
    [MX_SWIZZLE_GFX1250_32X4] = {{ 32, 32,  4, 0}, { 4,  4,  1, 0},  32, 0x7f},
    [MX_SWIZZLE_GFX1250_32X8] = {{ 32, 32,  8, 0}, { 8,  8,  1, 0},  32, 0},
    [MX_SWIZZLE_AMD_WEIGHTS]  = {{ 16, 16, 16, 0}, {16, 16,  1, 0},  16, 0},
};
/* clang-format on */

size_t mx_get_padded_row_count(const struct mx_plane *plane)
{
    const size_t multiple = tile_geometries[plane->swizzle].row_multiple;
    return mx_ceil_divide(plane->row_count, multiple) * multiple;
}

size_t mx_get_padded_column_count(const struct mx_plane *plane)
{
    const size_t multiple = tile_geometries[plane->swizzle].column_axis.size;
    return mx_ceil_divide(plane->column_count, multiple) * multiple;
}

uint8_t mx_get_swizzle_padding(enum mx_swizzle swizzle)
{
    return tile_geometries[swizzle].padding;
}

struct plane_transfer {
    const struct mx_plane *plane;
    bool is_write, uses_stored_order;
    struct mx_buffer *scratch;
    struct mxref_error *error;
};

static bool transfer_fields(const struct plane_transfer *transfer, uint64_t field_index,
                            char *fields, size_t count)
{
    const struct mx_array *array = transfer->plane->array;
    const size_t field_size = transfer->plane->field_size, size = count * field_size;
    if (transfer->is_write)
        return mx_array_write_fields(array, field_index * field_size, fields, size, field_size,
                                     transfer->error);
    if (!(transfer->uses_stored_order ? mx_array_read_stored : mx_array_read_bytes)(
            array, field_index * field_size, fields, size, transfer->error))
        return false;
    /* The array's own unit may differ: it can be a raw dump, or words of packed codes. */
    mx_convert_little_endian(fields, size, field_size);
    return true;
}

static bool transfer_rows(const struct plane_transfer *transfer, uint64_t stride,
                          struct mx_region region, char *fields)
{
    if (region.column_count == stride)
        return transfer_fields(transfer, region.row * stride, fields, region.row_count * stride);
    for (size_t i = 0; i < region.row_count; i++)
        if (!transfer_fields(transfer, (region.row + i) * stride + region.column,
                             fields + i * region.column_count * transfer->plane->field_size,
                             region.column_count))
            return false;
    return true;
}

static inline void transpose_fixed_size(void *destination, const void *source, size_t row_count,
                                        size_t column_count, size_t field_size)
{
    const size_t block_row_count = 16;
    for (size_t first_row = 0; first_row < row_count; first_row += block_row_count)
        for (size_t j = 0; j < column_count; j++)
            for (size_t i = first_row; i < MX_MIN(first_row + block_row_count, row_count); i++)
                mx_store_field(destination, field_size, j * row_count + i,
                               mx_load_field(source, field_size, i * column_count + j));
}

/* Dispatches on `field_size`, so that each size is compiled with a constant. */
static void transpose_fields(void *destination, const void *source, size_t row_count,
                             size_t column_count, size_t field_size)
{
    if (field_size == 1)
        transpose_fixed_size(destination, source, row_count, column_count, 1);
    else if (field_size == 2)
        transpose_fixed_size(destination, source, row_count, column_count, 2);
    else if (field_size == 4)
        transpose_fixed_size(destination, source, row_count, column_count, 4);
    else
        transpose_fixed_size(destination, source, row_count, column_count, 8);
}

static bool transfer_transposed(const struct plane_transfer *transfer, size_t matrix_index,
                                struct mx_region region, char *fields)
{
    const struct mx_plane *plane = transfer->plane;
    const struct mx_region stored_region = {.row =
                                                matrix_index * plane->column_count + region.column,
                                            .row_count = region.column_count,
                                            .column = region.row,
                                            .column_count = region.row_count};
    char *transposed = mx_buffer_reserve(transfer->scratch,
                                         region.row_count * region.column_count * plane->field_size,
                                         transfer->error);
    if (transposed && transfer->is_write)
        transpose_fields(transposed, fields, region.row_count, region.column_count,
                         plane->field_size);
    if (!transposed || !transfer_rows(transfer, plane->row_count, stored_region, transposed))
        return false;
    if (!transfer->is_write)
        transpose_fields(fields, transposed, region.column_count, region.row_count,
                         plane->field_size);
    return true;
}

static size_t get_offset_in_tile(const struct tile_axis *axis, size_t index)
{
    return index % axis->size % axis->run_length * axis->stride +
           index % axis->size / axis->run_length * axis->run_stride;
}

static size_t get_index_in_tile(const struct tile_axis *axis, size_t offset)
{
    const size_t run =
        axis->run_stride ? offset / axis->run_stride % (axis->size / axis->run_length) : 0;
    return run * axis->run_length + (axis->stride ? offset / axis->stride % axis->run_length : 0);
}

struct mx_region mx_get_swizzle_tile(enum mx_swizzle swizzle)
{
    return (struct mx_region){.row_count = tile_geometries[swizzle].row_axis.size,
                              .column_count = tile_geometries[swizzle].column_axis.size};
}

uint64_t mx_get_plane_offset(const struct mx_plane *plane, struct mx_plane_position position)
{
    const struct tile_geometry *tile = &tile_geometries[plane->swizzle];
    const uint64_t matrix = position.matrix;
    if (plane->swizzle == MX_SWIZZLE_NONE)
        return (matrix * plane->row_count + position.row) * plane->column_count + position.column;
    if (plane->swizzle == MX_SWIZZLE_TRANSPOSED)
        return (matrix * plane->column_count + position.column) * plane->row_count + position.row;
    const uint64_t first_row =
        matrix * mx_get_padded_row_count(plane) + position.row - position.row % tile->row_axis.size;
    const size_t first_column = position.column - position.column % tile->column_axis.size;
    return first_row * mx_get_padded_column_count(plane) + first_column * tile->row_axis.size +
           get_offset_in_tile(&tile->row_axis, position.row) +
           get_offset_in_tile(&tile->column_axis, position.column);
}

struct mx_plane_position mx_get_plane_position(const struct mx_plane *plane, uint64_t offset)
{
    const struct tile_geometry *tile = &tile_geometries[plane->swizzle];
    const size_t column_count = mx_get_padded_column_count(plane),
                 matrix_size = mx_get_padded_row_count(plane) * column_count,
                 tile_size = tile->row_axis.size * tile->column_axis.size,
                 tiles_per_row = column_count / tile->column_axis.size;
    const size_t matrix = offset / matrix_size, tile_index = offset % matrix_size / tile_size;
    if (plane->swizzle == MX_SWIZZLE_TRANSPOSED)
        return (struct mx_plane_position){matrix, tile_index % plane->row_count,
                                          tile_index / plane->row_count};
    return (struct mx_plane_position){
        .matrix = matrix,
        .row = tile_index / tiles_per_row * tile->row_axis.size +
               get_index_in_tile(&tile->row_axis, offset % tile_size),
        .column = tile_index % tiles_per_row * tile->column_axis.size +
                  get_index_in_tile(&tile->column_axis, offset % tile_size)};
}

/* `region` lies in one row of tiles of one matrix. */
static bool transfer_tiles(const struct plane_transfer *transfer, size_t matrix_index,
                           struct mx_region region, char *fields)
{
    const struct mx_plane *plane = transfer->plane;
    const struct tile_axis *row_axis = &tile_geometries[plane->swizzle].row_axis;
    const struct tile_axis *column_axis = &tile_geometries[plane->swizzle].column_axis;
    const size_t tile_size = row_axis->size * column_axis->size,
                 first_tile = region.column / column_axis->size;
    const size_t size =
        (mx_ceil_divide(region.column + region.column_count, column_axis->size) - first_tile) *
        tile_size;
    const uint64_t first_row = (uint64_t)matrix_index * mx_get_padded_row_count(plane) +
                               region.row - region.row % row_axis->size;
    const uint64_t offset = first_row * mx_get_padded_column_count(plane) + first_tile * tile_size;
    char *tiles = mx_buffer_reserve(transfer->scratch, size, transfer->error);
    if (!tiles || (!transfer->is_write && !transfer_fields(transfer, offset, tiles, size)))
        return false;
    if (transfer->is_write)
        memset(tiles, plane->array->padding_byte, size);
    size_t row_offsets[MX_TILE_ROW_COUNT];
    for (size_t i = 0; i < region.row_count; i++)
        row_offsets[i] = get_offset_in_tile(row_axis, region.row + i);
    for (size_t j = 0; j < region.column_count; j++) {
        const size_t column = region.column + j;
        char *stored = tiles + (column / column_axis->size - first_tile) * tile_size +
                       get_offset_in_tile(column_axis, column);
        for (size_t i = 0; i < region.row_count; i++) {
            if (transfer->is_write)
                stored[row_offsets[i]] = fields[i * region.column_count + j];
            else
                fields[i * region.column_count + j] = stored[row_offsets[i]];
        }
    }
    return !transfer->is_write || transfer_fields(transfer, offset, tiles, size);
}

static bool transfer_region(struct plane_transfer transfer, struct mx_region region, char *fields)
{
    const struct mx_plane *plane = transfer.plane;
    enum mx_swizzle swizzle = plane->swizzle;
    /* A column-major matrix is its transpose stored by rows. */
    const struct mx_shape *shape = &plane->array->shape;
    if (plane->array->is_column_major && shape->rank == 2 && !mx_swizzle_is_tiled(swizzle) &&
        shape->sizes[swizzle == MX_SWIZZLE_TRANSPOSED] == plane->row_count &&
        shape->sizes[swizzle != MX_SWIZZLE_TRANSPOSED] == plane->column_count) {
        transfer.uses_stored_order = true;
        swizzle = swizzle == MX_SWIZZLE_TRANSPOSED ? MX_SWIZZLE_NONE : MX_SWIZZLE_TRANSPOSED;
    }
    if (swizzle == MX_SWIZZLE_NONE)
        return transfer_rows(&transfer, plane->column_count, region, fields);
    const size_t max_row_count = swizzle == MX_SWIZZLE_TRANSPOSED
                                     ? plane->row_count
                                     : tile_geometries[swizzle].row_axis.size;
    while (region.row_count > 0) {
        struct mx_region part = region;
        part.row %= plane->row_count;
        part.row_count = MX_MIN(region.row_count, MX_MIN(max_row_count - part.row % max_row_count,
                                                         plane->row_count - part.row));
        if (!(swizzle == MX_SWIZZLE_TRANSPOSED ? transfer_transposed : transfer_tiles)(
                &transfer, region.row / plane->row_count, part, fields))
            return false;
        fields += part.row_count * part.column_count * plane->field_size;
        region.row += part.row_count;
        region.row_count -= part.row_count;
    }
    return true;
}

bool mx_plane_read(const struct mx_plane *plane, struct mx_region region, void *fields,
                   struct mx_buffer *scratch, struct mxref_error *error)
{
    return transfer_region(
        (struct plane_transfer){.plane = plane, .scratch = scratch, .error = error}, region,
        fields);
}

bool mx_plane_write(const struct mx_plane *plane, struct mx_region region, const void *fields,
                    struct mx_buffer *scratch, struct mxref_error *error)
{
    return transfer_region(
        (struct plane_transfer){
            .plane = plane, .is_write = true, .scratch = scratch, .error = error},
        region, (char *)fields);
}
