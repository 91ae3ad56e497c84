/* The vector accumulator, for any keys, with one dot product in each lane. */
#ifndef MX_EMU_VECTOR_ACCUMULATOR_H
#define MX_EMU_VECTOR_ACCUMULATOR_H

#include "emu/vector/results.h"

/* Scaled elements. `weight` is 2^(their part of the alignment exponent), or 0 if unaligned. */
struct panel_column {
    vf64 value, weight;
};

struct vector_accumulator {
    const struct mx_section *section;
    const struct mx_keys *keys;
    size_t length;
    struct dot_results results;
    struct vector_rounding step_rounding, final_rounding;
    bool has_window;
    bool has_wide_products; /* with tensor scales, a product exceeds 53 bits */
    bool has_wide_groups;
    bool needs_zero_fallback; /* a zero's sign may differ from that of a sum of doubles */
    double min_alignment_weight, quantum;
};

/* Returns false if doubles are too narrow for the section's keys. */
[[nodiscard]] bool BUILD_SYMBOL(accumulator_init)(struct vector_accumulator *accumulator,
                                                  const struct mx_section *section,
                                                  void *const *ports);

/*
 * Both replace the addends in `sums` with results, or with exact sums for a fixed-point `out`. A
 * panel is `length` columns. accumulate_paired multiplies two panels of `x` with two of `y`, lane
 * by lane. accumulate_crossed multiplies each lane of one panel of `x` with every lane of one of
 * `y`.
 */
void BUILD_SYMBOL(accumulate_paired)(const struct vector_accumulator *accumulator,
                                     const struct panel_column *x, const struct panel_column *y,
                                     struct double_double sums[2], vi64 fallback_masks[2]);
void BUILD_SYMBOL(accumulate_crossed)(const struct vector_accumulator *accumulator,
                                      const struct panel_column *x, const struct panel_column *y,
                                      struct double_double sums[F64_LANE_COUNT],
                                      vi64 fallback_masks[F64_LANE_COUNT]);

#endif
