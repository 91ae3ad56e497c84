/* Effects in which a quantizer divides its elements by another scale than the one that it gives. */
#include <math.h>

#include "emu/row.h"
#include "localize/effect.h"
#include "localize/values.h"

constexpr int MAX_SCALE_SHIFT = 8;
constexpr size_t PROBE_COUNT = 64;
constexpr size_t MIN_IMPLYING_LANES = 2; /* any one wrong code is right for some scale */
constexpr size_t MAX_IMPLYING_LANES = 4;

static const struct mx_type *get_scale_type(const struct mx_marked_case *source)
{
    return source->actual.section->ports[MX_RESULT_SCALE].type;
}

static double read_scale(const struct mx_batch *row)
{
    return row->row_count ? mx_float_to_double(mx_emu_decode_field(row, MX_RESULT_SCALE, 0)) : NAN;
}

static bool is_right_under_scale(const struct mx_batch *row, size_t lane, double scale)
{
    const struct mx_section *section = row->section;
    const bool is_float_scale = section->ports[MX_RESULT_SCALE].type->fraction_bits;
    if (!isnormal(scale) || scale < 0 || (is_float_scale && !isnormal((float)scale)))
        return false;
    const struct mx_float divisor =
        is_float_scale ? mx_float_from_double(scale) : mx_float_make_power_of_two(ilogb(scale));
    return mx_get_field(row, MX_RESULT, 0, lane) ==
           mx_emu_encode_value(mx_compute_scaled_input(row, lane, divisor),
                               section->ports[MX_RESULT].type, &section->keys,
                               mx_emu_read_random_word(row, lane));
}

/* Each of these returns the divisor of a case's elements, or NaN if it has none. */

static double get_given_scale(const struct mx_marked_case *source)
{
    return read_scale(&source->actual);
}

static double get_previous_scale(const struct mx_marked_case *source)
{
    return read_scale(&source->previous);
}

static double get_unit_scale(const struct mx_marked_case *)
{
    return 1;
}

static double compute_unclamped_scale(const struct mx_marked_case *source)
{
    const struct mx_batch *row = &source->actual;
    const struct mx_type *element = row->section->ports[MX_RESULT].type;
    const double amax = fabs(mx_float_to_double(mx_emu_read_input(row, mx_find_amax_lane(row))));
    if (!isnormal(amax))
        return NAN;
    return get_scale_type(source)->fraction_bits
               ? amax / mx_float_to_double(mx_float_decode(element, element->max_code)) /
                     mx_get_tensor_factor(row)
               : ldexp(1, ilogb(amax) - mx_get_max_exponent(element));
}

static double decode_scale_as_normal(const struct mx_marked_case *source)
{
    const struct mx_type *type = get_scale_type(source);
    const uint64_t code = mx_get_field(&source->actual, MX_RESULT_SCALE, 0, 0);
    return ldexp(
        1 + ldexp((double)(code & mx_make_low_mask(type->fraction_bits)), -type->fraction_bits),
        (int)(code >> type->fraction_bits) - type->bias);
}

static double decode_scale_with_hidden_one(const struct mx_marked_case *source)
{
    const double min_normal = ldexp(1, mx_get_min_exponent(get_scale_type(source))),
                 scale = get_given_scale(source);
    return scale < min_normal ? scale + min_normal : scale;
}

static double cancel_tensor_scale(const struct mx_marked_case *source)
{
    return get_given_scale(source) / mx_get_tensor_factor(&source->actual);
}

/* The scale that one failed lane implies, if all codes of the block are right for it. */
static double solve_implied_scale(const struct mx_marked_case *source)
{
    const struct mx_batch *row = &source->actual;
    const size_t lane_count = row->section->ports[MX_RESULT].lane_count;
    size_t failed_count = 0, attempt_count = 0;
    for (size_t lane = 0; lane < lane_count; lane++)
        failed_count += mx_is_failure_mark(source->marks[MX_RESULT][lane]);
    for (size_t lane = 0; failed_count >= MIN_IMPLYING_LANES && lane < lane_count &&
                          attempt_count < MAX_IMPLYING_LANES;
         lane++) {
        const double scale = mx_float_to_double(mx_emu_read_input(row, lane)) /
                             mx_float_to_double(mx_emu_decode_field(row, MX_RESULT, lane)) /
                             mx_get_tensor_factor(row) *
                             (get_scale_type(source)->fraction_bits ? 1 : M_SQRT2);
        if (!mx_is_failure_mark(source->marks[MX_RESULT][lane]) || !isnormal(scale))
            continue;
        attempt_count++;
        size_t right_count = 0;
        while (right_count < lane_count && is_right_under_scale(row, right_count, scale))
            right_count++;
        if (right_count == lane_count)
            return scale;
    }
    return NAN;
}

static double solve_smaller_scale(const struct mx_marked_case *source)
{
    const double scale = solve_implied_scale(source);
    return scale < get_given_scale(source) ? scale : NAN;
}

static double solve_larger_scale(const struct mx_marked_case *source)
{
    const double scale = solve_implied_scale(source);
    return scale > get_given_scale(source) ? scale : NAN;
}

/* In order of preference. */
static const struct divisor {
    double (*get_scale)(const struct mx_marked_case *source);
    const char *text;
    int max_shift; /* the scale is also tried times each power of two up to this one */
} divisors[] = {
    {get_previous_scale, "the previous case's scale", 0},
    {get_given_scale, "the scale that was given", MAX_SCALE_SHIFT},
    {get_unit_scale, "a scale of 1", 0},
    {compute_unclamped_scale, "the scale before it is clamped or rounded", 0},
    {decode_scale_as_normal, "a subnormal scale that is decoded as a normal one, with a hidden 1",
     0},
    {decode_scale_with_hidden_one, "a subnormal scale that is given a hidden 1", 0},
    {cancel_tensor_scale, "the block's scale without the tensor scale", 0},
    {solve_smaller_scale, "one smaller scale than was given, like the rest of its block", 0},
    {solve_larger_scale, "one larger scale than was given, like the rest of its block", 0}};

static size_t count_matches(const struct mx_effect_search *search, const struct divisor *divisor,
                            int shift, size_t stride)
{
    size_t count = 0;
    double scale = NAN;
    for (size_t i = 0; i < search->field_count; i += stride) {
        const struct mx_failed_field *field = &search->fields[i];
        const struct mx_marked_case source = mx_case_sample_get(search->sample, field->case_index);
        if (i == 0 || field->case_index != (field - stride)->case_index)
            scale = ldexp(divisor->get_scale(&source), shift);
        count += is_right_under_scale(&source.actual, field->lane, scale);
    }
    return count;
}

void mx_search_scale_effects(struct mx_effect_search *search)
{
    const size_t stride = mx_ceil_divide(search->field_count, PROBE_COUNT);
    for (const struct divisor *divisor = divisors; divisor < divisors + MX_ARRAY_SIZE(divisors);
         divisor++) {
        for (int shift = -divisor->max_shift; shift <= divisor->max_shift; shift++) {
            if (2 * stride * count_matches(search, divisor, shift, stride) < search->field_count)
                continue;
            const size_t count = count_matches(search, divisor, shift, 1);
            if (shift)
                mx_propose_effect(search, count, "is right for %g times %s", ldexp(1, shift),
                                  divisor->text);
            else
                mx_propose_effect(search, count, "is right for %s", divisor->text);
        }
    }
}
