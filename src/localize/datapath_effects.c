/*
 * Recomputes dot and dequantize in doubles with one defect: an intermediate value that keeps too
 * few bits, or stale lanes in a short block. A few failures select it, and all of them test it.
 */
#include <math.h>

#include "localize/dot_terms.h"
#include "localize/effect.h"

constexpr size_t PROBE_COUNT = 32;
constexpr size_t MIN_FIELD_COUNT = 4; /* there are hundreds of defects to choose from */
constexpr int MAX_BITS = 23;

/* In order of preference. */
enum site {
    SCALE_A,
    SCALE_B,
    TENSOR_FACTOR,
    SCALE_PRODUCT,
    SCALE_SIGNIFICANDS,
    COMBINED_SCALE,
    PRODUCT,
    PRODUCT_SIGNIFICANDS,
    ADDEND,
    RESULT,
    BLOCK_SUM,
    SCALED_BLOCK_SUM,
    RUNNING_SUM,
    STALE_LANES,
    SITE_COUNT
};

static const struct {
    const char *names[2]; /* in dequantize and in dot; null if the operation lacks the site */
    int max_bits;
} sites[SITE_COUNT] = {
    [SCALE_A] = {{"the scale", "a's scales"}, 3},
    [SCALE_B] = {{nullptr, "b's scales"}, 3},
    [TENSOR_FACTOR] = {{"the tensor scale", "the product of the tensor scales"}, MAX_BITS},
    [SCALE_PRODUCT] = {{nullptr, "the product of a block's two scales"}, 7},
    [SCALE_SIGNIFICANDS] = {{nullptr, "the product of the two scales' significands"}, 5},
    [COMBINED_SCALE] = {{"the product of the scale and the tensor scale",
                         "the product of a block's scales and the tensor scales"},
                        MAX_BITS},
    [PRODUCT] = {{nullptr, "each product"}, 13},
    [PRODUCT_SIGNIFICANDS] = {{nullptr, "each product of two significands"}, 11},
    [ADDEND] = {{nullptr, "the addend"}, MAX_BITS},
    [RESULT] = {{nullptr, "the exact sum"}, MAX_BITS},
    [BLOCK_SUM] = {{"the element", "each block's sum"}, MAX_BITS},
    [SCALED_BLOCK_SUM] = {{"the product of the element and the scale", "each block's scaled sum"},
                          MAX_BITS},
    [RUNNING_SUM] = {{nullptr, "the running sum of the blocks"}, MAX_BITS},
    [STALE_LANES] = {
        {nullptr, "the previous block's products in the unused lanes of the short block"}, 1}};

struct defect {
    enum site site;
    int bit_count;
    bool is_truncated;
    size_t vote_count;
};

static double round_to_quantum(const struct defect *defect, double x, int quantum_exponent)
{
    const double quanta = ldexp(x, -quantum_exponent);
    return ldexp(defect->is_truncated ? trunc(quanta) : nearbyint(quanta), quantum_exponent);
}

/* Returns `x` as it leaves `site`. */
static double pass_site(const struct defect *defect, enum site site, double x)
{
    return defect->site == site && isnormal(x)
               ? round_to_quantum(defect, x, ilogb(x) + 1 - defect->bit_count)
               : x;
}

/* A multiplier of significands keeps a fixed number of fraction bits, without normalizing. */
static double multiply_at_site(const struct defect *defect, enum site site,
                               const double factors[MX_OPERAND_COUNT],
                               const struct mx_type *const types[MX_OPERAND_COUNT])
{
    const double product = factors[0] * factors[1];
    if (defect->site != site || !isnormal(product))
        return product;
    int exponent = -defect->bit_count;
    for (int i = 0; i < MX_OPERAND_COUNT; i++)
        exponent += types[i] ? MX_MAX(ilogb(factors[i]), mx_get_min_exponent(types[i])) : 0;
    return round_to_quantum(defect, product, exponent);
}

static double sum_lanes(const struct defect *defect, const struct mx_decoded_dot *terms,
                        size_t first, size_t end)
{
    const struct mx_type *const types[] = {terms->section->ports[MX_X].type,
                                           terms->section->ports[MX_Y].type};
    double sum = 0;
    for (size_t lane = first; lane < end; lane++) {
        const double factors[] = {terms->elements[0][lane], terms->elements[1][lane]};
        sum += pass_site(defect, PRODUCT,
                         multiply_at_site(defect, PRODUCT_SIGNIFICANDS, factors, types));
    }
    return sum;
}

static double scale_sum(const struct defect *defect, const struct mx_decoded_dot *terms,
                        size_t block, double sum)
{
    const struct mx_type *const types[] = {terms->section->ports[MX_X_SCALE].type,
                                           terms->section->ports[MX_Y_SCALE].type};
    const double factors[] = {pass_site(defect, SCALE_A, terms->scales[0][block]),
                              pass_site(defect, SCALE_B, terms->scales[1][block])};
    const double scale = pass_site(defect, SCALE_PRODUCT,
                                   multiply_at_site(defect, SCALE_SIGNIFICANDS, factors, types));
    const double tensor_factor = pass_site(defect, TENSOR_FACTOR, terms->tensor_factor);
    if (defect->site == COMBINED_SCALE)
        return sum * pass_site(defect, COMBINED_SCALE, scale * tensor_factor);
    return pass_site(defect, SCALED_BLOCK_SUM, pass_site(defect, BLOCK_SUM, sum) * scale) *
           tensor_factor;
}

static double compute_dot(const struct defect *defect, const struct mx_decoded_dot *terms)
{
    const size_t size = terms->block_size;
    double total = 0;
    for (size_t block = 0; block < terms->block_count; block++) {
        const size_t first = block * size, end = MX_MIN(first + size, terms->length);
        double sum = sum_lanes(defect, terms, first, end);
        if (defect->site == STALE_LANES && block > 0)
            sum += sum_lanes(defect, terms, end - size, first);
        total = pass_site(defect, RUNNING_SUM, total + scale_sum(defect, terms, block, sum));
    }
    return pass_site(defect, RESULT, total + pass_site(defect, ADDEND, terms->addend));
}

/* Adds a vote to each defect that reproduces the field. */
static void vote_on_field(const struct mx_effect_search *search, size_t index,
                          struct mx_decoded_dot *terms, struct defect *defects, size_t defect_count)
{
    const struct mx_failed_field field = search->fields[index];
    const struct mx_sum_pair pair = mx_load_failed_dot(search, index, terms);
    const bool is_dot = terms->section->operation == MX_DOT;
    const double magnitude = is_dot ? mx_sum_term_magnitudes(terms) : 0;
    for (struct defect *defect = defects; defect < defects + defect_count; defect++) {
        const double value = is_dot ? compute_dot(defect, terms)
                                    : scale_sum(defect, terms, 0, terms->elements[0][field.lane]);
        defect->vote_count += mx_is_matching_sum(pair, value, magnitude + fabs(value));
    }
}

static void propose_defect(struct mx_effect_search *search, const struct defect *defect)
{
    const char *name = sites[defect->site].names[search->sample->section->operation == MX_DOT];
    const bool is_fixed_point =
        defect->site == SCALE_SIGNIFICANDS || defect->site == PRODUCT_SIGNIFICANDS;
    if (defect->site != STALE_LANES)
        mx_propose_effect(search, defect->vote_count, "is right for %s %s to %d %s bits", name,
                          defect->is_truncated ? "truncated" : "rounded", defect->bit_count,
                          is_fixed_point ? "fraction" : "significant");
    else if (mx_propose_effect(search, defect->vote_count, "is the sum with %s", name))
        search->uses_other_input = true;
}

bool mx_search_datapath_effects(struct mx_effect_search *search, struct mxref_error *error)
{
    const struct mx_section *section = search->sample->section;
    const bool is_dot = section->operation == MX_DOT;
    if ((!is_dot && section->operation != MX_DEQUANTIZE) || search->field_count < MIN_FIELD_COUNT)
        return true;
    [[gnu::cleanup(mx_free_pointer)]] struct mx_decoded_dot *terms =
        mx_allocate_dot_terms(section, error);
    if (!terms)
        return false;
    struct defect defects[SITE_COUNT * MAX_BITS * 2], best = {};
    size_t count = 0;
    for (int site = 0; site < SITE_COUNT; site++)
        for (int i = 0; sites[site].names[is_dot] && i < 2 * sites[site].max_bits; i++)
            defects[count++] = (struct defect){site, 1 + i / 2, i % 2, 0};
    for (size_t i = 0; i < search->field_count;
         i += mx_ceil_divide(search->field_count, PROBE_COUNT))
        vote_on_field(search, i, terms, defects, count);
    for (size_t i = 0; i < count; i++)
        best = defects[i].vote_count > best.vote_count ? defects[i] : best;
    if (best.vote_count == 0)
        return true;
    best.vote_count = 0;
    for (size_t i = 0; i < search->field_count; i++)
        vote_on_field(search, i, terms, &best, 1);
    propose_defect(search, &best);
    return true;
}
