/* Selects and generates the cases of an export. */
#include "export/vectors.h"

#include <stdlib.h>

#include "base/memory.h"
#include "checker/checker.h"

/* Visits up to `*count` cases, and sets `*count` to the number visited. `visit` may be nullptr. */
static bool visit_cases(const struct mx_section *section, const struct mx_export_options *options,
                        uint64_t *count, mx_vector_visitor *visit, void *context,
                        struct mxref_error *error)
{
    struct mx_schedule schedule;
    mx_schedule_init(&schedule, section, &options->stimulus);
    [[gnu::cleanup(mx_cases_free)]] struct mx_cases cases = {0};
    [[gnu::cleanup(mx_checker_free)]] struct mx_checker checker = {0};
    if (!mx_cases_reset(&cases, section, error) ||
        !mx_checker_reset(&checker, options->engine, section, cases.capacity, error))
        return false;
    uint64_t visited_count = 0;
    for (uint64_t generated_count = 0;
         generated_count < schedule.case_count && visited_count < *count;) {
        size_t row_count = (size_t)MX_MIN(
            MX_MIN(schedule.case_count - generated_count, *count - visited_count), cases.capacity);
        mx_generate_cases(&schedule, schedule.first_index + generated_count, row_count, &cases);
        generated_count += row_count;
        mx_checker_load(&checker, &cases.batch);
        for (size_t row = 0; row < row_count; row++) {
            struct mx_check_result check_result;
            mx_checker_check_expected(&checker, row, &check_result);
            if (options->omits_free_cases && check_result.choice_mask)
                continue;
            visited_count++;
            const struct mx_vector vector = {.batch = &checker.expected,
                                             .row = row,
                                             .family = cases.families[row].text,
                                             .is_free = check_result.choice_mask != 0};
            if (visit && !visit(context, &vector, error))
                return false;
        }
    }
    *count = visited_count;
    return true;
}

struct mx_vector_selection *mx_select_vectors(const struct mx_section *sections,
                                              size_t *section_count,
                                              const struct mx_export_options *options,
                                              struct mxref_error *error)
{
    [[gnu::cleanup(mx_free_pointer)]] struct mx_vector_selection *selections =
        mx_allocate(*section_count, sizeof *selections, error);
    if (!selections)
        return nullptr;
    size_t kept_count = 0;
    for (size_t i = 0; i < *section_count; i++) {
        struct mx_schedule schedule;
        mx_schedule_init(&schedule, &sections[i], &options->stimulus);
        uint64_t case_count = schedule.case_count;
        if (options->omits_free_cases &&
            !visit_cases(&sections[i], options, &case_count, nullptr, nullptr, error))
            return nullptr;
        if (case_count > 0)
            selections[kept_count++] = (struct mx_vector_selection){
                .section = &sections[i], .case_count = case_count, .available_count = case_count};
    }
    if (kept_count == 0) {
        mx_error_set(error, "there is no case to write: --no-free or --shard leaves none");
        return nullptr;
    }
    *section_count = kept_count;
    struct mx_vector_selection *result = selections;
    selections = nullptr;
    return result;
}

bool mx_visit_vectors(const struct mx_vector_selection *selection,
                      const struct mx_export_options *options, mx_vector_visitor *visit,
                      void *context, struct mxref_error *error)
{
    uint64_t count = selection->case_count;
    return visit_cases(selection->section, options, &count, visit, context, error);
}

bool mx_advance_exported_segment(const struct mx_section *section, enum mx_port_set port_set,
                                 struct mx_segment *segment)
{
    bool outputs = mx_is_port_in_set(segment->port, MX_OUTPUTS);
    if (mx_advance_segment(section, outputs, segment))
        return true;
    *segment = (struct mx_segment){0};
    return !outputs && port_set & MX_OUTPUTS && mx_advance_segment(section, true, segment);
}

const char *mx_get_exported_port_name(const struct mx_section *section, enum mx_port_id port)
{
    return mx_operations[section->operation].port_names[port];
}

const char *mx_get_port_type_name(const struct mx_section *section, enum mx_port_id port)
{
    if (section->ports[port].type)
        return section->ports[port].type->name;
    return port == MX_RESULT || port == MX_ADDEND ? "fixed" : "bits";
}
