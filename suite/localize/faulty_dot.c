/* A dot unit with multipliers, a sum for each block, an alignment stage and an addend. */
#include <math.h>

#include "localize/faulty_units.h"

struct dot_state {
    const struct unit *unit;
    const uint8_t *a, *b, *a_scales, *b_scales;
    size_t block_count;
    bool has_inf, has_nan_element;
    int max_zero_exponent; /* of the zero products, with their scales */
};

static int get_exponent(const struct type *type, double value)
{
    return value == 0 || ilogb(value) < type->emin ? type->emin : ilogb(value);
}

static double multiply_lane(struct dot_state *state, size_t lane, double scale)
{
    const struct section *section = &state->unit->section;
    const size_t offset = lane % section->block;
    const size_t b_lane = has_fault("dot-byte-order")                 ? lane ^ 3
                          : has_fault("dot-miswired") && offset == 13 ? lane - 8
                          : has_fault("dot-half-repeated")            ? lane & ~(size_t)16
                                                                      : lane;
    double a = decode(section->element, state->a[lane]);
    const double b = decode(section->element_b, state->b[b_lane]);
    const bool is_subnormal = a != 0 && fabs(a) < ldexp(1, section->element->emin);
    if (has_fault("dot-subnormal-pair") && is_subnormal &&
        fabs(b) < ldexp(1, section->element_b->emin))
        a = 0;
    if (has_fault("dot-subnormal-exponent") && is_subnormal && offset % 4 == 2)
        a /= 2;
    if (has_fault("dot-nan-xor") && isnan(a) && isnan(b))
        return 1;
    if (has_fault("dot-inf-subnormal") && is_subnormal && isinf(b))
        return NAN;
    if (has_fault("dot-inf-zero-exponent") && isinf(a * b) &&
        fmin(fabs(a), fabs(b)) < ldexp(1, section->element->emin))
        return NAN;
    if (has_fault("dot-sign-or") && a < 0 && b < 0 && offset >= 16)
        return -a * b;
    if (has_fault("dot-table-entry") && fabs(a) == 3 && fabs(b) == 1.5)
        return copysign(4, a * b);
    if (has_fault("dot-nan-lane") && offset >= 28 && isnan(a * b))
        return 0;
    if (a * b == 0 && isnormal(scale))
        state->max_zero_exponent =
            (int)fmax(state->max_zero_exponent, ilogb(scale) + get_exponent(section->element, a) +
                                                    get_exponent(section->element_b, b));
    state->has_inf |= isinf(a * b);
    state->has_nan_element |= isnan(a) || isnan(b);
    return a * b;
}

static double get_block_scale(const struct dot_state *state, size_t block)
{
    const size_t a_block = has_fault("dot-scale-index-wrap") ? block % 4
                           : has_fault("dot-scale-reversed") ? state->block_count - 1 - block
                                                             : block;
    const size_t b_block = has_fault("dot-scale-index-wrap") ? block % 4
                           : has_fault("dot-scale-shared")   ? block & ~(size_t)1
                                                             : block;
    const double a = decode_scale(state->unit, state->a_scales[a_block]),
                 b = decode_scale(state->unit, state->b_scales[b_block]);
    if (has_fault("dot-exponent-wrap") && isnormal(a * b) && ilogb(a * b) < -32)
        return ldexp(a * b, 64);
    if (has_fault("dot-scale-fraction") && isnormal(b))
        return ldexp(a, ilogb(b));
    if (has_fault("dot-scale-product-short") && isnormal(a * b))
        return ldexp(trunc(scalbn(a * b, 4 - ilogb(a * b))), ilogb(a * b) - 4);
    return a * b;
}

/* One unit, 20 bits below the largest product, for each negative product. */
static double compute_complement_bias(struct dot_state *state, size_t first, size_t count)
{
    double max = 0, negative_count = 0;
    for (size_t lane = first; lane < first + count; lane++) {
        max = fmax(max, fabs(multiply_lane(state, lane, 1)));
        negative_count += multiply_lane(state, lane, 1) < 0;
    }
    return isnormal(max) ? ldexp(negative_count, ilogb(max) - 20) : 0;
}

/* The excess of the sums of lane pairs over a 15-bit range, for MXINT8. */
static double compute_pair_excess(struct dot_state *state, size_t first, size_t count)
{
    double excess = 0;
    for (size_t lane = first; lane + 1 < first + count; lane += 2) {
        const double sum = multiply_lane(state, lane, 1) + multiply_lane(state, lane + 1, 1);
        excess += sum - fmax(-4, fmin(sum, 4 - 0x1p-12));
    }
    return excess;
}

static double sum_block(struct dot_state *state, size_t block, double scale)
{
    const struct section *section = &state->unit->section;
    const size_t first = block * section->block;
    size_t count =
        section->length - first < section->block ? section->length - first : section->block;
    double sum = -0.0;
    if (has_fault("dot-tail-rounded-down"))
        count &= ~(size_t)7;
    for (size_t lane = first; lane < first + count; lane++)
        sum += multiply_lane(state, lane, scale) * (has_fault("dot-lane-scales") && lane % 8 >= 6
                                                        ? get_block_scale(state, block ^ 1) / scale
                                                        : 1);
    if (has_fault("dot-pair-saturation"))
        sum -= compute_pair_excess(state, first, count);
    for (size_t lane = count; has_fault("dot-stale-tail") && block && lane < section->block; lane++)
        sum += multiply_lane(state, first - section->block + lane, scale);
    if (has_fault("dot-ones-complement"))
        sum -= compute_complement_bias(state, first, count);
    if (has_fault("dot-block-sum-wrap") && isfinite(sum) && fabs(sum) >= 512)
        return remainder(sum, 1024);
    if (has_fault("dot-last-block-magnitude") && block == 2)
        return fabs(sum);
    if (has_fault("dot-long-counter") && block >= 32)
        return 0;
    return sum;
}

/* Drops the bits of `value` below 2^exponent. */
static double truncate_below(double value, int exponent)
{
    return isnormal(value) && ilogb(value) < exponent + 64
               ? ldexp(trunc(ldexp(value, -exponent)), exponent)
               : value;
}

/* Adds with an alignment shifter whose distance is taken modulo `period`. */
static double add_with_wrapped_shift(double large, double small, int period)
{
    if (!isnormal(large) || !isnormal(small))
        return large + small;
    if (fabs(small) > fabs(large))
        return add_with_wrapped_shift(small, large, period);
    return large + ldexp(small, (ilogb(large) - ilogb(small)) / period * period);
}

static double sum_blocks(struct dot_state *state)
{
    double total = -0.0;
    int max_exponent = -1000;
    for (size_t block = 0; block < state->block_count; block++) {
        const double scale = get_block_scale(state, block);
        const double sum = sum_block(state, block, scale) * scale;
        if (has_fault("dot-logical-shift") && block && total < 0 &&
            scale > get_block_scale(state, block - 1))
            total += ldexp(get_block_scale(state, block - 1), 12);
        total = has_fault("dot-last-inf") && isinf(sum) && isinf(total) ? 0 : total;
        total = has_fault("dot-block-shift-wrap") ? add_with_wrapped_shift(total, sum, 64)
                                                  : total + sum;
        if (sum == 0 && isnormal(scale) && ilogb(scale) > max_exponent)
            max_exponent = ilogb(scale);
    }
    return has_fault("dot-zero-block-window") ? truncate_below(total, max_exponent - 24) : total;
}

static double add_addend(const struct dot_state *state, double sum, double addend)
{
    if (has_fault("dot-addend-shift-wrap") && fabs(addend) < fabs(sum))
        return add_with_wrapped_shift(sum, addend, 32);
    if (has_fault("dot-addend-bypass") && isnormal(sum) && isnormal(addend) &&
        ilogb(addend) - ilogb(sum) >= 12)
        return addend;
    if (has_fault("dot-addend-zero-sum") && sum == 0)
        return 0;
    if (has_fault("dot-finite-addend-zero-sum") && sum == 0 && isfinite(addend))
        return 0;
    if (has_fault("dot-addend-sign") && sum < 0)
        return sum - addend;
    if (has_fault("dot-addend-inf") && isinf(addend))
        return addend;
    if (has_fault("dot-zero-product-window"))
        return truncate_below(sum + addend, state->max_zero_exponent - 16);
    return sum + addend;
}

/* A register that reloads a's scales only together with a's elements. */
static const uint8_t *get_gated_scales(const struct dot_state *state)
{
    static uint8_t codes[MAX_LENGTH], scales[MAX_LENGTH];
    const size_t length = state->unit->section.length;
    if (memcmp(codes, state->a, length) != 0) {
        memcpy(codes, state->a, length);
        memcpy(scales, state->a_scales, state->block_count);
    }
    return scales;
}

void run_faulty_dot(const struct unit *unit, size_t row)
{
    static double previous_result;
    const struct section *section = &unit->section;
    const struct mxref_batch *batch = unit->batch;
    const size_t block_count = (section->length + section->block - 1) / section->block;
    struct dot_state state = {.unit = unit,
                              .a = (const uint8_t *)batch->x + row * section->length,
                              .b = (const uint8_t *)batch->y + row * section->length,
                              .a_scales = batch->x_scales + row * block_count,
                              .b_scales = batch->y_scales + row * block_count,
                              .block_count = block_count,
                              .max_zero_exponent = -1000};
    if (has_fault("dot-scale-gated"))
        state.a_scales = get_gated_scales(&state);
    double result = sum_blocks(&state);
    if (batch->x_tensor)
        result *= (double)batch->x_tensor[row] *
                  (has_fault("dot-tensor-scale-twice") ? batch->x_tensor : batch->y_tensor)[row];
    if (section->addend)
        result = add_addend(&state, result, load_wide_value(section->out, batch->addend, row));
    if (has_fault("dot-inf-over-nan") && state.has_inf && state.has_nan_element)
        result = INFINITY;
    if (has_fault("dot-negative-precision") && result < 0 && isnormal(result))
        result = truncate_below(result, ilogb(result) - 10);
    if (has_fault("dot-normalizer-range") && isnormal(result) && fabs(result) < 0x1p-40)
        result = 0;
    const bool is_sticky = has_fault("dot-sticky-nan") && isnan(previous_result);
    previous_result = result;
    store_wide_value(section->out, batch->result, row, is_sticky ? NAN : result);
}
