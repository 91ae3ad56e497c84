/* Creates the output file and its header, and copies arrays into it. */
#include "tensor/layout/writer.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

constexpr int COPY_BUFFER_SIZE = 1 << 18;

enum mx_container mx_infer_container(const char *path, enum mx_container fallback)
{
    static const struct {
        const char *extension;
        enum mx_container container;
    } extensions[] = {{".safetensors", MX_CONTAINER_SAFETENSORS},
                      {".gguf", MX_CONTAINER_GGUF},
                      {".npy", MX_CONTAINER_NPY},
                      {".bin", MX_CONTAINER_RAW},
                      {".raw", MX_CONTAINER_RAW}};
    for (size_t i = 0; i < MX_ARRAY_SIZE(extensions); i++)
        if (mx_has_suffix(path, extensions[i].extension))
            return extensions[i].container;
    return fallback;
}

struct mx_writer mx_writer_create(enum mx_container container, enum mx_library library,
                                  const struct mx_checkpoint *source)
{
    json_t *metadata = source ? json_copy(source->metadata) : json_object();
    if (library == MX_LIBRARY_MLX || !json_object_get(metadata, "format"))
        json_object_set_new(metadata, "format",
                            json_string(library == MX_LIBRARY_MLX ? "mlx" : "pt"));
    const bool has_torchao_names =
        library == MX_LIBRARY_TORCHAO || json_object_get(metadata, "tensor_names");
    return (struct mx_writer){
        .container = container,
        .library = library,
        .contents = {.metadata = metadata, .source = source, .gguf_file_type = -1},
        .torchao_names = has_torchao_names ? json_array() : nullptr};
}

void mx_writer_free(struct mx_writer *writer)
{
    for (size_t i = 0; i < writer->contents.array_count; i++)
        free(writer->contents.arrays[i]);
    free(writer->contents.arrays);
    json_decref(writer->contents.metadata);
    json_decref(writer->torchao_names);
    if (writer->spool)
        fclose(writer->spool);
    *writer = (struct mx_writer){0};
}

struct mx_array *mx_writer_add_array(struct mx_writer *writer, const char *name,
                                     const struct mx_dtype *dtype, const struct mx_shape *shape,
                                     struct mxref_error *error)
{
    struct mx_container_contents *contents = &writer->contents;
    struct mx_array **arrays =
        mx_grow_array(contents->arrays, contents->array_count, sizeof(void *), error);
    contents->arrays = arrays ? arrays : contents->arrays;
    struct mx_array *array =
        arrays ? mx_allocate(1, sizeof *array + strlen(name) + 1, error) : nullptr;
    if (!array)
        return nullptr;
    arrays[contents->array_count++] = array;
    *array = (struct mx_array){
        .name = memcpy(array + 1, name, strlen(name)), .dtype = dtype, .shape = *shape};
    return mx_array_compute_size(array, error) ? array : nullptr;
}

void mx_writer_register_copy(struct mx_writer *writer, const char *name)
{
    /* torchao returns an unlisted array unchanged. */
    if (!writer->torchao_names || !strchr(name, '.'))
        return;
    json_array_append_new(writer->torchao_names, json_string(name));
    if (!json_object_get(writer->contents.metadata, name))
        json_object_set_new(writer->contents.metadata, name,
                            json_string("{\"_type\": \"Tensor\"}"));
}

static int compare_names(const void *a, const void *b)
{
    return strcmp((*(struct mx_array *const *)a)->name, (*(struct mx_array *const *)b)->name);
}

static bool check_unique_names(const struct mx_container_contents *contents,
                               struct mxref_error *error)
{
    if (contents->array_count < 2)
        return true;
    [[gnu::cleanup(mx_free_pointer)]] struct mx_array **sorted =
        mx_allocate(contents->array_count, sizeof(void *), error);
    if (!sorted)
        return false;
    memcpy(sorted, contents->arrays, contents->array_count * sizeof(void *));
    qsort(sorted, contents->array_count, sizeof(void *), compare_names);
    for (size_t i = 1; i < contents->array_count; i++)
        if (compare_names(&sorted[i - 1], &sorted[i]) == 0)
            return MX_FAIL(error, "the output would have two arrays named '%s'",
                           mx_sanitize_name(sorted[i]->name).text);
    return true;
}

static bool write_header(struct mx_writer *writer, FILE *out, struct mxref_error *error)
{
    if (writer->torchao_names) {
        char *names = json_dumps(writer->torchao_names, 0);
        json_object_set_new(writer->contents.metadata, "tensor_names", json_string(names));
        free(names);
    }
    switch (writer->container) {
    case MX_CONTAINER_SAFETENSORS:
        return mx_write_safetensors_header(out, &writer->contents, error);
    case MX_CONTAINER_GGUF:
        return mx_write_gguf_header(out, &writer->contents, error);
    case MX_CONTAINER_NPY:
        return mx_write_npy_header(out, &writer->contents, error);
    case MX_CONTAINER_RAW:
        break;
    }
    return writer->contents.array_count == 1 ||
           MX_FAIL(error, "a raw file holds one array, not %zu: write a .safetensors file",
                   writer->contents.array_count);
}

/* A `padding_byte` of 0 needs no write, since a new file reads as zeros. */
static bool fill_with_padding(const struct mx_array *array, struct mxref_error *error)
{
    char bytes[1 << 14];
    for (uint64_t offset = 0; array->padding_byte && offset < array->size; offset += sizeof bytes)
        if (!mx_array_write(array, offset, memset(bytes, array->padding_byte, sizeof bytes),
                            MX_MIN(sizeof bytes, array->size - offset), error))
            return false;
    return true;
}

bool mx_writer_start(struct mx_writer *writer, struct mx_output *output, struct mxref_error *error)
{
    struct mx_container_contents *contents = &writer->contents;
    writer->output = output;
    FILE *out = output->temporary_path[0] ? output->stream : (writer->spool = tmpfile());
    if (!out)
        return MX_FAIL(error, "cannot make a temporary file: %s", strerror(errno));
    if (!check_unique_names(contents, error) || !write_header(writer, out, error))
        return false;
    const uint64_t data_offset = (uint64_t)ftello(out);
    const uint64_t alignment =
        writer->container == MX_CONTAINER_GGUF ? mx_get_gguf_alignment(contents) : 1;
    uint64_t file_size = data_offset;
    for (size_t i = 0; i < contents->array_count; i++) {
        struct mx_array *array = contents->arrays[i];
        array->path = output->name;
        array->descriptor = fileno(out);
        array->offset += data_offset;
        file_size = MX_MAX(file_size, array->offset + mx_align_offset(array->size, alignment));
    }
    if (fflush(out) != 0 || ferror(out))
        return MX_FAIL(error, "cannot write %s: %s", output->name, strerror(errno));
    /* Preallocation speeds up the writes, and detects a full disk early. */
    const int allocation_errno =
        file_size > 0 ? posix_fallocate(fileno(out), 0, (off_t)file_size) : 0;
    if (allocation_errno != 0)
        return MX_FAIL(error, "cannot write %s: %s", output->name, strerror(allocation_errno));
    for (size_t i = 0; i < contents->array_count; i++)
        if (!fill_with_padding(contents->arrays[i], error))
            return false;
    return true;
}

bool mx_writer_finish(struct mx_writer *writer, struct mxref_error *error)
{
    if (!writer->spool)
        return true;
    char bytes[1 << 16];
    ssize_t read_size;
    for (off_t offset = 0;
         (read_size = pread(fileno(writer->spool), bytes, sizeof bytes, offset)) > 0;
         offset += read_size)
        if (!mx_output_write(writer->output, bytes, (size_t)read_size, error))
            return false;
    return read_size == 0 || MX_FAIL(error, "cannot read a temporary file: %s", strerror(errno));
}

bool mx_writer_write_tensor(struct mx_writer *writer, struct mx_output *output,
                            const struct mx_tensor *tensor, struct mx_work_context work,
                            mx_region_visitor *visit, void *context, struct mxref_error *error)
{
    const struct mx_tensor_walk walk = {.tensor = tensor,
                                        .region = mx_get_full_region(tensor),
                                        .requires_full_rows = true,
                                        .visit = visit,
                                        .context = context};
    mx_add_progress_total(work, mx_shape_count_elements(&tensor->shape));
    return mx_writer_start(writer, output, error) && mx_walk_tensor(work, &walk, error) &&
           mx_writer_finish(writer, error);
}

bool mx_copy_array(struct mx_work_context work, const struct mx_array *destination,
                   const struct mx_array *source, struct mxref_error *error)
{
    [[gnu::cleanup(mx_free_pointer)]] char *bytes =
        mx_allocate(MX_MIN(COPY_BUFFER_SIZE, source->size), 1, error);
    if (!bytes)
        return false;
    for (uint64_t offset = 0; offset < source->size; offset += COPY_BUFFER_SIZE) {
        const size_t size = MX_MIN(COPY_BUFFER_SIZE, source->size - offset);
        if (!mx_array_read_bytes(source, offset, bytes, size, error) ||
            !mx_array_write(destination, offset, bytes, size, error))
            return false;
        mx_advance_progress(work, size);
    }
    return true;
}

bool mx_write_tensor_scale(const struct mx_tensor *tensor, float scale, struct mxref_error *error)
{
    const struct mx_array *array = tensor->tensor_scales;
    for (uint64_t offset = 0; array && offset < array->size; offset += sizeof scale)
        if (!mx_array_write_fields(array, offset, &scale, sizeof scale, sizeof scale, error))
            return false;
    return true;
}
