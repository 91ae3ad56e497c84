/* A section's keys, and whether this implementation supports them. */
#ifndef EXAMPLE_SECTION_H
#define EXAMPLE_SECTION_H

#include "arithmetic.h"

enum {
    MAX_LENGTH = 262144
};

enum operation {
    DECODE,
    ENCODE,
    QUANTIZE,
    DEQUANTIZE,
    DOT,
    UNSUPPORTED
};

struct section {
    enum operation operation;
    const struct type *element, *element_b, *in, *out;
    size_t block, length;
    bool saturate, addend;
};

/* Begin, set each key, end. Anything unknown makes the operation UNSUPPORTED. */
void section_begin(struct section *section, const char *operation);
void section_set(struct section *section, const char *key, const char *value);
void section_end(struct section *section);

#endif
