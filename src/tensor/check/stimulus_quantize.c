/* A source to quantize: each block is a directed case. The cases repeat with successive seeds. */
#include <math.h>

#include "base/random.h"
#include "gen/gen.h"
#include "tensor/check/stimulus.h"
#include "tensor/compute/values.h"

/* The largest amax / 6t that rounds to a finite NVFP4 scale is 464. */
constexpr double MAX_UNCLIPPED_MAGNITUDE = 6 * 464;
/* A quantizer that takes this for the amax clips the true one, MX_NVFP4_RANGE. */
constexpr double SECOND_MAGNITUDE = 2560;

/*
 * The amax of the last matrix gives the tensor scale 2^4, and those before it 2^3, 2^2 and 2^1 in
 * turn. A power of two keeps the cases' rounding boundaries, and every amax is above 2688 and
 * within the range of f16.
 */
constexpr int MAX_TENSOR_SCALE_EXPONENT = 4;

/*
 * Alternate matrices, shapes and seeds have this amax in place of MX_NVFP4_RANGE. It is exact in
 * bf16, and its tensor scale is almost midway between two bf16 values. The cases are scaled with
 * it, so they stay next to their rounding boundaries.
 */
constexpr double INEXACT_SCALE_AMAX = 2720;

/* Of a block's amax: the binades of NVFP4's scales, and the lower of two with subnormal scales. */
constexpr int MAX_AMAX_BINADE = 10;
constexpr int AMAX_BINADE_COUNT = 17;
constexpr int SUBNORMAL_AMAX_BINADE = -6;
constexpr uint64_t SUBNORMAL_BLOCK_PERIOD = 7;

/* In halves of the last row's and the last column's index. */
static const struct amax_position {
    size_t row, column;
    double sign;
} amax_positions[] = {{2, 2, -1}, {0, 0, 1}, {1, 1, -1}, {2, 0, 1}, {0, 2, -1}};

struct directed_tensor_job {
    const struct mx_stimulus_config *config;
    struct mx_tensor tensor;
    struct mx_section section;
    struct mx_schedule schedule;
    uint64_t block_count;
    bool has_tensor_scale;
};

static bool is_sample(const struct directed_tensor_job *job)
{
    return job->block_count < job->schedule.directed_count;
}

/*
 * A tensor with too few blocks takes the first cases of every family in one half, and spreads the
 * other half evenly over the remaining cases.
 */
static uint64_t get_sampled_case(const struct directed_tensor_job *job, uint64_t block_index)
{
    const uint64_t prefix_count = mx_ceil_divide(job->block_count, 2);
    if (block_index < prefix_count)
        return block_index;
    const uint64_t remaining_count = job->schedule.directed_count - prefix_count,
                   interval_count = job->block_count - prefix_count,
                   first = (block_index - prefix_count) * remaining_count / interval_count,
                   end = (block_index - prefix_count + 1) * remaining_count / interval_count;
    struct mx_random random = mx_random_create(job->config->seed, 0, block_index);
    return prefix_count + first + mx_random_draw_below(&random, end - first);
}

/* Generates up to `max_count` cases for the blocks from `block_index` on. Returns their number. */
static size_t generate_blocks(const struct directed_tensor_job *job, uint64_t block_index,
                              size_t max_count, struct mx_cases *cases)
{
    struct mx_schedule schedule = job->schedule;
    const uint64_t first =
        is_sample(job) ? get_sampled_case(job, block_index) : block_index % schedule.directed_count;
    const size_t count = is_sample(job) ? 1
                                        : MX_MIN(MX_MIN(max_count, cases->capacity),
                                                 schedule.directed_count - first);
    schedule.seed += block_index / schedule.directed_count;
    mx_generate_cases(&schedule, first, count, cases);
    return count;
}

/*
 * Returns the power of two that brings a block far above NVFP4's range into it, or that gives some
 * blocks of a sample a subnormal scale.
 */
static int choose_block_exponent(const struct directed_tensor_job *job, uint64_t block_index,
                                 double amax)
{
    if (amax > 2 * MX_NVFP4_RANGE)
        return MAX_AMAX_BINADE - (int)(block_index % AMAX_BINADE_COUNT) - ilogb(amax);
    if (amax > 0 && is_sample(job) && block_index % SUBNORMAL_BLOCK_PERIOD == 1)
        return SUBNORMAL_AMAX_BINADE + (int)(block_index % 2) - ilogb(amax);
    return 0;
}

/* No value may clip. NaN and Inf have no rule in NVFP4, so they become the largest magnitude. */
static void fit_nvfp4_block(const struct directed_tensor_job *job, uint64_t block_index,
                            double tensor_scale, void *codes, size_t count)
{
    const struct mx_type *type = job->tensor.format.element;
    const size_t size = mx_get_type_size(type);
    const double limit = job->has_tensor_scale ? SECOND_MAGNITUDE : MAX_UNCLIPPED_MAGNITUDE;
    const double amax = mx_decode_to_double(type, mx_find_max_finite_code(type, codes, count));
    const double factor = ldexp(1, choose_block_exponent(job, block_index, amax));
    for (size_t i = 0; i < count; i++) {
        const double value = mx_decode_to_double(type, mx_load_field(codes, size, i)) * factor;
        const double clamped = fabs(value) <= limit ? value : copysign(limit, value);
        mx_store_field(codes, size, i, mx_encode_from_double(type, clamped * tensor_scale));
    }
}

static void fit_nvfp4_row(const struct directed_tensor_job *job, size_t row, char *codes)
{
    const struct mx_tensor *tensor = &job->tensor;
    const size_t block_size = (size_t)job->section.keys.block, length = tensor->row_length,
                 size = tensor->elements.field_size;
    const size_t reverse_index = tensor->matrix_count - 1 - row / tensor->row_count;
    const int exponent =
        MAX_TENSOR_SCALE_EXPONENT - (int)(reverse_index % MAX_TENSOR_SCALE_EXPONENT);
    const uint64_t rotation =
        job->config->seed - MX_DEFAULT_SEED + job->config->shape_index + reverse_index;
    const double range = rotation % 2 ? INEXACT_SCALE_AMAX : MX_NVFP4_RANGE;
    const double tensor_scale =
        job->has_tensor_scale ? (float)ldexp(range / MX_NVFP4_RANGE, exponent) : 1;
    uint64_t block_index = (uint64_t)row * mx_ceil_divide(length, block_size);
    for (size_t column = 0; column < length; column += block_size)
        fit_nvfp4_block(job, block_index++, tensor_scale, codes + column * size,
                        MX_MIN(block_size, length - column));
    const struct amax_position *amax = &amax_positions[rotation % MX_ARRAY_SIZE(amax_positions)];
    if (job->has_tensor_scale && row % tensor->row_count == (tensor->row_count - 1) * amax->row / 2)
        mx_store_field(
            codes, size, (length - 1) * amax->column / 2,
            mx_encode_from_double(tensor->format.element, amax->sign * ldexp(range, exponent)));
}

static void fill_row(const struct directed_tensor_job *job, struct mx_cases *cases, size_t row,
                     char *codes)
{
    const size_t block_size = (size_t)job->section.keys.block, length = job->tensor.row_length;
    const size_t block_count = mx_ceil_divide(length, block_size),
                 field_size = job->tensor.elements.field_size;
    for (size_t i = 0, count; i < block_count; i += count) {
        count = generate_blocks(job, (uint64_t)row * block_count + i, block_count - i, cases);
        memcpy(codes + i * block_size * field_size, cases->batch.ports[MX_X],
               MX_MIN(count * block_size, length - i * block_size) * field_size);
    }
    if (job->section.keys.format == MX_NVFP4)
        fit_nvfp4_row(job, row, codes);
}

static bool fill_region(void *context, struct mx_worker *worker, struct mx_region region,
                        struct mxref_error *error)
{
    const struct directed_tensor_job *job = context;
    struct mx_tile_buffer *buffer = worker->tile_buffers;
    [[gnu::cleanup(mx_cases_free)]] struct mx_cases cases = {};
    if (!mx_cases_reset(&cases, &job->section, error) ||
        !mx_tile_buffer_reserve(buffer, &job->tensor, region, error))
        return false;
    for (size_t i = 0; i < region.row_count; i++)
        fill_row(job, &cases, region.row + i,
                 (char *)buffer->elements +
                     i * region.column_count * job->tensor.elements.field_size);
    return mx_tensor_write(&job->tensor, region, buffer, error);
}

bool mx_write_directed_tensor(const struct mx_stimulus_config *config, const char *name,
                              struct mx_work_context work, struct mx_output *output,
                              uint64_t *directed_count, struct mxref_error *error)
{
    const struct mx_description *layout = &config->layouts[0];
    struct mx_keys keys = config->keys;
    struct directed_tensor_job job = {
        .config = config,
        .has_tensor_scale =
            keys.format == MX_NVFP4 && config->library != MX_LIBRARY_MLX &&
            (keys.tensor_scale || !mx_key_is_given(&keys, MX_GET_KEY(tensor_scale)))};
    mx_key_unset(&keys, MX_GET_KEY(tensor_scale));
    keys = mx_get_effective_keys(MX_QUANTIZE, &keys);
    if (!mx_section_init(&job.section, MX_QUANTIZE, &keys, error))
        return false;
    mx_schedule_init(&job.schedule, &job.section,
                     &(struct mx_stimulus){.level = MX_SMOKE, .seed = config->seed});
    *directed_count = job.schedule.directed_count;
    [[gnu::cleanup(mx_writer_free)]] struct mx_writer writer =
        mx_writer_create(MX_CONTAINER_SAFETENSORS, MX_LIBRARY_MXREF, nullptr);
    writer.poisons_padding = config->poisons_padding;
    if (!mx_writer_add_tensor(&writer, &job.tensor, name, layout, &mx_types[keys.in], error))
        return false;
    job.block_count = (uint64_t)job.tensor.matrix_count * job.tensor.row_count *
                      mx_ceil_divide(job.tensor.row_length, (size_t)job.section.keys.block);
    return mx_writer_write_tensor(&writer, output, &job.tensor, work, fill_region, &job, error);
}
