/* One exact dot product, with its terms distributed over the lanes. */
#include "emu/private.h"
#include "emu/vector/columns.h"
#include "emu/vector/doubles.h"

MX_INLINE vf32 load_elements(const struct dot_operand *operand, size_t index)
{
    return decode_lanes(
        &operand->element_decoder, operand->element_decoder.layout,
        load_lanes(operand->elements + index * operand->field_size, operand->field_size));
}

MX_INLINE double load_scale(const struct dot_operand *operand, size_t index)
{
    return operand->scale
               ? mx_float_to_double(mx_float_decode(operand->scale, operand->scales[index]))
               : 1;
}

static bool add_products(const struct mx_batch *batch, struct mx_sum *sum)
{
    const struct dot_operand x = BUILD_SYMBOL(make_operand)(batch->section, batch->ports, MX_X, 0);
    const struct dot_operand y = BUILD_SYMBOL(make_operand)(batch->section, batch->ports, MX_Y, 0);
    const double down_factor = mx_make_power_of_two(-batch->section->keys.down_scale);
    struct double_double sums[2] = {{broadcast_f64(-0.0), broadcast_f64(0)},
                                    {broadcast_f64(-0.0), broadcast_f64(0)}};
    vi64 fallback_mask = {0};
    for (size_t block_index = 0, index = 0; index < x.length; block_index++) {
        const double scales =
            load_scale(&x, block_index) * load_scale(&y, block_index) * down_factor;
        for (size_t end = MX_MIN(index + x.block_size, x.length); index < end;
             index += LANE_COUNT) {
            const vf32 a = load_elements(&x, index), b = load_elements(&y, index);
            UNROLLED
            for (int half = 0; half < 2; half++)
                sums[half] = add_to_pair(
                    sums[half], widen_f32(a, half) * widen_f32(b, half) * scales, &fallback_mask);
        }
    }
    const struct double_double total = add_to_pair(sums[0], sums[1].high, &fallback_mask);
    const vf64 low = add_checked(total.low, sums[1].low, &fallback_mask);
    for (size_t lane = 0; lane < F64_LANE_COUNT; lane++)
        add_pair_to_sum(sum, total.high[lane], low[lane]);
    return !pack_mask_i64(fallback_mask);
}

void BUILD_SYMBOL(compute_single_dot)(const struct mx_batch *batch)
{
    const struct mx_keys *keys = &batch->section->keys;
    struct mx_sum sum;
    mx_sum_init(&sum, MX_RNE);
    if (!mx_has_hardware_accumulator(keys) && !keys->tensor_scale &&
        keys->block % LANE_COUNT == 0 && keys->length % LANE_COUNT == 0 &&
        add_products(batch, &sum))
        mx_emu_finish_exact_dot(batch, 0, &sum);
    else
        mx_emu_compute_dot(batch);
}
