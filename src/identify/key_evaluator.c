/* Checks captured answers under candidate keys, known counterexamples first. */
#include "identify/key_evaluator.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

constexpr int MAX_SLICE_ROWS = 128;

struct mx_section_evaluator {
    const struct mx_batch *answers;
    struct mx_section section;
    uint64_t effective_key_mask; /* a bit for each row of the key table that the section takes */
    struct mx_checker checker;
    size_t capacity;
};

static uint64_t get_effective_key_mask(const struct mx_section *section)
{
    uint64_t effective_key_mask = 0;
    for (size_t row = 0; row < mx_key_count; row++) {
        const struct mx_key *key = &mx_key_table[row];
        struct mx_keys keys = section->keys;
        struct mxref_error ignored_error;
        mx_key_set(&keys, MX_GET_KEY(scale), MX_THRESHOLD);
        mx_key_set(&keys, key, key->default_value + 1);
        if (key->condition == MX_ALWAYS
                ? mx_key_is_applicable(key, section->operation)
                : mx_key_check_effect(key, section->operation, &keys, &ignored_error))
            effective_key_mask |= UINT64_C(1) << row;
    }
    return effective_key_mask;
}

bool mx_key_evaluator_init(struct mx_key_evaluator *evaluator, const struct mx_capture *capture,
                           struct mx_engine engine, struct mxref_error *error)
{
    *evaluator = (struct mx_key_evaluator){.capture = *capture};
    evaluator->sections = mx_allocate(capture->buffer_count, sizeof *evaluator->sections, error);
    if (!evaluator->sections)
        return false;
    engine.thread_count = 1;
    for (size_t i = 0; i < capture->buffer_count; i++) {
        struct mx_section_evaluator *section_evaluator = &evaluator->sections[i];
        section_evaluator->answers = &capture->buffers[i].batch;
        section_evaluator->section = *section_evaluator->answers->section;
        section_evaluator->effective_key_mask = get_effective_key_mask(&section_evaluator->section);
        section_evaluator->capacity = MX_MIN(section_evaluator->answers->row_count, MAX_SLICE_ROWS);
        if (!mx_checker_reset(&section_evaluator->checker, engine, &section_evaluator->section,
                              section_evaluator->capacity, error))
            return false;
    }
    return true;
}

void mx_key_evaluator_free(struct mx_key_evaluator *evaluator)
{
    for (size_t i = 0; evaluator->sections && i < evaluator->capture.buffer_count; i++)
        mx_checker_free(&evaluator->sections[i].checker);
    free(evaluator->sections);
}

bool mx_is_conversion_key_effective(const struct mx_key_evaluator *evaluator,
                                    const struct mx_key *key)
{
    for (size_t i = 0; i < evaluator->capture.buffer_count; i++)
        if (evaluator->sections[i].effective_key_mask >> (key - mx_key_table) & 1)
            return true;
    return false;
}

static bool apply_keys(struct mx_section_evaluator *section_evaluator, const struct mx_keys *keys)
{
    const struct mx_keys *original_keys = &section_evaluator->answers->section->keys;
    struct mx_keys changes = *keys;
    struct mxref_error ignored_error;
    changes.given &= section_evaluator->effective_key_mask;
    section_evaluator->section.keys = *original_keys;
    mx_keys_override(&section_evaluator->section.keys, &changes);
    return mx_is_stochastic(section_evaluator->section.keys.round) ==
               mx_is_stochastic(original_keys->round) &&
           mx_section_update_accumulator(&section_evaluator->section, &ignored_error);
}

bool mx_can_apply_conversion_keys(struct mx_key_evaluator *evaluator, const struct mx_keys *keys)
{
    for (size_t i = 0; i < evaluator->capture.buffer_count; i++)
        if (!apply_keys(&evaluator->sections[i], keys))
            return false;
    return true;
}

/* Loads up to `max_count` rows from `first` into the checker, and returns their count. */
static size_t load_rows(struct mx_section_evaluator *section_evaluator, size_t first,
                        size_t max_count)
{
    size_t count = MX_MIN(MX_MIN(max_count, section_evaluator->capacity),
                          section_evaluator->answers->row_count - first);
    struct mx_batch slice = mx_batch_slice(section_evaluator->answers, first, count);
    mx_checker_load(&section_evaluator->checker, &slice);
    return count;
}

static bool has_mismatch(const struct mx_checker *checker, size_t row)
{
    if (mx_has_same_outputs(&checker->expected, &checker->actual, row, 1))
        return false;
    struct mx_check_result check_result;
    mx_checker_check_answer(checker, row, &check_result);
    return check_result.mismatch_count > 0;
}

/* Inserts `counterexample` at the front of the list, and removes the entry at `index`. */
static void move_to_front(struct mx_key_evaluator *evaluator,
                          struct mx_counterexample counterexample, size_t index)
{
    memmove(evaluator->counterexamples + 1, evaluator->counterexamples,
            index * sizeof counterexample);
    evaluator->counterexamples[0] = counterexample;
}

static bool fails_known_counterexample(struct mx_key_evaluator *evaluator,
                                       const struct mx_keys *keys)
{
    for (size_t i = 0; i < evaluator->counterexample_count; i++) {
        struct mx_section_evaluator *section_evaluator =
            &evaluator->sections[evaluator->counterexamples[i].buffer_index];
        if (!apply_keys(section_evaluator, keys))
            return true;
        load_rows(section_evaluator, evaluator->counterexamples[i].row, 1);
        if (has_mismatch(&section_evaluator->checker, 0)) {
            move_to_front(evaluator, evaluator->counterexamples[i], i);
            return true;
        }
    }
    return false;
}

static bool find_counterexample(struct mx_key_evaluator *evaluator, size_t buffer_index)
{
    struct mx_section_evaluator *section_evaluator = &evaluator->sections[buffer_index];
    for (size_t first = 0; first < section_evaluator->answers->row_count;
         first += section_evaluator->capacity) {
        size_t count = load_rows(section_evaluator, first, MAX_SLICE_ROWS);
        for (size_t row = 0; row < count; row++) {
            if (has_mismatch(&section_evaluator->checker, row)) {
                evaluator->counterexample_count =
                    MX_MIN(evaluator->counterexample_count + 1, MX_MAX_COUNTEREXAMPLES);
                move_to_front(
                    evaluator,
                    (struct mx_counterexample){.buffer_index = buffer_index, .row = first + row},
                    evaluator->counterexample_count - 1);
                return true;
            }
        }
    }
    return false;
}

bool mx_is_conversion_match(struct mx_key_evaluator *evaluator, const struct mx_keys *keys)
{
    if (fails_known_counterexample(evaluator, keys) ||
        !mx_can_apply_conversion_keys(evaluator, keys))
        return false;
    for (size_t buffer_index = 0; buffer_index < evaluator->capture.buffer_count; buffer_index++)
        if (find_counterexample(evaluator, buffer_index))
            return false;
    return true;
}

uint64_t mx_count_conversion_mismatches(struct mx_key_evaluator *evaluator,
                                        const struct mx_keys *keys, size_t stride, uint64_t limit)
{
    if (!mx_can_apply_conversion_keys(evaluator, keys))
        return UINT64_MAX;
    uint64_t mismatch_count = 0;
    for (size_t i = 0; i < evaluator->capture.buffer_count; i++) {
        struct mx_section_evaluator *section_evaluator = &evaluator->sections[i];
        for (size_t first = 0, count = 0;
             first < section_evaluator->answers->row_count && mismatch_count <= limit;
             first += count * stride) {
            count = load_rows(section_evaluator, first, stride > 1 ? 1 : MAX_SLICE_ROWS);
            for (size_t row = 0; row < count; row++)
                mismatch_count += has_mismatch(&section_evaluator->checker, row);
        }
    }
    return mismatch_count;
}

uint32_t mx_get_conversion_choices(struct mx_key_evaluator *evaluator, const struct mx_keys *keys)
{
    uint32_t choice_mask = 0;
    for (size_t i = 0; i < evaluator->capture.buffer_count; i++) {
        struct mx_section_evaluator *section_evaluator = &evaluator->sections[i];
        apply_keys(section_evaluator, keys);
        for (size_t first = 0; first < section_evaluator->answers->row_count;
             first += section_evaluator->capacity) {
            size_t count = load_rows(section_evaluator, first, MAX_SLICE_ROWS);
            for (size_t row = 0; row < count; row++) {
                struct mx_check_result check_result;
                mx_checker_check_answer(&section_evaluator->checker, row, &check_result);
                choice_mask |= check_result.choice_mask;
            }
        }
    }
    return choice_mask;
}
