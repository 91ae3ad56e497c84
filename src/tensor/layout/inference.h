/* Infers the layout of an entry from its dtypes, shapes and metadata, and from options. */
#ifndef MX_TENSOR_LAYOUT_INFERENCE_H
#define MX_TENSOR_LAYOUT_INFERENCE_H

#include "tensor/layout/entry.h"

/*
 * Sets `tensor` to a view of `entry`. If the layout is ambiguous, `error` names the option that
 * specifies it.
 */
[[nodiscard]] bool mx_input_resolve_tensor(const struct mx_input *input,
                                           const struct mx_tensor_entry *entry,
                                           struct mx_tensor *tensor, struct mxref_error *error);

/* For an entry that is copied or skipped: fails if it has scales and cannot be decoded. */
[[nodiscard]] bool mx_check_entry_scales(const struct mx_input *input,
                                         const struct mx_tensor_entry *entry,
                                         struct mxref_error *error);

#endif
