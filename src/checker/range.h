/* What underflow and overflow can do to the terms of a dot product. See docs/conformance.md. */
#ifndef MX_CHECKER_RANGE_H
#define MX_CHECKER_RANGE_H

#include "checker/terms.h"

/* The accumulator's range. */
struct mx_accumulator_range {
    int width;
    int min_exponent, max_exponent; /* of its normal values */
    struct mx_float max_value;      /* at that width */
};

struct mx_accumulator_range mx_get_accumulator_range(const struct mx_section *section, int width);

/* False if `term_count` terms below 2^max_exponent cannot overflow, in any rounding mode. */
bool mx_can_overflow(const struct mx_accumulator_range *range, int max_exponent, size_t term_count);

struct mx_range_effects {
    bool can_produce_inf[2]; /* positive and negative, before the last scale is applied */
    bool can_produce_nan;    /* from Inf times a zero */
    bool can_underflow, can_saturate;
};

/* Sets the members of each term that depend on the range. */
struct mx_range_effects mx_apply_range(const struct mx_terms *terms,
                                       const struct mx_accumulator_range *range);

#endif
