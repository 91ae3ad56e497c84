/* The model's intermediate values, in the order in which it computes them. */
#ifndef MX_MODEL_TRACE_H
#define MX_MODEL_TRACE_H

#include "base/error.h"

struct mx_batch;

/* The comment on each kind gives the event's `number`; then its `detail`. */
enum mx_event_kind {
    /* One rounding. There is no fraction if it is exact. */
    MX_EVENT_UNROUNDED,       /* the value; the exponent of the quantum */
    MX_EVENT_FRACTION,        /* what is discarded, in quanta; its comparison with a half */
    MX_EVENT_RANDOM_SUM,      /* the fraction in N bits; that plus the random word */
    MX_EVENT_INCREMENT,       /* the magnitude goes up */
    MX_EVENT_ROUNDED,         /* the result; the mode */
    MX_EVENT_FLUSH,           /* the subnormal that becomes zero */
    MX_EVENT_OVERFLOW,        /* the value that is out of range */
    MX_EVENT_UNREPRESENTABLE, /* an unsigned type has no code for the value */

    /* One operation of an NVFP4 formula. */
    MX_EVENT_OPERAND,         /* the left operand */
    MX_EVENT_OPERATOR,        /* the right operand; '*' or '/' */
    MX_EVENT_OPERATOR_RESULT, /* the result; 1 if it was rounded to f32, 2 if to the input's type */

    /* A block's scale. */
    MX_EVENT_INVALID_TENSOR_SCALE, /* the tensor scale */
    MX_EVENT_NONFINITE,            /* a NaN or Inf; its lane */
    MX_EVENT_AMAX,                 /* the largest finite magnitude so far; its lane */
    MX_EVENT_FLOOR_EXPONENT,       /* none; the exponent under scale=floor */
    MX_EVENT_SIGNIFICAND,          /* of amax; the binade of amax */
    MX_EVENT_MAX_SIGNIFICAND,      /* the largest element's significand */
    MX_EVENT_CANDIDATE,            /* a squared error; its scale's exponent */
    MX_EVENT_SCALE_EXPONENT,       /* none; the rule's exponent, before clamping */
    MX_EVENT_FLOAT_SCALE,          /* NVFP4's scale, before `least-scale`; its code */

    /* One value of a conversion. */
    MX_EVENT_LANE,   /* none; the lane */
    MX_EVENT_SCALED, /* the input of the last rounding */

    /* A dot product. */
    MX_EVENT_STEP,            /* a step starts */
    MX_EVENT_LEFT_SUBTREE,    /* the left half of a tree; its first lane */
    MX_EVENT_RIGHT_SUBTREE,   /* the right half; the lane after its last */
    MX_EVENT_FINAL_ADD,       /* the sum of products, before the addend is added */
    MX_EVENT_WINDOW,          /* none; the window's top exponent */
    MX_EVENT_ADDEND,          /* the addend; its exponent */
    MX_EVENT_PRODUCT,         /* of two elements; their lane */
    MX_EVENT_SCALES,          /* the product of a term's scales */
    MX_EVENT_TERM,            /* the term; its exponent */
    MX_EVENT_EVEN_SUM,        /* CDNA3's sum of even lanes, */
    MX_EVENT_ODD_SUM,         /* of odd lanes, */
    MX_EVENT_EVEN_ODD_SUM,    /* and of both */
    MX_EVENT_ADDEND_DROPPED,  /* the addend, which is too small for CDNA3 */
    MX_EVENT_ADDER_SUM,       /* the sum in CDNA3's adder */
    MX_EVENT_SUM,             /* a sum, before it is rounded */
    MX_EVENT_OVERFLOW_RESULT, /* the result of a sum that overflows */
    MX_EVENT_FINAL_SUM        /* the sum that is converted to `out` */
};

/* The alignment exponent of a term that has none: far below any other. */
constexpr int MX_NO_EXPONENT = -100000;

/* An exact value, which decimal/numeral.h formats. */
struct mx_number;

struct mx_event {
    enum mx_event_kind kind;
    bool is_zero, is_negative, is_finite, is_nan; /* of the number */
    long detail;
    struct mx_number *number; /* or nullptr */
};

struct mx_trace {
    struct mx_event *events;
    size_t event_count;
    bool is_incomplete; /* an allocation failed */
};

/* mx_model_run, recording in a zeroed `trace`. Call mx_trace_free even if this fails. */
[[nodiscard]] bool mx_model_run_traced(struct mx_trace *trace, const struct mx_batch *batch,
                                       struct mxref_error *error);
void mx_trace_free(struct mx_trace *trace);

#endif
