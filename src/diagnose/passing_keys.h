/* Finds other keys under which all or most answers of a failing section would pass. */
#ifndef MX_DIAGNOSE_PASSING_KEYS_H
#define MX_DIAGNOSE_PASSING_KEYS_H

#include "diagnose/observation_log.h"

constexpr size_t MX_MAX_KEY_CANDIDATES = 12;

/* The key changes that pass every answer so far, in order of increasing change count. */
struct mx_key_candidates {
    struct mx_key_candidate {
        struct mx_keys changes;
        struct mx_section section; /* with `changes` applied */
    } items[MX_MAX_KEY_CANDIDATES];
    size_t count;
    struct mx_key_candidate nearest; /* if changes.given: most failures pass under it */
    uint64_t nearest_failure_count;
};

/* `log` must contain a failure. */
[[nodiscard]] bool mx_key_candidates_find(struct mx_key_candidates *candidates,
                                          const struct mx_observation_log *log,
                                          struct mxref_error *error);

/* Sets `nearest`, if some keys leave at most a quarter as many failures as `log` has. */
[[nodiscard]] bool mx_key_candidates_find_nearest(struct mx_key_candidates *candidates,
                                                  const struct mx_observation_log *log,
                                                  struct mxref_error *error);

/* Keeps the candidates that also pass `actual`, and counts its failures under `nearest`. `roles`
 * has an enum mx_case_role for each row. */
[[nodiscard]] bool mx_key_candidates_filter(struct mx_key_candidates *candidates,
                                            const struct mx_batch *actual, const uint8_t *roles,
                                            struct mxref_error *error);

#endif
