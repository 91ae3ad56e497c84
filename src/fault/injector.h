/* Simulates an implementation that has a set of known faults. */
#ifndef MX_FAULT_INJECTOR_H
#define MX_FAULT_INJECTOR_H

#include "fault/injector_state.h"
#include "fault/widening.h"

struct mx_fault_set mx_fault_set_copy_without(const struct mx_fault_set *fault_set, size_t index);

/* The context of `row` in a batch with the model's outputs; `row` - 1 is the previous case. */
struct mx_case_context mx_get_case_context(const struct mx_batch *model, size_t row);

/* `injector` must not move, and must be freed even on failure. */
[[nodiscard]] bool mx_injector_init(struct mx_fault_injector *injector,
                                    const struct mx_section *section, struct mxref_error *error);
void mx_injector_free(struct mx_fault_injector *injector);

/* The mutants must apply to the section. Returns false if their keys are invalid for it. */
bool mx_injector_set_faults(struct mx_fault_injector *injector,
                            const struct mx_fault_set *fault_set);

/*
 * Writes the faulty answer to injector->row. `actual` may be null; if it has another scale than the
 * simulation, the elements are quantized under that scale.
 */
void mx_injector_simulate(struct mx_fault_injector *injector, const struct mx_case_context *context,
                          const struct mx_batch *actual);

#endif
