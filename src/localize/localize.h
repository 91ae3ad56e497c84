/*
 * Describes failures that no known fault explains: their effect, and the conditions that separate
 * them from the cases that pass.
 *
 *   case_sample.c   retains a bounded sample of the marked cases
 *   *features.c     compute a row of feature_table.c for each output field
 *   learner.c       finds the conditions, which condition.c prints
 *   common_tests.c  finds one for failures that are too few, from several sections
 *   *_effects.c     solve for the wrong answers, by the criteria of effect.c
 */
#ifndef MX_LOCALIZE_LOCALIZE_H
#define MX_LOCALIZE_LOCALIZE_H

#include "localize/case_sample.h"
#include "localize/common_tests.h"

/* Describes the failed fields of the output `port`. `description` and `tests` must be zeroed. */
[[nodiscard]] bool mx_localize_failures(const struct mx_case_sample *sample, enum mx_port_id port,
                                        struct mx_localization *description,
                                        struct mx_common_tests *tests, struct mxref_error *error);

/* Sets `*is_common` to whether one exact effect holds for nearly all failed fields of `port`. */
[[nodiscard]] bool mx_check_common_effect(const struct mx_case_sample *sample, enum mx_port_id port,
                                          bool *is_common, struct mxref_error *error);

#endif
