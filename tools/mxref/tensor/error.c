/* `tensor error`: the quantization error of each format and scale rule. */
#include "tensor.h"
#include "tensor/check/report.h"

static int measure_error(struct tensor_request *request, struct mxref_error *error)
{
    struct mx_description defaults;
    struct mx_quantization_error_request measurement = {
        .excluded_patterns = get_option_value(request, "keep"),
        .keys = mx_selection_get_keys(&request->arguments->selection, MX_QUANTIZE)};
    struct mx_quantization_error_record record = {0};
    bool is_complete = describe_layout(request, MX_GET_KEY(in), &defaults, error);
    defaults.tensor_scale = MX_UNSPECIFIED;
    is_complete = is_complete &&
                  (measurement.input =
                       open_input(request, request->arguments->positionals[0], &defaults, error));
    measurement.patterns = is_complete ? get_tensor_patterns(request, measurement.input) : nullptr;
    is_complete =
        is_complete && mx_measure_quantization_error(&record, request->work, &measurement, error);
    const struct mxref_error reason = *error;
    static const struct mx_quantization_error_record empty_record;
    const struct mx_document document = {
        .kind = &mx_quantization_error_records,
        .record = is_complete ? &record : &empty_record,
        .verdict = is_complete ? MX_PASSED : MX_NO_VERDICT,
        .reason = reason.message,
        .is_complete = is_complete,
        .run = json_pack("{ss}", "keys", mx_format_keys(&measurement.keys, false).text)};
    bool is_written = write_tensor_reports(request, document, error);
    if (is_complete)
        mx_print_quantization_errors(get_terminal(request->arguments).out, &record);
    mx_quantization_error_record_free(&record);
    return is_complete && is_written ? 0 : EXIT_ERROR;
}

static int run_error(struct arguments *arguments, struct mxref_error *error)
{
    return run_tensor_action(arguments, measure_error, error);
}

const struct command tensor_error_command = {
    .name = "tensor error",
    .usage = "FILE [KEYS] [OPTIONS]\n\n"
             "Quantizes weights or activations in every format and under every scale rule, or in "
             "those of\n"
             "--format and --scale, and prints the cost. per-matrix and per-block are baselines "
             "with the\n"
             "same elements under an exact f32 scale.\n" FILE_HELP,
    .summary = "measure what each format and scale rule costs",
    .options = TAKES(PROFILE) | TAKES_ENGINE_OPTIONS | TAKES(JSON) | TAKES(HTML),
    .command_options =
        (const struct option_spec[]){
            TENSOR_OPTION, KEEP_OPTION, TYPE_OPTION, SHAPE_OPTION, AXIS_OPTION, {0}},
    .max_positional_count = 1,
    .has_fixed_operation = true,
    .operation = MX_QUANTIZE,
    .run = run_error,
};
