/* The tables of `tensor list` and `tensor error`. */
#include <inttypes.h>
#include <string.h>

#include "tensor/check/report.h"

static void print_error_table(FILE *out, const struct mx_quantization_error_record *record,
                              const struct mx_tensor_quantization_error *tensor)
{
    fprintf(out, "%" PRIu64 " values", tensor->value_count);
    if (tensor->nonfinite_count)
        fprintf(out, ", of which %" PRIu64 " are NaN or Inf and count as zeros",
                tensor->nonfinite_count);
    fprintf(out, "\n  %-11s %-10s %7s %8s %8s %9s %9s\n", "format", "scale", "bits", "error%",
            "SQNR-dB", "clamped%", "flushed%");
    for (size_t i = 0; i < record->method_count; i++) {
        const struct mx_quantization_metrics metrics = mx_get_quantization_metrics(tensor, i);
        fprintf(out, "  %-11s %-10s %7.3f %8.3f %8.2f %9.3f %9.3f\n", record->methods[i].format,
                record->methods[i].scale, metrics.bits_per_value, 100 * metrics.relative_error,
                metrics.sqnr, 100 * metrics.clamped_fraction, 100 * metrics.flushed_fraction);
    }
}

void mx_print_quantization_errors(FILE *out, const struct mx_quantization_error_record *record)
{
    for (size_t i = 0; record->tensor_count > 1 && i < record->tensor_count; i++) {
        const struct mx_tensor_quantization_error *tensor = &record->tensors[i];
        fprintf(out, "%s [%s]: ", mx_sanitize_name(tensor->name).text,
                mx_shape_format(&tensor->shape).text);
        print_error_table(out, record, tensor);
        fputc('\n', out);
    }
    if (record->tensor_count > 1)
        fprintf(out, "total of %zu tensors: ", record->tensor_count);
    else
        fprintf(out, "total of %s%s[%s]: ", mx_sanitize_name(record->tensors->name).text,
                *record->tensors->name ? " " : "", mx_shape_format(&record->tensors->shape).text);
    print_error_table(out, record, &record->total);
}

static bool has_same_names(const struct mx_convention *convention,
                           const struct mx_tensor_entry *entry)
{
    for (int member = 0; member < MX_MEMBER_COUNT; member++) {
        struct mx_name_buffer name;
        if (entry->members[member] &&
            !(mx_format_member_name(&name, convention, entry->name, member) &&
              strcmp(name.text, entry->members[member]->name) == 0))
            return false;
    }
    return true;
}

/* Prints every library whose convention gives the entry's array names. */
static void print_libraries(FILE *out, const struct mx_tensor_entry *entry, int format)
{
    int last_library = -1;
    for (const struct mx_convention *convention = mx_conventions + 1; convention->format_mask;
         convention++) {
        const bool has_same_container = (convention->library == MX_LIBRARY_GGML) ==
                                        (entry->convention->library == MX_LIBRARY_GGML);
        if (has_same_container && convention->format_mask >> format & 1 &&
            (int)convention->library != last_library && has_same_names(convention, entry)) {
            fprintf(out, last_library < 0 ? " %s" : "/%s", mx_library_names[convention->library]);
            last_library = (int)convention->library;
        }
    }
}

static void print_layout(FILE *out, const struct mx_tensor_entry *entry,
                         const struct mx_tensor *tensor)
{
    const enum mx_swizzle default_swizzle =
        tensor->axis == -2 ? MX_SWIZZLE_TRANSPOSED : MX_SWIZZLE_NONE;
    struct mxref_error ignored_error;
    float scale;
    if (entry->convention)
        print_libraries(out, entry, tensor->operand);
    if (tensor->format.scale)
        fprintf(out, " block=%zu", tensor->block);
    if (tensor->format.element->bit_width < 8)
        fprintf(out, " packing=%s", mx_packing_names[tensor->packing]);
    if (tensor->axis != -1)
        fprintf(out, " axis=%d", tensor->axis);
    if (tensor->format.scale && tensor->scales.swizzle != default_swizzle)
        fprintf(out, " swizzle=%s", mx_swizzle_names[tensor->scales.swizzle]);
    if (tensor->elements.swizzle != default_swizzle)
        fprintf(out, " shuffle=%s", mx_swizzle_names[tensor->elements.swizzle]);
    if (tensor->pad > 1)
        fprintf(out, " pad=%zu", tensor->pad);
    if (tensor->tensor_scale)
        fprintf(out, " tensor-scale=%s",
                MX_GET_KEY(tensor_scale)->value_names[tensor->tensor_scale]);
    if (tensor->tensor_scale && tensor->tensor_scales &&
        tensor->tensor_scales->size == sizeof scale &&
        mx_read_row_tensor_scale(tensor, 0, &scale, &ignored_error))
        fprintf(out, " (%.9g)", scale);
}

size_t mx_print_tensors(FILE *out, const struct mx_input *input, const char *patterns)
{
    size_t count = 0;
    int name_width = 1;
    for (size_t i = 0; i < input->entry_count; i++)
        name_width = MX_MAX(name_width, (int)MX_MIN(strlen(input->entries[i].name), 64));
    for (const struct mx_tensor_entry *entry = input->entries;
         entry < input->entries + input->entry_count; entry++) {
        const struct mx_array *array = entry->members[MX_MEMBER_ELEMENTS];
        struct mx_tensor tensor;
        struct mxref_error decode_error;
        if (!mx_entry_match(entry, patterns))
            continue;
        const bool is_decodable = mx_input_resolve_tensor(input, entry, &tensor, &decode_error);
        fprintf(out, "%-*s  %-10s [%s]", name_width,
                *entry->name ? mx_sanitize_name(entry->name).text : "-",
                is_decodable ? tensor.format.name : array->dtype->name,
                mx_shape_format(is_decodable ? &tensor.shape : &array->shape).text);
        if (is_decodable)
            print_layout(out, entry, &tensor);
        else if (mx_entry_has_scales(input, entry) || input->entry_count == 1)
            fprintf(out, "\n    not decoded: %s", decode_error.message);
        fputc('\n', out);
        count++;
    }
    return count;
}
