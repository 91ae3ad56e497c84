/* Splits a byte stream into lines, and each line into its text and its comment. */
#include "cases/lines.h"

#include <inttypes.h>
#include <string.h>

#include "cases/unsupported.h"

constexpr int READ_SIZE = 128 << 10;

static bool is_space(char c)
{
    return c == ' ' || c == '\t' || c == '\r';
}

static const char *find_newline(const struct mx_line_reader *lines, size_t offset)
{
    size_t length = lines->buffer.length;
    return offset < length ? memchr(lines->buffer.bytes + offset, '\n', length - offset) : nullptr;
}

static bool fill_buffer(struct mx_line_reader *lines, struct mxref_error *error)
{
    struct mx_buffer *buffer = &lines->buffer;
    if (lines->next_offset > 0) {
        buffer->length -= lines->next_offset;
        memmove(buffer->bytes, buffer->bytes + lines->next_offset, buffer->length);
        lines->next_offset = 0;
    }
    char *destination = mx_buffer_reserve(buffer, READ_SIZE, error);
    ssize_t count = destination ? lines->read(lines->context, destination, READ_SIZE, error) : -1;
    if (count < 0)
        return false;
    buffer->length += (size_t)count;
    lines->is_at_eof = count == 0;
    return true;
}

static bool split_line(struct mx_line_reader *lines, const char *start, const char *end,
                       struct mxref_error *error)
{
    if (lines->line_number == 1 && !mx_check_not_binary(start, (size_t)(end - start), error))
        return false;
    if (end - start >= 3 && memcmp(start, "\xef\xbb\xbf", 3) == 0)
        start += 3;
    while (start < end && is_space(*start))
        start++;
    while (start < end && is_space(end[-1]))
        end--;
    size_t length = (size_t)(end - start);
    if (lines->line_number == 1 && memchr(start, '\0', length))
        return MX_FAIL(error, "this is not UTF-8 text; if it is UTF-16, save it as UTF-8");
    const char *hash = memchr(start, '#', length);
    lines->comment = hash ? hash + 1 : end;
    lines->comment_length = (size_t)(end - lines->comment);
    /* The field parser rejects a bare CR in the text. In a comment it would hide later lines. */
    if (hash && memchr(hash, '\r', (size_t)(end - hash)))
        return MX_FAIL(error, MX_BARE_CR_MESSAGE);
    for (end = hash ? hash : end; start < end && is_space(end[-1]);)
        end--;
    lines->text = start;
    lines->length = (size_t)(end - start);
    return true;
}

enum mx_read_status mx_read_line(struct mx_line_reader *lines, struct mxref_error *error)
{
    const char *newline = find_newline(lines, lines->next_offset);
    while (!newline && !lines->is_at_eof &&
           lines->buffer.length - lines->next_offset <= MX_MAX_LINE_LENGTH) {
        size_t searched_length = lines->buffer.length - lines->next_offset;
        if (!fill_buffer(lines, error))
            return MX_READ_FAILED;
        newline = find_newline(lines, searched_length);
    }
    if (lines->next_offset == lines->buffer.length)
        return MX_READ_END;
    const char *start = lines->buffer.bytes + lines->next_offset;
    const char *end = newline ? newline : lines->buffer.bytes + lines->buffer.length;
    lines->next_offset += (size_t)(end - start) + (newline != nullptr);
    lines->line_number++;
    if (end - start > MX_MAX_LINE_LENGTH)
        mx_error_set(error, "the line is longer than the limit of %d MiB",
                     MX_MAX_LINE_LENGTH >> 20);
    else if (split_line(lines, start, end, error))
        return MX_READ_OK;
    mx_add_error_location(lines, error);
    return MX_READ_FAILED;
}

bool mx_is_line_ready(const struct mx_line_reader *lines)
{
    return lines->is_at_eof || find_newline(lines, lines->next_offset);
}

bool mx_add_error_location(const struct mx_line_reader *lines, struct mxref_error *error)
{
    return MX_FAIL_WITH_PREFIX(error, "%s:%" PRIu64 ": ", lines->name, lines->line_number);
}

void mx_line_reader_free(struct mx_line_reader *lines)
{
    mx_buffer_free(&lines->buffer);
}

static ssize_t read_file(void *context, char *bytes, size_t capacity, struct mxref_error *error)
{
    return mx_file_read(context, bytes, capacity, error);
}

struct mx_line_reader mx_make_line_reader(struct mx_file *file)
{
    return (struct mx_line_reader){.name = file->name, .read = read_file, .context = file};
}
