/* Tokenizes the output of $writememh, and splits each word into fields. */
#include "cases/memh.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "cases/fields.h"
#include "cases/word.h"

static bool starts_with(const char *cursor, const char *end, const char pair[2])
{
    return end - cursor >= 2 && cursor[0] == pair[0] && cursor[1] == pair[1];
}

static const char *find_word_end(const char *cursor, const char *end)
{
    while (cursor < end && !isspace((unsigned char)*cursor) && !starts_with(cursor, end, "//") &&
           !starts_with(cursor, end, "/*"))
        cursor++;
    return cursor;
}

bool mx_is_memh_line(const struct mx_line_reader *lines, const struct mx_section *section)
{
    const char *text = lines->text, *end = text + lines->length;
    const char *word_end = find_word_end(text, end), *digit = text + 1;
    if (*text == '@') {
        while (digit < word_end && isxdigit((unsigned char)*digit))
            digit++;
        return digit == word_end && word_end > text + 1;
    }
    size_t length = (size_t)(word_end - text);
    while (word_end < end && isspace((unsigned char)*word_end))
        word_end++;
    if (starts_with(word_end, end, "//") || starts_with(word_end, end, "/*") ||
        memchr(text, '_', length))
        return true;
    /* A single word where several fields are expected, with at least one digit per field. */
    size_t field_count = section && word_end == end ? mx_count_fields(section, true) : 0;
    return field_count > 1 && length >= field_count;
}

/* Copies the line's next word to `memh->word` without underscores; empty if there is none. */
static bool copy_next_word(struct mx_memh_reader *memh, const struct mx_line_reader *lines,
                           struct mxref_error *error)
{
    const char *cursor = lines->text + memh->line_offset, *end = lines->text + lines->length;
    char *copy = mx_buffer_reserve(&memh->word, (size_t)(end - cursor) + 1, error);
    if (!copy)
        return false;
    while (cursor < end && memh->word.length == 0) {
        if (starts_with(cursor, end, memh->is_in_comment ? "*/" : "/*")) {
            memh->is_in_comment = !memh->is_in_comment;
            cursor += 2;
        } else if (memh->is_in_comment || isspace((unsigned char)*cursor)) {
            cursor++;
        } else if (starts_with(cursor, end, "//")) {
            if (memchr(cursor, '\r', (size_t)(end - cursor)))
                return MX_FAIL(error, MX_BARE_CR_MESSAGE);
            cursor = end;
        } else {
            for (const char *word_end = find_word_end(cursor, end); cursor < word_end; cursor++)
                if (*cursor != '_')
                    copy[memh->word.length++] = *cursor;
        }
    }
    /* The line reader strips everything after '#', which would hide the end of the block comment.
     */
    if (memh->is_in_comment && memmem(lines->comment, lines->comment_length, "*/", 2))
        return MX_FAIL(error, "a # in the last line of a /* comment */ is not supported");
    copy[memh->word.length] = '\0';
    memh->line_offset = (size_t)(cursor - lines->text);
    return true;
}

static bool check_address(const struct mx_buffer *word, uint64_t address, struct mxref_error *error)
{
    char *end = nullptr;
    return (isxdigit((unsigned char)word->bytes[1]) &&
            strtoull(word->bytes + 1, &end, 16) == address && end == word->bytes + word->length) ||
           MX_FAIL(error, "'%s' is not the address of the next answer, @%" PRIx64,
                   mx_make_excerpt(word->bytes, word->length).text, address);
}

enum mx_read_status mx_read_memh_word(struct mx_memh_reader *memh, struct mx_line_reader *lines,
                                      uint64_t address, struct mxref_error *error)
{
    for (;;) {
        if (memh->line_offset == lines->length) {
            enum mx_read_status read = mx_read_line(lines, error);
            if (read != MX_READ_OK)
                return read;
            memh->line_offset = 0;
        }
        memh->word.length = 0;
        if (!copy_next_word(memh, lines, error) ||
            (*memh->word.bytes == '@' && !check_address(&memh->word, address, error))) {
            mx_add_error_location(lines, error);
            return MX_READ_FAILED;
        }
        if (memh->word.length > 0 && *memh->word.bytes != '@')
            return MX_READ_OK;
    }
}

bool mx_parse_memh_answer(struct mx_memh_reader *memh, const struct mx_cases *cases, size_t row,
                          struct mxref_error *error)
{
    const struct mx_section *section = cases->batch.section;
    const char *digits = memh->word.bytes;
    size_t length = memh->word.length,
           expected_length = 2 * mx_get_word_byte_count(section, MX_OUTPUTS);
    size_t field_count = mx_count_fields(section, true);
    /*
     * The memory may be wider than the answer. Its upper digits are then 0, or the word is all x or
     * z.
     */
    bool is_unknown = strspn(digits, "xXzZ") == length;
    for (; length > expected_length && (*digits == '0' || is_unknown); length--)
        digits++;
    if (length == expected_length)
        return mx_parse_word(digits, MX_OUTPUTS, cases, row, &memh->scratch, error);
    enum mx_hex_prefix prefix = MX_PREFIX_NEVER;
    if (length < expected_length && field_count == 1)
        return mx_parse_answer(digits, length, &prefix, cases, row, error);
    /* A short word more likely has another packing than omitted leading zeros. */
    return MX_FAIL(error,
                   "'%s' has %zu digits, but a %s answer has %zu: the %zu output field%s alone, "
                   "each in whole bytes, the first most significant",
                   mx_make_excerpt(memh->word.bytes, memh->word.length).text, memh->word.length,
                   mx_operations[section->operation].name, expected_length, field_count,
                   field_count == 1 ? "" : "s");
}

void mx_memh_reader_free(struct mx_memh_reader *memh)
{
    mx_buffer_free(&memh->word);
    mx_buffer_free(&memh->scratch);
}
