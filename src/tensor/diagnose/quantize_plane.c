/* Fits an indexing fault to a quantizer's scales or codes, and rechecks them under it. */
#include "tensor/diagnose/quantize_plane.h"

#include <math.h>

constexpr size_t SAMPLE_COUNT = 768;
constexpr size_t MAX_DRAWS_PER_SAMPLE = 64;

static size_t get_column_count(const struct mx_plane_view *view)
{
    return view->plane == MX_SCALE_PLANE ? view->window->block_count
                                         : view->window->result->row_length;
}

void mx_plane_view_init(struct mx_plane_view *view, const struct mx_quantize_window *window,
                        enum mx_quantized_plane plane, struct mx_plane_fault fault)
{
    const struct mx_tensor *result = window->result;
    view->window = window;
    view->plane = plane;
    view->fault = fault;
    const size_t column_count = get_column_count(view);
    view->space = view->declared =
        mx_get_row_major_space(result, "k", result->row_length, window->row_stride);
    mx_scale_layout_init(&view->layouts[0], result, 0);
    view->scale_space = mx_get_scale_space(&view->layouts[0]);
    if (plane == MX_SCALE_PLANE) {
        mx_scale_layout_init(&view->layouts[1], result,
                             fault.kind == MX_PLANE_STORED_ELSEWHERE ? fault.layout : 0);
        view->declared = view->scale_space;
        view->space = mx_get_scale_space(&view->layouts[1]);
    }
    if (fault.kind == MX_PLANE_TAKEN_FROM_OTHER || fault.kind == MX_PLANE_OTHER_SOURCE)
        view->space = mx_get_row_major_space(result, plane == MX_SCALE_PLANE ? "block" : "k",
                                             column_count, column_count);
}

static int64_t get_declared_index(const struct mx_plane_view *view,
                                  const struct mx_index_sample *position)
{
    return mx_index_map_apply(&(struct mx_index_map){}, &view->declared, position);
}

/* Returns -1 if the window does not hold it. */
static int get_stored_value(const struct mx_plane_view *view, int64_t index)
{
    const struct mx_quantize_window *window = view->window;
    if (view->plane == MX_SCALE_PLANE)
        return index >= 0 && index < view->declared.index_count ? window->stored_scales[index] : -1;
    const uint64_t offset = (uint64_t)index - window->first_row * window->row_stride;
    return offset < window->row_count * window->row_stride ? window->actual_codes[offset] : -1;
}

static size_t get_window_row(const struct mx_plane_view *view,
                             const struct mx_index_sample *position)
{
    return (size_t)position->coordinates[MX_MATRIX_AXIS] * view->window->result->row_count +
           (size_t)position->coordinates[MX_ROW_AXIS] - view->window->first_row;
}

/* The scale of a block of zeros, and the codes under a NaN scale, may be free choices. */
static bool is_unconstrained(const struct mx_plane_view *view, size_t row, size_t column)
{
    const struct mx_quantize_window *window = view->window;
    const size_t block_size = window->result->block,
                 block = view->plane == MX_SCALE_PLANE ? column : column / block_size;
    if (isnan(window->scale_values[window->expected.scales[row * window->block_count + block]]))
        return view->plane == MX_CODE_PLANE;
    if (view->plane == MX_CODE_PLANE)
        return false;
    for (size_t k = block * block_size;
         k < MX_MIN((block + 1) * block_size, window->result->row_length); k++)
        if (window->element_values[window->expected.codes[row * window->row_stride + k]] != 0)
            return false;
    return true;
}

static bool is_expected_value(const struct mx_plane_view *view, size_t row, size_t column,
                              int value)
{
    const struct mx_quantize_window *window = view->window;
    if (view->plane == MX_SCALE_PLANE)
        return value == window->expected.scales[row * window->block_count + column];
    return value >= 0 &&
           mx_has_same_value(window, (uint8_t)value,
                             window->expected.codes[row * window->row_stride + column]);
}

static uint8_t get_stored_scale(const struct mx_plane_view *view, struct mx_index_sample position)
{
    position.coordinates[MX_COLUMN_AXIS] /= (int64_t)view->window->result->block;
    return view->window->stored_scales[mx_index_map_apply(&(struct mx_index_map){},
                                                          &view->scale_space, &position)];
}

/* Whether `index`, as the mapped index of `position`, explains the stored values. */
static bool explains_position(const struct mx_plane_view *view,
                              const struct mx_index_sample *position, int64_t index)
{
    const struct mx_quantize_window *window = view->window;
    const size_t row = get_window_row(view, position), column_count = get_column_count(view);
    if (view->fault.kind != MX_PLANE_TAKEN_FROM_OTHER && view->fault.kind != MX_PLANE_OTHER_SOURCE)
        return is_expected_value(view, row, (size_t)position->coordinates[MX_COLUMN_AXIS],
                                 get_stored_value(view, index));
    const int value = get_stored_value(view, get_declared_index(view, position));
    const uint64_t offset = (uint64_t)index - window->first_row * column_count;
    if (offset >= window->row_count * column_count)
        return false;
    if (view->fault.kind == MX_PLANE_TAKEN_FROM_OTHER)
        return is_expected_value(view, offset / column_count, offset % column_count, value);
    return mx_is_nearest_code(window, offset, (uint8_t)value, get_stored_scale(view, *position),
                              window->tensor_scales[row]);
}

struct map_samples {
    const struct mx_plane_view *view;
    struct mx_index_sample positions[SAMPLE_COUNT];
};

static bool is_candidate(const void *context, size_t sample, int64_t index)
{
    const struct map_samples *samples = context;
    return explains_position(samples->view, &samples->positions[sample], index);
}

/* Up to two thirds of the samples fail. */
bool mx_fit_plane_map(struct mx_plane_view *view)
{
    const struct mx_quantize_window *window = view->window;
    struct map_samples context = {.view = view};
    const size_t column_count = get_column_count(view), total = window->row_count * column_count;
    /* A stride that is coprime with `total` visits no position twice. */
    size_t stride = (size_t)((double)total * 0.618) | 1, counts[2] = {};
    while (mx_compute_gcd(stride, total) != 1)
        stride++;
    for (size_t i = 0, index = 0; i < MX_MIN(total, SAMPLE_COUNT * MAX_DRAWS_PER_SAMPLE);
         i++, index = (index + stride) % total) {
        const struct mx_index_sample position = mx_make_tensor_sample(
            window->result, window->first_row + index / column_count, index % column_count);
        if (is_unconstrained(view, index / column_count, index % column_count))
            continue;
        const bool fails = !explains_position(
            view, &position, mx_index_map_apply(&(struct mx_index_map){}, &view->space, &position));
        if (counts[fails] < (1 + fails) * SAMPLE_COUNT / 3) {
            context.positions[counts[0] + counts[1]] = position;
            counts[fails]++;
        }
    }
    struct mx_index_fit fit;
    const struct mx_index_samples samples = {.items = context.positions,
                                             .count = counts[0] + counts[1],
                                             .is_candidate = is_candidate,
                                             .context = &context};
    if (!mx_fit_index_map(&view->space, &samples, &fit))
        return false;
    view->fault.map = fit.map;
    return true;
}

struct plane_recheck {
    const struct mx_plane_view *view;
    uint8_t *written_bits; /* for each stored value */
    size_t first_index;    /* of `written_bits` */
    int fill_value;        /* of the values that were never written; -1 until one is seen */
};

static bool is_written(const struct plane_recheck *recheck, int64_t index)
{
    const size_t bit = (size_t)index - recheck->first_index;
    return recheck->written_bits[bit / 8] >> bit % 8 & 1;
}

/* Marks and counts the stored values that the fault puts there. Any of several writers may be last.
 */
static size_t mark_written_values(const struct plane_recheck *recheck)
{
    const struct mx_plane_view *view = recheck->view;
    size_t count = 0;
    for (size_t row = 0; row < view->window->row_count; row++) {
        struct mx_index_sample position =
            mx_make_tensor_sample(view->window->result, view->window->first_row + row, 0);
        for (size_t column = 0; column < get_column_count(view);
             column++, position.coordinates[MX_COLUMN_AXIS]++) {
            const int64_t index = mx_index_map_apply(&view->fault.map, &view->space, &position);
            const size_t bit = (size_t)index - recheck->first_index;
            if (get_stored_value(view, index) < 0 || is_written(recheck, index) ||
                !(explains_position(view, &position, index) || is_unconstrained(view, row, column)))
                continue;
            recheck->written_bits[bit / 8] |= (uint8_t)(1 << bit % 8);
            count++;
        }
    }
    return count;
}

static bool has_fill_value(struct plane_recheck *recheck, const struct mx_index_sample *position)
{
    const int value = get_stored_value(recheck->view, get_declared_index(recheck->view, position));
    recheck->fill_value = recheck->fill_value < 0 ? value : recheck->fill_value;
    return value == recheck->fill_value;
}

static bool is_explained(struct plane_recheck *recheck, const struct mx_index_sample *position)
{
    const struct mx_plane_view *view = recheck->view;
    const int64_t index = mx_index_map_apply(&view->fault.map, &view->space, position);
    if (view->fault.kind != MX_PLANE_STORED_ELSEWHERE)
        return explains_position(view, position, index);
    /* The declared index holds another position's value, or was never written. */
    return (get_stored_value(view, index) < 0 || is_written(recheck, index)) &&
           (is_written(recheck, get_declared_index(view, position)) ||
            has_fill_value(recheck, position));
}

static bool holds_for_block(struct plane_recheck *recheck, size_t row, size_t block,
                            bool (*test)(struct plane_recheck *, const struct mx_index_sample *))
{
    const struct mx_plane_view *view = recheck->view;
    const size_t length = view->plane == MX_SCALE_PLANE ? 1 : view->window->result->block,
                 first = block * length;
    struct mx_index_sample position =
        mx_make_tensor_sample(view->window->result, view->window->first_row + row, first);
    if (is_unconstrained(view, row, first))
        return true;
    for (size_t column = first; column < MX_MIN(first + length, get_column_count(view));
         column++, position.coordinates[MX_COLUMN_AXIS]++)
        if (!test(recheck, &position))
            return false;
    return true;
}

struct mx_plane_score mx_recheck_plane(const struct mx_plane_view *view, size_t max_wrong_count,
                                       bool *is_wrong)
{
    const struct mx_quantize_window *window = view->window;
    const bool has_scales = view->plane == MX_SCALE_PLANE;
    const size_t stored_count =
        has_scales ? (size_t)view->declared.index_count : window->row_count * window->row_stride;
    uint8_t *written_bits = calloc(stored_count / 8 + 1, 1);
    struct plane_recheck recheck = {.view = view,
                                    .written_bits = written_bits,
                                    .fill_value = -1,
                                    .first_index =
                                        has_scales ? 0 : window->first_row * window->row_stride};
    struct mx_plane_score score = {.wrong_count = written_bits ? 0 : max_wrong_count};
    if (written_bits && view->fault.kind == MX_PLANE_STORED_ELSEWHERE)
        score.written_count = mark_written_values(&recheck);
    for (size_t i = 0;
         i < window->row_count * window->block_count && score.wrong_count < max_wrong_count; i++) {
        const size_t row = i / window->block_count, block = i % window->block_count;
        const bool is_right = holds_for_block(&recheck, row, block, is_explained) ||
                              (view->fault.kind == MX_PLANE_UNWRITTEN &&
                               holds_for_block(&recheck, row, block, has_fill_value));
        score.wrong_count += !is_right;
        if (is_wrong)
            is_wrong[i] |= !is_right;
    }
    score.fill_value = recheck.fill_value;
    free(written_bits);
    return score;
}
