/* Draws the figures of the HTML report, as inline SVG. */
#include "report/private.h"

#include <inttypes.h>
#include <math.h>

#include "emu/row.h"

constexpr int WIDTH = 440;
constexpr int HEIGHT = 240;
constexpr int LEFT_MARGIN = 76;
constexpr int BOTTOM_MARGIN = 24;
constexpr int MARGIN = 12;
constexpr int MAX_STEP_COUNT = 16; /* in one figure */

static void start_figure(FILE *out, const char *label)
{
    fprintf(out,
            "<figure><svg role=\"img\" aria-label=\"%s\" width=\"%d\" height=\"%d\" viewBox=\"0 0 "
            "%d %d\">"
            "<path class=\"axis\" fill=\"none\" d=\"M%d %dV%dH%d\"/>",
            label, WIDTH, HEIGHT, WIDTH, HEIGHT, LEFT_MARGIN, MARGIN, HEIGHT - BOTTOM_MARGIN,
            WIDTH - MARGIN);
}

/* Both map a fraction of an axis to a whole pixel, whose text is independent of the locale. */
static int get_pixel_x(double fraction)
{
    return LEFT_MARGIN + (int)(fmin(fmax(fraction, 0), 1) * (WIDTH - LEFT_MARGIN - 2 * MARGIN));
}

static int get_pixel_y(double fraction)
{
    return HEIGHT - BOTTOM_MARGIN - MARGIN / 2 -
           (int)(fmin(fmax(fraction, 0), 1) * (HEIGHT - BOTTOM_MARGIN - 2 * MARGIN));
}

static void write_x_label(FILE *out, int x, double value)
{
    fprintf(out, "<text x=\"%d\" y=\"%d\" text-anchor=\"middle\">%.4g</text>", x,
            HEIGHT - BOTTOM_MARGIN + 15, value);
}

static void write_y_label(FILE *out, int y, double value)
{
    fprintf(out, "<text x=\"%d\" y=\"%d\" text-anchor=\"end\">%.4g</text>", LEFT_MARGIN - 5, y + 4,
            value);
}

/*
 * Maps |value| onto the axis of codes: a code's value gives that code, and a tie gives code + 0.5.
 */
static double get_code_position(double value, const struct mx_type *type)
{
    struct mx_float x = mx_float_from_double(fabs(value));
    if (!mx_float_is_regular(x))
        return 0;
    int quantum_exponent = mx_get_quantum_exponent(x, type);
    double binade_offset =
        ldexp(quantum_exponent + type->fraction_bits + type->bias - 1, type->fraction_bits);
    return fmax(binade_offset + ldexp(fabs(value), -quantum_exponent), 0);
}

static double decode_to_double(const struct mx_type *type, uint64_t code)
{
    return mx_float_to_double(mx_float_decode(type, code));
}

/*
 * The first code of the range of `step_count` codes that contains the most points. A point that
 * overflows counts as max_code + 1.
 */
static uint64_t find_densest_range(const struct mx_plot_data *plot_data, const struct mx_type *type,
                                   uint64_t step_count)
{
    uint64_t best_code = 0;
    for (size_t first_code = 0, max_count = 0; first_code + step_count <= type->max_code + 1;
         first_code++) {
        size_t count = 0;
        for (size_t i = 0; i < plot_data->point_count; i++) {
            double position = fmin(get_code_position(plot_data->points[i].input, type),
                                   (double)type->max_code + 1);
            count +=
                position >= (double)first_code && position <= (double)(first_code + step_count);
        }
        best_code = count > max_count ? first_code : best_code;
        max_count = MX_MAX(max_count, count);
    }
    return best_code;
}

static void draw_steps(FILE *out, const struct mx_section *section, uint64_t first_code,
                       uint64_t step_count)
{
    const struct mx_type *type = section->ports[MX_RESULT].type;
    int mode = mx_is_stochastic(section->keys.round) ? MX_RNE : section->keys.round;
    fprintf(out, "<path class=\"model\" d=\"M%d %d", get_pixel_x(0), get_pixel_y(0));
    for (uint64_t half_step = 0; half_step < 2 * step_count; half_step++) {
        uint64_t code = first_code + half_step / 2, fraction = (half_step % 2 * 2 + 1) << 62;
        code = MX_MIN(code + mx_is_rounded_away(mode, fraction, code & 1, false), type->max_code);
        fprintf(out, "V%dH%d", get_pixel_y((double)(code - first_code) / (double)step_count),
                get_pixel_x((double)(half_step + 1) / (double)(2 * step_count)));
    }
    fputs("\"/>", out);
    for (uint64_t step = 0; step <= step_count && first_code + step <= type->max_code; step++) {
        if (step_count <= MAX_STEP_COUNT / 2 || step % 2 == 0)
            write_y_label(out, get_pixel_y((double)step / (double)step_count),
                          decode_to_double(type, first_code + step));
        if (step_count <= MAX_STEP_COUNT / 2 || step % 4 == 0)
            write_x_label(out, get_pixel_x((double)step / (double)step_count),
                          decode_to_double(type, first_code + step));
    }
}

void mx_plot_rounding_steps(FILE *out, const struct mx_section_result *section)
{
    const struct mx_plot_data *plot_data = section->plot_data;
    const struct mx_type *type = section->section.ports[MX_RESULT].type;
    if (!plot_data || plot_data->point_count == 0 || !type || type->bit_width > 8)
        return;
    uint64_t step_count = MX_MIN(type->max_code + 1, MAX_STEP_COUNT),
             first_code = find_densest_range(plot_data, type, step_count);
    start_figure(out, "Rounding staircase");
    draw_steps(out, &section->section, first_code, step_count);
    for (const struct mx_mismatch_point *point = plot_data->points;
         point < plot_data->points + plot_data->point_count; point++) {
        double position = fmin(get_code_position(point->input, type), (double)type->max_code + 1) -
                          (double)first_code;
        if (position >= 0 && position <= (double)step_count)
            fprintf(out,
                    "<circle class=\"wrong\" cx=\"%d\" cy=\"%d\" r=\"4\"><title>%.9g gave "
                    "%.9g</title></circle>",
                    get_pixel_x(position / (double)step_count),
                    get_pixel_y((get_code_position(point->actual, type) - (double)first_code) /
                                (double)step_count),
                    point->input, point->actual);
    }
    fprintf(out,
            "</svg><figcaption>What a %s's magnitude rounds to (blue), and a sample of the wrong "
            "answers "
            "(red). Codes are evenly spaced.</figcaption></figure>\n",
            section->section.operation == MX_QUANTIZE ? "scaled value" : "value");
}

void mx_plot_lane_histogram(FILE *out, const struct mx_section_result *section)
{
    size_t lane_count = section->section.ports[MX_RESULT].lane_count,
           bar_count = MX_MIN(lane_count, MX_PLOT_LANE_COUNT);
    uint64_t max_count = 0;
    for (size_t lane = 0; section->plot_data && lane < bar_count; lane++)
        max_count = MX_MAX(max_count, section->plot_data->lane_mismatch_counts[lane]);
    if (bar_count < 2 || max_count == 0)
        return;
    start_figure(out, "Failures by lane");
    write_y_label(out, get_pixel_y(1), (double)max_count);
    for (size_t lane = 0; lane < bar_count; lane++) {
        uint64_t count = section->plot_data->lane_mismatch_counts[lane];
        int left = get_pixel_x((double)lane / (double)bar_count),
            width = get_pixel_x((double)(lane + 1) / (double)bar_count) - left - 1;
        int top = count ? get_pixel_y((double)count / (double)max_count) : HEIGHT - BOTTOM_MARGIN;
        fprintf(out,
                "<rect class=\"wrong\" x=\"%d\" y=\"%d\" width=\"%d\" height=\"%d\"><title>lane "
                "%zu: %" PRIu64 "</title></rect>",
                left + 1, top, width, HEIGHT - BOTTOM_MARGIN - top, lane, count);
        if (lane % mx_ceil_divide(bar_count, 8) == 0)
            write_x_label(out, left + width / 2, (double)lane);
    }
    fprintf(out, "</svg><figcaption>Wrong elements in each lane%s.</figcaption></figure>\n",
            lane_count > bar_count ? ", modulo 64" : "");
}
