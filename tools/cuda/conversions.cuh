/* The toolkit's scalar conversions. The same calls run on the host and on the device. */
#pragma once

#include <cuda_fp4.h>
#include <cuda_fp6.h>
#include <cuda_fp8.h>

#include "keys.cuh"

enum WideType {
    F32,
    BF16,
    F16,
    F64
};

struct Conversion {
    bool is_encode;
    int type, wide_type;
    cudaRoundMode rounding;
    __nv_saturation_t saturation;

    size_t get_wide_size() const
    {
        return wide_type == F64 ? 8 : wide_type == F32 ? 4 : 2;
    }
};

/* False if the toolkit has no such conversion. */
inline bool read_conversion(const mxref_batch *batch, Conversion *c)
{
    static const cudaRoundMode modes[] = {cudaRoundNearest, cudaRoundZero, cudaRoundPosInf};
    c->is_encode = strcmp(batch->operation, "encode") == 0;
    c->type = find_key_value(batch, "type", {"e4m3", "e5m2", "e2m3", "e3m2", "e2m1", "e8m0"});
    c->wide_type =
        find_key_value(batch, c->is_encode ? "in" : "out", {"f32", "bf16", "f16", "f64"});
    if (c->type == NOT_FOUND || c->wide_type == NOT_FOUND)
        return false;
    if (!c->is_encode)
        return true;
    int mode = find_key_value(batch, "round", {"rne", "rtz", "rup"});
    if (mode == NOT_FOUND)
        return false;
    c->rounding = modes[mode];
    c->saturation = has_key_value(batch, "overflow", "sat") ? __NV_SATFINITE : __NV_NOSAT;
    if (c->type == E8M0)
        return c->rounding != cudaRoundNearest && c->wide_type != F16;
    return c->rounding == cudaRoundNearest || (c->rounding == cudaRoundZero && c->type >= E2M3);
}

/* The toolkit puts the source's type in each function's name. */
#define ENCODE_ELEMENT(source, x)                                                                  \
    (c.type == E2M1 ? __nv_cvt_##source##_to_fp4(x, __NV_E2M1, c.rounding)                         \
     : c.type >= E2M3                                                                              \
         ? __nv_cvt_##source##_to_fp6(x, c.type == E2M3 ? __NV_E2M3 : __NV_E3M2, c.rounding)       \
         : __nv_cvt_##source##_to_fp8(x, c.saturation, c.type == E4M3 ? __NV_E4M3 : __NV_E5M2))
#define ENCODE(source, x)                                                                          \
    (c.type == E8M0 ? __nv_cvt_##source##_to_e8m0(x, c.saturation, c.rounding)                     \
                    : ENCODE_ELEMENT(source, x))

__host__ __device__ inline uint8_t encode(const Conversion &c, const void *values, size_t i)
{
    switch (c.wide_type) {
    case F32:
        return ENCODE(float, static_cast<const float *>(values)[i]);
    case BF16:
        return ENCODE(bfloat16raw, static_cast<const __nv_bfloat16_raw *>(values)[i]);
    case F16:
        return ENCODE_ELEMENT(halfraw, static_cast<const __half_raw *>(values)[i]);
    default:
        return ENCODE(double, static_cast<const double *>(values)[i]);
    }
}

/* Each narrow class of the toolkit has a conversion to each wide type. */
template <class Narrow>
__host__ __device__ void widen(const Conversion &c, Narrow narrow, void *values, size_t i)
{
    switch (c.wide_type) {
    case F32:
        static_cast<float *>(values)[i] = static_cast<float>(narrow);
        break;
    case BF16:
        static_cast<__nv_bfloat16 *>(values)[i] = static_cast<__nv_bfloat16>(narrow);
        break;
    case F16:
        static_cast<__half *>(values)[i] = static_cast<__half>(narrow);
        break;
    default:
        static_cast<double *>(values)[i] = static_cast<double>(narrow);
    }
}

template <class Narrow> __host__ __device__ Narrow make_from_code(uint8_t code)
{
    Narrow narrow;
    narrow.__x = code;
    return narrow;
}

__host__ __device__ inline void convert(const Conversion &c, const void *in, void *out, size_t i)
{
    if (c.is_encode) {
        static_cast<uint8_t *>(out)[i] = encode(c, in, i);
        return;
    }
    uint8_t code = static_cast<const uint8_t *>(in)[i];
    switch (c.type) {
    case E4M3:
        return widen(c, make_from_code<__nv_fp8_e4m3>(code), out, i);
    case E5M2:
        return widen(c, make_from_code<__nv_fp8_e5m2>(code), out, i);
    case E2M3:
        return widen(c, make_from_code<__nv_fp6_e2m3>(code), out, i);
    case E3M2:
        return widen(c, make_from_code<__nv_fp6_e3m2>(code), out, i);
    case E2M1:
        return widen(c, make_from_code<__nv_fp4_e2m1>(code), out, i);
    default:
        return widen(c, make_from_code<__nv_fp8_e8m0>(code), out, i);
    }
}
