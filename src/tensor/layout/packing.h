/* Packs the 4-bit and 6-bit codes of a row into bytes, and unpacks them. */
#ifndef MX_TENSOR_LAYOUT_PACKING_H
#define MX_TENSOR_LAYOUT_PACKING_H

#include "base/memory.h"

#include <stdint.h>

enum mx_packing {
    MX_PACKING_BYTES,
    MX_PACKING_PAIRS,   /* the even element in the low nibble */
    MX_PACKING_SWAPPED, /* or in the high one */
    MX_PACKING_HALVES,  /* a block's first half in the low nibbles, its second in the high ones */
    MX_PACKING_MIDDLE,  /* a byte each, in bits 5 to 2 */
    MX_PACKING_DENSE,   /* a little-endian stream of six bits each */
    MX_PACKING_SPLIT,   /* four codes' upper bits in two bytes, and their lower bits in a third */
    MX_PACKING_COUNT
};

extern const char *const mx_packing_names[MX_PACKING_COUNT + 1];

bool mx_is_packing_valid(enum mx_packing packing, int bit_width, size_t block_size);

/* The size in bytes of `code_count` codes, and the number of codes in `size` bytes. */
size_t mx_get_packed_size(enum mx_packing packing, size_t block_size, size_t code_count);
uint64_t mx_get_packed_count(enum mx_packing packing, uint64_t size);

/* Unused bits of the last bytes are taken from `padding`. */
void mx_pack_codes(enum mx_packing packing, size_t block_size, const uint8_t *codes,
                   size_t code_count, uint8_t padding, uint8_t *bytes);
void mx_unpack_codes(enum mx_packing packing, size_t block_size, const uint8_t *bytes,
                     size_t code_count, uint8_t *codes);

#endif
