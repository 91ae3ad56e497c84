/* The terms of one dot product, and the exponents by which hardware aligns them. */
#ifndef MX_EMU_TERMS_H
#define MX_EMU_TERMS_H

#include "emu/scalar.h"
#include "numeric/sum.h"

constexpr int MX_UNALIGNED = -8192; /* the exponent of a term that does not align */

struct mx_emu_term {
    struct mx_float value;
    int alignment;
};

struct mx_emu_elements {
    struct mx_type type;
    const void *codes;
    size_t code_size;
    int min_exponent; /* in hardware */
};

struct mx_emu_terms {
    const struct mx_batch *batch;
    const struct mx_keys *keys;
    size_t row, length;
    struct mx_emu_elements x, y;
    size_t block_first, block_length; /* the lanes that `scales` is for */
    struct mx_emu_term scales;
};

void mx_emu_terms_init(struct mx_emu_terms *terms, const struct mx_batch *batch);
void mx_emu_terms_seek(struct mx_emu_terms *terms, size_t row);
void mx_emu_terms_load_scales(struct mx_emu_terms *terms, size_t lane);

/* A subnormal or a zero aligns by `min_exponent`. */
MX_INLINE int mx_emu_get_alignment(struct mx_float x, int min_exponent)
{
    return x.significand ? MX_MAX(mx_float_get_binade(x), min_exponent) : min_exponent;
}

MX_INLINE struct mx_float mx_emu_decode_element(const struct mx_emu_elements *elements, size_t lane)
{
    return mx_float_decode(&elements->type,
                           mx_load_field(elements->codes, elements->code_size, lane));
}

MX_INLINE struct mx_emu_term mx_emu_terms_get_scales(struct mx_emu_terms *terms, size_t lane)
{
    if (lane - terms->block_first >= terms->block_length)
        mx_emu_terms_load_scales(terms, lane);
    return terms->scales;
}

/* One scaled product. */
MX_INLINE struct mx_emu_term mx_emu_terms_compute_product(struct mx_emu_terms *terms, size_t lane)
{
    struct mx_emu_term term = mx_emu_terms_get_scales(terms, lane);
    struct mx_float x = mx_emu_decode_element(&terms->x, lane),
                    y = mx_emu_decode_element(&terms->y, lane);
    term.value = mx_float_multiply(mx_float_multiply(x, y), term.value);
    if (term.value.significand == 0 && !terms->keys->zeros_align)
        term.alignment = MX_UNALIGNED;
    else
        term.alignment += mx_emu_get_alignment(x, terms->x.min_exponent) +
                          mx_emu_get_alignment(y, terms->y.min_exponent);
    return term;
}

/* Sets `sum` to the scaled sum of the group that starts at `lane`, and returns its alignment. */
int mx_emu_terms_sum_group(struct mx_emu_terms *terms, size_t lane, struct mx_sum *sum);

#endif
