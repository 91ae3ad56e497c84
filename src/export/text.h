/* What the memh and C forms have in common: // comments, and a line for each case. */
#ifndef MX_EXPORT_TEXT_H
#define MX_EXPORT_TEXT_H

#include "export/vectors.h"

#define MX_EXPORT_SIGNATURE "// mxref "

struct mx_text_exporter {
    struct mx_output *output;
    const struct mx_export_options *options;
    struct mx_buffer fields, line;
};

/* Writes the first line, by which the importer recognizes the file. */
void mx_write_signature(const struct mx_text_exporter *exporter, const char *form,
                        const struct mx_vector_selection *selection, size_t section_count);

/* Writes a section's @ line, and one line per segment with its bit range or byte offset. */
void mx_write_section_layout(const struct mx_text_exporter *exporter,
                             const struct mx_vector_selection *selection, bool uses_bit_ranges);

/* Sets `exporter->fields` to the vector's fields in hex, separated by single spaces. */
[[nodiscard]] bool mx_format_vector_fields(struct mx_text_exporter *exporter,
                                           const struct mx_vector *vector,
                                           struct mxref_error *error);

/*
 * Reserves `capacity` bytes in `exporter->line`, plus the mark and the comment. nullptr on failure.
 */
char *mx_start_line(struct mx_text_exporter *exporter, size_t capacity, struct mxref_error *error);
/* Appends the comment at `cursor`, and writes the line. */
[[nodiscard]] bool mx_finish_line(struct mx_text_exporter *exporter, char *cursor,
                                  const struct mx_vector *vector, struct mxref_error *error);

void mx_text_exporter_free(struct mx_text_exporter *exporter);

#endif
