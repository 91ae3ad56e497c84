/* One pass over the lanes and blocks of a dot product. */
#include "localize/dot_summary.h"

#include "emu/scalar.h"
#include "localize/feature_table.h"
#include "numeric/sum.h"

constexpr struct mx_extremes EMPTY = {MX_UNDEFINED, MX_UNDEFINED, MX_UNDEFINED};

static void add_to_extremes(struct mx_extremes *extremes, int value, size_t index)
{
    if (value == MX_UNDEFINED)
        return;
    extremes->min = extremes->min == MX_UNDEFINED ? value : MX_MIN(extremes->min, value);
    if (value > extremes->max) {
        extremes->max = value;
        extremes->max_index = (int)index;
    }
}

static uint64_t make_index_bit(size_t index)
{
    return index < MX_MAX_TRACKED_INDICES ? UINT64_C(1) << index : 0;
}

static void add_regular_product(struct mx_dot_summary *summary, const struct mx_batch *row,
                                size_t lane, const struct mx_float factors[MX_OPERAND_COUNT])
{
    const int binade = mx_float_get_binade(mx_float_multiply(factors[0], factors[1]));
    size_t fraction_pair = 0, magnitude_pair = 0;
    for (int operand = 0; operand < MX_OPERAND_COUNT; operand++) {
        const enum mx_port_id port = mx_get_element_port(operand);
        const struct mx_type *type = row->section->ports[port].type;
        const uint64_t code = mx_get_field(row, port, 0, lane);
        summary->has_code[operand][(uint8_t)code] = true;
        fraction_pair =
            fraction_pair << MX_PAIR_FIELD_BITS | (code & mx_make_low_mask(type->fraction_bits));
        magnitude_pair = magnitude_pair << MX_PAIR_FIELD_BITS | mx_get_magnitude(type, code);
    }
    summary->magnitude_pair_mask |= make_index_bit(magnitude_pair);
    summary->fraction_pair_mask |= make_index_bit(fraction_pair);
    summary->regular_count++;
    summary->negative_count += factors[0].is_negative != factors[1].is_negative;
    summary->has_two_negative_factors |= factors[0].is_negative && factors[1].is_negative;
    summary->has_significand_carry |=
        binade > mx_float_get_binade(factors[0]) + mx_float_get_binade(factors[1]);
    add_to_extremes(&summary->regular_lanes, (int)lane, lane);
    add_to_extremes(&summary->unscaled_products, binade, lane);
}

/* Returns the lane's product, without its scales. */
static struct mx_float add_lane(struct mx_dot_summary *summary, const struct mx_batch *row,
                                size_t lane, int scale_binade)
{
    const struct mx_type *a = row->section->ports[MX_X].type, *b = row->section->ports[MX_Y].type;
    const struct mx_float factors[] = {mx_emu_decode_field(row, MX_X, lane),
                                       mx_emu_decode_field(row, MX_Y, lane)};
    const struct mx_float product = mx_float_multiply(factors[0], factors[1]);
    summary->has_class_pair[mx_classify_value(factors[0], a)][mx_classify_value(factors[1], b)] =
        true;
    if (mx_float_is_regular(product)) {
        add_regular_product(summary, row, lane, factors);
    } else if (product.kind != MX_FLOAT_FINITE) {
        ++*(product.kind == MX_FLOAT_NAN ? &summary->nan_count
                                         : &summary->inf_counts[product.is_negative]);
        add_to_extremes(&summary->special_lanes, (int)lane, lane);
    } else if (scale_binade != MX_UNDEFINED) {
        add_to_extremes(&summary->zero_products,
                        scale_binade + product.exponent + a->fraction_bits + b->fraction_bits,
                        lane);
    }
    return product;
}

static void add_block(struct mx_dot_summary *summary, const struct mx_decoded_dot *terms,
                      const struct mx_batch *row, size_t block, struct mx_sum *total)
{
    const double a_scale = terms->scales[0][block], b_scale = terms->scales[1][block];
    const int scale_binade = mx_get_double_binade(a_scale * b_scale);
    const size_t first = block * terms->block_size;
    struct mx_extremes binades = EMPTY;
    struct mx_sum block_sum;
    mx_sum_init(&block_sum, MX_RNE);
    for (size_t lane = first; lane < MX_MIN(first + terms->block_size, terms->length); lane++) {
        const struct mx_float product = add_lane(summary, row, lane, scale_binade);
        mx_sum_add(&block_sum, product);
        mx_sum_add(total, mx_float_from_double(terms->products[lane]));
        if (!mx_float_is_regular(product))
            continue;
        summary->lane_mask |= make_index_bit(lane - first);
        add_to_extremes(&binades, mx_float_get_binade(product), lane);
        add_to_extremes(&summary->products, mx_get_double_binade(terms->products[lane]), lane);
    }
    const struct mx_float sum = mx_sum_get_value(&block_sum);
    if (binades.max == MX_UNDEFINED) {
        summary->has_zero_block |= sum.kind == MX_FLOAT_FINITE;
        add_to_extremes(&summary->zero_block_scales, scale_binade, block);
        return;
    }
    summary->block_mask |= make_index_bit(block);
    if (mx_float_is_regular(sum) && sum.is_negative) {
        summary->has_negative_block = true;
        summary->negative_block_mask |= make_index_bit(block);
    }
    summary->has_cancelled_block |= sum.significand == 0;
    add_to_extremes(&summary->block_spreads, binades.max - binades.min, block);
    add_to_extremes(&summary->block_scales, scale_binade, block);
    add_to_extremes(
        &summary->scale_differences,
        mx_subtract_features(mx_get_double_binade(a_scale), mx_get_double_binade(b_scale)), block);
    add_to_extremes(&summary->unscaled_block_sums, mx_get_binade_feature(sum), block);
    add_to_extremes(
        &summary->block_sums,
        mx_get_double_binade(mx_approximate_value(sum) * a_scale * b_scale * terms->tensor_factor),
        block);
}

void mx_summarize_dot(struct mx_dot_summary *summary, const struct mx_decoded_dot *terms,
                      const struct mx_batch *row)
{
    *summary = (struct mx_dot_summary){.regular_lanes = EMPTY,
                                       .special_lanes = EMPTY,
                                       .products = EMPTY,
                                       .unscaled_products = EMPTY,
                                       .block_sums = EMPTY,
                                       .unscaled_block_sums = EMPTY,
                                       .block_scales = EMPTY,
                                       .scale_differences = EMPTY,
                                       .block_spreads = EMPTY,
                                       .zero_block_scales = EMPTY,
                                       .zero_products = EMPTY};
    struct mx_sum total;
    mx_sum_init(&total, MX_RNE);
    for (size_t block = 0; block < terms->block_count; block++)
        add_block(summary, terms, row, block, &total);
    summary->product_sum = mx_sum_get_value(&total);
    if (row->section->ports[MX_ADDEND].lane_count)
        mx_sum_add(&total, mx_read_field_value(row, MX_ADDEND, 0));
    summary->sum = mx_sum_get_value(&total);
}
