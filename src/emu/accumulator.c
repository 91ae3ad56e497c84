/* The scalar path's hardware accumulator, for any keys and any values. */
#include "emu/private.h"

#include "emu/steps.h"

constexpr int CACHED_TERM_COUNT = 64; /* per step; later terms are computed twice */

static const struct mx_accumulator *get_accumulator(const struct mx_emu_terms *terms)
{
    return &terms->batch->section->accumulator;
}

static int apply_window_floor(const struct mx_keys *keys, int max_exponent)
{
    return keys->window_floor == MX_NONE ? max_exponent : MX_MAX(max_exponent, keys->window_floor);
}

/*
 * add_products, add_groups and add_step add a step's terms to `sum`, cutting both to `window` bits.
 * They return the largest alignment exponent, which is at least `max_exponent`.
 */
static int add_products(struct mx_sum *sum, struct mx_emu_terms *terms,
                        struct mx_step_iterator step, int max_exponent)
{
    const struct mx_keys *keys = terms->keys;
    struct mx_float cached[CACHED_TERM_COUNT];
    size_t cached_count = 0;
    struct mx_step_iterator uncached = step;
    for (; step.lane < step.end; mx_step_advance(&step)) {
        struct mx_emu_term term = mx_emu_terms_compute_product(terms, step.lane);
        max_exponent = MX_MAX(max_exponent, term.alignment);
        if (cached_count < CACHED_TERM_COUNT) {
            cached[cached_count++] = term.value;
            uncached.lane = step.lane;
            uncached.run_end = step.run_end;
        }
    }
    int quantum_exponent = max_exponent - keys->window;
    mx_sum_round_to_quantum(sum, quantum_exponent, keys->cut);
    for (size_t i = 0; i < cached_count; i++)
        mx_sum_add(sum, mx_float_round_to_quantum(cached[i], quantum_exponent, keys->cut));
    for (mx_step_advance(&uncached); uncached.lane < uncached.end; mx_step_advance(&uncached))
        mx_sum_add(
            sum, mx_float_round_to_quantum(mx_emu_terms_compute_product(terms, uncached.lane).value,
                                           quantum_exponent, keys->cut));
    return max_exponent;
}

static int add_groups(struct mx_sum *sum, struct mx_emu_terms *terms, struct mx_step_iterator step,
                      int max_exponent)
{
    const struct mx_keys *keys = terms->keys;
    struct mx_sum cached[CACHED_TERM_COUNT / 2 + 1],
        *const scratch = &cached[CACHED_TERM_COUNT / 2], *group = cached;
    for (struct mx_step_iterator lookahead = step; lookahead.lane < lookahead.end;
         mx_step_advance(&lookahead)) {
        int alignment = mx_emu_terms_sum_group(terms, lookahead.lane, group);
        max_exponent = MX_MAX(max_exponent, alignment);
        group += group != scratch;
    }
    mx_sum_round_to_quantum(sum, max_exponent - keys->window, keys->cut);
    for (group = cached; step.lane < step.end; mx_step_advance(&step)) {
        if (group == scratch)
            mx_emu_terms_sum_group(terms, step.lane, group);
        mx_sum_round_to_quantum(group, max_exponent - keys->window, keys->cut);
        mx_sum_add_sum(sum, group);
        group += group != scratch;
    }
    return max_exponent;
}

MX_INLINE int add_step(struct mx_sum *sum, struct mx_emu_terms *terms, struct mx_step_iterator step,
                       int max_exponent)
{
    const struct mx_keys *keys = terms->keys;
    if (keys->window != MX_WINDOW_EXACT)
        return (keys->group == 1 ? add_products : add_groups)(
            sum, terms, step, apply_window_floor(keys, max_exponent));
    for (; step.lane < step.end; mx_step_advance(&step)) {
        if (keys->group == 1) {
            mx_sum_add(sum, mx_emu_terms_compute_product(terms, step.lane).value);
        } else {
            struct mx_sum group;
            mx_emu_terms_sum_group(terms, step.lane, &group);
            mx_sum_add_sum(sum, &group);
        }
    }
    return max_exponent;
}

MX_INLINE struct mx_float round_sum(struct mx_float x, const struct mx_emu_terms *terms,
                                    int kept_bits, int mode)
{
    const struct mx_type *type = get_accumulator(terms)->type;
    x = mx_float_round(x, kept_bits, mx_get_min_exponent(type), mode);
    if (terms->keys->flush & MX_FLUSH_OUT)
        x = mx_float_flush_subnormal(x, type);
    if (!mx_float_is_regular(x) || mx_float_get_binade(x) <= mx_get_max_exponent(type))
        return x;
    int overflow = terms->keys->sum_overflow;
    if (overflow == MX_SUM_SAT ||
        (overflow == MX_SUM_IEEE && mx_is_overflow_saturating(mode, x.is_negative)))
        return (struct mx_float){.significand = mx_make_low_mask(kept_bits + 1),
                                 .exponent = mx_get_max_exponent(type) - kept_bits,
                                 .kind = MX_FLOAT_FINITE,
                                 .is_negative = x.is_negative};
    return mx_float_make_special(MX_FLOAT_INF, x.is_negative);
}

MX_INLINE void end_step(struct mx_sum *sum, const struct mx_emu_terms *terms)
{
    int kept_bits = get_accumulator(terms)->kept_bits, mode = terms->keys->sum_round;
    if (kept_bits != MX_KEEP_EXACT)
        mx_sum_set(sum, round_sum(mx_sum_get_value(sum), terms, kept_bits, mode), mode);
}

/* The running sum as the next step reads it. */
MX_INLINE struct mx_float read_running_sum(struct mx_sum *sum, const struct mx_emu_terms *terms)
{
    struct mx_float value = mx_sum_get_value(sum);
    if (terms->keys->flush & MX_FLUSH_IN) {
        value = mx_float_flush_subnormal(value, get_accumulator(terms)->type);
        if (value.significand == 0)
            mx_sum_set(sum, value, terms->keys->sum_round);
    }
    return value;
}

MX_INLINE void run_fused_step(struct mx_sum *sum, struct mx_emu_terms *terms,
                              struct mx_step_iterator step)
{
    const struct mx_keys *keys = terms->keys;
    int max_exponent = MX_UNALIGNED;
    if (keys->window != MX_WINDOW_EXACT || keys->flush & MX_FLUSH_IN) {
        struct mx_float running_sum = read_running_sum(sum, terms);
        if (running_sum.significand || keys->zeros_align)
            max_exponent = mx_emu_get_alignment(running_sum,
                                                mx_get_min_exponent(get_accumulator(terms)->type));
    }
    add_step(sum, terms, step, max_exponent);
}

static int sum_step(struct mx_sum *sum, struct mx_emu_terms *terms, struct mx_step_iterator step)
{
    mx_sum_init(sum, terms->keys->sum_round);
    return add_step(sum, terms, step, MX_UNALIGNED);
}

static void run_cdna3_step(struct mx_sum *sum, struct mx_emu_terms *terms,
                           struct mx_step_iterator step)
{
    const int window_bits = terms->keys->window, mode = terms->keys->sum_round;
    const int min_exponent = mx_get_min_exponent(get_accumulator(terms)->type);
    struct mx_sum even_sum, odd_sum;
    int even_exponent = sum_step(&even_sum, terms, mx_step_select_parity(step, false));
    int odd_exponent = sum_step(&odd_sum, terms, mx_step_select_parity(step, true));
    int max_exponent = MX_MAX(even_exponent, odd_exponent);
    mx_sum_round_to_quantum(&even_sum, max_exponent - window_bits, MX_RDN);
    mx_sum_round_to_quantum(&odd_sum, max_exponent - window_bits, MX_RDN);
    mx_sum_add_sum(&even_sum, &odd_sum);

    struct mx_float running_sum = read_running_sum(sum, terms);
    int exponent = mx_emu_get_alignment(running_sum, min_exponent);
    max_exponent = MX_MAX(max_exponent, exponent);
    mx_sum_round_to_quantum(&even_sum, max_exponent - MX_CDNA3_ADDER_BITS, MX_RDN);
    bool is_shifted_out =
        running_sum.kind == MX_FLOAT_FINITE && exponent < max_exponent - window_bits - 1;
    mx_sum_add(&even_sum, is_shifted_out ? mx_float_make_zero(false)
                                         : mx_float_round_to_quantum(
                                               running_sum, max_exponent - window_bits, MX_RDN));
    mx_sum_set(
        sum,
        mx_float_round(mx_sum_get_value(&even_sum), MX_CDNA3_ADDER_BITS - 1, min_exponent, MX_RDN),
        mode);
}

static void sum_tree(struct mx_sum *sum, struct mx_emu_terms *terms, size_t first_step,
                     size_t leaf_count)
{
    if (leaf_count == 1) {
        sum_step(sum, terms,
                 mx_step_begin(terms->batch->section,
                               first_step * get_accumulator(terms)->step_length, 0));
        return;
    }
    size_t left_count = mx_count_left_leaves(leaf_count);
    struct mx_sum right_sum;
    sum_tree(sum, terms, first_step, left_count);
    sum_tree(&right_sum, terms, first_step + left_count, leaf_count - left_count);
    mx_sum_add_sum(sum, &right_sum);
    end_step(sum, terms);
}

static struct mx_float add_final_addend(struct mx_float addend, const struct mx_emu_terms *terms,
                                        struct mx_sum *products)
{
    const struct mx_type *type = get_accumulator(terms)->type;
    int mode = terms->keys->add_round;
    struct mx_sum total;
    mx_sum_set(&total,
               terms->keys->flush & MX_FLUSH_IN ? mx_float_flush_subnormal(addend, type) : addend,
               mode);
    mx_sum_add_sum(&total, products);
    return round_sum(mx_sum_get_value(&total), terms, type->fraction_bits, mode);
}

struct mx_float mx_emu_accumulate(struct mx_emu_terms *terms, struct mx_float addend)
{
    const struct mx_accumulator *accumulator = get_accumulator(terms);
    const int join = terms->keys->join, mode = terms->keys->sum_round;
    struct mx_sum sum;
    if (join == MX_JOIN_TREE) {
        sum_tree(&sum, terms, 0, mx_ceil_divide(terms->length, accumulator->step_length));
        return add_final_addend(addend, terms, &sum);
    }
    mx_sum_set(&sum, addend, mode);
    for (size_t first_lane = 0; first_lane < terms->length;
         first_lane += accumulator->step_length * accumulator->step_count) {
        if (join == MX_JOIN_LAST)
            mx_sum_set(&sum, mx_float_make_zero(false), mode);
        for (size_t step_index = 0; step_index < accumulator->step_count; step_index++) {
            struct mx_step_iterator step =
                mx_step_begin(terms->batch->section, first_lane, step_index);
            if (join == MX_JOIN_CDNA3)
                run_cdna3_step(&sum, terms, step);
            else
                run_fused_step(&sum, terms, step);
            end_step(&sum, terms);
        }
        if (join == MX_JOIN_LAST)
            addend = add_final_addend(addend, terms, &sum);
    }
    return join == MX_JOIN_LAST ? addend : mx_sum_get_value(&sum);
}
