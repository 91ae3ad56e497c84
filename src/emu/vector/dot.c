/* Packs operands for the vector accumulator: the rows of a batch, or the tiles of a GEMM. */
#include "emu/private.h"

#include <stdlib.h>

#include "emu/steps.h"
#include "emu/vector/accumulator.h"
#include "emu/vector/columns.h"

constexpr int COLUMNS_PER_READ = 64;
constexpr int MAX_PACKED_SIZE = 4 << 20; /* of a GEMM's first operand at a time */

static vf32 load_tensor_scales(struct row_strip strip)
{
    const struct dot_operand *operand = strip.operand;
    vf32 tensor_scales = broadcast_f32(1);
    for (size_t row = 0; operand->tensor_scales && row < strip.row_count; row++)
        tensor_scales[row] =
            operand->tensor_scales[(strip.first_row + row) * operand->tensor_scale_stride];
    return tensor_scales;
}

MX_INLINE void pack_block(const struct vector_accumulator *accumulator,
                          const struct dot_operand *operand, const vf32 *elements, size_t count,
                          int half, struct panel_column scale, struct panel_column *panel)
{
    const struct mx_keys *keys = accumulator->keys;
    if (!accumulator->has_window) {
        for (size_t i = 0; i < count; i++)
            panel[i].value = widen_f32(elements[i], half) * scale.value;
        return;
    }
    const double min_normal =
        mx_make_power_of_two(mx_get_hardware_min_exponent(operand->element, keys));
    const vi64 zeros_align = (vi64){0} - keys->zeros_align;
    const bool is_grouped = keys->group > 1;
    for (size_t i = 0; i < count; i++) {
        vf64 element = widen_f32(elements[i], half), value = element * scale.value;
        vf64 weight =
            is_grouped ? scale.weight : get_alignment_weight(element, min_normal) * scale.weight;
        /* Inf and NaN decide the sum whatever the window, so they need no weight. */
        vi64 is_aligned = ((value != 0) | zeros_align) & (abs_f64(value) < __builtin_inf());
        panel[i] = (struct panel_column){value, (vf64)(is_aligned & (vi64)weight)};
    }
}

/* Packs `strip` into two panels, one for each half of its rows. */
static void pack_strip(const struct vector_accumulator *accumulator, struct row_strip strip,
                       int down_scale, struct panel_column *panels)
{
    const struct dot_operand *operand = strip.operand;
    const double down_factor = mx_make_power_of_two(-down_scale);
    const double min_scale =
        mx_make_power_of_two(operand->scale ? mx_get_min_exponent(operand->scale) : 0);
    const vf32 tensor_scales = load_tensor_scales(strip);
    for (size_t first = 0; first < operand->length; first += COLUMNS_PER_READ) {
        const size_t last = MX_MIN(first + COLUMNS_PER_READ, operand->length);
        vf32 elements[COLUMNS_PER_READ + 3];
        BUILD_SYMBOL(read_columns)(strip, first, last - first, elements);
        for (size_t index = first, end = last; index < last; index = end, end = last) {
            const vf32 scales = BUILD_SYMBOL(read_scales)(strip, index, &end);
            UNROLLED
            for (int half = 0; half < 2; half++) {
                vf64 scale = widen_f32(scales, half);
                struct panel_column factor = {scale * widen_f32(tensor_scales, half) * down_factor,
                                              get_alignment_weight(scale, min_scale) * down_factor};
                pack_block(accumulator, operand, elements + (index - first), end - index, half,
                           factor, panels + (size_t)half * operand->length + index);
            }
        }
    }
}

static struct panel_column *allocate_strips(size_t strip_count, size_t length)
{
    return aligned_alloc(VECTOR_BYTES, strip_count * 2 * length * sizeof(struct panel_column));
}

/* Returns a bit for each lane that needs the scalar path. */
static unsigned store_sums(const struct dot_results *results, size_t first, size_t count,
                           struct double_double sums, vi64 fallback_mask)
{
    if (results->type)
        BUILD_SYMBOL(store_results)(results, first, count, sums.high);
    else
        BUILD_SYMBOL(store_fixed)(results, first, count, sums, fallback_mask);
    return pack_mask_i64(fallback_mask) & (unsigned)mx_make_low_mask((int)count);
}

static size_t count_lanes(size_t first, size_t end)
{
    return first < end ? MX_MIN(F64_LANE_COUNT, end - first) : 0;
}

bool BUILD_SYMBOL(compute_dot)(const struct mx_batch *batch)
{
    struct vector_accumulator accumulator;
    const size_t length = batch->section->ports[MX_X].lane_count;
    if (batch->row_count < 3 || length > MX_MAX_LENGTH) {
        for (size_t row = 0; row < batch->row_count; row++) {
            const struct mx_batch dot_case = mx_batch_slice(batch, row, 1);
            BUILD_SYMBOL(compute_single_dot)(&dot_case);
        }
        return true;
    }
    if (!BUILD_SYMBOL(accumulator_init)(&accumulator, batch->section, batch->ports))
        return false;
    [[gnu::cleanup(mx_free_pointer)]] struct panel_column *panels = allocate_strips(2, length);
    if (!panels)
        return false;
    const struct dot_operand x = BUILD_SYMBOL(make_operand)(batch->section, batch->ports, MX_X, 1);
    const struct dot_operand y = BUILD_SYMBOL(make_operand)(batch->section, batch->ports, MX_Y, 1);
    for (size_t first = 0; first < batch->row_count; first += LANE_COUNT) {
        size_t row_count = MX_MIN(LANE_COUNT, batch->row_count - first);
        pack_strip(&accumulator,
                   (struct row_strip){.operand = &x, .first_row = first, .row_count = row_count},
                   accumulator.keys->down_scale, panels);
        pack_strip(&accumulator,
                   (struct row_strip){.operand = &y, .first_row = first, .row_count = row_count}, 0,
                   panels + 2 * length);
        struct double_double sums[2] = {0};
        vi64 fallback_masks[2] = {0};
        for (size_t i = 0, index = first; i < 2; i++, index += F64_LANE_COUNT)
            sums[i].high = BUILD_SYMBOL(load_addends)(&accumulator.results, index,
                                                      count_lanes(index, batch->row_count),
                                                      &fallback_masks[i]);
        BUILD_SYMBOL(accumulate_paired)(&accumulator, panels, panels + 2 * length, sums,
                                        fallback_masks);
        for (size_t i = 0, index = first; i < 2; i++, index += F64_LANE_COUNT)
            run_scalar_rows(mx_emu_compute_dot, batch, index,
                            store_sums(&accumulator.results, index,
                                       count_lanes(index, batch->row_count), sums[i],
                                       fallback_masks[i]));
    }
    return true;
}

static void run_tile(const struct vector_accumulator *accumulator, const struct mx_gemm *gemm,
                     struct mx_gemm_region tile, const struct panel_column *x,
                     const struct panel_column *y)
{
    const size_t first = tile.first_row * gemm->n + tile.first_column;
    struct double_double sums[F64_LANE_COUNT] = {0};
    vi64 fallback_masks[F64_LANE_COUNT] = {0};
    for (size_t i = 0; i < tile.row_count; i++)
        sums[i].high = BUILD_SYMBOL(load_addends)(&accumulator->results, first + i * gemm->n,
                                                  tile.column_count, &fallback_masks[i]);
    BUILD_SYMBOL(accumulate_crossed)(accumulator, x, y, sums, fallback_masks);
    for (size_t i = 0; i < tile.row_count; i++) {
        unsigned remaining_mask = store_sums(&accumulator->results, first + i * gemm->n,
                                             tile.column_count, sums[i], fallback_masks[i]);
        for (; remaining_mask; remaining_mask &= remaining_mask - 1)
            recompute_output(gemm, tile.first_row + i,
                             tile.first_column + (size_t)__builtin_ctz(remaining_mask));
    }
}

/* `panels` has capacity for one strip of y, followed by the region's rows of x. */
static void run_rows(const struct vector_accumulator *accumulator, const struct mx_gemm *gemm,
                     struct mx_gemm_region region, struct panel_column *panels)
{
    const struct dot_operand x = BUILD_SYMBOL(make_operand)(gemm->section, gemm->ports, MX_X, 0);
    const struct dot_operand y = BUILD_SYMBOL(make_operand)(gemm->section, gemm->ports, MX_Y, 0);
    struct panel_column *x_panels = panels + 2 * x.length;
    for (size_t i = 0; i < region.row_count; i += LANE_COUNT)
        pack_strip(accumulator,
                   (struct row_strip){.operand = &x,
                                      .first_row = region.first_row + i,
                                      .row_count = MX_MIN(LANE_COUNT, region.row_count - i)},
                   accumulator->keys->down_scale, x_panels + i / F64_LANE_COUNT * x.length);
    for (size_t j = 0; j < region.column_count; j += F64_LANE_COUNT) {
        if (j % LANE_COUNT == 0)
            pack_strip(accumulator,
                       (struct row_strip){.operand = &y,
                                          .first_row = region.first_column + j,
                                          .row_count = MX_MIN(LANE_COUNT, region.column_count - j)},
                       0, panels);
        for (size_t i = 0; i < region.row_count; i += F64_LANE_COUNT)
            run_tile(accumulator, gemm,
                     (struct mx_gemm_region){.first_row = region.first_row + i,
                                             .row_count = count_lanes(i, region.row_count),
                                             .first_column = region.first_column + j,
                                             .column_count = count_lanes(j, region.column_count)},
                     x_panels + i / F64_LANE_COUNT * x.length,
                     panels + j / F64_LANE_COUNT % 2 * x.length);
    }
}

bool BUILD_SYMBOL(run_accumulator_gemm)(const struct mx_gemm *gemm, struct mx_gemm_region region)
{
    struct vector_accumulator accumulator;
    if (!BUILD_SYMBOL(accumulator_init)(&accumulator, gemm->section, gemm->ports)) {
        for (size_t i = 0; i < region.row_count; i++)
            for (size_t j = 0; j < region.column_count; j++)
                recompute_output(gemm, region.first_row + i, region.first_column + j);
        return true;
    }
    size_t strip_count =
        mx_ceil_divide(MAX_PACKED_SIZE, 2 * accumulator.length * sizeof(struct panel_column));
    strip_count = MX_MIN(strip_count, mx_ceil_divide(region.row_count, LANE_COUNT));
    [[gnu::cleanup(mx_free_pointer)]] struct panel_column *panels =
        allocate_strips(strip_count + 1, accumulator.length);
    if (!panels)
        return false;
    for (size_t done_count = 0; done_count < region.row_count;
         done_count += strip_count * LANE_COUNT) {
        struct mx_gemm_region subregion = region;
        subregion.first_row += done_count;
        subregion.row_count = MX_MIN(strip_count * LANE_COUNT, region.row_count - done_count);
        run_rows(&accumulator, gemm, subregion, panels);
    }
    return true;
}
