/* Faults in combining a dot product's NaN and Inf terms, and in reading its addend. */
#include "fault/fault.h"

/* Indexes the products, and then the addend. */
static struct mx_emu_term *get_summand(const struct mx_fault_site *site, size_t index)
{
    return index < site->terms->lane_count ? &site->terms->products[index] : &site->terms->addend;
}

struct special_counts {
    size_t nan_count, inf_counts[2]; /* indexed by is_negative */
};

static struct special_counts count_specials(const struct mx_fault_site *site)
{
    struct special_counts counts = {};
    for (size_t i = 0; i <= site->terms->lane_count; i++) {
        struct mx_float x = get_summand(site, i)->value;
        counts.nan_count += x.kind == MX_FLOAT_NAN;
        counts.inf_counts[x.is_negative] += x.kind == MX_FLOAT_INF;
    }
    return counts;
}

static void replace_specials(struct mx_fault_site *site, enum mx_float_kind kind,
                             struct mx_float replacement)
{
    for (size_t i = 0; i <= site->terms->lane_count; i++)
        if (get_summand(site, i)->value.kind == kind)
            mx_site_set_term(site, get_summand(site, i), replacement);
}

static void prefer_inf_to_nan(struct mx_fault_site *site)
{
    struct special_counts counts = count_specials(site);
    if (counts.inf_counts[false] || counts.inf_counts[true])
        replace_specials(site, MX_FLOAT_NAN, mx_float_make_zero(false));
}

/* Both infinities become an Inf with the sign of the parameter, or zero if that is 0. */
static void merge_opposite_infs(struct mx_fault_site *site)
{
    struct special_counts counts = count_specials(site);
    if (counts.inf_counts[false] && counts.inf_counts[true])
        replace_specials(site, MX_FLOAT_INF,
                         site->parameter ? mx_float_make_special(MX_FLOAT_INF, site->parameter < 0)
                                         : mx_float_make_zero(false));
}

static void xor_term_nan_flags(struct mx_fault_site *site)
{
    if (count_specials(site).nan_count % 2 == 0)
        replace_specials(site, MX_FLOAT_NAN, mx_float_make_zero(false));
}

static bool is_nan_field(const struct mx_batch *row, enum mx_port_id port, size_t lane)
{
    return row->section->ports[port].type &&
           mx_emu_decode_field(row, port, lane).kind == MX_FLOAT_NAN;
}

static void xor_element_nan_flags(struct mx_fault_site *site)
{
    for (size_t lane = 0; lane < site->terms->lane_count; lane++)
        if (is_nan_field(site->stage_input, MX_X, lane) &&
            is_nan_field(site->stage_input, MX_Y, lane))
            mx_site_set_term(site, &site->terms->products[lane], mx_float_make_zero(false));
}

static void xor_scale_nan_flags(struct mx_fault_site *site)
{
    for (size_t block = 0; block < site->terms->block_count; block++)
        if (is_nan_field(site->stage_input, MX_X_SCALE, block) &&
            is_nan_field(site->stage_input, MX_Y_SCALE, block))
            mx_site_set_term(site, &site->terms->scales[block], mx_float_make_power_of_two(0));
}

static void set_addend(struct mx_fault_site *site, struct mx_float value)
{
    mx_site_set_term(site, &site->terms->addend, value);
}

static void ignore_special_addend(struct mx_fault_site *site)
{
    if (site->terms->addend.value.kind == site->parameter)
        set_addend(site, mx_float_make_zero(false));
}

static void flush_addend(struct mx_fault_site *site)
{
    set_addend(site, mx_float_flush_subnormal(site->terms->addend.value, site->type));
}

static void scale_addend(struct mx_fault_site *site)
{
    set_addend(site,
               mx_float_apply_factor(site->terms->addend.value, site->terms->scales[0].value));
}

static void tensor_scale_addend(struct mx_fault_site *site)
{
    set_addend(site, mx_float_apply_factor(site->terms->addend.value, site->terms->tensor_factor));
}

static void repeat_addend(struct mx_fault_site *site)
{
    set_addend(site, mx_float_apply_factor(site->terms->addend.value,
                                           mx_float_make(site->terms->block_count, 0)));
}

static void drop_addend_of_zero_sum(struct mx_fault_site *site)
{
    for (size_t block = 0; block < site->terms->block_count; block++)
        if (mx_sum_block_products(site->terms, block).significand)
            return;
    set_addend(site, mx_float_make_zero(false));
}

#define TERMS MX_STAGE_TERMS, MX_IN(MX_DOT)
#define ADDEND_TERM MX_STAGE_TERMS, MX_IN(MX_DOT) | MX_NEEDS_ADDEND
#define ADDEND_CODE MX_STAGE_ADDEND, MX_IN(MX_DOT) | MX_NEEDS_ADDEND

/* clang-format off */
const struct mx_fault mx_special_term_faults[] = {
    {"inf-beats-nan", "an Inf term takes priority over a NaN term", TERMS, .inject = prefer_inf_to_nan},
    {"opposite-infs-positive", "Inf - Inf gives +Inf", TERMS, merge_opposite_infs, .fixed_parameter = 1},
    {"opposite-infs-negative", "Inf - Inf gives -Inf", TERMS, merge_opposite_infs, .fixed_parameter = -1},
    {"opposite-infs-cancel", "Inf - Inf gives a finite result", TERMS | MX_PREDICTS_FINITE, .inject = merge_opposite_infs},
    {"element-nan-flags-xored", "a product's two NaN flags are combined by exclusive or, so NaN x NaN is finite",
     TERMS | MX_PREDICTS_FINITE, .inject = xor_element_nan_flags},
    {"scale-nan-flags-xored", "the NaN flags of a block's two scales are combined by exclusive or",
     TERMS | MX_PREDICTS_FINITE, .inject = xor_scale_nan_flags},
    {"term-nan-flags-xored", "the terms' NaN flags are combined by exclusive or, so two NaNs cancel",
     TERMS | MX_PREDICTS_FINITE, .inject = xor_term_nan_flags},
    {"addend-nan-lost", "a NaN in c does not reach the result", ADDEND_TERM | MX_PREDICTS_FINITE, ignore_special_addend,
     .fixed_parameter = MX_FLOAT_NAN},
    {"addend-inf-lost", "an Inf in c does not reach the result", ADDEND_TERM | MX_PREDICTS_FINITE, ignore_special_addend,
     .fixed_parameter = MX_FLOAT_INF},
    {"addend-flushed", "a subnormal c is read as zero", ADDEND_TERM, .inject = flush_addend},
    {"addend-scaled", "c is multiplied by the first block's scales", ADDEND_TERM, .inject = scale_addend},
    {"addend-tensor-scaled", "c is multiplied by the tensor scales", ADDEND_TERM, .inject = tensor_scale_addend},
    {"addend-per-block", "c is added once for each block", ADDEND_TERM | MX_NEEDS_BLOCKS, .inject = repeat_addend},
    {"addend-dropped-over-zeros", "c is not added if every block sums to zero", ADDEND_TERM, .inject = drop_addend_of_zero_sum},
    {"addend-via-bf16", "c is rounded to bf16", ADDEND_CODE, mx_inject_code_rounding, .fixed_parameter = MX_BF16},
    {"addend-via-f16", "c is rounded to f16", ADDEND_CODE, mx_inject_code_rounding, .fixed_parameter = MX_F16},
    {.name = nullptr},
};
/* clang-format on */
