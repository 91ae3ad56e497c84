/* Packs strips of rows into the panels of an exact GEMM. */
#include "emu/vector/panels.h"

#include <math.h>

#include "emu/vector/doubles.h"

/* With more remainders in a row than this, PANEL_F64 is faster. */
static size_t get_remainder_capacity(size_t length)
{
    return length / 16 + 8;
}

/* Sets the offsets of the words, chunks, midpoints and remainders. Returns the size, in vectors. */
static size_t compute_panel_layout(enum panel_form form, size_t length, size_t offsets[4])
{
    size_t word_count = form == PANEL_F64 ? 2 * length : mx_ceil_divide(length, form);
    const size_t sizes[4] = {word_count,
                             form == PANEL_F64 ? 0
                                               : mx_ceil_divide(word_count, CHUNK_WORD_COUNT) *
                                                     (sizeof(struct panel_chunk) / VECTOR_BYTES),
                             form == PANEL_INT16 ? 2 * word_count : 0,
                             form == PANEL_INT16
                                 ? get_remainder_capacity(length) *
                                       (LANE_COUNT * sizeof(struct panel_remainder) / VECTOR_BYTES)
                                 : 0};
    size_t vector_count = 0;
    for (int i = 0; i < 4; i++) {
        offsets[i] = vector_count;
        vector_count += sizes[i];
    }
    return vector_count | 1; /* an odd size avoids cache set conflicts between panels */
}

size_t BUILD_SYMBOL(get_panel_size)(enum panel_form form, size_t length)
{
    size_t offsets[4];
    return compute_panel_layout(form, length, offsets) * VECTOR_BYTES;
}

void BUILD_SYMBOL(bind_panel)(struct gemm_panel *panel, enum panel_form form, size_t length,
                              void *memory)
{
    size_t offsets[4];
    compute_panel_layout(form, length, offsets);
    vi32 *vectors = memory;
    *panel = (struct gemm_panel){.words = vectors,
                                 .chunks = (struct panel_chunk *)(vectors + offsets[1]),
                                 .midpoints = (vf32 *)(vectors + offsets[2]),
                                 .remainders = (struct panel_remainder *)(vectors + offsets[3]),
                                 .remainder_capacity = get_remainder_capacity(length)};
}

/* The lowest bit that is set, or half of it; Inf for a zero. */
MX_INLINE vf64 get_grain(vf64 x)
{
    vf64 magnitude = abs_f64(x),
         lowest_bit = magnitude - (vf64)((vi64)magnitude & ((vi64)magnitude - 1));
    return select_f64(magnitude > 0, get_alignment_weight(lowest_bit, 0),
                      broadcast_f64(__builtin_inf()));
}

/* Returns false if one of the row's runs of columns has a zero or non-finite amax. */
static bool read_weights(struct row_strip strip, size_t row, double *weights)
{
    const size_t length = strip.operand->length;
    vf32 elements[WEIGHT_COLUMN_COUNT + 3];
    for (size_t first_column = 0; first_column < length; first_column += WEIGHT_COLUMN_COUNT) {
        size_t end_column = MX_MIN(first_column + WEIGHT_COLUMN_COUNT, length);
        BUILD_SYMBOL(read_columns)(strip, first_column, end_column - first_column, elements);
        const vf32 scales = BUILD_SYMBOL(read_scales)(strip, first_column, &end_column);
        double amax = 0;
        for (size_t i = 0; i < end_column - first_column; i++)
            amax = fmax(amax, fabs((double)elements[i][row] * scales[row]));
        if (!isnormal(amax))
            return false;
        *weights++ = mx_make_power_of_two(ilogb(amax));
    }
    return true;
}

void BUILD_SYMBOL(compute_weights)(struct row_strip strip, double *weights)
{
    for (size_t row = 0; row < strip.row_count; row++)
        if (read_weights(strip, row, weights))
            return;
    for (size_t column = 0; column < strip.operand->length; column += WEIGHT_COLUMN_COUNT)
        *weights++ = 1;
}

static void fill_doubles(struct gemm_panel *panel, struct row_strip strip, bool is_x_operand)
{
    const size_t length = strip.operand->length;
    vf32 elements[CHUNK_WORD_COUNT + 3];
    vf64 *values = (vf64 *)panel->words;
    for (size_t first_column = 0; first_column < length; first_column += CHUNK_WORD_COUNT) {
        const size_t end_column = MX_MIN(first_column + CHUNK_WORD_COUNT, length);
        BUILD_SYMBOL(read_columns)(strip, first_column, end_column - first_column, elements);
        for (size_t column = first_column, end = end_column; column < end_column;
             end = end_column) {
            const vf32 scales = BUILD_SYMBOL(read_scales)(strip, column, &end);
            for (; column < end; column++) {
                const double weight = panel->weights[column / WEIGHT_COLUMN_COUNT],
                             factor = is_x_operand ? 1 / weight : weight;
                UNROLLED
                for (int half = 0; half < 2; half++) {
                    vf64 value =
                        widen_f32(elements[column - first_column], half) * widen_f32(scales, half);
                    values[(size_t)half * length + column] = value;
                    value *= factor;
                    panel->norms[half] += value * value;
                    panel->grains[half] = min_f64(panel->grains[half], get_grain(value));
                }
            }
        }
    }
}

/* Determines a chunk's unit: each row's amax, as f32 bits, and its sum of squares. */
struct chunk_extent {
    vi32 amax;
    vf32 squares;
};

static struct chunk_extent read_chunk(struct row_strip strip, size_t first_column, size_t count,
                                      vf32 *values)
{
    struct chunk_extent extent = {broadcast_i32(0), broadcast_f32(0)};
    BUILD_SYMBOL(read_columns)(strip, first_column, count, values);
    for (size_t column = first_column, end = first_column + count; column < end;
         end = first_column + count) {
        const vf32 scales = BUILD_SYMBOL(read_scales)(strip, column, &end);
        vf32 squares = broadcast_f32(0);
        for (; column < end; column++) {
            vf32 value = values[column - first_column] *= scales;
            extent.amax = max_i32(extent.amax, (vi32)value & F32_MAGNITUDE_MASK);
            squares += value * value;
        }
        extent.squares += squares;
    }
    for (size_t i = count; i < count + 3; i++)
        values[i] = broadcast_f32(0);
    return extent;
}

/* floor(log2(x)) + 1, for a normal `x`. */
MX_INLINE vi32 get_exponent_above(vf32 x)
{
    return ((vi32)x >> F32_FRACTION_BITS) - 126;
}

/* By Cauchy-Schwarz, if each row's sum of squares is below 2^31, so is their dot product. */
MX_INLINE vi32 compute_unit_exponents(enum panel_form form, struct chunk_extent extent)
{
    vi32 amax_exponent = get_exponent_above((vf32)extent.amax) - (form == PANEL_INT8 ? 7 : 15);
    vi32 norm_exponent = (get_exponent_above(extent.squares * (1 + 0x1p-10f)) - 30) >> 1;
    return max_i32(amax_exponent, norm_exponent) & (extent.amax != 0);
}

/* Each remainder must stay far enough from underflow for its midpoint to be exact. */
static bool record_remainders(struct gemm_panel *panel, unsigned row_mask, size_t column,
                              vf32 remainders)
{
    for (; row_mask; row_mask &= row_mask - 1) {
        size_t row = (size_t)__builtin_ctz(row_mask);
        struct mx_float value = mx_float_from_double(remainders[row]);
        int lowest_bit = value.exponent + __builtin_ctzll(value.significand);
        if (panel->remainder_counts[row] == panel->remainder_capacity || lowest_bit < -140)
            return false;
        panel->remainders[row * panel->remainder_capacity + panel->remainder_counts[row]++] =
            (struct panel_remainder){(uint32_t)column, remainders[row]};
        panel->total_remainder_count++;
        vf64 *grains = &panel->grains[row / F64_LANE_COUNT];
        (*grains)[row % F64_LANE_COUNT] =
            MX_MIN((*grains)[row % F64_LANE_COUNT], mx_make_power_of_two(lowest_bit - 1));
    }
    return true;
}

MX_INLINE bool fill_chunk(struct gemm_panel *panel, enum panel_form form, struct row_strip strip,
                          bool is_x_operand, size_t first_column)
{
    const size_t count =
        MX_MIN((size_t)CHUNK_WORD_COUNT * form, strip.operand->length - first_column);
    const int element_bits = 32 / (int)form;
    vf32 values[CHUNK_WORD_COUNT * PANEL_INT8 + 3];
    const struct chunk_extent extent = read_chunk(strip, first_column, count, values);
    if (pack_mask((extent.amax > get_f32_power_bits(50)) |
                  ((extent.amax != 0) & (extent.amax < get_f32_power_bits(-50)))))
        return false;
    const vi32 exponents = shift_left(compute_unit_exponents(form, extent), F32_FRACTION_BITS);
    const vf32 unit = (vf32)(get_f32_power_bits(0) + exponents),
               inverse_unit = (vf32)(get_f32_power_bits(0) - exponents);
    vi32 *words = panel->words + first_column / form, integer_sum = broadcast_i32(0),
         is_inexact = broadcast_i32(0);
    for (size_t i = 0; i < count; i += form) {
        vi32 word = broadcast_i32(0);
        UNROLLED
        for (size_t part = 0; part < form; part++) {
            vf32 value = values[i + part];
            vi32 integer = truncate_to_i32(value * inverse_unit);
            vf32 remainder = value - convert_to_f32(integer) * unit;
            word |= shift_left(integer & ((1 << element_bits) - 1), element_bits * (int)part);
            if (form == PANEL_INT8) {
                integer_sum += integer;
                is_inexact |= (vi32)remainder;
                continue;
            }
            panel->midpoints[first_column + i + part] = value - remainder * 0.5f;
            unsigned row_mask = pack_mask(remainder != 0);
            if (row_mask && !record_remainders(panel, row_mask, first_column + i + part, remainder))
                return false;
        }
        *words++ =
            form == PANEL_INT8 && is_x_operand ? word ^ (int32_t)(BYTE_BIAS * 0x01010101u) : word;
    }
    struct panel_chunk *chunk = &panel->chunks[first_column / form / CHUNK_WORD_COUNT];
    chunk->bias_correction = integer_sum * -BYTE_BIAS;
    const vf32 grain = (vf32)select_i32(extent.amax == 0, broadcast_i32(F32_INF), (vi32)unit);
    UNROLLED
    for (int half = 0; half < 2; half++) {
        chunk->units[half] = widen_f32(unit, half);
        panel->norms[half] += widen_f32(extent.squares, half);
        panel->grains[half] = min_f64(panel->grains[half], widen_f32(grain, half));
    }
    return !pack_mask((is_inexact & F32_MAGNITUDE_MASK) != 0);
}

bool BUILD_SYMBOL(fill_panel)(struct gemm_panel *panel, enum panel_form form,
                              struct row_strip strip, bool is_x_operand)
{
    memset(panel->remainder_counts, 0, sizeof panel->remainder_counts);
    panel->total_remainder_count = 0;
    for (int half = 0; half < 2; half++) {
        panel->norms[half] = broadcast_f64(0);
        panel->grains[half] = broadcast_f64(mx_make_power_of_two(MAX_SAFE_EXPONENT));
    }
    if (form == PANEL_F64)
        fill_doubles(panel, strip, is_x_operand);
    for (size_t first_column = 0; form != PANEL_F64 && first_column < strip.operand->length;
         first_column += (size_t)CHUNK_WORD_COUNT * form)
        if (!(HAS_BYTE_PRODUCTS && form == PANEL_INT8
                  ? fill_chunk(panel, PANEL_INT8, strip, is_x_operand, first_column)
                  : fill_chunk(panel, PANEL_INT16, strip, is_x_operand, first_column)))
            return false;
    for (size_t row = 0; row < LANE_COUNT;
         row++) { /* with a margin for the rounding of the squares */
        vf64 *norms = &panel->norms[row / F64_LANE_COUNT];
        (*norms)[row % F64_LANE_COUNT] = sqrt((*norms)[row % F64_LANE_COUNT]) * (1 + 0x1p-10);
    }
    return true;
}
