/* `mxref coverage`: the coverage points and mutation score of a file of cases. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "cli.h"
#include "coverage/mutation_score.h"
#include "coverage/points.h"
#include "export/import.h"

enum {
    LIST
};

static const struct option_spec command_options[] = {
    [LIST] = {"list", nullptr, "list the groups of points and the known faults"},
    {0},
};

/* Without --verbose. */
constexpr int MAX_LISTED_POINTS = 4;
constexpr int MAX_LISTED_FAULTS = 12;

/* The totals for one section, however many times its @ line appears in the file. */
struct section_coverage {
    struct mx_mutation_score score;
    struct mx_coverage_points points;
    uint64_t case_count;
    struct section_coverage *next;
};

struct coverage_counts {
    size_t point_count, hit_count, mutant_count, killed_count;
};

static struct section_coverage *find_or_add_coverage(struct section_coverage **list,
                                                     const struct mx_section *section,
                                                     struct mxref_error *error)
{
    const struct mx_keys_text name = mx_format_section(section);
    for (; *list; list = &(*list)->next)
        if (strcmp(mx_format_section(&(*list)->score.section).text, name.text) == 0)
            return *list;
    struct section_coverage *added = *list = mx_allocate(1, sizeof **list, error);
    return added && mx_mutation_score_init(&added->score, section, error) &&
                   mx_coverage_points_init(&added->points, &added->score.section, error)
               ? added
               : nullptr;
}

static bool measure_file(struct section_coverage **list, struct mx_source *source,
                         struct mxref_error *error)
{
    enum mx_read_status status;
    while ((status = source->next_section(source, error)) == MX_READ_OK) {
        struct section_coverage *coverage = nullptr;
        while ((status = source->next_cases(source, error)) == MX_READ_OK) {
            if (!coverage)
                coverage = find_or_add_coverage(list, &source->section, error);
            if (!coverage)
                return false;
            mx_mutation_score_add_cases(&coverage->score, &source->cases.batch);
            mx_coverage_points_mark(&coverage->points, &coverage->score.checker, nullptr);
            coverage->case_count += source->cases.batch.row_count;
        }
        if (status == MX_READ_FAILED)
            return false;
    }
    return status == MX_READ_END &&
           (*list ||
            MX_FAIL(error, "%s has no cases, or none that the keys select", source->file_name));
}

static void print_missed_points(const struct mx_coverage_points *points, size_t group,
                                bool is_verbose)
{
    size_t missed_count = mx_coverage_points_count(points, group, MX_POINT_MISSED),
           listed_count = 0;
    if (missed_count == 0)
        return;
    printf("  misses %zu of %zu %s points (rule %s):", missed_count,
           missed_count + mx_coverage_points_count(points, group, MX_POINT_HIT),
           mx_point_groups[group].name, mx_rules[mx_point_groups[group].rule].name);
    for (size_t i = 0;
         i < points->counts[group] && (is_verbose || listed_count < MAX_LISTED_POINTS); i++)
        if (points->states[group][i] == MX_POINT_MISSED)
            printf("%s %s", listed_count++ ? ";" : "", mx_format_point_name(group, i).text);
    puts(listed_count < missed_count ? "; ..." : "");
}

/* The all-lane mutant if that survives, or else one restricted to the lanes in which it does. */
static struct mx_mutant get_surviving_mutant(const struct mx_mutant_group *group,
                                             const struct mx_section *section)
{
    struct mx_mutant mutant = group->all_lane_mutant;
    for (size_t lane = 0; lane < MX_LANE_SET_SIZE && !group->is_alive; lane++)
        if (mx_lane_set_has_lane(&group->alive_lanes, lane))
            mx_mutant_restrict_to_lane(&mutant, &mutant, lane, section);
    return mutant;
}

static void print_missed_faults(const struct mx_mutation_score *score, bool is_verbose)
{
    const struct mx_mutant_group *end = score->groups + score->group_count;
    size_t fault_count = 0;
    for (const struct mx_mutant_group *group = score->groups; group < end;) {
        const struct mx_mutant_group *first = group, *shown = nullptr;
        size_t count = 0;
        for (; group < end && group->all_lane_mutant.fault == first->all_lane_mutant.fault &&
               (!is_verbose || !shown);
             group++) {
            count += mx_mutant_group_count_survivors(group);
            if (shown ? group->is_alive && !shown->is_alive : count > 0)
                shown = group;
        }
        if (!shown || (!is_verbose && fault_count++ >= MAX_LISTED_FAULTS))
            continue;
        const struct mx_mutant mutant = get_surviving_mutant(shown, &score->section);
        printf("  misses fault %s: %s", mx_mutant_format(&mutant).text, mutant.fault->description);
        printf(count > 1 ? " (%zu mutants)\n" : "\n", count);
    }
    if (fault_count > MAX_LISTED_FAULTS)
        printf("  and %zu more kinds of fault, which --verbose lists\n",
               fault_count - MAX_LISTED_FAULTS);
}

static void print_counts(const struct coverage_counts *counts)
{
    printf("%zu of %zu coverage points, %zu of %zu known faults\n", counts->hit_count,
           counts->point_count, counts->killed_count, counts->mutant_count);
}

static void print_section_coverage(const struct section_coverage *coverage,
                                   struct coverage_counts *total, bool is_verbose)
{
    const struct mx_mutation_score *score = &coverage->score;
    struct coverage_counts counts = {.mutant_count = score->killed_count +
                                                     mx_mutation_score_count_survivors(score),
                                     .killed_count = score->killed_count};
    for (size_t group = 0; group < MX_POINT_GROUP_COUNT; group++) {
        counts.hit_count += mx_coverage_points_count(&coverage->points, group, MX_POINT_HIT);
        counts.point_count += mx_coverage_points_count(&coverage->points, group, MX_POINT_MISSED);
    }
    counts.point_count += counts.hit_count;
    printf("%s: %" PRIu64 " case%s, ", mx_format_section(&score->section).text,
           coverage->case_count, coverage->case_count == 1 ? "" : "s");
    print_counts(&counts);
    for (size_t group = 0; group < MX_POINT_GROUP_COUNT; group++)
        print_missed_points(&coverage->points, group, is_verbose);
    print_missed_faults(score, is_verbose);
    total->point_count += counts.point_count;
    total->hit_count += counts.hit_count;
    total->mutant_count += counts.mutant_count;
    total->killed_count += counts.killed_count;
}

static void print_catalogue(void)
{
    const struct mx_fault *fault;
    for (size_t group = 0; group < MX_POINT_GROUP_COUNT; group++)
        printf("point %-30s rule %s\n", mx_point_groups[group].name,
               mx_rules[mx_point_groups[group].rule].name);
    for (size_t index = 0; (fault = mx_get_fault(index)); index++)
        printf("fault %-30s %s\n", fault->name, fault->description);
}

static int run_coverage(struct arguments *arguments, struct mxref_error *error)
{
    if (arguments->command_values[LIST]) {
        print_catalogue();
        return 0;
    }
    if (arguments->positional_count == 0) {
        mx_error_set(error, "coverage needs a case file, or - for standard input");
        return EXIT_ERROR;
    }
    char path[PATH_MAX];
    struct mx_read_options read_options = {.selection = arguments->selection};
    struct mx_source *source =
        parse_case_location(&read_options, arguments->positionals[0], path, error)
            ? mx_open_vector_file(&read_options, error)
            : nullptr;
    if (!source)
        return EXIT_ERROR;
    struct section_coverage *list = nullptr;
    struct coverage_counts total = {0};
    bool ok = measure_file(&list, source, error);
    source->close(source);
    for (struct section_coverage *next; list; list = next) {
        ok = ok && mx_exclude_equivalent_mutants(&list->score, &arguments->stimulus, error);
        if (ok)
            print_section_coverage(list, &total, arguments->options[OPTION_VERBOSE] != nullptr);
        next = list->next;
        mx_mutation_score_free(&list->score);
        mx_coverage_points_free(&list->points);
        free(list);
    }
    if (!ok)
        return EXIT_ERROR;
    fputs("\nIn all: ", stdout);
    print_counts(&total);
    return 0;
}

const struct command coverage_command = {
    .name = "coverage",
    .usage =
        "CASES [KEYS] [OPTIONS]\n\n"
        "Lists the coverage points that these cases do not reach, and the known faults that would\n"
        "pass them. A fault counts only if the cases, or mxref's own at --level, can show it.",
    .summary = "measure what a set of cases would catch",
    .options = TAKES(PROFILE) | TAKES(LEVEL) | TAKES(COUNT) | TAKES(SEED) | TAKES(VERBOSE),
    .command_options = command_options,
    .max_positional_count = 1,
    .run = run_coverage,
};
