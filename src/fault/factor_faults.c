/* Faults that multiply a value: a constant factor, a wrapped exponent or a misused scale. */
#include "fault/fault.h"

static void multiply_by_factor(struct mx_fault_site *site)
{
    site->x = mx_float_apply_factor(site->x, mx_decode_factor(site->parameter));
}

/* Adds to the exponent of `x` what brings that of `reference` into the parameter's range. */
static void wrap_into_range(const struct mx_fault_site *site, struct mx_float *x,
                            struct mx_float reference)
{
    if (!mx_float_is_regular(*x) || !mx_float_is_regular(reference))
        return;
    int offset = mx_float_get_binade(reference) - mx_get_range_min_exponent(site->parameter);
    x->exponent += (offset & ((1 << mx_get_range_bit_count(site->parameter)) - 1)) - offset;
}

static void wrap_value_exponent(struct mx_fault_site *site)
{
    wrap_into_range(site, &site->x, site->x);
}

static void wrap_scale_product_exponent(struct mx_fault_site *site)
{
    wrap_into_range(site, &site->factors[0], site->factors[0]);
}

static void wrap_block_exponent(struct mx_fault_site *site)
{
    wrap_into_range(site, &site->x, mx_float_apply_factor(site->x, site->factors[0]));
}

static void clear_scale_fraction(struct mx_fault_site *site)
{
    if (mx_is_finite(site->type, site->code))
        site->x = mx_float_decode(site->type, site->code & ~mx_make_low_mask(site->parameter));
}

static void set_tensor_scale(struct mx_fault_site *site, double value)
{
    site->code =
        mx_emu_encode_ieee_value(mx_float_from_double(value), site->type, &site->section->keys);
}

static double get_tensor_scale(const struct mx_fault_site *site)
{
    return mx_float_to_double(mx_float_decode(site->type, site->code));
}

static void square_tensor_scale(struct mx_fault_site *site)
{
    set_tensor_scale(site, get_tensor_scale(site) * get_tensor_scale(site));
}

static void invert_tensor_scale(struct mx_fault_site *site)
{
    set_tensor_scale(site, 1 / get_tensor_scale(site));
}

static void copy_other_tensor_scale(struct mx_fault_site *site)
{
    enum mx_port_id other_port = site->port == MX_X_TENSOR ? MX_Y_TENSOR : MX_X_TENSOR;
    if (site->section->ports[other_port].lane_count)
        site->code = mx_get_field(site->stage_input, other_port, 0, 0);
}

#define VALUE MX_STAGE_VALUE, MX_IN_WIDENING_OPS
#define FACTOR MX_STAGE_FACTOR, MX_IN_WIDENING_OPS
#define BLOCK MX_STAGE_BLOCK_SUM, MX_IN(MX_DOT)
#define TENSOR MX_STAGE_TENSOR, MX_IN_BLOCK_OPS
#define DOT_TENSOR MX_STAGE_TENSOR, MX_IN(MX_DOT)

/* Diagnosis solves for these parameters. Coverage uses one value of each: 1.0625, and -32..31. */
#define SOLVED(kind, listed_value)                                                                 \
    kind, .min_parameter = (listed_value), .max_parameter = (listed_value)
#define ANY_FACTOR SOLVED(MX_PARAMETER_FACTOR, 0x3f880000)
#define ANY_RANGE SOLVED(MX_PARAMETER_EXPONENT_RANGE, MX_EXPONENT_RANGE(-32, 6))

/* clang-format off */
const struct mx_fault mx_factor_faults[] = {
    {"result-factor", "every result is multiplied by a constant factor", VALUE | MX_PREDICTS_APPROXIMATE,
     multiply_by_factor, ANY_FACTOR},
    {"products-factor", "every product, but not c, is multiplied by a constant factor",
     BLOCK | MX_NEEDS_ADDEND | MX_PREDICTS_APPROXIMATE, multiply_by_factor, ANY_FACTOR},
    {"scale-product-exponent-wraps", "the exponent of the two scales' product wraps into this range", BLOCK,
     wrap_scale_product_exponent, ANY_RANGE},
    {"value-exponent-wraps", "a result's exponent wraps into this range", VALUE, wrap_value_exponent, ANY_RANGE},
    {"block-exponent-wraps", "the exponent of a block's scaled sum wraps into this range", BLOCK, wrap_block_exponent, ANY_RANGE},
    {"scale-exponent-wraps", "a scale's exponent wraps into this range", FACTOR, wrap_value_exponent, ANY_RANGE},
    {"scale-fraction-ignored", "a scale's fraction is ignored, so only its power of two is applied", FACTOR | MX_NEEDS_FLOAT,
     .inject = mx_inject_truncation},
    {"scale-fraction-cleared", "this many low bits of a scale's fraction are ignored", FACTOR | MX_NEEDS_FLOAT,
     clear_scale_fraction, MX_PARAMETER_WIDTH, .min_parameter = 2, .max_parameter = 3},
    {"tensor-scale-twice", "the tensor scale is applied twice", TENSOR | MX_PREDICTS_APPROXIMATE, .inject = square_tensor_scale},
    {"tensor-scale-via-bf16", "the tensor scale is rounded to bf16", TENSOR, mx_inject_code_rounding, .fixed_parameter = MX_BF16},
    {"tensor-scale-via-f16", "the tensor scale is rounded to f16", TENSOR, mx_inject_code_rounding, .fixed_parameter = MX_F16},
    {"tensor-scale-inverted", "the tensor scale divides where it should multiply", DOT_TENSOR | MX_PREDICTS_APPROXIMATE,
     .inject = invert_tensor_scale},
    {"tensor-scale-shared", "the other operand's tensor scale is used", DOT_TENSOR, .inject = copy_other_tensor_scale},
    {.name = nullptr},
};
/* clang-format on */
