/* Region decoding, and vectorized widening and amax loops. */
#include "tensor/compute/values.h"

#include "emu/scalar.h"

typedef int16_t vi16 __attribute__((vector_size(16)));
typedef int32_t vi32 __attribute__((vector_size(16)));
typedef float vf32 __attribute__((vector_size(16)));
typedef uint16_t vu16x4 __attribute__((vector_size(8)));

static const struct mx_keys default_keys = {.nan = MX_ANY};

uint64_t mx_encode_from_double(const struct mx_type *type, double value)
{
    if (type == &mx_types[MX_F32] && value == value) {
        const float rounded = (float)value;
        uint32_t bits;
        memcpy(&bits, &rounded, sizeof bits);
        return bits;
    }
    return mx_emu_encode_ieee_value(mx_float_from_double(value), type, &default_keys);
}

/* Widens whole vectors of f16 or bf16 codes. Returns the number of codes converted. */
static size_t widen_16_bit_codes(bool is_f16, float *values, const uint16_t *codes, size_t count)
{
    size_t i = 0;
    for (vu16x4 code_vector; i + 4 <= count; i += 4) {
        memcpy(&code_vector, codes + i, sizeof code_vector);
        vi32 bits = __builtin_convertvector(code_vector, vi32) << 16;
        if (is_f16) {
            const vi32 magnitude = bits >> 3 & 0x0fffe000;
            bits = (vi32)((vf32)magnitude * 0x1p112f) | ((magnitude >= 0x0f800000) & 0x7f800000) |
                   (bits & INT32_MIN);
        }
        memcpy(values + i, &bits, sizeof bits);
    }
    return i;
}

void mx_convert_codes(const struct mx_type *result_type, void *results,
                      const struct mx_type *code_type, const void *codes, size_t count)
{
    const size_t code_size = mx_get_type_size(code_type),
                 result_size = mx_get_type_size(result_type);
    size_t i = 0;
    if (result_type == code_type) {
        memcpy(results, codes, count * result_size);
        return;
    }
    if (result_type == &mx_types[MX_F32] && code_size == 2)
        i = widen_16_bit_codes(code_type == &mx_types[MX_F16], results, codes, count);
    if (result_type == &mx_types[MX_F32] && code_type == &mx_types[MX_F64])
        for (; i < count; i++)
            ((float *)results)[i] = (float)((const double *)codes)[i];
    for (; i < count; i++)
        mx_store_field(
            results, result_size, i,
            mx_emu_encode_ieee_value(mx_float_decode(code_type, mx_load_field(codes, code_size, i)),
                                     result_type, &default_keys));
}

bool mx_decoder_init(struct mx_decoder *decoder, const struct mx_tensor *tensor,
                     const struct mx_keys *keys, struct mxref_error *error)
{
    const int out = mx_key_is_given(keys, MX_GET_KEY(out)) ? keys->out : MX_F32;
    if (MX_GET_FIXED_BITS(out))
        return MX_FAIL(error,
                       "out must be f32, bf16, f16 or f64 for a tensor, not a fixed-point type");
    *decoder = (struct mx_decoder){.tensor = tensor, .out = &mx_types[out]};
    if (mx_tensor_is_wide(tensor))
        return true;
    const enum mx_operation operation = tensor->format.scale ? MX_DEQUANTIZE : MX_DECODE;
    struct mx_keys section_keys = *keys, layout_keys = mx_tensor_get_keys(tensor);
    if (operation == MX_DECODE)
        mx_key_set(&section_keys, MX_GET_KEY(type), mx_get_unscaled_type_id(tensor->operand));
    else
        mx_keys_override(&section_keys, &layout_keys);
    section_keys = mx_get_effective_keys(operation, &section_keys);
    return mx_section_init(&decoder->section, operation, &section_keys, error);
}

bool mx_decoder_init_with_type(struct mx_decoder *decoder, const struct mx_tensor *tensor,
                               enum mx_type_id out, struct mxref_error *error)
{
    struct mx_keys keys = {0};
    mx_key_set(&keys, MX_GET_KEY(out), out);
    return mx_decoder_init(decoder, tensor, &keys, error);
}

bool mx_decode_region(const struct mx_decoder *decoder, struct mx_worker *worker,
                      struct mx_region region, void *values, struct mxref_error *error)
{
    const struct mx_tensor *tensor = decoder->tensor;
    struct mx_tile_buffer *tile_buffer = &worker->tile_buffers[0];
    if (tensor->format.element == decoder->out)
        return mx_plane_read(&tensor->elements, region, values, &tile_buffer->buffers[0], error);
    if (!mx_tensor_read(tensor, region, tile_buffer, error))
        return false;
    struct mx_batch batch = {.section = &decoder->section,
                             .row_count = region.row_count,
                             .ports = {[MX_X] = tile_buffer->elements, [MX_RESULT] = values}};
    if (tensor->format.scale) {
        batch.ports[MX_X_SCALE] = tile_buffer->scales;
        batch.ports[MX_X_TENSOR] = tensor->tensor_scale ? &tile_buffer->tensor_scale : nullptr;
        return mx_engine_run_rows(worker->engine, &batch, region.column_count, error);
    }
    batch.row_count *= region.column_count;
    if (mx_tensor_is_wide(tensor))
        mx_convert_codes(decoder->out, values, tensor->format.element, tile_buffer->elements,
                         batch.row_count);
    else
        mx_engine_run(worker->engine, &batch);
    return true;
}

/* Advances `i` by pairs of vectors, with a running maximum in each lane. */
#define UPDATE_MAX_MAGNITUDE(vector_type, lane_type)                                               \
    do {                                                                                           \
        const size_t lane_count = sizeof(vector_type) / sizeof(lane_type);                         \
        vector_type maxima[2] = {{0}, {0}}, magnitudes;                                            \
        for (; i + 2 * lane_count <= count; i += 2 * lane_count) {                                 \
            for (size_t k = 0; k < 2; k++) {                                                       \
                memcpy(&magnitudes, (const lane_type *)codes + i + k * lane_count,                 \
                       sizeof magnitudes);                                                         \
                magnitudes &= (lane_type)mask;                                                     \
                const vector_type is_greater =                                                     \
                    (magnitudes > maxima[k]) & ~(magnitudes > (lane_type)type->max_code);          \
                maxima[k] ^= (maxima[k] ^ magnitudes) & is_greater;                                \
            }                                                                                      \
        }                                                                                          \
        for (size_t j = 0; j < 2 * lane_count; j++)                                                \
            max_magnitude =                                                                        \
                MX_MAX(max_magnitude, (uint64_t)maxima[j / lane_count][j % lane_count]);           \
    } while (0)

uint64_t mx_find_max_finite_code(const struct mx_type *type, const void *codes, size_t count)
{
    const uint64_t mask = mx_get_magnitude_mask(type);
    uint64_t max_magnitude = 0;
    size_t i = 0;
    if (type->bit_width == 16)
        UPDATE_MAX_MAGNITUDE(vi16, int16_t);
    else if (type->bit_width == 32)
        UPDATE_MAX_MAGNITUDE(vi32, int32_t);
    for (; i < count; i++) {
        const uint64_t magnitude = mx_load_field(codes, mx_get_type_size(type), i) & mask;
        max_magnitude =
            magnitude > type->max_code ? max_magnitude : MX_MAX(max_magnitude, magnitude);
    }
    return max_magnitude;
}
