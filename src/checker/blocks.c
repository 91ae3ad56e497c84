/* The rules for a quantized block: first its scale, then its elements under the DUT's scale. */
#include <string.h>

#include "checker/context.h"
#include "checker/nvfp4.h"
#include "emu/row.h"
#include "model/model.h"
#include "numeric/magnitude.h"

static inline uint64_t find_max_masked_field(const void *values, size_t field_size,
                                             size_t lane_count, uint64_t mask)
{
    uint64_t max_code = 0;
    for (size_t lane = 0; lane < lane_count; lane++)
        max_code = MX_MAX(max_code, mx_load_field(values, field_size, lane) & mask);
    return max_code;
}

/* The largest magnitude code among the inputs: beyond max_code if any is NaN or Inf. */
static uint64_t find_amax_code(const struct mx_check_context *context)
{
    const struct mx_port *port = &context->section->ports[MX_X];
    const void *values = mx_get_row(context->expected, MX_X, context->row);
    uint64_t mask = mx_get_magnitude_mask(port->type);
    uint64_t max_code =
        port->field_size == 2   ? find_max_masked_field(values, 2, port->lane_count, mask)
        : port->field_size == 4 ? find_max_masked_field(values, 4, port->lane_count, mask)
                                : find_max_masked_field(values, 8, port->lane_count, mask);
    bool is_flushed =
        context->section->keys.flush & MX_FLUSH_IN && mx_is_subnormal(port->type, max_code);
    return is_flushed ? 0 : max_code;
}

/* For scale=search: whether `other_scale` gives the same quantization error as `best_scale`. */
static bool has_equal_error(const struct mx_check_context *context, uint64_t best_scale,
                            uint64_t other_scale)
{
    return other_scale != best_scale &&
           other_scale <= context->section->ports[MX_RESULT_SCALE].type->max_code &&
           mx_model_has_equal_error(context->expected, context->row, best_scale, other_scale);
}

static void check_power_of_two_scale(const struct mx_check_context *context,
                                     struct mx_field_comparison field)
{
    const struct mx_keys *keys = &context->section->keys;
    const struct mx_type *type = context->section->ports[MX_RESULT_SCALE].type;
    /* Under MX 1.1 a scale below the range must be clamped, so only MX 1.0 has `tiny-scale`. */
    bool may_be_out_of_range =
        field.expected >= type->max_code || (field.expected == 0 && keys->spec == MX_SPEC_1_0);
    long exponent =
        may_be_out_of_range ? mx_model_compute_scale_exponent(context->expected, context->row) : 0;
    if (exponent > mx_get_max_exponent(type)) {
        mx_record_choice(context, field, MX_CHOICE_HUGE_SCALE, keys->huge_scale != MX_HUGE_ANY);
        context->result->can_skip = keys->huge_scale == MX_HUGE_ANY;
    } else if (exponent < mx_get_min_exponent(type)) {
        mx_record_choice(context, field, MX_CHOICE_TINY_SCALE, false);
        context->result->can_skip = true;
    } else if (keys->scale == MX_SEARCH &&
               (field.actual != field.expected
                    ? has_equal_error(context, field.expected, field.actual)
                    : has_equal_error(context, field.expected, field.expected + 1) ||
                          has_equal_error(context, field.expected, field.expected - 1))) {
        mx_record_choice(context, field, MX_CHOICE_EQUAL_ERROR, false);
    } else {
        mx_require_equal(context, field, field.expected == 0 ? MX_RULE_SCALE_CLAMP : MX_RULE_SCALE);
    }
}

/* NaN or Inf may propagate to an NVFP4 scale, saturate it, or be left out of the amax. */
static void check_nonfinite_float_scale(const struct mx_check_context *context,
                                        struct mx_field_comparison field)
{
    const struct mx_port *input_port = &context->section->ports[MX_X];
    const struct mx_type *type = context->section->ports[MX_RESULT_SCALE].type;
    if (mx_is_nan(type, field.actual) || field.actual == type->max_code)
        return;
    uint64_t amax = 0;
    for (size_t lane = 0; lane < input_port->lane_count; lane++) {
        uint64_t input = mx_get_field(context->expected, MX_X, context->row, lane);
        if (mx_float_is_regular(
                mx_emu_read_input(context->expected, context->row * input_port->lane_count + lane)))
            amax = MX_MAX(amax, mx_get_magnitude(input_port->type, input));
    }
    if (amax > 0)
        mx_check_float_scale(context, field, amax);
    else if (field.actual > type->max_code)
        mx_record_mismatch(context, field, MX_RULE_NVFP4_SCALE);
}

static void check_nonfinite_scale(const struct mx_check_context *context,
                                  struct mx_field_comparison field)
{
    const struct mx_keys *keys = &context->section->keys;
    const struct mx_format *format = &mx_formats[keys->format];
    if (format->is_standard && keys->spec == MX_SPEC_1_1) {
        mx_require_equal(context, field, MX_RULE_NAN_BLOCK);
    } else if (keys->nonfinite_scale != MX_ANY) {
        mx_require_equal(context, field, MX_RULE_PINNED);
    } else {
        if (!format->is_standard)
            check_nonfinite_float_scale(context, field);
        mx_record_choice(context, field, MX_CHOICE_NONFINITE_SCALE, false);
        context->result->can_skip = true;
    }
}

static void check_scale(const struct mx_check_context *context, struct mx_field_comparison field)
{
    const struct mx_section *section = context->section;
    const struct mx_format *format = &mx_formats[section->keys.format];
    uint64_t amax = find_amax_code(context);
    if (!mx_has_valid_tensor_scale(context))
        mx_check_invalid_tensor_scale(context, field, amax);
    else if (amax > section->ports[MX_X].type->max_code)
        check_nonfinite_scale(context, field);
    else if (amax == 0 && mx_is_nan(format->scale, field.actual))
        mx_record_mismatch(context, field, MX_RULE_ZERO_BLOCK);
    else if (amax == 0)
        mx_record_choice(context, field, MX_CHOICE_ZERO_SCALE, section->keys.zero_scale != MX_ANY);
    else if (mx_has_float_scale(format))
        mx_check_float_scale(context, field, amax);
    else
        check_power_of_two_scale(context, field);
}

/*
 * The expected element under a scale that is not the model's. Once the case has failed, the result
 * no longer affects the verdict, so the faster emulator computes it.
 */
static uint64_t compute_element_under_scale(const struct mx_check_context *context, size_t lane,
                                            uint64_t scale)
{
    const struct mx_section *section = context->section;
    if (!context->result->mismatch_count)
        return mx_model_compute_element(context->expected, context->row, lane, scale, 0);
    const struct mx_batch row = mx_batch_slice(context->expected, context->row, 1);
    return mx_emu_encode_value(
        mx_compute_scaled_input(&row, lane,
                                mx_float_decode(section->ports[MX_RESULT_SCALE].type, scale)),
        section->ports[MX_RESULT].type, &section->keys, mx_emu_read_random_word(&row, lane));
}

/* Under a NaN scale, or NVFP4's zero scale, the element codes do not affect the decoded values. */
static void check_unused_elements(const struct mx_check_context *context, uint64_t expected,
                                  bool is_pinned)
{
    for (size_t lane = 0; lane < context->section->ports[MX_RESULT].lane_count; lane++) {
        struct mx_field_comparison field = mx_get_field_comparison(context, MX_RESULT, lane);
        field.expected = expected;
        mx_record_choice(context, field, MX_CHOICE_NAN_CODES, is_pinned);
    }
}

/*
 * Fast path: returns true if the elements equal the model's and no choice but the sign of a zero
 * applies to them. Otherwise the caller must check each lane.
 */
static bool try_check_identical_elements(const struct mx_check_context *context)
{
    const struct mx_keys *keys = &context->section->keys;
    const struct mx_port *port = &context->section->ports[MX_RESULT];
    const uint8_t *expected = mx_get_row(context->expected, MX_RESULT, context->row);
    if (keys->overflow != MX_SAT || keys->spec != MX_SPEC_1_1 ||
        memcmp(expected, mx_get_row(context->actual, MX_RESULT, context->row), port->lane_count) !=
            0)
        return false;
    int sign_bit = (int)mx_get_sign_bit(port->type);
    if (port->type->is_integer) /* sign_bit + 1 is -127 in INT8, where `int8-min` may apply */
        return !memchr(expected, sign_bit + 1, port->lane_count);
    if (mx_has_unspecified_zero_sign(port->type) && keys->zero_sign == MX_ZERO_ANY &&
        (memchr(expected, 0, port->lane_count) || memchr(expected, sign_bit, port->lane_count)))
        context->result->choice_mask |= UINT32_C(1) << MX_CHOICE_ZERO_SIGN;
    return true;
}

void mx_check_quantize(const struct mx_check_context *context)
{
    const struct mx_keys *keys = &context->section->keys;
    const struct mx_format *format = &mx_formats[keys->format];
    struct mx_field_comparison scale = mx_get_field_comparison(context, MX_RESULT_SCALE, 0);
    check_scale(context, scale);
    if (context->result->mismatch_count || context->result->is_unconstrained)
        return;
    if (mx_is_nan(format->scale, scale.actual)) {
        bool is_pinned = keys->nan_codes != MX_ANY;
        check_unused_elements(context, is_pinned ? (uint64_t)keys->nan_codes : 0, is_pinned);
        return;
    }
    if (mx_is_zero(format->scale, scale.actual)) {
        check_unused_elements(context, 0, false);
        return;
    }
    bool has_tolerance =
        mx_has_float_scale(format) && mx_has_quotient_tolerance(context, scale.actual);
    if (!has_tolerance && scale.actual == scale.expected && keys->nonfinite_scale == MX_ANY &&
        try_check_identical_elements(context))
        return;
    for (size_t lane = context->first_lane; lane < context->end_lane; lane++) {
        struct mx_field_comparison field = mx_get_field_comparison(context, MX_RESULT, lane);
        if (scale.actual != scale.expected)
            field.expected = compute_element_under_scale(context, lane, scale.actual);
        if (has_tolerance)
            mx_check_quotient(context, field, scale.actual);
        else
            mx_check_code(context, lane, field.expected, field.actual, scale.actual);
    }
}
