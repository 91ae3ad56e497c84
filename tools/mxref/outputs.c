/* Every output file is opened here, and none replaces an input or another output. */
#include <libgen.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli.h"
#include "container/array.h"

/* By inode, so that every link to a file matches. */
static struct protected_file {
    dev_t device;
    ino_t inode;
    enum file_role role;
} *protected_files;
static size_t protected_count;
static bool is_out_of_memory;

static const char *volatile partial_file;

bool is_standard_stream(const char *path)
{
    return strcmp(path, "-") == 0;
}

static bool get_file_status(const char *path, int standard_descriptor, struct stat *status)
{
    return (is_standard_stream(path) ? fstat(standard_descriptor, status) : stat(path, status)) ==
           0;
}

static bool is_same_inode(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

void protect_file(const char *path, enum file_role role)
{
    struct stat status;
    struct mxref_error ignored_error;
    if (!get_file_status(path, STDIN_FILENO, &status) || !S_ISREG(status.st_mode))
        return;
    struct protected_file *files =
        mx_grow_array(protected_files, protected_count, sizeof *files, &ignored_error);
    is_out_of_memory |= !files;
    if (!files)
        return;
    protected_files = files;
    files[protected_count++] =
        (struct protected_file){.device = status.st_dev, .inode = status.st_ino, .role = role};
}

void clear_protected_files(void)
{
    free(protected_files);
    protected_files = nullptr;
    protected_count = 0;
}

bool check_output_path(const char *path, struct mxref_error *error)
{
    static const char *const role_names[] = {[ROLE_INPUT] = "an input",
                                             [ROLE_IMPLEMENTATION] = "part of the implementation",
                                             [ROLE_OUTPUT] = "already an output of this command"};
    struct stat status;
    if (is_out_of_memory)
        return MX_FAIL(error, "out of memory");
    if (!get_file_status(path, STDOUT_FILENO, &status))
        return true;
    for (const struct protected_file *file = protected_files;
         file != nullptr && file < protected_files + protected_count; file++)
        if (file->device == status.st_dev && file->inode == status.st_ino)
            return MX_FAIL(error, "%s is %s, and will not be overwritten",
                           is_standard_stream(path) ? "standard output"
                                                    : mx_sanitize_name(path).text,
                           role_names[file->role]);
    return true;
}

bool check_not_redirected(const char *path, struct mxref_error *error)
{
    struct stat status, stream;
    if (is_standard_stream(path) || stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return true;
    for (int descriptor = STDOUT_FILENO; descriptor <= STDERR_FILENO; descriptor++)
        if (fstat(descriptor, &stream) == 0 && is_same_inode(&status, &stream))
            return MX_FAIL(error, "%s is also standard %s: two outputs cannot share a file",
                           mx_sanitize_name(path).text,
                           descriptor == STDOUT_FILENO ? "output" : "error");
    return true;
}

/* A file that does not exist yet is identified by its directory and its name. */
static bool get_directory_status(const char *path, struct stat *status, const char **name)
{
    char copy[PATH_MAX];
    const char *slash = strrchr(path, '/');
    *name = slash ? slash + 1 : path;
    snprintf(copy, sizeof copy, "%s", path);
    return stat(dirname(copy), status) == 0;
}

bool is_same_output(const char *path_a, const char *path_b)
{
    struct stat a, b;
    const char *name_a, *name_b;
    if (get_file_status(path_a, STDOUT_FILENO, &a) && get_file_status(path_b, STDOUT_FILENO, &b))
        return is_same_inode(&a, &b);
    return get_directory_status(path_a, &a, &name_a) && get_directory_status(path_b, &b, &name_b) &&
           is_same_inode(&a, &b) && strcmp(name_a, name_b) == 0;
}

static void remove_partial_file(int signal_number)
{
    if (partial_file)
        unlink(partial_file);
    signal(signal_number, SIG_DFL);
    raise(signal_number);
}

bool open_output(struct mx_output *output, const char *path, struct mxref_error *error)
{
    static const int fatal_signals[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE};
    for (size_t i = 0; i < MX_ARRAY_SIZE(fatal_signals); i++)
        if (signal(fatal_signals[i], remove_partial_file) == SIG_IGN)
            signal(fatal_signals[i], SIG_IGN);
    signal(SIGXFSZ, SIG_IGN); /* so that a limit on file size is an error like a full disk */
    bool is_open = check_output_path(path, error) && mx_output_open(output, path, error);
    partial_file = is_open ? output->temporary_path : nullptr;
    return is_open;
}

bool close_provisional_output(struct mx_output *output, bool is_complete, struct mxref_error *error)
{
    is_complete = mx_output_close(output, is_complete, error);
    partial_file = nullptr;
    return is_complete;
}

bool close_output(struct mx_output *output, bool is_complete, struct mxref_error *error)
{
    is_complete = close_provisional_output(output, is_complete, error);
    if (is_complete && output->target_path[0])
        protect_file(output->name, ROLE_OUTPUT);
    return is_complete;
}
