/* Classifies a mismatch by the size of its error. */
#include "checker/error_size.h"

#include <math.h>

#include "format/codes.h"
#include "numeric/float.h"

const struct mx_error_size_text mx_error_sizes[MX_ERROR_SIZE_COUNT] = {
    [MX_ERROR_ENCODING] = {"encoding", "with the same value in another code"},
    [MX_ERROR_ONE_ULP] = {"one-ulp", "off by one ulp"},
    [MX_ERROR_MANY_ULPS] = {"many-ulps", "off by several ulps"},
    [MX_ERROR_FACTOR] = {"factor", "off by a factor over 2"},
    [MX_ERROR_SIGN] = {"sign", "with the opposite sign"},
    [MX_ERROR_SPECIAL] = {"special", "with NaN or Inf gained or lost"}};

enum mx_error_size mx_classify_value_error(double expected, double actual, double ulp_count)
{
    if (ulp_count <= 1)
        return ulp_count == 0 ? MX_ERROR_ENCODING : MX_ERROR_ONE_ULP;
    if (expected != 0 && actual != 0 && (expected < 0) != (actual < 0))
        return MX_ERROR_SIGN;
    return fabs(actual) > 2 * fabs(expected) || fabs(expected) > 2 * fabs(actual)
               ? MX_ERROR_FACTOR
               : MX_ERROR_MANY_ULPS;
}

enum mx_error_size mx_classify_error_size(const struct mx_type *type, uint64_t expected,
                                          uint64_t actual)
{
    const struct mx_float a = mx_float_decode(type, expected), b = mx_float_decode(type, actual);
    if (a.kind != b.kind)
        return MX_ERROR_SPECIAL;
    if (a.kind == MX_FLOAT_NAN)
        return MX_ERROR_ENCODING;
    uint64_t from = mx_get_magnitude(type, expected), to = mx_get_magnitude(type, actual);
    uint64_t distance = a.is_negative != b.is_negative ? from + to
                        : from > to                    ? from - to
                                                       : to - from;
    return mx_classify_value_error(mx_float_to_double(a), mx_float_to_double(b), (double)distance);
}
