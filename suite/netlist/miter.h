/* Miters, which compare a mutant with the original, and their solutions. */
#ifndef SUITE_NETLIST_MITER_H
#define SUITE_NETLIST_MITER_H

#include "netlist/abc.h"
#include "netlist/unit.h"

struct miter_context {
    struct unit *unit;
    int timeout_seconds; /* of each call of the solver */
};

/* Searches all sections for a case whose answers differ; with ignores_nan, unless both are NaN. */
enum solver_status find_difference(const struct miter_context *context, size_t mutant_number,
                                   bool ignores_nan, struct test_case *solution);

/*
 * Searches for a difference that the rules are unlikely to permit. It varies the scales, the
 * addend, and the lanes in which `sparse_case` has a non-zero element; the other lanes are zero.
 */
enum solver_status find_large_difference(const struct miter_context *context, size_t mutant_number,
                                         const struct test_case *sparse_case,
                                         struct test_case *solution);

#endif
