/* What llama.cpp's loader accepts in a GGUF model. */
#ifndef MX_TENSOR_LAYOUT_GGUF_MODEL_H
#define MX_TENSOR_LAYOUT_GGUF_MODEL_H

#include "container/checkpoint.h"

enum mx_gguf_support {
    MX_GGUF_UNSUPPORTED,
    MX_GGUF_ON_REQUEST, /* only recent builds load it, so a pattern does not select it */
    MX_GGUF_SUPPORTED
};

/* Whether `checkpoint` has general.architecture, and llama.cpp's tensor names. */
bool mx_is_gguf_model(const struct mx_checkpoint *checkpoint);

/*
 * Whether llama.cpp loads the tensor as `operand`: a format's id, or MX_UNSCALED_OPERAND of a
 * type's. `model` is nullptr if the output is not a model.
 */
enum mx_gguf_support mx_get_gguf_support(const struct mx_checkpoint *model, const char *tensor_name,
                                         int operand);

/* Whether any build of llama.cpp loads this tensor as NVFP4 with a .scale array. */
bool mx_is_gguf_scale_supported(const char *tensor_name);

/* The value of general.file_type for a model that is mostly `operand`, or -1. */
int mx_get_gguf_file_type(int operand);

#endif
