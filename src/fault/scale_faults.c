/* Faults in choosing and applying a block's scale. */
#include "fault/fault.h"

static const struct mx_type *get_element_type(const struct mx_fault_site *site)
{
    return site->section->ports[MX_RESULT].type;
}

static void skip_negatives(struct mx_fault_site *site)
{
    if (mx_is_negative(site->type, site->code) && mx_is_finite(site->type, site->code))
        site->code = 0;
}

static void skip_kind(struct mx_fault_site *site)
{
    if (mx_float_decode(site->type, site->code).kind == site->parameter)
        site->code = 0;
}

static void skip_nonfinite(struct mx_fault_site *site)
{
    if (!mx_is_finite(site->type, site->code))
        site->code = 0;
}

static size_t count_inputs_of_kind(const struct mx_fault_site *site, enum mx_float_kind kind)
{
    size_t count = 0;
    for (size_t lane = 0; lane < site->section->ports[MX_X].lane_count; lane++)
        count += mx_emu_decode_field(site->stage_input, MX_X, lane).kind == kind;
    return count;
}

static void xor_nonfinite_flags(struct mx_fault_site *site)
{
    if (!mx_is_finite(site->type, site->code) &&
        (count_inputs_of_kind(site, MX_FLOAT_NAN) + count_inputs_of_kind(site, MX_FLOAT_INF)) % 2 ==
            0)
        site->code = 0;
}

static void cancel_nan_with_inf(struct mx_fault_site *site)
{
    if (!mx_is_finite(site->type, site->code) && count_inputs_of_kind(site, MX_FLOAT_NAN) &&
        count_inputs_of_kind(site, MX_FLOAT_INF))
        site->code = 0;
}

static void skip_subnormals(struct mx_fault_site *site)
{
    if (mx_is_subnormal(site->type, site->code))
        site->code = 0;
}

/* The code of the floor rule, before it is clamped. */
static int compute_floor_code(const struct mx_fault_site *site)
{
    return mx_float_get_binade(site->x) - mx_get_max_exponent(get_element_type(site)) +
           site->type->bias;
}

static void set_clamped_scale(struct mx_fault_site *site, int code)
{
    site->code = (uint64_t)MX_MIN(MX_MAX(code, 0), (int)site->type->max_code);
    site->unclamped_code = code;
    site->is_scale_recomputed = true;
}

static void offset_scale(struct mx_fault_site *site)
{
    if (mx_float_is_regular(site->x))
        set_clamped_scale(site, (site->code ? (int)site->code : compute_floor_code(site)) +
                                    site->parameter);
}

static void offset_reported_scale(struct mx_fault_site *site)
{
    if (mx_is_finite(site->type, site->code))
        set_clamped_scale(site, (int)site->code + site->parameter);
}

static void wrap_reported_scale(struct mx_fault_site *site)
{
    if (mx_is_finite(site->type, site->code))
        site->code =
            (site->code + (uint64_t)site->parameter) & mx_make_low_mask(site->type->bit_width);
}

static double get_max_significand(const struct mx_fault_site *site)
{
    return mx_get_normalized_significand(
        mx_float_decode(get_element_type(site), get_element_type(site)->max_code));
}

static void take_rounded_logarithm(struct mx_fault_site *site)
{
    if (!mx_float_is_regular(site->x))
        return;
    int rule = site->section->keys.scale, binade = mx_float_get_binade(site->x);
    double significand = mx_get_normalized_significand(site->x);
    if (rule == MX_FLOOR &&
        mx_is_log2_rounded_to_power(binade + 1, significand / 2, site->parameter))
        set_clamped_scale(site, compute_floor_code(site) + 1);
    if (rule == MX_CEIL && mx_is_log2_rounded_to_power(binade, significand, site->parameter))
        set_clamped_scale(site, compute_floor_code(site));
    if (rule == MX_RCEIL &&
        mx_is_log2_rounded_to_power(binade - mx_get_max_exponent(get_element_type(site)),
                                    significand / get_max_significand(site), site->parameter))
        set_clamped_scale(site, compute_floor_code(site));
}

static void floor_quotient(struct mx_fault_site *site)
{
    if (mx_float_is_regular(site->x))
        set_clamped_scale(site, compute_floor_code(site) - (mx_get_normalized_significand(site->x) <
                                                            get_max_significand(site)));
}

static void wrap_scale(struct mx_fault_site *site)
{
    if (!mx_float_is_regular(site->x) || site->code != 0)
        return;
    int code = site->is_scale_recomputed ? site->unclamped_code : compute_floor_code(site);
    site->code = (uint64_t)MX_MIN(code, 0) & mx_make_low_mask(site->type->bit_width);
}

static void replace_min_scale(struct mx_fault_site *site)
{
    if (mx_float_is_regular(site->x) && site->code == 0)
        site->code = (uint64_t)site->parameter;
}

static void use_exponent_field(struct mx_fault_site *site)
{
    int assumed_binade = mx_get_min_exponent(site->section->ports[MX_X].type) - site->parameter;
    if (mx_float_is_regular(site->x) &&
        mx_float_get_binade(site->x) < assumed_binade + site->parameter)
        set_clamped_scale(site,
                          compute_floor_code(site) + assumed_binade - mx_float_get_binade(site->x));
}

static void replace_nan_scale(struct mx_fault_site *site)
{
    if (site->x.kind != MX_FLOAT_FINITE)
        site->code = (uint64_t)site->parameter;
}

static void replace_inf_scale(struct mx_fault_site *site)
{
    if (site->x.kind == MX_FLOAT_INF)
        site->code = (uint64_t)site->parameter;
}

/* Applies to Inf, and also to NaN if the parameter is MX_FLOAT_NAN. */
static void treat_special_as_finite(struct mx_fault_site *site)
{
    int binade = mx_get_max_exponent(site->section->ports[MX_X].type) + 1;
    if (site->x.kind == MX_FLOAT_INF || site->x.kind == site->parameter)
        set_clamped_scale(site,
                          binade - mx_get_max_exponent(get_element_type(site)) + site->type->bias);
}

static void set_zero_block_nan(struct mx_fault_site *site)
{
    if (site->x.significand == 0)
        site->code = mx_get_quiet_nan(site->type);
}

static void replace_one_scale(struct mx_fault_site *site)
{
    if (mx_float_is_regular(site->x) && site->code == (uint64_t)site->parameter)
        site->code = site->code ? site->code - 1 : 1;
}

static void round_float_scale(struct mx_fault_site *site)
{
    if (!mx_float_is_regular(site->x))
        return;
    struct mx_float rounded = mx_float_round(site->x, site->type->fraction_bits,
                                             mx_get_min_exponent(site->type), site->parameter);
    site->code = MX_MIN(mx_emu_encode_nearest_magnitude(rounded, site->type), site->type->max_code);
}

static void round_scale_to_power_of_two(struct mx_fault_site *site)
{
    site->x = mx_float_round(site->x, 0, MX_UNBOUNDED_EXPONENT, site->parameter);
    round_float_scale(site);
}

static double get_max_element(const struct mx_fault_site *site)
{
    const struct mx_type *type = get_element_type(site);
    return mx_float_to_double(mx_float_decode(type, type->max_code));
}

static void replace_scale_divisor(struct mx_fault_site *site)
{
    site->x = mx_float_apply_factor(site->x,
                                    mx_float_from_double(get_max_element(site) / site->parameter));
    site->parameter = MX_RNE;
    round_float_scale(site);
}

/* The tensor scale cancels in x / ((amax / max / t) t). The parameter exempts a saturated scale. */
static void divide_by_unrounded_scale(struct mx_fault_site *site)
{
    const struct mx_batch *row = site->stage_input;
    struct mx_float amax = mx_emu_read_input(row, mx_find_amax_lane(row));
    amax.is_negative = false;
    if (mx_float_is_regular(amax) &&
        !(site->parameter && site->scale == site->section->ports[MX_RESULT_SCALE].type->max_code))
        site->x = mx_float_from_double(mx_float_to_double(mx_emu_read_input(row, site->lane)) *
                                       get_max_element(site) / mx_float_to_double(amax));
}

static void divide_by_scale_exponent(struct mx_fault_site *site)
{
    struct mx_float scale =
        mx_float_decode(site->section->ports[MX_RESULT_SCALE].type, site->scale);
    site->x = mx_compute_scaled_input(site->stage_input, site->lane,
                                      mx_float_make_power_of_two(mx_float_get_binade(scale)));
}

static void overflow_float_scale(struct mx_fault_site *site)
{
    if (mx_float_is_regular(site->x) &&
        mx_emu_encode_nearest_magnitude(site->x, site->type) > site->type->max_code)
        site->code = mx_get_quiet_nan(site->type);
}

static void saturate_float_scale_early(struct mx_fault_site *site)
{
    if (mx_is_finite(site->type, site->code) &&
        (site->code | mx_make_low_mask(site->type->fraction_bits)) > site->type->max_code)
        site->code = site->type->max_code;
}

static void invert_min_scale_to_inf(struct mx_fault_site *site)
{
    if (site->scale == 0)
        site->x = mx_float_multiply(site->x, mx_float_make_special(MX_FLOAT_INF, false));
}

static void zero_under_min_scale(struct mx_fault_site *site)
{
    if (site->scale == 0)
        site->x = mx_float_make_zero(site->x.is_negative);
}

static void halve_under_min_scale(struct mx_fault_site *site)
{
    site->x.exponent -= site->scale == 0;
}

static void avoid_values_beyond_f32(struct mx_fault_site *site)
{
    int max_binade =
        mx_get_max_exponent(&mx_types[MX_F32]) + mx_types[MX_E8M0].bias - (int)site->scale;
    struct mx_float value = mx_float_decode(site->type, site->code);
    if (mx_float_is_regular(value) && mx_float_get_binade(value) == max_binade + 1)
        site->code = mx_apply_sign(site->type, value.is_negative, mx_site_get_magnitude(site) - 1);
}

static void ignore_tensor_scale(struct mx_fault_site *site)
{
    site->code = (uint64_t)site->type->bias << site->type->fraction_bits;
}

#define MAXIMUM MX_STAGE_MAXIMUM, MX_IN(MX_QUANTIZE)
#define SCALE MX_STAGE_SCALE, MX_IN(MX_QUANTIZE)
#define E8M0_SCALE MX_STAGE_SCALE, MX_IN(MX_QUANTIZE) | MX_NEEDS_MX
#define SCALE_OUT MX_STAGE_SCALE_OUT, MX_IN(MX_QUANTIZE)
#define NVFP4_QUOTIENT MX_STAGE_QUOTIENT, MX_IN(MX_QUANTIZE) | MX_NEEDS_NVFP4
#define RULE MX_STAGE_KEYS, MX_IN(MX_QUANTIZE) | MX_NEEDS_MX
#define QUOTIENT MX_STAGE_QUOTIENT, MX_IN(MX_QUANTIZE) | MX_NEEDS_MX

/* clang-format off */
const struct mx_fault mx_scale_faults[] = {
    {"scale-floor", "the scale rule is floor", RULE, .keys = "scale=floor"},
    {"scale-rceil", "the scale is amax / max, rounded up", RULE, .keys = "scale=rceil"},
    {"scale-even", "the maximum is rounded before its exponent is taken", RULE, .keys = "scale=even"},
    {"scale-ceil", "the maximum's exponent is rounded up", RULE, .keys = "scale=ceil"},
    {"scale-adjusted", "the scale rule is MX 1.1's adjusted one", RULE, .keys = "scale=adjusted"},
    {"scale-nearest", "the scale is the power of two nearest to amax / max", RULE, .keys = "scale=nearest"},
    {"scale-from-1.75", "the scale goes up from a significand of 1.75", RULE, .keys = "scale=threshold threshold=1.75"},
    {"scale-from-1.5", "the scale goes up from a significand of 1.5", RULE, .keys = "scale=threshold threshold=1.5"},
    {"scale-rounds-log2", "log2 of the maximum is rounded to nearest", RULE,
     .keys = "scale=threshold threshold=1.414213562"},
    {"scale-floors-quotient", "the scale is amax / max rounded down, so the maximum clips", E8M0_SCALE,
     .inject = floor_quotient},
    {"log2-in-f32", "log2 is taken in f32, which misjudges a maximum beside a power of two", E8M0_SCALE,
     take_rounded_logarithm, .fixed_parameter = MX_F32},
    {"log2-in-bf16", "log2 is taken in bf16, which misjudges a maximum near a power of two", E8M0_SCALE,
     take_rounded_logarithm, .fixed_parameter = MX_BF16},
    {"log2-in-f16", "log2 is taken in f16, which misjudges a maximum near a power of two", E8M0_SCALE,
     take_rounded_logarithm, .fixed_parameter = MX_F16},
    {"log2-in-f64", "log2 is taken in f64, which misjudges a maximum beside a power of two", E8M0_SCALE,
     take_rounded_logarithm, .fixed_parameter = MX_F64},
    {"scale-offset", "the scale's exponent is off by a constant", E8M0_SCALE, offset_scale, MX_PARAMETER_SCALE_OFFSET,
     .min_parameter = -15, .max_parameter = 15},
    {"reported-scale-offset", "the scale is off by a constant, and the codes are those of the right scale", SCALE_OUT,
     offset_reported_scale, MX_PARAMETER_SCALE_OFFSET, .min_parameter = -2, .max_parameter = 2},
    {"reported-scale-offset-wraps", "the scale is off by a constant and wraps, and the codes are those of the right scale",
     SCALE_OUT, wrap_reported_scale, MX_PARAMETER_SCALE_OFFSET, .min_parameter = -2, .max_parameter = 2},
    {"scale-wraps", "a scale below 00 wraps round instead of clamping", E8M0_SCALE, .inject = wrap_scale},
    {"scale-stops-at-01", "the least scale is 01, not 00", E8M0_SCALE, replace_min_scale, .fixed_parameter = 0x01},
    {"tiny-block-scale-one", "a block too small for any scale gets 7f", E8M0_SCALE, replace_min_scale, .fixed_parameter = 0x7f},
    {"tiny-block-scale-nan", "a block too small for any scale gets NaN", E8M0_SCALE, replace_min_scale, .fixed_parameter = 0xff},
    {"subnormal-maximum-as-normal", "a subnormal maximum counts as the least normal", E8M0_SCALE, use_exponent_field,
     .fixed_parameter = 0},
    {"subnormal-maximum-by-field", "a subnormal maximum's exponent is read from its field", E8M0_SCALE,
     use_exponent_field, .fixed_parameter = 1},
    {"nonfinite-block-zeroed", "a block with NaN or Inf gets scale 00, not NaN", E8M0_SCALE, replace_nan_scale,
     .fixed_parameter = 0x00},
    {"nonfinite-block-saturates", "a block with NaN or Inf gets scale fe, not NaN", E8M0_SCALE, replace_nan_scale,
     .fixed_parameter = 0xfe},
    {"nonfinite-block-scale-one", "a block with NaN or Inf gets scale 7f, not NaN", E8M0_SCALE, replace_nan_scale,
     .fixed_parameter = 0x7f},
    {"inf-block-zeroed", "a block with Inf gets scale 00, not NaN", E8M0_SCALE, replace_inf_scale, .fixed_parameter = 0x00},
    {"inf-block-saturates", "a block with Inf gets scale fe, not NaN", E8M0_SCALE, replace_inf_scale, .fixed_parameter = 0xfe},
    {"inf-as-large", "Inf's exponent field is taken for a number's", E8M0_SCALE, treat_special_as_finite, .fixed_parameter = MX_FLOAT_INF},
    {"nonfinite-as-large", "the exponent field of NaN or Inf is taken for a number's", E8M0_SCALE, treat_special_as_finite,
     .fixed_parameter = MX_FLOAT_NAN},
    {"zero-block-nan", "an all-zero block gets the NaN scale", SCALE, .inject = set_zero_block_nan},
    {"maximum-skips-lane", "the search for the maximum skips a lane", MAXIMUM | MX_PER_LANE, .inject = mx_inject_zero_code},
    {"maximum-signed", "the maximum is of the values, not of their magnitudes", MAXIMUM | MX_PER_LANE,
     .inject = skip_negatives},
    {"maximum-skips-nonfinite", "the maximum ignores NaN and Inf", MAXIMUM | MX_PER_LANE | MX_NEEDS_MX,
     .inject = skip_nonfinite},
    {"maximum-skips-nan", "the maximum ignores NaN", MAXIMUM | MX_PER_LANE | MX_PER_SIGN | MX_NEEDS_MX, skip_kind,
     .fixed_parameter = MX_FLOAT_NAN},
    {"maximum-skips-inf", "the maximum ignores Inf", MAXIMUM | MX_PER_LANE | MX_PER_SIGN | MX_NEEDS_MX, skip_kind,
     .fixed_parameter = MX_FLOAT_INF},
    {"nonfinite-flags-xored", "two non-finite inputs cancel: their flags are combined by exclusive or", MAXIMUM | MX_NEEDS_MX,
     .inject = xor_nonfinite_flags},
    {"nan-and-inf-cancel", "a NaN and an Inf in one block cancel", MAXIMUM | MX_NEEDS_MX, .inject = cancel_nan_with_inf},
    {"maximum-skips-subnormals", "the maximum ignores subnormals", MAXIMUM, .inject = skip_subnormals},
    {"maximum-via-bf16", "the maximum is rounded to bf16", MAXIMUM, mx_inject_code_rounding, .fixed_parameter = MX_BF16},
    {"maximum-via-f16", "the maximum is rounded to f16", MAXIMUM, mx_inject_code_rounding, .fixed_parameter = MX_F16},
    {"least-scale-inverts-to-inf", "the reciprocal of scale 00 is Inf", QUOTIENT, .inject = invert_min_scale_to_inf},
    {"least-scale-zeroes-block", "under scale 00 every element is zero", QUOTIENT, .inject = zero_under_min_scale},
    {"least-scale-divides-as-01", "under scale 00 elements are divided by 2^-126", QUOTIENT,
     .inject = halve_under_min_scale},
    {"top-value-overflows", "a code is never chosen if its value, times the scale, overflows f32",
     MX_STAGE_CODE, MX_IN(MX_QUANTIZE) | MX_NEEDS_MX, .inject = avoid_values_beyond_f32},
    {"nvfp4-scale-truncated", "the scale is rounded toward zero", SCALE | MX_NEEDS_NVFP4, round_float_scale,
     .fixed_parameter = MX_RTZ},
    {"nvfp4-scale-rounds-up", "the scale is rounded up", SCALE | MX_NEEDS_NVFP4, round_float_scale, .fixed_parameter = MX_RUP},
    {"nvfp4-scale-ties-up", "a scale's ties round up", SCALE | MX_NEEDS_NVFP4, round_float_scale, .fixed_parameter = MX_RNA},
    {"nvfp4-scale-floor-power", "the scale is rounded down to a power of two", SCALE | MX_NEEDS_NVFP4,
     round_scale_to_power_of_two, .fixed_parameter = MX_RTZ},
    {"nvfp4-scale-ceil-power", "the scale is rounded up to a power of two", SCALE | MX_NEEDS_NVFP4,
     round_scale_to_power_of_two, .fixed_parameter = MX_RUP},
    {"nvfp4-scale-divisor", "the maximum is divided by this number, not by 6", SCALE | MX_NEEDS_NVFP4, replace_scale_divisor,
     MX_PARAMETER_OFFSET, .min_parameter = 1, .max_parameter = 8},
    {"divides-by-unrounded-scale", "elements are divided by the unrounded scale, not by the one that is stored", NVFP4_QUOTIENT,
     .inject = divide_by_unrounded_scale},
    {"divides-by-clamped-scale", "elements are divided by the unrounded scale, after it is clamped to 448", NVFP4_QUOTIENT,
     divide_by_unrounded_scale, .fixed_parameter = true},
    {"divides-by-scale-exponent", "the scale's fraction is ignored when elements are divided", NVFP4_QUOTIENT,
     .inject = divide_by_scale_exponent},
    {"nvfp4-scale-overflows", "a scale above 448 becomes NaN", SCALE | MX_NEEDS_NVFP4, .inject = overflow_float_scale},
    {"nvfp4-scale-saturates-early", "every scale from 256 up becomes 448", SCALE | MX_NEEDS_NVFP4,
     .inject = saturate_float_scale_early},
    {"multiplies-by-reciprocal", "elements are multiplied by a rounded reciprocal, not divided",
     MX_STAGE_KEYS, MX_IN(MX_QUANTIZE) | MX_NEEDS_NVFP4, .keys = "order=triton"},
    {"tensor-scale-divides", "the tensor scale divides where it should multiply",
     MX_STAGE_KEYS, MX_IN(MX_QUANTIZE) | MX_IN(MX_DEQUANTIZE) | MX_NEEDS_NVFP4, .keys = "tensor-scale=inverse"},
    {"tensor-scale-multiplies", "the tensor scale multiplies where it should divide",
     MX_STAGE_KEYS, MX_IN(MX_QUANTIZE) | MX_IN(MX_DEQUANTIZE) | MX_NEEDS_NVFP4, .keys = "tensor-scale=yes"},
    {"tensor-scale-ignored", "the tensor scale is not applied", MX_STAGE_TENSOR, MX_IN_BLOCK_OPS,
     .inject = ignore_tensor_scale},
    {"wrong-scale-entry", "one scale is given as its neighbour", SCALE, replace_one_scale, .parameter = MX_PARAMETER_CODE},
    {.name = nullptr},
};
/* clang-format on */
