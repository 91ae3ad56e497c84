/* A cause of a section's failures, with one failed case as its example. */
#ifndef MX_RESULT_CAUSE_H
#define MX_RESULT_CAUSE_H

#include "cases/cases.h"
#include "checker/dots.h"
#include "checker/error_size.h"
#include "result/localization.h"

/* Where a case came from. */
struct mx_case_origin {
    uint64_t location;
    struct mx_family_name family;
};

/* One mismatched field of one case. */
struct mx_failure {
    struct mx_case_origin origin;
    bool is_shrunk; /* the inputs are simpler than those at the origin */
    enum mx_rule rule;
    struct mx_field_comparison mismatch;
    struct mx_interval interval;      /* for MX_RULE_DOT_INTERVAL */
    struct mx_batch expected, actual; /* of one row, with the same inputs */
    void *actual_memory, *expected_memory;
};

struct mx_cause {
    char fault[768];             /* as written in a waiver; empty if the cause is unknown */
    char statement[768];         /* what the fault does */
    char equivalent_faults[256]; /* other faults that explain the same answers */
    uint64_t case_count;         /* a case with two causes counts for both */
    uint64_t error_size_counts[MX_ERROR_SIZE_COUNT]; /* each case counts for its worst field */
    uint64_t contradiction_count; /* answers with a correct field that the fault would change */
    uint64_t misprediction_count; /* answers with another mismatch than the fault would give */
    uint64_t rule_mask;           /* the rules that its cases break; may omit that of `failure` */
    struct mx_localization description;
    struct mx_failure failure; /* of the largest error size */
    char *repro_command;       /* a shell command that reruns that case */
};

/* Allocates the example case of a zeroed cause. `section` must outlive the cause. */
[[nodiscard]] bool mx_cause_init(struct mx_cause *cause, const struct mx_section *section,
                                 struct mxref_error *error);
void mx_cause_free(struct mx_cause *cause);

/* Adds `cause` to `merged`, which keeps the example with the larger error. Free both later. */
void mx_cause_merge(struct mx_cause *merged, struct mx_cause *cause);

static_assert(MX_RULE_COUNT <= 64);

static inline uint64_t mx_cause_get_rule_mask(const struct mx_cause *cause)
{
    return cause->rule_mask | UINT64_C(1) << cause->failure.rule;
}

/* The largest error size of the cause's cases, or -1 if none has one. */
int mx_cause_get_max_error_size(const struct mx_cause *cause);

/* Whether the DUT's fault resembles the named one, but differs from it in some answers. */
static inline bool mx_cause_is_near_match(const struct mx_cause *cause)
{
    return cause->contradiction_count || cause->misprediction_count;
}

/* Whether both name the same fault or, with no fault, break one rule or describe one output. */
bool mx_is_same_cause(const struct mx_cause *a, const struct mx_cause *b);

/* Copies row 0 of a loaded checker, and the first mismatch of `check_result`. */
void mx_failure_set(struct mx_failure *failure, const struct mx_checker *checker,
                    const struct mx_check_result *check_result);

constexpr int MX_PLOT_LANE_COUNT = 64;
constexpr int MX_MAX_PLOT_POINTS = 96;

/* What a report needs to draw a section's failures. */
struct mx_plot_data {
    uint64_t lane_mismatch_counts[MX_PLOT_LANE_COUNT]; /* indexed by lane modulo the size */
    struct mx_mismatch_point {
        double input;  /* the value to be rounded */
        double actual; /* the value of the DUT's code */
    } points[MX_MAX_PLOT_POINTS];
    size_t point_count;
};

/* Keeps the first MX_MAX_PLOT_POINTS points with distinct inputs. */
void mx_plot_data_add_point(struct mx_plot_data *plot_data, struct mx_mismatch_point point);

#endif
