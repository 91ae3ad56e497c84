/* Atomic replacement of output files, through a temporary file and rename. */
#include "base/output.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool set_write_error(const struct mx_output *output, struct mxref_error *error)
{
    return MX_FAIL(error, "cannot write %s: %s", output->name, strerror(errno));
}

/* Unlike mkstemp, this gives the permissions that any new file would get. */
static FILE *create_temporary_file(struct mx_output *output)
{
    for (unsigned attempt = 0;; attempt++) {
        int length = snprintf(output->temporary_path, sizeof output->temporary_path,
                              "%s.%ld-%u.part", output->target_path, (long)getpid(), attempt);
        if (length >= (int)sizeof output->temporary_path) {
            errno = ENAMETOOLONG;
            return nullptr;
        }
        FILE *stream = fopen(output->temporary_path, "wxe");
        if (stream || errno != EEXIST)
            return stream;
    }
}

bool mx_output_open(struct mx_output *output, const char *path, struct mxref_error *error)
{
    *output = (struct mx_output){.name = path};
    struct stat status;
    bool exists = stat(path, &status) == 0;
    if (strcmp(path, "-") == 0) {
        output->name = "standard output";
        output->stream = stdout;
    } else if (exists && !S_ISREG(status.st_mode)) {
        output->stream = fopen(path, "we");
    } else if (exists) {
        if (access(path, W_OK) == 0 && realpath(path, output->target_path))
            output->stream = create_temporary_file(output);
        if (output->stream)
            fchmod(fileno(output->stream), status.st_mode & 07777);
    } else {
        snprintf(output->target_path, sizeof output->target_path, "%s", path);
        output->stream = create_temporary_file(output);
    }
    if (!output->stream)
        output->temporary_path[0] = '\0';
    return output->stream || set_write_error(output, error);
}

bool mx_output_write(struct mx_output *output, const void *bytes, size_t length,
                     struct mxref_error *error)
{
    return length == 0 || fwrite(bytes, 1, length, output->stream) == length ||
           set_write_error(output, error);
}

bool mx_output_close(struct mx_output *output, bool is_complete, struct mxref_error *error)
{
    if (is_complete && (fflush(output->stream) != 0 || ferror(output->stream)))
        is_complete = set_write_error(output, error);
    if (output->stream != stdout && fclose(output->stream) != 0 && is_complete)
        is_complete = set_write_error(output, error);
    if (output->temporary_path[0] && is_complete &&
        rename(output->temporary_path, output->target_path) != 0)
        is_complete = set_write_error(output, error);
    if (output->temporary_path[0] && !is_complete)
        unlink(output->temporary_path);
    output->temporary_path[0] = '\0';
    return is_complete;
}
