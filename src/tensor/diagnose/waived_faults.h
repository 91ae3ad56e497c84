/* Applies the `fault` waivers to the blocks or outputs of one tensor, on several threads. */
#ifndef MX_TENSOR_DIAGNOSE_WAIVED_FAULTS_H
#define MX_TENSOR_DIAGNOSE_WAIVED_FAULTS_H

#include <stdatomic.h>

#include "diagnose/waivers.h"

/* The waived faults that cover one tensor. A mask has a bit for each. */
struct mx_tensor_waivers {
    struct mx_section section;
    struct mx_fault_set fault_set;
    size_t waiver_indices[MX_MAX_MUTANTS];
    unsigned excluded_mask;   /* contradicted in an earlier pass over the tensor */
    atomic_uint refuted_mask; /* contradicted in this pass, whose counts are then void */
    _Atomic uint64_t case_counts[MX_MAX_MUTANTS];
};

/* Selects the faults of `file` that cover `section`. `file` may be null. */
[[nodiscard]] bool mx_tensor_waivers_init(struct mx_tensor_waivers *waivers,
                                          struct mx_waivers *file, const struct mx_section *section,
                                          struct mxref_error *error);

/*
 * Calls `check_tensor`, which gives every case to a matcher, until a pass contradicts no fault.
 * Then adds the use of each waiver to file->result.
 */
[[nodiscard]] bool
mx_tensor_waivers_apply(struct mx_tensor_waivers *waivers, const struct mx_waivers *file,
                        bool (*check_tensor)(void *context, struct mxref_error *error),
                        void *context, struct mxref_error *error);

/* The state of one thread. Empty if zeroed. */
struct mx_waiver_matcher {
    struct mx_tensor_waivers *waivers;
    struct mx_checker checker;
    struct mx_attribution attribution;
};

/* `section` is that of `waivers`, or of a short last block. Free `matcher` even on failure. */
[[nodiscard]] bool mx_waiver_matcher_init(struct mx_waiver_matcher *matcher,
                                          struct mx_tensor_waivers *waivers,
                                          const struct mx_section *section,
                                          struct mxref_error *error);
void mx_waiver_matcher_free(struct mx_waiver_matcher *matcher);

/* What the check of a GEMM knows about the permitted sums of one output. */
struct mx_output_bounds {
    double tolerance;   /* the largest error of a close output */
    bool has_one_store; /* under any one rounding, they all give the same result */
};

/*
 * Returns whether the one-row batch `actual` fails and is waived, and records the faults that it
 * contradicts. `bounds` is null for a block.
 */
bool mx_waive_case(struct mx_waiver_matcher *matcher, const struct mx_batch *actual,
                   const struct mx_output_bounds *bounds);

#endif
