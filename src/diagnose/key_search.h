/*
 * Searches combinations of key values for the algorithm that a DUT implements. Diagnosis and
 * identify each supply a callback that evaluates one combination.
 */
#ifndef MX_DIAGNOSE_KEY_SEARCH_H
#define MX_DIAGNOSE_KEY_SEARCH_H

#include "format/keys.h"

constexpr size_t MX_MAX_KEY_AXES = 8;
constexpr size_t MX_MAX_AXIS_VALUES = 12;

/* An axis value that unsets the key, so that each section keeps its own value. */
constexpr int MX_AXIS_FROM_SECTION = -1;

/* Selects the keys and values of the candidate table, and their order. */
enum mx_key_search_kind {
    MX_KEY_SEARCH_DIAGNOSIS,
    MX_KEY_SEARCH_IDENTIFY,
    MX_KEY_SEARCH_KIND_COUNT
};

struct mx_axis_value {
    int value;
    int threshold; /* the `threshold` key to set with scale=threshold; 0 leaves it unchanged */
};

/* One key and its candidate values, in search order. */
struct mx_key_axis {
    const struct mx_key *key;
    struct mx_axis_value values[MX_MAX_AXIS_VALUES];
    size_t value_count;
};

struct mx_key_space {
    struct mx_key_axis axes[MX_MAX_KEY_AXES];
    size_t axis_count;
};

/* Returns true to keep a candidate. `change` gives `key`, and at most a threshold besides. */
typedef bool mx_key_filter(const void *context, const struct mx_key *key,
                           const struct mx_keys *change);

/* Lists the candidates that `filter` keeps. A key with none has no axis. */
struct mx_key_space mx_build_key_space(enum mx_key_search_kind kind, mx_key_filter *filter,
                                       const void *context);

void mx_key_axis_add_value(struct mx_key_axis *axis, int value);

/* `value` may be MX_AXIS_FROM_SECTION. */
struct mx_keys mx_keys_copy_with_value(struct mx_keys keys, const struct mx_key *key, int value);

/* Evaluates one combination, and returns true to stop the search there. */
typedef bool mx_key_visitor(void *context, const struct mx_keys *keys);

/*
 * Visits every combination that sets exactly `change_count` axes on top of `*keys`; the last axis
 * varies fastest. If `visit` stops the search, returns true and stores that combination in `*keys`.
 */
bool mx_search_keys(struct mx_keys *keys, const struct mx_key_space *space, size_t change_count,
                    mx_key_visitor *visit, void *context);

/* Returns the cost of one combination. It may stop at any cost above `limit`. */
typedef uint64_t mx_key_cost(void *context, const struct mx_keys *keys, uint64_t limit);

/* Coordinate descent from `start`: changes one axis at a time while that lowers the cost. */
struct mx_keys mx_minimize_key_cost(struct mx_keys start, const struct mx_key_space *space,
                                    mx_key_cost *compute_cost, void *context);

#endif
