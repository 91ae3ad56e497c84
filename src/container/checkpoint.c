/* Opens files, detects their container format, and follows an index to its shards. */
#include "container/checkpoint.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "container/file_formats.h"
#include "container/json_members.h"
#include "format/key_text.h"

/* Closes `pipe` and returns a seekable copy of it, or -1: arrays are read out of order. */
static int copy_to_temporary_file(int pipe)
{
    FILE *copy = tmpfile();
    char bytes[1 << 16];
    ssize_t read_size = -1;
    while (copy && (read_size = read(pipe, bytes, sizeof bytes)) > 0 &&
           fwrite(bytes, 1, (size_t)read_size, copy) == (size_t)read_size)
        continue;
    const int file = read_size == 0 && fflush(copy) == 0 ? dup(fileno(copy)) : -1;
    if (copy)
        fclose(copy);
    close(pipe);
    return file;
}

/* Opens `path` and appends it to checkpoint->files. The result is valid until the next call. */
static const struct mx_array *add_file(struct mx_checkpoint *checkpoint, const char *path,
                                       struct mxref_error *error)
{
    if (checkpoint->file_count > MX_MAX_FILES) {
        mx_error_set(error, "the shard count exceeds the limit of %d", MX_MAX_FILES);
        return nullptr;
    }
    struct mx_array *file =
        mx_grow_array(checkpoint->files, checkpoint->file_count, sizeof *file, error);
    if (!file)
        return nullptr;
    checkpoint->files = file;
    const bool is_shard = checkpoint->file_count > 0;
    file += checkpoint->file_count++;
    *file = (struct mx_array){.name = strdup(path), .dtype = mx_find_dtype("U8"), .is_raw = true};
    file->path = file->name;
    file->descriptor = strcmp(path, "-") == 0 && !is_shard
                           ? dup(STDIN_FILENO)
                           : open(path, O_RDONLY | O_CLOEXEC | (is_shard ? O_NONBLOCK : 0));
    struct stat status;
    if (file->descriptor >= 0 && !is_shard && fstat(file->descriptor, &status) == 0 &&
        S_ISFIFO(status.st_mode))
        file->descriptor = copy_to_temporary_file(file->descriptor);
    const bool is_open =
        file->name && file->descriptor >= 0 && fstat(file->descriptor, &status) == 0;
    if (!is_open || !S_ISREG(status.st_mode)) {
        mx_error_set(error, "cannot read %s: %s", mx_sanitize_name(path).text,
                     is_open ? "it is not a regular file" : strerror(errno));
        return nullptr;
    }
    file->size = (uint64_t)status.st_size;
    file->shape = (struct mx_shape){.rank = 1, .sizes = {MX_MIN(file->size, MX_MAX_ELEMENTS)}};
    if (is_shard) { /* there may be more shards than the process has descriptors */
        close(file->descriptor);
        file->descriptor = -1;
    }
    return file;
}

static bool read_shard(struct mx_checkpoint *checkpoint, const char *path,
                       struct mxref_error *error)
{
    const struct mx_array *file = add_file(checkpoint, path, error);
    if (!file)
        return false;
    const bool ok = checkpoint->container == MX_CONTAINER_GGUF
                        ? mx_read_gguf(checkpoint, file, error)
                        : mx_read_safetensors(checkpoint, file, error);
    return ok || MX_FAIL_WITH_PREFIX(error, "%s: ", mx_sanitize_name(path).text);
}

/* Tests only the text of `name`: a model hub's cache consists of symbolic links. */
static bool is_inside_directory(const char *name)
{
    return *name && *name != '/' && strcmp(name, "..") != 0 && strncmp(name, "../", 3) != 0 &&
           !strstr(name, "/../") && !mx_has_suffix(name, "/..");
}

struct index_reader {
    struct mx_checkpoint *checkpoint;
    const char *path;
    mx_json_member_visitor *read_mapping;
    json_t *shard_ranges;   /* shard name -> [first, end] of its arrays, which are sorted */
    const char *shard_name; /* the shard that mx_open_other_shards omits */
    bool has_weight_map, has_shard_name;
};

/* Reads the header of `shard` on first use. Returns a borrowed [first, end], or nullptr. */
static json_t *load_shard_range(struct index_reader *reader, const char *shard,
                                struct mxref_error *error)
{
    struct mx_checkpoint *checkpoint = reader->checkpoint;
    json_t *range = json_object_get(reader->shard_ranges, shard);
    if (range)
        return range;
    const char *slash = strrchr(reader->path, '/');
    const int directory_length = slash ? (int)(slash + 1 - reader->path) : 0;
    const size_t first_index = checkpoint->array_count;
    char path[PATH_MAX];
    if (snprintf(path, sizeof path, "%.*s%s", directory_length, reader->path, shard) >= PATH_MAX ||
        !is_inside_directory(shard)) {
        mx_error_set(error, "the shard path '%s' is outside the index's directory, or too long",
                     mx_sanitize_name(shard).text);
        return nullptr;
    }
    if (!read_shard(checkpoint, path, error) || !mx_sort_arrays(checkpoint, first_index, error))
        return nullptr;
    range = json_pack("[II]", (json_int_t)first_index, (json_int_t)checkpoint->array_count);
    if (json_object_set_new(reader->shard_ranges, shard, range) == 0)
        return range;
    mx_error_set(error, "out of memory");
    return nullptr;
}

static bool is_in_shard(const struct index_reader *reader, json_t *range, const char *name)
{
    return mx_find_array_in_range(
               reader->checkpoint, (size_t)json_integer_value(json_array_get(range, 0)),
               (size_t)json_integer_value(json_array_get(range, 1)), name) != nullptr;
}

static bool read_mapping(void *context, const char *name, struct mx_json_span text,
                         struct mxref_error *error)
{
    struct index_reader *reader = context;
    json_t *shard = mx_parse_json(text, error), *range = nullptr;
    if (json_is_string(shard))
        range = load_shard_range(reader, json_string_value(shard), error);
    else if (shard)
        mx_error_set(error, "'%s' is not mapped to a file name", mx_sanitize_name(name).text);
    json_decref(shard);
    return range && (is_in_shard(reader, range, name) ||
                     MX_FAIL(error, "'%s' is not in the shard that the index names",
                             mx_sanitize_name(name).text));
}

static bool read_index_member(void *context, const char *key, struct mx_json_span text,
                              struct mxref_error *error)
{
    struct index_reader *reader = context;
    if (strcmp(key, "weight_map") == 0 && *text.start == '{') {
        reader->has_weight_map = true;
        return mx_visit_json_members(text, reader->read_mapping, reader, error);
    }
    json_t *value = mx_parse_json(text, error);
    const bool is_valid = value != nullptr;
    json_decref(value);
    return is_valid;
}

static bool read_index(struct index_reader *reader, const struct mx_array *file,
                       struct mxref_error *error)
{
    reader->path = file->path;
    reader->shard_ranges = json_object();
    const bool ok =
        mx_visit_json_file(file, 0, file->size, read_index_member, reader, error) &&
        (reader->has_weight_map || MX_FAIL(error, "an index of shards needs a weight_map"));
    json_decref(reader->shard_ranges);
    return ok;
}

/* If `first_path` is NAME-00001-of-00009.gguf, reads shards 2 to 9. */
static bool read_gguf_shards(struct mx_checkpoint *checkpoint, const char *first_path,
                             struct mxref_error *error)
{
    const size_t length = strlen(first_path), suffix_length = strlen("-00001-of-00009.gguf");
    uint64_t shard_count = 0;
    if (length < suffix_length ||
        strncmp(first_path + length - suffix_length, "-00001-of-", 10) != 0 ||
        !mx_parse_unsigned(&shard_count, first_path + length - 10, 5))
        return true;
    for (uint64_t shard = 2; shard <= shard_count; shard++) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%.*s-%05" PRIu64 "%s", (int)(length - suffix_length),
                 first_path, shard, first_path + length - suffix_length + 6);
        if (!read_shard(checkpoint, path, error))
            return false;
    }
    return true;
}

static bool read_contents(struct mx_checkpoint *checkpoint, const struct mx_array *file,
                          bool may_be_raw, struct mxref_error *error)
{
    const char *path = file->path;
    char magic[16];
    if (!mx_array_read(file, 0, magic, sizeof magic, error))
        return false;
    if (memcmp(magic, "\x93NUMPY", 6) == 0 || mx_has_suffix(path, ".npy")) {
        checkpoint->container = MX_CONTAINER_NPY;
        return mx_read_npy(checkpoint, file, error);
    }
    if (memcmp(magic, "GGUF", 4) == 0 || mx_has_suffix(path, ".gguf")) {
        checkpoint->container = MX_CONTAINER_GGUF;
        return mx_read_gguf(checkpoint, file, error) && read_gguf_shards(checkpoint, path, error);
    }
    if (mx_has_suffix(path, ".json"))
        return read_index(
            &(struct index_reader){.checkpoint = checkpoint, .read_mapping = read_mapping}, file,
            error);
    if (memcmp(magic, "version https://", 16) == 0)
        return MX_FAIL(error, "this is a Git LFS pointer, not the file that it points to");
    if (mx_has_suffix(path, ".safetensors") || memcmp(magic + 4, "\0\0\0\0{\"", 6) == 0)
        return mx_read_safetensors(checkpoint, file, error);
    if (memcmp(magic, "PK\3\4", 4) == 0)
        return MX_FAIL(error, "this is a zip archive, as torch.save and numpy.savez write; "
                              "save the tensors as safetensors or .npy");
    if (!may_be_raw)
        return MX_FAIL(error, "this is not a .npy, safetensors or GGUF file; a raw dump needs "
                              "--shape and --type");
    checkpoint->container = MX_CONTAINER_RAW;
    struct mx_array *array = mx_add_array(checkpoint, file, "", 0, error);
    if (!array)
        return false;
    char *name = array->name;
    *array = *file;
    array->name = name;
    return true;
}

bool mx_checkpoint_open(struct mx_checkpoint *checkpoint, const char *path, bool may_be_raw,
                        struct mxref_error *error)
{
    static const char *const model_file_names[] = {"model.safetensors.index.json",
                                                   "model.safetensors"};
    *checkpoint = (struct mx_checkpoint){.metadata = json_object()};
    char model_path[PATH_MAX];
    for (size_t i = 0; i < MX_ARRAY_SIZE(model_file_names) && path != model_path; i++)
        if (snprintf(model_path, sizeof model_path, "%s/%s", path, model_file_names[i]) <
                PATH_MAX &&
            access(model_path, F_OK) == 0)
            path = model_path;
    const struct mx_array *file = add_file(checkpoint, path, error);
    return file && ((read_contents(checkpoint, file, may_be_raw, error) &&
                     mx_sort_arrays(checkpoint, 0, error)) ||
                    MX_FAIL_WITH_PREFIX(error, "%s: ", mx_sanitize_name(path).text));
}

/* As load_shard_range, but an absent or invalid shard has an empty range. */
static json_t *load_optional_shard_range(struct index_reader *reader, const char *shard)
{
    struct mx_checkpoint *checkpoint = reader->checkpoint;
    const size_t first_index = checkpoint->array_count;
    struct mxref_error ignored_error;
    if (!load_shard_range(reader, shard, &ignored_error)) {
        while (checkpoint->array_count > first_index)
            free(checkpoint->arrays[--checkpoint->array_count].name);
        json_object_set_new(reader->shard_ranges, shard, json_array());
    }
    return json_object_get(reader->shard_ranges, shard);
}

static bool read_other_shard_mapping(void *context, const char *name, struct mx_json_span text,
                                     struct mxref_error *error)
{
    struct index_reader *reader = context;
    json_t *shard = mx_parse_json(text, error);
    if (!shard)
        return false;
    const bool is_local =
        json_is_string(shard) && strcmp(json_string_value(shard), reader->shard_name) == 0;
    json_t *range = json_is_string(shard) && !is_local
                        ? load_optional_shard_range(reader, json_string_value(shard))
                        : nullptr;
    json_decref(shard);
    reader->has_shard_name |= is_local;
    return is_local || is_in_shard(reader, range, name) ||
           mx_add_array(reader->checkpoint, reader->checkpoint->files, name, strlen(name), error);
}

bool mx_open_other_shards(struct mx_checkpoint *other_shards, const struct mx_checkpoint *shard,
                          struct mxref_error *error)
{
    const char *path = shard->files->path, *slash = strrchr(path, '/'),
               *name = slash ? slash + 1 : path;
    const char *stem_end = strstr(name, "-of-");
    stem_end = stem_end ? memrchr(name, '-', (size_t)(stem_end - name)) : nullptr;
    char index_path[PATH_MAX];
    *other_shards = (struct mx_checkpoint){0};
    if (!mx_has_suffix(path, ".safetensors") ||
        snprintf(index_path, sizeof index_path, "%.*s%s.safetensors.index.json",
                 (int)((stem_end ? stem_end : name) - path), path,
                 stem_end ? "" : "model") >= PATH_MAX ||
        access(index_path, F_OK) != 0)
        return true;
    struct index_reader reader = {
        .checkpoint = other_shards, .read_mapping = read_other_shard_mapping, .shard_name = name};
    other_shards->metadata = json_object();
    const struct mx_array *file = add_file(other_shards, index_path, error);
    if (!file || !read_index(&reader, file, error))
        return MX_FAIL_WITH_PREFIX(error,
                                   "%s, which may list %s: ", mx_sanitize_name(index_path).text,
                                   mx_sanitize_name(name).text);
    if (!reader.has_shard_name)
        mx_checkpoint_close(other_shards);
    else if (other_shards->arrays)
        qsort(other_shards->arrays, other_shards->array_count, sizeof *other_shards->arrays,
              mx_compare_array_names);
    return true;
}
