/* Starts a DUT, reports its exit status, and kills its descendants. */
#include "harness/supervisor.h"

#include <dirent.h>
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* Starts the DUT in a new process group, with no blocked signals. Returns an errno value. */
static int spawn_dut(const struct mx_launch_options *launch, int shutdown_pipe, int status_pipe,
                     pid_t *child)
{
    sigset_t empty_set;
    sigemptyset(&empty_set);
    if (launch->command) {
        posix_spawnattr_t attributes;
        posix_spawnattr_init(&attributes);
        posix_spawnattr_setsigmask(&attributes, &empty_set);
        posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK);
        return posix_spawnp(child, launch->command[0], nullptr, &attributes, launch->command,
                            environ);
    }
    *child = fork();
    if (*child == 0) {
        setpgid(0, 0);
        close(shutdown_pipe);
        close(status_pipe);
        signal(SIGCHLD, SIG_DFL);
        sigprocmask(SIG_SETMASK, &empty_set, nullptr);
        launch->function(launch->context);
    }
    return *child < 0 ? errno : 0;
}

static long read_parent_pid(const char *process)
{
    char path[300], status[512] = "";
    snprintf(path, sizeof path, "/proc/%s/stat", process);
    FILE *file = fopen(path, "re");
    if (!file)
        return 0;
    status[fread(status, 1, sizeof status - 1, file)] = '\0';
    fclose(file);
    const char *name_end = strrchr(status, ')'); /* then " STATE PARENT" */
    return name_end && strlen(name_end) > 4 ? strtol(name_end + 4, nullptr, 10) : 0;
}

/* A process that left the group is reparented to this subreaper when its parent exits. */
static int kill_children(void)
{
    int killed_count = 0;
    DIR *processes = opendir("/proc");
    for (struct dirent *entry; processes && (entry = readdir(processes));) {
        pid_t process = (pid_t)strtol(entry->d_name, nullptr, 10);
        if (process > 0 && read_parent_pid(entry->d_name) == getpid())
            killed_count += kill(process, SIGKILL) == 0;
    }
    if (processes)
        closedir(processes);
    return killed_count;
}

static void kill_descendants(pid_t child)
{
    kill(-child, SIGKILL);
    for (;;) {
        pid_t reaped = waitpid(-1, nullptr, WNOHANG);
        if (reaped < 0 || (reaped == 0 && kill_children() == 0))
            return;
        if (reaped == 0)
            wait(nullptr);
    }
}

/* Returns whether `child` has exited. It stays a zombie, so that its group ID is not reused. */
static bool poll_exit_status(pid_t child, struct mx_exit_status *exit_status)
{
    for (;;) {
        siginfo_t info = {0};
        if (waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid == 0)
            return false;
        if (info.si_pid == child) {
            *exit_status = (struct mx_exit_status){.is_signaled = info.si_code != CLD_EXITED,
                                                   .code = info.si_status};
            return true;
        }
        waitpid(info.si_pid, nullptr, 0);
    }
}

static void interrupt_poll([[maybe_unused]] int signal_number)
{
}

[[noreturn]] void mx_run_supervisor(const struct mx_launch_options *launch, int shutdown_pipe,
                                    int status_pipe)
{
    sigset_t signals;
    sigfillset(&signals);
    sigprocmask(SIG_SETMASK, &signals, nullptr);
    sigdelset(&signals, SIGCHLD);
    signal(SIGCHLD, interrupt_poll);
    setpgid(0, 0);
    prctl(PR_SET_CHILD_SUBREAPER, 1);

    pid_t child = 0;
    struct mx_exit_status exit_status = {.start_errno =
                                             spawn_dut(launch, shutdown_pipe, status_pipe, &child)};
    for (int descriptor = 0; descriptor <= STDERR_FILENO; descriptor++)
        close(descriptor);
    struct pollfd shutdown_event = {.fd = shutdown_pipe, .events = POLLIN};
    bool is_reported = false;
    do {
        if (!is_reported && (exit_status.start_errno || poll_exit_status(child, &exit_status)))
            is_reported =
                write(status_pipe, &exit_status, sizeof exit_status) == sizeof exit_status;
    } while (ppoll(&shutdown_event, 1, nullptr, &signals) < 0 && errno == EINTR);
    if (!exit_status.start_errno)
        kill_descendants(child);
    _exit(0);
}
