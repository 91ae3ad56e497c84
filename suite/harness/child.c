/* Child processes: the exchange of bytes, exit statuses, the timeout and cleanup. */
#include "harness/child.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>

#include "cases/temporary_file.h"

/* Larger than both pipes, so that writing all of it before reading would deadlock. */
constexpr size_t INPUT_SIZE = 3 << 20;

static void start_script(struct mx_child *child, const char *script)
{
    char *const command[] = {"sh", "-c", (char *)script, nullptr};
    struct mxref_error error = {""};
    child->name = "dut";
    ck_assert(mx_child_start(child, &(struct mx_launch_options){.command = command}, &error));
}

static enum mx_read_status fill_once(void *context, struct mx_buffer *buffer,
                                     struct mxref_error *error)
{
    bool *is_filled = context;
    if (*is_filled)
        return MX_READ_END;
    char *bytes = mx_buffer_reserve(buffer, INPUT_SIZE, error);
    ck_assert_ptr_nonnull(bytes);
    for (size_t i = 0; i < INPUT_SIZE; i++)
        bytes[i] = (char)(i % 127);
    buffer->length = INPUT_SIZE;
    *is_filled = true;
    return MX_READ_OK;
}

START_TEST(test_child_writes_while_reading)
{
    bool is_filled = false;
    struct mx_child child = {.log_descriptor = -1, .fill_buffer = fill_once, .context = &is_filled};
    start_script(&child, "cat");
    struct mxref_error error;
    char bytes[65536];
    size_t offset = 0, mismatch_count = 0;
    ssize_t count;
    while ((count = mx_child_read(&child, bytes, sizeof bytes, &error)) > 0)
        for (ssize_t i = 0; i < count; i++)
            mismatch_count += bytes[i] != (char)(offset++ % 127);
    mx_child_stop(&child);
    ck_assert_int_eq(count, 0);
    ck_assert_uint_eq(offset, INPUT_SIZE);
    ck_assert_uint_eq(mismatch_count, 0);
}
END_TEST

static const struct {
    const char *script;
    double timeout;
    const char *message;
} failures[] = {
    {"exit 3", 0, "dut exited with status 3"},
    {"kill -TERM $$", 0, "dut crashed: signal 15"},
    {"sleep 60", 0.2, "dut timed out: it neither read nor wrote for 0.2 s"},
};

START_TEST(test_child_reports_failure)
{
    struct mx_child child = {.timeout = failures[_i].timeout, .log_descriptor = -1};
    start_script(&child, failures[_i].script);
    struct mxref_error error = {""};
    char byte;
    ck_assert_int_eq(mx_child_read(&child, &byte, 1, &error), -1);
    mx_child_stop(&child);
    assert_contains(error.message, failures[_i].message);
}
END_TEST

START_TEST(test_child_forwards_standard_error)
{
    AUTO_CLOSE struct temporary_file log = create_text_file("");
    struct mx_child child = {.log_descriptor = fileno(log.stream)};
    start_script(&child, "echo warning >&2");
    struct mxref_error error;
    char text[16] = "";
    ck_assert_int_eq(mx_child_read(&child, text, sizeof text, &error), 0);
    mx_child_stop(&child);
    ck_assert_int_eq(fseek(log.stream, 0, SEEK_SET), 0);
    ck_assert_uint_eq(fread(text, 1, sizeof text - 1, log.stream), 8);
    ck_assert_str_eq(text, "warning\n");
}
END_TEST

START_TEST(test_child_stop_kills_descendants)
{
    struct mx_child child = {.log_descriptor = -1};
    start_script(&child, "sleep 60 & echo $!; wait");
    struct mxref_error error;
    char text[32] = "";
    ck_assert_int_gt(mx_child_read(&child, text, sizeof text - 1, &error), 0);
    const pid_t descendant = (pid_t)strtol(text, nullptr, 10);
    ck_assert_int_gt(descendant, 1);
    ck_assert_int_eq(kill(descendant, 0), 0);
    mx_child_stop(&child);
    ck_assert(kill(descendant, 0) == -1 && errno == ESRCH);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, test_child_writes_while_reading);
    tcase_add_loop_test(tests, test_child_reports_failure, 0, MX_ARRAY_SIZE(failures));
    tcase_add_test(tests, test_child_forwards_standard_error);
    tcase_add_test(tests, test_child_stop_kills_descendants);
}
