/* D = alpha A B^T + beta C + bias, on tensors in files, a tile at a time. */
#ifndef MX_TENSOR_COMPUTE_GEMM_H
#define MX_TENSOR_COMPUTE_GEMM_H

#include "tensor/compute/values.h"

struct mx_product {
    struct mx_tensor a, b, c, bias; /* `c` and `bias` are zeroed if absent */
    float alpha, beta;
    int operand_rounding_type; /* a wide type, or MX_NO_TYPE */
    bool flushes_subnormals;   /* injects that fault into the operands */
    struct mx_keys keys;

    /* mx_product_prepare sets the rest. */
    size_t matrix_count, m, n, k;
    struct mx_shape shape;
    struct mx_section section;     /* one output as a dot, without the epilogue */
    bool has_epilogue;             /* set if a dot cannot apply the factor and addends */
    struct mx_section sum_section; /* the dot whose result the epilogue takes */
};

/* Validates the shapes and keys of `product`, and derives its sections. */
[[nodiscard]] bool mx_product_prepare(struct mx_product *product, struct mxref_error *error);

static inline bool mx_tensor_is_present(const struct mx_tensor *tensor)
{
    return tensor->elements.array != nullptr;
}

static inline const struct mx_type *mx_product_get_output_type(const struct mx_product *product)
{
    return product->section.ports[MX_RESULT].type;
}

/* The size in bytes of the wider operand's element. */
static inline size_t mx_get_max_element_size(const struct mx_product *product)
{
    return MX_MAX(product->section.ports[MX_X].field_size, product->section.ports[MX_Y].field_size);
}

/* Fails unless `tensor` is wide and has the product's shape, or one matrix's if `may_repeat`. */
[[nodiscard]] bool mx_product_check_shape(const struct mx_product *product,
                                          const struct mx_tensor *tensor, const char *role,
                                          bool may_repeat, struct mxref_error *error);

/* Rows of an operand, as the section's ports hold them. */
struct mx_row_block {
    size_t first_row, row_count;
    bool is_new; /* differs from that of the previous tile */
    struct mx_buffer elements, scales;
    float tensor_scale;
};

struct mx_tile {
    const struct mx_product *product;
    struct mx_region region; /* of the result */
    struct mx_row_block row_blocks[2];
    struct mx_factor factor;
    float rounded_factor;
    struct mx_buffer c, bias; /* doubles: C for `region`, the bias for one row of it */
    struct mx_buffer addends; /* of the type out, if the section has an addend */
    struct mx_buffer sums;
};

/* The operands of `tile` as a GEMM with no result port. `section` must have the same operands. */
struct mx_gemm mx_tile_get_gemm(const struct mx_tile *tile, const struct mx_section *section);

/* One output of `tile` as a batch of one row, whose result port is `result`. */
struct mx_batch mx_tile_get_case(const struct mx_tile *tile, const struct mx_section *section,
                                 size_t row, size_t column, void *result);

/* Sets `addends` to beta C and the bias of one output, both exact; 0 for one that is absent. */
static inline void mx_tile_get_addends(const struct mx_tile *tile, size_t row, size_t column,
                                       double addends[2])
{
    const double *c = (const double *)tile->c.bytes, *bias = (const double *)tile->bias.bytes;
    addends[0] = c ? c[row * tile->region.column_count + column] * tile->product->beta : 0;
    addends[1] = bias ? bias[column] : 0;
}

/* For a product with an epilogue, whose C and bias are no wider than f32. */
static inline struct mx_epilogue mx_tile_get_epilogue(const struct mx_tile *tile, size_t row,
                                                      size_t column)
{
    const double *c = (const double *)tile->c.bytes, *bias = (const double *)tile->bias.bytes;
    return (struct mx_epilogue){.factor = &tile->factor,
                                .beta = c ? tile->product->beta : 0,
                                .c = c ? (float)c[row * tile->region.column_count + column] : 0,
                                .bias = bias ? (float)bias[column] : 0};
}

struct mx_product_walk {
    const struct mx_product *product;
    struct mx_region region;       /* of the result: all of it, or a part of one matrix */
    size_t max_row_block_elements; /* of each operand */
    size_t max_row_count, max_column_count;
    bool (*visit)(void *context, struct mx_tile *tile, struct mxref_error *error);
    void *context;
};

static inline struct mx_region mx_product_get_full_region(const struct mx_product *product)
{
    return (struct mx_region){.row_count = product->matrix_count * product->m,
                              .column_count = product->n};
}

/* Loads each tile and calls walk->visit, sequentially. Progress counts outputs. */
[[nodiscard]] bool mx_walk_product(struct mx_work_context work, const struct mx_product_walk *walk,
                                   struct mxref_error *error);

/* Returns `engine` with its thread count limited by the memory of an exact GEMM. */
struct mx_engine mx_limit_gemm_threads(struct mx_engine engine, const struct mx_section *section);

/* The expected codes of all outputs of `tile`, and of one output. */
[[nodiscard]] bool mx_tile_compute_results(struct mx_engine engine, struct mx_tile *tile,
                                           void *results, struct mxref_error *error);
uint64_t mx_tile_compute_result(struct mx_engine engine, const struct mx_tile *tile, size_t row,
                                size_t column);

/* Computes `product` into `result`, a wide tensor of the product's shape. */
[[nodiscard]] bool mx_write_product(struct mx_work_context work, const struct mx_product *product,
                                    const struct mx_tensor *result, struct mxref_error *error);

#endif
