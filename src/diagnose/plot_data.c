/* Collects the points and the lane counts that a report plots. */
#include "diagnose/plot_data.h"

#include <math.h>

#include "emu/row.h"

static bool is_narrowing(const struct mx_section *section)
{
    return mx_operations[section->operation].is_narrowing;
}

/* Returns the value that a lane rounds, under the DUT's scale. */
static struct mx_float get_scaled_input(const struct mx_observation *observation, size_t lane)
{
    const struct mx_batch *row = &observation->actual;
    struct mx_float scale = row->section->operation == MX_QUANTIZE
                                ? mx_emu_decode_field(row, MX_RESULT_SCALE, 0)
                                : mx_float_make_power_of_two(0);
    return mx_float_is_regular(scale) ? mx_compute_scaled_input(row, lane, scale)
                                      : mx_float_make_special(MX_FLOAT_NAN, false);
}

void mx_plot_data_add_observation(struct mx_plot_data *plot_data,
                                  const struct mx_observation *observation)
{
    const struct mx_batch *actual = &observation->actual;
    for (size_t lane = 0; lane < actual->section->ports[MX_RESULT].lane_count; lane++) {
        if (!observation->mismatch_mask[MX_FIRST_LANE_FIELD + lane])
            continue;
        plot_data->lane_mismatch_counts[lane % MX_PLOT_LANE_COUNT]++;
        if (!is_narrowing(actual->section) || plot_data->point_count == MX_MAX_PLOT_POINTS)
            continue;
        const struct mx_mismatch_point point = {
            mx_float_to_double(get_scaled_input(observation, lane)),
            mx_float_to_double(mx_emu_decode_field(actual, MX_RESULT, lane))};
        if (isfinite(point.input) && isfinite(point.actual))
            mx_plot_data_add_point(plot_data, point);
    }
}
