/* Decodes the operands of a dot product. */
#include "localize/dot_terms.h"

#include <math.h>

#include "emu/scalar.h"

struct mx_decoded_dot *mx_allocate_dot_terms(const struct mx_section *section,
                                             struct mxref_error *error)
{
    const size_t length = section->ports[MX_X].lane_count, block_size = (size_t)section->keys.block,
                 block_count = mx_ceil_divide(length, block_size);
    const size_t operand_size = length + block_count;
    struct mx_decoded_dot *terms = mx_allocate(
        1, sizeof *terms + (length + MX_OPERAND_COUNT * operand_size) * sizeof(double), error);
    if (!terms)
        return nullptr;
    *terms = (struct mx_decoded_dot){.section = section,
                                     .length = length,
                                     .block_size = block_size,
                                     .block_count = block_count,
                                     .products = terms->storage};
    for (int operand = 0; operand < MX_OPERAND_COUNT; operand++) {
        terms->elements[operand] = terms->storage + length + (size_t)operand * operand_size;
        terms->scales[operand] = terms->elements[operand] + length;
    }
    return terms;
}

static void load_port(double *values, size_t count, const struct mx_batch *row,
                      enum mx_port_id port)
{
    for (size_t i = 0; i < count; i++)
        values[i] = row->section->ports[port].lane_count
                        ? mx_float_to_double(mx_emu_decode_field(row, port, i))
                        : 1;
}

void mx_load_dot_terms(struct mx_decoded_dot *terms, const struct mx_batch *row)
{
    for (int operand = 0; operand < MX_OPERAND_COUNT; operand++) {
        load_port(terms->elements[operand], terms->length, row, mx_get_element_port(operand));
        load_port(terms->scales[operand], terms->block_count, row, mx_get_scale_port(operand));
    }
    terms->tensor_factor = mx_get_tensor_factor(row);
    terms->addend = row->section->ports[MX_ADDEND].lane_count
                        ? mx_approximate_value(mx_read_field_value(row, MX_ADDEND, 0))
                        : 0;
    for (size_t block = 0, lane = 0; block < terms->block_count; block++) {
        const double scale =
            terms->scales[0][block] * terms->scales[1][block] * terms->tensor_factor;
        for (size_t end = MX_MIN(lane + terms->block_size, terms->length); lane < end; lane++)
            terms->products[lane] = terms->elements[0][lane] * terms->elements[1][lane] * scale;
    }
}

double mx_sum_term_magnitudes(const struct mx_decoded_dot *terms)
{
    double magnitude = fabs(terms->addend);
    for (size_t lane = 0; lane < terms->length; lane++)
        magnitude += fabs(terms->products[lane]);
    return magnitude;
}
