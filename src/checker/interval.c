/* Computes the interval of acc=any, and tests codes against it. */
#include "checker/interval.h"

#include <limits.h>

#include "numeric/float.h"

/* The terms of a sum, and the effects of the accumulator's range on them. */
struct sum_analysis {
    const struct mx_terms *terms;
    const struct mx_section *section;
    struct mx_accumulator_range range;
    struct mx_range_effects effects;
    uint64_t block_slack; /* see mx_get_block_slack */
};

/* Total magnitudes in units of g, indexed by sign: rounded toward zero, and away from it. */
struct grid_totals {
    uint64_t inward[2], outward[2];
};

static uint64_t get_flush_units(const struct mx_term *term, int grid_exponent)
{
    return term->flush_exponent > grid_exponent && !term->doubling_count
               ? UINT64_C(1) << (term->flush_exponent - grid_exponent)
               : 0;
}

static inline uint64_t get_slack_units(const struct sum_analysis *sum, const struct mx_term *term,
                                       int grid_exponent, bool is_inexact)
{
    return get_flush_units(term, grid_exponent) +
           (is_inexact && term->has_odd_scale ? sum->block_slack : 0);
}

static inline uint64_t get_inward_units(const struct sum_analysis *sum, const struct mx_term *term,
                                        int grid_exponent)
{
    bool is_inexact;
    const struct mx_float min_magnitude =
        isinf(term->limit) ? term->magnitude : mx_float_from_double_magnitude(term->limit);
    const uint64_t units = mx_float_truncate_to_quanta(min_magnitude, grid_exponent, &is_inexact);
    /* On a refined grid the flush can exceed 64 bits. */
    return term->flush_exponent - grid_exponent >= 64
               ? 0
               : units - MX_MIN(units, get_slack_units(sum, term, grid_exponent, is_inexact));
}

static inline uint64_t get_outward_units(const struct sum_analysis *sum, const struct mx_term *term,
                                         int grid_exponent)
{
    bool is_inexact;
    const uint64_t units = mx_float_truncate_to_quanta(
        mx_float_ldexp(term->magnitude, term->doubling_count), grid_exponent, &is_inexact);
    return units + is_inexact + get_slack_units(sum, term, grid_exponent, is_inexact);
}

/* Sums in units of 2^grid_exponent. Returns false once an outward total reaches `limit`. */
static bool sum_on_grid(struct grid_totals *totals, const struct sum_analysis *sum,
                        int grid_exponent, uint64_t limit)
{
    const struct mx_terms *terms = sum->terms;
    *totals = (struct grid_totals){};
    for (const struct mx_term *term = terms->items; term < terms->items + terms->count; term++) {
        totals->inward[term->is_negative] += get_inward_units(sum, term, grid_exponent);
        totals->outward[term->is_negative] += get_outward_units(sum, term, grid_exponent);
        if (totals->outward[term->is_negative] >= limit)
            return false;
    }
    return true;
}

/* A block's sum is rounded to a quantum that, times such a scale, is off the grid and below 2g. */
unsigned mx_get_block_slack(const struct mx_section *section, int width)
{
    const struct mx_port *ports = section->ports;
    bool has_float_scale = false;
    int bit_count = mx_float_get_binade(mx_float_make(2 * (uint64_t)section->keys.block - 1, 0));
    for (int is_b = 0; is_b < 2; is_b++) {
        const struct mx_type *element = ports[is_b ? MX_Y : MX_X].type;
        const struct mx_type *scale = ports[is_b ? MX_Y_SCALE : MX_X_SCALE].type;
        has_float_scale |= scale && scale->fraction_bits > 0;
        bit_count += mx_get_max_exponent(element) + 1 -
                     (mx_get_min_exponent(element) - element->fraction_bits);
    }
    return has_float_scale && bit_count > width ? 2 : 0;
}

int mx_get_finest_grid(const struct mx_section *section, int width)
{
    const int grid_exponent = mx_get_accumulator_range(section, width).min_exponent + 1 - width;
    return section->keys.flush
               ? MX_MAX(grid_exponent, mx_get_min_exponent(section->ports[MX_RESULT].type))
               : grid_exponent;
}

/* A lower bound on the exponent of g, from the aligned sizes and from approximate totals. */
static int estimate_grid_exponent(const struct sum_analysis *sum)
{
    const struct mx_terms *terms = sum->terms;
    const int width = sum->range.width;
    int max_binade = terms->max_alignment;
    for (size_t i = 0; sum->effects.can_underflow && i < terms->count; i++)
        max_binade = MX_MAX(max_binade, mx_float_get_binade(terms->items[i].magnitude) +
                                            terms->items[i].doubling_count);
    const int grid_exponent =
        MX_MAX(mx_get_finest_grid(sum->section, width), max_binade + 1 - width);
    if (terms->count == 0)
        return grid_exponent;
    /* A term is below 4 times its aligned size, and there are at most 2^18 + 2: no total wraps. */
    int fine_exponent = max_binade - 40;
    struct grid_totals totals;
    sum_on_grid(&totals, sum, fine_exponent, UINT64_MAX);
    struct mx_float max_total =
        mx_float_make(MX_MAX(totals.inward[0], totals.inward[1]), fine_exponent);
    return max_total.significand ? MX_MAX(grid_exponent, mx_float_get_binade(max_total) + 1 - width)
                                 : grid_exponent;
}

/*
 * The sum is most extreme in one direction when the terms of the other sign saturate. Those then do
 * not determine g: a value large enough for a coarser grid adds more than its rounding loses.
 */
static int refine_grid_exponent(const struct sum_analysis *sum, int grid_exponent, bool is_negative)
{
    const struct mx_terms *terms = sum->terms;
    const int width = sum->range.width, margin = terms->size_excess + 2 * (terms->count > 1);
    if (!sum->effects.can_saturate || margin >= width || terms->count >> (width - margin) != 0)
        return grid_exponent;
    double totals[2] = {0, 0};
    for (const struct mx_term *term = terms->items; term < terms->items + terms->count; term++) {
        const double magnitude = mx_float_magnitude_to_double(term->magnitude);
        totals[term->is_negative] += term->is_negative == is_negative
                                         ? ldexp(magnitude, term->doubling_count) +
                                               fmin(ldexp(1, term->flush_exponent), 2 * magnitude)
                                         : fmin(magnitude, term->limit);
    }
    const double max_total = fmax(totals[0], totals[1]);
    if (!isnormal(max_total))
        return grid_exponent;
    const int refined_exponent = ilogb(max_total) + 1 - width + margin;
    return MX_MIN(grid_exponent, MX_MAX(refined_exponent, mx_get_finest_grid(sum->section, width)));
}

static uint64_t round_to_out(const struct mx_type *out, int64_t units, int grid_exponent, int mode)
{
    const bool is_negative = units < 0;
    const struct mx_float exact = {.significand = is_negative ? -(uint64_t)units : (uint64_t)units,
                                   .exponent = grid_exponent,
                                   .kind = MX_FLOAT_FINITE,
                                   .is_negative = is_negative};
    const struct mx_float rounded =
        mx_float_round(exact, out->fraction_bits, mx_get_min_exponent(out), mode);
    bool overflows;
    const uint64_t magnitude = mx_float_truncate_to_code(
        out, mx_float_make(rounded.significand, rounded.exponent), &overflows);
    return mx_apply_sign(out, is_negative,
                         magnitude + (overflows && !mx_is_overflow_saturating(mode, is_negative)));
}

/* Sets `high`, or `low` if `is_negative`, from the totals on the interval's grid. */
static void set_bound(struct mx_interval *interval, const struct sum_analysis *sum,
                      struct grid_totals totals, bool is_negative)
{
    const struct mx_terms *terms = sum->terms;
    const struct mx_type *out = sum->section->ports[MX_RESULT].type;
    const int width = sum->range.width;
    /* Off the grid, each of up to 2 (n + 16) roundings may move the exact sum by g. */
    const int extra_bits = terms->is_off_grid ? MX_MIN(MX_MAX_WIDTH + 1 - width, 24) : 0;
    const uint64_t slack =
        terms->is_off_grid ? (2 * ((uint64_t)terms->count + 16)) << extra_bits : 0;
    const int unit_exponent =
        refine_grid_exponent(sum, interval->grid_exponent, is_negative) - extra_bits;
    if (unit_exponent != interval->grid_exponent) {
        totals.outward[is_negative] = totals.inward[!is_negative] = 0;
        for (const struct mx_term *term = terms->items; term < terms->items + terms->count; term++)
            if (term->is_negative == is_negative)
                totals.outward[is_negative] += get_outward_units(sum, term, unit_exponent);
            else
                totals.inward[!is_negative] += get_inward_units(sum, term, unit_exponent);
    }
    const struct mx_float outward_total =
        mx_float_make(totals.outward[is_negative] + slack, unit_exponent);
    const bool overflows =
        totals.outward[is_negative] > 0 && mx_float_magnitude_to_double(outward_total) >
                                               mx_float_magnitude_to_double(sum->range.max_value);
    interval->permits_inf[is_negative] = overflows || sum->effects.can_produce_inf[is_negative];

    const int64_t extent =
        (int64_t)outward_total.significand - (int64_t)totals.inward[!is_negative];
    const int outward_mode = is_negative ? MX_RDN : MX_RUP;
    const int mode = mx_has_store(out, width) ? sum->section->keys.store_round : outward_mode;
    *(is_negative ? &interval->low : &interval->high) =
        round_to_out(out, is_negative ? -extent : extent, unit_exponent, mode);
}

/* Any finite sum with the sign of some term; a store to a type of less range may give Inf. */
static void set_widest_bound(struct mx_interval *interval, const struct sum_analysis *sum,
                             bool is_negative)
{
    const struct mx_terms *terms = sum->terms;
    const struct mx_type *out = sum->section->ports[MX_RESULT].type;
    if (terms->negative_count == (is_negative ? 0 : terms->count))
        return;
    *(is_negative ? &interval->low : &interval->high) = mx_apply_sign(
        out, is_negative, out->max_code + (mx_get_max_exponent(out) < sum->range.max_exponent));
    interval->permits_inf[is_negative] =
        mx_can_overflow(&sum->range, terms->max_exponent, terms->count);
}

/* Whether no grid exists: on the coarsest, each term still counts one unit and its slack. */
static bool has_too_many_terms(const struct sum_analysis *sum, uint64_t limit)
{
    const struct mx_terms *terms = sum->terms;
    uint64_t totals[2] = {0, 0};
    if (terms->count * (1 + sum->block_slack) < limit)
        return false;
    for (const struct mx_term *term = terms->items; term < terms->items + terms->count; term++)
        totals[term->is_negative] += 1 + term->has_odd_scale * sum->block_slack;
    return MX_MAX(totals[0], totals[1]) >= limit;
}

struct mx_interval mx_compute_interval(const struct mx_terms *terms,
                                       const struct mx_section *section, int width)
{
    struct sum_analysis sum = {.terms = terms,
                               .section = section,
                               .range = mx_get_accumulator_range(section, width),
                               .block_slack =
                                   terms->is_off_grid ? 0 : mx_get_block_slack(section, width)};
    if (terms->min_exponent <= sum.range.min_exponent ||
        mx_can_overflow(&sum.range, terms->max_exponent, (size_t)section->keys.length + 2))
        sum.effects = mx_apply_range(terms, &sum.range);
    const uint64_t limit = UINT64_C(1) << width;
    struct mx_interval interval = {.is_unbounded = has_too_many_terms(&sum, limit),
                                   .grid_exponent = estimate_grid_exponent(&sum)};
    struct grid_totals totals;
    while (!interval.is_unbounded && !sum_on_grid(&totals, &sum, interval.grid_exponent, limit))
        interval.grid_exponent++;
    for (int is_negative = 0; is_negative < 2; is_negative++) {
        if (interval.is_unbounded)
            set_widest_bound(&interval, &sum, is_negative);
        else
            set_bound(&interval, &sum, totals, is_negative);
    }
    /* A compensated sum turns an overflow of either sign into NaN. */
    interval.permits_nan =
        sum.effects.can_produce_nan || interval.permits_inf[0] || interval.permits_inf[1];
    interval.can_exceed_range = sum.effects.can_underflow || interval.permits_nan;
    return interval;
}

/* Maps codes to integers in the order of their values, with both zeros at 0. */
static int64_t get_ordinal(const struct mx_type *out, uint64_t code)
{
    int64_t magnitude = (int64_t)mx_get_magnitude(out, code);
    return mx_is_negative(out, code) ? -magnitude : magnitude;
}

bool mx_interval_contains(const struct mx_interval *interval, const struct mx_type *out,
                          uint64_t code)
{
    if (mx_is_nan(out, code))
        return interval->permits_nan;
    if (mx_is_inf(out, code) && interval->permits_inf[mx_is_negative(out, code)])
        return true;
    return get_ordinal(out, interval->low) <= get_ordinal(out, code) &&
           get_ordinal(out, code) <= get_ordinal(out, interval->high);
}

bool mx_interval_has_multiple_values(const struct mx_interval *interval, const struct mx_type *out)
{
    return get_ordinal(out, interval->low) != get_ordinal(out, interval->high);
}

bool mx_interval_is_vacuous(const struct mx_interval *interval, const struct mx_type *out)
{
    const int64_t max_ordinal = (int64_t)out->max_code;
    return interval->is_unbounded || (interval->permits_inf[0] && interval->permits_inf[1] &&
                                      get_ordinal(out, interval->low) <= -max_ordinal &&
                                      get_ordinal(out, interval->high) >= max_ordinal);
}

/* A window of F bits has the width 1 + min(F, keep); a group aligns by its scales alone. */
int mx_get_accumulator_width(const struct mx_section *section)
{
    const struct mx_keys *keys = &section->keys;
    int window_bits = keys->window == MX_WINDOW_EXACT ? INT_MAX / 2 : keys->window;
    if (keys->join == MX_JOIN_CDNA3)
        window_bits = MX_MIN(window_bits, 32);
    if (keys->group > 1)
        window_bits += mx_get_min_exponent(section->ports[MX_X].type) +
                       mx_get_min_exponent(section->ports[MX_Y].type);
    int kept_bits = keys->keep == MX_KEEP_EXACT ? section->accumulator.type->fraction_bits
                                                : section->accumulator.kept_bits;
    return 1 + MX_MIN(window_bits, kept_bits);
}
