/* A direct-mapped cache of decoded rows. */
#include "tensor/diagnose/row_cache.h"

#include "tensor/diagnose/scale_layout.h"

void mx_fill_code_values(const struct mx_type *type, double values[256])
{
    for (unsigned code = 0; code < 256; code++)
        values[code] = mx_decode_to_double(type, code & mx_make_low_mask(type->bit_width));
}

bool mx_row_cache_init(struct mx_row_cache *cache, const struct mx_tensor *tensor, size_t capacity)
{
    *cache = (struct mx_row_cache){.tensor = *tensor, .row_length = mx_get_padded_length(tensor)};
    cache->tensor.scales.array = nullptr;
    const size_t slot_size = cache->row_length * (sizeof(double) + 1) + sizeof *cache->slots;
    /* An odd count keeps rows apart whose distance is a power of two. */
    cache->slot_count = MX_MIN(tensor->matrix_count * tensor->row_count, capacity / slot_size | 1);
    cache->slots = calloc(cache->slot_count, sizeof *cache->slots);
    cache->values = calloc(cache->slot_count * cache->row_length, sizeof *cache->values);
    cache->codes = calloc(cache->slot_count, cache->row_length);
    if (!mx_tensor_is_wide(tensor))
        mx_fill_code_values(tensor->format.element, cache->code_values);
    return cache->slots && cache->values && cache->codes;
}

void mx_row_cache_free(struct mx_row_cache *cache)
{
    free(cache->slots);
    free(cache->values);
    free(cache->codes);
    mx_tile_buffer_free(&cache->tile_buffer);
}

static void decode_row(const struct mx_row_cache *cache, struct mx_cached_row *slot)
{
    const struct mx_tensor *tensor = &cache->tensor;
    if (mx_tensor_is_wide(tensor)) {
        for (size_t i = 0; i < cache->row_length; i++)
            slot->values[i] = mx_decode_to_double(
                tensor->format.element,
                mx_load_field(cache->tile_buffer.elements, tensor->elements.field_size, i));
        return;
    }
    memcpy(slot->codes, cache->tile_buffer.elements, cache->row_length);
    for (size_t i = 0; i < cache->row_length; i++)
        slot->values[i] = cache->code_values[slot->codes[i]];
}

const struct mx_cached_row *mx_row_cache_get(struct mx_row_cache *cache, size_t row,
                                             enum mx_packing packing)
{
    const size_t index = row % cache->slot_count;
    struct mx_cached_row *slot = &cache->slots[index];
    if (slot->is_valid && slot->row == row && slot->packing == packing)
        return slot;
    struct mxref_error ignored_error;
    const struct mx_region region = {.row = row, .row_count = 1, .column_count = cache->row_length};
    cache->miss_count++;
    cache->tensor.packing = packing;
    if (!mx_tensor_read(&cache->tensor, region, &cache->tile_buffer, &ignored_error))
        return nullptr;
    *slot = (struct mx_cached_row){.is_valid = true,
                                   .row = row,
                                   .packing = packing,
                                   .values = cache->values + index * cache->row_length,
                                   .codes = cache->codes + index * cache->row_length,
                                   .tensor_scale = cache->tile_buffer.tensor_scale};
    decode_row(cache, slot);
    return slot;
}
