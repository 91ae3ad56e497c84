/* A bounded, deterministic sample of one section's cases, with a mark for each output field. */
#ifndef MX_LOCALIZE_CASE_SAMPLE_H
#define MX_LOCALIZE_CASE_SAMPLE_H

#include "base/buffer.h"
#include "format/batch.h"

enum mx_field_mark : uint8_t {
    MX_MARK_PASSED,
    MX_MARK_FAILED,
    MX_MARK_EXPLAINED, /* a failure with a known cause */
    MX_MARK_EXCLUDED   /* on neither side of the comparison */
};

static inline bool mx_is_failure_mark(uint8_t mark)
{
    return mark == MX_MARK_FAILED || mark == MX_MARK_EXPLAINED;
}

/* Each batch has one row. Quantize's expected elements are those under the actual scale. */
struct mx_marked_case {
    struct mx_batch expected, actual; /* with the same inputs */
    struct mx_batch previous;         /* with its expected outputs; no rows if it is unknown */
    /* An enum mx_field_mark for each lane of an output port; nullptr if they all pass. */
    const uint8_t *marks[MX_PORT_COUNT];
};

/* Zeroed, with `section` set, it is empty. */
struct mx_case_sample {
    const struct mx_section *section;
    struct mx_reservoir {
        struct mx_buffer records;
        size_t count;
        uint64_t offered_count;
    } reservoirs[2]; /* of the cases without [0] and with [1] a failed field */
};

[[nodiscard]] bool mx_case_sample_add(struct mx_case_sample *sample,
                                      const struct mx_marked_case *marked_case,
                                      struct mxref_error *error);
void mx_case_sample_free(struct mx_case_sample *sample);

static inline size_t mx_case_sample_count_failures(const struct mx_case_sample *sample)
{
    return sample->reservoirs[true].count;
}

static inline size_t mx_case_sample_count_cases(const struct mx_case_sample *sample)
{
    return sample->reservoirs[false].count + sample->reservoirs[true].count;
}

/* Whether a failed case has `mark` in a field of `port`. */
bool mx_case_sample_has_mark(const struct mx_case_sample *sample, enum mx_port_id port,
                             enum mx_field_mark mark);

/* Replaces MX_MARK_EXPLAINED by MX_MARK_EXCLUDED. */
void mx_case_sample_exclude_explained(struct mx_case_sample *sample, enum mx_port_id port);

/* The failures come first. No output port's marks are nullptr. */
struct mx_marked_case mx_case_sample_get(const struct mx_case_sample *sample, size_t index);

#endif
