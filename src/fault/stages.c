/* Applies the mutants of one stage to a fault site. */
#include "fault/stages.h"

static bool is_site_excluded(const struct mx_mutant *mutant, const struct mx_fault_site *site)
{
    bool is_operand_b = site->port == MX_Y || site->port == MX_Y_SCALE || site->port == MX_Y_TENSOR;
    return !mx_mutant_has_lane(mutant, site->lane) ||
           mutant->filter == (site->x.is_negative ? MX_FILTER_POSITIVE : MX_FILTER_NEGATIVE) ||
           mutant->filter == (is_operand_b ? MX_FILTER_OPERAND_A : MX_FILTER_OPERAND_B);
}

bool mx_inject_faults(struct mx_fault_injector *injector, enum mx_fault_stage stage,
                      struct mx_fault_site *site)
{
    const struct mx_fault_set *fault_set = &injector->fault_set;
    bool has_changed = false;
    for (size_t i = 0; injector->stage_mask >> stage & 1 && i < fault_set->count; i++) {
        const struct mx_mutant *mutant = &fault_set->mutants[i];
        if (mutant->fault->stage != stage || is_site_excluded(mutant, site))
            continue;
        const struct mx_float x = site->x, factor = site->factors[0],
                              second_factor = site->factors[1];
        uint64_t code = site->code;
        site->changed_term_count = 0;
        site->parameter =
            mutant->fault->parameter ? mutant->parameter : mutant->fault->fixed_parameter;
        mutant->fault->inject(site);
        if (code == site->code && !site->changed_term_count && mx_float_is_identical(x, site->x) &&
            mx_float_is_identical(factor, site->factors[0]) &&
            mx_float_is_identical(second_factor, site->factors[1]))
            continue;
        has_changed = true;
        injector->active_flags |= mutant->fault->flags;
        if (i + 1 == fault_set->count)
            mx_lane_set_add(&injector->changed_lanes, site->lane);
    }
    return has_changed;
}
