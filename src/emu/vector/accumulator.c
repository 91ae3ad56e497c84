/* Runs the steps of an accumulator on vectors of doubles. */
#include "emu/vector/accumulator.h"

#include "emu/steps.h"

/* The number of bit positions that a scaled element of one block can occupy. */
static int get_scaled_bit_span(const struct mx_section *section, enum mx_port_id elements,
                               enum mx_port_id scales)
{
    const struct mx_type *type = section->ports[elements].type,
                         *scale = section->ports[scales].type;
    return mx_get_max_exponent(type) - mx_get_min_exponent(type) + type->fraction_bits + 1 +
           (scale && scale->fraction_bits ? scale->fraction_bits + 1 : 0);
}

bool BUILD_SYMBOL(accumulator_init)(struct vector_accumulator *accumulator,
                                    const struct mx_section *section, void *const *ports)
{
    const struct mx_keys *keys = &section->keys;
    const struct mx_accumulator *parameters = &section->accumulator;
    const bool has_window = keys->window != MX_WINDOW_EXACT;
    /* A product of two elements and two scales is below 16 times its weight. */
    const int carry_bits =
        keys->group > 1
            ? 0
            : 4 + mx_get_bit_length(MX_MIN(parameters->step_length, (size_t)keys->length));
    if (keys->round_scales || (keys->group > 1 && keys->tensor_scale) ||
        (has_window && keys->window + carry_bits > 53))
        return false;
    *accumulator = (struct vector_accumulator){
        .section = section,
        .keys = keys,
        .length = (size_t)keys->length,
        .results = BUILD_SYMBOL(make_results)(section, ports),
        .has_window = has_window,
        .has_wide_products =
            section->ports[MX_X_TENSOR].lane_count || section->ports[MX_Y_TENSOR].lane_count,
        .has_wide_groups = get_scaled_bit_span(section, MX_X, MX_X_SCALE) +
                               get_scaled_bit_span(section, MX_Y, MX_Y_SCALE) +
                               mx_get_bit_length((uint64_t)keys->group) >
                           53,
        .needs_zero_fallback =
            keys->zero_sign != MX_ZERO_POSITIVE &&
            (keys->sum_round == MX_RDN || keys->add_round == MX_RDN || keys->group > 1),
        .min_alignment_weight = mx_make_power_of_two(
            keys->window_floor == MX_NONE ? MIN_SAFE_EXPONENT : keys->window_floor),
        .quantum = mx_make_power_of_two(has_window ? -keys->window : 0)};
    if (mx_has_hardware_accumulator(keys)) {
        accumulator->step_rounding = make_rounding(parameters->type, keys, parameters->kept_bits,
                                                   keys->sum_round, keys->sum_overflow);
        accumulator->final_rounding =
            make_rounding(parameters->type, keys, parameters->type->fraction_bits, keys->add_round,
                          keys->sum_overflow);
    }
    return true;
}

/* Several vectors of sums go through each step together, which hides the latency of each. */
struct accumulator_tile {
    const struct vector_accumulator *accumulator;
    const struct panel_column *x, *y;
    vi64 *fallback_masks;
    bool is_crossed;
};

MX_INLINE size_t get_sum_count(const struct accumulator_tile *tile)
{
    return tile->is_crossed ? F64_LANE_COUNT : 2;
}

#define FOR_EACH_SUM(i, tile)                                                                      \
    UNROLLED                                                                                       \
    for (size_t i = 0, count_ = get_sum_count(&(tile)); (i) < count_; (i)++)
#define FOR_EACH_TERM(term, step)                                                                  \
    for (struct mx_step_iterator term = (step); (term).lane < (term).end; mx_step_advance(&(term)))

MX_INLINE struct panel_column load_x_column(struct accumulator_tile tile, size_t i, size_t lane)
{
    if (tile.is_crossed)
        return (struct panel_column){broadcast_f64(tile.x[lane].value[i]),
                                     broadcast_f64(tile.x[lane].weight[i])};
    return tile.x[i * tile.accumulator->length + lane];
}

MX_INLINE struct panel_column load_y_column(struct accumulator_tile tile, size_t i, size_t lane)
{
    return tile.y[tile.is_crossed ? lane : i * tile.accumulator->length + lane];
}

MX_INLINE vf64 compute_product(struct accumulator_tile tile, size_t i, size_t lane)
{
    return load_x_column(tile, i, lane).value * load_y_column(tile, i, lane).value;
}

/* With no window, groups change nothing but the sign of a zero. */
MX_INLINE void add_exactly(struct accumulator_tile tile, struct mx_step_iterator step,
                           struct double_double *sums)
{
    struct double_double partial_sums[F64_LANE_COUNT];
    vi64 local_masks[F64_LANE_COUNT];
    FOR_EACH_SUM (i, tile) {
        partial_sums[i] = (struct double_double){sums[i].high, broadcast_f64(0)};
        local_masks[i] = tile.fallback_masks[i];
    }
    step.stride = 1;
    FOR_EACH_TERM (term, step) {
        FOR_EACH_SUM (i, tile) {
            vf64 product = compute_product(tile, i, term.lane);
            partial_sums[i] = add_to_pair(partial_sums[i], product, &local_masks[i]);
            if (tile.accumulator->has_wide_products) {
                vf64 product_error = fma_f64(load_x_column(tile, i, term.lane).value,
                                             load_y_column(tile, i, term.lane).value, -product);
                partial_sums[i].low =
                    add_checked(partial_sums[i].low, product_error, &local_masks[i]);
            }
        }
    }
    FOR_EACH_SUM (i, tile) {
        sums[i] = normalise_pair(partial_sums[i]);
        tile.fallback_masks[i] = local_masks[i];
    }
}

MX_INLINE void update_max_weights(struct accumulator_tile tile, struct mx_step_iterator step,
                                  size_t group_size, vf64 *max_weights)
{
    FOR_EACH_TERM (term, step)
        for (size_t lane = term.lane; lane < term.lane + group_size && lane < term.end; lane++)
            FOR_EACH_SUM (i, tile)
                max_weights[i] = max_f64(max_weights[i], load_x_column(tile, i, lane).weight *
                                                             load_y_column(tile, i, lane).weight);
}

MX_INLINE void add_cut_products(struct accumulator_tile tile, struct mx_step_iterator step, int cut,
                                const vf64 *inverse_units, vf64 *units)
{
    FOR_EACH_TERM (term, step)
        FOR_EACH_SUM (i, tile)
            units[i] +=
                round_to_integer(compute_product(tile, i, term.lane) * inverse_units[i], cut);
}

/* A group aligns by its scales alone, so its size in units has no bound. */
MX_INLINE void add_cut_groups(struct accumulator_tile tile, struct mx_step_iterator step,
                              const vf64 *inverse_units, vf64 *units)
{
    const struct mx_keys *keys = tile.accumulator->keys;
    FOR_EACH_TERM (term, step) {
        vf64 groups[F64_LANE_COUNT];
        FOR_EACH_SUM (i, tile)
            groups[i] = broadcast_f64(0);
        size_t end = MX_MIN(term.lane + (size_t)keys->group, term.end);
        for (size_t lane = term.lane; lane < end && tile.accumulator->has_wide_groups; lane++)
            FOR_EACH_SUM (i, tile)
                groups[i] =
                    add_checked(groups[i], compute_product(tile, i, lane), &tile.fallback_masks[i]);
        for (size_t lane = term.lane; lane < end && !tile.accumulator->has_wide_groups; lane++)
            FOR_EACH_SUM (i, tile)
                groups[i] = add_product(groups[i], load_x_column(tile, i, lane).value,
                                        load_y_column(tile, i, lane).value);
        FOR_EACH_SUM (i, tile)
            units[i] =
                add_checked(units[i], round_to_integer(groups[i] * inverse_units[i], keys->cut),
                            &tile.fallback_masks[i]);
    }
}

/* Raises `max_weights` to the step's terms, and adds those to `sums`, cutting both to `window`. */
MX_INLINE void add_in_window(struct accumulator_tile tile, struct mx_step_iterator step,
                             struct double_double *sums, vf64 *max_weights)
{
    const struct vector_accumulator *accumulator = tile.accumulator;
    const struct mx_keys *keys = accumulator->keys;
    vf64 weights[F64_LANE_COUNT], inverse_units[F64_LANE_COUNT], units[F64_LANE_COUNT];
    FOR_EACH_SUM (i, tile)
        weights[i] = max_f64(max_weights[i], broadcast_f64(accumulator->min_alignment_weight));
    if (keys->group == 1)
        update_max_weights(tile, step, 1, weights);
    else
        update_max_weights(tile, step, (size_t)keys->group, weights);
    FOR_EACH_SUM (i, tile) {
        max_weights[i] = weights[i];
        inverse_units[i] = invert_power_of_two(weights[i] * accumulator->quantum);
        units[i] = round_to_integer(sums[i].high * inverse_units[i], keys->cut);
    }
    if (keys->group > 1)
        add_cut_groups(tile, step, inverse_units, units);
    else if (keys->cut == MX_RTZ)
        add_cut_products(tile, step, MX_RTZ, inverse_units, units);
    else
        add_cut_products(tile, step, keys->cut, inverse_units, units);
    FOR_EACH_SUM (i, tile)
        sums[i] = (struct double_double){units[i] * invert_power_of_two(inverse_units[i]),
                                         broadcast_f64(0)};
}

/* Adds a step's terms to each `high`. The results are normalised pairs. */
MX_INLINE void add_terms_inline(struct accumulator_tile tile, struct mx_step_iterator step,
                                struct double_double *sums, vf64 *max_weights)
{
    if (tile.accumulator->has_window)
        add_in_window(tile, step, sums, max_weights);
    else if (step.lane + 1 == step.end && !tile.accumulator->has_wide_products)
        FOR_EACH_SUM (i, tile)
            sums[i] = two_sum(sums[i].high, compute_product(tile, i, step.lane));
    else
        add_exactly(tile, step, sums);
}

static void add_terms(const struct accumulator_tile *tile, const struct mx_step_iterator *step,
                      struct double_double *sums, vf64 *max_weights)
{
    if (tile->is_crossed)
        add_terms_inline((struct accumulator_tile){.accumulator = tile->accumulator,
                                                   .x = tile->x,
                                                   .y = tile->y,
                                                   .fallback_masks = tile->fallback_masks,
                                                   .is_crossed = true},
                         *step, sums, max_weights);
    else
        add_terms_inline((struct accumulator_tile){.accumulator = tile->accumulator,
                                                   .x = tile->x,
                                                   .y = tile->y,
                                                   .fallback_masks = tile->fallback_masks,
                                                   .is_crossed = false},
                         *step, sums, max_weights);
}

MX_INLINE void round_sums(const struct accumulator_tile *tile, const struct vector_rounding *source,
                          struct double_double *sums)
{
    const struct vector_rounding rounding = *source;
    for (size_t i = 0; i < get_sum_count(tile); i++)
        sums[i] = (struct double_double){round_pair(sums[i], &rounding, &tile->fallback_masks[i]),
                                         broadcast_f64(0)};
}

MX_INLINE vf64 read_running_sum(const struct vector_accumulator *accumulator, vf64 sum)
{
    return accumulator->keys->flush & MX_FLUSH_IN
               ? flush_f64(sum, accumulator->step_rounding.min_normal)
               : sum;
}

MX_INLINE void run_fused_step(const struct accumulator_tile *tile, struct mx_step_iterator step,
                              struct double_double *sums)
{
    const struct vector_accumulator *accumulator = tile->accumulator;
    vf64 max_weights[F64_LANE_COUNT];
    bool reads_sums = accumulator->has_window || accumulator->keys->flush & MX_FLUSH_IN;
    for (size_t i = 0; reads_sums && i < get_sum_count(tile); i++) {
        vf64 running_sum = sums[i].high = read_running_sum(accumulator, sums[i].high);
        vi64 is_aligned = (running_sum != 0) | -(int64_t)accumulator->keys->zeros_align;
        max_weights[i] =
            (vf64)(is_aligned &
                   (vi64)get_alignment_weight(running_sum, accumulator->step_rounding.min_normal));
    }
    add_terms(tile, &step, sums, max_weights);
}

MX_INLINE void sum_step(const struct accumulator_tile *tile, struct mx_step_iterator step,
                        struct double_double *sums, vf64 *max_weights)
{
    for (size_t i = 0; i < get_sum_count(tile); i++) {
        sums[i].high = broadcast_f64(-0.0);
        max_weights[i] = broadcast_f64(0);
    }
    add_terms(tile, &step, sums, max_weights);
}

static void run_cdna3_step(const struct accumulator_tile *tile, struct mx_step_iterator step,
                           struct double_double *sums)
{
    const struct vector_accumulator *accumulator = tile->accumulator;
    const double quantum = accumulator->quantum, min_normal = accumulator->step_rounding.min_normal;
    const double adder_quantum = mx_make_power_of_two(-MX_CDNA3_ADDER_BITS);
    struct double_double even_sums[F64_LANE_COUNT], odd_sums[F64_LANE_COUNT];
    vf64 even_weights[F64_LANE_COUNT], odd_weights[F64_LANE_COUNT];
    sum_step(tile, mx_step_select_parity(step, false), even_sums, even_weights);
    sum_step(tile, mx_step_select_parity(step, true), odd_sums, odd_weights);
    for (size_t i = 0; i < get_sum_count(tile); i++) {
        vf64 max_weight = max_f64(even_weights[i], odd_weights[i]);
        vf64 products = add_checked(round_to_unit(even_sums[i].high, max_weight * quantum, MX_RDN),
                                    round_to_unit(odd_sums[i].high, max_weight * quantum, MX_RDN),
                                    &tile->fallback_masks[i]);
        vf64 running_sum = read_running_sum(accumulator, sums[i].high),
             weight = get_alignment_weight(running_sum, min_normal);
        max_weight = max_f64(max_weight, weight);
        running_sum = select_f64(2 * weight < max_weight * quantum, broadcast_f64(0),
                                 round_to_unit(running_sum, max_weight * quantum, MX_RDN));
        running_sum =
            add_checked(running_sum, round_to_unit(products, max_weight * adder_quantum, MX_RDN),
                        &tile->fallback_masks[i]);
        sums[i] = (struct double_double){
            round_to_unit(running_sum,
                          get_alignment_weight(running_sum, min_normal) * (2 * adder_quantum),
                          MX_RDN),
            broadcast_f64(0)};
    }
}

/* Adds `others` to `sums` and rounds. Only a tree's leaves and keep=exact have low parts. */
MX_INLINE void add_and_round(const struct accumulator_tile *tile,
                             const struct vector_rounding *rounding, struct double_double *sums,
                             const struct double_double *others)
{
    for (size_t i = 0; i < get_sum_count(tile); i++) {
        struct double_double sum = two_sum(sums[i].high, others[i].high);
        if (pack_mask_i64(is_nonzero(sums[i].low) | is_nonzero(others[i].low))) {
            sum.low = add_checked(sum.low, sums[i].low, &tile->fallback_masks[i]);
            sum.low = add_checked(sum.low, others[i].low, &tile->fallback_masks[i]);
            sum = normalise_pair(sum);
        }
        sums[i] = sum;
    }
    round_sums(tile, rounding, sums);
}

static void sum_tree(const struct accumulator_tile *tile, size_t first_step, size_t leaf_count,
                     struct double_double *sums)
{
    const struct mx_section *section = tile->accumulator->section;
    if (leaf_count == 1) {
        vf64 max_weights[F64_LANE_COUNT];
        sum_step(tile, mx_step_begin(section, first_step * section->accumulator.step_length, 0),
                 sums, max_weights);
        return;
    }
    size_t left_count = mx_count_left_leaves(leaf_count);
    struct double_double right_sums[F64_LANE_COUNT];
    sum_tree(tile, first_step, left_count, sums);
    sum_tree(tile, first_step + left_count, leaf_count - left_count, right_sums);
    add_and_round(tile, &tile->accumulator->step_rounding, sums, right_sums);
}

static void add_final_addend(const struct accumulator_tile *tile, struct double_double *sums,
                             const struct double_double *products)
{
    for (size_t i = 0; i < get_sum_count(tile); i++)
        sums[i].high = read_running_sum(tile->accumulator, sums[i].high);
    add_and_round(tile, &tile->accumulator->final_rounding, sums, products);
}

static void run_instructions(const struct accumulator_tile *tile, struct double_double *sums)
{
    const struct vector_accumulator *accumulator = tile->accumulator;
    const struct mx_accumulator *parameters = &accumulator->section->accumulator;
    const int join = accumulator->keys->join;
    struct double_double products[F64_LANE_COUNT],
        *running_sums = join == MX_JOIN_LAST ? products : sums;
    if (join == MX_JOIN_TREE) {
        sum_tree(tile, 0, mx_ceil_divide(accumulator->length, parameters->step_length), products);
        add_final_addend(tile, sums, products);
        return;
    }
    for (size_t first_lane = 0; first_lane < accumulator->length;
         first_lane += parameters->step_length * parameters->step_count) {
        for (size_t i = 0; join == MX_JOIN_LAST && i < get_sum_count(tile); i++)
            products[i].high = broadcast_f64(0);
        for (size_t step_index = 0; step_index < parameters->step_count; step_index++) {
            struct mx_step_iterator step =
                mx_step_begin(accumulator->section, first_lane, step_index);
            if (join == MX_JOIN_CDNA3)
                run_cdna3_step(tile, step, running_sums);
            else
                run_fused_step(tile, step, running_sums);
            round_sums(tile, &accumulator->step_rounding, running_sums);
        }
        if (join == MX_JOIN_LAST)
            add_final_addend(tile, sums, products);
    }
}

static void accumulate_tile(const struct accumulator_tile *tile, struct double_double *sums)
{
    const struct vector_accumulator *accumulator = tile->accumulator;
    if (mx_has_hardware_accumulator(accumulator->keys)) {
        run_instructions(tile, sums);
    } else {
        struct mx_step_iterator all_terms = mx_step_begin(accumulator->section, 0, 0);
        vf64 unused_weights[F64_LANE_COUNT] = {0};
        add_terms(tile, &all_terms, sums, unused_weights);
    }
    if (accumulator->results.type)
        round_sums(tile, &accumulator->results.rounding, sums);
    for (size_t i = 0; accumulator->needs_zero_fallback && i < get_sum_count(tile); i++)
        tile->fallback_masks[i] |= sums[i].high == 0;
}

void BUILD_SYMBOL(accumulate_paired)(const struct vector_accumulator *accumulator,
                                     const struct panel_column *x, const struct panel_column *y,
                                     struct double_double sums[2], vi64 fallback_masks[2])
{
    accumulate_tile(&(struct accumulator_tile){.accumulator = accumulator,
                                               .x = x,
                                               .y = y,
                                               .fallback_masks = fallback_masks,
                                               .is_crossed = false},
                    sums);
}

void BUILD_SYMBOL(accumulate_crossed)(const struct vector_accumulator *accumulator,
                                      const struct panel_column *x, const struct panel_column *y,
                                      struct double_double sums[F64_LANE_COUNT],
                                      vi64 fallback_masks[F64_LANE_COUNT])
{
    accumulate_tile(&(struct accumulator_tile){.accumulator = accumulator,
                                               .x = x,
                                               .y = y,
                                               .fallback_masks = fallback_masks,
                                               .is_crossed = true},
                    sums);
}
