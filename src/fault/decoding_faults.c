/* Faults in reading elements and scales, and in rounding a wide result. */
#include "fault/fault.h"

static void decode_as_type(struct mx_fault_site *site, struct mx_type type)
{
    site->x = mx_float_decode(&type, site->code);
}

static void add_hidden_one(struct mx_fault_site *site)
{
    if (!mx_is_subnormal(site->type, site->code))
        return;
    site->x.significand += UINT64_C(1) << site->type->fraction_bits;
    site->x.exponent--;
}

static void decode_as_other_operand(struct mx_fault_site *site)
{
    const struct mx_type *type = site->section->ports[site->port == MX_X ? MX_Y : MX_X].type;
    site->x = mx_float_decode(type, site->code & mx_make_low_mask(type->bit_width));
}

static void read_specials_as_numbers(struct mx_fault_site *site)
{
    struct mx_type type = *site->type;
    type.specials = MX_NO_SPECIALS;
    type.max_code = mx_get_magnitude_mask(&type);
    decode_as_type(site, type);
}

static void read_top_binade_as_specials(struct mx_fault_site *site)
{
    struct mx_type type = *site->type;
    type.specials = MX_IEEE_SPECIALS;
    type.max_code = (mx_get_magnitude_mask(&type) & ~mx_make_low_mask(type.fraction_bits)) - 1;
    decode_as_type(site, type);
}

static void read_top_code_as_nan(struct mx_fault_site *site)
{
    if (mx_site_get_magnitude(site) == mx_get_magnitude_mask(site->type))
        site->x = mx_float_make_special(MX_FLOAT_NAN, false);
}

static void replace_nan(struct mx_fault_site *site)
{
    if (site->x.kind == MX_FLOAT_NAN)
        site->x = site->parameter == MX_FLOAT_INF
                      ? mx_float_make_special(MX_FLOAT_INF, site->x.is_negative)
                      : mx_float_make_zero(false);
}

static void read_inf_as_nan(struct mx_fault_site *site)
{
    if (site->x.kind == MX_FLOAT_INF)
        site->x.kind = MX_FLOAT_NAN;
}

static void saturate_inf(struct mx_fault_site *site)
{
    if (site->x.kind == MX_FLOAT_INF)
        site->x = mx_float_decode(
            site->type, mx_apply_sign(site->type, site->x.is_negative, site->type->max_code));
}

static void lose_zero_sign(struct mx_fault_site *site)
{
    site->x.is_negative = site->x.is_negative && site->x.significand != 0;
}

static void read_minus_zero_as_nan(struct mx_fault_site *site)
{
    if (site->x.is_negative && site->x.significand == 0)
        site->x = mx_float_make_special(MX_FLOAT_NAN, false);
}

static void read_as_unscaled_integer(struct mx_fault_site *site)
{
    site->x.exponent += site->type->fraction_bits;
}

static void read_as_sign_and_magnitude(struct mx_fault_site *site)
{
    site->x.significand = site->code & mx_get_magnitude_mask(site->type);
}

static void read_as_unsigned(struct mx_fault_site *site)
{
    site->x.significand = site->code;
    site->x.is_negative = false;
}

static void read_as_ones_complement(struct mx_fault_site *site)
{
    site->x.significand -= site->x.is_negative;
}

static void clamp_min_integer(struct mx_fault_site *site)
{
    site->x.significand = MX_MIN(site->x.significand, site->type->max_code);
}

static void decode_adjacent_code(struct mx_fault_site *site)
{
    uint64_t magnitude = mx_site_get_magnitude(site);
    if (magnitude == (uint64_t)site->parameter)
        site->x = mx_float_decode(site->type, mx_apply_sign(site->type, site->x.is_negative,
                                                            magnitude ? magnitude - 1 : 1));
}

static void read_min_scale_as_zero(struct mx_fault_site *site)
{
    if (site->code == 0)
        site->x = mx_float_make_zero(false);
}

static void read_min_scale_as_next(struct mx_fault_site *site)
{
    site->x.exponent += site->code == 0;
}

static void read_scale_sign(struct mx_fault_site *site)
{
    site->x.is_negative = site->code >> (site->type->bit_width - 1);
}

static void ignore_scale(struct mx_fault_site *site)
{
    site->x = mx_float_make_power_of_two(0);
}

static void absorb_special_in_zero(struct mx_fault_site *site)
{
    if (site->x.kind == MX_FLOAT_NAN &&
        (site->factors[0].significand == 0 || site->factors[1].significand == 0))
        site->x = mx_float_make_zero(site->factors[0].is_negative != site->factors[1].is_negative);
}

/* The result's exponent field is written without a range check. */
static void wrap_result_exponent(struct mx_fault_site *site)
{
    if (!mx_float_is_regular(site->x))
        return;
    const struct mx_type *type = site->type;
    int field = mx_float_get_binade(site->x) + type->bias;
    if (field > 0 && field <= mx_get_max_exponent(type) + type->bias)
        return;
    struct mx_float normalized = site->x;
    normalized.exponent -= mx_float_get_binade(site->x);
    uint64_t fraction =
        mx_emu_encode_nearest_magnitude(normalized, type) & mx_make_low_mask(type->fraction_bits);
    uint64_t magnitude =
        ((uint64_t)field << type->fraction_bits | fraction) & mx_get_magnitude_mask(type);
    site->x = mx_float_decode(type, mx_apply_sign(type, site->x.is_negative, magnitude));
}

static void write_nan_as_inf(struct mx_fault_site *site)
{
    if (site->x.kind == MX_FLOAT_NAN)
        site->x = mx_float_make_special(MX_FLOAT_INF, false);
}

static void lose_result_sticky(struct mx_fault_site *site)
{
    site->x = mx_float_round(site->x, site->type->fraction_bits + 1,
                             mx_get_min_exponent(site->type), MX_RTZ);
}

#define ELEMENT MX_STAGE_ELEMENT, MX_IN_WIDENING_OPS
#define FACTOR MX_STAGE_FACTOR, MX_IN_WIDENING_OPS
#define VALUE MX_STAGE_VALUE, MX_IN_WIDENING_OPS

/* clang-format off */
const struct mx_fault mx_decoding_faults[] = {
    {"subnormals-read-as-zero", "subnormal elements are read as zero", ELEMENT | MX_NEEDS_FLOAT | MX_PER_LANE,
     .inject = mx_inject_flush},
    {"subnormal-hidden-one", "subnormal elements get a hidden one", ELEMENT | MX_NEEDS_FLOAT | MX_PER_LANE,
     .inject = add_hidden_one},
    {"subnormals-read-halved", "subnormal elements get the exponent of field 0, not 1",
     ELEMENT | MX_NEEDS_FLOAT | MX_PER_LANE, mx_inject_subnormal_shift, .fixed_parameter = -1},
    {"subnormals-read-shifted", "the subnormal quantum is wrong: subnormal elements are read off by this power of two",
     ELEMENT | MX_NEEDS_FLOAT, mx_inject_subnormal_shift, MX_PARAMETER_OFFSET, .min_parameter = -4, .max_parameter = 4},
    {"read-as-other-type", "elements are read in the other operand's type", MX_STAGE_ELEMENT, MX_IN(MX_DOT),
     .inject = decode_as_other_operand},
    {"specials-read-as-numbers", "NaN and Inf elements are read as numbers", ELEMENT | MX_NEEDS_NAN | MX_PER_LANE,
     .inject = read_specials_as_numbers},
    {"top-binade-read-as-specials", "the top exponent is read as Inf and NaN", ELEMENT | MX_NEEDS_FLOAT | MX_PER_LANE,
     .inject = read_top_binade_as_specials},
    {"top-code-read-as-nan", "the largest code is read as NaN", ELEMENT | MX_NEEDS_FLOAT, .inject = read_top_code_as_nan},
    {"nan-read-as-inf", "a NaN element is read as Inf", ELEMENT | MX_NEEDS_NAN | MX_PER_LANE, replace_nan,
     .fixed_parameter = MX_FLOAT_INF},
    {"nan-read-as-zero", "a NaN element is read as zero", ELEMENT | MX_NEEDS_NAN | MX_PER_LANE | MX_PER_SIGN, replace_nan,
     .fixed_parameter = MX_FLOAT_FINITE},
    {"inf-read-as-nan", "an Inf element is read as NaN", ELEMENT | MX_NEEDS_INF | MX_PER_LANE, .inject = read_inf_as_nan},
    {"inf-read-as-largest", "an Inf element is read as the largest value", ELEMENT | MX_NEEDS_INF | MX_PER_LANE,
     .inject = saturate_inf},
    {"minus-zero-lost", "-0 is read as +0", MX_STAGE_ELEMENT, MX_IN(MX_DECODE) | MX_IN(MX_DEQUANTIZE) | MX_NEEDS_FLOAT | MX_PER_LANE,
     .inject = lose_zero_sign},
    {"minus-zero-read-as-nan", "-0 is read as NaN, as in the FNUZ types", ELEMENT | MX_NEEDS_FLOAT,
     .inject = read_minus_zero_as_nan},
    {"int8-unscaled", "INT8 elements are read as integers, without 2^-6", ELEMENT | MX_NEEDS_INTEGER,
     .inject = read_as_unscaled_integer},
    {"int8-read-as-sign-magnitude", "INT8 is read as sign and magnitude", ELEMENT | MX_NEEDS_INTEGER | MX_PER_LANE,
     .inject = read_as_sign_and_magnitude},
    {"int8-read-as-unsigned", "INT8 is not sign-extended", ELEMENT | MX_NEEDS_INTEGER | MX_PER_LANE,
     .inject = read_as_unsigned},
    {"int8-read-as-ones-complement", "a negative INT8 is inverted, without the carry",
     ELEMENT | MX_NEEDS_INTEGER | MX_PER_LANE, .inject = read_as_ones_complement},
    {"int8-min-clamped", "INT8's 80 is read as 81", ELEMENT | MX_NEEDS_INTEGER, .inject = clamp_min_integer},
    {"scale-00-read-as-zero", "scale 00 is read as zero, not 2^-127", FACTOR | MX_NEEDS_POWER_OF_TWO,
     .inject = read_min_scale_as_zero},
    {"scale-00-read-as-01", "scale 00 is read as 2^-126", FACTOR | MX_NEEDS_POWER_OF_TWO, .inject = read_min_scale_as_next},
    {"nan-scale-read-as-inf", "the NaN scale is read as Inf", FACTOR, replace_nan, .fixed_parameter = MX_FLOAT_INF},
    {"nan-scale-read-as-zero", "the NaN scale is read as zero", FACTOR, replace_nan, .fixed_parameter = MX_FLOAT_FINITE},
    {"nan-scale-read-as-number", "the NaN scale is read as a number (ff as 2^128)", FACTOR,
     .inject = read_specials_as_numbers},
    {"scale-hidden-one", "a subnormal scale gets a hidden one", FACTOR | MX_NEEDS_FLOAT, .inject = add_hidden_one},
    {"subnormal-scale-read-as-zero", "a subnormal scale is read as zero", FACTOR | MX_NEEDS_FLOAT,
     .inject = mx_inject_flush},
    {"subnormal-scale-shifted", "a subnormal scale is read off by this power of two", FACTOR | MX_NEEDS_FLOAT,
     mx_inject_subnormal_shift, MX_PARAMETER_OFFSET, .min_parameter = -2, .max_parameter = 2},
    {"scale-read-as-signed", "a scale's top bit is read as a sign", FACTOR | MX_NEEDS_FLOAT, .inject = read_scale_sign},
    {"scale-ignored", "the scale is not applied", FACTOR, .inject = ignore_scale},
    {"scale-bias", "scales are off by this power of two", FACTOR, mx_inject_shift, MX_PARAMETER_OFFSET,
     .min_parameter = -2, .max_parameter = 2},
    {"element-bias", "elements are off by this power of two", ELEMENT | MX_PER_LANE, mx_inject_shift, MX_PARAMETER_OFFSET,
     .min_parameter = -2, .max_parameter = 2},
    {"zero-beats-nan", "zero times NaN or Inf gives zero", MX_STAGE_PRODUCT, MX_IN(MX_DEQUANTIZE) | MX_IN(MX_DOT),
     .inject = absorb_special_in_zero},
    {"result-via-bf16", "results are rounded to bf16 first", VALUE, mx_inject_ieee_rounding, .fixed_parameter = MX_BF16},
    {"result-via-f16", "results are rounded to f16 first", VALUE, mx_inject_ieee_rounding, .fixed_parameter = MX_F16},
    {"result-truncated", "results are truncated toward zero", VALUE, mx_inject_rounding, .fixed_parameter = MX_RTZ},
    {"result-ties-away", "a result's ties round away from zero", VALUE, mx_inject_rounding, .fixed_parameter = MX_RNA},
    {"result-sticky-lost", "a result is rounded without its sticky bit", VALUE, .inject = lose_result_sticky},
    {"result-exponent-wraps", "a result's exponent wraps round instead of underflowing", MX_STAGE_VALUE,
     MX_IN_WIDENING_OPS | MX_PER_LANE, .inject = wrap_result_exponent},
    {"results-flushed", "subnormal results become zero", MX_STAGE_VALUE, MX_IN(MX_DECODE) | MX_IN(MX_DEQUANTIZE) | MX_PER_LANE,
     .inject = mx_inject_flush},
    {"nan-result-as-inf", "a NaN result is written as +Inf", VALUE, .inject = write_nan_as_inf},
    {"inf-result-saturates", "an infinite result becomes the largest finite one", VALUE, .inject = saturate_inf},
    {"narrow-result", "results keep only this many fraction bits", VALUE, mx_inject_truncation, MX_PARAMETER_WIDTH,
     .min_parameter = 1, .max_parameter = 22},
    {"wrong-element-entry", "one element code is read as its neighbour", ELEMENT | MX_PER_SIGN, decode_adjacent_code,
     .parameter = MX_PARAMETER_CODE},
    {"wrong-factor-entry", "one scale code is read as its neighbour", FACTOR, decode_adjacent_code,
     .parameter = MX_PARAMETER_CODE},
    {.name = nullptr},
};
/* clang-format on */
