/* Recognizes the JSON, JUnit and HTML reports of mxref by their content. */
#include "report/file_class.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cases/signature.h"
#include "report/document.h"

/* Users' text is escaped in a report, so only mxref's own markup can match these. */
static const struct {
    const char *prefix, *signature, *suffix, *shard_marker;
} markup_forms[] = {
    {"<?xml ", "<testsuites name=\"mxref\" ", "</testsuites>", "<property name=\"shard\" "},
    {"<!DOCTYPE html>", "<title>mxref: ", "</html>", "<tr><th>shard</th>"},
};

static bool has_substring(const char *bytes, size_t size, const char *text)
{
    return memmem(bytes, size, text, strlen(text)) != nullptr;
}

static bool has_suffix(const char *bytes, size_t size, const char *suffix)
{
    while (size > 0 && (bytes[size - 1] == '\n' || bytes[size - 1] == '\r'))
        size--;
    size_t length = strlen(suffix);
    return size >= length && memcmp(bytes + size - length, suffix, length) == 0;
}

static enum mx_file_class classify_json(const char *bytes, size_t size)
{
    const char *start = memchr(bytes, '{', size), *format = "", *command = "";
    json_t *report = json_loadb(start, size - (size_t)(start - bytes), 0, nullptr);
    json_int_t shard_count = 0;
    int is_complete = 0;
    json_unpack(report, "{ss s?s s?b s?{sI}}", "format", &format, "command", &command, "complete",
                &is_complete, "shard", "count", &shard_count);
    /* Only the command distinguishes shard 1/1 from a run without shards. */
    bool is_shard = shard_count > 1 || (is_complete && strstr(command, " --shard"));
    bool is_report = strcmp(format, MX_REPORT_FORMAT) == 0;
    json_decref(report);
    return !is_report ? MX_FILE_OTHER : is_shard ? MX_FILE_SHARD_REPORT : MX_FILE_REPORT;
}

static enum mx_file_class classify_content(const char *path, const char *bytes, size_t size)
{
    if (mx_file_has_signature(path, "{") && has_substring(bytes, size, "\"" MX_REPORT_FORMAT "\""))
        return classify_json(bytes, size);
    for (size_t i = 0; i < MX_ARRAY_SIZE(markup_forms); i++)
        if (mx_file_has_signature(path, markup_forms[i].prefix) &&
            has_suffix(bytes, size, markup_forms[i].suffix) &&
            has_substring(bytes, size, markup_forms[i].signature))
            return has_substring(bytes, size, markup_forms[i].shard_marker) ? MX_FILE_SHARD_REPORT
                                                                            : MX_FILE_REPORT;
    return MX_FILE_OTHER;
}

enum mx_file_class mx_classify_file(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size == 0)
        return MX_FILE_EMPTY;
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return MX_FILE_OTHER;
    size_t size = (size_t)status.st_size;
    char *bytes = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    close(descriptor);
    if (bytes == MAP_FAILED)
        return MX_FILE_OTHER;
    enum mx_file_class file_class = classify_content(path, bytes, size);
    munmap(bytes, size);
    return file_class;
}
