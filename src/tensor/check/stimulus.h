/* Stimulus tensors: directed blocks to quantize, and GEMM operands with an exact product. */
#ifndef MX_TENSOR_CHECK_STIMULUS_H
#define MX_TENSOR_CHECK_STIMULUS_H

#include "tensor/layout/writer.h"

struct mx_stimulus_config {
    struct mx_keys keys;
    /* Of A or the source, and of B. Each has its shape and operand set. */
    struct mx_description layouts[2];
    enum mx_library library;
    bool poisons_padding;
    uint64_t seed;
    size_t shape_index; /* in a set of shapes; it selects the amax of an NVFP4 source */

    /* For a GEMM: */
    float alpha, beta;
    bool has_c, has_bias;
    bool has_narrow_scales;         /* along K, so that no misplaced scale hides the others */
    bool has_inexact_tensor_scales; /* whatever alpha, beta and the type of the result */
    int operand_rounding_type;
};

enum mx_role {
    MX_ROLE_A,
    MX_ROLE_B,
    MX_ROLE_C,
    MX_ROLE_BIAS,
    MX_ROLE_COUNT
};

extern const char *const mx_role_names[MX_ROLE_COUNT];

static inline bool mx_is_addend_role(enum mx_role role)
{
    return role == MX_ROLE_C || role == MX_ROLE_BIAS;
}

static inline bool mx_has_library_layout(const struct mx_stimulus_config *config, enum mx_role role)
{
    return !mx_is_addend_role(role) && mx_is_scaled_operand(config->layouts[role].operand);
}

/* Writes one input of a GEMM, as stimulus_gemm_plan.h describes. */
[[nodiscard]] bool mx_write_operand(const struct mx_stimulus_config *config, enum mx_role role,
                                    struct mx_work_context work, struct mx_output *output,
                                    struct mxref_error *error);

/*
 * Writes a source to quantize. Sets `directed_count` to the number of directed cases, which may
 * exceed the tensor's block count.
 */
[[nodiscard]] bool mx_write_directed_tensor(const struct mx_stimulus_config *config,
                                            const char *name, struct mx_work_context work,
                                            struct mx_output *output, uint64_t *directed_count,
                                            struct mxref_error *error);

#endif
