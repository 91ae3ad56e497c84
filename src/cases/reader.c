/* Parses a case file into sections and batches. */
#include "cases/reader.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "cases/fields.h"
#include "cases/section_header.h"
#include "cases/unsupported.h"

struct case_file_reader {
    struct mx_source source;
    struct mx_read_options options;
    struct mx_file file;
    off_t start_offset;
    struct mx_line_reader lines;
    enum mx_hex_prefix prefix;
    bool has_pending_line;           /* the current line has not been consumed */
    bool has_seen_generated_comment; /* on any line, since files may be concatenated */

    uint64_t commented_header_line_number; /* of the first @ line after a '#', or 0 */

    uint64_t section_line_number, declared_count, parsed_count;
    bool is_section_selected;
    bool has_found_selected_line;

    /* With validates_first: selected cases per section. A clone borrows these and the file. */
    uint64_t *case_counts;
    size_t section_index;
    bool is_clone;
};

static bool has_comment_prefix(const struct mx_line_reader *lines, const char *prefix)
{
    const size_t length = strlen(prefix);
    return lines->comment_length >= length && memcmp(lines->comment, prefix, length) == 0;
}

/* Unless `may_block`, MX_READ_END also means that no complete line is buffered. */
static enum mx_read_status peek_line(struct case_file_reader *reader, bool may_block,
                                     struct mxref_error *error)
{
    while (!reader->has_pending_line) {
        if (!may_block && !mx_is_line_ready(&reader->lines))
            return MX_READ_END;
        enum mx_read_status status = mx_read_line(&reader->lines, error);
        if (status != MX_READ_OK)
            return status;
        reader->has_pending_line = reader->lines.length > 0;
        reader->has_seen_generated_comment |=
            has_comment_prefix(&reader->lines, MX_GENERATED_COMMENT);
        if (!reader->commented_header_line_number && (has_comment_prefix(&reader->lines, " @") ||
                                                      has_comment_prefix(&reader->lines, " // @")))
            reader->commented_header_line_number = reader->lines.line_number;
    }
    return MX_READ_OK;
}

static enum mx_read_status report_line_error(const struct case_file_reader *reader,
                                             struct mxref_error *error)
{
    mx_add_error_location(&reader->lines, error);
    return MX_READ_FAILED;
}

static enum mx_read_status report_syntax_error(const struct case_file_reader *reader,
                                               struct mxref_error *error)
{
    mx_diagnose_unsupported_text(reader->lines.text, reader->lines.length, error);
    return report_line_error(reader, error);
}

static enum mx_read_status check_end_of_file(const struct case_file_reader *reader,
                                             struct mxref_error *error)
{
    if (!reader->section_line_number && reader->commented_header_line_number) {
        mx_error_set(
            error,
            "%s:%" PRIu64
            ": the file has no section: this line looks like one, but " MX_HASH_PREFIX_ADVICE,
            reader->lines.name, reader->commented_header_line_number);
        return MX_READ_FAILED;
    }
    if (!reader->options.selected_line || reader->has_found_selected_line)
        return MX_READ_END;
    mx_error_set(error, "%s:%" PRIu64 ": there is no case or section on this line",
                 reader->lines.name, reader->options.selected_line);
    return MX_READ_FAILED;
}

bool mx_source_apply_keys(const struct mx_read_options *options, struct mx_source *source,
                          bool is_generated, struct mxref_error *error)
{
    const struct mx_section stored = source->section;
    if (!mx_selection_apply(&options->selection, &source->section, error))
        return false;
    source->output_origin = !is_generated ? MX_ORIGIN_UNKNOWN
                            : mx_section_compare(&stored, &source->section) == 0
                                ? MX_ORIGIN_GEN
                                : MX_ORIGIN_GEN_OTHER_KEYS;
    return true;
}

static enum mx_read_status start_section(struct case_file_reader *reader, struct mxref_error *error)
{
    struct mx_source *source = &reader->source;
    const struct mx_line_reader *lines = &reader->lines;
    enum mx_read_status status = peek_line(reader, true, error);
    if (status != MX_READ_OK)
        return status == MX_READ_END ? check_end_of_file(reader, error) : status;
    reader->has_pending_line = false;
    if (!mx_parse_section_header(lines->text, lines->length, &source->section,
                                 &reader->declared_count, error))
        return report_syntax_error(reader, error);
    reader->is_section_selected =
        mx_is_section_selected(&reader->options.selection, &source->section);
    if (reader->is_section_selected &&
        !mx_source_apply_keys(&reader->options, source, reader->has_seen_generated_comment, error))
        return report_line_error(reader, error);
    reader->section_line_number = lines->line_number;
    reader->has_found_selected_line |= lines->line_number == reader->options.selected_line;
    reader->parsed_count = 0;
    source->case_count = reader->declared_count;
    return mx_cases_reset(&source->cases, &source->section, error) ? MX_READ_OK : MX_READ_FAILED;
}

static struct mx_family_name parse_family(const struct mx_line_reader *lines)
{
    struct mx_family_name family = {""};
    const char *cursor = lines->comment, *end = cursor + lines->comment_length;
    while (cursor < end && *cursor == ' ')
        cursor++;
    for (size_t i = 0;
         i + 1 < sizeof family.text && cursor < end && *cursor > ' ' && *cursor <= '~'; i++)
        family.text[i] = *cursor++;
    return family;
}

static bool parse_case(struct case_file_reader *reader, struct mxref_error *error)
{
    const struct mx_line_reader *lines = &reader->lines;
    struct mx_cases *cases = &reader->source.cases;
    size_t row = cases->batch.row_count;
    if (reader->parsed_count++ == reader->declared_count)
        return MX_FAIL(error, "one case more than the cases=%" PRIu64 " of line %" PRIu64,
                       reader->declared_count, reader->section_line_number);
    const char *colon = memchr(lines->text, ':', lines->length);
    size_t input_length = colon ? (size_t)(colon - lines->text) : lines->length;
    cases->locations[row] = lines->line_number;
    cases->families[row] = parse_family(lines);
    cases->answer_statuses[row] = MX_UNANSWERED;
    return mx_parse_inputs(lines->text, input_length, &reader->prefix, &cases->batch, row, error) &&
           (!colon || mx_parse_answer(colon + 1, lines->length - input_length - 1, &reader->prefix,
                                      cases, row, error));
}

static bool is_line_selected(const struct case_file_reader *reader)
{
    uint64_t selected_line = reader->options.selected_line;
    return reader->is_section_selected &&
           (!selected_line || selected_line == reader->lines.line_number ||
            selected_line == reader->section_line_number);
}

static enum mx_read_status check_end_of_section(const struct case_file_reader *reader,
                                                struct mxref_error *error)
{
    if (reader->declared_count == MX_UNKNOWN_COUNT ||
        reader->parsed_count == reader->declared_count)
        return MX_READ_END;
    mx_error_set(error, "%s:%" PRIu64 ": the section says cases=%" PRIu64 " but has %" PRIu64,
                 reader->lines.name, reader->section_line_number, reader->declared_count,
                 reader->parsed_count);
    return MX_READ_FAILED;
}

static enum mx_read_status read_cases(struct mx_source *source, struct mxref_error *error)
{
    struct case_file_reader *reader = (struct case_file_reader *)source;
    size_t *row_count = &source->cases.batch.row_count;
    for (*row_count = 0; *row_count < source->cases.capacity;) {
        enum mx_read_status status =
            peek_line(reader, *row_count == 0 || !reader->options.is_nonblocking, error);
        if (status == MX_READ_FAILED)
            return status;
        if (status == MX_READ_END || reader->lines.text[0] == '@')
            break;
        bool is_selected = is_line_selected(reader),
             is_yielded = is_selected || reader->options.yields_unselected;
        if (is_yielded && *row_count > 0 && is_selected != source->is_selected)
            break;
        reader->has_pending_line = false;
        reader->has_found_selected_line |=
            reader->lines.line_number == reader->options.selected_line;
        if (!parse_case(reader, error))
            return report_syntax_error(reader, error);
        if (is_yielded) {
            source->is_selected = is_selected;
            ++*row_count;
        }
    }
    return *row_count > 0 ? MX_READ_OK : check_end_of_section(reader, error);
}

static enum mx_read_status read_section(struct mx_source *source, struct mxref_error *error)
{
    return start_section((struct case_file_reader *)source, error);
}

/* Skips the sections that have no selected case. */
static enum mx_read_status read_counted_section(struct mx_source *source, struct mxref_error *error)
{
    struct case_file_reader *reader = (struct case_file_reader *)source;
    for (;;) {
        enum mx_read_status status = start_section(reader, error);
        if (status != MX_READ_OK)
            return status;
        if (reader->case_counts[reader->section_index] == MX_UNKNOWN_COUNT) {
            mx_error_set(error, "the file has changed during the run");
            return report_line_error(reader, error);
        }
        source->case_count = reader->case_counts[reader->section_index++];
        if (source->case_count > 0)
            return MX_READ_OK;
        if (read_cases(source, error) == MX_READ_FAILED)
            return MX_READ_FAILED;
    }
}

static void close_reader(struct mx_source *source)
{
    struct case_file_reader *reader = (struct case_file_reader *)source;
    mx_cases_free(&source->cases);
    mx_line_reader_free(&reader->lines);
    if (!reader->is_clone) {
        mx_file_close(&reader->file);
        free(reader->case_counts);
    }
    free(reader);
}

static struct mx_source *clone_reader(const struct mx_source *source, struct mxref_error *error);

static struct case_file_reader *create_reader(const struct mx_read_options *options,
                                              struct mx_file file, struct mxref_error *error)
{
    struct case_file_reader *reader = mx_allocate(1, sizeof *reader, error);
    if (!reader)
        return nullptr;
    reader->source = (struct mx_source){.next_section = read_section,
                                        .next_cases = read_cases,
                                        .clone = clone_reader,
                                        .close = close_reader,
                                        .file_name = file.name};
    reader->options = *options;
    reader->file = file;
    reader->start_offset = file.offset;
    reader->lines = mx_make_line_reader(&reader->file);
    return reader;
}

static struct mx_source *clone_reader(const struct mx_source *source, struct mxref_error *error)
{
    const struct case_file_reader *original = (const struct case_file_reader *)source;
    struct mx_file file = original->file;
    file.offset = original->start_offset;
    struct case_file_reader *reader = create_reader(&original->options, file, error);
    if (!reader)
        return nullptr;
    reader->is_clone = true;
    reader->case_counts = original->case_counts;
    reader->source.next_section = source->next_section;
    return &reader->source;
}

/* Fills `reader->case_counts`, terminated by MX_UNKNOWN_COUNT. */
static bool count_cases(struct case_file_reader *reader, struct mx_source *prescan,
                        struct mxref_error *error)
{
    for (size_t section_index = 0;; section_index++) {
        uint64_t *case_counts =
            mx_grow_array(reader->case_counts, section_index, sizeof *case_counts, error);
        if (!case_counts)
            return false;
        reader->case_counts = case_counts;
        case_counts[section_index] = MX_UNKNOWN_COUNT;
        enum mx_read_status status = prescan->next_section(prescan, error);
        if (status != MX_READ_OK)
            return status == MX_READ_END;
        for (case_counts[section_index] = 0;
             (status = prescan->next_cases(prescan, error)) == MX_READ_OK;)
            case_counts[section_index] += prescan->cases.batch.row_count;
        if (status == MX_READ_FAILED)
            return false;
    }
}

static bool validate_file(struct case_file_reader *reader, struct mxref_error *error)
{
    struct mx_source *prescan = clone_reader(&reader->source, error);
    if (!prescan)
        return false;
    const bool ok = count_cases(reader, prescan, error);
    prescan->close(prescan);
    reader->source.next_section = read_counted_section;
    return ok;
}

struct mx_source *mx_open_case_file(const struct mx_read_options *options,
                                    struct mxref_error *error)
{
    struct mx_file file;
    if (!mx_file_open(&file, options->path, options->validates_first, error))
        return nullptr;
    struct case_file_reader *reader = create_reader(options, file, error);
    if (!reader) {
        mx_file_close(&file);
        return nullptr;
    }
    if (options->validates_first && !validate_file(reader, error)) {
        close_reader(&reader->source);
        return nullptr;
    }
    return &reader->source;
}
