/* Selects operations and sections by keys, and applies keys to them. */
#include "format/selection.h"

#define KEY_OFFSET(member) offsetof(struct mx_keys, member)

/* The keys that name a type or a format. */
static const size_t type_keys[] = {KEY_OFFSET(type), KEY_OFFSET(format), KEY_OFFSET(a),
                                   KEY_OFFSET(b)};

/* The keys that determine the ports. */
static const size_t shape_keys[] = {
    KEY_OFFSET(type),  KEY_OFFSET(format),       KEY_OFFSET(a),           KEY_OFFSET(b),
    KEY_OFFSET(block), KEY_OFFSET(length),       KEY_OFFSET(addend),      KEY_OFFSET(in),
    KEY_OFFSET(out),   KEY_OFFSET(tensor_scale), KEY_OFFSET(random_bits), KEY_OFFSET(nan_flag)};

static struct mx_keys map_format_to_operands(struct mx_keys keys, enum mx_operation operation)
{
    if (operation == MX_DOT && mx_key_is_given(&keys, MX_GET_KEY(format))) {
        if (!mx_key_is_given(&keys, MX_GET_KEY(a)))
            mx_key_set(&keys, MX_GET_KEY(a), keys.format);
        if (!mx_key_is_given(&keys, MX_GET_KEY(b)))
            mx_key_set(&keys, MX_GET_KEY(b), keys.format);
        mx_key_unset(&keys, MX_GET_KEY(format));
    }
    return keys;
}

struct mx_keys mx_selection_get_keys(const struct mx_selection *selection,
                                     enum mx_operation operation)
{
    struct mx_keys keys = map_format_to_operands(selection->profile, operation);
    struct mx_keys explicit_keys = map_format_to_operands(selection->keys, operation);
    mx_keys_override(&keys, &explicit_keys);
    return keys;
}

bool mx_is_operation_selected(const struct mx_selection *selection, enum mx_operation operation)
{
    if (selection->has_operation)
        return operation == selection->operation;
    struct mx_keys keys = mx_selection_get_keys(selection, operation);
    if (MX_GET_FIXED_BITS(keys.out))
        return operation == MX_DOT;
    bool has_type_key = false;
    for (size_t i = 0; i < MX_ARRAY_SIZE(type_keys); i++) {
        const struct mx_key *key = mx_find_key_by_offset(type_keys[i]);
        if (mx_key_is_given(&keys, key) && mx_key_is_applicable(key, operation))
            return true;
        has_type_key = has_type_key || mx_key_is_given(&keys, key);
    }
    return !has_type_key;
}

bool mx_is_section_selected(const struct mx_selection *selection, const struct mx_section *section)
{
    struct mx_keys keys = mx_selection_get_keys(selection, section->operation);
    for (size_t i = 0; i < MX_ARRAY_SIZE(shape_keys); i++) {
        const struct mx_key *key = mx_find_key_by_offset(shape_keys[i]);
        if (mx_key_is_given(&keys, key) && mx_key_is_applicable(key, section->operation) &&
            mx_key_get(&keys, key) != mx_key_get(&section->keys, key))
            return false;
    }
    /* Stochastic modes have more fields than the others. */
    if (mx_key_is_given(&keys, MX_GET_KEY(round)) &&
        mx_key_is_applicable(MX_GET_KEY(round), section->operation) &&
        mx_is_stochastic(keys.round) != mx_is_stochastic(section->keys.round))
        return false;
    return mx_is_operation_selected(selection, section->operation);
}

bool mx_section_override_keys(struct mx_section *result, const struct mx_section *section,
                              const struct mx_keys *changes, struct mxref_error *error)
{
    struct mx_keys keys = section->keys;
    mx_keys_override(&keys, changes);
    keys = mx_get_effective_keys(section->operation, &keys);
    return mx_section_init(result, section->operation, &keys, error);
}

bool mx_selection_apply(const struct mx_selection *selection, struct mx_section *section,
                        struct mxref_error *error)
{
    struct mx_keys changes = mx_selection_get_keys(selection, section->operation);
    return changes.given == 0 || mx_section_override_keys(section, section, &changes, error);
}

struct mx_keys mx_get_shape_keys(const struct mx_section *section)
{
    struct mx_keys keys = {0};
    for (size_t i = 0; i < MX_ARRAY_SIZE(shape_keys); i++) {
        const struct mx_key *key = mx_find_key_by_offset(shape_keys[i]);
        if (mx_key_is_given(&section->keys, key))
            mx_key_set(&keys, key, mx_key_get(&section->keys, key));
    }
    return keys;
}
