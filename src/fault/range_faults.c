/* Faults at the ends of a narrow type: overflow, Inf, NaN, zeros and INT8's negatives. */
#include "fault/fault.h"

static void set_max_code(struct mx_fault_site *site)
{
    site->code = mx_apply_sign(site->type, site->x.is_negative, site->type->max_code);
}

static void shift_subnormal_input(struct mx_fault_site *site)
{
    if (mx_is_subnormal(site->section->ports[MX_X].type,
                        mx_get_field(site->stage_input, MX_X, 0, site->lane)))
        mx_inject_shift(site);
}

/* Inf, or NaN where that is the code after the largest. */
static void set_overflow_code(struct mx_fault_site *site)
{
    site->code = site->type->specials == MX_MINUS_ZERO_IS_NAN
                     ? mx_get_quiet_nan(site->type)
                     : mx_apply_sign(site->type, site->x.is_negative, site->type->max_code + 1);
}

/* The magnitude code of `x`, rounded in `mode`, with an unbounded exponent field. */
static uint64_t compute_unbounded_code(const struct mx_fault_site *site, int mode)
{
    const struct mx_type *type = site->type;
    struct mx_float x =
        mx_float_round(site->x, type->fraction_bits, mx_get_min_exponent(type), mode);
    if (!mx_float_is_regular(x) || mx_float_get_binade(x) < mx_get_min_exponent(type))
        return 0;
    int binade = mx_float_get_binade(x);
    return ((uint64_t)(binade + type->bias - 1) << type->fraction_bits) +
           mx_float_split(x, binade - type->fraction_bits).integer;
}

static bool is_overflow(const struct mx_fault_site *site)
{
    return compute_unbounded_code(site, mx_get_prerounding_mode(site->section->keys.round)) >
           site->type->max_code;
}

static void never_saturate(struct mx_fault_site *site)
{
    if (is_overflow(site) || site->x.kind == MX_FLOAT_INF)
        set_overflow_code(site);
}

static void keep_inf(struct mx_fault_site *site)
{
    if (site->x.kind == MX_FLOAT_INF)
        set_overflow_code(site);
}

static void always_saturate(struct mx_fault_site *site)
{
    if (is_overflow(site) || site->x.kind == MX_FLOAT_INF)
        set_max_code(site);
}

static void saturate_top_binade(struct mx_fault_site *site)
{
    if (mx_is_finite(site->type, site->code) && site->x.kind == MX_FLOAT_FINITE &&
        mx_site_get_magnitude(site) >> site->type->fraction_bits ==
            site->type->max_code >> site->type->fraction_bits)
        set_max_code(site);
}

static void lose_top_binade(struct mx_fault_site *site)
{
    uint64_t top_binade_code = site->type->max_code & ~mx_make_low_mask(site->type->fraction_bits);
    if (mx_is_finite(site->type, site->code) && mx_site_get_magnitude(site) >= top_binade_code)
        site->code = mx_apply_sign(site->type, site->x.is_negative, top_binade_code - 1);
}

static void clamp_before_rounding(struct mx_fault_site *site)
{
    if (site->section->keys.overflow == MX_OVF &&
        compute_unbounded_code(site, site->x.is_negative ? MX_RDN : MX_RUP) > site->type->max_code)
        set_overflow_code(site);
}

static void clamp_only_before_rounding(struct mx_fault_site *site)
{
    if (is_overflow(site) && mx_float_get_binade(site->x) == mx_get_max_exponent(site->type))
        site->code =
            mx_apply_sign(site->type, site->x.is_negative,
                          compute_unbounded_code(site, MX_RNE) & mx_get_magnitude_mask(site->type));
}

static void convert_overflow_to_nan(struct mx_fault_site *site)
{
    if (is_overflow(site) &&
        mx_float_get_binade(site->x) <= mx_get_max_exponent(site->type) + site->parameter)
        site->code = mx_get_quiet_nan(site->type);
}

static void wrap_exponent(struct mx_fault_site *site)
{
    if (is_overflow(site))
        site->code =
            mx_apply_sign(site->type, site->x.is_negative,
                          compute_unbounded_code(site, MX_RNE) & mx_get_magnitude_mask(site->type));
}

static void saturate_below_max(struct mx_fault_site *site)
{
    if (is_overflow(site))
        site->code = mx_apply_sign(site->type, site->x.is_negative, site->type->max_code - 1);
}

static void saturate_without_sign(struct mx_fault_site *site)
{
    if (is_overflow(site) || site->x.kind == MX_FLOAT_INF)
        site->code = mx_site_get_magnitude(site);
}

static void replace_kind_with_zero(struct mx_fault_site *site)
{
    if (site->x.kind == site->parameter)
        site->code = 0;
}

static void treat_nan_as_inf(struct mx_fault_site *site)
{
    if (site->x.kind == MX_FLOAT_NAN)
        site->x.kind = MX_FLOAT_INF;
}

static void treat_inf_as_nan(struct mx_fault_site *site)
{
    if (site->x.kind == MX_FLOAT_INF)
        site->x.kind = MX_FLOAT_NAN;
}

static void miss_signalling_nan(struct mx_fault_site *site)
{
    uint64_t quiet_bit = UINT64_C(1) << (site->type->fraction_bits - 1);
    if (mx_is_nan(site->type, site->code) && !(site->code & quiet_bit))
        site->code &= ~(quiet_bit - 1);
}

static void lose_zero_sign(struct mx_fault_site *site)
{
    if (mx_is_zero(site->type, site->code))
        site->code = 0;
}

static void lose_underflow_sign(struct mx_fault_site *site)
{
    if (mx_float_is_regular(site->x))
        lose_zero_sign(site);
}

static void lose_exact_zero_sign(struct mx_fault_site *site)
{
    if (site->x.significand == 0)
        lose_zero_sign(site);
}

static void use_ones_complement(struct mx_fault_site *site)
{
    if (site->x.is_negative && site->x.significand)
        site->code = ~mx_site_get_magnitude(site) & mx_make_low_mask(site->type->bit_width);
}

static void use_sign_and_magnitude(struct mx_fault_site *site)
{
    if (mx_is_negative(site->type, site->code))
        site->code = mx_get_sign_bit(site->type) | mx_site_get_magnitude(site);
}

static void wrap_integer(struct mx_fault_site *site)
{
    if (is_overflow(site) && mx_float_get_binade(site->x) == mx_get_max_exponent(site->type))
        site->code = mx_get_sign_bit(site->type);
}

#define CODE MX_STAGE_CODE, MX_IN_NARROWING_OPS
#define SCALAR MX_STAGE_CODE, MX_IN(MX_ENCODE)

/* clang-format off */
const struct mx_fault mx_range_faults[] = {
    {"no-saturation", "overflow gives Inf or NaN instead of the largest value",
     CODE | MX_NEEDS_NAN | MX_PER_LANE | MX_PER_SIGN, .inject = never_saturate},
    {"always-saturates", "overflow gives the largest value instead of Inf or NaN",
     CODE | MX_NEEDS_NAN | MX_PER_SIGN, .inject = always_saturate},
    {"inf-not-saturated", "Inf is not saturated", SCALAR | MX_NEEDS_NAN | MX_PER_SIGN, .inject = keep_inf},
    {"early-saturation", "the whole top binade counts as overflow", CODE | MX_NEEDS_FLOAT | MX_PER_LANE | MX_PER_SIGN,
     .inject = saturate_top_binade},
    {"top-binade-unused", "values saturate below the top binade, as if it held Inf and NaN",
     CODE | MX_NEEDS_FLOAT | MX_PER_LANE, .inject = lose_top_binade},
    {"clamp-before-round", "overflow is decided before rounding", CODE | MX_NEEDS_NAN, .inject = clamp_before_rounding},
    {"int8-wraps", "a value that rounds to 2 becomes -2", CODE | MX_NEEDS_INTEGER | MX_PER_LANE, .inject = wrap_integer},
    {"overflow-wraps", "an exponent that is too large wraps round", CODE | MX_PER_LANE | MX_PER_SIGN,
     .inject = wrap_exponent},
    {"rounding-overflow-missed", "a value that rounds up past the largest is not clamped", SCALAR,
     .inject = clamp_only_before_rounding},
    {"overflow-as-nan", "overflows within this many binades are mistaken for NaN", CODE | MX_NEEDS_NAN,
     convert_overflow_to_nan, MX_PARAMETER_WIDTH, .min_parameter = 0, .max_parameter = 4},
    {"saturates-short", "saturation gives the code below the largest", CODE | MX_PER_LANE | MX_PER_SIGN,
     .inject = saturate_below_max},
    {"saturation-loses-sign", "a negative overflow becomes positive", CODE | MX_PER_LANE,
     .inject = saturate_without_sign},
    {"inf-to-zero", "Inf becomes zero", SCALAR, replace_kind_with_zero, .fixed_parameter = MX_FLOAT_INF},
    {"inf-to-nan", "Inf is treated as NaN", MX_STAGE_QUOTIENT, MX_IN(MX_ENCODE), .inject = treat_inf_as_nan},
    {"nan-to-zero", "NaN becomes zero", SCALAR | MX_NEEDS_NAN | MX_PER_SIGN, replace_kind_with_zero, .fixed_parameter = MX_FLOAT_NAN},
    {"nan-to-inf", "NaN is treated as Inf", MX_STAGE_QUOTIENT, MX_IN(MX_ENCODE) | MX_NEEDS_NAN | MX_PER_SIGN,
     .inject = treat_nan_as_inf},
    {"signalling-nan-missed", "a NaN without its quiet bit is treated as Inf", MX_STAGE_INPUT, MX_IN(MX_ENCODE),
     .inject = miss_signalling_nan},
    {"zero-loses-sign", "a zero result is always +0", CODE | MX_NEEDS_NAN | MX_PER_LANE, .inject = lose_zero_sign},
    {"underflow-loses-sign", "a negative that rounds to zero becomes +0", CODE | MX_NEEDS_NAN | MX_PER_LANE,
     .inject = lose_underflow_sign},
    {"minus-zero-input-lost", "an input of -0 becomes +0", CODE | MX_NEEDS_NAN | MX_PER_LANE,
     .inject = lose_exact_zero_sign},
    {"int8-ones-complement", "negatives are inverted, without the carry", CODE | MX_NEEDS_INTEGER | MX_PER_LANE,
     .inject = use_ones_complement},
    {"int8-sign-magnitude", "negatives are written as sign and magnitude", CODE | MX_NEEDS_INTEGER,
     .inject = use_sign_and_magnitude},
    {"subnormal-inputs-halved", "subnormal inputs get the exponent of field 0, not 1", MX_STAGE_QUOTIENT, MX_IN(MX_ENCODE),
     shift_subnormal_input, .fixed_parameter = -1},
    {"inputs-flushed", "subnormal inputs are read as zero", MX_STAGE_KEYS, MX_IN_NARROWING_OPS, .keys = "flush=in"},
    {.name = nullptr},
};
/* clang-format on */
