/* The options, input files and progress bar that the tensor commands share. */
#ifndef MXREF_TENSOR_H
#define MXREF_TENSOR_H

#include "../cli.h"
#include "tensor/check/check.h"
#include "tensor/compute/conversion.h"

/* Entries for command_options, which the tensor commands look up by name. */
/* clang-format off */
#define TENSOR_OPTION {"tensor", "PATTERNS", "the tensors to take: names or shell patterns, with commas between"}
#define KEEP_OPTION {"keep", "PATTERNS", "tensors to leave out of those"}
#define TYPE_OPTION {"type", "TYPE", "the type or format of data that does not record its own"}
#define SHAPE_OPTION {"shape", "SIZES", "the shape of a raw dump, or of a padded tensor without its padding"}
#define AXIS_OPTION {"axis", "N", "the axis of the blocks: the last (-1), or the one before (-2)"}
#define LAYOUT_OPTIONS \
    {"packing", "NAME", "FP4: pairs, swapped, halves, bytes, middle; FP6: bytes, dense, split"}, \
    {"swizzle", "NAME", "the order of the scales: none, transposed, nvidia, amd, amd-triton, gfx1250"}, \
    {"shuffle", "NAME", "the order of the elements' bytes: none, transposed, amd-weights"}, \
    AXIS_OPTION, \
    {"pad", "N", "each stored row is padded to a multiple of N elements"}
#define SCALES_OPTIONS \
    {"scales", "NAME", "the array or the file that holds the block scales; none reads unscaled elements"}, \
    {"global-scale", "X", "NVFP4's tensor scale: a number, an array or a file"}
#define WRITING_OPTIONS \
    {"convention", "NAME", "mxref (the default), modelopt, compressed-tensors, torchao, gpt-oss, openai, mlx, ggml"}, \
    {"poison", nullptr, "fill all padding with NaNs, or with large numbers"}
#define FACTOR_OPTIONS \
    {"alpha", "X", "the factor of the product (1)"}, \
    {"beta", "X", "the factor of C (1)"}, \
    {"round-operands", "TYPE", "the operands are first dequantized and rounded to bf16, f16 or f32"}
#define PRODUCT_OPTIONS \
    {"c", "FILE", "a matrix [M,N] to add"}, \
    {"bias", "FILE", "a vector [N] to add to each row"}, \
    FACTOR_OPTIONS, TENSOR_OPTION, TYPE_OPTION, \
    {"shape", "M,N,K", "the shapes of raw dumps, or of padded operands"}, \
    LAYOUT_OPTIONS
/* clang-format on */

#define FILE_HELP                                                                                  \
    "A file is .npy, safetensors, GGUF, an index of shards, a model's directory or a raw dump.\n"  \
    "FILE:NAME picks one tensor, and FILE:swizzle=nvidia gives a layout option for one file."

constexpr int MAX_INPUTS = 5;

enum product_tensor {
    TENSOR_A,
    TENSOR_B,
    TENSOR_RESULT,
    TENSOR_BIAS
};

struct tensor_request {
    struct arguments *arguments;

    struct mx_work_context work;
    struct mx_progress progress;
    struct progress_bar progress_bar;
    struct mx_input inputs[MAX_INPUTS];
    size_t input_count;
};

typedef int tensor_action(struct tensor_request *request, struct mxref_error *error);

/* Checks the positionals, -o and the keys against `arguments->command`, and runs `action`. */
int run_tensor_action(struct arguments *arguments, tensor_action *action,
                      struct mxref_error *error);

/* As given; "" for a flag, nullptr if absent or not an option of this command. */
const char *get_option_value(const struct tensor_request *request, const char *name);

/* From the layout options and the keys. The operand is that of --type, or else of `key`. */
[[nodiscard]] bool describe_layout(const struct tensor_request *request, const struct mx_key *key,
                                   struct mx_description *description, struct mxref_error *error);

/* The same for an unquantized tensor, which has only a type and a shape. */
[[nodiscard]] bool describe_wide_tensor(const struct tensor_request *request,
                                        const struct mx_key *key,
                                        struct mx_description *description,
                                        struct mxref_error *error);

/* The input stays open until close_inputs, or the end of the request. nullptr on failure. */
struct mx_input *open_input(struct tensor_request *request, const char *argument,
                            const struct mx_description *defaults, struct mxref_error *error);
void close_inputs(struct tensor_request *request);

/* The patterns of FILE:NAME, or else those of --tensor. */
const char *get_tensor_patterns(const struct tensor_request *request, const struct mx_input *input);

/* As write_reports, after clearing the progress bar. */
[[nodiscard]] bool write_tensor_reports(struct tensor_request *request, struct mx_document document,
                                        struct mxref_error *error);

[[nodiscard]] bool parse_convention(const struct tensor_request *request,
                                    enum mx_container container, enum mx_library *library,
                                    struct mxref_error *error);

/* Clears the progress bar. Call it before printing. */
void end_progress(struct tensor_request *request);

/* Parses --alpha, --beta, --round-operands and the keys. */
[[nodiscard]] bool parse_product_options(const struct tensor_request *request,
                                         struct mx_product *product, struct mxref_error *error);

/* Also opens A and B, which are the first two positionals, and the files of --c and --bias. */
[[nodiscard]] bool open_product(struct tensor_request *request, struct mx_product *product,
                                struct mxref_error *error);
[[nodiscard]] bool open_result(struct tensor_request *request, const char *argument,
                               struct mx_tensor *tensor, struct mxref_error *error);

/* Reduces `shape` from E...,M,N,K to that of one tensor. The bias gets that of the result. */
[[nodiscard]] bool extract_tensor_shape(struct mx_shape *shape, enum product_tensor role, int axis,
                                        struct mxref_error *error);

[[nodiscard]] bool write_product(struct tensor_request *request, struct mx_product *product,
                                 const char *name, const char *path, struct mxref_error *error);
[[nodiscard]] bool write_conversion(struct tensor_request *request,
                                    struct mx_conversion *conversion, const char *path,
                                    struct mxref_error *error);

extern const struct command tensor_check_command, tensor_dequantize_command, tensor_error_command,
    tensor_gemm_command, tensor_gen_command, tensor_list_command, tensor_quantize_command;

#endif
