/*
 * Infers the keys under which a DUT's answers equal the model's. identify.c runs the probes of
 * probes.c, and passes the answers to conversion.c or dot.c.
 */
#ifndef MX_IDENTIFY_IDENTIFY_H
#define MX_IDENTIFY_IDENTIFY_H

#include "gen/gen.h"
#include "identify/inference.h"

struct mx_identify_options {
    enum mx_operation operation;
    const struct mx_dut_options *dut;
    struct mx_engine engine;
};

/* Pass it zeroed, and free it even on failure. Finding no matching keys is not a failure. */
struct mx_identify_result {
    struct mx_inferred_keys inferred;
    struct mx_keys shape;     /* the shape keys that all answered sections have in common */
    struct mx_run_result run; /* owns the sections that `inferred` points to */
};

/* Infers keys from the answers to the cases of `source`, and closes it. */
[[nodiscard]] bool mx_identify_from_source(struct mx_identify_result *result,
                                           struct mx_source *source,
                                           const struct mx_identify_options *options,
                                           struct mxref_error *error);

/* Infers keys from the probes of `plan`. A live DUT is probed again to narrow `thresholds`. */
[[nodiscard]] bool mx_identify_from_probes(struct mx_identify_result *result,
                                           const struct mx_plan *plan, uint64_t seed,
                                           struct mx_threshold_range thresholds,
                                           const struct mx_identify_options *options,
                                           struct mxref_error *error);

void mx_identify_result_free(struct mx_identify_result *result);

#endif
