/* Counts, extremes and exact sums over the terms of one dot product. */
#ifndef MX_LOCALIZE_DOT_SUMMARY_H
#define MX_LOCALIZE_DOT_SUMMARY_H

#include "localize/dot_terms.h"

constexpr int MX_MAX_TRACKED_INDICES = 64;
constexpr int MX_PAIR_FIELD_BITS = 3; /* of each half of an index of a pair mask */

/* The extremes of some integers, and the index of the first maximum; MX_UNDEFINED if empty. */
struct mx_extremes {
    int min, max, max_index;
};

/* "Regular" is finite and not zero. The masks hold indices below MX_MAX_TRACKED_INDICES. */
struct mx_dot_summary {
    bool has_class_pair[MX_CLASS_COUNT][MX_CLASS_COUNT];         /* of a and b in one lane */
    bool has_code[MX_OPERAND_COUNT][UINT8_MAX + 1];              /* in a regular product */
    uint64_t fraction_pair_mask, magnitude_pair_mask;            /* likewise */
    uint64_t lane_mask, block_mask;                              /* likewise */
    int regular_count, negative_count, nan_count, inf_counts[2]; /* of products; Inf by sign */
    bool has_two_negative_factors, has_significand_carry;
    uint64_t negative_block_mask;
    bool has_negative_block, has_cancelled_block, has_zero_block;
    struct mx_extremes regular_lanes, special_lanes;

    /* Binades. */
    struct mx_extremes products, unscaled_products, block_sums, unscaled_block_sums;
    struct mx_extremes block_scales, scale_differences; /* of blocks with a regular product */
    struct mx_extremes block_spreads;                   /* from largest to smallest product */
    struct mx_extremes zero_block_scales;
    struct mx_extremes zero_products; /* where a zero factor has its type's least exponent */

    struct mx_float product_sum, sum; /* without and with the addend */
};

void mx_summarize_dot(struct mx_dot_summary *summary, const struct mx_decoded_dot *terms,
                      const struct mx_batch *row);

#endif
