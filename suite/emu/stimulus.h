/* Random sections from the whole key table, and inputs that reach their corners. */
#ifndef SUITE_EMU_STIMULUS_H
#define SUITE_EMU_STIMULUS_H

#include "base/random.h"
#include "format/batch.h"

void draw_random_section(struct mx_section *section, enum mx_operation operation,
                         struct mx_random *random);

constexpr int GEOMETRIC_SPREAD = -1;

/* The distribution of the values of one array. */
struct value_distribution {
    int spread; /* in binades; or GEOMETRIC_SPREAD, where each lower binade is half as likely */
    int outlier_period; /* one value in this many is an edge code or a uniform one; 0 for none */
    int zero_eighths;
};
struct value_distribution draw_distribution(struct mx_random *random);

void draw_random_fields(void *fields, size_t count, const struct mx_port *port,
                        struct value_distribution distribution, struct mx_random *random);

/* Draws an offset for shift_exponent, often one that moves 1 to an end of E8M0's or f16's range. */
int draw_exponent_offset(struct mx_random *random);

/* Adds `offset` to the exponent field of a finite, non-zero `code`, saturating at both ends. */
uint64_t shift_exponent(const struct mx_type *type, uint64_t code, int offset);

/* Fills the input ports of a GEMM, each with its entry of `row_counts`. */
void draw_random_matrices(const struct mx_batch *arrays, const size_t row_counts[MX_PORT_COUNT],
                          struct mx_random *random);

void draw_random_inputs(const struct mx_batch *batch, struct mx_random *random);

#endif
