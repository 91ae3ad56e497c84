/* Complete tensor checks: the verdict and, for a failure, its likely causes. */
#ifndef MX_TENSOR_CHECK_VERIFY_H
#define MX_TENSOR_CHECK_VERIFY_H

#include "tensor/check/check.h"
#include "tensor/layout/input.h"

struct mx_checkpoint_check {
    const struct mx_input *source, *result;
    const char *patterns;          /* the result's FILE:NAME or --tensor; or nullptr */
    const char *excluded_patterns; /* --exclude; or nullptr */
    struct mx_selection selection;
    enum mx_padding_rule padding;
    bool allows_clipping;
};

/*
 * Each adds to `tensor_result`, which starts zeroed but for its options, and which the caller frees
 * even after an error. They check every selected tensor of two inputs, one quantized tensor, and
 * one GEMM.
 */
[[nodiscard]] bool mx_verify_checkpoint(struct mx_tensor_result *tensor_result,
                                        struct mx_work_context work,
                                        const struct mx_checkpoint_check *check,
                                        struct mxref_error *error);
[[nodiscard]] bool mx_verify_quantized_tensor(struct mx_tensor_result *tensor_result,
                                              struct mx_work_context work,
                                              struct mx_block_check *check,
                                              enum mx_padding_rule padding,
                                              struct mxref_error *error);
[[nodiscard]] bool mx_verify_product(struct mx_tensor_result *tensor_result,
                                     struct mx_work_context work, struct mx_product_check *check,
                                     struct mxref_error *error);

#endif
