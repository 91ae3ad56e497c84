/* Writes operands and products of a given class. */
#include "gen/class_terms.h"

uint64_t mx_count_set_bits(unsigned mask)
{
    return (uint64_t)__builtin_popcount(mask);
}

unsigned mx_take_bit(unsigned mask, uint64_t *index)
{
    const uint64_t bit_count = mx_count_set_bits(mask);
    for (uint64_t rank = *index % bit_count; rank > 0; rank--)
        mask &= mask - 1;
    *index /= bit_count;
    return (unsigned)__builtin_ctz(mask);
}

static uint64_t draw_class_code(struct mx_case_builder *builder, const struct mx_type *type,
                                enum mx_operand_class operand_class, bool is_negative)
{
    const uint32_t word = mx_random_draw_word(&builder->random);
    const uint64_t fraction_mask = mx_make_low_mask(type->fraction_bits),
                   normal = mx_truncate_to_code(type, mx_draw_in_binade(builder, type, 0));
    const uint64_t magnitudes[] = {
        [MX_CLASS_ZERO] = 0,
        [MX_CLASS_SUBNORMAL] = fraction_mask ? 1 + word % fraction_mask : 0,
        [MX_CLASS_NORMAL] = MX_MIN(normal, type->max_code - 1),
        [MX_CLASS_LARGEST] = type->max_code + (type->is_integer && is_negative),
        [MX_CLASS_INF] = type->max_code + 1};
    return operand_class == MX_CLASS_NAN
               ? mx_get_nth_nan(type, word, is_negative)
               : mx_apply_sign(type, is_negative, magnitudes[operand_class]);
}

void mx_set_class(struct mx_case_builder *builder, enum mx_port_id port, size_t lane,
                  enum mx_operand_class operand_class, bool is_negative)
{
    const struct mx_type *type = mx_get_port_type(builder->section, port);
    mx_set_case_field(builder, port, lane,
                      draw_class_code(builder, type, operand_class, is_negative));
}

unsigned mx_get_element_classes(const struct mx_section *section)
{
    return mx_get_class_mask(mx_get_port_type(section, MX_X)) |
           mx_get_class_mask(mx_get_port_type(section, MX_Y));
}

void mx_set_product_class(struct mx_case_builder *builder, size_t lane,
                          enum mx_operand_class operand_class, bool is_negative)
{
    enum mx_port_id port = mx_draw_bool(builder) ? MX_X : MX_Y;
    if (!(mx_get_class_mask(mx_get_port_type(builder->section, port)) >> operand_class & 1))
        port = port == MX_X ? MX_Y : MX_X;
    const bool is_other_negative = mx_draw_bool(builder);
    mx_set_class(builder, port, lane, operand_class, is_negative != is_other_negative);
    mx_set_class(builder, port == MX_X ? MX_Y : MX_X, lane, MX_CLASS_NORMAL, is_other_negative);
}

struct mx_position_pair mx_draw_lanes_of_one_block(struct mx_case_builder *builder)
{
    const size_t block_count = mx_get_dot_block_count(builder->section);
    const struct mx_lane_range lanes =
        mx_get_block_lanes(builder->section, mx_random_draw_below(&builder->random, block_count));
    const size_t first =
        mx_draw_lane_in(builder, (struct mx_lane_range){lanes.first, lanes.end - 1});
    return (struct mx_position_pair){
        first, mx_draw_lane_in(builder, (struct mx_lane_range){first + 1, lanes.end})};
}

struct mx_position_pair mx_draw_lanes_of_two_blocks(struct mx_case_builder *builder)
{
    const int last_block = (int)mx_get_dot_block_count(builder->section) - 1,
              first_block = mx_draw_between(builder, 0, last_block - 1),
              second_block = mx_draw_between(builder, first_block + 1, last_block);
    const size_t first = mx_draw_block_lane(builder, (size_t)first_block);
    return (struct mx_position_pair){first, mx_draw_block_lane(builder, (size_t)second_block)};
}
