/* Reads answers in order, and detects whether they are lines of fields or memh words. */
#include "cases/answers.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "cases/unsupported.h"

/* Whether the comment has a hex digit, and otherwise only characters that answers contain. */
static bool is_commented_answer(const struct mx_line_reader *lines)
{
    bool has_digit = false;
    for (size_t i = 0; i < lines->comment_length; i++) {
        const unsigned char c = (unsigned char)lines->comment[i];
        if (!isxdigit(c) && !strchr("xXzZ_ \t", c))
            return false;
        has_digit |= isalnum(c) != 0;
    }
    return has_digit;
}

/* `section` is that of the next answer, or nullptr after the last case. */
static enum mx_read_status advance_to_answer(struct mx_answer_reader *reader,
                                             const struct mx_section *section,
                                             struct mxref_error *error)
{
    struct mx_line_reader *lines = &reader->lines;
    while (reader->form != MX_FORM_MEMH) {
        enum mx_read_status status = mx_read_line(lines, error);
        if (status != MX_READ_OK)
            return status;
        if (lines->length == 0) {
            if (is_commented_answer(lines) && reader->commented_answer_count++ == 0)
                reader->commented_line_number = lines->line_number;
            continue;
        }
        if (reader->form == MX_FORM_UNDETERMINED && mx_is_memh_line(lines, section))
            reader->form = MX_FORM_MEMH;
        else if (lines->text[0] != '@')
            return MX_READ_OK;
    }
    return mx_read_memh_word(&reader->memh, lines, reader->answer_count, error);
}

static bool parse_answer(struct mx_answer_reader *reader, const struct mx_cases *cases, size_t row,
                         struct mxref_error *error)
{
    if (reader->form == MX_FORM_MEMH)
        return mx_parse_memh_answer(&reader->memh, cases, row, error);
    if (!mx_parse_answer(reader->lines.text, reader->lines.length, &reader->prefix, cases, row,
                         error))
        return false;
    if (reader->form == MX_FORM_UNDETERMINED &&
        (reader->prefix == MX_PREFIX_ALWAYS || mx_count_fields(cases->batch.section, true) > 1))
        reader->form = MX_FORM_LINES;
    return true;
}

static bool report_missing_answers(const struct mx_answer_reader *reader,
                                   const struct mx_section *section, struct mxref_error *error)
{
    const struct mx_line_reader *lines = &reader->lines;
    if (reader->commented_answer_count > reader->answer_count)
        return MX_FAIL(error,
                       "%s:%" PRIu64
                       ": too few answers: this line looks like one, but " MX_HASH_PREFIX_ADVICE,
                       lines->name, reader->commented_line_number);
    return MX_FAIL(error, "%s:%" PRIu64 ": too few answers: they end after %" PRIu64 ", in '%s'",
                   lines->name, lines->line_number + 1, reader->answer_count,
                   mx_format_section(section).text);
}

static bool report_invalid_answer(const struct mx_answer_reader *reader, struct mxref_error *error)
{
    /* The rest of a memh line may be a comment, in which a comma means nothing. */
    if (reader->form == MX_FORM_MEMH)
        mx_diagnose_unsupported_text(reader->memh.word.bytes, reader->memh.word.length, error);
    else
        mx_diagnose_unsupported_text(reader->lines.text, reader->lines.length, error);
    return mx_add_error_location(&reader->lines, error);
}

bool mx_read_answers(struct mx_answer_reader *reader, const struct mx_cases *cases,
                     struct mxref_error *error)
{
    for (size_t row = 0; row < cases->batch.row_count; row++, reader->answer_count++) {
        enum mx_read_status status = advance_to_answer(reader, cases->batch.section, error);
        if (status == MX_READ_FAILED)
            return false;
        if (status == MX_READ_END)
            return report_missing_answers(reader, cases->batch.section, error);
        if (!parse_answer(reader, cases, row, error))
            return report_invalid_answer(reader, error);
    }
    return true;
}

bool mx_expect_end_of_answers(struct mx_answer_reader *reader, struct mxref_error *error)
{
    enum mx_read_status status = advance_to_answer(reader, nullptr, error);
    if (status != MX_READ_OK)
        return status == MX_READ_END;
    mx_error_set(error, "too many answers: '%s' follows the last of %" PRIu64,
                 mx_make_excerpt(reader->lines.text, reader->lines.length).text,
                 reader->answer_count);
    return mx_add_error_location(&reader->lines, error);
}
