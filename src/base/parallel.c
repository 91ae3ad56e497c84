/* The parallel loop. The caller runs the first range, and any whose thread fails to start. */
#include "base/parallel.h"

#include <pthread.h>
#include <unistd.h>

#include "base/memory.h"

struct range_partition {
    mx_range_callback *callback;
    void *context;
    size_t first, count;
    pthread_t thread;
    bool has_thread;
};

static void *run_partition(void *argument)
{
    struct range_partition *partition = argument;
    partition->callback(partition->context, partition->first, partition->count);
    return nullptr;
}

int mx_resolve_thread_count(int thread_count)
{
    const long requested = thread_count > 0 ? thread_count : sysconf(_SC_NPROCESSORS_ONLN);
    return (int)MX_MIN(MX_MAX(requested, 1), MX_MAX_THREADS);
}

void mx_run_parallel_for(int thread_count, size_t count, size_t grain, mx_range_callback *callback,
                         void *context)
{
    if (thread_count == 1 || count < 2 * grain) {
        callback(context, 0, count);
        return;
    }
    size_t max_partition_count =
        MX_MIN((size_t)mx_resolve_thread_count(thread_count), count / grain);
    size_t partition_size =
        mx_ceil_divide(mx_ceil_divide(count, grain), max_partition_count) * grain;
    struct range_partition partitions[MX_MAX_THREADS];
    size_t partition_count = 0;
    for (size_t first = 0; first < count; first += partition_size, partition_count++) {
        struct range_partition *partition = &partitions[partition_count];
        *partition = (struct range_partition){.callback = callback,
                                              .context = context,
                                              .first = first,
                                              .count = MX_MIN(partition_size, count - first)};
        partition->has_thread =
            partition_count > 0 &&
            pthread_create(&partition->thread, nullptr, run_partition, partition) == 0;
    }
    for (size_t i = 0; i < partition_count; i++) {
        if (partitions[i].has_thread)
            pthread_join(partitions[i].thread, nullptr);
        else
            run_partition(&partitions[i]);
    }
}
