/* Shapes, the dtype table, and file I/O for arrays. */
#include "container/array.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "format/key_text.h"

/* clang-format off */
#define GGML(name, id, elements, bytes) {name, elements, 8 * (bytes), MX_NO_TYPE, nullptr, id, MX_DTYPE_GGML_BLOCKS}
const struct mx_dtype mx_dtypes[] = {
    {"F32",         1, 32, MX_F32,      "f4",  0, MX_DTYPE_NUMERIC},
    {"F16",         1, 16, MX_F16,      "f2",  1, MX_DTYPE_NUMERIC},
    {"F64",         1, 64, MX_F64,      "f8", 28, MX_DTYPE_NUMERIC},
    {"BF16",        1, 16, MX_BF16,     nullptr, 30, MX_DTYPE_NUMERIC},
    {"F8_E4M3",     1,  8, MX_E4M3,     nullptr, -1, MX_DTYPE_NUMERIC},
    {"F8_E5M2",     1,  8, MX_E5M2,     "f1", -1, MX_DTYPE_NUMERIC},
    {"F8_E8M0",     1,  8, MX_E8M0,     nullptr, -1, MX_DTYPE_NUMERIC},
    {"F8_E4M3FNUZ", 1,  8, MX_E4M3FNUZ, nullptr, -1, MX_DTYPE_NUMERIC},
    {"F8_E5M2FNUZ", 1,  8, MX_E5M2FNUZ, nullptr, -1, MX_DTYPE_NUMERIC},
    {"F6_E2M3",     1,  6, MX_E2M3,     nullptr, -1, MX_DTYPE_NUMERIC},
    {"F6_E3M2",     1,  6, MX_E3M2,     nullptr, -1, MX_DTYPE_NUMERIC},
    {"F4",          1,  4, MX_E2M1,     nullptr, -1, MX_DTYPE_NUMERIC},
    {"U8",          1,  8, MX_NO_TYPE,  "u1", -1, MX_DTYPE_RAW_BITS},
    {"U16",         1, 16, MX_NO_TYPE,  "u2", -1, MX_DTYPE_RAW_BITS},
    {"U32",         1, 32, MX_NO_TYPE,  "u4", -1, MX_DTYPE_RAW_BITS},
    {"U64",         1, 64, MX_NO_TYPE,  "u8", -1, MX_DTYPE_RAW_BITS},
    {"I8",          1,  8, MX_NO_TYPE,  "i1", 24, MX_DTYPE_RAW_BITS},
    {"I16",         1, 16, MX_NO_TYPE,  "i2", 25, MX_DTYPE_RAW_BITS},
    {"I32",         1, 32, MX_NO_TYPE,  "i4", 26, MX_DTYPE_RAW_BITS},
    {"I64",         1, 64, MX_NO_TYPE,  "i8", 27, MX_DTYPE_RAW_BITS},
    {"V1",          1,  8, MX_NO_TYPE,  "V1", -1, MX_DTYPE_RAW_BITS},
    {"V2",          1, 16, MX_NO_TYPE,  "V2", -1, MX_DTYPE_RAW_BITS},
    {"BOOL",        1,  8, MX_NO_TYPE,  "b1", -1, MX_DTYPE_NUMERIC},
    {"C64",         1, 64, MX_NO_TYPE,  nullptr, -1, MX_DTYPE_NUMERIC},
    GGML("MXFP4", 39, 32, 17),    GGML("NVFP4", 40, 64, 36),    GGML("Q4_0", 2, 32, 18),
    GGML("Q4_1", 3, 32, 20),      GGML("Q5_0", 6, 32, 22),      GGML("Q5_1", 7, 32, 24),
    GGML("Q8_0", 8, 32, 34),      GGML("Q8_1", 9, 32, 36),      GGML("Q2_K", 10, 256, 84),
    GGML("Q3_K", 11, 256, 110),   GGML("Q4_K", 12, 256, 144),   GGML("Q5_K", 13, 256, 176),
    GGML("Q6_K", 14, 256, 210),   GGML("Q8_K", 15, 256, 292),   GGML("IQ2_XXS", 16, 256, 66),
    GGML("IQ2_XS", 17, 256, 74),  GGML("IQ3_XXS", 18, 256, 98), GGML("IQ1_S", 19, 256, 50),
    GGML("IQ4_NL", 20, 32, 18),   GGML("IQ3_S", 21, 256, 110),  GGML("IQ2_S", 22, 256, 82),
    GGML("IQ4_XS", 23, 256, 136), GGML("IQ1_M", 29, 256, 56),   GGML("TQ1_0", 34, 256, 54),
    GGML("TQ2_0", 35, 256, 66),   GGML("Q1_0", 41, 128, 18),    GGML("Q2_0", 42, 64, 18),
    GGML("unknown", -1, 1, 0),
    {0},
};
/* clang-format on */

const struct mx_dtype *mx_find_dtype(const char *name)
{
    for (const struct mx_dtype *dtype = mx_dtypes; dtype->name; dtype++)
        if (strcmp(dtype->name, name) == 0)
            return dtype;
    return nullptr;
}

const struct mx_dtype *mx_get_storage_dtype(const struct mx_type *type)
{
    const int id = type == &mx_types[MX_UE4M3] ? MX_E4M3 : (int)(type - mx_types);
    for (const struct mx_dtype *dtype = mx_dtypes; dtype->name; dtype++)
        if (dtype->type == id && dtype->bits >= 8)
            return dtype;
    return mx_find_dtype(type->is_integer ? "I8" : "U8");
}

bool mx_shape_append(struct mx_shape *shape, uint64_t size, struct mxref_error *error)
{
    if (shape->rank == MX_MAX_RANK)
        return MX_FAIL(error, "the shape has more than %d dimensions", MX_MAX_RANK);
    uint64_t max_size = MX_MAX_ELEMENTS;
    for (int i = 0; i < shape->rank; i++)
        max_size /= MX_MAX(shape->sizes[i], 1);
    if (size > max_size)
        return MX_FAIL(error, "the shape overflows the limit of 2^%d elements",
                       MX_MAX_ELEMENTS_LOG2);
    shape->sizes[shape->rank++] = size;
    return true;
}

bool mx_shape_parse(struct mx_shape *shape, const char *text, struct mxref_error *error)
{
    *shape = (struct mx_shape){0};
    for (const char *cursor = text;; cursor++) {
        cursor += strspn(cursor, " ");
        const size_t length = strspn(cursor, "0123456789");
        uint64_t size = 0;
        const bool is_number = mx_parse_unsigned(&size, cursor, length);
        cursor += length;
        if (!is_number || (*cursor && *cursor != ',' && *cursor != 'x'))
            return MX_FAIL(error, "the shape '%s' is invalid; expected sizes such as 128,512",
                           mx_make_excerpt(text, strlen(text)).text);
        if (!mx_shape_append(shape, size, error))
            return false;
        if (!*cursor)
            return true;
    }
}

size_t mx_shape_count_elements(const struct mx_shape *shape)
{
    size_t count = 1;
    for (int i = 0; i < shape->rank; i++)
        count *= shape->sizes[i];
    return count;
}

bool mx_is_same_shape(const struct mx_shape *a, const struct mx_shape *b)
{
    return a->rank == b->rank && memcmp(a->sizes, b->sizes, a->rank * sizeof *a->sizes) == 0;
}

struct mx_label mx_shape_format(const struct mx_shape *shape)
{
    struct mx_label label = {""};
    for (int i = 0, length = 0; i < shape->rank; i++)
        length += snprintf(label.text + length, sizeof label.text - (size_t)length,
                           i ? ",%zu" : "%zu", shape->sizes[i]);
    return label;
}

struct mx_label mx_sanitize_name(const char *name)
{
    struct mx_label label;
    snprintf(label.text, sizeof label.text, "%s", name);
    for (unsigned char *byte = (unsigned char *)label.text; *byte; byte++) {
        if (*byte == 0xc2 && byte[1] >= 0x80 && byte[1] < 0xa0) /* the C1 controls */
            byte[0] = byte[1] = '?';
        if (*byte < ' ' || *byte == 0x7f)
            *byte = '?';
    }
    return label;
}

bool mx_has_suffix(const char *text, const char *suffix)
{
    return strlen(text) >= strlen(suffix) &&
           strcmp(text + strlen(text) - strlen(suffix), suffix) == 0;
}

bool mx_array_compute_size(struct mx_array *array, struct mxref_error *error)
{
    const struct mx_dtype *dtype = array->dtype;
    const uint64_t bits =
        (uint64_t)mx_shape_count_elements(&array->shape) / dtype->element_count * dtype->bits;
    array->size = bits / 8;
    return (bits % 8 == 0 && mx_shape_get_size(&array->shape, -1) % dtype->element_count == 0) ||
           MX_FAIL(error, "the shape [%s] does not fill whole %s of %s",
                   mx_shape_format(&array->shape).text, bits % 8 ? "bytes" : "blocks", dtype->name);
}

bool mx_check_file_range(const struct mx_array *file, uint64_t offset, uint64_t size,
                         struct mxref_error *error)
{
    return (offset <= file->size && size <= file->size - offset) ||
           MX_FAIL(error,
                   "the file is truncated, or its header is invalid: it has %" PRIu64
                   " bytes, too few for %" PRIu64 " at offset %" PRIu64,
                   file->size, size, offset);
}

static void swap_bytes(uint8_t *bytes, size_t size, size_t unit_size)
{
    for (uint8_t *word = bytes; word + unit_size <= bytes + size; word += unit_size) {
        for (size_t i = 0; i < unit_size / 2; i++) {
            const uint8_t first = word[i];
            word[i] = word[unit_size - 1 - i];
            word[unit_size - 1 - i] = first;
        }
    }
}

void mx_convert_little_endian(void *fields, size_t size, size_t field_size)
{
    if (MX_HOST_IS_BIG_ENDIAN)
        swap_bytes(fields, size, field_size);
}

static bool read_file_range(int descriptor, const char *path, uint64_t offset, char *bytes,
                            size_t size, struct mxref_error *error)
{
    for (size_t position = 0; position < size;) {
        const ssize_t read_size =
            descriptor < 0
                ? -1
                : pread(descriptor, bytes + position, size - position, (off_t)(offset + position));
        if (read_size <= 0)
            return MX_FAIL(error, "cannot read %s: %s", mx_sanitize_name(path).text,
                           read_size ? strerror(errno) : "unexpected end of file");
        position += (size_t)read_size;
    }
    return true;
}

bool mx_array_read_stored(const struct mx_array *array, uint64_t offset, void *bytes, size_t size,
                          struct mxref_error *error)
{
    const size_t stored_size = offset < array->size ? MX_MIN(size, array->size - offset) : 0;
    memset((char *)bytes + stored_size, 0, size - stored_size);
    const int descriptor = array->descriptor >= 0
                               ? array->descriptor
                               : open(array->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    const bool ok =
        read_file_range(descriptor, array->path, array->offset + offset, bytes, stored_size, error);
    if (descriptor != array->descriptor)
        close(descriptor);
    if (array->is_big_endian)
        swap_bytes(bytes, stored_size, mx_array_get_unit_size(array));
    return ok;
}

bool mx_array_read_bytes(const struct mx_array *array, uint64_t offset, void *bytes, size_t size,
                         struct mxref_error *error)
{
    if (!array->is_column_major)
        return mx_array_read_stored(array, offset, bytes, size, error);
    const size_t unit_size = mx_array_get_unit_size(array);
    for (size_t position = 0; position < size; position += unit_size) {
        uint64_t quotient = (offset + position) / unit_size, index = 0;
        for (int i = array->shape.rank; i-- > 0; quotient /= array->shape.sizes[i])
            index = index * array->shape.sizes[i] + quotient % array->shape.sizes[i];
        if (!mx_array_read_stored(array, index * unit_size, (char *)bytes + position,
                                  MX_MIN(unit_size, size - position), error))
            return false;
    }
    return true;
}

bool mx_array_read(const struct mx_array *array, uint64_t offset, void *elements, size_t size,
                   struct mxref_error *error)
{
    if (!mx_array_read_bytes(array, offset, elements, size, error))
        return false;
    mx_convert_little_endian(elements, size, mx_array_get_unit_size(array));
    return true;
}

bool mx_array_write(const struct mx_array *array, uint64_t offset, const void *bytes, size_t size,
                    struct mxref_error *error)
{
    for (size_t position = 0; position < size;) {
        const ssize_t written_size =
            pwrite(array->descriptor, (const char *)bytes + position, size - position,
                   (off_t)(array->offset + offset + position));
        if (written_size <= 0)
            return MX_FAIL(error, "cannot write %s: %s", array->path, strerror(errno));
        position += (size_t)written_size;
    }
    return true;
}

bool mx_array_write_fields(const struct mx_array *array, uint64_t offset, const void *fields,
                           size_t size, size_t field_size, struct mxref_error *error)
{
    if (!MX_HOST_IS_BIG_ENDIAN || field_size == 1)
        return mx_array_write(array, offset, fields, size, error);
    uint8_t chunk[1 << 14];
    for (size_t position = 0; position < size; position += sizeof chunk) {
        const size_t chunk_size = MX_MIN(sizeof chunk, size - position);
        swap_bytes(memcpy(chunk, (const char *)fields + position, chunk_size), chunk_size,
                   field_size);
        if (!mx_array_write(array, offset + position, chunk, chunk_size, error))
            return false;
    }
    return true;
}
