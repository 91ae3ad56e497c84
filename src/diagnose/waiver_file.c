/* Parses a waiver file, whose lines are KIND SUBJECT [OPERATION] [KEYS] : REASON. */
#include <stdlib.h>

#include "base/text.h"
#include "diagnose/waivers.h"

static const char separators[] = " \t";

/* Advances `*text` to the next token, and returns its length. */
static size_t find_next_token(const char **text)
{
    *text += strspn(*text, separators);
    return strcspn(*text, separators);
}

static bool parse_subject(struct mx_waiver *waiver, const char **text, struct mxref_error *error)
{
    static const char *const kinds[] = {"fault", "family", "case", nullptr};
    size_t length = find_next_token(text);
    int kind = mx_find_name_index(kinds, *text, length);
    if (kind < 0)
        return MX_FAIL(error, "a waiver starts with fault, family or case, not '%s'",
                       mx_make_excerpt(*text, length).text);
    waiver->kind = kind;
    *text += length;
    if (kind == MX_WAIVE_FAULT)
        return mx_mutant_parse(&waiver->mutant, text, error);
    length = find_next_token(text);
    const char *token = *text;
    *text += length;
    if (kind == MX_WAIVE_CASE)
        return mx_parse_unsigned(&waiver->origin.location, token, length) ||
               MX_FAIL(error, "a case is its number in the report, not '%s'",
                       mx_make_excerpt(token, length).text);
    MX_APPEND_TEXT(waiver->origin.family.text, "%.*s", (int)length, token);
    return (length > 0 && length < sizeof waiver->origin.family.text) ||
           MX_FAIL(error, "family name '%s' must have 1 to %zu bytes",
                   mx_make_excerpt(token, length).text, sizeof waiver->origin.family.text - 1);
}

static bool parse_scope(struct mx_waiver *waiver, const char *text, struct mxref_error *error)
{
    size_t length = find_next_token(&text);
    const char *next_token = text + length;
    find_next_token(&next_token);
    waiver->has_operation = length > 0 && !memchr(text, '=', length) && *next_token != '=';
    if (waiver->has_operation && !mx_operation_parse(&waiver->operation, text, length, error))
        return false;
    if (waiver->kind == MX_WAIVE_CASE && !waiver->has_operation)
        return MX_FAIL(error, "a case needs its section's operation and keys after its number");
    text = waiver->has_operation ? next_token : text;
    return mx_keys_parse(&waiver->keys, text, strlen(text), error);
}

static void copy_trimmed(char *destination, const char *text, size_t length)
{
    for (; length && strchr(separators, *text); length--)
        text++;
    while (length && strchr(" \t\r", text[length - 1]))
        length--;
    memcpy(destination, text, length);
    destination[length] = '\0';
}

/* The reason is the text after a colon, including any '#', or else the line's comment. */
static bool parse_line(struct mx_waiver *waiver, struct mx_waiver_usage *usage,
                       const struct mx_line_reader *reader, struct mxref_error *error)
{
    const char *colon = memchr(reader->text, ':', reader->length);
    const char *end = reader->comment_length ? reader->comment + reader->comment_length
                                             : reader->text + reader->length;
    const char *reason = colon ? colon + 1 : end - reader->comment_length;
    size_t length = colon ? (size_t)(colon - reader->text) : reader->length;
    if (length > MX_MAX_WAIVER_LENGTH || end - reason > MX_MAX_WAIVER_LENGTH)
        return MX_FAIL(
            error, "the waiver has %zu bytes and its reason %td; each can have %d bytes at most",
            length, end - reason, MX_MAX_WAIVER_LENGTH);
    if (memchr(reader->text, '\0', (size_t)(end - reader->text)))
        return MX_FAIL(error, "the line has a NUL byte");
    copy_trimmed(usage->subject, reader->text, length);
    copy_trimmed(usage->reason, reason, (size_t)(end - reason));
    const char *text = usage->subject;
    if (strchr(usage->reason, '\r'))
        return MX_FAIL(error, MX_BARE_CR_MESSAGE);
    return parse_subject(waiver, &text, error) && parse_scope(waiver, text, error) &&
           (*usage->reason || MX_FAIL(error, "the waiver has no reason; end it with ' : REASON'"));
}

static bool add_line(struct mx_waivers *waivers, const struct mx_line_reader *reader,
                     struct mxref_error *error)
{
    struct mx_run_result *result = waivers->result;
    size_t count = result->waiver_count;
    if (count == MX_MAX_WAIVERS)
        return MX_FAIL(error, "there are more waivers than the limit of %d", MX_MAX_WAIVERS);
    struct mx_waiver *items = mx_grow_array(waivers->items, count, sizeof *items, error);
    waivers->items = items ? items : waivers->items;
    struct mx_waiver_usage *usages =
        items ? mx_grow_array(result->waivers, count, sizeof *usages, error) : nullptr;
    if (!usages)
        return false;
    result->waivers = usages;
    result->waiver_count++;
    items[count] = (struct mx_waiver){0};
    usages[count] = (struct mx_waiver_usage){0};
    return parse_line(&items[count], &usages[count], reader, error);
}

bool mx_waivers_read(struct mx_waivers *waivers, const char *path, struct mx_run_result *result,
                     struct mxref_error *error)
{
    *waivers = (struct mx_waivers){.result = result};
    struct mx_file file;
    if (!mx_file_open(&file, path, false, error))
        return false;
    struct mx_line_reader reader = mx_make_line_reader(&file);
    enum mx_read_status read_status;
    while ((read_status = mx_read_line(&reader, error)) == MX_READ_OK)
        if (reader.length && !add_line(waivers, &reader, error))
            break;
    if (read_status == MX_READ_OK)
        mx_add_error_location(&reader, error);
    mx_line_reader_free(&reader);
    mx_file_close(&file);
    return read_status == MX_READ_END &&
           (waivers->applicable = mx_allocate(result->waiver_count, sizeof(size_t), error));
}
