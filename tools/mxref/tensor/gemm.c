/* `tensor gemm`, and the reading of a product's files and options. */
#include <math.h>
#include <stdlib.h>

#include "tensor.h"

static bool parse_factor(const struct tensor_request *request, const char *name, float *factor,
                         struct mxref_error *error)
{
    const char *text = get_option_value(request, name);
    char *end = nullptr;
    *factor = text ? strtof(text, &end) : 1;
    return !text || (end != text && !*end && isfinite(*factor)) ||
           MX_FAIL(error, "--%s cannot be '%s'; it takes a number", name,
                   mx_sanitize_name(text).text);
}

bool parse_product_options(const struct tensor_request *request, struct mx_product *product,
                           struct mxref_error *error)
{
    static const char *const types[] = {"f32", "bf16", "f16", nullptr};
    struct mx_selection selection = request->arguments->selection;
    selection.keys = mx_selection_get_keys(&(struct mx_selection){.keys = selection.keys}, MX_DOT);
    struct mx_keys keys = mx_selection_get_keys(&selection, MX_DOT);
    int type = -1;
    *product = (struct mx_product){.keys = mx_get_effective_keys(MX_DOT, &keys)};
    mx_keys_override(&product->keys, &selection.keys);
    if (!parse_enum_option("round-operands", get_option_value(request, "round-operands"), types,
                           &type, error))
        return false;
    product->operand_rounding_type = type < 0 ? MX_NO_TYPE : MX_F32 + type;
    return parse_factor(request, "alpha", &product->alpha, error) &&
           parse_factor(request, "beta", &product->beta, error);
}

static bool is_operand(enum product_tensor role)
{
    return role == TENSOR_A || role == TENSOR_B;
}

bool extract_tensor_shape(struct mx_shape *shape, enum product_tensor role, int axis,
                          struct mxref_error *error)
{
    if (shape->rank < 3)
        return MX_FAIL(error, "--shape takes M,N,K here, after any sizes of a batch");
    size_t *sizes = shape->sizes + shape->rank - 3;
    const size_t row_count = sizes[role == TENSOR_B],
                 column_count = sizes[is_operand(role) ? 2 : 1];
    const bool is_k_first = axis == -2 || axis == shape->rank - 3;
    sizes[is_k_first] = row_count;
    sizes[!is_k_first] = column_count;
    shape->rank--;
    return true;
}

/* A file that has a shape keeps it, unless it is padded. */
static bool open_tensor(struct tensor_request *request, const char *argument,
                        enum product_tensor role, struct mx_tensor *tensor,
                        struct mxref_error *error)
{
    struct mx_description defaults;
    if (!(is_operand(role)
              ? describe_layout(request, role == TENSOR_B ? MX_GET_KEY(b) : MX_GET_KEY(a),
                                &defaults, error)
              : describe_wide_tensor(request, MX_GET_KEY(out), &defaults, error)))
        return false;
    struct mx_input *input = open_input(request, argument, &defaults, error);
    if (!input)
        return false;
    struct mx_shape *shape = &input->option_description.shape;
    if (shape->rank &&
        !extract_tensor_shape(
            shape, role, mx_get_or_default(input->path_description.axis, defaults.axis), error))
        return false;
    if (shape->rank && role == TENSOR_BIAS)
        *shape = (struct mx_shape){1, {mx_shape_get_size(shape, -1)}};
    if (input->checkpoint.container != MX_CONTAINER_RAW &&
        mx_get_or_default(input->path_description.pad, defaults.pad) == MX_UNSPECIFIED)
        shape->rank = 0;
    const struct mx_tensor_entry *entry = mx_input_find_unique(
        input, input->entry_count > 1 ? get_tensor_patterns(request, input) : input->pattern,
        error);
    return entry && mx_input_resolve_tensor(input, entry, tensor, error);
}

bool open_result(struct tensor_request *request, const char *argument, struct mx_tensor *tensor,
                 struct mxref_error *error)
{
    return open_tensor(request, argument, TENSOR_RESULT, tensor, error);
}

bool open_product(struct tensor_request *request, struct mx_product *product,
                  struct mxref_error *error)
{
    char **positionals = request->arguments->positionals;
    const char *c = get_option_value(request, "c"), *bias = get_option_value(request, "bias");
    if (!parse_product_options(request, product, error))
        return false;
    if (get_option_value(request, "beta") && !c && product->beta != 0)
        return MX_FAIL(error, "--beta needs --c");
    /* As in BLAS, beta = 0 means that C is not read. */
    return open_tensor(request, positionals[0], TENSOR_A, &product->a, error) &&
           open_tensor(request, positionals[1], TENSOR_B, &product->b, error) &&
           (!c || open_result(request, c, product->beta != 0 ? &product->c : &(struct mx_tensor){0},
                              error)) &&
           (!bias || open_tensor(request, bias, TENSOR_BIAS, &product->bias, error));
}

bool write_product(struct tensor_request *request, struct mx_product *product, const char *name,
                   const char *path, struct mxref_error *error)
{
    struct mx_output output;
    if (!mx_product_prepare(product, error) || !open_output(&output, path, error))
        return false;
    struct mx_writer writer =
        mx_writer_create(mx_infer_container(path, MX_CONTAINER_NPY), MX_LIBRARY_MXREF, nullptr);
    struct mx_description description = mx_empty_description;
    struct mx_tensor result;
    description.operand = MX_UNSCALED_OPERAND(product->section.keys.out);
    description.shape = product->shape;
    const bool is_written =
        mx_writer_add_tensor(&writer, &result, name, &description, nullptr, error) &&
        mx_writer_start(&writer, &output, error) &&
        mx_write_product(request->work, product, &result, error) &&
        mx_writer_finish(&writer, error);
    mx_writer_free(&writer);
    return close_output(&output, is_written, error);
}

static int compute_gemm(struct tensor_request *request, struct mxref_error *error)
{
    struct mx_product product;
    return open_product(request, &product, error) &&
                   write_product(request, &product, "result",
                                 request->arguments->options[OPTION_OUTPUT], error)
               ? 0
               : EXIT_ERROR;
}

static int run_gemm(struct arguments *arguments, struct mxref_error *error)
{
    return run_tensor_action(arguments, compute_gemm, error);
}

const struct command tensor_gemm_command = {
    .name = "tensor gemm",
    .usage = "A B [KEYS] [OPTIONS] -o OUT.npy|OUT.safetensors|OUT.bin\n\n"
             "Writes alpha A B^T + beta C + bias, exactly rounded or as --acc says. A is [M,K] and "
             "B is\n"
             "[N,K], both blocked along K; further dimensions in front are a batch.\n" FILE_HELP,
    .summary = "multiply two tensors, exactly or as a chip does",
    .options = TAKES(PROFILE) | TAKES(OUTPUT) | TAKES_ENGINE_OPTIONS,
    .command_options = (const struct option_spec[]){PRODUCT_OPTIONS, {0}},
    .max_positional_count = 2,
    .has_fixed_operation = true,
    .operation = MX_DOT,
    .run = run_gemm,
};
