/* The driver of answers in a log. It requires each answer once, in order, and then an end entry. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cases/fields.h"
#include "cases/log.h"
#include "cases/unsupported.h"
#include "harness/harness.h"

struct log_driver {
    struct mx_dut_driver driver;
    struct mx_file file;
    struct mx_log_reader log;
    uint64_t answer_count; /* read so far */
    uint32_t digest;       /* of their cases' inputs; the end entry must repeat it */
};

static bool add_log_location(const struct log_driver *answers, uint64_t line_number,
                             struct mxref_error *error)
{
    return MX_FAIL_WITH_PREFIX(error, "%s:%" PRIu64 ": ", answers->file.name, line_number);
}

static bool is_end_entry(const struct mx_log_reader *log)
{
    return log->length >= 3 && memcmp(log->text, "end", 3) == 0;
}

static bool read_next_entry(struct log_driver *answers, struct mxref_error *error)
{
    const struct mx_log_reader *log = &answers->log;
    enum mx_read_status status = mx_read_log_entry(&answers->log, error);
    if (status == MX_READ_FAILED)
        return false;
    if (status == MX_READ_OK && log->index == answers->answer_count)
        return true;
    if (status == MX_READ_OK && log->index < answers->answer_count) {
        mx_error_set(error, "'" MX_LOG_PREFIX "%" PRIx64 "' comes again: was the device restarted?",
                     log->index);
    } else if (answers->answer_count == 0 && status == MX_READ_END &&
               !mx_check_not_binary(log->first_bytes, sizeof log->first_bytes, error)) {
        return add_log_location(answers, 1, error);
    } else if (log->corrupt_line_number) {
        mx_error_set(error, "'" MX_LOG_PREFIX "%" PRIx64 "' is garbled: no checksum matches",
                     answers->answer_count);
        return add_log_location(answers, log->corrupt_line_number, error);
    } else if (status == MX_READ_OK) {
        mx_error_set(error, "%" PRIu64 " line%s lost, from '" MX_LOG_PREFIX "%" PRIx64 "' on",
                     log->index - answers->answer_count,
                     log->index - answers->answer_count == 1 ? " is" : "s are",
                     answers->answer_count);
    } else if (answers->answer_count == 0) {
        return MX_FAIL(error, "%s has no answers: no line holds '" MX_LOG_PREFIX "'",
                       answers->file.name);
    } else {
        mx_error_set(error, "the log stops after %" PRIu64 " answers, before its 'end' line",
                     answers->answer_count);
    }
    return add_log_location(answers, log->line_number, error);
}

static void hash_inputs(uint32_t *digest, const struct mx_batch *batch, size_t row)
{
    for (struct mx_segment segment = {0}; mx_advance_segment(batch->section, false, &segment);)
        for (size_t lane = segment.first_lane; lane < segment.first_lane + segment.lane_count;
             lane++)
            *digest = (*digest << 5 | *digest >> 27) +
                      (uint32_t)mx_get_field(batch, segment.port, row, lane);
}

static bool get_answers(struct mx_dut_driver *driver, const struct mx_cases *cases,
                        [[maybe_unused]] const struct mx_batch *expected, struct mxref_error *error)
{
    struct log_driver *answers = (struct log_driver *)driver;
    const struct mx_log_reader *log = &answers->log;
    for (size_t row = 0; row < cases->batch.row_count; row++, answers->answer_count++) {
        enum mx_hex_prefix prefix = MX_PREFIX_NEVER;
        if (!read_next_entry(answers, error))
            return false;
        if (is_end_entry(log))
            mx_error_set(error, "too few answers: the run ends after %" PRIu64 ", in '%s'",
                         answers->answer_count, mx_format_section(cases->batch.section).text);
        if (is_end_entry(log) ||
            !mx_parse_answer(log->text, log->length, &prefix, cases, row, error))
            return add_log_location(answers, log->line_number, error);
        hash_inputs(&answers->digest, &cases->batch, row);
    }
    return true;
}

static bool finish_answers(struct mx_dut_driver *driver, struct mxref_error *error)
{
    struct log_driver *answers = (struct log_driver *)driver;
    const struct mx_log_reader *log = &answers->log;
    if (!read_next_entry(answers, error))
        return false;
    char end[sizeof "end 01234567"];
    size_t length = (size_t)snprintf(end, sizeof end, "end %08" PRIx32, answers->digest);
    if (!is_end_entry(log)) {
        mx_error_set(error, "too many answers: the cases end after %" PRIu64,
                     answers->answer_count);
    } else if (log->length != length || strncasecmp(log->text, end, length) != 0) {
        mx_error_set(error, "the log answers other cases: it has '%s' where these give '%s'",
                     mx_make_excerpt(log->text, log->length).text, end);
    } else {
        enum mx_read_status status = mx_read_log_entry(&answers->log, error);
        if (status == MX_READ_FAILED || (status == MX_READ_END && !log->corrupt_line_number))
            return status == MX_READ_END;
        mx_error_set(error, "a second run follows the first: keep one run in a log");
    }
    return add_log_location(answers, log->line_number, error);
}

static void close_answers(struct mx_dut_driver *driver)
{
    struct log_driver *answers = (struct log_driver *)driver;
    mx_log_reader_free(&answers->log);
    mx_file_close(&answers->file);
    free(answers);
}

struct mx_dut_driver *mx_open_logged_answers(const char *path, struct mxref_error *error)
{
    struct log_driver *answers = mx_allocate(1, sizeof *answers, error);
    if (!answers || !mx_file_open(&answers->file, path, false, error)) {
        free(answers);
        return nullptr;
    }
    answers->driver = (struct mx_dut_driver){
        .get_answers = get_answers, .finish = finish_answers, .close = close_answers};
    mx_log_reader_init(&answers->log, &answers->file);
    return &answers->driver;
}
