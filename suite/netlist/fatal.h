/* Error handling for the netlist tools, in which every error ends the program. */
#ifndef SUITE_NETLIST_FATAL_H
#define SUITE_NETLIST_FATAL_H

#include <err.h>

#include "base/memory.h"

constexpr int EXIT_ERROR = 2;

/* Zeroed memory, aligned for any vector type. */
static inline void *allocate_array(size_t count, size_t item_size)
{
    constexpr size_t alignment = 64;
    size_t size = (count * item_size / alignment + 1) * alignment;
    void *memory = aligned_alloc(alignment, size);
    if (!memory)
        err(EXIT_ERROR, "cannot allocate %zu items of %zu bytes", count, item_size);
    return memset(memory, 0, size);
}

static inline void exit_on_failure(bool ok, const struct mxref_error *error)
{
    if (!ok)
        errx(EXIT_ERROR, "%s", error->message);
}

#endif
