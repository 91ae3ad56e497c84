/* Prints the explanation of a case: its preamble, trace, choices and verdict. */
#include "explain/print.h"

#include "base/memory.h"
#include "base/text.h"
#include "cases/writer.h"
#include "checker/mismatch_text.h"
#include "explain/trace_printer.h"

/* A block of 32 elements and its scale. */
constexpr size_t MAX_PRINTED_OUTPUT_COUNT = 33;

void mx_print_preamble(FILE *out, const struct mx_section *section,
                       const struct mx_parsed_values *parsed)
{
    const struct mx_trace_printer printer = {.out = out};
    fprintf(out, "@ %s\n", mx_format_section(section).text);
    if (!parsed)
        return;
    if (parsed->ambiguous_token.text[0])
        mx_print_trace_line(&printer, "note",
                            "%s is read as bits, as in a case file; a number is written +%s",
                            parsed->ambiguous_token.text, parsed->ambiguous_token.text);
    if (parsed->rounded_count)
        mx_print_trace_line(
            &printer, "note", "%s%s rounded to fit the input's type", parsed->first_rounded.text,
            parsed->rounded_count > 1
                ? mx_format_trace_text(" and %zu more are", parsed->rounded_count - 1).text
                : " is");
    if (parsed->defaulted_count)
        mx_print_trace_line(&printer, "note", "the fields left out are 0%s",
                            section->ports[MX_X_SCALE].lane_count +
                                    section->ports[MX_Y_SCALE].lane_count +
                                    section->ports[MX_X_TENSOR].lane_count
                                ? ", or 1 for a scale"
                                : "");
}

static void print_choices(const struct mx_trace_printer *printer)
{
    const struct mx_check_result *model_check = &printer->explanation->model_check;
    for (int choice = 0; choice < MX_CHOICE_COUNT; choice++) {
        const struct mx_choice_info *info = &mx_choices[choice];
        if (model_check->choice_mask >> choice & 1)
            mx_print_trace_line(
                printer, "free", "%s%s", info->description,
                info->pin_key ? mx_format_trace_text(" (--%s pins it)", info->pin_key).text : "");
    }
    if (model_check->is_unconstrained)
        mx_print_trace_line(printer, "noted", "no rule constrains this case, so it is not checked");
}

static void print_mismatch(const struct mx_trace_printer *printer)
{
    const struct mx_check_result *result = &printer->explanation->actual_check;
    const struct mx_mismatch_view mismatch =
        mx_view_first_mismatch(&printer->explanation->checker, result);
    struct mx_mismatch_text values = mx_format_mismatch_values(&mismatch);
    if (mismatch.field.port == MX_RESULT && printer->section->ports[MX_RESULT_SCALE].lane_count &&
        mx_get_field(mismatch.actual, MX_RESULT_SCALE, 0, 0) !=
            mx_get_field(mismatch.expected, MX_RESULT_SCALE, 0, 0))
        MX_APPEND_TEXT(values.text, " under the answer's scale, %s",
                       mx_format_field_with_value(mismatch.actual, MX_RESULT_SCALE, 0).text);
    if (result->mismatch_count > 1)
        MX_APPEND_TEXT(values.text, "; %zu fields are wrong", result->mismatch_count);
    mx_print_trace_line(printer, "answer", "fails: %s is %s",
                        mx_format_mismatch_location(&mismatch).text, values.text);
    mx_print_trace_line(printer, "rule", "%s",
                        mx_format_violation(result->rule, printer->section).text);
}

static void print_verdict(const struct mx_trace_printer *printer)
{
    const struct mx_explanation *explanation = printer->explanation;
    if (explanation->answer == MX_UNKNOWN_DIGIT)
        mx_print_trace_line(printer, "answer", "fails: it has an x or z digit");
    if (explanation->answer != MX_ANSWERED)
        return;
    if (explanation->actual_check.mismatch_count > 0)
        print_mismatch(printer);
    else if (mx_has_same_outputs(printer->batch, &explanation->checker.actual, 0, 1))
        mx_print_trace_line(printer, "answer", "passes: it is the model's");
    else
        mx_print_trace_line(printer, "answer",
                            "passes: it differs from the model's only where that is free");
}

/* Prints a block's outputs as a test bench does or, under --verbose, the whole case. */
static bool print_fields(const struct mx_trace_printer *printer, struct mxref_error *error)
{
    size_t output_count = mx_count_fields(printer->section, true);
    bool includes_inputs = printer->options.is_verbose;
    if (!includes_inputs && (printer->section->ports[MX_RESULT].lane_count == 1 ||
                             output_count > MAX_PRINTED_OUTPUT_COUNT))
        return true;
    [[gnu::cleanup(mx_buffer_free)]] struct mx_buffer line = {};
    if (!mx_write_rows(&line, printer->batch, includes_inputs ? MX_ALL_PORTS : MX_OUTPUTS, error))
        return false;

    mx_print_trace_line(printer, includes_inputs ? "case" : "outputs", "%.*s", (int)line.length - 1,
                        line.bytes);
    return true;
}

bool mx_print_explanation(FILE *out, const struct mx_explanation *explanation,
                          struct mx_explain_options options, struct mxref_error *error)
{
    const struct mx_batch *batch = &explanation->checker.expected;
    const struct mx_trace *trace = &explanation->trace;
    const struct mx_event_span span = {.first = trace->events,
                                       .end = trace->events + trace->event_count};
    [[gnu::cleanup(mx_free_pointer)]] struct mx_table *table = mx_allocate(1, sizeof *table, error);
    if (!table)
        return false;
    table->out = out;
    table->is_unlimited = options.is_verbose;
    const struct mx_trace_printer printer = {.out = out,
                                             .explanation = explanation,
                                             .batch = batch,
                                             .section = batch->section,
                                             .options = options,
                                             .table = table};
    fputc('\n', out);
    if (mx_operations[batch->section->operation].is_reduction)
        mx_print_dot_trace(&printer, span);
    else
        mx_print_conversion_trace(&printer, span);
    if (!print_fields(&printer, error))
        return false;
    print_choices(&printer);
    print_verdict(&printer);
    return true;
}
