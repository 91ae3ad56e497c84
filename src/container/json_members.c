/* Splits a JSON object at its top-level commas and colons, and parses the parts with Jansson. */
#include "container/json_members.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

constexpr int MAX_TREE_VALUES = 600000;

static bool is_json_space(char byte)
{
    return byte == ' ' || byte == '\n' || byte == '\r' || byte == '\t';
}

static struct mx_json_span trim_spaces(struct mx_json_span text)
{
    while (text.start < text.end && is_json_space(*text.start))
        text.start++;
    while (text.start < text.end && is_json_space(text.end[-1]))
        text.end--;
    return text;
}

/*
 * The first `delimiter` outside strings and brackets, or text.end. `value_count` receives an upper
 * bound on the values nested before it.
 */
static const char *find_delimiter(struct mx_json_span text, int delimiter, size_t *value_count)
{
    bool is_in_string = false;
    ptrdiff_t depth = 0;
    *value_count = 0;
    for (const char *cursor = text.start; cursor < text.end; cursor++) {
        const int byte = (unsigned char)*cursor;
        is_in_string ^= byte == '"';
        if (is_in_string) {
            cursor += byte == '\\' && cursor + 1 < text.end;
            continue;
        }
        if (byte == delimiter && depth == 0)
            return cursor;
        depth += (byte == '[' || byte == '{') - (byte == ']' || byte == '}');
        *value_count += byte == ',' || byte == '[' || byte == '{';
    }
    return text.end;
}

json_t *mx_parse_json(struct mx_json_span text, struct mxref_error *error)
{
    const size_t size = (size_t)(text.end - text.start);
    size_t value_count = 0;
    if (size > MAX_TREE_VALUES)
        find_delimiter(text, EOF, &value_count);
    if (value_count > MAX_TREE_VALUES) {
        mx_error_set(error, "one member is over the limit of %d JSON values", MAX_TREE_VALUES);
        return nullptr;
    }
    json_error_t json_error;
    json_t *value =
        json_loadb(text.start, size, JSON_DECODE_ANY | JSON_REJECT_DUPLICATES, &json_error);
    if (!value)
        mx_error_set(error, "invalid JSON: %s", mx_sanitize_name(json_error.text).text);
    return value;
}

static bool visit_member(struct mx_json_span member, mx_json_member_visitor *visit, void *context,
                         struct mxref_error *error)
{
    size_t value_count;
    const char *colon = find_delimiter(member, ':', &value_count);
    if (colon == member.end || *member.start != '"')
        return MX_FAIL(error, "invalid JSON: expected a key and a value at '%s'",
                       mx_make_excerpt(member.start, (size_t)(member.end - member.start)).text);
    json_t *key = mx_parse_json((struct mx_json_span){member.start, colon}, error);
    const bool ok = key && visit(context, json_string_value(key),
                                 trim_spaces((struct mx_json_span){colon + 1, member.end}), error);
    json_decref(key);
    return ok;
}

bool mx_visit_json_members(struct mx_json_span object, mx_json_member_visitor *visit, void *context,
                           struct mxref_error *error)
{
    object = trim_spaces(object);
    const size_t size = (size_t)(object.end - object.start);
    if (size < 2 || *object.start != '{' || object.end[-1] != '}')
        return MX_FAIL(error, "'%s' is not a JSON object",
                       mx_make_excerpt(object.start, size).text);
    struct mx_json_span remaining_members =
        trim_spaces((struct mx_json_span){object.start + 1, object.end - 1});
    if (remaining_members.start == remaining_members.end)
        return true;
    for (;;) {
        size_t value_count;
        const char *comma = find_delimiter(remaining_members, ',', &value_count);
        if (!visit_member(trim_spaces((struct mx_json_span){remaining_members.start, comma}), visit,
                          context, error))
            return false;
        if (comma == remaining_members.end)
            return true;
        remaining_members.start = comma + 1;
    }
}

bool mx_visit_json_file(const struct mx_array *file, uint64_t offset, uint64_t size,
                        mx_json_member_visitor *visit, void *context, struct mxref_error *error)
{
    if (!mx_check_file_range(file, offset, size, error))
        return false;
    if (size > MX_MAX_HEADER_BYTES)
        return MX_FAIL(error, "the header has %" PRIu64 " bytes, over the limit of %d", size,
                       MX_MAX_HEADER_BYTES);
    [[gnu::cleanup(mx_free_pointer)]] char *text = mx_allocate((size_t)size + 1, 1, error);
    if (!text || !mx_array_read(file, offset, text, (size_t)size, error))
        return false;
    const size_t bom_size = strncmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    return mx_visit_json_members((struct mx_json_span){text + bom_size, text + size}, visit,
                                 context, error);
}
