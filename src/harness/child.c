/* The parent's side of a child process: pipes, the poll loop and the timeout. */
#include "harness/child.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "base/memory.h"

constexpr int MAX_LOGGED_BYTES = 256 << 10;
constexpr int PIPE_SIZE = 1 << 20;
constexpr int POLL_INTERVAL_MS = 100;
enum {
    PIPE_STDIN,
    PIPE_STDOUT,
    PIPE_STDERR,
    PIPE_SHUTDOWN,
    PIPE_STATUS,
    PIPE_COUNT
};

static void close_descriptor(int *descriptor)
{
    if (*descriptor >= 0)
        close(*descriptor);
    *descriptor = -1;
}

[[noreturn]] static void start_supervisor(int pipes[PIPE_COUNT][2],
                                          const struct mx_launch_options *launch)
{
    dup2(pipes[PIPE_STDIN][0], STDIN_FILENO);
    dup2(pipes[PIPE_STDOUT][1], STDOUT_FILENO);
    dup2(pipes[PIPE_STDERR][1], STDERR_FILENO);
    for (int end = 0; end < 2; end++)
        for (int i = PIPE_STDIN; i <= PIPE_STDERR; i++)
            close(pipes[i][end]);
    close(pipes[PIPE_SHUTDOWN][1]);
    close(pipes[PIPE_STATUS][0]);
    mx_run_supervisor(launch, pipes[PIPE_SHUTDOWN][0], pipes[PIPE_STATUS][1]);
}

bool mx_child_start(struct mx_child *child, const struct mx_launch_options *launch,
                    struct mxref_error *error)
{
    int pipes[PIPE_COUNT][2];
    memset(pipes, -1, sizeof pipes);
    bool is_open = true;
    for (int i = 0; is_open && i < PIPE_COUNT; i++)
        is_open = pipe2(pipes[i], O_CLOEXEC) == 0;
    child->supervisor_pid = is_open ? fork() : -1;
    if (child->supervisor_pid == 0)
        start_supervisor(pipes, launch);
    if (child->supervisor_pid < 0)
        mx_error_set(error, "cannot start %s: %s", child->name, strerror(errno));
    /* Keeping the read end open means that no write can raise SIGPIPE. */
    child->stdin_read_end = pipes[PIPE_STDIN][0];
    child->stdin_pipe = pipes[PIPE_STDIN][1];
    child->stdout_pipe = pipes[PIPE_STDOUT][0];
    child->stderr_pipe = pipes[PIPE_STDERR][0];
    child->shutdown_pipe = pipes[PIPE_SHUTDOWN][1];
    child->status_pipe = pipes[PIPE_STATUS][0];
    close_descriptor(&pipes[PIPE_STDOUT][1]);
    close_descriptor(&pipes[PIPE_STDERR][1]);
    close_descriptor(&pipes[PIPE_SHUTDOWN][0]);
    close_descriptor(&pipes[PIPE_STATUS][1]);
    fcntl(child->stdin_pipe, F_SETFL, O_NONBLOCK);
    fcntl(child->stderr_pipe, F_SETFL, O_NONBLOCK);
    fcntl(child->stdin_pipe, F_SETPIPE_SZ, PIPE_SIZE);
    fcntl(child->stdout_pipe, F_SETPIPE_SZ, PIPE_SIZE);
    return child->supervisor_pid > 0;
}

void mx_child_close_input(struct mx_child *child)
{
    close_descriptor(&child->stdin_pipe);
}

/* Returns whether more bytes may be available. */
static bool forward_stderr(struct mx_child *child)
{
    static const char notice[] =
        "\nmxref: the rest of the implementation's standard error is dropped\n";
    char bytes[16384];
    ssize_t count = read(child->stderr_pipe, bytes, sizeof bytes);
    if (count == 0)
        close_descriptor(&child->stderr_pipe);
    if (count <= 0 || child->logged_byte_count >= MAX_LOGGED_BYTES || child->log_descriptor < 0)
        return false;
    child->logged_byte_count += (size_t)count;
    if (write(child->log_descriptor, bytes, (size_t)count) < 0 ||
        (child->logged_byte_count >= MAX_LOGGED_BYTES &&
         write(child->log_descriptor, notice, sizeof notice - 1) < 0))
        child->log_descriptor = -1;
    return true;
}

static bool refill_write_buffer(struct mx_child *child, struct mxref_error *error)
{
    if (child->stdin_pipe < 0 || child->sent_byte_count < child->write_buffer.length)
        return true;
    child->sent_byte_count = child->write_buffer.length = 0;
    enum mx_read_status status =
        child->fill_buffer ? child->fill_buffer(child->context, &child->write_buffer, error)
                           : MX_READ_OK;
    if (status == MX_READ_END)
        mx_child_close_input(child);
    return status != MX_READ_FAILED;
}

static void read_exit_status(struct mx_child *child)
{
    if (read(child->status_pipe, &child->exit_status, sizeof child->exit_status) !=
        sizeof child->exit_status)
        child->exit_status = (struct mx_exit_status){.is_signaled = true, .code = SIGKILL};
    child->has_exited = true;
    close_descriptor(&child->status_pipe);
}

static bool check_exit_status(const struct mx_child *child, struct mxref_error *error)
{
    const struct mx_exit_status *status = &child->exit_status;
    if (status->start_errno)
        return MX_FAIL(error, "cannot run %s: %s", child->name, strerror(status->start_errno));
    if (status->is_signaled)
        return MX_FAIL(error, "%s crashed: signal %d, %s", child->name, status->code,
                       strsignal(status->code));
    return status->code == 0 ||
           MX_FAIL(error, "%s exited with status %d", child->name, status->code);
}

/* When the child last read or wrote. A change in the fill level of its input pipe counts too. */
struct child_activity {
    double last_time;
    int unread_byte_count;
};

static double get_monotonic_seconds(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static bool check_timeout(const struct mx_child *child, struct child_activity *activity,
                          struct mxref_error *error)
{
    int unread_byte_count = 0;
    ioctl(child->stdin_read_end, FIONREAD, &unread_byte_count);
    if (unread_byte_count != activity->unread_byte_count)
        *activity = (struct child_activity){.last_time = get_monotonic_seconds(),
                                            .unread_byte_count = unread_byte_count};
    return child->timeout == 0 || get_monotonic_seconds() - activity->last_time < child->timeout ||
           MX_FAIL(error, "%s timed out: it %s for %g s (see --timeout)", child->name,
                   child->stdout_pipe < 0 ? "closed its output but did not exit"
                                          : "neither read nor wrote",
                   child->timeout);
}

static void send_buffered_bytes(struct mx_child *child, struct child_activity *activity)
{
    ssize_t count = write(child->stdin_pipe, child->write_buffer.bytes + child->sent_byte_count,
                          child->write_buffer.length - child->sent_byte_count);
    if (count > 0) {
        child->sent_byte_count += (size_t)count;
        activity->last_time = get_monotonic_seconds();
    }
}

ssize_t mx_child_read(struct mx_child *child, char *bytes, size_t capacity,
                      struct mxref_error *error)
{
    struct child_activity activity = {.last_time = get_monotonic_seconds(),
                                      .unread_byte_count = -1};
    while (child->stdout_pipe >= 0 || !child->has_exited) {
        if (!refill_write_buffer(child, error))
            return -1;
        if (child->has_exited && child->is_output_complete)
            close_descriptor(&child->shutdown_pipe);
        struct pollfd events[] = {
            {child->stdout_pipe, POLLIN, 0},
            {child->sent_byte_count < child->write_buffer.length ? child->stdin_pipe : -1, POLLOUT,
             0},
            {child->stderr_pipe, POLLIN, 0},
            {child->status_pipe, POLLIN, 0},
        };
        poll(events, MX_ARRAY_SIZE(events), POLL_INTERVAL_MS);
        if (events[1].revents)
            send_buffered_bytes(child, &activity);
        if (events[2].revents)
            forward_stderr(child);
        if (events[0].revents) {
            ssize_t count = read(child->stdout_pipe, bytes, capacity);
            if (count > 0)
                return count;
            close_descriptor(&child->stdout_pipe);
            mx_child_close_input(child);
        } else if (events[3].revents) {
            read_exit_status(child);
        } else if (child->has_exited && !check_exit_status(child, error)) {
            return -1;
        }
        if (!check_timeout(child, &activity, error))
            return -1;
    }
    return check_exit_status(child, error) ? 0 : -1;
}

void mx_child_stop(struct mx_child *child)
{
    close_descriptor(&child->shutdown_pipe);
    while (child->supervisor_pid > 0 && waitpid(child->supervisor_pid, nullptr, 0) < 0 &&
           errno == EINTR)
        continue;
    while (forward_stderr(child))
        continue;
    int *const descriptors[] = {&child->stdin_pipe, &child->stdin_read_end, &child->stdout_pipe,
                                &child->stderr_pipe, &child->status_pipe};
    for (size_t i = 0; i < MX_ARRAY_SIZE(descriptors); i++)
        close_descriptor(descriptors[i]);
    mx_buffer_free(&child->write_buffer);
}
