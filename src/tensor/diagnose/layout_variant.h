/* Layouts that differ from a tensor's declared one in packing, swizzle, axis or tensor scale. */
#ifndef MX_TENSOR_DIAGNOSE_LAYOUT_VARIANT_H
#define MX_TENSOR_DIAGNOSE_LAYOUT_VARIANT_H

#include <stdio.h>

#include "tensor/diagnose/solution.h"

/* The packings, the scales' swizzles, the elements' swizzles, the axis and the tensor scale. */
constexpr int MX_LAYOUT_VARIANT_COUNT = MX_PACKING_COUNT + 2 * MX_SWIZZLE_COUNT + 2;

static inline int mx_get_scale_swizzle_variant(enum mx_swizzle swizzle)
{
    return MX_PACKING_COUNT + (int)swizzle;
}

/* Whether variant `index` changes only the order of the scales. */
static inline bool mx_is_scale_swizzle_variant(int index)
{
    return index >= MX_PACKING_COUNT && index < mx_get_scale_swizzle_variant(MX_SWIZZLE_COUNT);
}

/* Makes `tensor` read its bytes in variant `index`. Returns false if that does not apply to it. */
bool mx_apply_layout_variant(struct mx_tensor *tensor, int index, struct mx_fault_text *variant);

/*
 * A tensor's codes, stored in temporary files in a variant's layout but read in the declared one.
 */
struct mx_relayout_copy {
    struct mx_tensor tensor;
    struct mx_array arrays[2];
    FILE *files[2];
};

/*
 * Returns false if variant `index` does not apply, or the copy fails. `copy` must be zeroed, and
 * the caller frees it in either case.
 */
bool mx_relayout_copy_init(struct mx_relayout_copy *copy, const struct mx_tensor *tensor, int index,
                           struct mx_work_context work, struct mx_fault_text *variant);
void mx_relayout_copy_free(struct mx_relayout_copy *copy);

#endif
