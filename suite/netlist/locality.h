/* Analysis of the logic around a mutation. */
#ifndef SUITE_NETLIST_LOCALITY_H
#define SUITE_NETLIST_LOCALITY_H

#include "netlist/unit.h"

/* Whether a small miter proves the mutant equivalent. False means that this is unknown. */
bool is_locally_equivalent(struct unit *unit, size_t mutant_number);

/* Marks the lanes of `section` on which the mutated signal depends. */
void find_driving_lanes(struct unit *unit, size_t mutant_number, const struct unit_section *section,
                        bool is_lane_driving[MAX_FIELDS]);

#endif
