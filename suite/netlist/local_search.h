/* A random search near a case on which a mutant differs, for one on which it violates a rule. */
#ifndef SUITE_NETLIST_LOCAL_SEARCH_H
#define SUITE_NETLIST_LOCAL_SEARCH_H

#include "base/random.h"
#include "netlist/unit.h"

/* Whether the answer last checked in `row` is NaN, or has a NaN scale. */
bool is_answer_nan(const struct unit_section *section, size_t row);

/*
 * The mutant must differ from the original on `test_case`. Returns true with a case that the
 * checker rejects, or false with one that still differs and has few non-zero fields: such a sum has
 * a narrow interval, or is exact.
 */
bool search_near_case(struct unit *unit, const struct mutant_logic *logic, int round_count,
                      struct mx_random *random, struct test_case *test_case);

#endif
