/* The checker: tests the outputs of one case against the conformance rules. */
#ifndef MX_CHECKER_CHECKER_H
#define MX_CHECKER_CHECKER_H

#include "checker/check_result.h"
#include "engine/engine.h"

struct mx_term;

/* Checks the batches of one section. Each thread needs its own. */
struct mx_checker {
    struct mx_engine engine;
    const struct mx_section *section;
    struct mx_batch expected; /* the inputs under test, with the model's outputs */
    struct mx_batch actual;   /* the same inputs, with the DUT's outputs */
    struct mx_term *terms;    /* scratch for one dot product */
    void *memory;             /* of the outputs of `expected` */
};

/* Prepares a zeroed or used checker for batches of up to `capacity` cases. */
[[nodiscard]] bool mx_checker_reset(struct mx_checker *checker, struct mx_engine engine,
                                    const struct mx_section *section, size_t capacity,
                                    struct mxref_error *error);
void mx_checker_free(struct mx_checker *checker);

/* Computes the expected outputs for `actual`, which must have the section's port layout. */
void mx_checker_load(struct mx_checker *checker, const struct mx_batch *actual);

/* Checks one row of the loaded batch. */
void mx_checker_check_answer(const struct mx_checker *checker, size_t row,
                             struct mx_check_result *result);

/* For diagnosis: checks a block's scale and `lane`, and may omit its other lanes. */
void mx_checker_check_lane(const struct mx_checker *checker, size_t row, size_t lane,
                           struct mx_check_result *result);

/* Checks the model's own outputs, to find the choices that apply to the case. */
void mx_checker_check_expected(const struct mx_checker *checker, size_t row,
                               struct mx_check_result *result);

#endif
