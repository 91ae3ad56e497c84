/* Converts between thresholds and significands, and narrows the range with each captured scale. */
#include "identify/threshold.h"

#include <assert.h>

#include "numeric/magnitude.h"

/* A significand times MX_THRESHOLD_ONE needs 83 bits, so both conversions work in two halves. */
constexpr int HALF_BITS = 26;
constexpr int FRACTION_BITS = 2 * HALF_BITS;

uint64_t mx_get_threshold_significand(int threshold, int fraction_bits)
{
    int dropped_bits = FRACTION_BITS - fraction_bits;
    assert(dropped_bits >= 0 && dropped_bits <= FRACTION_BITS);
    uint64_t high = (uint64_t)threshold << HALF_BITS, low = high % MX_THRESHOLD_ONE << HALF_BITS;
    uint64_t significand =
        (high / MX_THRESHOLD_ONE << HALF_BITS) + (low + MX_THRESHOLD_ONE - 1) / MX_THRESHOLD_ONE;
    return (significand + mx_make_low_mask(dropped_bits)) >> dropped_bits;
}

static int get_max_threshold_reached(uint64_t significand, int fraction_bits)
{
    significand <<= FRACTION_BITS - fraction_bits;
    uint64_t low = (significand & mx_make_low_mask(HALF_BITS)) * MX_THRESHOLD_ONE >> HALF_BITS;
    return (int)(((significand >> HALF_BITS) * MX_THRESHOLD_ONE + low) >> HALF_BITS);
}

static bool has_power_scale(const struct mx_section *section)
{
    return section->operation == MX_QUANTIZE &&
           !mx_has_float_scale(&mx_formats[section->keys.format]);
}

/* Ignores a block whose amax may be flushed or whose scale may be clamped. */
static void narrow_thresholds(struct mx_threshold_range *thresholds, const struct mx_batch *batch,
                              size_t row)
{
    const struct mx_port *ports = batch->section->ports;
    const struct mx_type *in = ports[MX_X].type, *scale = ports[MX_RESULT_SCALE].type;
    uint64_t amax_code = 0;
    for (size_t lane = 0; lane < ports[MX_X].lane_count; lane++)
        amax_code = MX_MAX(amax_code, mx_get_magnitude(in, mx_get_field(batch, MX_X, row, lane)));
    if (amax_code > in->max_code || amax_code >> in->fraction_bits == 0)
        return;
    struct mx_float amax = mx_float_decode_absolute(in, amax_code);
    int floor_exponent = mx_float_get_binade(amax) - mx_get_max_exponent(ports[MX_RESULT].type);
    if (floor_exponent < mx_get_min_exponent(scale) || floor_exponent >= mx_get_max_exponent(scale))
        return;
    int max_reached = get_max_threshold_reached(amax.significand, in->fraction_bits);
    if ((int)mx_get_field(batch, MX_RESULT_SCALE, row, 0) - scale->bias > floor_exponent)
        thresholds->max = MX_MIN(thresholds->max, max_reached);
    else
        thresholds->min = MX_MAX(thresholds->min, max_reached + 1);
}

struct mx_threshold_range mx_bracket_threshold(const struct mx_capture *capture)
{
    struct mx_threshold_range thresholds = mx_full_threshold_range;
    for (size_t i = 0; i < capture->buffer_count; i++) {
        const struct mx_batch *batch = &capture->buffers[i].batch;
        for (size_t row = 0; has_power_scale(batch->section) && row < batch->row_count; row++)
            narrow_thresholds(&thresholds, batch, row);
    }
    return thresholds;
}

bool mx_can_distinguish_thresholds(struct mx_threshold_range thresholds,
                                   const struct mx_capture *capture)
{
    int fraction_bits = 0;
    for (size_t i = 0; i < capture->buffer_count; i++) {
        const struct mx_section *section = capture->buffers[i].batch.section;
        if (has_power_scale(section))
            fraction_bits = MX_MAX(fraction_bits, section->ports[MX_X].type->fraction_bits);
    }
    return fraction_bits > 0 && mx_get_threshold_significand(thresholds.min, fraction_bits) <
                                    mx_get_threshold_significand(thresholds.max, fraction_bits);
}

int mx_find_simplest_threshold(struct mx_threshold_range thresholds)
{
    const int thirty_second = MX_THRESHOLD_ONE / 32;
    int unit = thresholds.max % thirty_second ? MX_THRESHOLD_ONE : 1;
    while (unit > 1 && thresholds.max / unit * unit < thresholds.min)
        unit /= 10;
    return thresholds.max / unit * unit;
}
