/* Effects that relate the wrong code to the right one. A majority vote finds each parameter. */
#include <math.h>
#include <stdio.h>

#include "base/text.h"
#include "localize/effect.h"
#include "localize/values.h"

constexpr int FACTOR_DIGITS = 3; /* of a factor's distance from 1 */
constexpr int MAX_CODE_OFFSET = 16;
constexpr size_t MIN_PRECISION_FIELD_COUNT = 6;
constexpr int MIN_POWER_ERROR_ULPS = 64;
constexpr int MIN_EXPONENT_PERIOD = 8;
constexpr int MAX_EXPONENT_PERIOD = 256;
constexpr int MAX_SMALL_ERROR_EXPONENT = -4;

struct code_pair {
    const struct mx_type *type; /* nullptr for fixed point and flags */
    uint64_t expected_code, actual_code;
    double expected, actual;
    double element;   /* that dequantize scales; NaN for other operations */
    double unrounded; /* `expected` before it overflows or underflows, if that is known */
};

static struct code_pair get_code_pair(const struct mx_effect_search *search, size_t index)
{
    const struct mx_failed_field field = search->fields[index];
    const struct mx_marked_case marked_case = mx_case_sample_get(search->sample, field.case_index);
    const struct mx_batch *expected = &marked_case.expected, *actual = &marked_case.actual;
    struct code_pair pair = {
        .type = search->sample->section->ports[search->port].type,
        .expected_code = mx_get_field(expected, search->port, 0, field.lane),
        .actual_code = mx_get_field(actual, search->port, 0, field.lane),
        .expected = mx_approximate_value(mx_read_field_value(expected, search->port, field.lane)),
        .actual = mx_approximate_value(mx_read_field_value(actual, search->port, field.lane)),
        .element = actual->section->operation == MX_DEQUANTIZE
                       ? mx_approximate_value(mx_read_field_value(actual, MX_X, field.lane))
                       : NAN};
    pair.unrounded = isnan(pair.element) || isnormal((float)pair.expected)
                         ? pair.expected
                         : pair.element * mx_get_tensor_factor(actual) *
                               mx_approximate_value(mx_read_field_value(actual, MX_X_SCALE, 0));
    return pair;
}

/* Each of these returns the parameter with which its effect holds, or NaN if there is none. */

/* Above every finite value of a type that is narrower than f64. */
constexpr double NAN_PARAMETER = 0x1.fp1023;

static double get_constant(const struct code_pair *pair)
{
    return isnan(pair->actual) ? NAN_PARAMETER : pair->actual;
}

static double get_special_constant(const struct code_pair *pair)
{
    return isnormal(pair->actual) ? NAN : get_constant(pair);
}

static double get_expected_constant(const struct code_pair *pair)
{
    return isnan(pair->expected) ? NAN_PARAMETER : pair->expected;
}

static double get_constant_magnitude(const struct code_pair *pair)
{
    return fabs(pair->actual);
}

static double get_sign_flip(const struct code_pair *pair)
{
    return pair->actual == -pair->expected && signbit(pair->actual) != signbit(pair->expected)
               ? 0
               : NAN;
}

static double get_code_offset(const struct code_pair *pair)
{
    if (!pair->type || (pair->actual * pair->expected < 0))
        return NAN;
    const double offset = (double)(int64_t)(mx_get_magnitude(pair->type, pair->actual_code) -
                                            mx_get_magnitude(pair->type, pair->expected_code));
    return offset != 0 && fabs(offset) <= MAX_CODE_OFFSET ? offset : NAN;
}

static double get_single_step(const struct code_pair *pair)
{
    return fabs(get_code_offset(pair)) == 1 ? get_code_offset(pair) : NAN;
}

static double get_magnitude_step(const struct code_pair *pair)
{
    return pair->type && !pair->type->is_unsigned ? get_single_step(pair) : NAN;
}

static double get_signed_step(const struct code_pair *pair)
{
    return get_single_step(pair) * copysign(1, pair->actual + pair->expected);
}

static double get_factor(const struct code_pair *pair)
{
    const double factor = pair->actual / pair->expected;
    int exponent;
    if (!isnormal(factor) || factor == 1)
        return NAN;
    if (fabs(frexp(factor, &exponent)) == 0.5)
        return factor;
    const double unit =
        pow(10, floor(log10(fmin(fabs(factor - 1), fabs(factor)))) + 1 - FACTOR_DIGITS);
    return round(factor / unit) * unit;
}

static double get_applied_scale(const struct code_pair *pair)
{
    return isnormal(pair->actual / pair->element) ? pair->actual / pair->element : NAN;
}

static double get_flipped_bit(const struct code_pair *pair)
{
    const uint64_t bits = pair->actual_code ^ pair->expected_code;
    return pair->type && __builtin_popcountll(bits) == 1 ? (double)__builtin_ctzll(bits) : NAN;
}

static double get_difference(const struct code_pair *pair)
{
    const double difference = pair->actual - pair->expected;
    return isnormal(difference) ? fabs(difference) : NAN;
}

static double get_any_power_of_two(const struct code_pair *pair)
{
    int exponent;
    return frexp(get_factor(pair), &exponent) == 0.5 ? 0 : NAN;
}

/* The sign of an error that is a power of two, and far above the rounding error of the answer. */
static double get_power_of_two_error(const struct code_pair *pair)
{
    const double error = pair->actual - pair->expected;
    if (!pair->type || !isnormal(error))
        return NAN;
    const double power = ldexp(1, ilogb(error * M_SQRT2)),
                 ulp = ldexp(fmax(fabs(pair->actual), fabs(pair->expected)),
                             -pair->type->fraction_bits);
    return fabs(fabs(error) - power) <= ulp && power >= MIN_POWER_ERROR_ULPS * ulp &&
                   pair->actual != 0 && pair->expected != 0
               ? copysign(1, error)
               : NAN;
}

static double get_any_step(const struct code_pair *pair)
{
    return 0 * get_single_step(pair);
}

static double get_wrong_sign(const struct code_pair *pair)
{
    return pair->actual * pair->expected < 0 ? 0 : NAN;
}

static double get_direction(const struct code_pair *pair)
{
    const double excess = fabs(pair->actual) - fabs(pair->expected);
    return excess > 0 ? 1 : excess < 0 ? -1 : NAN;
}

static double get_signed_direction(const struct code_pair *pair)
{
    return pair->actual > pair->expected ? 1 : pair->actual < pair->expected ? -1 : NAN;
}

static double get_special_for_finite(const struct code_pair *pair)
{
    return !isfinite(pair->actual) && isfinite(pair->expected) ? 0 : NAN;
}

static double get_special_mismatch(const struct code_pair *pair)
{
    return !isfinite(pair->actual) || !isfinite(pair->expected) ? 0 : NAN;
}

static double get_finite_for_special(const struct code_pair *pair)
{
    return isfinite(pair->actual) && !isfinite(pair->expected) ? get_expected_constant(pair) : NAN;
}

struct vote {
    double parameter;
    size_t count;
};

/* Boyer and Moore's majority vote. */
static struct vote find_majority(const struct code_pair *pairs, size_t count,
                                 double (*get_parameter)(const struct code_pair *))
{
    struct vote vote = {};
    for (size_t i = 0; i < count; i++) {
        const double parameter = get_parameter(&pairs[i]);
        vote.parameter = vote.count ? vote.parameter : parameter;
        vote.count = !vote.count || parameter == vote.parameter ? vote.count + 1 : vote.count - 1;
    }
    vote.count = 0;
    for (size_t i = 0; i < count; i++)
        vote.count += get_parameter(&pairs[i]) == vote.parameter;
    return vote;
}

struct number_text {
    char text[48];
};

static struct number_text format_number(double value)
{
    struct number_text result = {};
    int exponent;
    const char *sign = value < 0 ? "-" : "";
    if (value == NAN_PARAMETER || isinf(value) || value == 0)
        MX_APPEND_TEXT(result.text, "%s%s", sign,
                       isinf(value) ? "Inf"
                       : value == 0 ? "zero"
                                    : "NaN");
    else if (fabs(frexp(value, &exponent)) == 0.5 && abs(exponent - 1) > 3)
        MX_APPEND_TEXT(result.text, "%s2^%d", sign, exponent - 1);
    else
        MX_APPEND_TEXT(result.text, "%.9g", value);
    return result;
}

/* An effect's `text` is a prefix and a suffix or, for DIRECTION, the wordings for -1 and for 1. */
enum parameter_format {
    OMITTED,
    NUMBER,
    CONSTANT,
    INDEX,
    OFFSET,
    DIRECTION
};

struct code_effect {
    double (*get_parameter)(const struct code_pair *);
    enum parameter_format format;
    const char *text[2];
};

/* In order of preference. */
static const struct code_effect exact_effects[] = {
    {get_sign_flip, OMITTED, {"has the opposite sign"}},
    {get_constant, CONSTANT, {"is ", ""}},
    {get_constant_magnitude, CONSTANT, {"is +-", ""}},
    {get_magnitude_step, DIRECTION, {"is one code too near zero", "is one code too far from zero"}},
    {get_signed_step, DIRECTION, {"is one code too low", "is one code too high"}},
    {get_factor, NUMBER, {"is ", " times the right one"}},
    {get_applied_scale, NUMBER, {"is the element under a scale of ", ""}},
    {get_flipped_bit, INDEX, {"is wrong in bit ", " alone"}},
    {get_code_offset, OFFSET, {"has a magnitude that is off by ", " codes"}},
    {get_difference, NUMBER, {"is off by ", ""}}};

static const struct code_effect inexact_effects[] = {
    {get_any_step, OMITTED, {"is a neighbour of the right code"}},
    {get_any_power_of_two, OMITTED, {"is the right one times a power of two that varies"}},
    {get_power_of_two_error,
     DIRECTION,
     {"is too low by a power of two that varies", "is too high by a power of two that varies"}},
    {get_finite_for_special, NUMBER, {"is finite instead of ", ""}},
    {get_wrong_sign, OMITTED, {"is wrong in sign and in magnitude"}},
    {get_special_for_finite, OMITTED, {"is Inf or NaN instead of finite"}},
    {get_direction, DIRECTION, {"is too small in magnitude", "is too large in magnitude"}},
    {get_signed_direction, DIRECTION, {"is too low", "is too high"}},
    {get_special_mismatch, OMITTED, {"gains or loses an Inf or a NaN"}}};

/* For a single failure, a parameter would be a guess. */
static const struct code_effect single_effects[] = {
    {get_special_constant, CONSTANT, {"is ", ""}},
    {get_sign_flip, OMITTED, {"has the opposite sign"}}};

static void propose_code_effect(struct mx_effect_search *search, const struct code_effect *effect,
                                const struct code_pair *pairs)
{
    const struct vote vote = find_majority(pairs, search->field_count, effect->get_parameter);
    const char *const *text = effect->text;
    if (!mx_is_better_effect(search, vote.count))
        return;
    if (effect->format == OMITTED || effect->format == DIRECTION)
        mx_propose_effect(search, vote.count, "%s", text[vote.parameter > 0]);
    else if (effect->format == INDEX || effect->format == OFFSET)
        mx_propose_effect(search, vote.count, "%s%s%.0f%s", text[0],
                          effect->format == OFFSET && vote.parameter > 0 ? "+" : "", vote.parameter,
                          text[1]);
    else
        mx_propose_effect(search, vote.count, "%s%s%s", text[0], format_number(vote.parameter).text,
                          text[1]);
    if (effect->format != CONSTANT)
        return;
    const struct mx_type *type = pairs->type;
    if (type && fabs(vote.parameter) == mx_float_to_double(mx_float_decode(type, type->max_code)))
        MX_APPEND_TEXT(search->text, " (the largest value)");
    const struct vote expected = find_majority(pairs, search->field_count, get_expected_constant);
    if (expected.count == search->field_count && expected.parameter == 0 && vote.parameter == 0)
        snprintf(search->text, sizeof search->text, "is %+g instead of %+g", vote.parameter,
                 expected.parameter);
    else if (expected.count == search->field_count)
        MX_APPEND_TEXT(search->text, " instead of %s", format_number(expected.parameter).text);
}

/* An exponent or a shift count with too few bits is wrong by a multiple of its period. */
static void propose_exponent_wrap(struct mx_effect_search *search, const struct code_pair *pairs)
{
    for (int period = MAX_EXPONENT_PERIOD; period >= MIN_EXPONENT_PERIOD; period /= 2) {
        size_t count = 0;
        for (const struct code_pair *pair = pairs; pair < pairs + search->field_count; pair++) {
            int exponent;
            count += frexp(pair->actual / pair->unrounded, &exponent) == 0.5 && exponent != 1 &&
                     (exponent - 1) % period == 0;
        }
        mx_propose_effect(search, count,
                          "is the right one times a power of 2^%d: an exponent wraps at %d", period,
                          period);
    }
}

/* The error is small, and perhaps that of a store in a narrower type. */
static void propose_precision(struct mx_effect_search *search, const struct code_pair *pairs)
{
    int bit_counts[2] = {};
    double max_error = 0;
    size_t count = 0, truncated_count = 0;
    for (const struct code_pair *pair = pairs; pair < pairs + search->field_count; pair++) {
        const double error = fabs(pair->actual / pair->expected - 1);
        if (!(error > 0 && error < ldexp(1, MAX_SMALL_ERROR_EXPONENT)))
            continue;
        count++;
        truncated_count += get_direction(pair) < 0;
        max_error = fmax(max_error, error);
        bit_counts[0] =
            MX_MAX(bit_counts[0], mx_count_significant_bits(mx_float_from_double(pair->actual)));
        bit_counts[1] =
            MX_MAX(bit_counts[1], mx_count_significant_bits(mx_float_from_double(pair->expected)));
    }
    const char *direction = truncated_count == count ? ", toward zero" : "";
    if (count >= MIN_PRECISION_FIELD_COUNT && bit_counts[0] < bit_counts[1] &&
        max_error <= ldexp(1, 1 - bit_counts[0]))
        mx_propose_effect(search, count, "is the right one cut to %d significant bits%s",
                          bit_counts[0], direction);
    else if (count)
        mx_propose_effect(search, count, "has a relative error below 2^%d%s", ilogb(max_error) + 1,
                          direction);
}

/* The first effect that is nearly always true, or else the one with the largest majority. */
static void propose_inexact_effect(struct mx_effect_search *search, const struct code_pair *pairs)
{
    search->is_inexact = true;
    for (size_t i = 0; search->field_count == 1 && i < MX_ARRAY_SIZE(single_effects); i++)
        propose_code_effect(search, &single_effects[i], pairs);
    propose_precision(search, pairs);
    for (size_t i = 0; i < MX_ARRAY_SIZE(inexact_effects) && !mx_is_common_effect(search); i++)
        propose_code_effect(search, &inexact_effects[i], pairs);
}

bool mx_search_code_effects(struct mx_effect_search *search, bool is_exact,
                            struct mxref_error *error)
{
    [[gnu::cleanup(mx_free_pointer)]] struct code_pair *pairs =
        mx_allocate(search->field_count, sizeof *pairs, error);
    if (!pairs)
        return false;
    for (size_t i = 0; i < search->field_count; i++)
        pairs[i] = get_code_pair(search, i);
    for (size_t i = 0; is_exact && i < MX_ARRAY_SIZE(exact_effects); i++)
        propose_code_effect(search, &exact_effects[i], pairs);
    if (is_exact)
        propose_exponent_wrap(search, pairs);
    if (!is_exact && search->match_count == 0)
        propose_inexact_effect(search, pairs);
    return true;
}
