/* Allocation with checked sizes. */
#include "base/memory.h"

#include <stdlib.h>

void *mx_allocate(size_t count, size_t item_size, struct mxref_error *error)
{
    void *memory = calloc(MX_MAX(count, 1), MX_MAX(item_size, 1));
    if (!memory)
        mx_error_set(error, "out of memory");
    return memory;
}

void *mx_grow_array(void *items, size_t count, size_t item_size, struct mxref_error *error)
{
    /* The capacity is implied: it doubles whenever count reaches a power of two. */
    if (count & (count - 1))
        return items;
    void *grown_items = reallocarray(items, MX_MAX(2 * count, 1), item_size);
    if (!grown_items)
        mx_error_set(error, "out of memory");
    return grown_items;
}
