/* An array in a file: its shape, its dtype, and random access to its bytes. */
#ifndef MX_CONTAINER_ARRAY_H
#define MX_CONTAINER_ARRAY_H

#include <assert.h>

#include "base/memory.h"
#include "format/types.h"

constexpr int MX_MAX_RANK = 8;
constexpr int MX_NO_TYPE = -1;
constexpr int MX_MAX_HEADER_BYTES = 512 << 20;

/* An element count fits size_t, padding included. Sizes and offsets in bytes are uint64_t. */
#define MX_MAX_ELEMENTS_LOG2 (sizeof(size_t) < sizeof(uint64_t) ? 31 : 48)
#define MX_MAX_ELEMENTS (UINT64_C(1) << MX_MAX_ELEMENTS_LOG2)

#define MX_HOST_IS_BIG_ENDIAN (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__)

static inline uint64_t mx_align_offset(uint64_t offset, uint64_t alignment)
{
    return (offset + alignment - 1) / alignment * alignment;
}

struct mx_shape {
    int rank;
    size_t sizes[MX_MAX_RANK];
};

[[nodiscard]] bool mx_shape_append(struct mx_shape *shape, uint64_t size,
                                   struct mxref_error *error);

/* Parses `text` of the form "128,512" or "128x512". */
[[nodiscard]] bool mx_shape_parse(struct mx_shape *shape, const char *text,
                                  struct mxref_error *error);

size_t mx_shape_count_elements(const struct mx_shape *shape);
bool mx_is_same_shape(const struct mx_shape *a, const struct mx_shape *b);

/* The size of the last dimension (-1) or of the one before (-2); 1 if there is none. */
static inline size_t mx_shape_get_size(const struct mx_shape *shape, int axis)
{
    const int index = shape->rank + axis;
    assert(index < MX_MAX_RANK);
    return index >= 0 ? shape->sizes[index] : 1;
}

struct mx_label {
    char text[256];
};

/* Formats the sizes as "128,512". */
struct mx_label mx_shape_format(const struct mx_shape *shape);

/* Copies `name` for a message: truncated, with '?' for each control character. */
struct mx_label mx_sanitize_name(const char *name);

bool mx_has_suffix(const char *text, const char *suffix);

struct mx_dtype {
    const char *name;      /* the safetensors name, or else ggml's */
    int element_count;     /* elements per storage unit */
    int bits;              /* bits per storage unit */
    int type;              /* an enum mx_type_id, or MX_NO_TYPE */
    const char *npy_descr; /* the .npy descr without its byte order, or nullptr */
    int ggml_type;         /* or -1 */
    enum {
        MX_DTYPE_NUMERIC,
        MX_DTYPE_RAW_BITS, /* may hold the codes of any type */
        MX_DTYPE_GGML_BLOCKS
    } content;
};

/* Whether `dtype` can hold narrow or packed elements. */
static inline bool mx_dtype_can_hold_codes(const struct mx_dtype *dtype)
{
    return dtype->content == MX_DTYPE_RAW_BITS ||
           (dtype->type != MX_NO_TYPE && !mx_is_wide_type(dtype->type));
}

/* Terminated by a row whose `name` is nullptr. */
extern const struct mx_dtype mx_dtypes[];

const struct mx_dtype *mx_find_dtype(const char *name);

/* The dtype that stores `type`; U8 or I8 if safetensors has none of whole bytes. */
const struct mx_dtype *mx_get_storage_dtype(const struct mx_type *type);

/* `shape` without its last `axis_count` axes. */
static inline struct mx_shape mx_shape_drop_axes(struct mx_shape shape, int axis_count)
{
    shape.rank = MX_MAX(shape.rank - axis_count, 0);
    return shape;
}

struct mx_array {
    char *name;
    const struct mx_dtype *dtype;
    struct mx_shape shape;
    bool is_big_endian, is_column_major;
    bool is_raw; /* a file of bytes, which has no shape of its own */

    const char *path;
    int descriptor; /* or -1: `path` is opened for each read, so that a shard holds no descriptor */
    uint64_t offset, size;

    uint8_t padding_byte; /* written to the bytes that hold no element */
};

/* Sets array->size from the shape and the dtype. */
[[nodiscard]] bool mx_array_compute_size(struct mx_array *array, struct mxref_error *error);

/* The size in bytes of the unit to which the byte order applies. */
static inline size_t mx_array_get_unit_size(const struct mx_array *array)
{
    return array->dtype->element_count > 1 ? 1 : mx_ceil_divide((size_t)array->dtype->bits, 8);
}

/* Fails unless `file` holds `size` bytes at `offset`. */
[[nodiscard]] bool mx_check_file_range(const struct mx_array *file, uint64_t offset, uint64_t size,
                                       struct mxref_error *error);

/* Converts `size` bytes of fields between little-endian and host byte order, in place. */
void mx_convert_little_endian(void *fields, size_t size, size_t field_size);

/*
 * Reads `size` bytes at `offset` as little-endian elements in their stored order. Bytes past the
 * end of `array` read as zero.
 */
[[nodiscard]] bool mx_array_read_stored(const struct mx_array *array, uint64_t offset, void *bytes,
                                        size_t size, struct mxref_error *error);

/* As mx_array_read_stored, but in row-major order. `offset` must start an element. */
[[nodiscard]] bool mx_array_read_bytes(const struct mx_array *array, uint64_t offset, void *bytes,
                                       size_t size, struct mxref_error *error);

/* As mx_array_read_bytes, but in host byte order. */
[[nodiscard]] bool mx_array_read(const struct mx_array *array, uint64_t offset, void *elements,
                                 size_t size, struct mxref_error *error);

/* Writes bytes unchanged. */
[[nodiscard]] bool mx_array_write(const struct mx_array *array, uint64_t offset, const void *bytes,
                                  size_t size, struct mxref_error *error);

/* Writes host-order fields of `field_size` bytes as little-endian. */
[[nodiscard]] bool mx_array_write_fields(const struct mx_array *array, uint64_t offset,
                                         const void *fields, size_t size, size_t field_size,
                                         struct mxref_error *error);

#endif
