/* Converts the addends and results of dot products to and from doubles. */
#include "emu/vector/results.h"

#include <assert.h>

#include "emu/private.h"

struct dot_results BUILD_SYMBOL(make_results)(const struct mx_section *section, void *const *ports)
{
    struct dot_results results = {.batch = {.section = section},
                                  .type = section->ports[MX_RESULT].type};
    memcpy(results.batch.ports, ports, sizeof results.batch.ports);
    if (results.type) {
        assert(results.type->fraction_bits > 0);
        results.rounding = make_rounding(results.type, &section->keys, results.type->fraction_bits,
                                         section->keys.store_round, MX_SUM_IEEE);
        results.nan = mx_get_nan_code(results.type, &section->keys, false);
    }
    return results;
}

/* Scaled by the difference of their biases, a double has a narrower type's code in its top bits. */
vf64 BUILD_SYMBOL(load_addends)(const struct dot_results *results, size_t first, size_t count,
                                vi64 *fallback_mask)
{
    const struct mx_keys *keys = &results->batch.section->keys;
    const struct mx_type *type = results->type;
    if (!keys->addend || !type)
        return broadcast_f64(mx_has_hardware_accumulator(keys) ? 0.0 : -0.0);
    vu64 codes = {0};
    for (size_t lane = 0; lane < count; lane++)
        codes[lane] = mx_load_field(results->batch.ports[MX_ADDEND], (size_t)type->bit_width / 8,
                                    first + lane);
    vu64 magnitude_code = codes & mx_get_magnitude_mask(type),
         bits = magnitude_code << (52 - type->fraction_bits);
    vi64 is_finite = magnitude_code <= type->max_code;
    vf64 magnitude = select_f64(is_finite, (vf64)bits * mx_make_power_of_two(1023 - type->bias),
                                (vf64)(bits | (vu64)broadcast_f64(__builtin_inf())));
    *fallback_mask |= is_finite & (magnitude != 0) &
                      ((magnitude < mx_make_power_of_two(-MAX_ADDEND_EXPONENT)) |
                       (magnitude > mx_make_power_of_two(MAX_ADDEND_EXPONENT)));
    if (!mx_has_hardware_accumulator(keys) && keys->flush & MX_FLUSH_IN)
        magnitude = flush_f64(magnitude, results->rounding.min_normal);
    return (vf64)((vi64)magnitude | get_sign_f64((vf64)(codes << (64 - type->bit_width))));
}

void BUILD_SYMBOL(store_results)(const struct dot_results *results, size_t first, size_t count,
                                 vf64 values)
{
    const struct mx_type *type = results->type;
    if (results->batch.section->keys.zero_sign == MX_ZERO_POSITIVE)
        values += 0;
    vf64 magnitude = abs_f64(values);
    vu64 codes =
        (vu64)(magnitude * mx_make_power_of_two(type->bias - 1023)) >> (52 - type->fraction_bits);
    codes = (codes & mx_get_magnitude_mask(type)) |
            (vu64)get_sign_f64(values) >> (64 - type->bit_width);
    vu64 is_number = (vu64)(magnitude >= 0);
    codes = (is_number & codes) | (~is_number & results->nan);
    if (type->bit_width == 32 && count == F64_LANE_COUNT) {
        half_i32 words = __builtin_convertvector(codes, half_i32);
        memcpy((uint32_t *)results->batch.ports[MX_RESULT] + first, &words, sizeof words);
        return;
    }
    for (size_t lane = 0; lane < MX_MIN(count, F64_LANE_COUNT); lane++)
        mx_store_field(results->batch.ports[MX_RESULT], (size_t)type->bit_width / 8, first + lane,
                       codes[lane]);
}

void BUILD_SYMBOL(store_fixed)(const struct dot_results *results, size_t first, size_t count,
                               struct double_double sums, vi64 fallback_mask)
{
    for (size_t lane = 0; lane < count; lane++) {
        if (fallback_mask[lane])
            continue;
        struct mx_sum sum;
        mx_sum_init(&sum, MX_RNE);
        add_pair_to_sum(&sum, sums.high[lane], sums.low[lane]);
        mx_emu_finish_exact_dot(&results->batch, first + lane, &sum);
    }
}
