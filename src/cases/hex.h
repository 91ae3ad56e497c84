/* Reads eight hex digits at a time, in the bytes of one word. */
#ifndef MX_CASES_HEX_H
#define MX_CASES_HEX_H

#include <stdint.h>
#include <string.h>

#define MX_BROADCAST_BYTE(byte) (UINT64_C(0x0101010101010101) * (byte))

/* Converts between host and big-endian byte order. */
static inline uint64_t mx_convert_big_endian(uint64_t word)
{
    return __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? word : __builtin_bswap64(word);
}

/* Sets the top bit of each ASCII byte that lies in [min, max]. */
static inline uint64_t mx_match_byte_range(uint64_t bytes, int min, int max)
{
    return (bytes + MX_BROADCAST_BYTE(0x80 - min)) & ~(bytes + MX_BROADCAST_BYTE(0x7f - max));
}

/* Parses the first `count` of 8 readable bytes. Returns false unless all are hex digits. */
static inline bool mx_read_hex(const char *text, int count, uint64_t *value)
{
    uint64_t bytes;
    memcpy(&bytes, text, sizeof bytes);
    bytes = mx_convert_big_endian(bytes) >> (64 - 8 * count);
    uint64_t valid = (mx_match_byte_range(bytes, '0', '9') |
                      mx_match_byte_range(bytes | MX_BROADCAST_BYTE(0x20), 'a', 'f')) &
                     ~bytes & MX_BROADCAST_BYTE(0x80);
    uint64_t packed = (bytes & MX_BROADCAST_BYTE(0x0f)) + 9 * (bytes >> 6 & MX_BROADCAST_BYTE(1));
    packed = (packed | packed >> 4) & 0x00ff00ff00ff00ff;
    packed = (packed | packed >> 8) & 0x0000ffff0000ffff;
    *value = (uint32_t)(packed | packed >> 16);
    return valid == MX_BROADCAST_BYTE(0x80) >> (64 - 8 * count);
}

#endif
