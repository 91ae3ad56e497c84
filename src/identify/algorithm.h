/* The key search for a conversion's algorithm: the keys on which required output bits depend. */
#ifndef MX_IDENTIFY_ALGORITHM_H
#define MX_IDENTIFY_ALGORITHM_H

#include <string.h>

#include "diagnose/key_search.h"
#include "identify/key_evaluator.h"
#include "identify/threshold.h"

struct mx_algorithm_space {
    struct mx_key_space key_space;
    struct mx_threshold_range thresholds;
    struct mx_keys fixed_keys; /* in every candidate: each pin `any`, and the simplest threshold */
};

/* Returns the key that pins an implementation-defined choice, or nullptr. */
static inline const struct mx_key *mx_get_pin_key(const struct mx_choice_info *choice)
{
    return choice->pin_key ? mx_find_key_by_name(choice->pin_key, strlen(choice->pin_key))
                           : nullptr;
}

/* Lists the candidate values of each key that affects the evaluator's sections. */
struct mx_algorithm_space mx_list_algorithms(const struct mx_key_evaluator *evaluator);

/* Sets `*keys` to the first combination under which every answer passes; false if none does. */
bool mx_find_algorithm(struct mx_keys *keys, const struct mx_algorithm_space *algorithms,
                       struct mx_key_evaluator *evaluator);

/* Returns keys that locally minimize the failures in a sample of the `answer_count` answers. */
struct mx_keys mx_find_nearest_algorithm(const struct mx_algorithm_space *algorithms,
                                         struct mx_key_evaluator *evaluator, uint64_t answer_count);

#endif
