/* The driver of a filter. A clone of the source supplies its input, so it may read ahead freely. */
#include <inttypes.h>
#include <stdlib.h>

#include "cases/answers.h"
#include "cases/writer.h"
#include "harness/child.h"
#include "harness/harness.h"

/* Limits on the output. Without them, an endless stream of comments would never time out. */
constexpr int BASE_OUTPUT_LIMIT = 32 << 20;
constexpr int BYTES_PER_CASE = 1024;
constexpr int BYTES_PER_FIELD = 32;

struct filter_driver {
    struct mx_dut_driver driver;
    struct mx_child child;
    struct mx_source *input_source;
    bool is_in_section;
    struct mx_answer_reader reader;
    uint64_t received_byte_count, max_byte_count;
};

static enum mx_read_status fill_input(void *context, struct mx_buffer *buffer,
                                      struct mxref_error *error)
{
    struct filter_driver *filter = context;
    struct mx_source *source = filter->input_source;
    enum mx_read_status status =
        filter->is_in_section ? source->next_cases(source, error) : MX_READ_END;
    if (status == MX_READ_OK) {
        size_t field_count =
            mx_count_fields(&source->section, false) + mx_count_fields(&source->section, true);
        filter->max_byte_count += source->cases.batch.row_count *
                                  (BYTES_PER_CASE + BYTES_PER_FIELD * (uint64_t)field_count);
        return mx_write_rows(buffer, &source->cases.batch, MX_INPUTS, error) ? MX_READ_OK
                                                                             : MX_READ_FAILED;
    }
    if (status == MX_READ_END)
        status = source->next_section(source, error);
    filter->is_in_section = status == MX_READ_OK;
    if (status == MX_READ_OK &&
        !mx_write_section_header(buffer, &source->section, source->case_count, error))
        return MX_READ_FAILED;
    return status;
}

static ssize_t read_output(void *context, char *bytes, size_t capacity, struct mxref_error *error)
{
    struct filter_driver *filter = context;
    if (filter->received_byte_count > filter->max_byte_count) {
        mx_error_set(error,
                     "%s floods its output: %" PRIu64 " bytes exceed the limit of %" PRIu64
                     " for the cases sent",
                     filter->child.name, filter->received_byte_count, filter->max_byte_count);
        return -1;
    }
    ssize_t count = mx_child_read(&filter->child, bytes, capacity, error);
    filter->received_byte_count += (uint64_t)MX_MAX(count, 0);
    return count;
}

static bool get_answers(struct mx_dut_driver *driver, const struct mx_cases *cases,
                        [[maybe_unused]] const struct mx_batch *expected, struct mxref_error *error)
{
    return mx_read_answers(&((struct filter_driver *)driver)->reader, cases, error);
}

static bool finish_answers(struct mx_dut_driver *driver, struct mxref_error *error)
{
    struct filter_driver *filter = (struct filter_driver *)driver;
    filter->child.is_output_complete = true;
    return mx_expect_end_of_answers(&filter->reader, error);
}

static void close_filter(struct mx_dut_driver *driver)
{
    struct filter_driver *filter = (struct filter_driver *)driver;
    mx_child_stop(&filter->child);
    mx_line_reader_free(&filter->reader.lines);
    filter->input_source->close(filter->input_source);
    free(filter);
}

struct mx_dut_driver *mx_start_filter(const struct mx_dut_options *implementation,
                                      const struct mx_source *source, struct mxref_error *error)
{
    struct filter_driver *filter = mx_allocate(1, sizeof *filter, error);
    struct mx_source *input_source = filter ? source->clone(source, error) : nullptr;
    if (!input_source) {
        free(filter);
        return nullptr;
    }
    *filter = (struct filter_driver){
        .driver = {.get_answers = get_answers, .finish = finish_answers, .close = close_filter},
        .child = {.name = implementation->command[0],
                  .timeout = implementation->timeout,
                  .log_descriptor = implementation->log_descriptor,
                  .fill_buffer = fill_input,
                  .context = filter},
        .input_source = input_source,
        .reader = {.lines = {.name = "the implementation's output",
                             .read = read_output,
                             .context = filter}},
        .max_byte_count = BASE_OUTPUT_LIMIT,
    };
    if (mx_child_start(&filter->child,
                       &(struct mx_launch_options){.command = implementation->command}, error))
        return &filter->driver;
    close_filter(&filter->driver);
    return nullptr;
}
