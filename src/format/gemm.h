/* A matrix product in memory: the dot product of each row of A with each row of B. */
#ifndef MX_FORMAT_GEMM_H
#define MX_FORMAT_GEMM_H

#include "format/batch.h"

/*
 * A view, which owns nothing. Rows are laid out as in a batch: m of them in MX_X and MX_X_SCALE, n
 * in MX_Y and MX_Y_SCALE, and m times n, row-major, in the addend and the results. Each tensor
 * scale is a single field.
 */
struct mx_gemm {
    const struct mx_section *section; /* a dot whose length is K */
    size_t m, n;
    void *ports[MX_PORT_COUNT];
};

/* The factor of every product: alpha and the tensor scales, as a quotient of f32s. */
struct mx_factor {
    float numerators[3], denominators[2];
    double value;
    bool is_power_of_two; /* in each of its parts */
};

constexpr int MX_FACTOR_PART_COUNT = 5;

/* Each f32 of the factor as a multiplier. */
static inline double mx_get_factor_part(const struct mx_factor *factor, size_t index)
{
    return index < 3 ? factor->numerators[index] : 1.0 / factor->denominators[index - 3];
}

/* The epilogue of one output's sum s: D = factor s + beta c + bias. An absent addend is +0. */
struct mx_epilogue {
    const struct mx_factor *factor;
    float beta, c, bias;
};

/* One output and its inputs, as a batch of one row. */
static inline struct mx_batch mx_gemm_get_case(const struct mx_gemm *gemm, size_t i, size_t j)
{
    size_t output_index = i * gemm->n + j;
    const size_t port_rows[MX_PORT_COUNT] = {[MX_X] = i,
                                             [MX_X_SCALE] = i,
                                             [MX_Y] = j,
                                             [MX_Y_SCALE] = j,
                                             [MX_ADDEND] = output_index,
                                             [MX_RESULT] = output_index,
                                             [MX_RESULT_FLAG] = output_index};
    struct mx_batch batch = {.section = gemm->section, .row_count = 1};
    for (int port = 0; port < MX_PORT_COUNT; port++)
        if (gemm->ports[port])
            batch.ports[port] = (char *)gemm->ports[port] +
                                port_rows[port] * mx_get_row_size(&gemm->section->ports[port]);
    return batch;
}

#endif
