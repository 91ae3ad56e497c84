/* Attributes each mismatched field of an answer to the mutants of a fault set that cause it. */
#ifndef MX_DIAGNOSE_ATTRIBUTION_H
#define MX_DIAGNOSE_ATTRIBUTION_H

#include "diagnose/observation.h"

/* A cause mask has a bit for each mutant, and this bit for an unknown cause. */
constexpr int MX_UNKNOWN_CAUSE_BIT = MX_MAX_MUTANTS;

struct mx_attribution {
    struct mx_fault_set fault_set;
    unsigned excluded_mask; /* mutants that are disabled but keep their indices */

    /* Results for the last answer that was attributed. */
    struct mx_observation observation;
    unsigned *field_cause_masks; /* for each field */
    unsigned cause_mask;         /* the union of field_cause_masks */
    unsigned refuted_mask;       /* mutants that predict a mismatch in a correct field */
    unsigned mispredicting_mask; /* mutants that predict another mismatch than a field has */

    struct mx_predictor predictor;
    uint8_t *states; /* of each field, with all enabled mutants injected */
    void *memory;
};

/* Starts with an empty fault set. Do not move the structure; free it even on failure. */
[[nodiscard]] bool mx_attribution_init(struct mx_attribution *attribution,
                                       const struct mx_section *section, struct mxref_error *error);
void mx_attribution_free(struct mx_attribution *attribution);

/* Attributes one answer, and returns the number of simulations that this took. */
size_t mx_attribute_mismatches(struct mx_attribution *attribution,
                               const struct mx_case_context *context,
                               const struct mx_batch *actual);

/* Likewise, but excludes the mutants that the answer refutes, and repeats without them. */
size_t mx_attribute_and_exclude_refuted(struct mx_attribution *attribution,
                                        const struct mx_case_context *context,
                                        const struct mx_batch *actual);

static inline bool mx_attribution_has_mutants(const struct mx_attribution *attribution)
{
    return attribution->excluded_mask + 1 != 1U << attribution->fault_set.count;
}

/*
 * Under an expected NaN scale, element codes are unchecked. Returns whether the mutants also
 * reproduce the values of the last answer's codes for its finite inputs.
 */
bool mx_can_explain_nan_block_codes(struct mx_attribution *attribution);

/*
 * Among the fields with `cause_bit`, of which one must exist: the scale, or the worst lane. A lane
 * with no other cause is preferred.
 */
size_t mx_find_attributed_field(const struct mx_attribution *attribution, size_t cause_bit);

/* Fills `failure` from one field of the last answer. */
void mx_attribution_build_failure(struct mx_attribution *attribution, size_t field,
                                  struct mx_failure *failure);

#endif
