/* The terms of one dot product, as doubles, which hold each exactly but for its tensor scales. */
#ifndef MX_LOCALIZE_DOT_TERMS_H
#define MX_LOCALIZE_DOT_TERMS_H

#include "localize/values.h"

constexpr int MX_OPERAND_COUNT = 2;

static inline enum mx_port_id mx_get_element_port(int operand)
{
    return operand ? MX_Y : MX_X;
}

static inline enum mx_port_id mx_get_scale_port(int operand)
{
    return operand ? MX_Y_SCALE : MX_X_SCALE;
}

struct mx_decoded_dot {
    const struct mx_section *section;
    size_t length, block_size, block_count;
    double *elements[MX_OPERAND_COUNT]; /* for each lane */
    double *scales[MX_OPERAND_COUNT];   /* for each block; 1 if the operand has none */
    double *products;                   /* for each lane, with all of its scales */
    double tensor_factor, addend;
    double storage[];
};

/* The caller frees the result. */
[[nodiscard]] struct mx_decoded_dot *mx_allocate_dot_terms(const struct mx_section *section,
                                                           struct mxref_error *error);

void mx_load_dot_terms(struct mx_decoded_dot *terms, const struct mx_batch *row);

/* The sum of the magnitudes of the products and the addend. */
double mx_sum_term_magnitudes(const struct mx_decoded_dot *terms);

/* floor(log2 |x|), or MX_UNDEFINED for zero, Inf and NaN. */
static inline int mx_get_double_binade(double x)
{
    return mx_get_binade_feature(mx_float_from_double(x));
}

#endif
