/* The parameters of a dot product's accumulator. */
#ifndef MX_FORMAT_ACCUMULATOR_H
#define MX_FORMAT_ACCUMULATOR_H

#include "format/ports.h"
#include "format/presets.h"

/* The accumulator's keys, with `all` and `none` resolved to numbers. */
struct mx_accumulator {
    size_t step_length, step_count;
    size_t run_length;          /* `interleave`, or the whole step */
    const struct mx_type *type; /* of the running sum; nullptr for fixed point */
    int kept_bits;              /* or MX_KEEP_EXACT */
};

static inline bool mx_has_hardware_accumulator(const struct mx_keys *keys)
{
    return mx_preset_has_parameters(keys->acc);
}

struct mx_accumulator mx_resolve_accumulator(const struct mx_keys *keys);

/* Fails if the parameters of a hardware accumulator contradict one another or `ports`. */
[[nodiscard]] bool mx_check_accumulator(const struct mx_accumulator *accumulator,
                                        const struct mx_keys *keys,
                                        const struct mx_port ports[MX_PORT_COUNT],
                                        struct mxref_error *error);

#endif
