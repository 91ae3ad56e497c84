/* Unnamed regular files, for tests of functions that take a path. */
#ifndef SUITE_CASES_TEMPORARY_FILE_H
#define SUITE_CASES_TEMPORARY_FILE_H

#include <stdio.h>
#include <string.h>

#include "support/support.h"

struct temporary_file {
    FILE *stream;
    char path[32];
};

static inline struct temporary_file create_binary_file(const void *bytes, size_t length)
{
    struct temporary_file file = {.stream = tmpfile()};
    ck_assert_ptr_nonnull(file.stream);
    ck_assert_uint_eq(fwrite(bytes, 1, length, file.stream), length);
    ck_assert_int_eq(fflush(file.stream), 0);
    snprintf(file.path, sizeof file.path, "/proc/self/fd/%d", fileno(file.stream));
    return file;
}

static inline struct temporary_file create_text_file(const char *text)
{
    return create_binary_file(text, strlen(text));
}

static inline void close_temporary_file(struct temporary_file *file)
{
    fclose(file->stream);
}

#define AUTO_CLOSE [[gnu::cleanup(close_temporary_file)]]

static inline void assert_contains(const char *text, const char *substring)
{
    ck_assert_msg(strstr(text, substring), "'%s' does not contain '%s'", text, substring);
}

#endif
