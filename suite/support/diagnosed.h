/* Answers with injected faults, and their diagnosis. */
#ifndef SUITE_DIAGNOSED_H
#define SUITE_DIAGNOSED_H

#include "diagnose/diagnosis.h"
#include "support/generated.h"

/* A copy of `cases` with the outputs that `faults` give. */
struct fixture *simulate_answers(const struct fixture *cases, const struct mx_fault_set *faults);

/* Checks and diagnoses `answers` into `result`, and returns the CPU time in seconds. */
double time_diagnosis(struct mx_run_result *result, const struct fixture *answers);

#endif
