/* The rules of conformance. docs/conformance.md has a row for each. */
#ifndef MX_CHECKER_RULES_H
#define MX_CHECKER_RULES_H

#include "format/section.h"

enum mx_rule {
    MX_RULE_KNOWN_BITS,
    MX_RULE_DECODE,
    MX_RULE_ROUNDING,
    MX_RULE_TIE,
    MX_RULE_SUBNORMAL,
    MX_RULE_OVERFLOW,
    MX_RULE_NAN,
    MX_RULE_SCALE,
    MX_RULE_SCALE_CLAMP,
    MX_RULE_NAN_BLOCK,
    MX_RULE_ZERO_BLOCK,
    MX_RULE_NVFP4_SCALE,
    MX_RULE_VALUE,
    MX_RULE_NAN_SCALE,
    MX_RULE_DOT_SPECIAL,
    MX_RULE_DOT_INTERVAL,
    MX_RULE_DOT_CLOSE,
    MX_RULE_DOT_BITS,
    MX_RULE_PINNED,
    MX_RULE_COUNT
};

struct mx_rule_info {
    const char *name;
    const char *violation; /* what is true of an answer that fails the rule */
    const char *status;    /* required, recommended or pinned */

    const char *clause; /* NULL where it is the clause of the section's element type */
};

extern const struct mx_rule_info mx_rules[MX_RULE_COUNT];

const char *mx_get_rule_clause(enum mx_rule rule, const struct mx_section *section);

/* Implementation-defined behaviour: where several answers pass. */
enum mx_choice {
    MX_CHOICE_WHICH_NAN,
    MX_CHOICE_NAN_TO,
    MX_CHOICE_ZERO_SIGN,
    MX_CHOICE_INT8_MIN,
    MX_CHOICE_DIRECTED_OVERFLOW,
    MX_CHOICE_UNSIGNED_INPUT,
    MX_CHOICE_NAN_CODES,
    MX_CHOICE_ZERO_SCALE,
    MX_CHOICE_HUGE_SCALE,
    MX_CHOICE_NONFINITE_SCALE,
    MX_CHOICE_TINY_SCALE,
    MX_CHOICE_EQUAL_ERROR,
    MX_CHOICE_NEAR_BOUNDARY,
    MX_CHOICE_LEAST_SCALE,
    MX_CHOICE_PRODUCT_ORDER,
    MX_CHOICE_TENSOR_AMAX,
    MX_CHOICE_BEYOND_F32,
    MX_CHOICE_SUM,
    MX_CHOICE_SUM_RANGE,
    MX_CHOICE_COUNT
};

static_assert(MX_CHOICE_COUNT <= 32, "choice masks are uint32_t");

struct mx_choice_info {
    const char *name, *description;
    const char *pin_key; /* the key that fixes the choice, or NULL */
};

extern const struct mx_choice_info mx_choices[MX_CHOICE_COUNT];

#endif
