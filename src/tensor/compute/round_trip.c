/* The vectorized round trip and comparison of one chunk. */
#include "tensor/compute/round_trip.h"

#include <math.h>

#include "tensor/compute/quantize.h"
#include "tensor/compute/values.h"

constexpr size_t F32_SUM_LENGTH = 1024; /* squares summed in f32 before they move to a double */

typedef float vf32 __attribute__((vector_size(16)));
typedef int32_t vi32 __attribute__((vector_size(16)));

bool mx_round_trip_init(struct mx_round_trip *method, struct mx_keys keys, enum mx_scaling scaling,
                        struct mxref_error *error)
{
    if (mx_is_stochastic(keys.round))
        return MX_FAIL(error, "a tensor has no random words for stochastic rounding");
    const struct mx_format *format = &mx_formats[keys.format];
    method->scaling = scaling;
    method->format = format;
    method->block_size =
        (size_t)(mx_key_is_given(&keys, MX_GET_KEY(block)) ? keys.block : format->block_size);
    method->max_element = (float)mx_decode_to_double(format->element, format->element->max_code);
    if (!mx_key_is_given(&keys, MX_GET_KEY(tensor_scale)))
        mx_key_set(&keys, MX_GET_KEY(tensor_scale), MX_TENSOR_MULTIPLIES);
    mx_key_set(&keys, MX_GET_KEY(type), (int)(format->element - mx_types));
    mx_key_set(&keys, MX_GET_KEY(in), MX_F32);
    const bool is_baseline = scaling != MX_SCALING_BY_FORMAT;
    const enum mx_operation forward = is_baseline ? MX_ENCODE : MX_QUANTIZE;
    const enum mx_operation inverse = is_baseline ? MX_DECODE : MX_DEQUANTIZE;
    const struct mx_keys forward_keys = mx_get_effective_keys(forward, &keys);
    const struct mx_keys inverse_keys = mx_get_effective_keys(inverse, &keys);
    return mx_section_init(&method->forward_section, forward, &forward_keys, error) &&
           mx_section_init(&method->inverse_section, inverse, &inverse_keys, error);
}

double mx_round_trip_count_bits(const struct mx_round_trip *method, const struct mx_tensor *tensor)
{
    const double block_count = (double)(tensor->matrix_count * tensor->row_count *
                                        mx_ceil_divide(tensor->row_length, method->block_size));
    const double scale_bit_count =
        method->scaling == MX_SCALING_PER_MATRIX ? 32 * (double)tensor->matrix_count
        : method->scaling == MX_SCALING_PER_BLOCK
            ? 32 * block_count
            : 8 * block_count + (method->forward_section.keys.tensor_scale ? 32 : 0);
    return (double)mx_shape_count_elements(&tensor->shape) * method->format->element->bit_width +
           scale_bit_count;
}

void mx_round_trip_set_amax(struct mx_round_trip *method, double amax)
{
    const int tensor_scale_kind = method->forward_section.keys.tensor_scale;
    method->tensor_scale =
        tensor_scale_kind ? mx_compute_default_tensor_scale(amax, tensor_scale_kind) : 1;
    for (uint64_t code = 0;
         method->scaling == MX_SCALING_BY_FORMAT && code < MX_ARRAY_SIZE(method->max_magnitudes);
         code++) {
        const float scale = (float)mx_decode_to_double(method->format->scale, code);
        /* A scale of zero flushes its block, and clamps nothing. */
        method->max_magnitudes[code] =
            scale == 0 ? INFINITY
                       : method->max_element * (tensor_scale_kind == MX_TENSOR_DIVIDES
                                                    ? scale / method->tensor_scale
                                                    : scale * method->tensor_scale);
    }
}

static inline vf32 load_vector(const float *values, size_t count)
{
    vf32 vector = {0};
    if (count >= 4)
        memcpy(&vector, values, sizeof vector);
    else
        for (size_t i = 0; i < count; i++)
            vector[i] = values[i];
    return vector;
}

/* Sums for each lane. A zero stays zero, so the zeros gained are the flushed values. */
struct error_sums {
    vf32 squares;
    vi32 clamped_counts, flushed_counts;
};

static inline void accumulate_vector_error(struct error_sums *sums, vf32 value, vf32 result,
                                           float error_scale, float max_magnitude)
{
    const vf32 error = (value - result) * error_scale;
    sums->squares += error * error;
    sums->clamped_counts -= (vf32)((vi32)value & INT32_MAX) > max_magnitude;
    sums->flushed_counts += (value == 0) - (result == 0);
}

static void accumulate_error(struct mx_quantization_error *totals,
                             const struct mx_round_trip *method,
                             const struct mx_round_trip_chunk *chunk)
{
    const float error_scale = chunk->error_scale;
    const size_t column_count = chunk->region.column_count;
    const size_t block_size =
        method->scaling == MX_SCALING_BY_FORMAT ? method->block_size : F32_SUM_LENGTH;
    const uint8_t *scales = chunk->codes->scales;
    const float *values = chunk->values, *results = chunk->results;
    struct error_sums sums = {};
    double noise = 0;
    for (size_t row = 0, pending_count = 0; row < chunk->region.row_count; row++) {
        for (size_t column = 0; column < column_count; column += block_size) {
            const float max_magnitude = method->scaling == MX_SCALING_BY_FORMAT
                                            ? method->max_magnitudes[*scales++]
                                            : INFINITY;
            const size_t count = MX_MIN(block_size, column_count - column);
            size_t k = 0;
            for (; k + 16 <= count; k += 16) {
                struct error_sums partial_sums = {.clamped_counts = sums.clamped_counts,
                                                  .flushed_counts = sums.flushed_counts};
#pragma GCC unroll 4
                for (size_t index = k; index < k + 16; index += 4)
                    accumulate_vector_error(&partial_sums, load_vector(values + index, 4),
                                            load_vector(results + index, 4), error_scale,
                                            max_magnitude);
                sums = (struct error_sums){.squares = sums.squares + partial_sums.squares,
                                           .clamped_counts = partial_sums.clamped_counts,
                                           .flushed_counts = partial_sums.flushed_counts};
            }
            for (; k < count; k += 4)
                accumulate_vector_error(&sums, load_vector(values + k, count - k),
                                        load_vector(results + k, count - k), error_scale,
                                        max_magnitude);
            values += count;
            results += count;
            pending_count += count;
            if (pending_count >= F32_SUM_LENGTH) {
                noise +=
                    (double)sums.squares[0] + sums.squares[1] + sums.squares[2] + sums.squares[3];
                sums.squares = (vf32){0};
                pending_count = 0;
            }
        }
    }
    for (size_t lane = 0; lane < 4; lane++) {
        noise += sums.squares[lane];
        totals->clamped_count += (uint64_t)sums.clamped_counts[lane];
        totals->flushed_count += (uint64_t)sums.flushed_counts[lane];
    }
    totals->noise += noise;
}

static bool run_block_format(const struct mx_round_trip *method,
                             const struct mx_round_trip_chunk *chunk, struct mxref_error *error)
{
    struct mx_tile_buffer *codes = chunk->codes;
    const struct mx_batch batch = {
        .section = &method->inverse_section,
        .row_count = chunk->region.row_count,
        .ports = {[MX_X] = codes->elements,
                  [MX_X_SCALE] = codes->scales,
                  [MX_X_TENSOR] =
                      method->inverse_section.keys.tensor_scale ? &codes->tensor_scale : nullptr,
                  [MX_RESULT] = chunk->results}};
    codes->tensor_scale = method->tensor_scale;
    return mx_quantize_region(chunk->engine, &method->forward_section, (float *)chunk->values,
                              chunk->region, codes, error) &&
           mx_engine_run_rows(chunk->engine, &batch, chunk->region.column_count, error);
}

static inline void scale_values(float *results, const float *values, size_t count, float scale,
                                bool divides)
{
    size_t k = 0;
#pragma GCC unroll 4
    for (; k + 4 <= count; k += 4) {
        const vf32 vector =
            divides ? load_vector(values + k, 4) / scale : load_vector(values + k, 4) * scale;
        memcpy(results + k, &vector, sizeof vector);
    }
    for (; k < count; k++)
        results[k] = divides ? values[k] / scale : values[k] * scale;
}

static float compute_float_scale(const struct mx_round_trip *method,
                                 const struct mx_round_trip_chunk *chunk, size_t row,
                                 const float *values, size_t count)
{
    const struct mx_type *f32 = &mx_types[MX_F32];
    const uint64_t amax_code =
        method->scaling == MX_SCALING_PER_BLOCK
            ? mx_find_max_finite_code(f32, values, count)
            : chunk->matrix_amax_codes[(chunk->region.row + row) / chunk->matrix_row_count];
    const float scale = (float)mx_decode_to_double(f32, amax_code) / method->max_element;
    return MX_MAX(scale, 0x1p-126f);
}

/* Divides the values into the results by new f32 scales, or multiplies the results by those. */
[[gnu::always_inline]] static inline void
apply_float_scales(const struct mx_round_trip *method, const struct mx_round_trip_chunk *chunk,
                   bool divides)
{
    const size_t column_count = chunk->region.column_count;
    const size_t run_length =
        method->scaling == MX_SCALING_PER_BLOCK ? method->block_size : column_count;
    const float *values = divides ? chunk->values : chunk->results;
    float *scale = chunk->float_scales;
    for (size_t row = 0; row < chunk->region.row_count; row++) {
        for (size_t column = 0; column < column_count; column += run_length, scale++) {
            const size_t index = row * column_count + column;
            const size_t count = MX_MIN(run_length, column_count - column);
            if (divides)
                *scale = compute_float_scale(method, chunk, row, values + index, count);
            scale_values(chunk->results + index, values + index, count, *scale, divides);
        }
    }
}

static void run_baseline(const struct mx_round_trip *method,
                         const struct mx_round_trip_chunk *chunk)
{
    const size_t value_count = chunk->region.row_count * chunk->region.column_count;
    const struct mx_batch encode_batch = {
        .section = &method->forward_section,
        .row_count = value_count,
        .ports = {[MX_X] = chunk->results, [MX_RESULT] = chunk->codes->elements}};
    const struct mx_batch decode_batch = {
        .section = &method->inverse_section,
        .row_count = value_count,
        .ports = {[MX_X] = chunk->codes->elements, [MX_RESULT] = chunk->results}};
    apply_float_scales(method, chunk, true);
    mx_engine_run(chunk->engine, &encode_batch);
    mx_engine_run(chunk->engine, &decode_batch);
    apply_float_scales(method, chunk, false);
}

bool mx_round_trip_measure(const struct mx_round_trip *method,
                           const struct mx_round_trip_chunk *chunk,
                           struct mx_quantization_error *totals, struct mxref_error *error)
{
    if (method->scaling != MX_SCALING_BY_FORMAT)
        run_baseline(method, chunk);
    else if (!run_block_format(method, chunk, error))
        return false;
    accumulate_error(totals, method, chunk);
    return true;
}
