/*
 * Exact GEMM from sums of doubles. Most sums are provably exact. The others have an error bound,
 * and are accepted if both ends of the bound round to the same result, or else recomputed.
 */
#include <stdlib.h>

#include "emu/vector/panels.h"
#include "emu/vector/results.h"

constexpr int TILE_COLUMN_COUNT = TILE_VECTOR_COUNT * LANE_COUNT;
constexpr int MAX_PACKED_SIZE = 12 << 20; /* of the first operand at a time */

struct exact_gemm_job {
    const struct mx_gemm *gemm;
    struct dot_operand x, y;
    struct dot_results results;
    double factor; /* the tensor scales and down-scale */
    enum panel_form form;
    size_t strip_count;        /* of x that are packed at a time */
    struct gemm_panel *panels; /* y's, then x's */
    double *weights;           /* for PANEL_F64 */
    bool is_out_of_memory;
};

static bool allocate_panels(struct exact_gemm_job *job, enum panel_form form, size_t row_count)
{
    const size_t panel_bytes = BUILD_SYMBOL(get_panel_size)(form, job->x.length),
                 strip_count = mx_ceil_divide(row_count, LANE_COUNT);
    job->form = form;
    job->strip_count =
        mx_ceil_divide(strip_count, mx_ceil_divide(strip_count * panel_bytes, MAX_PACKED_SIZE));
    const size_t panel_count = TILE_VECTOR_COUNT + job->strip_count;
    free(job->panels);
    job->panels = aligned_alloc(VECTOR_BYTES, panel_count * (sizeof *job->panels + panel_bytes));
    for (size_t i = 0; job->panels && i < panel_count; i++)
        BUILD_SYMBOL(bind_panel)
    (&job->panels[i], form, job->x.length, (char *)(job->panels + panel_count) + i * panel_bytes);
    return job->panels != nullptr;
}

static bool fill_panels(const struct exact_gemm_job *job, struct gemm_panel *panels,
                        size_t panel_count, const struct dot_operand *operand, size_t first_row,
                        size_t row_count)
{
    for (size_t i = 0; i < panel_count; i++) {
        size_t row_offset = MX_MIN(i * LANE_COUNT, row_count - 1);
        struct row_strip strip = {.operand = operand,
                                  .first_row = first_row + row_offset,
                                  .row_count = MX_MIN(LANE_COUNT, row_count - row_offset)};
        if (job->form == PANEL_F64 && operand == &job->x && i == 0)
            BUILD_SYMBOL(compute_weights)(strip, job->weights);
        panels[i].weights = job->weights;
        if (!BUILD_SYMBOL(fill_panel)(&panels[i], job->form, strip, operand == &job->x))
            return false;
    }
    return true;
}

/* Terms that sum to zero give -0 only if every one of them has the minus sign. */
static bool are_all_products_negative(const struct exact_gemm_job *job, size_t row, size_t column)
{
    const size_t length = job->x.length;
    for (size_t k = 0; k < length; k++)
        if (mx_is_negative(job->x.element,
                           mx_load_field(job->x.elements, job->x.field_size, row * length + k)) ==
            mx_is_negative(job->y.element,
                           mx_load_field(job->y.elements, job->y.field_size, column * length + k)))
            return false;
    return true;
}

MX_INLINE struct double_double scale_sum(const struct exact_gemm_job *job, vf64 sum)
{
    vf64 product = sum * job->factor;
    bool is_exact = !job->x.tensor_scales && !job->y.tensor_scales;
    return (struct double_double){
        product, is_exact ? broadcast_f64(0) : fma_f64(sum, broadcast_f64(job->factor), -product)};
}

MX_INLINE vf64 round_result(const struct exact_gemm_job *job, vf64 sum, vf64 addend,
                            vi64 *fallback_mask)
{
    struct double_double total = scale_sum(job, sum);
    if (job->gemm->section->keys.addend)
        total = normalise_pair(add_to_pair(total, addend, fallback_mask));
    return round_pair(total, &job->results.rounding, fallback_mask);
}

/* Returns a bit for each lane that must be recomputed. */
MX_INLINE unsigned store_sums(const struct exact_gemm_job *job, size_t row, size_t column,
                              size_t count, vf64 sum, vf64 error_bound)
{
    const size_t first = row * job->gemm->n + column;
    const unsigned lane_mask = (unsigned)mx_make_low_mask((int)count);
    vi64 is_inexact = (error_bound > 0) & (abs_f64(sum) < __builtin_inf()), fallback_mask = {0};
    if (!job->results.type) {
        BUILD_SYMBOL(store_fixed)(&job->results, first, count, scale_sum(job, sum), is_inexact);
        return pack_mask_i64(is_inexact) & lane_mask;
    }
    for (unsigned zero_mask = pack_mask_i64(sum == 0) & lane_mask; zero_mask;
         zero_mask &= zero_mask - 1)
        if (are_all_products_negative(job, row, column + (size_t)__builtin_ctz(zero_mask)))
            sum[__builtin_ctz(zero_mask)] = -0.0;
    const vf64 addend = BUILD_SYMBOL(load_addends)(&job->results, first, count, &fallback_mask);
    const vf64 result =
        round_result(job, select_f64(is_inexact, sum - error_bound, sum), addend, &fallback_mask);
    if (pack_mask_i64(is_inexact))
        fallback_mask |= is_inexact & ((vi64)result != (vi64)round_result(job, sum + error_bound,
                                                                          addend, &fallback_mask));
    BUILD_SYMBOL(store_results)(&job->results, first, count, result);
    return pack_mask_i64(fallback_mask) & lane_mask;
}

static void run_tile(struct exact_gemm_job *job, const struct gemm_panel *x,
                     struct mx_gemm_region tile)
{
    const struct gemm_panel *y = job->panels;
    struct tile_products products;
    const size_t rounding_count =
        BUILD_SYMBOL(multiply_panels)(job->form, x, tile.row_count, y, job->x.length, &products);
    const double relative_error = (double)(rounding_count + 2) * 0x1p-53;
    uint64_t fallback_masks[LANE_COUNT] = {0};
    size_t fallback_count = 0;
    for (size_t i = 0; i < tile.row_count; i++) {
        const double norm = x->norms[i / F64_LANE_COUNT][i % F64_LANE_COUNT];
        const double grain = x->grains[i / F64_LANE_COUNT][i % F64_LANE_COUNT];
        for (size_t j = 0, index = 0; j < tile.column_count; j += F64_LANE_COUNT, index++) {
            /* No partial sum is above the norms' product, and each is a multiple of the grains'. */
            vf64 bound = y[index / 2].norms[index % 2] * norm;
            vi64 may_round = bound > y[index / 2].grains[index % 2] * grain * 0x1p53;
            fallback_masks[i] |=
                (uint64_t)store_sums(job, tile.first_row + i, tile.first_column + j,
                                     MX_MIN(F64_LANE_COUNT, tile.column_count - j),
                                     products.sums[i][index],
                                     (vf64)(may_round & (vi64)(bound * relative_error)))
                << j;
        }
        fallback_count += (size_t)__builtin_popcountll(fallback_masks[i]);
    }
    if (fallback_count > TILE_COLUMN_COUNT * LANE_COUNT / 2) {
        job->is_out_of_memory |= !BUILD_SYMBOL(run_accumulator_gemm)(job->gemm, tile);
        return;
    }
    for (size_t i = 0; i < tile.row_count; i++)
        for (uint64_t remaining_mask = fallback_masks[i]; remaining_mask;
             remaining_mask &= remaining_mask - 1)
            recompute_output(job->gemm, tile.first_row + i,
                             tile.first_column + (size_t)__builtin_ctzll(remaining_mask));
}

/*
 * Removes each finished tile's columns from `region`, until none remains or the form is too narrow.
 */
static void run_columns(struct exact_gemm_job *job, struct mx_gemm_region *region)
{
    struct gemm_panel *x = job->panels + TILE_VECTOR_COUNT;
    if (!fill_panels(job, x, mx_ceil_divide(region->row_count, LANE_COUNT), &job->x,
                     region->first_row, region->row_count))
        return;
    while (region->column_count > 0) {
        const size_t column_count = MX_MIN(TILE_COLUMN_COUNT, region->column_count);
        if (!fill_panels(job, job->panels, TILE_VECTOR_COUNT, &job->y, region->first_column,
                         column_count))
            return;
        for (size_t i = 0; i < region->row_count; i += LANE_COUNT)
            run_tile(job, &x[i / LANE_COUNT],
                     (struct mx_gemm_region){.first_row = region->first_row + i,
                                             .row_count = MX_MIN(LANE_COUNT, region->row_count - i),
                                             .first_column = region->first_column,
                                             .column_count = column_count});
        region->first_column += column_count;
        region->column_count -= column_count;
    }
}

static enum panel_form get_wider_form(enum panel_form form)
{
    return form == PANEL_INT8 ? PANEL_INT16 : PANEL_F64;
}

/* Once a form has been too narrow, the rest of the region goes straight to the next. */
static void run_region(struct exact_gemm_job *job, enum panel_form form,
                       struct mx_gemm_region region)
{
    job->is_out_of_memory |= !allocate_panels(job, form, region.row_count);
    while (region.row_count > 0 && !job->is_out_of_memory) {
        struct mx_gemm_region subregion = region;
        subregion.row_count = MX_MIN(job->strip_count * LANE_COUNT, region.row_count);
        region.first_row += subregion.row_count;
        region.row_count -= subregion.row_count;
        run_columns(job, &subregion);
        if (subregion.column_count > 0) {
            run_region(job, get_wider_form(form), subregion);
            if (region.row_count > 0)
                run_region(job, get_wider_form(form), region);
            return;
        }
    }
}

bool BUILD_SYMBOL(run_exact_gemm)(const struct mx_gemm *gemm, struct mx_gemm_region region)
{
    const struct mx_section *section = gemm->section;
    struct exact_gemm_job job = {.gemm = gemm,
                                 .form = HAS_BYTE_PRODUCTS ? PANEL_INT8 : PANEL_INT16,
                                 .x = BUILD_SYMBOL(make_operand)(section, gemm->ports, MX_X, 0),
                                 .y = BUILD_SYMBOL(make_operand)(section, gemm->ports, MX_Y, 0),
                                 .results = BUILD_SYMBOL(make_results)(section, gemm->ports)};
    const double x_tensor_scale = job.x.tensor_scales ? *job.x.tensor_scales : 1,
                 y_tensor_scale = job.y.tensor_scales ? *job.y.tensor_scales : 1;
    job.factor = x_tensor_scale * y_tensor_scale * mx_make_power_of_two(-section->keys.down_scale);
    if (!(job.factor > 0 && job.factor < __builtin_inf()))
        return BUILD_SYMBOL(run_accumulator_gemm)(gemm, region);
    /* An f32's midpoint would need one more bit than it has. */
    if (job.x.field_size == 4 || job.y.field_size == 4)
        job.form = PANEL_F64;
    job.weights = malloc(mx_ceil_divide(job.x.length, WEIGHT_COLUMN_COUNT) * sizeof *job.weights);
    job.is_out_of_memory = !job.weights;
    run_region(&job, job.form, region);
    free(job.weights);
    free(job.panels);
    return !job.is_out_of_memory;
}
