/* Reads answers as lines of fields or, from a file, as the words of a Verilog memory. */
#ifndef MX_CASES_ANSWERS_H
#define MX_CASES_ANSWERS_H

#include "cases/fields.h"
#include "cases/memh.h"

enum mx_answer_form {
    MX_FORM_LINES,
    MX_FORM_MEMH,
    MX_FORM_UNDETERMINED /* until a line decides; one field per line is valid in both */
};

struct mx_answer_reader {
    struct mx_line_reader lines;
    enum mx_hex_prefix prefix;
    uint64_t answer_count; /* read so far */
    /* Lines that look like an answer after a leading '#', and the number of the first. */
    uint64_t commented_answer_count, commented_line_number;
    enum mx_answer_form form;
    struct mx_memh_reader memh; /* allocates only if `form` did not start as MX_FORM_LINES */
};

/* Reads the outputs and the answer status of every row of `cases`. */
[[nodiscard]] bool mx_read_answers(struct mx_answer_reader *reader, const struct mx_cases *cases,
                                   struct mxref_error *error);

/* Fails if there is another answer. */
[[nodiscard]] bool mx_expect_end_of_answers(struct mx_answer_reader *reader,
                                            struct mxref_error *error);

#endif
