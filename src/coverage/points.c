/* Declares, names and counts the coverage points that a section can reach. */
#include "coverage/points.h"

#include <stdio.h>
#include <stdlib.h>

#include "coverage/dot_crosses.h"
#include "numeric/float.h"

/* Masks of a group's variants. */
#define BIT(variant) (1U << MX_VARIANT_##variant)
constexpr unsigned ALL_VARIANTS = UINT_MAX;
constexpr unsigned EXACT_TIES = BIT(TIE_POSITIVE_EXACT) | BIT(TIE_NEGATIVE_EXACT);
constexpr unsigned POSITIVE_TIES =
    BIT(TIE_POSITIVE_BELOW) | BIT(TIE_POSITIVE_EXACT) | BIT(TIE_POSITIVE_ABOVE);
constexpr unsigned NEAR_OVERFLOWS = BIT(OVERFLOW_POSITIVE_NEAR) | BIT(OVERFLOW_NEGATIVE_NEAR);
constexpr unsigned FAR_OVERFLOWS = BIT(OVERFLOW_POSITIVE_FAR) | BIT(OVERFLOW_NEGATIVE_FAR);
constexpr unsigned INF_OVERFLOWS = BIT(OVERFLOW_POSITIVE_INF) | BIT(OVERFLOW_NEGATIVE_INF);
constexpr unsigned POSITIVE_OVERFLOWS =
    BIT(OVERFLOW_POSITIVE_NEAR) | BIT(OVERFLOW_POSITIVE_FAR) | BIT(OVERFLOW_POSITIVE_INF);

struct mx_coverage_point_name mx_format_point_name(size_t group, size_t index)
{
    const struct mx_point_axis *axes = mx_point_groups[group].axes;
    struct mx_coverage_point_name name = {""};
    size_t stride = axes[0].count * mx_count_variants(group);
    for (const struct mx_point_axis *axis = axes; axis < axes + MX_MAX_POINT_AXES && axis->count;
         axis++) {
        stride /= axis->count;
        const size_t value = index / stride % axis->count, length = strlen(name.text);
        char number[16];
        snprintf(number, sizeof number, axis->is_hex ? "%02x" : "%d",
                 axis->first_value + (int)value);
        const char *label = axis->labels ? axis->labels[value] : number, *separator = !length ? ""
                                                                                      : *axis->name
                                                                                          ? ", "
                                                                                      : *label ? " "
                                                                                               : "";
        snprintf(name.text + length, sizeof name.text - length, "%s%s%s%s", separator, axis->name,
                 *axis->name ? " " : "", label);
    }
    if (!*name.text)
        snprintf(name.text, sizeof name.text, "%s", mx_point_groups[group].name);
    return name;
}

void mx_declare_index(struct mx_coverage_points *points, enum mx_point_group_id group, size_t index)
{
    if (index == SIZE_MAX || points->has_failed)
        return;
    if (index >= points->counts[group]) {
        const size_t count = 2 * index + 1;
        uint8_t *states = mx_allocate(count, 1, points->error);
        points->has_failed = !states;
        if (!states)
            return;
        if (points->states[group])
            memcpy(states, points->states[group], points->counts[group]);
        free(points->states[group]);
        points->states[group] = states;
        points->counts[group] = count;
    }
    points->states[group][index] = MX_POINT_MISSED;
}

void mx_declare_variants(struct mx_coverage_points *points, enum mx_point_group_id group,
                         uint64_t number, size_t first_variant, size_t end_variant)
{
    for (size_t variant = first_variant; variant < end_variant; variant++)
        mx_declare_index(points, group, mx_get_variant_index(group, number, variant));
}

/* Makes the points in `variant_mask` reachable, for the numbers from `first` to `end` - 1. */
static void declare_points(struct mx_coverage_points *points, enum mx_point_group_id group,
                           uint64_t first, uint64_t end, unsigned variant_mask)
{
    for (uint64_t number = first; number < MX_MIN(end, MX_MAX_POINT_NUMBERS); number++)
        for (size_t variant = 0; variant < mx_count_variants(group); variant++)
            if (variant_mask >> variant & 1)
                mx_declare_variants(points, group, number, variant, variant + 1);
}

static bool is_representable(const struct mx_type *type, struct mx_float x)
{
    struct mx_float truncated =
        mx_float_round(x, type->fraction_bits, mx_get_min_exponent(type), MX_RTZ);
    return mx_float_get_binade(x) <= mx_get_max_exponent(type) &&
           mx_float_to_double(truncated) == mx_float_to_double(x);
}

/* The generator only samples the lanes of a longer case, so then only lane 0 has points. */
static size_t count_covered_lanes(const struct mx_section *section)
{
    return section->ports[MX_X].lane_count <= MX_MAX_POINT_NUMBERS ? section->ports[MX_X].lane_count
                                                                   : 1;
}

static void declare_rounding(struct mx_coverage_points *points)
{
    const struct mx_section *section = points->section;
    const struct mx_type *in = section->ports[MX_X].type, *type = section->ports[MX_RESULT].type;
    unsigned sign_mask = type->is_unsigned ? BIT(SIGN_POSITIVE) : ALL_VARIANTS;
    /* The only element of a block of one is its amax. */
    if (section->operation == MX_QUANTIZE && count_covered_lanes(section) < 2)
        return;
    for (uint64_t code = 0; code <= type->max_code; code++) {
        struct mx_float x = mx_float_decode(type, code);
        struct mx_float tie = mx_float_make(2 * x.significand + 1, x.exponent - 1);
        struct mx_float past_tie = mx_float_make(4 * x.significand + 3, x.exponent - 2);
        if (!mx_is_scaled_input_reachable(section, x))
            break;
        if (x.significand == 0 || is_representable(in, x))
            declare_points(points, MX_GROUP_CODE_WRITTEN, code, code + 1, sign_mask);
        if (code < type->max_code && is_representable(in, tie) &&
            mx_is_scaled_input_reachable(section, tie))
            declare_points(points, MX_GROUP_BOUNDARY, code, code + 1,
                           (is_representable(in, past_tie) ? ALL_VARIANTS : EXACT_TIES) &
                               (type->is_unsigned ? POSITIVE_TIES : ALL_VARIANTS));
    }
    declare_points(points, MX_GROUP_UNDERFLOW, 0, !type->lacks_zero, sign_mask);
}

static void declare_encode(struct mx_coverage_points *points)
{
    const struct mx_type *in = points->section->ports[MX_X].type;
    const struct mx_type *type = points->section->ports[MX_RESULT].type;
    unsigned magnitude_mask =
        INF_OVERFLOWS |
        (mx_get_max_exponent(in) >= mx_get_max_exponent(type) ? NEAR_OVERFLOWS : 0) |
        (mx_get_max_exponent(in) > mx_get_max_exponent(type) + 1 ? FAR_OVERFLOWS : 0);
    declare_points(points, MX_GROUP_OVERFLOW, 0, 1,
                   magnitude_mask & (type->is_unsigned ? POSITIVE_OVERFLOWS : ALL_VARIANTS));
    declare_points(points, MX_GROUP_SPECIAL_INPUT, 0, type->specials != MX_NO_SPECIALS,
                   ALL_VARIANTS);
}

static void declare_quantize(struct mx_coverage_points *points)
{
    const struct mx_section *section = points->section;
    const struct mx_type *in = section->ports[MX_X].type, *type = section->ports[MX_RESULT].type;
    const struct mx_type *scale = section->ports[MX_RESULT_SCALE].type;
    size_t lane_count = count_covered_lanes(section);
    declare_points(points, MX_GROUP_LANE_TIE, 0, lane_count > 1 ? lane_count : 0, ALL_VARIANTS);
    declare_points(points, MX_GROUP_LANE_SUBNORMAL, 0, lane_count > 1 ? lane_count : 0,
                   ALL_VARIANTS);
    declare_points(points, MX_GROUP_LANE_MAXIMUM, 0, lane_count, ALL_VARIANTS);
    declare_points(points, MX_GROUP_ZERO_BLOCK, 0, 1, ALL_VARIANTS);
    if (!scale->lacks_zero) {
        declare_points(points, MX_GROUP_SCALE_WRITTEN, 1, scale->max_code + 1, ALL_VARIANTS);
        return;
    }
    int offset = scale->bias - mx_get_max_exponent(type);
    int min_floor_code = mx_get_min_exponent(in) - in->fraction_bits + offset,
        max_code = (int)scale->max_code;
    uint64_t first = (uint64_t)MX_MAX(mx_get_min_exponent(in) + offset, 1);
    uint64_t end = (uint64_t)MX_MIN(mx_get_max_exponent(in) + offset, max_code) + 1;
    declare_points(points, MX_GROUP_LANE_SPECIAL, 0, lane_count, ALL_VARIANTS);
    declare_points(points, MX_GROUP_SCALE_WRITTEN, first, end, ALL_VARIANTS);
    declare_points(points, MX_GROUP_SCALE_EDGE, first, end, ALL_VARIANTS);
    declare_points(points, MX_GROUP_SCALE_CLAMP, 0, min_floor_code < 0, ALL_VARIANTS);
}

static unsigned get_class_mask(const struct mx_type *type)
{
    return BIT(CLASS_POSITIVE) | (type->is_unsigned ? 0 : BIT(CLASS_NEGATIVE)) |
           (type->is_integer || type->lacks_zero ? 0 : BIT(CLASS_SUBNORMAL)) |
           (type->specials == MX_IEEE_SPECIALS ? BIT(CLASS_INF) : 0) |
           (type->specials ? BIT(CLASS_NAN) : 0);
}

static void declare_dequantize(struct mx_coverage_points *points)
{
    const struct mx_port *ports = points->section->ports;
    uint64_t code_count = UINT64_C(1) << ports[MX_X].bit_width;
    declare_points(points, MX_GROUP_CODE_READ, 0, code_count, BIT(OPERAND_A));
    declare_points(points, MX_GROUP_SCALE_READ, 0, UINT64_C(1) << ports[MX_X_SCALE].bit_width,
                   ALL_VARIANTS);
    declare_points(points, MX_GROUP_END_SCALE_CODE, 0, code_count, ALL_VARIANTS);
    declare_points(points, MX_GROUP_LANE_CLASS, 0, count_covered_lanes(points->section),
                   get_class_mask(ports[MX_X].type));
    declare_points(points, MX_GROUP_NAN_SCALE, 0, 1, ALL_VARIANTS);
}

static void declare_dot(struct mx_coverage_points *points)
{
    const struct mx_port *ports = points->section->ports;
    const struct mx_type *a = ports[MX_X].type, *b = ports[MX_Y].type;
    for (uint64_t code = 0; code < MX_MAX_POINT_NUMBERS; code++) {
        bool is_in_a = a->bit_width <= 8 && code >> a->bit_width == 0 && mx_is_finite(a, code);
        bool is_in_b = b->bit_width <= 8 && code >> b->bit_width == 0 && mx_is_finite(b, code);
        declare_points(points, MX_GROUP_CODE_READ, code, code + 1,
                       (is_in_a ? BIT(OPERAND_A) : 0) | (is_in_b ? BIT(OPERAND_B) : 0));
    }
    bool has_inf = a->specials == MX_IEEE_SPECIALS || b->specials == MX_IEEE_SPECIALS;
    size_t lane_count = count_covered_lanes(points->section);
    declare_points(points, MX_GROUP_LANE_PRODUCT, 0, lane_count,
                   a->is_unsigned && b->is_unsigned ? BIT(SIGN_POSITIVE) : ALL_VARIANTS);
    declare_points(points, MX_GROUP_DOT_SUM, 0, 1,
                   lane_count > 1 ? ALL_VARIANTS : ~BIT(SUM_CANCELLED));
    if (!ports[MX_RESULT].type && !ports[MX_RESULT_FLAG].lane_count)
        return;
    declare_points(points, MX_GROUP_NAN_SCALE, 0,
                   MX_MIN(MX_MAX(ports[MX_X_SCALE].lane_count, ports[MX_Y_SCALE].lane_count), 1),
                   ALL_VARIANTS);
    declare_points(points, MX_GROUP_DOT_SPECIAL, 0, 1,
                   has_inf ? (lane_count > 1 ? ALL_VARIANTS : ~BIT(DOT_INF_MINUS_INF))
                           : (a->specials || b->specials ? BIT(DOT_NAN) : 0));
}

bool mx_coverage_points_init(struct mx_coverage_points *points, const struct mx_section *section,
                             struct mxref_error *error)
{
    *points = (struct mx_coverage_points){.section = section, .error = error};
    if (mx_operations[section->operation].is_narrowing)
        declare_rounding(points);
    switch (section->operation) {
    case MX_DECODE:
        declare_points(points, MX_GROUP_CODE_READ, 0, UINT64_C(1) << section->ports[MX_X].bit_width,
                       BIT(OPERAND_A));
        break;
    case MX_ENCODE:
        declare_encode(points);
        break;
    case MX_QUANTIZE:
        declare_quantize(points);
        mx_declare_block_points(points);
        mx_declare_element_points(points);
        break;
    case MX_DEQUANTIZE:
        declare_dequantize(points);
        mx_declare_product_points(points);
        break;
    case MX_DOT:
        declare_dot(points);
        mx_declare_dot_crosses(points);
        break;
    case MX_OPERATION_COUNT:
        break;
    }
    points->error = nullptr;
    return !points->has_failed;
}

void mx_coverage_points_free(struct mx_coverage_points *points)
{
    for (size_t group = 0; group < MX_POINT_GROUP_COUNT; group++)
        free(points->states[group]);
}

size_t mx_coverage_points_count(const struct mx_coverage_points *points, size_t group,
                                enum mx_point_state state)
{
    size_t count = 0;
    for (size_t i = 0; i < points->counts[group]; i++)
        count += points->states[group][i] == state;
    return count;
}
