/* Vector quantize. For each tile of blocks: the maxima, then the scales, then the elements. */
#include "emu/blocks.h"
#include "emu/nvfp4.h"
#include "emu/private.h"
#include "emu/vector/decoder.h"
#include "emu/vector/inputs.h"

constexpr int BLOCKS_PER_TILE = 64; /* the bits of `fallback_mask` */
constexpr int MAX_RUN_LENGTH = 4;   /* vectors that are stored together */
constexpr int CACHE_LINE_SIZE = 64;

/* How an input is divided by its scale. */
enum quotient_method {
    QUOTIENT_POWER_OF_TWO,
    QUOTIENT_EXACT,
    QUOTIENT_F32_ORDER
};

struct vector_quantizer {
    const struct mx_batch *batch;
    const struct mx_keys *keys;
    const struct mx_format *format;
    size_t block_size;
    enum quotient_method method;
    struct vector_encoder encoder;
    int32_t lower_threshold, upper_threshold; /* the scale rule, on a float's fraction */
    int32_t min_scale, zero_scale;
    bool has_rounded_inputs;
};

struct quantize_tile {
    size_t first_row, block_count;
    const float *values;
    float tensor_scale;
    const struct mx_type *quotient_type; /* of the elements' mx_f32_order */
    uint64_t fallback_mask;              /* the blocks for the scalar path */
    uint64_t zero_scale_mask;            /* the blocks whose scale is zero */
    alignas(VECTOR_BYTES) float divisors[BLOCKS_PER_TILE], factors[BLOCKS_PER_TILE];
    uint8_t scale_codes[BLOCKS_PER_TILE];
};

MX_INLINE vi32 find_block_maxima(const struct quantize_tile *tile, size_t first_block,
                                 size_t block_size, bool is_full)
{
    vi32 maxima[LANE_COUNT];
    UNROLLED
    for (size_t i = 0; i < LANE_COUNT; i++) {
        const float *values =
            tile->values +
            (is_full ? first_block + i : MX_MIN(first_block + i, tile->block_count - 1)) *
                block_size;
        maxima[i] = load_lanes(values + block_size - LANE_COUNT, 4) & F32_MAGNITUDE_MASK;
        for (size_t lane = 0; lane + LANE_COUNT < block_size; lane += LANE_COUNT)
            maxima[i] = max_i32(maxima[i], load_lanes(values + lane, 4) & F32_MAGNITUDE_MASK);
    }
    UNROLLED
    for (size_t count = LANE_COUNT / 2; count > 0; count /= 2) {
        UNROLLED
        for (size_t i = 0; i < count; i++)
            maxima[i] = fold_maxima(maxima[2 * i], maxima[2 * i + 1], count == 1);
    }
    return maxima[0];
}

/*
 * magnitude / (scale * tensor_scale), or magnitude * tensor_scale / scale if `is_inverse`, given an
 * approximate `factor`. The estimate is rounded to 20 bits, so that its product with `scale` is
 * exact, and then moved one ulp toward the true quotient.
 */
MX_INLINE vi32 compute_exact_quotient(vi32 magnitude, vf32 factor, vf32 scale, float tensor_scale,
                                      bool is_inverse)
{
    vi32 estimate =
        (min_i32((vi32)((vf32)magnitude * factor), broadcast_i32(get_f32_power_bits(20))) + 8) &
        ~15;
    vf32 minus_product = (vf32)estimate * -scale;
    vf32 remainder = is_inverse
                         ? fma_f32((vf32)magnitude, broadcast_f32(tensor_scale), minus_product)
                         : fma_f32(minus_product, broadcast_f32(tensor_scale), (vf32)magnitude);
    return estimate + max_i32(min_i32((vi32)remainder, broadcast_i32(1)), broadcast_i32(-1));
}

/* Whether rounding the f64 input may have moved `quotient` across a rounding boundary. */
MX_INLINE vi32 is_near_boundary(vi32 magnitude, vi32 quotient)
{
    return -(magnitude & 1) & (((quotient + 2) & 0x3fff8) == 0);
}

MX_INLINE vf32 compute_quotient_factor(vf32 scale, float tensor_scale, bool is_inverse)
{
    return is_inverse ? tensor_scale / scale : 1 / (scale * tensor_scale);
}

/* Rounds magnitudes to bf16 or f16: to nearest even, or Inf. */
MX_INLINE vf32 round_to_narrow_type(vf32 x, const struct mx_type *type)
{
    const int shift = F32_FRACTION_BITS - type->fraction_bits;
    const int32_t ulp = 1 << shift;
    vi32 bits = min_i32((vi32)x & F32_MAGNITUDE_MASK, broadcast_i32(F32_INF));
    vi32 rounded = (bits + (ulp / 2 - 1) + (shift_right(bits, shift) & 1)) & -ulp;
    if (type == &mx_types[MX_BF16]) /* it has the exponent range of f32 */
        return (vf32)rounded;
    /* The f32 ulp of `offset` is the quantum of the type's subnormals. */
    const vf32 offset = (vf32)broadcast_i32(get_f32_power_bits(mx_get_min_exponent(type) + shift));
    rounded = select_i32(bits < get_f32_power_bits(mx_get_min_exponent(type)),
                         (vi32)(x + offset - offset), rounded);
    return (vf32)select_i32(rounded >= get_f32_power_bits(mx_get_max_exponent(type) + 1),
                            broadcast_i32(F32_INF), rounded);
}

MX_INLINE vi32 apply_f32_order(vi32 magnitude, struct mx_f32_order order)
{
    vf32 x = order.divisor == 1 ? (vf32)magnitude : (vf32)magnitude / order.divisor;
    if (order.second_divisor != 1)
        x /= order.second_divisor;
    if (order.quotient_type)
        x = round_to_narrow_type(x, order.quotient_type);
    return (vi32)(x * order.factor);
}

MX_INLINE vi32 is_near_threshold(vi32 fraction, int32_t threshold)
{
    return -(fraction & 1) & ((vu32)(fraction - threshold + 1) <= 2);
}

MX_INLINE vi32 compute_power_scales(const struct vector_quantizer *quantizer, vi32 amax,
                                    vi32 *fallback_mask)
{
    int max_exponent = mx_get_max_exponent(quantizer->format->element);
    vi32 fraction = amax & F32_FRACTION_MASK;
    vi32 code = (amax >> F32_FRACTION_BITS) - max_exponent -
                (fraction >= quantizer->upper_threshold) + (fraction < quantizer->lower_threshold);
    if (quantizer->has_rounded_inputs)
        *fallback_mask |= is_near_threshold(fraction, quantizer->upper_threshold) |
                          is_near_threshold(fraction, quantizer->lower_threshold);
    if (max_exponent == 0) /* only then can a subnormal amax exceed the minimum scale */
        *fallback_mask |= (amax != 0) & (amax <= F32_FRACTION_MASK);
    *fallback_mask |= code >= (int32_t)quantizer->format->scale->max_code;
    return max_i32(code, broadcast_i32(0));
}

MX_INLINE vi32 compute_float_scales(const struct vector_quantizer *quantizer, float tensor_scale,
                                    vi32 amax, vi32 *fallback_mask)
{
    const struct vector_encoder encoder = make_nearest_encoder(quantizer->format->scale);
    bool is_inverse = quantizer->keys->tensor_scale == MX_TENSOR_DIVIDES;
    vf32 max_element = (vf32)broadcast_i32(quantizer->encoder.max_value);
    vi32 quotient =
        quantizer->method == QUOTIENT_EXACT
            ? compute_exact_quotient(amax,
                                     compute_quotient_factor(max_element, tensor_scale, is_inverse),
                                     max_element, tensor_scale, is_inverse)
            : apply_f32_order(amax,
                              mx_emu_get_scale_order(quantizer->batch->section, tensor_scale));
    if (quantizer->has_rounded_inputs)
        *fallback_mask |= is_near_boundary(amax, quotient);
    vi32 code =
        encode_nearest_magnitude(&encoder, quotient & F32_MAGNITUDE_MASK, encoder.max_value) &
        UINT8_MAX;
    code = max_i32(code, broadcast_i32(quantizer->min_scale));
    return select_i32(code == 0, broadcast_i32(quantizer->zero_scale), code);
}

MX_INLINE void choose_scales(const struct vector_quantizer *quantizer, struct quantize_tile *tile,
                             size_t block_size, bool is_full)
{
    const struct vector_decoder decoder = make_decoder(quantizer->format->scale);
    for (size_t first_block = 0; first_block < tile->block_count; first_block += LANE_COUNT) {
        vi32 amax = find_block_maxima(tile, first_block, block_size, is_full),
             fallback_mask = amax >= F32_INF;
        vi32 code = quantizer->method == QUOTIENT_POWER_OF_TWO
                        ? compute_power_scales(quantizer, amax, &fallback_mask)
                        : compute_float_scales(quantizer, tile->tensor_scale, amax, &fallback_mask);
        if (quantizer->keys->scale == MX_SEARCH)
            code = BUILD_SYMBOL(search_scales)(
                quantizer->format->element, tile->values + first_block * block_size, block_size,
                MX_MIN(LANE_COUNT, tile->block_count - first_block), amax, code, &fallback_mask);
        code = select_i32(amax == 0, broadcast_i32(quantizer->zero_scale), code);
        store_lanes(tile->scale_codes + first_block, 1, code);
        tile->fallback_mask |= (uint64_t)pack_mask(fallback_mask) << first_block;
        if (quantizer->method == QUOTIENT_POWER_OF_TWO) {
            store_lanes(tile->factors + first_block, 4,
                        shift_left(254 - min_i32(code, broadcast_i32(254)), F32_FRACTION_BITS));
            continue;
        }
        vf32 scale = decode_lanes(&decoder, LAYOUT_FINITE_FLOAT, code);
        tile->zero_scale_mask |= (uint64_t)pack_mask(scale == 0) << first_block;
        store_lanes(tile->divisors + first_block, 4, (vi32)scale);
        store_lanes(
            tile->factors + first_block, 4,
            (vi32)compute_quotient_factor(scale, tile->tensor_scale,
                                          quantizer->keys->tensor_scale == MX_TENSOR_DIVIDES));
    }
}

MX_INLINE void encode_blocks(const struct vector_quantizer *quantizer, struct quantize_tile *tile,
                             enum encoder_variant variant, enum quotient_method method,
                             size_t block_size)
{
    const struct vector_encoder encoder = quantizer->encoder;
    const struct random_words random = get_random_words(quantizer->batch);
    const size_t first_index = tile->first_row * block_size, block_count = tile->block_count;
    const size_t input_size = quantizer->batch->section->ports[MX_X].field_size;
    const void *next_tile = mx_get_row(quantizer->batch, MX_X, tile->first_row + block_count);
    const float *values = tile->values, tensor_scale = tile->tensor_scale;
    const bool is_inverse = quantizer->keys->tensor_scale == MX_TENSOR_DIVIDES;
    const bool checks_boundaries =
        method == QUOTIENT_EXACT && variant != ENCODER_DEFAULT && quantizer->has_rounded_inputs;
    const bool checks_carries = variant == ENCODER_STOCHASTIC &&
                                encoder.random_bits > MAX_SAFE_RANDOM_BITS &&
                                (method == QUOTIENT_EXACT || quantizer->has_rounded_inputs);
    const size_t run_length =
        __builtin_constant_p(block_size) ? MX_MIN(block_size / LANE_COUNT, MAX_RUN_LENGTH) : 1;
    uint8_t *codes = (uint8_t *)quantizer->batch->ports[MX_RESULT] + first_index;
    for (size_t i = 0; i < block_count; i++) {
        const vf32 factor = broadcast_f32(tile->factors[i]);
        const struct mx_f32_order order = {tile->divisors[i], 1, tile->factors[i],
                                           tile->quotient_type};
        vi32 fallback_mask = broadcast_i32(0);
        FOR_EACH_RUN (lane, block_size, run_length) {
            vi32 run_codes[MAX_RUN_LENGTH];
            UNROLLED
            for (size_t part = 0; part < run_length; part++) {
                size_t index = i * block_size + lane + part * LANE_COUNT;
                if (part * VECTOR_BYTES % CACHE_LINE_SIZE == 0)
                    prefetch(next_tile, index * input_size);
                vi32 bits = load_lanes(values + index, 4), magnitude = bits & F32_MAGNITUDE_MASK,
                     is_near_carry = broadcast_i32(0);
                vi32 scaled = method == QUOTIENT_POWER_OF_TWO ? (vi32)((vf32)magnitude * factor)
                              : method == QUOTIENT_EXACT
                                  ? compute_exact_quotient(magnitude, factor,
                                                           broadcast_f32(tile->divisors[i]),
                                                           tensor_scale, is_inverse)
                                  : apply_f32_order(magnitude, order);
                /* An exact quotient that underflows is still not zero. */
                if (!is_default_variant(variant))
                    scaled = max_i32(
                        scaled, min_i32(magnitude, broadcast_i32(method != QUOTIENT_F32_ORDER)));
                run_codes[part] = encode_lanes(
                    &encoder, variant, scaled, bits,
                    load_random_words(random, variant, first_index + index), &is_near_carry);
                if (checks_boundaries)
                    fallback_mask |= is_near_boundary(magnitude, scaled);
                if (checks_carries)
                    fallback_mask |= is_near_carry;
            }
            store_bytes(codes + i * block_size + lane, run_codes, run_length);
        }
        if ((checks_boundaries || checks_carries) && pack_mask(fallback_mask))
            tile->fallback_mask |= UINT64_C(1) << i;
    }
}

MX_INLINE void dispatch_encoder_variant(const struct vector_quantizer *quantizer,
                                        struct quantize_tile *tile, enum quotient_method method,
                                        size_t block_size)
{
    const enum encoder_variant variant = quantizer->encoder.variant;
    if (variant == ENCODER_STOCHASTIC)
        encode_blocks(quantizer, tile, ENCODER_STOCHASTIC, method, block_size);
    else if (variant == ENCODER_DEFAULT_INTEGER && method == QUOTIENT_POWER_OF_TWO)
        encode_blocks(quantizer, tile, ENCODER_DEFAULT_INTEGER, method, block_size);
    else if (variant == ENCODER_DEFAULT &&
             !(method == QUOTIENT_EXACT && quantizer->has_rounded_inputs))
        encode_blocks(quantizer, tile, ENCODER_DEFAULT, method, block_size);
    else
        encode_blocks(quantizer, tile, ENCODER_GENERAL, method, block_size);
}

[[gnu::noinline]] static void encode_tile(const struct vector_quantizer *quantizer,
                                          struct quantize_tile *tile)
{
    if (quantizer->method == QUOTIENT_POWER_OF_TWO && quantizer->block_size == 32)
        dispatch_encoder_variant(quantizer, tile, QUOTIENT_POWER_OF_TWO, 32);
    else if (quantizer->method == QUOTIENT_POWER_OF_TWO)
        dispatch_encoder_variant(quantizer, tile, QUOTIENT_POWER_OF_TWO, quantizer->block_size);
    else if (quantizer->method == QUOTIENT_EXACT && quantizer->block_size == 16)
        dispatch_encoder_variant(quantizer, tile, QUOTIENT_EXACT, 16);
    else if (quantizer->method == QUOTIENT_EXACT)
        dispatch_encoder_variant(quantizer, tile, QUOTIENT_EXACT, quantizer->block_size);
    else
        dispatch_encoder_variant(quantizer, tile, QUOTIENT_F32_ORDER, quantizer->block_size);
}

/* Block sizes 16 and 32 have specialised loops, in which the size is a constant. */
static void quantize_tile(const struct vector_quantizer *quantizer, struct quantize_tile *tile)
{
    const bool is_full = tile->block_count == BLOCKS_PER_TILE;
    if (is_full && quantizer->block_size == 32)
        choose_scales(quantizer, tile, 32, true);
    else if (is_full && quantizer->block_size == 16)
        choose_scales(quantizer, tile, 16, true);
    else
        choose_scales(quantizer, tile, quantizer->block_size, false);
    for (size_t i = 0; quantizer->method == QUOTIENT_F32_ORDER && i < tile->block_count; i++) {
        struct mx_f32_order order =
            mx_emu_get_element_order(quantizer->keys, tile->divisors[i], tile->tensor_scale);
        tile->divisors[i] = order.divisor;
        tile->factors[i] = order.factor;
        tile->quotient_type = order.quotient_type;
    }
    encode_tile(quantizer, tile);
    memcpy(mx_get_row(quantizer->batch, MX_RESULT_SCALE, tile->first_row), tile->scale_codes,
           tile->block_count);
    for (uint64_t remaining_mask = tile->zero_scale_mask & mx_make_low_mask((int)tile->block_count);
         remaining_mask; remaining_mask &= remaining_mask - 1)
        memset(mx_get_row(quantizer->batch, MX_RESULT,
                          tile->first_row + (size_t)__builtin_ctzll(remaining_mask)),
               0, quantizer->block_size);
}

static bool load_shared_tensor_scale(const struct mx_batch *batch, struct quantize_tile *tile)
{
    tile->tensor_scale = 1;
    if (!batch->section->keys.tensor_scale)
        return true;
    const float *tensor_scales = mx_get_row(batch, MX_X_TENSOR, tile->first_row);
    tile->tensor_scale = tensor_scales[0];
    return is_tensor_scale_in_fast_range(tile->tensor_scale) &&
           memcmp((const void *)tensor_scales, tensor_scales + 1,
                  (tile->block_count - 1) * sizeof *tensor_scales) == 0;
}

static int32_t convert_threshold_to_f32(uint64_t significand)
{
    return (int32_t)((significand - 1) >> (52 - F32_FRACTION_BITS)) + 1 - (1 << F32_FRACTION_BITS);
}

bool BUILD_SYMBOL(quantize)(const struct mx_batch *batch)
{
    const struct mx_keys *keys = &batch->section->keys;
    const struct mx_format *format = &mx_formats[keys->format];
    const size_t block_size = (size_t)keys->block;
    const bool has_rounded_inputs = keys->in == MX_F64 && !mx_emu_has_f32_order(keys);
    if (block_size < LANE_COUNT || block_size > STAGING_CAPACITY ||
        (keys->scale == MX_SEARCH && (has_rounded_inputs || block_size % LANE_COUNT)) ||
        (has_rounded_inputs && keys->tensor_scale && mx_is_stochastic(keys->round)))
        return false;
    const struct mx_scale_thresholds thresholds = mx_emu_get_scale_thresholds(batch->section);
    const int32_t min_scale = mx_is_named_value(keys->least_scale) ? 0 : keys->least_scale;
    const int32_t zero_scale = mx_is_named_value(keys->zero_scale) ? 0 : keys->zero_scale;
    const struct vector_quantizer quantizer = {
        .batch = batch,
        .keys = keys,
        .format = format,
        .block_size = block_size,
        .method = !mx_has_float_scale(format)  ? QUOTIENT_POWER_OF_TWO
                  : mx_emu_has_f32_order(keys) ? QUOTIENT_F32_ORDER
                                               : QUOTIENT_EXACT,
        .encoder = make_encoder(format->element, keys),
        .lower_threshold = convert_threshold_to_f32(thresholds.lower),
        .upper_threshold = convert_threshold_to_f32(thresholds.upper),
        .min_scale = min_scale,
        .zero_scale = MX_MAX(zero_scale, min_scale),
        .has_rounded_inputs = has_rounded_inputs};
    alignas(VECTOR_BYTES) float staging[STAGING_CAPACITY];
    const size_t tile_capacity = MX_MIN(BLOCKS_PER_TILE, STAGING_CAPACITY / block_size);
    struct quantize_tile tile;
    tile.quotient_type = nullptr;
    for (tile.first_row = 0; tile.first_row < batch->row_count; tile.first_row += tile_capacity) {
        tile.block_count = MX_MIN(tile_capacity, batch->row_count - tile.first_row);
        tile.values = BUILD_SYMBOL(stage_inputs)(batch, tile.first_row * block_size,
                                                 tile.block_count * block_size, staging);
        tile.fallback_mask = tile.zero_scale_mask = 0;
        if (tile.values && load_shared_tensor_scale(batch, &tile))
            quantize_tile(&quantizer, &tile);
        else
            tile.fallback_mask = UINT64_MAX;
        run_scalar_rows(mx_emu_quantize, batch, tile.first_row,
                        tile.fallback_mask & mx_make_low_mask((int)tile.block_count));
    }
    return true;
}
