/* Inference of keys from captured answers. */
#ifndef MX_IDENTIFY_INFERENCE_H
#define MX_IDENTIFY_INFERENCE_H

#include "gen/gen.h"
#include "identify/threshold.h"

constexpr int MX_MAX_SECTION_INFERENCES = 48;

struct mx_inferred_keys {
    bool is_match;
    struct mx_keys keys; /* the matching keys or, unless is_match, the nearest miss */
    uint64_t answer_count;
    uint64_t unexplained_count; /* answers that fail under the nearest miss */
    struct mx_undetermined_key {
        const struct mx_key *key;
        char values[200]; /* those that match, with the other keys unchanged */
    } undetermined[64];
    size_t undetermined_count;

    /* For dot. */
    uint64_t held_out_count; /* answers used only to confirm the match */
    uint32_t preset_mask;    /* a bit for each preset that gives the same answers */

    /* For the conversions. */
    struct mx_keys
        per_section_keys;     /* the given keys are those that the DUT reads from each @ line */
    uint32_t unpinned_mask;   /* a bit for each enum mx_choice that no key pins */
    bool is_threshold_coarse; /* more probes would narrow `thresholds` */
    struct mx_threshold_range thresholds; /* consistent with the answers */
    struct mx_section_inference {
        const struct mx_section *section;
        bool is_match;
        struct mx_keys keys;
    } sections[MX_MAX_SECTION_INFERENCES]; /* inferred singly, if no keys match them all */
    size_t section_count;
};

/* `capture` has at least one answer, all of one operation. Finding no match is not a failure. */
[[nodiscard]] bool mx_identify_dot(struct mx_inferred_keys *inferred,
                                   const struct mx_capture *capture, struct mx_engine engine,
                                   struct mxref_error *error);
[[nodiscard]] bool mx_identify_conversion(struct mx_inferred_keys *inferred,
                                          const struct mx_capture *capture, struct mx_engine engine,
                                          struct mxref_error *error);

/* Records a key that the answers do not determine, with `text` to describe its values. */
struct mx_undetermined_key *mx_add_undetermined_key(struct mx_inferred_keys *inferred,
                                                    const struct mx_key *key, const char *text);

/* Likewise, listing each values[i] for which is_match[i]. Consecutive numbers become ranges. */
void mx_add_undetermined_values(struct mx_inferred_keys *inferred, const struct mx_key *key,
                                const int *values, size_t count, const bool *is_match);

#endif
