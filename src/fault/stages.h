/* Applies the mutants of one stage to a fault site. */
#ifndef MX_FAULT_STAGES_H
#define MX_FAULT_STAGES_H

#include "fault/injector_state.h"

#define MX_STAGE_BIT(stage) (1U << MX_STAGE_##stage)

/* False only if no mutant affects `lane` at any stage in `stage_mask`. */
static inline bool mx_injector_can_affect_lane(const struct mx_fault_injector *injector,
                                               unsigned stage_mask, size_t lane)
{
    return injector->all_lane_stage_mask & stage_mask ||
           (injector->stage_mask & stage_mask && mx_lane_set_has_lane(&injector->lanes, lane));
}

static inline struct mx_fault_site mx_make_fault_site(const struct mx_fault_injector *injector,
                                                      enum mx_port_id port, size_t lane)
{
    const struct mx_batch *previous = &injector->context->previous;
    return (struct mx_fault_site){.section = injector->row.section,
                                  .type = injector->row.section->ports[port].type,
                                  .port = port,
                                  .lane = lane,
                                  .previous = previous->row_count ? previous : nullptr};
}

/* Applies each mutant of `stage`. Returns whether any of them changed `site`. */
bool mx_inject_faults(struct mx_fault_injector *injector, enum mx_fault_stage stage,
                      struct mx_fault_site *site);

#endif
