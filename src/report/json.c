/* Builds the JSON form of a run result, which docs/report.schema.json describes. */
#include "report/description.h"
#include "report/private.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "cases/writer.h"

#define COUNT_NAME(member) {#member, offsetof(struct mx_counts, member)}
const struct mx_count_name mx_count_names[] = {COUNT_NAME(checked),
                                               COUNT_NAME(failed),
                                               COUNT_NAME(free),
                                               COUNT_NAME(noted),
                                               COUNT_NAME(skipped),
                                               COUNT_NAME(waived),
                                               COUNT_NAME(skipped_required),
                                               COUNT_NAME(unknown_digits),
                                               {nullptr, 0}};

const char *const mx_output_names[] = {"scale", "result", "flag", nullptr};

/* Takes ownership of `object` and `value`. Returns NULL if either is NULL. */
static json_t *add_member(json_t *object, const char *name, json_t *value)
{
    if (json_object_set_new(object, name, value) == 0)
        return object;
    json_decref(object);
    return nullptr;
}

static json_t *build_counts_json(struct mx_counts counts)
{
    json_t *object = json_object();
    for (const struct mx_count_name *count = mx_count_names; count->name; count++)
        object =
            add_member(object, count->name,
                       json_integer((json_int_t) * (uint64_t *)((char *)&counts + count->offset)));
    return object;
}

static json_t *build_fields_json(const struct mx_batch *row, enum mx_port_set side)
{
    [[gnu::cleanup(mx_buffer_free)]] struct mx_buffer line = {};
    struct mxref_error ignored_error;
    if (!mx_write_rows(&line, row, side, &ignored_error))
        return nullptr;
    return json_stringn(line.bytes, line.length - 1);
}

/* Omits a member whose count is 0. */
static json_t *add_count(json_t *object, const char *name, uint64_t count)
{
    return count ? add_member(object, name, json_integer((json_int_t)count)) : object;
}

static json_t *add_error_sizes(json_t *object, const struct mx_cause *cause)
{
    if (mx_cause_get_max_error_size(cause) < 0)
        return object;
    json_t *counts = json_object();
    for (int size = MX_ERROR_SIZE_COUNT; size-- > 0;)
        counts = add_count(counts, mx_error_sizes[size].name, cause->error_size_counts[size]);
    return add_member(object, "error_sizes", counts);
}

static json_t *add_nearest_keys(json_t *object, const struct mx_section_result *section)
{
    if (!section->nearest_keys.given)
        return object;
    return add_member(object, "nearest_keys",
                      json_pack("{ss sI}", "keys",
                                mx_format_keys(&section->nearest_keys, false).text, "failures",
                                (json_int_t)section->nearest_keys_failure_count));
}

static json_t *build_rules_json(const struct mx_cause *cause)
{
    json_t *names = json_array();
    for (uint64_t mask = mx_cause_get_rule_mask(cause); mask; mask &= mask - 1) {
        if (json_array_append_new(names, json_string(mx_rules[__builtin_ctzll(mask)].name)) != 0) {
            json_decref(names);
            return nullptr;
        }
    }
    return names;
}

static json_t *build_cause_json(const struct mx_cause *cause)
{
    const struct mx_failure *failure = &cause->failure;
    json_t *example = json_pack(
        "{sI so sb so so so ss sI so so so so so}", "place", (json_int_t)failure->origin.location,
        "family", mx_make_json_text(failure->origin.family.text), "shrunk", failure->is_shrunk,
        "inputs", build_fields_json(&failure->actual, MX_INPUTS), "answer",
        build_fields_json(&failure->actual, MX_OUTPUTS), "model",
        build_fields_json(&failure->expected, MX_OUTPUTS), "field",
        mx_output_names[failure->mismatch.port - MX_FIRST_OUTPUT], "lane",
        (json_int_t)failure->mismatch.lane, "got", mx_make_json_hex(failure->mismatch.actual),
        "expected", mx_make_json_hex(failure->mismatch.expected), "low",
        mx_make_json_hex(failure->interval.low), "high", mx_make_json_hex(failure->interval.high),
        "repeat", mx_make_json_text(cause->repro_command));
    json_t *object = json_pack(
        "{so so so sI ss ss so}", "fault", mx_make_json_text(cause->fault), "statement",
        mx_make_json_text(cause->statement), "alike", mx_make_json_text(cause->equivalent_faults),
        "cases", (json_int_t)cause->case_count, "rule", mx_rules[failure->rule].name, "clause",
        mx_get_rule_clause(failure->rule, failure->actual.section), "case", example);
    object = add_count(object, "contradictions", cause->contradiction_count);
    object = add_count(object, "mispredictions", cause->misprediction_count);
    if (__builtin_popcountll(mx_cause_get_rule_mask(cause)) > 1)
        object = add_member(object, "rules", build_rules_json(cause));
    if (cause->description.case_count)
        object = add_member(object, "description", mx_build_description_json(&cause->description));
    return add_error_sizes(object, cause);
}

static json_t *build_diagnosis_json(const struct mx_section_result *section)
{
    const struct mx_plot_data *plot_data = section->plot_data;
    json_t *causes = json_array(), *lanes = json_array(), *points = json_array();
    for (size_t i = 0; i < section->cause_count; i++)
        causes = mx_append_json_item(causes, build_cause_json(&section->causes[i]));
    for (size_t lane = 0; plot_data && lane < MX_MIN(section->section.ports[MX_RESULT].lane_count,
                                                     MX_PLOT_LANE_COUNT);
         lane++)
        lanes = mx_append_json_item(
            lanes, json_integer((json_int_t)plot_data->lane_mismatch_counts[lane]));
    for (size_t i = 0; plot_data && i < plot_data->point_count; i++)
        points = mx_append_json_item(
            points, json_pack("[ff]", plot_data->points[i].input, plot_data->points[i].actual));
    json_t *object = json_pack("{ss si so sI sI so so}", "passes_with",
                               mx_format_keys(&section->passing_keys, false).text, "passing_width",
                               section->passing_width, "causes", causes, "examined",
                               (json_int_t)section->diagnosed_count, "examined_failures",
                               (json_int_t)section->diagnosed_failure_count, "wrong_by_lane", lanes,
                               "wrong_points", points);
    return add_nearest_keys(object, section);
}

/* Four points to a hex digit, the first in its lowest bit. */
static json_t *build_coverage_json(const struct mx_coverage *coverage)
{
    size_t digit_count = mx_ceil_divide(coverage->point_count, 4);
    char *digits = calloc(digit_count + 1, 1);
    for (size_t i = 0; digits && i < coverage->point_count; i++)
        digits[i / 4] = (char)(digits[i / 4] | coverage->is_hit[i] << i % 4);
    for (size_t i = 0; digits && i < digit_count; i++)
        digits[i] = "0123456789abcdef"[(int)digits[i]];
    json_t *object = json_pack("{sI sI ss}", "points", (json_int_t)coverage->point_count, "hit",
                               (json_int_t)mx_coverage_count_hits(coverage), "map", digits);
    free(digits);
    return object;
}

static json_t *build_waived_json(const struct mx_waived_faults *waived)
{
    json_t *faults = json_array();
    for (const struct mx_waived_fault *fault = waived->faults;
         fault < waived->faults + waived->fault_count; fault++)
        faults = mx_append_json_item(faults, json_pack("{sI sI sb}", "waiver",
                                                       (json_int_t)fault->waiver_index, "cases",
                                                       (json_int_t)fault->case_count,
                                                       "contradicted", fault->is_contradicted));
    return json_pack("{sI so}", "cases", (json_int_t)waived->case_count, "faults", faults);
}

static json_t *build_section_json(const struct mx_section_result *section)
{
    const struct mx_keys *keys = &section->section.keys;
    json_t *key_values = json_object();
    for (const struct mx_key *key = mx_key_table; key < mx_key_table + mx_key_count; key++)
        if (mx_key_is_given(keys, key))
            key_values =
                add_member(key_values, key->name,
                           json_string(mx_format_key_value(key, mx_key_get(keys, key)).text));
    return json_pack(
        "{ss ss so ss so sI sI so so so}", "section", mx_format_section(&section->section).text,
        "operation", mx_operations[section->section.operation].name, "keys", key_values, "outcome",
        mx_outcome_names[mx_get_section_outcome(section)], "counts",
        build_counts_json(section->counts), "directed_left_out",
        (json_int_t)section->omitted_directed_count, "first_required_skip",
        (json_int_t)section->first_required_skip, "coverage",
        build_coverage_json(&section->coverage), "waived", build_waived_json(&section->waived),
        "diagnosis", build_diagnosis_json(section));
}

static json_t *build_choice_json(const struct mx_choice_summary *summary,
                                 const struct mx_choice_info *info)
{
    json_t *examples = json_array();
    for (const struct mx_deviation_example *example = summary->examples;
         example < summary->examples + summary->example_count; example++)
        examples =
            mx_append_json_item(examples, json_pack("{ss so so}", "type", example->type->name,
                                                    "got", mx_make_json_hex(example->actual),
                                                    "model", mx_make_json_hex(example->expected)));
    return json_pack("{ss ss sI sI so}", "choice", info->name, "question", info->description,
                     "cases", (json_int_t)summary->case_count, "departures",
                     (json_int_t)summary->deviation_count, "examples", examples);
}

json_t *mx_build_result_json(const void *record)
{
    const struct mx_run_result *result = record;
    /* An aborted run's answers may be misaligned with its cases, so none is reported. */
    static const struct mx_run_result empty;
    if (result->is_aborted)
        result = &empty;
    json_t *sections = json_array(), *choices = json_array(), *waivers = json_array();
    for (size_t i = 0; i < result->section_count; i++)
        sections = mx_append_json_item(sections, build_section_json(result->sections[i]));
    for (int choice = 0; choice < MX_CHOICE_COUNT; choice++)
        if (result->choices[choice].case_count)
            choices = mx_append_json_item(
                choices, build_choice_json(&result->choices[choice], &mx_choices[choice]));
    for (size_t i = 0; i < result->waiver_count; i++) {
        const struct mx_waiver_usage *usage = &result->waivers[i];
        waivers = mx_append_json_item(
            waivers, json_pack("{so so sb sb sI}", "waiver", mx_make_json_text(usage->subject),
                               "reason", mx_make_json_text(usage->reason), "tried",
                               usage->is_exercised, "contradicted", usage->is_contradicted, "cases",
                               (json_int_t)usage->case_count));
    }
    return json_pack("{so so so so}", "counts", build_counts_json(mx_run_result_get_totals(result)),
                     "choices", choices, "waivers", waivers, "sections", sections);
}

static json_t *add_text(json_t *object, const char *name, const char *text)
{
    return text && *text ? add_member(object, name, mx_make_json_text(text)) : object;
}

static json_t *add_number(json_t *object, const char *name, uint64_t number)
{
    return add_member(object, name, json_sprintf("%" PRIu64, number));
}

static json_t *add_digest(json_t *object, const char *name, uint64_t digest)
{
    return digest ? add_member(object, name, mx_make_json_hex(digest)) : object;
}

static json_t *add_stimulus(json_t *run, const struct mx_stimulus *stimulus)
{
    run =
        add_number(add_text(run, "level", mx_level_names[stimulus->level]), "seed", stimulus->seed);
    run = stimulus->case_count ? add_number(run, "count", stimulus->case_count) : run;
    run = stimulus->has_index ? add_number(run, "index", stimulus->index) : run;
    return add_text(run, "every-f32", stimulus->sweeps_f32 ? "yes" : nullptr);
}

json_t *mx_describe_run(const struct mx_invocation *invocation, const struct mx_run_result *result)
{
    const struct mx_selection *selection = &invocation->selection;
    const struct mx_dut_options *implementation = &invocation->implementation;
    char *command =
        implementation->command ? mx_format_shell_command(implementation->command) : nullptr;
    json_t *run = implementation->command && !command ? nullptr : json_object();
    run = add_text(run, "implementation", command ? command : implementation->plugin_path);
    free(command);
    run = add_text(run, "answers", implementation->answers_path);
    run = add_text(run, "operation",
                   selection->has_operation ? mx_operations[selection->operation].name : nullptr);
    run = add_text(run, "keys", mx_format_keys(&selection->keys, false).text);
    run = add_text(run, "profile", mx_format_keys(&selection->profile, false).text);
    run = invocation->cases_path ? add_text(run, "cases", invocation->cases_path)
                                 : add_stimulus(run, &invocation->stimulus);
    run =
        invocation->selected_line ? add_number(run, "cases-line", invocation->selected_line) : run;
    run = add_digest(run, "cases-digest", invocation->digests.cases);
    run = add_digest(run, "answers-digest", invocation->digests.answers);
    return add_text(run, "no-skips", result->forbids_skips ? "yes" : nullptr);
}
