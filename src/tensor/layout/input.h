/* Opens a tensor argument, and groups the arrays of its file into tensors. */
#ifndef MX_TENSOR_LAYOUT_INPUT_H
#define MX_TENSOR_LAYOUT_INPUT_H

#include "tensor/layout/inference.h"

/* `argument` is PATH[:TENSOR][:name=value]... Close `input` even after a failure. */
[[nodiscard]] bool mx_input_open(struct mx_input *input, const char *argument,
                                 const struct mx_description *option_description,
                                 struct mxref_error *error);
void mx_input_close(struct mx_input *input);

/* Returns the entry that matches `patterns`, or nullptr unless there is exactly one. */
const struct mx_tensor_entry *mx_input_find_unique(const struct mx_input *input,
                                                   const char *patterns, struct mxref_error *error);

#endif
