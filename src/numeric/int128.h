/* 128-bit two's complement, which 32-bit targets have no type for. */
#ifndef MX_NUMERIC_INT128_H
#define MX_NUMERIC_INT128_H

#include <stdint.h>

#define MX_INLINE static inline __attribute__((always_inline))

struct mx_int128 {
    uint64_t high, low;
};

MX_INLINE struct mx_int128 mx_int128_from_word(uint64_t word)
{
    return (struct mx_int128){0, word};
}

MX_INLINE bool mx_int128_is_zero(struct mx_int128 x)
{
    return (x.high | x.low) == 0;
}

MX_INLINE bool mx_int128_is_negative(struct mx_int128 x)
{
    return x.high >> 63;
}

MX_INLINE struct mx_int128 mx_int128_add(struct mx_int128 a, struct mx_int128 b)
{
    uint64_t low = a.low + b.low;
    return (struct mx_int128){a.high + b.high + (low < a.low), low};
}

MX_INLINE struct mx_int128 mx_int128_negate_if(struct mx_int128 x, bool should_negate)
{
    uint64_t sign_mask = -(uint64_t)should_negate;
    return mx_int128_add((struct mx_int128){x.high ^ sign_mask, x.low ^ sign_mask},
                         mx_int128_from_word(should_negate));
}

MX_INLINE struct mx_int128 mx_int128_abs(struct mx_int128 x)
{
    return mx_int128_negate_if(x, mx_int128_is_negative(x));
}

/* `shift` is 0 to 127. */
MX_INLINE struct mx_int128 mx_int128_shift_left(struct mx_int128 x, int shift)
{
    if (shift >= 64)
        return (struct mx_int128){x.low << (shift - 64), 0};
    /* NOLINTNEXTLINE(clang-analyzer-core.BitwiseShift): callers subtract a minimum exponent */
    return (struct mx_int128){x.high << shift | x.low >> 1 >> (63 - shift), x.low << shift};
}

/* The 64 bits from `bit_position` up, for `bit_position` from 0 to 63. */
MX_INLINE uint64_t mx_int128_extract_word(struct mx_int128 x, int bit_position)
{
    return x.low >> bit_position | x.high << 1 << (63 - bit_position);
}

/* floor(log2(word)) + 1, or 0 if `word` is 0. */
MX_INLINE int mx_get_bit_length(uint64_t word)
{
    return word ? 64 - __builtin_clzll(word) : 0;
}

MX_INLINE int mx_int128_get_bit_length(struct mx_int128 x)
{
    return x.high ? 64 + mx_get_bit_length(x.high) : mx_get_bit_length(x.low);
}

/* `a` and `b` must be below 2^63. */
MX_INLINE struct mx_int128 mx_int128_multiply(uint64_t a, uint64_t b)
{
    uint64_t a_low = (uint32_t)a, b_low = (uint32_t)b, a_high = a >> 32, b_high = b >> 32;
    return mx_int128_add(
        (struct mx_int128){a_high * b_high, a_low * b_low},
        mx_int128_shift_left(mx_int128_from_word(a_high * b_low + a_low * b_high), 32));
}

/* Long division in 11-bit digits. `divisor` must be below 2^53, and the quotient below 2^64. */
MX_INLINE uint64_t mx_int128_divide(struct mx_int128 x, uint64_t divisor, bool *is_inexact)
{
    uint64_t quotient = 0, remainder = x.high;
    for (int bit_position = 55; bit_position >= 0; bit_position -= 11) {
        int digit_bits = bit_position == 55 ? 9 : 11;
        remainder = remainder << digit_bits | (x.low >> bit_position & 0x7ff);
        quotient = quotient << digit_bits | remainder / divisor;
        remainder %= divisor;
    }
    *is_inexact = remainder != 0;
    return quotient;
}

#endif
