/* Reads each sampled case from the files, and checks it as a batch of its own, with no history. */
#include "tensor/check/case_diagnosis.h"

#include <string.h>

#include "base/text.h"
#include "cases/memory_source.h"
#include "diagnose/diagnosis.h"
#include "tensor/check/cause_search.h"
#include "tensor/check/positions.h"
#include "tensor/check/report.h"
#include "tensor/diagnose/dot_case.h"

/* The sample's limits keep it in one observation log, and its diagnosis under a second. */
constexpr size_t MAX_SAMPLE_LANES = 1 << 17;
constexpr size_t MAX_BLOCK_COUNT = 4096;
constexpr size_t MAX_OUTPUT_COUNT = 1024;
constexpr size_t MIN_CASE_COUNT = 16;

struct case_sampler {
    struct mx_observer observer; /* first, so that observe_case can cast it */
    struct mx_diagnosis diagnosis;
    const struct mx_failed_tensor *failure;
    size_t case_width;  /* in columns */
    size_t row, column; /* of the current case */
    struct mx_tile_buffer values, actual;
};

static const struct mx_engine engine = {.kind = MX_ENGINE_EMU, .thread_count = 1};

static bool observe_case(struct mx_observer *observer, struct mx_section_result *section,
                         const struct mx_checker *checker, const struct mx_cases *cases,
                         struct mxref_error *error)
{
    struct case_sampler *sampler = (struct case_sampler *)observer;
    const struct mx_tensor *result = sampler->failure->result;
    const struct mx_positions position = {.row = sampler->row, .column = sampler->column};
    *cases->locations = (uint64_t)sampler->row * result->row_length + sampler->column;
    MX_APPEND_TEXT(cases->families->text, "at [%s]", mx_format_position(result, &position).text);
    return sampler->diagnosis.observer.observe_batch(&sampler->diagnosis.observer, section, checker,
                                                     cases, error);
}

static bool check_case(struct case_sampler *sampler, const struct mx_batch *batch,
                       struct mxref_error *error)
{
    struct mx_run_result *sample = sampler->diagnosis.result;
    struct mx_source *source = mx_open_memory_source(batch, 1, error);
    if (!source)
        return false;
    mx_run_conformance(sample, source, &(struct mx_dut_options){}, engine, &sampler->observer);
    source->close(source);
    if (sample->is_aborted)
        *error = sample->abort_reason;
    return !sample->is_aborted;
}

static bool read_block(struct case_sampler *sampler, struct mxref_error *error)
{
    const struct mx_failed_tensor *failure = sampler->failure;
    const struct mx_tensor *result = failure->result;
    const size_t grain = mx_get_common_grain(result), offset = sampler->column % grain;
    const size_t first_column = sampler->column - offset;
    const struct mx_region region = {.row = sampler->row,
                                     .row_count = 1,
                                     .column = first_column,
                                     .column_count =
                                         MX_MIN(grain, result->row_length - first_column)};
    if (!mx_tensor_read(failure->source, region, &sampler->values, error) ||
        !mx_tensor_read(result, region, &sampler->actual, error))
        return false;
    const struct mx_batch block =
        mx_get_block_case(offset + result->block > region.column_count ? failure->tail_section
                                                                       : &failure->waivers->section,
                          &sampler->values, &sampler->actual, offset, offset / result->block);
    return check_case(sampler, &block, error);
}

static bool check_output(void *context, struct mx_tile *tile, struct mxref_error *error)
{
    struct case_sampler *sampler = context;
    const struct mx_tensor *result = sampler->failure->result;
    const struct mx_type *out = mx_product_get_output_type(tile->product),
                         *stored = result->format.element;
    if (!mx_tensor_read(result, tile->region, &sampler->actual, error))
        return false;
    uint64_t code = mx_load_field(sampler->actual.elements, mx_get_type_size(stored), 0);
    if (stored != out)
        code = mx_encode_from_double(out, mx_decode_to_double(stored, code));
    struct mx_dot_case dot_case;
    return !mx_dot_case_init(&dot_case, &sampler->failure->waivers->section, tile, 0, 0, code) ||
           check_case(sampler, &dot_case.batch, error);
}

static bool read_output(struct case_sampler *sampler, struct mxref_error *error)
{
    const struct mx_product_walk walk = {.product = sampler->failure->product,
                                         .region = {.row = sampler->row,
                                                    .row_count = 1,
                                                    .column = sampler->column,
                                                    .column_count = 1},
                                         .visit = check_output,
                                         .context = sampler};
    return mx_walk_product((struct mx_work_context){.engine = engine}, &walk, error);
}

/* Reads the case at `position`, unless it is one of the first `listed_count` positions. */
static bool add_case(struct case_sampler *sampler, uint64_t position, size_t listed_count,
                     struct mxref_error *error)
{
    const struct mx_failed_tensor *failure = sampler->failure;
    const size_t column = (size_t)(position % failure->result->row_length);
    sampler->row = (size_t)(position / failure->result->row_length);
    sampler->column = column - column % sampler->case_width;
    const uint64_t start = position - column % sampler->case_width,
                   width =
                       MX_MIN(sampler->case_width, failure->result->row_length - sampler->column);
    for (size_t i = 0; i < listed_count; i++)
        if (failure->positions[i] - start < width)
            return true;
    return failure->product ? read_output(sampler, error) : read_block(sampler, error);
}

/* The listed cases fill up to half of the sample. The rest is one case from each equal stratum. */
static bool add_cases(struct case_sampler *sampler, size_t max_count, struct mxref_error *error)
{
    const struct mx_failed_tensor *failure = sampler->failure;
    const struct mx_tensor *result = failure->result;
    const size_t cases_per_row = mx_ceil_divide(result->row_length, sampler->case_width),
                 listed_count = MX_MIN(failure->position_count, max_count / 2);
    const uint64_t total = (uint64_t)result->matrix_count * result->row_count * cases_per_row;
    const uint64_t stratum_count = total <= max_count ? total : max_count - listed_count;
    for (size_t i = 0; i < listed_count; i++)
        if (!add_case(sampler, failure->positions[i], i, error))
            return false;
    for (uint64_t i = 0; i < stratum_count; i++) {
        const uint64_t first = i * total / stratum_count, end = (i + 1) * total / stratum_count;
        const uint64_t index = first + (mx_hash_position(i) >> 32) % (end - first);
        if (!add_case(sampler,
                      index / cases_per_row * result->row_length +
                          index % cases_per_row * sampler->case_width,
                      listed_count, error))
            return false;
    }
    const struct mx_run_result *sample = sampler->diagnosis.result;
    for (size_t i = 0; i < sample->section_count; i++)
        sample->sections[i]->is_sampled |= total > max_count;
    return true;
}

/* The diagnosis then names only what remains. */
static bool copy_waivers(struct mx_diagnosis *diagnosis, const struct mx_tensor_waivers *waivers,
                         struct mxref_error *error)
{
    struct mx_run_result *sample = diagnosis->result;
    diagnosis->waivers.result = sample;
    diagnosis->waivers.items = mx_allocate(MX_MAX_MUTANTS, sizeof(struct mx_waiver), error);
    sample->waivers = mx_allocate(MX_MAX_MUTANTS, sizeof *sample->waivers, error);
    if (!diagnosis->waivers.items || !sample->waivers)
        return false;
    for (size_t i = 0; i < waivers->fault_set.count; i++)
        if (waivers->case_counts[i])
            diagnosis->waivers.items[sample->waiver_count++] =
                (struct mx_waiver){.kind = MX_WAIVE_FAULT, .mutant = waivers->fault_set.mutants[i]};
    return true;
}

/* No command repeats one case of a tensor, and a width that a sample admits may fail elsewhere. */
static bool finish_sections(const struct mx_run_result *sample, struct mxref_error *error)
{
    for (size_t i = 0; i < sample->section_count; i++) {
        struct mx_section_result *section = sample->sections[i];
        section->passing_width = 0;
        for (size_t j = 0; j < section->cause_count; j++) {
            section->causes[j].repro_command = mx_allocate(1, 1, error);
            if (!section->causes[j].repro_command)
                return false;
        }
    }
    return true;
}

static void free_sampler(struct case_sampler *sampler)
{
    mx_diagnosis_free(&sampler->diagnosis);
    mx_tile_buffer_free(&sampler->values);
    mx_tile_buffer_free(&sampler->actual);
}

void mx_list_failures(struct mx_failed_tensor *failure,
                      const struct mx_tensor_statistics *statistics)
{
    const struct mx_tensor_mismatch *worst = &statistics->worst_mismatch;
    uint64_t *positions = failure->positions + failure->position_count;
    *positions = (uint64_t)worst->row * statistics->map.column_count + worst->column;
    memcpy(positions + 1, statistics->sampled_failures,
           statistics->sampled_failure_count * sizeof *positions);
    failure->position_count += 1 + statistics->sampled_failure_count;
}

bool mx_diagnose_tensor_cases(struct mx_run_result *sample, const struct mx_failed_tensor *failure,
                              struct mxref_error *error)
{
    const size_t max_count =
        MX_MIN(MAX_SAMPLE_LANES / failure->waivers->section.ports[MX_X].lane_count,
               failure->product ? MAX_OUTPUT_COUNT : MAX_BLOCK_COUNT);
    if (max_count < MIN_CASE_COUNT)
        return true;
    [[gnu::cleanup(free_sampler)]] struct case_sampler sampler = {
        .observer = {.observe_batch = observe_case},
        .failure = failure,
        .case_width = failure->product ? 1 : failure->result->block};
    mx_diagnosis_init(&sampler.diagnosis, sample, engine.thread_count);
    sampler.diagnosis.has_unordered_batches = true;
    sampler.diagnosis.history.stage_mask = failure->stage_mask;
    return copy_waivers(&sampler.diagnosis, failure->waivers, error) &&
           add_cases(&sampler, max_count, error) &&
           mx_diagnosis_finish(&sampler.diagnosis, nullptr, error) &&
           finish_sections(sample, error);
}

/* The failures that a known fault gives, if no answer conflicts with that fault. */
static uint64_t count_named_failures(const struct mx_run_result *sample)
{
    uint64_t total = 0;
    for (size_t i = 0; i < sample->section_count; i++) {
        const struct mx_section_result *section = sample->sections[i];
        uint64_t named_count = 0, other_count = 0;
        for (const struct mx_cause *cause = section->causes;
             cause < section->causes + section->cause_count; cause++)
            *(*cause->fault && !mx_cause_is_near_match(cause) ? &named_count : &other_count) +=
                cause->case_count;
        total += MX_MIN(named_count,
                        section->counts.failed - MX_MIN(other_count, section->counts.failed));
    }
    return total;
}

bool mx_is_explained(const struct mx_tensor_result *result)
{
    return result->cause_count && result->causes->unexplained_count == 0 &&
           strcmp(result->causes->kind, "width") != 0;
}

/*
 * A dot case lacks its position in the GEMM, so a wrong index can resemble many known faults. A
 * fault's parameters, such as its bit or its operand, count as one that was fitted.
 */
static bool has_unproven_name(const struct mx_tensor_result *result)
{
    for (size_t i = 0; i < result->sample.section_count; i++) {
        const struct mx_section_result *section = result->sample.sections[i];
        for (const struct mx_cause *cause = section->causes;
             cause < section->causes + section->cause_count; cause++)
            if (*cause->fault && (section->cause_count > 1 || mx_cause_is_near_match(cause) ||
                                  !(mx_is_explained(result) || mx_has_enough_evidence(result, 1))))
                return true;
    }
    return false;
}

/* Values correlate with positions in a tensor, so such a condition would be a coincidence. */
static void remove_value_conditions(const struct mx_run_result *sample)
{
    for (size_t i = 0; i < sample->section_count; i++) {
        const struct mx_section_result *section = sample->sections[i];
        for (size_t j = 0; j < section->cause_count; j++)
            section->causes[j].description.condition_count = 0;
    }
}

void mx_select_diagnosis(struct mx_tensor_result *result)
{
    const uint64_t named_count = count_named_failures(&result->sample),
                   failure_count = mx_run_result_get_totals(&result->sample).failed;
    if (mx_is_explained(result) && named_count < failure_count)
        mx_run_result_free(&result->sample);
    else if (result->cause_count && strcmp(result->causes->kind, "width") == 0 &&
             2 * named_count > failure_count)
        result->cause_count = 0;
    if (result->section.operation == MX_DOT &&
        (has_unproven_name(result) || (result->has_unproven_fit && !named_count)))
        mx_run_result_free(&result->sample);
    if (mx_has_position_pattern(result))
        remove_value_conditions(&result->sample);
}
