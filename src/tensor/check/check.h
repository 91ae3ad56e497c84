/* The rules of conformance, applied to every block or output of a tensor. */
#ifndef MX_TENSOR_CHECK_CHECK_H
#define MX_TENSOR_CHECK_CHECK_H

#include "format/selection.h"
#include "tensor/check/result.h"
#include "tensor/compute/gemm.h"
#include "tensor/diagnose/waived_faults.h"
#include "tensor/layout/input.h"

struct mx_check_scope {
    struct mx_region region; /* the whole tensor, or a part of one matrix */
    bool stops_early;        /* the check may stop after the first mismatch */
};

struct mx_block_check {
    struct mx_tensor source, result;
    struct mx_selection selection;
    bool allows_clipping;
    struct mx_tensor_waivers *waivers; /* or nullptr */

    /* Set by mx_check_blocks: */
    struct mx_section section;
    struct mx_section tail_section; /* for a short last block */
};

/* A block of `result` and its source in `values`, by the indices of its first element and scale. */
struct mx_batch mx_get_block_case(const struct mx_section *section,
                                  const struct mx_tile_buffer *values,
                                  struct mx_tile_buffer *result, size_t element_index,
                                  size_t scale_index);

/* A region may start at a multiple of this many columns under any layout of `result`. */
static inline size_t mx_get_common_grain(const struct mx_tensor *result)
{
    return result->block * 4 * MX_TILE_COLUMN_COUNT;
}

/* Checks that each block of `check->result` in `scope` is a quantization of `check->source`. */
[[nodiscard]] bool mx_check_blocks(struct mx_work_context work, struct mx_block_check *check,
                                   struct mx_check_scope scope,
                                   struct mx_tensor_statistics *statistics,
                                   struct mxref_error *error);

enum mx_padding_rule {
    MX_PADDING_FINITE,
    MX_PADDING_ZERO,
    MX_PADDING_ANY
};

extern const char *const mx_padding_rule_names[];

/* Checks the stored bits of a quantized tensor that belong to no element or block. */
[[nodiscard]] bool mx_check_padding(const struct mx_tensor *tensor, enum mx_padding_rule rule,
                                    struct mx_tensor_diagnostic *diagnostic,
                                    struct mxref_error *error);

/* Checks that `result` has the shape and the values of `source`. Always sets `diagnostic`. */
[[nodiscard]] bool mx_check_copy(struct mx_work_context work, const struct mx_input *source,
                                 const struct mx_tensor_entry *source_entry,
                                 const struct mx_input *result,
                                 const struct mx_tensor_entry *result_entry,
                                 struct mx_tensor_diagnostic *diagnostic,
                                 struct mxref_error *error);

static inline bool mx_has_wide_elements(const struct mx_tensor_entry *entry)
{
    const int type = entry->members[MX_MEMBER_ELEMENTS]->dtype->type;
    return type != MX_NO_TYPE && mx_types[type].bit_width > 8;
}

/* GGUF does not keep leading sizes of 1, so they are ignored if either input is GGUF. */
bool mx_is_shape_preserved(const struct mx_input *source, struct mx_shape source_shape,
                           const struct mx_input *result, struct mx_shape result_shape);

struct mx_lane_fault {
    size_t first_lane, end_lane;
    int sign; /* -1 if dropped, 1 if doubled */
};

/* `result` may be stored in a wider type than `out`, if all its values are values of `out`. */
struct mx_product_check {
    struct mx_product product;
    struct mx_tensor result;
    /* Under acc=any: an output fails if, and only if, it is not close to the exact result. */
    bool tests_closeness;
    struct mx_lane_fault lane_fault;   /* applied to the exact result if tests_closeness */
    bool skips_prefilter;              /* for tests: every output goes to the checker */
    struct mx_tensor_waivers *waivers; /* or nullptr */
};

/* Returns the key `width` of a prepared product, or the width of its named accumulator. */
int mx_get_product_width(const struct mx_product *product);

/* Prepares `check->product`, and checks every output in `scope`. */
[[nodiscard]] bool mx_check_product(struct mx_work_context work, struct mx_product_check *check,
                                    struct mx_check_scope scope,
                                    struct mx_tensor_statistics *statistics,
                                    struct mxref_error *error);

#endif
