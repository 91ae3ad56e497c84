/* `tensor check quantize` and `tensor check gemm`. */
#include "tensor.h"
#include "tensor/check/report.h"
#include "tensor/check/verify.h"

#define TAKES_TENSOR_CHECK_OPTIONS                                                                 \
    (TAKES(PROFILE) | TAKES(WAIVE) | TAKES(NO_DIAGNOSIS) | TAKES_ENGINE_OPTIONS |                  \
     TAKES_REPORT_OPTIONS | TAKES(VERBOSE))

struct waiver_file {
    struct mx_waivers waivers;
    struct mx_run_result record; /* holds their use */
};

static void free_waiver_file(struct waiver_file *file)
{
    mx_waivers_free(&file->waivers);
    mx_run_result_free(&file->record);
}

static bool read_options(const struct tensor_request *request, struct waiver_file *file,
                         struct mx_verify_options *options, struct mxref_error *error)
{
    const char *path = request->arguments->options[OPTION_WAIVE];
    options->skips_diagnosis = request->arguments->options[OPTION_NO_DIAGNOSIS] != nullptr;
    options->waivers = path ? &file->waivers : nullptr;
    return !path || mx_waivers_read(&file->waivers, path, &file->record, error);
}

static int report_tensor_result(struct tensor_request *request, struct mx_tensor_result *result,
                                bool is_complete, struct mxref_error *error)
{
    json_t *run = json_object();
    if (is_complete) {
        json_object_set_new(
            run, "keys",
            json_string(result->tensor_count ? mx_format_section(&result->section).text : ""));
        json_object_set_new(run, "settings", mx_make_json_text(result->settings.text));
    } else {
        mx_tensor_result_free(result);
        *result = (struct mx_tensor_result){.verdict = MX_NO_VERDICT, .reason = *error};
    }
    bool is_written = write_tensor_reports(request,
                                           (struct mx_document){.kind = &mx_tensor_result_records,
                                                                .record = result,
                                                                .verdict = result->verdict,
                                                                .reason = result->reason.message,
                                                                .is_complete = is_complete,
                                                                .run = run},
                                           error);
    if (is_complete)
        mx_print_tensor_result(get_terminal(request->arguments), result);
    enum mx_verdict verdict = result->verdict;
    if (verdict == MX_NO_VERDICT)
        *error = result->reason;
    mx_tensor_result_free(result);
    return is_written && verdict != MX_NO_VERDICT ? (int)verdict : EXIT_ERROR;
}

static int check_quantize(struct tensor_request *request, struct mxref_error *error)
{
    const struct arguments *arguments = request->arguments;
    struct mx_description source_description, result_description;
    struct mx_checkpoint_check check = {.excluded_patterns = get_option_value(request, "exclude"),
                                        .selection = arguments->selection,
                                        .allows_clipping =
                                            get_option_value(request, "allow-clipping") != nullptr};
    [[gnu::cleanup(free_waiver_file)]] struct waiver_file waivers = {};
    struct mx_tensor_result result = {0};
    int padding = MX_PADDING_FINITE;
    bool is_complete =
        read_options(request, &waivers, &result.options, error) &&
        parse_enum_option("padding", get_option_value(request, "padding"), mx_padding_rule_names,
                          &padding, error) &&
        describe_wide_tensor(request, MX_GET_KEY(in), &source_description, error) &&
        describe_layout(request, MX_GET_KEY(format), &result_description, error) &&
        (check.source =
             open_input(request, arguments->positionals[0], &source_description, error)) &&
        (check.result = open_input(request, arguments->positionals[1], &result_description, error));
    if (is_complete) {
        check.patterns = get_tensor_patterns(request, check.result);
        check.padding = (enum mx_padding_rule)padding;
        is_complete = mx_verify_checkpoint(&result, request->work, &check, error);
    }
    return report_tensor_result(request, &result, is_complete, error);
}

static int check_gemm(struct tensor_request *request, struct mxref_error *error)
{
    struct mx_product_check check = {0};
    [[gnu::cleanup(free_waiver_file)]] struct waiver_file waivers = {};
    struct mx_tensor_result result = {0};
    const bool is_complete =
        read_options(request, &waivers, &result.options, error) &&
        open_product(request, &check.product, error) &&
        open_result(request, request->arguments->positionals[2], &check.result, error) &&
        mx_verify_product(&result, request->work, &check, error);
    return report_tensor_result(request, &result, is_complete, error);
}

static int run_quantize(struct arguments *arguments, struct mxref_error *error)
{
    return run_tensor_action(arguments, check_quantize, error);
}

static int run_gemm(struct arguments *arguments, struct mxref_error *error)
{
    return run_tensor_action(arguments, check_gemm, error);
}

static const struct command check_quantize_command = {
    .name = "tensor check quantize",
    .usage =
        "SOURCE RESULT [KEYS] [OPTIONS]\n\n"
        "Accounts for every tensor of SOURCE: in RESULT it is quantized, and then every block is\n"
        "checked, or it is an equal copy. The layout options are for RESULT.\n" FILE_HELP,
    .summary = "check a quantizer's output",
    .options = TAKES_TENSOR_CHECK_OPTIONS,
    .command_options =
        (const struct option_spec[]){
            TENSOR_OPTION,
            {"exclude", "PATTERNS", "tensors that are not checked, such as a tied lm_head.weight"},
            {"padding", "RULE", "what padding may hold: finite (the default), zero or any"},
            {"allow-clipping", nullptr, "accept NVFP4 blocks whose amax / 6t exceeds 464"},
            TYPE_OPTION,
            SHAPE_OPTION,
            LAYOUT_OPTIONS,
            SCALES_OPTIONS,
            {0}},
    .max_positional_count = 2,
    .has_fixed_operation = true,
    .operation = MX_QUANTIZE,
    .run = run_quantize,
};

static const struct command check_gemm_command = {
    .name = "tensor check gemm",
    .usage =
        "A B RESULT [KEYS] [OPTIONS]\n\n"
        "Checks every element of RESULT as alpha A B^T + beta C + bias: against the interval of\n"
        "an accumulator of --width bits, or bit for bit against that of --acc.\n" FILE_HELP,
    .summary = "check a matrix product",
    .options = TAKES_TENSOR_CHECK_OPTIONS,
    .command_options = (const struct option_spec[]){PRODUCT_OPTIONS, {0}},
    .max_positional_count = 3,
    .has_fixed_operation = true,
    .operation = MX_DOT,
    .run = run_gemm,
};

const struct command tensor_check_command = {
    .name = "tensor check",
    .summary = "check a kernel's output, and say where and why it is wrong",
    .subcommands =
        (const struct command *const[]){&check_quantize_command, &check_gemm_command, nullptr},
};
