/* What an operation depends on besides its inputs: types, modes and resolved choices. */
#ifndef MX_MODEL_CONTEXT_H
#define MX_MODEL_CONTEXT_H

#include "format/codes.h"
#include "format/section.h"
#include "model/trace.h"

/* How a dot product forms and adds its terms. docs/accumulators.md defines the keys. */
struct mx_dot_parameters {
    size_t block_size;           /* `block` */
    int down_scale;              /* `down-scale` */
    bool is_exact;               /* acc=any or exact */
    struct mx_accumulator shape; /* `step`, `steps`, `interleave`, `sum-type`, `keep` */
    size_t group_size;           /* `group` */
    int window_bits;             /* `window`, or MX_WINDOW_EXACT */
    long window_floor;           /* `window-floor`, or MX_NO_EXPONENT */
    enum mx_rounding_mode cut, sum_round, add_round;
    enum mx_join join;
    enum mx_sum_overflow sum_overflow;
    bool widens_elements; /* `widen` */
    bool rounds_scales;   /* `round-scales` */
    bool aligns_zeros;    /* `zeros-align` */
};

/* The comment on a member names the key that sets it. */
struct mx_model_context {
    const struct mx_type *input_type;  /* of the values or elements that are converted */
    const struct mx_type *result_type; /* nullptr for fixed point */
    const struct mx_format *format;    /* of quantize and dequantize */

    enum mx_rounding_mode round;          /* `round`: to an element or a scalar type */
    enum mx_rounding_mode store_round;    /* `store-round`: to `out` */
    int random_bits;                      /* `random-bits` */
    enum mx_overflow overflow;            /* `overflow` */
    bool flushes_inputs, flushes_results; /* `flush` */
    enum mx_scale_rule scale_rule;        /* `scale` */
    int threshold;                        /* `threshold`, in units of 1 / MX_THRESHOLD_ONE */
    enum mx_tensor_scale tensor_scale;    /* `tensor-scale` */
    struct mx_dot_parameters dot;

    /* The free choices: each has its pinned value, or else the default in docs/conformance.md. */
    struct mx_nan_choice nan;                    /* `nan`, `nan-to` */
    bool has_positive_zero;                      /* `zero-sign` */
    bool uses_int8_min;                          /* `int8-min` */
    enum mx_directed_overflow directed_overflow; /* `directed-overflow` */
    bool is_unsigned_input_nan;                  /* `unsigned-input` */
    uint64_t nan_block_element_code;             /* `nan-codes` */
    uint64_t zero_scale_code;                    /* `zero-scale` */
    uint64_t huge_scale_code;                    /* `huge-scale` */
    uint64_t nonfinite_scale_code;               /* `nonfinite-scale` */
    bool ignores_nonfinite;                      /* nonfinite-scale=finite */
    uint64_t min_scale_code;                     /* `least-scale` */
    enum mx_order order;                         /* `order` */
    bool saturates_beyond_f32;                   /* `beyond-f32` */

    struct mx_trace *trace; /* or nullptr */
};

/*
 * Sets every member but input_type, result_type and trace. None is left as `any`. `shape` holds
 * the resolved accumulator keys, which only `dot` reads.
 */
struct mx_model_context mx_model_resolve_keys(const struct mx_keys *keys,
                                              const struct mx_accumulator *shape);

#endif
