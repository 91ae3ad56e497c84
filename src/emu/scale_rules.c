/* The rules that select an E8M0 scale. */
#include "emu/scale_rules.h"

#include <math.h>

#include "numeric/sum.h"

#define SIGNIFICAND_ONE (UINT64_C(1) << 52)

/* ceil(x * sqrt(2)), for `x` below 2^54. */
static uint64_t multiply_by_sqrt2_upward(uint64_t x)
{
    const struct mx_int128 minus_square = mx_int128_negate_if(mx_int128_multiply(x, 2 * x), true);
    uint64_t root = (uint64_t)((double)x * M_SQRT2) - 8;
    while (mx_int128_is_negative(mx_int128_add(mx_int128_multiply(root, root), minus_square)))
        root++;
    return root;
}

struct mx_scale_thresholds mx_emu_get_scale_thresholds(const struct mx_section *section)
{
    const struct mx_type *element = section->ports[MX_RESULT].type;
    const uint64_t ulp = SIGNIFICAND_ONE >> element->fraction_bits;
    const uint64_t max_element = mx_float_decode(element, element->max_code).significand * ulp;
    switch (section->keys.scale) {
    case MX_CEIL:
        return (struct mx_scale_thresholds){SIGNIFICAND_ONE, SIGNIFICAND_ONE + 1};
    case MX_EVEN:
        return (struct mx_scale_thresholds){SIGNIFICAND_ONE, 2 * SIGNIFICAND_ONE - ulp / 2};
    case MX_RCEIL:
        return (struct mx_scale_thresholds){SIGNIFICAND_ONE, max_element + 1};
    case MX_ADJUSTED: /* the tie above an even code rounds down to it */
        return (struct mx_scale_thresholds){SIGNIFICAND_ONE,
                                            max_element + ulp / 2 + (element->max_code % 2 == 0)};
    case MX_NEAREST:
        return (struct mx_scale_thresholds){
            MX_MAX(multiply_by_sqrt2_upward(max_element / 2), SIGNIFICAND_ONE),
            MX_MIN(multiply_by_sqrt2_upward(max_element), 2 * SIGNIFICAND_ONE)};
    case MX_THRESHOLD: {
        bool is_inexact;
        uint64_t threshold =
            mx_int128_divide(mx_int128_multiply((uint64_t)section->keys.threshold, SIGNIFICAND_ONE),
                             MX_THRESHOLD_ONE, &is_inexact);
        return (struct mx_scale_thresholds){SIGNIFICAND_ONE, threshold + is_inexact};
    }
    default:
        return (struct mx_scale_thresholds){SIGNIFICAND_ONE, 2 * SIGNIFICAND_ONE};
    }
}

/* One scale that `scale=search` evaluates. Its sums of squared errors are rounded. */
struct scale_candidate {
    int exponent;
    double max_element, min_normal, rounding_factor;
    double error, clipping_error;
};

static double read_finite_magnitude(const struct mx_batch *batch, size_t index)
{
    struct mx_float x = mx_emu_read_input(batch, index);
    return x.kind == MX_FLOAT_FINITE ? fabs(mx_float_to_double(x)) : 0;
}

/* Adding an offset whose ulp is the element's quantum rounds to that quantum. */
static double round_to_element(const struct scale_candidate *candidate, double magnitude)
{
    double clipped = MX_MIN(magnitude, candidate->max_element);
    int binade = mx_float_get_binade(mx_float_from_double(MX_MAX(clipped, candidate->min_normal)));
    double rounding_offset = mx_make_power_of_two(binade) * candidate->rounding_factor;
    return (clipped + rounding_offset) - rounding_offset;
}

static struct scale_candidate evaluate_scale(const struct mx_batch *batch, size_t row, int exponent)
{
    const struct mx_port *output_port = &batch->section->ports[MX_RESULT];
    const struct mx_type *type = output_port->type;
    struct scale_candidate candidate = {
        .exponent = exponent,
        .max_element = mx_float_to_double(mx_float_decode(type, type->max_code)) *
                       mx_make_power_of_two(exponent),
        .min_normal = mx_make_power_of_two(mx_get_min_exponent(type) + exponent),
        .rounding_factor = mx_make_power_of_two(52 - type->fraction_bits)};
    for (size_t i = row * output_port->lane_count; i < (row + 1) * output_port->lane_count; i++) {
        double value = read_finite_magnitude(batch, i),
               error = value - round_to_element(&candidate, value);
        candidate.error += error * error;
        candidate.clipping_error += value > candidate.max_element ? error * error : 0;
    }
    return candidate;
}

/* The margin covers the rounding of a block's sum, and squares that underflow. */
static bool is_certainly_less(double left, double right)
{
    return left * (1 + 0x1p-30) + 0x1p-900 < right;
}

/* Adds element^2 - 2 * value * element: the part of the squared error that depends on `element`. */
static void add_squared_error(struct mx_sum *sum, double value, double element,
                              bool should_subtract)
{
    if (element == 0)
        return;
    struct mx_float rounded = mx_float_from_double(element);
    rounded =
        mx_float_round_to_quantum(rounded, mx_float_get_binade(rounded) - 7, MX_RTZ); /* exact */
    struct mx_float square = mx_float_multiply(rounded, rounded);
    struct mx_float cross_term = mx_float_multiply(rounded, mx_float_from_double(2 * value));
    square.is_negative = should_subtract;
    cross_term.is_negative = !should_subtract;
    mx_sum_add(sum, square);
    mx_sum_add(sum, cross_term);
}

static bool has_less_error(const struct mx_batch *batch, size_t row,
                           const struct scale_candidate *left, const struct scale_candidate *right)
{
    if (is_certainly_less(left->error, right->error) ||
        is_certainly_less(right->error, left->error))
        return left->error < right->error;
    size_t block_size = batch->section->ports[MX_X].lane_count;
    struct mx_sum difference;
    mx_sum_init(&difference, MX_RNE);
    for (size_t i = row * block_size; i < (row + 1) * block_size; i++) {
        double value = read_finite_magnitude(batch, i);
        double left_element = round_to_element(left, value),
               right_element = round_to_element(right, value);
        if (left_element != right_element) {
            add_squared_error(&difference, value, left_element, false);
            add_squared_error(&difference, value, right_element, true);
        }
    }
    struct mx_float total = mx_sum_get_value(&difference);
    return total.significand && total.is_negative;
}

/* `floor_exponent` wins a tie, then the larger one. A smaller scale never clips less. */
static int search_scale_exponent(const struct mx_batch *batch, size_t row, int floor_exponent)
{
    const struct mx_type *scale = batch->section->ports[MX_RESULT_SCALE].type;
    if (floor_exponent < mx_get_min_exponent(scale) || floor_exponent > mx_get_max_exponent(scale))
        return floor_exponent;
    struct scale_candidate best = evaluate_scale(batch, row, floor_exponent);
    for (int exponent = MX_MIN(floor_exponent + 1, mx_get_max_exponent(scale));
         exponent >= mx_get_min_exponent(scale); exponent--) {
        if (exponent == floor_exponent)
            continue;
        struct scale_candidate candidate = evaluate_scale(batch, row, exponent);
        if (is_certainly_less(best.error, candidate.clipping_error))
            break;
        if (has_less_error(batch, row, &candidate, &best))
            best = candidate;
    }
    return best.exponent;
}

int mx_emu_compute_scale_exponent(const struct mx_batch *batch, size_t row, struct mx_float amax,
                                  struct mx_scale_thresholds thresholds)
{
    int floor_exponent =
        mx_float_get_binade(amax) - mx_get_max_exponent(batch->section->ports[MX_RESULT].type);
    if (batch->section->keys.scale == MX_SEARCH)
        return search_scale_exponent(batch, row, floor_exponent);
    uint64_t significand = amax.significand << (53 - mx_get_bit_length(amax.significand));
    return floor_exponent + (significand >= thresholds.upper) - (significand < thresholds.lower);
}
