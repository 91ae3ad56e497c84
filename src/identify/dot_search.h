/* Local search for the accumulator parameters that reproduce a DUT's dot products. */
#ifndef MX_IDENTIFY_DOT_SEARCH_H
#define MX_IDENTIFY_DOT_SEARCH_H

#include "base/random.h"
#include "identify/dot_evaluator.h"

/*
 * Changes `keys` until they match every probe or the work limit is reached, and leaves the best
 * keys found. Fails only if memory runs out.
 */
[[nodiscard]] bool mx_search_parameters(struct mx_keys *keys, struct mx_dot_evaluator *evaluator,
                                        const struct mx_dot_sample *probes,
                                        struct mxref_error *error);

/* The neighbours of a parameter set. */
struct mx_move_list {
    struct mx_move {
        struct mx_keys keys;
        int64_t gain;
        size_t rank; /* breaks ties in favour of the simpler accumulator */
    } *items;
    size_t count;
};

/* In order of increasing cost to evaluate. */
enum mx_move_kind : int {
    MX_MOVE_ONE_PARAMETER,
    MX_MOVE_STRUCTURE,
    MX_MOVE_PARAMETER_PAIR
};

/* Replaces `moves` by the neighbours of `keys`. Some of them may be invalid combinations. */
[[nodiscard]] bool mx_list_moves(struct mx_move_list *moves, const struct mx_keys *keys,
                                 const struct mx_dot_evaluator *evaluator, enum mx_move_kind kind,
                                 struct mxref_error *error);

/* For a restart: gives about half of the parameters a random or the default value. */
void mx_randomize_parameters(struct mx_keys *keys, struct mx_dot_evaluator *evaluator,
                             struct mx_random *random);

#endif
