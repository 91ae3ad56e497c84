/* Compares one answer, field by field, with the prediction of a fault set. */
#ifndef MX_DIAGNOSE_OBSERVATION_H
#define MX_DIAGNOSE_OBSERVATION_H

#include "diagnose/answer_fields.h"
#include "fault/injector.h"
#include "result/cause.h"

struct mx_observation {
    struct mx_case_context context;
    struct mx_batch actual;   /* one row */
    struct mx_batch expected; /* the model's row under the DUT's scale */
    uint8_t *mismatch_mask;   /* for each field */
    bool has_failed;
    bool is_unconstrained;  /* any answer would pass */
    bool has_checked_lanes; /* false if the scale makes the lanes meaningless */
    bool has_model_codes;   /* the lanes mismatch only because their scale does */
};

enum mx_field_state : uint8_t {
    MX_FIELD_AGREED,       /* correct, as predicted */
    MX_FIELD_EXPLAINED,    /* a mismatch, as predicted */
    MX_FIELD_UNEXPLAINED,  /* a mismatch, but predicted correct */
    MX_FIELD_MISPREDICTED, /* a mismatch, but not the predicted one */
    MX_FIELD_CONTRADICTED, /* correct, but predicted to mismatch */
    MX_FIELD_STATE_COUNT
};

#define MX_STATE_BIT(name) (1U << MX_FIELD_##name)

constexpr unsigned MX_PREDICTION_ERROR_STATES =
    MX_STATE_BIT(UNEXPLAINED) | MX_STATE_BIT(MISPREDICTED) | MX_STATE_BIT(CONTRADICTED);

static inline bool mx_is_prediction_error(enum mx_field_state state)
{
    return state > MX_FIELD_EXPLAINED;
}

/* Predicts answers under the fault set of `injector`. */
struct mx_predictor {
    struct mx_fault_injector injector;
    uint8_t *states;          /* of each field, after mx_classify_fields */
    size_t field_check_count; /* single-field checks, which callers count as work */

    struct mx_fault_injector fault_free_injector;
    struct mx_checker checker;
    struct mx_batch scratch;
    void *memory;
};

/* Do not move the structure; free it even on failure. */
[[nodiscard]] bool mx_predictor_init(struct mx_predictor *predictor,
                                     const struct mx_section *section, struct mxref_error *error);
void mx_predictor_free(struct mx_predictor *predictor);

/* Returns the size of mx_build_observation's `memory`, a multiple of sizeof(uint64_t). */
size_t mx_get_observation_size(const struct mx_section *section);

/*
 * Checks the one-row batch `actual`. The result points into `memory` and into the arguments' rows.
 */
struct mx_observation mx_build_observation(struct mx_predictor *predictor,
                                           const struct mx_case_context *context,
                                           const struct mx_batch *actual, void *memory);

/*
 * Sets predictor->states, and returns the MX_STATE_BIT of each state that occurs. If the scale is
 * mispredicted, the lanes are MX_FIELD_AGREED.
 */
unsigned mx_classify_fields(struct mx_predictor *predictor,
                            const struct mx_observation *observation);

/*
 * Whether the expected answer fails once `field` is replaced by `code`. A field wider than 64 bits
 * takes its high words from `source`.
 */
bool mx_fails_with_code(struct mx_predictor *predictor, const struct mx_observation *observation,
                        size_t field, uint64_t code, const struct mx_batch *source,
                        struct mx_check_result *check_result);

/* The value of a lane of the result, which may be fixed-point. */
double mx_get_result_value(const struct mx_batch *row, size_t lane);

/* The size of a mismatched field's error. */
enum mx_error_size mx_get_field_error_size(const struct mx_observation *observation, size_t field);

/* Returns the check result of one mismatched field, with the rule that it violates. */
struct mx_check_result mx_check_observed_field(struct mx_predictor *predictor,
                                               const struct mx_observation *observation,
                                               size_t field);

#endif
