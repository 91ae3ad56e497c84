/* Loads the scales of a dot product's terms, and sums groups of products. */
#include "emu/terms.h"

#include "emu/steps.h"

static struct mx_emu_elements make_elements(const struct mx_section *section,
                                            enum mx_port_id port_id)
{
    const struct mx_port *port = &section->ports[port_id];
    return (struct mx_emu_elements){.type = *port->type,
                                    .codes = nullptr,
                                    .code_size = port->field_size,
                                    .min_exponent =
                                        mx_get_hardware_min_exponent(port->type, &section->keys)};
}

void mx_emu_terms_init(struct mx_emu_terms *terms, const struct mx_batch *batch)
{
    const struct mx_section *section = batch->section;
    *terms = (struct mx_emu_terms){.batch = batch,
                                   .keys = &section->keys,
                                   .length = section->ports[MX_X].lane_count,
                                   .x = make_elements(section, MX_X),
                                   .y = make_elements(section, MX_Y)};
}

void mx_emu_terms_seek(struct mx_emu_terms *terms, size_t row)
{
    terms->row = row;
    terms->x.codes = mx_get_row(terms->batch, MX_X, row);
    terms->y.codes = mx_get_row(terms->batch, MX_Y, row);
    terms->block_length = 0;
}

static struct mx_float round_to_type(struct mx_float x, const struct mx_type *type)
{
    if (x.kind != MX_FLOAT_FINITE)
        return x;
    x = mx_float_round(x, type->fraction_bits, mx_get_min_exponent(type), MX_RNE);
    return x.significand && mx_float_get_binade(x) > mx_get_max_exponent(type)
               ? mx_float_make_special(MX_FLOAT_INF, x.is_negative)
               : x;
}

void mx_emu_terms_load_scales(struct mx_emu_terms *terms, size_t lane)
{
    static const enum mx_port_id scale_ports[] = {MX_X_SCALE, MX_Y_SCALE, MX_X_TENSOR, MX_Y_TENSOR};
    const struct mx_section *section = terms->batch->section;
    const struct mx_keys *keys = terms->keys;
    size_t block_index = lane / (size_t)keys->block;
    struct mx_emu_term scales = {mx_float_make_power_of_two(-keys->down_scale), -keys->down_scale};
    for (size_t i = 0; i < MX_ARRAY_SIZE(scale_ports); i++) {
        const struct mx_port *port = &section->ports[scale_ports[i]];
        if (port->lane_count == 0)
            continue;
        size_t index = terms->row * port->lane_count + (port->lane_count > 1 ? block_index : 0);
        struct mx_float scale = mx_emu_decode_field(terms->batch, scale_ports[i], index);
        scales.alignment += mx_emu_get_alignment(scale, mx_get_min_exponent(port->type));
        if (keys->round_scales)
            scale = round_to_type(scale, section->accumulator.type);
        scales.value = mx_float_multiply(scales.value, scale);
    }
    if (keys->round_scales)
        scales.value = round_to_type(scales.value, section->accumulator.type);
    terms->scales = scales;
    terms->block_length = (size_t)keys->block;
    terms->block_first = block_index * terms->block_length;
}

int mx_emu_terms_sum_group(struct mx_emu_terms *terms, size_t lane, struct mx_sum *sum)
{
    const struct mx_emu_term scales = mx_emu_terms_get_scales(terms, lane);
    /* The scales' magnitude goes into each product; their sign, or 0, Inf or NaN, into the sum. */
    bool is_regular = mx_float_is_regular(scales.value);
    struct mx_float scale_magnitude = is_regular ? scales.value : mx_float_make_power_of_two(0);
    scale_magnitude.is_negative = false;
    uint64_t significand_union = 0;
    mx_sum_init(sum, MX_RNE);
    for (size_t end = MX_MIN(lane + (size_t)terms->keys->group, terms->length); lane < end;
         lane++) {
        struct mx_float product = mx_float_multiply(mx_emu_decode_element(&terms->x, lane),
                                                    mx_emu_decode_element(&terms->y, lane));
        significand_union |= product.significand;
        mx_sum_add(sum, mx_float_multiply(product, scale_magnitude));
    }
    if (!is_regular || scales.value.is_negative) {
        struct mx_float total = mx_sum_get_value(sum);
        total.significand = total.significand != 0;
        if (is_regular && mx_float_is_regular(total))
            mx_sum_negate(sum);
        else
            mx_sum_set(sum, mx_float_multiply(total, scales.value), MX_RNE);
    }
    bool is_zero = !significand_union || !scales.value.significand;
    return is_zero && !terms->keys->zeros_align ? MX_UNALIGNED : scales.alignment;
}
