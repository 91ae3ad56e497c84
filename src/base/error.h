/* A failure is a false result and a message; the library never prints or exits. */
#ifndef MX_BASE_ERROR_H
#define MX_BASE_ERROR_H

#include <stddef.h>

#include "mxref.h"

#define MX_PRINTF(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))
#define MX_ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))

void mx_error_set(struct mxref_error *error, const char *format, ...) MX_PRINTF(2);
void mx_error_add_prefix(struct mxref_error *error, const char *format, ...) MX_PRINTF(2);

/* Both evaluate to false, so that a failure is one statement: return MX_FAIL(error, ...). */
#define MX_FAIL(error, ...) (mx_error_set(error, __VA_ARGS__), false)
#define MX_FAIL_WITH_PREFIX(error, ...) (mx_error_add_prefix(error, __VA_ARGS__), false)

/* Input text for a message: truncated to 40 bytes, with unprintable bytes escaped. */
struct mx_excerpt {
    char text[176];
};
struct mx_excerpt mx_make_excerpt(const char *bytes, size_t length);

#endif
