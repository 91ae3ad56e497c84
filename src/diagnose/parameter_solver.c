/* Derives from the mismatches the fault parameters that have too many values to list. */
#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "diagnose/private.h"

constexpr size_t MAX_RATIOS = 1024;
constexpr size_t MIN_AGREEING_RATIOS = 3; /* any one wrong value is some factor of the right one */
constexpr int MIN_WRAP_BITS = 4;
constexpr int RANGE_CANDIDATE_COUNT = 16; /* evenly spaced; the search refines the best */

struct parameter_values {
    int values[2 * RANGE_CANDIDATE_COUNT];
    size_t count;
};

/* Actual over expected values, where both are finite and nonzero. */
struct ratio_list {
    double values[MAX_RATIOS];
    size_t count;
};

static void add_value(struct parameter_values *list, int value)
{
    if (list->count == 0 || list->values[list->count - 1] != value)
        list->values[list->count++] = value;
}

static int compare_doubles(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

/* Takes the first usable lane of each observation, and sorts the ratios. */
static void collect_ratios(struct ratio_list *ratios, const struct mx_scoring_sample *sample,
                           bool subtracts_addend)
{
    ratios->count = 0;
    for (size_t i = 0; i < sample->count && ratios->count < MAX_RATIOS; i++) {
        const struct mx_observation *observation = &sample->observations[i];
        double addend =
            subtracts_addend
                ? mx_float_to_double(mx_emu_decode_field(&observation->actual, MX_ADDEND, 0))
                : 0;
        for (size_t lane = 0; lane < sample->section->ports[MX_RESULT].lane_count; lane++) {
            if (!observation->mismatch_mask[MX_FIRST_LANE_FIELD + lane])
                continue;
            double ratio = (mx_get_result_value(&observation->actual, lane) - addend) /
                           (mx_get_result_value(&observation->expected, lane) - addend);
            if (isnormal(ratio)) {
                ratios->values[ratios->count++] = ratio;
                break;
            }
        }
    }
    qsort(ratios->values, ratios->count, sizeof *ratios->values, compare_doubles);
}

/* Adds the median of the densest cluster of ratios, with few decimal digits first. */
static void solve_factor(struct parameter_values *factors, const struct ratio_list *ratios,
                         const struct mx_type *type)
{
    double tolerance = fmax(FLT_EPSILON, type ? ldexp(1, -type->fraction_bits) : 0) * 2;
    double factor = 1;
    size_t max_count = MIN_AGREEING_RATIOS - 1;
    for (size_t first = 0, last = 0; last < ratios->count; last++) {
        while (ratios->values[last] - ratios->values[first] >
               tolerance * fabs(ratios->values[last]))
            first++;
        if (last - first + 1 > max_count) {
            max_count = last - first + 1;
            factor = ratios->values[(first + last) / 2];
        }
    }
    /* A factor this close to 1 is a rounding error. */
    if (fabs(factor - 1) <= 2 * tolerance)
        return;
    for (int digit_count = 1; digit_count <= FLT_DECIMAL_DIG; digit_count++) {
        int parameter = mx_encode_decimal_factor(factor, digit_count);
        if (fabs(mx_float_to_double(mx_decode_factor(parameter)) / factor - 1) <= tolerance / 2)
            add_value(factors, parameter);
    }
}

/* An exponent of n bits that wraps multiplies a value by a power of 2^(2^n). */
static void solve_exponent_range(struct parameter_values *ranges, const struct ratio_list *ratios)
{
    size_t counts[MX_MAX_EXPONENT_BITS + 1] = {};
    int bit_count = 0;
    for (size_t i = 0; i < ratios->count; i++) {
        int exponent = 0;
        /* The offset puts a ratio that is just below a power of two in that power's binade. */
        double fraction = frexp(ratios->values[i] * (1 + 0x1p-6), &exponent);
        if (fraction < 0 || fraction > 0.5 + 0x1p-6 || exponent == 1)
            continue;
        int wrap_bits = MX_MIN(__builtin_ctz((unsigned)(exponent - 1)), MX_MAX_EXPONENT_BITS);
        if (wrap_bits >= MIN_WRAP_BITS && ++counts[wrap_bits] > counts[bit_count])
            bit_count = wrap_bits;
    }
    /* Twice the period can be the commonest ratio. */
    for (int bits = bit_count; bits >= bit_count - 1 && bits > 0 && counts[bits]; bits--)
        for (int i = 0; i < RANGE_CANDIDATE_COUNT; i++)
            add_value(ranges, MX_EXPONENT_RANGE(-(i << bits) / RANGE_CANDIDATE_COUNT, bits));
}

/* Adds the commonest difference of scale codes, modulo 256, with each sign. */
static void solve_scale_offset(struct parameter_values *offsets,
                               const struct mx_scoring_sample *sample)
{
    size_t counts[UINT8_MAX + 1] = {};
    int offset = 0;
    for (size_t i = 0; i < sample->count; i++) {
        const struct mx_observation *observation = &sample->observations[i];
        uint8_t difference =
            (uint8_t)(mx_get_field(&observation->actual, MX_RESULT_SCALE, 0, 0) -
                      mx_get_field(&observation->context.model, MX_RESULT_SCALE, 0, 0));
        if (observation->mismatch_mask[MX_SCALE_OR_FLAG_FIELD] &&
            ++counts[difference] > counts[offset])
            offset = difference;
    }
    add_value(offsets, (int8_t)offset);
    add_value(offsets, offset > INT8_MAX ? offset : offset - (UINT8_MAX + 1));
}

static struct parameter_values solve_parameter(const struct mx_fault *fault,
                                               const struct mx_scoring_sample *sample)
{
    struct parameter_values values = {};
    struct ratio_list ratios;
    if (fault->parameter == MX_PARAMETER_SCALE_OFFSET) {
        solve_scale_offset(&values, sample);
        return values;
    }
    collect_ratios(&ratios, sample, fault->flags & MX_NEEDS_ADDEND);
    if (fault->parameter == MX_PARAMETER_FACTOR)
        solve_factor(&values, &ratios, sample->section->ports[MX_RESULT].type);
    else
        solve_exponent_range(&values, &ratios);
    return values;
}

bool mx_add_solved_mutants(struct mx_mutant **mutants, size_t *count,
                           const struct mx_scoring_sample *sample, struct mxref_error *error)
{
    for (size_t index = 0, listed_count = *count; index < listed_count; index++) {
        struct mx_mutant mutant = (*mutants)[index];
        const struct mx_fault *fault = mutant.fault;
        if (fault->parameter < MX_PARAMETER_SCALE_OFFSET ||
            mutant.parameter != fault->min_parameter)
            continue;
        const struct parameter_values solutions = solve_parameter(fault, sample);
        for (size_t i = 0; i < solutions.count; i++) {
            mutant.parameter = solutions.values[i];
            bool is_listed = mutant.parameter >= fault->min_parameter &&
                             mutant.parameter <= fault->max_parameter;
            if (!is_listed && mx_mutant_is_applicable(&mutant, sample->section) &&
                !mx_append_mutant(mutants, count, &mutant, error))
                return false;
        }
    }
    return true;
}
