/* Reads and classifies the fields of a one-row batch. */
#include "localize/values.h"

#include <math.h>

#include "emu/scalar.h"
#include "localize/feature_table.h"
#include "numeric/sum.h"

enum mx_value_class mx_classify_value(struct mx_float x, const struct mx_type *type)
{
    if (x.kind != MX_FLOAT_FINITE)
        return x.kind == MX_FLOAT_INF ? MX_CLASS_INF : MX_CLASS_NAN;
    if (x.significand == 0)
        return MX_CLASS_ZERO;
    return type && !type->is_integer && mx_float_get_binade(x) < mx_get_min_exponent(type)
               ? MX_CLASS_SUBNORMAL
               : MX_CLASS_NORMAL;
}

struct mx_float mx_read_field_value(const struct mx_batch *row, enum mx_port_id port, size_t lane)
{
    const struct mx_section *section = row->section;
    const size_t field_size = section->ports[port].field_size;
    if (section->ports[port].type)
        return mx_emu_decode_field(row, port, lane);
    if (port == MX_RESULT_FLAG)
        return mx_float_make(mx_get_field(row, port, 0, lane), 0);
    struct mx_sum sum;
    mx_sum_set(&sum, mx_float_make_zero(false), MX_RNE);
    mx_sum_add_fixed(&sum, section->keys.out, (char *)row->ports[port] + lane * field_size,
                     field_size);
    return mx_sum_get_value(&sum);
}

double mx_approximate_value(struct mx_float x)
{
    return x.significand >> 53 ? ldexp((double)x.significand, x.exponent) * (x.is_negative ? -1 : 1)
                               : mx_float_to_double(x);
}

double mx_get_tensor_factor(const struct mx_batch *row)
{
    double factor = 1;
    for (int port = MX_X_TENSOR; port <= MX_Y_TENSOR; port++)
        if (row->section->ports[port].lane_count)
            factor *= mx_float_to_double(mx_emu_decode_field(row, port, 0));
    return row->section->keys.tensor_scale == MX_TENSOR_DIVIDES ? 1 / factor : factor;
}

int mx_get_binade_feature(struct mx_float x)
{
    return mx_float_is_regular(x) ? mx_float_get_binade(x) : MX_UNDEFINED;
}

int mx_get_significand_feature(struct mx_float x)
{
    if (!mx_float_is_regular(x))
        return MX_UNDEFINED;
    return (int)mx_float_split(x, mx_float_get_binade(x) - MX_SIGNIFICAND_BITS).integer -
           (1 << MX_SIGNIFICAND_BITS);
}

int mx_count_significant_bits(struct mx_float x)
{
    return mx_float_is_regular(x)
               ? mx_get_bit_length(x.significand) - __builtin_ctzll(x.significand)
               : MX_UNDEFINED;
}

int mx_subtract_features(int a, int b)
{
    return a == MX_UNDEFINED || b == MX_UNDEFINED ? MX_UNDEFINED : a - b;
}

const char *mx_get_input_name(const struct mx_section *section, enum mx_port_id port)
{
    static const char *const names[MX_FIRST_OUTPUT][2] = {
        [MX_X] = {"the input", "a's elements"},
        [MX_X_SCALE] = {"the scale", "a's scales"},
        [MX_Y] = {nullptr, "b's elements"},
        [MX_Y_SCALE] = {nullptr, "b's scales"},
        [MX_ADDEND] = {nullptr, "the addend"},
        [MX_X_TENSOR] = {"the tensor scale", "a's tensor scale"},
        [MX_Y_TENSOR] = {nullptr, "b's tensor scale"},
        [MX_RANDOM] = {"the random bits", "the random bits"}};
    return names[port][section->operation == MX_DOT];
}
