/* The values, classes and names of a case's fields. */
#ifndef MX_LOCALIZE_VALUES_H
#define MX_LOCALIZE_VALUES_H

#include "format/batch.h"
#include "numeric/float.h"

enum mx_value_class {
    MX_CLASS_ZERO,
    MX_CLASS_SUBNORMAL,
    MX_CLASS_NORMAL,
    MX_CLASS_INF,
    MX_CLASS_NAN,
    MX_CLASS_COUNT
};
#define MX_CLASS_NAMES "{zero|subnormal|normal|Inf|NaN}"

/* A null `type` has no subnormals. */
enum mx_value_class mx_classify_value(struct mx_float x, const struct mx_type *type);

/* Of a one-row batch. Reads a fixed-point field too, rounded to odd at 64 bits. */
struct mx_float mx_read_field_value(const struct mx_batch *row, enum mx_port_id port, size_t lane);

/* Unlike mx_float_to_double, accepts a value that needs rounding. */
double mx_approximate_value(struct mx_float x);

/* The factor that the tensor scales apply to a dequantized value or a product; 1 if it has none. */
double mx_get_tensor_factor(const struct mx_batch *row);

/* These return MX_UNDEFINED for zero, Inf and NaN. */
int mx_get_binade_feature(struct mx_float x);
int mx_get_significand_feature(struct mx_float x);
int mx_count_significant_bits(struct mx_float x);

/* Returns a - b, or MX_UNDEFINED if either is. */
int mx_subtract_features(int a, int b);

/* A noun phrase for an input port, such as "a's scales". */
const char *mx_get_input_name(const struct mx_section *section, enum mx_port_id port);

#endif
