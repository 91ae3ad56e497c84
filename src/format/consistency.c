/* Rejects keys that are each valid but contradict one another. */
#include "format/consistency.h"

#include "format/codes.h"
#include "format/key_text.h"

/* Which codes of its type a key may pin. */
enum code_constraint {
    ANY_CODE,
    NAN_REQUIRED,
    NAN_FORBIDDEN
};

static bool check_pinned_code(const struct mx_keys *keys, const struct mx_key *key,
                              const struct mx_type *type, enum code_constraint constraint,
                              struct mxref_error *error)
{
    int value = mx_key_get(keys, key);
    if (mx_is_named_value(value))
        return true;
    uint64_t code = (uint32_t)value;
    if (code > mx_make_low_mask(type->bit_width))
        return MX_FAIL(error, "%s=%02x is too wide for %s, which has %d bits", key->name, value,
                       type->name, type->bit_width);
    if (constraint != ANY_CODE && mx_is_nan(type, code) != (constraint == NAN_REQUIRED))
        return MX_FAIL(error, "%s=%02x is %s NaN in %s", key->name, value,
                       constraint == NAN_REQUIRED ? "not a" : "a", type->name);
    return true;
}

static bool check_nan_keys(const struct mx_keys *keys, const struct mx_type *result,
                           struct mxref_error *error)
{
    if (!result)
        return true;
    if (result->specials == MX_NO_SPECIALS)
        return check_pinned_code(keys, MX_GET_KEY(nan_to), result, ANY_CODE, error);
    return check_pinned_code(keys, MX_GET_KEY(nan), result, NAN_REQUIRED, error);
}

static bool check_quantize(const struct mx_keys *keys, struct mxref_error *error)
{
    const struct mx_format *format = &mx_formats[keys->format];
    if (format->is_standard && keys->spec == MX_SPEC_1_1 && keys->nonfinite_scale != MX_ANY &&
        keys->nonfinite_scale != MX_NONFINITE_NAN)
        return MX_FAIL(error,
                       "nonfinite-scale needs spec=1.0: MX 1.1 gives such a block a NaN scale");
    return check_pinned_code(keys, MX_GET_KEY(zero_scale), format->scale, NAN_FORBIDDEN, error) &&
           check_pinned_code(keys, MX_GET_KEY(least_scale), format->scale, NAN_FORBIDDEN, error) &&
           check_pinned_code(keys, MX_GET_KEY(nan_codes), format->element, ANY_CODE, error);
}

static bool check_tensor_scale(enum mx_operation operation, const struct mx_keys *keys,
                               struct mxref_error *error)
{
    if (keys->tensor_scale == MX_TENSOR_NO)
        return true;
    bool is_inverse = keys->tensor_scale == MX_TENSOR_DIVIDES;
    if (operation == MX_DOT && is_inverse)
        return MX_FAIL(error, "dot takes tensor scales that multiply: use tensor-scale=yes");
    if (operation == MX_DOT && keys->window != MX_WINDOW_EXACT)
        return MX_FAIL(error,
                       "window=%d takes no tensor scale: tensor-scale=yes needs window=exact",
                       keys->window);
    if (mx_order_rounds_to_f32(keys->order) &&
        mx_order_has_inverse_scale(keys->order) != is_inverse)
        return MX_FAIL(error, "order=%s takes tensor-scale=%s",
                       mx_format_key_value(MX_GET_KEY(order), keys->order).text,
                       is_inverse ? "yes" : "inverse");
    return true;
}

bool mx_check_consistency(enum mx_operation operation, const struct mx_keys *keys,
                          const struct mx_port ports[MX_PORT_COUNT], struct mxref_error *error)
{
    return check_nan_keys(keys, ports[MX_RESULT].type, error) &&
           check_tensor_scale(operation, keys, error) &&
           (operation != MX_QUANTIZE || check_quantize(keys, error));
}
