/* `mxref eval`: a conforming filter that prints the model's answers. */
#include "cases/writer.h"
#include "cli.h"

static bool print_answers(const struct mx_source *source, struct mx_engine engine,
                          struct mx_buffer *text, struct mxref_error *error)
{
    const struct mx_batch *batch = &source->cases.batch;
    text->length = 0;
    if (source->is_selected) {
        mx_engine_run(engine, batch);
        if (!mx_write_rows(text, batch, MX_OUTPUTS, error))
            return false;
        fwrite(text->bytes, 1, text->length, stdout);
    }
    for (size_t row = 0; !source->is_selected && row < batch->row_count; row++)
        puts("-");
    return true;
}

static int run_eval(struct arguments *arguments, struct mxref_error *error)
{
    char path[PATH_MAX];
    struct mx_read_options read_options = {.selection = arguments->selection,
                                           .is_nonblocking = true};
    if (!parse_case_location(&read_options,
                             arguments->positional_count ? arguments->positionals[0] : "-", path,
                             error))
        return EXIT_ERROR;
    read_options.yields_unselected = read_options.selected_line == 0;
    struct mx_source *source = mx_open_case_file(&read_options, error);
    if (!source)
        return EXIT_ERROR;
    struct mx_buffer text = {0};
    enum mx_read_status status = MX_READ_END;
    /* A failed write ends the loops, and main reports it. */
    while (status == MX_READ_END && (status = source->next_section(source, error)) == MX_READ_OK)
        while (fflush(stdout) == 0 && !ferror(stdout) &&
               (status = source->next_cases(source, error)) == MX_READ_OK)
            if (!print_answers(source, arguments->engine, &text, error)) {
                status = MX_READ_FAILED;
                break;
            }
    mx_buffer_free(&text);
    source->close(source);
    return status == MX_READ_FAILED ? EXIT_ERROR : 0;
}

const struct command eval_command = {
    .name = "eval",
    .usage =
        "[FILE[:LINE]] [KEYS] [OPTIONS]\n\n"
        "Prints the model's answer to each case of FILE or of standard input, so it is itself a\n"
        "conforming filter. Keys override the sections'; a section of another shape gets '-'.",
    .summary = "print the answers to cases",
    .options = TAKES(PROFILE) | TAKES_ENGINE_OPTIONS,
    .max_positional_count = 1,
    .run = run_eval,
};
