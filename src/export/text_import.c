/* Reads the memh and C formats, in the layout that mxref writes. */
#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "cases/section_header.h"
#include "cases/word.h"
#include "export/import.h"
#include "export/text.h"

struct text_importer {
    struct mx_importer importer;
    struct mx_file file;
    struct mx_line_reader lines;
    bool is_c;
    enum mx_port_set port_set;
    uint64_t declared_count, parsed_count; /* cases in the file */
    struct mx_buffer digits, scratch;
};

static bool has_line_prefix(const struct mx_line_reader *lines, const char *prefix)
{
    return lines->length >= strlen(prefix) && memcmp(lines->text, prefix, strlen(prefix)) == 0;
}

static bool is_section_header(const struct mx_line_reader *lines)
{
    return has_line_prefix(lines, "// @ ");
}

static bool is_case(const struct text_importer *reader)
{
    return reader->is_c ? has_line_prefix(&reader->lines, "0x")
                        : reader->lines.length > 0 && !has_line_prefix(&reader->lines, "//");
}

static enum mx_read_status advance_to_header_or_case(struct text_importer *reader,
                                                     struct mxref_error *error)
{
    enum mx_read_status status;
    do
        status = mx_read_line(&reader->lines, error);
    while (status == MX_READ_OK && !is_section_header(&reader->lines) && !is_case(reader));
    reader->importer.location = reader->lines.line_number;
    return status;
}

static enum mx_read_status read_section(struct mx_importer *importer, struct mxref_error *error)
{
    struct text_importer *reader = (struct text_importer *)importer;
    const struct mx_line_reader *lines = &reader->lines;
    enum mx_read_status status = advance_to_header_or_case(reader, error);
    if (status == MX_READ_FAILED ||
        (status == MX_READ_END && reader->parsed_count == reader->declared_count))
        return status;
    if (status == MX_READ_END)
        mx_error_set(error, "the first line says cases=%" PRIu64 ", but the file has %" PRIu64,
                     reader->declared_count, reader->parsed_count);
    else if (!is_section_header(lines))
        mx_error_set(error, "a case that no @ line's cases= counts");
    else if (mx_parse_section_header(lines->text + 3, lines->length - 3, &importer->source.section,
                                     &importer->source.case_count, error) &&
             (importer->source.case_count != MX_UNKNOWN_COUNT ||
              MX_FAIL(error, "cases= is missing")))
        return MX_READ_OK;
    mx_add_error_location(lines, error);
    return MX_READ_FAILED;
}

/* Copies the line's digits to `reader->digits` without separators, and parses its family. */
static bool extract_digits(struct text_importer *reader, struct mx_family_name *family,
                           struct mxref_error *error)
{
    const char *cursor = reader->lines.text, *end = cursor + reader->lines.length;
    char *digits = mx_buffer_reserve(&reader->digits, reader->lines.length + 1, error);
    if (!digits)
        return false;
    const char *comment = memmem(cursor, (size_t)(end - cursor), "// ", 3);
    for (const char *digits_end = comment ? comment : end; cursor < digits_end; cursor++) {
        if (reader->is_c && *cursor == '0' && cursor + 1 < digits_end && cursor[1] == 'x')
            cursor++;
        else if (*cursor != '_' && *cursor != ',' && *cursor != ' ' && *cursor != '\t')
            *digits++ = *cursor;
    }
    *digits = '\0';
    cursor = comment ? comment + 3 : end;
    for (size_t i = 0;
         i + 1 < sizeof family->text && cursor < end && isgraph((unsigned char)*cursor); i++)
        family->text[i] = *cursor++;
    return true;
}

static bool parse_case(struct text_importer *reader, size_t row, struct mxref_error *error)
{
    const struct mx_cases *cases = &reader->importer.source.cases;
    const struct mx_section *section = cases->batch.section;
    if (!extract_digits(reader, &cases->families[row], error))
        return false;
    const char *digits = reader->digits.bytes;
    size_t length = strlen(digits),
           expected_length = 2 * mx_get_word_byte_count(section, reader->port_set);
    if (length < 2 + expected_length || digits[0] != '8' ||
        (digits[1] != '0' && digits[1] != '1') ||
        strspn(digits + 2, "0") < length - 2 - expected_length)
        return MX_FAIL(error, "a case here is the mark 80 or 81 and %zu more digits, on one line",
                       expected_length);
    digits += length - expected_length;
    return mx_parse_word(digits, MX_INPUTS, cases, row, &reader->scratch, error) &&
           (reader->port_set == MX_INPUTS ||
            mx_parse_word(digits + 2 * mx_get_word_byte_count(section, MX_INPUTS), MX_OUTPUTS,
                          cases, row, &reader->scratch, error));
}

static bool read_case(struct mx_importer *importer, size_t row, struct mxref_error *error)
{
    struct text_importer *reader = (struct text_importer *)importer;
    enum mx_read_status status = advance_to_header_or_case(reader, error);
    if (status == MX_READ_FAILED)
        return false;
    reader->parsed_count++;
    if (status == MX_READ_END || is_section_header(&reader->lines))
        mx_error_set(error, "the section ends %" PRIu64 " short of its cases=%" PRIu64,
                     importer->remaining_count, importer->source.case_count);
    else if (parse_case(reader, row, error))
        return true;
    return mx_add_error_location(&reader->lines, error);
}

static bool read_signature(struct text_importer *reader, struct mxref_error *error)
{
    struct mx_line_reader *lines = &reader->lines;
    enum mx_read_status status;
    do
        status = mx_read_line(lines, error);
    while (status == MX_READ_OK && lines->length == 0);
    if (status == MX_READ_FAILED)
        return false;
    char line[256], form[8], version[8], count[24], outputs[4];
    snprintf(line, sizeof line, "%.*s", (int)lines->length, lines->text);
    int match_count = sscanf(line, MX_EXPORT_SIGNATURE "%7s version=%7s cases=%23s outputs=%3s",
                             form, version, count, outputs);
    uint64_t version_number = 0;
    if (memchr(lines->text, '\r', lines->length)) {
        mx_error_set(error, MX_BARE_CR_MESSAGE);
    } else if (match_count >= 2 && mx_parse_unsigned(&version_number, version, strlen(version)) &&
               version_number > MX_EXPORT_VERSION) {
        mx_error_set(error, "version %" PRIu64 " of this form needs a newer mxref", version_number);
    } else if (match_count < 4 ||
               !mx_parse_unsigned(&reader->declared_count, count, strlen(count))) {
        mx_error_set(error, "this line is not as mxref gen wrote it");
    } else {
        reader->is_c = strcmp(form, "c") == 0;
        reader->port_set = strcmp(outputs, "yes") == 0 ? MX_ALL_PORTS : MX_INPUTS;
        return true;
    }
    return mx_add_error_location(lines, error);
}

static void release_importer(struct mx_importer *importer)
{
    struct text_importer *reader = (struct text_importer *)importer;
    mx_buffer_free(&reader->digits);
    mx_buffer_free(&reader->scratch);
    mx_line_reader_free(&reader->lines);
    mx_file_close(&reader->file);
}

struct mx_importer *mx_open_text_importer(const char *path, struct mxref_error *error)
{
    struct text_importer *reader = mx_allocate(1, sizeof *reader, error);
    if (reader && mx_file_open(&reader->file, path, false, error)) {
        reader->importer = (struct mx_importer){
            .read_section = read_section, .read_case = read_case, .release = release_importer};
        reader->lines = mx_make_line_reader(&reader->file);
        if (read_signature(reader, error))
            return &reader->importer;
        release_importer(&reader->importer);
    }
    free(reader);
    return nullptr;
}
