/* The scalar path's dot products, which the vector kernels also use. */
#ifndef MX_EMU_PRIVATE_H
#define MX_EMU_PRIVATE_H

#include "emu/scale_rules.h"
#include "emu/terms.h"

void mx_emu_compute_dot(const struct mx_batch *batch);

/* Adds a row's addend to the exact sum of its products, and writes its outputs. */
void mx_emu_finish_exact_dot(const struct mx_batch *batch, size_t row, struct mx_sum *sum);

/* Runs the hardware accumulator over `terms`, and returns the sum after the last step. */
struct mx_float mx_emu_accumulate(struct mx_emu_terms *terms, struct mx_float addend);

#endif
