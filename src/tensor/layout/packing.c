/* The packing and unpacking loops. */
#include "tensor/layout/packing.h"

#include <string.h>

#include "container/array.h"

const char *const mx_packing_names[] = {"bytes",  "pairs", "swapped", "halves",
                                        "middle", "dense", "split",   nullptr};

typedef uint8_t byte_vector __attribute__((vector_size(16)));
typedef uint16_t pair_vector __attribute__((vector_size(32)));

bool mx_is_packing_valid(enum mx_packing packing, int bit_width, size_t block_size)
{
    return packing == MX_PACKING_BYTES ||
           (bit_width == (packing == MX_PACKING_DENSE || packing == MX_PACKING_SPLIT ? 6 : 4) &&
            (packing != MX_PACKING_HALVES || block_size % 2 == 0));
}

size_t mx_get_packed_size(enum mx_packing packing, size_t block_size, size_t code_count)
{
    switch (packing) {
    case MX_PACKING_PAIRS:
    case MX_PACKING_SWAPPED:
        return mx_ceil_divide(code_count, 2);
    case MX_PACKING_HALVES:
        return mx_ceil_divide(code_count, block_size) * block_size / 2;
    case MX_PACKING_DENSE:
        return code_count - code_count / 4;
    case MX_PACKING_SPLIT:
        return mx_ceil_divide(code_count, 4) * 3;
    case MX_PACKING_BYTES:
    case MX_PACKING_MIDDLE:
    case MX_PACKING_COUNT:
        break;
    }
    return code_count;
}

uint64_t mx_get_packed_count(enum mx_packing packing, uint64_t size)
{
    if (packing == MX_PACKING_DENSE || packing == MX_PACKING_SPLIT)
        return size * 8 / 6;
    return packing == MX_PACKING_BYTES || packing == MX_PACKING_MIDDLE ? size : 2 * size;
}

/*
 * In a 24-bit group of four codes, the positions of each code's upper 4 and lower 2 bits: for
 * MX_PACKING_DENSE, then MX_PACKING_SPLIT.
 */
static const struct {
    int upper[4], lower[4];
} fp6_bit_positions[2] = {{{2, 8, 14, 20}, {0, 6, 12, 18}}, {{4, 0, 8, 12}, {22, 20, 16, 18}}};

static void pack_pairs(bool is_swapped, const uint8_t *codes, size_t code_count, uint8_t padding,
                       uint8_t *bytes)
{
    size_t i = 0;
    for (pair_vector pairs; i + sizeof pairs <= code_count; i += sizeof pairs) {
        memcpy(&pairs, codes + i, sizeof pairs);
        pairs = is_swapped != MX_HOST_IS_BIG_ENDIAN ? pairs << 4 | pairs >> 8 : pairs | pairs >> 4;
        const byte_vector packed = __builtin_convertvector(pairs, byte_vector);
        memcpy(bytes + i / 2, &packed, sizeof packed);
    }
    for (; i < code_count; i += 2) {
        const unsigned odd_code = i + 1 < code_count ? codes[i + 1] : padding & 15;
        bytes[i / 2] = (uint8_t)(is_swapped ? codes[i] << 4 | odd_code : codes[i] | odd_code << 4);
    }
}

static void unpack_pairs(bool is_swapped, const uint8_t *bytes, size_t code_count, uint8_t *codes)
{
    size_t i = 0;
    for (byte_vector packed; i + 2 * sizeof packed <= code_count; i += 2 * sizeof packed) {
        memcpy(&packed, bytes + i / 2, sizeof packed);
        pair_vector pairs = __builtin_convertvector(packed, pair_vector);
        pairs =
            (is_swapped != MX_HOST_IS_BIG_ENDIAN ? pairs >> 4 | pairs << 8 : pairs | pairs << 4) &
            0x0f0f;
        memcpy(codes + i, &pairs, sizeof pairs);
    }
    for (; i < code_count; i++)
        codes[i] = bytes[i / 2] >> (i % 2 != is_swapped ? 4 : 0) & 15;
}

/* Packs one block, eight bytes at a time. `code_count` is what remains of the row. */
static void pack_halves(size_t block_size, const uint8_t *codes, size_t code_count, uint8_t padding,
                        uint8_t *bytes)
{
    const size_t half_size = block_size / 2;
    size_t j = 0;
    for (uint64_t low, high; code_count >= block_size && j + sizeof low <= half_size;
         j += sizeof low) {
        memcpy(&low, codes + j, sizeof low);
        memcpy(&high, codes + half_size + j, sizeof high);
        low |= high << 4;
        memcpy(bytes + j, &low, sizeof low);
    }
    for (; j < half_size; j++)
        bytes[j] = (uint8_t)((j < code_count ? codes[j] : padding & 15) |
                             (half_size + j < code_count ? codes[half_size + j] : padding) << 4);
}

static void unpack_halves(size_t block_size, const uint8_t *bytes, size_t code_count,
                          uint8_t *codes)
{
    const uint64_t low_nibble_mask = UINT64_MAX / 255 * 15;
    const size_t half_size = block_size / 2;
    size_t j = 0;
    for (uint64_t packed; code_count >= block_size && j + sizeof packed <= half_size;
         j += sizeof packed) {
        memcpy(&packed, bytes + j, sizeof packed);
        const uint64_t low = packed & low_nibble_mask, high = packed >> 4 & low_nibble_mask;
        memcpy(codes + j, &low, sizeof low);
        memcpy(codes + half_size + j, &high, sizeof high);
    }
    for (; j < MX_MIN(half_size, code_count); j++) {
        codes[j] = bytes[j] & 15;
        if (half_size + j < code_count)
            codes[half_size + j] = bytes[j] >> 4;
    }
}

static inline void pack_fp6(enum mx_packing packing, const uint8_t *codes, size_t code_count,
                            uint8_t padding, uint8_t *bytes)
{
    const bool is_split = packing == MX_PACKING_SPLIT;
    const size_t size = mx_get_packed_size(packing, 0, code_count);
    for (size_t i = 0, offset = 0; i < code_count; i += 4) {
        uint32_t group = 0;
#pragma GCC unroll 4
        for (size_t j = 0; j < 4; j++) {
            const uint32_t code = i + j < code_count ? codes[i + j] : padding & 63;
            group |= code >> 2 << fp6_bit_positions[is_split].upper[j] |
                     (code & 3) << fp6_bit_positions[is_split].lower[j];
        }
#pragma GCC unroll 3
        for (int shift = 0; shift < 24 && offset < size; shift += 8)
            bytes[offset++] = (uint8_t)(group >> shift);
    }
}

static inline void unpack_fp6(enum mx_packing packing, const uint8_t *bytes, size_t code_count,
                              uint8_t *codes)
{
    const bool is_split = packing == MX_PACKING_SPLIT;
    const size_t size = mx_get_packed_size(packing, 0, code_count);
    for (size_t i = 0, offset = 0; i < code_count; i += 4) {
        uint32_t group = 0;
#pragma GCC unroll 3
        for (int shift = 0; shift < 24 && offset < size; shift += 8)
            group |= (uint32_t)bytes[offset++] << shift;
#pragma GCC unroll 4
        for (size_t j = 0; j < 4; j++)
            if (i + j < code_count)
                codes[i + j] = (uint8_t)((group >> fp6_bit_positions[is_split].upper[j] & 15) << 2 |
                                         (group >> fp6_bit_positions[is_split].lower[j] & 3));
    }
}

void mx_pack_codes(enum mx_packing packing, size_t block_size, const uint8_t *codes,
                   size_t code_count, uint8_t padding, uint8_t *bytes)
{
    if (packing == MX_PACKING_PAIRS || packing == MX_PACKING_SWAPPED)
        pack_pairs(packing == MX_PACKING_SWAPPED, codes, code_count, padding, bytes);
    else if (packing == MX_PACKING_HALVES)
        for (size_t i = 0; i < code_count; i += block_size)
            pack_halves(block_size, codes + i, code_count - i, padding, bytes + i / 2);
    else if (packing == MX_PACKING_DENSE || packing == MX_PACKING_SPLIT)
        pack_fp6(packing, codes, code_count, padding, bytes);
    else
        for (size_t i = 0; i < code_count; i++)
            bytes[i] = (uint8_t)(codes[i] << (packing == MX_PACKING_MIDDLE ? 2 : 0));
}

void mx_unpack_codes(enum mx_packing packing, size_t block_size, const uint8_t *bytes,
                     size_t code_count, uint8_t *codes)
{
    if (packing == MX_PACKING_PAIRS || packing == MX_PACKING_SWAPPED)
        unpack_pairs(packing == MX_PACKING_SWAPPED, bytes, code_count, codes);
    else if (packing == MX_PACKING_HALVES)
        for (size_t i = 0; i < code_count; i += block_size)
            unpack_halves(block_size, bytes + i / 2, code_count - i, codes + i);
    else if (packing == MX_PACKING_DENSE || packing == MX_PACKING_SPLIT)
        unpack_fp6(packing, bytes, code_count, codes);
    else /* Bits outside the code are kept, so that the caller can reject them. */
        for (size_t i = 0; i < code_count; i++)
            codes[i] =
                packing == MX_PACKING_MIDDLE ? (uint8_t)(bytes[i] >> 2 | bytes[i] << 6) : bytes[i];
}
