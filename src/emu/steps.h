/* Iteration over the lanes of each step of a hardware accumulator. */
#ifndef MX_EMU_STEPS_H
#define MX_EMU_STEPS_H

#include "format/section.h"
#include "numeric/float.h"

constexpr int MX_CDNA3_ADDER_BITS = 32;

/* The minimum alignment exponent of an element. */
MX_INLINE int mx_get_hardware_min_exponent(const struct mx_type *type, const struct mx_keys *keys)
{
    return keys->widen ? MX_MIN(mx_get_min_exponent(type), mx_get_min_exponent(&mx_types[MX_F16]))
                       : mx_get_min_exponent(type);
}

/* The leaves of the left subtree: a power of two, since adjacent pairs are added. */
MX_INLINE size_t mx_count_left_leaves(size_t leaf_count)
{
    return (size_t)1 << (mx_get_bit_length(leaf_count - 1) - 1);
}

/* Iterates over the first lane of each term, while lane < end. */
struct mx_step_iterator {
    size_t lane, end, stride;
    size_t run_end, run_length, gap; /* the other steps' lanes make a gap after each run */
};

MX_INLINE struct mx_step_iterator mx_step_begin(const struct mx_section *section,
                                                size_t instruction_lane, size_t step_index)
{
    const struct mx_accumulator *accumulator = &section->accumulator;
    size_t lane = instruction_lane + step_index * accumulator->run_length;
    size_t end = MX_MIN(instruction_lane + accumulator->step_length * accumulator->step_count,
                        section->ports[MX_X].lane_count);
    return (struct mx_step_iterator){.lane = lane,
                                     .end = end,
                                     .stride = (size_t)section->keys.group,
                                     .run_end = lane + accumulator->run_length,
                                     .run_length = accumulator->run_length,
                                     .gap =
                                         (accumulator->step_count - 1) * accumulator->run_length};
}

MX_INLINE void mx_step_advance(struct mx_step_iterator *step)
{
    step->lane += step->stride;
    while (step->gap && step->lane >= step->run_end) {
        step->lane += step->gap;
        step->run_end += step->gap + step->run_length;
    }
}

/* Restricts `step` to its odd-numbered or its even-numbered terms. */
MX_INLINE struct mx_step_iterator mx_step_select_parity(struct mx_step_iterator step, bool is_odd)
{
    if (is_odd)
        mx_step_advance(&step);
    step.stride *= 2;
    return step;
}

#endif
