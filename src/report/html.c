/* The body of the HTML report of a run: a matrix of outcomes, then the details. */
#include <inttypes.h>

#include "coverage/points.h"
#include "report/private.h"

/* A column of the matrix: a format, or a type with no scale. */
constexpr int COLUMN_COUNT = MX_UNSCALED_OPERAND(MX_TYPE_COUNT);

/* A scalar operation goes under the MX format of its type, if there is one. */
static int get_matrix_column(const struct mx_section *section)
{
    const struct mx_keys *keys = &section->keys;
    if (mx_operations[section->operation].is_reduction)
        return mx_is_scaled_operand(keys->a) || !mx_is_scaled_operand(keys->b) ? keys->a : keys->b;
    if (mx_operations[section->operation].has_blocks)
        return keys->format;
    for (int format = 0; format < MX_FORMAT_COUNT; format++)
        if (mx_formats[format].element == &mx_types[keys->type])
            return format;
    return MX_UNSCALED_OPERAND(keys->type);
}

struct matrix_cell {
    struct mx_counts counts;
    size_t section_count, skipped_count;
    const struct mx_section_result *worst_section;
};

static int get_severity(const struct mx_section_result *section)
{
    static const int severities[] = {[MX_SECTION_SKIPPED] = 0, [MX_SECTION_NOTED] = 1,
                                     [MX_SECTION_PASSED] = 2,  [MX_SECTION_WAIVED] = 3,
                                     [MX_SECTION_PARTIAL] = 4, [MX_SECTION_FAILED] = 5};
    return severities[mx_get_section_outcome(section)];
}

static void write_cell(FILE *out, const struct matrix_cell *cell)
{
    if (!cell->worst_section) {
        fputs("<td></td>", out);
        return;
    }
    const char *outcome = mx_outcome_names[mx_get_section_outcome(cell->worst_section)];
    fprintf(out, "<td class=\"%s\">", outcome);
    if (mx_section_is_failed_or_partial(cell->worst_section))
        fprintf(out, "<a href=\"#section-%zu\"><b>%s</b></a><br>%" PRIu64 " wrong of ",
                cell->worst_section->index, outcome, cell->counts.failed);
    else
        fprintf(out, "<b>%s</b><br>", outcome);
    fprintf(out, "%" PRIu64,
            cell->counts.checked ? cell->counts.checked : mx_get_case_count(&cell->counts));
    if (cell->skipped_count && cell->skipped_count < cell->section_count)
        fprintf(out, "<br>%zu of %zu sections skipped", cell->skipped_count, cell->section_count);
    fputs("</td>", out);
}

static void write_matrix(FILE *out, const struct mx_run_result *result)
{
    struct matrix_cell cells[MX_OPERATION_COUNT][COLUMN_COUNT] = {0};
    bool has_column[COLUMN_COUNT] = {0}, has_row[MX_OPERATION_COUNT] = {0};
    for (size_t i = 0; i < result->section_count; i++) {
        const struct mx_section_result *section = result->sections[i];
        struct matrix_cell *cell =
            &cells[section->section.operation][get_matrix_column(&section->section)];
        has_row[section->section.operation] = has_column[get_matrix_column(&section->section)] =
            true;
        mx_counts_add(&cell->counts, &section->counts);
        cell->section_count++;
        cell->skipped_count += mx_get_section_outcome(section) == MX_SECTION_SKIPPED;
        cell->worst_section =
            cell->worst_section && get_severity(cell->worst_section) >= get_severity(section)
                ? cell->worst_section
                : section;
    }
    fputs("<h2>Operations and formats</h2>\n<table id=\"matrix\">\n<tr><th>Cases</th>", out);
    for (int column = 0; column < COLUMN_COUNT; column++)
        if (has_column[column])
            fprintf(out, "<th>%s</th>", mx_get_operand_format(column).name);
    for (int operation = 0; operation < MX_OPERATION_COUNT; operation++) {
        if (has_row[operation])
            fprintf(out, "</tr>\n<tr><th>%s</th>", mx_operations[operation].name);
        for (int column = 0; has_row[operation] && column < COLUMN_COUNT; column++)
            if (has_column[column])
                write_cell(out, &cells[operation][column]);
    }
    fputs("</tr>\n</table>\n", out);
}

static void write_failures(const struct mx_markup *markup, const struct mx_run_result *result)
{
    const char *heading = "<h2>Causes</h2>\n";
    for (const struct mx_section_result *section = nullptr;
         (section = mx_get_next_failed_section(result, section));) {
        fprintf(markup->out, "%s<h3 id=\"section-%zu\">%s</h3>\n<p>", heading, section->index,
                mx_format_section(&section->section).text);
        mx_print_counts(markup->text, section);
        fputs("</p>\n<pre>", markup->out);
        mx_print_diagnosis(markup->text, result, section, nullptr);
        fputs("</pre>\n", markup->out);
        mx_plot_rounding_steps(markup->out, section);
        mx_plot_lane_histogram(markup->out, section);
        heading = "";
    }
}

static void write_waivers(const struct mx_markup *markup, const struct mx_run_result *result)
{
    for (size_t i = 0; i < result->waiver_count; i++) {
        fputs(i ? "<li>" : "<h2>Waivers</h2>\n<ul>\n<li>", markup->out);
        mx_print_waiver_use(markup->text, &result->waivers[i]);
        fputs(i + 1 < result->waiver_count ? "</li>\n" : "</li>\n</ul>\n", markup->out);
    }
}

static void write_choices(const struct mx_markup *markup, const struct mx_run_result *result)
{
    fputs("<h2>Choices observed</h2>\n<table>\n<tr><th>Left to the implementation</th><th>What it "
          "did</th>"
          "<th>The key that pins it</th></tr>\n",
          markup->out);
    for (int choice = 0; choice < MX_CHOICE_COUNT; choice++) {
        if (result->choices[choice].case_count == 0)
            continue;
        mx_write_tagged_text(markup, "<tr><td>", mx_choices[choice].description, "</td><td>");
        mx_print_choice(markup->text, &result->choices[choice]);
        mx_write_tagged_text(markup, "</td><td><code>",
                             mx_choices[choice].pin_key ? mx_choices[choice].pin_key : "",
                             "</code></td></tr>\n");
    }
    fputs("</table>\n", markup->out);
}

static void write_coverage(FILE *out, const struct mx_run_result *result)
{
    struct mx_point_counts groups[MX_POINT_GROUP_COUNT] = {0}, total = {0};
    for (size_t i = 0; i < result->section_count; i++)
        mx_count_coverage(groups, &result->sections[i]->section, &result->sections[i]->coverage);
    fputs("<h2>Coverage</h2>\n<table>\n<tr><th>Points</th><th>Rule</th><th>Reached</th><th>Of</"
          "th></tr>\n",
          out);
    for (size_t group = 0; group < MX_POINT_GROUP_COUNT; group++) {
        total.point_count += groups[group].point_count;
        total.hit_count += groups[group].hit_count;
        if (groups[group].point_count)
            fprintf(out,
                    "<tr><td>%s</td><td>%s</td><td class=\"n %s\">%zu</td><td "
                    "class=\"n\">%zu</td></tr>\n",
                    mx_point_groups[group].name, mx_rules[mx_point_groups[group].rule].name,
                    groups[group].hit_count < groups[group].point_count ? "partial" : "pass",
                    groups[group].hit_count, groups[group].point_count);
    }
    fprintf(out, "</table>\n<p>The answered sections reach %zu of their %zu coverage points.</p>\n",
            total.hit_count, total.point_count);
}

static void write_sections(const struct mx_markup *markup, const struct mx_run_result *result)
{
    fprintf(markup->out,
            "<h2>Sections</h2>\n<details><summary>All %zu, with their keys and "
            "counts</summary>\n<table>\n",
            result->section_count);
    for (size_t i = 0; i < result->section_count; i++) {
        const struct mx_section_result *section = result->sections[i];
        const char *outcome = mx_outcome_names[mx_get_section_outcome(section)];
        fprintf(markup->out, "<tr><td class=\"%s\">%s</td><td><code>%s</code></td><td>", outcome,
                outcome, mx_format_section(&section->section).text);
        mx_print_counts(markup->text, section);
        fputs("</td></tr>\n", markup->out);
    }
    fputs("</table>\n</details>\n", markup->out);
}

void mx_write_result_html(const struct mx_markup *markup, const void *record)
{
    const struct mx_run_result *result = record;
    write_matrix(markup->out, result);
    write_waivers(markup, result);
    write_failures(markup, result);
    write_choices(markup, result);
    write_coverage(markup->out, result);
    write_sections(markup, result);
}
