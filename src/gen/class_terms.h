/* Writes the operands of a dot product by their classes. */
#ifndef MX_GEN_CLASS_TERMS_H
#define MX_GEN_CLASS_TERMS_H

#include "gen/exact_terms.h"

uint64_t mx_count_set_bits(unsigned mask);

/* Takes the next mixed-radix digit of `*index`, as the position of a set bit of `mask`. */
unsigned mx_take_bit(unsigned mask, uint64_t *index);

/* The classes that either operand's elements have, as a mask. */
unsigned mx_get_element_classes(const struct mx_section *section);

void mx_set_class(struct mx_case_builder *builder, enum mx_port_id port, size_t lane,
                  enum mx_operand_class operand_class, bool is_negative);

/* Gives one element the class, and the other a normal value. `is_negative` is for the product. */
void mx_set_product_class(struct mx_case_builder *builder, size_t lane,
                          enum mx_operand_class operand_class, bool is_negative);

/* Two lanes in increasing order, or a lane and MX_ADDEND_POSITION. */
struct mx_position_pair {
    size_t first, second;
};
struct mx_position_pair mx_draw_lanes_of_one_block(struct mx_case_builder *builder);
struct mx_position_pair mx_draw_lanes_of_two_blocks(struct mx_case_builder *builder);

#endif
