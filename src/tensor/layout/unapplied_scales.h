/* Arrays that look like a tensor's scale, though no convention joins them to it. */
#ifndef MX_TENSOR_LAYOUT_UNAPPLIED_SCALES_H
#define MX_TENSOR_LAYOUT_UNAPPLIED_SCALES_H

#include "tensor/layout/entry.h"

/* Sets `unapplied_scales` and `is_unapplied_scale` in the entries, which must be sorted. */
[[nodiscard]] bool mx_find_unapplied_scales(struct mx_input *input, struct mxref_error *error);

/* Fails if an entry with no block scales has an unapplied scale. */
[[nodiscard]] bool mx_check_bare_elements(const struct mx_input *input,
                                          const struct mx_tensor_entry *entry,
                                          struct mxref_error *error);

/* Fails if `tensor` has block scales and an unapplied scale, unless an option selects one. */
[[nodiscard]] bool mx_check_extra_scales(const struct mx_tensor *tensor,
                                         const struct mx_input *input,
                                         const struct mx_tensor_entry *entry,
                                         struct mxref_error *error);

#endif
