/* The fault injector's stages for decode, dequantize and dot. */
#ifndef MX_FAULT_WIDENING_H
#define MX_FAULT_WIDENING_H

#include "fault/injector_state.h"

/* Recomputes each result that a fault from MX_STAGE_ELEMENT to MX_STAGE_VALUE changes. */
void mx_simulate_widening(struct mx_fault_injector *injector);

/*
 * A bound on the error of the section's own accumulator, before the rounding to `out`, for the dot
 * product just simulated.
 */
double mx_injector_get_sum_error_bound(struct mx_fault_injector *injector);

/* Whether a sum within that bound, which must be finite, can give `result` for `simulated`. */
bool mx_injector_can_give_result(struct mx_fault_injector *injector, double result,
                                 double simulated);

#endif
