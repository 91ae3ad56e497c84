/* Retains the checked cases of one section until they are analyzed. */
#ifndef MX_DIAGNOSE_OBSERVATION_LOG_H
#define MX_DIAGNOSE_OBSERVATION_LOG_H

#include "diagnose/batch_buffer.h"
#include "fault/injector.h"
#include "result/cause.h"

enum mx_case_role : uint8_t {
    MX_ROLE_PASSED,
    MX_ROLE_FAILED,
    MX_ROLE_WAIVED_FAULT, /* analyzed, but not counted as a failure */
    MX_ROLE_CONTEXT,      /* not analyzed; kept as the predecessor of the next row */
    MX_ROLE_GAP           /* a placeholder for an unknown predecessor */
};

static inline bool mx_is_observation_role(uint8_t role)
{
    return role <= MX_ROLE_WAIVED_FAULT;
}

/* The batch that was just checked. */
struct mx_checked_batch {
    const struct mx_cases *cases;
    struct mx_batch model, actual;
    const uint8_t *roles;     /* an enum mx_case_role for each row */
    struct mx_batch previous; /* the predecessor of row 0, as in mx_case_context */
    const struct mx_section *previous_section;
};

struct mx_case_context mx_checked_batch_get_context(const struct mx_checked_batch *checked_batch,
                                                    size_t row);

struct mx_observation_log {
    struct mx_batch_buffer model;
    struct mx_batch_buffer actual;  /* owns the outputs, and shares the inputs of `model` */
    uint8_t *roles;                 /* an enum mx_case_role for each row */
    struct mx_case_origin *origins; /* of the failed rows, in order */
    size_t failure_count;
    struct mx_section_switch {
        size_t row;
        const struct mx_section *previous_section;
    } *section_switches; /* the rows that follow another section's case, in order */
    size_t section_switch_count;
};

void mx_observation_log_init(struct mx_observation_log *log, const struct mx_section *section);

/* `is_contiguous`: the batch directly follows the last one that was added. */
[[nodiscard]] bool mx_observation_log_add(struct mx_observation_log *log,
                                          const struct mx_checked_batch *checked_batch,
                                          bool is_contiguous, struct mxref_error *error);

struct mx_case_context mx_observation_log_get_context(const struct mx_observation_log *log,
                                                      size_t row);

/* Returns the bytes in use. */
size_t mx_observation_log_get_size(const struct mx_observation_log *log);

/* Whether the log has over `max_bytes`, and more than the smoke level of a section with long cases.
 */
bool mx_observation_log_is_full(const struct mx_observation_log *log, size_t max_bytes);

/* Frees the log's memory, and leaves it empty. */
void mx_observation_log_clear(struct mx_observation_log *log);

#endif
