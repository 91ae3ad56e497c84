/*
 * The operands of an exact GEMM, in the narrowest form that represents them. A panel is a strip of
 * rows, divided into chunks of columns. In the integer forms each row of a chunk is a multiple of
 * its own unit, a power of two chosen so that the sum of products fits in an int32.
 */
#ifndef MX_EMU_VECTOR_PANELS_H
#define MX_EMU_VECTOR_PANELS_H

#include "emu/vector/columns.h"

/* The value of an integer form is the number of elements in a 32-bit word. */
enum panel_form {
    PANEL_INT8 = 4,
    PANEL_INT16 = 2,
    PANEL_F64 = 1
};

constexpr int CHUNK_WORD_COUNT = 128;
constexpr int BYTE_BIAS = 128; /* makes the first operand's bytes unsigned */

struct panel_chunk {
    vf64 units[2];
    vi32 bias_correction; /* cancels BYTE_BIAS */
};

/* The part of an element that is below its unit. Few elements of real data have one. */
struct panel_remainder {
    uint32_t column;
    float value;
};

struct gemm_panel {
    vi32 *words; /* as doubles, two vectors for each column */
    struct panel_chunk *chunks;

    /*
     * With each element as integer + remainder, a product is that of the integer parts plus each
     * remainder times the other element's midpoint, integer + remainder / 2.
     */
    vf32 *midpoints;
    struct panel_remainder *remainders; /* `remainder_capacity` for each row */
    size_t remainder_capacity, remainder_counts[LANE_COUNT], total_remainder_count;

    /*
     * For each row: its Euclidean norm, and a power of two that divides all its elements. In
     * PANEL_F64, those of the row divided by `weights` for x, and multiplied by them for y.
     */
    vf64 norms[2], grains[2];
    const double *weights;
};

constexpr int WEIGHT_COLUMN_COUNT = 16;

/*
 * Sets a power of two for each WEIGHT_COLUMN_COUNT columns, from a row of `strip`. Any weights give
 * valid bounds; these keep them tight where x's exponents rise along a row as y's fall.
 */
void BUILD_SYMBOL(compute_weights)(struct row_strip strip, double *weights);

size_t BUILD_SYMBOL(get_panel_size)(enum panel_form form, size_t length);
void BUILD_SYMBOL(bind_panel)(struct gemm_panel *panel, enum panel_form form, size_t length,
                              void *memory);

/* Returns false if the strip needs a wider form. */
[[nodiscard]] bool BUILD_SYMBOL(fill_panel)(struct gemm_panel *panel, enum panel_form form,
                                            struct row_strip strip, bool is_x_operand);

/* For each of x's rows, its sums with the rows of y's panels in order. */
struct tile_products {
    vf64 sums[LANE_COUNT][2 * TILE_VECTOR_COUNT];
};

/*
 * Sums exact products in doubles. Returns the maximum number of roundings that any product passes
 * through.
 */
size_t BUILD_SYMBOL(multiply_panels)(enum panel_form form, const struct gemm_panel *x,
                                     size_t row_count, const struct gemm_panel y[TILE_VECTOR_COUNT],
                                     size_t length, struct tile_products *products);

#endif
