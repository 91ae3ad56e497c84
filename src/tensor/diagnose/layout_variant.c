/* Applies a layout variant to a tensor, or copies the tensor's codes into one. */
#include "tensor/diagnose/layout_variant.h"

#include <unistd.h>

constexpr size_t MAX_COPIED_ELEMENT_COUNT = 1 << 25;

/* The variants before these two only permute the stored codes. */
constexpr int AXIS_VARIANT = MX_LAYOUT_VARIANT_COUNT - 2;
constexpr int TENSOR_SCALE_VARIANT = MX_LAYOUT_VARIANT_COUNT - 1;

static bool change_packing(struct mx_tensor *tensor, enum mx_packing packing,
                           struct mx_fault_text *variant)
{
    const size_t group_length = 4 * tensor->block;
    const enum mx_packing declared = tensor->packing;
    const bool is_swapped = (packing == MX_PACKING_PAIRS && declared == MX_PACKING_SWAPPED) ||
                            (packing == MX_PACKING_SWAPPED && declared == MX_PACKING_PAIRS);
    tensor->packing = packing;
    variant->kind = "nibbles";
    snprintf(variant->text.text, sizeof variant->text.text, "%s (packing=%s, not %s)",
             is_swapped ? "swapped nibbles" : "another order of nibbles or bits",
             mx_packing_names[packing], mx_packing_names[declared]);
    return packing != declared &&
           mx_is_packing_valid(packing, tensor->format.element->bit_width, tensor->block) &&
           mx_get_packed_size(packing, tensor->block, group_length) ==
               mx_get_packed_size(declared, tensor->block, group_length);
}

static bool change_swizzle(struct mx_plane *plane, const char *plane_name, const char *option_name,
                           enum mx_swizzle swizzle, struct mx_fault_text *variant)
{
    const enum mx_swizzle declared = plane->swizzle;
    const bool is_transpose =
        swizzle != declared && !mx_swizzle_is_tiled(swizzle) && !mx_swizzle_is_tiled(declared);
    plane->swizzle = swizzle;
    variant->kind = is_transpose ? "transpose" : "swizzle";
    snprintf(variant->text.text, sizeof variant->text.text, "%s %s (%s=%s, not %s)",
             is_transpose ? "transposed"
             : swizzle    ? "another order of"
                          : "no swizzle of",
             plane_name, option_name, mx_swizzle_names[swizzle], mx_swizzle_names[declared]);
    return plane->array && swizzle != declared &&
           (!mx_swizzle_is_tiled(swizzle) || plane->field_size == 1);
}

static bool swap_block_axis(struct mx_tensor *tensor, struct mx_fault_text *variant)
{
    *variant = (struct mx_fault_text){.kind = "transpose", .text = {"blocks along the other axis"}};
    tensor->elements.swizzle = tensor->scales.swizzle =
        tensor->scales.swizzle == MX_SWIZZLE_NONE ? MX_SWIZZLE_TRANSPOSED : MX_SWIZZLE_NONE;
    return tensor->scales.array != nullptr;
}

static bool invert_tensor_scale(struct mx_tensor *tensor, struct mx_fault_text *variant)
{
    const bool multiplies = tensor->tensor_scale == MX_TENSOR_MULTIPLIES;
    *variant = (struct mx_fault_text){.kind = "tensor-scale"};
    snprintf(variant->text.text, sizeof variant->text.text,
             "an inverted tensor scale (tensor-scale=%s)", multiplies ? "inverse" : "yes");
    if (tensor->tensor_scale)
        tensor->tensor_scale = multiplies ? MX_TENSOR_DIVIDES : MX_TENSOR_MULTIPLIES;
    return tensor->tensor_scale != MX_TENSOR_NO;
}

bool mx_apply_layout_variant(struct mx_tensor *tensor, int index, struct mx_fault_text *variant)
{
    if (index == AXIS_VARIANT)
        return swap_block_axis(tensor, variant);
    if (index == TENSOR_SCALE_VARIANT)
        return invert_tensor_scale(tensor, variant);
    if (index < MX_PACKING_COUNT)
        return change_packing(tensor, index, variant);
    if (tensor->block > MX_MAX_TILED_BLOCK)
        return false;
    const enum mx_swizzle swizzle = (index - MX_PACKING_COUNT) % MX_SWIZZLE_COUNT;
    if (index < MX_PACKING_COUNT + MX_SWIZZLE_COUNT)
        return swizzle != MX_SWIZZLE_AMD_WEIGHTS &&
               change_swizzle(&tensor->scales, "scales", "swizzle", swizzle, variant);
    return !tensor->inline_scale_count &&
           (!mx_swizzle_is_tiled(swizzle) || swizzle == MX_SWIZZLE_AMD_WEIGHTS) &&
           change_swizzle(&tensor->elements, "elements", "shuffle", swizzle, variant);
}

static bool copy_region(void *context, struct mx_worker *worker, struct mx_region region,
                        struct mxref_error *error)
{
    const struct mx_tensor *const *tensors = context;
    return mx_tensor_read(tensors[0], region, worker->tile_buffers, error) &&
           mx_tensor_write(tensors[1], region, worker->tile_buffers, error);
}

bool mx_relayout_copy_init(struct mx_relayout_copy *copy, const struct mx_tensor *tensor, int index,
                           struct mx_work_context work, struct mx_fault_text *variant)
{
    struct mx_tensor stored = copy->tensor = *tensor;
    struct mx_plane *planes[] = {&stored.elements, &stored.scales};
    if (index >= AXIS_VARIANT || mx_is_scale_swizzle_variant(index) ||
        !mx_apply_layout_variant(&stored, index, variant) ||
        mx_shape_count_elements(&tensor->shape) > MAX_COPIED_ELEMENT_COUNT)
        return false;
    for (size_t i = 0; i < MX_ARRAY_SIZE(planes) && planes[i]->array; i++) {
        copy->files[i] = tmpfile();
        if (!copy->files[i])
            return false;
        copy->arrays[i] = (struct mx_array){.dtype = planes[i]->array->dtype,
                                            .path = "a temporary file",
                                            .descriptor = fileno(copy->files[i]),
                                            .size = mx_get_plane_size(&stored, planes[i])};
        planes[i]->array = &copy->arrays[i];
        if (ftruncate(copy->arrays[i].descriptor, (off_t)copy->arrays[i].size) != 0)
            return false;
    }
    copy->tensor.elements.array = stored.elements.array;
    copy->tensor.scales.array = stored.scales.array;
    const struct mx_tensor *tensors[] = {tensor, &stored};
    const struct mx_tensor_walk walk = {.tensor = &stored,
                                        .paired_tensor = tensor,
                                        .region = mx_get_full_region(tensor),
                                        .visit = copy_region,
                                        .context = tensors};
    struct mxref_error ignored_error;
    return mx_walk_tensor(work, &walk, &ignored_error);
}

void mx_relayout_copy_free(struct mx_relayout_copy *copy)
{
    for (size_t i = 0; i < MX_ARRAY_SIZE(copy->files); i++)
        if (copy->files[i])
            fclose(copy->files[i]);
}
