/* The inner loops of an exact GEMM: one panel of x times TILE_VECTOR_COUNT panels of y. */
#include "emu/vector/panels.h"

#define FOR_EACH_IN_TILE(row, vector)                                                              \
    UNROLLED                                                                                       \
    for (size_t row = 0; (row) < TILE_ROW_COUNT; (row)++)                                          \
        UNROLLED                                                                                   \
    for (size_t vector = 0; (vector) < TILE_VECTOR_COUNT; (vector)++)

constexpr int PREFETCH_DISTANCE = 2048; /* x's panels come from the outer cache */

MX_INLINE void multiply_integers(enum panel_form form, const struct gemm_panel *x,
                                 const struct gemm_panel *y, size_t first_row, size_t first_word,
                                 size_t end_word, struct tile_products *products)
{
    const size_t chunk_index = first_word / CHUNK_WORD_COUNT;
    vi32 sums[TILE_ROW_COUNT][TILE_VECTOR_COUNT];
    FOR_EACH_IN_TILE (row, vector)
        sums[row][vector] = y[vector].chunks[chunk_index].bias_correction;
    for (size_t word = first_word; word < end_word; word++) {
        const int32_t *x_words = (const int32_t *)&x->words[word] + first_row;
        prefetch(&x->words[word], PREFETCH_DISTANCE);
        FOR_EACH_IN_TILE (row, vector) {
            vi32 a = broadcast_i32(x_words[row]), b = y[vector].words[word],
                 sum = sums[row][vector];
            sums[row][vector] =
                form == PANEL_INT8 ? ADD_BYTE_PRODUCTS(sum, a, b) : add_pair_products(sum, a, b);
        }
    }
    const double *x_units = (const double *)x->chunks[chunk_index].units + first_row;
    FOR_EACH_IN_TILE (row, vector) {
        UNROLLED
        for (int half = 0; half < 2; half++) {
            vf64 *sum = &products->sums[first_row + row][2 * vector + (size_t)half];
            *sum = add_product(*sum,
                               widen_i32(sums[row][vector], half) *
                                   y[vector].chunks[chunk_index].units[half],
                               broadcast_f64(x_units[row]));
        }
    }
}

[[gnu::noinline]] static void multiply_bytes(const struct gemm_panel *x, const struct gemm_panel *y,
                                             size_t first_row, size_t first_word, size_t end_word,
                                             struct tile_products *products)
{
    multiply_integers(PANEL_INT8, x, y, first_row, first_word, end_word, products);
}

[[gnu::noinline]] static void multiply_pairs(const struct gemm_panel *x, const struct gemm_panel *y,
                                             size_t first_row, size_t first_word, size_t end_word,
                                             struct tile_products *products)
{
    multiply_integers(PANEL_INT16, x, y, first_row, first_word, end_word, products);
}

/* One half of each of y's panels, against a tile's rows, which may span both halves of x's. */
[[gnu::noinline]] static void multiply_doubles(const struct gemm_panel *x,
                                               const struct gemm_panel *y, size_t length,
                                               size_t first_row, size_t half, size_t first_column,
                                               size_t end_column, struct tile_products *products)
{
    vf64 sums[TILE_ROW_COUNT][TILE_VECTOR_COUNT];
    FOR_EACH_IN_TILE (row, vector)
        sums[row][vector] = broadcast_f64(0);
    const vf64 *x_rows = (const vf64 *)x->words + first_row / F64_LANE_COUNT * length;
    for (size_t column = first_column; column < end_column; column++) {
        prefetch(&x_rows[column], PREFETCH_DISTANCE);
        FOR_EACH_IN_TILE (row, vector)
            sums[row][vector] = add_product(
                sums[row][vector],
                broadcast_f64(x_rows[row / F64_LANE_COUNT * length + column][row % F64_LANE_COUNT]),
                ((const vf64 *)y[vector].words)[half * length + column]);
    }
    FOR_EACH_IN_TILE (row, vector)
        products->sums[first_row + row][2 * vector + half] += sums[row][vector];
}

/* Adds the products of `row`'s remainders with each row of `other_panel` to `sums`. */
MX_INLINE void add_row_remainders(const struct gemm_panel *panel, size_t row,
                                  const struct gemm_panel *other_panel, vf64 sums[2])
{
    const struct panel_remainder *remainders = panel->remainders + row * panel->remainder_capacity;
    vf64 low = broadcast_f64(0), high = low;
    for (size_t i = 0; i < panel->remainder_counts[row]; i++) {
        vf32 midpoints = other_panel->midpoints[remainders[i].column];
        low = add_product(low, widen_f32(midpoints, 0), broadcast_f64(remainders[i].value));
        high = add_product(high, widen_f32(midpoints, 1), broadcast_f64(remainders[i].value));
    }
    sums[0] += low;
    sums[1] += high;
}

static void add_remainders(const struct gemm_panel *x, const struct gemm_panel *y, size_t vector,
                           struct tile_products *products)
{
    for (size_t row = 0; x->total_remainder_count && row < LANE_COUNT; row++)
        add_row_remainders(x, row, y, &products->sums[row][2 * vector]);
    for (size_t column = 0; y->total_remainder_count && column < LANE_COUNT; column++) {
        if (y->remainder_counts[column] == 0)
            continue;
        vf64 sums[2] = {0};
        add_row_remainders(y, column, x, sums);
        UNROLLED
        for (size_t row = 0; row < LANE_COUNT; row++)
            ((double *)&products->sums[row][2 * vector])[column] +=
                sums[row / F64_LANE_COUNT][row % F64_LANE_COUNT];
    }
}

size_t BUILD_SYMBOL(multiply_panels)(enum panel_form form, const struct gemm_panel *x,
                                     size_t row_count, const struct gemm_panel y[TILE_VECTOR_COUNT],
                                     size_t length, struct tile_products *products)
{
    const size_t word_count = mx_ceil_divide(length, form);
    memset(products, 0, sizeof *products);
    for (size_t first_word = 0; first_word < word_count; first_word += CHUNK_WORD_COUNT) {
        const size_t end_word = MX_MIN(first_word + CHUNK_WORD_COUNT, word_count);
        for (size_t half = 0; half < (form == PANEL_F64 ? 2 : 1); half++) {
            for (size_t row = 0; row < row_count; row += TILE_ROW_COUNT) {
                if (form == PANEL_F64)
                    multiply_doubles(x, y, length, row, half, first_word, end_word, products);
                else if (HAS_BYTE_PRODUCTS && form == PANEL_INT8)
                    multiply_bytes(x, y, row, first_word, end_word, products);
                else
                    multiply_pairs(x, y, row, first_word, end_word, products);
            }
        }
    }
    for (size_t vector = 0; form == PANEL_INT16 && vector < TILE_VECTOR_COUNT; vector++)
        add_remainders(x, &y[vector], vector, products);
    return mx_ceil_divide(word_count, CHUNK_WORD_COUNT) +
           (form == PANEL_F64 ? CHUNK_WORD_COUNT : x->remainder_capacity + 2);
}
