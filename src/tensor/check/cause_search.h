/*
 * The search for the cause of a failed tensor check. A candidate is a copy of the check that is
 * modified to model one fault. It is a cause if the DUT's outputs pass it.
 */
#ifndef MX_TENSOR_CHECK_CAUSE_SEARCH_H
#define MX_TENSOR_CHECK_CAUSE_SEARCH_H

#include "tensor/check/check.h"
#include "tensor/diagnose/layout_variant.h"

struct mx_tensor_cause_search {
    struct mx_tensor_result *result;
    struct mx_work_context work;
    bool (*check)(struct mx_work_context work, void *candidate, struct mx_check_scope scope,
                  struct mx_tensor_statistics *statistics);
    /* A candidate is checked on presample_region, then sample_region, then confirmation_region. */
    struct mx_region sample_region;       /* starts at the first mismatch */
    struct mx_region confirmation_region; /* the whole tensor, or a part of a large one */
    struct mx_region presample_region;    /* a few outputs of sample_region; may be empty */
    bool is_explained;     /* one cause explains every mismatch, which ends the search */
    bool has_lane_fault;   /* a cause that the solver would only word less well */
    bool expects_nans;     /* a candidate may pass although all its outputs are NaN or Inf */
    bool must_explain_all; /* otherwise half of the mismatches are enough */
    int confirmation_count;
    bool lacks_evidence; /* the mismatches are too few to select the current candidates */
    struct mx_tensor_statistics statistics; /* of the last check */
};

/* Returns the region that starts at `row` and `column`, moved up or narrowed to fit its matrix. */
struct mx_region mx_get_clamped_region(const struct mx_tensor_statistics *statistics, size_t row,
                                       size_t column, size_t row_count, size_t column_count);

/* Returns true if `candidate` was added as a cause, with the formatted text. */
bool mx_try_cause(struct mx_tensor_cause_search *search, void *candidate, const char *kind,
                  const char *format, ...) MX_PRINTF(4);

/* A cause with an `unexplained_count` of 0 replaces those before it. */
void mx_tensor_result_add_cause(struct mx_tensor_result *result, const char *kind,
                                uint64_t tested_count, uint64_t unexplained_count, const char *text,
                                bool is_ambiguous);

/*
 * Replaces the causes by the faults of `solution`, unless it is empty or a cause leaves a smaller
 * share unexplained. Returns true if it did.
 */
bool mx_adopt_solution(struct mx_tensor_cause_search *search,
                       const struct mx_fault_solution *solution);

/* A lower bound on the number of different magnitudes among a GEMM's finite wrong outputs. */
static inline int mx_count_distinct_failures(const struct mx_tensor_statistics *statistics)
{
    int count = 0;
    for (size_t i = 0; i < MX_ARRAY_SIZE(statistics->value_hashes); i++)
        count += __builtin_popcountll(statistics->value_hashes[i]);
    return count;
}

/* Each tries a family of a GEMM's candidates that are about precision. */
void mx_try_stores(struct mx_tensor_cause_search *search, const struct mx_product_check *check);
void mx_try_precisions(struct mx_tensor_cause_search *search, const struct mx_product_check *check);
void mx_try_widths(struct mx_tensor_cause_search *search, const struct mx_product_check *check);

/* Sets `is_ambiguous` of the cause that was added last. */
void mx_set_cause_ambiguous(struct mx_tensor_cause_search *search, bool is_ambiguous);

/* Unless terms cancel, to sums of both signs, directed rounding resembles a constant factor. */
bool mx_has_cancellation(const struct mx_tensor_cause_search *search);

/* Adds a cause if dropping or doubling one range of lanes explains every stored mismatch. */
[[nodiscard]] bool mx_find_lane_fault(struct mx_tensor_cause_search *search,
                                      const struct mx_product_check *check,
                                      struct mxref_error *error);

/* Tries the common GEMM faults on the mismatches in `result->statistics`. */
[[nodiscard]] bool mx_find_product_causes(struct mx_tensor_result *result,
                                          struct mx_work_context work,
                                          const struct mx_product_check *check,
                                          struct mxref_error *error);

/* Whether a GEMM's mismatches can support a cause with `parameter_count` fitted parameters. */
bool mx_has_enough_evidence(const struct mx_tensor_result *result, size_t parameter_count);

#endif
