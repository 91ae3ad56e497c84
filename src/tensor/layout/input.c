/* Opens an input's files, and groups their arrays into entries by the library conventions. */
#include "tensor/layout/input.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tensor/layout/metadata.h"
#include "tensor/layout/unapplied_scales.h"

/* Whether the shapes differ on one of the last two axes at most. */
static bool has_block_shape(const struct mx_shape *elements, const struct mx_shape *scales)
{
    const struct mx_shape element_batch = mx_shape_drop_axes(*elements, 2),
                          scale_batch = mx_shape_drop_axes(*scales, 2);
    return elements->rank == scales->rank && mx_is_same_shape(&element_batch, &scale_batch) &&
           (mx_shape_get_size(elements, -1) == mx_shape_get_size(scales, -1) ||
            mx_shape_get_size(elements, -2) == mx_shape_get_size(scales, -2));
}

/* Wider scales belong to other schemes, such as FP8 with a scale for each channel. */
static bool are_valid_members(const struct mx_convention *convention,
                              const struct mx_tensor_entry *entry)
{
    const struct mx_dtype *dtype = entry->members[MX_MEMBER_ELEMENTS]->dtype;
    const struct mx_array *scales = entry->members[MX_MEMBER_SCALES];
    if (convention->library == MX_LIBRARY_GGML)
        return dtype == mx_find_dtype("MXFP4") || dtype == mx_find_dtype("NVFP4");
    if (!scales || !mx_dtype_can_hold_codes(dtype) || !mx_dtype_can_hold_codes(scales->dtype) ||
        scales->dtype->bits != 8)
        return false;
    /* These libraries use the same names for blocks of 128x128. */
    return !convention->is_read_only ||
           has_block_shape(&entry->members[MX_MEMBER_ELEMENTS]->shape, &scales->shape);
}

static bool find_members(const struct mx_checkpoint *checkpoint, struct mx_tensor_entry *entry,
                         const struct mx_convention *convention, struct mx_name_buffer *name)
{
    struct mx_tensor_entry candidate = *entry;
    if (!mx_derive_tensor_name(name, convention, entry->members[MX_MEMBER_ELEMENTS]->name))
        return false;
    for (int member = MX_MEMBER_SCALES; member < MX_MEMBER_COUNT; member++) {
        struct mx_name_buffer member_name;
        if (mx_format_member_name(&member_name, convention, name->text, member))
            candidate.members[member] = mx_find_array(checkpoint, member_name.text);
    }
    if (!are_valid_members(convention, &candidate))
        return false;
    *entry = candidate;
    entry->convention = convention;
    return true;
}

/* Makes an entry of each array, then removes those that are another entry's scale or descriptor. */
static bool group_arrays(struct mx_input *input, struct mxref_error *error)
{
    const struct mx_checkpoint *checkpoint = &input->checkpoint;
    input->entries = mx_allocate(checkpoint->array_count, sizeof *input->entries, error);
    [[gnu::cleanup(mx_free_pointer)]] bool *is_auxiliary =
        mx_allocate(checkpoint->array_count, sizeof *is_auxiliary, error);
    if (!input->entries || !is_auxiliary)
        return false;
    for (; input->entry_count < checkpoint->array_count; input->entry_count++) {
        const struct mx_array *array = &checkpoint->arrays[input->entry_count];
        struct mx_tensor_entry *entry = &input->entries[input->entry_count];
        struct mx_name_buffer name;
        entry->members[MX_MEMBER_ELEMENTS] = array;
        is_auxiliary[input->entry_count] |= array == input->scales || array == input->global_scale;
        for (const struct mx_convention *convention = mx_conventions;
             convention->format_mask && !entry->convention && !is_auxiliary[input->entry_count];
             convention++)
            if (!input->ignores_scales || convention->library == MX_LIBRARY_GGML)
                find_members(checkpoint, entry, convention, &name);
        entry->descriptor = mx_find_comfy_descriptor(checkpoint, array->name);
        if (entry->descriptor)
            is_auxiliary[entry->descriptor - checkpoint->arrays] = true;
        for (int member = MX_MEMBER_SCALES; member < MX_MEMBER_COUNT; member++)
            if (entry->members[member])
                is_auxiliary[entry->members[member] - checkpoint->arrays] = true;
        entry->name = strdup(entry->convention ? name.text : array->name);
        if (!entry->name)
            return MX_FAIL(error, "out of memory");
    }
    size_t entry_count = 0;
    for (size_t i = 0; i < input->entry_count; i++) {
        if (is_auxiliary[i] && !input->entries[i].convention)
            free(input->entries[i].name);
        else
            input->entries[entry_count++] = input->entries[i];
    }
    input->entry_count = entry_count;
    mx_input_sort_entries(input);
    return true;
}

/* `name` is an array of `input`, or the path of a file with one array. */
static bool find_named_array(struct mx_input *input, const char *name,
                             struct mx_checkpoint *scale_checkpoint, const struct mx_array **array,
                             struct mxref_error *error)
{
    if (!name)
        return true;
    *array = mx_find_array(&input->checkpoint, name);
    if (*array)
        return true;
    if (!mx_checkpoint_open(scale_checkpoint, name, true, error))
        return MX_FAIL_WITH_PREFIX(error, "%s has no array '%s', and ", input->path.text,
                                   mx_sanitize_name(name).text);
    *array = scale_checkpoint->arrays;
    return scale_checkpoint->array_count == 1 ||
           MX_FAIL(error, "%s must hold one array, not %zu", mx_sanitize_name(name).text,
                   scale_checkpoint->array_count);
}

static bool find_described_scales(struct mx_input *input, const struct mx_description *description,
                                  struct mxref_error *error)
{
    char *end = nullptr;
    if (description->global_scale) {
        input->global_number = strtof(description->global_scale, &end);
        input->has_global_number = end != description->global_scale && !*end;
    }
    input->ignores_scales = description->scales && strcmp(description->scales, "none") == 0;
    return (input->ignores_scales ||
            find_named_array(input, description->scales, &input->scale_checkpoints[0],
                             &input->scales, error)) &&
           (input->has_global_number ||
            find_named_array(input, description->global_scale, &input->scale_checkpoints[1],
                             &input->global_scale, error));
}

/* Terminates `text` after its longest prefix that names a file. Returns the rest, or nullptr. */
static char *split_path(char *text)
{
    char *suffix = nullptr;
    for (char *colon; access(text, F_OK) != 0 && (colon = strrchr(text, ':')); suffix = colon + 1) {
        if (suffix)
            suffix[-1] = ':';
        *colon = '\0';
    }
    return suffix;
}

bool mx_input_open(struct mx_input *input, const char *argument,
                   const struct mx_description *option_description, struct mxref_error *error)
{
    *input = (struct mx_input){.option_description = *option_description,
                               .argument_text = strdup(argument)};
    if (!input->argument_text)
        return MX_FAIL(error, "out of memory");
    char *suffix = split_path(input->argument_text);
    input->path = mx_sanitize_name(input->argument_text);
    if (!mx_description_parse(&input->path_description, suffix, &input->pattern, error))
        return MX_FAIL_WITH_PREFIX(error, "%s: ", input->path.text);
    struct mx_description description = input->path_description;
    mx_description_apply_defaults(&description, option_description);
    if (!mx_checkpoint_open(&input->checkpoint, input->argument_text, description.shape.rank > 0,
                            error) ||
        !mx_open_other_shards(&input->other_shards, &input->checkpoint, error) ||
        !find_described_scales(input, &description, error) || !group_arrays(input, error))
        return false;
    for (size_t i = 0; i < input->entry_count; i++) {
        struct mx_tensor_entry *entry = &input->entries[i];
        entry->has_lost_scales =
            !entry->convention &&
            mx_dtype_can_hold_codes(entry->members[MX_MEMBER_ELEMENTS]->dtype) &&
            mx_is_scaled_operand(mx_get_or_default(mx_get_recorded_layout(input, entry).operand,
                                                   MX_UNSCALED_OPERAND(MX_F32)));
    }
    return mx_parse_comfy_metadata(input, error) &&
           (input->ignores_scales || mx_find_unapplied_scales(input, error));
}

void mx_input_close(struct mx_input *input)
{
    for (size_t i = 0; i < input->entry_count; i++)
        free(input->entries[i].name);
    free(input->entries);
    free(input->argument_text);
    json_decref(input->comfy_metadata);
    mx_checkpoint_close(&input->other_shards);
    mx_checkpoint_close(&input->checkpoint);
    for (size_t i = 0; i < MX_ARRAY_SIZE(input->scale_checkpoints); i++)
        mx_checkpoint_close(&input->scale_checkpoints[i]);
    *input = (struct mx_input){0};
}

const struct mx_tensor_entry *mx_input_find_unique(const struct mx_input *input,
                                                   const char *patterns, struct mxref_error *error)
{
    const struct mx_tensor_entry *matching_entry =
        patterns ? mx_input_find(input, patterns) : nullptr;
    if (matching_entry)
        return matching_entry;
    size_t match_count = 0;
    for (size_t i = 0; i < input->entry_count; i++) {
        const enum mx_entry_match_kind match = mx_entry_match(&input->entries[i], patterns);
        if (match == MX_MATCHES_NAME || (match && !input->entries[i].is_unapplied_scale)) {
            matching_entry = &input->entries[i];
            match_count++;
        }
    }
    if (match_count == 1)
        return matching_entry;
    for (size_t i = 0; i < input->entry_count; i++)
        if (input->entries[i].unapplied_scales[MX_UNAPPLIED_ANY] &&
            mx_entry_match(&input->entries[i], patterns) &&
            !mx_check_entry_scales(input, &input->entries[i], error))
            return nullptr;
    mx_error_set(error,
                 "%s has %zu tensors%s%s; name one with --tensor NAME or as FILE:NAME "
                 "('mxref tensor list' shows them)",
                 input->path.text, match_count, patterns ? " that match " : "",
                 patterns ? mx_sanitize_name(patterns).text : "");
    return nullptr;
}
