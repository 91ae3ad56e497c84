/* Answers as the words of a Verilog memory file (IEEE 1800, 21.4). */
#ifndef MX_CASES_MEMH_H
#define MX_CASES_MEMH_H

#include "cases/cases.h"

/* A zeroed reader starts on the current line of the line reader. */
struct mx_memh_reader {
    size_t line_offset; /* of the next character in the current line */
    bool is_in_comment;
    struct mx_buffer word, scratch;
};

/* Whether the current line is valid only as memh. `section` is the next answer's, or nullptr. */
bool mx_is_memh_line(const struct mx_line_reader *lines, const struct mx_section *section);

/* Advances to the next word. Fails on an @ directive other than `address`. */
enum mx_read_status mx_read_memh_word(struct mx_memh_reader *memh, struct mx_line_reader *lines,
                                      uint64_t address, struct mxref_error *error);

/* Parses the current word as the answer of `row`. */
[[nodiscard]] bool mx_parse_memh_answer(struct mx_memh_reader *memh, const struct mx_cases *cases,
                                        size_t row, struct mxref_error *error);

void mx_memh_reader_free(struct mx_memh_reader *memh);

#endif
