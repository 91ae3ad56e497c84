/* The largest magnitude from which an NVFP4 tensor scale is derived: that of a fused group. */
#ifndef MX_TENSOR_COMPUTE_SHARED_AMAX_H
#define MX_TENSOR_COMPUTE_SHARED_AMAX_H

#include "tensor/layout/input.h"
#include "tensor/layout/walk.h"

/* Set `input` and the patterns, and zero the rest. */
struct mx_amax_cache {
    const struct mx_input *input;
    const char *patterns, *excluded_patterns; /* as for mx_is_selected_for_quantize */
    const struct mx_input *model;             /* the input, or all the shards of which it is one */
    struct mx_input all_shards;
    struct mx_cached_amax *amaxes; /* for each entry of `model` */
};

/* Fails if the entry cannot share a scale with its group. Call it before mx_compute_shared_amax. */
[[nodiscard]] bool mx_check_fused_group(struct mx_amax_cache *cache,
                                        const struct mx_tensor_entry *entry,
                                        struct mxref_error *error);

/* The amax over the finite values of `entry` and of the selected tensors that are fused with it. */
[[nodiscard]] bool mx_compute_shared_amax(struct mx_amax_cache *cache,
                                          const struct mx_tensor_entry *entry,
                                          struct mx_work_context work, double *amax,
                                          struct mxref_error *error);

void mx_amax_cache_free(struct mx_amax_cache *cache);

#endif
