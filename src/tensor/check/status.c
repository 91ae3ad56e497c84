/* The name, verdict and advice of each tensor status. */
#include "tensor/check/status.h"

#include <stdarg.h>
#include <stdio.h>

const struct mx_tensor_status_info mx_tensor_statuses[MX_STATUS_COUNT] = {
    [MX_STATUS_CHECKED] = {"checked", MX_PASSED, nullptr},
    [MX_STATUS_COPIED] = {"copied", MX_PASSED, nullptr},
    [MX_STATUS_AUXILIARY] = {"auxiliary", MX_PASSED, nullptr},
    [MX_STATUS_ALTERED] = {"altered", MX_FAILED,
                           "A tensor that is not quantized must equal its source. If the change is "
                           "intended, as after smoothing, --exclude NAME leaves it out"},
    [MX_STATUS_RESHAPED] = {"reshaped", MX_FAILED, "A copy must keep the shape of its source"},
    [MX_STATUS_BAD_PADDING] = {"bad-padding", MX_FAILED,
                               "Kernels read whole tiles, so padding can reach their results. If "
                               "no consumer reads it, --padding any accepts it"},
    [MX_STATUS_MISSING] = {"missing", MX_NO_VERDICT,
                           "Tensors are paired by name. --exclude NAME leaves out one that is "
                           "dropped intentionally, such as a tied lm_head.weight; SOURCE:NAME "
                           "RESULT:NAME checks one that was renamed"},
    [MX_STATUS_NO_SOURCE] = {"no-source", MX_NO_VERDICT,
                             "SOURCE:NAME RESULT:NAME pairs tensors with different names, and "
                             "--exclude NAME leaves one out"},
    [MX_STATUS_NO_SCALES] = {"no-scales", MX_NO_VERDICT,
                             "If the scales have an unknown name, give --tensor NAME --scales "
                             "ARRAY. --exclude NAME leaves out a tensor of another scheme"},
    [MX_STATUS_ROUNDED] = {"rounded", MX_NO_VERDICT,
                           "Give the source in the type that the quantizer loaded it as, or leave "
                           "the tensor out with --exclude NAME"},
    [MX_STATUS_INCOMPARABLE] = {"incomparable", MX_NO_VERDICT,
                                "SOURCE:NAME RESULT:NAME:option=value checks one tensor with a "
                                "layout of its own, and --exclude NAME leaves it out"},
    [MX_STATUS_CLIPPED] = {"clipped", MX_NO_VERDICT, nullptr},
    [MX_STATUS_BAD_TENSOR_SCALE] = {"bad-tensor-scale", MX_NO_VERDICT,
                                    "The standard tensor scale is amax / 2688, and "
                                    "--tensor-scale inverse reads its reciprocal"},
    [MX_STATUS_UNRESOLVED] =
        {"unresolved", MX_NO_VERDICT,
         "These operands cannot distinguish a fault from rounding. Generated operands "
         "('mxref tensor gen gemm'), or the accumulator's name in --acc, would "
         "decide"},
    [MX_STATUS_UNCHECKED] = {"unchecked", MX_NO_VERDICT, nullptr},
};

bool mx_set_diagnostic(struct mx_tensor_diagnostic *diagnostic, enum mx_tensor_status status,
                       const char *format, ...)
{
    const enum mx_verdict previous_verdict = mx_tensor_statuses[diagnostic->status].verdict;
    if (previous_verdict == MX_FAILED ||
        (previous_verdict == MX_NO_VERDICT && mx_tensor_statuses[status].verdict != MX_FAILED))
        return true;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(diagnostic->detail.message, sizeof diagnostic->detail.message, format, arguments);
    va_end(arguments);
    diagnostic->status = status;
    return true;
}
