/* The features of a dot product that say which properties occur together in one block. */
#include <math.h>

#include "localize/dot_terms.h"
#include "localize/features.h"

/* What the two operands have in one block. */
enum block_property {
    ZERO_A,
    ZERO_B,
    HAS_SPECIAL,
    HAS_POSITIVE_INF,
    HAS_NEGATIVE_INF,
    FRACTIONAL_SCALES,
    ODD_SCALES
};

static unsigned get_block_properties(const struct mx_batch *row, const struct mx_decoded_dot *terms,
                                     size_t block)
{
    unsigned all = 1U << ZERO_A | 1U << ZERO_B, any = 0;
    for (size_t lane = block * terms->block_size;
         lane < MX_MIN((block + 1) * terms->block_size, terms->length); lane++) {
        const double product = terms->products[lane];
        all &= (unsigned)(terms->elements[0][lane] == 0) << ZERO_A |
               (unsigned)(terms->elements[1][lane] == 0) << ZERO_B;
        any |= (unsigned)!isfinite(product) << HAS_SPECIAL |
               (unsigned)(product == INFINITY) << HAS_POSITIVE_INF |
               (unsigned)(product == -INFINITY) << HAS_NEGATIVE_INF;
    }
    all |= 1U << FRACTIONAL_SCALES | 1U << ODD_SCALES;
    for (int operand = 0; operand < MX_OPERAND_COUNT; operand++) {
        const enum mx_port_id port = mx_get_scale_port(operand);
        const struct mx_type *type = row->section->ports[port].type;
        const uint64_t fraction =
            type ? mx_get_field(row, port, 0, block) & mx_make_low_mask(type->fraction_bits) : 0;
        all &=
            ~((unsigned)!fraction << FRACTIONAL_SCALES | (unsigned)!(fraction & 1) << ODD_SCALES);
    }
    return all | any;
}

void mx_add_block_property_features(struct mx_feature_table *table, const struct mx_batch *row,
                                    const struct mx_decoded_dot *terms)
{
    static const struct {
        unsigned mask;
        const char *name;
    } combinations[] = {{1U << ZERO_A, "{a|no} block of a is all zeros"},
                        {1U << ZERO_B, "{a|no} block of b is all zeros"},
                        {1U << ZERO_A | 1U << HAS_SPECIAL,
                         "{a|no} block of a is all zeros and meets a NaN scale, a NaN or an Inf"},
                        {1U << ZERO_B | 1U << HAS_SPECIAL,
                         "{a|no} block of b is all zeros and meets a NaN scale, a NaN or an Inf"},
                        {1U << HAS_POSITIVE_INF | 1U << HAS_NEGATIVE_INF,
                         "{a|no} block has both a +Inf and a -Inf product"},
                        {1U << FRACTIONAL_SCALES, "both scales of {a|no} block have fraction bits"},
                        {1U << ODD_SCALES, "both scales of {a|no} block have an odd significand"}};
    const unsigned inf_mask = 1U << HAS_POSITIVE_INF | 1U << HAS_NEGATIVE_INF;
    bool is_present[MX_ARRAY_SIZE(combinations)] = {};
    unsigned unpaired_inf_mask = 0;
    for (size_t block = 0; block < terms->block_count; block++) {
        const unsigned mask = get_block_properties(row, terms, block);
        for (size_t i = 0; i < MX_ARRAY_SIZE(combinations); i++)
            is_present[i] |= (mask & combinations[i].mask) == combinations[i].mask;
        unpaired_inf_mask |= (mask & inf_mask) == inf_mask ? 0 : mask & inf_mask;
    }
    for (size_t i = 0; i < MX_ARRAY_SIZE(combinations); i++)
        MX_ADD_FEATURE(table, FLAG, 2, is_present[i], "%s", combinations[i].name);
    MX_ADD_FEATURE(table, FLAG, 1, unpaired_inf_mask == inf_mask,
                   "+Inf and -Inf products {are|are not} in different blocks");
}
