/* Classifies codes. */
#include "gen/classes.h"

unsigned mx_get_class_mask(const struct mx_type *type)
{
    if (!type)
        return 0;
    return (type->lacks_zero ? 0 : 1U << MX_CLASS_ZERO) | 1U << MX_CLASS_SUBNORMAL |
           1U << MX_CLASS_NORMAL | 1U << MX_CLASS_LARGEST |
           (type->specials == MX_IEEE_SPECIALS ? 1U << MX_CLASS_INF : 0) |
           (type->specials != MX_NO_SPECIALS ? 1U << MX_CLASS_NAN : 0);
}

enum mx_operand_class mx_classify_code(const struct mx_type *type, uint64_t code)
{
    if (!mx_is_finite(type, code))
        return mx_is_inf(type, code) ? MX_CLASS_INF : MX_CLASS_NAN;
    const uint64_t magnitude = mx_get_magnitude(type, code);
    if (magnitude >> type->fraction_bits == 0)
        return magnitude || type->lacks_zero ? MX_CLASS_SUBNORMAL : MX_CLASS_ZERO;
    return magnitude >= type->max_code ? MX_CLASS_LARGEST : MX_CLASS_NORMAL;
}

enum mx_input_class mx_classify_input(const struct mx_type *type, uint64_t code)
{
    static const enum mx_input_class first_input_classes[MX_CLASS_COUNT] = {
        MX_INPUT_POSITIVE_ZERO, MX_INPUT_SUBNORMAL,    MX_INPUT_NORMAL,
        MX_INPUT_LARGEST,       MX_INPUT_POSITIVE_INF, MX_INPUT_QUIET_NAN};
    const enum mx_operand_class class = mx_classify_code(type, code);
    const bool is_second =
        class == MX_CLASS_NAN
            ? mx_get_magnitude(type, code) < mx_get_quiet_nan(type)
            : (class == MX_CLASS_ZERO || class == MX_CLASS_INF) && mx_is_negative(type, code);
    return first_input_classes[class] + is_second;
}
