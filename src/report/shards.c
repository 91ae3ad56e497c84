/* Loads the JSON reports of a run's shards, validates the set, and merges them in order. */
#include "report/shards.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "report/private.h"

constexpr size_t MAX_LISTED_SHARDS = 32; /* in the message that lists the missing shards */

/* `report` is retained only if `path` cannot be read again, such as a pipe. */
struct shard_file {
    const char *path;
    json_t *report;
};

struct shard_set {
    struct shard_file first;   /* the first one loaded, which the others must match */
    struct shard_file *shards; /* by shard index; `path` is null until that shard is loaded */
    size_t count;
};

static void free_shard_set(struct shard_set *set)
{
    for (size_t i = 0; i < set->count; i++)
        json_decref(set->shards[i].report);
    json_decref(set->first.report);
    free(set->shards);
}

static json_t *read_json(struct mx_file *file, struct mxref_error *error)
{
    struct mx_line_reader reader = mx_make_line_reader(file);
    [[gnu::cleanup(mx_buffer_free)]] struct mx_buffer text = {};
    for (ssize_t read_size = 1; read_size > 0; text.length += (size_t)read_size) {
        if (text.length > MX_MAX_REPORT_BYTES) {
            mx_error_set(error, "%s exceeds the limit of %d MiB for a report", file->name,
                         MX_MAX_REPORT_BYTES >> 20);
            return nullptr;
        }
        char *destination = mx_buffer_reserve(&text, BUFSIZ, error);
        if (!destination)
            return nullptr;
        read_size = reader.read(reader.context, destination, text.capacity - text.length, error);
        if (read_size < 0)
            return nullptr;
    }
    const size_t bom_size = text.length >= 3 && memcmp(text.bytes, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    json_error_t json_error;
    json_t *report = json_loadb(text.bytes + bom_size, text.length - bom_size,
                                JSON_REJECT_DUPLICATES, &json_error);
    if (!report)
        mx_error_set(error, "%s:%d: invalid or truncated JSON: %s", file->name,
                     MX_MAX(json_error.line, 1),
                     mx_make_excerpt(json_error.text, strlen(json_error.text)).text);
    return report;
}

static json_t *load_report(const char *path, struct mxref_error *error)
{
    struct mx_file file;
    if (!mx_file_open(&file, path, false, error))
        return nullptr;
    json_t *report = read_json(&file, error);
    mx_file_close(&file);
    return report;
}

static const char *get_string_member(const json_t *object, const char *name)
{
    const char *text = json_string_value(json_object_get(object, name));
    return text ? text : "";
}

static bool read_report_header(json_t *report, struct mx_shard *shard, struct mxref_error *error)
{
    json_int_t version = json_integer_value(json_object_get(report, "version")), index = 0,
               count = 0;
    json_t *run = json_object_get(report, "run");
    if (strcmp(get_string_member(report, "format"), MX_REPORT_FORMAT) != 0 ||
        !json_is_object(run) || version < 1)
        return MX_FAIL(error, "not an mxref report");
    if (version > MX_REPORT_VERSION)
        return MX_FAIL(error,
                       "report version %lld is from a later mxref; this one reads up to version %d",
                       (long long)version, MX_REPORT_VERSION);
    if (strcmp(get_string_member(report, "kind"), mx_run_record_kind.name) != 0)
        return MX_FAIL(error, "only the reports of run, verify and merge can be merged");
    for (void *member = json_object_iter(run); member; member = json_object_iter_next(run, member))
        if (!json_is_string(json_object_iter_value(member)))
            return MX_FAIL(error, "every member of 'run' must be a string");
    if (json_unpack(report, "{s{sI sI}}", "shard", "index", &index, "count", &count) != 0 ||
        index < 1 || index > count || count > MX_MAX_SHARDS)
        return MX_FAIL(error, "'shard' must have 1 <= index <= count <= %lld",
                       (long long)MX_MAX_SHARDS);
    *shard = (struct mx_shard){.index = (uint64_t)index - 1, .count = (uint64_t)count};
    const char *reason = get_string_member(report, "reason");
    return json_is_true(json_object_get(report, "complete")) ||
           MX_FAIL(error, "shard %lld/%lld did not finish: %s", (long long)index, (long long)count,
                   mx_make_excerpt(reason, strlen(reason)).text);
}

static bool validate_same_member(const json_t *object, const json_t *reference, const char *name,
                                 struct mxref_error *error)
{
    const char *actual = get_string_member(object, name),
               *expected = get_string_member(reference, name);
    return strcmp(actual, expected) == 0 ||
           MX_FAIL(error, "it has %s '%s', not '%s'", mx_make_excerpt(name, strlen(name)).text,
                   mx_make_excerpt(actual, strlen(actual)).text,
                   mx_make_excerpt(expected, strlen(expected)).text);
}

static bool validate_same_run(json_t *report, json_t *first, struct mxref_error *error)
{
    json_t *runs[] = {json_object_get(report, "run"), json_object_get(first, "run")};
    for (size_t i = 0; i < MX_ARRAY_SIZE(runs); i++)
        for (void *member = json_object_iter(runs[i]); member;
             member = json_object_iter_next(runs[i], member))
            if (!validate_same_member(runs[0], runs[1], json_object_iter_key(member), error))
                return false;
    return validate_same_member(report, first, "mxref", error);
}

static bool add_shard(struct shard_set *set, struct shard_file file, struct mxref_error *error)
{
    struct mx_shard shard;
    if (!read_report_header(file.report, &shard, error))
        return false;
    if (!set->shards) {
        set->shards = mx_allocate((size_t)shard.count, sizeof file, error);
        if (!set->shards)
            return false;
        set->count = (size_t)shard.count;
        set->first = (struct shard_file){.path = file.path, .report = json_incref(file.report)};
    }
    if (!((shard.count == set->count ||
           MX_FAIL(error, "its shard count must be %zu", set->count)) &&
          validate_same_run(file.report, set->first.report, error)))
        return MX_FAIL_WITH_PREFIX(error, "shard %" PRIu64 "/%" PRIu64 " does not match %s: ",
                                   shard.index + 1, shard.count, set->first.path);
    struct shard_file *slot = &set->shards[shard.index];
    if (slot->path)
        return MX_FAIL(error, "shard %" PRIu64 "/%" PRIu64 " is repeated: it is also in %s",
                       shard.index + 1, shard.count, slot->path);
    *slot = (struct shard_file){
        .path = file.path, .report = mx_can_reopen(file.path) ? nullptr : json_incref(file.report)};
    return true;
}

static bool validate_complete(const struct shard_set *set, struct mxref_error *error)
{

    char names[MAX_LISTED_SHARDS * 20] = "";
    size_t missing_count = 0;
    for (size_t i = 0; i < set->count; i++)
        if (!set->shards[i].path && missing_count++ < MAX_LISTED_SHARDS)
            MX_APPEND_TEXT(names, "%s%zu/%zu", *names ? ", " : "", i + 1, set->count);
    if (missing_count > MAX_LISTED_SHARDS)
        MX_APPEND_TEXT(names, " and %zu more", missing_count - MAX_LISTED_SHARDS);
    return missing_count == 0 ||
           MX_FAIL(error, "shard%s %s %s missing", mx_get_plural_suffix(missing_count), names,
                   missing_count == 1 ? "is" : "are");
}

static json_t *describe_merged_run(struct mx_run_result *result, const json_t *first,
                                   size_t shard_count)
{
    json_t *run = json_copy(json_object_get(first, "run"));
    if (shard_count > 1)
        json_object_set_new(run, "first-shard", json_string(get_string_member(first, "command")));
    result->file_name = json_string_value(json_object_get(run, "cases"));
    result->forbids_skips = json_object_get(run, "no-skips") != nullptr;
    return run;
}

bool mx_merge_reports(struct mx_run_result *result, json_t **run, char *const *paths,
                      size_t path_count, struct mxref_error *error)
{
    [[gnu::cleanup(free_shard_set)]] struct shard_set set = {};
    for (size_t i = 0; i < path_count; i++) {
        json_auto_t *report = load_report(paths[i], error);
        if (!report)
            return false;
        if (!add_shard(&set, (struct shard_file){.path = paths[i], .report = report}, error))
            return MX_FAIL_WITH_PREFIX(error, "%s: ", paths[i]);
    }
    if (!validate_complete(&set, error))
        return false;
    for (size_t i = 0; i < set.count; i++) {
        const struct shard_file *shard = &set.shards[i];
        json_auto_t *report =
            shard->report ? json_incref(shard->report) : load_report(shard->path, error);
        if (!report)
            return false;
        if (!mx_run_result_merge_json(result, report, error))
            return MX_FAIL_WITH_PREFIX(error, "%s: ", shard->path);
        if (i == 0)
            *run = describe_merged_run(result, report, set.count);
    }
    return true;
}
