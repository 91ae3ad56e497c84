/* Exact sums: a 128-bit integer while the exponents are close, else a long accumulator. */
#ifndef MX_NUMERIC_SUM_H
#define MX_NUMERIC_SUM_H

#include "numeric/float.h"

/* The long accumulator covers the range of f64 and of every fixed-point `out`. */
constexpr int MX_SUM_WORD_COUNT = 36;
constexpr int MX_SUM_MIN_EXPONENT = -1152;
constexpr int MX_SUM_PARTIAL_BITS = 96; /* per addend; the rest is headroom for carries */

constexpr int MX_SUM_HAS_POSITIVE = 1;
constexpr int MX_SUM_HAS_NEGATIVE = 2;
constexpr int MX_SUM_HAS_POSITIVE_INF = 4;
constexpr int MX_SUM_HAS_NEGATIVE_INF = 8;
constexpr int MX_SUM_HAS_NAN = 48;

/* The value is partial x 2^exponent, plus the two's complement `words` if `has_words`. */
struct mx_sum {
    struct mx_int128 partial;
    int exponent;
    unsigned term_flags;
    bool cancels_to_negative_zero; /* as IEEE 754 does when rounding down */
    bool has_words;
    uint64_t words[MX_SUM_WORD_COUNT];
};

/* Starts with no terms. The mode decides only the sign of a zero. */
MX_INLINE void mx_sum_init(struct mx_sum *sum, int mode)
{
    sum->partial = mx_int128_from_word(0);
    sum->exponent = 0;
    sum->term_flags = 0;
    sum->cancels_to_negative_zero = mode == MX_RDN;
    sum->has_words = false;
}

void mx_sum_add_int128(struct mx_sum *sum, struct mx_int128 value, int exponent);

MX_INLINE void mx_sum_add(struct mx_sum *sum, struct mx_float x)
{
    sum->term_flags |= 1u << (2 * x.kind + x.is_negative);
    if (!mx_float_is_regular(x))
        return;
    struct mx_int128 value = mx_int128_negate_if(mx_int128_from_word(x.significand), x.is_negative);
    int shift = x.exponent - sum->exponent;
    if (mx_int128_is_zero(sum->partial)) {
        sum->partial = value;
        sum->exponent = x.exponent;
    } else if (shift >= 0 && shift + mx_get_bit_length(x.significand) <= MX_SUM_PARTIAL_BITS) {
        sum->partial = mx_int128_add(sum->partial, mx_int128_shift_left(value, shift));
    } else {
        mx_sum_add_int128(sum, value, x.exponent);
    }
}

MX_INLINE void mx_sum_set(struct mx_sum *sum, struct mx_float x, int mode)
{
    mx_sum_init(sum, mode);
    mx_sum_add(sum, x);
}

struct mx_float mx_sum_get_words_value(struct mx_sum *sum);

/* Rounded to odd, if it has more than 64 bits. */
MX_INLINE struct mx_float mx_sum_get_value(struct mx_sum *sum)
{
    const unsigned infinities = MX_SUM_HAS_POSITIVE_INF | MX_SUM_HAS_NEGATIVE_INF;
    if (sum->term_flags >= MX_SUM_HAS_POSITIVE_INF)
        return mx_float_make_special(sum->term_flags >= infinities ? MX_FLOAT_NAN : MX_FLOAT_INF,
                                     sum->term_flags & MX_SUM_HAS_NEGATIVE_INF);
    struct mx_float value = sum->has_words
                                ? mx_sum_get_words_value(sum)
                                : mx_float_from_int128(mx_int128_abs(sum->partial), sum->exponent,
                                                       mx_int128_is_negative(sum->partial));
    if (value.significand != 0)
        return value;
    return mx_float_make_zero(sum->cancels_to_negative_zero
                                  ? sum->term_flags & MX_SUM_HAS_NEGATIVE
                                  : !(sum->term_flags & MX_SUM_HAS_POSITIVE));
}

void mx_sum_add_sum(struct mx_sum *sum, struct mx_sum *other);

/* Negates a sum that is finite and not zero. */
void mx_sum_negate(struct mx_sum *sum);

/* Rounds to a multiple of 2^quantum_exponent. A sum that rounds to zero keeps its sign. */
void mx_sum_round_to_quantum(struct mx_sum *sum, int quantum_exponent, int mode);

/* Read and write a batch's `field` of the fixed-point type `out`. */
void mx_sum_add_fixed(struct mx_sum *sum, int out, const void *field, size_t field_size);
void mx_sum_to_fixed(struct mx_sum *sum, int out, void *field, size_t field_size);

#endif
