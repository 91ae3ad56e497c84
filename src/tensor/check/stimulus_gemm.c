/* Writes the files of A, B, C and the bias that stimulus_gemm_plan.h describes. */
#include <math.h>
#include <stdio.h>

#include "base/random.h"
#include "tensor/check/stimulus_gemm_plan.h"
#include "tensor/compute/values.h"

const char *const mx_role_names[MX_ROLE_COUNT] = {"a", "b", "c", "bias"};

struct operand_job {
    const struct mx_gemm_plan *plan;
    enum mx_role role;
    struct mx_tensor tensor;
};

/* Includes the tensor scale's. */
static int get_unit_exponent(const struct mx_gemm_plan *plan, enum mx_role role,
                             size_t matrix_index, size_t row)
{
    return mx_get_row_exponent(plan, role, matrix_index, row) +
           mx_get_tensor_scale_exponent(&plan->operands[role], matrix_index);
}

/* Each addend, times beta for C, is a non-zero multiple of its output's unit. */
static void draw_addend_row(const struct operand_job *job, size_t index, void *codes)
{
    const struct mx_gemm_plan *plan = job->plan;
    const struct mx_stimulus_config *config = plan->config;
    const size_t matrix_index = index / job->tensor.row_count;
    const int row_exponent =
        get_unit_exponent(plan, MX_ROLE_A, matrix_index, index % job->tensor.row_count) +
        ilogbf(config->alpha) - (job->role == MX_ROLE_C && config->beta ? ilogbf(config->beta) : 0);
    struct mx_random random = mx_random_create(config->seed, job->role, index);
    for (size_t column = 0; column < job->tensor.row_length; column++) {
        const int units =
            mx_random_draw_between(&random, -plan->max_addend_units, plan->max_addend_units - 1);
        const int exponent =
            row_exponent + get_unit_exponent(plan, MX_ROLE_B, matrix_index, column);
        mx_store_field(codes, mx_get_type_size(plan->out), column,
                       mx_encode_from_double(plan->out, ldexp(units + (units >= 0), exponent)));
    }
}

static float get_tensor_scale(const struct operand_job *job, size_t matrix_index)
{
    const struct mx_gemm_plan *plan = job->plan;
    /* Each is far from every bf16 and f16. */
    static const float significands[] = {0x1.0b5f4ep0F, 0x1.16a19ep0F};
    const float significand =
        plan->has_inexact_tensor_scales ? significands[job->role == MX_ROLE_B] : 1;
    const float scale =
        ldexpf(significand,
               mx_get_tensor_scale_exponent(&plan->operands[job->role == MX_ROLE_B], matrix_index));
    return job->tensor.tensor_scale == MX_TENSOR_DIVIDES ? 1 / scale : scale;
}

/* Writes the tensor scale of a matrix along with its first row. */
static bool write_matrix_scale(const struct operand_job *job, size_t index,
                               struct mxref_error *error)
{
    const struct mx_array *array = job->tensor.tensor_scales;
    const size_t matrix_index = index / job->tensor.row_count;
    if (!array || index % job->tensor.row_count || matrix_index * sizeof(float) >= array->size)
        return true;
    float scale = get_tensor_scale(job, matrix_index);
    return mx_array_write_fields(array, matrix_index * sizeof scale, &scale, sizeof scale,
                                 sizeof scale, error);
}

static bool fill_region(void *context, struct mx_worker *worker, struct mx_region region,
                        struct mxref_error *error)
{
    const struct operand_job *job = context;
    const struct mx_gemm_plan *plan = job->plan;
    const size_t block_count =
        mx_ceil_divide(plan->k, plan->operands[job->role == MX_ROLE_B].block_size);
    const struct mx_tensor *tensor = &job->tensor;
    struct mx_tile_buffer *buffer = worker->tile_buffers;
    struct mx_operand_block *blocks = (struct mx_operand_block *)mx_buffer_reserve(
        worker->buffers, block_count * sizeof *blocks, error);
    if (!blocks || !mx_tile_buffer_reserve(buffer, tensor, region, error))
        return false;
    for (size_t i = 0; i < region.row_count; i++) {
        const struct mx_operand_row_buffers row = {
            .elements =
                (char *)buffer->elements + i * region.column_count * tensor->elements.field_size,
            .scales = buffer->scales + i * mx_tensor_count_scales(tensor, region.column_count),
            .blocks = blocks};
        if (mx_is_addend_role(job->role))
            draw_addend_row(job, region.row + i, row.elements);
        else
            mx_draw_operand_row(plan, job->role, region.row + i, row);
        if (!write_matrix_scale(job, region.row + i, error))
            return false;
    }
    return mx_tensor_write(tensor, region, buffer, error);
}

/* C is [..., M, N] and the bias is [N], both in the type of the result. */
static bool describe_tensor(struct mx_description *description, const struct mx_gemm_plan *plan,
                            enum mx_role role, struct mxref_error *error)
{
    const struct mx_description *layouts = plan->config->layouts;
    if (!mx_is_addend_role(role)) {
        *description = layouts[role];
        return true;
    }
    struct mx_tensor a = {}, b = {};
    if (!mx_tensor_init_layout(&a, &layouts[MX_ROLE_A], error) ||
        !mx_tensor_init_layout(&b, &layouts[MX_ROLE_B], error))
        return false;
    *description = mx_empty_description;
    description->operand = MX_UNSCALED_OPERAND((int)(plan->out - mx_types));
    if (role == MX_ROLE_C) {
        description->shape = mx_shape_drop_axes(a.shape.rank > b.shape.rank ? a.shape : b.shape, 2);
        description->shape.sizes[description->shape.rank++] = a.row_count;
    }
    description->shape.sizes[description->shape.rank++] = b.row_count;
    return true;
}

bool mx_write_operand(const struct mx_stimulus_config *config, enum mx_role role,
                      struct mx_work_context work, struct mx_output *output,
                      struct mxref_error *error)
{
    [[gnu::cleanup(mx_gemm_plan_free)]] struct mx_gemm_plan plan = {};
    struct mx_description description;
    if (!mx_gemm_plan_init(&plan, config, error) ||
        !describe_tensor(&description, &plan, role, error))
        return false;

    const enum mx_library library =
        mx_has_library_layout(config, role) ? config->library : MX_LIBRARY_MXREF;
    [[gnu::cleanup(mx_writer_free)]] struct mx_writer writer =
        mx_writer_create(library == MX_LIBRARY_GGML ? MX_CONTAINER_GGUF : MX_CONTAINER_SAFETENSORS,
                         library, nullptr);
    writer.poisons_padding = config->poisons_padding;
    writer.has_matrix_scales = plan.operands[role == MX_ROLE_B].tensor_scale_period > 1;
    char name[16];
    snprintf(name, sizeof name, library == MX_LIBRARY_MXREF ? "%s" : "%s.weight",
             mx_role_names[role]);
    struct operand_job job = {.plan = &plan, .role = role};
    return mx_writer_add_tensor(&writer, &job.tensor, name, &description, &mx_types[MX_BF16],
                                error) &&
           mx_writer_write_tensor(&writer, output, &job.tensor, work, fill_region, &job, error);
}
