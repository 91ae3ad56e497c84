/* The points of dequantize at the ends of the result's range. */
#include "coverage/block_crosses.h"
#include "emu/row.h"
#include "numeric/magnitude.h"

/* A result is a point in the first binade that overflows, and in this many below it. */
constexpr int TOP_BINADE_COUNT = 3;

/* MX does not define a result beyond f32. */
static const struct mx_type *get_range_type(const struct mx_section *section)
{
    return section->keys.out == MX_F64 ? &mx_types[MX_F32] : section->ports[MX_RESULT].type;
}

static int get_min_binade(const struct mx_type *type)
{
    return mx_get_min_exponent(type) - type->fraction_bits;
}

/* A scale is low if a code can underflow under it, and high if one can reach the top binade. */
static void mark_code_lanes(const struct mx_coverage_points *points, const struct mx_batch *row,
                            int scale_binade)
{
    const struct mx_port *ports = row->section->ports;
    const struct mx_type *element = ports[MX_X].type, *scale = ports[MX_X_SCALE].type;
    const int max_low = MX_MAX(mx_get_min_exponent(ports[MX_RESULT].type) - get_min_binade(element),
                               mx_get_min_exponent(scale)),
              min_high = MX_MIN(mx_get_max_exponent(get_range_type(row->section)) -
                                    mx_get_max_exponent(element),
                                mx_get_max_exponent(scale));
    for (size_t lane = 0; lane < MX_MIN(ports[MX_X].lane_count, MX_CODE_LANE_COUNT); lane++) {
        const uint64_t code = mx_get_field(row, MX_X, 0, lane);
        if (scale_binade <= max_low)
            mx_mark_point(points, MX_GROUP_CODE_BY_LANE, code, lane);
        if (scale_binade >= min_high)
            mx_mark_point(points, MX_GROUP_CODE_BY_LANE, code, MX_CODE_LANE_COUNT + lane);
    }
}

static void mark_product_binades(const struct mx_coverage_points *points,
                                 const struct mx_batch *row)
{
    const struct mx_type *out = get_range_type(row->section);
    for (size_t lane = 0; lane < row->section->ports[MX_X].lane_count; lane++) {
        double product = mx_float_to_double(mx_float_multiply(
            mx_emu_decode_field(row, MX_X, lane), mx_emu_decode_field(row, MX_X_SCALE, 0)));
        const double tensor_scale = mx_emu_get_tensor_scale(row, 0);
        product = row->section->keys.tensor_scale == MX_TENSOR_DIVIDES ? product / tensor_scale
                                                                       : product * tensor_scale;
        if (!isnormal(product))
            continue;
        const int binade = ilogb(product), eighth_count = 1 << MX_RESULT_FRACTION_BITS,
                  eighth =
                      (int)ldexp(fabs(product), MX_RESULT_FRACTION_BITS - binade) - eighth_count;
        if (binade == mx_get_min_exponent(out) - 1 || binade == mx_get_max_exponent(out))
            mx_mark_point(points, MX_GROUP_LANE_RESULT, lane,
                          (size_t)(binade > 0 ? eighth_count + eighth : eighth));
        mx_mark_point(points, MX_GROUP_RESULT_BINADE, (uint64_t)(mx_get_min_exponent(out) - binade),
                      MX_VARIANT_BELOW_NORMAL);
        mx_mark_point(points, MX_GROUP_RESULT_BINADE,
                      (uint64_t)(mx_get_max_exponent(out) + 1 - binade), MX_VARIANT_BELOW_OVERFLOW);
    }
}

void mx_mark_product_points(const struct mx_coverage_points *points, const struct mx_batch *row)
{
    const struct mx_float scale = mx_emu_decode_field(row, MX_X_SCALE, 0);
    if (!mx_float_is_regular(scale))
        return;
    mark_code_lanes(points, row, mx_float_get_binade(scale));
    mark_product_binades(points, row);
    mx_mark_tensor_point(points, row, MX_GROUP_TENSOR_PRODUCT,
                         scale.significand &
                             mx_make_low_mask(row->section->ports[MX_X_SCALE].type->fraction_bits));
}

static void declare_product_binades(struct mx_coverage_points *points)
{
    const struct mx_section *section = points->section;
    const struct mx_type *element = section->ports[MX_X].type,
                         *scale = section->ports[MX_X_SCALE].type, *out = get_range_type(section);
    const int tensor_range =
        section->keys.tensor_scale ? mx_get_max_exponent(&mx_types[MX_F32]) : 0;
    const int min_binade = get_min_binade(element) + get_min_binade(scale) - tensor_range,
              max_binade = mx_get_max_exponent(element) + mx_get_max_exponent(scale) + tensor_range;
    /* An inverse tensor scale comes from a finite amax, which no product exceeds. */
    const int max_finite_binade =
        section->keys.tensor_scale == MX_TENSOR_DIVIDES ? tensor_range - 1 : max_binade;
    const int emin = mx_get_min_exponent(out), overflow_binade = mx_get_max_exponent(out) + 1;
    for (int binade = MX_MAX(min_binade, get_min_binade(out) - 2); binade <= emin; binade++)
        mx_declare_variants(points, MX_GROUP_RESULT_BINADE, (uint64_t)(emin - binade),
                            MX_VARIANT_BELOW_NORMAL, MX_VARIANT_BELOW_NORMAL + 1);
    for (int binade = overflow_binade - TOP_BINADE_COUNT;
         binade <= MX_MIN(max_finite_binade, overflow_binade); binade++)
        mx_declare_variants(points, MX_GROUP_RESULT_BINADE, (uint64_t)(overflow_binade - binade),
                            MX_VARIANT_BELOW_OVERFLOW, MX_VARIANT_BELOW_OVERFLOW + 1);
}

static void declare_lane_results(struct mx_coverage_points *points)
{
    const struct mx_port *in = &points->section->ports[MX_X];
    const size_t stride = (size_t)1 << MX_MAX(MX_RESULT_FRACTION_BITS - in->type->fraction_bits, 0);
    for (size_t lane = 0; lane < MX_MIN(in->lane_count, MX_MAX_POINT_NUMBERS); lane++)
        for (size_t variant = 0; variant < (size_t)2 << MX_RESULT_FRACTION_BITS; variant += stride)
            mx_declare_variants(points, MX_GROUP_LANE_RESULT, lane, variant, variant + 1);
}

void mx_declare_product_points(struct mx_coverage_points *points)
{
    const struct mx_port *ports = points->section->ports;
    const size_t lane_count = MX_MIN(ports[MX_X].lane_count, MX_CODE_LANE_COUNT);
    for (uint64_t code = 0; code >> ports[MX_X].bit_width == 0; code++) {
        mx_declare_variants(points, MX_GROUP_CODE_BY_LANE, code, 0, lane_count);
        mx_declare_variants(points, MX_GROUP_CODE_BY_LANE, code, MX_CODE_LANE_COUNT,
                            MX_CODE_LANE_COUNT + lane_count);
    }
    declare_product_binades(points);
    if (ports[MX_X_SCALE].type->lacks_zero)
        declare_lane_results(points);
    for (uint64_t fraction = 0; fraction >> ports[MX_X_SCALE].type->fraction_bits == 0; fraction++)
        mx_declare_tensor_points(points, MX_GROUP_TENSOR_PRODUCT, fraction);
}
