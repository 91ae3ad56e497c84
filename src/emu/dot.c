/* The scalar path's dot product, one term at a time. */
#include "emu/private.h"

static void store_fixed_result(const struct mx_batch *batch, size_t row, struct mx_sum *sum)
{
    const struct mx_keys *keys = &batch->section->keys;
    size_t field_size = batch->section->ports[MX_RESULT].field_size;
    if (keys->addend)
        mx_sum_add_fixed(sum, keys->out, mx_get_row(batch, MX_ADDEND, row), field_size);
    bool is_finite = mx_sum_get_value(sum).kind == MX_FLOAT_FINITE;
    if (!is_finite)
        mx_sum_init(sum, MX_RNE);
    mx_sum_to_fixed(sum, keys->out, mx_get_row(batch, MX_RESULT, row), field_size);
    if (keys->nan_flag)
        mx_set_field(batch, MX_RESULT_FLAG, row, 0, !is_finite);
}

static void store_result(const struct mx_batch *batch, size_t row, struct mx_float value)
{
    const struct mx_keys *keys = &batch->section->keys;
    const struct mx_type *output_type = batch->section->ports[MX_RESULT].type;
    value.is_negative &= value.kind != MX_FLOAT_NAN;
    uint64_t code = mx_emu_encode_ieee_value(value, output_type, keys);
    bool drops_sign = keys->zero_sign == MX_ZERO_POSITIVE && code == mx_get_sign_bit(output_type);
    mx_set_field(batch, MX_RESULT, row, 0, drops_sign ? 0 : code);
}

void mx_emu_finish_exact_dot(const struct mx_batch *batch, size_t row, struct mx_sum *sum)
{
    const struct mx_keys *keys = &batch->section->keys;
    const struct mx_type *output_type = batch->section->ports[MX_RESULT].type;
    if (!output_type) {
        store_fixed_result(batch, row, sum);
        return;
    }
    if (keys->addend) {
        struct mx_float addend = mx_emu_decode_field(batch, MX_ADDEND, row);
        mx_sum_add(sum, keys->flush & MX_FLUSH_IN ? mx_float_flush_subnormal(addend, output_type)
                                                  : addend);
    }
    store_result(batch, row, mx_sum_get_value(sum));
}

static void compute_exact_dot(struct mx_emu_terms *terms)
{
    struct mx_sum sum;
    mx_sum_init(&sum, MX_RNE);
    for (size_t lane = 0; lane < terms->length; lane++)
        mx_sum_add(&sum, mx_emu_terms_compute_product(terms, lane).value);
    mx_emu_finish_exact_dot(terms->batch, terms->row, &sum);
}

static void compute_hardware_dot(struct mx_emu_terms *terms)
{
    struct mx_float addend = terms->keys->addend
                                 ? mx_emu_decode_field(terms->batch, MX_ADDEND, terms->row)
                                 : mx_float_make_zero(false);
    store_result(terms->batch, terms->row, mx_emu_accumulate(terms, addend));
}

void mx_emu_compute_dot(const struct mx_batch *batch)
{
    struct mx_emu_terms terms;
    mx_emu_terms_init(&terms, batch);
    for (size_t row = 0; row < batch->row_count; row++) {
        mx_emu_terms_seek(&terms, row);
        (mx_has_hardware_accumulator(terms.keys) ? compute_hardware_dot
                                                 : compute_exact_dot)(&terms);
    }
}
