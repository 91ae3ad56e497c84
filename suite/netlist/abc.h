/* Runs ABC on one output of an and-inverter graph. */
#ifndef SUITE_NETLIST_ABC_H
#define SUITE_NETLIST_ABC_H

#include "netlist/aig.h"

enum solver_status {
    SATISFIABLE,
    UNSATISFIABLE,
    TIMED_OUT
};

/*
 * Searches for inputs that make `goal` true, for at most timeout_seconds of CPU time. is_cut is
 * as in aig_write_cone. A solution goes to input_values, by node, unless that is null.
 * Writes the files miter.aig and miter.solution in the current directory.
 */
enum solver_status solve_with_abc(const struct aig *aig, aig_literal goal, const bool *is_cut,
                                  int timeout_seconds, bool *input_values);

#endif
