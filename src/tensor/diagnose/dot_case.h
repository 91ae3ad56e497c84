/* An output of a GEMM as a case of `dot`. */
#ifndef MX_TENSOR_DIAGNOSE_DOT_CASE_H
#define MX_TENSOR_DIAGNOSE_DOT_CASE_H

#include "tensor/compute/gemm.h"

/*
 * Sets the section of a prepared product's cases. Returns false if a dot cannot express its
 * epilogue, even after the output and the addend are divided by alpha.
 */
bool mx_get_dot_section(const struct mx_product *product, struct mx_section *section);

/* `batch` points into the structure and into a tile. */
struct mx_dot_case {
    struct mx_batch batch;
    union {
        uint16_t bits16;
        uint32_t bits32;
        uint64_t bits64;
    } result, addend;
};

/* Binds output [i, j] of `tile`, whose code is `code`. Returns false if a division is inexact. */
bool mx_dot_case_init(struct mx_dot_case *dot_case, const struct mx_section *section,
                      const struct mx_tile *tile, size_t i, size_t j, uint64_t code);

#endif
