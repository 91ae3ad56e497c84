/*
 * Runs the key, fault and stale-mode searches on one section's log, and selects among their
 * results.
 */
#include "diagnose/section_diagnosis.h"

#include <stdlib.h>

#include "base/text.h"

constexpr size_t MAX_PASSING_LOG_BYTES = 1 << 20;
constexpr int64_t MIN_EXPLAINED_PER_ERROR = 2; /* in cases, for a near match */

void mx_section_diagnosis_free(struct mx_section_diagnosis *diagnosis)
{
    if (diagnosis->cause_table)
        mx_cause_table_free(diagnosis->cause_table);
    mx_observation_log_clear(&diagnosis->log);
    free(diagnosis->cause_table);
    free(diagnosis->analysis);
}

static bool has_enough_passing_cases(const struct mx_section_diagnosis *diagnosis)
{
    return !diagnosis->cause_table &&
           mx_observation_log_is_full(&diagnosis->log, MAX_PASSING_LOG_BYTES);
}

static struct mx_case_origin get_case_origin(const struct mx_cases *cases, size_t row)
{
    return (struct mx_case_origin){.location = cases->locations[row],
                                   .family = cases->families[row]};
}

static bool apply_analysis_to_batch(struct mx_section_diagnosis *diagnosis,
                                    const struct mx_checked_batch *checked_batch)
{
    for (size_t row = 0; row < checked_batch->actual.row_count; row++) {
        if (!mx_is_observation_role(checked_batch->roles[row]))
            continue;
        if (diagnosis->cause_table->work_budget < 0) {
            diagnosis->section->is_sampled = true;
            break;
        }
        const struct mx_case_context context = mx_checked_batch_get_context(checked_batch, row);
        const struct mx_batch actual = mx_batch_slice(&checked_batch->actual, row, 1);
        const struct mx_case_origin origin = get_case_origin(checked_batch->cases, row);
        if (!mx_cause_table_add(diagnosis->cause_table, &context, &actual,
                                checked_batch->roles[row] == MX_ROLE_FAILED ? &origin : nullptr,
                                &diagnosis->error))
            return false;
    }
    return mx_key_candidates_filter(&diagnosis->analysis->key_candidates, &checked_batch->actual,
                                    checked_batch->roles, &diagnosis->error);
}

bool mx_section_diagnosis_add(struct mx_section_diagnosis *diagnosis,
                              const struct mx_checker *checker,
                              const struct mx_checked_batch *checked_batch, bool is_contiguous)
{
    struct mxref_error *error = &diagnosis->error;
    const struct mx_cases *cases = checked_batch->cases;
    if (diagnosis->section->counts.failed && !diagnosis->cause_table) {
        diagnosis->cause_table = mx_allocate(1, sizeof *diagnosis->cause_table, error);
        if (!diagnosis->cause_table ||
            !mx_cause_table_init(diagnosis->cause_table, diagnosis->section, error))
            return false;
    }
    for (size_t row = 0; diagnosis->section->counts.unknown_digits && row < cases->batch.row_count;
         row++)
        if (cases->answer_statuses[row] == MX_UNKNOWN_DIGIT &&
            !mx_cause_table_add_unknown_digit(diagnosis->cause_table, checker, row,
                                              get_case_origin(cases, row), error))
            return false;
    if (diagnosis->analysis)
        return apply_analysis_to_batch(diagnosis, checked_batch);
    is_contiguous = is_contiguous && diagnosis->is_last_batch_logged;
    diagnosis->is_last_batch_logged = !has_enough_passing_cases(diagnosis);
    diagnosis->has_dropped_cases |= !diagnosis->is_last_batch_logged;
    return !diagnosis->is_last_batch_logged ||
           mx_observation_log_add(&diagnosis->log, checked_batch, is_contiguous, error);
}

static bool attribute_logged_cases(struct mx_section_diagnosis *diagnosis)
{
    const struct mx_observation_log *log = &diagnosis->log;
    const struct mx_case_origin *origin = log->origins;
    for (size_t row = 0; row < log->actual.batch.row_count; row++) {
        if (!mx_is_observation_role(log->roles[row]))
            continue;
        const struct mx_case_context context = mx_observation_log_get_context(log, row);
        const struct mx_batch actual = mx_batch_slice(&log->actual.batch, row, 1);
        if (!mx_cause_table_add(diagnosis->cause_table, &context, &actual,
                                log->roles[row] == MX_ROLE_FAILED ? origin++ : nullptr,
                                &diagnosis->error))
            return false;
    }
    return true;
}

/* Returns the mutant with the least support in the whole log, or -1 if all have enough. */
static int find_unsupported_mutant(struct mx_attribution *attribution,
                                   const struct mx_observation_log *log)
{
    int64_t margins[MX_MAX_MUTANTS] = {};
    for (size_t row = 0; row < log->actual.batch.row_count; row++) {
        if (!mx_is_observation_role(log->roles[row]))
            continue;
        const struct mx_case_context context = mx_observation_log_get_context(log, row);
        const struct mx_batch actual = mx_batch_slice(&log->actual.batch, row, 1);
        mx_attribute_mismatches(attribution, &context, &actual);
        const unsigned error_mask = attribution->refuted_mask | attribution->mispredicting_mask;
        for (size_t i = 0; i < attribution->fault_set.count; i++)
            margins[i] += (attribution->cause_mask >> i & 1) -
                          MIN_EXPLAINED_PER_ERROR * (error_mask >> i & 1);
    }
    int weakest = -1;
    for (int i = 0; i < (int)attribution->fault_set.count; i++)
        weakest = margins[i] < (weakest < 0 ? 0 : margins[weakest]) ? i : weakest;
    return weakest;
}

/* The search counts the fields of a sample, where a few cases with many lanes can carry a name. */
static void remove_unsupported_mutants(struct mx_section_diagnosis *diagnosis)
{
    struct mx_fault_search_result *faults = &diagnosis->analysis->faults;
    struct mx_attribution *attribution = &diagnosis->cause_table->attribution;
    attribution->fault_set = faults->fault_set;
    for (int index; !faults->is_complete && faults->fault_set.count &&
                    (index = find_unsupported_mutant(attribution, &diagnosis->log)) >= 0;) {
        mx_search_result_remove_mutant(faults, (size_t)index);
        attribution->fault_set = faults->fault_set;
    }
}

static bool analyze_log(struct mx_section_diagnosis *diagnosis, const struct mx_run_result *result,
                        const struct mx_search_history *history)
{
    struct mxref_error *error = &diagnosis->error;
    const struct mx_observation_log *log = &diagnosis->log;
    struct mx_cause_analysis *analysis = diagnosis->analysis =
        mx_allocate(1, sizeof *analysis, error);
    if (!analysis ||
        (!diagnosis->has_dropped_cases &&
         !mx_key_candidates_find(&analysis->key_candidates, log, error)) ||
        !mx_search_faults(&analysis->faults, log, history, error))
        return false;
    struct mx_fault_search_result *faults = &analysis->faults;
    if (!faults->is_complete && !mx_find_stale_mode(&analysis->stale_mode, log, result, error))
        return false;
    if (!faults->is_complete && !analysis->key_candidates.count && !diagnosis->has_dropped_cases &&
        !mx_key_candidates_find_nearest(&analysis->key_candidates, log, error))
        return false;
    /*
     * Discards the fault set if a stale mode explains every mismatch, or if other keys do and the
     * set is incomplete or, for dot, has several mutants.
     */
    bool is_single_fault = faults->is_complete && faults->fault_set.count == 1;
    if (analysis->stale_mode || (analysis->key_candidates.count && !faults->is_complete) ||
        (analysis->key_candidates.count && !is_single_fault &&
         diagnosis->section->section.operation == MX_DOT))
        faults->fault_set.count = 0;
    remove_unsupported_mutants(diagnosis);
    diagnosis->section->is_sampled |= diagnosis->has_dropped_cases;
    return attribute_logged_cases(diagnosis);
}

bool mx_section_diagnosis_analyze(struct mx_section_diagnosis *diagnosis,
                                  const struct mx_run_result *result,
                                  const struct mx_search_history *history)
{
    bool ok = !diagnosis->log.failure_count || analyze_log(diagnosis, result, history);
    if (diagnosis->analysis && diagnosis->analysis->stale_mode)
        diagnosis->analysis->stale_mode_count = diagnosis->log.failure_count;
    diagnosis->has_dropped_cases |= diagnosis->log.actual.batch.row_count > 0;
    mx_observation_log_clear(&diagnosis->log);
    return ok;
}

/* A mode from a neighbouring case is independent of the inputs, so an exact condition excludes it.
 */
static bool has_exact_description(const struct mx_section_result *section)
{
    for (size_t i = 0; i < section->cause_count; i++)
        if (mx_localization_is_exact(&section->causes[i].description))
            return true;
    return false;
}

/* Replaces the entries of the outputs by a single cause. */
static void report_stale_mode(struct mx_section_diagnosis *diagnosis)
{
    struct mx_section_result *section = diagnosis->section;
    const struct mx_fault *fault = diagnosis->analysis->stale_mode;
    struct mx_cause *cause = section->causes;
    while (section->cause_count > 1) {
        mx_cause_merge(cause, &section->causes[--section->cause_count]);
        mx_cause_free(&section->causes[section->cause_count]);
    }
    cause->case_count = section->counts.failed;
    cause->description = (struct mx_localization){};
    *cause->statement = '\0';
    MX_APPEND_TEXT(cause->fault, "%s", fault->name);
    MX_APPEND_TEXT(
        cause->statement,
        "each wrong answer is right for another section of this run, as when a mode comes "
        "from the wrong pipeline stage: %s",
        fault->description);
}

/* Counts the failures of the known faults that a smaller `width` would hide, not declare. */
static uint64_t count_fault_failures(const struct mx_cause_table *table)
{
    const struct mx_fault_set *fault_set = &table->attribution.fault_set;
    uint64_t count = 0;
    for (size_t i = 0; i < fault_set->count; i++)
        if (table->entries[i] && !(fault_set->mutants[i].fault->flags & MX_IS_NARROW_ACCUMULATOR))
            count += table->entries[i]->cause.case_count;
    return count;
}

/* The answers that the named faults leave unexplained or predict wrongly. */
static uint64_t count_unpredicted_answers(const struct mx_section_result *section)
{
    uint64_t count = 0;
    for (size_t i = 0; i < section->cause_count; i++) {
        const struct mx_cause *cause = &section->causes[i];
        count += *cause->fault ? cause->contradiction_count : cause->case_count;
    }
    return count;
}

bool mx_section_diagnosis_finish(struct mx_section_diagnosis *diagnosis)
{
    struct mx_section_result *section = diagnosis->section;
    const struct mx_cause_analysis *analysis = diagnosis->analysis;
    if (!diagnosis->cause_table)
        return true;
    if (2 * count_fault_failures(diagnosis->cause_table) >= section->diagnosed_failure_count)
        section->passing_width = 0;
    if (!mx_cause_table_finish(diagnosis->cause_table, analysis ? &analysis->faults : nullptr,
                               &diagnosis->error))
        return false;
    if (!analysis || section->counts.unknown_digits)
        return true;
    const struct mx_key_candidates *keys = &analysis->key_candidates;
    if (keys->count)
        section->passing_keys = keys->items[0].changes;
    else if (analysis->stale_mode_count == section->counts.failed &&
             !has_exact_description(section))
        report_stale_mode(diagnosis);
    else if (keys->nearest.changes.given && keys->nearest_failure_count > 0 &&
             2 * keys->nearest_failure_count < section->counts.failed &&
             keys->nearest_failure_count <= count_unpredicted_answers(section)) {
        section->nearest_keys = keys->nearest.changes;
        section->nearest_keys_failure_count = keys->nearest_failure_count;
    }
    return true;
}
