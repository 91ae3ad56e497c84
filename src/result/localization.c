/* Evaluates and merges descriptions. */
#include "result/localization.h"

#include <string.h>

struct mx_outcome_counts mx_localization_count_remainder(const struct mx_localization *description)
{
    struct mx_outcome_counts remainder = description->totals;
    for (size_t i = 0; i < description->condition_count; i++) {
        remainder.failed -= description->conditions[i].counts.failed;
        remainder.passed -= description->conditions[i].counts.passed;
    }
    return remainder;
}

bool mx_localization_is_exact(const struct mx_localization *description)
{
    const struct mx_outcome_counts remainder = mx_localization_count_remainder(description);
    return description->condition_count && remainder.failed == 0 &&
           remainder.passed == description->totals.passed;
}

static bool has_same_texts(const struct mx_localization *a, const struct mx_localization *b)
{
    bool is_same = a->scope == b->scope && a->condition_count == b->condition_count &&
                   strcmp(a->effect.text, b->effect.text) == 0 &&
                   strcmp(a->failed_inputs, b->failed_inputs) == 0;
    for (size_t i = 0; is_same && i < a->condition_count; i++)
        is_same = strcmp(a->conditions[i].text, b->conditions[i].text) == 0 &&
                  strcmp(a->conditions[i].effect.text, b->conditions[i].effect.text) == 0;
    return is_same;
}

static void add_counts(struct mx_outcome_counts *sum, struct mx_outcome_counts counts)
{
    sum->failed += counts.failed;
    sum->passed += counts.passed;
}

void mx_localization_merge(struct mx_localization *merged,
                           const struct mx_localization *description)
{
    if (!has_same_texts(merged, description)) {
        if (description->totals.failed > merged->totals.failed)
            *merged = *description;
        return;
    }
    merged->case_count += description->case_count;
    merged->effect.match_count += description->effect.match_count;
    add_counts(&merged->totals, description->totals);
    for (size_t i = 0; i < merged->condition_count; i++) {
        add_counts(&merged->conditions[i].counts, description->conditions[i].counts);
        merged->conditions[i].effect.match_count += description->conditions[i].effect.match_count;
    }
}
