/* Checks one quantized tensor against its source, and searches for the causes of a failure. */
#include <stdio.h>
#include <string.h>

#include "tensor/check/case_diagnosis.h"
#include "tensor/check/cause_search.h"
#include "tensor/check/verify.h"

constexpr size_t SAMPLE_ROW_COUNT = 40;
constexpr size_t SAMPLE_COLUMN_COUNT = 1024;
constexpr size_t MAX_CONFIRMATION_ELEMENTS = 1 << 24;

static bool check_candidate(struct mx_work_context work, void *candidate,
                            struct mx_check_scope scope, struct mx_tensor_statistics *statistics)
{
    struct mxref_error ignored_error;
    return mx_check_blocks(work, candidate, scope, statistics, &ignored_error);
}

static void try_layouts(struct mx_tensor_cause_search *search, const struct mx_block_check *check)
{
    struct mx_fault_text variant;
    for (int index = 0; index < MX_LAYOUT_VARIANT_COUNT; index++) {
        struct mx_block_check candidate = *check;
        if (mx_apply_layout_variant(&candidate.result, index, &variant))
            mx_try_cause(search, &candidate, variant.kind, "the result has %s", variant.text.text);
        candidate = *check;
        if (mx_apply_layout_variant(&candidate.source, index, &variant))
            mx_try_cause(search, &candidate, variant.kind, "the source was read with %s",
                         variant.text.text);
    }
    struct mx_block_check candidate = *check;
    candidate.result.tensor_scale = MX_TENSOR_NO;
    if (check->result.tensor_scale)
        mx_try_cause(search, &candidate, "tensor-scale",
                     "the tensor scale was not applied (tensor-scale=no)");
}

/* Rechecks the tensor under the keys that the sample suggests. Returns false if they fail it. */
static bool try_keys(struct mx_tensor_cause_search *search, const struct mx_block_check *check,
                     const struct mx_keys *changes)
{
    struct mx_block_check candidate = *check;
    mx_keys_override(&candidate.selection.keys, changes);
    if (changes->given)
        mx_try_cause(
            search, &candidate, mx_key_is_given(changes, MX_GET_KEY(scale)) ? "scale-rule" : "keys",
            "another algorithm; it passes with %.200s", mx_format_keys(changes, true).text);
    return !changes->given || search->is_explained;
}

/* Returns false if the tensor fails under keys that the whole sample passes with. */
static bool confirm_keys(struct mx_tensor_cause_search *search, const struct mx_block_check *check)
{
    const struct mx_run_result *sample = &search->result->sample;
    bool is_confirmed = true;
    for (size_t i = 0; i < sample->section_count; i++) {
        struct mx_section_result *section = sample->sections[i];
        const bool has_cause = search->result->cause_count > 0;
        if (!try_keys(search, check, &section->passing_keys)) {
            section->passing_keys = (struct mx_keys){};
            is_confirmed = false;
        } else if (!has_cause) {
            try_keys(search, check, &section->nearest_keys);
        }
    }
    return is_confirmed || search->is_explained;
}

/* Blocks that contradict the sample's keys join a second sample. */
static bool diagnose_blocks(struct mx_tensor_cause_search *search,
                            const struct mx_block_check *check,
                            const struct mx_tensor_waivers *waivers, struct mxref_error *error)
{
    struct mx_tensor_result *result = search->result;
    struct mx_failed_tensor failure = {.result = &check->result,
                                       .waivers = waivers,
                                       .source = &check->source,
                                       .tail_section = &check->tail_section};
    mx_list_failures(&failure, &result->statistics);
    if (!mx_diagnose_tensor_cases(&result->sample, &failure, error))
        return false;
    if (confirm_keys(search, check) || result->statistics.counts.waived)
        return true;
    mx_list_failures(&failure, &search->statistics);
    mx_run_result_free(&result->sample);
    result->cause_count = 0;
    if (!mx_diagnose_tensor_cases(&result->sample, &failure, error))
        return false;
    confirm_keys(search, check);
    return true;
}

/* The JSON report's cause `factor` is a fault that adds a constant to every E8M0 scale. */
static void restate_scale_offset(struct mx_tensor_result *result)
{
    const struct mx_section_result *section = mx_get_next_failed_section(&result->sample, nullptr);
    for (size_t i = 0; section && i < section->cause_count && result->cause_count == 0; i++) {
        const struct mx_cause *cause = &section->causes[i];
        const struct mx_field_comparison *scale = &cause->failure.mismatch;
        if (!strstr(cause->fault, "scale-offset") || cause->failure.rule != MX_RULE_SCALE)
            continue;
        struct mx_label text;
        snprintf(text.text, sizeof text.text,
                 "a constant factor: the wrong scales are 2^%d times the right ones",
                 (int8_t)(scale->actual - scale->expected));
        mx_tensor_result_add_cause(result, "factor", section->diagnosed_count,
                                   section->diagnosed_failure_count - cause->case_count, text.text,
                                   false);
        result->causes->restates_fault = true;
    }
}

static bool find_causes(struct mx_tensor_result *tensor_result, struct mx_work_context work,
                        const struct mx_block_check *check, const struct mx_tensor_waivers *waivers,
                        struct mxref_error *error)
{
    const struct mx_tensor_statistics *statistics = &tensor_result->statistics;
    const struct mx_tensor_mismatch *first_mismatch = statistics->mismatches;
    const size_t grain = mx_get_common_grain(&check->result);
    const size_t column = first_mismatch->column / grain * grain,
                 column_count = mx_ceil_divide(SAMPLE_COLUMN_COUNT, grain) * grain;
    struct mx_tensor_cause_search search = {
        .result = tensor_result,
        .work = mx_disable_progress(work),
        .check = check_candidate,
        .sample_region = mx_get_clamped_region(statistics, first_mismatch->row, column,
                                               SAMPLE_ROW_COUNT, column_count),
        .confirmation_region = mx_get_full_region(&check->result)};
    if (mx_shape_count_elements(&check->result.shape) > MAX_CONFIRMATION_ELEMENTS)
        search.confirmation_region = mx_get_clamped_region(
            statistics, first_mismatch->row, column,
            MAX_CONFIRMATION_ELEMENTS / 4 / column_count + 1, 4 * column_count);
    try_layouts(&search, check);
    if (search.is_explained)
        return true;
    if (!diagnose_blocks(&search, check, waivers, error))
        return false;
    if (search.is_explained)
        return true;
    const struct mx_failed_quantization failure = {.source = &check->source,
                                                   .result = &check->result,
                                                   .section = &check->section,
                                                   .row = first_mismatch->row};
    const struct mx_fault_solution solution = mx_solve_quantize_indexing(work.engine, &failure);
    mx_adopt_solution(&search, &solution);
    mx_select_diagnosis(tensor_result);
    restate_scale_offset(tensor_result);
    return true;
}

struct waived_block_check {
    struct mx_work_context work;
    struct mx_block_check check;
    struct mx_tensor_statistics *statistics;
};

static bool check_waived_blocks(void *context, struct mxref_error *error)
{
    struct waived_block_check *pass = context;
    mx_add_progress_total(pass->work, mx_shape_count_elements(&pass->check.result.shape));
    return mx_check_blocks(
        pass->work, &pass->check,
        (struct mx_check_scope){.region = mx_get_full_region(&pass->check.result)},
        pass->statistics, error);
}

/* Checks the tensor, and again under the waivers if it fails. */
static bool check_tensor(struct mx_work_context work, struct mx_block_check *check,
                         struct mx_waivers *file, struct mx_tensor_waivers *waivers,
                         struct mx_tensor_statistics *statistics, struct mxref_error *error)
{
    if (!mx_check_blocks(work, check,
                         (struct mx_check_scope){.region = mx_get_full_region(&check->result)},
                         statistics, error) ||
        !mx_tensor_waivers_init(waivers, file, &check->section, error))
        return false;
    struct waived_block_check pass = {.work = work, .check = *check, .statistics = statistics};
    pass.check.waivers = waivers;
    return !statistics->counts.failed || !waivers->fault_set.count ||
           mx_tensor_waivers_apply(waivers, file, check_waived_blocks, &pass, error);
}

bool mx_verify_quantized_tensor(struct mx_tensor_result *tensor_result, struct mx_work_context work,
                                struct mx_block_check *check, enum mx_padding_rule padding,
                                struct mxref_error *error)
{
    const struct mx_tensor *result = &check->result;
    struct mx_tensor_statistics statistics;
    struct mx_tensor_waivers waivers;
    if (!check_tensor(work, check, tensor_result->options.waivers, &waivers, &statistics, error) ||
        !mx_check_padding(result, padding, &statistics.diagnostic, error) ||
        !mx_tensor_result_add(tensor_result, result->name, &result->shape, &check->section,
                              &statistics, error))
        return false;
    if (tensor_result->reported_index + 1 < tensor_result->tensor_count)
        return true;
    tensor_result->is_transposed = result->axis == -2;
    return !statistics.counts.failed || tensor_result->options.skips_diagnosis ||
           find_causes(tensor_result, work, check, &waivers, error);
}
