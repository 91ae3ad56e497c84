/* Parsing and formatting of keys and their values. */
#ifndef MX_FORMAT_KEY_TEXT_H
#define MX_FORMAT_KEY_TEXT_H

#include "format/keys.h"

struct mx_value_text {
    char text[24];
};

/* Long enough for an operation and every key. */
struct mx_keys_text {
    char text[1536];
};

/* Sets a key from the text of its value. */
[[nodiscard]] bool mx_key_parse(struct mx_keys *keys, const struct mx_key *key, const char *text,
                                size_t length, struct mxref_error *error);

/* Parses a value without setting it. `key` need not be a row of mx_key_table. */
[[nodiscard]] bool mx_key_parse_value(int *parsed, const struct mx_key *key, const char *text,
                                      size_t length, struct mxref_error *error);

/* Sets the keys of blank-separated `key=value` tokens. A key may not be given two values. */
[[nodiscard]] bool mx_keys_parse(struct mx_keys *keys, const char *text, size_t length,
                                 struct mxref_error *error);

[[nodiscard]] bool mx_operation_parse(enum mx_operation *operation, const char *text, size_t length,
                                      struct mxref_error *error);

/* Parses decimal digits. Returns false for any other character, no digits, or overflow. */
bool mx_parse_unsigned(uint64_t *count, const char *text, size_t length);

struct mx_value_text mx_format_key_value(const struct mx_key *key, int value);

/* Every value that the key takes, for help and error messages. */
struct mx_keys_text mx_key_describe_values(const struct mx_key *key);

/* The given keys as `key=value` tokens or, for a command line, as `--key value`. */
struct mx_keys_text mx_format_keys(const struct mx_keys *keys, bool as_options);

#endif
