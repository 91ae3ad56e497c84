/* The record of a run, from which every report is made. */
#ifndef MX_RESULT_RESULT_H
#define MX_RESULT_RESULT_H

#include "result/cause.h"

/* The values are exit statuses. */
enum mx_verdict {
    MX_PASSED,
    MX_FAILED,
    MX_NO_VERDICT
};

/* Each case is checked, noted, skipped or waived. Failed and free cases are among the checked. */
struct mx_counts {
    uint64_t checked, failed, free, noted, skipped, waived;
    uint64_t skipped_required; /* skipped, though the rules define their answers */
    uint64_t unknown_digits;   /* failed for an x or a z */
};

void mx_counts_add(struct mx_counts *counts, const struct mx_counts *increment);

static inline uint64_t mx_get_case_count(const struct mx_counts *counts)
{
    return counts->checked + counts->noted + counts->skipped + counts->waived;
}

/* Whether each coverage point that a section has was reached; none if that was not measured. */
struct mx_coverage {
    bool *is_hit;
    size_t point_count;
};

size_t mx_coverage_count_hits(const struct mx_coverage *coverage);

constexpr int MX_MAX_WAIVED_FAULTS = 16;

/* The effect of the waived faults in one section. */
struct mx_waived_faults {
    uint64_t case_count; /* waived by any of the faults */
    size_t fault_count;
    struct mx_waived_fault {
        size_t waiver_index; /* in mx_run_result.waivers */
        uint64_t case_count;
        bool is_contradicted; /* by a passing answer, so the DUT does not have this fault */
    } faults[MX_MAX_WAIVED_FAULTS];
};

/* The result of all the cases with one set of keys, under any number of @ lines. */
struct mx_section_result {
    struct mx_section section; /* first, so that section_tree can cast between the two */
    size_t index;              /* in mx_run_result.sections */
    struct mx_counts counts;
    uint64_t omitted_directed_count;
    uint64_t first_required_skip; /* its line number or case index */
    int passing_width;            /* for acc=any: the largest at which every answer passes, or 0 */

    struct mx_waived_faults waived;

    /* From diagnosis. */
    struct mx_keys passing_keys; /* other keys under which every answer passes, if any are given */
    struct mx_keys nearest_keys; /* failing those, keys under which most failures pass */
    uint64_t nearest_keys_failure_count; /* the diagnosed answers that fail under nearest_keys */
    struct mx_cause *causes;             /* in the order of mx_sort_causes */
    size_t cause_count;
    uint64_t diagnosed_count, diagnosed_failure_count; /* the cases that were diagnosed */
    bool is_sampled;                                   /* only some cases were diagnosed */
    struct mx_plot_data *plot_data;
    struct mx_coverage coverage;
};

/* Frees the members, but not `section` itself. */
void mx_section_result_free(struct mx_section_result *section);

/* Sorts by descending error size, then known faults first, then by descending case_count. */
void mx_sort_causes(struct mx_section_result *section);

/* How the DUT resolved one implementation-defined choice. */
struct mx_choice_summary {
    uint64_t case_count, deviation_count;
    struct mx_deviation_example {
        const struct mx_type *type;
        uint64_t expected, actual;
    } examples[3]; /* the first distinct deviations */
    size_t example_count;
};

/* Ignores a duplicate, an untyped field, and any example beyond the capacity. */
void mx_choice_summary_add_example(struct mx_choice_summary *summary,
                                   struct mx_deviation_example example);

constexpr int MX_MAX_WAIVERS = 4096;
constexpr int MX_MAX_WAIVER_LENGTH = 1023;

struct mx_waiver_usage {
    char subject[MX_MAX_WAIVER_LENGTH + 1], reason[MX_MAX_WAIVER_LENGTH + 1];
    bool is_contradicted; /* in some section, where it then waives nothing */
    bool is_exercised;    /* the run had a case that it could cover */
    uint64_t case_count;  /* that it waived */
};

/* A zeroed record is empty. */
struct mx_run_result {
    const char *file_name; /* where the cases came from; NULL if they were generated */
    bool forbids_skips;
    struct mx_section_result **sections;
    size_t section_count;
    void *section_tree; /* a search tree of the sections */
    struct mx_choice_summary choices[MX_CHOICE_COUNT];
    struct mx_waiver_usage *waivers;
    size_t waiver_count;
    bool is_aborted;
    struct mxref_error abort_reason; /* if is_aborted */
};

/* Finds the result with the keys of `section`, or adds it. Returns NULL on failure. */
struct mx_section_result *mx_run_result_find_or_add_section(struct mx_run_result *result,
                                                            const struct mx_section *section,
                                                            struct mxref_error *error);

/* Checks and counts the cases that `checker` has loaded, and sets cases->has_mismatch. */
void mx_run_result_add_cases(struct mx_run_result *result, struct mx_section_result *section,
                             const struct mx_checker *checker, const struct mx_cases *cases);

/* Counts as failed the cases that were waived for a fault that the section contradicts. */
void mx_revoke_waivers(struct mx_run_result *result, struct mx_section_result *section);

/*
 * Iterates over the failed and partial sections by descending error size. Returns the one after
 * `previous`, the first if that is null, or null after the last.
 */
const struct mx_section_result *
mx_get_next_failed_section(const struct mx_run_result *result,
                           const struct mx_section_result *previous);

void mx_run_result_free(struct mx_run_result *result);

struct mx_counts mx_run_result_get_totals(const struct mx_run_result *result);

enum mx_outcome {
    MX_SECTION_PASSED,
    MX_SECTION_WAIVED,
    MX_SECTION_FAILED,
    MX_SECTION_SKIPPED,
    MX_SECTION_PARTIAL,
    MX_SECTION_NOTED
};
enum mx_outcome mx_get_section_outcome(const struct mx_section_result *section);

static inline bool mx_section_is_failed_or_partial(const struct mx_section_result *section)
{
    return section->counts.failed || mx_get_section_outcome(section) == MX_SECTION_PARTIAL;
}

/* Sets `reason` if it returns MX_NO_VERDICT. */
enum mx_verdict mx_run_result_get_verdict(const struct mx_run_result *result,
                                          struct mxref_error *reason);

size_t mx_count_skipped_sections(const struct mx_run_result *result);

/* Whether it is a pass in which some section is skipped. */
bool mx_run_result_is_partial(const struct mx_run_result *result);

#endif
