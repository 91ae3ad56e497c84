/*
 * Exact sums and their rounding, in doubles. Each operation is exact or sets its lane in
 * `fallback_mask`, which sends that lane to the scalar path. Inf and NaN propagate.
 */
#ifndef MX_EMU_VECTOR_DOUBLES_H
#define MX_EMU_VECTOR_DOUBLES_H

#include "emu/vector/vector.h"
#include "numeric/sum.h"

/* Every term, sum and accepted addend is well inside these, so no double overflows. */
constexpr int MIN_SAFE_EXPONENT = -500;
constexpr int MAX_SAFE_EXPONENT = 500;
constexpr int MAX_ADDEND_EXPONENT = 400;

MX_INLINE vi64 is_nonzero(vf64 x) /* false for NaN */
{
    return abs_f64(x) > 0;
}

/* 2^e, where e is the exponent by which hardware aligns `x`; at least `min_normal`. */
MX_INLINE vf64 get_alignment_weight(vf64 x, double min_normal)
{
    vf64 binade = (vf64)((vi64)x & (vi64)broadcast_f64(__builtin_inf()));
    return max_f64(min_f64(binade, broadcast_f64(mx_make_power_of_two(MAX_SAFE_EXPONENT))),
                   broadcast_f64(min_normal));
}

MX_INLINE vf64 invert_power_of_two(vf64 power)
{
    return (vf64)((INT64_C(2046) << 52) - (vi64)power);
}

MX_INLINE vf64 flush_f64(vf64 x, double min_normal)
{
    return select_f64(abs_f64(x) < min_normal, (vf64)get_sign_f64(x), x);
}

/* The unevaluated sum high + low, called a pair below. */
struct double_double {
    vf64 high, low;
};

/* Knuth's error-free addition. */
MX_INLINE struct double_double two_sum(vf64 a, vf64 b)
{
    vf64 sum = a + b, rounded_b = sum - a;
    return (struct double_double){sum, (a - (sum - rounded_b)) + (b - rounded_b)};
}

MX_INLINE vf64 add_checked(vf64 a, vf64 b, vi64 *fallback_mask)
{
    struct double_double sum = two_sum(a, b);
    *fallback_mask |= is_nonzero(sum.low);
    return sum.high;
}

MX_INLINE struct double_double add_to_pair(struct double_double pair, vf64 x, vi64 *fallback_mask)
{
    struct double_double sum = two_sum(pair.high, x);
    return (struct double_double){sum.high, add_checked(pair.low, sum.low, fallback_mask)};
}

/* Makes `high` the double nearest to the pair. It keeps Inf, and the sign of a zero. */
MX_INLINE struct double_double normalise_pair(struct double_double pair)
{
    struct double_double sum = two_sum(pair.high, pair.low);
    return (struct double_double){select_f64(is_nonzero(pair.low), sum.high, pair.high), sum.low};
}

/* Adds one lane of a pair to a sum of the scalar path. */
MX_INLINE void add_pair_to_sum(struct mx_sum *sum, double high, double low)
{
    mx_sum_add(sum, mx_float_from_double(high));
    if (__builtin_fabs(low) > 0)
        mx_sum_add(sum, mx_float_from_double(low));
}

/* Rounds to an integer under a deterministic `mode`. */
MX_INLINE vf64 round_to_integer(vf64 x, int mode)
{
    if (mode == MX_RNE)
        return round_even_f64(x);
    vf64 integer = truncate_f64(x), fraction = abs_f64(x - integer);
    vi64 is_rounded_away;
    switch (mode) {
    case MX_RTZ:
        return integer;
    case MX_RNA:
        is_rounded_away = fraction >= 0.5;
        break;
    case MX_RNZ:
        is_rounded_away = fraction > 0.5;
        break;
    case MX_RUP:
        is_rounded_away = x > integer;
        break;
    case MX_RDN:
        is_rounded_away = x < integer;
        break;
    default:
        is_rounded_away = (fraction > 0) & (truncate_f64(integer * 0.5) == integer * 0.5);
    }
    return integer + (vf64)((is_rounded_away & (vi64)broadcast_f64(1)) | get_sign_f64(x));
}

MX_INLINE vf64 round_to_unit(vf64 x, vf64 unit, int mode)
{
    return round_to_integer(x * invert_power_of_two(unit), mode) * unit;
}

struct vector_rounding {
    int kept_bits, mode; /* kept_bits may be MX_KEEP_EXACT */
    bool flushes_subnormals;
    double relative_ulp, min_normal, max_value, overflow[2];
};

static inline struct vector_rounding make_rounding(const struct mx_type *type,
                                                   const struct mx_keys *keys, int kept_bits,
                                                   int mode, int overflow)
{
    struct vector_rounding rounding = {
        .kept_bits = kept_bits,
        .mode = mode,
        .flushes_subnormals = keys->flush & MX_FLUSH_OUT,
        .relative_ulp = mx_make_power_of_two(kept_bits == MX_KEEP_EXACT ? 0 : -kept_bits),
        .min_normal = mx_make_power_of_two(MX_MAX(mx_get_min_exponent(type), MIN_SAFE_EXPONENT))};
    rounding.max_value =
        (2 - rounding.relative_ulp) * mx_make_power_of_two(mx_get_max_exponent(type));
    for (int is_negative = 0; is_negative < 2; is_negative++) {
        bool is_saturated =
            overflow == MX_SUM_SAT ||
            (overflow == MX_SUM_IEEE && mx_is_overflow_saturating(mode, is_negative));
        rounding.overflow[is_negative] =
            (is_negative ? -1 : 1) * (is_saturated ? rounding.max_value : __builtin_inf());
    }
    return rounding;
}

MX_INLINE vf64 round_double(vf64 x, const struct vector_rounding *rounding)
{
    if (rounding->kept_bits == MX_KEEP_EXACT)
        return x;
    x = round_to_unit(x, get_alignment_weight(x, rounding->min_normal) * rounding->relative_ulp,
                      rounding->mode);
    if (rounding->flushes_subnormals)
        x = flush_f64(x, rounding->min_normal);
    vi64 is_overflow = abs_f64(x) > rounding->max_value;
    if (__builtin_expect(pack_mask_i64(is_overflow) != 0, 0))
        x = select_f64(is_overflow & (abs_f64(x) < __builtin_inf()),
                       select_f64(x < 0, broadcast_f64(rounding->overflow[1]),
                                  broadcast_f64(rounding->overflow[0])),
                       x);
    return x;
}

/* Rounds a normalised pair: to odd first, if a double has two more bits than `kept_bits`. */
MX_INLINE vf64 round_pair(struct double_double pair, const struct vector_rounding *rounding,
                          vi64 *fallback_mask)
{
    vi64 is_inexact = is_nonzero(pair.low), bits = (vi64)pair.high;
    if (rounding->kept_bits != MX_KEEP_EXACT && rounding->kept_bits <= 50)
        bits =
            (bits - (is_inexact & (vi64)((vu64)(bits ^ (vi64)pair.low) >> 63))) | (is_inexact & 1);
    else if (rounding->kept_bits != 52 || rounding->mode != MX_RNE)
        *fallback_mask |= is_inexact;
    return round_double((vf64)bits, rounding);
}

#endif
