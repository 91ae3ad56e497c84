/* Reads a JSON report into a run result. The verdict is recomputed from the counts, never read. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "cases/fields.h"
#include "report/description.h"
#include "report/private.h"
#include "result/merge.h"

/* Sums of this many cases cannot wrap. */
constexpr uint64_t MAX_CASE_COUNT = UINT64_C(1) << 60;
constexpr size_t MAX_CAUSE_COUNT = 256; /* in one section; any others are ignored */

static bool unpack_json(json_t *value, struct mxref_error *error, const char *format, ...)
{
    json_error_t json_error;
    va_list arguments;
    va_start(arguments, format);
    int status = json_vunpack_ex(value, &json_error, 0, format, arguments);
    va_end(arguments);
    return status == 0 ||
           MX_FAIL(error, "%s", mx_make_excerpt(json_error.text, strlen(json_error.text)).text);
}

static bool parse_count(json_t *value, const char *name, uint64_t *count, struct mxref_error *error)
{
    *count = (uint64_t)json_integer_value(value);
    return (json_is_integer(value) && *count <= INT64_MAX) ||
           MX_FAIL(error, "'%s' is missing, or is not a non-negative integer", name);
}

static bool read_count(json_t *object, const char *name, uint64_t *count, struct mxref_error *error)
{
    return parse_count(json_object_get(object, name), name, count, error);
}

/* Leaves `*count` unchanged if the member is absent. */
static bool read_optional_count(json_t *object, const char *name, uint64_t *count,
                                struct mxref_error *error)
{
    return !json_object_get(object, name) || read_count(object, name, count, error);
}

static bool read_hex(json_t *object, const char *name, uint64_t *bits, struct mxref_error *error)
{
    const char *text = json_string_value(json_object_get(object, name));
    char *end = nullptr;
    *bits = text ? strtoull(text, &end, 16) : 0;
    return (end != text && !*end) ||
           MX_FAIL(error, "'%s' is missing, or is not a string of hex digits", name);
}

static bool read_array(json_t *object, const char *name, json_t **array, struct mxref_error *error)
{
    *array = json_object_get(object, name);
    return json_is_array(*array) || MX_FAIL(error, "'%s' is missing, or is not an array", name);
}

static bool read_counts(json_t *object, struct mx_counts *counts, struct mxref_error *error)
{
    *counts = (struct mx_counts){0};
    for (const struct mx_count_name *count = mx_count_names; count->name; count++) {
        uint64_t *value = (uint64_t *)((char *)counts + count->offset);
        if (!read_count(json_object_get(object, "counts"), count->name, value, error))
            return false;
        if (*value > MAX_CASE_COUNT)
            return MX_FAIL(error, "'%s' exceeds the limit of 2^60 cases", count->name);
    }
    return (counts->failed + counts->free <= counts->checked &&
            counts->skipped_required <= counts->skipped &&
            counts->unknown_digits <= counts->failed) ||
           MX_FAIL(error, "the counts must satisfy failed + free <= checked, skipped_required <= "
                          "skipped and unknown_digits <= failed");
}

static bool read_outputs(const char *text, const struct mx_batch *row, struct mxref_error *error)
{
    enum mx_hex_prefix prefix = MX_PREFIX_NEVER;
    uint8_t answer = MX_ANSWERED;
    const struct mx_cases cases = {.batch = *row, .answer_statuses = &answer};
    return mx_parse_answer(text, strlen(text), &prefix, &cases, 0, error);
}

static bool read_failure(json_t *object, struct mx_cause *cause, struct mxref_error *error)
{
    struct mx_failure *failure = &cause->failure;
    const char *family, *inputs, *answer, *model, *field, *repro_command;
    int is_shrunk = 0;
    uint64_t lane = 0;
    enum mx_hex_prefix prefix = MX_PREFIX_NEVER;
    if (!unpack_json(object, error, "{ss sb ss ss ss ss ss}", "family", &family, "shrunk",
                     &is_shrunk, "inputs", &inputs, "answer", &answer, "model", &model, "field",
                     &field, "repeat", &repro_command) ||
        !read_count(object, "place", &failure->origin.location, error) ||
        !read_count(object, "lane", &lane, error) ||
        !read_hex(object, "got", &failure->mismatch.actual, error) ||
        !read_hex(object, "expected", &failure->mismatch.expected, error) ||
        !read_hex(object, "low", &failure->interval.low, error) ||
        !read_hex(object, "high", &failure->interval.high, error) ||
        !mx_parse_inputs(inputs, strlen(inputs), &prefix, &failure->actual, 0, error) ||
        !read_outputs(answer, &failure->actual, error) ||
        !read_outputs(model, &failure->expected, error))
        return false;
    int output_index = mx_find_name_index(mx_output_names, field, strlen(field));
    const struct mx_port *port = &failure->actual.section->ports[MX_FIRST_OUTPUT + output_index];
    if (output_index < 0 || lane >= port->lane_count ||
        (failure->mismatch.expected | failure->interval.low | failure->interval.high) >
            mx_make_low_mask(port->bit_width))
        return MX_FAIL(error, "a case's 'field', 'lane', 'expected', 'low' or 'high' is out of "
                              "range for its section");
    failure->mismatch.port = MX_FIRST_OUTPUT + output_index;
    failure->mismatch.lane = (size_t)lane;
    failure->is_shrunk = is_shrunk;
    MX_APPEND_TEXT(failure->origin.family.text, "%s", family);
    return (cause->repro_command = strdup(repro_command)) || MX_FAIL(error, "out of memory");
}

static bool read_outcomes(json_t *parent, struct mx_outcome_counts *counts,
                          struct mx_effect *effect, struct mxref_error *error)
{
    json_t *object = json_object_get(parent, "outcomes");
    const char *text;
    if (!unpack_json(object, error, "{ss}", "effect", &text))
        return false;
    MX_APPEND_TEXT(effect->text, "%s", text);
    return read_count(object, "failed", &counts->failed, error) &&
           read_count(object, "passed", &counts->passed, error) &&
           read_count(object, "effect_matches", &effect->match_count, error);
}

static bool read_conditions(json_t *array, struct mx_localization *description,
                            struct mxref_error *error)
{
    if (json_array_size(array) > MX_MAX_CONDITION_COUNT)
        return MX_FAIL(error, "a description has more than %d conditions", MX_MAX_CONDITION_COUNT);
    for (size_t i = 0; i < json_array_size(array); i++) {
        struct mx_described_condition *condition = &description->conditions[i];
        const struct mx_outcome_counts remainder = mx_localization_count_remainder(description);
        const char *text;
        if (!unpack_json(json_array_get(array, i), error, "{ss}", "when", &text) ||
            !read_outcomes(json_array_get(array, i), &condition->counts, &condition->effect, error))
            return false;
        if (condition->counts.failed > remainder.failed ||
            condition->counts.passed > remainder.passed)
            return MX_FAIL(error, "the counts of a description's conditions exceed its totals");
        MX_APPEND_TEXT(condition->text, "%s", text);
        description->condition_count++;
    }
    return true;
}

static bool read_description(json_t *object, struct mx_localization *description,
                             struct mxref_error *error)
{
    const char *scope, *failed_inputs;
    json_t *conditions;
    if (!object)
        return true;
    if (!unpack_json(object, error, "{ss ss}", "scope", &scope, "failed_inputs", &failed_inputs))
        return false;
    MX_APPEND_TEXT(description->failed_inputs, "%s", failed_inputs);
    while (strcmp(mx_scope_names[description->scope], scope) != 0)
        if (++description->scope == MX_SCOPE_COUNT)
            return MX_FAIL(error, "unknown scope '%s'", mx_make_excerpt(scope, strlen(scope)).text);
    return read_count(object, "sample_cases", &description->case_count, error) &&
           read_outcomes(object, &description->totals, &description->effect, error) &&
           read_array(object, "conditions", &conditions, error) &&
           read_conditions(conditions, description, error);
}

static bool parse_rule(const char *name, enum mx_rule *rule, struct mxref_error *error)
{
    for (*rule = 0; strcmp(mx_rules[*rule].name, name) != 0;)
        if (++*rule == MX_RULE_COUNT)
            return MX_FAIL(error, "unknown rule '%s'", mx_make_excerpt(name, strlen(name)).text);
    return true;
}

static bool read_rule_mask(json_t *array, uint64_t *mask, struct mxref_error *error)
{
    for (size_t i = 0; i < json_array_size(array); i++) {
        const char *name;
        enum mx_rule rule;
        if (!unpack_json(json_array_get(array, i), error, "s", &name) ||
            !parse_rule(name, &rule, error))
            return false;
        *mask |= UINT64_C(1) << rule;
    }
    return true;
}

static bool read_cause(json_t *object, struct mx_cause *cause, struct mxref_error *error)
{
    const char *fault, *statement, *equivalent_faults, *rule;
    if (!unpack_json(object, error, "{ss ss ss ss}", "fault", &fault, "statement", &statement,
                     "alike", &equivalent_faults, "rule", &rule))
        return false;
    MX_APPEND_TEXT(cause->fault, "%s", fault);
    MX_APPEND_TEXT(cause->statement, "%s", statement);
    MX_APPEND_TEXT(cause->equivalent_faults, "%s", equivalent_faults);
    if (!parse_rule(rule, &cause->failure.rule, error) ||
        !read_rule_mask(json_object_get(object, "rules"), &cause->rule_mask, error) ||
        !read_description(json_object_get(object, "description"), &cause->description, error))
        return false;
    for (int size = 0; size < MX_ERROR_SIZE_COUNT; size++)
        if (!read_optional_count(json_object_get(object, "error_sizes"), mx_error_sizes[size].name,
                                 &cause->error_size_counts[size], error))
            return false;
    return read_count(object, "cases", &cause->case_count, error) &&
           read_optional_count(object, "contradictions", &cause->contradiction_count, error) &&
           read_optional_count(object, "mispredictions", &cause->misprediction_count, error) &&
           read_failure(json_object_get(object, "case"), cause, error);
}

static bool read_plot_data(json_t *object, struct mx_section_result *shard,
                           struct mxref_error *error)
{
    json_t *lanes, *points;
    if (!read_array(object, "wrong_by_lane", &lanes, error) ||
        !read_array(object, "wrong_points", &points, error))
        return false;
    if (json_array_size(lanes) == 0)
        return true;
    shard->plot_data = mx_allocate(1, sizeof *shard->plot_data, error);
    if (!shard->plot_data)
        return false;
    for (size_t lane = 0; lane < MX_MIN(json_array_size(lanes), MX_PLOT_LANE_COUNT); lane++)
        if (!parse_count(json_array_get(lanes, lane), "wrong_by_lane",
                         &shard->plot_data->lane_mismatch_counts[lane], error))
            return false;
    for (size_t i = 0; i < json_array_size(points); i++) {
        struct mx_mismatch_point point;
        if (!unpack_json(json_array_get(points, i), error, "[FF]", &point.input, &point.actual))
            return false;
        mx_plot_data_add_point(shard->plot_data, point);
    }
    return true;
}

static bool read_nearest_keys(json_t *object, struct mx_section_result *shard,
                              struct mxref_error *error)
{
    const char *keys;
    return !object || (unpack_json(object, error, "{ss}", "keys", &keys) &&
                       mx_keys_parse(&shard->nearest_keys, keys, strlen(keys), error) &&
                       read_count(object, "failures", &shard->nearest_keys_failure_count, error));
}

static bool read_diagnosis(json_t *object, struct mx_section_result *shard,
                           const struct mx_section *section, struct mxref_error *error)
{
    const char *keys;
    json_t *causes;
    if (!unpack_json(object, error, "{ss si}", "passes_with", &keys, "passing_width",
                     &shard->passing_width) ||
        !mx_keys_parse(&shard->passing_keys, keys, strlen(keys), error) ||
        !read_nearest_keys(json_object_get(object, "nearest_keys"), shard, error) ||
        !read_count(object, "examined", &shard->diagnosed_count, error) ||
        !read_count(object, "examined_failures", &shard->diagnosed_failure_count, error) ||
        !read_array(object, "causes", &causes, error) || !read_plot_data(object, shard, error))
        return false;
    size_t count = MX_MIN(json_array_size(causes), MAX_CAUSE_COUNT);
    shard->causes = mx_allocate(count, sizeof *shard->causes, error);
    if (!shard->causes)
        return false;
    while (shard->cause_count < count) {
        json_t *item = json_array_get(causes, shard->cause_count);
        struct mx_cause *cause = &shard->causes[shard->cause_count++];
        if (!mx_cause_init(cause, section, error) || !read_cause(item, cause, error))
            return false;
    }
    return true;
}

static bool read_coverage(json_t *object, struct mx_coverage *coverage, struct mxref_error *error)
{
    static const char hex_digits[] = "0123456789abcdef";
    const char *map;
    uint64_t count = 0;
    if (!unpack_json(object, error, "{ss}", "map", &map) ||
        !read_count(object, "points", &count, error))
        return false;
    if (strlen(map) != (count + 3) / 4 || map[strspn(map, hex_digits)])
        return MX_FAIL(error,
                       "the coverage 'map' must have %" PRIu64 " hex digits for points=%" PRIu64,
                       (count + 3) / 4, count);
    if (count == 0)
        return true;
    coverage->is_hit = mx_allocate((size_t)count, sizeof *coverage->is_hit, error);
    if (!coverage->is_hit)
        return false;
    for (; coverage->point_count < count; coverage->point_count++)
        coverage->is_hit[coverage->point_count] =
            (strchr(hex_digits, map[coverage->point_count / 4]) - hex_digits) >>
                coverage->point_count % 4 &
            1;
    return true;
}

static bool read_waived_faults(json_t *object, struct mx_section_result *shard, size_t waiver_count,
                               struct mxref_error *error)
{
    struct mx_waived_faults *waived = &shard->waived;
    json_t *faults;
    if (!read_count(object, "cases", &waived->case_count, error) ||
        !read_array(object, "faults", &faults, error))
        return false;
    if (waived->case_count > shard->counts.waived)
        return MX_FAIL(error, "waived.cases=%" PRIu64 " exceeds counts.waived=%" PRIu64,
                       waived->case_count, shard->counts.waived);
    if (json_array_size(faults) > MX_MAX_WAIVED_FAULTS)
        return MX_FAIL(error, "%zu waived faults exceed the limit of %d", json_array_size(faults),
                       MX_MAX_WAIVED_FAULTS);
    for (; waived->fault_count < json_array_size(faults); waived->fault_count++) {
        json_t *item = json_array_get(faults, waived->fault_count);
        struct mx_waived_fault *fault = &waived->faults[waived->fault_count];
        uint64_t waiver_index = 0;
        int is_contradicted = 0;
        if (!read_count(item, "waiver", &waiver_index, error) ||
            !read_count(item, "cases", &fault->case_count, error) ||
            !unpack_json(item, error, "{sb}", "contradicted", &is_contradicted))
            return false;
        if (waiver_index >= waiver_count)
            return MX_FAIL(error, "waiver=%" PRIu64 " is out of range for %zu waivers",
                           waiver_index, waiver_count);
        fault->waiver_index = (size_t)waiver_index;
        fault->is_contradicted = is_contradicted;
    }
    return true;
}

/* Also adds the section's counts to `sum`. */
static bool merge_section(struct mx_run_result *result, json_t *object, struct mx_counts *sum,
                          struct mxref_error *error)
{
    const char *text;
    [[gnu::cleanup(mx_section_result_free)]] struct mx_section_result shard = {};
    if (!unpack_json(object, error, "{ss}", "section", &text) ||
        !mx_section_parse(&shard.section, text, strlen(text), error))
        return false;
    struct mx_section_result *merged =
        mx_run_result_find_or_add_section(result, &shard.section, error);
    if (!merged || !read_counts(object, &shard.counts, error) ||
        !read_waived_faults(json_object_get(object, "waived"), &shard, result->waiver_count,
                            error) ||
        !read_count(object, "directed_left_out", &shard.omitted_directed_count, error) ||
        !read_count(object, "first_required_skip", &shard.first_required_skip, error) ||
        !read_coverage(json_object_get(object, "coverage"), &shard.coverage, error) ||
        !read_diagnosis(json_object_get(object, "diagnosis"), &shard, &merged->section, error))
        return false;
    const char *outcome = json_string_value(json_object_get(object, "outcome"));
    const char *expected_outcome = mx_outcome_names[mx_get_section_outcome(&shard)];
    if (!outcome || strcmp(outcome, expected_outcome) != 0)
        return MX_FAIL(error, "'outcome' must be '%s' for its counts", expected_outcome);
    if (!mx_section_result_merge(merged, &shard, error))
        return false;
    mx_counts_add(sum, &shard.counts);
    return mx_get_case_count(sum) <= MAX_CASE_COUNT ||
           MX_FAIL(error, "the report exceeds the limit of 2^60 cases");
}

static bool read_example(json_t *object, struct mx_deviation_example *example,
                         struct mxref_error *error)
{
    const char *name;
    if (!unpack_json(object, error, "{ss}", "type", &name))
        return false;
    for (example->type = mx_types; strcmp(example->type->name, name) != 0;)
        if (++example->type == mx_types + MX_TYPE_COUNT)
            return MX_FAIL(error, "unknown type '%s'", mx_make_excerpt(name, strlen(name)).text);
    return read_hex(object, "got", &example->actual, error) &&
           read_hex(object, "model", &example->expected, error);
}

static bool merge_choice(struct mx_run_result *result, json_t *object, struct mxref_error *error)
{
    const char *name;
    json_t *examples;
    struct mx_choice_summary shard = {0};
    if (!unpack_json(object, error, "{ss}", "choice", &name) ||
        !read_count(object, "cases", &shard.case_count, error) ||
        !read_count(object, "departures", &shard.deviation_count, error) ||
        !read_array(object, "examples", &examples, error))
        return false;
    for (; shard.example_count < MX_MIN(json_array_size(examples), MX_ARRAY_SIZE(shard.examples));
         shard.example_count++)
        if (!read_example(json_array_get(examples, shard.example_count),
                          &shard.examples[shard.example_count], error))
            return false;
    for (int choice = 0; choice < MX_CHOICE_COUNT; choice++) {
        if (strcmp(mx_choices[choice].name, name) == 0) {
            mx_choice_summary_merge(&result->choices[choice], &shard);
            return true;
        }
    }
    return MX_FAIL(error, "unknown choice '%s'", mx_make_excerpt(name, strlen(name)).text);
}

/* The first report sets the waivers; each later one must have the same. */
static bool merge_waivers(struct mx_run_result *result, json_t *array, struct mxref_error *error)
{
    bool is_first = !result->waivers;
    if (json_array_size(array) > MX_MAX_WAIVERS)
        return MX_FAIL(error, "%zu waivers exceed the limit of %d", json_array_size(array),
                       MX_MAX_WAIVERS);
    if (is_first) {
        result->waivers = mx_allocate(json_array_size(array), sizeof *result->waivers, error);
        if (!result->waivers)
            return false;
        result->waiver_count = json_array_size(array);
    }
    bool is_same = result->waiver_count == json_array_size(array);
    for (size_t i = 0; is_same && i < result->waiver_count; i++) {
        struct mx_waiver_usage *usage = &result->waivers[i];
        const char *subject, *reason;
        int is_exercised = 0, is_contradicted = 0;
        uint64_t case_count = 0;
        if (!unpack_json(json_array_get(array, i), error, "{ss ss sb sb}", "waiver", &subject,
                         "reason", &reason, "tried", &is_exercised, "contradicted",
                         &is_contradicted) ||
            !read_count(json_array_get(array, i), "cases", &case_count, error))
            return false;
        if (is_first) {
            MX_APPEND_TEXT(usage->subject, "%s", subject);
            MX_APPEND_TEXT(usage->reason, "%s", reason);
        }
        is_same = strncmp(usage->subject, subject, MX_MAX_WAIVER_LENGTH) == 0 &&
                  strncmp(usage->reason, reason, MX_MAX_WAIVER_LENGTH) == 0;
        usage->is_exercised |= is_exercised;
        usage->is_contradicted |= is_contradicted;
        usage->case_count += case_count;
    }
    return is_same || MX_FAIL(error, "its waivers are not those of the other shards");
}

bool mx_run_result_merge_json(struct mx_run_result *result, json_t *report,
                              struct mxref_error *error)
{
    json_t *sections, *choices, *waivers;
    struct mx_counts totals_in_report, sum = {0};
    if (!read_counts(report, &totals_in_report, error) ||
        !read_array(report, "sections", &sections, error) ||
        !read_array(report, "choices", &choices, error) ||
        !read_array(report, "waivers", &waivers, error) || !merge_waivers(result, waivers, error))
        return false;
    for (size_t i = 0; i < json_array_size(sections); i++)
        if (!merge_section(result, json_array_get(sections, i), &sum, error))
            return MX_FAIL_WITH_PREFIX(error, "in section %zu, ", i + 1);
    for (size_t i = 0; i < json_array_size(choices); i++)
        if (!merge_choice(result, json_array_get(choices, i), error))
            return false;
    struct mx_counts totals = mx_run_result_get_totals(result);
    if (mx_get_case_count(&totals) > MAX_CASE_COUNT)
        return MX_FAIL(error, "the sum of the shards exceeds the limit of 2^60 cases");
    for (size_t i = 0; i < result->section_count; i++)
        mx_revoke_waivers(result, result->sections[i]);
    return memcmp(&totals_in_report, &sum, sizeof sum) == 0 ||
           MX_FAIL(error, "'counts' differs from the sum of the sections' counts");
}
