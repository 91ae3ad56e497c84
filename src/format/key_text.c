/* Parsing and formatting of keys and their values. */
#include "format/key_text.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdckdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "format/presets.h"

MX_PRINTF(2) static void append_token(struct mx_keys_text *list, const char *format, ...)
{
    size_t length = strlen(list->text);
    if (length > 0)
        list->text[length++] = ' ';
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(list->text + length, sizeof list->text - length - 1, format, arguments);
    va_end(arguments);
}

/* The key's named value at `index`, or nullptr after the last. */
static const char *get_value_name(const struct mx_key *key, int index)
{
    int id = key->min + index;
    switch (key->kind) {
    case MX_KEY_TYPE:
    case MX_KEY_OUT:
        return id <= key->max ? mx_types[id].name : nullptr;
    case MX_KEY_OPERAND:
        return id <= key->max ? mx_get_operand_format(id).name : nullptr;
    case MX_KEY_PRESET:
        return id < MX_PRESET_COUNT ? mx_presets[id].name : nullptr;
    case MX_KEY_ENUM:
    case MX_KEY_NUMBER:
    case MX_KEY_HEX:
    case MX_KEY_DECIMAL:
        break;
    }
    return key->value_names ? key->value_names[index] : nullptr;
}

static bool is_numeric_key(const struct mx_key *key)
{
    return key->kind == MX_KEY_NUMBER || key->kind == MX_KEY_HEX || key->kind == MX_KEY_DECIMAL;
}

static int get_first_named_value(const struct mx_key *key)
{
    return is_numeric_key(key) ? MX_FIRST_NAMED_VALUE : key->min;
}

bool mx_parse_unsigned(uint64_t *count, const char *text, size_t length)
{
    *count = 0;
    for (size_t i = 0; i < length; i++)
        if (!isdigit((unsigned char)text[i]) || ckd_mul(count, *count, 10) ||
            ckd_add(count, *count, text[i] - '0'))
            return false;
    return length > 0;
}

/* "INTEGER" or "INTEGER.FRACTION". digit_count is the length of FRACTION. */
static bool parse_decimal_parts(const char *text, uint64_t *integer_part, uint64_t *fraction_part,
                                size_t *digit_count)
{
    size_t integer_length = strcspn(text, ".");
    *digit_count = text[integer_length] ? strlen(text + integer_length + 1) : 0;
    *fraction_part = 0;
    return mx_parse_unsigned(integer_part, text, integer_length) &&
           (!text[integer_length] ||
            mx_parse_unsigned(fraction_part, text + integer_length + 1, *digit_count));
}

static bool parse_threshold(const char *text, long long *value)
{
    uint64_t integer_part, fraction_part;
    size_t digit_count;
    if (!parse_decimal_parts(text, &integer_part, &fraction_part, &digit_count) ||
        integer_part > 2 || digit_count > 9)
        return false;
    for (; digit_count < 9; digit_count++)
        fraction_part *= 10;
    *value = (long long)integer_part * MX_THRESHOLD_ONE + (long long)fraction_part;
    return true;
}

static bool parse_fixed(const char *text, long long *value)
{
    uint64_t bits, fraction;
    size_t digit_count;
    if (strncmp(text, "fixed", 5) != 0 ||
        !parse_decimal_parts(text + 5, &bits, &fraction, &digit_count) || bits < 2 ||
        bits > MX_MAX_FIXED_BITS || fraction > MX_MAX_FIXED_BITS)
        return false;
    *value = MX_MAKE_FIXED((int)bits, (int)fraction);
    return true;
}

static bool parse_value(const struct mx_key *key, const char *text, long long *value)
{
    for (int i = 0; get_value_name(key, i); i++) {
        if (strcmp(get_value_name(key, i), text) == 0) {
            *value = get_first_named_value(key) + i;
            return true;
        }
    }
    char *end = nullptr;
    switch (key->kind) {
    case MX_KEY_NUMBER:
        *value = strtoll(text, &end, 10);
        return end != text && !*end && *value >= key->min && *value <= key->max;
    case MX_KEY_HEX:
        *value = strtoll(text, &end, 16);
        return isxdigit((unsigned char)*text) && !*end && *value >> key->max == 0 &&
               !mx_is_named_value((int)(uint32_t)*value);
    case MX_KEY_DECIMAL:
        return parse_threshold(text, value) && *value >= key->min && *value <= key->max;
    case MX_KEY_OUT:
        return parse_fixed(text, value);
    case MX_KEY_ENUM:
    case MX_KEY_TYPE:
    case MX_KEY_OPERAND:
    case MX_KEY_PRESET:
        break;
    }
    return false;
}

bool mx_key_parse_value(int *parsed, const struct mx_key *key, const char *text, size_t length,
                        struct mxref_error *error)
{
    struct mx_value_text token = {""};
    for (size_t i = 0; i < length && i + 1 < sizeof token.text; i++)
        token.text[i] = (char)tolower((unsigned char)text[i]);
    long long value = 0;
    if (strlen(token.text) != length || !parse_value(key, token.text, &value))
        return MX_FAIL(error, "%s cannot be '%s'; it takes %s", key->name,
                       mx_make_excerpt(text, length).text, mx_key_describe_values(key).text);
    *parsed = (int)(uint32_t)value;
    return true;
}

bool mx_key_parse(struct mx_keys *keys, const struct mx_key *key, const char *text, size_t length,
                  struct mxref_error *error)
{
    int parsed = 0;
    if (!mx_key_parse_value(&parsed, key, text, length, error))
        return false;
    if (mx_key_is_given(keys, key) && mx_key_get(keys, key) != parsed)
        return MX_FAIL(error, "%s is given twice, as %s and as %s", key->name,
                       mx_format_key_value(key, mx_key_get(keys, key)).text,
                       mx_format_key_value(key, parsed).text);
    mx_key_set(keys, key, parsed);
    return true;
}

static size_t skip_blanks(const char *text, size_t offset, size_t length)
{
    while (offset < length && isblank((unsigned char)text[offset]))
        offset++;
    return offset;
}

static size_t find_token_end(const char *text, size_t offset, size_t length)
{
    while (offset < length && !isblank((unsigned char)text[offset]) && text[offset] != '=')
        offset++;
    return offset;
}

bool mx_keys_parse(struct mx_keys *keys, const char *text, size_t length, struct mxref_error *error)
{
    for (size_t offset = skip_blanks(text, 0, length); offset < length;) {
        size_t name_end = find_token_end(text, offset, length);
        size_t equals = skip_blanks(text, name_end, length);
        if (equals == length || text[equals] != '=')
            return MX_FAIL(error, "'%s' is not key=value",
                           mx_make_excerpt(text + offset, name_end - offset).text);
        const struct mx_key *key = mx_find_key_by_name(text + offset, name_end - offset);
        if (!key)
            return MX_FAIL(error, "unknown key '%s'",
                           mx_make_excerpt(text + offset, name_end - offset).text);
        size_t value_start = skip_blanks(text, equals + 1, length);
        size_t value_end = find_token_end(text, value_start, length);
        if (!mx_key_parse(keys, key, text + value_start, value_end - value_start, error))
            return false;
        offset = skip_blanks(text, value_end, length);
    }
    return true;
}

bool mx_operation_parse(enum mx_operation *operation, const char *text, size_t length,
                        struct mxref_error *error)
{
    const enum mx_operation operation_id = mx_find_operation(text, length);
    if (operation_id == MX_OPERATION_COUNT)
        return MX_FAIL(error,
                       "unknown operation '%s'; there are decode, encode, quantize, dequantize "
                       "and dot",
                       mx_make_excerpt(text, length).text);
    *operation = operation_id;
    return true;
}

struct mx_value_text mx_format_key_value(const struct mx_key *key, int value)
{
    struct mx_value_text token;
    char *text = token.text;
    const size_t size = sizeof token.text;
    if (key->kind == MX_KEY_OUT && MX_GET_FIXED_BITS(value)) {
        snprintf(text, size, "fixed%d.%d", MX_GET_FIXED_BITS(value), MX_GET_FIXED_FRACTION(value));
    } else if (!is_numeric_key(key) || mx_is_named_value(value)) {
        snprintf(text, size, "%s", get_value_name(key, value - get_first_named_value(key)));
    } else if (key->kind == MX_KEY_DECIMAL) {
        int end =
            snprintf(text, size, "%d.%09d", value / MX_THRESHOLD_ONE, value % MX_THRESHOLD_ONE);
        while (text[end - 1] == '0' && text[end - 2] != '.')
            text[--end] = '\0';
    } else {
        snprintf(text, size, key->kind == MX_KEY_HEX ? "%02x" : "%d", value);
    }
    return token;
}

struct mx_keys_text mx_key_describe_values(const struct mx_key *key)
{
    struct mx_keys_text list = {""};
    for (int i = 0; get_value_name(key, i); i++)
        append_token(&list, "%s", get_value_name(key, i));
    if (key->kind == MX_KEY_NUMBER || key->kind == MX_KEY_DECIMAL)
        append_token(&list, "%s..%s", mx_format_key_value(key, key->min).text,
                     mx_format_key_value(key, key->max).text);
    if (key->kind == MX_KEY_HEX)
        append_token(&list, "00..%x", (uint32_t)mx_make_low_mask(key->max));
    if (key->kind == MX_KEY_OUT)
        append_token(&list, "fixedB.F");
    return list;
}

struct mx_keys_text mx_format_keys(const struct mx_keys *keys, bool as_options)
{
    struct mx_keys_text list = {""};
    for (const struct mx_key *key = mx_key_table; key < mx_key_table + mx_key_count; key++)
        if (mx_key_is_given(keys, key))
            append_token(&list, as_options ? "--%s %s" : "%s=%s", key->name,
                         mx_format_key_value(key, mx_key_get(keys, key)).text);
    return list;
}
