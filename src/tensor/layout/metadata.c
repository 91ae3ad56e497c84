/* Reads layouts from the metadata of mxref, torchao and ComfyUI. */
#include "tensor/layout/metadata.h"

#include <stdio.h>
#include <string.h>

#include "container/json_members.h"

constexpr size_t MAX_DESCRIPTOR_BYTES = 1 << 14;
constexpr size_t MAX_METADATA_BYTES = 1 << 14; /* a longer value is ignored */

static void read_torchao_layout(struct mx_description *description, const char *text)
{
    json_t *root = json_loads(text, 0, nullptr), *data = json_object_get(root, "_data");
    json_t *type = json_object_get(data, "elem_dtype");
    json_t *is_swizzled = json_object_get(data, "is_swizzled_scales");
    const char *name =
        json_string_value(json_is_object(type) ? json_object_get(type, "_data") : type);
    const json_int_t block = json_integer_value(json_object_get(data, "block_size"));
    for (int format = 0; name && format < MX_FORMAT_COUNT; format++)
        if (mx_get_torchao_type(format) && strcmp(mx_get_torchao_type(format), name) == 0)
            description->operand = format;
    if (block >= 1 && block <= MX_MAX_BLOCK)
        description->block = (int)block;
    if (json_is_true(is_swizzled))
        description->swizzle = MX_SWIZZLE_NVIDIA;
    json_decref(root);
}

static const char *get_metadata_text(const struct mx_input *input, const char *key)
{
    json_t *text = json_object_get(input->checkpoint.metadata, key);
    return json_string_length(text) <= MAX_METADATA_BYTES ? json_string_value(text) : nullptr;
}

/* If `tensor_name` is P.weight, sets `name` to P followed by `suffix`. */
static bool format_module_name(struct mx_name_buffer *name, const char *tensor_name,
                               const char *suffix)
{
    return mx_has_suffix(tensor_name, ".weight") &&
           snprintf(name->text, sizeof name->text, "%.*s%s",
                    (int)(strlen(tensor_name) - strlen(".weight")), tensor_name,
                    suffix) < (int)sizeof name->text;
}

const struct mx_array *mx_find_comfy_descriptor(const struct mx_checkpoint *checkpoint,
                                                const char *elements_name)
{
    struct mx_name_buffer name;
    return format_module_name(&name, elements_name, ".comfy_quant")
               ? mx_find_array(checkpoint, name.text)
               : nullptr;
}

/* A key that describes the whole model may be in only one of its shards. */
static json_t *get_model_metadata(const struct mx_input *input, const char *key)
{
    json_t *value = json_object_get(input->checkpoint.metadata, key);
    return value ? value : json_object_get(input->other_shards.metadata, key);
}

bool mx_parse_comfy_metadata(struct mx_input *input, struct mxref_error *error)
{
    json_t *value = get_model_metadata(input, MX_COMFY_METADATA_KEY);
    const char *text = json_string_value(value);
    return !text ||
           (input->comfy_metadata = mx_parse_json(
                (struct mx_json_span){text, text + json_string_length(value)}, error)) ||
           MX_FAIL_WITH_PREFIX(error,
                               "%s: the metadata '" MX_COMFY_METADATA_KEY "': ", input->path.text);
}

/* A file that bundles several models prefixes its arrays' names, but not always its layers'. */
static json_t *find_comfy_layer(const struct mx_input *input, const struct mx_tensor_entry *entry)
{
    json_t *layers = json_object_get(input->comfy_metadata, "layers"), *layer = nullptr;
    struct mx_name_buffer module;
    if (!format_module_name(&module, entry->name, ""))
        return nullptr;
    for (char *layer_name = module.text;
         layer_name && !(layer = json_object_get(layers, layer_name));)
        strsep(&layer_name, ".");
    return layer;
}

static json_t *load_comfy_descriptor(const struct mx_array *array, struct mxref_error *error)
{
    char text[MAX_DESCRIPTOR_BYTES];
    const size_t size = (size_t)MX_MIN(array->size, sizeof text);
    return mx_array_read_bytes(array, 0, text, size, error)
               ? mx_parse_json((struct mx_json_span){text, text + size}, error)
               : nullptr;
}

/* comfy-kitchen puts the even element in the high nibble, and the scales in 128x4 tiles. */
static bool describe_comfy_layer(struct mx_description *description, json_t *layer,
                                 struct mxref_error *error)
{
    const char *format =
        json_string_value(json_is_object(layer) ? json_object_get(layer, "format") : layer);
    if (!format || (strcmp(format, "nvfp4") != 0 && strcmp(format, "mxfp8") != 0))
        return MX_FAIL(error, "the format is '%s', not nvfp4 or mxfp8",
                       mx_sanitize_name(format ? format : "").text);
    if (json_is_true(json_object_get(layer, "convrot")))
        return MX_FAIL(error, "the weights are rotated (convrot), which mxref does not undo");
    const bool is_nvfp4 = strcmp(format, "nvfp4") == 0;
    description->operand = is_nvfp4 ? MX_NVFP4 : MX_MXFP8_E4M3;
    description->packing = is_nvfp4 ? MX_PACKING_SWAPPED : MX_PACKING_BYTES;
    description->swizzle = MX_SWIZZLE_NVIDIA;
    return true;
}

static bool read_comfy_layout(struct mx_description *description, const struct mx_input *input,
                              const struct mx_tensor_entry *entry, struct mxref_error *error)
{
    if (entry->descriptor) {
        json_t *layer = load_comfy_descriptor(entry->descriptor, error);
        const bool ok = layer && describe_comfy_layer(description, layer, error);
        json_decref(layer);
        return ok || MX_FAIL_WITH_PREFIX(error, "in '%s', ",
                                         mx_sanitize_name(entry->descriptor->name).text);
    }
    /* ModelOpt writes the same key beside its own, with pairs, and with or without the swizzle. */
    const char *config = json_string_value(get_model_metadata(input, "quantization_config"));
    const bool is_from_modelopt = config && strstr(config, "modelopt");
    json_t *layer = find_comfy_layer(input, entry);
    if (layer && !is_from_modelopt)
        return describe_comfy_layer(description, layer, error) ||
               MX_FAIL_WITH_PREFIX(error, "in the metadata '" MX_COMFY_METADATA_KEY "', ");
    return mx_get_or_default(input->path_description.swizzle, input->option_description.swizzle) !=
               MX_UNSPECIFIED ||
           MX_FAIL(error, "the metadata '" MX_COMFY_METADATA_KEY
                          "' does not give its layout; specify --swizzle and --packing");
}

/* Release 1.0.0 wrote "gfx1250" for tiles of 32x4 in every format. */
static bool read_layout_key(struct mx_description *description, const char *value,
                            struct mxref_error *error)
{
    struct mx_label text = mx_sanitize_name(value);
    const char *ignored_name;
    if (!mx_description_parse(description, text.text, &ignored_name, error))
        return MX_FAIL_WITH_PREFIX(error, "in its metadata, ");
    description->scales = description->global_scale = nullptr;
    if (description->swizzle == MX_SWIZZLE_GFX1250)
        description->swizzle = MX_SWIZZLE_GFX1250_32X4;
    if (description->shuffle == MX_SWIZZLE_GFX1250)
        description->shuffle = MX_SWIZZLE_GFX1250_32X4;
    return true;
}

bool mx_has_layout_key(const struct mx_input *input, const struct mx_tensor_entry *entry)
{
    return get_metadata_text(input, mx_format_layout_key(entry->name).text) != nullptr;
}

struct mx_description mx_get_recorded_layout(const struct mx_input *input,
                                             const struct mx_tensor_entry *entry)
{
    const char *text = get_metadata_text(input, mx_format_layout_key(entry->name).text);
    struct mx_description description;
    struct mxref_error ignored_error;
    return text && !input->ignores_scales && read_layout_key(&description, text, &ignored_error)
               ? description
               : mx_empty_description;
}

bool mx_read_layout_metadata(struct mx_description *description, const struct mx_input *input,
                             const struct mx_tensor_entry *entry, struct mxref_error *error)
{
    const char *layout_text = get_metadata_text(input, mx_format_layout_key(entry->name).text);
    const char *torchao_text = get_metadata_text(input, entry->name);
    const enum mx_library library =
        entry->convention ? entry->convention->library : MX_LIBRARY_MXREF;
    const struct mx_array *remote_descriptor =
        mx_find_comfy_descriptor(&input->other_shards, entry->members[MX_MEMBER_ELEMENTS]->name);
    *description = mx_empty_description;
    if (library == MX_LIBRARY_GGML) {
        description->operand = entry->members[MX_MEMBER_ELEMENTS]->dtype == mx_find_dtype("NVFP4")
                                   ? MX_NVFP4
                                   : MX_MXFP4;
        description->packing = MX_PACKING_HALVES;
    } else if (layout_text && !input->ignores_scales) {
        const bool is_valid = read_layout_key(description, layout_text, error);
        description->tensor_scale = MX_UNSPECIFIED; /* the name of its array gives its kind */
        return is_valid;
    } else if (torchao_text && library == MX_LIBRARY_TORCHAO) {
        read_torchao_layout(description, torchao_text);
    } else if (library == MX_LIBRARY_MODELOPT_EXPERTS) {
        /* It quantizes a stack of [K,N] matrices transposed, and transposes the results back. */
        if (mx_shape_get_size(&entry->members[MX_MEMBER_ELEMENTS]->shape, -2) !=
            mx_shape_get_size(&entry->members[MX_MEMBER_SCALES]->shape, -2))
            description->axis = -2;
    } else if ((entry->convention || input->scales) && remote_descriptor) {
        return MX_FAIL(error, "the array '%s' in another shard gives its layout; pass the index %s",
                       mx_sanitize_name(remote_descriptor->name).text,
                       mx_sanitize_name(input->other_shards.files->path).text);
    } else if ((entry->convention || input->scales) &&
               (entry->descriptor || input->comfy_metadata)) {
        return read_comfy_layout(description, input, entry, error);
    }
    return true;
}
