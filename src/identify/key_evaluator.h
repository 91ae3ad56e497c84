/* The key search's evaluator for identify: rechecks captured conversions under other keys. */
#ifndef MX_IDENTIFY_KEY_EVALUATOR_H
#define MX_IDENTIFY_KEY_EVALUATOR_H

#include "diagnose/capture.h"

constexpr int MX_MAX_COUNTEREXAMPLES = 24;

struct mx_key_evaluator {
    struct mx_capture capture;             /* borrowed */
    struct mx_section_evaluator *sections; /* one for each buffer of `capture` */
    /* Cases that failed earlier candidates, most recent first. They reject most later ones too. */
    struct mx_counterexample {
        size_t buffer_index, row;
    } counterexamples[MX_MAX_COUNTEREXAMPLES];
    size_t counterexample_count;
};

/* Call mx_key_evaluator_free even if this fails. */
[[nodiscard]] bool mx_key_evaluator_init(struct mx_key_evaluator *evaluator,
                                         const struct mx_capture *capture, struct mx_engine engine,
                                         struct mxref_error *error);
void mx_key_evaluator_free(struct mx_key_evaluator *evaluator);

/* Whether the key has an effect on any section. */
bool mx_is_conversion_key_effective(const struct mx_key_evaluator *evaluator,
                                    const struct mx_key *key);

/* In the functions below, `keys` override each section's keys, as a profile does. */

/* Whether `keys` are valid for every section. */
bool mx_can_apply_conversion_keys(struct mx_key_evaluator *evaluator, const struct mx_keys *keys);

/* Whether `keys` are valid and every answer passes. */
bool mx_is_conversion_match(struct mx_key_evaluator *evaluator, const struct mx_keys *keys);

/* Counts the failures among every `stride`-th answer. It may stop at any count above `limit`. */
uint64_t mx_count_conversion_mismatches(struct mx_key_evaluator *evaluator,
                                        const struct mx_keys *keys, size_t stride, uint64_t limit);

/* Returns a bit for each enum mx_choice that some answer exercises. `keys` must be a match. */
uint32_t mx_get_conversion_choices(struct mx_key_evaluator *evaluator, const struct mx_keys *keys);

#endif
