/* Parses and merges layout descriptions. */
#include "tensor/layout/description.h"

#include <string.h>

#include "format/key_text.h"
#include "tensor/layout/packing.h"
#include "tensor/layout/plane.h"

const struct mx_description mx_empty_description = {.operand = MX_UNSPECIFIED,
                                                    .block = MX_UNSPECIFIED,
                                                    .packing = MX_UNSPECIFIED,
                                                    .swizzle = MX_UNSPECIFIED,
                                                    .shuffle = MX_UNSPECIFIED,
                                                    .axis = MX_UNSPECIFIED,
                                                    .pad = MX_UNSPECIFIED,
                                                    .tensor_scale = MX_UNSPECIFIED};

static const char *const tensor_scale_names[] = {"no", "yes", "inverse", "amax", nullptr};

/* The int members, each parsed as a key. */
/* clang-format off */
#define FIELD(member, key_name, ...) \
    {offsetof(struct mx_description, member), {.name = key_name, .kind = __VA_ARGS__}}
static const struct description_field {
    size_t offset;
    struct mx_key key;
} fields[] = {
    FIELD(operand, "type", MX_KEY_OPERAND, .max = MX_UNSCALED_OPERAND(MX_F64)),
    FIELD(operand, "format", MX_KEY_OPERAND, .max = MX_FORMAT_COUNT - 1),
    FIELD(block, "block", MX_KEY_NUMBER, .min = 1, .max = MX_MAX_BLOCK),
    FIELD(packing, "packing", MX_KEY_ENUM, .value_names = mx_packing_names),
    FIELD(swizzle, "swizzle", MX_KEY_ENUM, .value_names = mx_swizzle_names),
    FIELD(shuffle, "shuffle", MX_KEY_ENUM, .value_names = mx_swizzle_names),
    FIELD(axis, "axis", MX_KEY_NUMBER, .min = -2, .max = MX_MAX_RANK - 1),
    FIELD(pad, "pad", MX_KEY_NUMBER, .min = 1, .max = 4096),
    FIELD(tensor_scale, "tensor-scale", MX_KEY_ENUM, .value_names = tensor_scale_names),
};
/* clang-format on */

static int *get_member(const struct mx_description *description,
                       const struct description_field *field)
{
    return (int *)((char *)description + field->offset);
}

bool mx_description_set(struct mx_description *description, const char *name, const char *value,
                        struct mxref_error *error)
{
    if (strcmp(name, "shape") == 0)
        return mx_shape_parse(&description->shape, value, error);
    if (strcmp(name, "scales") == 0 || strcmp(name, "global-scale") == 0) {
        *(name[0] == 's' ? &description->scales : &description->global_scale) = value;
        return true;
    }
    for (const struct description_field *field = fields; field < fields + MX_ARRAY_SIZE(fields);
         field++)
        if (strcmp(field->key.name, name) == 0)
            return mx_key_parse_value(get_member(description, field), &field->key, value,
                                      strlen(value), error);
    return MX_FAIL(error,
                   "the layout key '%s' is unknown; the keys are type, shape, block, packing, "
                   "swizzle, shuffle, axis, pad, scales, global-scale and tensor-scale",
                   mx_make_excerpt(name, strlen(name)).text);
}

bool mx_description_parse(struct mx_description *description, char *text, const char **tensor_name,
                          struct mxref_error *error)
{
    *description = mx_empty_description;
    for (char *part; (part = strsep(&text, ":"));) {
        char *value = strchr(part, '=');
        if (!value) {
            *tensor_name = part;
            continue;
        }
        *value++ = '\0';
        if (!mx_description_set(description, part, value, error))
            return false;
    }
    return true;
}

void mx_description_apply_defaults(struct mx_description *description,
                                   const struct mx_description *defaults)
{
    for (const struct description_field *field = fields; field < fields + MX_ARRAY_SIZE(fields);
         field++)
        if (*get_member(description, field) == MX_UNSPECIFIED)
            *get_member(description, field) = *get_member(defaults, field);
    if (description->shape.rank == 0)
        description->shape = defaults->shape;
    if (!description->scales)
        description->scales = defaults->scales;
    if (!description->global_scale)
        description->global_scale = defaults->global_scale;
}
