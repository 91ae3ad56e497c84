#include "checker/rules.h"

/* clang-format off */
const struct mx_rule_info mx_rules[MX_RULE_COUNT] = {
    [MX_RULE_KNOWN_BITS] = {"known-bits", "an answer has no x or z digit", "required", "case format"},
    [MX_RULE_DECODE] = {"decode", "a code has the value that its encoding defines", "required", nullptr},
    [MX_RULE_ROUNDING] = {"rounding", "a value is rounded once, in the stated mode, and keeps its sign",
        "required", "OFP8 5.2.1, MX 5.3"},
    [MX_RULE_TIE] = {"tie", "a tie goes the way that the rounding mode says",
        "required", "OFP8 5.2.1, MX 5.3"},
    [MX_RULE_SUBNORMAL] = {"subnormal", "subnormals are kept, and what rounds below them is zero",
        "required", "OFP8 5.2.1, MX 5.3"},
    [MX_RULE_OVERFLOW] = {"overflow", "a value is rounded first, and then saturates or overflows",
        "required", "OFP8 5.2.1, MX 5.3"},
    [MX_RULE_NAN] = {"nan", "NaN converts to NaN", "required", "OFP8 5.2.1"},
    [MX_RULE_SCALE] = {"scale", "the scale follows the scale rule, applied to the largest magnitude",
        "recommended", "MX 6.3"},
    [MX_RULE_SCALE_CLAMP] = {"scale-clamp", "a scale at or below the range is 2^-127, code 00",
        "recommended", "MX 1.1, 6.3"},
    [MX_RULE_NAN_BLOCK] = {"nan-block", "a block with NaN or Inf gets the NaN scale",
        "recommended", "MX 1.1, 6.3"},
    [MX_RULE_ZERO_BLOCK] = {"zero-block", "an all-zero block does not get the NaN scale",
        "recommended", "MX 1.1, 6.3"},
    [MX_RULE_NVFP4_SCALE] = {"nvfp4-scale", "the scale is amax / 6t, to nearest even, saturating",
        "required", "NVFP4 practice"},
    [MX_RULE_VALUE] = {"value", "a value is its scale times its element, rounded once",
        "required", "MX 5.1"},
    [MX_RULE_NAN_SCALE] = {"nan-scale", "under a NaN scale every value is NaN", "required", "MX 5.1"},
    [MX_RULE_DOT_SPECIAL] = {"dot-special", "NaN and Inf reach the result of a dot product",
        "required", "MX 5.1, 6.1"},
    [MX_RULE_DOT_INTERVAL] = {"dot-interval", "the sum is one that an accumulator of this width can give",
        "required", "MX 6.1, 6.2"},
    [MX_RULE_DOT_CLOSE] = {"dot-close", "the outputs are close to the exact product, not to a known fault's",
        "required", "MX 6.1, 6.2"},
    [MX_RULE_DOT_BITS] = {"dot-bits", "the sum is the named accumulator's, bit for bit",
        "pinned", "the acc key"},
    [MX_RULE_PINNED] = {"pinned", "a permitted answer, but not the one that the keys pin",
        "pinned", "the section's keys"},
};

const struct mx_choice_info mx_choices[MX_CHOICE_COUNT] = {
    [MX_CHOICE_NAN] = {"which-nan", "which NaN", "nan"},
    [MX_CHOICE_NAN_TO] = {"nan-to", "NaN into FP6, FP4 or INT8", "nan-to"},
    [MX_CHOICE_ZERO_SIGN] = {"zero-sign", "the sign of a zero", "zero-sign"},
    [MX_CHOICE_INT8_MIN] = {"int8-min", "whether INT8 uses -128", "int8-min"},
    [MX_CHOICE_DIRECTED_OVERFLOW] = {"directed-overflow", "overflow in directed rounding", "directed-overflow"},
    [MX_CHOICE_UNSIGNED_INPUT] = {"unsigned-input", "zero or a negative into a scale", "unsigned-input"},
    [MX_CHOICE_NAN_CODES] = {"nan-codes", "codes under a NaN or zero scale", "nan-codes"},
    [MX_CHOICE_ZERO_SCALE] = {"zero-scale", "an all-zero block's scale", "zero-scale"},
    [MX_CHOICE_HUGE_SCALE] = {"huge-scale", "a scale above fe", "huge-scale"},
    [MX_CHOICE_NONFINITE_SCALE] = {"nonfinite-scale", "a block with NaN or Inf", "nonfinite-scale"},
    [MX_CHOICE_TINY_SCALE] = {"tiny-scale", "a scale below 00", "spec"},
    [MX_CHOICE_EQUAL_ERROR] = {"equal-error", "scales with equal error", nullptr},
    [MX_CHOICE_NEAR_BOUNDARY] = {"near-boundary", "a quotient near a boundary", "order"},
    [MX_CHOICE_MIN_SCALE] = {"least-scale", "NVFP4's least scale", "least-scale"},
    [MX_CHOICE_PRODUCT_ORDER] = {"product-order", "the order of an NVFP4 product", "order"},
    [MX_CHOICE_TENSOR_AMAX] = {"tensor-amax", "which amax gave the tensor scale", nullptr},
    [MX_CHOICE_BEYOND_F32] = {"beyond-f32", "a value beyond Float32", "beyond-f32"},
    [MX_CHOICE_SUM] = {"sum", "a sum's order and precision", "acc"},
    [MX_CHOICE_SUM_RANGE] = {"sum-range", "underflow and overflow in a sum", "acc"},
};
/* clang-format on */

const char *mx_get_rule_clause(enum mx_rule rule, const struct mx_section *section)
{
    return mx_rules[rule].clause ? mx_rules[rule].clause : section->ports[MX_X].type->clause;
}
