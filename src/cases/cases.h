/* A batch of cases with their metadata, and the interface of a source of such batches. */
#ifndef MX_CASES_CASES_H
#define MX_CASES_CASES_H

#include "cases/lines.h"
#include "format/batch.h"

enum mx_answer_status {
    MX_ANSWERED,
    MX_UNANSWERED,
    MX_SKIPPED,
    MX_UNKNOWN_DIGIT
};

/* The stimulus family of a case. In a file it is the first token of the case's comment. */
struct mx_family_name {
    char text[24];
};

struct mx_cases {
    struct mx_batch batch; /* its outputs are the answers under test */
    size_t capacity;
    uint64_t *locations; /* each case's line in its file, or its index in its generated section */
    struct mx_family_name *families;
    uint8_t *answer_statuses; /* enum mx_answer_status */
    bool *has_mismatch;       /* valid once the batch has been checked */
    void *memory;
};

/* The number of cases per batch for `section`. */
size_t mx_get_case_capacity(const struct mx_section *section);

/* Empties `cases`, which is zeroed or in use, and allocates one batch for `section`. */
[[nodiscard]] bool mx_cases_reset(struct mx_cases *cases, const struct mx_section *section,
                                  struct mxref_error *error);
void mx_cases_free(struct mx_cases *cases);

#define MX_UNKNOWN_COUNT UINT64_MAX

/* The origin of the outputs that a file stores for a section. */
enum mx_output_origin {
    MX_ORIGIN_UNKNOWN,
    MX_ORIGIN_GEN,            /* written by `mxref gen`, so possibly the model's own */
    MX_ORIGIN_GEN_OTHER_KEYS, /* likewise, but the section is read under different keys */
    MX_ORIGIN_COUNT
};

/* A stream of sections and their cases: a file, or the generator. */
struct mx_source {
    /* Call this first, and again each time that next_cases returns MX_READ_END. */
    enum mx_read_status (*next_section)(struct mx_source *source, struct mxref_error *error);
    enum mx_read_status (*next_cases)(struct mx_source *source, struct mxref_error *error);
    /* A second source with the same cases, from the start. A file must be rewindable. */
    struct mx_source *(*clone)(const struct mx_source *source, struct mxref_error *error);
    void (*close)(struct mx_source *source);

    const char *file_name; /* nullptr for the generator */
    struct mx_section section;
    uint64_t case_count;             /* in this section, or MX_UNKNOWN_COUNT */
    uint64_t omitted_directed_count; /* smoke cases that a low --count excludes */
    struct mx_cases cases;
    enum mx_output_origin output_origin;
    bool is_selected; /* if false, the cases' saved answers are consumed but not checked */
};

#endif
