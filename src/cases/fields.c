/* Parses hexadecimal fields, with a fast path for the form that mxref writes. */
#include "cases/fields.h"

#include <ctype.h>
#include <string.h>

#include "base/memory.h"
#include "cases/hex.h"

struct field_cursor {
    const char *position, *end;
    enum mx_hex_prefix *prefix;
    bool is_output;
    bool has_unknown_digit;
};

static bool is_blank(char c)
{
    return c == ' ' || c == '\t';
}

static size_t count_tokens(const char *position, const char *end)
{
    size_t count = 0;
    for (bool is_in_token = false; position < end; is_in_token = !is_blank(*position++))
        count += !is_in_token && !is_blank(*position);
    return count;
}

static size_t get_padded_digit_count(const struct mx_port *port)
{
    return 2 * mx_ceil_divide((size_t)port->bit_width, 8);
}

static bool is_unknown_digit(char c)
{
    return c == 'x' || c == 'X' || c == 'z' || c == 'Z';
}

/* Advances `*digits` past a 0x prefix. Fails if the file mixes fields with and without one. */
static bool skip_prefix(struct field_cursor *cursor, const struct mx_port *port,
                        const char **digits, struct mxref_error *error)
{
    const char *token = *digits;
    size_t length = (size_t)(cursor->position - token);
    bool has_prefix = length > 2 && token[0] == '0' && (token[1] == 'x' || token[1] == 'X');
    bool may_be_unknown_digit = cursor->is_output && length == get_padded_digit_count(port);
    if (*cursor->prefix == MX_PREFIX_UNDETERMINED) {
        if (has_prefix && may_be_unknown_digit && is_unknown_digit(token[2]))
            return true;
        *cursor->prefix = has_prefix ? MX_PREFIX_ALWAYS : MX_PREFIX_NEVER;
    }
    if (*cursor->prefix == MX_PREFIX_ALWAYS && has_prefix)
        *digits += 2;
    else if (*cursor->prefix == MX_PREFIX_ALWAYS || (has_prefix && !may_be_unknown_digit))
        return MX_FAIL(error, "'%s': use 0x on every field of a file or on none",
                       mx_make_excerpt(token, length).text);
    return true;
}

/* Parses one field in any accepted form. The cursor is at its first character. */
static bool parse_field(struct field_cursor *cursor, const struct mx_port *port, void *field,
                        struct mxref_error *error)
{
    const char *token = cursor->position, *digits = token;
    while (cursor->position < cursor->end && !is_blank(*cursor->position))
        cursor->position++;
    size_t length = (size_t)(cursor->position - token);
    if (!skip_prefix(cursor, port, &digits, error))
        return false;
    uint64_t words[MX_MAX_FIXED_BITS / 64];
    size_t word_count = mx_ceil_divide(port->field_size, 8);
    memset(words, 0, word_count * sizeof *words);
    bool is_too_wide = false;
    for (const char *digit = digits; digit < cursor->position; digit++) {
        unsigned char c = (unsigned char)*digit;
        if (cursor->is_output && is_unknown_digit(*digit)) {
            cursor->has_unknown_digit = true;
            continue;
        }
        if (c == '\r')
            return MX_FAIL(error, MX_BARE_CR_MESSAGE);
        if (!isxdigit(c))
            return MX_FAIL(error, "'%s' is not a field's bits in hexadecimal",
                           mx_make_excerpt(token, length).text);
        uint64_t nibble = isdigit(c) ? c - '0' : tolower(c) - 'a' + 10;
        size_t bit = 4 * (size_t)(cursor->position - digit - 1),
               bit_width = (size_t)port->bit_width;
        if (bit < bit_width && (bit_width - bit >= 4 || nibble >> (bit_width - bit) == 0))
            words[bit / 64] |= nibble << bit % 64;
        else
            is_too_wide = is_too_wide || nibble != 0;
    }
    if (is_too_wide)
        return MX_FAIL(error, "'%s' is too wide for %s, which has %d bit%s",
                       mx_make_excerpt(token, length).text,
                       port->type ? port->type->name : "its field", port->bit_width,
                       port->bit_width == 1 ? "" : "s");
    for (size_t i = 0; i < word_count; i++)
        mx_store_field(field, port->field_size, i, words[i]);
    return true;
}

/* Parses up to `count` fields that are zero-padded and followed by one space. Returns how many. */
static inline size_t parse_canonical_fields(struct field_cursor *cursor, void *fields, size_t size,
                                            uint64_t max_value, size_t count)
{
    const char *position = cursor->position;
    size_t parsed_count = 0;
    for (; parsed_count < count && cursor->end - position > 8;
         parsed_count++, position += 2 * size + 1) {
        uint64_t value;
        if (!mx_read_hex(position, 2 * (int)size, &value) || position[2 * size] != ' ' ||
            value > max_value)
            break;
        mx_store_field(fields, size, parsed_count, value);
    }
    cursor->position = position;
    return parsed_count;
}

static size_t parse_fast_path(struct field_cursor *cursor, const struct mx_port *port, void *fields,
                              size_t count)
{
    uint64_t max_value = mx_make_low_mask(port->bit_width);
    switch (*cursor->prefix == MX_PREFIX_NEVER ? port->field_size : 0) {
    case 1:
        return parse_canonical_fields(cursor, fields, 1, max_value, count);
    case 2:
        return parse_canonical_fields(cursor, fields, 2, max_value, count);
    case 4:
        return parse_canonical_fields(cursor, fields, 4, max_value, count);
    default:
        return 0;
    }
}

static bool advance_to_token(struct field_cursor *cursor)
{
    while (cursor->position < cursor->end && is_blank(*cursor->position))
        cursor->position++;
    return cursor->position < cursor->end;
}

static bool parse_ports(struct field_cursor *cursor, const struct mx_batch *batch, size_t row,
                        struct mxref_error *error)
{
    const char *start = cursor->position;
    bool has_token = true;
    struct mx_segment segment = {0};
    while (has_token && mx_advance_segment(batch->section, cursor->is_output, &segment)) {
        const struct mx_port *port = &batch->section->ports[segment.port];
        char *fields =
            (char *)mx_get_row(batch, segment.port, row) + segment.first_lane * port->field_size;
        for (size_t parsed_count = 0;
             parsed_count < segment.lane_count && (has_token = advance_to_token(cursor));) {
            size_t fast_count =
                parse_fast_path(cursor, port, fields + parsed_count * port->field_size,
                                segment.lane_count - parsed_count);
            if (fast_count == 0 &&
                !parse_field(cursor, port, fields + parsed_count * port->field_size, error))
                return false;
            parsed_count += MX_MAX(fast_count, 1);
        }
    }
    if (has_token && !advance_to_token(cursor))
        return true;
    size_t expected_count = mx_count_fields(batch->section, cursor->is_output);
    return MX_FAIL(error, "this %s section has %zu %s field%s to a case, but the line has %zu",
                   mx_operations[batch->section->operation].name, expected_count,
                   cursor->is_output ? "output" : "input", expected_count == 1 ? "" : "s",
                   count_tokens(start, cursor->end));
}

bool mx_parse_inputs(const char *text, size_t length, enum mx_hex_prefix *prefix,
                     const struct mx_batch *batch, size_t row, struct mxref_error *error)
{
    struct field_cursor cursor = {.position = text, .end = text + length, .prefix = prefix};
    return parse_ports(&cursor, batch, row, error);
}

bool mx_parse_field(const char *token, const struct mx_port *port, void *field,
                    struct mxref_error *error)
{
    enum mx_hex_prefix prefix = MX_PREFIX_UNDETERMINED;
    struct field_cursor cursor = {
        .position = token, .end = token + strlen(token), .prefix = &prefix};
    return parse_field(&cursor, port, field, error);
}

bool mx_parse_answer(const char *text, size_t length, enum mx_hex_prefix *prefix,
                     const struct mx_cases *cases, size_t row, struct mxref_error *error)
{
    struct field_cursor cursor = {
        .position = text, .end = text + length, .prefix = prefix, .is_output = true};
    if (advance_to_token(&cursor) && *cursor.position == '-' && cursor.position + 1 == cursor.end) {
        cases->answer_statuses[row] = MX_SKIPPED;
        return true;
    }
    if (!parse_ports(&cursor, &cases->batch, row, error))
        return false;
    cases->answer_statuses[row] = cursor.has_unknown_digit ? MX_UNKNOWN_DIGIT : MX_ANSWERED;
    return true;
}
