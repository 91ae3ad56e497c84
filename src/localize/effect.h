/* Solves for the effect of a fault: the wrong answer as a function of the right one or the inputs.
 */
#ifndef MX_LOCALIZE_EFFECT_H
#define MX_LOCALIZE_EFFECT_H

#include "localize/case_sample.h"
#include "localize/dot_terms.h"

struct mx_failed_field {
    uint32_t case_index, lane;
};

struct mx_effect_search {
    const struct mx_case_sample *sample;
    enum mx_port_id port;
    const struct mx_failed_field *fields; /* in the order of their cases */
    size_t field_count;

    /* The best effect so far. */
    char text[256];        /* a predicate of "the answer", such as "has the opposite sign" */
    size_t match_count;    /* the fields of which it is true */
    bool uses_other_input; /* from another index or case */
    bool is_inexact;       /* it gives only the size or the direction of the error */
};

/* Whether `match_count` is a majority, and clearly above that of the earlier, simpler effects. */
bool mx_is_better_effect(const struct mx_effect_search *search, size_t match_count);

/* Whether the effect is true of nearly all the fields. */
bool mx_is_common_effect(const struct mx_effect_search *search);

/* Keeps the effect if it is better. Returns whether it did. */
bool mx_propose_effect(struct mx_effect_search *search, size_t match_count, const char *format, ...)
    MX_PRINTF(3);

/* The right and the wrong answer of a dot product, or of one dequantized lane. */
struct mx_sum_pair {
    double expected, actual;
    double store_error; /* the ulp of `actual` */
};
struct mx_sum_pair mx_get_sum_pair(const struct mx_marked_case *marked_case, size_t lane);

/* Loads the terms of the search's failed field `index`, and returns its answers. */
struct mx_sum_pair mx_load_failed_dot(const struct mx_effect_search *search, size_t index,
                                      struct mx_decoded_dot *terms);

/*
 * Whether `predicted` is much nearer to the wrong answer than the right answer is, and within the
 * rounding error of terms whose magnitudes sum to `magnitude`.
 */
bool mx_is_matching_sum(struct mx_sum_pair pair, double predicted, double magnitude);

/* The searches. Each proposes effects of one kind. */

/*
 * code_effects.c: a constant, a sign, a factor, an offset or a bit; or, unless `is_exact`, the size
 * or the direction of the error.
 */
[[nodiscard]] bool mx_search_code_effects(struct mx_effect_search *search, bool is_exact,
                                          struct mxref_error *error);

/* input_effects.c: the right answer for a stale, ignored or exchanged input. */
[[nodiscard]] bool mx_search_input_effects(struct mx_effect_search *search,
                                           struct mxref_error *error);

/* term_effects.c: a sum with some terms omitted, negated or shifted. */
[[nodiscard]] bool mx_search_term_effects(struct mx_effect_search *search,
                                          struct mxref_error *error);

/* datapath_effects.c: an intermediate value with too few bits, or stale lanes in a short block. */
[[nodiscard]] bool mx_search_datapath_effects(struct mx_effect_search *search,
                                              struct mxref_error *error);

/* partial_sums.c: sums of adjacent products that saturate or wrap. */
[[nodiscard]] bool mx_search_overflow_effects(struct mx_effect_search *search,
                                              struct mxref_error *error);

/* lane_scale_effects.c: some lanes of each block under the scales of an adjacent block. */
[[nodiscard]] bool mx_search_lane_scale_effects(struct mx_effect_search *search,
                                                struct mxref_error *error);

/* bias_effects.c: an error of one sign, in proportion to a term, a scale or a count of terms. */
[[nodiscard]] bool mx_search_bias_effects(struct mx_effect_search *search,
                                          struct mxref_error *error);

/* scale_effects.c: a quantizer's elements under another scale than the one that it gave. */
void mx_search_scale_effects(struct mx_effect_search *search);

/* index_effects.c: an element or a scale from another lane or block. */
[[nodiscard]] bool mx_search_index_effects(struct mx_effect_search *search,
                                           struct mxref_error *error);

#endif
