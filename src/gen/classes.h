/* The classes of values, which the families cross and src/coverage marks. */
#ifndef MX_GEN_CLASSES_H
#define MX_GEN_CLASSES_H

#include "gen/family.h"

/* The least E8M0 scale and an INT8 element below 1 count as subnormal. */
enum mx_operand_class {
    MX_CLASS_ZERO,
    MX_CLASS_SUBNORMAL,
    MX_CLASS_NORMAL,
    MX_CLASS_LARGEST,
    MX_CLASS_INF,
    MX_CLASS_NAN,
    MX_CLASS_COUNT
};

/* The classes that `type` has, as a mask of bits; 0 for nullptr. */
unsigned mx_get_class_mask(const struct mx_type *type);
enum mx_operand_class mx_classify_code(const struct mx_type *type, uint64_t code);

/* For an IEEE 754 input of quantize, zero, Inf and NaN are each two classes. */
enum mx_input_class {
    MX_INPUT_POSITIVE_ZERO,
    MX_INPUT_NEGATIVE_ZERO,
    MX_INPUT_SUBNORMAL,
    MX_INPUT_NORMAL,
    MX_INPUT_LARGEST,
    MX_INPUT_POSITIVE_INF,
    MX_INPUT_NEGATIVE_INF,
    MX_INPUT_QUIET_NAN,
    MX_INPUT_SIGNALLING_NAN,
    MX_INPUT_CLASS_COUNT
};
enum mx_input_class mx_classify_input(const struct mx_type *type, uint64_t code);

#endif
