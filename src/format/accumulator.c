/* Resolves and validates the accumulator's keys. */
#include "format/accumulator.h"

#include "base/memory.h"

struct mx_accumulator mx_resolve_accumulator(const struct mx_keys *keys)
{
    struct mx_accumulator accumulator = {0};
    size_t length = (size_t)keys->length, group = (size_t)keys->group;
    accumulator.step_length =
        keys->step == MX_ALL ? mx_ceil_divide(length, group) * group : (size_t)keys->step;
    accumulator.step_count = keys->steps == MX_ALL ? mx_ceil_divide(length, accumulator.step_length)
                                                   : (size_t)keys->steps;
    accumulator.run_length =
        keys->interleave == MX_NONE ? accumulator.step_length : (size_t)keys->interleave;
    if (MX_GET_FIXED_BITS(keys->out))
        return accumulator;
    accumulator.type = &mx_types[keys->sum_type == MX_SUM_F32 ? MX_F32 : keys->out];
    accumulator.kept_bits = keys->keep == MX_ALL ? accumulator.type->fraction_bits : keys->keep;
    return accumulator;
}

bool mx_check_accumulator(const struct mx_accumulator *accumulator, const struct mx_keys *keys,
                          const struct mx_port ports[MX_PORT_COUNT], struct mxref_error *error)
{
    bool has_scales = ports[MX_X_SCALE].lane_count || ports[MX_Y_SCALE].lane_count;
    size_t group = (size_t)keys->group;
    if (!accumulator->type)
        return MX_FAIL(error, "a fixed-point out is exact: use acc=exact or acc=any");
    if (accumulator->step_length % group || accumulator->run_length % group)
        return MX_FAIL(error, "group=%zu must divide step=%zu and interleave=%zu", group,
                       accumulator->step_length, accumulator->run_length);
    if (has_scales && keys->block % keys->group && keys->length > keys->block)
        return MX_FAIL(error, "group=%zu must divide block=%d: a group has one scale", group,
                       keys->block);
    if (accumulator->step_length % accumulator->run_length)
        return MX_FAIL(error, "interleave=%zu must divide step=%zu", accumulator->run_length,
                       accumulator->step_length);
    if (accumulator->step_length > (size_t)2 * MX_MAX_LENGTH / accumulator->step_count)
        return MX_FAIL(error, "step=%zu * steps=%zu exceeds the limit of %d",
                       accumulator->step_length, accumulator->step_count, 2 * MX_MAX_LENGTH);
    if (keys->join == MX_JOIN_TREE && accumulator->step_count != 1)
        return MX_FAIL(error, "join=tree spans the whole length and takes steps=1, not %zu",
                       accumulator->step_count);
    if (keys->join == MX_JOIN_CDNA3 && keys->window == MX_WINDOW_EXACT)
        return MX_FAIL(error, "join=cdna3 needs a window of 1 or more bits, not window=exact");
    if (keys->keep == MX_KEEP_EXACT && keys->join != MX_JOIN_LAST && keys->join != MX_JOIN_TREE)
        return MX_FAIL(error, "keep=exact needs join=last or tree, which round afterwards");
    if (accumulator->kept_bits > accumulator->type->fraction_bits)
        return MX_FAIL(error, "keep=%d is more than the %d fraction bits of %s",
                       accumulator->kept_bits, accumulator->type->fraction_bits,
                       accumulator->type->name);
    return true;
}
