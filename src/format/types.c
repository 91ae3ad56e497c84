/* The tables of scalar types and block formats. */
#include "format/types.h"

#include <stddef.h>

/* clang-format off */
const struct mx_type mx_types[MX_TYPE_COUNT] = {
    /*                name      bits  E   M   bias  specials              largest */
    [MX_E4M3]     = {"e4m3",      8,  4,  3,    7, MX_ALL_ONES_IS_NAN,   0x7e, .clause = "OFP8 5.1"},
    [MX_E5M2]     = {"e5m2",      8,  5,  2,   15, MX_IEEE_SPECIALS,     0x7b, .clause = "OFP8 5.1"},
    [MX_E2M3]     = {"e2m3",      6,  2,  3,    1, MX_NO_SPECIALS,       0x1f, .clause = "MX 5.3.2"},
    [MX_E3M2]     = {"e3m2",      6,  3,  2,    3, MX_NO_SPECIALS,       0x1f, .clause = "MX 5.3.2"},
    [MX_E2M1]     = {"e2m1",      4,  2,  1,    1, MX_NO_SPECIALS,       0x07, .clause = "MX 5.3.3"},
    [MX_INT8]     = {"int8",      8,  1,  6,    1, MX_NO_SPECIALS,       0x7f, .clause = "MX 5.3.4",
                     .is_integer = true},
    [MX_E8M0]     = {"e8m0",      8,  8,  0,  127, MX_ALL_ONES_IS_NAN,   0xfe, .clause = "MX 5.4.1",
                     .is_unsigned = true, .lacks_zero = true},
    [MX_UE4M3]    = {"ue4m3",     8,  4,  3,    7, MX_ALL_ONES_IS_NAN,   0x7e, .clause = "PTX ISA",
                     .is_unsigned = true},
    [MX_E4M3FNUZ] = {"e4m3fnuz",  8,  4,  3,    8, MX_MINUS_ZERO_IS_NAN, 0x7f, .clause = "ONNX float8"},
    [MX_E5M2FNUZ] = {"e5m2fnuz",  8,  5,  2,   16, MX_MINUS_ZERO_IS_NAN, 0x7f, .clause = "ONNX float8"},
    [MX_F32]      = {"f32",      32,  8, 23,  127, MX_IEEE_SPECIALS,     0x7f7fffff, .clause = "IEEE 754"},
    [MX_BF16]     = {"bf16",     16,  8,  7,  127, MX_IEEE_SPECIALS,     0x7f7f, .clause = "bfloat16"},
    [MX_F16]      = {"f16",      16,  5, 10,   15, MX_IEEE_SPECIALS,     0x7bff, .clause = "IEEE 754"},
    [MX_F64]      = {"f64",      64, 11, 52, 1023, MX_IEEE_SPECIALS,     0x7fefffffffffffff,
                     .clause = "IEEE 754"},
};

const struct mx_format mx_formats[MX_FORMAT_COUNT] = {
    [MX_MXFP8_E4M3] = {"mxfp8-e4m3", &mx_types[MX_E4M3], &mx_types[MX_E8M0],  32, true},
    [MX_MXFP8_E5M2] = {"mxfp8-e5m2", &mx_types[MX_E5M2], &mx_types[MX_E8M0],  32, true},
    [MX_MXFP6_E2M3] = {"mxfp6-e2m3", &mx_types[MX_E2M3], &mx_types[MX_E8M0],  32, true},
    [MX_MXFP6_E3M2] = {"mxfp6-e3m2", &mx_types[MX_E3M2], &mx_types[MX_E8M0],  32, true},
    [MX_MXFP4]      = {"mxfp4",      &mx_types[MX_E2M1], &mx_types[MX_E8M0],  32, true},
    [MX_MXINT8]     = {"mxint8",     &mx_types[MX_INT8], &mx_types[MX_E8M0],  32, true},
    [MX_NVFP4]      = {"nvfp4",      &mx_types[MX_E2M1], &mx_types[MX_UE4M3], 16, false},
};
/* clang-format on */

struct mx_format mx_get_operand_format(int operand)
{
    if (mx_is_scaled_operand(operand))
        return mx_formats[operand];
    const struct mx_type *type = &mx_types[mx_get_unscaled_type_id(operand)];
    return (struct mx_format){type->name, type, nullptr, mx_formats[0].block_size, false};
}
