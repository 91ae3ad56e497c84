/* What the crosses of quantize and dequantize share. */
#ifndef MX_COVERAGE_BLOCK_CROSSES_H
#define MX_COVERAGE_BLOCK_CROSSES_H

#include "coverage/block_variants.h"
#include "coverage/points.h"

/* The points of the tensor scale of either operation; `number` is the unit of `group`. */
void mx_declare_tensor_points(struct mx_coverage_points *points, enum mx_point_group_id group,
                              uint64_t number);
void mx_mark_tensor_point(const struct mx_coverage_points *points, const struct mx_batch *row,
                          enum mx_point_group_id group, uint64_t number);

#endif
