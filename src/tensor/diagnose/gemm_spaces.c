/* The index spaces of the arrays that a GEMM kernel reads and writes. */
#include "tensor/diagnose/gemm_model.h"

/* The outputs of the product, indexing `addend`, which may serve every matrix or every row. */
static struct mx_index_space get_output_space(const struct mx_gemm_model *model,
                                              const struct mx_row_cache *addend)
{
    const struct mx_product *product = model->product;
    const struct mx_tensor shape = {.matrix_count = product->matrix_count, .row_count = product->m};
    struct mx_index_space space = mx_get_row_major_space(&shape, "column", product->n, product->n);
    if (!addend)
        return space;
    const size_t row_count = addend->tensor.matrix_count * addend->tensor.row_count;
    const size_t rows_per_matrix = addend == &model->bias ? 1 : product->m;
    space.index_count = (int64_t)(row_count * product->n);
    space.axes[MX_MATRIX_AXIS].stride =
        row_count > rows_per_matrix ? (int64_t)(rows_per_matrix * product->n) : 0;
    space.axes[MX_ROW_AXIS].stride *= addend != &model->bias;
    space.axes[MX_MATRIX_AXIS].unpadded_stride = space.axes[MX_ROW_AXIS].unpadded_stride = 0;
    return space;
}

struct mx_index_space mx_get_fault_space(const struct mx_gemm_model *model,
                                         const struct mx_gemm_fault_set *set,
                                         enum mx_gemm_fault_kind kind, int side,
                                         struct mx_scale_layout *layout)
{
    const struct mx_model_operand *operand = &model->operands[side];
    const struct mx_gemm_fault *layout_fault = mx_find_gemm_fault(set, MX_GEMM_SCALE_LAYOUT, side);
    const int64_t matrix_count = (int64_t)operand->tensor->matrix_count;
    switch (kind) {
    case MX_GEMM_TENSOR_SCALE_INDEX:
        return (struct mx_index_space){
            .axes = {{.name = "matrix", .size = matrix_count, .stride = 1}},
            .axis_count = 1,
            .index_count = matrix_count};
    case MX_GEMM_SCALE_INDEX:
        mx_scale_layout_init(layout, operand->tensor, layout_fault ? layout_fault->variant : 0);
        return mx_get_scale_space(layout);
    case MX_GEMM_BLOCK_INDEX:
        return mx_get_row_major_space(operand->tensor, "block", model->block_count,
                                      model->block_count);
    case MX_GEMM_ELEMENT_INDEX:
        return mx_get_row_major_space(operand->tensor, "k", model->product->k,
                                      operand->cache.row_length);
    case MX_GEMM_BIAS_INDEX:
        return get_output_space(model, &model->bias);
    case MX_GEMM_C_INDEX:
        return get_output_space(model, &model->c);
    default:
        return get_output_space(model, nullptr);
    }
}
