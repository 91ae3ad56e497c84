/* Divides a tensor into regions, and distributes them to worker threads. */
#include "tensor/layout/walk.h"

#include "base/parallel.h"

/* Small enough that a region stays in the cache from its read to its write. */
constexpr size_t REGION_ELEMENT_COUNT = 1 << 17;
/* A region of a transposed tensor costs one system call for each column. */
constexpr size_t TRANSPOSED_REGION_SIZE = 512;
/* Over the regions of all threads, at up to 32 bytes for each element. */
constexpr size_t MAX_TOTAL_ELEMENT_COUNT = 5 << 20;

struct region_tiling {
    struct mx_work_context work;
    const struct mx_tensor_walk *walk;
    size_t segment_row_count;                   /* no region crosses a multiple of this many rows */
    size_t row_count, column_count;             /* of a full region */
    size_t regions_per_column, regions_per_row; /* in one segment */
    size_t region_count;
    atomic_size_t next_index;
    atomic_bool has_failed;
    struct mxref_error *error;
};

void mx_advance_progress(struct mx_work_context work, uint64_t amount)
{
    if (work.progress) {
        work.progress->completed += amount;
        work.progress->display(work.progress);
    }
}

static bool is_transposed(const struct mx_tensor *tensor)
{
    return tensor->elements.swizzle == MX_SWIZZLE_TRANSPOSED ||
           tensor->scales.swizzle == MX_SWIZZLE_TRANSPOSED ||
           tensor->elements.array->is_column_major;
}

static bool has_per_matrix_layout(const struct mx_tensor *tensor)
{
    return mx_tensor_is_tiled(tensor) || is_transposed(tensor) ||
           (tensor->tensor_scales && tensor->tensor_scales->size > sizeof(float));
}

static void plan_tiling(struct region_tiling *tiling)
{
    const struct mx_tensor_walk *walk = tiling->walk;
    const struct mx_tensor *tensor = walk->tensor,
                           *paired_tensor = walk->paired_tensor ? walk->paired_tensor : tensor;
    const struct mx_region region = walk->region;
    const bool is_tiled = mx_tensor_is_tiled(tensor) || mx_tensor_is_tiled(paired_tensor);
    const size_t grain = mx_tensor_get_grain(tensor->format.scale ? tensor : paired_tensor);
    size_t row_multiple = is_tiled ? MX_TILE_ROW_COUNT : 1;
    if (!walk->requires_full_rows && (is_transposed(tensor) || is_transposed(paired_tensor)) &&
        grain <= TRANSPOSED_REGION_SIZE)
        row_multiple = TRANSPOSED_REGION_SIZE;
    tiling->segment_row_count =
        has_per_matrix_layout(tensor) || has_per_matrix_layout(paired_tensor)
            ? MX_MIN(tensor->row_count, region.row_count)
            : region.row_count;
    const size_t max_column_count =
        MX_MAX(REGION_ELEMENT_COUNT / row_multiple, is_tiled ? 4096 : TRANSPOSED_REGION_SIZE);
    tiling->column_count =
        walk->requires_full_rows
            ? region.column_count
            : MX_MIN(region.column_count, mx_ceil_divide(max_column_count, grain) * grain);
    tiling->row_count = MX_MIN(
        tiling->segment_row_count,
        mx_ceil_divide(REGION_ELEMENT_COUNT, tiling->column_count * row_multiple) * row_multiple);
    tiling->regions_per_column = mx_ceil_divide(tiling->segment_row_count, tiling->row_count);
    tiling->regions_per_row = mx_ceil_divide(region.column_count, tiling->column_count);
    tiling->region_count = region.row_count / tiling->segment_row_count *
                           tiling->regions_per_column * tiling->regions_per_row;
}

static struct mx_region get_region(const struct region_tiling *tiling, size_t index)
{
    const struct mx_region region = tiling->walk->region;
    const size_t column = index % tiling->regions_per_row * tiling->column_count,
                 grid_row = index / tiling->regions_per_row;
    const size_t row = grid_row % tiling->regions_per_column * tiling->row_count;
    return (struct mx_region){
        .row = region.row + grid_row / tiling->regions_per_column * tiling->segment_row_count + row,
        .row_count = MX_MIN(tiling->row_count, tiling->segment_row_count - row),
        .column = region.column + column,
        .column_count = MX_MIN(tiling->column_count, region.column_count - column)};
}

static void run_worker(void *context, size_t thread_index, size_t count)
{
    struct region_tiling *tiling = context;
    struct mx_progress *progress = tiling->work.progress;
    struct mx_worker worker = {.engine = {.kind = tiling->work.engine.kind, .thread_count = 1}};
    struct mxref_error error;
    for (size_t index;
         count && !tiling->has_failed && (index = tiling->next_index++) < tiling->region_count;) {
        const struct mx_region region = get_region(tiling, index);
        if (!tiling->walk->visit(tiling->walk->context, &worker, region, &error) &&
            !atomic_exchange(&tiling->has_failed, true))
            *tiling->error = error;
        if (thread_index == 0)
            mx_advance_progress(tiling->work, region.row_count * region.column_count);
        else if (progress)
            progress->completed += region.row_count * region.column_count;
    }
    for (size_t i = 0; i < MX_ARRAY_SIZE(worker.tile_buffers); i++)
        mx_tile_buffer_free(&worker.tile_buffers[i]);
    for (size_t i = 0; i < MX_ARRAY_SIZE(worker.buffers); i++)
        mx_buffer_free(&worker.buffers[i]);
}

bool mx_walk_tensor(struct mx_work_context work, const struct mx_tensor_walk *walk,
                    struct mxref_error *error)
{
    if (walk->region.row_count == 0 || walk->region.column_count == 0)
        return true;
    struct region_tiling tiling = {.work = work, .walk = walk, .error = error};
    plan_tiling(&tiling);
    size_t thread_count = MX_MIN(tiling.region_count, MAX_TOTAL_ELEMENT_COUNT /
                                                          (tiling.row_count * tiling.column_count));
    thread_count =
        thread_count < 2
            ? 1
            : MX_MIN(thread_count, (size_t)mx_resolve_thread_count(work.engine.thread_count));
    mx_run_parallel_for((int)thread_count, thread_count, 1, run_worker, &tiling);
    return !tiling.has_failed;
}
