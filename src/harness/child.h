/* Runs a DUT in a child process, with a timeout, and exchanges bytes with it over pipes. */
#ifndef MX_HARNESS_CHILD_H
#define MX_HARNESS_CHILD_H

#include "cases/lines.h"
#include "harness/supervisor.h"

struct mx_child {
    /* Set these before starting. */
    const char *name;
    double timeout;     /* seconds with no byte read or written; 0 for no limit */
    int log_descriptor; /* receives the first 256 KiB of its standard error; -1 discards it */
    /* Called when write_buffer is empty. MX_READ_END closes the child's standard input. */
    enum mx_read_status (*fill_buffer)(void *context, struct mx_buffer *buffer,
                                       struct mxref_error *error);
    void *context;

    struct mx_buffer write_buffer;
    bool is_output_complete; /* if set, its descendants are killed as soon as it exits */

    pid_t supervisor_pid;
    int stdin_pipe, stdin_read_end, stdout_pipe, stderr_pipe, shutdown_pipe, status_pipe;
    size_t sent_byte_count, logged_byte_count;
    bool has_exited;
    struct mx_exit_status exit_status;
};

[[nodiscard]] bool mx_child_start(struct mx_child *child, const struct mx_launch_options *launch,
                                  struct mxref_error *error);

/* As read(2), and sends write_buffer while waiting. Returns 0 only after an exit with status 0. */
ssize_t mx_child_read(struct mx_child *child, char *bytes, size_t capacity,
                      struct mxref_error *error);

void mx_child_close_input(struct mx_child *child);

/* Kills and reaps whatever is still running. Call it after any mx_child_start. */
void mx_child_stop(struct mx_child *child);

#endif
