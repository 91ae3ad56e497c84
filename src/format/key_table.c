/* The one definition of each key. Sections list their keys in this order. */
#include "format/keys.h"

constexpr unsigned DECODE = 1U << MX_DECODE;
constexpr unsigned ENCODE = 1U << MX_ENCODE;
constexpr unsigned QUANTIZE = 1U << MX_QUANTIZE;
constexpr unsigned DEQUANTIZE = 1U << MX_DEQUANTIZE;
constexpr unsigned DOT = 1U << MX_DOT;
constexpr unsigned ALL_OPERATIONS = DECODE | ENCODE | QUANTIZE | DEQUANTIZE | DOT;

/* clang-format off */
#define KEY(spelling, member, operation_mask) spelling, offsetof(struct mx_keys, member), operation_mask
#define NAMES(...) (const char *const[]){__VA_ARGS__, nullptr}
#define SPELLING(enumerator, spelling) spelling
#define CHOICE(values) MX_KEY_ENUM, NAMES(values(SPELLING))
#define BOOLEAN MX_KEY_ENUM, NAMES("no", "yes")
#define NUMBER(min, max, default_value) MX_KEY_NUMBER, nullptr, min, max, default_value
#define NUMBER_OR(min, max, default_value, ...) MX_KEY_NUMBER, NAMES(__VA_ARGS__), min, max, default_value
#define HEX_OR(bits, ...) MX_KEY_HEX, NAMES(__VA_ARGS__), 0, bits, MX_ANY
#define RANGE(kind, min, max) kind, nullptr, min, max, min
#define DETERMINISTIC_ROUNDING CHOICE(MX_DETERMINISTIC_ROUNDING_VALUES)
#define ALWAYS_WRITTEN .is_always_written = true
#define IF_HARDWARE .condition = MX_IF_HARDWARE

const struct mx_key mx_key_table[] = {
    {KEY("type", type, DECODE | ENCODE), RANGE(MX_KEY_TYPE, 0, MX_F32 - 1), ALWAYS_WRITTEN,
     .help = "the scalar type"},
    {KEY("format", format, QUANTIZE | DEQUANTIZE), RANGE(MX_KEY_OPERAND, 0, MX_FORMAT_COUNT - 1), ALWAYS_WRITTEN,
     .help = "the block format"},
    {KEY("a", a, DOT), RANGE(MX_KEY_OPERAND, 0, MX_UNSCALED_OPERAND(MX_F64) - 1), ALWAYS_WRITTEN,
     .help = "the first operand: a format, or a type with no scales"},
    {KEY("b", b, DOT), RANGE(MX_KEY_OPERAND, 0, MX_UNSCALED_OPERAND(MX_F64) - 1), ALWAYS_WRITTEN,
     .help = "the second operand; the same as a unless set"},
    {KEY("block", block, QUANTIZE | DEQUANTIZE | DOT), NUMBER(1, MX_MAX_BLOCK, 32), ALWAYS_WRITTEN,
     .help = "elements per scale: 32, or 16 for nvfp4"},
    {KEY("length", length, DOT), NUMBER(1, MX_MAX_LENGTH, 32), ALWAYS_WRITTEN,
     .help = "elements per operand: one block unless set"},
    {KEY("addend", addend, DOT), BOOLEAN, ALWAYS_WRITTEN,
     .help = "whether c, of the type out, follows the operands"},
    {KEY("acc", acc, DOT), RANGE(MX_KEY_PRESET, 0, 0), ALWAYS_WRITTEN,
     .help = "the accumulator"},
    {KEY("width", width, DOT), NUMBER(2, MX_MAX_WIDTH, 24), ALWAYS_WRITTEN,
     .help = "the bits that an acc=any accumulator keeps: 24"},
    {KEY("in", in, ENCODE | QUANTIZE), RANGE(MX_KEY_TYPE, MX_F32, MX_F64), ALWAYS_WRITTEN,
     .help = "the type of the input values"},
    {KEY("out", out, DECODE | DEQUANTIZE | DOT), RANGE(MX_KEY_OUT, MX_F32, MX_F64), ALWAYS_WRITTEN,
     .help = "the type of the results; for dot, fixedB.F is B bits with F after the point"},
    {KEY("round", round, ENCODE | QUANTIZE), CHOICE(MX_ROUNDING_VALUES), ALWAYS_WRITTEN,
     .help = "nearest (ties to even, away, to zero), to zero, up, down, to odd, stochastic A, B, C"},
    {KEY("overflow", overflow, ENCODE | QUANTIZE), CHOICE(MX_OVERFLOW_VALUES), ALWAYS_WRITTEN,
     .help = "saturate, or overflow to Inf or NaN where the type has one"},
    {KEY("scale", scale, QUANTIZE),
     CHOICE(MX_SCALE_RULE_VALUES), ALWAYS_WRITTEN,
     .condition = MX_IF_POWER_SCALE, .help = "the rule that picks an E8M0 scale"},
    {KEY("spec", spec, QUANTIZE), CHOICE(MX_SPEC_VALUES), ALWAYS_WRITTEN,
     .help = "the revision of the MX specification"},

    {KEY("threshold", threshold, QUANTIZE),
     MX_KEY_DECIMAL, nullptr, MX_THRESHOLD_ONE, 2 * MX_THRESHOLD_ONE, MX_THRESHOLD_ONE / 4 * 7,
     .condition = MX_IF_THRESHOLD,
     .help = "the maximum's significand from which the scale is one above floor's: 1.75"},
    {KEY("random-bits", random_bits, ENCODE | QUANTIZE), NUMBER(1, 32, 16),
     .condition = MX_IF_STOCHASTIC, .help = "the width of each random word: 16"},
    {KEY("flush", flush, ALL_OPERATIONS), CHOICE(MX_FLUSH_VALUES),
     .help = "flush subnormal inputs (for dot, the addend) or results to zero"},
    {KEY("tensor-scale", tensor_scale, QUANTIZE | DEQUANTIZE | DOT), CHOICE(MX_TENSOR_SCALE_VALUES),
     .condition = MX_IF_FLOAT_SCALE,
     .help = "an f32 input that multiplies the block scales or, if inverse, divides them"},
    {KEY("order", order, QUANTIZE | DEQUANTIZE),
     CHOICE(MX_ORDER_VALUES),
     .condition = MX_IF_FLOAT_SCALE, .help = "NVFP4's order of f32 operations"},
    {KEY("least-scale", least_scale, QUANTIZE), HEX_OR(7, "any"),
     .condition = MX_IF_FLOAT_SCALE, .help = "the code to which smaller NVFP4 scales are raised"},
    {KEY("nan-flag", nan_flag, DOT), BOOLEAN,
     .condition = MX_IF_FIXED, .help = "a second output, 1 when a fixed-point sum is NaN or Inf"},
    {KEY("down-scale", down_scale, DOT), NUMBER(0, 127, 0),
     .help = "every product is divided by 2 to this power, as by Arm's LSCALE"},
    {KEY("store-round", store_round, DOT), DETERMINISTIC_ROUNDING, .condition = MX_IF_FLOAT_OUT,
     .help = "how the sum is rounded to an out that is narrower than the accumulator"},

    {KEY("nan", nan, ALL_OPERATIONS), HEX_OR(32, "any", MX_NAN_VALUES(SPELLING)),
     .help = "which NaN is given"},
    {KEY("nan-to", nan_to, ENCODE | QUANTIZE),
     HEX_OR(8, "any", MX_NAN_TO_VALUES(SPELLING)),
     .help = "what NaN becomes in FP6, FP4 and INT8"},
    {KEY("zero-sign", zero_sign, ENCODE | QUANTIZE | DOT), CHOICE(MX_ZERO_SIGN_VALUES),
     .help = "the sign of a zero result in FP6, FP4 or a dot product"},
    {KEY("int8-min", int8_min, ENCODE | QUANTIZE), CHOICE(MX_INT8_MIN_VALUES),
     .help = "the lowest INT8 code that is used"},
    {KEY("directed-overflow", directed_overflow, ENCODE | QUANTIZE), CHOICE(MX_DIRECTED_OVERFLOW_VALUES),
     .help = "overflow=ovf under rtz, rup, rdn or rto: as IEEE 754, always, or never"},
    {KEY("unsigned-input", unsigned_input, ENCODE), CHOICE(MX_UNSIGNED_INPUT_VALUES),
     .help = "what a negative becomes in E8M0 or UE4M3, and a zero in E8M0"},
    {KEY("zero-scale", zero_scale, QUANTIZE), HEX_OR(8, "any"),
     .help = "the scale of an all-zero block, and of an NVFP4 block whose scale rounds to zero"},
    {KEY("huge-scale", huge_scale, QUANTIZE), CHOICE(MX_HUGE_SCALE_VALUES),
     .condition = MX_IF_POWER_SCALE, .help = "what a scale above fe becomes"},
    {KEY("nonfinite-scale", nonfinite_scale, QUANTIZE), HEX_OR(8, "any", MX_NONFINITE_VALUES(SPELLING)),
     .help = "the scale of a block with NaN or Inf, for spec=1.0 or nvfp4; finite ignores them"},
    {KEY("nan-codes", nan_codes, QUANTIZE), HEX_OR(8, "any"),
     .help = "the code of every element under a NaN scale"},
    {KEY("beyond-f32", beyond_f32, DEQUANTIZE), CHOICE(MX_BEYOND_F32_VALUES),
     .help = "a scaled value beyond Float32: rounded as any other, or the largest finite"},

    {KEY("step", step, DOT), NUMBER_OR(1, MX_MAX_LENGTH, MX_ALL, "all"), IF_HARDWARE,
     .help = "products added in one step"},
    {KEY("steps", steps, DOT), NUMBER_OR(1, 4096, 1, "all"), IF_HARDWARE,
     .help = "steps in one instruction: 1"},
    {KEY("interleave", interleave, DOT), NUMBER_OR(1, MX_MAX_LENGTH, MX_NONE, "none"), IF_HARDWARE,
     .help = "an instruction assigns its products to its steps in runs of this many"},
    {KEY("group", group, DOT), NUMBER(1, MX_MAX_BLOCK, 1), IF_HARDWARE,
     .help = "products summed exactly into one term, which aligns by its scales alone: 1"},
    {KEY("window", window, DOT), NUMBER_OR(1, 120, MX_WINDOW_EXACT, "exact"), IF_HARDWARE,
     .help = "bits kept below the largest exponent in a step"},
    {KEY("window-floor", window_floor, DOT), NUMBER_OR(-300, 127, MX_NONE, "none"), IF_HARDWARE,
     .help = "the minimum of the window's top exponent"},
    {KEY("cut", cut, DOT), DETERMINISTIC_ROUNDING, .default_value = MX_RTZ, IF_HARDWARE,
     .help = "how each term is cut to the window: rtz"},
    {KEY("join", join, DOT), CHOICE(MX_JOIN_VALUES), IF_HARDWARE,
     .help = "where the addend joins: in the first step, after the last, after a tree, as on CDNA3"},
    {KEY("sum-type", sum_type, DOT), CHOICE(MX_SUM_TYPE_VALUES), IF_HARDWARE,
     .help = "the type that holds the running sum"},
    {KEY("keep", keep, DOT), NUMBER_OR(1, 52, MX_ALL, "all", "exact"), IF_HARDWARE,
     .help = "fraction bits of a step's sum; exact leaves it unrounded for a later add"},
    {KEY("sum-round", sum_round, DOT), DETERMINISTIC_ROUNDING, IF_HARDWARE,
     .help = "how a step's sum is rounded"},
    {KEY("add-round", add_round, DOT), DETERMINISTIC_ROUNDING, IF_HARDWARE,
     .help = "how the addend's own addition is rounded, with join=last or tree"},
    {KEY("sum-overflow", sum_overflow, DOT), CHOICE(MX_SUM_OVERFLOW_VALUES), IF_HARDWARE,
     .help = "a sum out of range: as IEEE 754, always Inf, or the largest finite"},
    {KEY("widen", widen, DOT), BOOLEAN, IF_HARDWARE,
     .help = "elements are converted to f16 first, which normalises their subnormals"},
    {KEY("round-scales", round_scales, DOT), BOOLEAN, IF_HARDWARE,
     .help = "the scales and their product are rounded to the sum's type"},
    {KEY("zeros-align", zeros_align, DOT), BOOLEAN, .condition = MX_IF_INEXACT,
     .help = "zero terms take part in alignment"},
};
/* clang-format on */

const size_t mx_key_count = MX_ARRAY_SIZE(mx_key_table);

static_assert(MX_ARRAY_SIZE(mx_key_table) <= 64, "struct mx_keys has 64 `given` bits");
