/* `tensor gen quantize` and `tensor gen gemm`: directed operands and their expected results. */
#include "gen.h"

/* Of --shape in GEN_OPTIONS. */
constexpr int SHAPE_INDEX = 0;

static bool parse_options(struct tensor_gen_job *job, struct mxref_error *error)
{
    static const char *const format_names[] = {"safetensors", "npy", "raw", nullptr};
    static const char *const operand_names[] = {"a", "b", nullptr};
    const struct tensor_request *request = job->request;
    const struct mx_key *format_key = job->operation == MX_DOT ? MX_GET_KEY(a) : MX_GET_KEY(format);
    job->config.seed = request->arguments->stimulus.seed;
    job->config.poisons_padding = get_option_value(request, "poison") != nullptr;
    job->broadcast = BROADCAST_NONE;
    snprintf(job->output_directory.text, sizeof job->output_directory.text, "%s",
             request->arguments->options[OPTION_OUTPUT]);
    return describe_layout(request, format_key, &job->layout, error) &&
           parse_enum_option("as", get_option_value(request, "as"), format_names,
                             &job->array_format, error) &&
           parse_enum_option("broadcast", get_option_value(request, "broadcast"), operand_names,
                             &job->broadcast, error) &&
           parse_convention(request, MX_CONTAINER_SAFETENSORS, &job->config.library, error);
}

static bool validate_shape(const struct tensor_gen_job *job, const char *text,
                           struct mxref_error *error)
{
    return (mx_shape_count_elements(&job->shape) != 0 &&
            mx_shape_get_size(&job->shape, -1) <= MX_MAX_LENGTH &&
            (job->layout.axis == MX_UNSPECIFIED ||
             mx_shape_get_size(&job->shape, -2) <= MX_MAX_LENGTH)) ||
           MX_FAIL(error, "--shape cannot be '%s': no size can be 0, and K is at most %d",
                   mx_sanitize_name(text).text, MX_MAX_LENGTH);
}

static bool generate_shapes(struct tensor_gen_job *job, struct mxref_error *error)
{
    const bool is_gemm = job->operation == MX_DOT;
    const char *shape = get_option_value(job->request, "shape");
    if (!shape || !mx_key_is_given(&job->config.keys, is_gemm ? MX_GET_KEY(a) : MX_GET_KEY(format)))
        return MX_FAIL(error, "tensor gen needs --shape and --format%s",
                       is_gemm ? ", or --a and --b" : "");
    const struct shape_set *set = find_shape_set(shape);
    if (set) /* its name is not a list of sizes */
        job->request->arguments->command_values[SHAPE_INDEX] = nullptr;
    if (!parse_options(job, error))
        return false;
    job->shape = job->layout.shape;
    if (job->broadcast != BROADCAST_NONE && job->shape.rank <= 3)
        return MX_FAIL(error, "--broadcast needs a batch: --shape B,M,N,K");
    return set ? generate_shape_set(job, set, error)
               : validate_shape(job, shape, error) && generate_files(job, error);
}

static int generate_quantize(struct tensor_request *request, struct mxref_error *error)
{
    struct tensor_gen_job job = {
        .request = request,
        .operation = MX_QUANTIZE,
        .config = {.keys = mx_selection_get_keys(&request->arguments->selection, MX_QUANTIZE)}};
    return generate_shapes(&job, error) ? 0 : EXIT_ERROR;
}

static int generate_gemm(struct tensor_request *request, struct mxref_error *error)
{
    struct mx_product product;
    if (!parse_product_options(request, &product, error))
        return EXIT_ERROR;
    struct tensor_gen_job job = {
        .request = request,
        .operation = MX_DOT,
        .config = {.keys = product.keys,
                   .alpha = product.alpha,
                   .beta = product.beta,
                   .has_c = product.keys.addend || get_option_value(request, "beta"),
                   .has_narrow_scales = get_option_value(request, "narrow-scales") != nullptr,
                   .has_bias = get_option_value(request, "bias") != nullptr,
                   .operand_rounding_type = product.operand_rounding_type}};
    struct mx_keys *keys = &job.config.keys;
    if (mx_key_is_given(keys, MX_GET_KEY(a)) != mx_key_is_given(keys, MX_GET_KEY(b))) {
        const int operand = mx_key_is_given(keys, MX_GET_KEY(a)) ? keys->a : keys->b;
        mx_key_set(keys, MX_GET_KEY(a), operand);
        mx_key_set(keys, MX_GET_KEY(b), operand);
    }
    return generate_shapes(&job, error) ? 0 : EXIT_ERROR;
}

static int run_quantize(struct arguments *arguments, struct mxref_error *error)
{
    return run_tensor_action(arguments, generate_quantize, error);
}

static int run_gemm(struct arguments *arguments, struct mxref_error *error)
{
    return run_tensor_action(arguments, generate_gemm, error);
}

/* clang-format off */
#define GEN_OPTIONS(sizes) \
    {"shape", sizes, "the sizes, after those of any batch; or awkward or large, for a set of shapes"}, \
    {"as", "FORM", "npy or raw: each array in a file of its own as well"}, \
    WRITING_OPTIONS, LAYOUT_OPTIONS
/* clang-format on */

static const struct command gen_quantize_command = {
    .name = "tensor gen quantize",
    .usage =
        "--format F --shape M,K [KEYS] [OPTIONS] -o DIR\n\n"
        "Writes source.safetensors, whose blocks are the directed cases, and expected.safetensors.",
    .summary = "a source for a quantizer",
    .options = TAKES(PROFILE) | TAKES(OUTPUT) | TAKES(SEED) | TAKES_ENGINE_OPTIONS,
    .command_options = (const struct option_spec[]){GEN_OPTIONS("M,K"), {0}},
    .has_fixed_operation = true,
    .operation = MX_QUANTIZE,
    .run = run_quantize,
};

static const struct command gen_gemm_command = {
    .name = "tensor gen gemm",
    .usage = "--format F --shape M,N,K [KEYS] [OPTIONS] -o DIR\n\n"
             "Writes a.safetensors, b.safetensors and expected.safetensors. If alpha and beta are\n"
             "powers of two, every accumulator of --width bits gives exactly the expected result. "
             "--a and\n"
             "--b set the operands apart; --beta or --addend yes adds c.safetensors.",
    .summary = "operands with one right product",
    .options = TAKES(PROFILE) | TAKES(OUTPUT) | TAKES(SEED) | TAKES_ENGINE_OPTIONS,
    .command_options =
        (const struct option_spec[]){
            GEN_OPTIONS("M,N,K"),
            {"a-layout", "LAYOUT",
             "layout options for A alone, such as packing=swapped:swizzle=amd"},
            {"b-layout", "LAYOUT", "the same for B"},
            {"broadcast", "OPERAND", "a or b: that operand has one matrix for the whole batch"},
            {"narrow-scales", nullptr,
             "scales that vary little along K, to diagnose a wrong index"},
            {"bias", nullptr, "add bias.safetensors"},
            FACTOR_OPTIONS,
            {0}},
    .has_fixed_operation = true,
    .operation = MX_DOT,
    .run = run_gemm,
};

const struct command tensor_gen_command = {
    .name = "tensor gen",
    .summary = "write operands that hide no fault, with their expected results",
    .subcommands =
        (const struct command *const[]){&gen_quantize_command, &gen_gemm_command, nullptr},
};
