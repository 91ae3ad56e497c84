/* Walks a product's tiles, and loads the operands and outputs of each for gemm_check.c. */
#include <math.h>

#include "base/parallel.h"
#include "tensor/check/gemm_job.h"

constexpr int MAX_PRODUCT_WIDTH = 48;
constexpr size_t ROW_BLOCK_BYTES = 27 << 20;   /* including the prefilter's copies */
constexpr size_t TERM_BUFFER_BYTES = 32 << 20; /* of all threads together */
constexpr size_t WAIVER_TERM_BUFFER_COUNT = 6; /* of a thread that applies waivers */
constexpr size_t TILE_SIZE = 1056;

static bool read_outputs(struct gemm_check_job *job, struct mx_region region,
                         struct mxref_error *error)
{
    const struct mx_type *out = mx_product_get_output_type(&job->check->product),
                         *stored = job->check->result.format.element;
    const size_t count = region.row_count * region.column_count;
    if (!mx_tensor_read(&job->check->result, region, &job->stored, error))
        return false;
    job->actual_codes = job->stored.elements;
    if (stored == out)
        return true;
    job->actual_codes = mx_buffer_reserve(&job->converted, count * mx_get_type_size(out), error);
    if (!job->actual_codes)
        return false;
    mx_convert_codes(out, job->converted.bytes, stored, job->stored.elements, count);
    for (size_t index = 0; index < count; index++) {
        const double value = mx_decode_to_double(
            stored, mx_load_field(job->stored.elements, mx_get_type_size(stored), index));
        if (value != mx_decode_to_double(
                         out, mx_load_field(job->actual_codes, mx_get_type_size(out), index)) &&
            !isnan(value))
            return MX_FAIL(error, "the result at [%zu,%zu] is %.9g, which is no %s value",
                           region.row + index / region.column_count,
                           region.column + index % region.column_count, value, out->name);
    }
    return true;
}

static bool check_tile(void *context, struct mx_tile *tile, struct mxref_error *error)
{
    struct gemm_check_job *job = context;
    const struct mx_section *section = &tile->product->section;
    const struct mx_region region = tile->region;
    job->had_failed = job->has_failed;
    if (job->scope.stops_early && job->has_failed)
        return true;
    if (!read_outputs(job, region, error) ||
        !mx_prefilter_load(&job->prefilter, job->engine, tile, error))
        return false;
    if (section->keys.acc != MX_ACC_ANY &&
        (!mx_buffer_reserve(&job->expected,
                            region.row_count * region.column_count *
                                section->ports[MX_RESULT].field_size,
                            error) ||
         !mx_tile_compute_results(job->engine, tile, job->expected.bytes, error)))
        return false;
    const size_t max_thread_count =
        MX_MAX(TERM_BUFFER_BYTES / (tile->product->k * sizeof(struct mx_term)) /
                   (job->check->waivers ? WAIVER_TERM_BUFFER_COUNT : 1),
               1);
    mx_run_parallel_for(
        (int)MX_MIN((size_t)mx_resolve_thread_count(job->engine.thread_count), max_thread_count),
        region.row_count, mx_ceil_divide(1 << 7, region.column_count) * MX_ROWS_PER_BUDGET,
        mx_check_tile_rows, job);
    /* A check that stops early tests a candidate cause, and reports no mismatch. */
    if (job->has_failed && !job->scope.stops_early && !mx_complete_mismatches(job, region))
        job->is_out_of_memory = true;
    return !job->is_out_of_memory ||
           MX_FAIL(error, "out of memory for the terms of K=%zu", tile->product->k);
}

int mx_get_product_width(const struct mx_product *product)
{
    const struct mx_keys *keys = &product->section.keys;
    if (!mx_has_hardware_accumulator(keys))
        return keys->acc == MX_ACC_ANY ? keys->width : MAX_PRODUCT_WIDTH;
    const int width =
        mx_get_accumulator_width(product->has_epilogue ? &product->sum_section : &product->section);
    return MX_MAX(MX_MIN(width, MAX_PRODUCT_WIDTH), 2);
}

static void free_job(struct gemm_check_job *job)
{
    mx_prefilter_free(&job->prefilter);
    mx_tile_buffer_free(&job->stored);
    mx_buffer_free(&job->converted);
    mx_buffer_free(&job->expected);
}

bool mx_check_product(struct mx_work_context work, struct mx_product_check *check,
                      struct mx_check_scope scope, struct mx_tensor_statistics *statistics,
                      struct mxref_error *error)
{
    struct mx_product *product = &check->product;
    if (!mx_key_is_given(&product->keys, MX_GET_KEY(out)) && mx_tensor_is_wide(&check->result))
        mx_key_set(&product->keys, MX_GET_KEY(out), mx_get_unscaled_type_id(check->result.operand));
    [[gnu::cleanup(free_job)]] struct gemm_check_job job = {.check = check,
                                                            .scope = scope,
                                                            .engine = work.engine,
                                                            .statistics = statistics,
                                                            .lock = PTHREAD_MUTEX_INITIALIZER};
    if (!mx_product_prepare(product, error) ||
        !mx_product_check_shape(product, &check->result, "the result", false, error) ||
        !mx_prefilter_init(&job.prefilter, product, mx_get_product_width(product), error))
        return false;
    mx_tensor_statistics_init(statistics, product->matrix_count, product->m, product->n);
    /* Each element is held as its code, its magnitude's code and its value. */
    const size_t bytes_per_element = 2 * mx_get_max_element_size(product) + sizeof(float);
    const struct mx_product_walk walk = {.product = product,
                                         .region = scope.region,
                                         .max_row_block_elements =
                                             ROW_BLOCK_BYTES / bytes_per_element,
                                         .max_row_count = TILE_SIZE,
                                         .max_column_count = TILE_SIZE,
                                         .visit = check_tile,
                                         .context = &job};
    return mx_walk_product(work, &walk, error);
}
