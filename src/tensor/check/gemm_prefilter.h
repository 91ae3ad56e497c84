/*
 * Bounds on the interval of acc=any that cost two exact GEMMs, where the interval itself costs a
 * pass over the terms of each output. An output inside the inner bound passes, and one outside the
 * outer bound fails. The checker decides the rest.
 */
#ifndef MX_TENSOR_CHECK_GEMM_PREFILTER_H
#define MX_TENSOR_CHECK_GEMM_PREFILTER_H

#include "checker/interval.h"
#include "tensor/check/gemm_profile.h"

struct mx_prefilter {
    const struct mx_tile *tile;
    struct mx_section sum_section; /* the exact sum of the products alone */
    struct mx_accumulator_range range;
    int finest_grid;
    unsigned block_slack;
    double factor;                  /* of every product: alpha, the tensor scales and down-scale */
    int max_exponent, min_exponent; /* what `factor` adds to those of struct mx_terms */
    bool has_normal_factor;

    struct mx_row_block_profile profiles[2];
    struct mx_buffer sums, magnitude_sums;
};

[[nodiscard]] bool mx_prefilter_init(struct mx_prefilter *prefilter,
                                     const struct mx_product *product, int width,
                                     struct mxref_error *error);

/* Computes the sums of a tile's products and of their magnitudes. */
[[nodiscard]] bool mx_prefilter_load(struct mx_prefilter *prefilter, struct mx_engine engine,
                                     const struct mx_tile *tile, struct mxref_error *error);
void mx_prefilter_free(struct mx_prefilter *prefilter);

/* Returns a loaded row's elements times their block scales. `side` is 0 for A and 1 for B. */
static inline const float *mx_prefilter_get_values(const struct mx_prefilter *prefilter, int side,
                                                   size_t row)
{
    return (const float *)prefilter->profiles[side].values.bytes +
           row * prefilter->tile->product->k;
}

/* Output [i, j] of the loaded tile. Its interval is [low, high]. */
struct mx_output_estimate {
    size_t i, j;
    double addend_sum;
    double magnitude_sum;         /* of the products */
    double max_aligned_magnitude; /* an upper bound on a term, as hardware aligns it */
    double tolerance;             /* the largest error of a close output */

    bool is_finite;            /* otherwise the members below are not valid */
    bool is_in_range;          /* no underflow or overflow can widen the interval */
    bool is_exact;             /* low == high */
    bool is_model_result;      /* an output that equals `value` equals the model's */
    double value, error_bound; /* |exact sum - value| <= error_bound */
    double max_radius;         /* bounds the distance of low and high from the exact sum */
    double max_width;          /* bounds high - low; both may be INFINITY */
    int finest_grid;           /* a lower bound on the interval's grid exponent */
};

void mx_estimate_output(const struct mx_prefilter *prefilter, size_t i, size_t j,
                        struct mx_output_estimate *estimate);

enum mx_prefilter_outcome {
    MX_PREFILTER_PASS,
    MX_PREFILTER_FAIL,
    MX_PREFILTER_UNDECIDED
};

/* Reads at most `*term_count` terms, and sets it to the number that were read. */
enum mx_prefilter_outcome mx_classify_output(const struct mx_prefilter *prefilter,
                                             const struct mx_output_estimate *estimate,
                                             uint64_t actual_code, size_t *term_count);

/* Inside a wide interval, an output is evidence only if it is also close to the exact result. */
struct mx_closeness {
    bool is_close;
    bool is_exact;           /* the store rounds the estimate to the actual output */
    bool depends_on_product; /* the addends alone would be stored as another finite value */
};

struct mx_closeness mx_measure_closeness(const struct mx_prefilter *prefilter,
                                         struct mx_engine engine,
                                         const struct mx_output_estimate *estimate,
                                         uint64_t actual_code);

#endif
