/* Opens and reads input files, with a temporary copy for a pipe that must be read twice. */
#include "cases/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

ssize_t mx_file_read(struct mx_file *file, char *bytes, size_t capacity, struct mxref_error *error)
{
    ssize_t count = file->is_rewindable ? pread(file->descriptor, bytes, capacity, file->offset)
                                        : read(file->descriptor, bytes, capacity);
    if (count < 0)
        mx_error_set(error, "cannot read %s: %s", file->name, strerror(errno));
    file->offset += count;
    return count;
}

static bool copy_to_temporary_file(struct mx_file *file, struct mxref_error *error)
{
    FILE *copy = tmpfile();
    char bytes[16384];
    ssize_t count = 0;
    bool is_copied = copy != nullptr;
    while (is_copied && (count = mx_file_read(file, bytes, sizeof bytes, error)) > 0)
        is_copied = fwrite(bytes, 1, (size_t)count, copy) == (size_t)count;
    close(file->descriptor);
    file->descriptor =
        is_copied && fflush(copy) == 0 ? fcntl(fileno(copy), F_DUPFD_CLOEXEC, 3) : -1;
    file->offset = 0;
    if (file->descriptor < 0)
        mx_error_set(error, "cannot copy %s to a temporary file: %s", file->name, strerror(errno));
    if (copy)
        fclose(copy);
    return file->descriptor >= 0 && count == 0;
}

bool mx_file_open(struct mx_file *file, const char *path, bool is_rewindable,
                  struct mxref_error *error)
{
    bool is_stdin = strcmp(path, "-") == 0;
    *file = (struct mx_file){
        .name = is_stdin ? "standard input" : path,
        .descriptor = is_stdin ? fcntl(0, F_DUPFD_CLOEXEC, 3) : open(path, O_RDONLY | O_CLOEXEC),
    };
    if (file->descriptor < 0)
        return MX_FAIL(error, "cannot open %s: %s", file->name, strerror(errno));
    if (is_rewindable)
        file->offset = lseek(file->descriptor, 0, SEEK_CUR);
    if (file->offset < 0 && !copy_to_temporary_file(file, error)) {
        mx_file_close(file);
        return false;
    }
    file->is_rewindable = is_rewindable;
    return true;
}

void mx_file_close(struct mx_file *file)
{
    if (file->descriptor >= 0)
        close(file->descriptor);
    file->descriptor = -1;
}

bool mx_can_reopen(const char *path)
{
    struct stat file;
    return strcmp(path, "-") != 0 && strncmp(path, "/dev/fd/", 8) != 0 &&
           strcmp(path, "/dev/stdin") != 0 && stat(path, &file) == 0 && S_ISREG(file.st_mode);
}
