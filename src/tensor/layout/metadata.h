/* What a file states about a tensor's layout, in the notation of mxref, torchao or ComfyUI. */
#ifndef MX_TENSOR_LAYOUT_METADATA_H
#define MX_TENSOR_LAYOUT_METADATA_H

#include "tensor/layout/entry.h"

#define MX_COMFY_METADATA_KEY "_quantization_metadata"

/* Returns the array P.comfy_quant if `elements_name` is P.weight, or nullptr. */
const struct mx_array *mx_find_comfy_descriptor(const struct mx_checkpoint *checkpoint,
                                                const char *elements_name);

/* Sets input->comfy_metadata. */
[[nodiscard]] bool mx_parse_comfy_metadata(struct mx_input *input, struct mxref_error *error);

/* Whether mxref recorded the layout of this entry. */
bool mx_has_layout_key(const struct mx_input *input, const struct mx_tensor_entry *entry);

/* The layout that mxref recorded: empty if it is absent or invalid, or under scales=none. */
struct mx_description mx_get_recorded_layout(const struct mx_input *input,
                                             const struct mx_tensor_entry *entry);

/*
 * Sets `description` from the file alone: its dtypes, its convention and any of the three
 * notations.
 */
[[nodiscard]] bool mx_read_layout_metadata(struct mx_description *description,
                                           const struct mx_input *input,
                                           const struct mx_tensor_entry *entry,
                                           struct mxref_error *error);

#endif
