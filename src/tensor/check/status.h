/* What a check concludes about one tensor, apart from its mismatching blocks or outputs. */
#ifndef MX_TENSOR_CHECK_STATUS_H
#define MX_TENSOR_CHECK_STATUS_H

#include "result/result.h"

enum mx_tensor_status {
    MX_STATUS_CHECKED, /* the counts decide */
    MX_STATUS_COPIED,
    MX_STATUS_AUXILIARY,
    MX_STATUS_ALTERED,
    MX_STATUS_RESHAPED,
    MX_STATUS_BAD_PADDING,
    MX_STATUS_MISSING,
    MX_STATUS_NO_SOURCE,
    MX_STATUS_NO_SCALES,
    MX_STATUS_ROUNDED,
    MX_STATUS_INCOMPARABLE,
    MX_STATUS_CLIPPED,
    MX_STATUS_BAD_TENSOR_SCALE,
    MX_STATUS_UNRESOLVED,
    MX_STATUS_UNCHECKED,
    MX_STATUS_COUNT
};

struct mx_tensor_status_info {
    const char *name;
    enum mx_verdict verdict;
    const char *advice; /* or nullptr */
};

extern const struct mx_tensor_status_info mx_tensor_statuses[MX_STATUS_COUNT];

/* MX_STATUS_CHECKED, with no message, if zeroed. */
struct mx_tensor_diagnostic {
    enum mx_tensor_status status;
    struct mxref_error detail; /* names the tensor */
};

/* Keeps the first diagnostic, except that a failure replaces one with no verdict. Returns true. */
bool mx_set_diagnostic(struct mx_tensor_diagnostic *diagnostic, enum mx_tensor_status status,
                       const char *format, ...) MX_PRINTF(3);

#endif
