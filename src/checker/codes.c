/* The rules for a narrow code: encode's result, or an element of a quantized block. */
#include "checker/context.h"
#include "emu/row.h"
#include "model/model.h"
#include "numeric/magnitude.h"

void mx_check_nan(const struct mx_check_context *context, struct mx_field_comparison field,
                  enum mx_rule rule)
{
    const struct mx_type *type = context->section->ports[MX_RESULT].type;
    bool has_one_nan = type->specials == MX_MINUS_ZERO_IS_NAN || type->fraction_bits == 0;
    if (!mx_is_nan(type, field.actual))
        mx_record_mismatch(context, field, rule);
    else if (!has_one_nan)
        mx_record_choice(context, field, MX_CHOICE_WHICH_NAN, context->section->keys.nan != MX_ANY);
}

/* The model's code for `lane` with `key` set to `value`. */
static uint64_t compute_element_with_key(const struct mx_check_context *context, size_t lane,
                                         uint64_t scale, const struct mx_key *key, int value)
{
    struct mx_section section = *context->section;
    struct mx_batch batch = *context->expected;
    mx_key_set(&section.keys, key, value);
    batch.section = &section;
    return mx_model_compute_element(&batch, context->row, lane, scale, 0);
}

/* Prefilter: true if the binade of input / scale alone shows overflow in every rounding mode. */
static bool is_binades_out_of_range(const struct mx_check_context *context, uint64_t input,
                                    uint64_t scale)
{
    const struct mx_port *ports = context->section->ports;
    if (mx_is_inf(ports[MX_X].type, input))
        return true;
    int binade = mx_float_get_binade(mx_float_decode_absolute(ports[MX_X].type, input));
    if (ports[MX_RESULT_SCALE].lane_count)
        binade -= mx_float_get_binade(mx_float_decode_absolute(ports[MX_RESULT_SCALE].type, scale));
    return binade > mx_get_max_exponent(ports[MX_RESULT].type);
}

static bool is_overflow_code(const struct mx_type *type, uint64_t code, bool is_negative)
{
    return type->specials == MX_IEEE_SPECIALS
               ? code == mx_apply_sign(type, is_negative, type->max_code + 1)
               : mx_is_nan(type, code);
}

/* Checks an overflow that may either saturate or not. Returns false if this is not such a case. */
static bool try_check_overflow_choice(const struct mx_check_context *context,
                                      struct mx_field_comparison field, uint64_t input,
                                      uint64_t scale)
{
    const struct mx_keys *keys = &context->section->keys;
    const struct mx_type *input_type = context->section->ports[MX_X].type;
    const struct mx_type *type = context->section->ports[MX_RESULT].type;
    bool is_negative = mx_is_negative(input_type, input);
    /* Only MX 1.0 lets Inf reach an element, and it specifies clamping only for normal numbers. */
    bool is_inf_in_block = context->section->operation == MX_QUANTIZE &&
                           mx_is_inf(input_type, input) && keys->overflow == MX_SAT &&
                           keys->nonfinite_scale == MX_ANY;
    bool is_directed_overflow =
        keys->overflow == MX_OVF && mx_is_directed(keys->round) &&
        mx_is_finite(input_type, input) &&
        (is_binades_out_of_range(context, input, scale) ||
         !mx_is_finite(type,
                       compute_element_with_key(context, field.lane, scale,
                                                MX_GET_KEY(directed_overflow), MX_DIRECTED_OVF)));
    if (!is_inf_in_block && !is_directed_overflow)
        return false;
    bool overflows = is_overflow_code(type, field.actual, is_negative);
    if (!overflows && field.actual != mx_apply_sign(type, is_negative, type->max_code)) {
        mx_record_mismatch(context, field, MX_RULE_OVERFLOW);
        return true;
    }
    if (mx_is_nan(type, field.actual)) {
        struct mx_field_comparison nan_field = field;
        nan_field.expected = mx_get_nan_code(type, keys, is_negative);
        mx_check_nan(context, nan_field, MX_RULE_OVERFLOW);
        if (mx_is_nan(type, field.expected))
            field.actual = field.expected;
    }
    mx_record_choice(context, field,
                     is_directed_overflow ? MX_CHOICE_DIRECTED_OVERFLOW : MX_CHOICE_NONFINITE_SCALE,
                     is_directed_overflow && keys->directed_overflow != MX_DIRECTED_ANY);
    return true;
}

/* Checks a field whose expected magnitude is max_code or above. */
static void check_max_magnitude(const struct mx_check_context *context,
                                struct mx_field_comparison field, uint64_t input, uint64_t scale)
{
    const struct mx_type *type = context->section->ports[MX_RESULT].type;
    uint64_t min_integer_code = mx_get_sign_bit(type);
    if (type->specials != MX_NO_SPECIALS && try_check_overflow_choice(context, field, input, scale))
        return;
    if (mx_is_nan(type, field.expected))
        mx_check_nan(context, field, MX_RULE_OVERFLOW);
    else if (type->is_integer && mx_is_negative(type, field.expected) &&
             (field.actual == min_integer_code || field.actual == min_integer_code + 1) &&
             (is_binades_out_of_range(context, input, scale) ||
              compute_element_with_key(context, field.lane, scale, MX_GET_KEY(int8_min),
                                       MX_INT8_FULL) == min_integer_code))
        mx_record_choice(context, field, MX_CHOICE_INT8_MIN,
                         context->section->keys.int8_min != MX_INT8_ANY);
    else
        mx_require_equal(context, field, MX_RULE_OVERFLOW);
}

/* Selects the rule to report. Only a case's first mismatch is reported, so others need no work. */
static enum mx_rule select_rounding_rule(const struct mx_check_context *context,
                                         struct mx_field_comparison field, uint64_t scale)
{
    const struct mx_type *type = context->section->ports[MX_RESULT].type;
    if (context->result->mismatch_count > 0)
        return MX_RULE_ROUNDING;
    const struct mx_type *scale_type = context->section->ports[MX_RESULT_SCALE].type;
    const struct mx_batch row = mx_batch_slice(context->expected, context->row, 1);
    struct mx_float scaled_input = mx_compute_scaled_input(
        &row, field.lane,
        scale_type ? mx_float_decode(scale_type, scale) : mx_float_make_power_of_two(0));
    const bool is_nearest = !mx_is_directed(context->section->keys.round) &&
                            !mx_is_stochastic(context->section->keys.round);
    uint64_t actual = mx_get_magnitude(type, field.actual),
             expected = mx_get_magnitude(type, field.expected);
    if (is_nearest && mx_float_is_tie(scaled_input, type) &&
        MX_MAX(actual, expected) - MX_MIN(actual, expected) == 1 &&
        MX_MIN(actual, expected) ==
            mx_emu_encode_nearest_magnitude(mx_float_round(scaled_input, type->fraction_bits,
                                                           mx_get_min_exponent(type), MX_RTZ),
                                            type))
        return MX_RULE_TIE;
    return mx_is_subnormal(type, field.expected) || mx_is_zero(type, field.expected)
               ? MX_RULE_SUBNORMAL
               : MX_RULE_ROUNDING;
}

/* The field is passed as scalars: a struct argument would go through memory and stall each call. */
void mx_check_code(const struct mx_check_context *context, size_t lane, uint64_t expected,
                   uint64_t actual, uint64_t scale)
{
    const struct mx_field_comparison field = {
        .port = MX_RESULT, .lane = lane, .expected = expected, .actual = actual};
    const struct mx_keys *keys = &context->section->keys;
    const struct mx_type *input_type = context->section->ports[MX_X].type;
    const struct mx_type *type = context->section->ports[MX_RESULT].type;
    uint64_t input = mx_get_field(context->expected, MX_X, context->row, field.lane);
    if (mx_is_nan(input_type, input) && type->specials == MX_NO_SPECIALS)
        mx_record_choice(context, field, MX_CHOICE_NAN_TO, keys->nan_to != MX_ANY);
    else if (mx_is_nan(input_type, input))
        mx_check_nan(context, field, MX_RULE_NAN);
    else if (mx_get_magnitude(type, field.expected) >= type->max_code ||
             !mx_is_finite(type, field.expected))
        check_max_magnitude(context, field, input, scale);
    else if (mx_has_unspecified_zero_sign(type) && mx_is_zero(type, field.expected) &&
             mx_is_zero(type, field.actual))
        mx_record_choice(context, field, MX_CHOICE_ZERO_SIGN, keys->zero_sign != MX_ZERO_ANY);
    else if (field.actual != field.expected)
        mx_record_mismatch(context, field, select_rounding_rule(context, field, scale));
}

/* Whether the input is negative, or is a zero that the unsigned result type cannot encode. */
static bool has_no_unsigned_code(const struct mx_check_context *context)
{
    const struct mx_type *input_type = context->section->ports[MX_X].type;
    uint64_t input = mx_get_field(context->expected, MX_X, context->row, 0);
    bool is_flushed =
        context->section->keys.flush & MX_FLUSH_IN && mx_is_subnormal(input_type, input);
    if (is_flushed || mx_is_zero(input_type, input))
        return context->section->ports[MX_RESULT].type->lacks_zero;
    return mx_is_negative(input_type, input) && !mx_is_nan(input_type, input);
}

void mx_check_encode(const struct mx_check_context *context)
{
    const struct mx_type *type = context->section->ports[MX_RESULT].type;
    struct mx_field_comparison field = mx_get_field_comparison(context, MX_RESULT, 0);
    int unsigned_input = context->section->keys.unsigned_input;
    if (!type->is_unsigned || unsigned_input == MX_UNSIGNED_MAGNITUDE ||
        !has_no_unsigned_code(context))
        mx_check_code(context, 0, field.expected, field.actual, 0);
    else if (unsigned_input == MX_UNSIGNED_NAN)
        mx_check_nan(context, field, MX_RULE_PINNED);
    else
        mx_mark_unconstrained(context, field, MX_CHOICE_UNSIGNED_INPUT);
    if (context->result->choice_mask & UINT32_C(1) << MX_CHOICE_NAN_TO)
        mx_mark_unconstrained(context, field, MX_CHOICE_NAN_TO);
}
