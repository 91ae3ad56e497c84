/* The preimage of a code under each deterministic rounding mode. */
#include "tensor/check/preimage.h"

#include <math.h>

#include "format/codes.h"
#include "tensor/compute/values.h"

/* The next code toward +Inf, or toward -Inf. Inf is its own neighbour. */
static uint64_t get_next_code(const struct mx_type *type, uint64_t code, bool is_upward)
{
    const uint64_t magnitude = code & mx_get_magnitude_mask(type);
    if (magnitude == 0)
        return is_upward ? 1 : mx_get_sign_bit(type) | 1;
    const bool increases_magnitude = is_upward != mx_is_negative(type, code);
    return increases_magnitude ? code + (magnitude <= type->max_code) : code - 1;
}

struct mx_preimage mx_get_neighbours(const struct mx_type *type, uint64_t code)
{
    return (struct mx_preimage){.low = mx_decode_to_double(type, get_next_code(type, code, false)),
                                .high = mx_decode_to_double(type, get_next_code(type, code, true))};
}

/* Returns the value at which the rounded result changes from `low` to the adjacent `high`. */
static double find_boundary(const struct mx_type *type, double low, double high, bool low_is_even,
                            enum mx_rounding_mode mode)
{
    switch (mode) {
    case MX_RUP:
        return low;
    case MX_RDN:
        return high;
    case MX_RTZ:
        return low < 0 ? low : high;
    case MX_RTO:
        return low_is_even ? low : high;
    case MX_RNE:
    case MX_RNA:
    case MX_RNZ:
    case MX_SRA:
    case MX_SRB:
    case MX_SRC:
        break;
    }
    if (isinf(low) == isinf(high) && (isfinite(low) || low == high))
        return low / 2 + high / 2;
    const double half_ulp = ldexp(1, mx_get_max_exponent(type) - type->fraction_bits - 1);
    return isinf(high) ? low + half_ulp : high - half_ulp;
}

struct mx_preimage mx_get_preimage(const struct mx_type *type, uint64_t code,
                                   enum mx_rounding_mode mode)
{
    const struct mx_preimage neighbours = mx_get_neighbours(type, code);
    const double value = mx_decode_to_double(type, code);
    const bool is_even = code % 2 == 0;
    return (struct mx_preimage){.low = find_boundary(type, neighbours.low, value, !is_even, mode),
                                .high = find_boundary(type, value, neighbours.high, is_even, mode)};
}
