/* Reads an exported file as a source of cases, so that checking its answers needs no case file. */
#ifndef MX_EXPORT_IMPORT_H
#define MX_EXPORT_IMPORT_H

#include "cases/reader.h"

/* As mx_open_case_file, for any format that `mxref gen` writes. The source cannot be cloned. */
struct mx_source *mx_open_vector_file(const struct mx_read_options *options,
                                      struct mxref_error *error);

/* The reader of one format. Its functions set `location` to the line or record that they read. */
struct mx_importer {
    struct mx_source source;
    struct mx_read_options options;

    /* Sets the source's section and case_count. */
    enum mx_read_status (*read_section)(struct mx_importer *importer, struct mxref_error *error);
    /* Fills in one row of the source's cases, except its location. */
    bool (*read_case)(struct mx_importer *importer, size_t row, struct mxref_error *error);
    void (*release)(struct mx_importer *importer);
    uint64_t location;

    uint64_t remaining_count; /* of the section's cases */
    bool matches_selection, reads_whole_section, has_found_line;
};

/* Each returns a pointer for free(), or nullptr. */
struct mx_importer *mx_open_text_importer(const char *path, struct mxref_error *error);
struct mx_importer *mx_open_npy_importer(const char *path, struct mxref_error *error);

#endif
