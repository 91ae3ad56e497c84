/*
 * Detects a mode taken from the wrong pipeline stage. A test bench may interleave sections in an
 * order that mxref does not see, so each failed answer is tested against every similar section.
 */
#include "diagnose/attribution.h"
#include "diagnose/private.h"

constexpr int MIN_FAILURES = 3;
/* Among several element types, one gives any single wrong answer by chance. */
constexpr size_t MIN_DISTINCT_ANSWERS = 5;
constexpr int MAX_SIBLINGS = 64;

/* Other sections of the run with the same operation and fields. */
struct sibling_sections {
    const struct mx_section *sections[MAX_SIBLINGS];
    size_t count;
};

static bool explains_row(struct mx_attribution *attribution,
                         const struct sibling_sections *siblings,
                         const struct mx_observation_log *log, size_t row)
{
    struct mx_case_context context = mx_observation_log_get_context(log, row);
    const struct mx_batch actual = mx_batch_slice(&log->actual.batch, row, 1);
    for (size_t i = 0; i < siblings->count; i++) {
        context.previous_section = siblings->sections[i];
        mx_attribute_mismatches(attribution, &context, &actual);
        if (attribution->cause_mask == 1 && !attribution->refuted_mask)
            return true;
    }
    return false;
}

static bool explains_all_failures(struct mx_attribution *attribution,
                                  const struct sibling_sections *siblings,
                                  const struct mx_observation_log *log)
{
    for (size_t row = 0; row < log->actual.batch.row_count; row++)
        if (log->roles[row] == MX_ROLE_FAILED && !explains_row(attribution, siblings, log, row))
            return false;
    return true;
}

static bool has_enough_distinct_answers(const struct mx_observation_log *log)
{
    struct mx_batch answers[MIN_DISTINCT_ANSWERS];
    size_t count = 0;
    for (size_t row = 0; row < log->actual.batch.row_count && count < MIN_DISTINCT_ANSWERS; row++) {
        answers[count] = mx_batch_slice(&log->actual.batch, row, 1);
        bool is_new = log->roles[row] == MX_ROLE_FAILED;
        for (size_t i = 0; is_new && i < count; i++)
            is_new = !mx_has_same_outputs(&answers[i], &answers[count], 0, 1);
        count += is_new;
    }
    return count == MIN_DISTINCT_ANSWERS;
}

bool mx_find_stale_mode(const struct mx_fault **found, const struct mx_observation_log *log,
                        const struct mx_run_result *result, struct mxref_error *error)
{
    const struct mx_section *section = log->actual.batch.section;
    struct sibling_sections siblings = {.count = 0};
    for (size_t i = 0; i < result->section_count && siblings.count < MAX_SIBLINGS; i++) {
        const struct mx_section *other = &result->sections[i]->section;
        if (other != section && other->operation == section->operation &&
            mx_has_same_fields(other, section))
            siblings.sections[siblings.count++] = other;
    }
    *found = nullptr;
    [[gnu::cleanup(mx_attribution_free)]] struct mx_attribution attribution = {};
    if (!mx_attribution_init(&attribution, section, error))
        return false;
    for (const struct mx_fault *fault = mx_pipeline_faults;
         log->failure_count >= MIN_FAILURES && fault->name && !*found; fault++) {
        attribution.fault_set = (struct mx_fault_set){.count = 1, .mutants = {{.fault = fault}}};
        if (fault->stage == MX_STAGE_STALE_KEYS &&
            (!(fault->fixed_parameter & MX_STALE_FORMAT) || has_enough_distinct_answers(log)) &&
            mx_mutant_is_applicable(attribution.fault_set.mutants, section) &&
            explains_all_failures(&attribution, &siblings, log))
            *found = fault;
    }
    return true;
}
