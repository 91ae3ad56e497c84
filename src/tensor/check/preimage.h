/* The real values that round to one code of an IEEE type. */
#ifndef MX_TENSOR_CHECK_PREIMAGE_H
#define MX_TENSOR_CHECK_PREIMAGE_H

#include "format/keys.h"
#include "format/types.h"

/* Whether the ends belong to it is unspecified. */
struct mx_preimage {
    double low, high;
};

/* `code` must not be a NaN. */
struct mx_preimage mx_get_preimage(const struct mx_type *type, uint64_t code,
                                   enum mx_rounding_mode mode);

/* The preimage under a rounding in either direction: the values of the two adjacent codes. */
struct mx_preimage mx_get_neighbours(const struct mx_type *type, uint64_t code);

#endif
