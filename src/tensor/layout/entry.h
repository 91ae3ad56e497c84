/* The table of an input's tensors. An entry joins the arrays of one tensor's elements and scales.
 */
#ifndef MX_TENSOR_LAYOUT_ENTRY_H
#define MX_TENSOR_LAYOUT_ENTRY_H

#include "container/checkpoint.h"
#include "tensor/layout/conventions.h"
#include "tensor/layout/tensor.h"

/* The kinds of array that look like a tensor's scale, but that no convention applies. */
enum mx_unapplied_kind {
    MX_UNAPPLIED_ANY,
    MX_UNAPPLIED_FLOAT, /* it has a wide type, as a tensor scale does */
    MX_UNAPPLIED_NAMED, /* it is a scale, and named after this tensor */
    MX_UNAPPLIED_KIND_COUNT
};

struct mx_tensor_entry {
    char *name;
    const struct mx_convention *convention; /* nullptr for an array without scales */
    const struct mx_array *members[MX_MEMBER_COUNT];
    const struct mx_array *descriptor; /* ComfyUI's P.comfy_quant, or nullptr */
    const struct mx_array *unapplied_scales[MX_UNAPPLIED_KIND_COUNT];
    bool is_unapplied_scale; /* of some other entry */
    bool has_lost_scales;    /* its layout key records an MX format, but it has no block scales */
};

struct mx_input {
    struct mx_label path;
    struct mx_checkpoint checkpoint;
    struct mx_tensor_entry *entries; /* sorted by name */
    size_t entry_count;

    /* The layout from the argument's suffix, which overrides the options and the metadata. */
    struct mx_description path_description;
    /* The layout from options. Each member applies only to the tensors for which it is valid. */
    struct mx_description option_description;
    const char *pattern; /* TENSOR of the argument, or nullptr */

    /* The values of `scales` and `global_scale` in the descriptions. */
    const struct mx_array *scales, *global_scale;
    float global_number;
    bool has_global_number;
    bool ignores_scales; /* scales=none: every array is a tensor by itself */

    struct mx_checkpoint other_shards; /* if the input is one shard of a model */
    json_t *comfy_metadata;            /* parsed, or nullptr */

    struct mx_checkpoint scale_checkpoints[2]; /* the files of `scales` and `global_scale` */
    char *argument_text;
};

enum mx_entry_match_kind {
    MX_NO_MATCH,
    MX_MATCHES_PATTERN,
    MX_MATCHES_NAME
};

/* `patterns` is a comma-separated list of names and shell patterns; nullptr matches all. */
enum mx_entry_match_kind mx_entry_match(const struct mx_tensor_entry *entry, const char *patterns);

/* Sorts input->entries by name, as mx_input_find requires. */
void mx_input_sort_entries(struct mx_input *input);

/* Returns the entry called `name`, or nullptr. */
const struct mx_tensor_entry *mx_input_find(const struct mx_input *input, const char *name);

/* True also for scales that cannot be applied, which mx_input_resolve_tensor reports. */
static inline bool mx_entry_has_scales(const struct mx_input *input,
                                       const struct mx_tensor_entry *entry)
{
    return entry->convention || input->scales || entry->has_lost_scales ||
           entry->unapplied_scales[MX_UNAPPLIED_ANY];
}

#endif
