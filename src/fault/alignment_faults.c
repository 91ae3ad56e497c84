/* Faults in aligning a dot product's terms: a shift amount that wraps, or a misplaced window. */
#include "fault/fault.h"

/* The amount by which a shift of `distance` is too short, if only its low `bit_count` bits work. */
static int get_wrapped_distance(int distance, int bit_count)
{
    return distance > 0 ? distance >> bit_count << bit_count : 0;
}

static void shift_term(struct mx_fault_site *site, struct mx_emu_term *term, int distance)
{
    struct mx_float value = term->value;
    if (!mx_float_is_regular(value))
        return;
    value.exponent += get_wrapped_distance(distance, site->parameter);
    mx_site_set_term(site, term, value);
}

static void shift_blocks(struct mx_fault_site *site, size_t first_block, size_t end, int distance)
{
    for (size_t block = first_block; block < end; block++)
        shift_term(site, &site->terms->scales[block], distance);
}

/* Returns MX_UNALIGNED if no product of the block counts. */
static int find_max_product_alignment(const struct mx_dot_terms *terms, size_t block,
                                      bool counts_zeros)
{
    int max_alignment = MX_UNALIGNED;
    for (size_t lane = block * terms->block_size; lane < mx_get_block_end(terms, block); lane++)
        if (counts_zeros || terms->products[lane].value.significand)
            max_alignment = MX_MAX(max_alignment, terms->products[lane].alignment);
    return max_alignment;
}

/* Likewise for the scales, of which those over a zero sum may count. */
static int find_max_scale_alignment(const struct mx_dot_terms *terms, bool counts_zeros)
{
    int max_alignment = MX_UNALIGNED;
    for (size_t block = 0; block < terms->block_count; block++)
        if (counts_zeros || mx_sum_block_products(terms, block).significand)
            max_alignment = MX_MAX(max_alignment, terms->scales[block].alignment);
    return max_alignment;
}

static struct mx_float compute_scaled_block(const struct mx_dot_terms *terms, size_t block)
{
    return mx_float_apply_factor(
        mx_float_apply_factor(mx_sum_block_products(terms, block), terms->scales[block].value),
        terms->tensor_factor);
}

static struct mx_float sum_scaled_blocks(const struct mx_dot_terms *terms, size_t block_count)
{
    struct mx_sum sum;
    mx_sum_init(&sum, MX_RNE);
    for (size_t block = 0; block < block_count; block++)
        mx_sum_add(&sum, compute_scaled_block(terms, block));
    return mx_sum_get_value(&sum);
}

static void wrap_product_alignment(struct mx_fault_site *site)
{
    struct mx_dot_terms *terms = site->terms;
    for (size_t block = 0; block < terms->block_count; block++) {
        int max_alignment = find_max_product_alignment(terms, block, false);
        for (size_t lane = block * terms->block_size; lane < mx_get_block_end(terms, block); lane++)
            shift_term(site, &terms->products[lane],
                       max_alignment - terms->products[lane].alignment);
    }
}

static void wrap_block_alignment(struct mx_fault_site *site)
{
    struct mx_dot_terms *terms = site->terms;
    int max_alignment = find_max_scale_alignment(terms, false);
    for (size_t block = 0; block < terms->block_count; block++)
        shift_blocks(site, block, block + 1, max_alignment - terms->scales[block].alignment);
}

/* Each block's normalized sum is added to a running sum, and the smaller of the two is shifted. */
static void wrap_running_sum_alignment(struct mx_fault_site *site)
{
    struct mx_sum total;
    mx_sum_init(&total, MX_RNE);
    for (size_t block = 0; block < site->terms->block_count; block++) {
        struct mx_float sum = mx_sum_get_value(&total),
                        term = compute_scaled_block(site->terms, block);
        if (mx_float_is_regular(sum) && mx_float_is_regular(term)) {
            int distance = mx_float_get_binade(sum) - mx_float_get_binade(term);
            shift_blocks(site, block, block + 1, distance);
            shift_blocks(site, 0, block, -distance);
            term.exponent += get_wrapped_distance(distance, site->parameter);
            sum.exponent += get_wrapped_distance(-distance, site->parameter);
            mx_sum_set(&total, sum, MX_RNE);
        }
        mx_sum_add(&total, term);
    }
}

static void align_addend(struct mx_fault_site *site, int sum_alignment)
{
    struct mx_dot_terms *terms = site->terms;
    if (!mx_float_is_regular(terms->addend.value) || sum_alignment == MX_UNALIGNED)
        return;
    shift_term(site, &terms->addend, sum_alignment - terms->addend.alignment);
    shift_blocks(site, 0, terms->block_count, terms->addend.alignment - sum_alignment);
}

static void wrap_addend_alignment(struct mx_fault_site *site)
{
    struct mx_float sum = sum_scaled_blocks(site->terms, site->terms->block_count);
    align_addend(site, mx_float_is_regular(sum) ? mx_float_get_binade(sum) : MX_UNALIGNED);
}

static void wrap_addend_scale_alignment(struct mx_fault_site *site)
{
    align_addend(site, find_max_scale_alignment(site->terms, false));
}

/* Truncates `term` to the window that has `site->parameter` bits below 2^top_exponent. */
static void truncate_term(struct mx_fault_site *site, struct mx_emu_term *term, int top_exponent)
{
    if (mx_float_is_regular(term->value) &&
        term->value.exponent + __builtin_ctzll(term->value.significand) <
            top_exponent - site->parameter)
        mx_site_set_term(
            site, term,
            mx_float_round_to_quantum(term->value, top_exponent - site->parameter, MX_RTZ));
}

/* Returns the top exponent of the first block's window if a zero sets it, else MX_UNALIGNED. */
static int truncate_below_zero_products(struct mx_fault_site *site)
{
    struct mx_dot_terms *terms = site->terms;
    int first_top_exponent = MX_UNALIGNED;
    for (size_t block = 0; block < terms->block_count; block++) {
        int top_exponent = find_max_product_alignment(terms, block, true);
        if (top_exponent == find_max_product_alignment(terms, block, false))
            continue;
        for (size_t lane = block * terms->block_size; lane < mx_get_block_end(terms, block); lane++)
            truncate_term(site, &terms->products[lane], top_exponent);
        if (block == 0)
            first_top_exponent = top_exponent + terms->scales[0].alignment;
    }
    return first_top_exponent;
}

/* Returns the window's top exponent if a zero block sets it, else MX_UNALIGNED. */
static int truncate_below_zero_blocks(struct mx_fault_site *site)
{
    struct mx_dot_terms *terms = site->terms;
    int top_exponent = find_max_scale_alignment(terms, true);
    if (top_exponent == find_max_scale_alignment(terms, false))
        return MX_UNALIGNED;
    for (size_t block = 0; block < terms->block_count; block++) {
        struct mx_emu_term sum = {.value = mx_sum_block_products(terms, block)};
        truncate_term(site, &sum, top_exponent - terms->scales[block].alignment);
        for (size_t lane = block * terms->block_size; lane < mx_get_block_end(terms, block); lane++)
            terms->products[lane].value = mx_float_make_zero(sum.value.is_negative);
        terms->products[block * terms->block_size].value = sum.value;
    }
    return top_exponent;
}

static void align_to_zero_products(struct mx_fault_site *site)
{
    truncate_below_zero_products(site);
}

static void align_addend_to_zero_products(struct mx_fault_site *site)
{
    truncate_term(site, &site->terms->addend, truncate_below_zero_products(site));
}

static void align_to_zero_blocks(struct mx_fault_site *site)
{
    truncate_below_zero_blocks(site);
}

static void align_addend_to_zero_blocks(struct mx_fault_site *site)
{
    truncate_term(site, &site->terms->addend, truncate_below_zero_blocks(site));
}

#define TERMS MX_STAGE_TERMS, MX_IN(MX_DOT)
#define BITS(min, max) MX_PARAMETER_WIDTH, .min_parameter = (min), .max_parameter = (max)

/* clang-format off */
const struct mx_fault mx_alignment_faults[] = {
    {"product-alignment-wraps", "the shift that aligns a product to the largest one wraps: its amount has only this many bits",
     TERMS, wrap_product_alignment, BITS(3, 6)},
    {"block-alignment-wraps", "the shift that aligns block sums by their scales wraps: its amount has only this many bits",
     TERMS | MX_NEEDS_BLOCKS, wrap_block_alignment, BITS(4, 8)},
    {"running-sum-alignment-wraps", "the shift that aligns a block's sum and the running sum wraps: its amount has only this many bits",
     TERMS | MX_NEEDS_BLOCKS, wrap_running_sum_alignment, BITS(4, 8)},
    {"addend-alignment-wraps", "the shift that aligns the addend and the sum wraps: its amount has only this many bits",
     TERMS | MX_NEEDS_ADDEND, wrap_addend_alignment, BITS(4, 8)},
    {"addend-scale-alignment-wraps", "the shift that aligns the addend to the scales wraps: its amount has only this many bits",
     TERMS | MX_NEEDS_ADDEND, wrap_addend_scale_alignment, BITS(4, 8)},
    {"zero-products-align", "a zero product's exponent sets the alignment window, which keeps this many bits below it",
     TERMS, align_to_zero_products, BITS(20, 40)},
    {"zero-blocks-align", "the scales of a zero block set the alignment window, which keeps this many bits below them",
     TERMS | MX_NEEDS_BLOCKS, align_to_zero_blocks, BITS(0, 64)},
    {"zero-products-align-addend", "a zero product's exponent sets the alignment window of c and the products, which keeps this many bits below it",
     TERMS | MX_NEEDS_ADDEND, align_addend_to_zero_products, BITS(20, 40)},
    {"zero-blocks-align-addend", "the scales of a zero block set the alignment window of c and the sums, which keeps this many bits below them",
     TERMS | MX_NEEDS_ADDEND, align_addend_to_zero_blocks, BITS(0, 64)},
    {.name = nullptr},
};
/* clang-format on */
