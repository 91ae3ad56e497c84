/* Finds which terms and partial sums of a dot product can leave the accumulator's range. */
#include "checker/range.h"

constexpr int MAX_FACTOR_COUNT = 7 + MX_FACTOR_PART_COUNT;
/* This many binades below the minimum normal, roundings can more than double a value. */
constexpr int COARSE_SUBNORMAL_BINADES = 20;

/* The magnitudes of the finite, non-zero factors of a term or of a partial sum. */
struct term_factors {
    int count;
    double sorted[MAX_FACTOR_COUNT];
    double product_below_one, product_above_one;
    bool has_zero, has_inf;
};

struct range_analysis {
    const struct mx_terms *terms;
    const struct mx_accumulator_range *range;
    double min_normal, max_value;
    double rounding_error; /* relative: of a product of factors that f32 cannot hold exactly */
    bool has_tensor_factors;
    struct mx_term *next_term;
    struct mx_range_effects effects;
};

/* An accumulator no wider than `out` may be of that type, with its range and its subnormals. */
struct mx_accumulator_range mx_get_accumulator_range(const struct mx_section *section, int width)
{
    const struct mx_type *out = section->ports[MX_RESULT].type, *f32 = &mx_types[MX_F32];
    const struct mx_type *type =
        width <= out->fraction_bits + 1 && mx_get_max_exponent(out) < mx_get_max_exponent(f32)
            ? out
            : f32;
    const int precision = MX_MIN(width, type->fraction_bits + 1);
    return (struct mx_accumulator_range){
        .width = width,
        .min_exponent = mx_get_min_exponent(type),
        .max_exponent = mx_get_max_exponent(type),
        .max_value = {.significand = mx_make_low_mask(precision),
                      .exponent = mx_get_max_exponent(type) + 1 - precision}};
}

/* Each term has two roundings, each by a factor of up to 1 + 2^(1 - W) < 2^(1.5 * 2^(1 - W)). */
bool mx_can_overflow(const struct mx_accumulator_range *range, int max_exponent, size_t term_count)
{
    const int carry_bits = mx_float_get_binade(mx_float_make(term_count | 1, 0)) + 1;
    const int rounding_bits = 2 + (int)(UINT64_C(3) * term_count >> (range->width - 1));
    return max_exponent + carry_bits + rounding_bits > range->max_exponent;
}

static void add_factor(struct term_factors *factors, double value)
{
    factors->has_zero |= value == 0;
    factors->has_inf |= !isfinite(value);
    if (value == 0 || !isfinite(value))
        return;
    value = fabs(value);
    *(value < 1 ? &factors->product_below_one : &factors->product_above_one) *= value;
    int index = factors->count++;
    for (; index > 0 && factors->sorted[index - 1] > value; index--)
        factors->sorted[index] = factors->sorted[index - 1];
    factors->sorted[index] = value;
}

static void add_field(struct term_factors *factors, const struct mx_terms *terms,
                      enum mx_port_id port, size_t lane)
{
    const struct mx_type *type = terms->batch->section->ports[port].type;
    if (!type)
        return;
    const uint64_t code = mx_get_field(terms->batch, port, terms->row, lane);
    add_factor(factors, mx_is_finite(type, code)
                            ? mx_float_magnitude_to_double(mx_float_decode_absolute(type, code))
                            : INFINITY);
}

static struct term_factors read_tensor_factors(const struct mx_terms *terms)
{
    struct term_factors factors = {.product_below_one = 1, .product_above_one = 1};
    const int down_scale = terms->batch->section->keys.down_scale;
    if (down_scale)
        add_factor(&factors, ldexp(1, -down_scale));
    add_field(&factors, terms, MX_X_TENSOR, 0);
    add_field(&factors, terms, MX_Y_TENSOR, 0);
    for (size_t part = 0; terms->epilogue && part < MX_FACTOR_PART_COUNT; part++)
        if (mx_get_factor_part(terms->epilogue->factor, part) != 1)
            add_factor(&factors, mx_get_factor_part(terms->epilogue->factor, part));
    return factors;
}

/* The minimum product of two or more factors: a single factor is read exactly. */
static double get_min_product(const struct term_factors *factors)
{
    const double *sorted = factors->sorted;
    return sorted[1] < 1 ? factors->product_below_one : sorted[0] * sorted[1];
}

static double get_max_product(const struct term_factors *factors)
{
    const double *end = factors->sorted + factors->count;
    return end[-2] > 1 ? factors->product_above_one : end[-1] * end[-2];
}

static void limit_term(struct mx_term *term, double limit)
{
    if (limit < mx_float_magnitude_to_double(term->magnitude))
        term->limit = fmin(term->limit, limit);
}

static void underflow_term(struct range_analysis *analysis, struct mx_term *term,
                           int doubling_count)
{
    term->limit = 0;
    term->doubling_count = (uint8_t)doubling_count;
    analysis->effects.can_underflow = true;
}

static struct mx_term *start_term(struct range_analysis *analysis)
{
    struct mx_term *term = analysis->next_term++;
    mx_clear_range_effects(term);
    return term;
}

static void analyse_product(struct range_analysis *analysis, const struct term_factors *factors)
{
    struct mx_term *term = factors->has_zero || factors->has_inf ? nullptr : start_term(analysis);
    if (factors->count < 2)
        return;
    const double min_product = get_min_product(factors) * (1 - analysis->rounding_error);
    const double max_product = get_max_product(factors) * (1 + analysis->rounding_error);
    const bool underflows = min_product < analysis->min_normal;
    const bool overflows = max_product > analysis->max_value;
    analysis->effects.can_produce_nan |=
        factors->has_zero ? overflows : factors->has_inf && underflows;
    if (!term)
        return;
    if (overflows) {
        analysis->effects.can_produce_inf[term->is_negative] = true;
        limit_term(term, analysis->max_value * factors->product_below_one);
    }
    /* Only a tensor scale can raise a product again after several roundings of a subnormal. */
    const bool can_compound = analysis->has_tensor_factors &&
                              min_product < ldexp(analysis->min_normal, -COARSE_SUBNORMAL_BINADES);
    if (underflows)
        underflow_term(analysis, term, can_compound ? MX_MAX(factors->count - 2, 1) : 1);
}

/* Terms of both signs can cancel to below the minimum normal, if one has a bit that low. */
static void flush_partial_sums(struct range_analysis *analysis, struct mx_term *first_term,
                               const struct term_factors *scales)
{
    const double quantum =
        analysis->min_normal * scales->product_above_one * (1 + analysis->rounding_error);
    const struct mx_float exact = mx_float_from_double_magnitude(quantum);
    const int exponent = mx_float_get_binade(exact) + !mx_float_is_power_of_two(exact);
    bool has_sign[2] = {false, false}, has_low_bit = false;
    for (const struct mx_term *term = first_term; term < analysis->next_term; term++) {
        has_sign[term->is_negative] = true;
        has_low_bit |=
            term->magnitude.exponent + __builtin_ctzll(term->magnitude.significand) < exponent;
    }
    if (!has_sign[0] || !has_sign[1] || !has_low_bit)
        return;
    analysis->effects.can_underflow = true;
    for (struct mx_term *term = first_term; term < analysis->next_term; term++)
        term->flush_exponent = (int16_t)MX_MAX(term->flush_exponent, exponent);
}

/* The terms of each sign keep at least max_value, times the scales still to be applied. */
static void saturate_partial_sums(struct range_analysis *analysis, struct mx_term *first_term,
                                  const struct term_factors *scales)
{
    const double saturation_limit = analysis->max_value * scales->product_below_one;
    double totals[2] = {0, 0}, remainders[2] = {saturation_limit, saturation_limit};
    int rounding_counts[2] = {-1, -1};
    for (struct mx_term *term = first_term; term < analysis->next_term; term++) {
        const double magnitude = mx_float_magnitude_to_double(term->magnitude);
        totals[term->is_negative] += ldexp(magnitude, term->doubling_count);
        rounding_counts[term->is_negative] += 2;
        limit_term(term, remainders[term->is_negative]);
        remainders[term->is_negative] -= fmin(magnitude, term->limit);
    }
    for (int is_negative = 0; is_negative < 2; is_negative++) {
        const double growth =
            pow(1 + ldexp(1, 1 - analysis->range->width), rounding_counts[is_negative] - 1) *
            (1 + analysis->rounding_error);
        analysis->effects.can_saturate |= totals[is_negative] > saturation_limit;
        /* With no scale below 1 the interval's own totals decide. */
        if (scales->product_below_one < 1 && totals[is_negative] * growth > saturation_limit)
            analysis->effects.can_produce_inf[is_negative] = true;
    }
}

/* The terms from `first` on may be added before some of `scales` are applied. */
static void analyse_partial_sums(struct range_analysis *analysis, struct mx_term *first_term,
                                 const struct term_factors *scales)
{
    flush_partial_sums(analysis, first_term, scales);
    saturate_partial_sums(analysis, first_term, scales);
}

static void analyse_block(struct range_analysis *analysis, struct term_factors scales,
                          size_t first_lane, size_t end_lane)
{
    const struct mx_terms *terms = analysis->terms;
    const size_t block_index = first_lane / (size_t)terms->batch->section->keys.block;
    struct mx_term *first_term = analysis->next_term;
    double unscaled_total = 0;
    add_field(&scales, terms, MX_X_SCALE, block_index);
    add_field(&scales, terms, MX_Y_SCALE, block_index);
    for (size_t lane = first_lane; lane < end_lane; lane++) {
        struct term_factors factors = scales;
        add_field(&factors, terms, MX_X, lane);
        add_field(&factors, terms, MX_Y, lane);
        analyse_product(analysis, &factors);
        unscaled_total +=
            factors.product_below_one / scales.product_below_one * factors.product_above_one;
    }
    analyse_partial_sums(analysis, first_term, &scales);
    /* A zero scale leaves no terms, but the block's sum is still formed. */
    analysis->effects.can_produce_nan |=
        scales.has_zero && 2 * unscaled_total > analysis->max_value;
}

struct mx_range_effects mx_apply_range(const struct mx_terms *terms,
                                       const struct mx_accumulator_range *range)
{
    const struct mx_keys *keys = &terms->batch->section->keys;
    const size_t length = (size_t)keys->length, block_size = (size_t)keys->block;
    const struct term_factors tensor_factors = read_tensor_factors(terms),
                              no_factors = {.product_below_one = 1, .product_above_one = 1};
    struct range_analysis analysis = {.terms = terms,
                                      .range = range,
                                      .min_normal = ldexp(1, range->min_exponent),
                                      .max_value = mx_float_magnitude_to_double(range->max_value),
                                      .rounding_error = terms->is_off_grid ? 0x1p-20 : 0,
                                      .has_tensor_factors = tensor_factors.count > 0,
                                      .next_term = terms->items};
    for (size_t lane = 0; lane < length; lane += block_size)
        analyse_block(&analysis, tensor_factors, lane, MX_MIN(lane + block_size, length));
    analyse_partial_sums(&analysis, terms->items, &tensor_factors);
    while (analysis.next_term < terms->items + terms->count) {
        struct mx_term *addend = start_term(&analysis);
        if (mx_float_get_binade(addend->magnitude) < range->min_exponent)
            underflow_term(&analysis, addend, 1);
    }
    analyse_partial_sums(&analysis, terms->items, &no_factors);
    analysis.effects.can_saturate |=
        analysis.effects.can_produce_inf[0] || analysis.effects.can_produce_inf[1];
    return analysis.effects;
}
