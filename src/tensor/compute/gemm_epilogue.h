/* The epilogue of model/epilogue.c, fast. */
#ifndef MX_TENSOR_COMPUTE_GEMM_EPILOGUE_H
#define MX_TENSOR_COMPUTE_GEMM_EPILOGUE_H

#include "tensor/compute/gemm.h"

/* The exact value of `factor`, rounded once to f32. */
float mx_round_factor(const struct mx_factor *factor);

/* Returns the code of one output of `tile`, from its result `sum_code` under `sum_section`. */
uint64_t mx_apply_epilogue(struct mx_engine engine, const struct mx_tile *tile, size_t row,
                           size_t column, uint64_t sum_code);

#endif
