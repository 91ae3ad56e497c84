/* Matches failures against waivers, and revokes the fault waivers that an answer contradicts. */
#include "diagnose/waivers.h"

#include <stdlib.h>

/* Far more than the directed cases, which distinguish every known fault from a correct DUT. */
constexpr int MAX_REFUTATION_CASES = 1 << 20;

void mx_waivers_free(struct mx_waivers *waivers)
{
    mx_attribution_free(&waivers->attribution);
    free(waivers->items);
    free(waivers->applicable);
}

/* For dot, `format` stands for both operands. */
static bool has_key_value(const struct mx_section *section, const struct mx_key *key, int value)
{
    if (section->operation == MX_DOT && key == MX_GET_KEY(format))
        return section->keys.a == value && section->keys.b == value;
    return mx_key_is_applicable(key, section->operation) &&
           mx_key_get(&section->keys, key) == value;
}

static bool covers_section(const struct mx_waiver *waiver, const struct mx_section *section)
{
    if (waiver->has_operation && waiver->operation != section->operation)
        return false;
    for (const struct mx_key *key = mx_key_table; key < mx_key_table + mx_key_count; key++)
        if (mx_key_is_given(&waiver->keys, key) &&
            !has_key_value(section, key, mx_key_get(&waiver->keys, key)))
            return false;
    return waiver->kind != MX_WAIVE_FAULT || mx_mutant_is_applicable(&waiver->mutant, section);
}

bool mx_waivers_select_section(struct mx_waivers *waivers, struct mx_section_result *result,
                               struct mxref_error *error)
{
    const struct mx_section *section = &result->section;
    struct mx_fault_set *fault_set = &waivers->attribution.fault_set;
    mx_attribution_free(&waivers->attribution);
    waivers->section = section;
    waivers->applicable_count = 0;
    if (!mx_attribution_init(&waivers->attribution, section, error))
        return false;
    for (size_t i = 0; i < waivers->result->waiver_count; i++) {
        const struct mx_waiver *waiver = &waivers->items[i];
        if (!covers_section(waiver, section))
            continue;
        if (waiver->kind != MX_WAIVE_FAULT) {
            waivers->applicable[waivers->applicable_count++] = i;
            continue;
        }
        if (fault_set->count == MX_MAX_MUTANTS)
            return MX_FAIL(error, "more than %d faults are waived for '%s'; give each its keys",
                           MX_MAX_MUTANTS, mx_format_section(section).text);
        result->waived.faults[fault_set->count].waiver_index = i;
        fault_set->mutants[fault_set->count++] = waiver->mutant;
        fault_set->count -=
            !mx_injector_set_faults(&waivers->attribution.predictor.injector, fault_set);
    }
    result->waived.fault_count = fault_set->count;
    return true;
}

static bool waive_by_origin(struct mx_waivers *waivers, const struct mx_cases *cases, size_t row)
{
    bool is_waived = false;
    for (size_t i = 0; i < waivers->applicable_count; i++) {
        const struct mx_waiver *waiver = &waivers->items[waivers->applicable[i]];
        struct mx_waiver_usage *usage = &waivers->result->waivers[waivers->applicable[i]];
        if (waiver->kind == MX_WAIVE_CASE
                ? waiver->origin.location != cases->locations[row]
                : strcmp(waiver->origin.family.text, cases->families[row].text) != 0)
            continue;
        usage->is_exercised = true;
        usage->case_count += cases->has_mismatch[row];
        is_waived = cases->has_mismatch[row];
    }
    return is_waived;
}

static void attribute_row(struct mx_attribution *attribution,
                          const struct mx_checked_batch *checked_batch, size_t row)
{
    const struct mx_case_context context = mx_checked_batch_get_context(checked_batch, row);
    const struct mx_batch actual = mx_batch_slice(&checked_batch->actual, row, 1);
    mx_attribute_and_exclude_refuted(attribution, &context, &actual);
}

/* A broader fault can reproduce all mismatches of another, so passing answers are tested too. */
static void refute_waived_faults(struct mx_waivers *waivers, struct mx_section_result *section,
                                 const struct mx_checked_batch *checked_batch)
{
    struct mx_attribution *attribution = &waivers->attribution;
    bool tests_passing_cases =
        mx_get_case_count(&section->counts) - checked_batch->actual.row_count <
        MAX_REFUTATION_CASES;
    attribution->excluded_mask = 0;
    for (size_t i = 0; i < section->waived.fault_count; i++)
        attribution->excluded_mask |= (unsigned)section->waived.faults[i].is_contradicted << i;
    for (size_t row = 0;
         row < checked_batch->actual.row_count && mx_attribution_has_mutants(attribution); row++)
        if (checked_batch->roles[row] == MX_ROLE_FAILED ||
            (checked_batch->roles[row] == MX_ROLE_PASSED && tests_passing_cases))
            attribute_row(attribution, checked_batch, row);
    for (size_t i = 0; i < section->waived.fault_count; i++)
        section->waived.faults[i].is_contradicted = attribution->excluded_mask >> i & 1;
    mx_revoke_waivers(waivers->result, section);
}

bool mx_can_waive_answer(struct mx_attribution *attribution)
{
    return attribution->cause_mask && !(attribution->cause_mask >> MX_UNKNOWN_CAUSE_BIT) &&
           mx_can_explain_nan_block_codes(attribution);
}

static bool waive_by_fault(struct mx_waivers *waivers, struct mx_waived_faults *waived,
                           const struct mx_checked_batch *checked_batch, size_t row)
{
    struct mx_attribution *attribution = &waivers->attribution;
    if (!mx_attribution_has_mutants(attribution))
        return false;
    attribute_row(attribution, checked_batch, row);
    if (!mx_can_waive_answer(attribution))
        return false;
    waived->case_count++;
    for (unsigned remaining = attribution->cause_mask; remaining; remaining &= remaining - 1) {
        struct mx_waived_fault *fault = &waived->faults[__builtin_ctz(remaining)];
        fault->case_count++;
        waivers->result->waivers[fault->waiver_index].case_count++;
    }
    return true;
}

static void count_as_waived(struct mx_counts *counts, uint8_t *role, enum mx_case_role new_role)
{
    *role = new_role;
    counts->failed--;
    counts->checked--;
    counts->waived++;
}

bool mx_waivers_apply(struct mx_waivers *waivers, struct mx_section_result *section,
                      const struct mx_checked_batch *checked_batch, uint8_t *roles,
                      struct mxref_error *error)
{
    if (waivers->section != &section->section &&
        !mx_waivers_select_section(waivers, section, error))
        return false;
    for (size_t i = 0; i < waivers->attribution.fault_set.count && section->counts.checked; i++)
        waivers->result->waivers[section->waived.faults[i].waiver_index].is_exercised = true;
    /* An answer with an x or z digit has MX_ROLE_CONTEXT, so it is never waived. */
    for (size_t row = 0; row < checked_batch->actual.row_count; row++)
        if (mx_is_observation_role(roles[row]) &&
            waive_by_origin(waivers, checked_batch->cases, row))
            count_as_waived(&section->counts, &roles[row], MX_ROLE_CONTEXT);
    refute_waived_faults(waivers, section, checked_batch);
    for (size_t row = 0; row < checked_batch->actual.row_count; row++)
        if (roles[row] == MX_ROLE_FAILED &&
            waive_by_fault(waivers, &section->waived, checked_batch, row))
            count_as_waived(&section->counts, &roles[row], MX_ROLE_WAIVED_FAULT);
    return true;
}
