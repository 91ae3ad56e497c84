/* Classifies a mismatch by the size of its error. */
#ifndef MX_CHECKER_ERROR_SIZE_H
#define MX_CHECKER_ERROR_SIZE_H

#include "format/types.h"

/* In ascending order of severity. */
enum mx_error_size : int {
    MX_ERROR_ENCODING,  /* the same value: the sign of a zero, or the bits of a NaN */
    MX_ERROR_ONE_ULP,   /* adjacent codes */
    MX_ERROR_MANY_ULPS, /* within a factor of 2 */
    MX_ERROR_FACTOR,    /* a factor over 2, which includes zero against nonzero */
    MX_ERROR_SIGN,      /* nonzero values of opposite signs */
    MX_ERROR_SPECIAL,   /* not both NaN, both Inf or both finite */
    MX_ERROR_SIZE_COUNT
};

struct mx_error_size_text {
    const char *name;        /* for machine-readable reports */
    const char *description; /* follows a count, as in "3 off by one ulp" */
};

extern const struct mx_error_size_text mx_error_sizes[MX_ERROR_SIZE_COUNT];

enum mx_error_size mx_classify_error_size(const struct mx_type *type, uint64_t expected,
                                          uint64_t actual);

/* Likewise for two finite values that are `ulp_count` units in the last place apart. */
enum mx_error_size mx_classify_value_error(double expected, double actual, double ulp_count);

#endif
