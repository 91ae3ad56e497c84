/* Copies each checked batch into the capture. */
#include "diagnose/capture.h"

#include <stdlib.h>

constexpr size_t MAX_CAPTURE_BYTES = 512 << 20;

static struct mx_batch_buffer *get_section_buffer(struct mx_capture *capture,
                                                  const struct mx_section *section,
                                                  struct mxref_error *error)
{
    if (capture->buffer_count > 0 &&
        capture->buffers[capture->buffer_count - 1].batch.section == section)
        return &capture->buffers[capture->buffer_count - 1];
    struct mx_batch_buffer *buffers =
        mx_grow_array(capture->buffers, capture->buffer_count, sizeof *buffers, error);
    if (!buffers)
        return nullptr;
    capture->buffers = buffers;
    buffers[capture->buffer_count] = (struct mx_batch_buffer){.batch = {.section = section}};
    return &buffers[capture->buffer_count++];
}

static bool observe_batch(struct mx_observer *observer, struct mx_section_result *section,
                          const struct mx_checker *, const struct mx_cases *cases,
                          struct mxref_error *error)
{
    struct mx_capture *capture = (struct mx_capture *)observer;
    if (section->counts.unknown_digits)
        return MX_FAIL(error, "an answer has an x or z digit, so nothing can be inferred from it");
    capture->byte_count +=
        mx_batch_get_size(&section->section, MX_ALL_PORTS, cases->batch.row_count);
    if (capture->byte_count > MAX_CAPTURE_BYTES)
        return MX_FAIL(
            error,
            "the probes take more than the limit of %zu MiB; use shorter cases or fewer sections",
            MAX_CAPTURE_BYTES >> 20);
    for (size_t row = 0; row < cases->batch.row_count; row++) {
        if (cases->answer_statuses[row] != MX_ANSWERED)
            continue;
        struct mx_batch_buffer *buffer = get_section_buffer(capture, &section->section, error);
        if (!buffer || !mx_batch_buffer_append(buffer, &cases->batch, row, error))
            return false;
    }
    return true;
}

void mx_capture_init(struct mx_capture *capture)
{
    *capture = (struct mx_capture){.observer = {.observe_batch = observe_batch}};
}

void mx_capture_free(struct mx_capture *capture)
{
    for (size_t i = 0; i < capture->buffer_count; i++)
        mx_batch_buffer_free(&capture->buffers[i]);
    free(capture->buffers);
    mx_capture_init(capture);
}
