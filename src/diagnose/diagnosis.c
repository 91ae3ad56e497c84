/* Routes checked batches to each section's diagnosis, and analyzes early to bound memory. */
#include "diagnose/diagnosis.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "base/parallel.h"
#include "diagnose/run_evidence.h"

/* Limits on retained cases: over all passing sections, over all failing ones, and for one. */
constexpr size_t MAX_PASSING_BYTES = 2 << 20;
constexpr size_t MAX_FAILING_BYTES = 32 << 20;
constexpr size_t MAX_FAILING_SECTION_BYTES = 2 << 20;
constexpr size_t MAX_FAILING_SECTION_ROWS = 1 << 16;

constexpr size_t MAX_GROUP_SIZE = 8;

static size_t *get_retained_bytes(struct mx_diagnosis *diagnosis,
                                  const struct mx_section_diagnosis *section_diagnosis)
{
    return &diagnosis->retained_bytes[section_diagnosis->cause_table != nullptr];
}

/* Sections that are analyzed concurrently, with the same search history. */
struct analysis_group {
    struct mx_diagnosis *diagnosis;
    struct mx_section_diagnosis *sections[MAX_GROUP_SIZE];
    bool has_error[MAX_GROUP_SIZE];
    size_t count;
    atomic_size_t next_index;
};

static void run_analysis_worker(void *context, size_t, size_t)
{
    struct analysis_group *group = context;
    for (size_t i; (i = group->next_index++) < group->count;)
        group->has_error[i] = !mx_section_diagnosis_analyze(
            group->sections[i], group->diagnosis->result, &group->diagnosis->history);
}

/* Analyzes the group's sections, and empties it. Their costs differ, so threads share one queue. */
static bool analyze_group(struct analysis_group *group, struct mxref_error *error)
{
    struct mx_diagnosis *diagnosis = group->diagnosis;
    group->next_index = 0;
    if (group->count)
        mx_run_parallel_for(diagnosis->thread_count, group->count, 1, run_analysis_worker, group);
    for (size_t i = 0; i < group->count; i++) {
        const struct mx_section_diagnosis *section_diagnosis = group->sections[i];
        if (group->has_error[i]) {
            *error = section_diagnosis->error;
            return false;
        }
        if (section_diagnosis->analysis)
            mx_search_history_add(&diagnosis->history,
                                  section_diagnosis->section->section.operation,
                                  &section_diagnosis->analysis->faults);
    }
    group->count = 0;
    return true;
}

/*
 * Analyzes the failing or the passing sections. An operation's groups double in size, so that later
 * sections gain from earlier ones, and the result does not depend on the thread count.
 */
static bool analyze_sections(struct mx_diagnosis *diagnosis, bool selects_failing,
                             struct mxref_error *error)
{
    struct analysis_group group = {.diagnosis = diagnosis};
    for (size_t i = 0; diagnosis->retained_bytes[selects_failing] && i < diagnosis->section_count;
         i++) {
        struct mx_section_diagnosis *section_diagnosis = diagnosis->sections[i];
        if ((section_diagnosis->cause_table != nullptr) != selects_failing ||
            section_diagnosis->log.actual.batch.row_count == 0)
            continue;
        size_t analyzed_count =
            diagnosis->history.section_counts[section_diagnosis->section->section.operation];
        group.sections[group.count++] = section_diagnosis;
        if ((!selects_failing || group.count >= MX_MIN(analyzed_count, MAX_GROUP_SIZE)) &&
            !analyze_group(&group, error))
            return false;
    }
    diagnosis->retained_bytes[selects_failing] = 0;
    return analyze_group(&group, error);
}

/* A case file may return to a section, so its passing cases are retained up to a limit. */
static bool enforce_memory_limits(struct mx_diagnosis *diagnosis, struct mxref_error *error)
{
    size_t max_passing_bytes = diagnosis->result->file_name ? MAX_PASSING_BYTES : 0;
    return (diagnosis->retained_bytes[false] <= max_passing_bytes ||
            analyze_sections(diagnosis, false, error)) &&
           (diagnosis->retained_bytes[true] <= MAX_FAILING_BYTES ||
            analyze_sections(diagnosis, true, error));
}

static struct mx_section_diagnosis *get_section_diagnosis(struct mx_diagnosis *diagnosis,
                                                          struct mx_section_result *section,
                                                          struct mxref_error *error)
{
    if (section->index < diagnosis->section_count)
        return diagnosis->sections[section->index];
    struct mx_section_diagnosis **sections =
        mx_grow_array(diagnosis->sections, diagnosis->section_count,
                      sizeof(struct mx_section_diagnosis *), error);
    diagnosis->sections = sections ? sections : diagnosis->sections;
    struct mx_section_diagnosis *added = sections ? mx_allocate(1, sizeof *added, error) : nullptr;
    if (!added)
        return nullptr;
    added->section = section;
    mx_observation_log_init(&added->log, &section->section);
    return sections[diagnosis->section_count++] = added;
}

static struct mx_checked_batch make_checked_batch(const struct mx_diagnosis *diagnosis,
                                                  const struct mx_checker *checker,
                                                  const struct mx_cases *cases)
{
    struct mx_checked_batch checked_batch = {.cases = cases,
                                             .model = checker->expected,
                                             .actual = checker->actual,
                                             .roles = (uint8_t *)diagnosis->roles.bytes};
    const struct mx_section *previous_section = diagnosis->previous.section;
    if (previous_section && previous_section->operation == checker->section->operation &&
        mx_has_same_fields(previous_section, checker->section)) {
        checked_batch.previous = diagnosis->previous;
        checked_batch.previous.section = checker->section;
        checked_batch.previous_section =
            previous_section == checker->section ? nullptr : previous_section;
    }
    return checked_batch;
}

static bool save_last_row(struct mx_diagnosis *diagnosis, const struct mx_checker *checker,
                          struct mxref_error *error)
{
    char *memory = mx_buffer_reserve(&diagnosis->previous_memory,
                                     mx_batch_get_size(checker->section, MX_ALL_PORTS, 1), error);
    if (!memory)
        return false;
    const struct mx_batch row =
        mx_batch_slice(&checker->expected, checker->expected.row_count - 1, 1);
    diagnosis->previous = (struct mx_batch){.section = checker->section, .row_count = 1};
    mx_batch_bind(&diagnosis->previous, MX_ALL_PORTS, 1, memory);
    mx_batch_copy(&diagnosis->previous, 0, &row, MX_ALL_PORTS);
    return true;
}

static bool process_batch(struct mx_diagnosis *diagnosis,
                          struct mx_section_diagnosis *section_diagnosis,
                          const struct mx_checker *checker, const struct mx_cases *cases,
                          struct mxref_error *error)
{
    uint8_t *roles = (uint8_t *)mx_buffer_reserve(&diagnosis->roles, cases->batch.row_count, error);
    if (!roles)
        return false;
    for (size_t row = 0; row < cases->batch.row_count; row++)
        roles[row] = cases->answer_statuses[row] != MX_ANSWERED ? MX_ROLE_CONTEXT
                     : cases->has_mismatch[row]                 ? MX_ROLE_FAILED
                                                                : MX_ROLE_PASSED;
    const struct mx_checked_batch checked_batch = make_checked_batch(diagnosis, checker, cases);
    if (diagnosis->result->waiver_count &&
        !mx_waivers_apply(&diagnosis->waivers, section_diagnosis->section, &checked_batch, roles,
                          error))
        return false;
    if (diagnosis->is_waiver_only)
        return true;
    const struct mx_observation_log *log = &section_diagnosis->log;
    *get_retained_bytes(diagnosis, section_diagnosis) -= mx_observation_log_get_size(log);
    bool ok = mx_section_diagnosis_add(section_diagnosis, checker, &checked_batch,
                                       diagnosis->current == section_diagnosis &&
                                           !diagnosis->has_unordered_batches);
    if (!ok)
        *error = section_diagnosis->error;
    else if (section_diagnosis->cause_table &&
             (mx_observation_log_is_full(log, MAX_FAILING_SECTION_BYTES) ||
              log->actual.batch.row_count > MAX_FAILING_SECTION_ROWS))
        ok = analyze_group(&(struct analysis_group){.diagnosis = diagnosis,
                                                    .sections = {section_diagnosis},
                                                    .count = 1},
                           error);
    *get_retained_bytes(diagnosis, section_diagnosis) += mx_observation_log_get_size(log);
    return ok;
}

static bool observe_batch(struct mx_observer *observer, struct mx_section_result *section,
                          const struct mx_checker *checker, const struct mx_cases *cases,
                          struct mxref_error *error)
{
    struct mx_diagnosis *diagnosis = (struct mx_diagnosis *)observer;
    struct mx_section_diagnosis *section_diagnosis =
        get_section_diagnosis(diagnosis, section, error);
    if (!section_diagnosis ||
        (section_diagnosis != diagnosis->current && !enforce_memory_limits(diagnosis, error)) ||
        !process_batch(diagnosis, section_diagnosis, checker, cases, error))
        return false;
    diagnosis->current = section_diagnosis;
    return diagnosis->has_unordered_batches || save_last_row(diagnosis, checker, error);
}

void mx_diagnosis_init(struct mx_diagnosis *diagnosis, struct mx_run_result *result,
                       int thread_count)
{
    *diagnosis = (struct mx_diagnosis){.observer = {.observe_batch = observe_batch},
                                       .result = result,
                                       .thread_count = thread_count};
}

static bool shrink_examples(const struct mx_diagnosis *diagnosis, const struct mx_dut_options *dut,
                            struct mxref_error *error)
{
    [[gnu::cleanup(mx_free_pointer)]] struct mx_cause_table **tables =
        mx_allocate(diagnosis->section_count, sizeof(struct mx_cause_table *), error);
    if (!tables)
        return false;
    size_t count = 0;
    for (size_t i = 0; i < diagnosis->section_count; i++) {
        const struct mx_section_diagnosis *section_diagnosis = diagnosis->sections[i];
        if (section_diagnosis->analysis && !section_diagnosis->analysis->stale_mode)
            tables[count++] = section_diagnosis->cause_table;
    }
    return mx_shrink_failures(tables, count, dut, error);
}

bool mx_diagnosis_finish(struct mx_diagnosis *diagnosis, const struct mx_dut_options *dut,
                         struct mxref_error *error)
{
    bool is_live = dut && (dut->command || dut->plugin_path);
    if (!analyze_sections(diagnosis, true, error) ||
        (is_live && !shrink_examples(diagnosis, dut, error)))
        return false;
    mx_review_fault_names(diagnosis->sections, diagnosis->section_count);
    for (size_t i = 0; i < diagnosis->section_count; i++) {
        if (!mx_section_diagnosis_finish(diagnosis->sections[i])) {
            *error = diagnosis->sections[i]->error;
            return false;
        }
    }
    mx_pool_conditions(diagnosis->sections, diagnosis->section_count);
    return true;
}

void mx_diagnosis_free(struct mx_diagnosis *diagnosis)
{
    for (size_t i = 0; i < diagnosis->section_count; i++) {
        mx_section_diagnosis_free(diagnosis->sections[i]);
        free(diagnosis->sections[i]);
    }
    free(diagnosis->sections);
    mx_waivers_free(&diagnosis->waivers);
    mx_buffer_free(&diagnosis->previous_memory);
    mx_buffer_free(&diagnosis->roles);
}
