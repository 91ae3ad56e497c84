/* Counts checked cases into a run's result, and derives section outcomes and the verdict. */
#include "result/result.h"

#include <inttypes.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

static int compare_section_keys(const void *a, const void *b)
{
    return mx_section_compare(a, b);
}

struct mx_section_result *mx_run_result_find_or_add_section(struct mx_run_result *result,
                                                            const struct mx_section *section,
                                                            struct mxref_error *error)
{
    struct mx_section_result *const *existing =
        tfind(section, &result->section_tree, compare_section_keys);
    if (existing)
        return *existing;
    struct mx_section_result **sections = mx_grow_array(result->sections, result->section_count,
                                                        sizeof(struct mx_section_result *), error);
    if (!sections)
        return nullptr;
    result->sections = sections;
    struct mx_section_result *added = mx_allocate(1, sizeof *added, error);
    if (!added)
        return nullptr;
    added->section = *section;
    added->index = result->section_count;
    if (section->operation == MX_DOT && section->keys.acc == MX_ACC_ANY &&
        section->ports[MX_RESULT].type)
        added->passing_width = section->keys.width;
    sections[result->section_count++] = added;
    if (tsearch(added, &result->section_tree, compare_section_keys))
        return added;
    mx_error_set(error, "out of memory");
    return nullptr;
}

static void add_failure(struct mx_section_result *section, const struct mx_checker *checker,
                        size_t row, enum mx_rule rule)
{
    section->counts.failed++;
    section->counts.unknown_digits += rule == MX_RULE_KNOWN_BITS;
    bool width_could_matter = rule == MX_RULE_DOT_INTERVAL || rule == MX_RULE_DOT_SPECIAL;
    if (section->passing_width)
        section->passing_width =
            width_could_matter ? mx_checker_find_passing_width(checker, row, section->passing_width)
                               : 0;
}

void mx_choice_summary_add_example(struct mx_choice_summary *summary,
                                   struct mx_deviation_example example)
{
    for (const struct mx_deviation_example *existing = summary->examples;
         existing < summary->examples + summary->example_count; existing++)
        if (existing->expected == example.expected && existing->actual == example.actual)
            return;
    if (example.type && summary->example_count < MX_ARRAY_SIZE(summary->examples))
        summary->examples[summary->example_count++] = example;
}

static void add_choices(struct mx_run_result *result, const struct mx_section *section,
                        const struct mx_check_result *check_result)
{
    for (uint32_t remaining_mask = check_result->choice_mask; remaining_mask;
         remaining_mask &= remaining_mask - 1) {
        int choice = __builtin_ctz(remaining_mask);
        const struct mx_field_comparison *field = &check_result->first_deviations[choice];
        result->choices[choice].case_count++;
        if (!(check_result->deviation_mask >> choice & 1))
            continue;
        result->choices[choice].deviation_count++;
        mx_choice_summary_add_example(
            &result->choices[choice],
            (struct mx_deviation_example){section->ports[field->port].type, field->expected,
                                          field->actual});
    }
}

static void add_skip(struct mx_section_result *section, const struct mx_checker *checker,
                     const struct mx_cases *cases, size_t row)
{
    struct mx_check_result check_result;
    mx_checker_check_expected(checker, row, &check_result);
    section->counts.skipped++;
    if (!check_result.can_skip && section->counts.skipped_required++ == 0)
        section->first_required_skip = cases->locations[row];
}

void mx_run_result_add_cases(struct mx_run_result *result, struct mx_section_result *section,
                             const struct mx_checker *checker, const struct mx_cases *cases)
{
    struct mx_check_result check_result;
    memset(cases->has_mismatch, 0, cases->batch.row_count);
    for (size_t row = 0; row < cases->batch.row_count; row++) {
        if (cases->answer_statuses[row] == MX_SKIPPED) {
            add_skip(section, checker, cases, row);
            continue;
        }
        if (cases->answer_statuses[row] == MX_UNKNOWN_DIGIT)
            check_result = (struct mx_check_result){.mismatch_count = 1,
                                                    .rule = MX_RULE_KNOWN_BITS,
                                                    .first_mismatch = {.port = MX_RESULT}};
        else
            mx_checker_check_answer(checker, row, &check_result);
        section->counts.noted += check_result.is_unconstrained;
        section->counts.checked += !check_result.is_unconstrained;
        if (check_result.mismatch_count) {
            cases->has_mismatch[row] = true;
            add_failure(section, checker, row, check_result.rule);
        } else if (check_result.choice_mask) {
            section->counts.free += !check_result.is_unconstrained;
            add_choices(result, checker->section, &check_result);
        }
    }
}

void mx_revoke_waivers(struct mx_run_result *result, struct mx_section_result *section)
{
    struct mx_waived_faults *waived = &section->waived;
    for (size_t i = 0; i < waived->fault_count; i++) {
        struct mx_waived_fault *fault = &waived->faults[i];
        if (!fault->is_contradicted)
            continue;
        uint64_t revoked_count = MX_MIN(fault->case_count, waived->case_count);
        result->waivers[fault->waiver_index].is_contradicted = true;
        result->waivers[fault->waiver_index].case_count -= fault->case_count;
        fault->case_count = 0;
        waived->case_count -= revoked_count;
        section->counts.waived -= revoked_count;
        section->counts.checked += revoked_count;
        section->counts.failed += revoked_count;
        section->is_sampled |= revoked_count > 0;
    }
}

size_t mx_coverage_count_hits(const struct mx_coverage *coverage)
{
    size_t hit_count = 0;
    for (size_t i = 0; i < coverage->point_count; i++)
        hit_count += coverage->is_hit[i];
    return hit_count;
}

void mx_section_result_free(struct mx_section_result *section)
{
    for (size_t i = 0; i < section->cause_count; i++)
        mx_cause_free(&section->causes[i]);
    free(section->causes);
    free(section->plot_data);
    free(section->coverage.is_hit);
}

void mx_run_result_free(struct mx_run_result *result)
{
    for (size_t i = 0; i < result->section_count; i++) {
        struct mx_section_result *section = result->sections[i];
        mx_section_result_free(section);
        tdelete(section, &result->section_tree, compare_section_keys);
        free(section);
    }
    free(result->sections);
    free(result->waivers);
    *result = (struct mx_run_result){0};
}

static int compare_causes(const void *left, const void *right)
{
    const struct mx_cause *a = left, *b = right;
    int size_difference = mx_cause_get_max_error_size(b) - mx_cause_get_max_error_size(a);
    if (size_difference)
        return size_difference;
    if (!*a->fault != !*b->fault)
        return *a->fault ? -1 : 1;
    if (a->case_count != b->case_count)
        return a->case_count > b->case_count ? -1 : 1;
    return *a->fault ? strcmp(a->fault, b->fault) : (int)a->failure.rule - (int)b->failure.rule;
}

void mx_sort_causes(struct mx_section_result *section)
{
    if (section->cause_count)
        qsort(section->causes, section->cause_count, sizeof *section->causes, compare_causes);
}

static int get_section_error_size(const struct mx_section_result *section)
{
    return section->cause_count ? mx_cause_get_max_error_size(section->causes) : -1;
}

const struct mx_section_result *mx_get_next_failed_section(const struct mx_run_result *result,
                                                           const struct mx_section_result *previous)
{
    size_t index = previous ? previous->index + 1 : 0;
    for (int size = previous ? get_section_error_size(previous) : MX_ERROR_SIZE_COUNT - 1;
         size >= -1; size--, index = 0)
        for (; index < result->section_count; index++)
            if (mx_section_is_failed_or_partial(result->sections[index]) &&
                get_section_error_size(result->sections[index]) == size)
                return result->sections[index];
    return nullptr;
}

void mx_counts_add(struct mx_counts *counts, const struct mx_counts *increment)
{
    counts->checked += increment->checked;
    counts->failed += increment->failed;
    counts->free += increment->free;
    counts->noted += increment->noted;
    counts->skipped += increment->skipped;
    counts->waived += increment->waived;
    counts->skipped_required += increment->skipped_required;
    counts->unknown_digits += increment->unknown_digits;
}

struct mx_counts mx_run_result_get_totals(const struct mx_run_result *result)
{
    struct mx_counts totals = {0};
    for (size_t i = 0; i < result->section_count; i++)
        mx_counts_add(&totals, &result->sections[i]->counts);
    return totals;
}

enum mx_outcome mx_get_section_outcome(const struct mx_section_result *section)
{
    const struct mx_counts *counts = &section->counts;
    if (counts->checked + counts->noted + counts->waived == 0)
        return MX_SECTION_SKIPPED;
    if (counts->skipped_required)
        return MX_SECTION_PARTIAL;
    if (counts->failed)
        return MX_SECTION_FAILED;
    if (counts->waived)
        return MX_SECTION_WAIVED;
    return counts->checked ? MX_SECTION_PASSED : MX_SECTION_NOTED;
}

enum mx_verdict mx_run_result_get_verdict(const struct mx_run_result *result,
                                          struct mxref_error *reason)
{
    if (result->is_aborted) {
        *reason = result->abort_reason;
        return MX_NO_VERDICT;
    }
    for (size_t i = 0; i < result->section_count; i++) {
        const struct mx_section_result *section = result->sections[i];
        if (result->forbids_skips && mx_get_section_outcome(section) == MX_SECTION_SKIPPED) {
            mx_error_set(reason, "'%s' is skipped, which --no-skips forbids",
                         mx_format_section(&section->section).text);
            return MX_NO_VERDICT;
        }
        if (mx_get_section_outcome(section) != MX_SECTION_PARTIAL)
            continue;
        mx_error_set(reason, "'%s' is answered in part: %" PRIu64 " required %s skipped",
                     mx_format_section(&section->section).text, section->counts.skipped_required,
                     section->counts.skipped_required == 1 ? "case is" : "cases are");
        if (result->file_name)
            mx_error_add_prefix(reason, "%s:%" PRIu64 ": ", result->file_name,
                                section->first_required_skip);
        else
            mx_error_add_prefix(reason, "from --index %" PRIu64 ", ", section->first_required_skip);
        return MX_NO_VERDICT;
    }
    struct mx_counts totals = mx_run_result_get_totals(result);
    if (totals.checked > 0)
        return totals.failed ? MX_FAILED : MX_PASSED;
    mx_error_set(reason, "nothing was checked: %s",
                 totals.waived    ? "every case that could fail is waived"
                 : totals.noted   ? "any answer passes the cases that were answered"
                 : totals.skipped ? "every case was skipped"
                                  : "there are no cases, or none that the keys select");
    return MX_NO_VERDICT;
}

size_t mx_count_skipped_sections(const struct mx_run_result *result)
{
    size_t count = 0;
    for (size_t i = 0; i < result->section_count; i++)
        count += mx_get_section_outcome(result->sections[i]) == MX_SECTION_SKIPPED;
    return count;
}

bool mx_run_result_is_partial(const struct mx_run_result *result)
{
    struct mxref_error reason;
    return mx_count_skipped_sections(result) > 0 &&
           mx_run_result_get_verdict(result, &reason) == MX_PASSED;
}
