/* Resolves keys into a context. Free choices default as docs/conformance.md lists them. */
#include "model/context.h"

static uint64_t get_pinned_code(int pin, uint64_t default_code)
{
    return mx_is_named_value(pin) ? default_code : (uint64_t)pin;
}

static struct mx_dot_parameters resolve_dot_keys(const struct mx_keys *keys,
                                                 const struct mx_accumulator *shape)
{
    return (struct mx_dot_parameters){
        .block_size = (size_t)keys->block,
        .down_scale = keys->down_scale,
        .is_exact = !mx_has_hardware_accumulator(keys), /* `sum`, MX 6.1: the exact sum */
        .shape = *shape,
        .group_size = (size_t)keys->group,
        .window_bits = keys->window,
        .window_floor = keys->window_floor == MX_NONE ? MX_NO_EXPONENT : keys->window_floor,
        .cut = keys->cut,
        .sum_round = keys->sum_round,
        .add_round = keys->add_round,
        .join = keys->join,
        .sum_overflow = keys->sum_overflow,
        .widens_elements = keys->widen,
        .rounds_scales = keys->round_scales,
        .aligns_zeros = keys->zeros_align,
    };
}

struct mx_model_context mx_model_resolve_keys(const struct mx_keys *keys,
                                              const struct mx_accumulator *shape)
{
    const struct mx_format *format = &mx_formats[keys->format];
    const uint64_t nan_scale_code = mx_get_quiet_nan(format->scale);
    return (struct mx_model_context){
        .format = format,
        .round = keys->round,
        .store_round = keys->store_round,
        .random_bits = keys->random_bits,
        .overflow = keys->overflow,
        .flushes_inputs = keys->flush & MX_FLUSH_IN,
        .flushes_results = keys->flush & MX_FLUSH_OUT,
        .scale_rule = keys->scale,
        .threshold = keys->threshold,
        .tensor_scale = keys->tensor_scale,
        .dot = resolve_dot_keys(keys, shape),

        /* `which-nan`, OFP8 5.2.1: the quiet NaN. `nan-to`, MX 5.3: zero. */
        .nan = {.nan = keys->nan == MX_ANY ? MX_NAN_QUIET : keys->nan,
                .nan_to = keys->nan_to == MX_ANY ? MX_NAN_TO_ZERO : keys->nan_to},
        /* `zero-sign`, no clause: the input's sign; in a sum, IEEE 754's. */
        .has_positive_zero = keys->zero_sign == MX_ZERO_POSITIVE,
        /* `int8-min`, MX 5.3.4: -127. */
        .uses_int8_min = keys->int8_min == MX_INT8_FULL,
        /* `directed-overflow`, no clause: as IEEE 754. */
        .directed_overflow =
            keys->directed_overflow == MX_DIRECTED_ANY ? MX_DIRECTED_IEEE : keys->directed_overflow,
        /* `unsigned-input`, no clause: the magnitude's code. */
        .is_unsigned_input_nan = keys->unsigned_input == MX_UNSIGNED_NAN,
        /* `nan-codes`, MX 5.1: 00. */
        .nan_block_element_code = get_pinned_code(keys->nan_codes, 0),
        /* `zero-scale`, MX 1.1, 6.3: 00. */
        .zero_scale_code = get_pinned_code(keys->zero_scale, 0),
        /* `huge-scale`, MX 1.1, 6.3: fe. */
        .huge_scale_code =
            keys->huge_scale == MX_HUGE_NAN ? nan_scale_code : format->scale->max_code,
        /* `nonfinite-scale`, no clause: the NaN scale. */
        .nonfinite_scale_code = get_pinned_code(keys->nonfinite_scale, nan_scale_code),
        .ignores_nonfinite = keys->nonfinite_scale == MX_NONFINITE_IGNORED,
        /* `least-scale`, from practice: no change. */
        .min_scale_code = get_pinned_code(keys->least_scale, 0),
        /* From practice. `near-boundary`: the exact quotient. `product-order`: p f32(s t). */
        .order = keys->order == MX_ORDER_ANY ? MX_ORDER_EXACT : keys->order,
        /* `beyond-f32`, MX 5.1: rounded as IEEE 754. */
        .saturates_beyond_f32 = keys->beyond_f32 == MX_BEYOND_SAT,
    };
}
