/* Codes and fields in decimal, for reports. */
#ifndef MX_DECIMAL_DECIMAL_H
#define MX_DECIMAL_DECIMAL_H

#include "format/batch.h"

/* Nine significant digits, or as many more as distinguish adjacent codes. */
struct mx_decimal {
    char text[344];
};

struct mx_decimal mx_decimal_format_code(const struct mx_type *type, uint64_t code);
struct mx_decimal mx_decimal_format_field(const struct mx_batch *batch, enum mx_port_id port,
                                          size_t row, size_t lane);

#endif
