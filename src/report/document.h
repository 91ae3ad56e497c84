/* What the JSON, JUnit and HTML reports of every kind of record share. */
#ifndef MX_REPORT_DOCUMENT_H
#define MX_REPORT_DOCUMENT_H

#include <jansson.h>

#include "base/text.h"
#include "cases/shard.h"
#include "report/escape.h"
#include "result/result.h"

#define MX_REPORT_FORMAT "mxref-report"
constexpr int MX_REPORT_VERSION = 1;

/* Tags are written to `out`. `text` is a stream that escapes markup and writes to `out`. */
struct mx_markup {
    FILE *out, *text;
};

/* Writes untrusted `text`, escaped, between two pieces of markup. */
void mx_write_tagged_text(const struct mx_markup *markup, const char *open, const char *text,
                          const char *close);

struct mx_test_counts {
    size_t test_count, failure_count, error_count, skipped_count;
};

/* The functions that report one kind of record, such as a run result or a tensor result. */
struct mx_record_kind {
    const char *name;
    json_t *(*build_json)(const void *record); /* an object, whose members join the report's */
    struct mx_test_counts (*count_tests)(const void *record);
    void (*write_junit)(const struct mx_markup *markup, const void *record); /* testcase elements */
    void (*print_summary)(FILE *out, const void *record);                    /* plain text */
    void (*write_html)(const struct mx_markup *markup, const void *record);  /* the body */
    const char *title; /* of a measurement, which has no verdict and no tests */
};

struct mx_document {
    const struct mx_record_kind *kind;
    const void *record;
    enum mx_verdict verdict;
    const char *reason; /* for MX_NO_VERDICT */
    bool is_complete;   /* the run reached its end */
    const char *command;
    json_t *run; /* an object of strings: the seed, the keys and the like */
    struct mx_shard shard;
    bool is_partial; /* a pass with skipped sections */
};

enum mx_report_format {
    MX_REPORT_JSON,
    MX_REPORT_JUNIT,
    MX_REPORT_HTML,
    MX_REPORT_FORMAT_COUNT
};

/* Fails only if memory runs out; check ferror(out) for write errors. */
[[nodiscard]] bool mx_write_document(FILE *out, const struct mx_document *document,
                                     enum mx_report_format format);

extern const char *const mx_verdict_labels[];

struct mx_terminal {
    FILE *out;
    bool is_verbose, uses_colour;
};

/* Prints `label` in the colour of `verdict` if terminal.uses_colour. */
void mx_print_coloured(struct mx_terminal terminal, const char *label, enum mx_verdict verdict);

/* A JSON string of untrusted `text`, escaped as by mx_print_sanitized. */
json_t *mx_make_json_text(const char *text);

/* A JSON string in hex, since a JSON number cannot hold 64 bits. */
json_t *mx_make_json_hex(uint64_t bits);

/* A JSON number, or JSON null if `value` is not finite. */
json_t *mx_make_json_number(double value);

/* Takes ownership of both. Returns NULL if either is NULL, so that a failure propagates. */
json_t *mx_append_json_item(json_t *array, json_t *item);

#endif
