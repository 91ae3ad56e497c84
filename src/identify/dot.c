/* Fits accumulator parameters, confirms them on held-out cases, and lists the undetermined ones. */
#include <assert.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "format/selection.h"
#include "identify/dot_search.h"
#include "identify/inference.h"

/* The last rows of each section are held out, to confirm a match. */
constexpr int MAX_HELD_OUT_ROWS = 6144;
constexpr int MAX_PRESET_ROWS = 2048; /* of each section, to select the initial preset */

struct dot_inference {
    struct mx_inferred_keys *inferred;
    struct mx_dot_evaluator evaluator;
    struct mx_dot_sample all_answers;
    struct mx_keys keys;
};

static bool load_sections(struct dot_inference *inference, const struct mx_capture *capture,
                          struct mxref_error *error)
{
    if (capture->buffer_count == 0 || capture->buffer_count > MX_MAX_DOT_SHAPES)
        return MX_FAIL(error, "identify dot takes 1 to %d sections, not %zu", MX_MAX_DOT_SHAPES,
                       capture->buffer_count);
    struct mx_keys first_shape = mx_get_shape_keys(capture->buffers[0].batch.section);
    for (size_t shape = 0; shape < capture->buffer_count; shape++) {
        const struct mx_batch *batch = &capture->buffers[shape].batch;
        struct mx_keys keys = mx_get_shape_keys(batch->section);
        first_shape.length = keys.length;
        if (strcmp(mx_format_keys(&keys, false).text, mx_format_keys(&first_shape, false).text) !=
            0)
            return MX_FAIL(
                error,
                "the sections differ in more than their length: select with --a, --b or --out");
        if (MX_GET_FIXED_BITS(keys.out))
            return MX_FAIL(error, "a fixed-point out is exact, so there is nothing to identify: "
                                  "run it with --acc exact");
        mx_key_set(&keys, MX_GET_KEY(acc), MX_ACC_CUSTOM);
        mx_key_set(&keys, MX_GET_KEY(down_scale), batch->section->keys.down_scale);
        if (!mx_section_init(&inference->evaluator.sections[shape], MX_DOT, &keys, error))
            return false;
        inference->all_answers.batches[shape] = *batch;
        inference->inferred->answer_count += batch->row_count;
    }
    inference->evaluator.section_count = inference->all_answers.shape_count = capture->buffer_count;
    inference->keys = inference->evaluator.sections[0].keys;
    return true;
}

static struct mx_dot_sample get_initial_probes(const struct dot_inference *inference)
{
    struct mx_dot_sample probes = inference->all_answers;
    for (size_t shape = 0; shape < probes.shape_count; shape++)
        probes.batches[shape].row_count -=
            MX_MIN(probes.batches[shape].row_count / 2, MAX_HELD_OUT_ROWS);
    return probes;
}

/* In each section, adds the held-out rows up to the first mismatch to `probes`. */
static void release_held_out_rows(struct dot_inference *inference, struct mx_dot_sample *probes)
{
    const struct mx_type *out = inference->evaluator.sections[0].ports[MX_RESULT].type;
    for (size_t shape = 0; shape < probes->shape_count; shape++) {
        const struct mx_batch *actual = &inference->all_answers.batches[shape];
        for (size_t row = probes->batches[shape].row_count; row < actual->row_count; row++) {
            struct mx_batch predicted =
                mx_dot_evaluator_run(&inference->evaluator, &inference->all_answers, shape, row, 1);
            if (!mx_is_same_sum(out, mx_get_field(&predicted, MX_RESULT, 0, 0),
                                mx_get_field(actual, MX_RESULT, row, 0))) {
                probes->batches[shape].row_count = row + 1;
                break;
            }
        }
    }
}

/* Expands a preset into acc=custom keys. Returns false if it does not support the shape. */
static bool get_preset_keys(struct mx_keys *keys, const struct dot_inference *inference, int preset)
{
    struct mx_keys shape = mx_get_shape_keys(&inference->evaluator.sections[0]);
    struct mx_section section;
    struct mxref_error ignored_error;
    mx_key_set(&shape, MX_GET_KEY(acc), preset);
    mx_key_set(&shape, MX_GET_KEY(down_scale), inference->keys.down_scale);
    if (!mx_section_init(&section, MX_DOT, &shape, &ignored_error))
        return false;
    *keys = section.keys;
    keys->acc = MX_ACC_CUSTOM;
    return true;
}

/* Starts from the preset with the fewest mismatches, which often matches already. */
static void select_initial_preset(struct dot_inference *inference,
                                  const struct mx_dot_sample *probes)
{
    struct mx_dot_sample prefix = *probes;
    uint64_t min_mismatch_count = UINT64_MAX;
    for (size_t shape = 0; shape < prefix.shape_count; shape++)
        prefix.batches[shape].row_count = MX_MIN(prefix.batches[shape].row_count, MAX_PRESET_ROWS);
    for (int preset = MX_ACC_CUSTOM; preset < MX_PRESET_COUNT; preset++) {
        struct mx_keys keys;
        if (!get_preset_keys(&keys, inference, preset) ||
            !mx_dot_evaluator_set_keys(&inference->evaluator, &keys))
            continue;
        uint64_t mismatch_count =
            mx_count_dot_mismatches(&inference->evaluator, &prefix, min_mismatch_count);
        if (mismatch_count < min_mismatch_count) {
            min_mismatch_count = mismatch_count;
            inference->keys = keys;
        }
    }
}

static bool fit_parameters(struct dot_inference *inference, struct mxref_error *error)
{
    struct mx_inferred_keys *inferred = inference->inferred;
    struct mx_dot_sample probes = get_initial_probes(inference);
    select_initial_preset(inference, &probes);
    for (;; release_held_out_rows(inference, &probes)) {
        if (!mx_search_parameters(&inference->keys, &inference->evaluator, &probes, error))
            return false;
        mx_dot_evaluator_set_keys(&inference->evaluator, &inference->keys);
        inferred->unexplained_count =
            mx_count_dot_mismatches(&inference->evaluator, &inference->all_answers, UINT64_MAX);
        if (inferred->unexplained_count == 0 ||
            mx_count_dot_mismatches(&inference->evaluator, &probes, 0) > 0)
            break;
    }
    inferred->is_match = inferred->unexplained_count == 0;
    inferred->held_out_count = inferred->answer_count;
    for (size_t shape = 0; shape < probes.shape_count; shape++)
        inferred->held_out_count -= probes.batches[shape].row_count;
    return !inferred->is_match || inferred->held_out_count > 0 ||
           MX_FAIL(error,
                   "too few answers: all %" PRIu64
                   " were needed for the fit, and none is left to confirm it",
                   inferred->answer_count);
}

static bool is_match_with_value(struct dot_inference *inference, const struct mx_key *key,
                                int value)
{
    struct mx_keys keys = inference->keys;
    mx_key_set(&keys, key, value);
    return value == mx_key_get(&inference->keys, key) ||
           mx_is_dot_match(&inference->evaluator, &keys, &inference->all_answers);
}

/* Resets each parameter to its default where the answers still match. */
static void reset_unneeded_parameters(struct dot_inference *inference)
{
    for (bool changed = true; changed;) {
        changed = false;
        const struct mx_key *key;
        for (size_t i = 0; (key = mx_get_dot_parameter(i)); i++) {
            if (mx_key_get(&inference->keys, key) != key->default_value &&
                is_match_with_value(inference, key, key->default_value)) {
                mx_key_set(&inference->keys, key, key->default_value);
                changed = true;
            }
        }
    }
}

/* The DUT's NaN and zero results. `nan` is its first NaN code. */
struct special_code_counts {
    uint64_t nan, nan_count, different_nan_count;
    uint64_t zero_count, negative_zero_count, mismatched_zero_count;
};

static struct special_code_counts compare_special_codes(struct dot_inference *inference,
                                                        const struct mx_keys *keys)
{
    const struct mx_type *out = inference->evaluator.sections[0].ports[MX_RESULT].type;
    struct special_code_counts codes = {0};
    mx_dot_evaluator_set_keys(&inference->evaluator, keys);
    for (size_t shape = 0; shape < inference->all_answers.shape_count; shape++) {
        const struct mx_batch *actual = &inference->all_answers.batches[shape];
        for (size_t row = 0; row < actual->row_count; row++) {
            uint64_t code = mx_get_field(actual, MX_RESULT, row, 0);
            if (mx_is_nan(out, code)) {
                codes.nan = codes.nan_count++ ? codes.nan : code;
                codes.different_nan_count += code != codes.nan;
            } else if (mx_is_zero(out, code)) {
                struct mx_batch predicted = mx_dot_evaluator_run(
                    &inference->evaluator, &inference->all_answers, shape, row, 1);
                codes.zero_count++;
                codes.negative_zero_count += code != 0;
                codes.mismatched_zero_count += code != mx_get_field(&predicted, MX_RESULT, 0, 0);
            }
        }
    }
    return codes;
}

static void infer_special_codes(struct dot_inference *inference)
{
    const struct mx_type *out = inference->evaluator.sections[0].ports[MX_RESULT].type;
    struct mx_keys *keys = &inference->keys;
    keys->zero_sign = MX_ZERO_KEEP;
    struct special_code_counts codes = compare_special_codes(inference, keys);
    keys->nan = codes.nan == mx_get_quiet_nan(out)        ? MX_NAN_QUIET
                : codes.nan == mx_get_magnitude_mask(out) ? MX_NAN_ONES
                : out->bit_width <= 32                    ? (int)(uint32_t)codes.nan
                                                          : MX_ANY;
    if (codes.nan_count == 0 || codes.different_nan_count || keys->nan == MX_ANY) {
        keys->nan = MX_ANY;
        mx_add_undetermined_key(inference->inferred, MX_GET_KEY(nan),
                                codes.nan_count ? "any: no value of the key gives its NaNs"
                                                : "any: no answer was NaN");
    }
    if (codes.mismatched_zero_count)
        keys->zero_sign = codes.negative_zero_count ? MX_ZERO_ANY : MX_ZERO_POSITIVE;
    if (!codes.mismatched_zero_count && !codes.negative_zero_count) {
        keys->zero_sign = MX_ZERO_ANY;
        mx_add_undetermined_key(inference->inferred, MX_GET_KEY(zero_sign), "keep positive");
    } else if (keys->zero_sign == MX_ZERO_ANY) {
        mx_add_undetermined_key(inference->inferred, MX_GET_KEY(zero_sign),
                                "any: no value of the key gives its zeros");
    }
}

/* Whether a parameter that matches at two values also matches at every value between them. */
static bool is_monotonic_parameter(const struct mx_key *key)
{
    return key == MX_GET_KEY(window) || key == MX_GET_KEY(window_floor) || key == MX_GET_KEY(keep);
}

/* Marks the matching values between indices `start` and `end`, exclusive, by bisection. */
static void mark_matching_range(struct dot_inference *inference, const struct mx_key *key,
                                const int *values, bool *is_match, ptrdiff_t start, ptrdiff_t end)
{
    ptrdiff_t direction = end > start ? 1 : -1, last_match = start, first_mismatch = end;
    for (bool is_first_step = true; first_mismatch - last_match != direction;
         is_first_step = false) {
        ptrdiff_t middle =
            is_first_step ? last_match + direction : (last_match + first_mismatch) / 2;
        if (is_match_with_value(inference, key, values[middle]))
            last_match = middle;
        else
            first_mismatch = middle;
    }
    for (ptrdiff_t i = start + direction; i != first_mismatch; i += direction)
        is_match[i] = true;
}

static void mark_matching_values(struct dot_inference *inference, const struct mx_key *key,
                                 const int *values, size_t count, bool *is_match)
{
    int chosen = mx_key_get(&inference->keys, key);
    ptrdiff_t number_count = 0, start = -1;
    for (; number_count < (ptrdiff_t)count && !mx_is_named_value(values[number_count]);
         number_count++)
        start = values[number_count] == chosen ? number_count : start;
    if (key == MX_GET_KEY(keep)) /* keep=all is the type's precision, the maximum */
        number_count = MX_MIN(number_count,
                              inference->evaluator.sections[0].accumulator.type->fraction_bits - 1);
    assert(number_count >= 0);
    for (size_t i = 0; i < count; i++)
        if (!is_monotonic_parameter(key) || mx_is_named_value(values[i]))
            is_match[i] = is_match_with_value(inference, key, values[i]);
    if (!is_monotonic_parameter(key))
        return;
    if (start < 0 || start >= number_count) {
        /* window-floor=none is below every number; window=exact and keep=all are above. */
        bool starts_below = key == MX_GET_KEY(window_floor);
        mark_matching_range(inference, key, values, is_match, starts_below ? -1 : number_count,
                            starts_below ? number_count : -1);
        return;
    }
    is_match[start] = true;
    mark_matching_range(inference, key, values, is_match, start, -1);
    mark_matching_range(inference, key, values, is_match, start, number_count);
}

static void find_undetermined_parameters(struct dot_inference *inference)
{
    const struct mx_key *key;
    for (size_t i = 0; (key = mx_get_dot_parameter(i)); i++) {
        int values[MX_MAX_PARAMETER_VALUES];
        bool is_match[MX_MAX_PARAMETER_VALUES] = {false};
        size_t count = mx_list_parameter_values(key, &inference->evaluator, values),
               alternative_count = 0;
        mx_dot_evaluator_set_keys(&inference->evaluator, &inference->keys);
        if (mx_is_parameter_unused(key, &inference->evaluator))
            continue;
        mark_matching_values(inference, key, values, count, is_match);
        for (size_t value = 0; value < count; value++)
            alternative_count +=
                is_match[value] && values[value] != mx_key_get(&inference->keys, key);
        if (alternative_count)
            mx_add_undetermined_values(inference->inferred, key, values, count, is_match);
    }
}

/* A preset matches if its sums do, and also the NaN code and zero sign that it pins. */
static void find_presets(struct dot_inference *inference)
{
    const struct mx_type *out = inference->evaluator.sections[0].ports[MX_RESULT].type;
    for (int preset = MX_ACC_CUSTOM; preset < MX_PRESET_COUNT; preset++) {
        struct mx_keys keys;
        if (!get_preset_keys(&keys, inference, preset) ||
            !mx_is_dot_match(&inference->evaluator, &keys, &inference->all_answers))
            continue;
        struct special_code_counts codes = compare_special_codes(inference, &keys);
        bool nans_match =
            keys.nan == MX_ANY || !codes.nan_count ||
            (!codes.different_nan_count && codes.nan == mx_get_nan_code(out, &keys, false));
        if (nans_match && (keys.zero_sign == MX_ZERO_ANY || !codes.mismatched_zero_count))
            inference->inferred->preset_mask |=
                UINT32_C(1) << (preset == MX_ACC_CUSTOM ? MX_ACC_EXACT : preset);
    }
}

static struct mx_keys get_nondefault_keys(const struct mx_keys *found)
{
    struct mx_keys keys = {0};
    mx_key_set(&keys, MX_GET_KEY(acc), MX_ACC_CUSTOM);
    for (const struct mx_key *key = mx_key_table; key < mx_key_table + mx_key_count; key++)
        if (!key->is_always_written && mx_key_is_applicable(key, MX_DOT) &&
            mx_key_get(found, key) != key->default_value)
            mx_key_set(&keys, key, mx_key_get(found, key));
    return keys;
}

bool mx_identify_dot(struct mx_inferred_keys *inferred, const struct mx_capture *capture,
                     struct mx_engine engine, struct mxref_error *error)
{
    *inferred = (struct mx_inferred_keys){0};
    struct dot_inference inference = {
        .inferred = inferred, .evaluator = {.engine = {.kind = engine.kind, .thread_count = 1}}};
    if (!load_sections(&inference, capture, error) || !fit_parameters(&inference, error))
        return false;
    if (inferred->is_match) {
        reset_unneeded_parameters(&inference);
        find_presets(&inference);
        find_undetermined_parameters(&inference);
        infer_special_codes(&inference);
    }
    inferred->keys = get_nondefault_keys(&inference.keys);
    return true;
}
