/* Adapts the key search to captured conversions: which candidates apply, and how each is scored. */
#include "identify/algorithm.h"

#include "numeric/magnitude.h"

constexpr uint64_t NEAREST_MISS_SAMPLE_SIZE = 2000;

static bool differs_between_sections(const struct mx_capture *capture, const struct mx_key *key)
{
    for (size_t i = 1; i < capture->buffer_count; i++)
        if (mx_key_get(&capture->buffers[i].batch.section->keys, key) !=
            mx_key_get(&capture->buffers[0].batch.section->keys, key))
            return true;
    return false;
}

static bool can_overflow(const struct mx_capture *capture)
{
    for (size_t i = 0; i < capture->buffer_count; i++)
        if (capture->buffers[i].batch.section->ports[MX_RESULT].type->specials != MX_NO_SPECIALS)
            return true;
    return false;
}

static bool is_finite_block(const struct mx_batch *batch, size_t row)
{
    const struct mx_port *port = &batch->section->ports[MX_X];
    for (size_t lane = 0; lane < port->lane_count; lane++)
        if (!mx_is_finite(port->type, mx_get_field(batch, MX_X, row, lane)))
            return false;
    return true;
}

/* Returns the smallest NVFP4 scale code that the DUT gave to a finite block. */
static uint64_t find_min_scale_code(const struct mx_capture *capture)
{
    uint64_t min_code = mx_formats[MX_NVFP4].scale->max_code;
    for (size_t i = 0; i < capture->buffer_count; i++) {
        const struct mx_batch *batch = &capture->buffers[i].batch;
        if (batch->section->keys.format != MX_NVFP4)
            continue;
        for (size_t row = 0; row < batch->row_count; row++)
            if (is_finite_block(batch, row))
                min_code = MX_MIN(min_code, mx_get_field(batch, MX_RESULT_SCALE, row, 0));
    }
    return min_code;
}

static bool is_applicable_change(const void *context, const struct mx_key *key,
                                 const struct mx_keys *change)
{
    const struct mx_key_evaluator *evaluator = context;
    const struct mx_capture *capture = &evaluator->capture;
    if (!mx_is_conversion_key_effective(evaluator, key))
        return false;
    if (key == MX_GET_KEY(spec))
        return mx_is_conversion_key_effective(evaluator, MX_GET_KEY(scale));
    if (key == MX_GET_KEY(overflow))
        return can_overflow(capture);
    /* least-scale=any already permits a minimum up to the smallest normal scale. */
    if (key == MX_GET_KEY(least_scale))
        return find_min_scale_code(capture) >> mx_formats[MX_NVFP4].scale->fraction_bits != 0;
    /* Only the stochastic modes have a port of random words, and the ports must not change. */
    if (key == MX_GET_KEY(round))
        return mx_is_stochastic(change->round) ==
               mx_is_stochastic(capture->buffers[0].batch.section->keys.round);
    return true;
}

struct mx_algorithm_space mx_list_algorithms(const struct mx_key_evaluator *evaluator)
{
    const struct mx_capture *capture = &evaluator->capture;
    struct mx_algorithm_space algorithms = {
        .key_space = mx_build_key_space(MX_KEY_SEARCH_IDENTIFY, is_applicable_change, evaluator),
        .thresholds = mx_bracket_threshold(capture)};
    for (size_t i = 0; i < algorithms.key_space.axis_count; i++) {
        struct mx_key_axis *axis = &algorithms.key_space.axes[i];
        if (axis->key == MX_GET_KEY(least_scale))
            mx_key_axis_add_value(axis, (int)find_min_scale_code(capture));
        else if (differs_between_sections(capture, axis->key))
            mx_key_axis_add_value(axis, MX_AXIS_FROM_SECTION);
    }
    for (int choice = 0; choice < MX_CHOICE_COUNT; choice++) {
        const struct mx_key *pin = mx_get_pin_key(&mx_choices[choice]);
        if (pin && !pin->is_always_written)
            mx_key_set(&algorithms.fixed_keys, pin, pin->default_value);
    }
    /* If the scales contradict every threshold, the nearest miss may still use the default. */
    mx_key_set(&algorithms.fixed_keys, MX_GET_KEY(threshold),
               algorithms.thresholds.min <= algorithms.thresholds.max
                   ? mx_find_simplest_threshold(algorithms.thresholds)
                   : MX_GET_KEY(threshold)->default_value);
    return algorithms;
}

static bool is_match(void *evaluator, const struct mx_keys *keys)
{
    return mx_is_conversion_match(evaluator, keys);
}

bool mx_find_algorithm(struct mx_keys *keys, const struct mx_algorithm_space *algorithms,
                       struct mx_key_evaluator *evaluator)
{
    const struct mx_key_space *space = &algorithms->key_space;
    *keys = algorithms->fixed_keys;
    return mx_search_keys(keys, space, space->axis_count, is_match, evaluator);
}

struct answer_sample {
    struct mx_key_evaluator *evaluator;
    size_t stride;
};

static uint64_t count_sample_mismatches(void *context, const struct mx_keys *keys, uint64_t limit)
{
    const struct answer_sample *sample = context;
    return mx_count_conversion_mismatches(sample->evaluator, keys, sample->stride, limit);
}

struct mx_keys mx_find_nearest_algorithm(const struct mx_algorithm_space *algorithms,
                                         struct mx_key_evaluator *evaluator, uint64_t answer_count)
{
    struct answer_sample sample = {.evaluator = evaluator,
                                   .stride = (size_t)(answer_count / NEAREST_MISS_SAMPLE_SIZE) | 1};
    return mx_minimize_key_cost(algorithms->fixed_keys, &algorithms->key_space,
                                count_sample_mismatches, &sample);
}
