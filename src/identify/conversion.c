/*
 * Identifies decode, encode, quantize or dequantize: first an algorithm under which every answer
 * passes, then a pin for each implementation-defined choice. The checker decides what matches, so
 * the inferred keys pass the same answers in any run.
 */
#include <stdio.h>

#include "format/codes.h"
#include "identify/algorithm.h"
#include "identify/inference.h"

constexpr int MAX_CANDIDATE_VALUES = 8 + 256; /* a pin's named values, and every 8-bit code */

struct conversion_inference {
    struct mx_inferred_keys *inferred;
    struct mx_key_evaluator evaluator;
    struct mx_algorithm_space algorithms;
    struct mx_keys keys;
};

static void free_inference(struct conversion_inference *inference)
{
    mx_key_evaluator_free(&inference->evaluator);
}

/* Values of one key, each tried with the other keys unchanged. */
struct value_candidates {
    const struct mx_key *key;
    int values[MAX_CANDIDATE_VALUES];
    bool is_match[MAX_CANDIDATE_VALUES];
    size_t count, match_count;
    int first_match;
};

static void try_value(struct value_candidates *candidates, struct conversion_inference *inference,
                      int value)
{
    struct mx_keys keys = inference->keys;
    mx_key_set(&keys, candidates->key, value);
    bool is_chosen = mx_key_is_given(&inference->keys, candidates->key) &&
                     value == mx_key_get(&inference->keys, candidates->key);
    bool matches = is_chosen || mx_is_conversion_match(&inference->evaluator, &keys);
    if (!matches && !mx_can_apply_conversion_keys(&inference->evaluator, &keys))
        return;
    if (matches && candidates->match_count++ == 0)
        candidates->first_match = value;
    candidates->values[candidates->count] = value;
    candidates->is_match[candidates->count++] = matches;
}

/* NaN codes are too many to enumerate. Returns the DUT's first one, or MX_ANY if there is none. */
static int find_first_nan_code(const struct mx_capture *capture)
{
    for (size_t i = 0; i < capture->buffer_count; i++) {
        const struct mx_batch *batch = &capture->buffers[i].batch;
        const struct mx_port *port = &batch->section->ports[MX_RESULT];
        for (size_t row = 0; port->bit_width <= 32 && row < batch->row_count; row++) {
            bool has_nan_scale = batch->section->operation == MX_QUANTIZE &&
                                 mx_is_nan(batch->section->ports[MX_RESULT_SCALE].type,
                                           mx_get_field(batch, MX_RESULT_SCALE, row, 0));
            for (size_t lane = 0; !has_nan_scale && lane < port->lane_count; lane++)
                if (mx_is_nan(port->type, mx_get_field(batch, MX_RESULT, row, lane)))
                    return (int)(uint32_t)mx_get_field(batch, MX_RESULT, row, lane);
        }
    }
    return MX_ANY;
}

/* Tries a pin's named values except `any` and, if none of them matches, its hex codes. */
static struct value_candidates try_pin(struct conversion_inference *inference,
                                       const struct mx_key *key)
{
    struct value_candidates candidates = {.key = key};
    for (int i = 1; key->value_names[i]; i++)
        try_value(&candidates, inference, key->kind == MX_KEY_HEX ? MX_FIRST_NAMED_VALUE + i : i);
    if (key->kind != MX_KEY_HEX || candidates.match_count)
        return candidates;
    if (key == MX_GET_KEY(nan)) {
        int code = find_first_nan_code(&inference->evaluator.capture);
        if (code != MX_ANY)
            try_value(&candidates, inference, code);
        return candidates;
    }
    for (int code = 0; code < 1 << key->max; code++)
        try_value(&candidates, inference, code);
    return candidates;
}

static const struct mx_key *get_inferable_pin(const struct conversion_inference *inference,
                                              int choice)
{
    const struct mx_key *key = mx_get_pin_key(&mx_choices[choice]);
    return key && mx_key_is_given(&inference->algorithms.fixed_keys, key) &&
                   key != MX_GET_KEY(order) &&
                   mx_is_conversion_key_effective(&inference->evaluator, key)
               ? key
               : nullptr;
}

static bool is_pinned(const struct conversion_inference *inference, const struct mx_key *key)
{
    return mx_key_get(&inference->keys, key) != key->default_value;
}

/*
 * Repeats, since one pin can expose another choice or let another pin match. Returns the mask of
 * the choices that remain unpinned.
 */
static uint32_t pin_choices(struct conversion_inference *inference)
{
    for (;;) {
        uint32_t choice_mask = mx_get_conversion_choices(&inference->evaluator, &inference->keys);
        bool changed = false;
        for (int choice = 0; choice < MX_CHOICE_COUNT; choice++) {
            const struct mx_key *key = get_inferable_pin(inference, choice);
            if (!(choice_mask >> choice & 1) || !key || is_pinned(inference, key))
                continue;
            struct value_candidates candidates = try_pin(inference, key);
            if (candidates.match_count > 0 && candidates.match_count < candidates.count) {
                mx_key_set(&inference->keys, key, candidates.first_match);
                changed = true;
            }
        }
        if (!changed)
            return choice_mask;
    }
}

/*
 * The overflow mode may be visible only in a block with Inf, and only once its scale is pinned. So
 * if that pin fails under overflow=sat, this retries under overflow=ovf.
 */
static uint32_t pin_choices_with_overflow(struct conversion_inference *inference)
{
    const struct mx_keys ovf_keys =
        mx_keys_copy_with_value(inference->keys, MX_GET_KEY(overflow), MX_OVF);
    bool can_try_ovf = mx_key_is_given(&inference->keys, MX_GET_KEY(overflow)) &&
                       inference->keys.overflow == MX_SAT;
    uint32_t unpinned_mask = pin_choices(inference);
    if (!(unpinned_mask >> MX_CHOICE_NONFINITE_SCALE & 1) || !can_try_ovf ||
        !mx_is_conversion_match(&inference->evaluator, &ovf_keys))
        return unpinned_mask;
    const struct mx_keys sat_keys = inference->keys;
    inference->keys = ovf_keys;
    uint32_t ovf_unpinned_mask = pin_choices(inference);
    if (!(ovf_unpinned_mask >> MX_CHOICE_NONFINITE_SCALE & 1))
        return ovf_unpinned_mask;
    inference->keys = sat_keys;
    return unpinned_mask;
}

static void record_if_undetermined(struct conversion_inference *inference,
                                   const struct value_candidates *candidates)
{
    if (candidates->match_count > 1)
        mx_add_undetermined_values(inference->inferred, candidates->key, candidates->values,
                                   candidates->count, candidates->is_match);
}

static void find_undetermined_pins(struct conversion_inference *inference)
{
    for (int choice = 0; choice < MX_CHOICE_COUNT; choice++) {
        const struct mx_key *key = get_inferable_pin(inference, choice);
        if (key && is_pinned(inference, key)) {
            struct value_candidates candidates = try_pin(inference, key);
            record_if_undetermined(inference, &candidates);
        }
    }
}

/* False for a value that only permits more, or restates the chosen rule, and so always matches. */
static bool is_informative_value(const struct conversion_inference *inference,
                                 const struct mx_key *key, int value)
{
    if (value == MX_AXIS_FROM_SECTION || key == MX_GET_KEY(spec) || key == MX_GET_KEY(least_scale))
        return false;
    if (key == MX_GET_KEY(scale) && value == MX_THRESHOLD)
        return inference->keys.scale == MX_THRESHOLD || inference->inferred->is_threshold_coarse;
    return key != MX_GET_KEY(order) || value != MX_ORDER_ANY;
}

/*
 * Records whether the axis's key is read per section or undetermined. Unsets it if all values
 * match.
 */
static void resolve_axis(struct conversion_inference *inference, const struct mx_key_axis *axis)
{
    const struct mx_key *key = axis->key;
    if (!mx_key_is_given(&inference->keys, key)) {
        mx_key_set(&inference->inferred->per_section_keys, key, key->default_value);
        return;
    }
    struct value_candidates candidates = {.key = key};
    for (size_t i = 0; i < axis->value_count; i++)
        if (is_informative_value(inference, key, axis->values[i].value))
            try_value(&candidates, inference, axis->values[i].value);
    record_if_undetermined(inference, &candidates);
    struct mx_keys unset_keys = mx_keys_copy_with_value(inference->keys, key, MX_AXIS_FROM_SECTION);
    bool determines_ports = key == MX_GET_KEY(round) && mx_is_stochastic(inference->keys.round);
    if (candidates.match_count > 1 && candidates.match_count == candidates.count &&
        !determines_ports && mx_is_conversion_match(&inference->evaluator, &unset_keys))
        inference->keys = unset_keys;
}

static void find_undetermined_threshold(struct conversion_inference *inference)
{
    const struct mx_key *key = MX_GET_KEY(threshold);
    struct mx_threshold_range range = inference->algorithms.thresholds;
    struct mx_keys keys = inference->keys;
    mx_key_set(&keys, MX_GET_KEY(scale), MX_THRESHOLD);
    inference->inferred->thresholds = range;
    inference->inferred->is_threshold_coarse =
        mx_can_distinguish_thresholds(range, &inference->evaluator.capture) &&
        mx_is_conversion_match(&inference->evaluator, &keys);
    if (inference->keys.scale != MX_THRESHOLD || range.min >= range.max)
        return;
    struct mx_undetermined_key *undetermined =
        mx_add_undetermined_key(inference->inferred, key, "");
    snprintf(undetermined->values, sizeof undetermined->values, "%s..%s",
             mx_format_key_value(key, range.min).text, mx_format_key_value(key, range.max).text);
}

/* Unsets each pin that is `any`, and `threshold` under any other scale rule. */
static struct mx_keys remove_redundant_keys(struct mx_keys keys,
                                            const struct mx_algorithm_space *algorithms)
{
    for (const struct mx_key *key = mx_key_table; key < mx_key_table + mx_key_count; key++)
        if (key == MX_GET_KEY(threshold) ? keys.scale != MX_THRESHOLD
                                         : mx_key_is_given(&algorithms->fixed_keys, key) &&
                                               mx_key_get(&keys, key) == key->default_value)
            mx_key_unset(&keys, key);
    return keys;
}

static bool fit_algorithm(struct conversion_inference *inference)
{
    inference->algorithms = mx_list_algorithms(&inference->evaluator);
    return mx_find_algorithm(&inference->keys, &inference->algorithms, &inference->evaluator);
}

static void refine_match(struct conversion_inference *inference)
{
    inference->inferred->unpinned_mask = pin_choices_with_overflow(inference);
    find_undetermined_threshold(inference);
    for (size_t axis = inference->algorithms.key_space.axis_count; axis-- > 0;)
        resolve_axis(inference, &inference->algorithms.key_space.axes[axis]);
    find_undetermined_pins(inference);
}

/* A library may use a different rule for each format. */
static bool fit_each_section(struct mx_inferred_keys *inferred, const struct mx_capture *capture,
                             struct mx_engine engine, struct mxref_error *error)
{
    for (size_t i = 0; i < capture->buffer_count; i++) {
        const struct mx_capture single_section = {.buffers = &capture->buffers[i],
                                                  .buffer_count = 1};
        [[gnu::cleanup(free_inference)]] struct conversion_inference inference = {};
        if (!mx_key_evaluator_init(&inference.evaluator, &single_section, engine, error))
            return false;
        struct mx_section_inference *section_inference =
            &inferred->sections[inferred->section_count++];
        section_inference->section = single_section.buffers->batch.section;
        section_inference->is_match = fit_algorithm(&inference);
        section_inference->keys = remove_redundant_keys(inference.keys, &inference.algorithms);
    }
    return true;
}

bool mx_identify_conversion(struct mx_inferred_keys *inferred, const struct mx_capture *capture,
                            struct mx_engine engine, struct mxref_error *error)
{
    *inferred = (struct mx_inferred_keys){0};
    for (size_t i = 0; i < capture->buffer_count; i++)
        inferred->answer_count += capture->buffers[i].batch.row_count;
    [[gnu::cleanup(free_inference)]] struct conversion_inference inference = {.inferred = inferred};
    if (!mx_key_evaluator_init(&inference.evaluator, capture, engine, error))
        return false;
    inferred->is_match = fit_algorithm(&inference);
    if (inferred->is_match) {
        refine_match(&inference);
    } else {
        inference.keys = mx_find_nearest_algorithm(&inference.algorithms, &inference.evaluator,
                                                   inferred->answer_count);
        inferred->unexplained_count =
            mx_count_conversion_mismatches(&inference.evaluator, &inference.keys, 1, UINT64_MAX);
        if (capture->buffer_count > 1 && capture->buffer_count <= MX_MAX_SECTION_INFERENCES &&
            !fit_each_section(inferred, capture, engine, error))
            return false;
    }
    inferred->keys = remove_redundant_keys(inference.keys, &inference.algorithms);
    return true;
}
