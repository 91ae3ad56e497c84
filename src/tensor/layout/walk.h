/* A parallel pass over a tensor, one region at a time, in bounded memory. */
#ifndef MX_TENSOR_LAYOUT_WALK_H
#define MX_TENSOR_LAYOUT_WALK_H

#include <stdatomic.h>

#include "tensor/layout/tensor.h"

/* `display` is called only on the caller's thread. */
struct mx_progress {
    _Atomic uint64_t completed;
    uint64_t total;
    void (*display)(struct mx_progress *progress);
};

struct mx_work_context {
    struct mx_engine engine;
    struct mx_progress *progress; /* may be nullptr */
};

static inline struct mx_work_context mx_disable_progress(struct mx_work_context work)
{
    return (struct mx_work_context){.engine = work.engine};
}

static inline void mx_add_progress_total(struct mx_work_context work, uint64_t amount)
{
    if (work.progress)
        work.progress->total += amount;
}

void mx_advance_progress(struct mx_work_context work, uint64_t amount);

/* The scratch state of one thread. */
struct mx_worker {
    struct mx_engine engine; /* with one thread */
    struct mx_tile_buffer tile_buffers[3];
    struct mx_buffer buffers[3];
};

typedef bool mx_region_visitor(void *context, struct mx_worker *worker, struct mx_region region,
                               struct mxref_error *error);

struct mx_tensor_walk {
    const struct mx_tensor *tensor;
    /* A tensor of the same shape, for which the regions must also be valid; or nullptr. */
    const struct mx_tensor *paired_tensor;
    struct mx_region region; /* the whole tensor, or a part of one matrix */
    bool requires_full_rows;
    mx_region_visitor *visit;
    void *context;
};

/* Calls walk->visit on disjoint regions that cover walk->region. Progress counts elements. */
[[nodiscard]] bool mx_walk_tensor(struct mx_work_context work, const struct mx_tensor_walk *walk,
                                  struct mxref_error *error);

#endif
