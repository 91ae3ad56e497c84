/* Loading the operands of a product, a tile at a time. */
#include <math.h>

#include "base/parallel.h"
#include "tensor/compute/gemm_epilogue.h"

constexpr int ROW_BLOCK_GRAIN = 48; /* a multiple of the emulator's tile sizes */
/* Each thread of an exact GEMM packs a part of A, and up to 64 rows as doubles. */
constexpr int PACKED_BYTES = 12 << 20;
constexpr int PACKED_BYTES_PER_TERM = 64 * sizeof(double);
constexpr int MAX_TOTAL_PACKED_BYTES = 88 << 20;

struct row_block_loader {
    const struct mx_product *product;
    const struct mx_tensor *tensor;
    struct mx_row_block *row_block;
    const struct mx_port *elements, *scales;
    struct mx_decoder decoder;
};

static bool load_rounded_values(void *context, struct mx_worker *worker, struct mx_region region,
                                struct mxref_error *error)
{
    const struct row_block_loader *loader = context;
    const size_t count = region.row_count * region.column_count;
    char *destination =
        loader->row_block->elements.bytes +
        (region.row - loader->row_block->first_row) * mx_get_row_size(loader->elements);
    if (loader->decoder.out == loader->elements->type)
        return mx_decode_region(&loader->decoder, worker, region, destination, error);
    void *values = mx_buffer_reserve(worker->buffers, count * sizeof(float), error);
    if (!values || !mx_decode_region(&loader->decoder, worker, region, values, error))
        return false;
    mx_convert_codes(loader->elements->type, destination, loader->decoder.out, values, count);
    return true;
}

static void flush_subnormals(const struct mx_port *port, void *codes, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (mx_is_subnormal(port->type, mx_load_field(codes, port->field_size, i)))
            mx_store_field(codes, port->field_size, i, 0);
}

static bool load_codes(void *context, struct mx_worker *worker, struct mx_region region,
                       struct mxref_error *error)
{
    const struct row_block_loader *loader = context;
    const struct mx_tile_buffer *tile_buffer = worker->tile_buffers;
    const size_t row = region.row - loader->row_block->first_row,
                 scale_count = loader->scales->lane_count;
    const size_t stored_scale_count = mx_tensor_count_scales(loader->tensor, region.column_count);
    const size_t repeat_count = loader->tensor->block / (size_t)loader->product->section.keys.block;
    if (!mx_tensor_read(loader->tensor, region, worker->tile_buffers, error))
        return false;
    if (loader->product->flushes_subnormals)
        flush_subnormals(loader->elements, tile_buffer->elements,
                         region.row_count * region.column_count);
    memcpy(loader->row_block->elements.bytes + row * mx_get_row_size(loader->elements),
           tile_buffer->elements, region.row_count * mx_get_row_size(loader->elements));
    char *scales = loader->row_block->scales.bytes + row * scale_count;
    if (repeat_count == 1 || scale_count == 0)
        memcpy(scales, tile_buffer->scales, region.row_count * scale_count);
    else
        for (size_t i = 0; i < region.row_count * scale_count; i++)
            scales[i] =
                (char)tile_buffer
                    ->scales[i / scale_count * stored_scale_count + i % scale_count / repeat_count];
    return true;
}

/* `operand_index` is 0 for A and 1 for B. Reuses the previous tile's rows if they are the same. */
static bool load_row_block(struct mx_tile *tile, int operand_index, size_t matrix_index,
                           size_t first_row, size_t row_count, struct mx_work_context work,
                           struct mxref_error *error)
{
    const struct mx_product *product = tile->product;
    const struct mx_tensor *tensor = operand_index ? &product->b : &product->a;
    struct mx_row_block *row_block = &tile->row_blocks[operand_index];
    struct row_block_loader loader = {
        .product = product,
        .tensor = tensor,
        .row_block = row_block,
        .elements = &product->section.ports[operand_index ? MX_Y : MX_X],
        .scales = &product->section.ports[operand_index ? MX_Y_SCALE : MX_X_SCALE]};
    first_row += matrix_index % tensor->matrix_count * tensor->row_count;
    row_block->is_new = row_block->first_row != first_row || row_block->row_count != row_count;
    if (!row_block->is_new)
        return true;
    row_block->first_row = first_row;
    row_block->row_count = row_count;
    row_block->tensor_scale = 1;
    const bool is_rounded = product->operand_rounding_type != MX_NO_TYPE;
    const struct mx_tensor_walk walk = {
        .tensor = tensor,
        .region = {.row = first_row, .row_count = row_count, .column_count = product->k},
        .requires_full_rows = true,
        .visit = is_rounded ? load_rounded_values : load_codes,
        .context = &loader};
    /* A kernel applies a tensor scale in f32, before it rounds. */
    return mx_buffer_reserve(&row_block->elements, row_count * mx_get_row_size(loader.elements),
                             error) &&
           mx_buffer_reserve(&row_block->scales, row_count * loader.scales->lane_count, error) &&
           (is_rounded
                ? mx_decoder_init_with_type(
                      &loader.decoder, tensor,
                      tensor->tensor_scale ? MX_F32 : product->operand_rounding_type, error)
                : mx_read_row_tensor_scale(tensor, first_row, &row_block->tensor_scale, error)) &&
           mx_walk_tensor(mx_disable_progress(work), &walk, error);
}

static struct mx_factor compute_factor(const struct mx_tile *tile)
{
    const struct mx_product *product = tile->product;
    struct mx_factor factor = {
        .numerators = {1, 1, product->alpha}, .denominators = {1, 1}, .is_power_of_two = true};
    for (int operand_index = 0; operand_index < 2; operand_index++)
        ((operand_index ? product->b : product->a).tensor_scale == MX_TENSOR_DIVIDES
             ? factor.denominators
             : factor.numerators)[operand_index] = tile->row_blocks[operand_index].tensor_scale;
    factor.value = (double)factor.numerators[0] * factor.numerators[1] * factor.numerators[2] /
                   ((double)factor.denominators[0] * factor.denominators[1]);
    for (size_t i = 0; i < MX_FACTOR_PART_COUNT; i++) {
        int exponent;
        factor.is_power_of_two &=
            fabsf(frexpf(i < 3 ? factor.numerators[i] : factor.denominators[i - 3], &exponent)) ==
            0.5f;
    }
    return factor;
}

/* Loads C or the bias into `buffer` as doubles, and into tile->addends if the dot has an addend. */
static bool load_addend(struct mx_tile *tile, const struct mx_tensor *tensor,
                        struct mx_region region, struct mx_buffer *buffer,
                        struct mxref_error *error)
{
    if (!mx_tensor_is_present(tensor))
        return true;
    const size_t count = region.row_count * region.column_count, size = tensor->elements.field_size;
    const size_t output_count =
        tile->product->section.keys.addend ? tile->region.row_count * tile->region.column_count : 0;
    [[gnu::cleanup(mx_tile_buffer_free)]] struct mx_tile_buffer tile_buffer = {0};
    double *values = (double *)mx_buffer_reserve(buffer, count * sizeof *values, error);
    char *codes = mx_buffer_reserve(&tile->addends, output_count * size, error);
    if (!values || !codes || !mx_tensor_read(tensor, region, &tile_buffer, error))
        return false;
    for (size_t i = 0; i < count; i++)
        values[i] = mx_decode_to_double(tensor->format.element,
                                        mx_load_field(tile_buffer.elements, size, i));
    for (size_t i = 0; i < output_count; i += count)
        memcpy(codes + i * size, tile_buffer.elements, count * size);
    return true;
}

static bool load_tile(struct mx_tile *tile, struct mx_work_context work, struct mxref_error *error)
{
    const struct mx_product *product = tile->product;
    const struct mx_region region = tile->region;
    const size_t matrix_index = region.row / product->m, row = region.row % product->m;
    struct mx_region c_region = region;
    c_region.row = product->c.matrix_count == 1 ? row : region.row;
    const struct mx_region bias_region = {
        .row = product->bias.matrix_count * product->bias.row_count == 1 ? 0 : matrix_index,
        .row_count = 1,
        .column = region.column,
        .column_count = region.column_count};
    if (!load_row_block(tile, 0, matrix_index, row, region.row_count, work, error) ||
        !load_row_block(tile, 1, matrix_index, region.column, region.column_count, work, error))
        return false;
    tile->factor = compute_factor(tile);
    tile->rounded_factor = mx_round_factor(&tile->factor);
    return load_addend(tile, &product->c, c_region, &tile->c, error) &&
           load_addend(tile, &product->bias, bias_region, &tile->bias, error);
}

struct mx_engine mx_limit_gemm_threads(struct mx_engine engine, const struct mx_section *section)
{
    const int max_thread_count =
        MAX_TOTAL_PACKED_BYTES / (PACKED_BYTES + PACKED_BYTES_PER_TERM * section->keys.length);
    if (!mx_has_hardware_accumulator(&section->keys) && engine.kind != MX_ENGINE_MODEL)
        engine.thread_count =
            MX_MIN(mx_resolve_thread_count(engine.thread_count), MX_MAX(max_thread_count, 1));
    return engine;
}

/* Divides `total` rows into nearly equal blocks of at most `max_size`, so the last is not tiny. */
static size_t choose_block_size(size_t total, size_t max_size)
{
    max_size = MX_MAX(max_size, 1);
    const size_t size = mx_ceil_divide(total, mx_ceil_divide(total, max_size));
    return MX_MIN(max_size, mx_ceil_divide(size, ROW_BLOCK_GRAIN) * ROW_BLOCK_GRAIN);
}

static void free_tile(struct mx_tile *tile)
{
    for (size_t i = 0; i < MX_ARRAY_SIZE(tile->row_blocks); i++) {
        mx_buffer_free(&tile->row_blocks[i].elements);
        mx_buffer_free(&tile->row_blocks[i].scales);
    }
    mx_buffer_free(&tile->c);
    mx_buffer_free(&tile->bias);
    mx_buffer_free(&tile->addends);
    mx_buffer_free(&tile->sums);
}

bool mx_walk_product(struct mx_work_context work, const struct mx_product_walk *walk,
                     struct mxref_error *error)
{
    const struct mx_product *product = walk->product;
    const struct mx_region region = walk->region;
    if (region.row_count == 0 || region.column_count == 0)
        return true;
    const size_t max_block_size = walk->max_row_block_elements / product->k;
    const size_t row_count = choose_block_size(MX_MIN(region.row_count, product->m),
                                               MX_MIN(walk->max_row_count, max_block_size));
    const size_t column_count =
        choose_block_size(region.column_count, MX_MIN(walk->max_column_count, max_block_size));
    const size_t end_row = region.row + region.row_count;
    [[gnu::cleanup(free_tile)]] struct mx_tile tile = {.product = product};
    mx_advance_progress(work, 0);
    for (size_t row = region.row; row < end_row; row += tile.region.row_count) {
        for (size_t offset = 0; offset < region.column_count; offset += column_count) {
            tile.region = (struct mx_region){
                .row = row,
                .row_count =
                    MX_MIN(MX_MIN(row_count, end_row - row), product->m - row % product->m),
                .column = region.column + offset,
                .column_count = MX_MIN(column_count, region.column_count - offset)};
            if (!load_tile(&tile, work, error) || !walk->visit(walk->context, &tile, error))
                return false;
            mx_advance_progress(work, tile.region.row_count * tile.region.column_count);
        }
    }
    return true;
}
