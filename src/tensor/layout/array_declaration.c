/* The arrays and the metadata that a library expects of a tensor. */
#include <stdlib.h>
#include <string.h>

#include "tensor/layout/metadata.h"
#include "tensor/layout/writer.h"

static const struct mx_convention *find_convention(enum mx_library library, int format,
                                                   const char *name, struct mxref_error *error)
{
    struct mx_name_buffer ignored_name;
    bool has_format = false;
    for (const struct mx_convention *convention = mx_conventions; convention->format_mask;
         convention++) {
        if (convention->library != library || !(convention->format_mask >> format & 1))
            continue;
        if (convention->is_read_only) {
            mx_error_set(error, "mxref reads the convention %s, but does not write it",
                         mx_library_names[library]);
            return nullptr;
        }
        has_format = true;
        if (mx_format_member_name(&ignored_name, convention, name, MX_MEMBER_ELEMENTS))
            return convention;
    }
    mx_error_set(error,
                 has_format ? "%s stores %s only under a name of the form MODULE.weight"
                            : "%s does not support %s",
                 mx_library_names[library], mx_formats[format].name);
    return nullptr;
}

static bool choose_tensor_scale(struct mx_description *description,
                                const struct mx_convention *convention, struct mxref_error *error)
{
    const bool is_supported[] = {
        [MX_TENSOR_NO] = convention->library != MX_LIBRARY_MODELOPT &&
                         convention->library != MX_LIBRARY_COMPRESSED_TENSORS,
        [MX_TENSOR_MULTIPLIES] = convention->suffixes[MX_MEMBER_MULTIPLIER],
        [MX_TENSOR_DIVIDES] = convention->suffixes[MX_MEMBER_DIVISOR],
        [MX_TENSOR_AMAX] = false};
    const int default_tensor_scale = is_supported[MX_TENSOR_MULTIPLIES] ? MX_TENSOR_MULTIPLIES
                                     : is_supported[MX_TENSOR_DIVIDES]  ? MX_TENSOR_DIVIDES
                                                                        : MX_TENSOR_NO;
    if (description->operand != MX_NVFP4)
        return true;
    description->tensor_scale = mx_get_or_default(description->tensor_scale, default_tensor_scale);
    return is_supported[description->tensor_scale] ||
           MX_FAIL(error, "%s takes tensor-scale=%s", mx_library_names[convention->library],
                   MX_GET_KEY(tensor_scale)->value_names[default_tensor_scale]);
}

static bool check_library_layout(const struct mx_tensor *tensor, enum mx_library library,
                                 struct mxref_error *error)
{
    const size_t length_multiple = tensor->block * MX_MAX(tensor->inline_scale_count, 1);
    const enum mx_packing library_packing =
        mx_get_library_packing(library, tensor->format.element->bit_width);
    const bool is_swizzle_supported =
        library == MX_LIBRARY_TORCHAO && tensor->scales.swizzle == MX_SWIZZLE_NVIDIA &&
        (tensor->matrix_count == 1 || tensor->row_count % MX_TILE_ROW_COUNT == 0);
    if (tensor->packing != library_packing || tensor->axis != -1 || tensor->pad != 1 ||
        tensor->elements.swizzle || (tensor->scales.swizzle && !is_swizzle_supported) ||
        tensor->block != (size_t)tensor->format.block_size)
        return MX_FAIL(error,
                       "%s does not support this layout; --convention mxref supports all layouts",
                       mx_library_names[library]);
    return tensor->row_length % length_multiple == 0 ||
           MX_FAIL(error,
                   "%s needs rows of a multiple of %zu, not %zu; --keep leaves a tensor wide",
                   mx_library_names[library], length_multiple, tensor->row_length);
}

/* Swizzled scales get a shape of their own, so that no reader takes them as row-major. */
static bool compute_plane_shape(struct mx_shape *shape, const struct mx_tensor *tensor,
                                const struct mx_plane *plane, struct mxref_error *error)
{
    size_t row_count = mx_get_padded_row_count(plane),
           column_count = mx_get_padded_column_count(plane);
    bool is_flat = tensor->shape.rank < 2 && row_count == 1;
    if (plane->swizzle == MX_SWIZZLE_TRANSPOSED && !is_flat) {
        row_count = plane->column_count;
        column_count = plane->row_count;
    } else if (plane->swizzle == MX_SWIZZLE_NVIDIA && plane == &tensor->scales) {
        row_count /= 4;
        column_count *= 4;
    } else if (mx_swizzle_is_tiled(plane->swizzle) && plane == &tensor->scales) {
        column_count *= row_count;
        is_flat = true;
    }
    *shape = mx_shape_drop_axes(tensor->shape, 2);
    return tensor->shape.rank == 0 || ((is_flat || mx_shape_append(shape, row_count, error)) &&
                                       mx_shape_append(shape, column_count, error));
}

static uint8_t get_padding_byte(const struct mx_writer *writer, const struct mx_tensor *tensor,
                                const struct mx_plane *plane)
{
    const int bit_width =
        plane == &tensor->scales ? 8 : MX_MIN(tensor->format.element->bit_width, 8);
    if (!writer->poisons_padding) /* 7f is one in E8M0, but NaN in UE4M3 */
        return mx_has_float_scale(&tensor->format) ? 0 : mx_get_swizzle_padding(plane->swizzle);
    if (plane == &tensor->elements && tensor->format.element->is_integer)
        return 0x7f;
    return bit_width == 8 || tensor->packing != MX_PACKING_BYTES
               ? 0xff
               : (uint8_t)mx_make_low_mask(bit_width);
}

static bool add_plane(struct mx_writer *writer, const struct mx_tensor *tensor,
                      struct mx_plane *plane, const char *name, struct mxref_error *error)
{
    const bool is_scale_plane = plane == &tensor->scales;
    const enum mx_library library = tensor->format.scale ? writer->library : MX_LIBRARY_MXREF;
    const struct mx_dtype *dtype =
        mx_get_storage_dtype(is_scale_plane ? tensor->format.scale : tensor->format.element);
    struct mx_shape shape;
    if (!compute_plane_shape(&shape, tensor, plane, error))
        return false;
    size_t *last_size = &shape.sizes[MX_MAX(shape.rank, 1) - 1];
    if (is_scale_plane &&
        (library == MX_LIBRARY_MLX || (dtype->type == MX_E8M0 && library != MX_LIBRARY_TORCHAO))) {
        dtype = mx_find_dtype("U8");
    } else if (!is_scale_plane && library == MX_LIBRARY_MLX) {
        dtype = mx_find_dtype("U32");
        *last_size /= 4;
    } else if (!is_scale_plane && (library == MX_LIBRARY_GPT_OSS || library == MX_LIBRARY_OPENAI)) {
        *last_size /= tensor->block / 2;
        if (!mx_shape_append(&shape, tensor->block / 2, error))
            return false;
    } else if (library == MX_LIBRARY_GGML) {
        dtype = mx_find_dtype(tensor->operand == MX_NVFP4 ? "NVFP4" : "MXFP4");
        shape = tensor->shape;
    }
    struct mx_array *array = mx_writer_add_array(writer, name, dtype, &shape, error);
    if (array)
        array->padding_byte = get_padding_byte(writer, tensor, plane);
    return (plane->array = array) != nullptr;
}

static json_t *make_torch_dtype(const char *name)
{
    return json_pack("{s:s,s:s}", "_type", "torch.dtype", "_data", name);
}

static void add_torchao_metadata(struct mx_writer *writer, const struct mx_tensor *tensor,
                                 const struct mx_type *source_type)
{
    const char *element = mx_get_torchao_type(tensor->operand);
    json_t *data = json_pack(
        "{s:I,s:o,s:n,s:b}", "block_size", (json_int_t)tensor->block, "orig_dtype",
        make_torch_dtype(source_type == &mx_types[MX_BF16] ? "bfloat16" : "float32"),
        "act_quant_kwargs", "is_swizzled_scales", tensor->scales.swizzle != MX_SWIZZLE_NONE);
    json_t *members = json_pack("[ss]", "qdata", "scale");
    if (element) {
        json_object_set_new(data, "elem_dtype",
                            tensor->format.element->bit_width == 6 ? json_string(element)
                                                                   : make_torch_dtype(element));
        json_object_set_new(
            data, "kernel_preference",
            json_pack("{s:s,s:s}", "_type", "KernelPreference", "_data", "EMULATED"));
    } else {
        json_object_set_new(data, "use_triton_kernel", json_false());
    }
    if (tensor->tensor_scale)
        json_array_append_new(members, json_string("per_tensor_scale"));
    json_t *root = json_pack("{s:s,s:o,s:o}", "_type", element ? "MXTensor" : "NVFP4Tensor",
                             "_data", data, "_tensor_data_names", members);
    char *text = json_dumps(root, 0);
    json_object_set_new(writer->contents.metadata, tensor->name, json_string(text));
    free(text);
    json_decref(root);
}

static bool add_member(struct mx_writer *writer, struct mx_tensor *tensor,
                       const struct mx_convention *convention, enum mx_tensor_member member,
                       struct mxref_error *error)
{
    struct mx_name_buffer name;
    if (!mx_format_member_name(&name, convention, tensor->name, member))
        return MX_FAIL(error, "the name of one of its arrays exceeds %zu bytes",
                       sizeof name.text - 1);
    if (member == MX_MEMBER_ELEMENTS || member == MX_MEMBER_SCALES)
        return add_plane(writer, tensor,
                         member == MX_MEMBER_SCALES ? &tensor->scales : &tensor->elements,
                         name.text, error);
    /* llama.cpp requires a scale for each expert. */
    const bool is_per_matrix = writer->has_matrix_scales || writer->library == MX_LIBRARY_GGML;
    const struct mx_shape shape = {
        .rank = is_per_matrix || writer->library == MX_LIBRARY_COMPRESSED_TENSORS,
        .sizes = {is_per_matrix && mx_shape_count_elements(&tensor->shape) ? tensor->matrix_count
                                                                           : 1}};
    tensor->tensor_scales =
        mx_writer_add_array(writer, name.text, mx_find_dtype("F32"), &shape, error);
    return tensor->tensor_scales != nullptr;
}

static bool add_scaled_tensor(struct mx_writer *writer, struct mx_tensor *tensor,
                              struct mx_description description, struct mxref_error *error)
{
    const enum mx_library library = writer->library;
    const struct mx_convention *convention =
        find_convention(library, description.operand, tensor->name, error);
    if (description.shape.rank == 0)
        description.shape = (struct mx_shape){.rank = 1, .sizes = {1}};
    description.packing = mx_get_or_default(
        description.packing,
        (int)mx_get_library_packing(library, mx_formats[description.operand].element->bit_width));
    if (library == MX_LIBRARY_GGML)
        tensor->inline_scale_count = description.operand == MX_NVFP4 ? 4 : 1;
    return convention && choose_tensor_scale(&description, convention, error) &&
           mx_tensor_init_layout(tensor, &description, error) &&
           (library == MX_LIBRARY_MXREF || check_library_layout(tensor, library, error)) &&
           add_member(writer, tensor, convention, MX_MEMBER_ELEMENTS, error) &&
           (tensor->inline_scale_count ||
            add_member(writer, tensor, convention, MX_MEMBER_SCALES, error)) &&
           (!tensor->tensor_scale ||
            add_member(writer, tensor, convention,
                       tensor->tensor_scale == MX_TENSOR_DIVIDES ? MX_MEMBER_DIVISOR
                                                                 : MX_MEMBER_MULTIPLIER,
                       error));
}

bool mx_writer_add_tensor(struct mx_writer *writer, struct mx_tensor *tensor, const char *name,
                          const struct mx_description *description,
                          const struct mx_type *source_type, struct mxref_error *error)
{
    json_t *metadata = writer->contents.metadata;
    const bool has_scales = mx_is_scaled_operand(description->operand);
    *tensor = (struct mx_tensor){.name = name};
    if (has_scales ? !add_scaled_tensor(writer, tensor, *description, error)
                   : !mx_tensor_init_layout(tensor, description, error) ||
                         !add_plane(writer, tensor, &tensor->elements, name, error))
        return MX_FAIL_WITH_PREFIX(error, "'%s': ", mx_sanitize_name(name).text);
    json_object_del(metadata, mx_format_layout_key(name).text);
    if (writer->torchao_names)
        json_object_del(metadata, name);
    /* The layout key overrides ComfyUI's metadata, which is kept for copied tensors. */
    if ((writer->library == MX_LIBRARY_MXREF || json_object_get(metadata, MX_COMFY_METADATA_KEY)) &&
        (!mx_tensor_is_wide(tensor) || tensor->pad > 1 || source_type))
        json_object_set_new(
            metadata, mx_format_layout_key(name).text,
            tensor->tensor_scale
                ? json_sprintf("%s:tensor-scale=%s", mx_tensor_format_layout(tensor).text,
                               MX_GET_KEY(tensor_scale)->value_names[tensor->tensor_scale])
                : json_string(mx_tensor_format_layout(tensor).text));
    if (has_scales && writer->library == MX_LIBRARY_TORCHAO)
        add_torchao_metadata(writer, tensor, source_type);
    if (!has_scales || writer->library == MX_LIBRARY_TORCHAO)
        mx_writer_register_copy(writer, name);
    return true;
}
