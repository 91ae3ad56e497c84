/* Per-row statistics of a GEMM operand, which bound the terms of every sum that uses the row. */
#ifndef MX_TENSOR_CHECK_GEMM_PROFILE_H
#define MX_TENSOR_CHECK_GEMM_PROFILE_H

#include "tensor/compute/gemm.h"

constexpr int MX_PROFILE_BIT_COUNT = 48;

struct mx_row_profile {
    bool is_finite;                 /* every value, as an f32 */
    int max_exponent, min_exponent; /* what an element and its scale add to those of mx_terms */
    double max_aligned_magnitude;   /* of a value, as hardware aligns it */
    double typical_magnitude;       /* the median of the non-zero blocks' mean magnitudes */
    int min_lsb_exponent, median_lsb_exponent; /* of the values' least significant set bits */
    /* Entry i counts the values in which that bit is below 2^(min_lsb_exponent + i). */
    uint32_t cumulative_lsb_counts[MX_PROFILE_BIT_COUNT];
    uint32_t nonzero_count;
};

/*
 * The exponents of one block of a row. Where A's exponents rise along K as B's fall, these bound
 * the terms far more tightly than the rows' profiles do.
 */
struct mx_block_profile {
    int16_t max_exponent, min_exponent; /* as in struct mx_row_profile */
    int16_t aligned_exponent;           /* 2 to this power exceeds every aligned magnitude */
    int16_t lsb_exponent;               /* 2 to this power divides every value */
    /* If the elements are even and the scale is a power of two, its exponent; else very low. */
    int16_t even_scale_exponent;
};

/* The blocks of a row that have a profile: none, if they are too small to be worth the memory. */
static inline size_t mx_count_profiled_blocks(const struct mx_keys *keys)
{
    return keys->block < 16 ? 0 : mx_ceil_divide((size_t)keys->length, (size_t)keys->block);
}

/* The profiles of one row block of an operand. Empty if zeroed. */
struct mx_row_block_profile {
    struct mx_buffer magnitudes;     /* the elements' codes, without their signs */
    struct mx_buffer values;         /* f32: the elements times their block scales, all exact */
    struct mx_buffer block_means;    /* scratch */
    struct mx_buffer row_profiles;   /* struct mx_row_profile */
    struct mx_buffer block_profiles; /* struct mx_block_profile */
};

/* `side` is 0 for A and 1 for B. */
[[nodiscard]] bool mx_profile_row_block(struct mx_row_block_profile *profile,
                                        const struct mx_tile *tile, int side, int thread_count,
                                        struct mxref_error *error);
void mx_row_block_profile_free(struct mx_row_block_profile *profile);

/* Returns an upper bound on the number of a row's values that have a set bit below 2^exponent. */
static inline uint32_t mx_count_finer_values(const struct mx_row_profile *profile, int exponent)
{
    const int index = exponent - profile->min_lsb_exponent;
    return index <= 0                     ? 0
           : index < MX_PROFILE_BIT_COUNT ? profile->cumulative_lsb_counts[index]
                                          : profile->nonzero_count;
}

/* floor(log2 |value|), or -1023 for zero. */
static inline int mx_get_double_binade(double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return (int)(bits >> 52 & 0x7ff) - 1023;
}

#endif
