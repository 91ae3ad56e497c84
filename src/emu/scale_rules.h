/* The rules that select an E8M0 scale. */
#ifndef MX_EMU_SCALE_RULES_H
#define MX_EMU_SCALE_RULES_H

#include "emu/scalar.h"

/*
 * Every rule but `search` looks at the maximum's significand alone, here with 52 fraction bits.
 * The scale's exponent is one less than floor's below `lower`, and one more from `upper` up.
 */
struct mx_scale_thresholds {
    uint64_t lower, upper;
};

struct mx_scale_thresholds mx_emu_get_scale_thresholds(const struct mx_section *section);

/* The scale's exponent before it is clamped, for a row whose largest finite magnitude is amax. */
int mx_emu_compute_scale_exponent(const struct mx_batch *batch, size_t row, struct mx_float amax,
                                  struct mx_scale_thresholds thresholds);

#endif
