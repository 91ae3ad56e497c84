/* A cause's description as text and as JSON. */
#include "report/description.h"

#include <inttypes.h>

#include "base/text.h"
#include "report/report.h"

const char *const mx_scope_names[MX_SCOPE_COUNT] = {"sole-cause", "own-failures", "all-causes"};

void mx_print_label(FILE *out, const char *label)
{
    fprintf(out, "    %-9s ", label);
}

static void print_effect(FILE *out, const char *label, const struct mx_effect *effect,
                         uint64_t failed_count)
{
    if (!*effect->text)
        return;
    mx_print_label(out, label);
    mx_print_sanitized(out, effect->text);
    if (effect->match_count < failed_count)
        fprintf(out, " in %" PRIu64 " of %" PRIu64 " failures", effect->match_count, failed_count);
    fputc('\n', out);
}

static void print_counts(FILE *out, struct mx_outcome_counts counts, const char *adjective,
                         const char *noun)
{
    const uint64_t total = counts.failed + counts.passed;
    if (counts.failed == 0)
        fprintf(out, "none of the %" PRIu64, total);
    else if (counts.passed)
        fprintf(out, "%" PRIu64 " of the %" PRIu64, counts.failed, total);
    else
        fprintf(out, "%s %" PRIu64, total == 1 ? "the" : "all", total);
    fprintf(out, " %s%s%s fail%s\n", adjective, noun, mx_get_plural_suffix(total),
            counts.failed == 1 ? "s" : "");
}

static void print_conditions(FILE *out, const struct mx_localization *description, const char *noun)
{
    const struct mx_outcome_counts remainder = mx_localization_count_remainder(description);
    for (size_t i = 0; i < description->condition_count; i++) {
        const struct mx_described_condition *condition = &description->conditions[i];
        mx_print_label(out, i ? "or when" : remainder.failed ? "when" : "only when");
        mx_print_sanitized(out, condition->text);
        fputs(": ", out);
        print_counts(out, condition->counts, "such ", noun);
        print_effect(out, "  then", &condition->effect, condition->counts.failed);
    }
    if (description->condition_count) {
        mx_print_label(out, "otherwise");
        print_counts(out, remainder, "other ", noun);
    } else if (remainder.passed == 0 && description->case_count > 1) {
        mx_print_label(out, "always");
        print_counts(out, remainder, "", noun);
    }
}

static void print_scope(FILE *out, const struct mx_section_result *section,
                        const struct mx_localization *description)
{
    static const char *const texts[MX_SCOPE_COUNT] = {
        [MX_SCOPE_OWN_FAILURES] = "without the failures of other causes",
        [MX_SCOPE_ALL_CAUSES] = "over all causes together"};
    const char *text = texts[description->scope];
    const bool is_sampled =
        section->is_sampled || description->case_count < section->diagnosed_count;
    if (!text && !is_sampled)
        return;
    mx_print_label(out, "counted");
    fputs(text ? text : "", out);
    if (is_sampled)
        fprintf(out, "%sin a sample of %" PRIu64 " cases", text ? ", " : "",
                description->case_count);
    fputc('\n', out);
}

void mx_print_description(FILE *out, const struct mx_section_result *section,
                          const struct mx_cause *cause)
{
    const struct mx_localization *description = &cause->description;
    const bool has_lanes = section->section.ports[cause->failure.mismatch.port].lane_count > 1;
    if (!*description->effect.text && !*description->failed_inputs &&
        !description->condition_count && (description->totals.passed || !description->case_count))
        return;
    print_effect(out, "effect", &description->effect, description->totals.failed);
    if (*description->failed_inputs) {
        mx_print_label(out, "only for");
        mx_print_sanitized(out, description->failed_inputs);
        fputc('\n', out);
    }
    print_conditions(out, description, has_lanes ? "element" : "case");
    print_scope(out, section, description);
}

static json_t *build_outcomes_json(struct mx_outcome_counts counts, const struct mx_effect *effect)
{
    return json_pack("{sI sI so sI}", "failed", (json_int_t)counts.failed, "passed",
                     (json_int_t)counts.passed, "effect", mx_make_json_text(effect->text),
                     "effect_matches", (json_int_t)effect->match_count);
}

json_t *mx_build_description_json(const struct mx_localization *description)
{
    json_t *conditions = json_array();
    for (size_t i = 0; i < description->condition_count; i++) {
        const struct mx_described_condition *condition = &description->conditions[i];
        if (json_array_append_new(
                conditions,
                json_pack("{so so}", "when", mx_make_json_text(condition->text), "outcomes",
                          build_outcomes_json(condition->counts, &condition->effect))) != 0) {
            json_decref(conditions);
            return nullptr;
        }
    }
    return json_pack("{sI ss so so so}", "sample_cases", (json_int_t)description->case_count,
                     "scope", mx_scope_names[description->scope], "outcomes",
                     build_outcomes_json(description->totals, &description->effect),
                     "failed_inputs", mx_make_json_text(description->failed_inputs), "conditions",
                     conditions);
}
