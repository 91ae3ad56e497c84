/* Chooses the methods, walks each selected tensor, and sums the errors. */
#include "tensor/compute/quantization_error.h"

#include <math.h>
#include <pthread.h>
#include <stdlib.h>

#include "tensor/compute/quantize.h"
#include "tensor/compute/values.h"

constexpr int MAX_MATRIX_COUNT = 1 << 22;
/* A chunk stays in the cache while it goes through every method. */
constexpr size_t CHUNK_ELEMENT_COUNT = 1 << 14;

struct error_measurement {
    struct mx_round_trip methods[MX_MAX_QUANTIZATION_METHODS];
    size_t method_count;
    struct mx_tensor tensor;
    struct mx_decoder decoder;
    _Atomic uint64_t *matrix_amax_codes, amax_code; /* as f32 codes */
    float error_scale;
    struct mx_tensor_quantization_error *tensor_error; /* guarded by `lock` */
    pthread_mutex_t lock;
};

static float *read_values(const struct error_measurement *measurement, struct mx_worker *worker,
                          struct mx_region region, struct mxref_error *error)
{
    float *values = (float *)mx_buffer_reserve(
        worker->buffers, region.row_count * region.column_count * sizeof *values, error);
    return values && mx_decode_region(&measurement->decoder, worker, region, values, error)
               ? values
               : nullptr;
}

static bool scan_amax(void *context, struct mx_worker *worker, struct mx_region region,
                      struct mxref_error *error)
{
    struct error_measurement *measurement = context;
    const float *values = read_values(measurement, worker, region, error);
    for (size_t row = 0, row_count; values && row < region.row_count; row += row_count) {
        row_count =
            MX_MIN(region.row_count - row, measurement->tensor.row_count -
                                               (region.row + row) % measurement->tensor.row_count);
        const uint64_t amax_code = mx_find_max_finite_code(
            &mx_types[MX_F32], values + row * region.column_count, row_count * region.column_count);
        mx_update_atomic_max(
            &measurement->matrix_amax_codes[(region.row + row) / measurement->tensor.row_count],
            amax_code);
        mx_update_atomic_max(&measurement->amax_code, amax_code);
    }
    return values != nullptr;
}

static void accumulate_errors(struct mx_tensor_quantization_error *total,
                              const struct mx_tensor_quantization_error *partial,
                              size_t method_count, double square_scale)
{
    total->value_count += partial->value_count;
    total->nonfinite_count += partial->nonfinite_count;
    total->signal += partial->signal * square_scale;
    for (size_t i = 0; i < method_count; i++) {
        total->errors[i].bit_count += partial->errors[i].bit_count;
        total->errors[i].noise += partial->errors[i].noise * square_scale;
        total->errors[i].clamped_count += partial->errors[i].clamped_count;
        total->errors[i].flushed_count += partial->errors[i].flushed_count;
    }
}

/* Replaces each non-finite value with zero, and sums the squares. */
static void measure_signal(struct mx_tensor_quantization_error *partial, float *values,
                           float error_scale)
{
    double sums[4] = {0};
    for (size_t i = 0; i < partial->value_count; i++) {
        if (!isfinite(values[i])) {
            values[i] = 0;
            partial->nonfinite_count++;
        }
        sums[i % 4] += (double)values[i] * values[i];
    }
    partial->signal = (sums[0] + sums[1] + sums[2] + sums[3]) * error_scale * error_scale;
}

static bool measure_region(void *context, struct mx_worker *worker, struct mx_region region,
                           struct mxref_error *error)
{
    struct error_measurement *measurement = context;
    struct mx_quantization_error method_errors[MX_MAX_QUANTIZATION_METHODS] = {{0}};
    struct mx_tensor_quantization_error partial = {
        .value_count = region.row_count * region.column_count, .errors = method_errors};
    const size_t chunk_row_count =
        MX_MIN(region.row_count, mx_ceil_divide(CHUNK_ELEMENT_COUNT, region.column_count));
    const size_t chunk_size = chunk_row_count * region.column_count;
    float *values = read_values(measurement, worker, region, error);
    struct mx_tile_buffer codes = {
        .elements = mx_buffer_reserve(&worker->buffers[1], 2 * chunk_size, error)};
    float *results =
        (float *)mx_buffer_reserve(&worker->buffers[2], 2 * chunk_size * sizeof *results, error);
    if (!values || !codes.elements || !results)
        return false;
    codes.scales = (uint8_t *)codes.elements + chunk_size;
    measure_signal(&partial, values, measurement->error_scale);
    for (size_t row = 0; row < region.row_count; row += chunk_row_count) {
        const struct mx_round_trip_chunk chunk = {
            .values = values + row * region.column_count,
            .region = {.row = region.row + row,
                       .row_count = MX_MIN(chunk_row_count, region.row_count - row),
                       .column = region.column,
                       .column_count = region.column_count},
            .matrix_row_count = measurement->tensor.row_count,
            .matrix_amax_codes = measurement->matrix_amax_codes,
            .error_scale = measurement->error_scale,
            .engine = worker->engine,
            .codes = &codes,
            .results = results,
            .float_scales = results + chunk_size};
        for (size_t i = 0; i < measurement->method_count; i++)
            if (!mx_round_trip_measure(&measurement->methods[i], &chunk, &method_errors[i], error))
                return false;
    }
    pthread_mutex_lock(&measurement->lock);
    accumulate_errors(measurement->tensor_error, &partial, measurement->method_count,
                      1 / ((double)measurement->error_scale * measurement->error_scale));
    pthread_mutex_unlock(&measurement->lock);
    return true;
}

static bool measure_tensor(struct error_measurement *measurement, struct mx_work_context work,
                           struct mxref_error *error)
{
    const struct mx_tensor *tensor = &measurement->tensor;
    /* Pairing with this tensor aligns the regions to the blocks of every method. */
    struct mx_tensor blocked_tensor = *tensor;
    blocked_tensor.format = mx_formats[0];
    blocked_tensor.block = measurement->methods[0].block_size;
    [[gnu::cleanup(mx_free_pointer)]] _Atomic uint64_t *matrix_amax_codes =
        mx_allocate(tensor->matrix_count, sizeof *matrix_amax_codes, error);
    measurement->matrix_amax_codes = matrix_amax_codes;
    measurement->amax_code = 0;
    struct mx_tensor_walk walk = {.tensor = tensor,
                                  .paired_tensor = &blocked_tensor,
                                  .region = mx_get_full_region(tensor),
                                  .visit = scan_amax,
                                  .context = measurement};
    if (!matrix_amax_codes ||
        !mx_decoder_init_with_type(&measurement->decoder, tensor, MX_F32, error) ||
        !mx_walk_tensor(mx_disable_progress(work), &walk, error))
        return false;
    const float amax = (float)mx_decode_to_double(&mx_types[MX_F32], measurement->amax_code);
    measurement->error_scale = amax > 0 ? ldexpf(1, MX_MIN(20 - ilogbf(amax), 126)) : 1;
    for (size_t i = 0; i < measurement->method_count; i++) {
        mx_round_trip_set_amax(&measurement->methods[i], amax);
        measurement->tensor_error->errors[i].bit_count =
            mx_round_trip_count_bits(&measurement->methods[i], tensor);
    }
    walk.visit = measure_region;
    return mx_walk_tensor(work, &walk, error);
}

static bool add_method(struct error_measurement *measurement,
                       struct mx_quantization_error_record *record, struct mx_keys keys,
                       enum mx_scaling scaling, struct mxref_error *error)
{
    static const char *const baseline_names[] = {[MX_SCALING_PER_MATRIX] = "per-matrix",
                                                 [MX_SCALING_PER_BLOCK] = "per-block"};
    const struct mx_format *format = &mx_formats[keys.format];
    record->methods[record->method_count++] = (struct mx_quantization_method){
        .format = format->name,
        .scale = scaling != MX_SCALING_BY_FORMAT ? baseline_names[scaling]
                 : mx_has_float_scale(format)    ? format->scale->name
                                                 : MX_GET_KEY(scale)->value_names[keys.scale],
        .scaling = scaling};
    return mx_round_trip_init(&measurement->methods[measurement->method_count++], keys, scaling,
                              error);
}

static bool choose_methods(struct error_measurement *measurement,
                           struct mx_quantization_error_record *record,
                           const struct mx_keys *requested_keys, struct mxref_error *error)
{
    for (int format = 0; format < MX_FORMAT_COUNT; format++) {
        struct mx_keys keys = *requested_keys;
        const bool has_one_rule = mx_has_float_scale(&mx_formats[format]) ||
                                  mx_key_is_given(requested_keys, MX_GET_KEY(scale));
        if (mx_key_is_given(requested_keys, MX_GET_KEY(format)) && requested_keys->format != format)
            continue;
        mx_key_set(&keys, MX_GET_KEY(format), format);
        for (int rule = 0;
             has_one_rule ? rule == 0 : MX_GET_KEY(scale)->value_names[rule] != nullptr; rule++) {
            if (!has_one_rule)
                mx_key_set(&keys, MX_GET_KEY(scale), rule);
            if (!add_method(measurement, record, keys, MX_SCALING_BY_FORMAT, error))
                return false;
        }
        if (!add_method(measurement, record, keys, MX_SCALING_PER_MATRIX, error) ||
            !add_method(measurement, record, keys, MX_SCALING_PER_BLOCK, error))
            return false;
    }
    return true;
}

static bool open_tensor(struct mx_tensor *tensor,
                        const struct mx_quantization_error_request *request,
                        const struct mx_tensor_entry *entry, struct mxref_error *error)
{
    if (!mx_input_resolve_tensor(request->input, entry, tensor, error))
        return false;
    if (!mx_tensor_is_wide(tensor))
        return MX_FAIL(error, "'%s' is %s already: dequantize it first",
                       mx_sanitize_name(entry->name).text, tensor->format.name);
    return tensor->matrix_count <= MAX_MATRIX_COUNT ||
           MX_FAIL(error, "'%s' has more than %d matrices", mx_sanitize_name(entry->name).text,
                   MAX_MATRIX_COUNT);
}

/* Validates every selected tensor before the first is measured, and sets the progress total. */
static bool check_request(const struct mx_quantization_error_request *request, size_t method_count,
                          struct mx_work_context work, struct mxref_error *error)
{
    const struct mx_input *input = request->input;
    size_t tensor_count = 0;
    for (size_t i = 0; i < input->entry_count; i++) {
        const struct mx_tensor_entry *entry = &input->entries[i];
        if (mx_entry_match(entry, request->patterns) &&
            !(request->excluded_patterns && mx_entry_match(entry, request->excluded_patterns)) &&
            !mx_check_entry_scales(input, entry, error))
            return false;
        if (!mx_is_selected_for_quantize(input, entry, request->patterns,
                                         request->excluded_patterns))
            continue;
        struct mx_tensor tensor;
        if (!open_tensor(&tensor, request, entry, error))
            return false;
        const size_t value_count = mx_shape_count_elements(&tensor.shape);
        mx_add_progress_total(work, value_count);
        tensor_count += value_count > 0;
        if (tensor_count * method_count > MX_MAX_QUANTIZATION_ERRORS)
            return MX_FAIL(error,
                           "the report exceeds the limit of %d rows; select fewer with --tensor, "
                           "--format or --scale",
                           MX_MAX_QUANTIZATION_ERRORS);
    }
    return tensor_count > 0 ||
           MX_FAIL(error, "%s has no %swide tensor with values; 'mxref tensor list' shows them",
                   input->path.text, request->patterns ? "matching " : "");
}

static bool measure_tensors(struct error_measurement *measurement,
                            struct mx_quantization_error_record *record,
                            struct mx_work_context work,
                            const struct mx_quantization_error_request *request,
                            struct mxref_error *error)
{
    const struct mx_input *input = request->input;
    for (size_t i = 0; i < input->entry_count; i++) {
        const struct mx_tensor_entry *entry = &input->entries[i];
        if (!mx_is_selected_for_quantize(input, entry, request->patterns,
                                         request->excluded_patterns))
            continue;
        if (!open_tensor(&measurement->tensor, request, entry, error))
            return false;
        if (mx_shape_count_elements(&measurement->tensor.shape) == 0)
            continue;
        measurement->tensor_error = &record->tensors[record->tensor_count++];
        *measurement->tensor_error = (struct mx_tensor_quantization_error){
            .name = strdup(entry->name),
            .shape = measurement->tensor.shape,
            .errors = mx_allocate(measurement->method_count,
                                  sizeof *measurement->tensor_error->errors, error)};
        if (!measurement->tensor_error->name || !measurement->tensor_error->errors)
            return MX_FAIL(error, "out of memory");
        if (!measure_tensor(measurement, work, error))
            return false;
        accumulate_errors(&record->total, measurement->tensor_error, measurement->method_count, 1);
    }
    return true;
}

bool mx_measure_quantization_error(struct mx_quantization_error_record *record,
                                   struct mx_work_context work,
                                   const struct mx_quantization_error_request *request,
                                   struct mxref_error *error)
{
    [[gnu::cleanup(mx_free_pointer)]] struct error_measurement *measurement =
        mx_allocate(1, sizeof *measurement, error);
    record->tensors = mx_allocate(request->input->entry_count, sizeof *record->tensors, error);
    record->total.errors =
        mx_allocate(MX_MAX_QUANTIZATION_METHODS, sizeof(struct mx_quantization_error), error);
    if (!measurement || !record->tensors || !record->total.errors)
        return false;
    measurement->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    return choose_methods(measurement, record, &request->keys, error) &&
           check_request(request, measurement->method_count, work, error) &&
           measure_tensors(measurement, record, work, request, error);
}

void mx_quantization_error_record_free(struct mx_quantization_error_record *record)
{
    for (size_t i = 0; i < record->tensor_count; i++) {
        free(record->tensors[i].name);
        free(record->tensors[i].errors);
    }
    free(record->tensors);
    free(record->total.errors);
    *record = (struct mx_quantization_error_record){0};
}

struct mx_quantization_metrics
mx_get_quantization_metrics(const struct mx_tensor_quantization_error *tensor, size_t method_index)
{
    const struct mx_quantization_error *totals = &tensor->errors[method_index];
    const double value_count = (double)tensor->value_count;
    const double relative_error = totals->noise == 0 ? 0 : sqrt(totals->noise / tensor->signal);
    return (struct mx_quantization_metrics){
        .bits_per_value = totals->bit_count / value_count,
        .relative_error = relative_error,
        .sqnr = 0 - 20 * log10(relative_error),
        .clamped_fraction = (double)totals->clamped_count / value_count,
        .flushed_fraction = (double)totals->flushed_count / value_count};
}
