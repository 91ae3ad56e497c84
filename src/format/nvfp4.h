/* How NVFP4's tensor scale relates to the tensor's amax. */
#ifndef MX_FORMAT_NVFP4_H
#define MX_FORMAT_NVFP4_H

#include "format/keys.h"

/* The largest element times the largest block scale. A tensor scale maps the amax to it. */
#define MX_NVFP4_RANGE (6.0f * 448)

/* Whether the order's library stores the amax instead of the tensor scale. */
static inline bool mx_is_amax_order(int order)
{
    return order == MX_ORDER_TE || order == MX_ORDER_MLX || order == MX_ORDER_MLX_METAL;
}

#endif
