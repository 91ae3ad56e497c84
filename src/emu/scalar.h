/* The scalar path's decode and encode, and readers of a batch's fields. */
#ifndef MX_EMU_SCALAR_H
#define MX_EMU_SCALAR_H

#include "format/batch.h"
#include "numeric/float.h"

/* `index` is row * lane_count + lane. */
MX_INLINE struct mx_float mx_emu_decode_field(const struct mx_batch *batch, enum mx_port_id id,
                                              size_t index)
{
    const struct mx_port *port = &batch->section->ports[id];
    return mx_float_decode(port->type, mx_load_field(batch->ports[id], port->field_size, index));
}

MX_INLINE struct mx_float mx_emu_read_input(const struct mx_batch *batch, size_t index)
{
    struct mx_float x = mx_emu_decode_field(batch, MX_X, index);
    const struct mx_section *section = batch->section;
    return section->keys.flush & MX_FLUSH_IN
               ? mx_float_flush_subnormal(x, section->ports[MX_X].type)
               : x;
}

MX_INLINE uint32_t mx_emu_read_random_word(const struct mx_batch *batch, size_t index)
{
    const struct mx_port *port = &batch->section->ports[MX_RANDOM];
    return port->lane_count
               ? (uint32_t)mx_load_field(batch->ports[MX_RANDOM], port->field_size, index)
               : 0;
}

/* The deterministic mode in which `mode` first rounds the fraction to `random-bits` bits. */
MX_INLINE int mx_get_prerounding_mode(int mode)
{
    return mode == MX_SRA ? MX_RTZ : mode == MX_SRB ? MX_RNA : mode == MX_SRC ? MX_RNE : mode;
}

/* The code in an element or scale type. */
uint8_t mx_emu_encode_value(struct mx_float x, const struct mx_type *type,
                            const struct mx_keys *keys, uint32_t random_word);

/* The magnitude code nearest to `x`, ties to even; max_code + 1 on overflow. */
uint64_t mx_emu_encode_nearest_magnitude(struct mx_float x, const struct mx_type *type);

/* The code in an IEEE 754 type, rounded as `store-round` says. */
uint64_t mx_emu_encode_ieee_value(struct mx_float x, const struct mx_type *type,
                                  const struct mx_keys *keys);

void mx_emu_decode(const struct mx_batch *batch);
void mx_emu_encode(const struct mx_batch *batch);

#endif
