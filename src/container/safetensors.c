/* safetensors: the length of a JSON header, that header, and the arrays end to end. */
#include <endian.h>
#include <inttypes.h>
#include <string.h>

#include "container/file_formats.h"
#include "container/json_members.h"

constexpr int MAX_WRITTEN_HEADER_BYTES = 100000000; /* the safetensors library reads no more */
constexpr int METADATA_NODE_BYTES = 128; /* memory per metadata entry, besides its text */
constexpr int ALIGNMENT = 8;

struct safetensors_reader {
    struct mx_checkpoint *checkpoint;
    const struct mx_array *file;
    uint64_t data_offset;
    json_t *metadata; /* of this file alone */
};

static bool is_safetensors_dtype(const struct mx_dtype *dtype)
{
    return dtype && dtype->content != MX_DTYPE_GGML_BLOCKS && dtype->name[0] != 'V';
}

static bool parse_array(struct mx_array *array, json_t *entry, uint64_t data_offset,
                        struct mxref_error *error)
{
    const char *dtype = nullptr;
    json_t *shape = nullptr, *size;
    json_int_t begin = 0, end = 0;
    if (json_unpack(entry, "{s:s,s:o,s:[II!]}", "dtype", &dtype, "shape", &shape, "data_offsets",
                    &begin, &end) != 0 ||
        !json_is_array(shape) || begin < 0 || end < begin)
        return MX_FAIL(error, "it needs a dtype, a shape, and two data_offsets in order");
    array->dtype = mx_find_dtype(dtype);
    if (!is_safetensors_dtype(array->dtype))
        return MX_FAIL(error, "the dtype '%s' is unknown", mx_sanitize_name(dtype).text);
    size_t index;
    json_array_foreach(shape, index, size)
    {
        if (!json_is_integer(size) || json_integer_value(size) < 0)
            return MX_FAIL(error, "the shape is not a list of sizes");
        if (!mx_shape_append(&array->shape, (uint64_t)json_integer_value(size), error))
            return false;
    }
    array->offset = data_offset + (uint64_t)begin;
    return mx_array_compute_size(array, error) &&
           (array->size == (uint64_t)(end - begin) ||
            MX_FAIL(error, "%s [%s] takes %" PRIu64 " bytes, but its offsets span %" PRIu64, dtype,
                    mx_shape_format(&array->shape).text, array->size, (uint64_t)(end - begin)));
}

static bool read_metadata_member(void *context, const char *key, struct mx_json_span text,
                                 struct mxref_error *error)
{
    struct safetensors_reader *reader = context;
    struct mx_checkpoint *checkpoint = reader->checkpoint;
    if (json_object_get(reader->metadata, key))
        return MX_FAIL(error, "the metadata has the duplicate key '%s'",
                       mx_sanitize_name(key).text);
    json_t *value = mx_parse_json(text, error);
    if (!value)
        return MX_FAIL_WITH_PREFIX(error, "the metadata '%s': ", mx_sanitize_name(key).text);
    if (json_object_set_new(reader->metadata, key, value) != 0)
        return MX_FAIL(error, "out of memory");
    if (!json_is_string(value))
        return MX_FAIL(error, "the metadata '%s' is not a string", mx_sanitize_name(key).text);
    if (!json_object_get(checkpoint->metadata, key))
        checkpoint->name_bytes += strlen(key) + json_string_length(value) + METADATA_NODE_BYTES;
    return checkpoint->name_bytes <= MX_MAX_HEADER_BYTES ||
           MX_FAIL(error, "the metadata is over the limit of %d bytes", MX_MAX_HEADER_BYTES);
}

static bool read_header_member(void *context, const char *key, struct mx_json_span text,
                               struct mxref_error *error)
{
    struct safetensors_reader *reader = context;
    const bool is_metadata = strcmp(key, "__metadata__") == 0;
    if (is_metadata && *text.start == '{')
        return mx_visit_json_members(text, read_metadata_member, reader, error);
    json_t *value = mx_parse_json(text, error);
    bool ok = value != nullptr;
    if (ok && !is_metadata) { /* MLX writes null metadata */
        struct mx_array *array =
            mx_add_array(reader->checkpoint, reader->file, key, strlen(key), error);
        ok = array && parse_array(array, value, reader->data_offset, error);
    }
    json_decref(value);
    return ok || MX_FAIL_WITH_PREFIX(error, "'%s': ", mx_sanitize_name(key).text);
}

bool mx_read_safetensors(struct mx_checkpoint *checkpoint, const struct mx_array *file,
                         struct mxref_error *error)
{
    uint64_t header_size = 0;
    if (!mx_check_file_range(file, 0, sizeof header_size, error) ||
        !mx_array_read(file, 0, &header_size, sizeof header_size, error))
        return false;
    header_size = le64toh(header_size);
    const size_t first_index = checkpoint->array_count;
    struct safetensors_reader reader = {.checkpoint = checkpoint,
                                        .file = file,
                                        .data_offset = sizeof header_size + header_size,
                                        .metadata = json_object()};
    const bool ok = mx_visit_json_file(file, sizeof header_size, header_size, read_header_member,
                                       &reader, error) &&
                    (json_object_update(checkpoint->metadata, reader.metadata) == 0 ||
                     MX_FAIL(error, "out of memory")) &&
                    mx_check_extents(checkpoint, first_index, reader.data_offset, true, error);
    json_decref(reader.metadata);
    return ok;
}

static bool write_entry(FILE *out, const struct mx_array *array, struct mxref_error *error)
{
    json_t *name = json_string(array->name);
    if (!name || !is_safetensors_dtype(array->dtype)) {
        json_decref(name);
        return MX_FAIL(error, "safetensors cannot hold '%s', of type %s: write a .gguf file",
                       mx_sanitize_name(array->name).text, array->dtype->name);
    }
    fputc(',', out);
    json_dumpf(name, out, JSON_ENCODE_ANY);
    json_decref(name);
    fprintf(out, ":{\"dtype\":\"%s\",\"shape\":[%s],\"data_offsets\":[%" PRIu64 ",%" PRIu64 "]}",
            array->dtype->name, mx_shape_format(&array->shape).text, array->offset,
            array->offset + array->size);
    return true;
}

/* Writes one entry at a time: a JSON tree of all entries would exceed the memory bound. */
bool mx_write_safetensors_header(FILE *out, struct mx_container_contents *contents,
                                 struct mxref_error *error)
{
    uint64_t header_size = 0, offset = 0;
    fwrite(&header_size, sizeof header_size, 1, out);
    fputs("{\"__metadata__\":", out);
    json_dumpf(contents->metadata, out, JSON_COMPACT | JSON_SORT_KEYS);
    /* In descending order of unit size, so that every array is aligned. */
    for (size_t unit_size = ALIGNMENT; unit_size > 0; unit_size /= 2) {
        for (size_t i = 0; i < contents->array_count; i++) {
            struct mx_array *array = contents->arrays[i];
            if (MX_MAX(mx_array_get_unit_size(array), 1) != unit_size)
                continue;
            array->offset = offset;
            offset += array->size;
            if (!write_entry(out, array, error))
                return false;
        }
    }
    fputc('}', out);
    fprintf(out, "%*s", (int)(-ftello(out) & (ALIGNMENT - 1)), "");
    const off_t end = ftello(out);
    header_size = (uint64_t)end - sizeof header_size;
    fseeko(out, 0, SEEK_SET);
    fwrite(&(uint64_t){htole64(header_size)}, sizeof header_size, 1, out);
    fseeko(out, end, SEEK_SET);
    return header_size <= MAX_WRITTEN_HEADER_BYTES ||
           MX_FAIL(error,
                   "the header would have %" PRIu64 " bytes, over safetensors' limit of %d: "
                   "convert each shard by itself",
                   header_size, MAX_WRITTEN_HEADER_BYTES);
}
