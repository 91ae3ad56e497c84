/* How each library names and types the arrays of a quantized tensor. */
#ifndef MX_TENSOR_LAYOUT_CONVENTIONS_H
#define MX_TENSOR_LAYOUT_CONVENTIONS_H

#include "container/array.h"
#include "tensor/layout/packing.h"

enum mx_tensor_member {
    MX_MEMBER_ELEMENTS,
    MX_MEMBER_SCALES,
    MX_MEMBER_MULTIPLIER,
    MX_MEMBER_DIVISOR,
    MX_MEMBER_COUNT
};

enum mx_library {
    MX_LIBRARY_MXREF,
    MX_LIBRARY_MODELOPT,
    MX_LIBRARY_COMPRESSED_TENSORS,
    MX_LIBRARY_TORCHAO,
    MX_LIBRARY_GPT_OSS,
    MX_LIBRARY_OPENAI,
    MX_LIBRARY_MLX,
    MX_LIBRARY_GGML,
    MX_LIBRARY_TRANSFORMERS,
    MX_LIBRARY_DEEPSEEK,
    MX_LIBRARY_MODELOPT_EXPERTS
};

extern const char *const mx_library_names[];

struct mx_convention {
    enum mx_library library;
    unsigned format_mask;                  /* bit i is set if the library reads format i */
    const char *tensor_suffix;             /* ends the tensor's name, but not its members' */
    const char *suffixes[MX_MEMBER_COUNT]; /* nullptr for an absent member */
    bool is_read_only;
};

/* Terminated by a row whose `format_mask` is 0. */
extern const struct mx_convention mx_conventions[];

struct mx_name_buffer {
    char text[1024];
};

/* Sets `name` to the array name of `member`. Returns false if `convention` has none. */
bool mx_format_member_name(struct mx_name_buffer *name, const struct mx_convention *convention,
                           const char *tensor_name, enum mx_tensor_member member);

/* The inverse of mx_format_member_name for MX_MEMBER_ELEMENTS. */
bool mx_derive_tensor_name(struct mx_name_buffer *name, const struct mx_convention *convention,
                           const char *elements_name);

/* The metadata key under which mxref records a tensor's layout. */
struct mx_name_buffer mx_format_layout_key(const char *tensor_name);

/* The packing that `library` uses for elements of `bit_width` bits. */
enum mx_packing mx_get_library_packing(enum mx_library library, int bit_width);

/* torchao's name for the element type of `format`, or nullptr. */
const char *mx_get_torchao_type(int format);

#endif
