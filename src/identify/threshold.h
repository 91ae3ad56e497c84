/* Brackets the `threshold` key: the significand of amax from which the scale is one step higher. */
#ifndef MX_IDENTIFY_THRESHOLD_H
#define MX_IDENTIFY_THRESHOLD_H

#include "diagnose/capture.h"

/* An inclusive range of the `threshold` key. It is empty if min > max. */
struct mx_threshold_range {
    int min, max;
};

constexpr struct mx_threshold_range mx_full_threshold_range = {.min = MX_THRESHOLD_ONE,
                                                               .max = 2 * MX_THRESHOLD_ONE};

/* Returns the smallest integer significand with `fraction_bits` that is at least `threshold`. */
uint64_t mx_get_threshold_significand(int threshold, int fraction_bits);

/* Returns the thresholds that are consistent with every E8M0 scale in `capture`. */
struct mx_threshold_range mx_bracket_threshold(const struct mx_capture *capture);

/* Whether some value of the captured input types distinguishes two thresholds of the range. */
bool mx_can_distinguish_thresholds(struct mx_threshold_range thresholds,
                                   const struct mx_capture *capture);

/* Returns the maximum if it is a multiple of 1/32, or else a threshold with the fewest decimals. */
int mx_find_simplest_threshold(struct mx_threshold_range thresholds);

#endif
