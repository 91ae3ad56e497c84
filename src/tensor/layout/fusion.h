/* The projections that serving engines concatenate into one weight with one tensor scale. */
#ifndef MX_TENSOR_LAYOUT_FUSION_H
#define MX_TENSOR_LAYOUT_FUSION_H

#include "tensor/layout/entry.h"

constexpr int MX_MAX_FUSED_ENTRIES = 32;

struct mx_fused_group {
    const struct mx_tensor_entry *entries[MX_MAX_FUSED_ENTRIES];
    size_t count;
};

/* Whether some engine fuses a tensor of this name with others. */
bool mx_is_fusable(const char *name);

/* Returns `entry`, followed by the entries of `input` that are fused with it. */
struct mx_fused_group mx_find_fused_group(const struct mx_input *input,
                                          const struct mx_tensor_entry *entry);

#endif
