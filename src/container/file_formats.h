/* Reads and writes the headers of .npy, safetensors and GGUF files. */
#ifndef MX_CONTAINER_FILE_FORMATS_H
#define MX_CONTAINER_FILE_FORMATS_H

#include <stdio.h>

#include "container/array_table.h"

/* Each parses the header of `file`, and appends its arrays to `checkpoint`. */
[[nodiscard]] bool mx_read_npy(struct mx_checkpoint *checkpoint, const struct mx_array *file,
                               struct mxref_error *error);
[[nodiscard]] bool mx_read_safetensors(struct mx_checkpoint *checkpoint,
                                       const struct mx_array *file, struct mxref_error *error);
[[nodiscard]] bool mx_read_gguf(struct mx_checkpoint *checkpoint, const struct mx_array *file,
                                struct mxref_error *error);

struct mx_container_contents {
    struct mx_array **arrays;
    size_t array_count;
    json_t *metadata;
    const struct mx_checkpoint *source; /* its metadata is copied; may be nullptr */
    bool is_partial;                    /* omits tensors of `source`, so is not a model */
    int gguf_file_type;                 /* replaces the source's general.file_type, unless -1 */
};

/* Each writes the header to `out`, and sets each array's offset relative to the header's end. */
[[nodiscard]] bool mx_write_npy_header(FILE *out, struct mx_container_contents *contents,
                                       struct mxref_error *error);
[[nodiscard]] bool mx_write_safetensors_header(FILE *out, struct mx_container_contents *contents,
                                               struct mxref_error *error);
[[nodiscard]] bool mx_write_gguf_header(FILE *out, struct mx_container_contents *contents,
                                        struct mxref_error *error);

/* The alignment in bytes of each array in a GGUF file of `contents`. */
uint64_t mx_get_gguf_alignment(const struct mx_container_contents *contents);

#endif
