/* The epilogue of a matrix product: D = alpha A B^T + beta C + bias. */
#ifndef MX_MODEL_EPILOGUE_H
#define MX_MODEL_EPILOGUE_H

#include "format/gemm.h"

/*
 * The code of one output in the `out` of `section`. The one row of `products` is its dot product
 * with no addend and no tensor scales; that row's result is not read.
 */
uint64_t mx_model_compute_output(const struct mx_section *section, const struct mx_batch *products,
                                 struct mx_epilogue epilogue);

#endif
