/* The public arithmetic functions: they validate their arguments and call the engine. */
#include <stdckdint.h>
#include <stdlib.h>
#include <string.h>

#include "api/operation.h"
#include "base/memory.h"

static bool parse_op(struct mxref_op *op, const char *text, struct mxref_error *error)
{
    const char *name = text + strspn(text, " \t"), *keys = name + strcspn(name, " \t");
    if (!mx_section_parse(&op->section, text, strlen(text), error) ||
        !mx_keys_parse(&op->given_keys, keys, strlen(keys), error))
        return false;
    op->section_text = mx_format_section(&op->section);
    return true;
}

struct mxref_op *mxref_op_new(const char *text, struct mxref_error *error)
{
    error = MX_ERROR_OR_DEFAULT(error);
    struct mxref_op *op = mx_allocate(1, sizeof *op, error);
    if (op && parse_op(op, text ? text : "", error))
        return op;
    free(op);
    return nullptr;
}

void mxref_op_free(struct mxref_op *op)
{
    free(op);
}

bool mxref_op_set_engine(struct mxref_op *op, const char *name, struct mxref_error *error)
{
    return mx_engine_parse(&op->engine, name ? name : "", MX_ERROR_OR_DEFAULT(error));
}

void mxref_op_set_threads(struct mxref_op *op, int threads)
{
    op->engine.thread_count = threads;
}

const char *mxref_op_text(const struct mxref_op *op)
{
    return op->section_text.text;
}

size_t mxref_op_scale_count(const struct mxref_op *op, size_t length)
{
    return mx_ceil_divide(length, (size_t)op->section.keys.block);
}

size_t mxref_op_result_size(const struct mxref_op *op)
{
    return op->section.ports[MX_RESULT].field_size;
}

static bool validate_operation(const struct mxref_op *op, enum mx_operation operation,
                               struct mxref_error *error)
{
    if (!op)
        return MX_FAIL(error, "op is NULL");
    return op->section.operation == operation ||
           MX_FAIL(error, "this call takes an operation made from '%s', not from '%s'",
                   mx_operations[operation].name, mx_operations[op->section.operation].name);
}

static bool validate_size(size_t row_count, size_t length, struct mxref_error *error)
{
    size_t field_count, byte_count;
    if (ckd_mul(&field_count, row_count, length) ||
        ckd_mul(&byte_count, field_count, MX_MAX_FIXED_BITS / 8))
        return MX_FAIL(error, "rows=%zu * length=%zu exceeds the addressable size", row_count,
                       length);
    return true;
}

/* An array for a port that the section lacks would be ignored, so it is an error too. */
static bool validate_arrays(const struct mx_section *section, void *const *arrays,
                            struct mxref_error *error)
{
    static const struct {
        const char *name, *required_keys;
    } arguments[MX_PORT_COUNT] = {
        [MX_X] = {"the input", ""},
        [MX_X_SCALE] = {"the first operand's scales", "a block format"},
        [MX_Y] = {"the second operand's elements", ""},
        [MX_Y_SCALE] = {"the second operand's scales", "a block format"},
        [MX_ADDEND] = {"addends", "addend=yes"},
        [MX_X_TENSOR] = {"tensor_scale", "nvfp4 and tensor-scale=yes"},
        [MX_Y_TENSOR] = {"the second operand's tensor_scale", "nvfp4 and tensor-scale=yes"},
        [MX_RANDOM] = {"random", "round=sra, srb or src"},
        [MX_RESULT_SCALE] = {"scales", ""},
        [MX_RESULT] = {"the output", ""},
        [MX_RESULT_FLAG] = {"nan_flags", "nan-flag=yes"},
    };
    for (int port = 0; port < MX_PORT_COUNT; port++) {
        if (!arrays[port] && section->ports[port].lane_count)
            return MX_FAIL(error, "%s may not be NULL in '%s'", arguments[port].name,
                           mx_format_section(section).text);
        if (arrays[port] && !section->ports[port].lane_count)
            return MX_FAIL(error, "%s must be NULL without %s", arguments[port].name,
                           arguments[port].required_keys);
    }
    return true;
}

static bool run_rows(const struct mxref_op *op, const struct mx_batch *batch, size_t length,
                     struct mxref_error *error)
{
    if (batch->row_count == 0 || length == 0)
        return true;
    return validate_size(batch->row_count, length, error) &&
           validate_arrays(batch->section, batch->ports, error) &&
           mx_engine_run_rows(op->engine, batch, length, error);
}

static bool run_conversion(const struct mxref_op *op, enum mx_operation operation,
                           struct mx_batch batch, size_t length, struct mxref_error *error)
{
    error = MX_ERROR_OR_DEFAULT(error);
    if (!validate_operation(op, operation, error))
        return false;
    batch.section = &op->section;
    return run_rows(op, &batch, length, error);
}

bool mxref_decode(const struct mxref_op *op, size_t count, const uint8_t *codes, void *values,
                  struct mxref_error *error)
{
    struct mx_batch batch = {.row_count = count,
                             .ports = {[MX_X] = (void *)codes, [MX_RESULT] = values}};
    return run_conversion(op, MX_DECODE, batch, 1, error);
}

bool mxref_encode(const struct mxref_op *op, size_t count, const void *values, const void *random,
                  uint8_t *codes, struct mxref_error *error)
{
    struct mx_batch batch = {
        .row_count = count,
        .ports = {[MX_X] = (void *)values, [MX_RANDOM] = (void *)random, [MX_RESULT] = codes}};
    return run_conversion(op, MX_ENCODE, batch, 1, error);
}

bool mxref_quantize(const struct mxref_op *op, size_t rows, size_t length, const void *values,
                    const float *tensor_scale, const void *random, uint8_t *scales, uint8_t *codes,
                    struct mxref_error *error)
{
    struct mx_batch batch = {.row_count = rows,
                             .ports = {[MX_X] = (void *)values,
                                       [MX_X_TENSOR] = (void *)tensor_scale,
                                       [MX_RANDOM] = (void *)random,
                                       [MX_RESULT_SCALE] = scales,
                                       [MX_RESULT] = codes}};
    return run_conversion(op, MX_QUANTIZE, batch, length, error);
}

static void bind_operand(void **ports, const struct mxref_operand *operand, bool is_second)
{
    if (!operand)
        return;
    ports[is_second ? MX_Y : MX_X] = (void *)operand->elements;
    ports[is_second ? MX_Y_SCALE : MX_X_SCALE] = (void *)operand->scales;
    ports[is_second ? MX_Y_TENSOR : MX_X_TENSOR] = (void *)operand->tensor_scale;
}

bool mxref_dequantize(const struct mxref_op *op, size_t rows, size_t length,
                      const struct mxref_operand *operand, void *values, struct mxref_error *error)
{
    struct mx_batch batch = {.row_count = rows, .ports = {[MX_RESULT] = values}};
    bind_operand(batch.ports, operand, false);
    return run_conversion(op, MX_DEQUANTIZE, batch, length, error);
}

/* Returns op->section if it has this `length`, or else a section built in `scratch`. */
static const struct mx_section *get_dot_section(const struct mxref_op *op, size_t length,
                                                struct mx_section *scratch,
                                                struct mxref_error *error)
{
    if (!validate_operation(op, MX_DOT, error))
        return nullptr;
    if (length == op->section.ports[MX_X].lane_count)
        return &op->section;
    return mx_dot_section_init(scratch, &op->given_keys, length, error) ? scratch : nullptr;
}

bool mxref_dot(const struct mxref_op *op, size_t rows, size_t length, const struct mxref_operand *a,
               const struct mxref_operand *b, const void *addends, void *results,
               uint8_t *nan_flags, struct mxref_error *error)
{
    error = MX_ERROR_OR_DEFAULT(error);
    struct mx_section scratch;
    struct mx_batch batch = {.section = get_dot_section(op, length, &scratch, error),
                             .row_count = rows,
                             .ports = {[MX_ADDEND] = (void *)addends,
                                       [MX_RESULT] = results,
                                       [MX_RESULT_FLAG] = nan_flags}};
    bind_operand(batch.ports, a, false);
    bind_operand(batch.ports, b, true);
    return batch.section && run_rows(op, &batch, length, error);
}

bool mxref_gemm(const struct mxref_op *op, size_t m, size_t n, size_t k,
                const struct mxref_operand *a, const struct mxref_operand *b, const void *addends,
                void *results, uint8_t *nan_flags, struct mxref_error *error)
{
    error = MX_ERROR_OR_DEFAULT(error);
    struct mx_section scratch;
    struct mx_gemm gemm = {.section = get_dot_section(op, k, &scratch, error),
                           .m = m,
                           .n = n,
                           .ports = {[MX_ADDEND] = (void *)addends,
                                     [MX_RESULT] = results,
                                     [MX_RESULT_FLAG] = nan_flags}};
    if (!gemm.section || m == 0 || n == 0)
        return gemm.section != nullptr;
    bind_operand(gemm.ports, a, false);
    bind_operand(gemm.ports, b, true);
    return validate_size(m, k, error) && validate_size(n, k, error) && validate_size(m, n, error) &&
           validate_arrays(gemm.section, gemm.ports, error) &&
           mx_engine_run_gemm(op->engine, &gemm, error);
}
