/* A mutant is a known fault with a parameter value, a filter and a set of lanes. */
#ifndef MX_FAULT_MUTANT_H
#define MX_FAULT_MUTANT_H

#include "fault/fault.h"

/* Lane indices are taken modulo this size. */
constexpr int MX_LANE_SET_SIZE = 256;

struct mx_lane_set {
    uint64_t words[MX_LANE_SET_SIZE / 64];
};

static inline bool mx_lane_set_has_lane(const struct mx_lane_set *set, size_t lane)
{
    return set->words[lane % MX_LANE_SET_SIZE / 64] >> lane % 64 & 1;
}

static inline void mx_lane_set_add(struct mx_lane_set *set, size_t lane)
{
    set->words[lane % MX_LANE_SET_SIZE / 64] |= UINT64_C(1) << lane % 64;
}

static inline void mx_lane_set_merge(struct mx_lane_set *set, const struct mx_lane_set *other)
{
    for (size_t i = 0; i < MX_ARRAY_SIZE(set->words); i++)
        set->words[i] |= other->words[i];
}

static inline size_t mx_lane_set_count(const struct mx_lane_set *set)
{
    size_t count = 0;
    for (size_t i = 0; i < MX_ARRAY_SIZE(set->words); i++)
        count += (size_t)__builtin_popcountll(set->words[i]);
    return count;
}

/* As ranges, such as "3,16-31". */
struct mx_lane_set_text {
    char text[MX_LANE_SET_SIZE * 5 / 2];
};
struct mx_lane_set_text mx_lane_set_format(const struct mx_lane_set *set);

/* Restricts a mutant to values of one sign, or to one operand of a dot product. */
enum mx_mutant_filter {
    MX_FILTER_NONE,
    MX_FILTER_POSITIVE,
    MX_FILTER_NEGATIVE,
    MX_FILTER_OPERAND_A,
    MX_FILTER_OPERAND_B
};

constexpr int MX_FILTER_COUNT = MX_FILTER_OPERAND_B + 1;

static inline bool mx_is_operand_filter(enum mx_mutant_filter filter)
{
    return filter == MX_FILTER_OPERAND_A || filter == MX_FILTER_OPERAND_B;
}

struct mx_mutant {
    const struct mx_fault *fault;
    int parameter;
    enum mx_mutant_filter filter;
    bool has_lanes; /* if false, it affects all lanes */
    struct mx_lane_set lanes;
};

static inline bool mx_mutant_has_lane(const struct mx_mutant *mutant, size_t lane)
{
    return !mutant->has_lanes || mx_lane_set_has_lane(&mutant->lanes, lane);
}

static inline void mx_mutant_add_lane(struct mx_mutant *mutant, size_t lane)
{
    mutant->has_lanes = true;
    mx_lane_set_add(&mutant->lanes, lane);
}

/* Whether `a` and `b` differ at most in their lanes. */
static inline bool mx_mutant_is_same_variant(const struct mx_mutant *a, const struct mx_mutant *b)
{
    return a->fault == b->fault && a->parameter == b->parameter && a->filter == b->filter;
}

/* Whether the fault's effect depends on the previous case or section. */
static inline bool mx_fault_is_stateful(const struct mx_fault *fault)
{
    return fault->flags & MX_NEEDS_PREVIOUS || fault->stage == MX_STAGE_STALE_KEYS;
}

/* The blocks in one operand, whether or not it has scales. */
static inline size_t mx_count_operand_blocks(const struct mx_section *section)
{
    return mx_ceil_divide(section->ports[MX_X].lane_count, (size_t)section->keys.block);
}

/* Indexes the catalogue, which has the likelier faults first. Returns nullptr past the end. */
const struct mx_fault *mx_get_fault(size_t index);

bool mx_mutant_is_applicable(const struct mx_mutant *mutant, const struct mx_section *section);

/* The number of lanes that `fault` can affect separately; 1 if it always affects them all. */
size_t mx_fault_count_lanes(const struct mx_fault *fault, const struct mx_section *section);

/* Lists the mutants that affect all lanes, in catalogue order. The caller frees the array. */
[[nodiscard]] struct mx_mutant *mx_list_all_lane_mutants(const struct mx_section *section,
                                                         size_t *count, struct mxref_error *error);

[[nodiscard]] bool mx_append_mutant(struct mx_mutant **mutants, size_t *count,
                                    const struct mx_mutant *mutant, struct mxref_error *error);

/* Restricts a mutant to `lane` or, for a swap, to its pair. False if there is no such mutant. */
bool mx_mutant_restrict_to_lane(struct mx_mutant *restricted,
                                const struct mx_mutant *all_lane_mutant, size_t lane,
                                const struct mx_section *section);

/* In the syntax of a waiver, such as "result-bit-stuck-low bit=3 lanes=16-31". */
struct mx_mutant_text {
    char text[768];
};
struct mx_mutant_text mx_mutant_format(const struct mx_mutant *mutant);

/*
 * The fault's description, with the filter and the lanes. `fault_free_lanes` are those known not to
 * have the fault; null means all the others.
 */
struct mx_mutant_text mx_mutant_describe(const struct mx_mutant *mutant,
                                         const struct mx_lane_set *fault_free_lanes);

/* The MX_PARAMETER_FACTOR of `factor`, rounded to `digit_count` significant decimal digits. */
int mx_encode_decimal_factor(double factor, int digit_count);

/* Parses a fault's name and its NAME=VALUE tokens, and advances `*text` past them. */
[[nodiscard]] bool mx_mutant_parse(struct mx_mutant *mutant, const char **text,
                                   struct mxref_error *error);

#endif
