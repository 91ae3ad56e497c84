/* Loads the rows around a quantizer's first failure. */
#include "tensor/diagnose/quantize_window.h"

#include <math.h>

#include "tensor/compute/quantize.h"
#include "tensor/compute/values.h"
#include "tensor/diagnose/row_cache.h"

constexpr size_t MAX_WINDOW_ELEMENTS = 1 << 21;

/* The rows from `i` on that share one matrix, and so one tensor scale. */
static struct mx_region get_run(const struct mx_quantize_window *window, size_t i, size_t length)
{
    const size_t row = window->first_row + i, matrix_row_count = window->result->row_count;
    return (struct mx_region){
        .row = row,
        .row_count = MX_MIN(window->row_count - i, matrix_row_count - row % matrix_row_count),
        .column_count = length};
}

static bool read_elements(struct mx_quantize_window *window, const struct mx_tensor *tensor,
                          size_t length, void *elements)
{
    struct mxref_error ignored_error;
    const size_t row_size = length * tensor->elements.field_size;
    for (size_t i = 0; i < window->row_count; i += get_run(window, i, length).row_count) {
        const struct mx_region run = get_run(window, i, length);
        if (!mx_tensor_read(tensor, run, &window->tile_buffer, &ignored_error))
            return false;
        memcpy((char *)elements + i * row_size, window->tile_buffer.elements,
               run.row_count * row_size);
    }
    return true;
}

bool mx_read_window_codes(struct mx_quantize_window *window, const struct mx_tensor *tensor)
{
    return read_elements(window, tensor, window->row_stride, window->actual_codes);
}

bool mx_quantize_window_source(struct mx_quantize_window *window, char *source)
{
    struct mxref_error ignored_error;
    struct mx_tile_buffer *buffer = &window->tile_buffer;
    const size_t length = window->result->row_length,
                 row_size = length * window->failure->source->elements.field_size;
    for (size_t i = 0; i < window->row_count; i += get_run(window, i, length).row_count) {
        const struct mx_region run = get_run(window, i, length);
        if (!mx_tile_buffer_reserve(buffer, window->result, run, &ignored_error))
            return false;
        buffer->tensor_scale = window->tensor_scales[i];
        if (!mx_quantize_region(window->engine, window->failure->section, source + i * row_size,
                                run, buffer, &ignored_error))
            return false;
        memcpy(window->expected.scales + i * window->block_count, buffer->scales,
               run.row_count * window->block_count);
        for (size_t j = 0; j < run.row_count; j++)
            memcpy(window->expected.codes + (i + j) * window->row_stride,
                   (char *)buffer->elements + j * length, length);
    }
    return true;
}

bool mx_read_window_tensor_scales(struct mx_quantize_window *window)
{
    struct mxref_error ignored_error;
    for (size_t i = 0; i < window->row_count; i++)
        if (!mx_read_row_tensor_scale(window->result, window->first_row + i,
                                      &window->tensor_scales[i], &ignored_error))
            return false;
    return true;
}

bool mx_set_default_tensor_scales(struct mx_quantize_window *window)
{
    const struct mx_tensor *source = window->failure->source;
    const size_t length = window->result->row_length;
    bool has_changed = false;
    for (size_t i = 0, count; i < window->row_count; i += count) {
        count = get_run(window, i, length).row_count;
        const uint64_t max_code = mx_find_max_finite_code(
            source->format.element, window->source + i * length * source->elements.field_size,
            count * length);
        const float scale = mx_compute_default_tensor_scale(
            mx_decode_to_double(source->format.element, max_code), window->result->tensor_scale);
        has_changed |= scale != window->tensor_scales[i];
        for (size_t j = i; j < i + count; j++)
            window->tensor_scales[j] = scale;
    }
    return has_changed;
}

bool mx_quantize_window_init(struct mx_quantize_window *window, struct mx_engine engine,
                             const struct mx_failed_quantization *failure)
{
    const struct mx_tensor *result = failure->result;
    const size_t total_row_count = result->matrix_count * result->row_count;
    *window = (struct mx_quantize_window){.failure = failure,
                                          .result = result,
                                          .engine = engine,
                                          .row_stride = mx_get_padded_length(result),
                                          .block_count =
                                              mx_tensor_count_scales(result, result->row_length)};
    const size_t row_count = window->row_count =
        MX_MIN(total_row_count, MAX_WINDOW_ELEMENTS / window->row_stride);
    struct mxref_error ignored_error;
    if (row_count == 0)
        return false;
    window->first_row =
        MX_MIN(failure->row - MX_MIN(failure->row, row_count / 2), total_row_count - row_count);
    window->source = mx_allocate(row_count * result->row_length,
                                 failure->source->elements.field_size, &ignored_error);
    window->tensor_scales = mx_allocate(row_count, sizeof *window->tensor_scales, &ignored_error);
    window->expected.codes = mx_allocate(row_count, window->row_stride, &ignored_error);
    window->expected.scales = mx_allocate(row_count, window->block_count, &ignored_error);
    window->actual_codes = mx_allocate(row_count, window->row_stride, &ignored_error);
    window->stored_scales = mx_read_stored_scales(result);
    mx_fill_code_values(result->format.element, window->element_values);
    mx_fill_code_values(result->format.scale, window->scale_values);
    return window->source && window->tensor_scales && window->expected.codes &&
           window->expected.scales && window->actual_codes && window->stored_scales &&
           read_elements(window, failure->source, result->row_length, window->source) &&
           mx_read_window_codes(window, result) && mx_read_window_tensor_scales(window) &&
           mx_quantize_window_source(window, window->source);
}

void mx_quantize_window_free(struct mx_quantize_window *window)
{
    free(window->source);
    free(window->tensor_scales);
    free(window->expected.codes);
    free(window->expected.scales);
    free(window->actual_codes);
    free(window->stored_scales);
    mx_tile_buffer_free(&window->tile_buffer);
}

bool mx_is_nearest_code(const struct mx_quantize_window *window, size_t index, uint8_t code,
                        uint8_t scale_code, float tensor_scale)
{
    const struct mx_tensor *source = window->failure->source;
    const struct mx_type *type = window->result->format.element;
    const double factor =
        window->result->tensor_scale == MX_TENSOR_DIVIDES ? 1.0 / tensor_scale : tensor_scale;
    const double x =
        mx_decode_to_double(source->format.element,
                            mx_load_field(window->source, source->elements.field_size, index)) /
        (window->scale_values[scale_code] * factor);
    const double value = window->element_values[code];
    if (isnan(window->scale_values[scale_code]))
        return true;
    if (!isfinite(value))
        return !(fabs(x) <= window->element_values[type->max_code]);
    if (!isfinite(x))
        return window->scale_values[scale_code] == 0
                   ? value == 0
                   : value == copysign(window->element_values[type->max_code], x) && isinf(x);
    /* The adjacent values have the adjacent codes, or are the smallest of either sign. A
     * quantizer need not use INT8's -2. */
    const double neighbours[] = {window->element_values[(uint8_t)(code + 1)],
                                 window->element_values[(uint8_t)(code - 1)],
                                 window->element_values[1], -window->element_values[1]};
    for (size_t i = 0; i < MX_ARRAY_SIZE(neighbours); i++)
        if (fabs(neighbours[i]) <= window->element_values[type->max_code] &&
            fabs(x - neighbours[i]) < fabs(x - value) - fabs(value) * 0x1p-20)
            return false;
    return true;
}
