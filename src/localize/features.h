/* The features of an output field, by operation, and those that the operations share. */
#ifndef MX_LOCALIZE_FEATURES_H
#define MX_LOCALIZE_FEATURES_H

#include "localize/case_sample.h"
#include "localize/feature_table.h"
#include "numeric/float.h"

/* Adds a row for each field of `port` that is not excluded, in the order of the lanes. */
void mx_add_conversion_rows(struct mx_feature_table *table,
                            const struct mx_marked_case *marked_case, enum mx_port_id port);

/* Adds one row. `terms` is scratch, as for mx_load_dot_terms. */
struct mx_decoded_dot;
void mx_add_dot_row(struct mx_feature_table *table, const struct mx_marked_case *marked_case,
                    enum mx_port_id port, struct mx_decoded_dot *terms);

/* A part of mx_add_dot_row. `terms` are those of `row`. */
void mx_add_block_property_features(struct mx_feature_table *table, const struct mx_batch *row,
                                    const struct mx_decoded_dot *terms);

/* Likewise: the sums of adjacent products, and the running sum of the blocks. */
void mx_add_partial_sum_features(struct mx_feature_table *table,
                                 const struct mx_decoded_dot *terms);

/* Each of the following names its features after `subject`, such as "the addend". */

/* The sign, class and binade of `x`. A null `type` has neither subnormals nor a largest value. */
void mx_add_value_features(struct mx_feature_table *table, const char *subject, int penalty,
                           struct mx_float x, const struct mx_type *type);

/* Where `x` lies between its neighbours in `type`. */
void mx_add_rounding_features(struct mx_feature_table *table, const char *subject,
                              struct mx_float x, const struct mx_type *type);

/* `lane`, which may be MX_UNDEFINED, and its residues and bits. */
void mx_add_lane_features(struct mx_feature_table *table, const char *subject, int penalty,
                          int lane, size_t lane_count);

/* The tensor scales, and which inputs equal those of the previous case. */
void mx_add_context_features(struct mx_feature_table *table,
                             const struct mx_marked_case *marked_case);

#endif
