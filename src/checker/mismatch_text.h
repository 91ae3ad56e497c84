/* The text of a mismatch, shared by the reports, explain, the tensor checks and the C API. */
#ifndef MX_CHECKER_MISMATCH_TEXT_H
#define MX_CHECKER_MISMATCH_TEXT_H

#include "checker/checker.h"
#include "checker/interval.h"

/* An output field that violates a rule. */
struct mx_mismatch_view {
    const struct mx_section *section;
    enum mx_rule rule;
    struct mx_field_comparison field;
    struct mx_interval interval; /* for MX_RULE_DOT_INTERVAL */
    /* The case, in row 0. Both may be null unless the field is untyped or has an x or z digit. */
    const struct mx_batch *expected, *actual;
    bool omits_untyped_decimals; /* a fixed-point field can have hundreds of digits */
};

/* The first mismatch of `result`, which is that of the checker's row 0. */
struct mx_mismatch_view mx_view_first_mismatch(const struct mx_checker *checker,
                                               const struct mx_check_result *result);

struct mx_mismatch_text {
    char text[2048];
};

/* A field of row 0 in hex and decimal: "01 (0.5)". */
struct mx_mismatch_text mx_format_field_with_value(const struct mx_batch *batch,
                                                   enum mx_port_id port, size_t lane);

/* "the scale", "the NaN flag", "lane 3" or "the result". */
struct mx_mismatch_text mx_format_mismatch_location(const struct mx_mismatch_view *mismatch);

/* "ACTUAL, expected EXPECTED", then ", or any from LOW to HIGH" if an interval is permitted. */
struct mx_mismatch_text mx_format_mismatch_values(const struct mx_mismatch_view *mismatch);

/* "NAME: VIOLATION (STATUS; CLAUSE)". */
struct mx_mismatch_text mx_format_violation(enum mx_rule rule, const struct mx_section *section);

#endif
