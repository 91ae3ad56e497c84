/* The fault injector's state, which its stages share. */
#ifndef MX_FAULT_INJECTOR_STATE_H
#define MX_FAULT_INJECTOR_STATE_H

#include "fault/mutant.h"
#include "result/result.h"

constexpr int MX_MAX_MUTANTS = MX_MAX_WAIVED_FAULTS;

/* Mutants that are active together. */
struct mx_fault_set {
    size_t count;
    struct mx_mutant mutants[MX_MAX_MUTANTS];
};

/* One case, and the state that a device may retain from the previous one. */
struct mx_case_context {
    struct mx_batch model;    /* one row, with the model's outputs */
    struct mx_batch previous; /* likewise for the previous case; no rows if it is unknown */
    const struct mx_section *previous_section; /* that case's section, if it differs */
};

struct mx_fault_injector {
    const struct mx_section *section;
    struct mx_fault_set fault_set;
    unsigned stage_mask;          /* MX_STAGE_BIT of each mutant's stage */
    unsigned all_lane_stage_mask; /* likewise, of the mutants that affect all lanes */
    struct mx_lane_set lanes;     /* affected by the mutants that have a lane set */
    bool needs_previous;

    struct mx_fault_set key_faults; /* the cache key of `faulty_section`, which is slow to build */
    bool has_valid_keys;
    struct mx_section faulty_section, stale_section;

    /* The results of the last simulation. */
    struct mx_batch row;               /* the inputs as the faults leave them, and the answer */
    struct mx_batch before_bit_faults; /* the answer before faults in its output bits */
    struct mx_lane_set changed_lanes;  /* where the last mutant changed something */
    unsigned active_flags;             /* of the faults that changed something */
    bool uses_exact_sum;               /* the exact sum replaces a named accumulator's */
    bool needs_unknown_previous;       /* the answer depends on an unknown previous case */

    const struct mx_case_context *context;
    struct mx_batch scratch;
    struct mx_emu_term *terms; /* storage for an mx_dot_terms */
    void *memory[3];
};

#endif
