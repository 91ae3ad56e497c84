/* Attributes each failure, and accumulates the entry of each of its causes. */
#include "diagnose/cause_table.h"

#include <stdlib.h>

#include "base/text.h"
#include "diagnose/plot_data.h"
#include "diagnose/private.h"
#include "diagnose/unexplained.h"

constexpr int64_t WORK_BUDGET = 10 << 20;
constexpr int WORK_PER_CASE = 12;
constexpr int MAX_EXAMPLE_CANDIDATES = 4096; /* failures compared for an entry's example */
constexpr size_t MAX_REPORTED_ALTERNATIVES = 3;

bool mx_cause_table_init(struct mx_cause_table *table, struct mx_section_result *section,
                         struct mxref_error *error)
{
    *table = (struct mx_cause_table){
        .section = section, .sample.section = &section->section, .work_budget = WORK_BUDGET};
    section->plot_data = mx_allocate(1, sizeof *section->plot_data, error);
    return section->plot_data && mx_attribution_init(&table->attribution, &section->section, error);
}

void mx_cause_table_free(struct mx_cause_table *table)
{
    for (size_t i = 0; i < MX_CAUSE_ENTRY_COUNT; i++) {
        if (table->entries[i])
            mx_cause_free(&table->entries[i]->cause);
        free(table->entries[i]);
    }
    for (size_t i = 0; i < MX_OUTPUT_COUNT; i++)
        free(table->common_tests[i]);
    mx_case_sample_free(&table->sample);
    mx_attribution_free(&table->attribution);
}

static struct mx_cause_entry *get_or_create_entry(struct mx_cause_table *table, size_t entry_index,
                                                  struct mxref_error *error)
{
    struct mx_cause_entry **entry = &table->entries[entry_index];
    if (*entry)
        return *entry;
    *entry = mx_allocate(1, sizeof **entry, error);
    if (!*entry)
        return nullptr;
    (*entry)->complexity = UINT64_MAX;
    return mx_cause_init(&(*entry)->cause, &table->section->section, error) ? *entry : nullptr;
}

static size_t get_entry_index(struct mx_attribution *attribution, size_t cause_bit)
{
    if (cause_bit != MX_UNKNOWN_CAUSE_BIT)
        return cause_bit;
    return MX_MAX_MUTANTS - MX_FIRST_OUTPUT +
           (size_t)mx_get_field_port(attribution->observation.actual.section,
                                     mx_find_attributed_field(attribution, cause_bit));
}

bool mx_cause_table_get_complexity(struct mx_cause_table *table, size_t entry_index,
                                   uint64_t *complexity)
{
    struct mx_attribution *attribution = &table->attribution;
    size_t cause_bit = MX_MIN(entry_index, MX_UNKNOWN_CAUSE_BIT);
    if (!(attribution->cause_mask >> cause_bit & 1) ||
        get_entry_index(attribution, cause_bit) != entry_index)
        return false;
    size_t field = mx_find_attributed_field(attribution, cause_bit);
    const enum mx_error_size size = mx_get_field_error_size(&attribution->observation, field);
    if (!table->entries[entry_index]->cause.error_size_counts[size])
        return false;
    /* By significance: a field with no other cause, a large error, few other causes, few lanes. */
    const uint64_t is_shared = attribution->field_cause_masks[field] != 1U << cause_bit,
                   size_rank = (uint64_t)(MX_ERROR_SIZE_COUNT - size),
                   other_cause_count = (uint64_t)__builtin_popcount(attribution->cause_mask) - 1;
    *complexity = (is_shared << 62 | size_rank << 56 | other_cause_count << 48) +
                  mx_compute_case_complexity(&attribution->observation.actual);
    return true;
}

bool mx_cause_table_update_example(struct mx_cause_table *table, size_t entry_index)
{
    struct mx_cause_entry *entry = table->entries[entry_index];
    uint64_t complexity = 0;
    if (!mx_cause_table_get_complexity(table, entry_index, &complexity) ||
        complexity >= entry->complexity)
        return false;
    entry->complexity = complexity;
    mx_attribution_build_failure(
        &table->attribution,
        mx_find_attributed_field(&table->attribution, MX_MIN(entry_index, MX_UNKNOWN_CAUSE_BIT)),
        &entry->cause.failure);
    return true;
}

static bool count_failure(struct mx_cause_table *table, size_t cause_bit,
                          const struct mx_case_origin *origin, struct mxref_error *error)
{
    struct mx_attribution *attribution = &table->attribution;
    size_t entry_index = get_entry_index(attribution, cause_bit);
    struct mx_cause_entry *entry = get_or_create_entry(table, entry_index, error);
    if (!entry)
        return false;
    const size_t field = mx_find_attributed_field(attribution, cause_bit);
    enum mx_error_size size = mx_get_field_error_size(&attribution->observation, field);
    if (cause_bit == MX_UNKNOWN_CAUSE_BIT)
        entry->cause.rule_mask |= UINT64_C(1)
                                  << mx_check_observed_field(&attribution->predictor,
                                                             &attribution->observation, field)
                                         .rule;
    entry->cause.case_count++;
    entry->model_code_count += attribution->observation.has_model_codes;
    if (entry->cause.error_size_counts[size]++ < MAX_EXAMPLE_CANDIDATES &&
        mx_cause_table_update_example(table, entry_index))
        entry->cause.failure.origin = *origin;
    return true;
}

bool mx_cause_table_add(struct mx_cause_table *table, const struct mx_case_context *context,
                        const struct mx_batch *actual, const struct mx_case_origin *origin,
                        struct mxref_error *error)
{
    struct mx_attribution *attribution = &table->attribution;
    struct mx_section_result *section = table->section;
    size_t work = WORK_PER_CASE + section->section.ports[MX_X].lane_count;
    section->diagnosed_count++;
    if (!origin && !mx_sample_passing_case(&table->sample, context, actual, error))
        return false;
    if (!origin && !mx_attribution_has_mutants(attribution))
        return true;
    table->work_budget -= (int64_t)(work * mx_attribute_mismatches(attribution, context, actual));
    for (size_t i = 0; i < attribution->fault_set.count; i++) {
        table->contradiction_counts[i] += attribution->refuted_mask >> i & 1;
        table->misprediction_counts[i] += attribution->mispredicting_mask >> i & 1;
    }
    if (!origin)
        return true;
    table->work_budget -= (int64_t)work;
    section->diagnosed_failure_count++;
    mx_plot_data_add_observation(section->plot_data, &attribution->observation);
    for (unsigned remaining = attribution->cause_mask; remaining; remaining &= remaining - 1)
        if (!count_failure(table, (size_t)__builtin_ctz(remaining), origin, error))
            return false;
    return mx_sample_attributed_case(&table->sample, attribution, error);
}

bool mx_cause_table_add_unknown_digit(struct mx_cause_table *table,
                                      const struct mx_checker *checker, size_t row,
                                      struct mx_case_origin origin, struct mxref_error *error)
{
    struct mx_cause_entry *entry = get_or_create_entry(table, MX_UNKNOWN_DIGIT_ENTRY, error);
    if (!entry)
        return false;
    table->section->diagnosed_count++;
    table->section->diagnosed_failure_count++;
    if (entry->cause.case_count++ == 0) {
        struct mx_checker row_checker = *checker;
        row_checker.expected = mx_batch_slice(&checker->expected, row, 1);
        row_checker.actual = mx_batch_slice(&checker->actual, row, 1);
        mx_failure_set(&entry->cause.failure, &row_checker,
                       &(struct mx_check_result){.rule = MX_RULE_KNOWN_BITS,
                                                 .first_mismatch = {.port = MX_RESULT}});
        entry->cause.failure.origin = origin;
    }
    return true;
}

static void describe_fault(struct mx_cause *cause, const struct mx_cause_table *table,
                           const struct mx_fault_search_result *faults, size_t index)
{
    const struct mx_mutant *mutant = &table->attribution.fault_set.mutants[index];
    const struct mx_mutant_ranking *alternatives = &faults->alternatives[index];
    const struct mx_lane_set *fault_free_lanes = &faults->fault_free_lanes[index];
    bool has_untested_lanes =
        mx_lane_set_count(fault_free_lanes) + mx_lane_set_count(&mutant->lanes) <
        mx_fault_count_lanes(mutant->fault, &table->section->section);
    cause->contradiction_count = table->contradiction_counts[index];
    cause->misprediction_count = table->misprediction_counts[index];
    MX_APPEND_TEXT(cause->fault, "%s", mx_mutant_format(mutant).text);
    MX_APPEND_TEXT(
        cause->statement, "%s",
        mx_mutant_describe(mutant, has_untested_lanes ? fault_free_lanes : nullptr).text);
    for (size_t i = 0; i < MX_MIN(alternatives->count, MAX_REPORTED_ALTERNATIVES); i++)
        MX_APPEND_TEXT(cause->equivalent_faults, "%s%s", i ? "; " : "",
                       mx_mutant_format(&alternatives->mutants[i]).text);
}

/* Takes ownership of `cause`, unless it fails. The unknown causes of one output become one. */
static bool add_cause(struct mx_section_result *section, struct mx_cause *cause,
                      struct mxref_error *error)
{
    for (size_t i = 0;
         !*cause->fault && cause->failure.rule != MX_RULE_KNOWN_BITS && i < section->cause_count;
         i++) {
        struct mx_cause *existing = &section->causes[i];
        if (!*existing->fault && existing->failure.mismatch.port == cause->failure.mismatch.port) {
            mx_cause_merge(existing, cause);
            mx_cause_free(cause);
            return true;
        }
    }
    struct mx_cause *causes =
        mx_grow_array(section->causes, section->cause_count, sizeof *causes, error);
    if (!causes)
        return false;
    section->causes = causes;
    causes[section->cause_count++] = *cause;
    return true;
}

bool mx_cause_table_finish(struct mx_cause_table *table,
                           const struct mx_fault_search_result *faults, struct mxref_error *error)
{
    for (size_t index = 0; index < MX_CAUSE_ENTRY_COUNT; index++) {
        struct mx_cause_entry *entry = table->entries[index];
        if (!entry)
            continue;
        struct mx_cause *cause = &entry->cause;
        if (index < MX_MAX_MUTANTS && !(table->withdrawn_mask >> index & 1))
            describe_fault(cause, table, faults, index);
        if (!*cause->fault && entry->model_code_count)
            MX_APPEND_TEXT(cause->statement, "%sthe codes are those of the right scale",
                           entry->model_code_count < cause->case_count ? "in some cases " : "");
        if (!add_cause(table->section, cause, error))
            return false;
        free(entry);
        table->entries[index] = nullptr;
    }
    mx_sort_causes(table->section);
    return mx_describe_unknown_causes(
        &(struct mx_description_request){table->section, &table->sample, table->withdrawn_mask != 0,
                                         table->common_tests},
        error);
}
