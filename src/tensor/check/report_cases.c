/* The parts of a tensor report that are those of a case run: the diagnosis and the waivers. */
#include "report/report.h"
#include "tensor/check/report.h"

static bool has_cause(const struct mx_section_result *section, const struct mx_cause *cause)
{
    for (size_t i = 0; i < section->cause_count; i++)
        if (mx_is_same_cause(&section->causes[i], cause))
            return true;
    return false;
}

static bool has_new_cause(const struct mx_section_result *section,
                          const struct mx_section_result *printed)
{
    for (size_t i = 0; i < section->cause_count; i++)
        if (!printed || !has_cause(printed, &section->causes[i]))
            return true;
    return false;
}

bool mx_print_case_diagnosis(FILE *out, const struct mx_tensor_result *result)
{
    const struct mx_section_result *printed = nullptr;
    /* Short last blocks have a section of their own, which follows that of the whole blocks. */
    for (int is_tail = 0; is_tail < 2; is_tail++) {
        for (size_t i = 0; i < result->sample.section_count; i++) {
            const struct mx_section_result *section = result->sample.sections[i];
            if ((section->section.keys.block != result->section.keys.block) != is_tail ||
                !has_new_cause(section, printed))
                continue;
            fprintf(out, "\nAs cases of %s:\n", mx_format_section(&section->section).text);
            mx_print_diagnosis(out, &result->sample, section, nullptr);
            printed = section;
        }
    }
    return printed;
}

static const struct mx_run_result *get_waiver_record(const struct mx_tensor_result *result)
{
    static const struct mx_run_result empty;
    return result->options.waivers ? result->options.waivers->result : &empty;
}

void mx_print_tensor_waivers(FILE *out, const struct mx_tensor_result *result)
{
    const struct mx_run_result *record = get_waiver_record(result);
    for (size_t i = 0; i < record->waiver_count; i++) {
        fputs(i ? "  " : "Waivers:\n  ", out);
        mx_print_waiver_use(out, &record->waivers[i]);
        fputc('\n', out);
    }
}

size_t mx_count_used_tensor_waivers(const struct mx_tensor_result *result)
{
    const struct mx_run_result *record = get_waiver_record(result);
    size_t count = 0;
    for (size_t i = 0; i < record->waiver_count; i++)
        count += record->waivers[i].case_count > 0;
    return count;
}

/* Returns a member of the JSON report of `run`, or nullptr if memory runs out. */
static json_t *build_run_member(const struct mx_run_result *run, const char *name)
{
    json_t *report = mx_build_result_json(run);
    json_t *member = json_incref(json_object_get(report, name));
    json_decref(report);
    return member;
}

json_t *mx_build_tensor_waivers_json(const struct mx_tensor_result *result)
{
    return build_run_member(get_waiver_record(result), "waivers");
}

static bool add_example_positions(json_t *diagnosis, const struct mx_tensor_result *result,
                                  const struct mx_section_result *section)
{
    const size_t row_length = result->statistics.map.column_count;
    for (size_t i = 0; i < section->cause_count; i++) {
        const uint64_t position = section->causes[i].failure.origin.location;
        json_t *cause = json_array_get(json_object_get(diagnosis, "causes"), i);
        if (json_object_update_new(json_object_get(cause, "case"),
                                   mx_build_position_json(result, (size_t)(position / row_length),
                                                          (size_t)(position % row_length))))
            return false;
    }
    return true;
}

json_t *mx_build_case_diagnosis_json(const struct mx_tensor_result *result)
{
    json_t *sections = build_run_member(&result->sample, "sections"), *list = json_array();
    for (size_t i = 0; i < result->sample.section_count; i++) {
        const struct mx_section_result *section = result->sample.sections[i];
        json_t *diagnosis = json_object_get(json_array_get(sections, i), "diagnosis");
        if (section->cause_count)
            list =
                mx_append_json_item(list, add_example_positions(diagnosis, result, section)
                                              ? json_pack("{ss sO}", "section",
                                                          mx_format_section(&section->section).text,
                                                          "diagnosis", diagnosis)
                                              : nullptr);
    }
    json_decref(sections);
    return list;
}
