/* Strings in arrays of fixed size. */
#ifndef MX_BASE_TEXT_H
#define MX_BASE_TEXT_H

#include <stdint.h>

#include "base/error.h"

/* Truncates the result to `size` bytes, including its terminator. */
void mx_append_text(char *text, size_t size, const char *format, ...) MX_PRINTF(3);

static inline const char *mx_get_plural_suffix(uint64_t count)
{
    return count == 1 ? "" : "s";
}

#define MX_APPEND_TEXT(array, ...) mx_append_text(array, sizeof(array), __VA_ARGS__)

#endif
