/*
 * Reads and applies waivers: failures that a user has accepted. The manual defines the file format.
 */
#ifndef MX_DIAGNOSE_WAIVERS_H
#define MX_DIAGNOSE_WAIVERS_H

#include "diagnose/attribution.h"
#include "diagnose/observation_log.h"
#include "result/result.h"

struct mx_waiver {
    enum : int {
        MX_WAIVE_FAULT,
        MX_WAIVE_FAMILY,
        MX_WAIVE_CASE
    } kind;
    struct mx_mutant mutant;
    struct mx_case_origin origin; /* a family name or a case location */
    bool has_operation;           /* with the next two, selects the sections covered */
    enum mx_operation operation;
    struct mx_keys keys;
};

/* Empty when zeroed. items[i] corresponds to result->waivers[i]. */
struct mx_waivers {
    struct mx_waiver *items;
    struct mx_run_result *result;

    /* State for the current section. */
    const struct mx_section *section;
    size_t *applicable, applicable_count; /* indices of its family and case waivers */
    struct mx_attribution attribution;
};

/* Do not move the structure; free it even on failure. */
[[nodiscard]] bool mx_waivers_read(struct mx_waivers *waivers, const char *path,
                                   struct mx_run_result *result, struct mxref_error *error);
void mx_waivers_free(struct mx_waivers *waivers);

/* Sets waivers->attribution.fault_set and result->waived to the faults that cover the section. */
[[nodiscard]] bool mx_waivers_select_section(struct mx_waivers *waivers,
                                             struct mx_section_result *result,
                                             struct mxref_error *error);

/* Whether the last attributed answer fails, and the faults reproduce every mismatched field. */
bool mx_can_waive_answer(struct mx_attribution *attribution);

/* Counts the waived failures as waived instead of failed, and updates their `roles`. */
[[nodiscard]] bool mx_waivers_apply(struct mx_waivers *waivers, struct mx_section_result *section,
                                    const struct mx_checked_batch *checked_batch, uint8_t *roles,
                                    struct mxref_error *error);

#endif
