/* Recognizes input in formats that mxref does not read, to say how to convert it. */
#ifndef MX_CASES_UNSUPPORTED_H
#define MX_CASES_UNSUPPORTED_H

#include "base/error.h"

/* Ends a message about data lines that were skipped as comments. */
#define MX_HASH_PREFIX_ADVICE                                                                      \
    "'#' starts a comment. If this is Questa's transcript prefix, remove it with sed 's/^# //', "  \
    "or write a file with $fdisplay"

/* Fails if `bytes`, the start of a file, is the magic number of a known binary format. */
[[nodiscard]] bool mx_check_not_binary(const char *bytes, size_t length, struct mxref_error *error);

/*
 * For `text` that failed to parse: replaces the message if it has escape codes or looks like CSV.
 */
void mx_diagnose_unsupported_text(const char *text, size_t length, struct mxref_error *error);

#endif
