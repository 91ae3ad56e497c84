/* The results that NVFP4 dequantizing can give under a tensor scale, by order of operations. */
#ifndef MX_CHECKER_ORDERS_H
#define MX_CHECKER_ORDERS_H

#include "checker/context.h"

constexpr int MX_E2M1_CODE_COUNT = 16;

/* Bounds the relative error of any order whose operations neither overflow nor underflow. */
#define MX_MAX_ORDER_ERROR 0x1p-20

struct mx_order_results {
    enum mx_choice choice;              /* the choice that applies under the `order` key */
    uint64_t codes[MX_E2M1_CODE_COUNT]; /* in `out`, indexed by element code */
};

static inline size_t mx_get_element_code(const struct mx_check_context *context, size_t lane)
{
    return (size_t)mx_get_field(context->expected, MX_X, context->row, lane) % MX_E2M1_CODE_COUNT;
}

/*
 * Finds the permitted order and amax that reproduce the most lanes of the answer; the model's wins
 * a tie. Returns false if all of them give the model's results.
 */
bool mx_find_closest_order(const struct mx_check_context *context,
                           struct mx_order_results *closest);

#endif
