/* The rules for wide values: decode and dequantize. */
#include "checker/context.h"
#include "checker/orders.h"
#include "model/model.h"
#include "numeric/magnitude.h"

void mx_check_decode(const struct mx_check_context *context)
{
    struct mx_field_comparison field = mx_get_field_comparison(context, MX_RESULT, 0);
    if (mx_is_nan(context->section->ports[MX_RESULT].type, field.expected))
        mx_check_nan(context, field, MX_RULE_DECODE);
    else
        mx_require_equal(context, field, MX_RULE_DECODE);
}

/* MX 5.1 does not define the result, but a smaller magnitude or the opposite sign is a mismatch. */
static bool is_overflow_result(const struct mx_type *out, struct mx_field_comparison field)
{
    const struct mx_type *limit_type = out->bit_width > 32 ? &mx_types[MX_F32] : out;
    bool is_inexact;
    uint64_t saturated_code = mx_float_truncate_to_code(
        out, mx_float_decode_absolute(limit_type, limit_type->max_code), &is_inexact);
    return field.actual == field.expected || mx_is_nan(out, field.actual) ||
           (mx_is_negative(out, field.actual) == mx_is_negative(out, field.expected) &&
            (mx_is_inf(out, field.actual) ||
             mx_get_magnitude(out, field.actual) == saturated_code));
}

void mx_check_dequantize(const struct mx_check_context *context)
{
    const struct mx_section *section = context->section;
    const struct mx_type *out = section->ports[MX_RESULT].type;
    bool has_nan_scale = mx_is_nan(section->ports[MX_X_SCALE].type,
                                   mx_get_field(context->expected, MX_X_SCALE, context->row, 0));
    bool is_pinned = section->keys.beyond_f32 != MX_BEYOND_ANY;
    int max_binade = MX_MIN(mx_get_max_exponent(out), mx_get_max_exponent(&mx_types[MX_F32]));
    uint64_t max_binade_first_code = (uint64_t)(max_binade + out->bias) << out->fraction_bits;
    size_t lane_count = section->ports[MX_RESULT].lane_count, beyond_f32_count = 0;
    struct mx_order_results order;
    bool has_order_choice = mx_find_closest_order(context, &order);
    for (size_t lane = context->first_lane; lane < context->end_lane; lane++) {
        struct mx_field_comparison field = mx_get_field_comparison(context, MX_RESULT, lane);
        if (has_order_choice) {
            struct mx_field_comparison deviation = field;
            field.expected = deviation.actual = order.codes[mx_get_element_code(context, lane)];
            mx_record_choice(context, deviation, order.choice, false);
        }
        bool is_large = (field.expected & mx_get_magnitude_mask(out)) >= max_binade_first_code;
        if (is_large && mx_is_nan(out, field.expected)) {
            mx_check_nan(context, field, has_nan_scale ? MX_RULE_NAN_SCALE : MX_RULE_VALUE);
        } else if (is_large && mx_model_is_beyond_f32(context->expected, context->row, lane)) {
            beyond_f32_count++;
            if (is_overflow_result(out, field) || is_pinned)
                mx_record_choice(context, field, MX_CHOICE_BEYOND_F32, is_pinned);
            else
                mx_record_mismatch(context, field, MX_RULE_VALUE);
        } else {
            mx_require_equal(context, field, MX_RULE_VALUE);
        }
    }
    context->result->can_skip = beyond_f32_count == lane_count && !is_pinned;
}
