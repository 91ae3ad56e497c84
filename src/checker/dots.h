/* The rules for a dot product, and the interval and width that a report gives for a failed one. */
#ifndef MX_CHECKER_DOTS_H
#define MX_CHECKER_DOTS_H

#include "checker/checker.h"
#include "checker/interval.h"

/* A smaller width permits so many results that reporting it explains nothing. */
constexpr int MX_MIN_REPORTED_WIDTH = 6;

struct mx_check_context;

/* Applies the acc=any rules to the sum of `terms`. The expected result must not be a NaN. */
struct mx_interval mx_check_sum(const struct mx_check_context *context, struct mx_terms terms);

/* The interval of a loaded acc=any row, at the section's width. */
struct mx_interval mx_checker_compute_interval(const struct mx_checker *checker, size_t row);

/* The largest width, at most `max_width`, at which the answer in `row` passes; 0 if none. */
int mx_checker_find_passing_width(const struct mx_checker *checker, size_t row, int max_width);

#endif
