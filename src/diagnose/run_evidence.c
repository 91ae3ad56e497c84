/* Compares the faults and the common tests of the failing sections. */
#include "diagnose/run_evidence.h"

/* Beside failures that no fault explains, a name with fewer cases probably only overlaps them. */
constexpr uint64_t MIN_CASES_BESIDE_UNKNOWN = 3;

/* Bounds the time for a run of many sections, each of which is compared with these. */
constexpr size_t MAX_COMPARED_SECTIONS = 64;

struct compared_sections {
    const struct mx_section_diagnosis *items[MAX_COMPARED_SECTIONS];
    size_t count;
};

/* `section` itself, and the first other analyzed sections of its operation. */
static struct compared_sections select_sections(struct mx_section_diagnosis *const *sections,
                                                size_t count,
                                                const struct mx_section_diagnosis *section)
{
    struct compared_sections selected = {{section}, 1};
    for (size_t i = 0; i < count && selected.count < MAX_COMPARED_SECTIONS; i++)
        if (sections[i] != section && sections[i]->analysis &&
            sections[i]->section->section.operation == section->section->section.operation)
            selected.items[selected.count++] = sections[i];
    return selected;
}

static bool is_candidate(const struct mx_fault_search_result *faults, size_t index,
                         const struct mx_mutant *mutant)
{
    bool is_found = mx_mutant_is_same_variant(&faults->fault_set.mutants[index], mutant);
    for (size_t i = 0; i < faults->alternatives[index].count; i++)
        is_found |= mx_mutant_is_same_variant(&faults->alternatives[index].mutants[i], mutant);
    return is_found;
}

/* The failures that `mutant` explains, with the same parameter, in all compared sections. */
static uint64_t count_explained_cases(const struct compared_sections *compared,
                                      const struct mx_mutant *mutant)
{
    uint64_t count = 0;
    for (size_t i = 0; i < compared->count; i++) {
        const struct mx_fault_search_result *faults = &compared->items[i]->analysis->faults;
        struct mx_cause_entry *const *entries = compared->items[i]->cause_table->entries;
        for (size_t index = 0; index < faults->fault_set.count; index++)
            if (entries[index] && is_candidate(faults, index, mutant))
                count += entries[index]->cause.case_count;
    }
    return count;
}

/* In the first `count` compared sections. */
static bool has_unknown_cause(const struct compared_sections *compared, size_t count)
{
    for (size_t i = 0; i < count; i++)
        for (size_t index = MX_MAX_MUTANTS; index < MX_UNKNOWN_DIGIT_ENTRY; index++)
            if (compared->items[i]->cause_table->entries[index])
                return true;
    return false;
}

static bool names_fault(const struct mx_section_diagnosis *section, const struct mx_fault *fault)
{
    const struct mx_fault_set *fault_set = &section->analysis->faults.fault_set;
    for (size_t i = 0; i < fault_set->count; i++)
        if (fault_set->mutants[i].fault == fault)
            return true;
    return false;
}

/* Whether the section has unexplained failures, and lacks a fault that explains more of the run. */
static bool imitates_other_fault(const struct mx_mutant *mutant,
                                 const struct compared_sections *compared)
{
    const uint64_t count = count_explained_cases(compared, mutant);
    for (size_t i = 1; i < compared->count && has_unknown_cause(compared, 1); i++) {
        const struct mx_fault_set *others = &compared->items[i]->analysis->faults.fault_set;
        if (others->count == 1 && !names_fault(compared->items[0], others->mutants->fault) &&
            count_explained_cases(compared, others->mutants) > count)
            return true;
    }
    return false;
}

static bool has_same_lanes(const struct mx_mutant *a, const struct mx_mutant *b)
{
    return a->has_lanes == b->has_lanes && memcmp(&a->lanes, &b->lanes, sizeof a->lanes) == 0;
}

static void select_consistent_mutant(struct mx_section_diagnosis *section, size_t index,
                                     const struct compared_sections *compared)
{
    struct mx_fault_search_result *faults = &section->analysis->faults;
    struct mx_mutant *chosen = &faults->fault_set.mutants[index];
    for (size_t i = 0; i < faults->alternatives[index].count; i++) {
        struct mx_mutant *alternative = &faults->alternatives[index].mutants[i];
        if (has_same_lanes(alternative, chosen) && count_explained_cases(compared, alternative) >
                                                       count_explained_cases(compared, chosen)) {
            const struct mx_mutant displaced = *chosen;
            *chosen = *alternative;
            *alternative = displaced;
        }
    }
    section->cause_table->attribution.fault_set.mutants[index] = *chosen;
}

/*
 * One wrong answer fits some value of a free parameter by chance. A table entry and the least width
 * are not chosen to fit.
 */
static bool has_enough_cases(const struct mx_mutant *mutant,
                             const struct compared_sections *compared)
{
    const struct mx_fault *fault = mutant->fault;
    const bool has_free_parameter =
        fault->parameter && fault->parameter != MX_PARAMETER_CODE &&
        (fault->parameter != MX_PARAMETER_WIDTH || mutant->parameter != fault->min_parameter);
    return count_explained_cases(compared, mutant) >=
           (has_unknown_cause(compared, compared->count) ? MIN_CASES_BESIDE_UNKNOWN : 1) +
               has_free_parameter;
}

static void review_section(struct mx_section_diagnosis *section,
                           const struct compared_sections *compared)
{
    struct mx_cause_table *table = section->cause_table;
    const struct mx_fault_search_result *faults = &section->analysis->faults;
    for (size_t index = 0; index < faults->fault_set.count; index++) {
        if (!table->entries[index])
            continue;
        const bool is_near_match =
            table->contradiction_counts[index] || table->misprediction_counts[index];
        if (!is_near_match)
            select_consistent_mutant(section, index, compared);
        /*
         * The lanes of a near match only select the cases that agree with it. In a long section,
         * the answers after the analysis may contradict any name.
         */
        if ((is_near_match && faults->fault_set.mutants[index].has_lanes) ||
            table->contradiction_counts[index] > table->entries[index]->cause.case_count ||
            !has_enough_cases(&faults->fault_set.mutants[index], compared) ||
            imitates_other_fault(&faults->fault_set.mutants[index], compared))
            table->withdrawn_mask |= 1U << index;
    }
}

void mx_review_fault_names(struct mx_section_diagnosis *const *sections, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (!sections[i]->analysis)
            continue;
        const struct compared_sections compared = select_sections(sections, count, sections[i]);
        review_section(sections[i], &compared);
    }
}

static void pool_description(const struct compared_sections *compared, struct mx_cause *cause)
{
    struct mx_localization *description = &cause->description;
    const size_t output = cause->failure.mismatch.port - MX_FIRST_OUTPUT;
    if (!description->case_count || description->condition_count || *description->failed_inputs)
        return;
    const struct mx_common_tests *lists[MAX_COMPARED_SECTIONS] = {};
    size_t list_count = 0;
    for (size_t i = 0; i < compared->count; i++)
        if (compared->items[i]->cause_table->common_tests[output])
            lists[list_count++] = compared->items[i]->cause_table->common_tests[output];
    const struct mx_common_test *test = mx_select_common_test(lists[0], lists, list_count);
    if (test)
        description->conditions[description->condition_count++] = test->condition;
}

void mx_pool_conditions(struct mx_section_diagnosis *const *sections, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (!sections[i]->analysis)
            continue;
        const struct compared_sections compared = select_sections(sections, count, sections[i]);
        for (size_t index = 0; index < sections[i]->section->cause_count; index++)
            pool_description(&compared, &sections[i]->section->causes[index]);
    }
}
