/* The named values of the keys. One list gives both an enum and its spellings in key_table.c. */
#ifndef MX_FORMAT_KEY_VALUES_H
#define MX_FORMAT_KEY_VALUES_H

#include <limits.h>

/* A key that takes numbers or hex codes has its named values here, below every valid number. */
constexpr int MX_FIRST_NAMED_VALUE = INT_MIN;
constexpr int MX_ANY = MX_FIRST_NAMED_VALUE;
constexpr int MX_ALL = MX_FIRST_NAMED_VALUE;
constexpr int MX_NONE = MX_FIRST_NAMED_VALUE;
constexpr int MX_WINDOW_EXACT = MX_FIRST_NAMED_VALUE;
constexpr int MX_KEEP_EXACT = MX_FIRST_NAMED_VALUE + 1;

static inline bool mx_is_named_value(int value)
{
    return value < MX_FIRST_NAMED_VALUE + 16;
}

/* clang-format off */
#define MX_ENUMERATOR(enumerator, spelling) enumerator

#define MX_DETERMINISTIC_ROUNDING_VALUES(X) \
    X(MX_RNE, "rne"), X(MX_RNA, "rna"), X(MX_RNZ, "rnz"), X(MX_RTZ, "rtz"), X(MX_RUP, "rup"), \
    X(MX_RDN, "rdn"), X(MX_RTO, "rto")
#define MX_ROUNDING_VALUES(X) \
    MX_DETERMINISTIC_ROUNDING_VALUES(X), X(MX_SRA, "sra"), X(MX_SRB, "srb"), X(MX_SRC, "src")
enum mx_rounding_mode { MX_ROUNDING_VALUES(MX_ENUMERATOR) };

#define MX_OVERFLOW_VALUES(X) \
    X(MX_SAT, "sat"), X(MX_OVF, "ovf")
enum mx_overflow { MX_OVERFLOW_VALUES(MX_ENUMERATOR) };

#define MX_SCALE_RULE_VALUES(X) \
    X(MX_FLOOR, "floor"), X(MX_CEIL, "ceil"), X(MX_EVEN, "even"), X(MX_RCEIL, "rceil"), \
    X(MX_ADJUSTED, "adjusted"), X(MX_NEAREST, "nearest"), X(MX_THRESHOLD, "threshold"), \
    X(MX_SEARCH, "search")
enum mx_scale_rule { MX_SCALE_RULE_VALUES(MX_ENUMERATOR) };

#define MX_SPEC_VALUES(X) \
    X(MX_SPEC_1_1, "1.1"), X(MX_SPEC_1_0, "1.0")
enum mx_spec { MX_SPEC_VALUES(MX_ENUMERATOR) };

/* A bit mask. */
#define MX_FLUSH_VALUES(X) \
    X(MX_FLUSH_NO, "no"), X(MX_FLUSH_IN, "in"), X(MX_FLUSH_OUT, "out"), X(MX_FLUSH_BOTH, "both")
enum mx_flush { MX_FLUSH_VALUES(MX_ENUMERATOR) };

#define MX_TENSOR_SCALE_VALUES(X) \
    X(MX_TENSOR_NO, "no"), X(MX_TENSOR_MULTIPLIES, "yes"), X(MX_TENSOR_DIVIDES, "inverse")
enum mx_tensor_scale { MX_TENSOR_SCALE_VALUES(MX_ENUMERATOR) };

#define MX_ORDER_VALUES(X) \
    X(MX_ORDER_ANY, "any"), X(MX_ORDER_EXACT, "exact"), X(MX_ORDER_TORCHAO, "torchao"), \
    X(MX_ORDER_MODELOPT, "modelopt"), X(MX_ORDER_TRITON, "triton"), X(MX_ORDER_NVIDIA, "nvidia"), \
    X(MX_ORDER_TE, "te"), X(MX_ORDER_CT, "ct"), X(MX_ORDER_MLX, "mlx"), \
    X(MX_ORDER_MLX_METAL, "mlx-metal")
enum mx_order { MX_ORDER_VALUES(MX_ENUMERATOR) };

#define MX_ZERO_SIGN_VALUES(X) \
    X(MX_ZERO_ANY, "any"), X(MX_ZERO_KEEP, "keep"), X(MX_ZERO_POSITIVE, "positive")
enum mx_zero_sign { MX_ZERO_SIGN_VALUES(MX_ENUMERATOR) };

#define MX_INT8_MIN_VALUES(X) \
    X(MX_INT8_ANY, "any"), X(MX_INT8_SYMMETRIC, "-127"), X(MX_INT8_FULL, "-128")
enum mx_int8_min { MX_INT8_MIN_VALUES(MX_ENUMERATOR) };

#define MX_HUGE_SCALE_VALUES(X) \
    X(MX_HUGE_ANY, "any"), X(MX_HUGE_CLAMP, "clamp"), X(MX_HUGE_NAN, "nan")
enum mx_huge_scale { MX_HUGE_SCALE_VALUES(MX_ENUMERATOR) };

#define MX_BEYOND_F32_VALUES(X) \
    X(MX_BEYOND_ANY, "any"), X(MX_BEYOND_IEEE, "ieee"), X(MX_BEYOND_SAT, "sat")
enum mx_beyond_f32 { MX_BEYOND_F32_VALUES(MX_ENUMERATOR) };

#define MX_DIRECTED_OVERFLOW_VALUES(X) \
    X(MX_DIRECTED_ANY, "any"), X(MX_DIRECTED_IEEE, "ieee"), X(MX_DIRECTED_OVF, "ovf"), \
    X(MX_DIRECTED_SAT, "sat")
enum mx_directed_overflow { MX_DIRECTED_OVERFLOW_VALUES(MX_ENUMERATOR) };

#define MX_UNSIGNED_INPUT_VALUES(X) \
    X(MX_UNSIGNED_ANY, "any"), X(MX_UNSIGNED_MAGNITUDE, "magnitude"), X(MX_UNSIGNED_NAN, "nan")
enum mx_unsigned_input { MX_UNSIGNED_INPUT_VALUES(MX_ENUMERATOR) };

#define MX_JOIN_VALUES(X) \
    X(MX_JOIN_FIRST, "first"), X(MX_JOIN_LAST, "last"), X(MX_JOIN_TREE, "tree"), \
    X(MX_JOIN_CDNA3, "cdna3")
enum mx_join { MX_JOIN_VALUES(MX_ENUMERATOR) };

#define MX_SUM_TYPE_VALUES(X) \
    X(MX_SUM_OUT, "out"), X(MX_SUM_F32, "f32")
enum mx_sum_type { MX_SUM_TYPE_VALUES(MX_ENUMERATOR) };

#define MX_SUM_OVERFLOW_VALUES(X) \
    X(MX_SUM_IEEE, "ieee"), X(MX_SUM_INF, "inf"), X(MX_SUM_SAT, "sat")
enum mx_sum_overflow { MX_SUM_OVERFLOW_VALUES(MX_ENUMERATOR) };

/* The keys `nan`, `nan-to` and `nonfinite-scale` also take `any` or a code. */
#define MX_NAN_VALUES(X) \
    X(MX_NAN_QUIET, "quiet"), X(MX_NAN_ONES, "ones"), X(MX_NAN_SIGNED_QUIET, "signed-quiet"), \
    X(MX_NAN_SIGNED_ONES, "signed-ones")
enum { MX_NAN_ANY = MX_ANY, MX_NAN_VALUES(MX_ENUMERATOR) };

#define MX_NAN_TO_VALUES(X) \
    X(MX_NAN_TO_ZERO, "zero"), X(MX_NAN_TO_MAX, "max"), X(MX_NAN_TO_SIGNED_ZERO, "signed-zero"), \
    X(MX_NAN_TO_SIGNED_MAX, "signed-max"), X(MX_NAN_TO_FLIPPED_ZERO, "flipped-zero")
enum { MX_NAN_TO_ANY = MX_ANY, MX_NAN_TO_VALUES(MX_ENUMERATOR) };

#define MX_NONFINITE_VALUES(X) \
    X(MX_NONFINITE_NAN, "nan"), X(MX_NONFINITE_IGNORED, "finite")
enum { MX_NONFINITE_ANY = MX_ANY, MX_NONFINITE_VALUES(MX_ENUMERATOR) };
/* clang-format on */

static inline bool mx_is_stochastic(int round)
{
    return round >= MX_SRA;
}

static inline bool mx_is_directed(int round)
{
    return round >= MX_RTZ && round <= MX_RTO;
}

/* Whether `order` is a library's sequence of f32 operations. */
static inline bool mx_order_rounds_to_f32(int order)
{
    return order > MX_ORDER_EXACT;
}

/* Whether that library's tensor scale divides, as with tensor-scale=inverse. */
static inline bool mx_order_has_inverse_scale(int order)
{
    return order >= MX_ORDER_NVIDIA;
}

#endif
