/* Runs a tensor command, and turns its options into descriptions of its input files. */
#include "tensor.h"

#include <string.h>

const struct command tensor_command = {
    .name = "tensor",
    .summary = "convert checkpoints, and check kernels on whole tensors",
    .subcommands = (const struct command *const[]){&tensor_list_command, &tensor_quantize_command,
                                                   &tensor_dequantize_command, &tensor_gemm_command,
                                                   &tensor_check_command, &tensor_gen_command,
                                                   &tensor_error_command, nullptr},
};

static bool check_keys(const struct mx_keys *keys, const struct command *command,
                       struct mxref_error *error)
{
    for (const struct mx_key *key = mx_key_table; key < mx_key_table + mx_key_count; key++)
        if (mx_key_is_given(keys, key) && !is_key_accepted(command, key))
            return MX_FAIL(error, "%s has no key '%s'", command->name, key->name);
    return true;
}

static void show_progress(struct mx_progress *progress)
{
    struct tensor_request *request =
        (struct tensor_request *)((char *)progress - offsetof(struct tensor_request, progress));
    if (progress_bar_is_due(&request->progress_bar))
        progress_bar_draw(&request->progress_bar, "", progress->completed, progress->total);
}

void end_progress(struct tensor_request *request)
{
    progress_bar_clear(&request->progress_bar);
    request->progress.completed = request->progress.total = 0;
}

int run_tensor_action(struct arguments *arguments, tensor_action *action, struct mxref_error *error)
{
    const struct command *command = arguments->command;
    struct tensor_request request = {.arguments = arguments,
                                     .work = {.engine = arguments->engine},
                                     .progress = {.display = show_progress},
                                     .progress_bar = progress_bar_create()};
    if (arguments->positional_count < command->max_positional_count ||
        (command->options & TAKES(OUTPUT) && !arguments->options[OPTION_OUTPUT])) {
        mx_error_set(error, "usage: mxref %s %.*s", command->name,
                     (int)strcspn(command->usage, "\n"), command->usage);
        return EXIT_ERROR;
    }
    if (!check_keys(&arguments->selection.keys, command, error))
        return EXIT_ERROR;
    request.work.progress = request.progress_bar.is_enabled ? &request.progress : nullptr;
    request.progress_bar.next_draw_time = 0;
    const int status = action(&request, error);
    end_progress(&request);
    close_inputs(&request);
    return status;
}

const char *get_option_value(const struct tensor_request *request, const char *name)
{
    const struct option_spec *options = request->arguments->command->command_options;
    for (const struct option_spec *row = options; row->name; row++)
        if (strcmp(row->name, name) == 0)
            return request->arguments->command_values[row - options];
    return nullptr;
}

static bool apply_options(const struct tensor_request *request, const char *const *names,
                          struct mx_description *description, struct mxref_error *error)
{
    for (; *names; names++) {
        const char *value = get_option_value(request, *names);
        if (value && !mx_description_set(description, *names, value, error))
            return false;
    }
    return true;
}

bool describe_wide_tensor(const struct tensor_request *request, const struct mx_key *key,
                          struct mx_description *description, struct mxref_error *error)
{
    const bool is_operand = key == MX_GET_KEY(a) || key == MX_GET_KEY(b);
    const struct mx_keys keys =
        mx_selection_get_keys(&request->arguments->selection, is_operand ? MX_DOT : MX_QUANTIZE);
    const int value = mx_key_get(&keys, key);
    *description = mx_empty_description;
    if (!apply_options(request, (const char *const[]){"type", "shape", nullptr}, description,
                       error))
        return false;
    if (mx_key_is_given(&keys, key) && !MX_GET_FIXED_BITS(value))
        description->operand = key->kind == MX_KEY_OPERAND ? value : MX_UNSCALED_OPERAND(value);
    return true;
}

bool describe_layout(const struct tensor_request *request, const struct mx_key *key,
                     struct mx_description *description, struct mxref_error *error)
{
    static const char *const names[] = {"packing", "swizzle", "shuffle",      "axis",
                                        "pad",     "scales",  "global-scale", nullptr};
    const struct mx_keys keys = mx_selection_get_keys(&request->arguments->selection, MX_QUANTIZE);
    if (!describe_wide_tensor(request, key, description, error))
        return false;
    if (mx_key_is_given(&keys, MX_GET_KEY(block)))
        description->block = keys.block;
    if (mx_key_is_given(&keys, MX_GET_KEY(tensor_scale)))
        description->tensor_scale = keys.tensor_scale;
    return apply_options(request, names, description, error);
}

static void protect_checkpoint(const struct mx_checkpoint *checkpoint)
{
    for (size_t i = 0; i < checkpoint->file_count; i++)
        if (checkpoint->files[i].path)
            protect_file(checkpoint->files[i].path, ROLE_INPUT);
}

struct mx_input *open_input(struct tensor_request *request, const char *argument,
                            const struct mx_description *defaults, struct mxref_error *error)
{
    struct mx_input *input = &request->inputs[request->input_count++];
    const bool is_open = mx_input_open(input, argument, defaults, error);
    /* Only now are the shards of an index and the files of scales known. */
    protect_checkpoint(&input->checkpoint);
    protect_checkpoint(&input->other_shards);
    for (size_t i = 0; i < MX_ARRAY_SIZE(input->scale_checkpoints); i++)
        protect_checkpoint(&input->scale_checkpoints[i]);
    return is_open ? input : nullptr;
}

void close_inputs(struct tensor_request *request)
{
    while (request->input_count > 0)
        mx_input_close(&request->inputs[--request->input_count]);
}

const char *get_tensor_patterns(const struct tensor_request *request, const struct mx_input *input)
{
    return input->pattern ? input->pattern : get_option_value(request, "tensor");
}

bool write_tensor_reports(struct tensor_request *request, struct mx_document document,
                          struct mxref_error *error)
{
    end_progress(request);
    return write_reports(document, request->arguments, error);
}

bool parse_convention(const struct tensor_request *request, enum mx_container container,
                      enum mx_library *library, struct mxref_error *error)
{
    int index = container == MX_CONTAINER_GGUF ? MX_LIBRARY_GGML : MX_LIBRARY_MXREF;
    if (!parse_enum_option("convention", get_option_value(request, "convention"), mx_library_names,
                           &index, error))
        return false;
    *library = (enum mx_library)index;
    const bool has_padding =
        get_option_value(request, "pad") || get_option_value(request, "swizzle") ||
        get_option_value(request, "shuffle") || get_option_value(request, "a-layout") ||
        get_option_value(request, "b-layout");
    return !get_option_value(request, "poison") || has_padding ||
           MX_FAIL(error, "--poison needs a layout with padding: --pad, --swizzle or --shuffle");
}
