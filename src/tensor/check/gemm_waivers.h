/* Gives an output of a GEMM, with the bounds of its check, to the waived faults. */
#ifndef MX_TENSOR_CHECK_GEMM_WAIVERS_H
#define MX_TENSOR_CHECK_GEMM_WAIVERS_H

#include "tensor/check/gemm_prefilter.h"
#include "tensor/diagnose/waived_faults.h"

/* As mx_waive_case. An output that is no case of `dot` is not waived. */
bool mx_waive_output(struct mx_waiver_matcher *matcher, const struct mx_tile *tile,
                     const struct mx_output_estimate *estimate, uint64_t actual_code);

#endif
