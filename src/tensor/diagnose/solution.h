/* Solves for the faults that turn a tensor's expected values into the DUT's. */
#ifndef MX_TENSOR_DIAGNOSE_SOLUTION_H
#define MX_TENSOR_DIAGNOSE_SOLUTION_H

#include "tensor/compute/gemm.h"

constexpr size_t MX_MAX_SOLVED_FAULTS = 3;

/* The description of a fault, as a cause's kind and text. */
struct mx_fault_text {
    const char *kind;
    struct mx_label text;
};

/* Faults that hold together, and the result of a recheck under them. Empty if zeroed. */
struct mx_fault_solution {
    struct mx_fault_text faults[MX_MAX_SOLVED_FAULTS];
    size_t fault_count;
    uint64_t tested_count, unexplained_count; /* outputs or blocks */
    double explained_share;                   /* of the tested ones that failed */
    bool has_only_layouts;                    /* no accumulator can imitate those */
    bool has_alternatives;                    /* one of the faults holds, not all of them */
    bool has_unproven_fit;                    /* a fault fits, on too little evidence to state it */
};

/* Adds a fault that explains the same outputs as the only one of `solution`. */
static inline void mx_add_alternative(struct mx_fault_solution *solution,
                                      struct mx_fault_text fault)
{
    solution->faults[solution->fault_count++] = fault;
    solution->has_alternatives = true;
    solution->has_only_layouts = false;
}

#define MX_NAN_EVIDENCE_TEXT                                                                       \
    " (other faults give NaN too; operands with no NaN padding would confirm it)"

/* A GEMM whose check has failed. */
struct mx_failed_product {
    const struct mx_product *product;
    const struct mx_tensor *result;
    int width;
    /* Each holds a failing output. Those of one output come first. */
    const struct mx_region *regions;
    size_t region_count;
    double max_close_error; /* in a test of closeness; otherwise INFINITY */
};

enum mx_solver_scope {
    MX_SOLVE_DECODING, /* only codes that are decoded to other values, which is quick */
    MX_SOLVE_ALL
};

/* Both solvers bound their work. A tensor that is too large or cannot be read has no solution. */
struct mx_fault_solution mx_solve_product_faults(const struct mx_failed_product *failure,
                                                 enum mx_solver_scope scope);

/* A quantized tensor whose check has failed, first in `row`, which counts across matrices. */
struct mx_failed_quantization {
    const struct mx_tensor *source, *result;
    const struct mx_section *section;
    size_t row;
};

struct mx_fault_solution mx_solve_quantize_indexing(struct mx_engine engine,
                                                    const struct mx_failed_quantization *failure);

/* Appends ", as if ..." if a misuse of alpha or a tensor scale multiplies products by `factor`. */
void mx_append_factor_origin(const struct mx_product *product, double factor,
                             struct mx_label *text);

#endif
