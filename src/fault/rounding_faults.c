/*
 * Faults in rounding to a narrow type. Most round `x` early, which makes the real rounding exact.
 */
#include "fault/fault.h"

static int get_site_quantum(const struct mx_fault_site *site)
{
    return mx_get_quantum_exponent(site->x, site->type);
}

static void round_ties(struct mx_fault_site *site)
{
    if (mx_float_is_tie(site->x, site->type))
        mx_inject_rounding(site);
}

static void round_away(struct mx_fault_site *site)
{
    mx_site_round(site, site->x.is_negative ? MX_RDN : MX_RUP);
}

static void round_subnormals(struct mx_fault_site *site)
{
    if (mx_site_is_subnormal(site))
        mx_inject_rounding(site);
}

static void lose_sticky(struct mx_fault_site *site)
{
    if (mx_float_is_regular(site->x))
        site->x = mx_float_round_to_quantum(site->x, get_site_quantum(site) - 1 - site->parameter,
                                            MX_RTZ);
}

static void lose_one_sticky_bit(struct mx_fault_site *site)
{
    if (!mx_float_is_regular(site->x))
        return;
    int bit_position = get_site_quantum(site) - 1 - site->parameter - site->x.exponent;
    if (bit_position >= 0 && bit_position < 64)
        site->x.significand &= ~(UINT64_C(1) << bit_position);
}

static void lose_shifted_bits(struct mx_fault_site *site)
{
    int kept_bits = site->section->ports[MX_X].type->fraction_bits;
    site->x = mx_float_round(site->x, kept_bits, mx_get_min_exponent(site->type), MX_RTZ);
}

static void round_twice(struct mx_fault_site *site)
{
    site->x = mx_float_round(site->x, site->type->fraction_bits + site->parameter,
                             MX_UNBOUNDED_EXPONENT, MX_RNE);
}

/* Under half a quantum the sum with 0.5 has one bit less than the value, and may round up to 1. */
static void add_half(struct mx_fault_site *site)
{
    if (!mx_float_is_regular(site->x) || mx_float_get_binade(site->x) != get_site_quantum(site) - 2)
        return;
    int quantum = get_site_quantum(site);
    if (mx_float_get_binade(mx_float_round_to_quantum(
            site->x, quantum - 1 - mx_types[site->parameter].fraction_bits, MX_RNE)) == quantum - 1)
        site->x = (struct mx_float){
            .significand = 1, .exponent = quantum, .is_negative = site->x.is_negative};
}

static void wrap_shift(struct mx_fault_site *site)
{
    if (mx_site_is_subnormal(site))
        site->x.exponent += (mx_get_min_exponent(site->type) - mx_float_get_binade(site->x)) >>
                            site->parameter << site->parameter;
}

/* The shifter moves the whole significand down to the result's ulp. */
static void wrap_long_shift(struct mx_fault_site *site)
{
    if (!mx_site_is_subnormal(site))
        return;
    int shift =
        get_site_quantum(site) - mx_float_get_binade(site->x) + mx_types[MX_F32].fraction_bits;
    if (shift >> site->parameter == 0)
        return;
    struct mx_float shifted = site->x;
    shifted.exponent += shift >> site->parameter << site->parameter;
    struct mx_float_parts split = mx_float_split(shifted, get_site_quantum(site));
    int mode = mx_get_prerounding_mode(site->section->keys.round);
    uint64_t magnitude = split.integer + mx_is_rounded_away(mode, split.fraction, split.integer & 1,
                                                            shifted.is_negative);
    site->code =
        mx_apply_sign(site->type, shifted.is_negative, MX_MIN(magnitude, site->type->max_code));
}

/* Rounded up from f32's log2, a value just over a power of two stays at it. */
static void round_up_logarithm(struct mx_fault_site *site)
{
    if (mx_float_is_regular(site->x) && site->section->keys.round == MX_RUP &&
        mx_is_log2_rounded_to_power(mx_float_get_binade(site->x),
                                    mx_get_normalized_significand(site->x), MX_F32))
        mx_site_round(site, MX_RTZ);
}

static void round_subnormals_coarsely(struct mx_fault_site *site)
{
    if (mx_site_is_subnormal(site))
        site->x = mx_float_round_to_quantum(site->x, get_site_quantum(site) + site->parameter,
                                            mx_get_prerounding_mode(site->section->keys.round));
}

static void flush_below_min_subnormal(struct mx_fault_site *site)
{
    if (mx_float_is_regular(site->x) && mx_float_get_binade(site->x) < get_site_quantum(site))
        site->x = mx_float_make_zero(site->x.is_negative);
}

static void set_magnitude(struct mx_fault_site *site, uint64_t magnitude)
{
    site->code = mx_apply_sign(site->type, site->x.is_negative, magnitude);
}

static void flush_code(struct mx_fault_site *site)
{
    if (mx_is_subnormal(site->type, site->code))
        set_magnitude(site, 0);
}

static void never_underflow(struct mx_fault_site *site)
{
    if (mx_float_is_regular(site->x) && mx_is_zero(site->type, site->code))
        set_magnitude(site, 1);
}

static bool has_carried(const struct mx_fault_site *site)
{
    struct mx_float rounded = mx_float_decode(site->type, site->code);
    return mx_float_is_regular(site->x) && mx_float_is_regular(rounded) &&
           mx_float_get_binade(rounded) > mx_float_get_binade(site->x) &&
           mx_float_get_binade(rounded) >= mx_get_min_exponent(site->type);
}

static void lose_carry(struct mx_fault_site *site)
{
    if (has_carried(site))
        set_magnitude(site,
                      mx_site_get_magnitude(site) - (UINT64_C(1) << site->type->fraction_bits));
}

static void suppress_carry(struct mx_fault_site *site)
{
    if (has_carried(site))
        set_magnitude(site, mx_site_get_magnitude(site) - 1);
}

static void suppress_subnormal_carry(struct mx_fault_site *site)
{
    if (mx_site_is_subnormal(site))
        suppress_carry(site);
}

static void break_carry_chain(struct mx_fault_site *site)
{
    uint64_t magnitude = mx_site_get_magnitude(site), carry = UINT64_C(1) << site->parameter;
    if (!mx_float_is_regular(site->x) || magnitude == 0 || magnitude > site->type->max_code ||
        (magnitude & (carry - 1)) != 0)
        return;
    struct mx_float truncated = mx_float_round_to_quantum(site->x, get_site_quantum(site), MX_RTZ);
    if (mx_emu_encode_nearest_magnitude(truncated, site->type) == magnitude - 1)
        set_magnitude(site, magnitude - carry);
}

static void misround_one_tie(struct mx_fault_site *site)
{
    uint64_t lower_code = (uint64_t)site->parameter, magnitude = mx_site_get_magnitude(site);
    struct mx_float lower_value = mx_float_decode(site->type, lower_code);
    if (mx_float_is_tie(site->x, site->type) && lower_code < site->type->max_code &&
        get_site_quantum(site) == lower_value.exponent &&
        mx_float_split(site->x, lower_value.exponent).integer == lower_value.significand)
        set_magnitude(site, magnitude == lower_code ? lower_code + 1 : lower_code);
}

static void replace_one_code(struct mx_fault_site *site)
{
    uint64_t magnitude = mx_site_get_magnitude(site);
    if (magnitude == (uint64_t)site->parameter && site->x.kind == MX_FLOAT_FINITE)
        set_magnitude(site, magnitude ? magnitude - 1 : 1);
}

#define QUOTIENT MX_STAGE_QUOTIENT, MX_IN_NARROWING_OPS
#define CODE MX_STAGE_CODE, MX_IN_NARROWING_OPS
#define PER_LANE_OR_SIGN (MX_PER_LANE | MX_PER_SIGN)

/* clang-format off */
const struct mx_fault mx_rounding_faults[] = {
    {"ties-away", "ties round away from zero", QUOTIENT | PER_LANE_OR_SIGN, mx_inject_rounding, .fixed_parameter = MX_RNA},
    {"ties-to-zero", "ties round toward zero", QUOTIENT | PER_LANE_OR_SIGN, mx_inject_rounding, .fixed_parameter = MX_RNZ},
    {"ties-to-even", "values round to nearest, ties to even, whatever the mode", QUOTIENT | MX_PER_SIGN,
     mx_inject_rounding, .fixed_parameter = MX_RNE},
    {"ties-up", "ties round toward +Inf", QUOTIENT | MX_PER_LANE, round_ties, .fixed_parameter = MX_RUP},
    {"ties-down", "ties round toward -Inf", QUOTIENT | MX_PER_LANE, round_ties, .fixed_parameter = MX_RDN},
    {"ties-to-odd", "ties round to the odd code", QUOTIENT | PER_LANE_OR_SIGN, round_ties, .fixed_parameter = MX_RTO},
    {"truncates", "values are truncated toward zero", QUOTIENT | PER_LANE_OR_SIGN, mx_inject_rounding, .fixed_parameter = MX_RTZ},
    {"rounds-away", "every inexact value rounds away from zero", QUOTIENT | PER_LANE_OR_SIGN, .inject = round_away},
    {"rounds-up", "values round toward +Inf", QUOTIENT | MX_PER_LANE, mx_inject_rounding, .fixed_parameter = MX_RUP},
    {"rounds-down", "values round toward -Inf", QUOTIENT | MX_PER_LANE, mx_inject_rounding, .fixed_parameter = MX_RDN},
    {"rounds-to-odd", "values round to odd", QUOTIENT, mx_inject_rounding, .fixed_parameter = MX_RTO},
    {"sticky-lost", "the sticky bit is lost: rounding sees only this many bits below the half-way bit",
     QUOTIENT | PER_LANE_OR_SIGN, lose_sticky, MX_PARAMETER_WIDTH, .min_parameter = 0, .max_parameter = 20},
    {"sticky-bit-dropped", "the sticky bit misses the one bit that is this far below the half-way bit",
     QUOTIENT | MX_PER_LANE, lose_one_sticky_bit, MX_PARAMETER_WIDTH, .min_parameter = 1, .max_parameter = 23},
    {"subnormal-sticky-lost", "bits shifted out for a subnormal result do not reach the sticky bit",
     QUOTIENT | MX_PER_LANE, .inject = lose_shifted_bits},
    {"input-via-bf16", "inputs are rounded to bf16 first", MX_STAGE_INPUT, MX_IN_NARROWING_OPS, mx_inject_code_rounding, .fixed_parameter = MX_BF16},
    {"input-via-f16", "inputs are rounded to f16 first", MX_STAGE_INPUT, MX_IN_NARROWING_OPS, mx_inject_code_rounding, .fixed_parameter = MX_F16},
    {"input-via-f32", "inputs are rounded to f32 first", MX_STAGE_INPUT, MX_IN_NARROWING_OPS, mx_inject_code_rounding, .fixed_parameter = MX_F32},
    {"scaled-via-bf16", "scaled values are rounded twice, first to bf16",
     MX_STAGE_QUOTIENT, MX_IN(MX_QUANTIZE), mx_inject_ieee_rounding, .fixed_parameter = MX_BF16},
    {"scaled-via-f16", "scaled values are rounded twice, first to f16",
     MX_STAGE_QUOTIENT, MX_IN(MX_QUANTIZE), mx_inject_ieee_rounding, .fixed_parameter = MX_F16},
    {"double-rounding", "values are rounded twice, first to this many bits more than a normal result has",
     QUOTIENT, round_twice, MX_PARAMETER_WIDTH, .min_parameter = 0, .max_parameter = 16},
    {"narrow-intermediate", "values are cut to this many fraction bits before rounding",
     QUOTIENT, mx_inject_truncation, MX_PARAMETER_WIDTH, .min_parameter = 2, .max_parameter = 22},
    {"half-added-in-f32", "0.5 is added in f32, so the value just below the first tie rounds up",
     QUOTIENT, add_half, .fixed_parameter = MX_F32},
    {"half-added-in-bf16", "0.5 is added in bf16, so values just below the first tie round up",
     QUOTIENT, add_half, .fixed_parameter = MX_BF16},
    {"subnormals-flushed", "values below the least normal become zero", QUOTIENT | PER_LANE_OR_SIGN | MX_NEEDS_FLOAT,
     .inject = mx_inject_flush},
    {"subnormal-codes-flushed", "subnormal codes become zero, after rounding", CODE | PER_LANE_OR_SIGN | MX_NEEDS_FLOAT,
     .inject = flush_code},
    {"subnormals-truncated", "subnormal results are truncated", QUOTIENT | PER_LANE_OR_SIGN | MX_NEEDS_FLOAT,
     round_subnormals, .fixed_parameter = MX_RTZ},
    {"subnormal-ties-away", "ties among subnormals round away from zero", QUOTIENT | PER_LANE_OR_SIGN | MX_NEEDS_FLOAT,
     round_subnormals, .fixed_parameter = MX_RNA},
    {"subnormals-misplaced", "subnormal results are shifted one place too far",
     QUOTIENT | MX_PER_LANE | MX_NEEDS_FLOAT, mx_inject_subnormal_shift, .fixed_parameter = -1},
    {"subnormal-quantum-coarse", "the subnormal quantum is wrong: subnormal results lack this many low bits",
     QUOTIENT | MX_NEEDS_FLOAT, round_subnormals_coarsely, MX_PARAMETER_WIDTH, .min_parameter = 1, .max_parameter = 3},
    {"subnormals-shifted", "the subnormal quantum is wrong: subnormal results are off by this power of two",
     QUOTIENT | MX_NEEDS_FLOAT, mx_inject_subnormal_shift, MX_PARAMETER_OFFSET, .min_parameter = -4, .max_parameter = 3},
    {"early-underflow", "values below the least subnormal become zero without rounding", QUOTIENT | PER_LANE_OR_SIGN,
     .inject = flush_below_min_subnormal},
    {"no-underflow", "tiny values become the least subnormal, not zero", CODE | PER_LANE_OR_SIGN, .inject = never_underflow},
    {"shift-wraps", "the right shift of a tiny value wraps: its amount has only this many bits", QUOTIENT | MX_PER_LANE,
     wrap_shift, MX_PARAMETER_WIDTH, .min_parameter = 3, .max_parameter = 7},
    {"long-shift-wraps", "the shift that rounds a tiny value wraps: its amount has only this many bits",
     CODE | MX_PER_LANE, wrap_long_shift, MX_PARAMETER_WIDTH, .min_parameter = 5, .max_parameter = 7},
    {"ceil-log2-in-f32", "log2 is taken in f32, so a value just over a power of two is not rounded up",
     QUOTIENT | MX_NEEDS_POWER_OF_TWO, .inject = round_up_logarithm},
    {"carry-lost", "rounding's carry does not reach the exponent", CODE | PER_LANE_OR_SIGN | MX_NEEDS_FLOAT, .inject = lose_carry},
    {"carry-blocked", "values never round up into the next binade", CODE | PER_LANE_OR_SIGN | MX_NEEDS_FLOAT,
     .inject = suppress_carry},
    {"subnormal-carry-blocked", "subnormals never round up to the least normal",
     CODE | MX_PER_LANE | MX_NEEDS_FLOAT, .inject = suppress_subnormal_carry},
    {"carry-chain-broken", "rounding's carry does not reach this bit of the code", CODE | MX_PER_LANE,
     break_carry_chain, MX_PARAMETER_WIDTH, .min_parameter = 1, .max_parameter = 6},
    {"encode-bias", "values are off by this power of two before rounding", QUOTIENT,
     mx_inject_shift, MX_PARAMETER_OFFSET, .min_parameter = -6, .max_parameter = 6},
    {"wrong-tie-entry", "the tie above one code goes the wrong way", CODE | MX_PER_SIGN, misround_one_tie,
     .parameter = MX_PARAMETER_CODE},
    {"wrong-code-entry", "one code is given as its neighbour", CODE | MX_PER_SIGN, replace_one_code,
     .parameter = MX_PARAMETER_CODE},
    {.name = nullptr},
};
/* clang-format on */
