/* A checkpoint's table of arrays: the header parsers fill it, and callers look names up in it. */
#ifndef MX_CONTAINER_ARRAY_TABLE_H
#define MX_CONTAINER_ARRAY_TABLE_H

#include <jansson.h>

#include "container/array.h"

enum mx_container {
    MX_CONTAINER_SAFETENSORS,
    MX_CONTAINER_GGUF,
    MX_CONTAINER_NPY,
    MX_CONTAINER_RAW
};

constexpr int MX_MAX_ARRAYS = 1 << 22;

/* The arrays of a file, or of all the shards of a model. */
struct mx_checkpoint {
    enum mx_container container;
    struct mx_array *files; /* each as one raw array; files[0] is the path that was opened */
    size_t file_count;
    struct mx_array *arrays; /* sorted by name */
    size_t array_count, name_bytes;

    json_t *metadata; /* of safetensors */
    struct mx_gguf_metadata {
        uint64_t key_count, alignment, split_count;
        bool is_big_endian, has_architecture;
    } gguf;
};

void mx_checkpoint_close(struct mx_checkpoint *checkpoint);

/* Appends a zeroed array that is stored in `file`. The result is valid until the next call. */
struct mx_array *mx_add_array(struct mx_checkpoint *checkpoint, const struct mx_array *file,
                              const char *name, size_t name_length, struct mxref_error *error);

/*
 * Fails if the arrays from `first_index` on overlap, start before `data_offset`, or exceed the last
 * file. If `requires_contiguous`, they must also cover the rest of that file.
 */
[[nodiscard]] bool mx_check_extents(struct mx_checkpoint *checkpoint, size_t first_index,
                                    uint64_t data_offset, bool requires_contiguous,
                                    struct mxref_error *error);

/* The qsort comparator of struct mx_array. */
int mx_compare_array_names(const void *a, const void *b);

/* Sorts the arrays from `first_index` on by name. Fails on a duplicate name. */
[[nodiscard]] bool mx_sort_arrays(struct mx_checkpoint *checkpoint, size_t first_index,
                                  struct mxref_error *error);

/* Both return nullptr if no array has `name`. The range must be sorted. */
const struct mx_array *mx_find_array(const struct mx_checkpoint *checkpoint, const char *name);
const struct mx_array *mx_find_array_in_range(const struct mx_checkpoint *checkpoint,
                                              size_t first_index, size_t end_index,
                                              const char *name);

#endif
