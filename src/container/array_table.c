/* Adds, validates, sorts and finds the arrays of a checkpoint. */
#include "container/array_table.h"

#include <inttypes.h>
#include <unistd.h>

struct mx_array *mx_add_array(struct mx_checkpoint *checkpoint, const struct mx_array *file,
                              const char *name, size_t name_length, struct mxref_error *error)
{
    checkpoint->name_bytes += name_length;
    if (checkpoint->array_count == MX_MAX_ARRAYS || checkpoint->name_bytes > MX_MAX_HEADER_BYTES) {
        mx_error_set(error, "the checkpoint exceeds the limit of %d arrays or %d bytes of names",
                     MX_MAX_ARRAYS, MX_MAX_HEADER_BYTES);
        return nullptr;
    }
    struct mx_array *arrays =
        mx_grow_array(checkpoint->arrays, checkpoint->array_count, sizeof *arrays, error);
    if (!arrays)
        return nullptr;
    checkpoint->arrays = arrays;
    char *name_copy = mx_allocate(name_length + 1, 1, error);
    if (!name_copy)
        return nullptr;
    memcpy(name_copy, name, name_length);
    arrays[checkpoint->array_count] =
        (struct mx_array){.name = name_copy, .path = file->path, .descriptor = file->descriptor};
    return &arrays[checkpoint->array_count++];
}

static int compare_extents(const void *left, const void *right)
{
    const struct mx_array *a = left, *b = right;
    return a->offset != b->offset ? (a->offset > b->offset) - (a->offset < b->offset)
                                  : (a->size > b->size) - (a->size < b->size);
}

bool mx_check_extents(struct mx_checkpoint *checkpoint, size_t first_index, uint64_t data_offset,
                      bool requires_contiguous, struct mxref_error *error)
{
    const struct mx_array *file = &checkpoint->files[checkpoint->file_count - 1];
    if (first_index < checkpoint->array_count)
        qsort(checkpoint->arrays + first_index, checkpoint->array_count - first_index,
              sizeof *checkpoint->arrays, compare_extents);
    for (size_t i = first_index; i < checkpoint->array_count; i++) {
        const struct mx_array *array = &checkpoint->arrays[i];
        if (!mx_check_file_range(file, array->offset, array->size, error))
            return MX_FAIL_WITH_PREFIX(error, "'%s': ", mx_sanitize_name(array->name).text);
        if (array->offset < data_offset || (requires_contiguous && array->offset > data_offset))
            return MX_FAIL(error, "'%s' %s the data before it", mx_sanitize_name(array->name).text,
                           array->offset < data_offset ? "overlaps" : "leaves a gap after");
        data_offset = array->offset + array->size;
    }
    return !requires_contiguous || data_offset == file->size ||
           MX_FAIL(error, "%" PRIu64 " bytes follow the data that the header describes",
                   file->size - data_offset);
}

int mx_compare_array_names(const void *a, const void *b)
{
    return strcmp(((const struct mx_array *)a)->name, ((const struct mx_array *)b)->name);
}

bool mx_sort_arrays(struct mx_checkpoint *checkpoint, size_t first_index, struct mxref_error *error)
{
    struct mx_array *arrays = checkpoint->arrays;
    if (!arrays)
        return true;
    qsort(arrays + first_index, checkpoint->array_count - first_index, sizeof *arrays,
          mx_compare_array_names);
    for (size_t i = first_index + 1; i < checkpoint->array_count; i++)
        if (mx_compare_array_names(&arrays[i - 1], &arrays[i]) == 0)
            return MX_FAIL(error, "two arrays are named '%s'",
                           mx_sanitize_name(arrays[i].name).text);
    return true;
}

const struct mx_array *mx_find_array_in_range(const struct mx_checkpoint *checkpoint,
                                              size_t first_index, size_t end_index,
                                              const char *name)
{
    const struct mx_array key = {.name = (char *)name};
    return first_index < end_index
               ? bsearch(&key, checkpoint->arrays + first_index, end_index - first_index,
                         sizeof key, mx_compare_array_names)
               : nullptr;
}

void mx_checkpoint_close(struct mx_checkpoint *checkpoint)
{
    for (size_t i = 0; i < checkpoint->array_count; i++)
        free(checkpoint->arrays[i].name);
    for (size_t i = 0; i < checkpoint->file_count; i++) {
        free(checkpoint->files[i].name);
        if (checkpoint->files[i].descriptor >= 0)
            close(checkpoint->files[i].descriptor);
    }
    free(checkpoint->arrays);
    free(checkpoint->files);
    json_decref(checkpoint->metadata);
    *checkpoint = (struct mx_checkpoint){0};
}

const struct mx_array *mx_find_array(const struct mx_checkpoint *checkpoint, const char *name)
{
    return mx_find_array_in_range(checkpoint, 0, checkpoint->array_count, name);
}
