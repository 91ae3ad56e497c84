/* Formats codes and fields in decimal. */
#include "decimal/decimal.h"

#include <inttypes.h>

#include "model/batch.h"
#include "model/codes.h"

static struct mx_decimal format_value(const mpfr_t value, int significant_bits)
{
    struct mx_decimal decimal;
    /* log10(2) is just below 0.30103. */
    const int digit_count = significant_bits <= 24 ? 9 : significant_bits * 30103 / 100000 + 2;
    mpfr_snprintf(decimal.text, sizeof decimal.text, "%.*Rg", digit_count, value);
    return decimal;
}

struct mx_decimal mx_decimal_format_code(const struct mx_type *type, uint64_t code)
{
    MX_GUARD_MPFR_STATE();
    MX_DECLARE_NUMBER(value);
    mx_decode_value(value, type, code);
    return format_value(value, type->fraction_bits + 1);
}

struct mx_decimal mx_decimal_format_field(const struct mx_batch *batch, enum mx_port_id port,
                                          size_t row, size_t lane)
{
    const struct mx_port *layout = &batch->section->ports[port];
    if (layout->type)
        return mx_decimal_format_code(layout->type, mx_get_field(batch, port, row, lane));
    if (!mx_is_fixed_point_port(batch->section, port)) {
        struct mx_decimal decimal;
        snprintf(decimal.text, sizeof decimal.text, "%" PRIu64,
                 mx_get_field(batch, port, row, lane));
        return decimal;
    }
    MX_GUARD_MPFR_STATE();
    MX_DECLARE_SUM(value);
    mx_decode_field(value, batch, port, row, lane);
    return format_value(value, layout->bit_width);
}
