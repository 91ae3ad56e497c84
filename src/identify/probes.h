/* Generates identify's probes. None depends on an answer, so an offline DUT can use them too. */
#ifndef MX_IDENTIFY_PROBES_H
#define MX_IDENTIFY_PROBES_H

#include "gen/gen.h"
#include "identify/threshold.h"

/* Plans the sections to probe; for dot, one pair of operands. Free it with mx_plan_free. */
[[nodiscard]] bool mx_plan_identify_probes(struct mx_plan *plan, struct mx_selection selection,
                                           struct mxref_error *error);

/* The significands of block maxima are spread over `thresholds`. `plan` must outlive the source. */
struct mx_source *mx_open_identify_source(const struct mx_plan *plan, uint64_t seed,
                                          struct mx_threshold_range thresholds,
                                          struct mxref_error *error);

#endif
