/* Builds the quantize section of a tensor from its layout and the selected keys, and runs it. */
#include "tensor/compute/quantize.h"

#include <math.h>

bool mx_is_selected_for_quantize(const struct mx_input *input, const struct mx_tensor_entry *entry,
                                 const char *patterns, const char *excluded_patterns)
{
    const struct mx_array *array = entry->members[MX_MEMBER_ELEMENTS];
    const enum mx_entry_match_kind match = mx_entry_match(entry, patterns);
    if (!match || (excluded_patterns && mx_entry_match(entry, excluded_patterns)))
        return false;
    return match == MX_MATCHES_NAME || input->entry_count == 1 ||
           (mx_is_wide_type(array->dtype->type) && array->shape.rank >= 2 &&
            !entry->is_unapplied_scale);
}

bool mx_init_quantize_section(struct mx_section *section, struct mx_tensor *source,
                              const struct mx_tensor *result, const struct mx_selection *selection,
                              struct mxref_error *error)
{
    if (!mx_tensor_is_wide(source))
        return MX_FAIL(error, "the source '%s' is %s already: dequantize it first",
                       mx_sanitize_name(source->name).text, source->format.name);
    if (source->axis != result->axis && source->pad > 1)
        return MX_FAIL(
            error, "the source has pad=%zu along axis=%d, so it cannot be quantized along axis=%d",
            source->pad, source->axis, result->axis);
    if (source->axis != result->axis)
        *source = mx_tensor_transpose(source);
    const struct mx_keys *given_keys = &selection->keys;
    struct mx_keys section_keys = mx_selection_get_keys(selection, MX_QUANTIZE),
                   layout_keys = mx_tensor_get_keys(result);
    mx_key_set(&layout_keys, MX_GET_KEY(in), mx_get_unscaled_type_id(source->operand));
    if (mx_key_is_given(given_keys, MX_GET_KEY(in)) && given_keys->in != layout_keys.in)
        return MX_FAIL(error, "the source is %s, not %s", source->format.name,
                       mx_types[given_keys->in].name);
    /* A profile's keys that have no effect are dropped; a given key with no effect is an error. */
    mx_keys_override(&section_keys, &layout_keys);
    section_keys = mx_get_effective_keys(MX_QUANTIZE, &section_keys);
    mx_keys_override(&section_keys, given_keys);
    mx_keys_override(&section_keys, &layout_keys);
    return mx_section_init(section, MX_QUANTIZE, &section_keys, error) &&
           (!mx_is_stochastic(section->keys.round) ||
            MX_FAIL(error, "a tensor has no random words for stochastic rounding; use case files"));
}

bool mx_quantize_region(struct mx_engine engine, const struct mx_section *section, void *values,
                        struct mx_region region, struct mx_tile_buffer *tile_buffer,
                        struct mxref_error *error)
{
    const struct mx_batch batch = {
        .section = section,
        .row_count = region.row_count,
        .ports = {[MX_X] = values,
                  [MX_X_TENSOR] = section->keys.tensor_scale ? &tile_buffer->tensor_scale : nullptr,
                  [MX_RESULT_SCALE] = tile_buffer->scales,
                  [MX_RESULT] = tile_buffer->elements}};
    return mx_engine_run_rows(engine, &batch, region.column_count, error);
}

float mx_compute_default_tensor_scale(double amax, enum mx_tensor_scale kind)
{
    const float scale =
        (float)(kind == MX_TENSOR_DIVIDES ? MX_NVFP4_RANGE / amax : amax / MX_NVFP4_RANGE);
    return isnormal(scale) ? scale : 1;
}
