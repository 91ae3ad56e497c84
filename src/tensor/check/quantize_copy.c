/* Checks a tensor that a quantizer copies: equal bytes in an equal layout, or else equal values. */
#include <inttypes.h>
#include <math.h>
#include <pthread.h>
#include <stdlib.h>

#include "tensor/check/check.h"
#include "tensor/check/positions.h"
#include "tensor/compute/values.h"

constexpr size_t CHUNK_BYTES = 1 << 18;

struct copy_operand {
    const struct mx_input *input;
    const struct mx_tensor_entry *entry;
    const struct mx_array *elements;
    bool is_decodable;
    struct mx_tensor tensor;
    struct mxref_error decode_error; /* set unless is_decodable */
};

struct value_comparison {
    struct mx_decoder source, result;
    const struct mx_type *rounding_type; /* the result's, if it is another wide type */
    struct mx_positions rounded, altered;
    pthread_mutex_t lock;
};

static struct mx_shape drop_leading_ones(struct mx_shape shape)
{
    while (shape.rank > 0 && shape.sizes[0] == 1)
        memmove(shape.sizes, shape.sizes + 1, (size_t)--shape.rank * sizeof *shape.sizes);
    return shape;
}

bool mx_is_shape_preserved(const struct mx_input *source, struct mx_shape source_shape,
                           const struct mx_input *result, struct mx_shape result_shape)
{
    if (source->checkpoint.container == MX_CONTAINER_GGUF ||
        result->checkpoint.container == MX_CONTAINER_GGUF) {
        source_shape = drop_leading_ones(source_shape);
        result_shape = drop_leading_ones(result_shape);
    }
    return mx_is_same_shape(&source_shape, &result_shape);
}

/* The layout options describe the quantizer's output, so a copy is read as its file declares. */
static void init_operand(struct copy_operand *operand, const struct mx_input *input,
                         const struct mx_tensor_entry *entry)
{
    struct mx_input without_options = *input;
    without_options.path_description = without_options.option_description = mx_empty_description;
    without_options.scales = without_options.global_scale = nullptr;
    without_options.has_global_number = false;
    *operand = (struct copy_operand){
        .input = input, .entry = entry, .elements = entry->members[MX_MEMBER_ELEMENTS]};
    operand->is_decodable =
        mx_input_resolve_tensor(&without_options, entry, &operand->tensor, &operand->decode_error);
}

/* Sets `offset` to that of the first byte that differs, or to the arrays' common size. */
static bool find_difference(const struct mx_array *source, const struct mx_array *result,
                            uint64_t *offset, struct mxref_error *error)
{
    const size_t capacity = MX_MIN(CHUNK_BYTES, source->size);
    [[gnu::cleanup(mx_free_pointer)]] char *expected = mx_allocate(2, capacity, error);
    if (!expected)
        return false;
    char *actual = expected + capacity;
    for (*offset = 0; *offset < source->size;) {
        const size_t size = MX_MIN(capacity, source->size - *offset);
        if (!mx_array_read(source, *offset, expected, size, error) ||
            !mx_array_read(result, *offset, actual, size, error))
            return false;
        if (memcmp(expected, actual, size) != 0) {
            for (size_t i = 0; expected[i] == actual[i]; i++)
                ++*offset;
            break;
        }
        *offset += size;
    }
    return true;
}

static bool compare_arrays(const struct copy_operand *source, const struct copy_operand *result,
                           struct mx_tensor_diagnostic *diagnostic, struct mxref_error *error)
{
    for (int member = 0; member < MX_MEMBER_COUNT; member++) {
        const struct mx_array *expected = source->entry->members[member],
                              *actual = result->entry->members[member];
        uint64_t offset;
        if (!expected && !actual)
            continue;
        if (!expected || !actual)
            return mx_set_diagnostic(diagnostic, MX_STATUS_INCOMPARABLE,
                                     "only the %s has the array '%s'",
                                     expected ? "source" : "result",
                                     mx_sanitize_name((expected ? expected : actual)->name).text);
        if (expected->dtype != actual->dtype || expected->dtype->bits == 0)
            return mx_set_diagnostic(
                diagnostic, MX_STATUS_INCOMPARABLE, "'%s' is %s in the source and %s in the result",
                mx_sanitize_name(actual->name).text, expected->dtype->name, actual->dtype->name);
        if (!mx_is_shape_preserved(source->input, expected->shape, result->input, actual->shape))
            return mx_set_diagnostic(
                diagnostic, MX_STATUS_RESHAPED, "'%s' is [%s] in the source and [%s] in the result",
                mx_sanitize_name(actual->name).text, mx_shape_format(&expected->shape).text,
                mx_shape_format(&actual->shape).text);
        if (!find_difference(expected, actual, &offset, error))
            return false;
        if (offset < expected->size)
            return mx_set_diagnostic(diagnostic, MX_STATUS_ALTERED,
                                     "'%s' differs from its source, first at byte %" PRIu64,
                                     mx_sanitize_name(actual->name).text, offset);
    }
    diagnostic->status = MX_STATUS_COPIED;
    return true;
}

static bool is_same_value(double a, double b)
{
    return isnan(a) ? isnan(b) : a == b && !signbit(a) == !signbit(b);
}

static bool compare_region(void *context, struct mx_worker *worker, struct mx_region region,
                           struct mxref_error *error)
{
    struct value_comparison *comparison = context;
    const struct mx_type *type = comparison->source.out, *rounding_type = comparison->rounding_type;
    const size_t count = region.row_count * region.column_count, size = mx_get_type_size(type);
    char *expected = mx_buffer_reserve(&worker->buffers[0], count * size, error),
         *actual = mx_buffer_reserve(&worker->buffers[1], count * size, error);
    if (!expected || !actual ||
        !mx_decode_region(&comparison->source, worker, region, expected, error) ||
        !mx_decode_region(&comparison->result, worker, region, actual, error))
        return false;
    if (memcmp(expected, actual, count * size) == 0)
        return true;
    pthread_mutex_lock(&comparison->lock);
    for (size_t i = 0; i < count; i++) {
        const double value = mx_decode_to_double(type, mx_load_field(expected, size, i)),
                     copy = mx_decode_to_double(type, mx_load_field(actual, size, i));
        if (is_same_value(value, copy))
            continue;
        const bool is_rounded =
            rounding_type &&
            is_same_value(
                mx_decode_to_double(rounding_type, mx_encode_from_double(rounding_type, value)),
                copy);
        mx_positions_add(is_rounded ? &comparison->rounded : &comparison->altered,
                         region.row + i / region.column_count,
                         region.column + i % region.column_count, 0);
    }
    pthread_mutex_unlock(&comparison->lock);
    return true;
}

/* Both tensors are wide, or both have one format and block size. They have one shape and axis. */
static bool compare_values(struct mx_work_context work, const struct mx_tensor *source,
                           const struct mx_tensor *result, struct mx_tensor_diagnostic *diagnostic,
                           struct mxref_error *error)
{
    const bool fits_f32 = !source->format.scale && source->operand != MX_UNSCALED_OPERAND(MX_F64) &&
                          result->operand != MX_UNSCALED_OPERAND(MX_F64);
    const enum mx_type_id type = fits_f32 ? MX_F32 : MX_F64;
    struct value_comparison comparison = {
        .rounding_type = source->operand != result->operand ? result->format.element : nullptr,
        .lock = PTHREAD_MUTEX_INITIALIZER};
    const struct mx_tensor_walk walk = {.tensor = result,
                                        .paired_tensor = source,
                                        .region = mx_get_full_region(result),
                                        .visit = compare_region,
                                        .context = &comparison};
    if (!mx_decoder_init_with_type(&comparison.source, source, type, error) ||
        !mx_decoder_init_with_type(&comparison.result, result, type, error) ||
        !mx_walk_tensor(mx_disable_progress(work), &walk, error))
        return false;
    const struct mx_positions *altered = &comparison.altered;
    const struct mx_label name = mx_sanitize_name(result->name);
    *diagnostic = (struct mx_tensor_diagnostic){.status = MX_STATUS_COPIED};
    if (altered->count)
        mx_set_diagnostic(
            diagnostic, MX_STATUS_ALTERED,
            "'%s' differs from its source in %" PRIu64 " of %zu values, first at [%s]", name.text,
            altered->count + comparison.rounded.count, mx_shape_count_elements(&result->shape),
            mx_format_position(result, altered).text);
    if (comparison.rounded.count)
        mx_set_diagnostic(diagnostic, MX_STATUS_ROUNDED,
                          "'%s' is rounded from %s to %s, which changes %" PRIu64 " of %zu values",
                          name.text, source->format.name, result->format.name,
                          comparison.rounded.count, mx_shape_count_elements(&result->shape));
    return true;
}

static bool has_same_layout(const struct mx_tensor *a, const struct mx_tensor *b)
{
    return a->tensor_scale == b->tensor_scale &&
           strcmp(mx_tensor_format_layout(a).text, mx_tensor_format_layout(b).text) == 0;
}

static bool is_missing_scales(const struct copy_operand *source, const struct copy_operand *result)
{
    return !result->entry->convention && !mx_has_wide_elements(result->entry) &&
           (source->entry->convention || mx_has_wide_elements(source->entry));
}

bool mx_check_copy(struct mx_work_context work, const struct mx_input *source_input,
                   const struct mx_tensor_entry *source_entry, const struct mx_input *result_input,
                   const struct mx_tensor_entry *result_entry,
                   struct mx_tensor_diagnostic *diagnostic, struct mxref_error *error)
{
    struct copy_operand source, result;
    init_operand(&source, source_input, source_entry);
    init_operand(&result, result_input, result_entry);
    const struct mx_tensor *expected = &source.tensor, *actual = &result.tensor;
    const struct mx_label name = mx_sanitize_name(result_entry->name);
    *diagnostic = (struct mx_tensor_diagnostic){0};
    if (is_missing_scales(&source, &result))
        return mx_set_diagnostic(diagnostic, MX_STATUS_NO_SCALES,
                                 "%s has no block scales for '%s', which is %s%s",
                                 result_input->path.text, name.text, result.elements->dtype->name,
                                 result.elements->dtype->content == MX_DTYPE_GGML_BLOCKS
                                     ? ", a type that mxref does not decode"
                                     : "");
    if (!compare_arrays(&source, &result, diagnostic, error))
        return false;
    const bool has_same_bytes = diagnostic->status == MX_STATUS_COPIED;
    if (!source.is_decodable || !result.is_decodable)
        return !has_same_bytes || source.is_decodable == result.is_decodable ||
               mx_set_diagnostic(diagnostic, MX_STATUS_INCOMPARABLE, "%s",
                                 (source.is_decodable ? &result : &source)->decode_error.message);
    if (has_same_bytes && has_same_layout(expected, actual))
        return true;
    *diagnostic = (struct mx_tensor_diagnostic){0};
    if (!mx_is_shape_preserved(source_input, expected->shape, result_input, actual->shape))
        return mx_set_diagnostic(diagnostic, MX_STATUS_RESHAPED,
                                 "'%s' is [%s] in the source and [%s] in the result", name.text,
                                 mx_shape_format(&expected->shape).text,
                                 mx_shape_format(&actual->shape).text);
    const bool has_same_format =
        mx_tensor_is_wide(expected)
            ? mx_tensor_is_wide(actual)
            : expected->operand == actual->operand && expected->block == actual->block;
    if (!has_same_format || expected->axis != actual->axis)
        return mx_set_diagnostic(diagnostic, MX_STATUS_INCOMPARABLE,
                                 "the source '%s' is %s already, and the result has another "
                                 "format, block or axis: dequantize it first",
                                 name.text, expected->format.name);
    return compare_values(work, expected, actual, diagnostic, error);
}
