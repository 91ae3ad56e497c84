/* Converts attributions to field marks, and localizations to the descriptions of causes. */
#include "diagnose/unexplained.h"

#include "base/text.h"
#include "localize/localize.h"

/* A name that rests on fewer cases is printed with their description. */
constexpr uint64_t MIN_CONCLUSIVE_CASES = 5;

/* A description replaces names only if they are often wrong, and it is wrong much less often. */
constexpr uint64_t MAX_CASES_PER_NAME_ERROR = 5;
constexpr uint64_t MIN_ERROR_RATE_RATIO = 2;

bool mx_sample_passing_case(struct mx_case_sample *sample, const struct mx_case_context *context,
                            const struct mx_batch *actual, struct mxref_error *error)
{
    const struct mx_marked_case marked_case = {
        .expected = context->model, .actual = *actual, .previous = context->previous};
    return mx_case_sample_add(sample, &marked_case, error);
}

static enum mx_field_mark get_field_mark(const struct mx_attribution *attribution, size_t field)
{
    const struct mx_observation *observation = &attribution->observation;
    if (!observation->mismatch_mask[field])
        return observation->has_checked_lanes ? MX_MARK_PASSED : MX_MARK_EXCLUDED;
    return attribution->field_cause_masks[field] >> MX_UNKNOWN_CAUSE_BIT & 1 ? MX_MARK_FAILED
                                                                             : MX_MARK_EXPLAINED;
}

bool mx_sample_attributed_case(struct mx_case_sample *sample,
                               const struct mx_attribution *attribution, struct mxref_error *error)
{
    const struct mx_observation *observation = &attribution->observation;
    const size_t field_count = mx_count_answer_fields(sample->section);
    [[gnu::cleanup(mx_free_pointer)]] uint8_t *marks = mx_allocate(field_count, 1, error);
    if (!marks)
        return false;
    for (size_t field = 0; field < field_count; field++)
        marks[field] = get_field_mark(attribution, field);
    struct mx_marked_case marked_case = {.expected = observation->expected,
                                         .actual = observation->actual,
                                         .previous = observation->context.previous,
                                         .marks[MX_RESULT] = marks + MX_FIRST_LANE_FIELD};
    marked_case.marks[mx_get_field_port(sample->section, MX_SCALE_OR_FLAG_FIELD)] = marks;
    marked_case.expected.ports[MX_RESULT_SCALE] = observation->context.model.ports[MX_RESULT_SCALE];
    return mx_case_sample_add(sample, &marked_case, error);
}

static bool is_cause_of_port(const struct mx_cause *cause, enum mx_port_id port)
{
    return cause->failure.mismatch.port == port && cause->failure.rule != MX_RULE_KNOWN_BITS;
}

static bool is_conclusive(const struct mx_cause *cause)
{
    return *cause->fault && !mx_cause_is_near_match(cause) &&
           cause->case_count >= MIN_CONCLUSIVE_CASES;
}

/* The causes of one output. */
struct port_causes {
    struct mx_cause *described; /* the unknown one, or else the first */
    size_t count, conclusive_count;
    uint64_t case_count;
    uint64_t name_error_count; /* cases that contradict a name, or that no name explains */
    bool has_near_match;
};

static struct port_causes find_port_causes(struct mx_section_result *section, enum mx_port_id port)
{
    struct port_causes causes = {};
    for (size_t i = 0; i < section->cause_count; i++) {
        struct mx_cause *cause = &section->causes[i];
        if (!is_cause_of_port(cause, port))
            continue;
        causes.count++;
        causes.case_count += cause->case_count;
        causes.name_error_count += *cause->fault ? cause->contradiction_count : cause->case_count;
        causes.conclusive_count += is_conclusive(cause);
        causes.has_near_match |= mx_cause_is_near_match(cause);
        if (!causes.described || !*cause->fault)
            causes.described = cause;
    }
    return causes;
}

/* Whether one effect and one condition describe all `case_count` failures, each counted once. */
static bool is_single_cause(const struct mx_localization *description, uint64_t case_count)
{
    return description->condition_count == 1 && description->totals.failed == case_count &&
           description->conditions[0].counts.failed == case_count &&
           description->effect.match_count == case_count;
}

/* Whether one effect and one condition have a clearly lower error rate than the names. */
static bool is_better_than_names(const struct mx_section_result *section,
                                 const struct mx_localization *description,
                                 const struct port_causes *causes)
{
    if (description->condition_count != 1 || (causes->count == 1 && !*causes->described->fault) ||
        causes->name_error_count * MAX_CASES_PER_NAME_ERROR < causes->case_count)
        return false;
    const struct mx_outcome_counts counts = description->conditions[0].counts;
    const uint64_t failed_count = description->totals.failed;
    /* A sample omits mostly passing cases. */
    const uint64_t error_count =
        counts.passed * section->diagnosed_count / description->case_count +
        (failed_count - counts.failed) + (failed_count - description->effect.match_count);
    return MIN_ERROR_RATE_RATIO * error_count * causes->case_count <=
           causes->name_error_count * failed_count;
}

/* Merges the causes of `port` into `described`, and replaces their names by its description. */
static void absorb_named_causes(struct mx_section_result *section, enum mx_port_id port,
                                struct mx_cause *described)
{
    char names[sizeof described->statement / 2] = "";
    for (struct mx_cause *cause = section->causes; cause < section->causes + section->cause_count;
         cause++) {
        if (!is_cause_of_port(cause, port) || !*cause->fault)
            continue;
        MX_APPEND_TEXT(names, "%s%s", *names ? ", " : "", cause->fault);
        *cause->fault = *cause->equivalent_faults = *cause->statement = '\0';
        cause->contradiction_count = cause->misprediction_count = 0;
    }
    struct mx_cause merged = *described;
    size_t kept_count = 0;
    for (struct mx_cause *cause = section->causes; cause < section->causes + section->cause_count;
         cause++) {
        if (!is_cause_of_port(cause, port)) {
            section->causes[kept_count++] = *cause;
        } else if (cause != described) {
            mx_cause_merge(&merged, cause);
            mx_cause_free(cause);
        }
    }
    merged.description.scope = MX_SCOPE_SOLE_CAUSE;
    MX_APPEND_TEXT(merged.statement, "only some of them match %s", names);
    section->causes[kept_count] = merged;
    section->cause_count = kept_count + 1;
    mx_sort_causes(section);
}

/*
 * Known faults can each match a part of one fault that is in no catalogue. So their failures are
 * described too if a name is inconclusive or withdrawn, or if all failures share one effect.
 */
static bool describe_port(const struct mx_description_request *request, enum mx_port_id port,
                          struct mxref_error *error)
{
    const struct port_causes causes = find_port_causes(request->section, port);
    if (causes.count == 0 || (causes.count == 1 && causes.conclusive_count == 1))
        return true;
    const bool is_unknown = !*causes.described->fault;
    bool is_joint = causes.count == 1 || causes.has_near_match || causes.conclusive_count == 0 ||
                    request->has_withdrawn_name;
    if (!is_joint && !mx_check_common_effect(request->sample, port, &is_joint, error))
        return false;
    if (!is_joint && !is_unknown)
        return true;
    if (!is_joint)
        mx_case_sample_exclude_explained(request->sample, port);
    struct mx_localization *description = &causes.described->description;
    description->scope = causes.count == 1 ? MX_SCOPE_SOLE_CAUSE
                         : is_joint        ? MX_SCOPE_ALL_CAUSES
                                           : MX_SCOPE_OWN_FAILURES;
    struct mx_common_tests **tests = &request->common_tests[port - MX_FIRST_OUTPUT];
    *tests = mx_allocate(1, sizeof **tests, error);
    if (!*tests || !mx_localize_failures(request->sample, port, description, *tests, error))
        return false;
    /* Conclusive names for every failure need no description that covers only a part. */
    if (causes.conclusive_count == causes.count && !request->has_withdrawn_name &&
        description->condition_count && mx_localization_count_remainder(description).failed) {
        *description = (struct mx_localization){};
        return true;
    }
    bool replaces_names = false;
    if (is_joint && is_better_than_names(request->section, description, &causes) &&
        !mx_check_common_effect(request->sample, port, &replaces_names, error))
        return false;
    if (replaces_names || (is_unknown && description->scope == MX_SCOPE_ALL_CAUSES &&
                           2 * causes.described->case_count > causes.case_count &&
                           is_single_cause(description, causes.case_count)))
        absorb_named_causes(request->section, port, causes.described);
    return true;
}

bool mx_describe_unknown_causes(const struct mx_description_request *request,
                                struct mxref_error *error)
{
    for (int port = MX_FIRST_OUTPUT; port < MX_PORT_COUNT; port++)
        if (!describe_port(request, port, error))
            return false;
    mx_case_sample_free(request->sample);
    return true;
}
