/*
 * The subreaper between mxref and a DUT. When shutdown_pipe closes, however mxref ended, it kills
 * every descendant of the DUT and exits. So mxref needs no signal handler for cleanup.
 */
#ifndef MX_HARNESS_SUPERVISOR_H
#define MX_HARNESS_SUPERVISOR_H

/* A command or, if that is nullptr, a function that runs in a new process and never returns. */
struct mx_launch_options {
    char *const *command;
    void (*function)(void *context);
    void *context;
};

/* Written once to status_pipe, when the DUT exits or cannot start. */
struct mx_exit_status {
    int start_errno;
    bool is_signaled;
    int code; /* the exit status, or the signal */
};

/* Call in a new fork whose descriptors 0 to 2 are already the DUT's. */
[[noreturn]] void mx_run_supervisor(const struct mx_launch_options *launch, int shutdown_pipe,
                                    int status_pipe);

#endif
