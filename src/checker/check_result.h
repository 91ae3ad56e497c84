/* The result of checking one case: its first mismatch, and the choices that apply. */
#ifndef MX_CHECKER_CHECK_RESULT_H
#define MX_CHECKER_CHECK_RESULT_H

#include "checker/rules.h"
#include "format/operations.h"

/* One output field: the model's value and that of the device under test (DUT). */
struct mx_field_comparison {
    enum mx_port_id port;
    size_t lane;
    uint64_t expected, actual; /* of a field over 64 bits, the low word */
};

struct mx_check_result {
    size_t mismatch_count; /* 0 if the answer passes */
    enum mx_rule rule;     /* the rule that first_mismatch violates */
    struct mx_field_comparison first_mismatch;

    bool can_skip;         /* the inputs are outside what the rules define */
    bool is_unconstrained; /* every answer passes */

    uint32_t choice_mask;    /* a bit for each enum mx_choice that applies to this case */
    uint32_t deviation_mask; /* the choices in which the answer differs from the model's */
    struct mx_field_comparison
        first_deviations[MX_CHOICE_COUNT]; /* by choice; see deviation_mask */
};

#endif
