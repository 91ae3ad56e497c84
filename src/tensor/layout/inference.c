/* Tries candidate formats and packings against the dtypes and sizes of an entry's arrays. */
#include "tensor/layout/inference.h"

#include <assert.h>
#include <inttypes.h>
#include <string.h>

#include "tensor/layout/metadata.h"
#include "tensor/layout/unapplied_scales.h"

struct layout_hints {
    const struct mx_array *elements, *scales;
    const struct mx_convention *convention;
    struct mx_description specified;
    struct mx_tensor partial_tensor; /* has only the name and the arrays */
};

static bool is_library(const struct layout_hints *hints, enum mx_library library)
{
    return hints->convention && hints->convention->library == library;
}

/* Returns the block format whose element type is `operand`, or else `operand`. */
static int get_scaled_format(int operand, const struct mx_array *scales)
{
    if (operand == MX_UNSCALED_OPERAND(MX_E2M1) && scales && scales->dtype->type == MX_E4M3)
        return MX_NVFP4;
    for (int format = 0; operand >= MX_FORMAT_COUNT && format < MX_FORMAT_COUNT; format++)
        if (mx_formats[format].element == mx_get_operand_format(operand).element)
            return format;
    return operand;
}

/* The names amd and gfx1250 each cover two layouts, of which a file may record one. */
static int refine_swizzle(int specified, int recorded)
{
    const bool is_variant =
        specified == MX_SWIZZLE_AMD
            ? recorded == MX_SWIZZLE_AMD_TRITON
            : specified == MX_SWIZZLE_GFX1250 &&
                  (recorded == MX_SWIZZLE_GFX1250_32X4 || recorded == MX_SWIZZLE_GFX1250_32X8);
    return is_variant ? recorded : specified;
}

/*
 * Sets hints->specified. In order of precedence: the argument's suffix, the options that are valid
 * for the tensor, and the file's metadata.
 */
static bool merge_descriptions(struct layout_hints *hints, const struct mx_input *input,
                               const struct mx_tensor_entry *entry, struct mxref_error *error)
{
    const bool has_scales = mx_entry_has_scales(input, entry);
    struct mx_description metadata, options = input->option_description;
    if (!mx_read_layout_metadata(&metadata, input, entry, error))
        return false;
    hints->specified = input->path_description;
    if (has_scales) {
        options.operand = get_scaled_format(options.operand, hints->scales);
        hints->specified.operand = get_scaled_format(hints->specified.operand, hints->scales);
    } else {
        options.swizzle = options.block = MX_UNSPECIFIED;
    }
    if (has_scales ? !mx_is_scaled_operand(options.operand)
                   : hints->elements->dtype->content != MX_DTYPE_RAW_BITS)
        options.operand = MX_UNSPECIFIED;
    if (!hints->elements->is_raw && options.shape.rank && input->entry_count > 1)
        options.shape.rank = 0;
    if (input->path_description.operand == MX_UNSPECIFIED && options.operand != MX_UNSPECIFIED &&
        metadata.operand != MX_UNSPECIFIED && options.operand != metadata.operand)
        return MX_FAIL(error, "the file's metadata specifies %s, not %s",
                       mx_get_operand_format(metadata.operand).name,
                       mx_get_operand_format(options.operand).name);
    const int type = hints->elements->dtype->type;
    const int operand = mx_get_or_default(input->path_description.operand,
                                          mx_get_or_default(options.operand, metadata.operand));
    const int bit_width = operand != MX_UNSPECIFIED
                              ? mx_get_operand_format(operand).element->bit_width
                          : type != MX_NO_TYPE ? mx_types[type].bit_width
                                               : 0;
    if (bit_width >= 8)
        options.packing = MX_UNSPECIFIED;
    if (bit_width > 8)
        options.shuffle = MX_UNSPECIFIED;
    mx_description_apply_defaults(&hints->specified, &options);
    mx_description_apply_defaults(&hints->specified, &metadata);
    hints->specified.swizzle = refine_swizzle(hints->specified.swizzle, metadata.swizzle);
    hints->specified.shuffle = refine_swizzle(hints->specified.shuffle, metadata.shuffle);
    return true;
}

static bool bind_tensor_scale(struct layout_hints *hints, const struct mx_input *input,
                              const struct mx_tensor_entry *entry, struct mxref_error *error)
{
    const struct mx_array *divisor = entry->members[MX_MEMBER_DIVISOR];
    const struct mx_array *array = divisor ? divisor : entry->members[MX_MEMBER_MULTIPLIER];
    const bool is_described = input->global_scale || input->has_global_number;
    int *tensor_scale_kind = &hints->specified.tensor_scale;
    if (divisor && entry->members[MX_MEMBER_MULTIPLIER] && !is_described)
        return MX_FAIL(error, "it has two tensor scales; --global-scale names the one to use");
    hints->partial_tensor.tensor_scales = is_described ? input->global_scale : array;
    hints->partial_tensor.fixed_tensor_scale = input->global_number;
    if (!is_described && !array) {
        const bool is_missing =
            mx_get_or_default(input->path_description.tensor_scale, MX_TENSOR_NO) != MX_TENSOR_NO;
        *tensor_scale_kind = MX_TENSOR_NO;
        return !is_missing || MX_FAIL(error, "it has no tensor scale; --global-scale gives one");
    }
    *tensor_scale_kind = mx_get_or_default(
        *tensor_scale_kind, divisor && !is_described ? MX_TENSOR_DIVIDES : MX_TENSOR_MULTIPLIES);
    return true;
}

/* Sets description->shape from the shape of the elements' array, assuming unpadded rows. */
static bool infer_shape(struct mx_description *description, const struct layout_hints *hints,
                        struct mxref_error *error)
{
    const struct mx_array *array = hints->elements;
    struct mx_shape *shape = &description->shape;
    *shape = array->shape;
    if ((is_library(hints, MX_LIBRARY_GPT_OSS) || is_library(hints, MX_LIBRARY_OPENAI)) &&
        hints->scales && shape->rank > 1 && shape->rank == hints->scales->shape.rank + 1) {
        shape->rank--;
        shape->sizes[shape->rank - 1] *= shape->sizes[shape->rank];
    }
    const int axis = mx_get_or_default(description->axis, -1);
    const bool has_column_blocks = shape->rank > 1 && (axis == -2 || axis == shape->rank - 2);
    const bool is_transposed =
        shape->rank > 1 &&
        mx_get_or_default(description->shuffle, has_column_blocks) == MX_SWIZZLE_TRANSPOSED;
    const size_t element_size =
        mx_get_type_size(mx_get_operand_format(description->operand).element);
    if (is_transposed && (mx_array_get_unit_size(array) != element_size || array->dtype->bits % 8))
        return MX_FAIL(error, "a transposed %s array needs --shape", array->dtype->name);
    if (array->dtype->content == MX_DTYPE_RAW_BITS &&
        (shape->rank > 0 || mx_array_get_unit_size(array) != element_size)) {
        if (shape->rank == 0)
            *shape = (struct mx_shape){.rank = 1, .sizes = {1}};
        const int packed_axis = shape->rank - (is_transposed ? 2 : 1);
        assert(packed_axis >= 0 && packed_axis < MX_MAX_RANK);
        size_t *size = &shape->sizes[packed_axis];
        const uint64_t count = mx_get_packed_count(
            description->packing, (uint64_t)*size * mx_array_get_unit_size(array) / element_size);
        if (count > MX_MAX_ELEMENTS)
            return MX_FAIL(error, "the unpacked shape overflows the limit of 2^%d elements",
                           MX_MAX_ELEMENTS_LOG2);
        *size = (size_t)count;
    }
    if (is_transposed != has_column_blocks) {
        const size_t last_size = shape->sizes[shape->rank - 1];
        shape->sizes[shape->rank - 1] = shape->sizes[shape->rank - 2];
        shape->sizes[shape->rank - 2] = last_size;
    }
    return true;
}

static bool check_plane_size(const struct mx_tensor *tensor, const struct mx_plane *plane,
                             struct mxref_error *error)
{
    const bool is_scale_plane = plane == &tensor->scales;
    return !plane->array || plane->array->size == mx_get_plane_size(tensor, plane) ||
           MX_FAIL(error, "its %s have %" PRIu64 " bytes, but %s [%s] needs %" PRIu64 "; check %s",
                   is_scale_plane ? "scales" : "elements", plane->array->size, tensor->format.name,
                   mx_shape_format(&tensor->shape).text, mx_get_plane_size(tensor, plane),
                   is_scale_plane ? "--swizzle, --block, --axis or --packing"
                                  : "--shape, --pad or --packing");
}

/* Scales are taken as unswizzled only if their shape shows it, or no swizzle has their size. */
static bool check_unswizzled_scales(const struct mx_tensor *tensor, struct mxref_error *error)
{
    struct mx_plane plane = tensor->scales;
    const struct mx_shape *shape = &plane.array->shape;
    const size_t last_size =
        plane.swizzle == MX_SWIZZLE_TRANSPOSED ? plane.row_count : plane.column_count;
    bool is_unswizzled = mx_shape_get_size(shape, -1) == last_size || plane.array->size == 0;
    if (!is_unswizzled && mx_shape_get_size(shape, -1) == 1 &&
        shape->rank > 1) /* a trailing axis of size 1 */
        is_unswizzled = mx_shape_get_size(shape, -2) == last_size;
    if (!is_unswizzled && shape->rank == 1) {
        is_unswizzled = true;
        for (plane.swizzle = 0; plane.swizzle < MX_SWIZZLE_COUNT; plane.swizzle++)
            if (mx_swizzle_tiles_scales(plane.swizzle))
                is_unswizzled =
                    is_unswizzled && mx_get_plane_size(tensor, &plane) != plane.array->size;
    }
    return is_unswizzled ||
           MX_FAIL(error,
                   "the shape [%s] of its scales does not determine their order; specify "
                   "--swizzle none, transposed, nvidia, amd or gfx1250",
                   mx_shape_format(shape).text);
}

static bool check_dtypes(const struct mx_tensor *tensor, struct mxref_error *error)
{
    const struct mx_array *elements = tensor->elements.array, *scales = tensor->scales.array;
    if (elements->dtype->type != MX_NO_TYPE &&
        &mx_types[elements->dtype->type] != tensor->format.element)
        return MX_FAIL(error, "it is %s, not %s", elements->dtype->name, tensor->format.name);
    if (!tensor->format.scale)
        return !scales || MX_FAIL(error, "%s takes no scales", tensor->format.name);
    if (!scales)
        return tensor->inline_scale_count ||
               MX_FAIL(error, "%s needs scales; --scales names their array or file",
                       tensor->format.name);
    return (scales->dtype->content == MX_DTYPE_RAW_BITS && scales->dtype->bits == 8) ||
           scales->dtype == mx_get_storage_dtype(tensor->format.scale) ||
           MX_FAIL(error, "its scales are %s, which is invalid for %s", scales->dtype->name,
                   tensor->format.name);
}

/*
 * Triton has AITER's tiles, but pads rows to 32 and not to 256. A size alone could also be that of
 * another format or packing, so the shape of the scales or a specified operand must confirm it.
 */
static void detect_triton_padding(struct mx_tensor *tensor, const struct layout_hints *hints)
{
    struct mx_plane plane = tensor->scales;
    if (!plane.array || plane.swizzle != MX_SWIZZLE_AMD ||
        mx_get_plane_size(tensor, &plane) == plane.array->size)
        return;
    plane.swizzle = MX_SWIZZLE_AMD_TRITON;
    const uint64_t last_size = mx_shape_get_size(&plane.array->shape, -1),
                   column_count = mx_get_padded_column_count(&plane);
    const bool is_confirmed = plane.array->shape.rank > 1
                                  ? last_size == column_count || last_size == 32 * column_count
                                  : hints->specified.operand != MX_UNSPECIFIED;
    if (is_confirmed && mx_get_plane_size(tensor, &plane) == plane.array->size)
        tensor->scales = plane;
}

/* Triton returns a transposed view of its tiles. A contiguous copy of that is in another order. */
static bool check_triton_order(const struct mx_tensor *tensor, struct mxref_error *error)
{
    const struct mx_plane *plane = &tensor->scales;
    if (!plane->array ||
        (plane->swizzle != MX_SWIZZLE_AMD && plane->swizzle != MX_SWIZZLE_AMD_TRITON))
        return true;
    const struct mx_shape *shape = &plane->array->shape;
    const uint64_t last_size = mx_shape_get_size(shape, -1),
                   column_count = mx_get_padded_column_count(plane);
    return mx_shape_get_size(shape, -2) != 32 * column_count ||
           last_size != mx_ceil_divide(plane->row_count, 32) || last_size == 1 ||
           last_size == column_count || last_size == 32 * column_count ||
           MX_FAIL(error,
                   "the shape [%s] of its scales is the transpose of Triton's tiles; save them "
                   "with the last two axes exchanged",
                   mx_shape_format(shape).text);
}

/* Initializes `tensor` for `operand` and `packing`. Fails if the arrays contradict them. */
static bool try_layout(struct mx_tensor *tensor, const struct layout_hints *hints, int operand,
                       int packing, struct mxref_error *error)
{
    struct mx_description description = hints->specified;
    description.operand = operand;
    description.packing = packing;
    *tensor = hints->partial_tensor;
    if (is_library(hints, MX_LIBRARY_GGML))
        tensor->inline_scale_count = (size_t)(hints->elements->dtype->element_count /
                                              mx_get_operand_format(operand).block_size);
    if ((description.shape.rank == 0 && !infer_shape(&description, hints, error)) ||
        !mx_tensor_init_layout(tensor, &description, error))
        return false;
    if (tensor->inline_scale_count &&
        (tensor->block != (size_t)tensor->format.block_size || packing != MX_PACKING_HALVES ||
         tensor->scales.array || tensor->elements.swizzle ||
         !mx_is_same_shape(&tensor->shape, &hints->elements->shape)))
        return MX_FAIL(error, "the layout of a GGUF tensor is fixed: its block, packing, shape, "
                              "shuffle and scales cannot be overridden");
    detect_triton_padding(tensor, hints);
    return check_dtypes(tensor, error) && check_triton_order(tensor, error) &&
           check_plane_size(tensor, &tensor->elements, error) &&
           check_plane_size(tensor, &tensor->scales, error);
}

/* Array sizes distinguish pairs from bytes, but not dense FP6 from split FP6. */
static bool infer_packing(struct mx_tensor *tensor, const struct layout_hints *hints, int operand,
                          struct mxref_error *error)
{
    const struct mx_dtype *dtype = hints->elements->dtype;
    const int bit_width = mx_get_operand_format(operand).element->bit_width;
    struct mxref_error ignored_error;
    if (hints->specified.packing != MX_UNSPECIFIED)
        return try_layout(tensor, hints, operand, hints->specified.packing, error);
    if (bit_width == 6 && is_library(hints, MX_LIBRARY_COMPRESSED_TENSORS) &&
        try_layout(tensor, hints, operand, MX_PACKING_DENSE, &ignored_error) &&
        tensor->row_length % tensor->block == 0)
        return true;
    if (bit_width >= 8 || dtype == mx_find_dtype("V1"))
        return try_layout(tensor, hints, operand, MX_PACKING_BYTES, error) ||
               (bit_width == 4 &&
                try_layout(tensor, hints, operand, MX_PACKING_PAIRS, &ignored_error));
    if (dtype->content == MX_DTYPE_RAW_BITS && !hints->scales && hints->specified.shape.rank == 0)
        return MX_FAIL(error, "the number of codes in each byte is unknown; specify --packing");
    if (bit_width == 4)
        return try_layout(tensor, hints, operand, MX_PACKING_PAIRS, error) ||
               try_layout(tensor, hints, operand, MX_PACKING_BYTES, &ignored_error);
    if (try_layout(tensor, hints, operand, MX_PACKING_BYTES, &ignored_error) &&
        tensor->row_length % tensor->block == 0)
        return true;
    if (try_layout(tensor, hints, operand, MX_PACKING_DENSE, &ignored_error) &&
        (dtype->bits == 6 || hints->specified.shape.rank ||
         tensor->row_length % tensor->block == 0))
        return MX_FAIL(error, "the file does not record the bit order of its packed FP6 codes; "
                              "specify --packing dense or split");
    return try_layout(tensor, hints, operand, MX_PACKING_BYTES, error);
}

/*
 * For untyped bytes with scales. A candidate with only full blocks outranks one with a short block.
 */
static bool infer_format(struct mx_tensor *tensor, const struct layout_hints *hints,
                         struct mxref_error *error)
{
    static const struct {
        int format, packing;
    } candidates[] = {{MX_MXFP4, MX_PACKING_PAIRS},
                      {MX_NVFP4, MX_PACKING_PAIRS},
                      {MX_MXFP8_E4M3, MX_PACKING_BYTES},
                      {MX_MXFP6_E2M3, MX_PACKING_DENSE}};
    const bool is_nvfp4 = hints->scales->dtype->type == MX_E4M3 || hints->specified.tensor_scale;
    if (is_nvfp4)
        return infer_packing(tensor, hints, MX_NVFP4, error);
    int best_score = 0, tie_count = 0, format = 0;
    for (size_t i = 0; i < MX_ARRAY_SIZE(candidates); i++) {
        struct mxref_error ignored_error;
        if (!try_layout(tensor, hints, candidates[i].format,
                        mx_get_or_default(hints->specified.packing, candidates[i].packing),
                        &ignored_error) ||
            (hints->specified.block != MX_UNSPECIFIED && candidates[i].format == MX_NVFP4 &&
             tensor->block != (size_t)tensor->format.block_size))
            continue;
        const int score = 1 + (tensor->row_length % tensor->block == 0);
        tie_count = score > best_score ? 0 : tie_count + (score == best_score);
        format = score > best_score ? candidates[i].format : format;
        best_score = MX_MAX(best_score, score);
    }
    if (best_score == 0 || is_library(hints, MX_LIBRARY_GPT_OSS) ||
        is_library(hints, MX_LIBRARY_OPENAI))
        return infer_packing(tensor, hints, MX_MXFP4, error);
    if (format == MX_MXFP8_E4M3 && tie_count == 0 && hints->elements->dtype == mx_find_dtype("I8"))
        return infer_packing(tensor, hints, MX_MXINT8, error);
    if (tie_count == 0 &&
        (mx_formats[format].element->bit_width == 4 ||
         (format == MX_MXFP8_E4M3 && is_library(hints, MX_LIBRARY_MLX)) ||
         (format == MX_MXFP6_E2M3 && is_library(hints, MX_LIBRARY_COMPRESSED_TENSORS))))
        return infer_packing(tensor, hints, format, error);
    return MX_FAIL(error, "the file does not record the element type; specify --format");
}

static bool check_tensor_scale(const struct mx_tensor *tensor, struct mxref_error *error)
{
    const struct mx_array *array = tensor->tensor_scales;
    if (!tensor->tensor_scale || !array)
        return true;
    return ((array->is_raw || array->dtype->type == MX_F32) &&
            (array->size == sizeof(float) ||
             array->size == (uint64_t)tensor->matrix_count * sizeof(float))) ||
           MX_FAIL(error, "its tensor scale is %s [%s], not one F32 or one for each matrix",
                   array->dtype->name, mx_shape_format(&array->shape).text);
}

static bool check_recorded_tensor_scale(const struct mx_tensor *tensor,
                                        const struct mx_input *input,
                                        const struct mx_tensor_entry *entry,
                                        struct mxref_error *error)
{
    return tensor->tensor_scale || tensor->operand != MX_NVFP4 ||
           mx_get_or_default(input->path_description.tensor_scale,
                             input->option_description.tensor_scale) == MX_TENSOR_NO ||
           mx_get_or_default(mx_get_recorded_layout(input, entry).tensor_scale, MX_TENSOR_NO) ==
               MX_TENSOR_NO ||
           MX_FAIL(error,
                   "its metadata records a tensor scale, but that array is missing; --global-scale "
                   "gives the scale, and --tensor-scale no reads it without one");
}

static bool infer_layout(struct mx_tensor *tensor, const struct layout_hints *hints,
                         struct mxref_error *error)
{
    const struct mx_dtype *dtype = hints->elements->dtype;
    if (dtype->type == MX_NO_TYPE && dtype->content != MX_DTYPE_RAW_BITS &&
        !is_library(hints, MX_LIBRARY_GGML))
        return MX_FAIL(error, "mxref does not decode %s", dtype->name);
    if (hints->specified.operand != MX_UNSPECIFIED)
        return infer_packing(tensor, hints, hints->specified.operand, error);
    if (dtype->type != MX_NO_TYPE && !hints->scales)
        return infer_packing(tensor, hints, MX_UNSCALED_OPERAND(dtype->type), error);
    if (dtype->type != MX_NO_TYPE && dtype->type != MX_E2M1)
        return infer_packing(tensor, hints,
                             get_scaled_format(MX_UNSCALED_OPERAND(dtype->type), hints->scales),
                             error);
    if (hints->scales)
        return infer_format(tensor, hints, error);
    return MX_FAIL(error, "%s has no numeric type; specify --type%s",
                   hints->elements->is_raw ? "a raw dump" : dtype->name,
                   dtype->bits == 16 ? ", such as --type bf16" : "");
}

/* Prefixes a message with the tensor's name and those of its scales. */
static bool add_error_location(const struct mx_input *input, const struct layout_hints *hints,
                               struct mxref_error *error)
{
    const struct mx_array *scales = hints->scales,
                          *tensor_scales = hints->partial_tensor.tensor_scales;
    if (tensor_scales && *tensor_scales->name)
        mx_error_add_prefix(error,
                            "tensor scale '%s': ", mx_sanitize_name(tensor_scales->name).text);
    if (scales && *scales->name)
        mx_error_add_prefix(error, "scales '%s': ", mx_sanitize_name(scales->name).text);
    return MX_FAIL_WITH_PREFIX(error, "%s%s%s: ", input->path.text,
                               *hints->partial_tensor.name ? ":" : "",
                               mx_sanitize_name(hints->partial_tensor.name).text);
}

bool mx_input_resolve_tensor(const struct mx_input *input, const struct mx_tensor_entry *entry,
                             struct mx_tensor *tensor, struct mxref_error *error)
{
    struct layout_hints hints = {.elements = entry->members[MX_MEMBER_ELEMENTS],
                                 .scales = input->scales ? input->scales
                                                         : entry->members[MX_MEMBER_SCALES],
                                 .convention = entry->convention,
                                 .specified = mx_empty_description,
                                 .partial_tensor = {.name = entry->name}};
    hints.partial_tensor.elements.array = hints.elements;
    hints.partial_tensor.scales.array = hints.scales;
    hints.partial_tensor.stacks_scales = is_library(&hints, MX_LIBRARY_TORCHAO);
    return (mx_check_bare_elements(input, entry, error) &&
            merge_descriptions(&hints, input, entry, error) &&
            bind_tensor_scale(&hints, input, entry, error) && infer_layout(tensor, &hints, error) &&
            check_tensor_scale(tensor, error) &&
            mx_check_extra_scales(tensor, input, entry, error) &&
            check_recorded_tensor_scale(tensor, input, entry, error) &&
            (!hints.scales || hints.specified.swizzle != MX_UNSPECIFIED ||
             check_unswizzled_scales(tensor, error))) ||
           add_error_location(input, &hints, error);
}

bool mx_check_entry_scales(const struct mx_input *input, const struct mx_tensor_entry *entry,
                           struct mxref_error *error)
{
    struct mx_tensor tensor;
    return !mx_entry_has_scales(input, entry) ||
           mx_input_resolve_tensor(input, entry, &tensor, error);
}
