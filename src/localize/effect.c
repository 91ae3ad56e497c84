/* The criteria by which effects are accepted. */
#include "localize/effect.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>

#include "localize/dot_terms.h"

constexpr size_t MIN_MATCH_COUNT = 2;
constexpr double MIN_MATCH_SHARE = 0.6;
constexpr double COMMON_SHARE = 0.9;
constexpr double MIN_IMPROVEMENT = 1.02;

/* Relative to the terms' magnitudes, and to the error of the wrong answer. */
constexpr double ACCUMULATOR_ERROR = 0x1p-20;
constexpr double MAX_RESIDUAL_SHARE = 0x1p-3;

constexpr double F32_OVERFLOW = 0x1p128;

bool mx_is_better_effect(const struct mx_effect_search *search, size_t match_count)
{
    return match_count >= (search->is_inexact ? 1 : MIN_MATCH_COUNT) &&
           (double)match_count >= MIN_MATCH_SHARE * (double)search->field_count &&
           (double)match_count > MIN_IMPROVEMENT * (double)search->match_count;
}

bool mx_is_common_effect(const struct mx_effect_search *search)
{
    return (double)search->match_count >= COMMON_SHARE * (double)search->field_count;
}

bool mx_propose_effect(struct mx_effect_search *search, size_t match_count, const char *format, ...)
{
    if (!mx_is_better_effect(search, match_count))
        return false;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(search->text, sizeof search->text, format, arguments);
    va_end(arguments);
    search->match_count = match_count;
    search->uses_other_input = false;
    return true;
}

struct mx_sum_pair mx_get_sum_pair(const struct mx_marked_case *marked_case, size_t lane)
{
    const struct mx_section *section = marked_case->actual.section;
    const struct mx_float actual = mx_read_field_value(&marked_case->actual, MX_RESULT, lane);
    return (struct mx_sum_pair){
        .expected =
            mx_approximate_value(mx_read_field_value(&marked_case->expected, MX_RESULT, lane)),
        .actual = mx_approximate_value(actual),
        .store_error =
            ldexp(1, section->ports[MX_RESULT].type ? actual.exponent
                                                    : -MX_GET_FIXED_FRACTION(section->keys.out))};
}

struct mx_sum_pair mx_load_failed_dot(const struct mx_effect_search *search, size_t index,
                                      struct mx_decoded_dot *terms)
{
    const struct mx_failed_field field = search->fields[index];
    const struct mx_marked_case failure = mx_case_sample_get(search->sample, field.case_index);
    mx_load_dot_terms(terms, &failure.expected);
    return mx_get_sum_pair(&failure, field.lane);
}

bool mx_is_matching_sum(struct mx_sum_pair pair, double predicted, double magnitude)
{
    if (isnan(pair.actual))
        return isnan(predicted);
    if (isinf(pair.actual))
        return predicted == pair.actual ||
               (fabs(predicted) >= F32_OVERFLOW && predicted * pair.actual > 0);
    const double residual = fabs(predicted - pair.actual);
    return isfinite(predicted) && residual <= ACCUMULATOR_ERROR * magnitude + pair.store_error &&
           !(residual > MAX_RESIDUAL_SHARE * fabs(pair.expected - pair.actual));
}
