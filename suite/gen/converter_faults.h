/* The faults of converter.c, each with the arguments that select one default section to run it on.
 */
#ifndef SUITE_GEN_CONVERTER_FAULTS_H
#define SUITE_GEN_CONVERTER_FAULTS_H

#define FOR_EACH_FAULT(X)                                                                          \
    X(TWO_NONFINITES_CANCEL, "quantize --format mxfp8-e4m3 --in f32")                              \
    X(NAN_XOR_INF, "quantize --format mxfp8-e4m3 --in bf16")                                       \
    X(OPPOSITE_INFS_CANCEL, "quantize --format mxfp4 --in f16")                                    \
    X(BUTTERFLY_NODE_XORS_NANS, "quantize --format mxfp4 --in bf16")                               \
    X(NONFINITE_COUNT_WRAPS_AT_16, "quantize --format mxfp4 --in bf16")                            \
    X(NODE_IGNORES_EXPONENT_BIT, "quantize --format mxfp4 --in bf16")                              \
    X(NODE_FRACTION_OVERRIDES_EXPONENT, "quantize --format mxfp4 --in bf16")                       \
    X(NODE_DROPS_EQUAL_INPUTS, "quantize --format mxfp4 --in f32")                                 \
    X(NODE_EQUATES_SUBNORMALS, "quantize --format mxfp4 --in f16")                                 \
    X(NODE_COMPARES_HIGH_HALVES, "quantize --format nvfp4 --in f32 --tensor-scale no")             \
    X(NODE_IGNORES_FRACTION_BIT, "quantize --format nvfp4 --in f32 --tensor-scale no")             \
    X(LANE_MISCOUNTS_LEADING_ZEROS, "quantize --format mxfp8-e5m2 --in f32")                       \
    X(LANE_SHIFT_IGNORES_BIT_6, "quantize --format mxfp4 --in bf16")                               \
    X(LANE_LOSES_SUBNORMAL_STICKY_BIT, "quantize --format mxfp8-e4m3 --in f32")                    \
    X(LANE_STICKY_BIT_IS_ROUND_BIT, "quantize --format mxfp8-e4m3 --in f32")                       \
    X(LANE_LOSES_TIE_CARRY, "quantize --format mxfp8-e5m2 --in f32")                               \
    X(LANE_THRESHOLD_IS_INCLUSIVE, "quantize --format mxfp4 --in f16")                             \
    X(LANE_CARRIES_INTO_INF, "quantize --format mxfp8-e5m2 --in bf16")                             \
    X(DIVIDES_BY_UNROUNDED_SCALE, "quantize --format nvfp4 --in f32 --tensor-scale no")            \
    X(SUBNORMAL_SCALE_IS_UNROUNDED, "quantize --format nvfp4 --in f32 --tensor-scale no")          \
    X(RECIPROCAL_TABLE_ENTRY_IS_SHORT, "quantize --format nvfp4 --in f32 --tensor-scale no")       \
    X(DIVISOR_HAS_EPSILON, "quantize --format nvfp4 --in f32 --tensor-scale yes")                  \
    X(TENSOR_SCALE_HAS_EPSILON, "quantize --format nvfp4 --in f32 --tensor-scale yes")             \
    X(TENSOR_SCALE_IS_CLAMPED, "quantize --format nvfp4 --in f32 --tensor-scale yes")              \
    X(TENSOR_SCALE_IS_HELD_WHILE_INPUTS_REPEAT,                                                    \
      "quantize --format nvfp4 --in f32 --tensor-scale yes")                                       \
    X(TENSOR_SCALE_IS_FLUSHED, "dequantize --format nvfp4 --tensor-scale yes")                     \
    X(TENSOR_EXPONENT_HAS_7_BITS, "dequantize --format nvfp4 --tensor-scale yes")                  \
    X(RESULT_IS_FLUSHED, "dequantize --format nvfp4 --tensor-scale yes")                           \
    X(LANE_PRODUCT_TABLE_ENTRY_IS_WRONG, "dequantize --format nvfp4 --tensor-scale no")            \
    X(LANE_DENORMALIZER_DROPS_BIT, "dequantize --format mxfp8-e4m3")                               \
    X(LANE_INF_UNDER_LOW_SCALE_IS_FINITE, "dequantize --format mxfp8-e5m2")                        \
    X(LANE_TOP_BINADE_OVERFLOWS_EARLY, "dequantize --format mxfp8-e4m3")                           \
    X(ZERO_BLOCK_SHORTCUT_LOSES_SIGN, "dequantize --format mxfp4")                                 \
    X(SCALE_IS_HELD_WHILE_CODES_REPEAT, "dequantize --format mxfp8-e4m3")

#define ENUMERATOR(name, selection) name,
enum fault {
    NO_FAULT,
    FOR_EACH_FAULT(ENUMERATOR) FAULT_COUNT
};

#define TABLE_ROW(name, selection) [name] = {#name, selection},
static const struct {
    const char *name, *selection;
} faults[FAULT_COUNT] = {FOR_EACH_FAULT(TABLE_ROW)};

#endif
