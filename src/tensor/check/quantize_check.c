/* Checks quantized blocks. One that equals the model's passes; any other goes to the checker. */
#include <math.h>
#include <pthread.h>

#include "format/selection.h"
#include "tensor/check/quantize_scale_range.h"
#include "tensor/compute/conversion.h"

struct block_check_job {
    const struct mx_block_check *check;
    bool stops_early;
    atomic_bool has_failed;
    struct mx_tensor_statistics *statistics;
    struct mx_scale_range range;
    pthread_mutex_t lock;
};

/* The state of one thread, for one region. */
struct region_check {
    struct block_check_job *job;
    struct mx_region region;
    struct mx_tile_buffer *values, *expected, *actual;
    size_t block_count;                    /* per row */
    struct mx_waiver_matcher *matchers[2]; /* for whole blocks [0] and for a short last block [1] */
    struct mx_tensor_statistics statistics;
    struct mx_scale_range range;
};

struct mx_batch mx_get_block_case(const struct mx_section *section,
                                  const struct mx_tile_buffer *values,
                                  struct mx_tile_buffer *result, size_t element_index,
                                  size_t scale_index)
{
    return (struct mx_batch){.section = section,
                             .row_count = 1,
                             .ports = {[MX_X] = (char *)values->elements +
                                                element_index * section->ports[MX_X].field_size,
                                       [MX_X_TENSOR] = &result->tensor_scale,
                                       [MX_RESULT_SCALE] = result->scales + scale_index,
                                       [MX_RESULT] = (uint8_t *)result->elements + element_index}};
}

static void record_failure(struct region_check *state, const struct mx_batch *actual, size_t row,
                           size_t first_column, const struct mx_check_result *check_result)
{
    const struct mx_port *input = &actual->section->ports[MX_X];
    const struct mx_field_comparison comparison = check_result->first_mismatch;
    struct mx_tensor_statistics *statistics = &state->statistics;
    const struct mx_type *type = actual->section->ports[comparison.port].type;
    const struct mx_tensor_mismatch mismatch = {
        .row = row,
        .column = first_column + comparison.lane,
        .rule = check_result->rule,
        .comparison = comparison,
        .input = mx_decode_to_double(
            input->type,
            comparison.port == MX_RESULT
                ? mx_get_field(actual, MX_X, 0, comparison.lane)
                : mx_find_max_finite_code(input->type, actual->ports[MX_X], input->lane_count)),
        .error_size = mx_classify_error_size(type, comparison.expected, comparison.actual),
        .error = fabs((double)mx_get_magnitude(type, comparison.actual) -
                      (double)mx_get_magnitude(type, comparison.expected))};
    mx_tensor_statistics_add_failure(statistics, &mismatch);
}

static void check_block(struct region_check *state, size_t i, size_t block_index,
                        bool is_tensor_scale_invalid)
{
    const struct mx_block_check *check = state->job->check;
    const size_t first_column = block_index * check->result.block;
    const size_t element_index = i * state->region.column_count + first_column,
                 scale_index = i * state->block_count + block_index;
    const bool is_tail = first_column + check->result.block > state->region.column_count;
    const struct mx_section *section = is_tail ? &check->tail_section : &check->section;
    const struct mx_checker checker = {
        .section = section,
        .expected =
            mx_get_block_case(section, state->values, state->expected, element_index, scale_index),
        .actual =
            mx_get_block_case(section, state->values, state->actual, element_index, scale_index)};
    if (check->waivers && !is_tensor_scale_invalid &&
        mx_waive_case(state->matchers[is_tail], &checker.actual, nullptr)) {
        state->statistics.counts.checked--;
        state->statistics.counts.waived++;
        return;
    }
    const bool equals_model = mx_has_same_outputs(&checker.expected, &checker.actual, 0, 1);
    if (equals_model && !is_tensor_scale_invalid)
        return;
    struct mx_check_result check_result;
    mx_checker_check_answer(&checker, 0, &check_result);
    if (is_tensor_scale_invalid) {
        /* An all-zero block under a zero tensor scale is noted, and decodes to zeros or to NaN. */
        const bool is_unchecked = !check_result.is_unconstrained ||
                                  mx_is_nan(section->ports[MX_RESULT_SCALE].type,
                                            mx_get_field(&checker.actual, MX_RESULT_SCALE, 0, 0));
        state->range.has_invalid_tensor_scale |= is_unchecked;
        state->statistics.counts.checked -= is_unchecked;
        state->statistics.counts.noted += is_unchecked;
    } else if (check_result.mismatch_count) {
        record_failure(state, &checker.actual, state->region.row + i,
                       state->region.column + first_column, &check_result);
    } else {
        state->statistics.counts.deviations += !equals_model;
        state->statistics.choice_mask |= check_result.deviation_mask;
    }
}

/* Under a tensor scale that is not positive and finite, even the model's bits are unchecked. */
static void check_row(struct region_check *state, size_t i)
{
    const struct mx_tensor *result = &state->job->check->result;
    const size_t column_count = state->region.column_count;
    const uint8_t *scales = state->expected->scales + i * state->block_count;
    const float tensor_scale = state->actual->tensor_scale;
    const bool is_tensor_scale_invalid = !(tensor_scale > 0 && tensor_scale < INFINITY);
    state->statistics.counts.checked += state->block_count;
    if (mx_has_float_scale(&result->format) && !is_tensor_scale_invalid)
        mx_scale_range_add_row(&state->range, &state->job->check->section, state->region, i,
                               state->values->elements, state->expected);
    if (!is_tensor_scale_invalid && !state->job->check->waivers &&
        memcmp(scales, state->actual->scales + i * state->block_count, state->block_count) == 0 &&
        memcmp((char *)state->expected->elements + i * column_count,
               (char *)state->actual->elements + i * column_count, column_count) == 0)
        return;
    for (size_t block_index = 0; block_index < state->block_count; block_index++)
        check_block(state, i, block_index, is_tensor_scale_invalid);
}

static bool check_rows(struct region_check *state, struct mxref_error *error)
{
    const struct mx_block_check *check = state->job->check;
    [[gnu::cleanup(mx_waiver_matcher_free)]] struct mx_waiver_matcher matcher = {},
                                                                      tail_matcher = {};
    if (check->waivers &&
        (!mx_waiver_matcher_init(&matcher, check->waivers, &check->section, error) ||
         !mx_waiver_matcher_init(&tail_matcher, check->waivers, &check->tail_section, error)))
        return false;
    state->matchers[false] = &matcher;
    state->matchers[true] = &tail_matcher;
    for (size_t i = 0; i < state->region.row_count &&
                       !(state->job->stops_early && state->statistics.counts.failed);
         i++)
        check_row(state, i);
    return true;
}

static bool check_region(void *context, struct mx_worker *worker, struct mx_region region,
                         struct mxref_error *error)
{
    struct block_check_job *job = context;
    const struct mx_tensor *result = &job->check->result;
    if (job->stops_early && job->has_failed)
        return true;
    struct region_check state; /* not zeroed here, since its statistics are large */
    state.job = job;
    state.region = region;
    state.range = (struct mx_scale_range){0};
    state.values = &worker->tile_buffers[0];
    state.expected = &worker->tile_buffers[1];
    state.actual = &worker->tile_buffers[2];
    state.block_count = mx_tensor_count_scales(result, region.column_count);
    if (!mx_tensor_read(&job->check->source, region, state.values, error) ||
        !mx_tensor_read(result, region, state.actual, error) ||
        !mx_tile_buffer_reserve(state.expected, result, region, error))
        return false;
    state.expected->tensor_scale = state.actual->tensor_scale;
    if (!mx_quantize_region(worker->engine, &job->check->section, state.values->elements, region,
                            state.expected, error))
        return false;
    mx_tensor_statistics_init(&state.statistics, result->matrix_count, result->row_count,
                              result->row_length);
    if (!check_rows(&state, error))
        return false;
    if (state.statistics.counts.failed)
        job->has_failed = true;
    pthread_mutex_lock(&job->lock);
    mx_tensor_statistics_merge(job->statistics, &state.statistics);
    mx_scale_range_merge(&job->range, &state.range);
    pthread_mutex_unlock(&job->lock);
    return true;
}

/* Splits `region` into runs of matrices with one tensor scale, and checks the range of each. */
static bool check_tensor_scale_runs(struct mx_work_context work, struct block_check_job *job,
                                    struct mx_region region, struct mxref_error *error)
{
    const struct mx_tensor *result = &job->check->result;
    const size_t end_row = region.column_count ? region.row + region.row_count : 0;
    for (size_t row = region.row, next_row; row < end_row; row = next_row) {
        float scale, next_scale;
        if (!mx_read_row_tensor_scale(result, row, &scale, error))
            return false;
        for (next_row = row + result->row_count; next_row < end_row;
             next_row += result->row_count) {
            if (!mx_read_row_tensor_scale(result, next_row, &next_scale, error))
                return false;
            if (next_scale != scale)
                break;
        }
        const struct mx_region run = {.row = row,
                                      .row_count = MX_MIN(next_row, end_row) - row,
                                      .column = region.column,
                                      .column_count = region.column_count};
        const struct mx_tensor_walk walk = {.tensor = result,
                                            .paired_tensor = &job->check->source,
                                            .region = run,
                                            .visit = check_region,
                                            .context = job};
        job->range = (struct mx_scale_range){0};
        if (!mx_walk_tensor(work, &walk, error))
            return false;
        if (mx_has_float_scale(&result->format))
            mx_check_scale_range(&job->range, job->check, row, scale, job->statistics);
    }
    return true;
}

bool mx_check_blocks(struct mx_work_context work, struct mx_block_check *check,
                     struct mx_check_scope scope, struct mx_tensor_statistics *statistics,
                     struct mxref_error *error)
{
    const struct mx_tensor *source = &check->source, *result = &check->result;
    struct block_check_job job = {.check = check,
                                  .stops_early = scope.stops_early,
                                  .statistics = statistics,
                                  .lock = PTHREAD_MUTEX_INITIALIZER};
    if (!result->format.scale)
        return MX_FAIL(error,
                       "the result '%s' has no block scales; --scales names their array or file",
                       mx_sanitize_name(result->name).text);
    /* A library that stores the amax quantizes with the inverse tensor scale, 2688 / amax. */
    if (result->tensor_scale_is_amax && result->tensor_scale &&
        mx_is_amax_order(mx_selection_get_keys(&check->selection, MX_QUANTIZE).order))
        check->result.tensor_scale = MX_TENSOR_DIVIDES;
    if (!mx_init_quantize_section(&check->section, &check->source, result, &check->selection,
                                  error))
        return false;
    if (source->row_length != result->row_length ||
        source->matrix_count * source->row_count != result->matrix_count * result->row_count ||
        (source->row_count != result->row_count &&
         (source->elements.swizzle || source->axis == -2)))
        return MX_FAIL(error, "the source is [%s], but the result '%s' is [%s]",
                       mx_shape_format(&source->shape).text, mx_sanitize_name(result->name).text,
                       mx_shape_format(&result->shape).text);
    struct mx_keys tail_keys = {0};
    mx_key_set(&tail_keys, MX_GET_KEY(block), (int)MX_MAX(result->row_length % result->block, 1));
    mx_tensor_statistics_init(statistics, result->matrix_count, result->row_count,
                              result->row_length);
    return mx_section_override_keys(&check->tail_section, &check->section, &tail_keys, error) &&
           check_tensor_scale_runs(work, &job, scope.region, error);
}
