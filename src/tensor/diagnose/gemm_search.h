/* The search for the set of faults under which the model gives a sample of a kernel's outputs. */
#ifndef MX_TENSOR_DIAGNOSE_GEMM_SEARCH_H
#define MX_TENSOR_DIAGNOSE_GEMM_SEARCH_H

#include "tensor/diagnose/evidence.h"
#include "tensor/diagnose/gemm_model.h"

constexpr size_t MX_MAX_OUTPUT_SAMPLES = 4096;

struct mx_output_sample {
    struct mx_index_sample position;
    bool is_failing;                 /* under the accepted faults */
    struct mx_prediction prediction; /* likewise */
    bool is_distinct; /* failing, informative, and no earlier sample has its magnitude */
};

/* The samples under a candidate. An error is a failing one that it misses, or a passing one that it
 * breaks. */
struct mx_fault_score {
    size_t fixed_count, missed_count, broken_count, outside_count;
    size_t nonfinite_count, zero_count, distinct_count; /* of the fixed */
    double evidence;                                    /* in bits, of the distinct ones */
};

struct mx_gemm_search {
    struct mx_gemm_model model;
    double max_cost;

    /* Failing and passing samples alternate, for as long as there are both. */
    struct mx_output_sample samples[MX_MAX_OUTPUT_SAMPLES];
    size_t sample_count, failing_count;
    /* The information in which of the failing samples are NaN or Inf, and which are zero. */
    double nonfinite_bits, zero_bits;
    size_t candidate_count; /* that have been tried */

    /* The accepted faults, and any that the current candidates are tried together with. */
    struct mx_gemm_fault_set faults;
    struct mx_gemm_fault_set best; /* the accepted faults and the best candidate; or empty */
    struct mx_fault_score best_score;
    double solved_cost; /* the model's cost when `best` was found */
    /* Each explains every sample, or is empty. */
    struct mx_gemm_fault_set alternative; /* is unrelated to `best` */
    struct mx_gemm_fault_set unproven;    /* is the first with too little evidence */

    struct mx_least_squares system;
    struct mx_fault_solution localization; /* what is known if no fault fits */
};

void mx_draw_output_samples(struct mx_gemm_search *search);

/* Predicts each sample under `search->faults`, and moves an informative failing one first. */
void mx_classify_output_samples(struct mx_gemm_search *search);

/* True once a candidate explains every sample and has no alternative to find, or at the cost limit.
 */
bool mx_is_search_done(const struct mx_gemm_search *search);

/* Scores `fault` together with `search->faults`, and keeps the set if it is the best. */
void mx_try_gemm_fault(struct mx_gemm_search *search, const struct mx_gemm_fault *fault);

/* Whether each operand of `fault` can have a fault of its kind, and has none yet. */
bool mx_is_fault_applicable(const struct mx_gemm_search *search, const struct mx_gemm_fault *fault);

/* Each tries one family of candidates. */
void mx_try_decoding_rules(struct mx_gemm_search *search);
void mx_try_lane_decoding_rules(struct mx_gemm_search *search);
void mx_try_arithmetic_faults(struct mx_gemm_search *search);
void mx_try_addend_factors(struct mx_gemm_search *search);
void mx_try_fixed_scales(struct mx_gemm_search *search);
void mx_try_rounded_slices(struct mx_gemm_search *search);
void mx_try_local_indices(struct mx_gemm_search *search);
void mx_try_scale_layouts(struct mx_gemm_search *search);
void mx_try_index_steps(struct mx_gemm_search *search, enum mx_gemm_fault_kind kind);
void mx_solve_store_index(struct mx_gemm_search *search);
void mx_solve_scale_index(struct mx_gemm_search *search);
void mx_solve_table(struct mx_gemm_search *search, enum mx_gemm_fault_kind kind);

/* Returns false as soon as `set` is unlikely to fit, or its penalty reaches `max_penalty`. */
bool mx_score_gemm_faults(struct mx_gemm_search *search, const struct mx_gemm_fault_set *set,
                          size_t max_penalty, struct mx_fault_score *score);

/* Sets `search->localization` from what the wrong outputs hold, if they have that in common. */
void mx_localize_outputs(struct mx_gemm_search *search);

/* Sets `search->localization`, and returns true, if the wrong outputs used other rows' scales. */
bool mx_localize_scale_rows(struct mx_gemm_search *search);

/* Above this K, the first error drops a candidate, or the search would reach few of them. */
constexpr size_t MX_MAX_TOLERANT_LENGTH = 1 << 14;

#endif
