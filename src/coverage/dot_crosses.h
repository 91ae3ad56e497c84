/* The coverage groups that cross the inputs of a dot product. */
#ifndef MX_COVERAGE_DOT_CROSSES_H
#define MX_COVERAGE_DOT_CROSSES_H

#include "format/batch.h"

struct mx_coverage_points;

/* The last axis of MX_GROUP_DOT_LANE_SPECIAL. */
enum mx_lane_flag {
    MX_FLAG_NAN,
    MX_FLAG_POSITIVE_INF,
    MX_FLAG_NEGATIVE_INF,
    MX_FLAG_INF_TIMES_ZERO,
    MX_LANE_FLAG_COUNT
};

/* Declares the points of these groups that the section can reach. */
void mx_declare_dot_crosses(struct mx_coverage_points *points);

/* Marks the classes of a case's operands. Returns whether all its inputs are finite. */
bool mx_mark_dot_classes(const struct mx_coverage_points *points, const struct mx_batch *row);

/* Marks the codes, exponents and sum of a case whose inputs are finite. */
void mx_mark_dot_terms(const struct mx_coverage_points *points, const struct mx_batch *row);

/* Marks the port, if there is only one, in which a case differs from the previous one. */
void mx_mark_changed_port(struct mx_coverage_points *points, const struct mx_batch *row);

#endif
