/* A case file as a source of cases. */
#ifndef MX_CASES_READER_H
#define MX_CASES_READER_H

#include "cases/cases.h"
#include "format/selection.h"

struct mx_read_options {
    const char *path;
    struct mx_selection selection;
    uint64_t selected_line; /* of a case or a section; 0 for all */

    /*
     * For a live DUT: the whole file is validated on opening, every section then has a count, and
     * the source can be cloned.
     */
    bool validates_first;
    bool yields_unselected; /* also yield unselected cases, with is_selected false */
    bool is_nonblocking;    /* yield a partial batch instead of waiting for input */
};

/* The start of the comment that identifies a file written by `mxref gen`. */
#define MX_GENERATED_COMMENT " mxref vectors: level "

/* Applies the keys of `options` to a selected section, and sets `source->output_origin`. */
[[nodiscard]] bool mx_source_apply_keys(const struct mx_read_options *options,
                                        struct mx_source *source, bool is_generated,
                                        struct mxref_error *error);

struct mx_source *mx_open_case_file(const struct mx_read_options *options,
                                    struct mxref_error *error);

#endif
