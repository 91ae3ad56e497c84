/* Decodes a tensor's elements to a wide type, and converts between wide types. */
#ifndef MX_TENSOR_COMPUTE_VALUES_H
#define MX_TENSOR_COMPUTE_VALUES_H

#include "numeric/float.h"
#include "tensor/layout/walk.h"

static inline double mx_decode_to_double(const struct mx_type *type, uint64_t code)
{
    if (type == &mx_types[MX_F32] || type == &mx_types[MX_BF16]) {
        const uint32_t bits = (uint32_t)code << (32 - type->bit_width);
        float value;
        memcpy(&value, &bits, sizeof value);
        return value;
    }
    return mx_float_to_double(mx_float_decode(type, code));
}

/* Encodes `value` in the wide type `type`, rounding to nearest even. */
uint64_t mx_encode_from_double(const struct mx_type *type, double value);

/* Converts `codes` to the wide `result_type`, to nearest even. The arrays may not overlap. */
void mx_convert_codes(const struct mx_type *result_type, void *results,
                      const struct mx_type *code_type, const void *codes, size_t count);

struct mx_decoder {
    const struct mx_tensor *tensor;
    const struct mx_type *out;
    struct mx_section section; /* unused for a wide tensor */
};

/* The key `out` defaults to f32. Keys that have no effect on `tensor` are ignored. */
[[nodiscard]] bool mx_decoder_init(struct mx_decoder *decoder, const struct mx_tensor *tensor,
                                   const struct mx_keys *keys, struct mxref_error *error);
[[nodiscard]] bool mx_decoder_init_with_type(struct mx_decoder *decoder,
                                             const struct mx_tensor *tensor, enum mx_type_id out,
                                             struct mxref_error *error);

/* Decodes `region` into `values`. Overwrites worker->tile_buffers[0]. */
[[nodiscard]] bool mx_decode_region(const struct mx_decoder *decoder, struct mx_worker *worker,
                                    struct mx_region region, void *values,
                                    struct mxref_error *error);

/* The largest finite magnitude among codes of a wide type, as a code. */
uint64_t mx_find_max_finite_code(const struct mx_type *type, const void *codes, size_t count);

static inline void mx_update_atomic_max(_Atomic uint64_t *maximum, uint64_t value)
{
    for (uint64_t current = *maximum;
         current < value && !atomic_compare_exchange_weak(maximum, &current, value);)
        continue;
}

#endif
