/* The keys of the operations: their table, and a set of their values. */
#ifndef MX_FORMAT_KEYS_H
#define MX_FORMAT_KEYS_H

#include <limits.h>
#include <stdint.h>

#include "format/key_values.h"
#include "format/operations.h"
#include "format/types.h"

constexpr int MX_MAX_BLOCK = 65536;
constexpr int MX_MAX_LENGTH = 262144;
constexpr int MX_MAX_FIXED_BITS = 1024;
constexpr int MX_MAX_WIDTH = 60;

/* `threshold` counts in these units, so that its decimal spelling is exact. */
constexpr int MX_THRESHOLD_ONE = 1000000000;

/* out=fixedB.F: B bits of two's complement, F of them after the point. */
#define MX_MAKE_FIXED(bits, fraction) ((bits) << 16 | (fraction))
#define MX_GET_FIXED_BITS(out) ((out) >> 16) /* 0 if out is a type's id */
#define MX_GET_FIXED_FRACTION(out) ((out) & 0xffff)

/* Every key is an int here and a row of mx_key_table. */
struct mx_keys {
    uint64_t given; /* a bit for each row of mx_key_table that was set */

    int type, format, a, b, block, length, addend, acc, width, in, out, round, overflow, scale,
        spec;
    int threshold, random_bits, flush, tensor_scale, order, least_scale, nan_flag, down_scale;
    int store_round;

    /* Pins: each fixes a choice that the specification leaves implementation-defined. */
    int nan, nan_to, zero_sign, int8_min, directed_overflow, unsigned_input;
    int zero_scale, huge_scale, nonfinite_scale, nan_codes, beyond_f32;

    /* The accumulator's parameters. */
    int step, steps, interleave, group, window, window_floor, cut, join, sum_type, keep, sum_round;
    int add_round, sum_overflow, widen, round_scales, zeros_align;
};

enum mx_key_kind {
    MX_KEY_ENUM,    /* an index into value_names */
    MX_KEY_NUMBER,  /* min to max, or MX_FIRST_NAMED_VALUE + an index into value_names */
    MX_KEY_HEX,     /* a code of at most `max` bits, or a named value likewise */
    MX_KEY_DECIMAL, /* min to max, in units of 1 / MX_THRESHOLD_ONE */
    MX_KEY_TYPE,    /* an enum mx_type_id from min to max */
    MX_KEY_OUT,     /* a wide type or MX_MAKE_FIXED */
    MX_KEY_OPERAND, /* an argument of mx_get_operand_format, from min to max */
    MX_KEY_PRESET   /* an enum mx_preset_id */
};

/* Whether a key's values are the names of types, formats or presets. */
static inline bool mx_is_table_key_kind(enum mx_key_kind kind)
{
    return kind >= MX_KEY_TYPE;
}

/* What else must hold for a key to have any effect. */
enum mx_key_condition {
    MX_ALWAYS,
    MX_IF_POWER_SCALE,
    MX_IF_FLOAT_SCALE,
    MX_IF_THRESHOLD,
    MX_IF_STOCHASTIC,
    MX_IF_FIXED,
    MX_IF_FLOAT_OUT,
    MX_IF_HARDWARE,
    MX_IF_INEXACT
};

struct mx_key {
    const char *name;
    size_t offset;           /* in struct mx_keys */
    unsigned operation_mask; /* a bit for each operation that takes it */
    enum mx_key_kind kind;
    const char *const *value_names;
    int min, max, default_value;
    enum mx_key_condition condition;
    bool is_always_written; /* in a section header, even at its default */
    const char *help;
};

extern const struct mx_key mx_key_table[];
extern const size_t mx_key_count;

/* The row of a member of struct mx_keys, for example MX_GET_KEY(round). */
#define MX_GET_KEY(member) mx_find_key_by_offset(offsetof(struct mx_keys, member))
const struct mx_key *mx_find_key_by_offset(size_t offset);
const struct mx_key *mx_find_key_by_name(const char *name, size_t length);

/* The index of `text` in `names`, which ends with nullptr; or -1. */
int mx_find_name_index(const char *const *names, const char *text, size_t length);

int mx_key_get(const struct mx_keys *keys, const struct mx_key *key);
void mx_key_set(struct mx_keys *keys, const struct mx_key *key, int value);
void mx_key_unset(struct mx_keys *keys, const struct mx_key *key);
bool mx_key_is_given(const struct mx_keys *keys, const struct mx_key *key);

static inline bool mx_key_is_applicable(const struct mx_key *key, enum mx_operation operation)
{
    return key->operation_mask >> operation & 1;
}

/* Sets in `keys` each key that is given in `overrides`. */
void mx_keys_override(struct mx_keys *keys, const struct mx_keys *overrides);

#endif
