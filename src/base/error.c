/* Formatting of error messages. */
#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void mx_error_set(struct mxref_error *error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
}

void mx_error_add_prefix(struct mxref_error *error, const char *format, ...)
{
    const struct mxref_error cause = *error;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
    size_t prefix_length = strlen(error->message);
    snprintf(error->message + prefix_length, sizeof error->message - prefix_length, "%s",
             cause.message);
}

struct mx_excerpt mx_make_excerpt(const char *bytes, size_t length)
{
    const size_t max_length = 40;
    struct mx_excerpt excerpt = {""};
    char *end = excerpt.text;
    for (size_t i = 0; i < length && i < max_length; i++) {
        unsigned char byte = (unsigned char)bytes[i];
        end += snprintf(end, 5, byte >= ' ' && byte <= '~' ? "%c" : "\\x%02x", byte);
    }
    if (length > max_length)
        memcpy(end, "...", 4);
    return excerpt;
}
