/* Faults that only a dot product has. */
#include "fault/fault.h"

static void drop_value(struct mx_fault_site *site)
{
    site->x = mx_float_make_zero(false);
}

static void drop_block(struct mx_fault_site *site)
{
    if (site->lane == (size_t)site->parameter)
        drop_value(site);
}

static void double_block(struct mx_fault_site *site)
{
    site->x.exponent += site->lane == (size_t)site->parameter;
}

static void keep_last_block(struct mx_fault_site *site)
{
    if ((site->lane + 1) * (size_t)site->section->keys.block <
        site->section->ports[MX_X].lane_count)
        drop_value(site);
}

static void skip_nan_scale_over_zeros(struct mx_fault_site *site)
{
    if (site->x.significand == 0)
        site->factors[0] = site->factors[1] = mx_float_make_power_of_two(0);
}

static void lose_product_sign(struct mx_fault_site *site)
{
    site->x.is_negative = false;
}

static void or_product_signs(struct mx_fault_site *site)
{
    site->x.is_negative = site->factors[0].is_negative || site->factors[1].is_negative;
}

/* The exponent of the lowest bit of the smallest product. */
static int get_min_product_exponent(const struct mx_fault_site *site)
{
    const struct mx_type *a = site->section->ports[MX_X].type, *b = site->section->ports[MX_Y].type;
    return mx_get_min_exponent(a) - a->fraction_bits + mx_get_min_exponent(b) - b->fraction_bits;
}

static void negate_without_carry(struct mx_fault_site *site)
{
    site->x.significand += mx_float_is_regular(site->x) && site->x.is_negative;
}

static void drop_low_bits(struct mx_fault_site *site)
{
    site->x = mx_float_round_to_quantum(site->x, get_min_product_exponent(site) + site->parameter,
                                        MX_RTZ);
}

/*
 * Wraps in two's complement, with `parameter` fewer bits than a block of the largest products
 * needs.
 */
static void wrap_sum(struct mx_fault_site *site)
{
    const struct mx_port *ports = site->section->ports;
    int sign_exponent =
        mx_get_max_exponent(ports[MX_X].type) + mx_get_max_exponent(ports[MX_Y].type) + 2 +
        mx_get_bit_length(((uint64_t)site->section->keys.block - 1) | 1) - site->parameter;
    int bits = sign_exponent + 1 - site->x.exponent;
    if (!mx_float_is_regular(site->x) || mx_float_get_binade(site->x) < sign_exponent || bits > 63)
        return;
    uint64_t word = site->x.is_negative ? -site->x.significand : site->x.significand;
    site->x.is_negative = bits > 0 && (word >> (bits - 1) & 1);
    site->x.significand = (site->x.is_negative ? -word : word) & mx_make_low_mask(MX_MAX(bits, 0));
}

static void wrap_product_shift(struct mx_fault_site *site)
{
    if (mx_float_is_regular(site->x) && site->x.exponent > get_min_product_exponent(site))
        site->x.exponent -= (site->x.exponent - get_min_product_exponent(site)) >>
                            site->parameter << site->parameter;
}

/* The two biased exponents are added in 8 bits. */
static void wrap_scale_sum(struct mx_fault_site *site)
{
    struct mx_float *factor = &site->factors[0];
    if (mx_float_is_regular(*factor) && factor->exponent >= 2)
        factor->exponent -= 256;
}

static void lose_product_carry(struct mx_fault_site *site)
{
    const struct mx_port *ports = site->section->ports;
    if (mx_float_is_regular(site->x))
        site->x.significand &=
            mx_make_low_mask(ports[MX_X].type->fraction_bits + ports[MX_Y].type->fraction_bits + 1);
}

static void double_product(struct mx_fault_site *site)
{
    site->x.exponent++;
}

static void copy_block_scale(struct mx_fault_site *site, size_t block)
{
    if (block < site->section->ports[site->port].lane_count)
        site->code = mx_get_field(site->stage_input, site->port, 0, block);
}

static void use_first_scale(struct mx_fault_site *site)
{
    copy_block_scale(site, 0);
}

static void use_previous_scale(struct mx_fault_site *site)
{
    copy_block_scale(site, site->lane - 1);
}

static void use_next_scale(struct mx_fault_site *site)
{
    copy_block_scale(site, site->lane + 1);
}

static void wrap_scale_index(struct mx_fault_site *site)
{
    copy_block_scale(site, site->lane & mx_make_low_mask(site->parameter));
}

static void shift_scale_index(struct mx_fault_site *site)
{
    copy_block_scale(site, site->lane >> site->parameter);
}

static void share_scale(struct mx_fault_site *site)
{
    copy_block_scale(site, site->lane >> site->parameter << site->parameter);
}

static bool is_short_block(const struct mx_fault_site *site)
{
    return (site->lane + 1) * (size_t)site->section->keys.block >
           site->section->ports[MX_X].lane_count;
}

static void drop_short_block(struct mx_fault_site *site)
{
    if (is_short_block(site)) {
        drop_value(site);
        site->factors[0] = mx_float_make_power_of_two(0);
    }
}

static void ignore_short_block_scale(struct mx_fault_site *site)
{
    if (is_short_block(site))
        site->x = mx_float_make_power_of_two(0);
}

static void reuse_scale_for_short_block(struct mx_fault_site *site)
{
    if (is_short_block(site))
        use_previous_scale(site);
}

static void swap_scales(struct mx_fault_site *site)
{
    copy_block_scale(site, site->lane ^ 1);
}

static void use_other_operands_scale(struct mx_fault_site *site)
{
    if (site->port == MX_Y_SCALE && site->section->ports[MX_X_SCALE].type == site->type)
        site->code = mx_get_field(site->stage_input, MX_X_SCALE, 0, site->lane);
}

static void negate_addend(struct mx_fault_site *site)
{
    site->code = site->type ? site->code ^ mx_get_sign_bit(site->type) : -site->code;
}

static void offset_negative_result(struct mx_fault_site *site)
{
    const struct mx_port *port = &site->section->ports[site->port];
    if (!port->type) {
        bool is_negative =
            mx_get_field(site->stage_input, site->port, 0, (size_t)(port->bit_width - 1) / 64) >>
            (port->bit_width - 1) % 64;
        site->code -= is_negative ? (uint64_t)(int64_t)site->parameter : 0;
    } else if (site->x.is_negative && mx_site_get_magnitude(site) > 0 &&
               mx_site_get_magnitude(site) < site->type->max_code) {
        site->code += (uint64_t)(int64_t)site->parameter;
    }
}

#define PRODUCT MX_STAGE_PRODUCT, MX_IN(MX_DOT)
#define BLOCK MX_STAGE_BLOCK_SUM, MX_IN(MX_DOT)
#define SCALES MX_STAGE_INPUT_SCALE, MX_IN(MX_DOT)
#define ANY_ACC_KEYS MX_STAGE_KEYS, MX_IN(MX_DOT) | MX_NEEDS_ACC_ANY | MX_IS_NARROW_ACCUMULATOR
#define NAMED_ACC_KEYS MX_STAGE_KEYS, MX_IN(MX_DOT) | MX_NEEDS_NAMED_ACC

/* clang-format off */
const struct mx_fault mx_dot_faults[] = {
    {"product-dropped", "a product is left out of the sum", PRODUCT | MX_PER_LANE, .inject = drop_value},
    {"product-doubled", "a product is added twice", PRODUCT | MX_PER_LANE, .inject = double_product},
    {"short-block-dropped", "a short last block is left out of the sum", BLOCK | MX_NEEDS_BLOCKS, .inject = drop_short_block},
    {"short-block-unscaled", "a short last block's scale is not applied", MX_STAGE_FACTOR, MX_IN(MX_DOT) | MX_NEEDS_BLOCKS,
     .inject = ignore_short_block_scale},
    {"block-dropped", "one block is left out of the sum", BLOCK | MX_NEEDS_BLOCKS, drop_block, .parameter = MX_PARAMETER_BLOCK},
    {"block-doubled", "one block is added twice", BLOCK | MX_NEEDS_BLOCKS, double_block, .parameter = MX_PARAMETER_BLOCK},
    {"last-block-only", "each block's sum replaces the one before", BLOCK | MX_NEEDS_BLOCKS, .inject = keep_last_block},
    {"first-scale-for-all", "every block gets the first one's scale", SCALES | MX_NEEDS_BLOCKS, .inject = use_first_scale},
    {"scale-one-block-late", "a block gets the scale of the one before", SCALES | MX_NEEDS_BLOCKS,
     .inject = use_previous_scale},
    {"scales-swapped", "neighbouring blocks exchange scales", SCALES | MX_NEEDS_BLOCKS, .inject = swap_scales},
    {"scale-one-block-early", "a block gets the scale of the next one", SCALES | MX_NEEDS_BLOCKS, .inject = use_next_scale},
    {"short-block-scale-late", "a short last block gets the scale of the one before", SCALES | MX_NEEDS_BLOCKS,
     .inject = reuse_scale_for_short_block},
    {"scale-index-wraps", "the index of a block's scale wraps: it has only this many bits", SCALES | MX_NEEDS_BLOCKS,
     wrap_scale_index, MX_PARAMETER_WIDTH, .min_parameter = 1, .max_parameter = 8},
    {"scale-index-shifted", "the index of a block's scale is shifted right by this many bits", SCALES | MX_NEEDS_BLOCKS,
     shift_scale_index, MX_PARAMETER_WIDTH, .min_parameter = 1, .max_parameter = 3},
    {"scale-shared", "one scale serves adjacent blocks: its index lacks this many low bits", SCALES | MX_NEEDS_BLOCKS,
     share_scale, MX_PARAMETER_WIDTH, .min_parameter = 1, .max_parameter = 3},
    {"one-scale-twice", "a's scale is used for b too", SCALES, .inject = use_other_operands_scale},
    {"nan-scale-skipped-over-zeros", "a block that sums to zero is skipped, even under a NaN scale", BLOCK,
     .inject = skip_nan_scale_over_zeros},
    {"addend-dropped", "c is not added", MX_STAGE_ADDEND, MX_IN(MX_DOT), .inject = mx_inject_zero_code},
    {"addend-negated", "c is subtracted", MX_STAGE_ADDEND, MX_IN(MX_DOT), .inject = negate_addend},
    {"product-sign-lost", "negative products are added as positive", PRODUCT | MX_PER_LANE, .inject = lose_product_sign},
    {"product-signs-ored", "two negative factors give a negative product", PRODUCT | MX_PER_LANE,
     .inject = or_product_signs},
    {"negation-without-carry", "negative products are inverted, without the carry", PRODUCT | MX_PER_LANE,
     .inject = negate_without_carry},
    {"product-carry-lost", "the carry out of a product of significands is lost", PRODUCT | MX_PER_LANE,
     .inject = lose_product_carry},
    {"product-shift-wraps", "the shift that aligns a product wraps: its amount has only this many bits",
     PRODUCT | MX_PER_LANE, wrap_product_shift, MX_PARAMETER_WIDTH, .min_parameter = 2, .max_parameter = 5},
    {"scale-sum-wraps", "the two scales' codes are added without their carry", BLOCK, .inject = wrap_scale_sum},
    {"product-via-f16", "products are held in f16 before scaling", PRODUCT, mx_inject_ieee_rounding, .fixed_parameter = MX_F16},
    {"product-via-bf16", "products are rounded to bf16", PRODUCT, mx_inject_ieee_rounding, .fixed_parameter = MX_BF16},
    {"overflow-before-scaling", "a block's sum is held in f16, and scaled afterwards", BLOCK, mx_inject_ieee_rounding,
     .fixed_parameter = MX_F16},
    {"block-sum-via-bf16", "a block's sum is rounded to bf16", BLOCK, mx_inject_ieee_rounding, .fixed_parameter = MX_BF16},
    {"narrow-product", "products keep only this many fraction bits", PRODUCT, mx_inject_truncation, MX_PARAMETER_WIDTH,
     .min_parameter = 0, .max_parameter = 12},
    {"low-places-dropped", "a fixed-point sum lacks this many of its low bits", PRODUCT, drop_low_bits,
     MX_PARAMETER_WIDTH, .min_parameter = 1, .max_parameter = 16},
    {"block-sum-wraps", "a fixed-point sum wraps, this many bits below the top of its range", BLOCK, wrap_sum, MX_PARAMETER_WIDTH,
     .min_parameter = 0, .max_parameter = 8},
    {"negative-result-off", "negative results are off by this many units in the last place", MX_STAGE_RESULT, MX_IN(MX_DOT),
     offset_negative_result, MX_PARAMETER_OFFSET, .min_parameter = -1, .max_parameter = 1},
    {"narrow-accumulator", "the running sum keeps only this many fraction bits", ANY_ACC_KEYS, nullptr, MX_PARAMETER_WIDTH,
     .min_parameter = 7, .max_parameter = 22, .keys = "acc=f32-chain keep"},
    {"truncating-accumulator", "the running sum is truncated to this many fraction bits", ANY_ACC_KEYS, nullptr, MX_PARAMETER_WIDTH,
     .min_parameter = 7, .max_parameter = 23, .keys = "acc=f32-chain sum-round=rtz keep"},
    {"narrow-window", "terms keep only this many bits below the largest", ANY_ACC_KEYS, nullptr, MX_PARAMETER_WIDTH,
     .min_parameter = 7, .max_parameter = 22, .keys = "acc=custom step=32 window"},
    {"wrong-window", "the window has this many bits", NAMED_ACC_KEYS, nullptr, MX_PARAMETER_WIDTH, .min_parameter = 7, .max_parameter = 40, .keys = "window"},
    {"wrong-sum-width", "a step's sum keeps this many fraction bits", NAMED_ACC_KEYS, nullptr, MX_PARAMETER_WIDTH, .min_parameter = 7, .max_parameter = 23,
     .keys = "keep"},
    {"terms-cut-downward", "terms are cut in two's complement, so negative ones are off by one", NAMED_ACC_KEYS, .keys = "cut=rdn"},
    {"terms-rounded", "terms are rounded to the window, not cut", NAMED_ACC_KEYS, .keys = "cut=rne"},
    {"sum-truncated", "a step's sum is truncated", NAMED_ACC_KEYS, .keys = "sum-round=rtz"},
    {"sum-rounded", "a step's sum is rounded to nearest", NAMED_ACC_KEYS, .keys = "sum-round=rne"},
    {.name = nullptr},
};
/* clang-format on */
