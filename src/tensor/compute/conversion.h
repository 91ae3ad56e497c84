/* Quantizing and dequantizing the tensors of a file. */
#ifndef MX_TENSOR_COMPUTE_CONVERSION_H
#define MX_TENSOR_COMPUTE_CONVERSION_H

#include "tensor/compute/quantize.h"
#include "tensor/layout/input.h"
#include "tensor/layout/writer.h"

struct mx_conversion {
    const struct mx_input *input;
    enum mx_operation operation;              /* MX_QUANTIZE or MX_DEQUANTIZE */
    const char *patterns, *excluded_patterns; /* as for mx_entry_match; each may be nullptr */
    struct mx_selection selection;
    struct mx_description layout; /* of the quantized tensors */
    enum mx_container container;
    enum mx_library library;
    bool poisons_padding;

    size_t converted_count, copied_count; /* tensors; set by mx_run_conversion */
};

/* Writes the selected tensors of conversion->input, converted, and copies of the others. */
[[nodiscard]] bool mx_run_conversion(struct mx_conversion *conversion, struct mx_work_context work,
                                     struct mx_output *output, struct mxref_error *error);

#endif
