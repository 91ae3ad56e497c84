/* Vector dequantize, and decode as the dequantization of one long block whose scale is 1. */
#include <float.h>

#include "emu/blocks.h"
#include "emu/nvfp4.h"
#include "emu/vector/decoder.h"
#include "emu/vector/encoder.h"

constexpr int ROWS_PER_TILE = 64; /* the bits of `fallback_mask` */
constexpr int CODES_PER_TILE = 4096;
constexpr int PREFETCH_DISTANCE = 2048;

struct vector_dequantizer {
    struct vector_decoder decoder;
    struct vector_encoder f16;
    int32_t min_input, min_output; /* the bits below which a magnitude is flushed */
    bool has_exact_product;        /* it must not be rounded to f32 before `out` */
    uint64_t nan[2];
};

/* An element is multiplied by `exact`, with no rounding, and then by `rounded`. */
struct block_factors {
    float exact, rounded;
};

static struct vector_dequantizer make_dequantizer(const struct mx_section *section)
{
    const struct mx_keys *keys = &section->keys;
    const struct mx_type *input_type = section->ports[MX_X].type,
                         *output_type = section->ports[MX_RESULT].type;
    return (struct vector_dequantizer){
        .decoder = make_decoder(input_type),
        .f16 = make_nearest_encoder(&mx_types[MX_F16]),
        .min_input = keys->flush & MX_FLUSH_IN && !input_type->is_integer
                         ? get_f32_power_bits(mx_get_min_exponent(input_type))
                         : 0,
        .min_output = keys->flush & MX_FLUSH_OUT && output_type->bit_width < 64
                          ? 1 << output_type->fraction_bits
                          : 0,
        .has_exact_product =
            !mx_emu_has_f32_order(keys) && (keys->tensor_scale || output_type->bit_width == 64),
        .nan = {mx_get_nan_code(output_type, keys, false),
                mx_get_nan_code(output_type, keys, true)}};
}

MX_INLINE void store_doubles(const struct vector_dequantizer *dequantizer, bool is_fast_path,
                             char *out, vf32 element, float factor)
{
    UNROLLED
    for (int half = 0; half < 2; half++) {
        vf64 x = dequantizer->has_exact_product ? widen_f32(element, half) * (double)factor
                                                : widen_f32(element * factor, half);
        vi64 is_nan = (vi64)abs_f64(x) > (vi64)broadcast_f64(__builtin_inf());
        if (!is_fast_path && pack_mask_i64(is_nan)) {
            vu64 is_negative = (vu64)(widen_i32((vi32)element, half) < 0);
            x = select_f64(
                is_nan,
                (vf64)((is_negative & dequantizer->nan[1]) | (~is_negative & dequantizer->nan[0])),
                x);
        }
        memcpy(out + half * sizeof x, &x, sizeof x);
    }
}

MX_INLINE vi32 encode_product(const struct vector_dequantizer *dequantizer, int out, vf32 element,
                              float factor)
{
    vi32 bits = (vi32)(element * factor);
    if (out == MX_F32)
        return bits;
    vi32 magnitude = min_i32(bits & F32_MAGNITUDE_MASK, broadcast_i32(F32_INF));
    if (dequantizer->has_exact_product) { /* rounded to odd on the way */
        vi32 error = (vi32)fma_f32(element, broadcast_f32(factor), -(vf32)bits);
        vi32 is_inexact = (error & F32_MAGNITUDE_MASK) != 0;
        magnitude = (magnitude + (is_inexact & (error ^ bits) >> 31)) | (is_inexact & 1);
    }
    magnitude = out == MX_F16 ? encode_nearest_magnitude(&dequantizer->f16, magnitude,
                                                         dequantizer->f16.overflow_value) &
                                    INT16_MAX
                              : (magnitude + INT16_MAX + (magnitude >> 16 & 1)) >> 16;
    return magnitude | (shift_right(bits, 16) & 0x8000);
}

/* `is_fast_path` means that the block has no Inf or NaN, and that nothing is flushed. */
MX_INLINE void dequantize_block(const struct vector_dequantizer *dequantizer,
                                enum code_layout layout, int out, bool is_fast_path,
                                const uint8_t *codes, char *values, size_t block_size,
                                struct block_factors factors)
{
    const size_t field_size = out == MX_F64 ? 8 : out == MX_F32 ? 4 : 2;
    FOR_EACH_VECTOR (lane, block_size) {
        vf32 element = decode_lanes(&dequantizer->decoder, layout, load_lanes(codes + lane, 1));
        vi32 is_negative = (vi32)element >> 31;
        prefetch(values, lane * field_size + PREFETCH_DISTANCE);
        if (!is_fast_path && dequantizer->min_input)
            element = flush_below(element, dequantizer->min_input);
        if (!is_fast_path && factors.exact != 1)
            element *= factors.exact;
        if (out == MX_F64) {
            store_doubles(dequantizer, is_fast_path, values + lane * field_size, element,
                          factors.rounded);
            continue;
        }
        vi32 code = encode_product(dequantizer, out, element, factors.rounded);
        if (!is_fast_path && dequantizer->min_output) {
            int32_t magnitude = field_size == 4 ? INT32_MAX : INT16_MAX;
            code &= ((code & magnitude) >= dequantizer->min_output) | ~magnitude;
        }
        if (!is_fast_path) {
            vi32 magnitude = (vi32)(element * factors.rounded) & F32_MAGNITUDE_MASK;
            if (__builtin_expect(is_any_above(magnitude, F32_INF), 0))
                code =
                    select_i32(magnitude > F32_INF,
                               select_i32(is_negative, broadcast_i32((int32_t)dequantizer->nan[1]),
                                          broadcast_i32((int32_t)dequantizer->nan[0])),
                               code);
        }
        store_lanes(values + lane * field_size, field_size, code);
    }
}

/* The factors of up to ROWS_PER_TILE rows. `fallback_mask` marks the rows for the scalar path. */
struct dequantize_tile {
    size_t first_row, row_count;
    uint64_t fallback_mask;
    bool is_fast_path;
    alignas(VECTOR_BYTES) float exact[ROWS_PER_TILE], rounded[ROWS_PER_TILE];
};

static void read_factors(const struct mx_batch *batch, struct dequantize_tile *tile)
{
    const struct mx_keys *keys = &batch->section->keys;
    const struct vector_decoder decoder = make_decoder(batch->section->ports[MX_X_SCALE].type);
    const uint8_t *codes = mx_get_row(batch, MX_X_SCALE, tile->first_row);
    uint8_t padded[ROWS_PER_TILE];
    if (tile->row_count % LANE_COUNT)
        codes = memcpy(memset(padded, 0, sizeof padded), codes, tile->row_count);
    vi32 is_nan = broadcast_i32(0);
    tile->fallback_mask = 0;
    for (size_t i = 0; i < tile->row_count; i += LANE_COUNT) {
        vi32 scale = (vi32)decode_lanes(&decoder, decoder.layout, load_lanes(codes + i, 1));
        store_lanes(tile->exact + i, 4, broadcast_i32(get_f32_power_bits(0)));
        store_lanes(tile->rounded + i, 4, scale);
        is_nan |= scale > F32_INF;
        if (keys->beyond_f32 == MX_BEYOND_SAT)
            tile->fallback_mask |= (uint64_t)pack_mask(scale > get_f32_power_bits(110)) << i;
    }
    tile->is_fast_path = !pack_mask(is_nan) && !keys->flush && keys->order != MX_ORDER_TRITON;
    if (!keys->tensor_scale)
        return;
    const float *tensor_scales = mx_get_row(batch, MX_X_TENSOR, tile->first_row);
    for (size_t i = 0; i < tile->row_count; i++) {
        tile->fallback_mask |= (uint64_t)!is_tensor_scale_in_fast_range(tensor_scales[i]) << i;
        if (keys->order == MX_ORDER_TRITON && tile->rounded[i] <= FLT_MAX) {
            tile->exact[i] = tile->rounded[i];
            tile->rounded[i] = tensor_scales[i];
        } else {
            tile->rounded[i] =
                (float)mx_emu_compute_block_factor(keys, tile->rounded[i], tensor_scales[i]);
        }
    }
}

MX_INLINE void dequantize_tile(const struct vector_dequantizer *source,
                               const struct mx_batch *batch, const struct dequantize_tile *tile,
                               enum code_layout layout, int out, bool is_fast_path,
                               size_t block_size)
{
    const struct vector_dequantizer dequantizer = *source;
    const size_t row_size = mx_get_row_size(&batch->section->ports[MX_RESULT]),
                 row_count = tile->row_count;
    const uint8_t *codes = mx_get_row(batch, MX_X, tile->first_row);
    char *values = mx_get_row(batch, MX_RESULT, tile->first_row);
    for (size_t i = 0; i < row_count; i++)
        dequantize_block(&dequantizer, layout, out, is_fast_path, codes + i * block_size,
                         values + i * row_size, block_size,
                         (struct block_factors){tile->exact[i], tile->rounded[i]});
}

MX_INLINE void run_tile_for_type(const struct vector_dequantizer *dequantizer,
                                 const struct mx_batch *batch, const struct dequantize_tile *tile,
                                 int out, size_t block_size)
{
    enum code_layout layout = dequantizer->decoder.layout;
    if (layout == LAYOUT_FLOAT_WITH_SPECIALS &&
        !may_have_specials(&dequantizer->decoder, mx_get_row(batch, MX_X, tile->first_row),
                           tile->row_count * block_size))
        layout = LAYOUT_FINITE_FLOAT;
    if (!tile->is_fast_path || (layout != LAYOUT_FINITE_FLOAT && layout != LAYOUT_INTEGER))
        dequantize_tile(dequantizer, batch, tile, layout, out, false, block_size);
    else if (layout == LAYOUT_INTEGER)
        dequantize_tile(dequantizer, batch, tile, LAYOUT_INTEGER, out, true, block_size);
    else if (block_size == 32)
        dequantize_tile(dequantizer, batch, tile, LAYOUT_FINITE_FLOAT, out, true, 32);
    else if (block_size == 16)
        dequantize_tile(dequantizer, batch, tile, LAYOUT_FINITE_FLOAT, out, true, 16);
    else
        dequantize_tile(dequantizer, batch, tile, LAYOUT_FINITE_FLOAT, out, true, block_size);
}

static void run_tile(const struct vector_dequantizer *dequantizer, const struct mx_batch *batch,
                     const struct dequantize_tile *tile, size_t block_size)
{
    const int out = batch->section->keys.out;
    if (out == MX_F32)
        run_tile_for_type(dequantizer, batch, tile, MX_F32, block_size);
    else if (out == MX_BF16)
        run_tile_for_type(dequantizer, batch, tile, MX_BF16, block_size);
    else if (out == MX_F16)
        run_tile_for_type(dequantizer, batch, tile, MX_F16, block_size);
    else
        run_tile_for_type(dequantizer, batch, tile, MX_F64, block_size);
}

bool BUILD_SYMBOL(dequantize)(const struct mx_batch *batch)
{
    const size_t block_size = batch->section->ports[MX_X].lane_count;
    if (block_size < LANE_COUNT)
        return false;
    const struct vector_dequantizer dequantizer = make_dequantizer(batch->section);
    struct dequantize_tile tile;
    for (tile.first_row = 0; tile.first_row < batch->row_count; tile.first_row += tile.row_count) {
        tile.row_count = MX_MIN(ROWS_PER_TILE, batch->row_count - tile.first_row);
        read_factors(batch, &tile);
        run_tile(&dequantizer, batch, &tile, block_size);
        run_scalar_rows(mx_emu_dequantize, batch, tile.first_row,
                        tile.fallback_mask & mx_make_low_mask((int)tile.row_count));
    }
    return true;
}

bool BUILD_SYMBOL(decode)(const struct mx_batch *batch)
{
    if (batch->row_count < LANE_COUNT)
        return false;
    const struct vector_dequantizer dequantizer = make_dequantizer(batch->section);
    struct dequantize_tile tile = {
        .row_count = 1, .is_fast_path = !batch->section->keys.flush, .exact = {1}, .rounded = {1}};
    for (size_t next_row = 0; next_row < batch->row_count; next_row += CODES_PER_TILE) {
        tile.first_row = MX_MIN(next_row, batch->row_count - LANE_COUNT);
        run_tile(&dequantizer, batch, &tile,
                 MX_MIN(CODES_PER_TILE, batch->row_count - tile.first_row));
    }
    return true;
}
