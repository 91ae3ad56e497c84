/* Solves for an error of a dot product that has one sign and is a fixed fraction of some unit. */
#include <math.h>

#include "localize/dot_terms.h"
#include "localize/effect.h"

constexpr size_t MIN_FIELD_COUNT = 6;
constexpr int MIN_EXPONENT = -64;
constexpr int MAX_EXPONENT = -6; /* of the fraction; a larger error is no bias */
constexpr int EXPONENT_COUNT = MAX_EXPONENT - MIN_EXPONENT + 1;

/* In order of preference. */
enum unit {
    SCALES,
    LARGEST_TERM,
    PER_NEGATIVE_PRODUCT,
    PER_POSITIVE_PRODUCT,
    PER_PRODUCT,
    UNIT_COUNT
};

static const char *const unit_names[UNIT_COUNT] = {
    "times the product of the scales", "of the largest term",
    "of its block's largest product for each negative product",
    "of its block's largest product for each positive product",
    "of its block's largest product for each product"};

/* Indexed by whether the error is that of the magnitude, and whether it is positive. */
static const char *const direction_names[2][2] = {
    {"too low", "too high"}, {"too small in magnitude", "too large in magnitude"}};

struct bias_votes {
    size_t counts[UNIT_COUNT][2][2][EXPONENT_COUNT];
};

static void compute_units(const struct mx_decoded_dot *terms, double units[UNIT_COUNT])
{
    units[LARGEST_TERM] = fabs(terms->addend);
    for (size_t block = 0, lane = 0; block < terms->block_count; block++) {
        double max = 0, negative_count = 0, positive_count = 0;
        for (size_t end = MX_MIN(lane + terms->block_size, terms->length); lane < end; lane++) {
            max = fmax(max, fabs(terms->products[lane]));
            negative_count += terms->products[lane] < 0;
            positive_count += terms->products[lane] > 0;
        }
        if (max > 0)
            units[SCALES] = fmax(units[SCALES], terms->scales[0][block] * terms->scales[1][block] *
                                                    terms->tensor_factor);
        units[LARGEST_TERM] = fmax(units[LARGEST_TERM], max);
        units[PER_NEGATIVE_PRODUCT] += negative_count * max;
        units[PER_POSITIVE_PRODUCT] += positive_count * max;
        units[PER_PRODUCT] += (negative_count + positive_count) * max;
    }
}

/* Votes for each power of two that is less than a factor of 2 from the error over a unit. */
static void vote_on_failure(struct bias_votes *votes, const struct mx_decoded_dot *terms,
                            struct mx_sum_pair pair)
{
    const double error = pair.actual - pair.expected;
    double units[UNIT_COUNT] = {};
    compute_units(terms, units);
    for (int unit = 0; unit < UNIT_COUNT; unit++) {
        const double logarithm = log2(fabs(error) / units[unit]);
        if (!(logarithm >= MIN_EXPONENT && logarithm <= MAX_EXPONENT))
            continue;
        for (int exponent = (int)floor(logarithm); exponent <= (int)ceil(logarithm); exponent++) {
            votes->counts[unit][false][error > 0][exponent - MIN_EXPONENT]++;
            votes->counts[unit][true][fabs(pair.actual) > fabs(pair.expected)]
                         [exponent - MIN_EXPONENT]++;
        }
    }
}

static void propose_bias(struct mx_effect_search *search, const size_t counts[EXPONENT_COUNT],
                         const char *direction, const char *unit)
{
    int best = 0;
    for (int i = 1; i < EXPONENT_COUNT; i++)
        best = counts[i] > counts[best] ? i : best;
    search->is_inexact |= mx_propose_effect(search, counts[best], "is %s by about 2^%d %s",
                                            direction, best + MIN_EXPONENT, unit);
}

bool mx_search_bias_effects(struct mx_effect_search *search, struct mxref_error *error)
{
    const struct mx_section *section = search->sample->section;
    if (section->operation != MX_DOT || search->port != MX_RESULT ||
        search->field_count < MIN_FIELD_COUNT)
        return true;
    [[gnu::cleanup(mx_free_pointer)]] struct mx_decoded_dot *terms =
        mx_allocate_dot_terms(section, error);
    if (!terms)
        return false;
    struct bias_votes votes = {};
    for (size_t i = 0; i < search->field_count; i++) {
        const struct mx_sum_pair pair = mx_load_failed_dot(search, i, terms);
        vote_on_failure(&votes, terms, pair);
    }
    for (int unit = 0; unit < UNIT_COUNT; unit++)
        for (int i = 0; i < 4; i++)
            propose_bias(search, votes.counts[unit][i / 2][i % 2], direction_names[i / 2][i % 2],
                         unit_names[unit]);
    return true;
}
