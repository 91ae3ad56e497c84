/* GGUF: metadata, a table of arrays, and the arrays, each aligned. */
#include <endian.h>
#include <inttypes.h>
#include <string.h>

#include "container/file_formats.h"

constexpr int TYPE_U16 = 2;
constexpr int TYPE_U32 = 4;
constexpr int TYPE_STRING = 8;
constexpr int TYPE_ARRAY = 9;
constexpr int METADATA_OFFSET = 24;
constexpr int DEFAULT_ALIGNMENT = 32;
constexpr int MAX_ALIGNMENT = 1 << 20;
constexpr int MAX_RANK = 4;
constexpr int MAX_NAME_BYTES = 63;
constexpr int MAX_NESTING_DEPTH = 8;

/* A buffered reader. After a failure it returns zeros, so `has_failed` can be tested later. */
struct gguf_cursor {
    const struct mx_array *file;
    uint64_t offset, buffer_start, buffer_end;
    bool is_big_endian, has_failed;
    struct mxref_error *error;
    uint8_t buffer[1 << 14];
};

static void skip_bytes(struct gguf_cursor *cursor, uint64_t size)
{
    cursor->has_failed = cursor->has_failed ||
                         !mx_check_file_range(cursor->file, cursor->offset, size, cursor->error);
    cursor->offset += size;
}

static void read_bytes(struct gguf_cursor *cursor, void *bytes, size_t size)
{
    const uint64_t offset = cursor->offset;
    skip_bytes(cursor, size);
    if (!cursor->has_failed && cursor->offset > cursor->buffer_end) {
        cursor->has_failed = !mx_array_read(cursor->file, offset, cursor->buffer,
                                            sizeof cursor->buffer, cursor->error);
        cursor->buffer_start = offset;
        cursor->buffer_end = offset + sizeof cursor->buffer;
    }
    if (cursor->has_failed)
        memset(bytes, 0, size);
    else
        memcpy(bytes, cursor->buffer + (offset - cursor->buffer_start), size);
}

static uint64_t read_integer(struct gguf_cursor *cursor, size_t size)
{
    uint64_t value = 0;
    read_bytes(cursor, &value, size);
    return cursor->is_big_endian ? be64toh(value) >> (64 - 8 * size) : le64toh(value);
}

/* Returns false if the string has a zero byte or is too long for `label`. */
static bool read_string(struct gguf_cursor *cursor, struct mx_label *label)
{
    const uint64_t length = read_integer(cursor, 8);
    *label = (struct mx_label){""};
    if (length < sizeof label->text)
        read_bytes(cursor, label->text, length);
    else
        skip_bytes(cursor, length);
    return strlen(label->text) == length;
}

static void skip_values(struct gguf_cursor *cursor, uint64_t type, uint64_t count, int depth)
{
    static const uint8_t min_value_sizes[] = {1, 1, 2, 2, 4, 4, 4, 1, 8, 12, 8, 8, 8};
    if (!cursor->has_failed && (type >= sizeof min_value_sizes || depth > MAX_NESTING_DEPTH))
        cursor->has_failed = !MX_FAIL(cursor->error,
                                      "a metadata value has type %" PRIu64
                                      " at depth %d; the maxima are type %zu and depth %d",
                                      type, depth, sizeof min_value_sizes - 1, MAX_NESTING_DEPTH);
    if (cursor->has_failed)
        return;
    if (count > cursor->file->size || (type != TYPE_STRING && type != TYPE_ARRAY)) {
        skip_bytes(cursor, count > cursor->file->size ? count : count * min_value_sizes[type]);
        return;
    }
    for (; count > 0 && !cursor->has_failed; count--) {
        const uint64_t element_type = type == TYPE_ARRAY ? read_integer(cursor, 4) : 0;
        skip_values(cursor, element_type, read_integer(cursor, 8), depth + 1);
    }
}

static bool read_metadata(struct gguf_cursor *cursor, struct mx_gguf_metadata *metadata)
{
    for (uint64_t i = 0; i < metadata->key_count && !cursor->has_failed; i++) {
        struct mx_label key;
        read_string(cursor, &key);
        const uint64_t type = read_integer(cursor, 4);
        if (strcmp(key.text, "general.alignment") == 0)
            metadata->alignment = type == TYPE_U32 ? read_integer(cursor, 4) : 0;
        else if (strcmp(key.text, "split.count") == 0 && type == TYPE_U16)
            metadata->split_count = read_integer(cursor, 2);
        else
            skip_values(cursor, type, 1, 0);
        metadata->has_architecture |= strcmp(key.text, "general.architecture") == 0;
        if (!cursor->has_failed &&
            (metadata->alignment == 0 || metadata->alignment > MAX_ALIGNMENT))
            return MX_FAIL(cursor->error, "general.alignment must be a u32 from 1 to %d",
                           MAX_ALIGNMENT);
    }
    return !cursor->has_failed;
}

static bool read_array_entry(struct gguf_cursor *cursor, struct mx_array *array, uint64_t alignment)
{
    const uint64_t rank = read_integer(cursor, 4);
    if (rank > MAX_RANK)
        return MX_FAIL(cursor->error, "it has %" PRIu64 " dimensions; GGUF allows 4", rank);
    uint64_t sizes[MAX_RANK];
    for (uint64_t i = rank; i-- > 0;)
        sizes[i] = read_integer(cursor, 8);
    const uint64_t type = read_integer(cursor, 4);
    array->offset = read_integer(cursor, 8);
    if (cursor->has_failed || !mx_check_file_range(cursor->file, array->offset, 0, cursor->error))
        return false;
    for (uint64_t i = 0; i < rank; i++)
        if (!mx_shape_append(&array->shape, sizes[i], cursor->error))
            return false;
    array->dtype = mx_find_dtype("unknown");
    for (const struct mx_dtype *dtype = mx_dtypes; dtype->name; dtype++)
        if (dtype->ggml_type >= 0 && (uint64_t)dtype->ggml_type == type)
            array->dtype = dtype;
    array->is_big_endian = cursor->is_big_endian && array->dtype->bits > 0;
    if (array->offset % alignment)
        return MX_FAIL(cursor->error,
                       "its offset %" PRIu64 " is not a multiple of the alignment %" PRIu64,
                       array->offset, alignment);
    return mx_array_compute_size(array, cursor->error);
}

bool mx_read_gguf(struct mx_checkpoint *checkpoint, const struct mx_array *file,
                  struct mxref_error *error)
{
    struct gguf_cursor cursor = {.file = file, .error = error};
    char magic[4];
    read_bytes(&cursor, magic, sizeof magic);
    uint32_t version = (uint32_t)read_integer(&cursor, 4);
    cursor.is_big_endian = version > UINT16_MAX;
    version = cursor.is_big_endian ? __builtin_bswap32(version) : version;
    if (!cursor.has_failed && (memcmp(magic, "GGUF", 4) != 0 || version < 2 || version > 3))
        return MX_FAIL(error, "this is not a GGUF file of version 2 or 3");
    const uint64_t array_count = read_integer(&cursor, 8);
    struct mx_gguf_metadata metadata = {.key_count = read_integer(&cursor, 8),
                                        .alignment = DEFAULT_ALIGNMENT,
                                        .is_big_endian = cursor.is_big_endian};
    if (!read_metadata(&cursor, &metadata))
        return false;
    if (checkpoint->file_count == 1)
        checkpoint->gguf = metadata;
    const size_t first_index = checkpoint->array_count;
    for (uint64_t i = 0; i < array_count; i++) {
        struct mx_label name;
        if (!read_string(&cursor, &name) || cursor.has_failed)
            return !cursor.has_failed &&
                   MX_FAIL(error, "a name has a zero byte, or over 255 bytes");
        struct mx_array *array =
            mx_add_array(checkpoint, file, name.text, strlen(name.text), error);
        if (!array || !read_array_entry(&cursor, array, metadata.alignment))
            return MX_FAIL_WITH_PREFIX(error, "'%s': ", mx_sanitize_name(name.text).text);
    }
    const uint64_t data_offset = mx_align_offset(cursor.offset, metadata.alignment);
    for (size_t i = first_index; i < checkpoint->array_count; i++)
        checkpoint->arrays[i].offset += data_offset;
    return mx_check_extents(checkpoint, first_index, data_offset, false, error);
}

static bool has_gguf_source(const struct mx_container_contents *contents)
{
    return contents->source && contents->source->container == MX_CONTAINER_GGUF;
}

uint64_t mx_get_gguf_alignment(const struct mx_container_contents *contents)
{
    return has_gguf_source(contents) ? contents->source->gguf.alignment : DEFAULT_ALIGNMENT;
}

static void write_integer(FILE *out, uint64_t value, size_t size)
{
    fwrite(&(uint64_t){htole64(value)}, size, 1, out);
}

static bool copy_range(FILE *out, const struct mx_array *file, uint64_t start, uint64_t end,
                       struct mxref_error *error)
{
    char bytes[1 << 14];
    for (uint64_t offset = start; offset < end; offset += sizeof bytes) {
        const size_t size = MX_MIN(sizeof bytes, end - offset);
        if (!mx_array_read(file, offset, bytes, size, error))
            return false;
        fwrite(bytes, 1, size, out);
    }
    return true;
}

/* Omits the split.* keys, since the output is one file. Patches the key count at the end. */
static bool copy_metadata(FILE *out, const struct mx_container_contents *contents,
                          struct mxref_error *error)
{
    const struct mx_checkpoint *source = contents->source;
    if (source->gguf.is_big_endian)
        return MX_FAIL(error, "the metadata of a big-endian GGUF file cannot be kept: "
                              "write a .safetensors file");
    if (source->gguf.has_architecture && !contents->is_partial &&
        source->gguf.split_count > source->file_count)
        return MX_FAIL(error,
                       "the source has split.count=%" PRIu64 ", but %zu of its parts were read; "
                       "the first must be named NAME-00001-of-%05" PRIu64 ".gguf",
                       source->gguf.split_count, source->file_count, source->gguf.split_count);
    struct gguf_cursor cursor = {.file = source->files, .offset = METADATA_OFFSET, .error = error};
    uint64_t entry_count = 0;
    for (uint64_t i = 0; i < source->gguf.key_count; i++) {
        const uint64_t start = cursor.offset;
        struct mx_label key;
        read_string(&cursor, &key);
        const uint64_t type = read_integer(&cursor, 4), value_start = cursor.offset;
        skip_values(&cursor, type, 1, 0);
        if (strncmp(key.text, "split.", strlen("split.")) == 0 ||
            (contents->is_partial && strcmp(key.text, "general.architecture") == 0))
            continue;
        const bool is_replaced = strcmp(key.text, "general.file_type") == 0 && type == TYPE_U32 &&
                                 contents->gguf_file_type >= 0;
        if (cursor.has_failed || !copy_range(out, source->files, start,
                                             is_replaced ? value_start : cursor.offset, error))
            return false;
        if (is_replaced)
            write_integer(out, (uint64_t)contents->gguf_file_type, 4);
        entry_count++;
    }
    const off_t end = ftello(out);
    fseeko(out, METADATA_OFFSET - 8, SEEK_SET);
    write_integer(out, entry_count, 8);
    fseeko(out, end, SEEK_SET);
    return !cursor.has_failed;
}

bool mx_write_gguf_header(FILE *out, struct mx_container_contents *contents,
                          struct mxref_error *error)
{
    const uint64_t alignment = mx_get_gguf_alignment(contents);
    fputs("GGUF", out);
    write_integer(out, 3, 4);
    write_integer(out, contents->array_count, 8);
    write_integer(out, 0, 8);
    if (has_gguf_source(contents) && !copy_metadata(out, contents, error))
        return false;
    for (uint64_t i = 0, offset = 0; i < contents->array_count; i++) {
        struct mx_array *array = contents->arrays[i];
        if (array->dtype->ggml_type < 0 || array->shape.rank > MAX_RANK ||
            strlen(array->name) > MAX_NAME_BYTES)
            return MX_FAIL(
                error,
                "GGUF cannot hold '%s', %s [%s]: it needs a ggml type, at most 4 dimensions "
                "and a name of at most 63 bytes",
                mx_sanitize_name(array->name).text, array->dtype->name,
                mx_shape_format(&array->shape).text);
        write_integer(out, strlen(array->name), 8);
        fputs(array->name, out);
        write_integer(out, (uint64_t)MX_MAX(array->shape.rank, 1), 4);
        for (int axis = 1; axis <= MX_MAX(array->shape.rank, 1); axis++)
            write_integer(out, mx_shape_get_size(&array->shape, -axis), 8);
        write_integer(out, (uint64_t)array->dtype->ggml_type, 4);
        write_integer(out, offset, 8);
        array->offset = offset;
        offset += mx_align_offset(array->size, alignment);
    }
    for (uint64_t offset = (uint64_t)ftello(out); offset % alignment; offset++)
        fputc(0, out);
    return true;
}
