/* The faults of faulty_dot.c, each with the format, length and addend of a default section. */
#ifndef SUITE_FAULTY_DOT_FAULTS_H
#define SUITE_FAULTY_DOT_FAULTS_H

/* clang-format off */
#define FOR_EACH_FAULT(FAULT) \
    FAULT(NO_FAULT, "") \
    /* Special values */ \
    FAULT(INF_WINS, "mxfp8-e5m2 32 no") \
    FAULT(NAN_FLAGS_XOR, "mxfp8-e4m3 32 no") \
    FAULT(NAN_TREE_XOR, "mxfp8-e4m3 32 no") \
    FAULT(INF_TREE_XOR, "mxfp8-e5m2 32 no") \
    FAULT(ZERO_GATES_NAN, "mxfp8-e4m3 32 no") \
    FAULT(INVALID_FLAG_STUCK, "mxfp8-e5m2 32 no") \
    FAULT(INF_TIMES_SUBNORMAL, "mxfp8-e5m2 32 no") \
    FAULT(INF_TIMES_INF_POSITIVE, "mxfp8-e5m2 32 no") \
    FAULT(NAN_SCALES_XOR, "mxfp4 32 no") \
    FAULT(INF_MASKS_NAN_SCALE, "mxfp8-e5m2 32 no") \
    FAULT(INF_ADDEND_WINS, "mxfp8-e4m3 32 yes") \
    FAULT(FLAGS_CLEARED_AFTER_16_BLOCKS, "mxfp8-e4m3 1056 no") \
    /* Multipliers */ \
    FAULT(TABLE_ENTRY, "mxfp6-e2m3 32 no") \
    FAULT(MULTIPLIER_CARRY, "mxfp8-e4m3 32 no") \
    FAULT(PRODUCT_WIDTH, "mxint8 32 no") \
    FAULT(SUBNORMAL_PAIR_FLUSHED, "mxfp8-e5m2 32 no") \
    FAULT(EXPONENT_ADDER_CARRY, "mxfp8-e5m2 32 no") \
    FAULT(SCALE_MULTIPLIER, "nvfp4 16 no") \
    FAULT(SCALE_SUM_WRAPS, "mxfp4 96 no") \
    /* Alignment */ \
    FAULT(ZERO_PRODUCT_ALIGNS, "mxfp8-e4m3 32 yes") \
    FAULT(ONE_ZERO_PRODUCT_ALIGNS, "mxfp8-e5m2 32 no") \
    FAULT(ZERO_BLOCK_ALIGNS, "mxfp8-e4m3 96 no") \
    FAULT(PRODUCT_SHIFT_WRAPS, "mxfp8-e5m2 32 no") \
    FAULT(ONE_PRODUCT_SHIFT_WRAPS, "mxfp8-e5m2 32 no") \
    FAULT(PRODUCT_SHIFT_SATURATES, "mxfp8-e4m3 32 no") \
    FAULT(SHIFTER_STAGE, "mxfp8-e4m3 32 no") \
    FAULT(BLOCK_SHIFT_WRAPS_AT_64, "mxfp8-e4m3 96 no") \
    FAULT(BLOCK_SHIFT_WRAPS_AT_256, "mxfp4 96 no") \
    FAULT(BLOCK_SHIFT_IGNORES_BIT_7, "mxint8 96 no") \
    FAULT(SIGN_EXTENSION, "mxfp4 96 no") \
    FAULT(ADDEND_SHIFT_WRAPS_AT_128, "mxfp8-e4m3 32 yes") \
    FAULT(ADDEND_SHIFT_WRAPS_AT_64, "mxfp4 32 yes") \
    FAULT(ADDEND_LAST_BIT, "mxfp4 32 yes") \
    FAULT(SUBNORMAL_ADDEND_LEADING_ONE, "mxfp4 32 yes") \
    FAULT(NEGATION_CARRY, "mxfp8-e4m3 32 yes") \
    /* Adder tree, normaliser and rounder */ \
    FAULT(NODE_OVERFLOW, "mxfp8-e4m3 32 no") \
    FAULT(ROOT_OVERFLOW, "mxint8 32 no") \
    FAULT(LEADING_ZERO_COUNT, "mxfp8-e4m3 32 no") \
    FAULT(NORMALISER_RANGE, "mxfp4 32 yes") \
    FAULT(ROUNDING_CARRY, "mxfp4 96 no") \
    FAULT(OVERFLOW_WRAPS, "mxfp4 32 no") \
    FAULT(UNDERFLOW_WRAPS, "mxfp4 32 no") \
    FAULT(EARLY_OVERFLOW, "mxfp4 32 no") \
    FAULT(EARLY_UNDERFLOW, "mxfp4 32 no") \
    /* Indexing */ \
    FAULT(SCALE_INDEX_WRAPS_AT_4, "mxfp8-e4m3 1056 no") \
    FAULT(SCALE_INDEX_WRAPS_AT_32, "mxfp4 1056 no") \
    FAULT(TAIL_SCALE_STALE, "mxfp4 45 no") \
    FAULT(TAIL_ROUNDED_DOWN, "mxfp4 45 no") \
    /* Registers; these come last */ \
    FAULT(SCALE_NOT_RELOADED, "mxfp8-e4m3 32 no") \
    FAULT(ADDEND_NOT_RELOADED, "mxfp4 32 yes") \
    FAULT(UPPER_LANES_NOT_RELOADED, "mxfp4 32 no")
/* clang-format on */

#define DECLARE_ENUMERATOR(name, keys) name,
enum fault {
    FOR_EACH_FAULT(DECLARE_ENUMERATOR) FAULT_COUNT
};

#define DEFINE_ENTRY(name, keys) {#name, keys},
static const struct {
    const char *name, *keys;
} faults[] = {FOR_EACH_FAULT(DEFINE_ENTRY)};

#endif
