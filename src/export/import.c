/* Applies the selection of sections and lines to the reader of any export format. */
#include "export/import.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "cases/signature.h"
#include "export/text.h"

static enum mx_read_status read_next_section(struct mx_source *source, struct mxref_error *error)
{
    struct mx_importer *importer = (struct mx_importer *)source;
    const struct mx_read_options *options = &importer->options;
    enum mx_read_status status = importer->read_section(importer, error);
    if (status == MX_READ_END && options->selected_line && !importer->has_found_line) {
        mx_error_set(error, "%s:%" PRIu64 ": there is no case or section here", source->file_name,
                     options->selected_line);
        return MX_READ_FAILED;
    }
    if (status != MX_READ_OK)
        return status;
    importer->remaining_count = source->case_count;
    importer->reads_whole_section =
        !options->selected_line || options->selected_line == importer->location;
    importer->has_found_line |= importer->reads_whole_section;
    importer->matches_selection = mx_is_section_selected(&options->selection, &source->section);
    bool ok =
        (!importer->matches_selection || mx_source_apply_keys(options, source, true, error)) &&
        mx_cases_reset(&source->cases, &source->section, error);
    return ok ? MX_READ_OK : MX_READ_FAILED;
}

static enum mx_read_status read_next_cases(struct mx_source *source, struct mxref_error *error)
{
    struct mx_importer *importer = (struct mx_importer *)source;
    struct mx_cases *cases = &source->cases;
    /* is_selected applies to a whole batch, so a single line is searched for in batches of one. */
    size_t max_row_count = importer->reads_whole_section ? cases->capacity : 1;
    size_t *row_count = &cases->batch.row_count;
    for (*row_count = 0; *row_count < max_row_count && importer->remaining_count > 0;
         ++*row_count, importer->remaining_count--) {
        cases->answer_statuses[*row_count] = MX_UNANSWERED;
        cases->families[*row_count] = (struct mx_family_name){""};
        if (!importer->read_case(importer, *row_count, error))
            return MX_READ_FAILED;
        cases->locations[*row_count] = importer->location;
    }
    if (*row_count == 0)
        return MX_READ_END;
    bool is_selected_line = importer->location == importer->options.selected_line;
    importer->has_found_line |= is_selected_line;
    source->is_selected =
        importer->matches_selection && (importer->reads_whole_section || is_selected_line);
    return MX_READ_OK;
}

static void close_importer(struct mx_source *source)
{
    struct mx_importer *importer = (struct mx_importer *)source;
    importer->release(importer);
    mx_cases_free(&source->cases);
    free(importer);
}

struct mx_source *mx_open_vector_file(const struct mx_read_options *options,
                                      struct mxref_error *error)
{
    struct mx_importer *importer;
    if (mx_file_has_signature(options->path, MX_EXPORT_SIGNATURE))
        importer = mx_open_text_importer(options->path, error);
    else if (mx_file_has_signature(options->path, MX_NPY_MAGIC))
        importer = mx_open_npy_importer(options->path, error);
    else
        return mx_open_case_file(options, error);
    if (!importer)
        return nullptr;
    importer->options = *options;
    importer->source = (struct mx_source){.next_section = read_next_section,
                                          .next_cases = read_next_cases,
                                          .close = close_importer,
                                          .file_name = options->path};
    return &importer->source;
}
