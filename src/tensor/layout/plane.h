/* Reads and writes a plane: a stack of matrices of fields, in a swizzled order in an array. */
#ifndef MX_TENSOR_LAYOUT_PLANE_H
#define MX_TENSOR_LAYOUT_PLANE_H

#include "base/buffer.h"
#include "container/array.h"

enum mx_swizzle {
    MX_SWIZZLE_NONE,
    MX_SWIZZLE_TRANSPOSED,
    MX_SWIZZLE_NVIDIA, /* from here on, tiles of bytes */
    MX_SWIZZLE_AMD,
    MX_SWIZZLE_AMD_TRITON,
    MX_SWIZZLE_GFX1250_32X4,
    MX_SWIZZLE_GFX1250_32X8,
    MX_SWIZZLE_AMD_WEIGHTS,
    MX_SWIZZLE_COUNT,
    MX_SWIZZLE_GFX1250 = MX_SWIZZLE_COUNT /* in descriptions only: the format selects the tile */
};

extern const char *const mx_swizzle_names[MX_SWIZZLE_GFX1250 + 2];

static inline bool mx_swizzle_is_tiled(enum mx_swizzle swizzle)
{
    return swizzle >= MX_SWIZZLE_NVIDIA;
}

/* Whether `swizzle` is a tiled order of scales, as opposed to elements. */
static inline bool mx_swizzle_tiles_scales(enum mx_swizzle swizzle)
{
    return mx_swizzle_is_tiled(swizzle) && swizzle != MX_SWIZZLE_AMD_WEIGHTS;
}

/* Multiples of the height and the width of every swizzle's tile. */
constexpr int MX_TILE_ROW_COUNT = 128;
constexpr int MX_TILE_COLUMN_COUNT = 16;

struct mx_plane {
    const struct mx_array *array;
    enum mx_swizzle swizzle;
    size_t field_size;              /* in bytes */
    size_t row_count, column_count; /* of each matrix */
};

/* A rectangle of a plane or tensor. Row indices continue from one matrix to the next. */
struct mx_region {
    size_t row, row_count, column, column_count;
};

/* The dimensions of one matrix, padding included. */
size_t mx_get_padded_row_count(const struct mx_plane *plane);
size_t mx_get_padded_column_count(const struct mx_plane *plane);

/* A field's position in a plane. `row` is within its matrix. */
struct mx_plane_position {
    size_t matrix, row, column;
};

/* Converts between a position, which may be in the padding, and its offset in fields. */
uint64_t mx_get_plane_offset(const struct mx_plane *plane, struct mx_plane_position position);
struct mx_plane_position mx_get_plane_position(const struct mx_plane *plane, uint64_t offset);

/* The first tile of `swizzle`: 1 x 1 if it is not tiled. */
struct mx_region mx_get_swizzle_tile(enum mx_swizzle swizzle);

/* The byte with which the libraries that define `swizzle` pad. */
uint8_t mx_get_swizzle_padding(enum mx_swizzle swizzle);

/* `fields` holds only `region`, row-major, in host byte order. */
[[nodiscard]] bool mx_plane_read(const struct mx_plane *plane, struct mx_region region,
                                 void *fields, struct mx_buffer *scratch,
                                 struct mxref_error *error);

/* Writes whole tiles, so no two written regions may share a tile. */
[[nodiscard]] bool mx_plane_write(const struct mx_plane *plane, struct mx_region region,
                                  const void *fields, struct mx_buffer *scratch,
                                  struct mxref_error *error);

#endif
