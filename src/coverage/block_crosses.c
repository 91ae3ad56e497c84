/* The points of a tensor scale. */
#include "coverage/block_crosses.h"

#include "emu/row.h"
#include "numeric/magnitude.h"

/* A tensor scale is tiny or huge beyond the square root of the range of the wide type. */
static int get_max_moderate_binade(const struct mx_section *section)
{
    const struct mx_type *type =
        section->ports[section->operation == MX_QUANTIZE ? MX_X : MX_RESULT].type;
    return MX_MIN(mx_get_max_exponent(type), mx_get_max_exponent(&mx_types[MX_F32])) / 2;
}

void mx_declare_tensor_points(struct mx_coverage_points *points, enum mx_point_group_id group,
                              uint64_t number)
{
    if (points->section->keys.tensor_scale)
        mx_declare_variants(points, group, number, 0, (size_t)2 * MX_TENSOR_CLASS_COUNT);
}

void mx_mark_tensor_point(const struct mx_coverage_points *points, const struct mx_batch *row,
                          enum mx_point_group_id group, uint64_t number)
{
    if (!row->section->keys.tensor_scale)
        return;
    const struct mx_float scale = mx_emu_decode_field(row, MX_X_TENSOR, 0);
    if (!mx_float_is_regular(scale))
        return;
    const int binade = mx_float_get_binade(scale), limit = get_max_moderate_binade(row->section);
    const enum mx_tensor_class class = binade < -limit  ? MX_TENSOR_TINY
                                       : binade > limit ? MX_TENSOR_HUGE
                                                        : MX_TENSOR_MODERATE;
    mx_mark_point(points, group, number, (size_t)2 * class + mx_float_is_power_of_two(scale));
}
