/* The injection functions and arithmetic that several lists of faults share. */
#include "fault/fault.h"

struct mx_float mx_float_apply_factor(struct mx_float x, struct mx_float factor)
{
    if (x.kind || factor.kind)
        return mx_float_multiply(x, factor);
    int excess = (int)(x.significand >> 63);
    uint64_t kept = x.significand >> excess | (x.significand & 1);
    return mx_float_from_int128(mx_int128_multiply(kept, factor.significand),
                                x.exponent + excess + factor.exponent,
                                x.is_negative != factor.is_negative);
}

struct mx_float mx_sum_block_products(const struct mx_dot_terms *terms, size_t block)
{
    struct mx_sum sum;
    mx_sum_init(&sum, MX_RNE);
    for (size_t lane = block * terms->block_size; lane < mx_get_block_end(terms, block); lane++)
        mx_sum_add(&sum, terms->products[lane].value);
    return mx_sum_get_value(&sum);
}

double mx_get_normalized_significand(struct mx_float x)
{
    return mx_float_to_double((struct mx_float){.significand = x.significand,
                                                .exponent = 1 - mx_get_bit_length(x.significand)});
}

bool mx_is_log2_rounded_to_power(int power, double ratio, int type)
{
    /* log2(ratio) = 2 / ln(2) * atanh(z), to four terms of the series. */
    double z = (ratio - 1) / (ratio + 1), square = z * z;
    double logarithm =
        2.8853900817779268 * z * (1 + square * (1. / 3 + square * (.2 + square / 7)));
    struct mx_float rounded =
        mx_float_round_through(mx_float_from_double(power + logarithm), (enum mx_type_id)type);
    return mx_float_to_double(rounded) == power;
}

void mx_inject_ieee_rounding(struct mx_fault_site *site)
{
    site->x = mx_float_round_through(site->x, (enum mx_type_id)site->parameter);
}

void mx_inject_rounding(struct mx_fault_site *site)
{
    mx_site_round(site, site->parameter);
}

void mx_inject_truncation(struct mx_fault_site *site)
{
    site->x = mx_float_round(site->x, site->parameter, MX_UNBOUNDED_EXPONENT, MX_RTZ);
}

void mx_inject_shift(struct mx_fault_site *site)
{
    site->x.exponent += site->parameter;
}

void mx_inject_subnormal_shift(struct mx_fault_site *site)
{
    if (mx_site_is_subnormal(site))
        mx_inject_shift(site);
}

void mx_inject_code_rounding(struct mx_fault_site *site)
{
    if (mx_is_finite(site->type, site->code))
        site->code =
            mx_emu_encode_ieee_value(mx_float_round_through(mx_float_decode(site->type, site->code),
                                                            (enum mx_type_id)site->parameter),
                                     site->type, &site->section->keys);
}

void mx_inject_flush(struct mx_fault_site *site)
{
    site->x = mx_float_flush_subnormal(site->x, site->type);
}

void mx_inject_zero_code(struct mx_fault_site *site)
{
    site->code = 0;
}
