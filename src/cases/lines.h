/* Lines of a text file or a pipe, without their comments. */
#ifndef MX_CASES_LINES_H
#define MX_CASES_LINES_H

#include <stdint.h>
#include <sys/types.h>

#include "base/buffer.h"
#include "cases/file.h"

/* Three times the longest case that the limits on block and length allow. */
constexpr int MX_MAX_LINE_LENGTH = 16 << 20;

#define MX_BARE_CR_MESSAGE "a carriage return inside a line; end lines with LF or CRLF"

enum mx_read_status {
    MX_READ_FAILED,
    MX_READ_END,
    MX_READ_OK
};

/* As read(2), but with a message on failure. */
typedef ssize_t mx_read_callback(void *context, char *bytes, size_t capacity,
                                 struct mxref_error *error);

struct mx_line_reader {
    const char *name;
    mx_read_callback *read;
    void *context;

    /* The current line: `text` precedes any '#' and is trimmed; `comment` follows the '#'. */
    const char *text, *comment;
    size_t length, comment_length;
    uint64_t line_number;

    struct mx_buffer buffer;
    size_t next_offset; /* where the next line starts in the buffer */
    bool is_at_eof;
};

/* Moves to the next line, blank or not. */
enum mx_read_status mx_read_line(struct mx_line_reader *lines, struct mxref_error *error);

/* Whether mx_read_line can return without blocking. */
bool mx_is_line_ready(const struct mx_line_reader *lines);

/* Prefixes the message in `error` with "NAME:LINE: ". Returns false. */
bool mx_add_error_location(const struct mx_line_reader *lines, struct mxref_error *error);

void mx_line_reader_free(struct mx_line_reader *lines);

/* `file` must outlive the reader. */
struct mx_line_reader mx_make_line_reader(struct mx_file *file);

#endif
