/* Runs the learner and the effect searches on a sample, and collects their results. */
#include "localize/localize.h"

#include "base/text.h"
#include "checker/mismatch_text.h"
#include "localize/dot_terms.h"
#include "localize/effect.h"
#include "localize/features.h"
#include "localize/learner.h"

constexpr double MIN_EVIDENCE_BITS = 7;
constexpr size_t MAX_LISTED_INPUTS = 5;

struct localization {
    const struct mx_case_sample *sample;
    enum mx_port_id port;
    struct mx_feature_table *table;
    struct mx_failed_field *fields, *selected_fields; /* of the failed rows, in order */
    size_t field_count, failed_case_count;
    struct mx_condition_list conditions;
};

static void free_localization(struct localization *localization)
{
    mx_feature_table_free(&localization->table);
    free(localization->fields);
}

static bool list_failed_fields(struct localization *localization, struct mxref_error *error)
{
    const struct mx_case_sample *sample = localization->sample;
    const size_t lane_count = sample->section->ports[localization->port].lane_count,
                 case_count = mx_case_sample_count_failures(sample);
    localization->fields =
        mx_allocate(2 * case_count * lane_count + 1, sizeof *localization->fields, error);
    if (!localization->fields)
        return false;
    localization->selected_fields = localization->fields + case_count * lane_count;
    for (uint32_t i = 0; i < case_count; i++) {
        const uint8_t *marks = mx_case_sample_get(sample, i).marks[localization->port];
        const size_t old_count = localization->field_count;
        for (uint32_t lane = 0; lane < lane_count; lane++)
            if (mx_is_failure_mark(marks[lane]))
                localization->fields[localization->field_count++] =
                    (struct mx_failed_field){i, lane};
        localization->failed_case_count += localization->field_count > old_count;
    }
    return true;
}

static bool build_table(struct localization *localization, struct mxref_error *error)
{
    const struct mx_case_sample *sample = localization->sample;
    const enum mx_port_id port = localization->port;
    const bool is_dot = sample->section->operation == MX_DOT;
    [[gnu::cleanup(mx_free_pointer)]] struct mx_decoded_dot *terms =
        is_dot ? mx_allocate_dot_terms(sample->section, error) : nullptr;
    localization->table = mx_feature_table_create(
        mx_case_sample_count_cases(sample) * sample->section->ports[port].lane_count, error);
    if ((is_dot && !terms) || !localization->table)
        return false;
    for (size_t i = 0; i < mx_case_sample_count_cases(sample); i++) {
        const struct mx_marked_case marked_case = mx_case_sample_get(sample, i);
        if (is_dot)
            mx_add_dot_row(localization->table, &marked_case, port, terms);
        else
            mx_add_conversion_rows(localization->table, &marked_case, port);
    }
    return true;
}

static bool can_improve(const struct mx_effect_search *search)
{
    return mx_is_better_effect(search, search->field_count);
}

static bool search_effects(struct mx_effect_search *search, struct mxref_error *error)
{
    const bool is_result = search->port == MX_RESULT;
    const bool is_sum = is_result && search->sample->section->operation == MX_DOT;
    return mx_search_code_effects(search, true, error) &&
           (!can_improve(search) || mx_search_input_effects(search, error)) &&
           (!can_improve(search) || !is_sum || mx_search_term_effects(search, error)) &&
           (!can_improve(search) || !is_result || mx_search_index_effects(search, error)) &&
           (!can_improve(search) || !is_result || mx_search_datapath_effects(search, error)) &&
           (!can_improve(search) || !is_sum || mx_search_lane_scale_effects(search, error)) &&
           (!can_improve(search) || !is_sum || mx_search_overflow_effects(search, error));
}

static struct mx_effect_search make_effect_search(const struct localization *localization,
                                                  const struct mx_failed_field *fields,
                                                  size_t count)
{
    return (struct mx_effect_search){.sample = localization->sample,
                                     .port = localization->port,
                                     .fields = fields,
                                     .field_count = count};
}

static struct mx_effect_search select_condition_fields(struct localization *localization,
                                                       size_t condition_index)
{
    size_t count = 0;
    for (size_t row = 0, field = 0; field < localization->field_count; row++) {
        if (!localization->table->is_failed[row])
            continue;
        if (mx_find_row_condition(&localization->conditions, row) == condition_index)
            localization->selected_fields[count++] = localization->fields[field];
        field++;
    }
    return make_effect_search(localization, localization->selected_fields, count);
}

/* Falls back on a bias, or on the size or the direction of the error. */
static bool describe_effect(struct mx_effect *effect, struct mx_effect_search *search,
                            struct mxref_error *error)
{
    static const char *const subjects[MX_PORT_COUNT] = {
        [MX_RESULT_SCALE] = "the scale", [MX_RESULT] = "the answer", [MX_RESULT_FLAG] = "the flag"};
    if ((!search->match_count && !mx_search_bias_effects(search, error)) ||
        !mx_search_code_effects(search, false, error))
        return false;
    effect->match_count = search->match_count;
    if (search->match_count)
        MX_APPEND_TEXT(effect->text, "%s %s", subjects[search->port], search->text);
    return true;
}

/* Lists the failures of a scalar operation, unless the distinct ones are too many. */
static void list_failed_inputs(const struct localization *localization,
                               struct mx_localization *description)
{
    const struct mx_section *section = localization->sample->section;
    if (mx_count_fields(section, false) != 1 || mx_count_fields(section, true) != 1)
        return;
    char *text = description->failed_inputs;
    for (size_t i = 0, count = 0; i < localization->field_count; i++) {
        const struct mx_batch row =
            mx_case_sample_get(localization->sample, localization->fields[i].case_index).actual;
        char item[sizeof description->failed_inputs] = "";
        MX_APPEND_TEXT(item, "%s, which gives %s", mx_format_field_with_value(&row, MX_X, 0).text,
                       mx_format_field_with_value(&row, MX_RESULT, 0).text);
        if (strstr(text, item))
            continue;
        if (++count > MAX_LISTED_INPUTS ||
            strlen(text) + strlen(item) + strlen("; ") >= sizeof item) {
            *text = '\0';
            return;
        }
        MX_APPEND_TEXT(description->failed_inputs, "%s%s", *text ? "; " : "", item);
    }
}

static bool describe_failures(struct localization *localization,
                              struct mx_localization *description, struct mxref_error *error)
{
    struct mx_condition_list *list = &localization->conditions;
    struct mx_effect_search common =
        make_effect_search(localization, localization->fields, localization->field_count);
    if (!search_effects(&common, error) || !describe_effect(&description->effect, &common, error))
        return false;
    const bool is_common = mx_is_common_effect(&common);
    /* Such an effect depends on the data, so partial conditions only say where that hides it. */
    if (common.uses_other_input && is_common && (list->count > 1 || list->remainder.failed))
        list->count = 0;
    /* Beside an exact effect, so does a condition that most rows meet and some failures do not. */
    if (is_common && !common.is_inexact && list->remainder.failed &&
        2 * (list->remainder.failed + list->remainder.passed) < localization->table->row_count)
        list->count = 0;
    description->case_count = mx_case_sample_count_cases(localization->sample);
    description->totals = (struct mx_outcome_counts){list->totals.failed, list->totals.passed};
    description->condition_count = list->count;
    list_failed_inputs(localization, description);
    for (size_t i = 0; i < list->count; i++) {
        struct mx_described_condition *condition = &description->conditions[i];
        const struct mx_row_counts counts = list->conditions[i].counts;
        mx_append_condition(condition->text, sizeof condition->text, &list->conditions[i]);
        condition->counts = (struct mx_outcome_counts){counts.failed, counts.passed};
        if (list->count == 1 || (is_common && !common.is_inexact))
            continue;
        struct mx_effect_search group = select_condition_fields(localization, i);
        if (!search_effects(&group, error) || ((group.match_count || !common.match_count) &&
                                               !describe_effect(&condition->effect, &group, error)))
            return false;
    }
    return true;
}

bool mx_check_common_effect(const struct mx_case_sample *sample, enum mx_port_id port,
                            bool *is_common, struct mxref_error *error)
{
    [[gnu::cleanup(free_localization)]] struct localization localization = {.sample = sample,
                                                                            .port = port};
    if (!list_failed_fields(&localization, error))
        return false;
    struct mx_effect_search search =
        make_effect_search(&localization, localization.fields, localization.field_count);
    if (search.field_count && !search_effects(&search, error))
        return false;
    *is_common = search.match_count && mx_is_common_effect(&search);
    return true;
}

bool mx_localize_failures(const struct mx_case_sample *sample, enum mx_port_id port,
                          struct mx_localization *description, struct mx_common_tests *tests,
                          struct mxref_error *error)
{
    [[gnu::cleanup(free_localization)]] struct localization localization = {.sample = sample,
                                                                            .port = port};
    if (!list_failed_fields(&localization, error))
        return false;
    if (localization.field_count == 0)
        return true;
    if (!build_table(&localization, error) ||
        !mx_learn_conditions(
            &localization.conditions, localization.table,
            (struct mx_learner_options){localization.failed_case_count, MIN_EVIDENCE_BITS}, error))
        return false;
    mx_find_common_tests(tests, localization.table, localization.failed_case_count);
    return describe_failures(&localization, description, error);
}
