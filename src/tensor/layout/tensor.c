/* Derives a tensor's planes from its description, and reads and writes its regions. */
#include "tensor/layout/tensor.h"

#include <stdio.h>
#include <string.h>

enum tile_buffer_index {
    ELEMENTS_BUFFER,
    SCALES_BUFFER,
    PACKED_BUFFER,
    SCRATCH_BUFFER
};

static bool init_shape(struct mx_tensor *tensor, const struct mx_description *description,
                       struct mxref_error *error)
{
    const struct mx_shape *shape = &description->shape;
    const int axis = mx_get_or_default(description->axis, -1);
    tensor->shape = *shape;
    tensor->axis = axis < 0 ? axis : axis - shape->rank;
    if (tensor->axis != -1 && (tensor->axis != -2 || shape->rank < 2))
        return MX_FAIL(error, "axis=%d is not one of the last two of [%s]", axis,
                       mx_shape_format(shape).text);
    tensor->row_length = mx_shape_get_size(shape, tensor->axis);
    tensor->row_count = mx_shape_get_size(shape, -3 - tensor->axis);
    tensor->matrix_count = 1;
    for (int i = 0; i < shape->rank - 2; i++)
        tensor->matrix_count *= shape->sizes[i];
    return true;
}

/* AITER's shuffle_scale_f4 has tiles of 32x8 for NVFP4, and of 32x4 for MX formats. */
static enum mx_swizzle resolve_swizzle(const struct mx_tensor *tensor, int requested)
{
    if (requested == MX_SWIZZLE_GFX1250)
        return tensor->operand == MX_NVFP4 ? MX_SWIZZLE_GFX1250_32X8 : MX_SWIZZLE_GFX1250_32X4;
    return mx_get_or_default(requested,
                             tensor->axis == -2 ? MX_SWIZZLE_TRANSPOSED : MX_SWIZZLE_NONE);
}

bool mx_tensor_init_layout(struct mx_tensor *tensor, const struct mx_description *description,
                           struct mxref_error *error)
{
    if (!init_shape(tensor, description, error))
        return false;
    tensor->operand = description->operand;
    tensor->format = mx_get_operand_format(tensor->operand);
    const struct mx_type *element = tensor->format.element;
    tensor->block = (size_t)mx_get_or_default(description->block, tensor->format.block_size);
    tensor->pad = (size_t)mx_get_or_default(description->pad, 1);
    tensor->packing = mx_get_or_default(
        description->packing, element->bit_width == 4 ? MX_PACKING_PAIRS : MX_PACKING_BYTES);
    if (!mx_is_packing_valid(tensor->packing, element->bit_width, tensor->block))
        return MX_FAIL(error, "packing=%s is invalid for %s in blocks of %zu",
                       mx_packing_names[tensor->packing], element->name, tensor->block);
    tensor->tensor_scale_is_amax = description->tensor_scale == MX_TENSOR_AMAX;
    tensor->tensor_scale = tensor->tensor_scale_is_amax
                               ? MX_TENSOR_MULTIPLIES
                               : mx_get_or_default(description->tensor_scale, MX_TENSOR_NO);
    if (tensor->tensor_scale && !mx_has_float_scale(&tensor->format))
        return MX_FAIL(error, "%s takes no tensor scale", tensor->format.name);

    const size_t padded_length = mx_ceil_divide(tensor->row_length, tensor->pad) * tensor->pad;
    tensor->elements = (struct mx_plane){
        .array = tensor->elements.array,
        .swizzle = resolve_swizzle(tensor, description->shuffle),
        .field_size = mx_get_type_size(element),
        .row_count = tensor->row_count,
        .column_count = mx_get_packed_size(tensor->packing, tensor->block, padded_length)};
    tensor->scales =
        (struct mx_plane){.array = tensor->scales.array,
                          .swizzle = resolve_swizzle(tensor, description->swizzle),
                          .field_size = 1,
                          .row_count = tensor->row_count,
                          .column_count = mx_tensor_count_scales(tensor, padded_length)};
    if (tensor->stacks_scales && tensor->scales.swizzle == MX_SWIZZLE_NVIDIA &&
        tensor->matrix_count)
        tensor->scales.row_count *= tensor->matrix_count;
    if (tensor->inline_scale_count)
        tensor->elements.column_count += tensor->scales.column_count;
    if ((double)tensor->matrix_count * (double)mx_get_padded_row_count(&tensor->elements) *
            (double)padded_length >
        (double)MX_MAX_ELEMENTS)
        return MX_FAIL(error, "the padded shape overflows the limit of 2^%d elements",
                       MX_MAX_ELEMENTS_LOG2);
    if (tensor->block > MX_MAX_TILED_BLOCK && mx_tensor_is_tiled(tensor))
        return MX_FAIL(error, "block=%zu exceeds %d, the limit for a tiled swizzle", tensor->block,
                       MX_MAX_TILED_BLOCK);
    return tensor->elements.field_size == 1 || !mx_swizzle_is_tiled(tensor->elements.swizzle) ||
           MX_FAIL(error, "shuffle=%s needs elements of one byte, not %s",
                   mx_swizzle_names[tensor->elements.swizzle], element->name);
}

struct mx_label mx_tensor_format_layout(const struct mx_tensor *tensor)
{
    struct mx_label label;
    snprintf(label.text, sizeof label.text,
             "type=%s:shape=%.100s:block=%zu:axis=%d:packing=%s:swizzle=%s:shuffle=%s:pad=%zu",
             tensor->format.name, mx_shape_format(&tensor->shape).text, tensor->block, tensor->axis,
             mx_packing_names[tensor->packing], mx_swizzle_names[tensor->scales.swizzle],
             mx_swizzle_names[tensor->elements.swizzle], tensor->pad);
    return label;
}

struct mx_tensor mx_tensor_transpose(const struct mx_tensor *tensor)
{
    struct mx_tensor transposed = *tensor;
    transposed.axis = -3 - tensor->axis;
    transposed.row_count = transposed.elements.row_count = tensor->row_length;
    transposed.row_length = transposed.elements.column_count = tensor->row_count;
    transposed.elements.swizzle =
        tensor->elements.swizzle ? MX_SWIZZLE_NONE : MX_SWIZZLE_TRANSPOSED;
    return transposed;
}

struct mx_keys mx_tensor_get_keys(const struct mx_tensor *tensor)
{
    struct mx_keys keys = {0};
    mx_key_set(&keys, MX_GET_KEY(format), tensor->operand);
    mx_key_set(&keys, MX_GET_KEY(block), (int)tensor->block);
    mx_key_set(&keys, MX_GET_KEY(tensor_scale), (int)tensor->tensor_scale);
    return keys;
}

size_t mx_tensor_get_grain(const struct mx_tensor *tensor)
{
    /* Whole tiles of scales, and whole tiles of bytes under any packing. */
    size_t grain = tensor->block * (mx_tensor_is_tiled(tensor) ? MX_TILE_COLUMN_COUNT : 1);
    while (grain % ((size_t)4 * MX_TILE_COLUMN_COUNT))
        grain *= 2;
    return grain;
}

bool mx_tile_buffer_reserve(struct mx_tile_buffer *tile_buffer, const struct mx_tensor *tensor,
                            struct mx_region region, struct mxref_error *error)
{
    tile_buffer->elements = mx_buffer_reserve(
        &tile_buffer->buffers[ELEMENTS_BUFFER],
        region.row_count * region.column_count * tensor->elements.field_size + 1, error);
    tile_buffer->scales = (uint8_t *)mx_buffer_reserve(
        &tile_buffer->buffers[SCALES_BUFFER],
        region.row_count * mx_tensor_count_scales(tensor, region.column_count) + 1, error);
    return tile_buffer->elements && tile_buffer->scales;
}

void mx_tile_buffer_free(struct mx_tile_buffer *tile_buffer)
{
    for (size_t i = 0; i < MX_ARRAY_SIZE(tile_buffer->buffers); i++)
        mx_buffer_free(&tile_buffer->buffers[i]);
}

bool mx_read_row_tensor_scale(const struct mx_tensor *tensor, size_t row, float *scale,
                              struct mxref_error *error)
{
    const struct mx_array *array = tensor->tensor_scales;
    *scale = tensor->tensor_scale ? tensor->fixed_tensor_scale : 1;
    if (!tensor->tensor_scale || !array)
        return true;
    const uint64_t matrix_index = array->size > sizeof *scale ? row / tensor->row_count : 0;
    if (!mx_array_read_bytes(array, matrix_index * sizeof *scale, scale, sizeof *scale, error))
        return false;
    mx_convert_little_endian(scale, sizeof *scale, sizeof *scale);
    if (tensor->tensor_scale_is_amax)
        *scale = tensor->tensor_scale == MX_TENSOR_DIVIDES ? MX_NVFP4_RANGE / *scale
                                                           : *scale / MX_NVFP4_RANGE;
    return true;
}

static struct mx_region get_scale_region(const struct mx_tensor *tensor, struct mx_region region)
{
    return (struct mx_region){.row = region.row,
                              .row_count = region.row_count,
                              .column = region.column / tensor->block,
                              .column_count = mx_tensor_count_scales(tensor, region.column_count)};
}

static struct mx_region get_packed_region(const struct mx_tensor *tensor, struct mx_region region)
{
    const struct mx_region scales =
        tensor->inline_scale_count ? get_scale_region(tensor, region) : (struct mx_region){0};
    return (struct mx_region){
        .row = region.row,
        .row_count = region.row_count,
        .column = mx_get_packed_size(tensor->packing, tensor->block, region.column) + scales.column,
        .column_count = mx_get_packed_size(tensor->packing, tensor->block, region.column_count) +
                        scales.column_count};
}

/* The number of codes that are packed contiguously: a row, or a group of GGUF blocks. */
static size_t get_run_length(const struct mx_tensor *tensor, struct mx_region region)
{
    return tensor->inline_scale_count ? tensor->inline_scale_count * tensor->block
                                      : region.column_count;
}

static void pack_or_unpack_runs(const struct mx_tensor *tensor, struct mx_region region,
                                const struct mx_tile_buffer *tile_buffer, uint8_t *bytes,
                                bool is_packing)
{
    const size_t run_length = get_run_length(tensor, region),
                 inline_scale_count = tensor->inline_scale_count;
    const size_t size =
        inline_scale_count + mx_get_packed_size(tensor->packing, tensor->block, run_length);
    uint8_t *codes = tile_buffer->elements, *scales = tile_buffer->scales;
    for (size_t remaining_count = region.row_count * region.column_count; remaining_count > 0;
         remaining_count -= run_length) {
        for (size_t i = 0; i < inline_scale_count; i++)
            *(is_packing ? &bytes[i] : &scales[i]) = is_packing ? scales[i] : bytes[i];
        if (is_packing)
            mx_pack_codes(tensor->packing, tensor->block, codes, run_length,
                          tensor->elements.array->padding_byte, bytes + inline_scale_count);
        else
            mx_unpack_codes(tensor->packing, tensor->block, bytes + inline_scale_count, run_length,
                            codes);
        bytes += size;
        codes += run_length;
        scales += inline_scale_count;
    }
}

/* Fails if a code that has a byte to itself has a bit set outside its type's width. */
static bool check_codes(const struct mx_tensor *tensor, const uint8_t *codes, size_t count,
                        struct mxref_error *error)
{
    const struct mx_type *type = tensor->format.element;
    if (type->bit_width >= 8 ||
        (tensor->packing != MX_PACKING_BYTES && tensor->packing != MX_PACKING_MIDDLE))
        return true;
    uint64_t combined_bits = 0, word;
    size_t i = 0;
    for (; i + sizeof word <= count; i += sizeof word) {
        memcpy(&word, codes + i, sizeof word);
        combined_bits |= word;
    }
    for (; i < count; i++)
        combined_bits |= codes[i];
    return !(combined_bits & ~(UINT64_MAX / 255 * mx_make_low_mask(type->bit_width))) ||
           MX_FAIL(error, "%s: a byte has bits outside its %s code; check --type and --packing",
                   tensor->elements.array->path, type->name);
}

bool mx_tensor_read(const struct mx_tensor *tensor, struct mx_region region,
                    struct mx_tile_buffer *tile_buffer, struct mxref_error *error)
{
    struct mx_buffer *scratch = &tile_buffer->buffers[SCRATCH_BUFFER];
    const struct mx_region packed_region = get_packed_region(tensor, region);
    if (!mx_tile_buffer_reserve(tile_buffer, tensor, region, error) ||
        !mx_read_row_tensor_scale(tensor, region.row, &tile_buffer->tensor_scale, error))
        return false;
    void *bytes =
        tensor->packing == MX_PACKING_BYTES
            ? tile_buffer->elements
            : mx_buffer_reserve(&tile_buffer->buffers[PACKED_BUFFER],
                                packed_region.row_count * packed_region.column_count, error);
    if (!bytes || !mx_plane_read(&tensor->elements, packed_region, bytes, scratch, error))
        return false;
    if (bytes != tile_buffer->elements)
        pack_or_unpack_runs(tensor, region, tile_buffer, bytes, false);
    return check_codes(tensor, tile_buffer->elements, region.row_count * region.column_count,
                       error) &&
           (!tensor->scales.array ||
            mx_plane_read(&tensor->scales, get_scale_region(tensor, region), tile_buffer->scales,
                          scratch, error));
}

bool mx_tensor_write(const struct mx_tensor *tensor, struct mx_region region,
                     struct mx_tile_buffer *tile_buffer, struct mxref_error *error)
{
    struct mx_buffer *scratch = &tile_buffer->buffers[SCRATCH_BUFFER];
    const struct mx_region packed_region = get_packed_region(tensor, region);
    void *bytes =
        tensor->packing == MX_PACKING_BYTES
            ? tile_buffer->elements
            : mx_buffer_reserve(&tile_buffer->buffers[PACKED_BUFFER],
                                packed_region.row_count * packed_region.column_count, error);
    if (bytes && bytes != tile_buffer->elements)
        pack_or_unpack_runs(tensor, region, tile_buffer, bytes, true);
    return bytes && mx_plane_write(&tensor->elements, packed_region, bytes, scratch, error) &&
           (!tensor->scales.array ||
            mx_plane_write(&tensor->scales, get_scale_region(tensor, region), tile_buffer->scales,
                           scratch, error));
}
