/* The variants of the groups that cross the inputs of quantize and dequantize. */
#ifndef MX_COVERAGE_BLOCK_VARIANTS_H
#define MX_COVERAGE_BLOCK_VARIANTS_H

#include <stddef.h>

enum mx_nonfinite_variant {
    MX_VARIANT_ONLY_INFS,
    MX_VARIANT_ONLY_NANS,
    MX_VARIANT_INFS_AND_NANS
};

/* What decides a comparison. The first variants are the bits of the exponent field. */
enum mx_comparison_variant {
    MX_VARIANT_FRACTION = 8,
    MX_VARIANT_SIGN_ALONE,
    MX_VARIANT_TWO_INFS,
    MX_VARIANT_TWO_NANS
};

/* By subnormal result, then the last bit, then the round bit, then the input's sticky bit. */
constexpr size_t MX_STICKY_BIT_COUNT = 23;

enum mx_carry_variant {
    MX_VARIANT_CARRY_TO_NORMAL,
    MX_VARIANT_CARRY_TO_NEXT_BINADE,
    MX_VARIANT_CARRY_TO_SATURATION
};

/* By the bit length of the distance, from MX_MIN_WRAP_BITS + 1. */
constexpr int MX_MIN_WRAP_BITS = 3;

/* By the class of the tensor scale, then whether it is a power of two. */
enum mx_tensor_class {
    MX_TENSOR_TINY,
    MX_TENSOR_MODERATE,
    MX_TENSOR_HUGE,
    MX_TENSOR_CLASS_COUNT
};

/* By the end of the range, low first, then the lane. */
constexpr size_t MX_CODE_LANE_COUNT = 32;

enum mx_product_variant {
    MX_VARIANT_BELOW_NORMAL,
    MX_VARIANT_BELOW_OVERFLOW
};

/* By the binade, the first subnormal one and then the top one, then the high fraction bits. */
constexpr int MX_RESULT_FRACTION_BITS = 3;

#endif
