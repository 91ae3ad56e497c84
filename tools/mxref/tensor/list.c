/* `tensor list`: prints the tensors of a file. */
#include "tensor.h"
#include "tensor/check/report.h"

static int list_tensors(struct tensor_request *request, struct mxref_error *error)
{
    struct mx_description defaults;
    if (!describe_layout(request, MX_GET_KEY(format), &defaults, error))
        return EXIT_ERROR;
    const struct mx_input *input =
        open_input(request, request->arguments->positionals[0], &defaults, error);
    if (!input)
        return EXIT_ERROR;
    const char *patterns = get_tensor_patterns(request, input);
    if (!mx_print_tensors(stdout, input, patterns) && patterns) {
        mx_error_set(error, "%s has no tensor that matches %s", input->path.text,
                     mx_sanitize_name(patterns).text);
        return EXIT_ERROR;
    }
    fflush(stdout);
    for (const struct mx_tensor_entry *entry = input->entries;
         entry < input->entries + input->entry_count; entry++)
        if (entry->unapplied_scales[MX_UNAPPLIED_ANY] && mx_entry_match(entry, patterns) &&
            !mx_check_entry_scales(input, entry, error))
            return EXIT_ERROR;
    return 0;
}

static int run_list(struct arguments *arguments, struct mxref_error *error)
{
    return run_tensor_action(arguments, list_tensors, error);
}

const struct command tensor_list_command = {
    .name = "tensor list",
    .usage = "FILE [OPTIONS]\n\n"
             "Prints each tensor's name, type, shape and layout; elements and their scales are "
             "one.\n" FILE_HELP,
    .summary = "show the tensors of a file",
    .options = TAKES(PROFILE),
    .command_options =
        (const struct option_spec[]){
            TENSOR_OPTION, TYPE_OPTION, SHAPE_OPTION, LAYOUT_OPTIONS, SCALES_OPTIONS, {0}},
    .max_positional_count = 1,
    .has_fixed_operation = true,
    .operation = MX_DEQUANTIZE,
    .run = run_list,
};
