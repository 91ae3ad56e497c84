/*
 * The vector types and primitives of one build. Only this file uses intrinsics: the kernels are GCC
 * vector arithmetic and these primitives, each of which also has a portable form.
 */
#ifndef MX_EMU_VECTOR_LANES_H
#define MX_EMU_VECTOR_LANES_H

#include "numeric/float.h"

#if defined MX_AVX512
#include <immintrin.h>
#define VECTOR_BYTES 64
#define X86(name) _mm512_##name
#define STRIDED_INDICES(i)                                                                         \
    FOUR_STRIDED_INDICES(i), FOUR_STRIDED_INDICES((i) + 8), FOUR_STRIDED_INDICES((i) + 16),        \
        FOUR_STRIDED_INDICES((i) + 24)
typedef __m512i x86_int;
#elif defined MX_AVX2
#include <immintrin.h>
#define VECTOR_BYTES 32
#define X86(name) _mm256_##name
#define STRIDED_INDICES(i) FOUR_STRIDED_INDICES(i), FOUR_STRIDED_INDICES((i) + 8)
typedef __m256i x86_int;
#else
#ifdef MX_NEON
#include <arm_neon.h>
#endif
#define VECTOR_BYTES 16
#define STRIDED_INDICES(i) FOUR_STRIDED_INDICES(i)
#endif

#define FOUR_STRIDED_INDICES(i) (i), (i) + 2, (i) + 4, (i) + 6
#define UNROLLED _Pragma("GCC unroll 16")

constexpr int LANE_COUNT = VECTOR_BYTES / 4;
constexpr int F64_LANE_COUNT = VECTOR_BYTES / 8;

/* A comparison gives a mask: all ones in each lane where it holds. */
typedef int32_t vi32 __attribute__((vector_size(VECTOR_BYTES)));
typedef uint32_t vu32 __attribute__((vector_size(VECTOR_BYTES)));
typedef uint8_t vu8 __attribute__((vector_size(VECTOR_BYTES)));
typedef float vf32 __attribute__((vector_size(VECTOR_BYTES)));
typedef int64_t vi64 __attribute__((vector_size(VECTOR_BYTES)));
typedef uint64_t vu64 __attribute__((vector_size(VECTOR_BYTES)));
typedef double vf64 __attribute__((vector_size(VECTOR_BYTES)));
typedef int32_t half_i32 __attribute__((vector_size(VECTOR_BYTES / 2)));
typedef float half_f32 __attribute__((vector_size(VECTOR_BYTES / 2)));
typedef uint16_t half_u16 __attribute__((vector_size(VECTOR_BYTES / 2)));
typedef uint8_t quarter_u8 __attribute__((vector_size(VECTOR_BYTES / 4)));

/* Bits of a float. Magnitudes compare as their bits do. */
constexpr int F32_FRACTION_BITS = 23;
constexpr int F32_FRACTION_MASK = (1 << F32_FRACTION_BITS) - 1;
constexpr int F32_INF = 0x7f800000;
constexpr int F32_NAN = 0x7fc00000;
constexpr int F32_MAGNITUDE_MASK = INT32_MAX;
constexpr int F32_SIGN_MASK = INT32_MIN;

MX_INLINE int32_t get_f32_power_bits(int exponent)
{
    return (exponent + 127) * (1 << F32_FRACTION_BITS);
}

MX_INLINE vi32 broadcast_i32(int32_t x)
{
    return x - (vi32){0};
}

MX_INLINE vf32 broadcast_f32(float x)
{
    return x - (vf32){0};
}

MX_INLINE vf64 broadcast_f64(double x)
{
    return x - (vf64){0};
}

MX_INLINE vi32 select_i32(vi32 mask, vi32 if_true, vi32 if_false)
{
    return (mask & if_true) | (~mask & if_false);
}

MX_INLINE vf64 select_f64(vi64 mask, vf64 if_true, vf64 if_false)
{
    return (vf64)((mask & (vi64)if_true) | (~mask & (vi64)if_false));
}

MX_INLINE vi32 shift_left(vi32 x, int count)
{
    return (vi32)((vu32)x << count);
}

MX_INLINE vi32 shift_right(vi32 x, int count)
{
    return (vi32)((vu32)x >> count);
}

MX_INLINE vf32 convert_to_f32(vi32 x)
{
    return __builtin_convertvector(x, vf32);
}

MX_INLINE vi32 truncate_to_i32(vf32 x)
{
    return __builtin_convertvector(x, vi32);
}

MX_INLINE vf64 abs_f64(vf64 x)
{
    return (vf64)((vi64)x & INT64_MAX);
}

MX_INLINE vi64 get_sign_f64(vf64 x)
{
    return (vi64)x & INT64_MIN;
}

/* The even-numbered (`first` is 0) or odd-numbered (1) lanes of `a` and then `b`. */
#ifdef __clang__
#define DEINTERLEAVE(a, b, first) __builtin_shufflevector(a, b, STRIDED_INDICES(first))
#else
#define DEINTERLEAVE(a, b, first) __builtin_shuffle(a, b, (vi32){STRIDED_INDICES(first)})
#endif

MX_INLINE vi32 max_i32(vi32 a, vi32 b)
{
#if defined X86
    return (vi32)X86(max_epi32)((x86_int)a, (x86_int)b);
#elif defined MX_NEON
    return vmaxq_s32(a, b);
#else
    return select_i32(a > b, a, b);
#endif
}

MX_INLINE vi32 min_i32(vi32 a, vi32 b)
{
#if defined X86
    return (vi32)X86(min_epi32)((x86_int)a, (x86_int)b);
#elif defined MX_NEON
    return vminq_s32(a, b);
#else
    return select_i32(a < b, a, b);
#endif
}

/* One level of a reduction tree whose root has, in lane i, the maximum of leaf vector i. */
MX_INLINE vi32 fold_maxima(vi32 a, vi32 b, bool is_root)
{
#ifdef MX_AVX2
    if (is_root)
        return max_i32((vi32)_mm256_permute2x128_si256((x86_int)a, (x86_int)b, 0x20),
                       (vi32)_mm256_permute2x128_si256((x86_int)a, (x86_int)b, 0x31));
    return max_i32((vi32)_mm256_shuffle_ps((vf32)a, (vf32)b, 0x88),
                   (vi32)_mm256_shuffle_ps((vf32)a, (vf32)b, 0xdd));
#else
    (void)is_root;
    return max_i32(DEINTERLEAVE(a, b, 0), DEINTERLEAVE(a, b, 1));
#endif
}

/* Neither operand may be NaN. */
MX_INLINE vf64 max_f64(vf64 a, vf64 b)
{
#if defined X86
    return X86(max_pd)(a, b);
#elif defined MX_NEON
    return vmaxq_f64(a, b);
#else
    return select_f64(a > b, a, b);
#endif
}

MX_INLINE vf64 min_f64(vf64 a, vf64 b)
{
#if defined X86
    return X86(min_pd)(a, b);
#elif defined MX_NEON
    return vminq_f64(a, b);
#else
    return select_f64(a < b, a, b);
#endif
}

/* Bit i of the result is set if lane i of `mask` is. */
MX_INLINE unsigned pack_mask(vi32 mask)
{
#if defined MX_AVX512
    return _mm512_movepi32_mask((x86_int)mask);
#elif defined MX_AVX2
    return (unsigned)_mm256_movemask_ps((vf32)mask);
#else
    mask &= (vi32){1, 2, 4, 8};
    return (unsigned)(mask[0] | mask[1] | mask[2] | mask[3]);
#endif
}

/* Whether any lane, taken as unsigned, is above the limit. */
MX_INLINE bool is_any_above(vi32 x, int32_t limit)
{
#if defined MX_AVX512
    return _mm512_cmpgt_epu32_mask((x86_int)x, (x86_int)broadcast_i32(limit));
#else
    return pack_mask((vu32)x > (uint32_t)limit);
#endif
}

MX_INLINE unsigned pack_mask_i64(vi64 mask)
{
#if defined MX_AVX512
    return _mm512_movepi64_mask((x86_int)mask);
#elif defined MX_AVX2
    return (unsigned)_mm256_movemask_pd((vf64)mask);
#else
    return (unsigned)((mask[0] & 1) | (mask[1] & 2));
#endif
}

/* a b + c, rounded once. */
MX_INLINE vf32 fma_f32(vf32 a, vf32 b, vf32 c)
{
#if defined X86
    return X86(fmadd_ps)(a, b, c);
#elif defined MX_NEON
    return vfmaq_f32(c, a, b);
#else
    for (int i = 0; i < LANE_COUNT; i++)
        c[i] = __builtin_fmaf(a[i], b[i], c[i]);
    return c;
#endif
}

MX_INLINE vf64 fma_f64(vf64 a, vf64 b, vf64 c)
{
#if defined X86
    return X86(fmadd_pd)(a, b, c);
#elif defined MX_NEON
    return vfmaq_f64(c, a, b);
#else
    for (int i = 0; i < F64_LANE_COUNT; i++)
        c[i] = __builtin_fma(a[i], b[i], c[i]);
    return c;
#endif
}

/* a b + c, where a b is exact and so needs no fused instruction. */
MX_INLINE vf64 add_product(vf64 c, vf64 a, vf64 b)
{
#if defined X86 || defined MX_NEON
    return fma_f64(a, b, c);
#else
    return a * b + c;
#endif
}

/* round_even_f64 and truncate_f64 round to an integer, and keep the sign of a zero. */
MX_INLINE vf64 round_even_f64(vf64 x)
{
#if defined MX_AVX512
    return _mm512_roundscale_pd(x, _MM_FROUND_TO_NEAREST_INT);
#elif defined MX_AVX2
    return _mm256_round_pd(x, _MM_FROUND_TO_NEAREST_INT);
#elif defined MX_NEON
    return vrndnq_f64(x);
#else
    vf64 magnitude = abs_f64(x);
    return select_f64(magnitude < 0x1p52,
                      (vf64)((vi64)(magnitude + 0x1p52 - 0x1p52) | get_sign_f64(x)), x);
#endif
}

MX_INLINE vf64 truncate_f64(vf64 x)
{
#if defined MX_AVX512
    return _mm512_roundscale_pd(x, _MM_FROUND_TO_ZERO);
#elif defined MX_AVX2
    return _mm256_round_pd(x, _MM_FROUND_TO_ZERO);
#elif defined MX_NEON
    return vrndq_f64(x);
#else
    vf64 magnitude = abs_f64(x), integer = round_even_f64(magnitude);
    return (vf64)((vi64)select_f64(integer > magnitude, integer - 1, integer) | get_sign_f64(x));
#endif
}

union vector_halves {
    vi32 vector;
    half_i32 halves[2];
};

MX_INLINE half_i32 extract_half(vi32 x, int half)
{
#if defined MX_AVX512
    return (half_i32)(half ? _mm512_extracti64x4_epi64((x86_int)x, 1)
                           : _mm512_castsi512_si256((x86_int)x));
#elif defined MX_AVX2
    return (half_i32)(half ? _mm256_extracti128_si256((x86_int)x, 1)
                           : _mm256_castsi256_si128((x86_int)x));
#else
    return (union vector_halves){x}.halves[half];
#endif
}

MX_INLINE vf64 widen_f32(vf32 x, int half)
{
#ifdef X86
    return X86(cvtps_pd)((half_f32)extract_half((vi32)x, half));
#else
    return __builtin_convertvector((half_f32)extract_half((vi32)x, half), vf64);
#endif
}

MX_INLINE vf64 widen_i32(vi32 x, int half)
{
#if defined MX_AVX512
    return _mm512_cvtepi32_pd((__m256i)extract_half(x, half));
#elif defined MX_AVX2
    return _mm256_cvtepi32_pd((__m128i)extract_half(x, half));
#else
    return __builtin_convertvector(extract_half(x, half), vf64);
#endif
}

/* `offset` may exceed the array's size, so the address is computed as an integer. */
MX_INLINE void prefetch(const void *array, size_t offset)
{
    __builtin_prefetch((const void *)((uintptr_t)array + offset)); /* NOLINT(*-int-to-ptr) */
}

/* Unsigned fields of 1, 2 or 4 bytes, at any address. */
MX_INLINE vi32 load_lanes(const void *fields, size_t field_size)
{
    vi32 words;
    half_u16 pairs;
    if (field_size == 4) {
        memcpy(&words, fields, sizeof words);
        return words;
    }
#if defined MX_AVX512
    if (field_size == 1)
        return (vi32)_mm512_cvtepu8_epi32(_mm_loadu_si128(fields));
    memcpy(&pairs, fields, sizeof pairs);
    return (vi32)_mm512_cvtepu16_epi32((__m256i)pairs);
#elif defined MX_AVX2
    if (field_size == 1)
        return (vi32)_mm256_cvtepu8_epi32(_mm_loadl_epi64(fields));
    memcpy(&pairs, fields, sizeof pairs);
    return (vi32)_mm256_cvtepu16_epi32((__m128i)pairs);
#else
    quarter_u8 bytes;
    if (field_size == 1) {
        memcpy(&bytes, fields, sizeof bytes);
        pairs = __builtin_convertvector(bytes, half_u16);
    } else {
        memcpy(&pairs, fields, sizeof pairs);
    }
    return __builtin_convertvector(pairs, vi32);
#endif
}

/* Stores the low `field_size` bytes of each lane. */
MX_INLINE void store_lanes(void *fields, size_t field_size, vi32 x)
{
    if (field_size == 4) {
        memcpy(fields, &x, sizeof x);
        return;
    }
#if defined MX_AVX512
    if (field_size == 1)
        _mm_storeu_si128(fields, _mm512_cvtepi32_epi8((x86_int)x));
    else
        _mm256_storeu_si256(fields, _mm512_cvtepi32_epi16((x86_int)x));
#elif defined MX_AVX2
    x &= (int32_t)mx_make_low_mask(8 * (int)field_size);
    __m128i pairs = _mm_packus_epi32((__m128i)extract_half(x, 0), (__m128i)extract_half(x, 1));
    if (field_size == 1)
        _mm_storel_epi64(fields, _mm_packus_epi16(pairs, pairs));
    else
        _mm_storeu_si128(fields, pairs);
#else
    half_u16 pairs = __builtin_convertvector(x, half_u16);
    quarter_u8 bytes = __builtin_convertvector(pairs, quarter_u8);
    memcpy(fields, field_size == 1 ? (void *)&bytes : (void *)&pairs, LANE_COUNT * field_size);
#endif
}

/* Stores the low byte of each lane of `count` vectors. */
MX_INLINE void store_bytes(uint8_t *bytes, const vi32 *vectors, size_t count)
{
#ifdef MX_AVX2
    if (count == 2 || count == 4) {
        x86_int pairs[2];
        UNROLLED
        for (size_t i = 0; i < 2; i++)
            pairs[i] = _mm256_packus_epi32((x86_int)(vectors[2 * i % count] & UINT8_MAX),
                                           (x86_int)(vectors[(2 * i + 1) % count] & UINT8_MAX));
        x86_int packed = _mm256_permutevar8x32_epi32(_mm256_packus_epi16(pairs[0], pairs[1]),
                                                     (x86_int)(vi32){0, 4, 1, 5, 2, 6, 3, 7});
        memcpy(bytes, &packed, count * LANE_COUNT);
        return;
    }
#endif
    UNROLLED
    for (size_t i = 0; i < count; i++)
        store_lanes(bytes + i * LANE_COUNT, 1, vectors[i]);
}

/* Adds to each lane the products of its two int16 halves. */
MX_INLINE vi32 add_pair_products(vi32 sum, vi32 a, vi32 b)
{
#if defined MX_VNNI
    return (vi32)_mm512_dpwssd_epi32((x86_int)sum, (x86_int)a, (x86_int)b);
#elif defined X86
    return sum + (vi32)X86(madd_epi16)((x86_int)a, (x86_int)b);
#elif defined MX_NEON
    int16x8_t x = (int16x8_t)a, y = (int16x8_t)b;
    return sum + vpaddq_s32(vmull_s16(vget_low_s16(x), vget_low_s16(y)), vmull_high_s16(x, y));
#else
    return sum + (a >> 16) * (b >> 16) + (shift_left(a, 16) >> 16) * (shift_left(b, 16) >> 16);
#endif
}

/* The same for four bytes, a's unsigned. Only VNNI does this faster than pairs. */
#ifdef MX_VNNI
#define HAS_BYTE_PRODUCTS true
#define ADD_BYTE_PRODUCTS(sum, a, b)                                                               \
    (vi32) _mm512_dpbusd_epi32((x86_int)(sum), (x86_int)(a), (x86_int)(b))
#else
#define HAS_BYTE_PRODUCTS false
#define ADD_BYTE_PRODUCTS(sum, a, b) (sum)
#endif

/* A GEMM tile, in rows and vectors, that fills the registers. */
constexpr int TILE_ROW_COUNT = VECTOR_BYTES == 64 ? 8 : 4;
constexpr int TILE_VECTOR_COUNT = VECTOR_BYTES == 64 ? 3 : 2;

#endif
