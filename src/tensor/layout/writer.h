/* Writes a file of tensors: add the arrays, start, write their regions, then finish. */
#ifndef MX_TENSOR_LAYOUT_WRITER_H
#define MX_TENSOR_LAYOUT_WRITER_H

#include "base/output.h"
#include "container/file_formats.h"
#include "tensor/layout/conventions.h"
#include "tensor/layout/walk.h"

struct mx_writer {
    enum mx_container container;
    enum mx_library library;
    bool poisons_padding;   /* padding reads as NaN, or else as a number far from zero */
    bool has_matrix_scales; /* a batch gets a tensor scale for each matrix */
    struct mx_container_contents contents;
    json_t *torchao_names; /* the metadata tensor_names, or nullptr */
    struct mx_output *output;
    FILE *spool; /* a temporary file, if `output` cannot seek */
};

/* Returns the container for the extension of `path`, or `fallback`. */
enum mx_container mx_infer_container(const char *path, enum mx_container fallback);

/* `source`, whose metadata is copied, may be nullptr. */
struct mx_writer mx_writer_create(enum mx_container container, enum mx_library library,
                                  const struct mx_checkpoint *source);
void mx_writer_free(struct mx_writer *writer);

struct mx_array *mx_writer_add_array(struct mx_writer *writer, const char *name,
                                     const struct mx_dtype *dtype, const struct mx_shape *shape,
                                     struct mxref_error *error);

/* Lists an unquantized tensor in torchao's metadata, if the file has that. */
void mx_writer_register_copy(struct mx_writer *writer, const char *name);

/*
 * Initializes `tensor` from `description` and the library's defaults, and adds its arrays.
 * `source_type` is the type that it was quantized from, or nullptr.
 */
[[nodiscard]] bool mx_writer_add_tensor(struct mx_writer *writer, struct mx_tensor *tensor,
                                        const char *name, const struct mx_description *description,
                                        const struct mx_type *source_type,
                                        struct mxref_error *error);

/* Writes the header, allocates the file, and fills in the padding. */
[[nodiscard]] bool mx_writer_start(struct mx_writer *writer, struct mx_output *output,
                                   struct mxref_error *error);
[[nodiscard]] bool mx_writer_finish(struct mx_writer *writer, struct mxref_error *error);

/* Starts, writes and finishes a file of one tensor. `visit` writes full rows and tensor scales. */
[[nodiscard]] bool mx_writer_write_tensor(struct mx_writer *writer, struct mx_output *output,
                                          const struct mx_tensor *tensor,
                                          struct mx_work_context work, mx_region_visitor *visit,
                                          void *context, struct mxref_error *error);

/* Copies the elements in row-major, little-endian order. Progress counts bytes. */
[[nodiscard]] bool mx_copy_array(struct mx_work_context work, const struct mx_array *destination,
                                 const struct mx_array *source, struct mxref_error *error);

/* Writes `scale` to each element of tensor->tensor_scales, if there is such an array. */
[[nodiscard]] bool mx_write_tensor_scale(const struct mx_tensor *tensor, float scale,
                                         struct mxref_error *error);

#endif
