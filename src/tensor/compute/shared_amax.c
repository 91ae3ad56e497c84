/* Scans tensors for their amax, and caches it for each member of a fused group. */
#include "tensor/compute/shared_amax.h"

#include <stdlib.h>
#include <string.h>

#include "tensor/compute/quantize.h"
#include "tensor/compute/values.h"
#include "tensor/layout/fusion.h"

struct mx_cached_amax {
    bool is_known;
    double value;
};

struct amax_scan {
    struct mx_tensor tensor;
    _Atomic uint64_t max_code;
};

static bool scan_region(void *context, struct mx_worker *worker, struct mx_region region,
                        struct mxref_error *error)
{
    struct amax_scan *scan = context;
    if (!mx_tensor_read(&scan->tensor, region, worker->tile_buffers, error))
        return false;
    mx_update_atomic_max(&scan->max_code,
                         mx_find_max_finite_code(scan->tensor.format.element,
                                                 worker->tile_buffers->elements,
                                                 region.row_count * region.column_count));
    return true;
}

static bool compute_amax(const struct mx_input *input, const struct mx_tensor_entry *entry,
                         struct mx_work_context work, double *amax, struct mxref_error *error)
{
    struct amax_scan scan = {0};
    if (!mx_input_resolve_tensor(input, entry, &scan.tensor, error))
        return false;
    const struct mx_tensor_walk walk = {.tensor = &scan.tensor,
                                        .region = mx_get_full_region(&scan.tensor),
                                        .visit = scan_region,
                                        .context = &scan};
    if (!mx_walk_tensor(work, &walk, error))
        return false;
    *amax = mx_decode_to_double(scan.tensor.format.element, scan.max_code);
    return true;
}

/* A shard that is converted by itself may hold only a part of a group. */
static bool open_model(struct mx_amax_cache *cache, struct mxref_error *error)
{
    const struct mx_input *input = cache->input;
    cache->model = input;
    if (input->other_shards.array_count) {
        if (!mx_input_open(&cache->all_shards, input->other_shards.files->path,
                           &input->option_description, error))
            return MX_FAIL_WITH_PREFIX(
                error, "fused projections share a tensor scale across shards, unless "
                       "--global-scale gives it, but ");
        cache->model = &cache->all_shards;
    }
    cache->amaxes = mx_allocate(cache->model->entry_count, sizeof *cache->amaxes, error);
    return cache->amaxes != nullptr;
}

/* Returns the group of `entry` in cache->model, which is empty if no engine fuses the tensor. */
static struct mx_fused_group find_group(const struct mx_amax_cache *cache,
                                        const struct mx_tensor_entry *entry)
{
    if (!cache->model || !mx_is_fusable(entry->name))
        return (struct mx_fused_group){0};
    if (cache->model == &cache->all_shards) {
        const char *path = entry->members[MX_MEMBER_ELEMENTS]->path;
        entry = mx_input_find(cache->model, entry->name);
        if (!entry || strcmp(entry->members[MX_MEMBER_ELEMENTS]->path, path) != 0)
            return (struct mx_fused_group){0};
    }
    return mx_find_fused_group(cache->model, entry);
}

bool mx_check_fused_group(struct mx_amax_cache *cache, const struct mx_tensor_entry *entry,
                          struct mxref_error *error)
{
    if (!cache->model && mx_is_fusable(entry->name) && !open_model(cache, error))
        return false;
    const struct mx_fused_group group = find_group(cache, entry);
    for (size_t i = 1; i < group.count; i++)
        if (group.entries[i]->members[MX_MEMBER_MULTIPLIER] ||
            group.entries[i]->members[MX_MEMBER_DIVISOR])
            return MX_FAIL(
                error,
                "serving engines fuse '%s' with '%s', which has a tensor scale already; quantize "
                "them together, or give that scale with --global-scale",
                mx_sanitize_name(entry->name).text, mx_sanitize_name(group.entries[i]->name).text);
    return true;
}

bool mx_compute_shared_amax(struct mx_amax_cache *cache, const struct mx_tensor_entry *entry,
                            struct mx_work_context work, double *amax, struct mxref_error *error)
{
    const struct mx_fused_group group = find_group(cache, entry);
    if (group.count < 2)
        return compute_amax(cache->input, entry, work, amax, error);
    *amax = 0;
    for (size_t i = 0; i < group.count; i++) {
        const struct mx_tensor_entry *member = group.entries[i];
        struct mx_cached_amax *cached = &cache->amaxes[member - cache->model->entries];
        if (i > 0 && (mx_entry_has_scales(cache->model, member) ||
                      !mx_is_selected_for_quantize(cache->model, member, cache->patterns,
                                                   cache->excluded_patterns)))
            continue;
        if (!cached->is_known && !compute_amax(cache->model, member, work, &cached->value, error))
            return false;
        cached->is_known = true;
        *amax = MX_MAX(*amax, cached->value);
    }
    return true;
}

void mx_amax_cache_free(struct mx_amax_cache *cache)
{
    mx_input_close(&cache->all_shards);
    free(cache->amaxes);
}
