/* The outputs of a product: the engine's sums, and then any epilogue. */
#include <assert.h>

#include "base/parallel.h"
#include "model/epilogue.h"
#include "tensor/compute/gemm_epilogue.h"

constexpr size_t MAX_ROW_BLOCK_BYTES = 32 << 20;
constexpr size_t MIN_CONCURRENT_WRITE_OUTPUTS = 1 << 16; /* fewer are written serially */

uint64_t mx_tile_compute_result(struct mx_engine engine, const struct mx_tile *tile, size_t row,
                                size_t column)
{
    const struct mx_product *product = tile->product;
    const struct mx_section *section =
        product->has_epilogue ? &product->sum_section : &product->section;
    union {
        uint16_t bits16;
        uint32_t bits32;
        uint64_t bits64;
    } result;
    const struct mx_batch dot = mx_tile_get_case(tile, section, row, column, &result);
    if (product->has_epilogue && engine.kind == MX_ENGINE_MODEL)
        return mx_model_compute_output(&product->section, &dot,
                                       mx_tile_get_epilogue(tile, row, column));
    mx_engine_run(engine, &dot);
    const uint64_t code = mx_get_field(&dot, MX_RESULT, 0, 0);
    return product->has_epilogue ? mx_apply_epilogue(engine, tile, row, column, code) : code;
}

struct epilogue_job {
    struct mx_engine engine;
    const struct mx_tile *tile;
    void *results;
};

static void apply_epilogue_to_rows(void *context, size_t first_row, size_t row_count)
{
    const struct epilogue_job *job = context;
    const struct mx_tile *tile = job->tile;
    const size_t column_count = tile->region.column_count,
                 result_size = tile->product->section.ports[MX_RESULT].field_size;
    const size_t sum_size = tile->product->sum_section.ports[MX_RESULT].field_size;
    for (size_t row = first_row; row < first_row + row_count; row++) {
        for (size_t column = 0, index = row * column_count; column < column_count;
             column++, index++) {
            const uint64_t code =
                job->engine.kind == MX_ENGINE_MODEL
                    ? mx_tile_compute_result(job->engine, tile, row, column)
                    : mx_apply_epilogue(job->engine, tile, row, column,
                                        mx_load_field(tile->sums.bytes, sum_size, index));
            mx_store_field(job->results, result_size, index, code);
        }
    }
}

static bool multiply_tile(struct mx_engine engine, const struct mx_tile *tile,
                          const struct mx_section *section, void *results,
                          struct mxref_error *error)
{
    struct mx_gemm gemm = mx_tile_get_gemm(tile, section);
    gemm.ports[MX_RESULT] = results;
    return mx_engine_run_gemm(mx_limit_gemm_threads(engine, section), &gemm, error);
}

bool mx_tile_compute_results(struct mx_engine engine, struct mx_tile *tile, void *results,
                             struct mxref_error *error)
{
    const struct mx_product *product = tile->product;
    const struct mx_region region = tile->region;
    if (!product->has_epilogue)
        return multiply_tile(engine, tile, &product->section, results, error);
    /* The model's epilogue starts from the operands, not from a rounded sum. */
    if (engine.kind != MX_ENGINE_MODEL &&
        (!mx_buffer_reserve(&tile->sums, region.row_count * region.column_count * sizeof(double),
                            error) ||
         !multiply_tile(engine, tile, &product->sum_section, tile->sums.bytes, error)))
        return false;
    struct epilogue_job job = {
        .engine = {.kind = engine.kind, .thread_count = 1}, .tile = tile, .results = results};
    mx_run_parallel_for(engine.thread_count, region.row_count,
                        mx_ceil_divide(1 << 14, region.column_count), apply_epilogue_to_rows, &job);
    return true;
}

enum pipeline_stage {
    STAGE_COMPUTE,
    STAGE_WRITE,
    STAGE_COUNT
};

/* Writes one tile to the file while the next is computed. */
struct product_pipeline {
    struct mx_engine engine;
    const struct mx_tensor *result;
    struct mx_tile *tile;
    struct mx_region pending_region; /* computed, but not yet written */
    struct mx_tile_buffer buffers[STAGE_COUNT];
    bool ok[STAGE_COUNT];
    struct mxref_error errors[STAGE_COUNT];
};

static void free_pipeline(struct product_pipeline *pipeline)
{
    for (int stage = 0; stage < STAGE_COUNT; stage++)
        mx_tile_buffer_free(&pipeline->buffers[stage]);
}

static void run_stages(void *context, size_t first_stage, size_t stage_count)
{
    struct product_pipeline *pipeline = context;
    assert(first_stage < STAGE_COUNT && stage_count <= STAGE_COUNT - first_stage);
    for (size_t stage = first_stage; stage < first_stage + stage_count; stage++) {
        struct mx_tile_buffer *buffer = &pipeline->buffers[stage];
        struct mxref_error *error = &pipeline->errors[stage];
        if (stage == STAGE_WRITE)
            pipeline->ok[stage] =
                mx_tensor_write(pipeline->result, pipeline->pending_region, buffer, error);
        else
            pipeline->ok[stage] =
                mx_tile_buffer_reserve(buffer, pipeline->result, pipeline->tile->region, error) &&
                mx_tile_compute_results(pipeline->engine, pipeline->tile, buffer->elements, error);
    }
}

static bool advance_pipeline(void *context, struct mx_tile *tile, struct mxref_error *error)
{
    struct product_pipeline *pipeline = context;
    const size_t pending_count =
        pipeline->pending_region.row_count * pipeline->pending_region.column_count;
    pipeline->tile = tile;
    mx_run_parallel_for(
        pending_count < MIN_CONCURRENT_WRITE_OUTPUTS ? 1 : pipeline->engine.thread_count,
        pending_count ? STAGE_COUNT : 1, 1, run_stages, pipeline);
    const struct mx_tile_buffer computed = pipeline->buffers[STAGE_COMPUTE];
    pipeline->buffers[STAGE_COMPUTE] = pipeline->buffers[STAGE_WRITE];
    pipeline->buffers[STAGE_WRITE] = computed;
    pipeline->pending_region = tile->region;
    for (int stage = 0; stage < STAGE_COUNT; stage++) {
        if (!pipeline->ok[stage]) {
            *error = pipeline->errors[stage];
            return false;
        }
    }
    return true;
}

bool mx_write_product(struct mx_work_context work, const struct mx_product *product,
                      const struct mx_tensor *result, struct mxref_error *error)
{
    [[gnu::cleanup(free_pipeline)]] struct product_pipeline pipeline = {
        .engine = work.engine, .result = result, .ok = {true, true}};
    /* Such a tile needs at most 4 bytes for each output, so it can have more rows. */
    const bool has_small_outputs = !product->has_epilogue && !mx_tensor_is_present(&product->c) &&
                                   result->elements.field_size <= sizeof(float);
    const struct mx_product_walk walk = {.product = product,
                                         .region = mx_product_get_full_region(product),
                                         .max_row_block_elements =
                                             MAX_ROW_BLOCK_BYTES / mx_get_max_element_size(product),
                                         .max_row_count = has_small_outputs ? 1056 : 384,
                                         .max_column_count = 4096,
                                         .visit = advance_pipeline,
                                         .context = &pipeline};
    mx_add_progress_total(work, mx_shape_count_elements(&product->shape));
    return mx_walk_product(work, &walk, error) &&
           (!pipeline.pending_region.row_count ||
            mx_tensor_write(result, pipeline.pending_region, &pipeline.buffers[STAGE_WRITE],
                            error));
}
