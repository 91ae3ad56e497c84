/* The accumulator's parameters, their candidate values, and the sums that they produce. */
#include "identify/dot_evaluator.h"

#include "base/memory.h"
#include "format/codes.h"

#define KEY_OFFSET(member) offsetof(struct mx_keys, member)

static const size_t parameter_offsets[] = {
    KEY_OFFSET(step),         KEY_OFFSET(steps),       KEY_OFFSET(interleave),
    KEY_OFFSET(group),        KEY_OFFSET(window),      KEY_OFFSET(window_floor),
    KEY_OFFSET(cut),          KEY_OFFSET(join),        KEY_OFFSET(sum_type),
    KEY_OFFSET(keep),         KEY_OFFSET(sum_round),   KEY_OFFSET(add_round),
    KEY_OFFSET(sum_overflow), KEY_OFFSET(flush),       KEY_OFFSET(widen),
    KEY_OFFSET(round_scales), KEY_OFFSET(zeros_align),
};

const struct mx_key *mx_get_dot_parameter(size_t index)
{
    return index < MX_ARRAY_SIZE(parameter_offsets)
               ? mx_find_key_by_offset(parameter_offsets[index])
               : nullptr;
}

bool mx_dot_evaluator_set_keys(struct mx_dot_evaluator *evaluator, const struct mx_keys *keys)
{
    struct mxref_error ignored_error;
    for (struct mx_section *section = evaluator->sections;
         section < evaluator->sections + evaluator->section_count; section++) {
        int length = section->keys.length;
        section->keys = *keys;
        section->keys.length = length;
        if (!mx_section_update_accumulator(section, &ignored_error))
            return false;
    }
    return true;
}

struct mx_batch mx_dot_evaluator_run(struct mx_dot_evaluator *evaluator,
                                     const struct mx_dot_sample *sample, size_t shape, size_t first,
                                     size_t count)
{
    struct mx_batch batch = mx_batch_slice(&sample->batches[shape], first, count);
    batch.section = &evaluator->sections[shape];
    batch.ports[MX_RESULT] = evaluator->results;
    mx_engine_run(evaluator->engine, &batch);
    evaluator->product_count += count * (batch.section->ports[MX_X].lane_count + 16);
    return batch;
}

bool mx_is_same_sum(const struct mx_type *out, uint64_t a, uint64_t b)
{
    return a == b || (mx_is_zero(out, a) && mx_is_zero(out, b)) ||
           (mx_is_nan(out, a) && mx_is_nan(out, b));
}

uint64_t mx_count_dot_mismatches(struct mx_dot_evaluator *evaluator,
                                 const struct mx_dot_sample *sample, uint64_t limit)
{
    const struct mx_type *out = evaluator->sections[0].ports[MX_RESULT].type;
    uint64_t mismatch_count = 0;
    /* Alternates between shapes in growing slices, so most candidates fail within a few rows. */
    bool has_more_rows = true;
    for (size_t first = 0, slice_size = 16; has_more_rows && mismatch_count <= limit;
         first += slice_size, slice_size = MX_MIN(2 * slice_size, MX_MAX_EVALUATED_ROWS)) {
        has_more_rows = false;
        for (size_t shape = 0; shape < sample->shape_count; shape++) {
            const struct mx_batch *actual = &sample->batches[shape];
            if (first >= actual->row_count)
                continue;
            has_more_rows = true;
            struct mx_batch predicted = mx_dot_evaluator_run(
                evaluator, sample, shape, first, MX_MIN(slice_size, actual->row_count - first));
            for (size_t row = 0; row < predicted.row_count; row++)
                mismatch_count += !mx_is_same_sum(out, mx_get_field(&predicted, MX_RESULT, row, 0),
                                                  mx_get_field(actual, MX_RESULT, first + row, 0));
        }
    }
    return mismatch_count;
}

bool mx_is_dot_match(struct mx_dot_evaluator *evaluator, const struct mx_keys *keys,
                     const struct mx_dot_sample *sample)
{
    return mx_dot_evaluator_set_keys(evaluator, keys) &&
           mx_count_dot_mismatches(evaluator, sample, 0) == 0;
}

static size_t append_range(int *values, size_t count, int min, int max, int stride)
{
    for (int value = min; value <= max && count < MX_MAX_PARAMETER_VALUES - 2; value += stride)
        values[count++] = value;
    return count;
}

size_t mx_list_parameter_values(const struct mx_key *key, const struct mx_dot_evaluator *evaluator,
                                int values[MX_MAX_PARAMETER_VALUES])
{
    int length = 0;
    for (size_t shape = 0; shape < evaluator->section_count; shape++)
        length = MX_MAX(length, evaluator->sections[shape].keys.length);
    const struct mx_type *out = evaluator->sections[0].ports[MX_RESULT].type;
    size_t count = 0;
    if (key == MX_GET_KEY(window))
        count = append_range(values, 0, 1, 72, 1);
    else if (key == MX_GET_KEY(window_floor))
        count = append_range(values, 0, -180, 16, 1);
    else if (key == MX_GET_KEY(keep))
        count = append_range(values, 0, 1, MX_MAX(out->fraction_bits, 23), 1);
    else if (key == MX_GET_KEY(steps))
        count =
            append_range(values, append_range(values, 0, 1, MX_MIN(length, 16), 1), 32, length, 32);
    else if (key->kind == MX_KEY_NUMBER)
        count =
            append_range(values, append_range(values, 0, 1, MX_MIN(length, 64), 1), 80, length, 16);
    for (int i = 0; key->value_names && key->value_names[i]; i++)
        values[count++] = key->kind == MX_KEY_ENUM ? i : MX_FIRST_NAMED_VALUE + i;
    return count;
}

bool mx_is_parameter_unused(const struct mx_key *key, const struct mx_dot_evaluator *evaluator)
{
    const struct mx_section *section = &evaluator->sections[0];
    const struct mx_keys *keys = &section->keys;
    if (key == MX_GET_KEY(cut) || key == MX_GET_KEY(window_floor) || key == MX_GET_KEY(widen) ||
        key == MX_GET_KEY(zeros_align) || key == MX_GET_KEY(group))
        return keys->window == MX_WINDOW_EXACT && !keys->round_scales;
    if (key == MX_GET_KEY(interleave))
        return keys->steps == 1 || keys->step == MX_ALL;
    if (key == MX_GET_KEY(steps))
        return keys->step == MX_ALL || (keys->interleave == MX_NONE && keys->join != MX_JOIN_LAST);
    if (key == MX_GET_KEY(add_round))
        return keys->join != MX_JOIN_LAST && keys->join != MX_JOIN_TREE;
    if (key == MX_GET_KEY(sum_round))
        return keys->keep == MX_KEEP_EXACT;
    if (key == MX_GET_KEY(round_scales))
        return !section->ports[MX_X_SCALE].lane_count && !section->ports[MX_Y_SCALE].lane_count;
    return key == MX_GET_KEY(sum_type) && keys->out == MX_F32;
}
