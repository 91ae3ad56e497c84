/*
 * Describes where the mismatches are: a tiled kernel fails at edges, in one tile, or periodically.
 */
#include "base/text.h"
#include "tensor/check/report.h"

struct failure_axis {
    const char *name;
    size_t first, last, size; /* within a matrix */
    const bool *phases;
    bool is_blocked;
};

static const size_t tile_sizes[] = {16, 32, 64, 128, 256};

static void print_range(FILE *out, const struct failure_axis *axis)
{
    if (axis->first == axis->last)
        fprintf(out, "%s %zu of %zu", axis->name, axis->first, axis->size);
    else
        fprintf(out, "%ss %zu to %zu of %zu", axis->name, axis->first, axis->last, axis->size);
}

static struct mx_label format_edge(const struct failure_axis *axis, size_t block_size)
{
    struct mx_label text = {};
    if (axis->is_blocked && axis->size > block_size &&
        axis->first >= (axis->size - 1) / block_size * block_size)
        MX_APPEND_TEXT(text.text, "all in the K tail: the last%s block",
                       axis->size % block_size ? ", short" : "");
    for (size_t i = 0; i < MX_ARRAY_SIZE(tile_sizes) && !*text.text; i++) {
        const size_t edge = axis->size / tile_sizes[i] * tile_sizes[i];
        if (edge > 0 && axis->first >= edge)
            MX_APPEND_TEXT(text.text, "all in the tail: the %ss past the last whole tile of %zu",
                           axis->name, tile_sizes[i]);
    }
    return text;
}

/* Requires 8 failures for each phase, since fewer would show a period by chance. */
static struct mx_label format_period(const struct failure_axis *axis, uint64_t failure_count)
{
    struct mx_label text = {};
    bool phases[MX_MAX_FAILURE_PERIOD] = {false};
    for (size_t period = 2; period <= MX_MAX_FAILURE_PERIOD && period <= axis->last - axis->first;
         period *= 2) {
        size_t phase_count = 0;
        for (size_t i = 0; i < period; i++) {
            phases[i] = false;
            for (size_t j = i; j < MX_MAX_FAILURE_PERIOD; j += period)
                phases[i] |= axis->phases[j];
            phase_count += phases[i];
        }
        size_t run_count = 0, total_phase_count = 0;
        for (size_t i = 0; i < MX_MAX_FAILURE_PERIOD; i++) {
            run_count += i < period && phases[i] && (i == 0 || !phases[i - 1]);
            total_phase_count += axis->phases[i];
        }
        if (4 * phase_count > 3 * period || run_count != 1 || failure_count < 8 * phase_count ||
            (total_phase_count == phase_count && period < MX_MAX_FAILURE_PERIOD))
            continue;
        size_t first = 0;
        while (!phases[first])
            first++;
        MX_APPEND_TEXT(text.text, "only in %ss that are %zu", axis->name, first);
        if (phase_count > 1)
            MX_APPEND_TEXT(text.text, " to %zu", first + phase_count - 1);
        MX_APPEND_TEXT(text.text, " modulo %zu", period);
        break;
    }
    return text;
}

/* The period of the failing blocks of a row, or else of their first wrong lanes. */
static struct mx_label format_block_period(const struct failure_axis *columns, size_t block_size,
                                           uint64_t failure_count)
{
    if (MX_MAX_FAILURE_PERIOD % block_size)
        return (struct mx_label){};
    bool block_phases[MX_MAX_FAILURE_PERIOD] = {}, lane_phases[MX_MAX_FAILURE_PERIOD] = {};
    for (size_t i = 0; i < MX_MAX_FAILURE_PERIOD; i++) {
        for (size_t lane = 0; lane < block_size; lane++)
            block_phases[i] |= columns->phases[(i * block_size + lane) % MX_MAX_FAILURE_PERIOD];
        lane_phases[i % block_size] |= columns->phases[i];
    }
    const struct failure_axis blocks = {.name = "block",
                                        .first = columns->first / block_size,
                                        .last = columns->last / block_size,
                                        .phases = block_phases},
                              lanes = {
                                  .name = "lane", .last = block_size - 1, .phases = lane_phases};
    struct mx_label text = format_period(&blocks, failure_count);
    /* A wrong scale, and a block that is all wrong, are recorded at lane 0. */
    if (*text.text || lane_phases[0])
        return text;
    text = format_period(&lanes, failure_count);
    MX_APPEND_TEXT(text.text, "%s", *text.text ? ", for each block's first wrong element" : "");
    return text;
}

static struct mx_label format_tile(const struct failure_axis axes[2])
{
    struct mx_label text = {};
    for (size_t i = 0; i < MX_ARRAY_SIZE(tile_sizes); i++) {
        const size_t tile_size = tile_sizes[i];
        if (axes[0].first / tile_size == axes[0].last / tile_size &&
            axes[1].first / tile_size == axes[1].last / tile_size) {
            if (axes[0].size > tile_size || axes[1].size > tile_size)
                MX_APPEND_TEXT(text.text, "all in one %zux%zu tile: (%zu, %zu)", tile_size,
                               tile_size, axes[0].first / tile_size, axes[1].first / tile_size);
            break;
        }
    }
    return text;
}

struct failure_locations {
    size_t first_matrix, last_matrix;
    struct failure_axis axes[2];
    struct mx_label edges[2], periods[2], tile; /* each is empty if there is no such pattern */
};

static struct failure_locations locate_failures(const struct mx_tensor_result *result)
{
    const struct mx_failure_map *map = &result->statistics.map;
    const uint64_t failure_count = result->statistics.counts.failed;
    const size_t row_count = result->statistics.rows_per_matrix,
                 block_size = (size_t)result->section.keys.block;
    const bool is_one_matrix = map->first_row / row_count == map->last_row / row_count;
    struct failure_locations locations = {
        .first_matrix = map->first_row / row_count,
        .last_matrix = map->last_row / row_count,
        .axes = {{.name = result->is_transposed ? "column" : "row",
                  .first = is_one_matrix ? map->first_row % row_count : 0,
                  .last = is_one_matrix ? map->last_row % row_count : row_count - 1,
                  .size = row_count,
                  .phases = map->row_phases},
                 {.name = result->is_transposed ? "row" : "column",
                  .first = map->first_column,
                  .last = map->last_column,
                  .size = map->column_count,
                  .phases = map->column_phases,
                  .is_blocked = result->section.operation == MX_QUANTIZE}}};
    for (int i = 0; i < 2; i++) {
        const struct failure_axis *axis = &locations.axes[i];
        locations.edges[i] = format_edge(axis, block_size);
        locations.periods[i] = axis->is_blocked
                                   ? format_block_period(axis, block_size, failure_count)
                                   : format_period(axis, failure_count);
    }
    if (is_one_matrix && failure_count > 1)
        locations.tile = format_tile(locations.axes);
    return locations;
}

/* Whether the failures fill over half of a part of the map that has a short boundary. */
static bool has_compact_region(const struct mx_tensor_statistics *statistics)
{
    const struct mx_failure_map *map = &statistics->map;
    const size_t row_count = mx_ceil_divide(map->row_count, map->rows_per_cell),
                 column_count = mx_ceil_divide(map->column_count, map->columns_per_cell);
    size_t boundary_length = 0, cell_count = 0;
    for (size_t i = 0; i < row_count; i++) {
        for (size_t j = 0; j < column_count; j++) {
            const bool is_empty = !map->cells[i][j];
            cell_count += !is_empty;
            boundary_length += i > 0 && is_empty != !map->cells[i - 1][j];
            boundary_length += j > 0 && is_empty != !map->cells[i][j - 1];
        }
    }
    return boundary_length > 0 && boundary_length <= row_count + column_count &&
           2 * statistics->counts.failed > cell_count * map->rows_per_cell * map->columns_per_cell;
}

bool mx_has_position_pattern(const struct mx_tensor_result *result)
{
    constexpr uint64_t MIN_FAILURE_COUNT = 8;
    const struct failure_locations locations = locate_failures(result);
    bool has_pattern = *locations.tile.text ||
                       (!locations.axes[1].is_blocked && has_compact_region(&result->statistics));
    for (int i = 0; i < 2; i++)
        has_pattern |= *locations.edges[i].text || *locations.periods[i].text;
    return has_pattern && result->statistics.counts.failed >= MIN_FAILURE_COUNT;
}

static void print_pattern(FILE *out, const struct mx_label *pattern, const char *indent)
{
    if (*pattern->text)
        fprintf(out, "%s%s\n", indent, pattern->text);
}

void mx_print_failure_locations(FILE *out, const struct mx_tensor_result *result,
                                const char *indent)
{
    const struct mx_tensor_statistics *statistics = &result->statistics;
    const struct failure_locations locations = locate_failures(result);
    const bool is_one_matrix = locations.first_matrix == locations.last_matrix;
    fputs(indent, out);
    if (statistics->map.row_count > statistics->rows_per_matrix)
        fprintf(out, is_one_matrix ? "matrix %zu, " : "matrices %zu to %zu, ",
                locations.first_matrix, locations.last_matrix);
    if (is_one_matrix) {
        print_range(out, &locations.axes[0]);
        fputs(", ", out);
    }
    print_range(out, &locations.axes[1]);
    fputc('\n', out);
    for (int i = 0; i < 2; i++) {
        print_pattern(out, &locations.edges[i], indent);
        print_pattern(out, &locations.periods[i], indent);
    }
    print_pattern(out, &locations.tile, indent);
    if (statistics->nan_count == statistics->counts.failed)
        fprintf(
            out,
            "%severy wrong output is NaN or Inf: padding may have been read, or a sum overflowed\n",
            indent);
    if (statistics->zero_count == statistics->counts.failed)
        fprintf(out, "%severy wrong output is zero: it may never have been written\n", indent);
}
