/* Classifies the inputs of cases, and marks the coverage points that they hit. */
#include "checker/dots.h"
#include "coverage/dot_crosses.h"
#include "coverage/points.h"
#include "emu/row.h"

static enum mx_sign_variant get_sign_variant(bool is_negative)
{
    return is_negative ? MX_VARIANT_SIGN_NEGATIVE : MX_VARIANT_SIGN_POSITIVE;
}

/* `fraction` is in units of 2^-64 quanta. */
static enum mx_boundary_variant classify_boundary(uint64_t fraction, bool is_negative)
{
    const uint64_t half = UINT64_C(1) << 63;
    if (fraction < half)
        return is_negative ? MX_VARIANT_TIE_NEGATIVE_BELOW : MX_VARIANT_TIE_POSITIVE_BELOW;
    if (fraction > half)
        return is_negative ? MX_VARIANT_TIE_NEGATIVE_ABOVE : MX_VARIANT_TIE_POSITIVE_ABOVE;
    return is_negative ? MX_VARIANT_TIE_NEGATIVE_EXACT : MX_VARIANT_TIE_POSITIVE_EXACT;
}

static enum mx_overflow_variant classify_overflow(struct mx_float x, const struct mx_type *type)
{
    if (x.kind == MX_FLOAT_INF)
        return x.is_negative ? MX_VARIANT_OVERFLOW_NEGATIVE_INF : MX_VARIANT_OVERFLOW_POSITIVE_INF;
    if (mx_float_get_binade(x) > mx_get_max_exponent(type) + 1)
        return x.is_negative ? MX_VARIANT_OVERFLOW_NEGATIVE_FAR : MX_VARIANT_OVERFLOW_POSITIVE_FAR;
    return x.is_negative ? MX_VARIANT_OVERFLOW_NEGATIVE_NEAR : MX_VARIANT_OVERFLOW_POSITIVE_NEAR;
}

static enum mx_nan_variant classify_nan(bool is_quiet, bool is_negative)
{
    if (is_quiet)
        return is_negative ? MX_VARIANT_NAN_NEGATIVE_QUIET : MX_VARIANT_NAN_POSITIVE_QUIET;
    return is_negative ? MX_VARIANT_NAN_NEGATIVE_SIGNALLING : MX_VARIANT_NAN_POSITIVE_SIGNALLING;
}

static enum mx_class_variant classify_element(struct mx_float x)
{
    if (x.kind != MX_FLOAT_FINITE)
        return x.kind == MX_FLOAT_INF ? MX_VARIANT_CLASS_INF : MX_VARIANT_CLASS_NAN;
    return x.is_negative ? MX_VARIANT_CLASS_NEGATIVE : MX_VARIANT_CLASS_POSITIVE;
}

/* A finite value that is about to be rounded to the result's type. */
static void mark_rounding(const struct mx_coverage_points *points, size_t lane, struct mx_float x)
{
    const uint64_t half = UINT64_C(1) << 63;
    const struct mx_type *type = points->section->ports[MX_RESULT].type;
    int binade = x.significand ? mx_float_get_binade(x) : mx_get_min_exponent(type);
    if (binade > mx_get_max_exponent(type)) {
        mx_mark_point(points, MX_GROUP_OVERFLOW, 0, classify_overflow(x, type));
        return;
    }
    int quantum = MX_MAX(binade, mx_get_min_exponent(type)) - type->fraction_bits;
    struct mx_float_parts split = x.significand
                                      ? mx_float_split(x, quantum)
                                      : (struct mx_float_parts){.integer = 0, .fraction = 0};
    uint64_t code =
        ((uint64_t)(quantum + type->fraction_bits + type->bias - 1) << type->fraction_bits) +
        split.integer;
    /* A value is near the tie if it is within two ulps of the input type. */
    int tolerance_bit =
        MX_MAX(binade - points->section->ports[MX_X].type->fraction_bits, x.exponent) + 1 -
        quantum + 64;
    uint64_t tolerance = UINT64_C(1) << MX_MIN(MX_MAX(tolerance_bit, 0), 62);
    if (split.fraction == 0)
        mx_mark_point(points, MX_GROUP_CODE_WRITTEN, code, get_sign_variant(x.is_negative));
    if (split.fraction >= half - tolerance && split.fraction <= half + tolerance)
        mx_mark_point(points, MX_GROUP_BOUNDARY, code,
                      classify_boundary(split.fraction, x.is_negative));
    if (split.fraction == half && code < type->max_code)
        mx_mark_point(points, MX_GROUP_LANE_TIE, lane,
                      code & 1 ? MX_VARIANT_PARITY_ODD : MX_VARIANT_PARITY_EVEN);
    if (code > type->max_code || (code == type->max_code && split.fraction > 0))
        mx_mark_point(points, MX_GROUP_OVERFLOW, 0,
                      x.is_negative ? MX_VARIANT_OVERFLOW_NEGATIVE_NEAR
                                    : MX_VARIANT_OVERFLOW_POSITIVE_NEAR);
    bool is_underflow = code == 0 && split.fraction > 0 && split.fraction < half;
    if (is_underflow)
        mx_mark_point(points, MX_GROUP_UNDERFLOW, 0, get_sign_variant(x.is_negative));
    if (x.significand && binade < mx_get_min_exponent(type))
        mx_mark_point(points, MX_GROUP_LANE_SUBNORMAL, lane,
                      is_underflow ? MX_VARIANT_TINY_UNDERFLOW : MX_VARIANT_TINY_SUBNORMAL);
}

static void mark_encode(const struct mx_coverage_points *points, const struct mx_batch *row)
{
    const struct mx_type *in = row->section->ports[MX_X].type;
    struct mx_float x = mx_emu_decode_field(row, MX_X, 0);
    bool is_quiet = mx_get_field(row, MX_X, 0, 0) >> (in->fraction_bits - 1) & 1;
    if (x.kind == MX_FLOAT_FINITE)
        mark_rounding(points, 0, x);
    else if (x.kind == MX_FLOAT_INF)
        mx_mark_point(points, MX_GROUP_OVERFLOW, 0,
                      classify_overflow(x, row->section->ports[MX_RESULT].type));
    else
        mx_mark_point(points, MX_GROUP_SPECIAL_INPUT, 0, classify_nan(is_quiet, x.is_negative));
}

static void mark_scale(const struct mx_coverage_points *points, const struct mx_batch *row,
                       uint64_t amax)
{
    const struct mx_port *ports = row->section->ports;
    const struct mx_type *in = ports[MX_X].type;
    uint64_t fraction = amax & mx_make_low_mask(in->fraction_bits);
    int floor_code = mx_float_get_binade(mx_float_decode(in, amax)) -
                     mx_get_max_exponent(ports[MX_RESULT].type) + ports[MX_RESULT_SCALE].type->bias;
    /* Under every scale rule, the points of a power-of-two scale are numbered by the floor rule. */
    mx_mark_point(points, MX_GROUP_SCALE_WRITTEN,
                  ports[MX_RESULT_SCALE].type->lacks_zero
                      ? (uint64_t)floor_code
                      : mx_get_field(row, MX_RESULT_SCALE, 0, 0),
                  MX_ONLY_VARIANT);
    if (fraction <= 1 || fraction == mx_make_low_mask(in->fraction_bits))
        mx_mark_point(points, MX_GROUP_SCALE_EDGE, (uint64_t)floor_code,
                      fraction <= 1 ? MX_VARIANT_EDGE_ABOVE : MX_VARIANT_EDGE_BELOW);
    if (floor_code < 0)
        mx_mark_point(points, MX_GROUP_SCALE_CLAMP, 0, MX_ONLY_VARIANT);
}

static void mark_quantize(const struct mx_coverage_points *points, const struct mx_batch *row)
{
    const struct mx_port *in = &row->section->ports[MX_X];
    mx_mark_block_points(points, row);
    mx_mark_element_points(points, row);
    uint64_t amax = 0, second_largest = 0;
    size_t amax_lane = 0;
    for (size_t lane = 0; lane < in->lane_count; lane++) {
        uint64_t magnitude = mx_get_magnitude(in->type, mx_get_field(row, MX_X, 0, lane));
        second_largest = MX_MAX(second_largest, MX_MIN(amax, magnitude));
        amax_lane = magnitude > amax ? lane : amax_lane;
        amax = MX_MAX(amax, magnitude);
    }
    struct mx_float amax_value = mx_emu_decode_field(row, MX_X, amax_lane),
                    scale = mx_emu_decode_field(row, MX_RESULT_SCALE, 0);
    if (amax == 0)
        mx_mark_point(points, MX_GROUP_ZERO_BLOCK, 0, MX_ONLY_VARIANT);
    if (amax_value.kind != MX_FLOAT_FINITE && second_largest <= in->type->max_code)
        mx_mark_point(points, MX_GROUP_LANE_SPECIAL, amax_lane,
                      amax_value.kind == MX_FLOAT_NAN ? MX_VARIANT_SPECIAL_NAN
                                                      : MX_VARIANT_SPECIAL_INF);
    if (!mx_float_is_regular(amax_value) || !mx_float_is_regular(scale))
        return;
    if (second_largest >> in->type->fraction_bits < amax >> in->type->fraction_bits)
        mx_mark_point(points, MX_GROUP_LANE_MAXIMUM, amax_lane,
                      get_sign_variant(amax_value.is_negative));
    mark_scale(points, row, amax);
    for (size_t lane = 0; lane < in->lane_count; lane++) {
        struct mx_float x = mx_compute_scaled_input(row, lane, scale);
        if (x.kind == MX_FLOAT_FINITE)
            mark_rounding(points, lane, x);
    }
}

static void mark_dequantize(const struct mx_coverage_points *points, const struct mx_batch *row)
{
    const struct mx_port *in = &row->section->ports[MX_X];
    const struct mx_type *type = row->section->ports[MX_X_SCALE].type;
    uint64_t scale = mx_get_field(row, MX_X_SCALE, 0, 0);
    bool is_nan = mx_is_nan(type, scale), is_all_zero = true;
    mx_mark_product_points(points, row);
    for (size_t lane = 0; lane < in->lane_count; lane++) {
        uint64_t code = mx_get_field(row, MX_X, 0, lane);
        struct mx_float x = mx_float_decode(in->type, code);
        is_all_zero = is_all_zero && x.significand == 0;
        if (is_nan || scale == 0 || scale == type->max_code)
            mx_mark_point(points, MX_GROUP_END_SCALE_CODE, code,
                          is_nan  ? MX_VARIANT_SCALE_NAN
                          : scale ? MX_VARIANT_SCALE_MAX
                                  : MX_VARIANT_SCALE_MIN);
        if (is_nan)
            continue;
        mx_mark_point(points, MX_GROUP_CODE_READ, code, MX_VARIANT_OPERAND_A);
        if (x.significand)
            mx_mark_point(points, MX_GROUP_LANE_CLASS, lane, classify_element(x));
        if (mx_is_subnormal(in->type, code))
            mx_mark_point(points, MX_GROUP_LANE_CLASS, lane, MX_VARIANT_CLASS_SUBNORMAL);
    }
    if (is_nan)
        mx_mark_point(points, MX_GROUP_NAN_SCALE, 0,
                      is_all_zero ? MX_VARIANT_BLOCK_ZERO : MX_VARIANT_BLOCK_NONZERO);
    if (!is_all_zero)
        mx_mark_point(points, MX_GROUP_SCALE_READ, scale, MX_ONLY_VARIANT);
}

static bool has_nan_scale(const struct mx_batch *row, size_t block)
{
    const struct mx_port *ports = row->section->ports;
    return (ports[MX_X_SCALE].type && mx_emu_decode_field(row, MX_X_SCALE, block).kind) ||
           (ports[MX_Y_SCALE].type && mx_emu_decode_field(row, MX_Y_SCALE, block).kind);
}

/* Returns whether the case has a NaN or an Inf. */
static bool mark_dot_specials(const struct mx_coverage_points *points, const struct mx_batch *row)
{
    size_t block_size = (size_t)row->section->keys.block,
           lane_count = row->section->ports[MX_X].lane_count;
    bool has_nan = false, has_any_nan_scale = false, is_over_nonzero = false, is_invalid = false;
    bool has_inf[2] = {false, false};
    for (size_t lane = 0; lane < lane_count; lane++) {
        struct mx_float a = mx_emu_decode_field(row, MX_X, lane),
                        b = mx_emu_decode_field(row, MX_Y, lane);
        struct mx_float product = mx_float_multiply(a, b);
        has_nan = has_nan || a.kind == MX_FLOAT_NAN || b.kind == MX_FLOAT_NAN;
        is_invalid = is_invalid || product.kind == MX_FLOAT_NAN;
        has_inf[product.is_negative] |= product.kind == MX_FLOAT_INF;
        has_any_nan_scale = has_any_nan_scale || has_nan_scale(row, lane / block_size);
        is_over_nonzero =
            is_over_nonzero || (has_nan_scale(row, lane / block_size) && product.significand);
    }
    if (has_any_nan_scale)
        mx_mark_point(points, MX_GROUP_NAN_SCALE, 0,
                      is_over_nonzero ? MX_VARIANT_BLOCK_NONZERO : MX_VARIANT_BLOCK_ZERO);
    else if (is_invalid || has_inf[0] || has_inf[1])
        mx_mark_point(points, MX_GROUP_DOT_SPECIAL, 0,
                      has_nan                    ? MX_VARIANT_DOT_NAN
                      : is_invalid               ? MX_VARIANT_DOT_INF_TIMES_ZERO
                      : has_inf[0] && has_inf[1] ? MX_VARIANT_DOT_INF_MINUS_INF
                                                 : MX_VARIANT_DOT_INF);
    return has_any_nan_scale || is_invalid || has_inf[0] || has_inf[1];
}

static void mark_dot(const struct mx_coverage_points *points, const struct mx_batch *row)
{
    if (mx_mark_dot_classes(points, row))
        mx_mark_dot_terms(points, row);
    if (mark_dot_specials(points, row))
        return;
    bool has_nonzero_product = false;
    for (size_t lane = 0; lane < row->section->ports[MX_X].lane_count; lane++) {
        struct mx_float a = mx_emu_decode_field(row, MX_X, lane),
                        b = mx_emu_decode_field(row, MX_Y, lane);
        if (b.significand)
            mx_mark_point(points, MX_GROUP_CODE_READ, mx_get_field(row, MX_X, 0, lane),
                          MX_VARIANT_OPERAND_A);
        if (a.significand)
            mx_mark_point(points, MX_GROUP_CODE_READ, mx_get_field(row, MX_Y, 0, lane),
                          MX_VARIANT_OPERAND_B);
        if (a.significand && b.significand)
            mx_mark_point(points, MX_GROUP_LANE_PRODUCT, lane,
                          get_sign_variant(a.is_negative != b.is_negative));
        has_nonzero_product = has_nonzero_product || (a.significand && b.significand);
    }
    const struct mx_port *out = &row->section->ports[MX_RESULT];
    size_t top_word = (size_t)(out->bit_width - 1) / 64;
    bool is_negative = mx_get_field(row, MX_RESULT, 0, top_word) >> (out->bit_width - 1) % 64 & 1;
    uint64_t low_word = mx_get_field(row, MX_RESULT, 0, 0);
    bool is_zero = out->type ? mx_is_zero(out->type, low_word) : low_word == 0;
    mx_mark_point(points, MX_GROUP_DOT_SUM, 0,
                  !has_nonzero_product ? MX_VARIANT_SUM_ALL_ZEROS
                  : is_zero            ? MX_VARIANT_SUM_CANCELLED
                  : is_negative        ? MX_VARIANT_SUM_NEGATIVE
                                       : MX_VARIANT_SUM_POSITIVE);
}

void mx_coverage_points_mark(struct mx_coverage_points *points, const struct mx_checker *checker,
                             const uint8_t *answer_statuses)
{
    static void (*const mark_functions[MX_OPERATION_COUNT])(const struct mx_coverage_points *,
                                                            const struct mx_batch *) = {
        [MX_ENCODE] = mark_encode,
        [MX_QUANTIZE] = mark_quantize,
        [MX_DEQUANTIZE] = mark_dequantize,
        [MX_DOT] = mark_dot};
    for (size_t index = 0; index < checker->expected.row_count; index++) {
        if (answer_statuses && answer_statuses[index] == MX_SKIPPED)
            continue;
        const struct mx_batch row = mx_batch_slice(&checker->expected, index, 1);
        struct mx_check_result check_result;
        mx_checker_check_expected(checker, index, &check_result);
        if (row.section->operation == MX_DOT)
            mx_mark_changed_port(points, &row);
        if (row.section->operation == MX_DECODE)
            mx_mark_point(points, MX_GROUP_CODE_READ, mx_get_field(&row, MX_X, 0, 0),
                          MX_VARIANT_OPERAND_A);
        else if (!check_result.is_unconstrained || row.section->operation == MX_DEQUANTIZE)
            mark_functions[row.section->operation](points, &row);
    }
}
