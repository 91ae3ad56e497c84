/* The rules for a dot product. */
#include "checker/dots.h"

#include <string.h>

#include "checker/context.h"
#include "model/model.h"

static void check_fixed_point_sum(const struct mx_check_context *context)
{
    const struct mx_section *section = context->section;
    struct mx_field_comparison sum = mx_get_field_comparison(context, MX_RESULT, 0);
    enum mx_fixed_status status = mx_model_get_fixed_status(context->expected, context->row);
    if (status == MX_FIXED_NONFINITE && !section->keys.nan_flag) {
        mx_mark_unconstrained(context, sum, MX_CHOICE_SUM_RANGE);
        return;
    }
    if (section->keys.nan_flag)
        mx_require_equal(context, mx_get_field_comparison(context, MX_RESULT_FLAG, 0),
                         MX_RULE_DOT_SPECIAL);
    const bool is_equal = memcmp(mx_get_row(context->expected, MX_RESULT, context->row),
                                 mx_get_row(context->actual, MX_RESULT, context->row),
                                 section->ports[MX_RESULT].field_size) == 0;
    const bool has_choice = status == MX_FIXED_OVERFLOW ||
                            (status == MX_FIXED_INEXACT && section->keys.acc == MX_ACC_ANY);
    if (status == MX_FIXED_NONFINITE)
        mx_record_choice(context, sum, MX_CHOICE_WHICH_NAN, false);
    else if (has_choice && (is_equal || mx_model_is_fixed_neighbour(context->actual, context->row)))
        mx_record_choice(context, sum,
                         status == MX_FIXED_OVERFLOW ? MX_CHOICE_SUM_RANGE : MX_CHOICE_SUM, false);
    else if (!is_equal)
        mx_record_mismatch(context, sum, MX_RULE_DOT_BITS);
}

/* Requires the model's bits, except for the sign of a zero. */
static void check_sum_bits(const struct mx_check_context *context, struct mx_field_comparison sum,
                           enum mx_rule rule)
{
    const struct mx_type *out = context->section->ports[MX_RESULT].type;
    if (mx_is_zero(out, sum.expected) && mx_is_zero(out, sum.actual))
        mx_record_choice(context, sum, MX_CHOICE_ZERO_SIGN,
                         context->section->keys.zero_sign != MX_ZERO_ANY);
    else
        mx_require_equal(context, sum, rule);
}

static bool is_sum_permitted(const struct mx_terms *terms, const struct mx_interval *interval,
                             const struct mx_type *out, struct mx_field_comparison sum)
{
    if (terms->has_inf)
        return sum.actual == sum.expected || (interval->permits_nan && mx_is_nan(out, sum.actual));
    return mx_interval_contains(interval, out, sum.actual);
}

/* Whether a result inside the interval violates the `nan` or `zero-sign` key. */
static bool is_pin_violated(const struct mx_section *section, uint64_t code)
{
    const struct mx_type *out = section->ports[MX_RESULT].type;
    const struct mx_keys *keys = &section->keys;
    if (mx_is_nan(out, code))
        return keys->nan != MX_ANY && code != mx_get_nan_code(out, keys, mx_is_negative(out, code));
    return code == mx_get_sign_bit(out) && keys->zero_sign == MX_ZERO_POSITIVE;
}

struct mx_interval mx_check_sum(const struct mx_check_context *context, struct mx_terms terms)
{
    const struct mx_section *section = context->section;
    const struct mx_type *out = section->ports[MX_RESULT].type;
    struct mx_field_comparison sum = mx_get_field_comparison(context, MX_RESULT, 0);
    struct mx_interval interval = mx_compute_interval(&terms, section, section->keys.width);
    const bool has_choice =
        interval.permits_nan || (!terms.has_inf && mx_interval_has_multiple_values(&interval, out));
    const enum mx_choice choice = interval.can_exceed_range ? MX_CHOICE_SUM_RANGE : MX_CHOICE_SUM;
    if (!is_sum_permitted(&terms, &interval, out, sum))
        mx_record_mismatch(context, sum,
                           terms.has_inf ? MX_RULE_DOT_SPECIAL : MX_RULE_DOT_INTERVAL);
    else if (!has_choice)
        check_sum_bits(context, sum, MX_RULE_DOT_INTERVAL);
    else if (is_pin_violated(section, sum.actual))
        mx_record_mismatch(context, sum, MX_RULE_PINNED);
    else if (!terms.has_inf && mx_interval_is_vacuous(&interval, out))
        mx_mark_unconstrained(context, sum, choice);
    else
        mx_record_choice(context, sum, choice, false);
    return interval;
}

void mx_check_dot(const struct mx_check_context *context)
{
    const struct mx_type *out = context->section->ports[MX_RESULT].type;
    struct mx_field_comparison sum = mx_get_field_comparison(context, MX_RESULT, 0);
    if (!out)
        check_fixed_point_sum(context);
    else if (mx_is_nan(out, sum.expected))
        mx_check_nan(context, sum, MX_RULE_DOT_SPECIAL);
    else if (context->section->keys.acc == MX_ACC_ANY)
        mx_check_sum(context,
                     mx_read_terms(context->expected, context->row, nullptr, context->terms));
    else
        check_sum_bits(context, sum, MX_RULE_DOT_BITS);
}

struct mx_interval mx_checker_compute_interval(const struct mx_checker *checker, size_t row)
{
    struct mx_terms terms = mx_read_terms(&checker->expected, row, nullptr, checker->terms);
    return mx_compute_interval(&terms, checker->section, checker->section->keys.width);
}

int mx_checker_find_passing_width(const struct mx_checker *checker, size_t row, int max_width)
{
    const struct mx_type *out = checker->section->ports[MX_RESULT].type;
    struct mx_field_comparison sum = {.port = MX_RESULT,
                                      .expected =
                                          mx_get_field(&checker->expected, MX_RESULT, row, 0),
                                      .actual = mx_get_field(&checker->actual, MX_RESULT, row, 0)};
    if (mx_is_nan(out, sum.expected))
        return 0;
    struct mx_terms terms = mx_read_terms(&checker->expected, row, nullptr, checker->terms);
    for (int width = max_width; width >= MX_MIN_REPORTED_WIDTH; width--) {
        struct mx_interval interval = mx_compute_interval(&terms, checker->section, width);
        if (is_sum_permitted(&terms, &interval, out, sum))
            return interval.is_unbounded ? 0 : width;
    }
    return 0;
}
