/* `tensor quantize` and `tensor dequantize`. */
#include <string.h>

#include "tensor.h"

bool write_conversion(struct tensor_request *request, struct mx_conversion *conversion,
                      const char *path, struct mxref_error *error)
{
    struct mx_output output;
    conversion->selection = request->arguments->selection;
    return open_output(&output, path, error) &&
           close_output(&output, mx_run_conversion(conversion, request->work, &output, error),
                        error);
}

static int convert_input(struct tensor_request *request, struct mx_conversion *conversion,
                         const struct mx_description *defaults, struct mxref_error *error)
{
    const char *path = request->arguments->options[OPTION_OUTPUT];
    conversion->input = open_input(request, request->arguments->positionals[0], defaults, error);
    if (!conversion->input)
        return EXIT_ERROR;
    conversion->patterns = get_tensor_patterns(request, conversion->input);
    conversion->excluded_patterns = get_option_value(request, "keep");
    conversion->poisons_padding = get_option_value(request, "poison") != nullptr;
    if (!write_conversion(request, conversion, path, error))
        return EXIT_ERROR;
    end_progress(request);
    if (conversion->converted_count + conversion->copied_count > 1)
        fprintf(stderr, "%zu %sd, %zu copied\n", conversion->converted_count,
                mx_operations[conversion->operation].name, conversion->copied_count);
    return 0;
}

static int quantize_file(struct tensor_request *request, struct mxref_error *error)
{
    const char *path = request->arguments->options[OPTION_OUTPUT];
    struct mx_conversion conversion = {.operation = MX_QUANTIZE};
    struct mx_description defaults;
    if (!describe_wide_tensor(request, MX_GET_KEY(in), &defaults, error) ||
        !describe_layout(request, MX_GET_KEY(format), &conversion.layout, error) ||
        !parse_convention(request, mx_infer_container(path, MX_CONTAINER_SAFETENSORS),
                          &conversion.library, error))
        return EXIT_ERROR;
    conversion.container = mx_infer_container(
        path, conversion.library == MX_LIBRARY_GGML ? MX_CONTAINER_GGUF : MX_CONTAINER_SAFETENSORS);
    if (conversion.layout.operand < 0 || !mx_is_scaled_operand(conversion.layout.operand))
        mx_error_set(error, "tensor quantize needs --format: %s",
                     mx_key_describe_values(MX_GET_KEY(format)).text);
    else if ((conversion.container == MX_CONTAINER_GGUF) != (conversion.library == MX_LIBRARY_GGML))
        mx_error_set(
            error, "a .gguf output requires --convention ggml, and that convention a .gguf output");
    else
        return convert_input(request, &conversion, &defaults, error);
    return EXIT_ERROR;
}

static int dequantize_file(struct tensor_request *request, struct mxref_error *error)
{
    const bool has_in_key = mx_key_is_given(&request->arguments->selection.keys, MX_GET_KEY(in));
    struct mx_conversion conversion = {
        .operation = MX_DEQUANTIZE,
        .container =
            mx_infer_container(request->arguments->options[OPTION_OUTPUT], MX_CONTAINER_NPY)};
    struct mx_description defaults;
    return describe_layout(request, has_in_key ? MX_GET_KEY(in) : MX_GET_KEY(format), &defaults,
                           error)
               ? convert_input(request, &conversion, &defaults, error)
               : EXIT_ERROR;
}

static int run_quantize(struct arguments *arguments, struct mxref_error *error)
{
    return run_tensor_action(arguments, quantize_file, error);
}

static int run_dequantize(struct arguments *arguments, struct mxref_error *error)
{
    return run_tensor_action(arguments, dequantize_file, error);
}

const struct command tensor_quantize_command = {
    .name = "tensor quantize",
    .usage =
        "FILE --format F [KEYS] [OPTIONS] -o OUT.safetensors|OUT.gguf\n\n"
        "Quantizes the wide tensors that have two dimensions or more, or those of --tensor, and\n"
        "copies the others. The layout options are for the output.\n" FILE_HELP,
    .summary = "quantize a tensor or a checkpoint",
    .options = TAKES(PROFILE) | TAKES(OUTPUT) | TAKES_ENGINE_OPTIONS,
    .command_options =
        (const struct option_spec[]){
            TENSOR_OPTION,
            KEEP_OPTION,
            WRITING_OPTIONS,
            LAYOUT_OPTIONS,
            {"global-scale", "X",
             "NVFP4's tensor scale, in place of amax / 2688 over fused projections"},
            TYPE_OPTION,
            SHAPE_OPTION,
            {0}},
    .max_positional_count = 1,
    .has_fixed_operation = true,
    .operation = MX_QUANTIZE,
    .run = run_quantize,
};

const struct command tensor_dequantize_command = {
    .name = "tensor dequantize",
    .usage =
        "FILE [KEYS] [OPTIONS] -o OUT.npy|OUT.safetensors|OUT.gguf|OUT.bin\n\n"
        "Writes values as f32, or as --out says. A safetensors or GGUF output gets the tensors of\n"
        "--tensor or, without that, the whole checkpoint.\n" FILE_HELP,
    .summary = "write the values of a tensor or a checkpoint",
    .options = TAKES(PROFILE) | TAKES(OUTPUT) | TAKES_ENGINE_OPTIONS,
    .command_options =
        (const struct option_spec[]){
            TENSOR_OPTION, TYPE_OPTION, SHAPE_OPTION, LAYOUT_OPTIONS, SCALES_OPTIONS, {0}},
    .max_positional_count = 1,
    .has_fixed_operation = true,
    .operation = MX_DEQUANTIZE,
    .run = run_dequantize,
};
